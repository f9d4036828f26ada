"""Model repair: the cheapest change to a chain's probabilities that makes some bounds hold.

No transition appears or vanishes, and every row still sums to 1.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from kit import arguments
from kit.cost import POWERS, Cost, CostKind
from kit.dtmc import MarkovChain
from kit.dtmc.chain import State
from kit.errors import ArgumentError, ModelError
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.bound_tightening import with_confidence
from kit.repair.model.adjoint_gradient import require_short
from kit.repair.model.constraint import Constraint
from kit.repair.model.infeasibility.branch_and_bound import branch
from kit.repair.model.infeasibility.parameter_lifting import ParameterLifting
from kit.repair.model.infeasibility.scalarisation import conflict
from kit.repair.model.optimisers.multistart import FEW, MultiStart, nearest_allowed
from kit.repair.model.parameters import NO_CHAIN, Parameters
from kit.repair.model.result import ModelRepair
from kit.repair.model.variables import RepairVariables, Transitions
from kit.repair.outcomes import Outcome
from kit.repair.requirement import Answer, Requirement, Status

EFFORT = 3.0  # about the seconds that branch and bound may take


def repair_model(
    chain: MarkovChain,
    formula: str | Iterable[str],
    *,
    controllable: Iterable[tuple[State, State]] | None = None,
    bounds: Mapping[Any, tuple[float, float]] | None = None,
    cost: CostKind = "squared",
    weights: Mapping[Any, float] | None = None,
    confidence: float | None = None,
) -> ModelRepair:
    """Find the least change that makes a bound such as `P>0.8 [F "done"]` hold, or a list of them.

    The dials are the chain's parameters or, if they are given, the `controllable` transitions.
    `bounds` keeps a dial's new value within (low, high), and moves one that starts outside. The
    `cost` is the sum of the "squared" or the "absolute" changes, each times its dial's entry in
    `weights`, or 1. If the chain was learned from traces, a `confidence` such as 0.95 asks that the
    whole confidence interval meet the bound, and not only the probability.

    The result has a `status`, and the new `chain` with its `parameters` and `cost`. The model
    checker confirms whatever is returned, and "infeasible" is always proved. A learned chain that
    passes on too few traces to tell is returned as it is, with the status "unknown".

    >>> coin = MarkovChain.from_matrix([[0.5, 0.5], [0, 1]], initial=0, labels={"done": [1]})
    >>> fix = repair_model(coin, 'P>0.6 [X "done"]', controllable=[(0, 0), (0, 1)])
    >>> fix.status, round(fix.changes[0, 1], 3)
    ('repaired', 0.1)
    """
    arguments.instance(chain, MarkovChain, "a Markov chain in discrete time")
    needs = Requirement.read_all(formula, chain.space)
    require_short(max(need.steps for need in needs), chain.space.matrix)  # even checking is slow
    arguments.choice(cost, "cost", POWERS)
    has_options = controllable is not None or any_options(bounds, weights)

    def cheapest(aims: Sequence[Requirement]) -> ModelRepair:
        answers = [aim.on(chain.space) for aim in aims]
        holds = all(answer.holds for answer in answers)
        if has_options or not holds:
            dials = (
                Parameters(chain, bounds)
                if controllable is None
                else Transitions(chain, controllable, bounds)
            )
            price = Cost.read(dials.names, dials.start, cost, weights)
            if not (holds and dials.start_allowed):
                # The products are small, and threads stall on a busy core.
                with threadpool_limits(1, "blas"):
                    return _Job(dials, price, answers).run()
        return ModelRepair("satisfied", tuple(Outcome.of(it, it) for it in answers), chain, 0.0)

    if confidence is None:
        return cheapest(needs).unless_unproven()
    confidence = arguments.level(confidence, "confidence")
    if chain.sample is None:
        raise ArgumentError(
            "confidence is for a chain that dtmc.learn made from traces. This one's probabilities "
            "are taken as exact, so leave it out."
        )
    outcomes = tuple(Outcome.of(need.on(chain.space)) for need in needs)
    sure = with_confidence(cheapest, needs, confidence)
    return sure or ModelRepair("unknown", outcomes, confidence=confidence)


def any_options(bounds: Any, weights: Any) -> bool:
    limits = arguments.mapping(bounds, "bounds", '{"p": (0, 0.4)}')
    return bool(limits or arguments.mapping(weights, "weights", '{"p": 4}'))


class _Job:
    """Try for a quick proof, search, try harder for a proof, and have the result confirmed."""

    def __init__(self, dials: RepairVariables, cost: Cost, answers: Sequence[Answer]) -> None:
        self.dials, self.cost = dials, cost
        self.answers = {answer.need: answer for answer in answers}
        self.everything = dials.low[None], dials.high[None]

    def run(self) -> ModelRepair:
        gauges, hints = [], []
        for need, answer in self.answers.items():
            if need.bound.on_the_graph and answer.holds:  # a repair keeps the graph
                continue
            gauge = Constraint(self.dials, need)
            stuck = ~gauge.swayed & np.equal(answer.verdicts, False)
            if stuck.any():
                worst = min if need.direction > 0 else max
                return self._failed(need, worst(answer.values[stuck]))
            if need.bound.on_the_graph:
                return self._failed(need, self._limit(gauge))
            if gauge.swayed.any():
                gauges.append(gauge)
            if gauge.swayed.any() and self._in_doubt(need):
                # This is far quicker than a vain search.
                case = gauge.best_case(*self.everything, hasty=gauge.work() > 0.5)
                if case.surplus[0] < 0:
                    return self._failed(need, self._limit(gauge, case))
                if isinstance(self.dials, Transitions):
                    hints.append(case.choice[0])
        if any(one.contradicts(other) for one, other in permutations(self.answers, 2)):
            return self._failed()
        if gauges:
            return self._searched(gauges, hints)
        fix = self._confirmed(nearest_allowed(self.dials, self.cost))  # no dial bears on a bound
        return fix or self._failed(status="unknown")

    def _in_doubt(self, need: Requirement) -> bool:
        """Whether no allowed setting is yet known to meet this bound."""
        return not (self.answers[need].holds and self.dials.start_allowed)

    def _searched(self, gauges: Sequence[Constraint], hints: Sequence[Vector]) -> ModelRepair:
        search = MultiStart(gauges, self.cost)
        search.descend(search.home)
        if search.best.lack and conflict(gauges):
            return self._jointly(gauges)
        # With few dials, a short try at a proof comes before the search starts again.
        if len(search.home) <= FEW and (proved := self._branched(search, EFFORT / 3)):
            return proved
        search.restart(hints)
        if proved := self._branched(search, EFFORT):
            return proved
        if not search.best.lack:
            search.improve()
        fixes = filter(None, map(self._confirmed, search.offers()))
        return next(fixes, None) or self._failed(status="unknown")

    def _branched(self, search: MultiStart, effort: float) -> ModelRepair | None:
        """If the search has no repair yet: a proof that there is none, or else a lead for it."""
        if not (lack := search.best.lack):
            return None
        gauges = search.gauges
        finding = branch(gauges, self.cost, effort=effort, reached=-lack)
        if finding.surplus < 0 and len(gauges) == 1:
            return self._failed(gauges[0].need, finding.limit)
        if finding.surplus < 0:
            return self._jointly(gauges)
        if finding.setting is not None:
            search.descend(finding.setting.clip(*search.box))
        return None

    def _limit(self, gauge: Constraint, case: ParameterLifting | None = None) -> float:
        """The best value that the dials can approach, for a bound that they cannot meet."""
        case, b = case or gauge.best_case(*self.everything), gauge.need.bound.threshold
        touches = gauge.need.bound.on_the_graph and abs(case.value[0] - b) < 1e-13
        if touches or case.surplus[0] == np.inf:
            return b
        # Controllable transitions do choose apart, so with no steps to count the case is real.
        real = isinstance(self.dials, Transitions) and not gauge.steps and len(gauge.starts) == 1
        if real or gauge.work() > EFFORT / (3 if len(self.dials.start) <= FEW else 30):
            return case.value[0]
        finding = branch([gauge], self.cost, effort=EFFORT / 3 + 6 * gauge.work())
        return finding.limit if finding.surplus < np.inf else case.value[0]

    def _jointly(self, gauges: Sequence[Constraint]) -> ModelRepair:
        """No setting meets all the bounds. Say so of a single one, if that is true too."""
        for gauge in gauges:
            if self._in_doubt(gauge.need) and len(self.dials.start) <= FEW:
                alone = branch([gauge], self.cost, effort=EFFORT / 3)
                if alone.surplus < 0:
                    return self._failed(gauge.need, alone.limit)
        return self._failed()

    def _failed(
        self, need: Requirement | None = None, limit: float = 0, status: Status = "infeasible"
    ) -> ModelRepair:
        if np.isnan(limit):
            raise ArgumentError(NO_CHAIN)
        outcomes = (
            Outcome.of(answer, limit=float(limit) if it is need else None)
            for it, answer in self.answers.items()
        )
        return ModelRepair(status, tuple(outcomes))

    def _confirmed(self, setting: Vector) -> ModelRepair | None:
        """The repair, if it keeps every transition and the model checker accepts it."""
        try:
            chain = self.dials.turned(setting)
        except ModelError:  # the search ended outside the valid chains
            return None
        after = [need.on(chain.space) for need in self.answers]
        if chain.space.matrix.nnz != self.dials.P.nnz or not all(it.holds for it in after):
            return None
        outcomes = tuple(map(Outcome.of, self.answers.values(), after))
        cost = float(self.cost(setting))
        return ModelRepair("repaired", outcomes, chain, cost, self.dials, setting)
