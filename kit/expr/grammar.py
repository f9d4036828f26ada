"""From text to trees: the precedence ladder that every language in the kit extends.

The ladder mixes numbers and truth values freely, which keeps it small; `require` tells them
apart afterwards.
"""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from kit.errors import FormulaError, LimitError, no_such
from kit.expr.operators import FUNCTIONS, Kind
from kit.expr.syntax_errors import explain
from kit.expr.tree import Apply, Name, Node, Number, Truth, require

MAX_CHARACTERS = 200_000
MAX_DEPTH = 150  # each level takes a few of the thousand frames that Python allows a recursion
LONGEST_CHAIN = 16  # of `a & b & …` that is kept as it is written

LADDER = r"""
    ?expression: implication
               | implication "?" implication ":" expression -> conditional
    !?implication: equivalence | equivalence "=>" implication      -> binary
    !?equivalence: disjunction | equivalence "<=>" disjunction     -> binary
    ?disjunction: conjunction  | conjunction (("|" | "||") conjunction)+ -> any_of
    ?conjunction: conjunct     | conjunct (("&" | "&&") conjunct)+ -> all_of
    ?conjunct: negation
    ?negation: comparison      | "!" negation                      -> logical_not
    !?comparison: sum | sum ("<" | "<=" | ">" | ">=" | "=" | "==" | "!=") sum -> binary
    !?sum: product             | sum ("+" | "-") product           -> binary
    !?product: signed          | product ("*" | "/") signed        -> binary
    ?signed: power             | "-" signed                        -> negate
    !?power: atom              | atom ("^" | "**") signed          -> binary
    ?atom: number                                                  -> literal
         | "true"                                                  -> true
         | "false"                                                 -> false
         | NAME                                                    -> name
         | NAME "(" expression ("," expression)* ")"               -> call
         | "(" expression ")"                                      -> bracketed
    number: NUMBER

    NAME: /[^\W\d]\w*/
    NUMBER: /([0-9]+(\.(?!\.)[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
"""

SPELLINGS = {"=": "==", "**": "^", "pow": "^", "->": "=>"}


def joined(operator: str, parts: Sequence[Node]) -> Node:
    """`a & b & c` as a tree. A long chain is split in halves, which keeps it shallow."""
    if len(parts) > LONGEST_CHAIN:
        middle = len(parts) // 2
        parts = [joined(operator, parts[:middle]), joined(operator, parts[middle:])]
    return reduce(lambda left, right: Apply(operator, (left, right)), parts)


@v_args(inline=True)
class Build(Transformer):
    """Makes a node of each of the ladder's rules."""

    def number(self, digits: Token) -> float:
        if math.isinf(value := float(digits)):
            raise FormulaError(f"{digits:.30} on line {digits.line} is too large. Rescale it.")
        return value

    def literal(self, value: float) -> Node:
        return Number(value)

    def true(self) -> Node:
        return Truth(True)

    def false(self) -> Node:
        return Truth(False)

    def name(self, name: Token) -> Node:
        return Name(str(name))

    def bracketed(self, body: Node) -> Node:
        return body

    def negate(self, body: Node) -> Node:
        return Apply("negate", (body,))

    def logical_not(self, body: Node) -> Node:
        return Apply("!", (body,))

    def binary(self, left: Node, symbol: Token, right: Node) -> Node:
        return Apply(SPELLINGS.get(symbol, str(symbol)), (left, right))

    def any_of(self, *parts: Node) -> Node:
        return joined("|", parts)

    def all_of(self, *parts: Node) -> Node:
        return joined("&", parts)

    def conditional(self, *parts: Node) -> Node:
        return Apply("?", parts)

    def call(self, token: Token, *arguments: Node) -> Node:
        name = str(token)
        place = f"Line {token.line}, column {token.column}"
        if name == "log" and len(arguments) == 1:  # tools disagree, so a guess could be wrong
            raise FormulaError(f"{place}: `log` does not say its base. Write `ln` or `log10`.")
        if name not in FUNCTIONS:
            raise FormulaError(f"{place}: {no_such('function', name, FUNCTIONS)}")
        if name in {"min", "max"} and len(arguments) > 2:
            return joined(name, arguments)
        if len(arguments) != (wanted := len(FUNCTIONS[name].takes)):
            raise FormulaError(
                f"{place}: give `{name}` {wanted} argument(s), not {len(arguments)}."
            )
        return Apply(SPELLINGS.get(name, name), arguments)


class Language:
    """The ladder with further rules. `example` shows a user who is stuck what good text is like."""

    def __init__(
        self,
        rules: str,
        build: Build,
        example: str,
        longest: int = MAX_CHARACTERS,
        starts: Sequence[str] = ("start",),
    ) -> None:
        self.rules = rules
        self.build = build
        self.example = example
        self.longest = longest  # characters
        self.starts = list(starts)

    @cached_property
    def _parser(self) -> Lark:
        return Lark(LADDER + self.rules, parser="lalr", start=self.starts, transformer=self.build)

    def parse(self, text: str, start: str = "start") -> Any:
        if not isinstance(text, str):
            raise FormulaError(f"Expected text such as `{self.example}`, not {text!r:.60}.")
        if len(text) > self.longest:
            raise LimitError(
                f"The text has {len(text):,} characters; the limit is {self.longest:,}. Shorten it."
            )
        text = plain(text)
        try:
            result: Any = self._parser.parse(text, start)
        except UnexpectedInput as error:
            raise FormulaError(explain(error, text, LADDER + self.rules, self.example)) from None
        require_shallow([result] if isinstance(result, Node) else result)
        return result


def plain(text: str) -> str:
    """The text with its rarer line ends as usual ones, and byte-order marks as spaces."""
    return re.sub("\r(?!\n)|[\v\x85\u2028\u2029]", "\n", text).replace("\ufeff", " ")


def require_shallow(level: Iterable[Node]) -> None:
    """Everything that reads a tree recurses, so depth is limited once, here."""
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children]
        if not level:
            return
    raise LimitError(
        f"The expression is more than {MAX_DEPTH} operators deep. "
        "Simplify it, or break a long sum into bracketed groups."
    )


_ARITHMETIC = Language("?start: expression\n%ignore /\\s+/", Build(), "0.49 - p")


def parse(text: str) -> Node:
    """Read an arithmetic expression.

    >>> print(parse("((a)*(b+1)) / 2**k"))
    a * (b + 1) / 2 ^ k
    """
    return require(_ARITHMETIC.parse(text), Kind.NUMBER)
