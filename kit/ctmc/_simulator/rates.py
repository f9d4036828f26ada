"""Rates, rearranged so that a step does no work that could be done once.

`k * A * B / N` becomes `c * A * B`, where c is worked out before the runs. If c is not negative,
such a rate can never be, and need not be checked. Nor need A, if only such reactions take one away.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from kit.ctmc.events import TIME
from kit.ctmc.network import ReactionNetwork
from kit.expr import Apply, Kind, Name, Node, Number, names


class Rate(NamedTuple):
    """constant × factors ÷ divisors."""

    constant: Name
    factors: tuple[Node, ...]
    divisors: tuple[Node, ...]
    safe: bool  # it is never below zero
    swept: bool = False  # the constant differs from run to run

    @property
    def expression(self) -> Node:
        top = _joined("*", self.constant, self.factors)
        return _joined("/", top, self.divisors)


def factored(model: ReactionNetwork) -> tuple[list[Rate], dict[str, Node]]:
    """The rates, taking their constants to be positive, and the constants that they name."""
    varying = {TIME.name, *model.species, *(name for e in model.events for name in e.assignments)}
    counts = set(model.limited)
    constants: dict[str, Node] = {}

    def named(node: Node) -> Name:
        constants[name := f"constant {len(constants)}"] = node  # no model has a name with a space
        return Name(name)

    def hoisted(node: Node) -> Node:
        if not isinstance(node, Apply):
            return node
        if varying.isdisjoint(names(node)) and node.kind() is Kind.NUMBER:
            return named(node)
        return Apply(node.operator, tuple(map(hoisted, node.arguments)))

    rates, rounding = [], model.rounding
    for reaction in model.reactions:
        constant: Node = Number(1.0)
        moving: dict[str, list[Node]] = {"*": [], "/": []}
        for operator, part in _terms(rounding.rate(reaction.rate), "*"):
            if varying.isdisjoint(names(part)):
                constant = Apply(operator, (constant, part))
            else:
                moving[operator].append(hoisted(part))
        safe = not moving["/"] and all(_is_among(part, counts) for part in moving["*"])
        rates.append(Rate(named(constant), tuple(moving["*"]), tuple(moving["/"]), safe))
    return rates, constants


def at_risk(model: ReactionNetwork, rates: Sequence[Rate]) -> list[str]:
    """The species that some reaction might take below zero."""
    risky = {
        name
        for reaction, rate in zip(model.reactions, rates, strict=True)
        for name, by in reaction.change.items()
        if by < -1 or (by == -1 and Name(name) not in rate.factors)
    }
    return [name for name in model.limited if name in risky]


def _terms(node: Node, operator: str) -> Iterator[tuple[str, Node]]:
    """The parts of a product, each after the sign that joins it on. A divisor stays whole."""
    if operator == "*" and isinstance(node, Apply) and node.operator in {"*", "/"}:
        yield from _terms(node.arguments[0], "*")
        yield from _terms(node.arguments[1], node.operator)
    else:
        yield operator, node


def _joined(operator: str, first: Node, rest: Sequence[Node]) -> Node:
    return reduce(lambda left, right: Apply(operator, (left, right)), rest, first)


def _is_among(node: Node, known: Collection[str]) -> bool:
    return isinstance(node, Name) and node.name in known
