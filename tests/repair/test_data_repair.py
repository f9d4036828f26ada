import copy
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from helpers.data_repair_oracle import (
    AVOID,
    GOAL,
    LABELS,
    OracleBound,
    choices,
    deadlocks,
    random_case,
)
from scipy.optimize import minimize

from kit import catalog, dtmc
from kit.errors import ArgumentError, FormulaError, ModelError
from kit.repair import repair_data

SLOW, BRISK = {"slow": ["S4"]}, 'P<0.1 [F "slow"]'
CAR = catalog.car_traces()


def rest(traces, fix):
    gone = set(fix.dropped)
    return [trace for i, trace in enumerate(traces) if i not in gone]


def test_the_car_needs_908_traces_dropped():
    traces = [list(trace) for trace in CAR]
    untouched = copy.deepcopy(traces)
    fix = repair_data(traces, BRISK, labels=SLOW)
    assert (fix.status, len(set(fix.dropped)), len(fix.dropped)) == ("repaired", 908, 908)
    assert fix.fewest is True
    assert all(traces[i][-1] == "S4" for i in fix.dropped)
    assert fix.after == pytest.approx(909 / 9092, rel=1e-12)
    assert fix.kinds == Counter(CAR[i] for i in fix.dropped)
    assert traces == untouched

    old, new = dtmc.learn(CAR).transitions, dtmc.learn(rest(CAR, fix)).transitions
    assert fix.chain.transitions == new
    moved = {(s, t): new[s][t] - p for s in old for t, p in old[s].items() if p < 1}
    assert dict(fix.changes) == pytest.approx(moved)
    assert fix.epsilon == pytest.approx(max(moved.values()))


@pytest.mark.parametrize("safe", [0, 500])
def test_the_cars_relaxed_weights_match_the_closed_form(safe):
    """9 · (1,817 − x) = 8,183 fixes the weight x that must go, and an equal split is cheapest."""
    slow = [i for i, trace in enumerate(CAR) if "S4" in trace]
    fix = repair_data(CAR, BRISK, labels=SLOW, protected=slow[:safe])
    d, expected = (1817 - 8183 / 9) / (1817 - safe), np.ones(len(CAR))
    expected[slow[safe:]] = 1 - d
    assert fix.relaxed.weights == pytest.approx(expected, rel=1e-6)
    assert fix.relaxed.cost == pytest.approx((1817 - safe) * d**2, rel=1e-6)
    assert fix.relaxed.chain.check(BRISK)
    assert len(fix.dropped) == 908
    assert not set(fix.dropped) & set(slow[:safe])


def test_too_much_protection_is_infeasible_and_gives_the_best_that_can_be_done():
    fix = repair_data(CAR, BRISK, labels=SLOW, protected=lambda trace: "S2" in trace)
    assert (fix.status, fix.chain, fix.relaxed, fix.dropped) == ("infeasible", None, None, ())
    assert fix.limit == pytest.approx(1372 / (1372 + 8183))
    assert "0.14359" in repr(fix)


@pytest.mark.parametrize(
    ("bound", "dropped"),
    [("<=0.1", 100), ("<0.1", 101), (">=0.5", 700), ("<=0", 200), (">=1", 900)],
)
def test_a_repair_that_lands_on_the_bound_respects_its_strictness(bound, dropped):
    traces = [["S0", "S4"]] * 200 + [["S0", "S5"]] * 900
    fix = repair_data(traces, f'P{bound} [F "slow"]', labels=SLOW)
    assert (len(fix.dropped), fix.fewest) == (dropped, True)
    assert fix.relaxed.chain.check(fix.formula)


def test_data_that_already_satisfy_the_property_are_kept():
    fix = repair_data(CAR, 'P<0.2 [F "slow"]', labels=SLOW)
    assert (fix.status, fix.dropped, fix.relaxed.cost, fix.epsilon) == ("satisfied", (), 0, 0)


def test_several_bounds_at_once():
    labels = SLOW | {"left": ["S5"]}
    fix = repair_data(CAR, [BRISK, 'P<=0.4 [F "left"]'], labels=labels)
    # The 3,528 that end on the right all stay, and must be just over half of what is kept.
    best = max(
        slow + left
        for slow in range(690, 720)
        for left in range(2800, 2840)
        if 10 * slow < (total := 3528 + slow + left) and 5 * left <= 2 * total
    )
    assert (len(fix.dropped), fix.fewest) == (10_000 - 3528 - best, True)
    clash = repair_data(CAR, [BRISK, 'P>0.3 [F "slow"]'], labels=SLOW)
    assert (clash.status, clash.limit) == ("infeasible", None)


def test_infeasible_is_said_with_a_proof():
    traces = [["S0", f"a{i}", "S4"] for i in range(100)]
    for formula, limit in (
        ('P<0.9 [F "slow"]', 1),
        ('P>0.1 [G !"slow"]', 0),
        ('P>0.1 [F<=1 "slow"]', 0),
        ('P<0.9 [F<=5 "slow"]', 1),
    ):
        fix = repair_data(traces, formula, labels=SLOW)
        assert (fix.status, fix.limit) == ("infeasible", limit)


