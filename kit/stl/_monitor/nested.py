"""The online monitor of a nested formula: laying it out as the nodes that `stream.py` runs.

The simulator's step works out the *inputs*: the largest parts of the formula that the present
state decides. It wakes the monitor only when one of them changes, or when a look at the verdict
is due.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from kit.errors import LimitError
from kit.expr import Apply, Kind, Name, Node, names
from kit.expr.code_generation import Bytecode, OnlineMonitor, Sojourn, compiled_address
from kit.expr.rounding import Rounding
from kit.stl._monitor import stream
from kit.stl._monitor.stream import FOREVER, INPUT, POINTWISE, UNTIL
from kit.stl.formula import (
    Always,
    Delta,
    Eventually,
    Until,
    is_state_formula,
    time_bounds,
    time_needed,
)
from kit.stl.time_grid import TimeGrid

MAX_NODES = 1_000
MAX_RATIO = 1e9  # of the time needed to the shortest bound, which then has 100,000 ticks or more
FIRST_PERIOD = 16  # steps before the first look at the verdict
CONTROLLING = {"&": 0, "|": 1}  # the value of one part that settles the whole
NO_CONTROLLING_VALUE = -1


def write(formula: Node, horizon: float | None, rounding: Rounding, sojourn: Sojourn) -> str:
    """Give the program its monitor. The verdict returned is 0: the monitor writes the real one."""
    program, _, now, leave, lasts = sojourn
    latest = time_needed(formula, horizon=horizon)
    bounds = time_bounds(formula)
    if latest > MAX_RATIO * min(bounds, default=math.inf):
        raise LimitError(
            f"`{formula}` looks as far as time {latest:g}, which is over {MAX_RATIO:g} times its "
            f"shortest bound, {min(bounds):g}. That is the limit: shorten its long intervals."
        )
    grid = TimeGrid.fitted(np.array([0, latest]), bounds, None)
    graph = _NodeGraph(sojourn, grid, grid.length(horizon or 0))
    graph.add(rounding.guarded(formula), 0, 0)

    initial = {
        stream.EARLIEST: min(latest, (graph.earliest // 2 - 1) / float(grid.rate)),  # a tick early
        stream.LATEST: latest,
        stream.TICK_RATE: float(grid.rate),
        stream.COUNTDOWN: FIRST_PERIOD,
        stream.PERIOD: FIRST_PERIOD,
    }
    shared = [program.state(initial.get(row, 0)) for row in range(stream.SHARED_ROWS)]

    let, load = program.let, program.load
    countdown = let(f"{load(shared[stream.COUNTDOWN])} - 1.0")
    wake = let(f"({countdown} <= 0.0) | ({leave} > {load(shared[stream.LATEST])})")
    for changed in graph.changes:
        wake = let(f"{wake} | {changed}")
    wake = let(f"{wake} & {lasts} & ({leave} > {load(shared[stream.EARLIEST])})")
    program.store(shared[stream.WAKE], f"pick({wake}, 1.0, 0.0)")
    program.store(shared[stream.COUNTDOWN], countdown)
    program.store(shared[stream.FROM], now)
    program.store(shared[stream.TO], leave)
    layout = graph.layout(shared[0])
    program.online_monitor = OnlineMonitor(stream.monitor, layout, graph.bytecode.interpreter())
    return "0.0"


class _MonitorNode(NamedTuple):
    fields: dict[int, int]
    parts: list[int]  # the first row of each node that it reads
    bytecode: list[int]


class _NodeGraph:
    def __init__(self, sojourn: Sojourn, grid: TimeGrid, horizon: int) -> None:
        self.program = sojourn.program
        self.rows = sojourn.rows
        self.grid = grid
        self.horizon = horizon  # as a cell
        self.bytecode = Bytecode(self.program)
        self.nodes: list[_MonitorNode] = []
        self.changes: list[str] = []  # variables of the step that say whether an input has changed
        self.earliest = FOREVER  # no input matters before this cell

    def add(self, node: Node, first: int, last: int, lag: int = 0) -> int:
        """Lay out `node`, and return its first row.

        Its parent needs it from the cell `first` to the cell `last`, delayed by `lag` cells.
        """
        lag = min(lag, last + 1)
        first, last = max(first - lag, 0), max(last - lag, 0)
        fields = {stream.NEEDED: last, stream.LAG: lag, stream.CONTROLLING: NO_CONTROLLING_VALUE}
        if is_state_formula(node):
            self.earliest = min(self.earliest, first)
            return self._input(node, fields)
        if isinstance(node, Until | Eventually):
            return self._until(node, first, last, fields)
        return self._pointwise(node, first, last, fields)

    def _input(self, node: Node, fields: dict[int, int]) -> int:
        program = self.program
        row = self._node(fields | {stream.KIND: INPUT}, [])
        program.initial[row + stream.READ] = math.nan  # so the first value counts as a change
        value = program.compute(node, self.rows)
        if node.kind() is Kind.BOOLEAN:
            value = program.let(f"pick({value}, 1.0, 0.0)")
        self.changes.append(program.let(f"{value} != {program.load(row + stream.READ)}"))
        program.store(row + stream.RESULT, value)
        return row

    def _until(
        self, node: Until | Eventually, first: int, last: int, fields: dict[int, int]
    ) -> int:
        near = min(self.grid.length(node.start), FOREVER)
        far = self.grid.length(node.end) if node.end < math.inf else FOREVER
        end = last + far if node.end < math.inf else self.horizon
        parts = [self.add(node.children[-1], first + near, end)]
        if isinstance(node, Until):
            parts.append(self.add(node.left, first, end))
        window = {stream.KIND: UNTIL, stream.NEAR: near, stream.FAR: far, stream.LAST: end}
        return self._node(fields | window, parts)

    def _pointwise(self, node: Node, first: int, last: int, fields: dict[int, int]) -> int:
        """A node whose value in each cell is an expression in its parts' values there."""
        operands: dict[str, int] = {}  # each part is named after its first row

        @cache  # a comparison's slack repeats its parts
        def part(inner: Node, lag: int = 0) -> Node:
            row = self.add(inner, first, last, lag)
            operands[str(row)] = row + stream.CURRENT
            return Name(str(row))

        def outer(inner: Node) -> Node:
            """As much as can be worked out in one go, with names in place of the rest."""
            match inner:
                case Delta(signal, window):
                    return Apply("-", (part(signal), part(signal, self.grid.length(window))))
                case Always(start, end, body):
                    return _negated(part(Eventually(start, end, _negated(body))))
                case _ if is_state_formula(inner):
                    return part(inner) if names(inner) else inner
                case Apply(operator, arguments) if operator not in {*CONTROLLING, "=>"}:
                    return Apply(operator, tuple(map(outer, arguments)))
            return part(inner)

        if isinstance(node, Apply) and node.operator == "=>":
            node = Apply("|", (_negated(node.arguments[0]), node.arguments[1]))
        if isinstance(node, Apply) and node.operator in CONTROLLING:
            fields[stream.CONTROLLING] = CONTROLLING[node.operator]
            expression: Node = Apply(node.operator, tuple(map(part, node.arguments)))
        else:
            expression = outer(node)
        row = self._node(fields | {stream.KIND: POINTWISE}, list(map(int, operands)))
        self.bytecode.compute(expression, operands, row + stream.RESULT)
        self.nodes[-1].bytecode.extend(self.bytecode.flush())
        return row

    def _node(self, fields: dict[int, int], parts: list[int]) -> int:
        if len(self.nodes) >= MAX_NODES:
            raise LimitError(
                f"The formula has over {MAX_NODES:,} operators to monitor, which is the limit. "
                "Simplify it."
            )
        rows = [self.program.state() for _ in range(stream.NODE_ROWS)]
        fields = fields | {stream.ROWS: rows[0] * self.program.lanes}
        self.nodes.append(_MonitorNode(fields, parts, []))
        return rows[0]

    def layout(self, shared: int) -> list[int]:
        """The header, each node's fields, and then each node's lists of parts and instructions."""
        lanes = self.program.lanes
        nodes_end = stream.FIRST_NODE + len(self.nodes) * stream.NODE_SIZE
        layout = [nodes_end, compiled_address(self.bytecode.interpreter()), lanes, shared * lanes]
        lists: list[int] = []
        for fields, parts, bytecode in self.nodes:
            fields[stream.ARITY] = len(parts)
            fields[stream.PARTS] = nodes_end + len(lists)
            fields[stream.BYTECODE] = fields[stream.PARTS] + len(parts)
            layout += [fields.get(field, 0) for field in range(stream.NODE_SIZE)]
            lists += [row * lanes for row in parts] + bytecode
        return layout + lists


def _negated(node: Node) -> Node:
    twice = isinstance(node, Apply) and node.operator == "!"
    return node.children[0] if twice else Apply("!", (node,))
