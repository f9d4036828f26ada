"""A belief network's bare graph: alone, with a path picked out, or part way through elimination."""

from collections.abc import Collection, Iterable
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from kit.bayesnet import BeliefNetwork
from kit.bayesnet.d_separation import Separation, Trail
from kit.bayesnet.variable_elimination import Elimination
from kit.plots import svg
from kit.plots.diagrams.bayesnet import NAME, network_layout, require_beliefs
from kit.plots.diagrams.sugiyama_layout import Layout
from kit.plots.svg import BLUE, GREY, INK, ORANGE, PAPER, Markup, Picture, tag, text

TALL, BORDER = 34, 12  # the border leaves room for badges


def graph_diagram(net: BeliefNetwork) -> Picture:
    """Draw just the variables and the arrows."""
    require_beliefs(net)
    layout = _layout(net)
    parts = [svg.arrow(route) for route in layout.routes.values()]
    parts += [_node(layout, name, clickable=False) for name in net.variables]
    return _picture(parts, layout, f"A graph of {', '.join(net.variables)}")


def path_diagram(net: BeliefNetwork, separation: Separation, path: Trail | None) -> Picture:
    """Draw one path, solid if it is open, and otherwise dashed with ✕ where it is blocked."""
    layout, parts = _layout(net), []
    hops = {frozenset(hop) for hop in pairwise(path.variables)} if path else set()
    for link, route in layout.routes.items():
        if path and frozenset(link) in hops:
            dashes = {} if path.open else {"stroke_dasharray": "4 5"}
            parts.append(tag("g", svg.arrow(route, 3.5, BLUE if path.open else INK), **dashes))
        else:
            parts.append(svg.arrow(route, 1))
    for name in net.variables:
        badge = "✕" if path and name in path.blocks else ""
        parts.append(_node(layout, name, separation.given, separation.ends, badge))
    return _picture(parts, layout, separation.verdict)


def elimination_diagram(
    net: BeliefNetwork, elimination: Elimination, done: int, observed: Collection[str]
) -> Picture:
    """Link the variables that share a factor after `done` steps. The newest factor is blue."""
    layout, gone = _layout(net), elimination.order[:done]
    newest = elimination.steps[done - 1].result.variables if done else ()
    scopes = (sorted(factor.variables) for factor in elimination.left_after(done))
    parts, boxes = [], np.array([(*layout.centres[v], _width(v) / 2) for v in net.variables])
    for a, b in sorted({pair for scope in scopes for pair in combinations(scope, 2)}):
        colour, width = (BLUE, 3) if a in newest and b in newest else (GREY, 1.5)
        route = layout.routes.get((a, b)) or layout.routes.get((b, a))
        parts.append(svg.line(route or _detour(layout, boxes, a, b), colour, width))
    for name in net.variables:
        badge = str(gone.index(name) + 1) if name in gone else ""
        node = _node(layout, name, observed, [elimination.variable], badge)
        parts.append(tag("g", node, opacity=0.6) if badge else node)
    return _picture(parts, layout, f"The factors after summing out {', '.join(gone) or 'nothing'}")


def _width(name: str) -> float:
    return min(svg.text_width(name, bold=True), NAME) + 20


def _layout(net: BeliefNetwork) -> Layout:
    return network_layout(net, {name: (_width(name), TALL) for name in net.variables}, gap=36)


def _detour(layout: Layout, boxes: NDArray[np.float64], a: str, b: str) -> list[svg.Point]:
    """A link that is no arrow has no route. Bow it just enough to miss the boxes in between.

    `boxes` has a row for each: its centre, and half its width.
    """
    start, end = (complex(*layout.centres[name]) for name in (a, b))
    bows, t = np.array([0, 0.1, -0.1, 0.2, -0.2, 0.35, -0.35, 0.5, -0.5]), np.linspace(0, 1, 31)
    curves = start + (end - start) * (t + 4j * bows[:, None] * t * (1 - t))
    x, y, centres = curves.real, curves.imag, boxes[:, 0] + 1j * boxes[:, 1]
    near = abs(centres - (start + end) / 2) < 0.6 * abs(end - start) + boxes[:, 2] + TALL
    u, v, half = boxes[near & (centres != start) & (centres != end)].T[:, :, None, None]
    hits = ((abs(x - u) < half + 4) & (abs(y - v) < TALL / 2 + 4)).any(axis=0)
    best = np.argmin((hits | (x < 0) | (x > layout.width) | (y < 0) | (y > layout.height)).sum(1))
    return list(zip(x[best].tolist(), y[best].tolist(), strict=True))


def _node(
    layout: Layout,
    name: str,
    observed: Collection[str] = (),
    asked: Collection[str] = (),
    badge: str = "",
    *,
    clickable: bool = True,
) -> Markup:
    (x, y), width = layout.centres[name], _width(name)
    box = {"x": x - width / 2, "y": y - TALL / 2, "width": width, "height": TALL, "rx": 9}
    colour, heavy = (ORANGE, 2.5) if name in observed else (BLUE, 3) if name in asked else (GREY, 1)
    backing = tag("rect", stroke=colour, stroke_width=heavy, style=f"fill: {PAPER}", **box)
    parts = [
        tag("rect", fill=INK, fill_opacity=0, **box),
        text(name, x, y, room=NAME, font_weight=600 if name in asked else 400),
    ]
    if name in observed:
        parts.insert(1, tag("rect", fill=ORANGE, fill_opacity=0.35, **box))
    if badge:
        corner = x + width / 2 + 3, y - TALL / 2 + 8
        parts.append(tag("circle", cx=corner[0], cy=corner[1], r=10, fill=INK))
        parts.append(text(badge, *corner, font_size=12, font_weight=700, style=f"fill: {PAPER}"))
    label = f"{name}, observed" if name in observed else name
    face = svg.button("g", [name], *parts, aria_label=label) if clickable else tag("g", *parts)
    return tag("g", backing, face, data_variable=name)


def _picture(parts: Iterable[Markup], layout: Layout, description: str) -> Picture:
    inside = tag("g", *parts, transform=f"translate({BORDER} {BORDER})")
    return svg.picture([inside], layout.width + 2 * BORDER, layout.height + 2 * BORDER, description)
