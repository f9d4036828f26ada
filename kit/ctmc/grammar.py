"""From text to reaction networks. The syntax is the core of Antimony's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from lark import Token, v_args

from kit.ctmc.events import Event
from kit.ctmc.network import ReactionNetwork
from kit.ctmc.reactions import Reaction
from kit.ctmc.reversible import each_direction
from kit.errors import ModelError
from kit.expr import Build, Kind, Language, Node, require

RULES = r"""
    start: _break* (_OPEN _break+ _statements? _CLOSE _break* | _statements?)
    _statements: (_statement _break+)+
    _statement: reaction | assignment | rule | event
    reaction: [NAME ":"] side ARROW side ";" expression
    side: (term ("+" term)*)?
    term: [COUNT] [FIXED] NAME
    assignment: NAME "=" expression
    rule: NAME ":=" expression
    event: [NAME ":"] AT expression options ":" assignment ("," assignment)*
    options: ("," OPTION "=" SETTING)*
    _break: ";" | "\n"

    ARROW: "->" | "=>"
    AT.2: /at(?=[^\S\n]*\(|[^\S\n]+\w|[^\S\n]*!)/
    OPTION: "t0" | "persistent" | "fromTrigger"
    SETTING: "true" | "false"
    COUNT: /[0-9]{1,6}/
    FIXED: "$"
    _OPEN.2: /model[^\S\n]+\*?\w+([^\S\n]*\(\))?/
    _CLOSE.2: /end\b(?![^\S\n]*[-+=:])/
    %ignore /[^\S\n]+/ | /(#|\/\/)[^\n]*/ | /\/\*[\s\S]*?\*\//
"""


class _SpeciesTerm(NamedTuple):
    amount: int
    fixed: bool
    species: str


@dataclass(frozen=True)
class _ReactionStatement(Node):
    name: str
    reactants: tuple[_SpeciesTerm, ...]
    products: tuple[_SpeciesTerm, ...]
    rate: Node
    one_way: bool


@dataclass(frozen=True)
class _ValueStatement(Node):
    line: int
    name: str
    value: Node
    is_rule: bool = False


@dataclass(frozen=True)
class _EventStatement(Node):
    event: Event

    @property
    def children(self) -> tuple[Node, ...]:
        return self.event.trigger, *self.event.assignments.values()


@v_args(inline=True)
class _ReactionTextBuilder(Build):
    def start(self, *statements: Node) -> tuple[Node, ...]:
        return statements

    def side(self, *terms: _SpeciesTerm) -> tuple[_SpeciesTerm, ...]:
        return terms

    def term(self, amount: Token | None, fixed: Token | None, species: Token) -> _SpeciesTerm:
        return _SpeciesTerm(int(amount or 1), fixed is not None, str(species))

    def reaction(
        self,
        name: Token | None,
        reactants: tuple[_SpeciesTerm, ...],
        arrow: Token,
        products: tuple[_SpeciesTerm, ...],
        rate: Node,
    ) -> Node:
        label = name.value if name else f"the reaction on line {arrow.line}"
        return _ReactionStatement(label, reactants, products, rate, one_way=arrow == "=>")

    def assignment(self, name: Token, value: Node) -> Node:
        return _ValueStatement(name.line or 0, str(name), value)

    def rule(self, name: Token, value: Node) -> Node:
        return _ValueStatement(name.line or 0, str(name), value, is_rule=True)

    def options(self, *parts: Token) -> set[str]:
        """Those that are turned off."""
        return {str(name) for name, on in zip(parts[::2], parts[1::2], strict=True) if on != "true"}

    def event(
        self, name: Token | None, at: Token, trigger: Node, off: set[str], *sets: _ValueStatement
    ) -> Node:
        label = name.value if name else f"the event on line {at.line}"
        event = Event(
            label,
            trigger,
            _once_each(sets),
            fires_at_start="t0" in off,
            persistent="persistent" not in off,
            early_values="fromTrigger" not in off,
        )
        return _EventStatement(event)


_REACTIONS = Language(
    RULES,
    _ReactionTextBuilder(),
    "bind: 2 A + B -> C; k * A * B    or    C -> ; C    or    k = 0.05",
)


def parse(text: str) -> ReactionNetwork:
    """Read a reaction network from lines of `name: reactants -> products; rate` and `name = value`.

    A species with no value starts at 0, and one marked `$` is held fixed. `name := expression`
    is a rule, and `at (condition): name = value` an event. A net rate, such as `kf * A - kr * B`,
    gives a reaction for each direction, unless the arrow is `=>`.

    Args:
        text: The model, with a line break or a semicolon after each statement.

    Returns:
        The network, ready to simulate or check.

    >>> decay = parse("decay: X -> ; k * X;  X = 10; k = 0.1")
    >>> decay.initial, decay.parameters
    ({'X': 10}, {'k': 0.1})
    """
    statements = _REACTIONS.parse(text + "\n" if isinstance(text, str) else text)
    assignments = [statement for statement in statements if isinstance(statement, _ValueStatement)]
    events = [statement.event for statement in statements if isinstance(statement, _EventStatement)]
    definitions = _once_each(assignments)
    for value in [*definitions.values(), *(v for e in events for v in e.assignments.values())]:
        require(value, Kind.NUMBER)
    for event in events:
        require(event.trigger, Kind.BOOLEAN)
    rules = {one.name: definitions.pop(one.name) for one in assignments if one.is_rule}

    equations = [statement for statement in statements if isinstance(statement, _ReactionStatement)]
    terms = [term for equation in equations for term in equation.reactants + equation.products]
    fixed = {term.species for term in terms if term.fixed}
    reactions = [_reaction(equation, fixed) for equation in equations]
    ruled = fixed & rules.keys()  # these are rules, and not species
    species = dict.fromkeys(term.species for term in terms if term.species not in ruled)
    build = partial(
        ReactionNetwork, list(species), definitions=definitions, rules=rules, events=events
    )
    model = build(reactions)  # which checks the rates, and writes out the rules in them
    directions = _directions(model, equations)
    return model if len(directions) == len(reactions) else build(directions)


def _directions(model: ReactionNetwork, equations: Sequence[_ReactionStatement]) -> list[Reaction]:
    """The model's reactions, with two in place of each whose rate is a net rate."""
    changes = {frozenset(reaction.change.items()) for reaction in model.reactions}
    species = frozenset(model.species)
    found = []
    for reaction, equation in zip(model.reactions, equations, strict=True):
        if equation.one_way:
            found.append(reaction)
        else:
            reverse = frozenset((name, -by) for name, by in reaction.change.items())
            found += each_direction(reaction, species, has_reverse=reverse in changes)
    return found


def _once_each(assignments: Sequence[_ValueStatement]) -> dict[str, Node]:
    values: dict[str, Node] = {}
    for one in assignments:
        if one.name in values:
            raise ModelError(f"Line {one.line} gives {one.name} a second value. Keep only one.")
        values[one.name] = one.value
    return values


def _reaction(equation: _ReactionStatement, fixed: set[str]) -> Reaction:
    change: Counter[str] = Counter()
    for sign, side in (-1, equation.reactants), (+1, equation.products):
        for term in side:
            change[term.species] += sign * term.amount
    return Reaction(
        equation.name,
        {species: by for species, by in change.items() if by and species not in fixed},
        require(equation.rate, Kind.NUMBER),
    )
