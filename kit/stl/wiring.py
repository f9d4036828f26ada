"""Laying out a nested formula for the monitor in `stream.py`.

The simulator's step works out the largest parts of the formula that the present state decides, and
wakes the monitor only when one of them changes, or when a look at the verdict is due.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from kit.errors import LimitError
from kit.expr import Apply, Kind, Name, Node, names, walk
from kit.expr._codegen import compiler
from kit.expr._codegen.program import CodeChunk, OnlineMonitor
from kit.expr._codegen.tape import Tape
from kit.expr.rounding import Rounding
from kit.stl import stream
from kit.stl.clock import Clock
from kit.stl.formula import Always, Delta, Eventually, Temporal, Until, is_plain, time_needed
from kit.stl.stream import FOREVER, INPUT, POINTWISE, UNTIL

MAX_NODES = 1_000
MAX_RATIO = 1e9  # of the time needed to the shortest bound, which then has 100,000 ticks or more
FIRST_PATIENCE = 16
DECISIVE = {"&": 0, "|": 1}  # the value of one part that settles the whole


def wire(formula: Node, horizon: float | None, rounding: Rounding, stretch: CodeChunk) -> None:
    program, _, now, leave, lasts = stretch
    reach = time_needed(formula, horizon=horizon)
    bounds = [bound for node in walk(formula) for bound in _bounds(node) if 0 < bound < math.inf]
    if reach > MAX_RATIO * min(bounds, default=math.inf):
        raise LimitError(
            f"`{formula}` looks as far as time {reach:g}, which is over {MAX_RATIO:g} times its "
            f"shortest bound, {min(bounds):g}. That is the limit: shorten its long intervals."
        )
    clock = Clock.fitted(np.array([0, reach]), bounds, None)
    nodes = _Nodes(stretch, clock, clock.length(horizon or 0))
    nodes.add(rounding.guarded(formula), 0, 0)
    earliest = min(reach, (nodes.earliest // 2 - 1) / float(clock.rate))
    starts = [0, 0, 0, earliest, reach, float(clock.rate), FIRST_PATIENCE, FIRST_PATIENCE]
    shared, *_ = map(program.state, starts)

    let, load = program.let, program.load
    left = let(f"{load(shared + stream.COUNTDOWN)} - 1.0")
    wake = let(f"({left} <= 0.0) | ({leave} > {load(shared + stream.REACH)})")
    for changed in nodes.changes:
        wake = let(f"{wake} | {changed}")
    wake = let(f"{wake} & {lasts} & ({leave} > {load(shared + stream.EARLIEST)})")
    program.store(shared + stream.WAKE, f"pick({wake}, 1.0, 0.0)")
    for row, value in (stream.COUNTDOWN, left), (stream.FROM, now), (stream.TO, leave):
        program.store(shared + row, value)
    program.follower = OnlineMonitor(stream.follow, nodes.layout(shared), nodes.tape.player())


class _Nodes:
    def __init__(self, stretch: CodeChunk, clock: Clock, horizon: int) -> None:
        self.program, self.rows = stretch.program, stretch.rows
        self.clock, self.horizon, self.tape = clock, horizon, Tape(stretch.program)
        self.nodes: list[tuple[dict[int, int], Sequence[int], list[int]]] = []
        self.changes: list[str] = []  # variables of the step that say whether an input has changed
        self.earliest = FOREVER  # no input matters before this cell

    def add(self, node: Node, first: int, last: int, lag: int = 0) -> int:
        """Lay out `node`, for a reader who needs it from cell to cell. Return its first row."""
        lag = min(lag, last + 1)
        first, last = max(first - lag, 0), max(last - lag, 0)
        fields = {stream.NEEDED: last, stream.LAG: lag, stream.DECISIVE: -1}
        if is_plain(node):
            self.earliest = min(self.earliest, first)
            return self._input(node, fields)
        if isinstance(node, Until | Eventually):
            near, far, end = min(self.clock.length(node.start), FOREVER), FOREVER, self.horizon
            if node.end < math.inf:
                end = last + (far := self.clock.length(node.end))
            parts = [self.add(node.children[-1], first + near, end)]
            parts += [self.add(left, first, end) for left in node.children[:-1]]
            window = {stream.KIND: UNTIL, stream.NEAR: near, stream.FAR: far, stream.LAST: end}
            return self._node(fields | window, parts)

        offered: dict[str, int] = {}

        @cache  # a comparison's slack repeats its parts
        def part(inner: Node, lag: int = 0) -> Node:
            row = self.add(inner, first, last, lag)
            offered[str(row)] = row + stream.OFFERED
            return Name(str(row))

        def pointwise(inner: Node) -> Node:
            """As much as can be worked out in one go, with names in place of the rest."""
            match inner:
                case Delta(signal, window):
                    return Apply("-", (part(signal), part(signal, self.clock.length(window))))
                case Always(start, end, body):
                    return _negated(part(Eventually(start, end, _negated(body))))
                case _ if is_plain(inner):
                    return part(inner) if names(inner) else inner
                case Apply(operator, arguments) if operator not in {*DECISIVE, "=>"}:
                    return Apply(operator, tuple(map(pointwise, arguments)))
            return part(inner)

        if isinstance(node, Apply) and node.operator == "=>":
            node = Apply("|", (_negated(node.arguments[0]), node.arguments[1]))
        if isinstance(node, Apply) and node.operator in DECISIVE:
            fields[stream.DECISIVE] = DECISIVE[node.operator]
            expression: Node = Apply(node.operator, tuple(map(part, node.arguments)))
        else:
            expression = pointwise(node)
        row = self._node(fields | {stream.KIND: POINTWISE}, list(map(int, offered)))
        self.tape.compute(expression, offered, row + stream.RESULT)
        self.nodes[-1][2].extend(self.tape.cut())
        return row

    def _input(self, node: Node, fields: dict[int, int]) -> int:
        program, row = self.program, self._node(fields | {stream.KIND: INPUT}, [])
        program.initial[row + stream.READ] = math.nan  # so the first value is news
        value = program.compute(node, self.rows)
        value = program.let(f"pick({value}, 1.0, 0.0)") if node.kind() is Kind.BOOLEAN else value
        self.changes.append(program.let(f"{value} != {program.load(row + stream.READ)}"))
        program.store(row + stream.RESULT, value)
        return row

    def _node(self, fields: dict[int, int], parts: Sequence[int]) -> int:
        if len(self.nodes) >= MAX_NODES:
            raise LimitError(
                f"The formula has over {MAX_NODES:,} operators to monitor, which is the limit. "
                "Simplify it."
            )
        row, *_ = (self.program.state() for _ in range(stream.NODE_ROWS))
        self.nodes.append((fields | {stream.ROWS: row * self.program.lanes}, parts, []))
        return row

    def layout(self, shared: int) -> list[int]:
        lanes, past = self.program.lanes, stream.FIRST_NODE + len(self.nodes) * stream.NODE
        head = [past, compiler.address(self.tape.player()), lanes, shared * lanes]
        lists: list[int] = []
        for fields, parts, tape in self.nodes:
            here = past + len(lists)
            fields |= {stream.ARITY: len(parts), stream.PARTS: here, stream.TAPE: here + len(parts)}
            head += [fields.get(field, 0) for field in range(stream.NODE)]
            lists += [row * lanes for row in parts] + tape
        return head + lists


def _negated(node: Node) -> Node:
    twice = isinstance(node, Apply) and node.operator == "!"
    return node.children[0] if twice else Apply("!", (node,))


def _bounds(node: Node) -> tuple[float, ...]:
    if isinstance(node, Temporal):
        return node.start, node.end
    return (node.window,) if isinstance(node, Delta) else ()
