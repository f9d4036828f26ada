"""How far inside a bound a setting of the dials is. That surplus is what the searches follow.

Most bounds are on one measure. A long-run average is what a round trip earns divided by its
length, so in logarithms its surplus is the sum of those of two measures.
"""

import math
from functools import partial

import numpy as np

from kit.errors import FormulaError
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Indices, States, Vector, can_reach, reached
from kit.markov.spaces import RewardQuery
from kit.repair.model.adjoint_gradient import Recursion, Stage, of_journey, of_payoff
from kit.repair.model.infeasibility.parameter_lifting import ParameterLifting, best_case
from kit.repair.model.measure import Measure
from kit.repair.model.variables import RepairVariables
from kit.repair.requirement import Requirement

BATCH = 100_000  # transitions that are worked on at once, in copies of a small chain


class Constraint:
    """One requirement, as the dials bear on it.

    `swayed` marks the initial states from which they do. Only those count in the surplus.
    """

    def __init__(self, dials: RepairVariables, need: Requirement) -> None:
        self.dials, self.need = dials, need
        space, about, P = need.space, need.about, dials.P
        free, first = (
            np.bincount(s, minlength=P.shape[0]) > 0 for s in (dials.pairs[0], space.initials)
        )
        met = reached(P, first)
        if isinstance(about, RewardQuery) and about.kind == "S" and self._stirs_a_class(free & met):
            self.swayed = np.ones(len(space.initials), dtype=bool)
            self.measures = self._round_trips(about.earned, met)
        else:
            if isinstance(about, UntilQuery):
                recursion = of_journey(about, P, met)
            else:
                recursion = of_payoff(about, space, met)
            self.swayed = can_reach(P, recursion.live, free & recursion.live)[space.initials]
            if isinstance(about, UntilQuery) and recursion.stages:  # a window may be too short
                self.swayed &= ~np.logical_or(*space.certainties(need.journey))[space.initials]
            starts = space.initials[self.swayed] if self.swayed.any() else space.initials
            measure = Measure(
                dials,
                recursion,
                starts,
                direction=need.direction,
                threshold=need.bound.threshold,
                is_chance=need.is_chance,
            )
            self.measures = [measure]
        recursion, self.starts = self.measures[0].recursion, self.measures[0].starts
        self.live, self.steps = recursion.live, recursion.steps
        self.batch = max(1, int(BATCH / P.nnz / (1 + self.steps / 1000)))

    def work(self, boxes: int = 1) -> float:
        """Roughly the seconds that the best cases of some boxes take."""
        it = self.measures[0].recursion
        passes = 20 + it.steps + (it.maybe.any() and (400 if it.pattern.tangled else 100))
        return passes * len(self.measures) * (4e-5 + 2e-8 * boxes * self.dials.P.nnz)

    def __call__(self, setting: Vector, watched: Indices) -> tuple[Vector, Vector]:
        """The surplus from each start, and its gradient from the `watched` ones among them."""
        surpluses, gradients = zip(*(it(setting, watched) for it in self.measures), strict=True)
        return np.sum(surpluses, axis=0), np.sum(gradients, axis=0)

    def survey(self, settings: Vector) -> Vector:
        """The least surplus from any start, at many settings. It is −∞ where there is no chain."""
        found = np.full(len(settings), -np.inf)
        for first in range(0, len(settings), self.batch):
            rows = first + np.arange(len(settings[first : first + self.batch]))
            if len(rows := rows[(self.dials.probabilities(settings[rows]) > 0).all(axis=1)]):
                found[rows] = sum(measure.survey(settings[rows]) for measure in self.measures)
        return found

    def best_case(self, low: Vector, high: Vector, *, hasty: bool = False) -> ParameterLifting:
        hasty &= not self.steps
        top, *bottom = (best_case(measure, low, high, hasty=hasty) for measure in self.measures)
        if not bottom:
            return top
        with np.errstate(all="ignore"):
            value = top.value / (bottom[0].value + top.value * self.need.is_chance)
        return ParameterLifting(value, top.surplus + bottom[0].surplus, top.choice)

    def _stirs_a_class(self, free: States) -> bool:
        """Whether a dial is in a closed class whose states do not all earn the same."""
        classes, about = self.need.space.classes, self.need.about
        assert isinstance(about, RewardQuery)
        usual = about.earned[classes.homes][classes.number]
        unusual = classes.inside.copy()
        unusual[classes.inside] = about.earned[classes.inside] != usual
        return bool((free & classes.holding(unusual)).any())

    def _round_trips(self, earned: Vector, met: States) -> list[Measure]:
        need, classes = self.need, self.need.space.classes
        homes, away, b = classes.homes[met[classes.homes]], classes.away & met, need.bound.threshold
        if len(homes) > 1:
            raise FormulaError(
                f"`{need.bound}` cannot be repaired: the chain can end up in {len(homes):,} closed "
                "classes, and the repair would change the inside of one. Start it in that class, "
                "or adjust only the transitions that lead to the classes."
            )
        nothing = np.zeros(len(met))
        trip = partial(
            Recursion,
            self.dials.P,
            nothing,
            away,
            stages=(Stage(1, classes.inside & met, nothing),),
        )
        measure = partial(Measure, self.dials, starts=homes, is_chance=False)
        odds = b / (1 - b) if b < 1 else math.inf
        return [
            measure(
                trip(earned), direction=need.direction, threshold=odds if need.is_chance else b
            ),
            measure(trip(1 - earned * need.is_chance), direction=-need.direction, threshold=1),
        ]
