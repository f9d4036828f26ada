"""Placing the boxes of a directed graph in layers, with few crossings (Sugiyama's method).

Each box gets a layer, so that arrows point onwards. An arrow that spans several layers gets a bend
in each. Then each layer is sorted to cross few arrows, and spaced to keep them straight.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.sparse import csgraph

from kit.errors import LimitError
from kit.plots.svg import Point

MAX_BOXES, MAX_LINKS = 150, 400
PAGE = 720  # layers spread no wider than this, or than the widest of them
MARGIN, SPACING, LANE = 6, 32, 18  # round the page, between boxes, and between passing arrows

Link = tuple[Hashable, Hashable]
Pair = tuple[int, int]
Layers = list[list[int]]  # boxes and bends, by number
Neighbours = dict[int, list[int]]


@dataclass(frozen=True)
class Layout:
    centres: Mapping[Hashable, Point]
    routes: Mapping[Link, list[Point]]  # from the edge of one box to the edge of the other
    width: float
    height: float


class Spot(NamedTuple):
    """The centre and size of a box or a bend, and the height of its whole layer."""

    x: float
    y: float
    width: float
    height: float
    layer: float


def require_drawable(boxes: int, links: int, most_boxes: int, most_links: int) -> None:
    if boxes > most_boxes or links > most_links:
        raise LimitError(
            f"This kind of diagram holds up to {most_boxes:,} boxes and {most_links:,} arrows, and "
            f"yours has {boxes:,} and {links:,}. Draw a smaller model."
        )


@lru_cache(maxsize=16)  # a widget redraws the same graph at every click
def arrange(
    boxes: tuple[tuple[Hashable, Point], ...],
    links: tuple[Link, ...],
    *,
    gap: float,
    across: bool,
    snug: bool = False,
    in_order: bool = False,
) -> Layout:
    """Lay out (name, size) boxes downwards or `across`, with `gap` between the layers.

    Each box goes in the first layer that it can or, if `snug`, as near as it can to its children.
    With `in_order`, the layers follow the order of the boxes, whichever way the links point.
    """
    require_drawable(len(boxes), len(links), MAX_BOXES, MAX_LINKS)

    def turned(point: Point) -> Point:
        x, y = point[::-1] if across else point
        return float(x), float(y)

    number = {name: k for k, (name, _) in enumerate(boxes)}
    pairs = [(number[a], number[b]) for a, b in links]
    order = list(range(len(boxes))) if in_order else _onwards(len(boxes), pairs)
    rank = {box: k for k, box in enumerate(order)}
    forwards = Counter((a, b) if rank[a] < rank[b] else (b, a) for a, b in pairs)
    depth, sizes = _depths(order, forwards, snug), [turned(size) for _, size in boxes]

    chains: dict[Pair, list[int]] = {}
    before: Neighbours = defaultdict(list)
    after: Neighbours = defaultdict(list)
    for (a, b), lanes in forwards.items():
        passed = range(depth[a] + 1, depth[b])
        chains[a, b] = [a, *range(len(depth), len(depth) + len(passed)), b]
        depth += passed
        sizes += [(lanes * LANE - SPACING, 0)] * len(passed)  # bends may stand closer than boxes
        for upper, lower in pairwise(chains[a, b]):
            after[upper].append(lower)
            before[lower].append(upper)

    layers, (widths, heights) = _sorted_layers(depth, before, after), np.transpose(sizes)
    xs, halves = _spaced(layers, widths, before, after, len(boxes)), np.maximum(widths / 2, LANE)
    xs += MARGIN - (xs - halves).min()
    thick = np.array([heights[layer].max(initial=0) for layer in layers])
    ys = MARGIN + np.cumsum(thick + gap) - gap - thick / 2
    spots = list(map(Spot, *np.array([xs, ys[depth], widths, heights, thick[depth]]).tolist()))

    visits = {(a, b): chains.get((a, b)) or chains[b, a][::-1] for a, b in pairs}
    routes = _routes(visits, spots)
    return Layout(
        {name: turned(spots[k][:2]) for name, k in number.items()},
        {link: list(map(turned, routes[pair])) for link, pair in zip(links, pairs, strict=True)},
        *turned(((xs + halves).max() + MARGIN, ys[-1] + thick[-1] / 2 + MARGIN)),
    )


def _onwards(count: int, pairs: list[Pair]) -> list[int]:
    """An order in which an arrow points backwards only within a cycle, and towards box 0."""
    graph = np.zeros((count, count))
    for pair in pairs:
        graph[pair] = 1
    groups, group = csgraph.connected_components(graph, connection="strong")
    earlier = TopologicalSorter(dict.fromkeys(range(groups), ()))
    for a, b in pairs:
        if group[a] != group[b]:
            earlier.add(group[b], group[a])
    rank = np.argsort(list(earlier.static_order()))
    return np.lexsort([csgraph.shortest_path(graph, indices=0), rank[group]]).tolist()


def _depths(order: list[int], pairs: Iterable[Pair], snug: bool) -> list[int]:
    parents, children, depth = defaultdict(list), defaultdict(list), [0] * len(order)
    for a, b in pairs:
        children[a].append(b)
        parents[b].append(a)
    for box in order:
        depth[box] = max((depth[parent] + 1 for parent in parents[box]), default=0)
    for box in reversed(order):
        if snug and len(children[box]) > len(parents[box]):
            depth[box] = min(depth[child] for child in children[box]) - 1
    return depth


def _sorted_layers(depth: list[int], before: Neighbours, after: Neighbours) -> Layers:
    """Sort each layer by its neighbours' mean place, down and up in turn. Keep the best found."""
    layers: Layers = [[] for _ in range(max(depth) + 1)]
    for k, number in enumerate(depth):
        layers[number].append(k)
    rng, fewest, best = np.random.default_rng(0), np.inf, layers
    for _ in range(min(30, 1 + 1500 // len(depth))):
        place = {k: i for layer in layers for i, k in enumerate(layer)}
        for sweep in range(6):
            beside = after if sweep % 2 else before
            for layer in layers[:: -1 if sweep % 2 else 1]:
                linked = [k for k in layer if beside[k]]  # the others keep their places
                linked.sort(key=lambda k: sum([place[j] for j in beside[k]]) / len(beside[k]))
                moved = iter(linked)
                layer[:] = [next(moved) if beside[k] else k for k in layer]
                place.update(zip(layer, range(len(layer)), strict=True))
            if (crossings := _crossings(layers, after, place)) < fewest:
                fewest, best = crossings, [layer.copy() for layer in layers]
            if not fewest:
                return best
        for layer in layers:
            rng.shuffle(layer)
    return best


def _crossings(layers: Layers, after: Neighbours, place: dict[int, int]) -> int:
    """Taken from left to right, an arrow crosses each earlier one that ends further right."""
    count = 0
    for layer in layers:
        ends: list[int] = []
        for k in layer:
            for end in sorted([place[j] for j in after[k]]):
                count += len(ends) - (at := bisect(ends, end))
                ends.insert(at, end)
    return count


def _spaced(
    layers: Layers, widths: NDArray[np.float64], before: Neighbours, after: Neighbours, boxes: int
) -> NDArray[np.float64]:
    """Move each layer as near to its neighbours as its order allows, by isotonic regression."""
    xs, rows, room = np.zeros(len(widths)), [], widths + SPACING
    page = max(PAGE, *(room[layer].sum() for layer in layers))
    for layer in filter(None, layers):
        packed, slack = np.cumsum(room[layer]) - room[layer] / 2, page - room[layer].sum()
        xs[layer] = packed + slack / 2
        ties = [(i, j) for i, k in enumerate(layer) for j in (k, *before[k], *after[k])]
        own, other = np.transpose(ties)
        members = np.array(layer)
        # Bends pull hardest, to keep a long arrow straight. A box hardly holds on to its own place.
        pull = np.where(
            members[own] == other, 0.01, 1 + 3 * (members[own] >= boxes) * (other >= boxes)
        )
        rows.append((members, packed, slack, own, other, pull, np.bincount(own, pull)))
    for sweep in range(30):
        for members, packed, slack, own, other, pull, total in rows[:: -1 if sweep % 2 else 1]:
            wanted = np.bincount(own, pull * xs[other]) / total
            shifts = isotonic_regression(wanted - packed, weights=total).x
            xs[members] = packed + shifts.clip(0, slack)
    return xs


def _routes(visits: Mapping[Pair, list[int]], spots: list[Spot]) -> dict[Pair, list[Point]]:
    """Each arrow keeps to its lane through its bends, and fans out from the others at a box."""
    sides, routes = defaultdict(list), {}
    for (a, b), chain in visits.items():
        way = 1 if spots[a].y < spots[b].y else -1
        lane = way * LANE / 2 if (b, a) in visits else 0
        bends = (spots[k] for k in chain[1:-1])
        routes[a, b] = [(s.x + lane, s.y + d * s.layer / 2) for s in bends for d in (-way, way)]
        sides[a, way].append((spots[chain[1]].x + lane, a, b))
        sides[b, -way].append((spots[chain[-2]].x + lane, a, b))
    for (box, side), ends in sides.items():
        x, y, width, height, layer = spots[box]
        half = width * min(0.36, 0.16 * (len(ends) - 1))
        lean, slack = 0.2 * (sum(end[0] for end in ends) / len(ends) - x), 0.36 * width - half
        x += min(max(lean, -slack), slack) - half
        for _, a, b in sorted(ends):
            port = [(x, y + side * height / 2)]
            if layer > height + 24:  # it must first clear the box's larger neighbours
                port.append((x, y + side * layer / 2))
            routes[a, b] = port + routes[a, b] if box == a else routes[a, b] + port[::-1]
            x += 2 * half / max(len(ends) - 1, 1)
    return routes
