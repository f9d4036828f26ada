"""A belief network as a diagram, with a bar for each state's posterior."""

from collections.abc import Collection, Mapping

from kit.bayesnet import BeliefNetwork
from kit.bayesnet.network import Evidence
from kit.errors import ArgumentError
from kit.plots import svg
from kit.plots.diagrams.grid_layout import SHAPE, pack
from kit.plots.diagrams.sugiyama_layout import Layout, arrange
from kit.plots.svg import BLUE, GREY, INK, ORANGE, PAPER, Markup, Picture, tag, text

TITLE, ROW, PAD, BAR, FIGURE, CHANGE = 27, 23, 10, 60, 50, 56
WIDE, NAME = 1100, 240  # the most room for a diagram in layers, and for a name

Beliefs = Mapping[str, Mapping[str, float]]


def network_diagram(net: BeliefNetwork, given: Evidence | None = None) -> Picture:
    """Draw every variable's belief, given the evidence. Observed variables are orange."""
    require_beliefs(net)
    return belief_diagram(net, net.marginals(given=given), given or ())


def require_beliefs(net: object) -> None:
    if not isinstance(net, BeliefNetwork):
        raise ArgumentError(f"This diagram is of a belief network, not a {type(net).__name__}.")


def belief_diagram(
    net: BeliefNetwork, beliefs: Beliefs, observed: Collection[str], before: Beliefs | None = None
) -> Picture:
    """With `before`, each bar also shows where it stood, and how far it has moved."""
    sizes = {name: _size(name, belief, before is not None) for name, belief in beliefs.items()}
    layout = network_layout(net, sizes, gap=42)
    routes, lettering = layout.routes.items(), min(max(layout.width / 55, 24), 44)
    parts = [tag("g", svg.arrow(route), data_from=a, data_to=b) for (a, b), route in routes]
    for name, (width, height) in sizes.items():
        x, y = layout.centres[name]
        belief, seen = dict(beliefs[name]), name in observed
        earlier = dict(before[name]) if before else None
        frame = {"stroke": ORANGE if seen else GREY, "stroke_width": 2.5 if seen else 1}
        box = [
            tag("rect", width=width, height=height, rx=7, style=f"fill: {PAPER}", **frame),
            tag("g", *_rows(name, belief, earlier, seen, width), class_="kit-near"),
        ]
        if earlier:
            box.append(_from_afar(name, belief, earlier, seen, (width, height), lettering))
        place = f"translate({x - width / 2:.1f} {y - height / 2:.1f})"
        parts.append(tag("g", *box, transform=place, data_variable=name))
    description = f"A belief network of {', '.join(beliefs)}"
    return svg.picture(parts, layout.width, layout.height, description)


def network_layout(net: BeliefNetwork, sizes: Mapping[str, svg.Point], gap: float) -> Layout:
    """In layers going down or, failing that, across. If neither suits the page, on a grid."""
    boxes = tuple(sizes.items())
    links = tuple(link for link in net.links if sizes.keys() >= set(link))
    if len(boxes) > 40 or len(links) > 60:
        return pack(boxes, links, gap)
    layered = []
    for across in False, True:
        layered.append(arrange(boxes, links, gap=gap * (1 + across / 5), across=across, snug=True))
        if layered[-1].width <= WIDE:
            return layered[-1]

    def extent(layout: Layout) -> float:
        return max(layout.width, SHAPE * layout.height)

    grid, best = pack(boxes, links, gap), min(layered, key=extent)
    return best if extent(best) < 1.35 * extent(grid) else grid  # layers are easier to follow


def largest_move(belief: Mapping[str, float], before: Mapping[str, float]) -> tuple[str, float]:
    """The state whose probability changed most, and by how much. Ties go to the first."""
    moves = {state: _move(p, before[state]) for state, p in belief.items()}
    return max(moves.items(), key=lambda move: round(abs(move[1]), 13))


def _move(now: float, before: float) -> float:
    return now - before if abs(now - before) > 1e-15 + 1e-11 * min(now, 1 - now) else 0.0


def _arrow(move: float) -> str:
    size = f" {abs(move):.3f}" if abs(move) >= 0.0005 else ""
    return f"{'▲' if move > 0 else '▼'}{size}" if move else ""


def _size(name: str, belief: Mapping[str, float], moving: bool) -> svg.Point:
    rows = min(max(map(svg.text_width, belief)), NAME) + BAR + FIGURE + moving * CHANGE
    title = min(svg.text_width(name, bold=True), NAME) + svg.text_width("observed", 11)
    return max(rows, title) + 2 * PAD + 6, TITLE + ROW * len(belief) + 5


def _rows(
    name: str,
    belief: Mapping[str, float],
    before: Mapping[str, float] | None,
    observed: bool,
    width: float,
) -> list[Markup]:
    def button(state: str | None, label: str, top: float, tall: float, *parts: Markup) -> Markup:
        area = tag("rect", x=2, y=top, width=width - 4, height=tall, rx=5, fill=INK, fill_opacity=0)
        return svg.button("g", [name, state], area, *parts, aria_label=label)

    title = [text(name, PAD, TITLE / 2 + 1, anchor="start", room=NAME, font_weight=600)]
    if observed:
        title.append(text("observed", width - PAD, TITLE / 2 + 1, anchor="end", font_size=11))
    parts = [button(None, name, 2, TITLE - 2, *title)]
    right = width - PAD - (CHANGE if before else 0)
    left = right - FIGURE - BAR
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
            amount = text(_arrow(move), right + 8, middle, anchor="start", font_size=11)
            parts.append(tag("g", mark, amount, class_="kit-move", pointer_events="none"))
    return parts


def _from_afar(
    name: str,
    belief: Mapping[str, float],
    before: Mapping[str, float],
    observed: bool,
    box: svg.Point,
    lettering: float,
) -> Markup:
    """What stands in for the rows when they are too small to read: the name, tinted by its move."""
    (_, move), (width, height) = largest_move(belief, before), box
    tint = {
        "fill": ORANGE if observed else BLUE,
        "fill_opacity": 0.55 * (observed or abs(move) ** 0.5),
    }
    name = svg.shortened(name, NAME)
    size = min(lettering, (width - PAD) / svg.text_width(name, 1))
    return tag(
        "g",
        tag("rect", width=width, height=height, rx=7, **tint),
        text(name, width / 2, height / 2, font_size=size),
        class_="kit-far",
        display="none",
    )
