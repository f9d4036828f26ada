"""What the repairs may claim from a few traces, and the outcomes that they may not hide."""

from itertools import count

import numpy as np
import pytest
from helpers.data_repair_oracle import AVOID, GOAL, LABELS, choices, random_case
from scipy.stats import binom, binomtest

from kit import catalog, dtmc
from kit.errors import ArgumentError
from kit.repair import pipeline, repair_data, repair_model

CAR, SLOW, BRISK = catalog.car_traces(), {"slow": ["S4"]}, 'P<0.1 [F "slow"]'
STOP, CRASH = ("go", "stop"), ("go", "crash")
DRIVES, HAZARD = [STOP] * 95 + [CRASH] * 5, {"crash": ["crash"]}
RARELY = 'P<0.001 [F "crash"]'


def upper_end(k, n, confidence):
    return binomtest(k, n).proportion_ci(confidence).high


@pytest.mark.parametrize("function", [pipeline, repair_data])
def test_three_good_traces_are_too_few_to_tell(function):
    run = function([["go", "ok"]] * 3, 'P>0.999999 [F "ok"]', labels={"ok": ["ok"]})
    assert run.status == "unknown"
    assert run.chain is run.learned
    for report in repr(run), run._repr_html_():
        assert "3 traces" in report
        assert "[0.292, 1]" in report
        assert "too few traces to tell" in report
        assert "✓" not in report


@pytest.mark.parametrize("function", [pipeline, repair_data])
@pytest.mark.parametrize("confidence", [None, 0.99])
def test_satisfied_starts_at_just_the_number_of_traces_that_shows_it(function, confidence):
    enough = next(n for n in count(1) if upper_end(0, n, confidence or 0.95) < 0.05)
    options = {"labels": {"crash": []}, "confidence": confidence}
    runs = [function([STOP] * n, 'P<0.05 [F "crash"]', **options) for n in (enough - 1, enough)]
    assert [run.status for run in runs] == ["unknown", "satisfied"]
    assert (runs[0].chain is None) == (confidence is not None)


def test_a_model_repair_is_satisfied_only_if_the_traces_show_the_bound():
    few = dtmc.learn([["go", "ok"]] * 3, labels={"ok": ["ok"]})
    fix = repair_model(few, 'P>0.999999 [F "ok"]')
    assert (fix.status, fix.chain, fix.cost) == ("unknown", few, 0)
    assert "needs no repair, but it may be wrong" in repr(fix)

    chain, controllable = dtmc.learn(DRIVES, labels=HAZARD), [STOP, CRASH]
    for bound, status in ('P<0.06 [F "crash"]', "unknown"), ('P<0.2 [F "crash"]', "satisfied"):
        assert repair_model(chain, bound, controllable=controllable).status == status
        run = pipeline(DRIVES, bound, labels=HAZARD, controllable=controllable)
        assert (run.status, run.outcome) == (status, "no change")


def test_every_bound_must_be_shown():
    assert pipeline(DRIVES, 'P<0.2 [F "crash"]', labels=HAZARD).status == "satisfied"
    for doubtful in 'P>0.04 [F "crash"]', 'S<0.2 ["crash"]':
        run = pipeline(DRIVES, ['P<0.2 [F "crash"]', doubtful], labels=HAZARD)
        assert (run.status, run.outcome) == ("unknown", "no change")


def test_a_false_bound_is_seldom_called_satisfied():
    """The chance of a crash is 0.06 / 0.5, just past the bound. Many recordings stop early."""
    rows = {"go": {"go": 0.5, "stop": 0.44, "crash": 0.06}, "stop": {"stop": 1}}
    truth = dtmc.MarkovChain(rows | {"crash": {"crash": 1}}, initial="go")
    passed = satisfied = 0
    for seed in range(100):
        traces = truth.simulate(2, runs=60, rng=seed)
        labels = {"crash": list({"crash"} & {trace[-1] for trace in traces})}
        run = pipeline(traces, 'P<0.119 [F "crash"]', labels=labels, protected=range(60))
        passed += bool(run.checks[0])
        satisfied += run.status == "satisfied"
    assert passed > 30
    assert satisfied <= binom.ppf(0.99, 100, 0.025)


