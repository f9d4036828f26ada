"""Model repair on random chains, against a solver in fractions that shares no code with the kit."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from helpers import chain_oracle
from scipy.optimize import minimize

from kit.dtmc import MarkovChain
from kit.repair import repair_model
from kit.repair.model.constraint import Constraint
from kit.repair.model.variables import Transitions
from kit.repair.requirement import Requirement

N = 4  # states, before the one that wins and the one that loses
PLAYING, WIN = set(range(N)), {N}
REWARD = [1, 2, 0, 3, 0, 0]
ORACLES = {
    'P{} [F "win"]': lambda P: chain_oracle.until(P, PLAYING, WIN)[0],
    'P{} ["safe" U<=4 "win"]': lambda P: chain_oracle.bounded_until(P, {0, 1, 2}, WIN, 4)[0],
    'P{} [G !"win"]': lambda P: 1 - chain_oracle.until(P, PLAYING, WIN)[0],
    'R{} [F "over"]': lambda P: chain_oracle.total_reward(P, PLAYING, REWARD)[0],
    "R{} [C<=5]": lambda P: chain_oracle.cumulative_reward(P, REWARD, 5)[0],
    'S{} ["win"]': lambda P: chain_oracle.steady_state(P)[N],
}
CASES = pytest.mark.parametrize(("query", "seed"), list(product(ORACLES, range(4))))


class Problem:
    """A random game in which states 0 and 1 may each move some probability between two targets.

    For the steady state it starts again when it is over. `ending` scales the ways to end it.
    """

    def __init__(self, query, seed, ending=1.0):
        self.rng = rng = np.random.default_rng([seed, list(ORACLES).index(query)])
        self.query = query
        P = np.zeros((N + 2, N + 2))
        P[:N] = rng.dirichlet(np.full(N + 2, 2), N)
        P[:N, N:] *= ending
        P[[N, N + 1], [0, 0] if query[0] == "S" else [N, N + 1]] = 1
        self.P = P / P.sum(axis=1, keepdims=True)
        ends = N if ending == 1 else 2
        self.pairs = [(0, 1), (0, ends), (1, 0), (1, ends + 1)]
        self.start = np.array([self.P[pair] for pair in self.pairs])
        labels = {"win": [N], "over": [N, N + 1], "safe": [0, 1, 2]}
        rewards = {"r": dict(enumerate(REWARD))}
        self.chain = MarkovChain.from_matrix(self.P, initial=0, labels=labels, rewards=rewards)
        # Each state's first transition may gain from `low` to `high`, at the cost of its second.
        self.low, self.high = -0.9 * self.start[::2], 0.9 * self.start[1::2]
        self.bounds = {
            pair: (self.P[pair] + low, self.P[pair] + high)
            for pair, low, high in zip(self.pairs[::2], self.low, self.high, strict=True)
        }

    def value(self, shifts=(0, 0)):
        P = chain_oracle.exact(self.P.tolist())
        for (s, t), (_, u), shift in zip(self.pairs[::2], self.pairs[1::2], shifts, strict=True):
            P[s][t] += Fraction(shift)
            P[s][u] -= Fraction(shift)
        return ORACLES[self.query](P)

    def grid(self):
        return list(product(*np.linspace(self.low, self.high, 5).T))

    def repair(self, sign, threshold):
        formula = self.query.format(f"{'>' if sign > 0 else '<'}{threshold}")
        return repair_model(self.chain, formula, controllable=self.pairs, bounds=self.bounds)


@CASES
@pytest.mark.parametrize("ending", [1, 1e-20])
def test_the_slack_and_its_gradient(query, seed, ending):
    """With a rare ending, the states' values are equal as floats, but the slopes are not 0."""
    problem = Problem(query, seed, ending)
    threshold = 0.5 if query[0] != "R" else 1
    (requirement,) = Requirement.read_all(query.format(f">{threshold}"), problem.chain.space)
    variables = Transitions(problem.chain, problem.pairs, None)
    constraint = Constraint(variables, requirement)
    (slack,), (gradient,) = constraint.with_gradient(variables.start, np.arange(1))

    value, h = problem.value(), Fraction(1, 10**40)
    rest = 1 if query[0] == "R" else 1 - value
    assert slack == pytest.approx(np.log(float(value / rest)), abs=1e-9)
    slopes = [float((problem.value(step) - value) / h / value / rest) for step in [(h, 0), (0, h)]]
    by_pair = np.array([gradient[variables.names.index(pair)] for pair in problem.pairs])
    assert by_pair[::2] - by_pair[1::2] == pytest.approx(slopes, rel=1e-7, abs=1e-12)


@CASES
def test_a_repaired_chain_meets_its_bound_at_the_least_cost(query, seed):
    problem, sign = Problem(query, seed), (-1) ** seed
    before = problem.value()
    best = max(problem.grid(), key=lambda shifts: sign * problem.value(shifts))
    threshold = float(before + problem.rng.uniform(0.1, 0.9) * (problem.value(best) - before))
    fix = problem.repair(sign, threshold)
    assert fix.status == "repaired"

    P = fix.chain.space.matrix.toarray()
    after = ORACLES[query](chain_oracle.exact(P.tolist()))
    assert sign * after > sign * Fraction(str(threshold))
    assert (fix.before, fix.after) == pytest.approx((float(before), float(after)), rel=1e-9)
    assert ((P > 0) == (problem.P > 0)).all()
    assert set(map(tuple, np.argwhere(abs(P - problem.P) > 1e-12).tolist())) <= set(problem.pairs)
    assert fix.cost == pytest.approx(((P - problem.P) ** 2).sum(), rel=1e-9)

    cheapest = minimize(
        lambda shifts: 2 * shifts @ shifts,
        best,
        bounds=list(zip(problem.low, problem.high, strict=True)),
        constraints={"type": "ineq", "fun": lambda v: sign * (float(problem.value(v)) - threshold)},
        options={"ftol": 1e-12},
    )
    assert cheapest.success
    assert fix.cost <= cheapest.fun * (1 + 1e-3)


@CASES
def test_no_chain_passes_the_limit_of_an_infeasible_bound(query, seed):
    problem, sign = Problem(query, seed), (-1) ** seed
    best = float(sign * max(sign * problem.value(shifts) for shifts in problem.grid()))
    scale = best if query[0] == "R" else min(best, 1 - best)
    fix = problem.repair(sign, best + sign * 0.2 * scale)
    assert fix.status == "infeasible"
    assert sign * fix.limit >= sign * best - 1e-12
    if "<=" not in query and query[0] != "S":  # some corner is best, and the grid has them all
        assert fix.limit == pytest.approx(best, rel=1e-9)
