"""Branch and bound over boxes, to prove that no repair exists. An optimiser's failure would not.

If parameter lifting finds that the best case in a box violates some constraint, the box holds no
repair. The best case lets states choose apart although they share a parameter, and choose afresh at
each step and for each property. Halving the box takes some of that false freedom away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.constraint import Constraint
from kit.repair.model.variables import NEVER_ZERO, Box, RepairVariables

TIGHT = 1e-7  # an upper bound this near to a slack that some point reaches is not refined
MAX_BATCH = 512  # boxes
MIN_FILL = 1 / 8  # of a batch; fewer boxes take no less time, so they are halved again
UNBOUNDED_WIDTH = 4  # an unbounded side counts as so many times the width of a moderate one
# When there is already a proof and so many batches of boxes are open, the limit improves slowly.
# Each round then gives up a share of the effort that is left.
CROWDED, GIVEN_UP = 4, 1 / 4


class SlackBound(NamedTuple):
    slack: float  # no point has more than this on every constraint, so one below 0 is a proof
    limit: float  # the value that it stands for, if there is one constraint
    feasible: Vector | None = None  # a point that seems to meet every constraint, if one was met


def branch_and_bound(
    constraints: Sequence[Constraint],
    cost: Cost,
    *,
    effort: float,
    under: float = np.inf,
    reached: float = -np.inf,
) -> SlackBound:
    """Look through all the points that cost `under` so much, most promising box first.

    `effort` is the `Constraint.work` allowed. Some point is known to have the slack `reached`.
    """
    variables, batch = constraints[0].variables, min(constraints[0].batch, MAX_BATCH)
    radius = cost.units * under ** (1 / cost.power)
    low = (cost.start - radius).clip(variables.low, variables.high)[None]
    high = (cost.start + radius).clip(variables.low, variables.high)[None]
    near, far = variables.closed(low, high)
    scale = np.where(_relevant(constraints), 1 / np.maximum(far - near, NEVER_ZERO)[0], 0)
    queue = np.empty((0, 2 + 2 * len(variables)))  # each open box's slack, value, low and high
    while True:
        low, high = variables.contracted(low, high)
        cheap = cost(cost.start.clip(low, high)) <= under
        low, high = low[cheap], high[cheap]
        for first in range(0, len(low), batch):
            box = low[first : first + batch], high[first : first + batch]
            cases = [constraint.best_case(*box) for constraint in constraints]
            slack = np.min([case.slack for case in cases], axis=0)
            rows = np.column_stack([slack, cases[0].value, *box])
            queue = np.vstack([queue, rows[slack > -np.inf]])
            effort -= sum(constraint.work(len(slack)) for constraint in constraints)

            near, far = variables.closed(*box)
            centres = variables.projected((near + far) / 2, near, far)
            centres = centres[(slack > reached) & (cost(centres) < under)]
            real = np.min([constraint.least_slack(centres) for constraint in constraints], axis=0)
            reached = real.max(initial=reached)
            if reached > 0:
                return SlackBound(np.inf, np.nan, min(centres[real > 0], key=cost))
        if not len(queue):
            return SlackBound(-np.inf, np.nan)
        queue = queue[np.argsort(-queue[:, 0], kind="stable")]
        slacks = queue[:, 0]
        # Once there is a proof, a single constraint's limit is still worth refining.
        refining = slacks[0] < 0 and len(constraints) == 1 and under == np.inf
        unsettled = np.count_nonzero(slacks > reached + TIGHT if refining else slacks >= 0)
        if effort <= 0 or not unsettled or not scale.any():
            return SlackBound(slacks[0], limit=queue[0, 1])
        if refining and len(queue) > CROWDED * batch:
            effort *= 1 - GIVEN_UP
        taken, queue = np.split(queue, [min(int(unsettled), max(1, batch // 2))])
        low, high = _halved(variables, *np.hsplit(taken[:, 2:], 2), scale=scale)
        while 2 * len(low) <= MIN_FILL * batch:
            low, high = _halved(variables, low, high, scale=scale)


def _halved(variables: RepairVariables, low: Vector, high: Vector, *, scale: Vector) -> Box:
    """Each box cut in two across its widest side. An unbounded side is cut ever further out."""
    widths = np.minimum(np.where(scale > 0, high - low, 0) * scale, UNBOUNDED_WIDTH)
    widest = np.arange(low.shape[1]) == widths.argmax(axis=1)[:, None]
    near, far = variables.closed(low, high)
    cut = np.select([np.isinf(high), np.isinf(low)], [far, near], (near + far) / 2)
    lows = np.vstack([low, np.where(widest, cut, low)])
    highs = np.vstack([np.where(widest, cut, high), high])
    return variables.contracted(lows, highs)


def _relevant(constraints: Sequence[Constraint]) -> Vector:
    """Which variables bear on some constraint."""
    variables = constraints[0].variables
    states = np.logical_or.reduce([it.recursion.relevant for it in constraints])
    return states[variables.pairs[0]] @ variables.dependencies > 0
