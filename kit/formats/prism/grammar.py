"""From PRISM text to declarations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lark import Token, v_args

from kit.errors import FormulaError, ModelError
from kit.expr import Apply, Language, Name, Node, Number, Truth
from kit.expr.grammar import SPELLINGS
from kit.formats.prism.listing import RUN, Place
from kit.formats.prism.packing import INTEGERS
from kit.markov.pctl.grammar import PRISM_LADDER, PrismBuild

MAX_CHARACTERS = 20_000_000

RULES = r"""
    start: declaration*
    ?declaration: KIND                                                   -> kind
        | CONST [TYPE] NAME ["=" expression] END                         -> constant
        | "formula" NAME "=" expression ";"                              -> formula
        | "label" QUOTED "=" expression ";"                              -> label
        | "global" variable
        | "module" NAME (variable | command | listing)* "endmodule"      -> module
        | "module" NAME "=" NAME "[" renaming ("," renaming)* "]" "endmodule" -> renamed
        | "rewards" [QUOTED] earning* "endrewards"                       -> rewards
        | INIT expression "endinit"                                      -> start_states
    variable: NAME ":" "[" expression ".." expression "]" ["init" expression] ";" -> ranged
            | NAME ":" TYPE ["init" expression] ";"                      -> typed
    commands: command*                                                   -> start
    listing: LISTING
    renaming: NAME "=" NAME
    command: OPEN [NAME] "]" expression "->" branch ("+" branch)* END
    branch: [expression ":"] (_STAY | assignment ("&" assignment)*)
    assignment: PRIMED expression ")" | PLAIN_ASSIGNMENT                 -> plain_assignment
    earning: expression ":" expression END                               -> state_earning
           | "[" [NAME] "]" expression ":" expression END                -> action_earning

    // Most tests, numbers and updates are plain. As one token they skip the ladder's dozen rungs.
    %extend comparison: PLAIN_TEST                                       -> plain_test
    %extend expression: PLAIN_NUMBER                                     -> plain_number
    PLAIN_TEST.2: (TEST | "(" TEST ")") /(?=\s*([&|):;]|->))/
    PLAIN_NUMBER.2: /[0-9]{1,15}(\.[0-9]+)?(?=\s*[:;])/
    PLAIN_ASSIGNMENT.3: PRIMED /\s*/ WORD /\s*\)/
    TEST: WORD /\s*([<>!]?=|[<>])\s*/ WORD
    WORD: /([0-9]{1,15}|[^\W\d]\w*)/

    KIND: /(dtmc|probabilistic|ctmc|stochastic)\b/
    CONST: /(const|rate|prob)\b/
    TYPE.2: /(int|double|bool)\b/
    INIT: "init"
    OPEN: "["
    END: ";"
    QUOTED: /"[^"\n]*"/
    PRIMED.2: /\(\s*[^\W\d]\w*\s*'\s*=/
    _STAY.2: /true\b(?!\s*[?&|=!<])/
    %ignore /(\s+|\/\/.*){1,1000}/  // each repeat takes memory
"""
EXAMPLE = "[] x=0 -> 0.3:(x'=1) + 0.7:(x'=0);"
OTHER_KINDS = re.compile(
    r"^[^\S\n]*(mdp|nondeterministic|pomdp|pta|popta|ma|ctmdp|smg|csg|tptg|lts|idtmc|imdp)\b"
    r"(?=[^\S\n]*($|[^\W\d]|/))",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Part(Node):
    """A piece of a model. It holds expressions and other pieces, alone or in tuples."""

    line: int

    @property
    def children(self) -> tuple[Node, ...]:
        groups = (part if isinstance(part, tuple) else (part,) for part in vars(self).values())
        return tuple(part for group in groups for part in group if isinstance(part, Node))


@dataclass(frozen=True)
class ModelKind(Part):
    discrete: bool


@dataclass(frozen=True)
class Constant(Part):
    name: str
    type: str
    value: Node | None
    place: Place


@dataclass(frozen=True)
class Formula(Part):
    name: str
    body: Node


@dataclass(frozen=True)
class LabelDeclaration(Part):
    name: str
    body: Node


@dataclass(frozen=True)
class VariableDeclaration(Part):
    name: str
    ends: tuple[Node, ...]  # none, for a Boolean
    start: Node | None


@dataclass(frozen=True)
class Branch(Part):
    weight: Node  # a probability or a rate
    names: tuple[str, ...]
    values: tuple[Node, ...]


@dataclass(frozen=True)
class Command(Part):
    action: str
    guard: Node
    branches: tuple[Branch, ...]
    place: Place


@dataclass(frozen=True)
class CommandListing(Part):
    """A run of commands that only name states. It is left as text."""

    place: Place


@dataclass(frozen=True)
class Module(Part):
    name: str
    parts: tuple[VariableDeclaration | Command | CommandListing, ...]


@dataclass(frozen=True)
class Renamed(Part):
    name: str
    original: str
    pairs: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Earning(Part):
    action: str | None  # None for a state's reward, and "" for a command with no action
    guard: Node
    amount: Node


@dataclass(frozen=True)
class Rewards(Part):
    name: str
    earnings: tuple[Earning, ...]


@dataclass(frozen=True)
class Start(Part):
    body: Node


@v_args(inline=True)
class _Build(PrismBuild):
    def start(self, *parts: Part) -> tuple[Part, ...]:
        return parts

    def kind(self, word: Any) -> Part:
        return ModelKind(word.line, word in {"dtmc", "probabilistic"})

    def constant(self, word: Any, type_: Token | None, name: Token, value: Node, end: Any) -> Part:
        declared = str(type_ or ("int" if word == "const" else "double"))
        return Constant(word.line, str(name), declared, value, (word.start_pos, end.end_pos))

    def formula(self, name: Any, body: Node) -> Part:
        return Formula(name.line, str(name), body)

    def label(self, name: Any, body: Node) -> Part:
        return LabelDeclaration(name.line, name[1:-1], body)

    def module(self, name: Any, *parts: VariableDeclaration | Command | CommandListing) -> Part:
        return Module(name.line, str(name), parts)

    def renamed(self, name: Any, original: Token, *pairs: tuple[str, str]) -> Part:
        return Renamed(name.line, str(name), str(original), pairs)

    def renaming(self, old: Token, new: Token) -> tuple[str, str]:
        return str(old), str(new)

    def rewards(self, name: Any, *earnings: Earning) -> Part:
        line = name.line if name else earnings[0].line if earnings else 1
        return Rewards(line, name[1:-1] if name else "", earnings)

    def start_states(self, word: Any, body: Node) -> Part:
        return Start(word.line, body)

    def ranged(self, name: Any, low: Node, high: Node, start: Node | None) -> Part:
        return VariableDeclaration(name.line, str(name), (low, high), start)

    def typed(self, name: Any, type_: Token, start: Node | None) -> Part:
        if type_ == "double":
            raise FormulaError(f"Line {name.line}: give {name} a range such as [0..9], or `bool`.")
        if type_ == "bool":
            return VariableDeclaration(name.line, str(name), (), start)
        return self.ranged(name, Number(INTEGERS[0]), Number(INTEGERS[1]), start)

    def command(self, bracket: Any, action: Token | None, guard: Node, *rest: Any) -> Part:
        branches = tuple(Branch(bracket.line, *branch) for branch in rest[:-1])
        place = bracket.start_pos, rest[-1].end_pos
        return Command(bracket.line, str(action or ""), guard, branches, place)

    def listing(self, run: Any) -> Part:
        return CommandListing(run.line, (run.start_pos, run.end_pos))

    def branch(self, weight: Node | None, *assignments: tuple[str, Node]) -> Any:
        names, values = zip(*assignments, strict=True) if assignments else ((), ())
        return weight or Number(1.0), names, values

    def assignment(self, primed: Token, value: Node) -> tuple[str, Node]:
        return primed[1:].partition("'")[0].strip(), value

    def plain_test(self, token: Token) -> Node:
        left, relation, right = re.split("([<>!=]+)", token.strip("()"))
        return Apply(SPELLINGS.get(relation, relation), (_word(left), _word(right)))

    def plain_number(self, token: Token) -> Node:
        return Number(float(token))

    def plain_assignment(self, token: Token) -> tuple[str, Node]:
        return self.assignment(token, _word(token[:-1].partition("=")[2]))

    def state_earning(self, guard: Node, amount: Node, end: Any) -> Part:
        return Earning(end.line, None, guard, amount)

    def action_earning(self, action: Token | None, guard: Node, amount: Node, end: Any) -> Part:
        return Earning(end.line, str(action or ""), guard, amount)


def _word(text: str) -> Node:
    if (text := text.strip()).isdecimal():
        return Number(float(text))
    return Truth(text == "true") if text in ("true", "false") else Name(text)


_PRISM = Language(
    f"{PRISM_LADDER}{RULES}LISTING.2: /{RUN}/",
    _Build(),
    EXAMPLE,
    MAX_CHARACTERS,
    ("start", "commands", "expression"),
)


def expression(text: str) -> Node:
    return _PRISM.parse(text, "expression")


def commands(text: str, places: Sequence[Place]) -> list[Command]:
    """The commands at some places of a listing. Each keeps its line and column, for messages."""
    pieces, done = list[str](), 0
    for start, end in places:
        indent = start - max(done, text.rfind("\n", done, start) + 1)
        pieces += "\n" * text.count("\n", done, start), " " * indent, text[start:end]
        done = end
    found = _PRISM.parse("".join(pieces), "commands") if places else ()
    return [replace(command, place=place) for command, place in zip(found, places, strict=True)]


def declarations(text: str) -> tuple[Part, ...]:
    try:
        return _PRISM.parse(text)
    except FormulaError as error:
        code = re.sub(r"//.*", "", text) if isinstance(text, str) else ""
        if other := OTHER_KINDS.search(code):
            raise ModelError(
                f"This model's type is `{other[1]}`. The kit reads `dtmc` and `ctmc` models; "
                "use PRISM or Storm for the others."
            ) from None
        if re.search(r"\bendsystem\b", code):
            raise ModelError(
                "`system ... endsystem` is not supported. Remove it: modules then synchronise on "
                "all the actions that they share."
            ) from None
        if len(re.findall(r"(?i)\bmodule\b", code)) > len(re.findall(r"(?i)\bendmodule\b", code)):
            raise FormulaError(f"{error}\nClose each module with `endmodule`.") from None
        raise
