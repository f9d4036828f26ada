"""A belief network as a diagram, with a bar for each state's posterior."""

from collections.abc import Collection, Mapping

import numpy as np

from kit.bayesnet import BeliefNetwork
from kit.bayesnet.network import Evidence, require_network
from kit.plots import svg
from kit.plots.diagrams.grid_layout import ASPECT_RATIO, pack
from kit.plots.diagrams.sugiyama_layout import Layout, arrange
from kit.plots.svg import BLUE, GREY, INK, ORANGE, PAPER, Markup, Picture, tag, text

# Pixels in a box: the heights of its title and of a row, its padding, and the widths of a row's
# bar, its number and the change in that number.
TITLE, ROW, PAD, BAR, NUMBER, CHANGE = 27, 23, 10, 60, 50, 56
NAME = 240  # the most room for a name
SMALL_PRINT = 11  # points
GAP = 42  # between boxes

MOST_LAYERED_BOXES, MOST_LAYERED_LINKS = 40, 60  # more than these always go on a grid
PAGE_WIDTH = 1100
GAP_ACROSS = 1.2  # layers that go across stand this much further apart
LAYERS_PREFERRED = 1.35  # layers are easier to follow, so they may be this much larger than a grid

# Seen from afar, a name is this share of the diagram's width high, within these limits in points.
DISTANT_SHARE, DISTANT_SIZES = 1 / 55, (24, 44)
STRONGEST_TINT = 0.55

# A smaller change in a belief is only rounding: this much, and this share of the belief.
ABSOLUTE_ROUNDING, RELATIVE_ROUNDING = 1e-15, 1e-11
TIE_DECIMALS = 13

Beliefs = Mapping[str, Mapping[str, float]]


def network_diagram(net: BeliefNetwork, given: Evidence | None = None) -> Picture:
    """Draw a belief network, with a bar for the posterior of each state.

    Args:
        net: The belief network.
        given: A state for each observed variable, which is drawn in orange. By default none is.

    Returns:
        A picture, which a notebook displays. Its `svg` is the markup.

    >>> from kit import catalog
    >>> fire = catalog.fire()
    >>> network_diagram(fire, {"Report": True})
    A belief network of Tampering, Fire, Alarm, Smoke, Leaving, Report
    """
    require_network(net)
    return belief_diagram(net, net.marginals(given=given), given or ())


def belief_diagram(
    net: BeliefNetwork, beliefs: Beliefs, observed: Collection[str], before: Beliefs | None = None
) -> Picture:
    """With `before`, each bar also shows where it stood, and how far it has moved."""
    sizes = {name: _size(name, belief, before is not None) for name, belief in beliefs.items()}
    layout = network_layout(net, sizes, gap=GAP)
    distant_size = np.clip(DISTANT_SHARE * layout.width, *DISTANT_SIZES)
    parts = [
        tag("g", svg.arrow(route), data_from=a, data_to=b)
        for (a, b), route in layout.routes.items()
    ]
    for name, (width, height) in sizes.items():
        x, y = layout.centres[name]
        seen = name in observed
        belief = dict(beliefs[name])
        earlier = dict(before[name]) if before else None
        frame = {"stroke": ORANGE if seen else GREY, "stroke_width": 2.5 if seen else 1}
        box = [
            tag("rect", width=width, height=height, rx=7, style=f"fill: {PAPER}", **frame),
            tag("g", *_rows(name, belief, earlier, seen, width), class_="kit-near"),
        ]
        if earlier:
            box.append(_distant_label(name, belief, earlier, seen, (width, height), distant_size))
        place = f"translate({x - width / 2:.1f} {y - height / 2:.1f})"
        parts.append(tag("g", *box, transform=place, data_variable=name))
    description = f"A belief network of {', '.join(beliefs)}"
    return svg.picture(parts, layout.width, layout.height, description)


def network_layout(net: BeliefNetwork, sizes: Mapping[str, svg.Point], gap: float) -> Layout:
    """In layers going down or, failing that, across. If neither suits the page, on a grid."""
    boxes = tuple(sizes.items())
    links = tuple(link for link in net.links if sizes.keys() >= set(link))
    if len(boxes) > MOST_LAYERED_BOXES or len(links) > MOST_LAYERED_LINKS:
        return pack(boxes, links, gap)
    down = arrange(boxes, links, gap=gap, across=False, snug=True)
    if down.width <= PAGE_WIDTH:
        return down
    across = arrange(boxes, links, gap=gap * GAP_ACROSS, across=True, snug=True)
    if across.width <= PAGE_WIDTH:
        return across

    def extent(layout: Layout) -> float:
        return max(layout.width, ASPECT_RATIO * layout.height)

    layered = min(down, across, key=extent)
    grid = pack(boxes, links, gap)
    return layered if extent(layered) < LAYERS_PREFERRED * extent(grid) else grid


