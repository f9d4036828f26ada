"""The common case in which data repair is exact: the probability is just a share of the traces.

Suppose that each trace leaves every undecided state as often as it enters it, and the start once
more. Then the counts themselves solve the chain's equations for the expected visits, and so

    chance = (traces that succeed) / (traces that succeed or fail),

whichever of them are kept. A bound on that ratio is linear in the numbers dropped.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from kit.expr import intended
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import TraceCounts, undecided
from kit.repair.data.relaxation import margins, nearest
from kit.repair.requirement import Requirement

LOSS, WIN, ONWARD, UNUSED = range(4)


@dataclass(frozen=True, eq=False)
class Share:
    """A trace of kind k makes `tries[k]` journeys from the start, of which `wins[k]` succeed."""

    need: Requirement
    wins: Vector
    tries: Vector

    def worth(self, threshold: float) -> Vector:
        """What keeping a trace of each kind does for a bound, which needs the total positive."""
        return self.need.direction * (self.wins - threshold * self.tries)

    def furthest(self, evidence: TraceCounts) -> float:
        """The best share that can be had, by dropping whatever is worse than the mean."""
        drop = np.zeros(len(self.wins))
        while True:
            kept = evidence.copies - drop
            mean = kept @ self.wins / (kept @ self.tries)
            worse = (self.worth(mean) < -1e-14 * self.tries) & (drop < evidence.free)
            if not worse.any():
                return float(mean)
            drop = np.where(worse, evidence.free, drop)


def as_share(evidence: TraceCounts, need: Requirement) -> Share | None:
    """The chance as a share of the traces, if it is one."""
    if (outcome := _outcomes(evidence, need)) is None:
        return None
    edges, n, start = len(outcome), len(evidence.kinds.states), need.space.initial
    leaves, enters = np.flatnonzero(outcome != UNUSED), np.flatnonzero(outcome == ONWARD)
    places = np.r_[leaves, enters], np.r_[evidence.sources[leaves], evidence.targets[enters]]
    signs = np.r_[np.ones(len(leaves)), -np.ones(len(enters))] * (places[1] != start)
    balance = sparse.csr_array((signs, places), shape=(edges, n))
    if (evidence.uses[:100] @ balance).count_nonzero():  # most data that fail do so at once
        return None
    wins, tries = evidence.uses @ (outcome == WIN), evidence.uses @ (outcome <= WIN)
    if not tries.any() or (evidence.uses @ balance).count_nonzero():
        return None
    share = Share(need, wins, tries)
    # If only traces that come back to the start were kept, the chain would circle for ever, and
    # there would be no share. That does no harm where a lone bound can be met with fewer dropped.
    if ((tries == 0) & (evidence.uses @ (outcome == ONWARD) > 0)).any() and (
        len(evidence.needs) > 1 or fewest(evidence, [share])[0] is None
    ):
        return None
    return share


def _outcomes(evidence: TraceCounts, need: Requirement) -> NDArray[np.int_] | None:
    """What taking each transition does to the journey, if that is the same at every step."""
    P, sources, targets = evidence.chain.space.matrix, evidence.sources, evidence.targets
    journey = need.journey
    ended = journey.at_the_end()
    if journey.endless:
        live = undecided(need)
        outcome = np.where(live[sources], np.where(live, ONWARD, ended)[targets], UNUSED)
        return None if journey.wait else outcome
    # With a window, a state is settled at some step if all its paths then end in the same way.
    fates = [ended.astype(np.int8)]
    stages = (
        (journey.length, journey.through, journey.goal),
        (journey.wait, journey.before, journey.escape),
    )
    for steps, moving, otherwise in stages:
        for left in reversed(range(int(steps))):
            may_win, may_lose = P @ (fates[-1] != LOSS) > 0, P @ (fates[-1] != WIN) > 0
            fate = np.where(may_win & may_lose, ONWARD, may_win)
            fates.append(np.where(moving, fate, otherwise).astype(np.int8))
            if (fates[-1] == fates[-2]).all():
                fates += fates[-1:] * left
                break
    here = np.arange(len(ended)) == evidence.chain.space.initial
    outcome, taken = np.full(len(sources), UNUSED), evidence.counts > 0
    for fate in reversed(fates[:-1]):
        if not (used := here[sources] & taken).any():
            break
        now = fate[targets[used]]
        if ((outcome[used] != UNUSED) & (outcome[used] != now)).any():
            return None
        outcome[used] = now
        here = np.bincount(targets[used], now == ONWARD, len(here)) > 0
    return outcome


def least_weighting(evidence: TraceCounts, shares: list[Share]) -> Vector:
    """The relaxed repair. The bounds are planes, so one projection gives the true minimum."""
    aims = evidence.thresholds + evidence.directions * margins(evidence).clip(0)
    worth = np.array([share.worth(aim) for share, aim in zip(shares, aims, strict=True)])
    d = nearest(np.zeros(worth.shape[1]), -worth, -worth @ evidence.copies, evidence.free, 1)
    return np.where(d > 1 - 1e-9, 1, d)


def fewest(evidence: TraceCounts, shares: list[Share]) -> tuple[Vector | None, bool]:
    """The fewest traces whose loss puts every share within its bound, and whether that is proved.

    Kinds that count alike form a group, and lose traces in proportion.
    """
    group = np.zeros(len(evidence.free), dtype=int)
    for column in (column for share in shares for column in (share.wins, share.tries)):
        keys = group * (column.max() + 1) + column
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    copies, free = (np.bincount(group, n).astype(float) for n in (evidence.copies, evidence.free))
    # With the threshold as p/q, the bound is Σ kept · (q·wins − p·tries) ≥ 0 or 1, in integers.
    rows, floors = [], []
    for share in shares:
        p, q = intended(share.need.bound.threshold).as_integer_ratio()
        wins, tries = (x[first].astype(int).astype(object) for x in (share.wins, share.tries))
        rows += [share.need.direction * (q * wins - p * tries), tries]
        floors += [int("=" not in share.need.bound.relation), 1]
    harm = -np.array(rows)
    lack = floors + harm @ copies.astype(int).astype(object)
    lost, proved = (
        _worst_first(harm, lack, free) if len(shares) == 1 else _program(harm, lack, free)
    )
    if lost is None:
        return None, proved
    order = np.argsort(group, kind="stable")
    member, running = group[order], evidence.free[order].cumsum()
    within = running - (free.cumsum() - free)[member]
    running = (lost.cumsum() - lost)[member] + within * lost[member] // free.clip(1)[member]
    drop = np.empty(len(order))
    drop[order] = np.diff(running, prepend=0)
    return drop, proved


def _worst_first(harm: NDArray, lack: NDArray, free: Vector) -> tuple[Vector | None, bool]:
    lost, left = np.zeros(len(free)), lack[0]
    for group in np.argsort(-harm[0]):
        if left > 0 and harm[0, group] > 0:
            lost[group] = min(int(free[group]), -(-left // harm[0, group]))
            left -= int(lost[group]) * harm[0, group]
    return (lost if left <= 0 and harm[1] @ lost >= lack[1] else None), True


def _program(harm: NDArray, lack: NDArray, free: Vector) -> tuple[Vector | None, bool]:
    found = milp(
        np.ones(len(free)),
        integrality=1,
        bounds=Bounds(0, free),
        constraints=LinearConstraint(harm.astype(float), lack.astype(float)),
        options={"mip_rel_gap": 0, "node_limit": 10_000},
    )
    # The solver works in floats, so its word is a proof only for modest coefficients.
    proved = found.status in {0, 2} and abs(harm).max() <= 1e6
    return (None if found.x is None else found.x.round().clip(0)), proved