def test_the_pipeline_does_not_drop_every_crash_unless_asked():
    run = pipeline(DRIVES, RARELY, labels=HAZARD)
    assert (run.status, run.chain, run.data.dropped) == ("infeasible", None, ())
    assert run.data.limit == pytest.approx(1 / 96)
    assert "keep_outcomes=False" in repr(run)
    assert "✓" not in repr(run)
    asked = pipeline(DRIVES, RARELY, labels=HAZARD, keep_outcomes=False)
    for fix in asked.data, repair_data(DRIVES, RARELY, labels=HAZARD):
        assert (fix.dropped, fix.erased) == (tuple(range(95, 100)), ("'crash'",))
        assert "makes 'crash' impossible" in repr(fix)


@pytest.mark.parametrize(
    ("traces", "formula"),
    [
        (DRIVES, 'P>0.999 [F "stop"]'),  # the hazard has no label
        ([STOP] * 95 + [("go", "skid", "stop")] * 5, 'P>=1 [G !"skid"]'),  # nor is it final
        ([STOP] * 95 + [("go", "go", "stop")] * 5, 'P>0.999 [F<=1 "stop"]'),  # nor a state at all
        ([STOP] * 95 + [("go", "a"), ("a", "crash")] * 5, 'P>0.999 [F "stop"]'),  # nor in one trace
    ],
)
def test_nor_does_it_hide_an_outcome_of_any_other_sort(traces, formula):
    labels = {"stop": ["stop"], "skid": ["skid"] if "skid" in formula else []}
    options = {"labels": labels, "initial": "go"}
    assert pipeline(traces, formula, **options).chain is None
    assert pipeline(traces, formula, keep_outcomes=False, **options).data.erased


def test_a_rare_hazard_keeps_a_trace_where_a_common_one_can_bear_the_loss():
    traces = [STOP] * 900 + [CRASH] * 99 + [("go", "fire")]
    options = {"formula": 'P<0.01 [F "bad"]', "labels": {"bad": ["crash", "fire"]}}
    plain, run = repair_data(traces, **options), pipeline(traces, **options)
    assert plain.erased == ("'fire'",)
    assert (len(run.data.dropped), run.data.fewest) == (91, True)  # 9 / 909 < 0.01 < 10 / 910
    assert run.chain.transitions["go"]["fire"] == pytest.approx(1 / 909)


@pytest.mark.parametrize("seed", range(25))
def test_keeping_outcomes_leaves_each_deciding_state_a_trace_and_claims_no_false_proof(seed):
    traces, _, _ = random_case(np.random.default_rng(seed), kinds=5)
    traces = [t[: min(i for i, s in enumerate((*t, GOAL)) if s >= AVOID) + 1] for t in traces]
    traces = [trace for trace in traces if trace[-1] >= AVOID]
    bound = (0.15, 0.3, 0.45)[seed % 3]
    fix = repair_data(traces, f'P<{bound} [F "avoid"]', labels=LABELS, keep_outcomes=True)
    kinds, keeps = choices(traces)
    bad = np.array([kind[-1] == AVOID for kind in kinds])
    sizes = [sum(kept) for kept in keeps if 0 < bad @ kept < bound * sum(kept)]
    assert (fix.chain is not None) == bool(sizes)
    if sizes:
        assert len(traces) - len(fix.dropped) == max(sizes)


