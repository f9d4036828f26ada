"""Multistart: local descents from several points, since a repair's cost may have many minima."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Indices, Vector
from kit.repair.model.constraint import Constraint
from kit.repair.model.infeasibility.branch_and_bound import branch_and_bound
from kit.repair.model.optimisers import ccsa, slsqp
from kit.repair.model.variables import NEVER_ZERO, Box, RepairVariables

FEW = 40  # variables, for which SLSQP's dense matrices are quicker than CCSA
MARGIN = 1e-6  # the slack that a repair aims for
# Near 1, so small a slack may be too close for the model checker to call.
WIDER_MARGINS = 3e-5, 1e-3, 3e-2, 1.0
NEARLY_MET = 1e-3  # a violation that rounding the point might remove
ROUNDINGS = 9, 6, 3  # decimal places

FLOOR = 1e-9  # the share of its probability that a transition must keep
FLOOR_UNDER_THRESHOLD = 1e-3  # or this share of a threshold's distance from 0 or 1, if that is less
FLOOR_POWERS, LOWEST_FLOOR = np.array([1, 2, 4, 16]), 1e-200  # lower floors to try, in turn

# Effort is counted as in `Constraint.work`, in about seconds.
QUICK = 0.2  # a problem with less work than this can afford more starts
PATIENCE, FAR_PATIENCE = 0.8, 2.0  # the descent after which a repair in hand will do
GRADIENTS_PER_LIFT = 15  # so many evaluations are about the work of one parameter lifting
FAR = -7  # a slack at which the odds must change a thousandfold
SAMPLES, DESCENTS = 128, 4  # random points, and how many of the best are descended from
U_SHAPED = 0.4, 0.4  # the beta distribution of each of their coordinates
# The last look for a cheaper repair: its most variables, rounds, effort, and share of the cost.
VERY_FEW, IMPROVEMENTS, IMPROVEMENT_EFFORT, CHEAPER = 12, 3, 0.08, 0.9999
MAX_ACTIVE_SETS = 12
ROUGHLY, FINELY = 0.05, 1e-10  # how a descent's start, and its end, are pulled back to the bounds
LOWEST_SLACK = -1e3  # that root search needs finite values


class Candidate(NamedTuple):
    """Where a descent began or ended. The better of two is the lesser."""

    violation: float  # how far it is from meeting the constraints
    cost: float
    point: list[float]


def descend(
    slacks: ccsa.Slacks, cost: Cost, box: Box, variables: RepairVariables, v: Vector, floor: float
) -> Vector:
    """One local descent from v, by the method that suits the variables."""
    if len(variables) <= FEW or variables.has_validity_constraints:
        return slsqp.minimise(slacks, cost, box, variables, v, floor)
    return ccsa.minimise(slacks, cost, box, variables.rows, v, MARGIN / 2)


def nearest_allowed(variables: RepairVariables, cost: Cost) -> Vector:
    """The cheapest point that the variables' own bounds allow, with no requirement to meet."""

    def always_met(v: Vector) -> tuple[Vector, Vector]:
        return np.ones(1), np.zeros((1, len(v)))

    box = variables.inner_box(FLOOR)
    origin = variables.projected(variables.start, *box)
    return descend(always_met, cost, box, variables, origin, FLOOR)