def largest_move(belief: Mapping[str, float], before: Mapping[str, float]) -> tuple[str, float]:
    """The state whose probability changed most, and by how much. Ties go to the first."""
    moves = {state: _move(p, before[state]) for state, p in belief.items()}
    return max(moves.items(), key=lambda move: round(abs(move[1]), TIE_DECIMALS))


def _move(now: float, before: float) -> float:
    rounding = ABSOLUTE_ROUNDING + RELATIVE_ROUNDING * min(now, 1 - now)
    return now - before if abs(now - before) > rounding else 0.0


def _move_label(move: float) -> str:
    sign = "▲" if move > 0 else "▼"
    return f"{sign} {abs(move):.3f}" if abs(move) >= svg.ROUNDS_TO_ZERO else sign


def _size(name: str, belief: Mapping[str, float], shows_moves: bool) -> svg.Point:
    rows = (
        min(max(map(svg.text_width, belief)), NAME) + BAR + NUMBER + (CHANGE if shows_moves else 0)
    )
    title = min(svg.text_width(name, bold=True), NAME) + svg.text_width("observed", SMALL_PRINT)
    return max(rows, title) + 2 * PAD + 6, TITLE + ROW * len(belief) + 5


def _rows(
    name: str,
    belief: Mapping[str, float],
    before: Mapping[str, float] | None,
    observed: bool,
    width: float,
) -> list[Markup]:
    """The inside of a box: a button for the name, and one with a bar for each state."""

    def button(state: str | None, label: str, top: float, tall: float, *parts: Markup) -> Markup:
        area = tag("rect", x=2, y=top, width=width - 4, height=tall, rx=5, fill=INK, fill_opacity=0)
        return svg.button("g", [name, state], area, *parts, aria_label=label)

    title = [text(name, PAD, TITLE / 2 + 1, anchor="start", room=NAME, font_weight=600)]
    if observed:
        title.append(
            text("observed", width - PAD, TITLE / 2 + 1, anchor="end", font_size=SMALL_PRINT)
        )
    parts = [button(None, name, 2, TITLE - 2, *title)]
    right = width - PAD - (CHANGE if before else 0)
    left = right - NUMBER - BAR
    for i, (state, p) in enumerate(belief.items()):
        top = TITLE + i * ROW
        middle = top + ROW / 2
        bar = {"x": left, "y": middle - 6, "height": 12, "rx": 2}
        row = (
            text(state, PAD, middle, anchor="start", room=NAME),
            tag("rect", width=BAR, fill=GREY, fill_opacity=0.2, **bar),
            tag("rect", width=BAR * p, fill=ORANGE if observed else BLUE, **bar),
            text(svg.decimal(p), right, middle, anchor="end"),
        )
        parts.append(button(state, f"{name} is {state}: {svg.decimal(p)}", top, ROW, *row))
        if before and not observed and (move := _move(p, before[state])):
            x = left + BAR * before[state]
            mark = svg.line([(x, middle - 9), (x, middle + 9)], INK, 1.5)
            amount = text(
                _move_label(move), right + 8, middle, anchor="start", font_size=SMALL_PRINT
            )
            parts.append(tag("g", mark, amount, class_="kit-move", pointer_events="none"))
    return parts


def _distant_label(
    name: str,
    belief: Mapping[str, float],
    before: Mapping[str, float],
    observed: bool,
    box: svg.Point,
    font_size: float,
) -> Markup:
    """What stands in for the rows when they are too small to read: the name, tinted by its move."""
    width, height = box
    _, move = largest_move(belief, before)
    colour, strength = (ORANGE, 1) if observed else (BLUE, abs(move) ** 0.5)
    name = svg.shortened(name, NAME)
    size = min(font_size, (width - PAD) / svg.text_width(name, 1))
    return tag(
        "g",
        tag(
            "rect",
            width=width,
            height=height,
            rx=7,
            fill=colour,
            fill_opacity=STRONGEST_TINT * strength,
        ),
        text(name, width / 2, height / 2, font_size=size),
        class_="kit-far",
        display="none",
    )
