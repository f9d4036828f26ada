"""Layered graph drawing, by Sugiyama's method (Sugiyama, Tagawa and Toda, 1981).

1. Cycle removal: treat some arrows as if they were reversed, so that no cycle is left.
2. Layer assignment, by longest paths. A long arrow gets a *dummy node* in each layer it passes.
3. Crossing reduction: sort each layer by the barycentres of its nodes' neighbours.
4. Coordinate assignment: space each layer so as to keep the arrows straight.

Lengths are in pixels. The code lays a graph out downwards, and transposes it to go across.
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

# Crossing reduction restarts from shuffled layers, less often the more nodes there are.
MOST_RESTARTS, RESTARTS_TIMES_NODES = 30, 1500
SORTING_SWEEPS, SPACING_SWEEPS = 6, 30
# How hard a node is pulled towards a neighbour, where 1 is usual. Two dummy nodes pull hardest,
# which keeps a long arrow straight. A node's hold on its own place only breaks ties.
DUMMY_PULL, OWN_PULL = 4, 0.01

# Arrows meet a box at ports. These are shares of its width.
PORT_REACH = 0.36  # the furthest that a port lies from the middle
PORT_SPREAD = 0.16  # how much further the ports reach for each extra arrow
PORT_LEAN = 0.2  # the ports move this share of the way towards where their arrows go
CLEARANCE = 24  # in a layer this much taller than its box, an arrow first goes straight out

Link = tuple[Hashable, Hashable]
Pair = tuple[int, int]
Layers = list[list[int]]  # boxes and dummy nodes, by number
Neighbours = dict[int, list[int]]


@dataclass(frozen=True)
class Layout:
    """Where each box and each arrow goes, and the size of the whole."""

    centres: Mapping[Hashable, Point]
    routes: Mapping[Link, list[Point]]  # from the edge of one box to the edge of the other
    width: float
    height: float


class PlacedNode(NamedTuple):
    """The centre and size of a box or a dummy node, and the height of its whole layer."""

    x: float
    y: float
    width: float
    height: float
    layer_height: float


def require_drawable(boxes: int, links: int, most_boxes: int, most_links: int) -> None:
    """Refuse a graph that would be slow to lay out and too dense to read."""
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
    upright = [(min(p), max(p)) for p in pairs] if in_order else _remove_cycles(len(boxes), pairs)
    depth = _assign_layers(len(boxes), set(upright), snug)

    sizes = [turned(size) for _, size in boxes]
    chains: dict[Pair, list[int]] = {}  # each arrow's nodes, from top to bottom
    above: Neighbours = defaultdict(list)
    below: Neighbours = defaultdict(list)
    for (a, b), lanes in Counter(upright).items():
        passed = range(depth[a] + 1, depth[b])
        chains[a, b] = [a, *range(len(depth), len(depth) + len(passed)), b]
        depth += passed
        sizes += [(lanes * LANE - SPACING, 0)] * len(passed)  # dummies stand closer than boxes
        for upper, lower in pairwise(chains[a, b]):
            below[upper].append(lower)
            above[lower].append(upper)

    layers = _reduce_crossings(depth, above, below)

    widths, heights = np.transpose(sizes)
    xs = _assign_coordinates(layers, widths, above, below, len(boxes))
    half_widths = np.maximum(widths / 2, LANE)
    xs += MARGIN - (xs - half_widths).min()
    layer_heights = np.array([heights[layer].max(initial=0) for layer in layers])
    ys = MARGIN + np.cumsum(layer_heights + gap) - gap - layer_heights / 2
    table = np.column_stack([xs, ys[depth], widths, heights, layer_heights[depth]])
    nodes = [PlacedNode(*row) for row in table.tolist()]

    routes = _routes({(a, b): chains.get((a, b)) or chains[b, a][::-1] for a, b in pairs}, nodes)
    return Layout(
        {name: turned((nodes[k].x, nodes[k].y)) for name, k in number.items()},
        {link: list(map(turned, routes[pair])) for link, pair in zip(links, pairs, strict=True)},
        *turned(((xs + half_widths).max() + MARGIN, ys[-1] + layer_heights[-1] / 2 + MARGIN)),
    )


def _remove_cycles(count: int, pairs: list[Pair]) -> list[Pair]:
    """Turn each arrow that lies on a cycle so that it leads away from box 0."""
    graph = np.zeros((count, count))
    for pair in pairs:
        graph[pair] = 1
    _, component = csgraph.connected_components(graph, connection="strong")
    distance = csgraph.shortest_path(graph, indices=0)
    return [
        (b, a) if component[a] == component[b] and (distance[b], b) < (distance[a], a) else (a, b)
        for a, b in pairs
    ]


def _assign_layers(count: int, pairs: Iterable[Pair], snug: bool) -> list[int]:
    """Each box's layer: the length of the longest path that leads to it."""
    parents, children = defaultdict(list), defaultdict(list)
    for a, b in pairs:
        children[a].append(b)
        parents[b].append(a)
    order = list(TopologicalSorter(parents).static_order())
    depth = [0] * count
    for box in order:
        depth[box] = max((depth[parent] + 1 for parent in parents[box]), default=0)
    for box in reversed(order):
        if snug and len(children[box]) > len(parents[box]):
            depth[box] = min(depth[child] for child in children[box]) - 1
    return depth


