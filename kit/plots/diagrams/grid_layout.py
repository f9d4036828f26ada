"""A grid layout for large graphs, by simulated annealing, with linked boxes close together.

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
ASPECT_RATIO = 1.55  # the width over the height
CELLS_PER_BOX = 1.05  # a few spare cells let the boxes move
CELL_PERCENTILE = 90  # a cell is reckoned to be as large as this many boxes in a hundred

# An arrow costs its length in rows to this power, and more if it is hard to follow.
LENGTH_POWER = 1.3
UPWARD_COST, LEVEL_COST, OBSTRUCTED_COST = 2, 1, 2

# Temperatures have the units of those costs. The first is multiplied by √cells.
FIRST_TEMPERATURE, LAST_TEMPERATURE = 0.3, 0.35
MOVES, FEWEST_SWEEPS, MOST_SWEEPS = 6000, 40, 150  # a sweep tries to move each box once

# Where an arrow may run between two lines of boxes, as shares of the gap.
LANES = 0.3, 0.4, 0.5, 0.6

Array = NDArray[np.float64]


@lru_cache(maxsize=16)  # a widget redraws the same graph at every click
def pack(boxes: tuple[tuple[Hashable, Point], ...], links: tuple[Link, ...], gap: float) -> Layout:
    """Lay out (name, size) boxes on a grid, with `gap` pixels between its rows and its columns."""
    require_drawable(len(boxes), len(links), MAX_BOXES, MAX_LINKS)
    number = {name: k for k, (name, _) in enumerate(boxes)}
    sizes = np.array([size for _, size in boxes])
    cell_width, cell_height = np.percentile(sizes, CELL_PERCENTILE, axis=0) + gap
    columns = max(1, round(math.sqrt(ASPECT_RATIO * len(boxes) * cell_height / cell_width)))
    rows = math.ceil(CELLS_PER_BOX * len(boxes) / columns)
    row, column = np.divmod(np.arange(rows * columns), columns)

    # These have an entry for an arrow from each cell to each other.
    down, across = row - row[:, None], column - column[:, None]
    straight = (down == 0) | (across == 0)
    obstructed = straight & (abs(down + across) > 1)  # it would go right through a box in between
    costs = np.hypot(across * cell_width / cell_height, down) ** LENGTH_POWER
    costs[down < 0] += UPWARD_COST
    costs[(down == 0) & (across != 0)] += LEVEL_COST
    costs[obstructed] += OBSTRUCTED_COST

    linked = np.zeros_like(costs)  # spare cells hold boxes with no links, which are not drawn
    for source, target in links:
        linked[number[source], number[target]] = 1
    cell = _anneal(linked, costs)[: len(boxes)]
    xs, width = _positions(column[cell], sizes[:, 0], gap)
    ys, height = _positions(row[cell], sizes[:, 1], gap)
    centres = np.column_stack([xs, ys])

    def edge(box: int, towards: Array) -> Point:
        way = towards - centres[box]
        x, y = centres[box] + way / (2 * abs(way) / sizes[box]).max()
        return x, y

    def route(a: int, b: int) -> list[Point]:
        if not obstructed[cell[a], cell[b]]:
            return [edge(a, centres[b]), edge(b, centres[a])]
        # It would look like two short arrows, so it goes along the gap beside the boxes instead.
        axis = 1 if row[cell[a]] == row[cell[b]] else 0  # along which it steps aside
        in_line = centres[:, axis] == centres[a, axis]
        aside = np.zeros(2)
        aside[axis] = sizes[in_line, axis].max() / 2 + gap * LANES[a % len(LANES)]
        along = np.sign(centres[b] - centres[a]) / 2
        first = centres[a] + aside + along * sizes[a]
        last = centres[b] + aside - along * sizes[b]
        return [edge(a, first), tuple(first), tuple(last), edge(b, last)]

    routes = {(a, b): route(number[a], number[b]) for a, b in links}
    return Layout({name: tuple(centres[k]) for name, k in number.items()}, routes, width, height)


def _positions(line: NDArray[np.int64], lengths: Array, gap: float) -> tuple[Array, float]:
    """Along one axis: each box's centre, and the whole length. A line fits its largest box."""
    room = np.zeros(line.max() + 1)
    np.maximum.at(room, line, lengths + gap)
    return (room.cumsum() - room / 2)[line] - gap / 2 + MARGIN, room.sum() + MARGIN


def _anneal(linked: Array, costs: Array) -> NDArray[np.int64]:
    """A cell for each box. Swaps are random while the temperature is high, and greedy later."""
    rng = np.random.default_rng(0)
    count = len(costs)
    reverse_costs = costs.T.copy()
    round_trip, neighbours = costs + costs.T, linked + linked.T
    children = [np.flatnonzero(row) for row in linked]
    parents = [np.flatnonzero(column) for column in linked.T]
    boxes, cell = np.arange(count), np.arange(count)
    # What the arrows of each box would cost, if it were in each cell.
    cost_in = csr_array(linked) @ reverse_costs + csr_array(linked.T) @ costs
    sweeps = np.clip(MOVES // count, FEWEST_SWEEPS, MOST_SWEEPS)
    for temperature in np.geomspace(FIRST_TEMPERATURE * count**0.5, LAST_TEMPERATURE, sweeps):
        # The Gumbel-max trick: with this noise, a swap wins in proportion to exp(-cost / T).
        noise = temperature * rng.gumbel(size=2 * count)
        for k, a in enumerate(rng.permutation(np.flatnonzero(neighbours.any(axis=0)))):
            here = cell[a]
            swaps = cost_in[a, cell] + cost_in[:, here] - cost_in[boxes, cell]
            b = (swaps + neighbours[a] * round_trip[here, cell] - noise[k : k + count]).argmin()
            there = cell[b]
            if there != here:
                cell[a], cell[b] = there, here
                for ends, table in (parents, reverse_costs), (children, costs):
                    change = table[there] - table[here]
                    cost_in[ends[a]] += change
                    cost_in[ends[b]] -= change
    return cell
