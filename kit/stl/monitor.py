"""A formula as code that watches a run while it is simulated, and keeps none of it.

The monitor is shown one stretch [now, leave) at a time, during which the state is constant. Each
temporal operator remembers one number: +1 once it is known to hold, −1 once it is known to fail,
and 0 until then. With those values, *and* is min, *or* is max and *not* is minus, so the formula
as a whole is often decided before all its parts are.

That serves while the temporal operators stand side by side. A nested one must be known at many
moments at once, so such a formula goes to the more general monitor in `stream.py`.
"""

import math
from collections.abc import Collection

from kit.errors import FormulaError, no_such
from kit.expr import Apply, Kind, Node, Truth, names, walk
from kit.expr._codegen.program import CodeChunk
from kit.stl.formula import Always, FormulaRounding, Temporal, Until, is_plain, time_needed

CONNECTIVES = {
    "!": "-{0}",
    "&": "min({0}, {1})",
    "|": "max({0}, {1})",
    "=>": "max(-{0}, {1})",
    "<=>": "{0} * {1}",
    "==": "{0} * {1}",
    "!=": "-{0} * {1}",
    "?": "max(min({0}, {1}), min(-{0}, {2}))",
}


def monitor(
    formula: Node, horizon: float | None, counts: Collection[str], stretch: CodeChunk
) -> str:
    """Add the monitor to the program, and return the variable that holds the verdict so far.

    `counts` are the names that stand for whole numbers.
    """
    program, rows, now, leave, lasts = stretch
    for name in names(formula):
        if name not in rows:
            raise FormulaError(f"In `{formula}`: {no_such('species or parameter', name, rows)}")

    _require_horizon(formula, horizon)
    rounding = FormulaRounding(counts.__contains__)
    if not _is_flat(formula):
        from kit.stl.wiring import wire  # loads numba

        wire(formula, horizon, rounding, stretch)
        return "0.0"

    def until(left: Node, right: Node, start: float, end: float, sign: float = 1.0) -> str:
        a, b = program.compute(left, rows), program.compute(right, rows)
        opens, closes = program.constant(start), program.constant(end)
        # The earliest witness in this stretch is at max(now, opens); `a` must hold up to it.
        in_time = f"({leave} > {opens}) & ({a} | ({now} >= {opens}))" if start else "True"
        holds = program.let(f"{b} & {lasts} & {in_time}")
        fails = program.let(f"(not {a}) & {lasts} | ({leave} > {closes})")
        news = program.let(f"pick({holds}, {sign}, pick({fails}, {-sign}, 0.0))")
        if isinstance(formula, Temporal):  # alone, it ends the run, and need not remember
            return news
        known = program.load(memory := program.row())
        return program.update(memory, f"{known} == 0.0", news)

    def verdict(node: Node) -> str:
        if is_plain(node):
            return until(Truth(True), node, 0.0, 0.0)
        if isinstance(node, Apply):
            return program.let(CONNECTIVES[node.operator].format(*map(verdict, node.arguments)))
        assert isinstance(node, Temporal)
        interval = node.start, node.end if node.end < math.inf else horizon or 0.0
        match node:
            case Until(left=left, right=right):
                return until(left, right, *interval)
            case Always(body=body):
                return until(Truth(True), Apply("!", (body,)), *interval, sign=-1.0)
        return until(Truth(True), node.children[0], *interval)

    return verdict(rounding.guarded(formula))


def _is_flat(node: Node) -> bool:
    """Whether `node` joins, by connectives alone, temporal operators over plain conditions."""
    if isinstance(node, Temporal):
        return all(map(is_plain, node.children))
    joins = isinstance(node, Apply) and all(part.kind() is Kind.BOOLEAN for part in node.children)
    return is_plain(node) or (joins and all(map(_is_flat, node.children)))


def _require_horizon(formula: Node, horizon: float | None) -> None:
    """A horizon ends the intervals that have no end, and cuts no other short."""
    needed = time_needed(formula, horizon=horizon)
    starts = [n.start for n in walk(formula) if isinstance(n, Temporal) and n.end == math.inf]
    if horizon is not None and horizon < (needed := max(starts, default=needed)):
        raise FormulaError(
            f"`{formula}` looks as far as time {needed:g}, past horizon={horizon:g}. "
            "Raise the horizon."
        )