def _reduce_crossings(depth: list[int], above: Neighbours, below: Neighbours) -> Layers:
    """Sort each layer by its neighbours' mean place, down and up in turn. Keep the best found."""
    layers: Layers = [[] for _ in range(max(depth) + 1)]
    for node, layer_number in enumerate(depth):
        layers[layer_number].append(node)
    rng = np.random.default_rng(0)
    best, fewest = layers, np.inf
    for _ in range(min(MOST_RESTARTS, 1 + RESTARTS_TIMES_NODES // len(depth))):
        place = {node: i for layer in layers for i, node in enumerate(layer)}
        for sweep in range(SORTING_SWEEPS):
            downwards = sweep % 2 == 0
            fixed = above if downwards else below
            for layer in layers if downwards else reversed(layers):
                linked = [k for k in layer if fixed[k]]  # the others keep their places
                linked.sort(key=lambda k: sum([place[j] for j in fixed[k]]) / len(fixed[k]))
                moved = iter(linked)
                layer[:] = [next(moved) if fixed[k] else k for k in layer]
                place.update({node: i for i, node in enumerate(layer)})
            crossings = _count_crossings(layers, below, place)
            if crossings < fewest:
                best, fewest = [layer.copy() for layer in layers], crossings
            if fewest == 0:
                return best
        for layer in layers:
            rng.shuffle(layer)
    return best


def _count_crossings(layers: Layers, below: Neighbours, place: dict[int, int]) -> int:
    """Taken from left to right, an arrow crosses each earlier one that ends further right."""
    count = 0
    for layer in layers:
        ends: list[int] = []
        for node in layer:
            for end in sorted([place[j] for j in below[node]]):
                at = bisect(ends, end)
                count += len(ends) - at
                ends.insert(at, end)
    return count


def _assign_coordinates(
    layers: Layers, widths: NDArray[np.float64], above: Neighbours, below: Neighbours, boxes: int
) -> NDArray[np.float64]:
    """Move each layer as near to its neighbours as its order allows.

    A node's x is its place in the tightly packed layer, plus a shift. No boxes overlap as long as
    the shifts increase from left to right, so the best shifts are an isotonic regression.
    """
    xs = np.zeros(len(widths))
    room = widths + SPACING
    page = max(PAGE, *(room[layer].sum() for layer in layers))
    regressions = []
    for layer in filter(None, layers):
        packed = np.cumsum(room[layer]) - room[layer] / 2
        slack = page - room[layer].sum()
        xs[layer] = packed + slack / 2
        # Each tie pulls the node at a place in this layer towards another node, or towards itself.
        ties = [(i, j) for i, k in enumerate(layer) for j in (k, *above[k], *below[k])]
        own, other = np.transpose(ties)
        members = np.array(layer)
        pull = np.where((members[own] >= boxes) & (other >= boxes), DUMMY_PULL, 1.0)
        pull[members[own] == other] = OWN_PULL
        regressions.append((members, packed, slack, own, other, pull, np.bincount(own, pull)))
    for _ in range(SPACING_SWEEPS):
        for members, packed, slack, own, other, pull, total in regressions:
            wanted = np.bincount(own, pull * xs[other]) / total
            shifts = isotonic_regression(wanted - packed, weights=total).x
            xs[members] = packed + shifts.clip(0, slack)
        regressions.reverse()
    return xs


def _routes(chains: Mapping[Pair, list[int]], nodes: list[PlacedNode]) -> dict[Pair, list[Point]]:
    """Each arrow keeps to its lane through its dummy nodes, and has its own port on each box."""
    routes: dict[Pair, list[Point]] = {}
    sides = defaultdict(list)  # for the top (-1) or bottom (1) of a box: each arrow's next x
    for (a, b), chain in chains.items():
        way = 1 if nodes[a].y < nodes[b].y else -1
        lane = way * LANE / 2 if (b, a) in chains else 0
        dummies = [nodes[k] for k in chain[1:-1]]
        routes[a, b] = [
            (node.x + lane, node.y + side * node.layer_height / 2)
            for node in dummies
            for side in (-way, way)
        ]
        sides[a, way].append((nodes[chain[1]].x + lane, a, b))
        sides[b, -way].append((nodes[chain[-2]].x + lane, a, b))
    for (box, side), arrows in sides.items():
        x, y, width, height, layer_height = nodes[box]
        half_spread = width * min(PORT_REACH, PORT_SPREAD * (len(arrows) - 1))
        slack = PORT_REACH * width - half_spread
        lean = PORT_LEAN * (sum(next_x for next_x, _, _ in arrows) / len(arrows) - x)
        x += min(max(lean, -slack), slack) - half_spread
        for _, a, b in sorted(arrows):
            port = [(x, y + side * height / 2)]
            if layer_height > height + CLEARANCE:
                port.append((x, y + side * layer_height / 2))
            routes[a, b] = port + routes[a, b] if box == a else routes[a, b] + port[::-1]
            x += 2 * half_spread / max(len(arrows) - 1, 1)
    return routes
