"""Placing the boxes of a large graph on a grid, with linked boxes close together.

Layers would spread 70 boxes over several screens. A grid keeps every name legible at a glance, at
the price of arrows that pass behind other boxes.
"""

import math
from collections.abc import Hashable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kit.plots.diagrams.sugiyama_layout import MARGIN, Layout, Link, require_drawable
from kit.plots.svg import Point

MAX_BOXES, MAX_LINKS = 500, 2000
HOT, COLD, SWAPS = 0.3, 0.35, 6000  # heat has the units of an arrow's cost
SHAPE = 1.55  # the width over the height


@lru_cache(maxsize=16)
def pack(boxes: tuple[tuple[Hashable, Point], ...], links: tuple[Link, ...], gap: float) -> Layout:
    require_drawable(len(boxes), len(links), MAX_BOXES, MAX_LINKS)
    number = {name: k for k, (name, _) in enumerate(boxes)}
    sizes = np.array([size for _, size in boxes])
    wide, tall = np.percentile(sizes, 90, axis=0) + gap
    columns = max(1, round(math.sqrt(SHAPE * len(boxes) * tall / wide)))
    row, column = np.divmod(np.arange(columns * math.ceil(1.05 * len(boxes) / columns)), columns)

    # An arrow costs its length, and more if it points upwards. Spare cells hold unlinked dummies.
    down, across = row - row[:, None], column - column[:, None]
    costs = (
        np.hypot(across * wide / tall, down) ** 1.3 + 2.0 * (down < 0) + (down == 0) * (across != 0)
    )
    behind = (down * across == 0) & (abs(down + across) > 1)  # right through a box in between
    costs += 2 * behind
    linked = np.zeros_like(costs)
    for source, target in links:
        linked[number[source], number[target]] = 1
    cell = _annealed(linked, costs)[: len(boxes)]

    middles, extent = [], []
    for line, lengths in zip((column[cell], row[cell]), sizes.T, strict=True):
        widest = np.zeros(line.max() + 1)
        np.maximum.at(widest, line, lengths + gap)
        middles.append((widest.cumsum() - widest / 2)[line] - gap / 2 + MARGIN)
        extent.append(widest.sum() + MARGIN)
    centres = np.transpose(middles)

    def edge(box: int, towards: NDArray[np.float64]) -> Point:
        way = towards - centres[box]
        x, y = centres[box] + way / (2 * abs(way) / sizes[box]).max()
        return x, y

    def route(a: int, b: int) -> list[Point]:
        if not behind[cell[a], cell[b]]:
            return [edge(a, centres[b]), edge(b, centres[a])]
        # It would look like two short arrows, so it goes along the gap beside the boxes instead.
        side = int(row[cell[a]] == row[cell[b]])
        beside = centres[:, side] == centres[a, side]
        out = (sizes[beside, side].max() / 2 + gap * (0.3 + 0.1 * (a % 4))) * np.eye(2)[side]
        along = np.sign(centres[b] - centres[a]) / 2
        first, last = centres[a] + out + along * sizes[a], centres[b] + out - along * sizes[b]
        return [edge(a, first), tuple(first), tuple(last), edge(b, last)]

    routes = {(a, b): route(number[a], number[b]) for a, b in links}
    return Layout({name: tuple(centres[k]) for name, k in number.items()}, routes, *extent)


def _annealed(linked: NDArray[np.float64], costs: NDArray[np.float64]) -> NDArray[np.int64]:
    """A cell for each box, by simulated annealing: swaps are random at first, and greedy later."""
    rng, count = np.random.default_rng(0), len(costs)
    back, both, either = costs.T.copy(), costs + costs.T, linked + linked.T
    children, parents = ([np.flatnonzero(row) for row in side] for side in (linked, linked.T))
    boxes, cell = np.arange(count), np.arange(count)
    price = csr_array(linked) @ back + csr_array(linked.T) @ costs  # of each box in each cell
    for heat in np.geomspace(HOT * count**0.5, COLD, np.clip(SWAPS // count, 40, 150)):
        luck = heat * rng.gumbel(size=2 * count)  # so that a swap's chance is exp(-cost / heat)
        for k, a in enumerate(rng.permutation(np.flatnonzero(either.any(axis=0)))):
            here = cell[a]
            swaps = price[a, cell] + price[:, here] - price[boxes, cell]
            b = (swaps + either[a] * both[here, cell] - luck[k : k + count]).argmin()
            if (there := cell[b]) != here:
                cell[a], cell[b] = there, here
                for ends, table in (parents, back), (children, costs):
                    change = table[there] - table[here]
                    price[ends[a]] += change
                    price[ends[b]] -= change
    return cell
