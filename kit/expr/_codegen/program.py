"""Expressions as straight-line Python, for numba to compile.

A program works on one column of a table `w` of floats. Each row of the table holds one quantity,
and each column (a *lane*) one simulation. The user's names and numbers all live in rows, so the
source holds none of the user's text, and changing a number does not change the source.
`pick(condition, a, b)` stands for `a if condition else b`, computed without a branch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from kit.expr.operators import OPERATORS
from kit.expr.tree import Apply, Name, Node, Number, Truth


class OnlineMonitor(NamedTuple):
    """Compiled code that runs after each step, the numbers that guide it, and its tape player."""

    function: Any
    layout: list[int]
    player: list[str]


class Program:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.passes: list[list[str]] = [[]]  # each is the body of one loop over the lanes
        self.initial: list[float] = []  # what each row holds when a run starts
        self.written: set[int] = set()
        self.follower: OnlineMonitor | None = None
        self._known: dict[str, str] = {}

    def source(self) -> list[str]:
        # The min() tells the compiler that rows cannot overlap, which it must know to vectorise.
        loop = f"for lane in range(min(lanes, {self.lanes})):"
        return [row for lines in self.passes for row in [loop, *("    " + line for line in lines)]]

    @property
    def lines(self) -> list[str]:
        return self.passes[-1]

    def next_pass(self) -> None:
        """Start another loop, which knows only what the last one stored.

        A processor overlaps the turns of two short loops better than those of one long one.
        """
        self.passes.append([])
        self._known.clear()

    def keep(self, code: str) -> int:
        """Store a value for a later pass of the same step, and return its row."""
        self.lines.append(f"{self._cell(row := self.row())} = {code}")
        return row

    def _cell(self, row: int) -> str:
        return f"w[{row * self.lanes} + lane]"

    def row(self, initial: float = 0.0) -> int:
        self.initial.append(initial)
        return len(self.initial) - 1

    def let(self, code: str) -> str:
        """Compute `code`, unless that is already done, and return the variable that holds it."""
        if code not in self._known:
            self._known[code] = f"v{len(self.passes)}_{len(self._known)}"
            self.lines.append(f"{self._known[code]} = {code}")
        return self._known[code]

    def load(self, row: int) -> str:
        """The value that a row had when the program was entered."""
        return self.let(self._cell(row))

    def store(self, row: int, code: str) -> None:
        self.written.add(row)
        self.lines.append(f"{self._cell(row)} = {code}")

    def update(self, row: int, condition: str, value: str) -> str:
        """Change a row only if `condition` holds, and return the variable for what it then has."""
        # Without the addition, the compiler would store under a mask, which can be very slow.
        self.store(row, result := self.let(f"pick({condition}, {value}, {self.load(row)} + 0.0)"))
        return result

    def state(self, initial: float = 0.0) -> int:
        """A row that other code will change, so that each run must set it afresh."""
        self.written.add(row := self.row(initial))
        return row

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
            case Apply("^", (base, Number(power))) if power in {2, 3, 4}:
                # A call to pow() would stop the loop over lanes from being vectorised.
                return self.let(" * ".join([self.compute(base, rows)] * int(power)))
        assert isinstance(node, Apply)
        arguments = [self.compute(argument, rows) for argument in node.arguments]
        return self.let(OPERATORS[node.operator].code.format(*arguments))


class CodeChunk(NamedTuple):
    """The time from `now` until just before `leave`, in which the state that `rows` hold stays put.

    These are variables of the program. `lasts` is false for a state between two events.
    """

    program: Program
    rows: Mapping[str, int]
    now: str
    leave: str
    lasts: str
