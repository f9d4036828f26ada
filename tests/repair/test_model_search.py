"""Model repair against brute force on small chains, and against closed forms on large ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import brentq

from kit import KitError, expr
from kit.dtmc import MarkovChain
from kit.formats.files import parse_prism
from kit.markov import exact_arithmetic
from kit.repair import repair_model
from kit.repair.model import adjoint_gradient
from kit.repair.model.infeasibility.interval_arithmetic import Interval
from kit.repair.model.optimisers import multistart

CURVES = ["p", "q - p", "p * q", "p^2 - q^3", "p * (q - 0.5) * (p + 0.4)", "q / (2 + p)"]


def winning(P, steps):
    """From state 0 of each matrix in a stack, whose last two states win and lose."""
    if steps:
        return np.linalg.matrix_power(P, steps)[:, 0, -2]
    return np.linalg.solve(np.eye(P.shape[1] - 2) - P[:, :-2, :-2], P[:, :-2, -2:])[:, 0, 0]


@pytest.mark.parametrize("seed", range(16))
def test_no_point_of_a_curved_plane_beats_the_repair_or_the_proof(seed):
    rng = np.random.default_rng(seed)
    base = np.r_[rng.dirichlet(np.ones(5) * 2, 3), np.eye(5)[3:]]
    rows = {s: {t: p for t, p in enumerate(row) if p} for s, row in enumerate(base.tolist())}
    p, q = np.reshape(np.meshgrid(*[np.linspace(-1, 1, 151)] * 2), (2, -1))
    P = np.tile(base, (len(p), 1, 1))
    for s in range(3):
        curve = f"0.3 * ({rng.choice(CURVES)})"
        for t, sign in zip((3, int(rng.choice([0, 1, 2, 4]))), "+-", strict=True):
            rows[s][t] = f"{rows[s][t]} {sign} {curve}"
            P[:, s, t] = eval(rows[s][t].replace("^", "**"))
    chain = MarkovChain(rows, initial=0, labels={"w": [3]}, parameters={"p": 0, "q": 0})
    feasible = allowed = (P[:, :3] > 0).all(axis=(1, 2))
    formulas, extremes = [], []
    for steps in rng.permutation([0, 3])[: 1 + seed % 2].tolist():
        sign, now = rng.choice([-1, 1]), winning(base[None], steps)[0]
        x = np.where(allowed, winning(P, steps), now)
        extremes.append(sign * max(sign * x))
        b = np.clip(now + rng.choice([0.3, 0.7, 0.95, 1.3]) * (extremes[-1] - now), 1e-3, 0.999)
        feasible = feasible & (sign * x > sign * b)
        formulas.append(f'P{">" if sign > 0 else "<"}{b} [F{f"<={steps}" * bool(steps)} "w"]')
    power, weight = 1 + seed // 2 % 2, rng.uniform(0.3, 3)
    options = {"cost": ["absolute", "squared"][power - 1], "weights": {"p": weight}}
    fix = repair_model(chain, formulas, bounds=dict.fromkeys("pq", (-1, 1)), **options)

    cheapest = (weight * abs(p) ** power + abs(q) ** power)[feasible].min(initial=np.inf)
    assert fix.status != "unknown"
    assert (fix.cost if fix.chain else np.inf) <= cheapest + 1e-6
    if fix.limit is not None and len(formulas) == 1:
        assert 0 <= sign * (fix.limit - extremes[0]) + 1e-12 < 0.02


@given(st.sampled_from([*CURVES, "1 / (p - q)", "(p - 1)^2 / q^2"]), st.integers(0, 10**6))
def test_an_interval_holds_every_value(curve, seed):
    rng, tree = np.random.default_rng(seed), expr.parse(curve)
    box = np.sort([rng.choice([-3, -1, 0, 0.5, 1, 2], 2, replace=False) for _ in "pq"])
    found = expr.evaluate(tree, {"p": Interval(*box[0]), "q": Interval(*box[1])}, number=Interval)
    values = expr.evaluate(tree, dict(zip("pq", rng.uniform(*box.T, (50, 2)).T, strict=True)))
    assert found.low <= values.min() <= values.max() <= found.high


def tangled(rng, n):
    P = np.r_[rng.dirichlet(np.ones(n + 2), n), np.eye(n + 2)[n:]]
    chain = MarkovChain.from_matrix(P, initial=0, labels={"w": [n], "l": [n + 1]})
    return chain, [(s, t) for s in range(3) for t in range(n + 2)]


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_ccsa_agrees_with_slsqp(seed):
    chain, free = tangled(rng := np.random.default_rng(seed), 6)
    early, ever = (chain.check(f"P=? [{path}]").value for path in ('F<=2 "l"', 'F "w"'))
    formulas = [f'P>{ever + 0.08} [F "w"]', f'P>{early - 0.01} [F<=2 "l"]']
    options = {"controllable": free, "weights": dict(zip(free, rng.uniform(1, 3, 24), strict=True))}
    dense = repair_model(chain, formulas, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(multistart, "FEW", 0)
        assert repair_model(chain, formulas, **options).cost == pytest.approx(dense.cost, rel=1e-5)


@pytest.mark.parametrize("lose", ['F "l"', 'F<=9 "l"'])
def test_winning_and_losing_cannot_both_be_likely(lose):
    chain, free = tangled(np.random.default_rng(0), 20)
    for b, status in (0.41, "infeasible"), (0.39, "repaired"):
        formulas = ['P>0.6 [F "w"]', f"P>{b} [{lose}]"]
        assert repair_model(chain, formulas, controllable=free).status == status


def test_a_window_that_outlasts_every_path_changes_nothing(car):
    endless, long = (repair_model(car, f'P>0.8 [F{w} "reducedSpeed"]') for w in ("", "<=100000"))
    assert long.parameters == pytest.approx(endless.parameters, abs=1e-5)


def test_a_long_window_is_worked_from_checkpoints(monkeypatch):
    chain, free = tangled(np.random.default_rng(0), 6)
    whole = repair_model(chain, 'P>0.7 [F[2,9] "w"]', controllable=free)
    monkeypatch.setattr(adjoint_gradient, "HISTORY", 60)
    assert repair_model(chain, whole.formula, controllable=free).changes == whole.changes
    monkeypatch.setattr(adjoint_gradient, "MAX_WORK", 60)
    with pytest.raises(KitError, match="Shorten the window"):
        repair_model(chain, whole.formula, controllable=free)


def test_a_thousand_parameters_share_the_work():
    n = 1000
    rows = {i: {i + 1: f"p{i}", "l": f"1 - p{i}"} for i in range(n)} | {n: {n: 1}, "l": {"l": 1}}
    start = {f"p{i}": 0.99 for i in range(n)}
    chain = MarkovChain(rows, initial=0, labels={"w": [n]}, parameters=start)
    fix = repair_model(chain, 'P>0.5 [F "w"]')
    assert list(fix.parameters.values()) == pytest.approx([0.5 ** (1 / n)] * n, abs=1e-7)


def test_one_wide_row_matches_the_projection_and_the_greedy_answer():
    n = 500
    x = np.linspace(0.001, 0.999, n)
    rows = {i: {"w": x[i], "l": 1 - x[i]} for i in range(n)} | {"w": {"w": 1}, "l": {"l": 1}}
    chain = MarkovChain(
        rows | {"s": dict.fromkeys(range(n), 1 / n)}, initial="s", labels={"w": "w"}
    )
    free = [("s", i) for i in range(n)]
    fix = repair_model(chain, 'P>0.6 [F "w"]', controllable=free)
    assert fix.cost == pytest.approx(0.1**2 / (n * x.var()), rel=1e-4)
    gain = np.sum(x[-1] - x[:100]) / n  # from moving the hundred worst to the best
    fix = repair_model(chain, f'P>{0.5 + gain} [F "w"]', controllable=free, cost="absolute")
    assert fix.cost == pytest.approx(2 * 100 / n, rel=1e-4)


def walk(up):
    """A birth-death chain that starts in the middle, and wins at the top."""
    n, s = len(up), np.arange(len(up))
    where = np.r_[s, s, n, n + 1], np.r_[s + 1, n + 1, s[:-1], n, n + 1]
    P = sparse.csr_array((np.r_[up, 1 - up, 1, 1], where))
    free = [(i, j) for i in range(5, n - 1, 10) for j in (i - 1, i + 1)]
    return MarkovChain.from_matrix(P, initial=n // 2, labels={"w": [n]}), free


def ruin(up):
    """Its probability of winning, and the slope of that in each of `up`."""
    terms = np.exp(np.r_[0, np.cumsum(np.log((1 - up) / up))])
    below = np.arange(len(terms)) <= len(up) // 2
    probability = terms[below].sum() / terms.sum()
    later = np.cumsum((terms * (probability - below))[::-1])[::-1][1:]
    return probability, later / terms.sum() / (up * (1 - up))


def test_a_walk_with_a_deep_well_is_repaired_along_its_true_slopes():
    up = np.r_[np.full(200, 0.6), np.full(200, 0.4)]  # it stays for about 10³⁵ steps
    chain, free = walk(up)
    fix = repair_model(chain, 'P>0.8 [F "w"]', controllable=free)
    moves = np.zeros(len(up))
    moves[5::10] = [fix.changes[i, i + 1] for i in range(5, len(up), 10)]
    probability, slopes = ruin(up + moves)
    assert probability == pytest.approx(0.8, abs=1e-6)
    assert moves[5::10] / moves[5] == pytest.approx(slopes[5::10] / slopes[5], rel=1e-2)


@pytest.mark.parametrize(("p", "relation"), [(0.6, "<"), (0.4, ">")])
def test_a_probability_that_rounds_to_0_or_1_is_not_taken_to_be_fixed(p, relation):
    chain, free = walk(up := np.full(600, p))
    assert repair_model(chain, f'P{relation}0.5 [F "w"]', controllable=free).status == "repaired"
    bounds = dict.fromkeys(free, (0.35, 0.65))
    fix = repair_model(chain, f'P{relation}0.5 [F "w"]', controllable=free, bounds=bounds)
    up[5::10] = 0.35 if relation == "<" else 0.65
    assert (fix.status, fix.limit) == ("infeasible", pytest.approx(ruin(up)[0], rel=1e-6, abs=0))


def test_one_state_can_hold_back_a_long_drift():
    chain, _ = walk(up := np.full(120, 0.3))
    fix = repair_model(chain, 'P>0.5 [F "w"]', controllable=[(59, 58), (59, 60)])
    odds = fix.chain.transitions[59][58] / fix.chain.transitions[59][60]
    assert 0 < odds < 1e-20
    terms = np.cumprod(np.r_[1, np.where(np.arange(120) == 59, odds, (1 - up) / up)])
    assert terms[:61].sum() / terms.sum() > 0.5


def test_a_prism_model_with_a_parameter():
    text = """dtmc const double p; module m k : [0..2000];
    [] k < 2000 -> p : (k' = k + 1) + 1 - p : true; endmodule rewards true : 1; endrewards"""
    counter = parse_prism(text, parameters={"p": 0.5})
    assert repair_model(counter, "R<2500 [F k=2000]").parameters["p"] == pytest.approx(0.8, 1e-5)
    p = brentq(lambda p: 3 * p**2 - 2 * p**3 - 0.9, 0, 1)
    assert repair_model(counter, "P>0.9 [F<=3 k=2]").parameters["p"] == pytest.approx(p, 1e-5)


def test_the_margin_widens_until_the_model_checker_can_call_the_bound(monkeypatch):
    monkeypatch.setattr(exact_arithmetic, "MAX_TRANSITIONS", 0)  # as on a very large chain
    chain, _ = walk(np.full(2, 0.5))
    fix = repair_model(chain, 'P>0.9999 [F "w"]', controllable=[(1, 0), (1, 2)])
    up = fix.chain.transitions[1][2]
    assert 0.9999 + 1e-9 < up / (1 - (1 - up) / 2) < 0.9999 + 1e-6
