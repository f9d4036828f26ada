"""The search for a cheap model repair: descents from several starts, and the best of their ends."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.constraint import Constraint
from kit.repair.model.infeasibility.branch_and_bound import branch
from kit.repair.model.optimisers import ccsa, slsqp
from kit.repair.model.variables import RepairVariables

MARGIN = 1e-6  # the surplus that a repair aims for
FLOOR = 1e-9  # the share of its probability that a transition must keep
FEW = 40  # dials, for which a dense method is the quicker
SCATTERED, FOLLOWED = 128, 4
PATIENCE = 0.8  # about the seconds of descent after which a repair in hand will do


class End(NamedTuple):
    """The better of two ends is the lesser."""

    lack: float  # how far it is from meeting the bounds
    cost: float
    setting: list[float]


def nearest_allowed(dials: RepairVariables, cost: Cost) -> Vector:
    """The cheapest setting that the dials' own bounds allow, with no requirement to meet."""

    def surplus(v: Vector) -> tuple[Vector, Vector]:
        return np.ones(1), np.zeros((1, len(v)))

    box = dials.inner_box(FLOOR)
    home = dials.balanced(dials.start, *box)
    if len(home) <= FEW or dials.walled:
        return slsqp.descend(surplus, cost, box, dials, home, FLOOR)
    return ccsa.descend(surplus, cost, box, dials.rows, home, MARGIN)


