"""The grammar of properties: PCTL and CSL, in the property language of the PRISM model checker."""

import math
import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np
from lark import Token, v_args

from kit.errors import FormulaError, no_such
from kit.expr import Apply, Build, Flag, Language, Name, Node, Number, Truth, names, simplify, walk
from kit.expr.exact import constant
from kit.expr.grammar import require_shallow
from kit.expr.operators import Kind
from kit.expr.tree import require, require_names, rewrite
from kit.markov.pctl import formula as nodes
from kit.markov.pctl.formula import FILTERS, Bound, Filter, Query, Window
from kit.markov.spaces import Space

# Where PRISM's ladder differs from the kit's own: -2^2 is 4, and 2^3^2 is 64.
PRISM_LADDER = r"""
    %override !?comparison: relation | comparison ("=" | "==" | "!=") relation  -> binary
    !?relation: sum | sum ("<" | "<=" | ">" | ">=") sum                         -> binary
    %override !?product: power | product ("*" | "/") power                      -> binary
    %override !?power: signed | power ("^" | "**") signed                       -> binary
    %override ?signed: atom | "-" signed                                        -> negate
"""
RULES = r"""
    ?start: _TITLE? expression ";"?
    %extend atom: LABEL                                              -> label
                | _P asks "[" path scope "]"                         -> probability
                | _S asks "[" expression scope "]"                   -> steady_state
                | _R ["{" (LABEL | NUMBER) "}"] asks "[" reward scope "]" -> expected_reward
                | _FILTER FILTER "," expression ["," expression] ")" -> filter
    asks: EXTREME? "=" "?"                                           -> question
        | RELATION amount
    scope: ["{" expression "}" ["{" EXTREME "}"]]
    ?path: _NEXT expression                                          -> next
         | _EVENTUALLY window expression                             -> eventually
         | _ALWAYS window expression                                 -> always
         | expression _UNTIL window expression                       -> until
         | expression _WEAK_UNTIL window expression                  -> weak_until
         | expression _RELEASE window expression                     -> release
    reward: "F" expression                                           -> reachability
        | "C" ["<=" amount]                                          -> cumulative
        | "I" "=" amount                                             -> instant
        | "S"                                                        -> average
    window:                                                          -> unbounded
          | RELATION amount                                          -> one_sided
          | "=" amount                                               -> between
          | "[" amount "," amount "]"                                -> between

    // Arithmetic with no function calls, so that `F<=T (a | b)` is not a call of T.
    amount: terms
    !?terms: factors | terms ("+" | "-") factors                     -> binary
    !?factors: factor | factors ("*" | "/") factor                   -> binary
    ?factor: digits                                                  -> literal
           | NAME                                                    -> name
           | "(" expression ")"
    digits: NUMBER                                                   -> number

    LABEL: /"[^"\n]*"/
    _TITLE.2: LABEL /\s*:/
    RELATION: "<=" | ">=" | "<" | ">"
    EXTREME: "min" | "max"
    FILTER: /\w+|[+&|]/
    // Each of these letters may also be a variable. F and G need brackets to open a path as one.
    ASKING: /(?=\s*((min|max)?\s*=\s*\?|[<>]=?((?!\bU\b|(?<=[\w)] )[WR]\b)[^\[\]&|<>=]){1,200}\[))/
    _P.2: "P" ASKING
    _S.2: "S" ASKING
    _R.2: "R" (ASKING | /(?=\s*\{\s*("[^"]*"|\d+)\s*\})/)
    _FILTER.2: /filter\s*\(/
    _NEXT.2: /X\b(?=\s*([\w"(]|!(?!=)))/
    _EVENTUALLY.2: /F\b/
    _ALWAYS.2: /G\b/
    _UNTIL: /U\b/
    _WEAK_UNTIL: /W\b/
    _RELEASE: /R\b/
    %ignore /\s+/
    %ignore /\/\/.*/
"""
NEGATED_PATHS = """
    %extend path: "(" path ")" | "!" "(" path ")" -> negation
"""
EXAMPLE = 'P=? [F "done"]    or    P>0.9 ["safe" U<=10 "done"]'
COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
MAX_DIGITS = 18  # of a reward's number; Python refuses to read a very long integer

Asks = tuple[str, float] | None  # the relation and threshold, or None for `=?`
Scope = tuple[Node | None, Token | None]  # PRISM's older way to write a filter: {"init"}{max}

_variables: ContextVar[Mapping[str, Any]] = ContextVar("the names of the model being asked")


@v_args(inline=True)
class PrismBuild(Build):
    def call(self, token: Token, *arguments: Node) -> Node:
        if token == "func" and isinstance(first := arguments[0], Name):  # func(min, a, b)
            return super().call(token.update(value=first.name), *arguments[1:])
        return super().call(token, *arguments)


