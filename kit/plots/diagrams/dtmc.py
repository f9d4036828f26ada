"""A Markov chain as a diagram, with thicker arrows for likelier steps."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from kit import arguments
from kit.errors import ArgumentError
from kit.markov.chain import Chain, State
from kit.plots import svg
from kit.plots.diagrams.sugiyama_layout import MAX_BOXES, MAX_LINKS, arrange, require_drawable
from kit.plots.svg import BLUE, GREY, INK, ORANGE, PAPER, TEAL, Markup, Picture, Point, tag, text

LINE, LOOP, BAR = 15, 20, 20  # heights
NOTE, FIGURE = 170, 38  # the room for a label, and for an arrow's number
NEARBY, DEPTH = 13, 3  # how many states, and steps, a view of part of a chain shows


def chain_diagram(
    chain: Chain,
    *,
    marked: Collection[State] = (),
    values: Mapping[State, Any] | None = None,
    path: Sequence[State] = (),
    walker: State | None = None,
    near: State | None = None,
    clickable: bool = False,
) -> Picture:
    """Draw each state with its labels and its entry in `values`. A probability gets a bar.

    The `marked` states and the arrows of `path` are orange, and the `walker` is an orange dot. A
    dashed loop is one that learning added. For a large chain, draw just the states `near` one.
    """
    if not isinstance(chain, Chain):
        raise ArgumentError(f"chain_diagram draws a Markov chain, not a {type(chain).__name__}.")
    P, values = chain.space.matrix, arguments.mapping(values, "values", '{"sunny": 0.7}')
    if near is None:
        require_drawable(P.shape[0], P.nnz - np.count_nonzero(P.diagonal()), MAX_BOXES, MAX_LINKS)
    shown = range(P.shape[0]) if near is None else _nearby(chain, chain.number(near, "near"))
    lit = {chain.number(s, "marked") for s in ([marked] if isinstance(marked, str) else marked)}
    states = {i: chain.states[i] for i in shown}
    rows = {i: _row(chain, i) for i in shown}
    titles, notes = _titles(chain, states), {i: _notes(chain, i) for i in shown}
    for i in (i for i in shown if rows[i].keys() - states.keys()):
        notes[i].append("(leads on …)")
    widest = max(
        *(svg.text_width(line, bold=True) for i in shown for line in titles[i]),
        *(min(svg.text_width(line, 12), NOTE) for i in shown for line in notes[i]),
        60 if values else 50,
    )
    width = widest + 16
    lines = {i: len(titles[i]) + len(notes[i]) for i in shown}
    height = max(17 + LINE * max(lines.values()) + (BAR if values else 0), 56)

    # A formula keeps its arrow even while its value is 0, so that a slider never moves the boxes.
    pairs = [*chain.parametric.formulas(np.array(shown)), *((s, t) for s in rows for t in rows[s])]
    pairs = [(s, t) for s, t in dict.fromkeys(pairs) if t in states]
    links = tuple((s, t) for s, t in pairs if s != t)
    line_up = _line(links, len(shown))
    sizes = tuple((i, (width, height)) for i in line_up or shown)
    layout = arrange(sizes, links, gap=70 if line_up else 92, across=True, in_order=bool(line_up))

    walked, assumed = set(pairwise(path)), getattr(chain, "unobserved", ())
    arrows, figures, boxes = [], [], []
    spots: dict[int, list[Point]] = defaultdict(list)
    for source, target in pairs:
        p, taken = rows[source].get(target, 0.0), (states[source], states[target]) in walked
        colour = ORANGE if taken else GREY
        if source == target:
            x, y = layout.centres[source]
            loop = svg.arrow(_loop(x, y - height / 2), colour=colour)
            arrows.append(tag("g", loop, stroke_dasharray=3) if states[source] in assumed else loop)
            figures.append(
                _figure(p, x + 20 + svg.text_width(_short(p), 12) / 2, y - height / 2 - 11)
            )
        else:
            route = layout.routes[source, target]
            arrows.append(svg.arrow(route, 1 + 3.5 * p / (sum(rows[source].values()) or 1), colour))
            figures.append(_figure(p, *_free_spot(route, spots)))
    for i, state in states.items():
        (x, y), size = layout.centres[i], {"width": width, "height": height, "rx": 9}
        size |= {"x": x - width / 2, "y": y - height / 2}
        edge = {"stroke": ORANGE, "stroke_width": 3} if i in lit else {"stroke": GREY}
        boxes.append(tag("rect", style=f"fill: {PAPER}", **size, **edge))
        top = y - (LINE * (lines[i] - 1) + (BAR if values else 0)) / 2
        parts = [tag("rect", fill=INK, fill_opacity=0, **size)]
        for k, line in enumerate([*titles[i], *notes[i]]):
            style: Any = (
                {"font_weight": 600} if k < len(titles[i]) else {"font_size": 12, "room": NOTE}
            )
            parts.append(text(line, x, top + k * LINE, **style))
        if values:
            parts += _bar(values.get(state), x, y + height / 2 - 14, width - 14)
        if walker is not None and state == walker:
            spot = {"cx": x - width / 2 + 4, "cy": y - height / 2 + 3, "r": 9}
            parts.append(tag("circle", fill=ORANGE, stroke=INK, class_="kit-walker", **spot))
        name = {"data_state": state, "aria_label": state}
        boxes.append(svg.button("g", [i], *parts, **name) if clickable else tag("g", *parts))
    whole = tag("g", *arrows, *boxes, *figures, transform=f"translate(4 {LOOP})")
    return svg.picture([whole], layout.width + 24, layout.height + LOOP, repr(chain))


def _row(chain: Chain, i: int) -> dict[int, float]:
    P = chain.space.matrix
    entries = slice(P.indptr[i], P.indptr[i + 1])
    return dict(zip(P.indices[entries].tolist(), P.data[entries].tolist(), strict=True))


def _nearby(chain: Chain, centre: int) -> list[int]:
    """The state, and the likeliest few of those that follow it."""
    found, latest = [centre], {centre: 1.0}
    for _ in range(DEPTH):
        onward = {t: p * q for s, p in latest.items() for t, q in _row(chain, s).items()}
        new = sorted(onward.keys() - found, key=lambda state: -onward[state])
        latest = {state: onward[state] for state in new[: min(5, NEARBY - len(found))]}
        found += latest
    return found


def _line(links: Sequence[tuple[int, int]], states: int) -> list[int]:
    """The states from end to end, if each leads only to its neighbours in a line."""
    neighbours = defaultdict(set)
    for a, b in links:
        neighbours[a].add(b)
        neighbours[b].add(a)
    line = sorted(state for state, others in neighbours.items() if len(others) == 1)[:1]
    while 0 < len(line) <= states and len(onward := neighbours[line[-1]] - set(line[-2:])) == 1:
        line += onward
    return line if len(line) == states else []


def _free_spot(route: Sequence[Point], taken: dict[int, list[Point]]) -> Point:
    """A place for an arrow's number, early along it and clear of the others. Those go by column."""

    def crowding(spot: Point) -> float:
        x, y = spot
        others = (other for k in (-1, 0, 1) for other in taken[int(x // FIGURE) + k])
        return sum(max(FIGURE - abs(x - u), 0) * max(16 - abs(y - v), 0) for u, v in others)

    shares = 0.45, 0.55, 0.35, 0.65, 0.25, 0.75
    stretches = list(pairwise(route[:4]))
    spots = [(x + t * (u - x), y + t * (v - y)) for (x, y), (u, v) in stretches for t in shares]
    best = next((spot for spot in spots if not crowding(spot)), None) or min(spots, key=crowding)
    taken[int(best[0] // FIGURE)].append(best)
    return best


def _titles(chain: Chain, states: Mapping[int, Any]) -> dict[int, list[str]]:
    """Each state's name. Of many variables, it gives only those that differ in the picture."""
    names = {i: str(state) for i, state in states.items()}
    if chain.frame.variables and len(states) > 1 and max(map(len, names.values())) > 24:
        pieces = {i: name.split(", ") for i, name in names.items()}
        common = set.intersection(*map(set, pieces.values()))
        names = {i: ", ".join(p for p in pieces[i] if p not in common) for i in names}
    titles = {}
    for i, name in names.items():
        titles[i] = textwrap.wrap(name, 18, max_lines=4, placeholder=" …") or [""]
        if chain.frame.labels["init"][i]:  # on its own line, unless there is room beside
            titles[i] = [*titles[i], "(start)"] if len(name) > 2 else [f"{name} (start)"]
    return titles


def _notes(chain: Chain, i: int) -> list[str]:
    return [str(name) for name in chain.label_names if chain.frame.labels[name][i]]


def _loop(x: float, y: float) -> list[Point]:
    corners = (-14, 0), (-14, -14), (-9, -19), (9, -19), (14, -14), (14, 0)
    return [(x + dx, y + dy) for dx, dy in corners]


def _bar(value: Any, x: float, y: float, width: float) -> list[Markup]:
    words, share, colour = "?" if value is None else str(value), 0.0, BLUE
    if isinstance(value, bool | np.bool_):
        words, share, colour = "✓ holds" if value else "✗ fails", float(value), TEAL
    elif isinstance(value, Real) and 0 <= float(value) <= 1 + 1e-12:
        share = float(value)
        words = f"{share:g}" if share in {0, 1} else svg.decimal(share)
    elif isinstance(value, Real):
        words = f"{float(value):.4g}".replace("inf", "∞").replace("nan", "?")
    place = {"x": x - width / 2, "y": y - 8, "height": 16, "rx": 3}
    return [
        tag("rect", width=width, fill=GREY, fill_opacity=0.15, **place),
        tag("rect", width=width * share, fill=colour, fill_opacity=0.55, **place),
        text(words, x, y, font_size=12, room=width + 10, class_="kit-value"),
    ]


def _short(p: float) -> str:
    return f"{p:.4g}" if p == round(p, 2) or p > 1 else svg.decimal(p)


def _figure(p: float, x: float, y: float) -> Markup:
    words = _short(p)
    half = svg.text_width(words, 12) / 2 + 2
    gap = tag("rect", x=x - half, y=y - 8, width=2 * half, height=16, rx=4, style=f"fill: {PAPER}")
    return tag("g", gap, text(words, x, y, font_size=12))
