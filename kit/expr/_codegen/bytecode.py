"""A bytecode interpreter, for when there are too many expressions to compile.

Each instruction works on whole rows of a program's table, so the cost of decoding it is shared
among the lanes. Only the interpreter is compiled, with a case for each opcode that is in use.
"""

from collections.abc import Mapping

from kit.expr._codegen.program import SMALL_POWERS, Program
from kit.expr.operators import OPERATORS, Kind
from kit.expr.tree import Apply, Name, Node, Number, Truth

WIDTH = 6  # an instruction is its opcode, where its result goes, and where up to four operands are


class Bytecode:
    """Instructions that read and write the rows of a `program`."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._instructions: list[int] = []
        self._opcodes: dict[str, int] = {}
        self._constants: dict[float, int] = {}
        self._temporaries: set[int] = set()  # the rows for intermediate results,
        self._free: list[int] = []  # and those of them that are not in use

    def constant(self, value: float) -> int:
        """The row that holds `value`."""
        if value not in self._constants:
            self._constants[value] = self.program.row(value)
        return self._constants[value]

    def compute(self, node: Node, rows: Mapping[str, int], result: int | None = None) -> int:
        """Emit the instructions that evaluate `node`, and return the row of the result."""
        match node:
            case Number(value) | Truth(value):
                return self.constant(float(value))
            case Name(name):
                return rows[name]
            case Apply("^", (base, Number(power))) if power in SMALL_POWERS:
                template = " * ".join(["{0}"] * int(power))
                operands = [self.compute(base, rows)]
            case _:
                assert isinstance(node, Apply)
                template = _template(node.operator)
                operands = [self.compute(argument, rows) for argument in node.arguments]
        if result is None:
            result = self._free.pop() if self._free else self.program.row()
            self._temporaries.add(result)
        self.emit(template, result, *operands)
        return result

    def emit(self, template: str, result: int, *operands: int) -> None:
        """Add an instruction. In its `template`, `{0}`, `{1}`, … stand for the operands.

        `k` may stand for `{1}` if that is the same in every lane, which saves reading its row.
        """
        opcode = self._opcodes.setdefault(template, len(self._opcodes))
        instruction = [opcode, *(row * self.program.lanes for row in (result, *operands))]
        self._instructions += instruction + [0] * (WIDTH - len(instruction))
        self._free += self._temporaries.intersection(operands)

    def flush(self) -> list[int]:
        """What has been emitted since the last flush: the number of instructions, then each."""
        emitted, self._instructions = self._instructions, []
        return [len(emitted) // WIDTH, *emitted]

    def interpreter(self) -> list[str]:
        """The source of a function that runs anything that `flush` has given."""
        fields = ", ".join(f"bytecode[i + {field}]" for field in range(1, WIDTH))
        lines = [
            f"for i in range(1, {WIDTH} * bytecode[0], {WIDTH}):",
            f"    to, a, b, c, d = {fields}",
            "    k = w[b]",
        ]
        for template, opcode in self._opcodes.items():
            value = template.format(*(f"w[{operand} + lane]" for operand in "abcd"))
            lines += [
                f"    if bytecode[i] == {opcode}:",
                "        for lane in range(lanes):",
                f"            w[to + lane] = {value}",
            ]
        return lines


def _template(name: str) -> str:
    """An operator's code for operands in a table, which holds truth as 1 or 0."""
    operator = OPERATORS[name]
    operands = [
        f"({{{i}}} != 0)" if kind is Kind.BOOLEAN else f"{{{i}}}"
        for i, kind in enumerate(operator.takes)
    ]
    return operator.code.format(*operands)