def test_a_model_repair_that_all_but_removes_an_outcome_says_so():
    run = pipeline(DRIVES, 'P<1e-7 [F "crash"]', labels=HAZARD, controllable=[STOP, CRASH])
    assert "all but removes 'go → crash'" in repr(run)
    assert run.model.checks[0].interval[1] > upper_end(5, 100, 0.95) - 0.05
    mild = pipeline(DRIVES, 'P<0.01 [F "crash"]', labels=HAZARD, controllable=[STOP, CRASH])
    assert "all but" not in repr(mild)


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
@pytest.mark.parametrize("formula", [BRISK, 'P>0.9 [G !"slow"]'])
def test_the_car_loses_just_enough_traces_for_the_confidence(formula, confidence):
    fewest = next(k for k in count(908) if upper_end(1817 - k, 10_000 - k, confidence) < 0.1)
    run = pipeline(CAR, formula, labels=SLOW, confidence=confidence)
    assert (run.status, len(run.data.dropped)) == ("repaired", fewest)
    assert run.data.formula == run.checks[0].formula
    assert run.data.checks[0].shown


def test_a_confident_repair_that_needs_a_search_holds_when_learned_afresh():
    traces = [("go", "stop")] * 600 + [("go", "go", "stop")] * 240 + [("go", "go", "go")] * 160
    formula, labels = 'P>0.9 [F<=2 "stop"]', {"stop": ["stop"]}
    plain, sure = (repair_data(traces, formula, labels=labels, confidence=c) for c in (None, 0.95))
    for fix, shown in (plain, None), (sure, True):
        kept = [traces[i] for i in sorted(set(range(1000)) - set(fix.dropped))]
        assert dtmc.learn(kept, labels=labels).check(formula).shown is shown


def test_only_repair_data_drops_traces_that_break_no_bound():
    options = {"formula": 'P<0.1 [F "crash"]', "labels": HAZARD, "confidence": 0.95}
    fewest = next(k for k in count() if upper_end(5 - k, 100 - k, 0.95) < 0.1)
    assert len(repair_data(DRIVES, **options).dropped) == fewest
    run = pipeline(DRIVES, **options)
    assert (run.status, run.data, run.chain) == ("unknown", None, None)
    assert pipeline(DRIVES, controllable=[STOP, CRASH], **options).outcome == "model repair"


def test_no_repair_gives_a_confidence_that_the_traces_are_too_few_for():
    options = {"labels": HAZARD, "controllable": [STOP, CRASH], "keep_outcomes": False}
    run = pipeline(DRIVES, RARELY, confidence=0.95, **options)
    assert (run.status, run.model.status, run.data.status) == ("unknown",) * 3
    assert run.chain is None
    stuck = repair_data(CAR, BRISK, labels=SLOW, protected=range(10_000), confidence=0.9)
    assert (stuck.status, stuck.limit) == ("infeasible", pytest.approx(0.1817))
    assert "From 10,000 traces, the 90% confidence interval" in repr(stuck)


def test_a_confident_model_repair_works_on_the_real_system():
    """The real chance of a crash is 0.3. An ordinary repair of it falls short half of the time."""
    rng, trials = np.random.default_rng(0), 20
    Z, short = {CRASH: "-p", STOP: "p"}, {None: 0, 0.9: 0}
    for crashes in rng.binomial(400, 0.3, trials):
        traces = [CRASH] * crashes + [STOP] * (400 - crashes)
        for confidence in short:
            options = {"labels": HAZARD, "adjustments": Z, "confidence": confidence}
            p = pipeline(traces, 'P<0.2 [F "crash"]', **options).model.parameters["p"]
            short[confidence] += 0.3 - p >= 0.2
            assert p < crashes / 400 - 0.2 + 0.06
    assert short[0.9] <= binom.ppf(0.99, trials, 0.05) < short[None]


def test_a_mistake_is_named():
    for function in pipeline, repair_data:
        with pytest.raises(ArgumentError, match="confidence must lie between 0 and 1"):
            function(DRIVES, RARELY, labels=HAZARD, confidence=95)
    with pytest.raises(ArgumentError, match="taken as exact"):
        repair_model(catalog.car_controller(), 'P>0.8 [F "reducedSpeed"]', confidence=0.95)