class MultiStart:
    """`home` is the allowed setting nearest to the start. `ends` are where descents have got to."""

    def __init__(self, gauges: Sequence[Constraint], cost: Cost) -> None:
        self.gauges, self.cost, self.dials = gauges, cost, gauges[0].dials
        bounds = [gauge.need.bound.threshold for gauge in gauges]
        self.floor = min(
            [FLOOR, *(1e-3 * abs(end - b) for b in bounds for end in (0, 1) if b != end)]
        )
        self.box = self.dials.inner_box(self.floor)
        self.home = self.dials.balanced(self.dials.start, *self.box)
        self._work, self._spent = sum(gauge.work() for gauge in gauges), 0.0
        self.margin, self.quick = MARGIN, self._work < 0.2
        self._surveyed: dict[bytes, float] = {}
        self._one_start = all(len(gauge.starts) == 1 for gauge in gauges)
        self.ends: list[End] = []

    @property
    def best(self) -> End:
        return min(self.ends)

    def restart(self, hints: Sequence[Vector]) -> None:
        """Descend from elsewhere too, for there may be several valleys.

        Each hint is a best case. With many dials and a squared cost, a second valley is rare
        unless the odds have to change a thousandfold.
        """
        few, lacking = len(self.home) <= FEW, self.best.lack > 0
        if not lacking and self.best.cost <= self.cost(self.home):
            return
        far = self._surplus(self.home) < -7
        if not (few or lacking or far or self.cost.power == 1):
            return
        if lacking and hints:
            self._lower_floor(hints[0])
        patience = PATIENCE * (2.5 if far else 1)
        ways: list[Callable[[Vector], Vector]] = [np.copy, self._concentrated, self._pulled_back]
        for hint in (self.dials.balanced(hint, *self.box) for hint in hints):
            for start in ways[few:]:
                if self.best.lack or self._spent < patience:
                    self.descend(start(hint))
        if (few and self._spent < patience) or self.best.lack:
            for v in self._scattered(FOLLOWED if self.quick else 1):
                self.descend(self._pulled_back(v))
        if self.best.lack and few and not self.dials.walled:
            self.descend(np.array(self.best.setting), dense=False)

    def improve(self) -> None:
        """Look through the settings that are cheaper still."""
        for _ in range(3 if len(self.home) <= 12 and self.quick else 0):
            under = 0.9999 * self.best.cost
            found = branch(self.gauges, self.cost, effort=0.08, under=under).setting
            if found is None:
                break
            self.descend(found.clip(*self.box))

    def offers(self) -> Iterator[Vector]:
        """Settings for the model checker, which may need more margin than the search has left."""
        best, setting = self.best, np.array(self.best.setting)
        if best.lack > 1e-3:
            return
        yield setting
        if best.lack:  # a bound such as ≥ may be met only exactly, as at a round number
            yield from (setting.round(digits).clip(*self.box) for digits in (9, 6, 3))
        for margin in [1e-8] if best.lack else [3e-5, 1e-3, 3e-2, 1.0]:
            self.margin = margin
            yield np.array(self.descend(setting).setting)
        yield from (np.array(end.setting) for end in sorted(self.ends)[:8] if not end.lack)

    def descend(self, v: Vector, dense: bool | None = None) -> End:
        """The bounds must hold from every initial state, but only the worst few are followed."""
        if dense is None:
            dense = len(v) <= FEW or self.dials.walled
        watched = [np.arange(1 if len(gauge.starts) == 1 else 0) for gauge in self.gauges]

        def surplus(u: Vector) -> tuple[Vector, Vector]:
            self._spent += self._work / 15
            found = [gauge(u, w) for gauge, w in zip(self.gauges, watched, strict=True)]
            s = np.concatenate([s[w] for (s, _), w in zip(found, watched, strict=True)])
            return s - self.margin, np.concatenate([G for _, G in found])

        if v is not self.home:
            self._note(v)
        for rounds in range(12):
            before = sum(map(len, watched))
            for i, gauge in enumerate(self.gauges):
                if len(gauge.starts) > 1:
                    s = gauge(v, watched[i][:0])[0]
                    worst = np.argsort(s)[: 2 * len(watched[i]) + 2]
                    worst = worst[(s[worst] < self.margin / 2) | (rounds == 0)]
                    watched[i] = np.union1d(watched[i], worst)
            if rounds and before == sum(map(len, watched)):
                break
            if dense:
                v = slsqp.descend(surplus, self.cost, self.box, self.dials, v, self.floor)
            else:
                v = ccsa.descend(surplus, self.cost, self.box, self.dials.rows, v, self.margin / 2)
            if self._one_start or surplus(v)[0].min() < -self.margin:
                break
        return self._note(self._pulled_back(v, rtol=1e-10))

    def _note(self, v: Vector) -> End:
        lack = max(self.margin / 4 - self._surplus(v), 0)
        self.ends.append(End(lack, float(self.cost(v)), v.tolist()))
        return self.ends[-1]

    def _surplus(self, v: Vector) -> float:
        if (key := v.tobytes()) not in self._surveyed:
            self._surveyed[key] = float(min(gauge.survey(v[None])[0] for gauge in self.gauges))
        return self._surveyed[key]

    def _pulled_back(self, v: Vector, rtol: float = 0.05) -> Vector:
        """The point on the way from v to home at which the bounds are only just met."""

        def spare(t: float) -> float:
            return max(self._surplus(v + t * (self.home - v)) - self.margin, -1e3)

        if spare(0) < self.margin or spare(1) >= 0:
            return v
        t = brentq(spare, 0, 1, xtol=1e-300, rtol=rtol, maxiter=60, disp=False)
        return v + t * (self.home - v) if rtol > 1e-3 or spare(t) > -self.margin / 2 else v

    def _lower_floor(self, hint: Vector) -> None:
        """Let the transitions fall further, if only that makes the hint work."""
        for floor in self.floor ** np.array([1, 2, 4, 16]):
            box = self.dials.inner_box(max(floor, 1e-200))
            if self._surplus(self.dials.balanced(hint, *box)) > 0:
                self.box = box
                return

    def _concentrated(self, hint: Vector) -> Vector:
        """The hint, followed only in the few rows that the best setting so far leans on most."""
        assert self.dials.rows is not None
        moved = np.bincount(self.dials.rows, abs(self.best.setting - self.home))
        ranks = np.argsort(np.argsort(-moved))[self.dials.rows]
        trials = (np.where(ranks < 2**k, hint, self.home) for k in range(len(moved).bit_length()))
        return next((v for v in trials if self._surplus(v) > 0), hint)

    def _scattered(self, count: int) -> Iterator[Vector]:
        """The most promising of many settings. They lean towards the corners, where the hardest
        bounds are met, and many turn only a few dials, as the cheapest repairs often do."""
        rng, (low, high) = np.random.default_rng(0), self.dials.closed(*self.box)
        shape = min(SCATTERED, 4 * self.gauges[0].batch + 4), len(low)
        points = low + rng.beta(0.4, 0.4, shape) * (high - low)
        groups = np.arange(len(low)) if self.dials.rows is None else self.dials.rows
        turned = rng.random(shape) < 2 * rng.random((shape[0], 1))
        points = self.dials.balanced(np.where(turned[:, groups], points, self.home), low, high)
        lack = -np.min([gauge.survey(points) for gauge in self.gauges], axis=0).clip(max=0)
        points = points[np.lexsort((self.cost(points), lack))[: np.isfinite(lack).sum()]]
        for _ in range(count):
            if len(points):
                yield points[0]
                points = points[(abs(points - points[0]) > 0.25 * (high - low)).any(axis=1)]
