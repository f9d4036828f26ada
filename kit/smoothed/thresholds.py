"""Finding the parameters in which a satisfaction function is not smooth.

It is smooth in a rate, which changes the chance of each run but not its verdict (Bortolussi, Milios
and Sanguinetti, 2016). An initial count has only whole values. A threshold, which is compared with
counts, changes the verdicts of many runs at once, so the function is a staircase.
"""

from collections.abc import Iterator, Mapping

from kit.ctmc import ReactionNetwork
from kit.ctmc.events import TIME
from kit.errors import ArgumentError
from kit.expr import Apply, Name, Node, Number, names, rewrite
from kit.expr.operators import MIRRORED
from kit.smoothed.ranges import STAIRS, Jumps, Range
from kit.stl import Delta

ROUNDINGS = {"floor", "ceil", "round", "trunc", "mod", "rem"}
KEEP_WHOLE = {"+", "-", "*", "negate", "abs", "min", "max"}
# For a count N, `N <= c` means `N <= floor(c)`, and so on.
ROUNDED: dict[str, Jumps] = {"<=": "floor", ">": "floor", "<": "ceil", ">=": "ceil"}


def classify(
    ranges: Mapping[str, Range], model: ReactionNetwork, formula: Node, fixed: Mapping[str, float]
) -> dict[str, Range]:
    """The ranges, with the steps and jumps that the model and the formula give them.

    `fixed` holds the values that replace the model's own, and do not vary.
    """
    uses, found = Uses(model, formula, ranges, fixed), {}
    for name, given in ranges.items():
        jumps, scale = uses.jumps(name)
        if given.whole:
            has_stairs = jumps in STAIRS and scale == 1
            found[name] = Range(*given, given.step, jumps if has_stairs else "nowhere")
        elif uses.is_count(name):
            whole = Range(*given, step=1).within(*given)
            if whole is None:
                raise ArgumentError(f"{name} is a count, so its range needs a whole number.")
            found[name] = whole
        else:
            found[name] = Range(*given, int(jumps in STAIRS), jumps, scale)
    return found


class Uses:
    """Every expression that a run depends on, written in terms of the parameters that vary."""

    def __init__(
        self,
        model: ReactionNetwork,
        formula: Node,
        varied: Mapping[str, Range],
        fixed: Mapping[str, float],
    ) -> None:
        changed = {name for event in model.events for name in event.assignments}
        self._state, self._varied = {*model.species, *changed}, varied
        self._whole = {*model.species, *(name for name in varied if varied[name].whole)}
        self._species = model.species
        self._definitions = model.definitions | {name: Number(v) for name, v in fixed.items()}
        self._values = model.values(fixed)

        counts = [self._definitions[name] for name in model.species if name not in varied]
        others = [model.expand(formula), *(reaction.rate for reaction in model.reactions)]
        others += [self._definitions[name] for name in changed - {*model.species, *varied}]
        for event in model.events:
            others.append(event.trigger)
            for name, value in event.assignments.items():
                (counts if name in model.species else others).append(value)
        self._counts = [self._written_out(node) for node in counts]
        self._expressions = self._counts + [self._written_out(node) for node in others]

    def is_count(self, name: str) -> bool:
        """Whether it is a species, or is added to one's count, or is matched with one by `==`."""
        matches = [
            _difference(place)
            for place in self._places(name)
            if isinstance(place, Apply) and place.operator in ("==", "!=")
        ]
        slopes = (self._slope(name, node) for node in self._counts + matches)
        return name in self._species or any(abs(slope) == 1 for slope in slopes)

    def jumps(self, name: str) -> tuple[Jumps, int]:
        """Where the satisfaction function jumps as this parameter varies, and the stairs' scale."""
        kinds = {self._jumps_at(name, place) for place in self._places(name)}
        if len(kinds) > 1:
            return "anywhere", 1
        return kinds.pop() if kinds else ("nowhere", 1)

    def _jumps_at(self, name: str, place: Node) -> tuple[Jumps, int]:
        if not isinstance(place, Apply):
            return "nowhere", 1
        if place.operator in ROUNDED and (slope := self._slope(name, _difference(place))):
            return ROUNDED[place.operator if slope < 0 else MIRRORED[place.operator]], abs(slope)
        return "anywhere", 1

    def _places(self, name: str) -> Iterator[Node]:
        """Each comparison or rounding that mentions the name, and each mention outside those."""
        waiting = list(self._expressions)
        while waiting:
            node = waiting.pop()
            if node == Name(name) or (_is_abrupt(node) and name in names(node)):
                yield node
            else:
                waiting.extend(node.children)

    def _slope(self, name: str, node: Node) -> int:
        """The whole number a, if the expression is a · name plus a whole number. Otherwise 0."""
        if node == Name(name):
            return 1
        if not isinstance(node, Apply) or node.operator not in ("+", "-", "*"):
            return 0
        left, right = node.arguments
        on_the_left = name in names(left)
        inner, other = (left, right) if on_the_left else (right, left)
        if name in names(other) or not self._is_whole(other):
            return 0
        slope = self._slope(name, inner)
        if node.operator == "*":
            return slope * int(other.value) if isinstance(other, Number) else 0
        return -slope if node.operator == "-" and not on_the_left else slope

    def _is_whole(self, node: Node) -> bool:
        if isinstance(node, Number):
            return float(node.value).is_integer()
        if isinstance(node, Name):
            return node.name in self._whole
        keeps = isinstance(node, Delta) or (isinstance(node, Apply) and node.operator in KEEP_WHOLE)
        return keeps and all(map(self._is_whole, node.children))

    def _written_out(self, expression: Node) -> Node:
        """Each parameter that does not vary gives way to its value, or to its definition."""

        def replace(node: Node) -> Node:
            if not isinstance(node, Name) or node.name not in self._definitions:
                return node
            if node.name in self._state or node.name in self._varied:
                return node
            definition = self._written_out(self._definitions[node.name])
            return definition if names(definition) else Number(float(self._values[node.name]))

        return rewrite(expression, replace)


def _difference(comparison: Apply) -> Node:
    """An expression with the sign of left − right. `N / 20 <= c` gives `N - c * 20`."""
    sides = list(comparison.arguments)
    for this, that in (0, 1), (1, 0):
        match sides[this]:
            case Apply("/", (numerator, Number(value) as divisor)) if value > 0:
                sides[this], sides[that] = numerator, Apply("*", (sides[that], divisor))
    return Apply("-", tuple(sides))


def _is_abrupt(node: Node) -> bool:
    """Moving a deadline changes each run only a little, so a comparison with time is not."""
    if not isinstance(node, Apply):
        return False
    return node.operator in ROUNDINGS or (node.operator in MIRRORED and TIME not in node.arguments)
