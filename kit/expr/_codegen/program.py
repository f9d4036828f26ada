"""Expressions as straight-line Python, for numba to compile.

A program works on one column of a table `w` of floats. Each row of the table holds one quantity,
and each column (a *lane*) one simulation. Two rules shape the code:

- It holds only a model's structure. Names and numbers all live in rows, so the user's text is
  never run, and a new value never compiles anything again.
- It writes `pick(condition, a, b)`, which has no branch, for `a if condition else b`. Python's
  branches make numba's compile time grow with the square of the model.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kit.expr.operators import OPERATORS
from kit.expr.tree import Apply, Name, Node, Number, Truth

# These are written as products: a call to pow() would stop the loop over lanes being vectorised.
SMALL_POWERS = {2, 3, 4}


class OnlineMonitor(NamedTuple):
    """A monitor that is not part of a program's own code, and runs after each step of it."""

    function: Any  # compiled by numba
    layout: list[int]  # the formula, as numbers that guide the function
    interpreter: list[str]  # the source of the interpreter for the bytecode in `layout`


class Program:
    """Source code under construction, for a table with a given number of `lanes`."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.passes: list[list[str]] = [[]]  # each is the body of one loop over the lanes
        self.initial: list[float] = []  # what each row holds when a run starts
        self.written: set[int] = set()  # the rows that a run changes, and the next must reset
        self.online_monitor: OnlineMonitor | None = None
        self._variables: dict[str, str] = {}  # for each piece of code that this pass has computed

    def source(self) -> list[str]:
        source = []
        for lines in self.passes:
            # The min() tells the compiler that rows cannot overlap, which lets it vectorise.
            source.append(f"for lane in range(min(lanes, {self.lanes})):")
            source += [f"    {line}" for line in lines]
        return source

    @property
    def lines(self) -> list[str]:
        """The pass that is being written."""
        return self.passes[-1]

    def next_pass(self) -> None:
        """Start another loop, which knows only what the last one stored.

        A processor overlaps the turns of two short loops better than those of one long one.
        """
        self.passes.append([])
        self._variables.clear()

    def row(self, initial: float = 0.0) -> int:
        """Add a row to the table, and return its number."""
        self.initial.append(initial)
        return len(self.initial) - 1

    def state(self, initial: float = 0.0) -> int:
        """Add a row that other code will change, so that each run must set it afresh."""
        row = self.row(initial)
        self.written.add(row)
        return row

    def keep(self, code: str) -> int:
        """Store a value for a later pass of the same step, and return its row."""
        row = self.row()
        self.lines.append(f"{self._cell(row)} = {code}")
        return row

    def let(self, code: str) -> str:
        """Compute `code`, unless that is already done, and return the variable that holds it."""
        if code not in self._variables:
            self._variables[code] = f"v{len(self.passes)}_{len(self._variables)}"
            self.lines.append(f"{self._variables[code]} = {code}")
        return self._variables[code]

    def load(self, row: int) -> str:
        """The variable for the value that a row had when the program was entered."""
        return self.let(self._cell(row))

    def store(self, row: int, code: str) -> None:
        self.written.add(row)
        self.lines.append(f"{self._cell(row)} = {code}")

    def update(self, row: int, condition: str, value: str) -> str:
        """Change a row only if `condition` holds, and return the variable for what it then has."""
        # The kept value has 0 added to it. Otherwise the compiler would store under a mask, which
        # is several times slower on AMD processors.
        result = self.let(f"pick({condition}, {value}, {self.load(row)} + 0.0)")
        self.store(row, result)
        return result

    def constant(self, value: float) -> str:
        return self.load(self.row(value))

    def compute(self, node: Node, rows: Mapping[str, int]) -> str:
        """Add the lines that evaluate `node`, whose names are found in `rows`."""
        match node:
            case Number(value):
                return self.constant(value)
            case Truth(value):
                return str(value)
            case Name(name):
                return self.load(rows[name])
            case Apply("^", (base, Number(power))) if power in SMALL_POWERS:
                return self.let(" * ".join([self.compute(base, rows)] * int(power)))
        assert isinstance(node, Apply)
        arguments = [self.compute(argument, rows) for argument in node.arguments]
        return self.let(OPERATORS[node.operator].code.format(*arguments))

    def _cell(self, row: int) -> str:
        return f"w[{row * self.lanes} + lane]"


class Sojourn(NamedTuple):
    """A run's stay in one state, as the simulator's step shows it to a monitor.

    The last three fields are variables of the program.
    """

    program: Program
    rows: Mapping[str, int]  # where each name's value is
    now: str  # when the stay begins
    leave: str  # when the next begins
    lasts: str  # false for a state between two events, which takes no time
