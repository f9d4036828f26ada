"""From libsbml's trees of MathML to the kit's expressions, with every function written out."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import libsbml

from kit.errors import DataError, LimitError, no_such
from kit.expr import Apply, Kind, Name, Node, Number, Truth, rewrite, walk
from kit.expr.grammar import MAX_DEPTH, joined, require_shallow
from kit.expr.operators import OPERATORS

MAX_WRITTEN = 300_000  # nodes; a few functions that each call the last twice would give billions
ZERO, ONE = Number(0.0), Number(1.0)

Meaning = Callable[[str], Node]  # what an id stands for


def _by_type(prefix: str, **entries: Any) -> dict[int, Any]:
    """A table by libsbml's node types: the key `minus` stands for `libsbml.AST_MINUS`."""
    return {getattr(libsbml, f"AST_{prefix}{name.upper()}"): it for name, it in entries.items()}


TRIGONOMETRIC = "sin", "cos", "tan", "sinh", "cosh", "tanh"
RECIPROCALS = dict(zip(("csc", "sec", "cot", "csch", "sech", "coth"), TRIGONOMETRIC, strict=True))

CONSTANTS = _by_type(
    "",
    constant_e=Number(math.e),
    constant_pi=Number(math.pi),
    constant_true=Truth(True),
    constant_false=Truth(False),
    name_avogadro=Number(6.02214179e23),  # the value that level 3 fixes
    name_time=Name("time"),
)
# Any number of arguments: the operator, and the value of none.
N_ARY = _by_type(
    "",
    plus=("+", ZERO),
    times=("*", ONE),
    logical_and=("&", Truth(True)),
    logical_or=("|", Truth(False)),
    logical_xor=("xor", Truth(False)),
    function_min=("min", None),
    function_max=("max", None),
)
RELATIONS = _by_type("RELATIONAL_", eq="==", neq="!=", lt="<", leq="<=", gt=">", geq=">=")
# Those that the kit has too, under its own names.
DIRECT = _by_type("", minus="-", divide="/", power="^", logical_not="!", logical_implies="=>")
DIRECT |= _by_type(
    "FUNCTION_",
    power="^",
    ceiling="ceil",
    **{name: name for name in ("abs", "exp", "factorial", "floor", "ln", "rem", *TRIGONOMETRIC)},
    **{f"arc{name}": f"a{name}" for name in TRIGONOMETRIC},
)
# sec(x) is 1 / cos(x), and arcsec(x) is arccos(1 / x).
ONE_OVER = _by_type("FUNCTION_", **RECIPROCALS)
OF_ONE_OVER = _by_type("FUNCTION_ARC", **{name: f"a{of}" for name, of in RECIPROCALS.items()})