def test_a_state_is_not_made_final_by_dropping_all_that_leave_it():
    """Keeping only the drive that was cut short would say that a car in S3 never slows down."""
    cut = [("S0", "S3", "S4")] * 5 + [("S0", "S3")] * 20
    assert dtmc.learn([*cut[5:], ("S4",)], labels=SLOW, initial="S0").check(BRISK)
    fix = repair_data(cut, BRISK, labels=SLOW)
    assert fix.status == "infeasible"
    assert "not allowed" in repr(fix)
    fix = repair_data([*cut, *[("S0", "S5")] * 30], BRISK, labels=SLOW)
    assert (len(fix.dropped), fix.fewest) == (22, True)
    assert fix.chain.transitions["S3"] == {"S4": 1}


def test_a_state_that_the_property_never_steps_out_of_may_lose_its_exits():
    traces = [("S0", "S4", "S1", "S5"), ("S0", "S1")]
    fix = repair_data(traces, 'P<0.1 [X "slow"]', labels=SLOW)
    assert fix.dropped == (0,)
    assert "S1" in fix.chain.unobserved
    assert "No kept trace leaves 'S4', 'S1'" in repr(fix)


def test_many_distinct_traces_match_the_closed_form():
    """When every trace ends in a final state, the chain's answer is the share that ends in each."""
    rng = np.random.default_rng(1)
    traces = [[0, *rng.integers(0, 8, 6).tolist(), "S4" if i < 900 else "S5"] for i in range(3000)]
    fix = repair_data(traces, 'P<0.2 [F "slow"]', labels=SLOW)
    assert len(fix.dropped) == next(k for k in range(900) if 5 * (900 - k) < 3000 - k)
    assert fix.fewest
    assert ["S4", "100.0%", f"{(900 - 376) / (3000 - 376):.1%}"] in map(
        str.split, repr(fix).split("\n")
    )


@pytest.mark.parametrize("path", ['F<=10 "bad"', '!"good" U "bad"'])
def test_walks_that_are_cut_short_lose_fewer_than_by_dropping_the_bad_ones_in_turn(path):
    rng = np.random.default_rng(2)
    traces = [(0, *rng.integers(0, 30, rng.integers(5, 31)).tolist()) for _ in range(3000)]
    labels = {"bad": [1], "good": [2]}
    level = 0.5 * dtmc.learn(traces, labels=labels).check(f"P=? [{path}]").value
    fix = repair_data(traces, formula := f"P<{level:.3f} [{path}]", labels=labels)
    assert dtmc.learn(rest(traces, fix), labels=labels).check(formula)
    assert not fix.fewest
    assert fix.relaxed.cost < len(fix.dropped)
    worst_first = sorted(traces, key=lambda trace: -trace.count(1))
    assert not dtmc.learn(worst_first[len(fix.dropped) :], labels=labels).check(formula)


def test_a_state_that_every_walk_would_reach_in_the_end_is_cut_off():
    """The probability is 1 until the last trace that enters it goes, so gradients show nothing."""
    rng = np.random.default_rng(3)
    traces = [(0, *rng.integers(0, 30, 10).tolist()) for _ in range(2000)]
    fix = repair_data(traces, 'P<0.5 [F "bad"]', labels={"bad": [1]})
    assert fix.dropped == tuple(i for i, trace in enumerate(traces) if 1 in trace)


def test_traces_that_come_back_to_the_start_count_for_neither_side():
    traces = [("S0", "S1", "S0")] * 900 + [("S0", "S1", "S4")] * 500 + [("S0", "S5")] * 901
    fix = repair_data(traces, BRISK, labels=SLOW)
    assert (len(fix.dropped), fix.fewest) == (400, True)
    assert repair_data(traces[:1400], BRISK, labels=SLOW).dropped == tuple(range(900, 1400))


@pytest.mark.parametrize("seed", range(80))
def test_small_repairs_match_brute_force(seed):
    traces, bounds, protected = random_case(np.random.default_rng(seed), kinds=6)
    fix = repair_data(traces, list(map(str, bounds)), labels=LABELS, protected=protected)
    kinds, keeps = choices(traces, protected)
    working = [kept for kept in keeps if all(bound.met(kinds, kept) for bound in bounds)]
    allowed = [kept for kept in working if not deadlocks(kinds, kept)]
    if fix.chain is None:
        assert (fix.status, allowed) == ("infeasible", [])
        if len(bounds) == 1:
            probabilities = [
                bounds[0].probability(kinds, kept) for kept in keeps if not deadlocks(kinds, kept)
            ]
            sign = 1 if ">" in bounds[0].relation else -1
            assert sign * fix.limit >= max(sign * np.array(probabilities)) - 1e-9
            assert min(abs(bounds[0].probability(kinds, kept) - fix.limit) for kept in keeps) < 1e-9
        return
    kept = [i not in fix.dropped for i in range(len(traces))]
    assert fix.fewest
    assert sum(kept) >= max(map(sum, allowed), default=0)
    for weights in kept, fix.relaxed.weights:
        assert all(weights[i] == 1 for i in protected)
        assert all(bound.met(traces, weights) for bound in bounds)
    # A state may lose its exits only if the verdict is the same wherever it might lead.
    for state in deadlocks(traces, kept):
        for target in 0, AVOID, GOAL:
            assert all(bound.met([*traces, (state, target)], [*kept, 1]) for bound in bounds)


