"""What each name in a PRISM model means: a constant, a parameter, a formula or a variable."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from kit import arguments
from kit.errors import ArgumentError, LimitError, ModelError, no_such
from kit.expr import (
    Apply,
    Flag,
    Kind,
    Name,
    Node,
    Number,
    Truth,
    names,
    require,
    rewrite,
    simplify,
    walk,
)
from kit.expr.exact import constant
from kit.expr.grammar import require_shallow
from kit.expr.operators import FUNCTIONS
from kit.formats.prism.grammar import CommandListing, Constant, Formula, Part, VariableDeclaration
from kit.formats.reading import naming

MAX_NODES = 2_000_000  # that formulas, constants and copies may add to a model, once written out


def at(part: Part) -> AbstractContextManager[None]:
    return naming(f"Line {part.line}")


def by_name(parts: Iterable[Any], what: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for part in parts:
        if found.setdefault(part.name, part) is not part:
            raise ModelError(
                f"Line {part.line}: the {what} {part.name} is already declared on line "
                f"{found[part.name].line}. Rename one of them."
            )
    return found


def _with_renamed_function(node: Apply, renaming: Mapping[str, str]) -> Node:
    """PRISM renames the text of a module, so [min=max] works too."""
    old = "pow" if node.operator == "^" else node.operator
    if (new := renaming.get(old)) not in FUNCTIONS:
        return node
    if len(FUNCTIONS[new].takes) != len(node.arguments):
        raise ModelError(f"`{new}` cannot take the place of `{old}` in `{node}`. Choose another.")
    return Apply("^" if new == "pow" else new, node.arguments)


class Names:
    def __init__(
        self,
        declared: Sequence[Constant | Formula | VariableDeclaration],
        constants: Mapping[str, Any] | None,
        parameters: Mapping[str, float] | Iterable[str] | None,
    ) -> None:
        self.declared = by_name(declared, "name")
        self.constants = {c.name: c for c in declared if isinstance(c, Constant)}
        self.given = dict(arguments.mapping(constants, "constants", '{"N": 16}'))
        self.adjustable: dict[str, float | None] = (
            {**arguments.parameters(parameters, '{"p": 0.1}')}
            if isinstance(parameters, Mapping)
            else dict.fromkeys(arguments.names(parameters, "parameters"))
        )
        self._require_usable_arguments()
        self.formulas: dict[str, Node] = {}  # written out, but with their constants left as names
        self.meanings: dict[str, Node] = {}  # of the constants that have a value
        self._sizes: dict[str, int] = {}
        self._nodes = 0
        for part in self._in_order():
            with at(part):
                self.afford(part)
                if isinstance(part, Formula):
                    self.formulas[part.name] = self._written_out(part.body)
                    self._sizes[part.name] = self._size(part.body)
                else:
                    self._define(part)

    def _require_usable_arguments(self) -> None:
        for argument, chosen in ("constants", self.given), ("parameters", self.adjustable):
            for name in chosen:
                if name not in self.constants:
                    raise ArgumentError(
                        f"In {argument}: {no_such('constant', name, self.constants)}"
                    )
        for name in self.adjustable:
            if self.constants[name].type != "double" or name in self.given:
                raise ArgumentError(
                    f"{name} cannot be a parameter. Declare it `const double`, and name it in only "
                    "one of constants= and parameters=."
                )

    def _in_order(self) -> list[Constant | Formula]:
        parts = {
            n: part
            for n, part in self.declared.items()
            if not isinstance(part, VariableDeclaration)
        }
        needs = {name: [n for n in names(part) if n in parts] for name, part in parts.items()}
        try:
            return [parts[name] for name in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            circle = error.args[1]
            raise ModelError(
                f"Line {parts[circle[0]].line}: these define each other: {' → '.join(circle)}. "
                "Give one a value of its own."
            ) from None

    def _define(self, part: Constant) -> None:
        name, kind = part.name, Kind.BOOLEAN if part.type == "bool" else Kind.NUMBER
        if name in self.given:
            given, what = self.given[name], f"constants[{name!r}]"
            if isinstance(given, bool | np.bool_) != (kind is Kind.BOOLEAN):
                raise ArgumentError(f"{what} must be {kind.value}, not {given!r:.60}.")
            value = constant(given if kind is Kind.BOOLEAN else arguments.number(given, what))
        elif part.value is None or self.adjustable.get(name) is not None:
            return
        else:
            value = self.read(part.value, kind, open_=True, variables=False)
        if part.type == "int" and isinstance(value, Number) and not value.value.is_integer():
            raise ModelError(
                f"{name} is a whole number, but would be {value}. Declare it `const double`, or "
                "round it with floor()."
            )
        if name not in self.adjustable:
            self.meanings[name] = value
            if value.children:
                self._sizes[name] = self._size(value)
        elif isinstance(value, Number):  # a parameter starts at the value in the text
            self.adjustable[name] = value.value

    def read(
        self,
        tree: Node,
        kind: Kind | None,
        renaming: Mapping[str, str] | None = None,
        *,
        open_: bool = False,
        variables: bool = True,
    ) -> Node:
        """An expression with only variables left as names and, if `open_`, constants with no value.

        As in PRISM, formulas are written out before a module's names are replaced.
        """

        def typed(node: Node) -> Node:
            if isinstance(node, Apply) and renaming:
                return _with_renamed_function(node, renaming)
            if not isinstance(node, Name):
                return node
            name = renaming.get(node.name, node.name) if renaming else node.name
            if not isinstance(part := self.declared.get(name), Constant | VariableDeclaration):
                known = [n for n, other in self.declared.items() if not isinstance(other, Formula)]
                raise ModelError(no_such("variable or constant", name, known))
            if isinstance(part, VariableDeclaration) and not variables:
                raise ModelError(f"`{tree}` must be constant, but {name} is a variable. Remove it.")
            boolean = part.type == "bool" if isinstance(part, Constant) else not part.ends
            return Flag(name) if boolean else Name(name)

        if isinstance(tree, Number | Truth) and tree.kind() is kind:
            return tree
        whole = rewrite(self._written_out(tree), typed)
        whole = simplify(require(whole, kind or whole.kind()), self.meanings)
        if len(self.meanings) < len(self.constants):
            require_shallow([whole])
            for name in () if open_ else (n for n in names(whole) if n in self.constants):
                raise self.needs_value(name, tree)
        return whole

    def number(self, tree: Node, renaming: Mapping[str, str]) -> int:
        """The value of a constant expression, such as the end of a range."""
        value = self.read(tree, Kind.NUMBER, renaming, variables=False)
        if not (
            isinstance(value, Number) and value.value.is_integer() and abs(value.value) < 2**52
        ):
            raise ModelError(f"`{tree}` is {value}. Make it a whole number, of under 16 digits.")
        return int(value.value)

    def needs_value(self, name: str, tree: Node) -> ModelError:
        example = {"int": 2, "double": 0.5, "bool": True}[self.constants[name].type]
        cause = f"`{tree!s:.80}` needs the constant {name}, which has no value"
        if name in self.adjustable:
            cause = (
                f"`{tree!s:.80}` uses {name}, and a parameter may set only probabilities and rates"
            )
        return ModelError(f'{cause}. Fix it with constants={{"{name}": {example}}}.')

    @property
    def values(self) -> dict[str, Any]:
        """The constants that have a value."""
        known = self.meanings.items()
        return {name: np.array(c.value)[()] for name, c in known if isinstance(c, Number | Truth)}

    def afford(self, tree: Node, *, copy: bool = False) -> None:
        """Each of a few dozen formulas may use the last twice, so count before writing them out."""
        if copy or self._sizes:
            self._nodes += self._size(tree) - (0 if copy else sum(1 for _ in walk(tree)))
        if self._nodes > MAX_NODES:
            raise LimitError(
                f"Written out, the formulas and copied modules pass the limit of {MAX_NODES:,} "
                "operators. Keep a repeated value in a variable, or make fewer copies."
            )

    def _size(self, tree: Node) -> int:
        return sum(self._weight(node) for node in walk(tree))

    def _weight(self, node: Node) -> int:
        if isinstance(node, CommandListing):
            return (node.place[1] - node.place[0]) // 10  # characters, for each operator
        return self._sizes.get(node.name, 1) if isinstance(node, Name) else 1

    def _written_out(self, tree: Node) -> Node:
        if not self.formulas:
            return tree
        whole = rewrite(tree, lambda n: self.formulas.get(n.name, n) if isinstance(n, Name) else n)
        require_shallow([whole])
        return whole