class MathMLTranslator:
    """Translates the formulas of one model, and counts their size against one limit."""

    def __init__(self, functions: Mapping[str, Any]) -> None:
        self._functions = functions
        self._written = 0
        self._bodies: dict[str, Node | None] = {}  # None while it is being read

    def translate(self, tree: Any, meaning: Meaning, kind: Kind) -> Node:
        """One of libsbml's trees as an expression of some `kind`, given its ids' `meaning`."""
        node = self._read(tree, meaning, 0)
        require_shallow([node])
        node = _coerced(node, kind)
        require_shallow([node])
        return node

    def _count(self) -> None:
        self._written += 1
        if self._written > MAX_WRITTEN:
            raise LimitError(
                f"With its functions written out, the model passes the limit of {MAX_WRITTEN:,} "
                "operators and names. Simplify it."
            )

    def _count_copies(self, trees: list[Node]) -> None:
        """Parts may be shared, so a tree can be far too large to walk. The limit ends the walk."""
        for tree in trees:
            for _ in walk(tree):
                self._count()

    def _read(self, tree: Any, meaning: Meaning, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise LimitError(f"It is more than {MAX_DEPTH} operators or calls deep. Simplify it.")
        self._count()
        if (code := tree.getType()) in CONSTANTS:
            return CONSTANTS[code]
        if tree.isNumber():
            value = _number(tree)
            return Apply("negate", (Number(-value),)) if value < 0 else Number(value)
        if code == libsbml.AST_NAME:
            return meaning(tree.getName())
        parts = [self._read(child, meaning, depth + 1) for child in _arguments(tree)]
        if code == libsbml.AST_FUNCTION:
            return self._call(tree.getName(), parts, depth)
        if code in RELATIONS and len(parts) > 1:
            self._count_copies(parts[1:-1])  # a < b < c uses b twice
            return joined("&", [Apply(RELATIONS[code], pair) for pair in pairwise(parts)])
        if (node := _applied(code, parts)) is None:
            name = {libsbml.AST_FUNCTION_DELAY: "delay", libsbml.AST_FUNCTION_RATE_OF: "rateOf"}
            raise DataError(
                f"`{name.get(code) or tree.getName() or tree.getOperatorName()}` of "
                f"{len(parts)} argument(s) is not supported. Write the formula without it."
            )
        return node

    def _call(self, name: str, parts: list[Node], depth: int) -> Node:
        """A function's body, which is read only once, with `parts` in place of its arguments."""
        if name not in self._functions:
            raise DataError(no_such("function", name, self._functions))
        function = self._functions[name]
        if function.getBody() is None:
            raise DataError(f"The function {name} has no formula. Give it one.")
        wanted = [function.getArgument(i).getName() for i in range(function.getNumArguments())]
        if len(parts) != len(wanted):
            raise DataError(f"Give {name} {len(wanted)} argument(s), not {len(parts)}.")

        def placeholder(argument: str) -> Node:
            if argument not in wanted:
                raise DataError(f"The function {name} uses {argument}. Pass it as an argument.")
            return Name(f"#{wanted.index(argument)}")  # no id looks like this

        if name not in self._bodies:
            self._bodies[name] = None
            self._bodies[name] = self._read(function.getBody(), placeholder, depth + 1)
        if (body := self._bodies[name]) is None:
            raise DataError(f"The function {name} calls itself. Write it without recursion.")
        require_shallow([body])
        given = {f"#{i}": part for i, part in enumerate(parts)}
        written = rewrite(body, lambda p: given.get(p.name, p) if isinstance(p, Name) else p)
        self._count_copies([written, *parts])
        return written


def _number(tree: Any) -> float:
    """libsbml multiplies a mantissa by its power of ten, which rounds twice. This rounds once."""
    if tree.getType() == libsbml.AST_REAL_E and math.isfinite(tree.getMantissa()):
        digits, _, power = f"{tree.getMantissa()!r}".partition("e")
        return float(f"{digits}e{int(power or 0) + tree.getExponent()}")
    return float(tree.getValue())


def _arguments(tree: Any) -> list[Any]:
    """libsbml stores a long sum or product as a deep tree of pairs. This undoes that."""
    code = tree.getType()
    later = []
    while code in N_ARY and tree.getNumChildren() == 2 and tree.getChild(0).getType() == code:
        later.append(tree.getChild(1))
        tree = tree.getChild(0)
    return [*map(tree.getChild, range(tree.getNumChildren())), *reversed(later)]


def _applied(code: int, parts: list[Node]) -> Node | None:
    """An operator applied to its arguments, or None if it cannot take that many."""
    if code in N_ARY:
        operator, empty = N_ARY[code]
        if len(parts) == 1 and isinstance(empty, Truth):
            return Apply("!", (Apply("!", (parts[0],)),))  # and(5) is true, and not 5
        return joined(operator, parts) if parts else empty
    if code in DIRECT and len(parts) == len(OPERATORS[DIRECT[code]].takes):
        return Apply(DIRECT[code], tuple(parts))
    match code, parts:
        case libsbml.AST_MINUS, [x]:
            return Apply("negate", (x,))
        case libsbml.AST_FUNCTION_LOG, [Number(10), x]:
            return Apply("log10", (x,))
        case libsbml.AST_FUNCTION_LOG, [base, x]:
            return Apply("log", (x, base))
        case libsbml.AST_FUNCTION_ROOT, [Number(2), x]:
            return Apply("sqrt", (x,))
        case libsbml.AST_FUNCTION_ROOT, [degree, x]:
            return Apply("^", (x, Apply("/", (ONE, degree))))
        case libsbml.AST_FUNCTION_QUOTIENT, [x, y]:
            return Apply("trunc", (Apply("/", (x, y)),))
        case libsbml.AST_FUNCTION_PIECEWISE, [_, *_]:
            node = parts[-1] if len(parts) % 2 else Number(math.nan)  # no piece, so no value
            for value, condition in reversed([*zip(parts[::2], parts[1::2], strict=False)]):
                node = Apply("?", (condition, value, node))
            return node
        case _, [x] if code in ONE_OVER:
            return Apply("/", (ONE, Apply(ONE_OVER[code], (x,))))
        case _, [x] if code in OF_ONE_OVER:
            return Apply(OF_ONE_OVER[code], (Apply("/", (ONE, x)),))
    return None


def _coerced(node: Node, wanted: Kind) -> Node:
    """SBML lets true and false stand for 1 and 0, and any number but 0 stand for true."""
    if not isinstance(node, Apply):
        found = node.kind()
    elif node.operator == "xor":
        parts = tuple(_coerced(part, Kind.BOOLEAN) for part in node.arguments)
        node = Apply("!=", parts)
        found = Kind.BOOLEAN
    else:
        operator = OPERATORS[node.operator]
        found = operator.gives or wanted
        either = Kind.NUMBER if operator.gives else wanted  # == compares numbers; ? passes it on
        kinds = [kind or either for kind in operator.takes]
        node = Apply(node.operator, tuple(map(_coerced, node.arguments, kinds)))
    if found is wanted:
        return node
    return Apply("?", (node, ONE, ZERO)) if wanted is Kind.NUMBER else Apply("!=", (node, ZERO))