def test_large_counts_with_a_window_match_brute_force():
    kinds, bound = (
        [(0, 0, 1, GOAL), (0, 1, 1, AVOID), (0, GOAL)],
        OracleBound('F<=4 "goal"', "<", 0.45),
    )
    a, b, c = np.meshgrid(np.arange(91), np.arange(61), np.arange(71), indexing="ij", sparse=True)
    x0 = x1 = 0
    for _ in range(4):
        x0, x1 = (
            (a * x0 + (a + b) * x1 + c) / (2 * a + b + c + 1e-99),
            (b * x1 + a) / (a + 2 * b + 1e-99),
        )
    most = (a + b + c)[x0 < 0.45].max()
    fix = repair_data(
        [kinds[0]] * 90 + [kinds[1]] * 60 + [kinds[2]] * 70, str(bound), labels=LABELS
    )
    assert (len(fix.dropped), fix.fewest) == (220 - most, True)


@pytest.mark.parametrize("seed", range(12))
def test_relaxed_weights_match_a_general_optimiser_with_a_variable_for_each_trace(seed):
    rng = np.random.default_rng(seed)
    traces, (asked, *_), _ = random_case(rng, kinds=9)
    bound = OracleBound(
        asked.path, "<", round(0.95 * asked.probability(traces, np.ones(len(traces))), 4)
    )
    found = minimize(
        lambda d: d @ d,
        np.zeros(len(traces)),
        method="SLSQP",
        bounds=[(0, 0.999)] * len(traces),
        constraints={
            "type": "ineq",
            "fun": lambda d: bound.threshold - bound.probability(traces, 1 - d),
        },
        options={"ftol": 1e-12, "maxiter": 60},
    )
    relaxed = repair_data(traces, str(bound), labels=LABELS).relaxed
    if found.success and bound.threshold:
        assert relaxed.cost <= found.fun * (1 + 1e-4)
    if relaxed:
        assert relaxed.cost == pytest.approx(((1 - relaxed.weights) ** 2).sum())
        assert bound.probability(traces, relaxed.weights) == pytest.approx(
            relaxed.outcomes[0].after
        )


def test_traces_that_start_elsewhere_and_rewards_are_passed_on():
    traces = [("a", "b", "S4")] * 3 + [("b", "S5")] * 2 + [("a", "S5")] * 2
    fix = repair_data(traces, 'P<0.3 [F "slow"]', labels=SLOW, initial="a", rewards={"fuel": 2})
    assert fix.dropped == (2,)
    leaves_a = sum(step == ("a", "b") for trace in rest(traces, fix) for step in pairwise(trace))
    assert fix.after == leaves_a / 4 * 2 / 4
    assert fix.chain.check("R=? [C<=3]").value == pytest.approx(6)


def test_names_stay_text_in_a_notebook():
    traces = [("<b>", "<i>")] * 3 + [("<b>", "ok")]
    fix = repair_data(traces, 'P<0.6 [F "x"]', labels={"x": ["<i>"]})
    for html in fix._repr_html_(), fix.relaxed._repr_html_():
        assert "&lt;b&gt; → &lt;i&gt;" in html
        assert "<b>" not in html


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"protected": [4]}, ArgumentError, "numbered from 0 to 3"),
        ({"protected": [-1]}, ArgumentError, "holds -1"),
        ({"protected": [True, False, True, False]}, ArgumentError, "must list positions"),
        ({"protected": [("S0", "S4"), ("S0",)]}, ArgumentError, "must list positions"),
        ({"protected": 2}, ArgumentError, "must list positions"),
        ({"formula": []}, ArgumentError, "list"),
        ({"formula": 0.1}, ArgumentError, "list"),
        ({"formula": 'P=? [F "slow"]'}, FormulaError, "bound"),
        ({"formula": 'R<1 [F "slow"]', "rewards": {"steps": 1}}, FormulaError, "probability"),
        ({"formula": 'P<0.1 [F P>0 [X "slow"]]'}, FormulaError, "no other P"),
        ({"formula": 'P<0.1 [F "slo"]'}, FormulaError, "Did you mean 'slow'"),
        ({"labels": {"slow": ["s4"]}}, ModelError, "Did you mean 'S4'"),
    ],
)
def test_a_mistake_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        repair_data(
            [("S0", "S4"), ("S0", "S5")] * 2, **{"formula": BRISK, "labels": SLOW} | changes
        )