class MultiStart:
    """`origin` is the allowed point nearest to the chain as given."""

    def __init__(self, constraints: Sequence[Constraint], cost: Cost) -> None:
        self.constraints, self.cost = constraints, cost
        self.variables = constraints[0].variables
        thresholds = [constraint.requirement.bound.threshold for constraint in constraints]
        gaps = [abs(end - b) for b in thresholds for end in (0, 1) if b != end]
        self.floor = min(FLOOR, FLOOR_UNDER_THRESHOLD * min(gaps))
        self.box = self.variables.inner_box(self.floor)
        self.origin = self.variables.projected(self.variables.start, *self.box)
        self.candidates: list[Candidate] = []
        self._work = sum(constraint.work() for constraint in constraints)
        self._spent = 0.0
        self._slacks: dict[bytes, float] = {}

    @property
    def best(self) -> Candidate:
        return min(self.candidates)

    def descend_from(self, v: Vector, margin: float = MARGIN) -> Vector:
        """The bounds must hold from every initial state, but only an active set of the worst is
        followed. It grows until the descent violates no other.
        """
        if v is not self.origin:
            self._record(v)  # a descent may lose a repair that it starts with
        active = [np.zeros(0, dtype=np.intp) for _ in self.constraints]

        def slacks(u: Vector) -> tuple[Vector, Vector]:
            self._spent += self._work / GRADIENTS_PER_LIFT
            values, gradients = [], []
            for constraint, starts in zip(self.constraints, active, strict=True):
                s, G = constraint.with_gradient(u, starts)
                values.append(s[starts] - margin)
                gradients.append(G)
            return np.concatenate(values), np.concatenate(gradients)

        for _ in range(MAX_ACTIVE_SETS):
            before = sum(map(len, active))
            for i, constraint in enumerate(self.constraints):
                active[i] = _with_worst_starts(constraint, v, active[i], margin)
            if sum(map(len, active)) == before:
                break
            v = descend(slacks, self.cost, self.box, self.variables, v, self.floor)
        # Where a transition is tiny the cost hardly changes, so a descent can stop far too deep.
        v = self._pulled_back(v, margin, FINELY)
        self._record(v)
        return v

    def restart(self, hints: Sequence[Vector]) -> None:
        """Descend from the `hints`, which are best cases, and from random points.

        With many variables and a squared cost, a second minimum is rare unless the repair is far.
        """
        few = len(self.variables) <= FEW
        far = self._slack(self.origin) < FAR
        if self.best.violation and hints:
            self._lower_floor(hints[0])
        if not self.best.violation:
            unbeatable = self.best.cost <= self.cost(self.origin)
            if unbeatable or not (few or far or self.cost.power == 1):
                return
        patience = FAR_PATIENCE if far else PATIENCE
        # On a long walk against a drift, each of these sometimes finds much the cheapest minimum.
        adaptations: list[Callable[[Vector], Vector]] = [self._concentrated, self._pulled_back]
        if not few:
            adaptations.insert(0, np.copy)
        for hint, adapted in product(hints, adaptations):
            if self.best.violation or self._spent < patience:
                self.descend_from(adapted(self.variables.projected(hint, *self.box)))
        if self.best.violation or (few and self._spent < patience):
            for v in self._best_random_points(DESCENTS if self._work < QUICK else 1):
                self.descend_from(self._pulled_back(v))

    def improve(self) -> None:
        """On a small problem, let branch and bound look through the points that are cheaper."""
        if len(self.variables) > VERY_FEW or self._work >= QUICK:
            return
        for _ in range(IMPROVEMENTS):
            under = CHEAPER * self.best.cost
            found = branch_and_bound(
                self.constraints, self.cost, effort=IMPROVEMENT_EFFORT, under=under
            )
            if found.feasible is None:
                break
            self.descend_from(found.feasible.clip(*self.box))

    def proposals(self) -> Iterator[Vector]:
        """Points for the model checker to confirm, the most wanted first."""
        violation, point = self.best.violation, np.array(self.best.point)
        if violation > NEARLY_MET:
            return
        yield point
        if violation:  # a bound such as ≥ may be met only exactly, as at a round number
            yield from (point.round(places).clip(*self.box) for places in ROUNDINGS)
        else:
            yield from (self.descend_from(point, margin) for margin in WIDER_MARGINS)

    def _record(self, v: Vector) -> None:
        violation = max(MARGIN / 4 - self._slack(v), 0)  # an optimiser may use up some margin
        self.candidates.append(Candidate(violation, float(self.cost(v)), v.tolist()))

    def _slack(self, v: Vector) -> float:
        if (key := v.tobytes()) not in self._slacks:
            self._slacks[key] = float(min(it.least_slack(v[None])[0] for it in self.constraints))
        return self._slacks[key]

    def _pulled_back(self, v: Vector, margin: float = MARGIN, rtol: float = ROUGHLY) -> Vector:
        """The point on the way from v to the origin at which the bounds are only just met."""

        def spare(t: float) -> float:
            return max(self._slack(v + t * (self.origin - v)) - margin, LOWEST_SLACK)

        if spare(0) < margin or spare(1) >= 0:
            return v
        t = brentq(spare, 0, 1, xtol=NEVER_ZERO, rtol=rtol, disp=False)
        missed = rtol == FINELY and spare(t) < -margin / 2
        return v if missed else v + t * (self.origin - v)

    def _lower_floor(self, hint: Vector) -> None:
        """Let the transitions fall further if only that makes the hint work, as when one state
        must hold back a long drift.
        """
        for floor in self.floor**FLOOR_POWERS:
            box = self.variables.inner_box(max(floor, LOWEST_FLOOR))
            if self._slack(self.variables.projected(hint, *box)) > 0:
                self.box = box
                return

    def _concentrated(self, hint: Vector) -> Vector:
        """The hint, followed only in the few rows that the best point so far has changed most."""
        assert self.variables.rows is not None
        changes = np.bincount(self.variables.rows, abs(self.best.point - self.origin))
        ranks = np.argsort(np.argsort(-changes))[self.variables.rows]
        for doublings in range(len(changes).bit_length()):
            v = np.where(ranks < 2**doublings, hint, self.origin)
            if self._slack(v) > 0:
                return v
        return hint

    def _best_random_points(self, count: int) -> Vector:
        """Of some random valid points, those with the least violation and then the least cost.

        They lean towards the corners, where the hardest bounds are met.
        """
        rng = np.random.default_rng(0)  # the same problem always gets the same repair
        low, high = self.variables.closed(*self.box)
        samples = min(SAMPLES, DESCENTS * (self.constraints[0].batch + 1))
        points = low + rng.beta(*U_SHAPED, (samples, len(low))) * (high - low)
        points = self.variables.projected(points, low, high)
        slacks = np.min([constraint.least_slack(points) for constraint in self.constraints], axis=0)
        order = np.lexsort((self.cost(points), -slacks.clip(max=0)))
        return points[order[np.isfinite(slacks[order])][:count]]


def _with_worst_starts(
    constraint: Constraint, v: Vector, active: Indices, margin: float
) -> Indices:
    """The active set, with about twice as many again of the starts that do worst at v."""
    if len(constraint.starts) == 1:
        return np.arange(1)
    slacks, _ = constraint.with_gradient(v, active[:0])
    worst = np.argsort(slacks)[: 2 * len(active) + 2]
    if len(active):
        worst = worst[slacks[worst] < margin / 2]
    return np.union1d(active, worst)
