"""Assignment rules, as SBML calls them, which name an expression for the whole of a run."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from kit.errors import LimitError, ModelError
from kit.expr import Name, Node, names, rewrite, walk
from kit.expr.grammar import require_shallow

MAX_WRITTEN = 500_000  # nodes; rules that each use the last one twice would double it every time


class Rules:
    """`written[name]` is a rule's expression, with the other rules written out in it."""

    def __init__(self, rules: Mapping[str, Node]) -> None:
        self.written: dict[str, Node] = {}
        self._sizes: dict[str, int] = {}
        total = 0
        for name in in_order(rules):
            self._sizes[name] = self.size(rules[name])
            total += self._sizes[name]
            require_small(total)
            self.written[name] = self.expand(rules[name])

    def size(self, node: Node) -> int:
        """How many nodes `expand` would give."""
        return sum(self._sizes.get(p.name, 1) if isinstance(p, Name) else 1 for p in walk(node))

    def expand(self, node: Node) -> Node:
        """`node` with each rule written out in place of its name."""
        if self.written.keys().isdisjoint(names(node)):
            return node
        require_small(self.size(node))
        node = rewrite(node, lambda p: self.written.get(p.name, p) if isinstance(p, Name) else p)
        require_shallow([node])
        return node


def require_small(size: int) -> None:
    if size > MAX_WRITTEN:
        raise LimitError(
            f"With its rules written out, the model has over {MAX_WRITTEN:,} operators and "
            "names, which is the limit. Simplify the rules."
        )


def in_order(definitions: Mapping[str, Node]) -> list[str]:
    """The names in topological order: each after those that it uses."""
    needs = {name: names(value) for name, value in definitions.items()}
    try:
        return [name for name in TopologicalSorter(needs).static_order() if name in definitions]
    except CycleError as error:
        circle = " → ".join(error.args[1])
        raise ModelError(f"These values define each other: {circle}. Fix one.") from None
