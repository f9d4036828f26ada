"""Expressions as a list of instructions, for when there are too many to compile.

Each instruction works on whole rows of a program's table, so the cost of reading it is shared among
the lanes. Only the loop that plays the tape is compiled, with a case for each kind of work.
"""

from collections.abc import Mapping

from kit.expr._codegen.program import Program
from kit.expr.operators import OPERATORS, Kind
from kit.expr.tree import Apply, Name, Node, Number, Truth

WIDTH = 6  # an instruction is its kind, where its result goes, and where up to four operands are


def _code(operator: str) -> str:
    """An operator's code for a table, which holds truth as 1 or 0."""
    takes = enumerate(OPERATORS[operator].takes)
    return OPERATORS[operator].code.format(
        *(f"({{{i}}} != 0)" if kind is Kind.BOOLEAN else f"{{{i}}}" for i, kind in takes)
    )


class Tape:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._instructions: list[int] = []
        self._kinds: dict[str, int] = {}
        self._constants: dict[float, int] = {}
        self._spare: list[int] = []  # rows for results in passing, while they are not in use
        self._passing: set[int] = set()

    def constant(self, value: float) -> int:
        if value not in self._constants:
            self._constants[value] = self.program.row(value)
        return self._constants[value]

    def compute(self, node: Node, rows: Mapping[str, int], result: int | None = None) -> int:
        """Record the instructions that evaluate `node`, and return the row of the result."""
        match node:
            case Number(value) | Truth(value):
                return self.constant(float(value))
            case Name(name):
                return rows[name]
            case Apply("^", (base, Number(power))) if power in {2, 3, 4}:
                how, operands = " * ".join(["{0}"] * int(power)), [self.compute(base, rows)]
            case _:
                assert isinstance(node, Apply)
                how = _code(node.operator)
                operands = [self.compute(argument, rows) for argument in node.arguments]
        if result is None:
            self._passing.add(result := self._spare.pop() if self._spare else self.program.row())
        self.record(how, result, *operands)
        return result

    def record(self, how: str, result: int, *operands: int) -> None:
        """In `how`, `k` may stand for the second operand if that is the same in every lane."""
        kind = self._kinds.setdefault(how, len(self._kinds))
        places = [row * self.program.lanes for row in (result, *operands)]
        self._instructions += [kind, *places, 0, 0, 0][:WIDTH]
        self._spare += self._passing.intersection(operands)

    def cut(self) -> list[int]:
        """What has been recorded since the last cut: its length, and then its instructions."""
        tape, self._instructions = self._instructions, []
        return [len(tape) // WIDTH, *tape]

    def player(self) -> list[str]:
        """The source of a function that plays any of the cuts."""
        lines = [
            f"for i in range(1, {WIDTH} * tape[0], {WIDTH}):",
            "    to, a, b, c, d = tape[i + 1], tape[i + 2], tape[i + 3], tape[i + 4], tape[i + 5]",
            "    k = w[b]",
        ]
        for how, number in self._kinds.items():
            lines += [
                f"    if tape[i] == {number}:",
                "        for lane in range(lanes):",
                "            w[to + lane] = " + how.format(*(f"w[{x} + lane]" for x in "abcd")),
            ]
        return lines
