"""The online monitor of a formula with no nested operators, as lines of the simulator's own step.

Each temporal operator remembers one number: +1 once it is known to hold, −1 once it is known to
fail, and 0 until then. With those values, *and* is min, *or* is max and *not* is minus (Kleene's
three-valued logic), so the formula as a whole is often decided before all its parts are.

The monitor of `nested.py` could judge these formulas too, but a run would take three times as long.
"""

import math

from kit.expr import Apply, Node, Truth
from kit.expr.code_generation import Sojourn
from kit.stl.formula import Always, Temporal, Until, is_connective, is_state_formula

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


def is_flat(node: Node) -> bool:
    """Whether `node` joins, by connectives alone, temporal operators over state formulas."""
    if isinstance(node, Temporal):
        return all(map(is_state_formula, node.children))
    return is_state_formula(node) or (is_connective(node) and all(map(is_flat, node.children)))


def write(formula: Node, horizon: float | None, sojourn: Sojourn) -> str:
    """Add the monitor to the program, and return the variable that holds the verdict so far."""
    program, rows, now, leave, lasts = sojourn

    def until(left: Node, right: Node, start: float, end: float, sign: float = 1.0) -> str:
        a, b = program.compute(left, rows), program.compute(right, rows)
        opens, closes = program.constant(start), program.constant(end)
        # The earliest witness in this sojourn is at max(now, opens); `a` must hold up to it.
        in_time = f"({leave} > {opens}) & ({a} | ({now} >= {opens}))" if start else "True"
        holds = program.let(f"{b} & {lasts} & {in_time}")
        fails = program.let(f"(not {a}) & {lasts} | ({leave} > {closes})")
        found = program.let(f"pick({holds}, {sign}, pick({fails}, {-sign}, 0.0))")
        if isinstance(formula, Temporal):  # alone, it ends the run, and need not remember
            return found
        memory = program.row()
        return program.update(memory, f"{program.load(memory)} == 0.0", found)

    def verdict(node: Node) -> str:
        if is_state_formula(node):  # a = true U[0,0] a
            return until(Truth(True), node, 0.0, 0.0)
        if isinstance(node, Apply):
            return program.let(CONNECTIVES[node.operator].format(*map(verdict, node.arguments)))
        assert isinstance(node, Temporal)
        end = node.end if node.end < math.inf else horizon or 0.0
        match node:
            case Until(left=left, right=right):
                return until(left, right, node.start, end)
            case Always(body=body):  # G a = !(true U !a)
                return until(Truth(True), Apply("!", (body,)), node.start, end, sign=-1.0)
        return until(Truth(True), node.children[0], node.start, end)  # F a = true U a

    return verdict(formula)
