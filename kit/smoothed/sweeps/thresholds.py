"""Finding the parameters in which a satisfaction function is not smooth.

It is smooth in a rate, which changes the chance of each run but not its verdict (Bortolussi, Milios
and Sanguinetti, 2016). An initial count has only whole values. A threshold, which is compared with
counts, changes the verdicts of many runs at once, so the function is a staircase.
"""

import math
from collections.abc import Iterator, Mapping

from kit.ctmc import ReactionNetwork
from kit.ctmc.events import TIME
from kit.expr import Apply, Name, Node, Number, names, rewrite
from kit.expr.operators import MIRRORED
from kit.expr.rounding import KEEP_WHOLE, TO_WHOLE
from kit.smoothed.ranges import STAIRS, Jumps, Range
from kit.stl import Delta

ROUNDINGS = TO_WHOLE | {"mod", "rem"}
# For a count N, `N <= c` means `N <= floor(c)`, and so on. `N == c` can hold only at a whole c.
MEANINGS = {"<=": "floor", ">": "floor", "<": "ceil", ">=": "ceil", "==": "exact", "!=": "exact"}


def classify(
    ranges: Mapping[str, Range], model: ReactionNetwork, formula: Node, fixed: Mapping[str, float]
) -> dict[str, Range]:
    """The ranges, with the steps and jumps that the model and the formula give them.

    `fixed` holds the values that replace the model's own, and do not vary.
    """
    uses, found = Uses(model, formula, ranges, fixed), {}
    for name, given in ranges.items():
        kind, scale = uses.kind(name)
        jumps: Jumps = "floor" if kind == "floor" else "ceil" if kind == "ceil" else "none"
        if given.whole and (given.step > 1 or given.jumps not in STAIRS):  # the user's own range()
            found[name] = Range(*given, given.step, jumps if scale == 1 else "none")
        elif kind == "exact" or kind in STAIRS:
            found[name] = Range(*given, 1, jumps, scale)
        else:
            found[name] = Range(*given, jumps="unknown" if kind == "unknown" else "none")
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
        self._model, self._varied, self._values = model, varied, model.values(fixed)
        self._definitions = model.definitions | {name: Number(v) for name, v in fixed.items()}
        assignments = [pair for event in model.events for pair in event.assignments.items()]
        self._assigned = {name for name, _ in assignments}
        self._state = {*model.species, *self._assigned}

        starts = [(name, self._definitions[name]) for name in self._state if name not in varied]
        self._stored = [(name, self._written_out(value)) for name, value in starts + assignments]
        conditions = [model.expand(formula), *(event.trigger for event in model.events)]
        rates = [reaction.rate for reaction in model.reactions]
        self._expressions = [*map(self._written_out, conditions + rates)]
        self._expressions += [value for _, value in self._stored]
        sudden = [e for e in model.events if not set(e.assignments).isdisjoint(model.species)]
        self._sudden = {name for e in sudden for name in names(self._written_out(e.trigger))}

    def kind(self, name: str) -> tuple[str, int]:
        """How the function depends on a parameter, and into how many stairs that cuts a unit.

        It is "smooth", a staircase ("floor", "ceil" or "unknown"), or "exact": it has a meaning,
        or one of its own, only at the very corners of the stairs.
        """
        if name in self._model.species:
            return "exact", 1
        counts = [value for target, value in self._stored if target in self._model.species]
        if slope := math.gcd(*(self._slope(name, value) for value in counts)):
            return "exact", slope

        found = {self._kind_at(name, place) for place in self._places(name)}
        for target, value in self._stored:  # an event may keep it for a later comparison
            if name in names(value) and target not in self._model.species:
                found |= {("unknown", 1) for place in self._places(target) if place}
        if len(found) < 2:
            return found.pop() if found else ("smooth", 1)
        kinds, scales = zip(*found, strict=True)
        if "exact" in kinds or set(kinds) == set(STAIRS):
            return "exact", math.lcm(*scales)
        return "unknown", 1

    def _kind_at(self, name: str, place: Apply | None) -> tuple[str, int]:
        if place is None:
            return "smooth", 1
        if TIME in place.arguments:  # a deadline moves gradually, unless counts leap at it
            return "unknown" if name in self._sudden else "smooth", 1
        if place.operator not in MEANINGS:
            return "unknown", 1
        match place.arguments:
            case (Name(), Number(limit)) | (Number(limit), Name()):
                if not self._varied[name].low <= limit <= self._varied[name].high:
                    return "smooth", 1  # the comparison comes out the same throughout

        # The comparison is of slope · name + (a multiple of the divisor) with 0.
        difference = _difference(place)
        slope = self._slope(name, difference)
        rest = rewrite(difference, lambda node: Number(0.0) if node == Name(name) else node)
        meaning = MEANINGS[place.operator if slope < 0 else MIRRORED[place.operator]]
        divisor = self._divisor(rest) or 1
        if slope and slope % divisor == 0:
            return meaning, abs(slope) // divisor
        return ("exact", abs(slope)) if slope and meaning == "exact" else ("unknown", 1)

    def _places(self, name: str) -> Iterator[Apply | None]:
        """For each mention of the name, the nearest comparison or rounding around it, if any."""
        waiting: list[tuple[Node, Apply | None]] = [(node, None) for node in self._expressions]
        while waiting:
            node, around = waiting.pop()
            if node == Name(name):
                yield around
            elif isinstance(node, Apply) and node.operator in {*ROUNDINGS, *MEANINGS}:
                around = node
            waiting.extend((child, around) for child in node.children)

    def _slope(self, name: str, node: Node) -> int:
        """The whole number a, if the expression is a · name plus a whole number. Otherwise 0."""
        if node == Name(name):
            return 1
        if not isinstance(node, Apply) or node.operator not in ("+", "-", "*"):
            return 0
        left, right = node.arguments
        on_the_left = name in names(left)
        inner, other = (left, right) if on_the_left else (right, left)
        if name in names(other) or self._divisor(other) is None:
            return 0
        slope = self._slope(name, inner)
        if node.operator == "*":
            return slope * int(other.value) if isinstance(other, Number) else 0
        return -slope if node.operator == "-" and not on_the_left else slope

    def _divisor(self, node: Node) -> int | None:
        """A whole number that divides every value of the expression. None if they are not whole."""
        if isinstance(node, Number):
            return abs(int(node.value)) if float(node.value).is_integer() else None
        if isinstance(node, Name):
            return self._divisor_of_name(node.name)
        operator = node.operator if isinstance(node, Apply) else None
        if operator not in KEEP_WHOLE and not isinstance(node, Delta):
            return None
        parts = [self._divisor(child) for child in node.children]
        whole = [part for part in parts if part is not None]
        if len(whole) < len(parts):
            return None
        return math.prod(whole) if operator == "*" else math.gcd(*whole)

    def _divisor_of_name(self, name: str) -> int | None:
        if name not in self._model.species:
            return 1 if name in self._varied and self._varied[name].whole else None
        if name in self._varied or name in self._assigned:
            return 1
        changes = (reaction.change.get(name, 0) for reaction in self._model.reactions)
        return math.gcd(int(self._values[name]), *changes)

    def _written_out(self, expression: Node) -> Node:
        """Each parameter that does not vary gives way to its value, or to its definition."""

        def replace(node: Node) -> Node:
            if not isinstance(node, Name) or node.name not in self._definitions:
                return node
            if node.name in self._state or node.name in self._varied:
                return node
            if not self._follows(node.name):
                return Number(float(self._values[node.name]))
            return self._written_out(self._definitions[node.name])

        return rewrite(expression, replace)

    def _follows(self, name: str) -> bool:
        """Whether a value is worked out from one that varies."""
        seen, waiting = set(), [name]
        while waiting:
            if (last := waiting.pop()) in self._varied:
                return True
            if last not in seen and last in self._definitions:
                seen.add(last)
                waiting.extend(names(self._definitions[last]))
        return False


def _difference(comparison: Apply) -> Node:
    """An expression with the sign of left − right. `N / 20 <= c` gives `N - c * 20`."""
    sides = list(comparison.arguments)
    for this, that in (0, 1), (1, 0):
        match sides[this]:
            case Apply("/", (numerator, Number(value) as divisor)) if value > 0:
                sides[this], sides[that] = numerator, Apply("*", (sides[that], divisor))
    return Apply("-", tuple(sides))
