"""Proving that no repair exists, by branch and bound. An optimiser's failure would prove nothing.

If the best case in a box of settings falls short of some bound, the box holds no repair. The best
case lets states choose apart although they share a parameter, and choose afresh at each step and
for each property. Halving the box takes some of that false freedom away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.constraint import Constraint
from kit.repair.model.variables import Box, RepairVariables

TIGHT = 1e-7  # a limit this near to a surplus that some setting reaches is not refined
MOST_BOXES = 512  # in one round


class Finding(NamedTuple):
    surplus: float  # no setting passes this on every gauge, so one below 0 is a proof
    limit: float  # the value that it stands for, if there is one gauge
    setting: Vector | None = None  # one that seems to meet every bound, if any was met with


def branch(
    gauges: Sequence[Constraint],
    cost: Cost,
    *,
    effort: float,
    under: float = np.inf,
    reached: float = -np.inf,
) -> Finding:
    """Look through all the settings that cost `under` so much, most promising box first.

    `effort` is roughly the seconds of work allowed. It is counted, not timed, so that the answer
    does not depend on the machine. Some setting is known to have the surplus `reached`.
    """
    dials, batch = gauges[0].dials, min(gauges[0].batch, MOST_BOXES)
    radius = (under / cost.weights) ** (1 / cost.power)
    low, high = (
        ends[None].clip(dials.low, dials.high)
        for ends in (cost.start - radius, cost.start + radius)
    )
    scale, counts = np.subtract(*dials.closed(low, high))[0], _counting(gauges)
    scale = counts / np.maximum(abs(scale), 1e-300)
    waiting = np.empty((0, 2 + 2 * len(scale)))  # each box's surplus, value, low and high
    while True:
        low, high = dials.narrowed(low, high)
        cheap = cost(cost.start.clip(low, high)) <= under
        low, high = low[cheap], high[cheap]
        for first in range(0, len(low), batch):
            box = low[first : first + batch], high[first : first + batch]
            cases = [gauge.best_case(*box) for gauge in gauges]
            surplus = np.min([case.surplus for case in cases], axis=0)
            waiting = np.r_[waiting, np.c_[surplus, cases[0].value, *box][surplus > -np.inf]]
            effort -= sum(gauge.work(len(surplus)) for gauge in gauges)

            near, far = dials.closed(*box)
            probes = dials.balanced((near + far) / 2, near, far)
            probes = probes[(surplus > reached) & (cost(probes) < under)]
            met = np.min([gauge.survey(probes) for gauge in gauges], axis=0)
            if (reached := met.max(initial=reached)) > 0:
                return Finding(np.inf, np.nan, min(probes[met > 0], key=cost))
        if not len(waiting):
            return Finding(-np.inf, np.nan)
        waiting = waiting[np.argsort(-waiting[:, 0], kind="stable")]
        # Once there is a proof, a single bound's limit is still worth refining.
        refining = waiting[0, 0] < 0 and len(gauges) == 1 and under == np.inf
        open_ = np.count_nonzero(waiting[:, 0] > (reached + TIGHT if refining else -1e-300))
        if effort <= 0 or not open_ or not scale.any():
            return Finding(waiting[0, 0], waiting[0, 1])
        effort -= refining * effort / 4 * (len(waiting) > 4 * batch)
        taken, waiting = np.split(waiting, [min(int(open_), max(1, batch // 2))])
        low, high = _halved(dials, taken[:, 2 : -len(scale)], taken[:, -len(scale) :], scale)
        while 2 * len(low) <= batch // 8:
            low, high = _halved(dials, low, high, scale)


def _halved(dials: RepairVariables, low: Vector, high: Vector, scale: Vector) -> Box:
    """Each box cut in two across its widest side. An endless side is cut ever further out."""
    widths = np.minimum(high - low, 1e300).clip(max=4 / scale.clip(min=1e-300)) * scale
    widest = np.arange(low.shape[1]) == widths.argmax(axis=1)[:, None]
    near, far = dials.closed(low, high)
    cut = np.where(np.isinf(high), far, np.where(np.isinf(low), near, (near + far) / 2))
    return dials.narrowed(
        np.r_[low, np.where(widest, cut, low)], np.r_[np.where(widest, cut, high), high]
    )


def _counting(gauges: Sequence[Constraint]) -> Vector:
    """1 for each dial that bears on some gauge, and 0 for the rest."""
    dials = gauges[0].dials
    live = np.any([gauge.live for gauge in gauges], axis=0)[dials.pairs[0]]
    return (live @ dials.touches > 0) * 1.0