@v_args(inline=True)
class _Build(PrismBuild):
    next = nodes.NextFormula
    eventually = nodes.EventuallyFormula
    always = nodes.AlwaysFormula
    until = nodes.UntilFormula
    negation = nodes.Not
    instant = nodes.Instant
    average = nodes.Average
    unbounded = Window

    def label(self, quoted: Token) -> Node:
        return nodes.Label(quoted[1:-1])

    def amount(self, tree: Node) -> float:
        require_shallow([tree])
        known = _variables.get()
        require_names(tree, known, "constant")
        meanings = {name: constant(known[name]) for name in names(tree) if not np.ndim(known[name])}
        match simplify(require(tree, Kind.NUMBER), meanings):
            case Number(value) if 0 <= value < math.inf:
                return value
        raise FormulaError(f"`{tree}` is a bound, so make it a constant number, 0 or more.")

    def weak_until(self, left: Node, window: Window, right: Node) -> Node:
        return self.release(right, window, Apply("|", (left, right)))

    def release(self, left: Node, window: Window, right: Node) -> Node:
        return nodes.Not(
            nodes.UntilFormula(self.logical_not(left), window, self.logical_not(right))
        )

    def question(self, *_extreme: Token) -> Asks:
        return None  # a chain has no choices to make, so Pmin and Pmax are both P

    def asks(self, relation: Token, threshold: float) -> Asks:
        return str(relation), threshold

    def scope(self, *parts: Any) -> Any:
        return parts

    def probability(self, asks: Asks, path: Node, scope: Scope) -> Node:
        return _asked(nodes.Probability(path), asks, scope)

    def steady_state(self, asks: Asks, body: Node, scope: Scope) -> Node:
        return _asked(nodes.SteadyState(body), asks, scope)

    def expected_reward(self, name: Token | None, asks: Asks, path: Node, scope: Scope) -> Node:
        reward: str | int | None = None
        if name is not None:
            reward = int(name[:MAX_DIGITS]) if name.isdigit() else name.strip('"')
        return _asked(nodes.ExpectedReward(reward, path), asks, scope)

    def reachability(self, goal: Node) -> Node:
        return nodes.EventuallyFormula(Window(), goal)

    def cumulative(self, steps: float | None) -> Node:
        return nodes.Cumulative(math.inf if steps is None else steps)

    def filter(self, word: Token, body: Node, among: Node | None) -> Node:
        operator = {"+": "sum", "&": "forall", "|": "exists"}.get(word, str(word))
        if operator not in FILTERS:
            raise FormulaError(no_such("filter", operator, FILTERS))
        return Filter(operator, body, among or Truth(True))

    def one_sided(self, relation: Token, limit: float) -> Window:
        strict = "=" not in relation
        if relation == "<" and limit == 0:
            raise FormulaError("Nothing happens in the window `<0`. For the start, write `<=0`.")
        return Window(0.0, limit, strict) if "<" in relation else Window(limit, math.inf, strict)

    def between(self, *ends: float) -> Window:
        if ends[0] > ends[-1]:
            raise FormulaError(
                f"The window [{ends[0]:g},{ends[1]:g}] runs backwards. Swap its ends."
            )
        return Window(ends[0], ends[-1])


def _asked(query: Query, asks: Asks, scope: Scope) -> Node:
    node = query if asks is None else Bound(*asks, query)
    if asks and asks[1] > 1 and not isinstance(query, nodes.ExpectedReward):
        require_shallow([node])
        raise FormulaError(f"`{node}` compares a probability with more than 1. Write 80% as 0.8.")
    among, extreme = scope
    if among is None:
        return node
    return Filter(str(extreme or ("forall" if asks else "state")), node, among)


_PCTL = Language(PRISM_LADDER + RULES, _Build(), EXAMPLE)
_WITH_NEGATED_PATHS = Language(PRISM_LADDER + RULES + NEGATED_PATHS, _Build(), EXAMPLE)


def parse(text: str, space: Space | None = None) -> Node:
    """Read a question such as `P=? [...]`, or a statement that is true or false in each state.

    The `space` that it is about gives the values of constants, and says which names are Boolean.

    >>> print(parse('P>=1/2[!"a"U<=3"b"|"c"]'))
    P>=0.5 [(!"a") U<=3 ("b" | "c")]
    """
    variables = space.variables if space else {}
    outside = _variables.set(variables)
    try:
        formula = _PCTL.parse(text)
    except FormulaError:  # in `!(F ...)`, F is an operator only if it cannot be a variable
        if not re.search(r"\[[\s!]*\(", str(text)):
            raise
        formula = _WITH_NEGATED_PATHS.parse(text)
    finally:
        _variables.reset(outside)

    def typed(node: Node) -> Node:
        if not isinstance(node, Name) or space is None:
            return node
        if node.name in variables:
            return Flag(node.name) if np.asarray(variables[node.name]).dtype == bool else node
        if node.name in space.labels or not variables:
            raise FormulaError(f'Put the label in double quotes: "{node.name}".')
        raise FormulaError(f"In `{formula}`: {no_such('name', node.name, variables)}")

    formula = rewrite(formula, typed)
    formula.kind()
    _require_bounds_for_verdicts(formula)
    return formula


def _require_bounds_for_verdicts(formula: Node) -> None:
    """Comparing two floats would leave the verdict to rounding, which a bound never does."""
    for node in walk(formula):
        is_comparison = isinstance(node, Apply) and node.operator in COMPARISONS
        if is_comparison and (queries := _queries_outside_bounds(node)):
            raise FormulaError(
                f"`{queries[-1]}` is compared with something in `{node}`. For a verdict, "
                "use a bound such as `P>0.5 [...]`."
            )


def _queries_outside_bounds(node: Node) -> list[Query]:
    if isinstance(node, Query):
        return [node]
    parts = () if isinstance(node, Bound) else node.children
    return [query for part in parts for query in _queries_outside_bounds(part)]
