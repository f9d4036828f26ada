"""Confidence intervals of learned chains, against the binomial and against known chains."""

from itertools import product

import numpy as np
import pytest
from helpers.data_repair_oracle import AVOID, GOAL, PATHS, STATES
from scipy.stats import binom, binomtest

from kit import catalog, dtmc
from kit.dtmc.confidence_intervals import binomial_limits
from kit.dtmc.interval_chain import IntervalChain
from kit.errors import ArgumentError
from kit.markov import parse
from kit.markov.pctl.checking import until_query
from kit.markov.solvers.graph_analysis import Matrix

CAR, SLOW, QUESTION = catalog.car_traces(), {"slow": ["S4"]}, 'P=? [F "slow"]'


def clopper_pearson(k, n, confidence=0.95):
    return pytest.approx(tuple(binomtest(k, n).proportion_ci(confidence)), rel=1e-7)


def learned(traces):
    """A label may name only the states that were seen."""
    seen = {state for trace in traces for state in trace}
    labels = {"goal": list(seen & {GOAL}), "avoid": list(seen & {AVOID})}
    return dtmc.learn(traces, labels=labels, initial=0)


def walk(P, start, steps, rng):
    """The recording stops in a final state, or else after so many steps."""
    trace, sums = [start], P.cumsum(axis=1)
    while len(trace) <= steps and P[trace[-1], trace[-1]] < 1:
        trace.append(int(sums[trace[-1]].searchsorted(rng.random() * sums[trace[-1], -1])))
    return trace


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.9999])
def test_the_cars_interval_is_clopper_pearsons(confidence):
    result = dtmc.learn(CAR, labels=SLOW).check(QUESTION, confidence=confidence)
    assert result.interval == clopper_pearson(1817, 10_000, confidence)


@pytest.mark.parametrize("path", PATHS)
def test_traces_that_run_to_their_end_give_the_binomial_interval_of_their_verdicts(path):
    """No trace repeats a state, so a chain that follows just one gives that one's verdict."""
    kinds = {(0, GOAL): 9, (0, 1, GOAL): 7, (0, 1, 2, GOAL): 5, (0, AVOID): 3, (0, 2, AVOID): 8}
    successes = 0
    for kind, copies in kinds.items():
        P = np.eye(STATES)
        P[list(kind[:-1])] = P[list(kind[1:])]
        successes += copies * round(PATHS[path](P))
    traces = [kind for kind, copies in kinds.items() for _ in range(copies)]
    assert learned(traces).check(f"P=? [{path}]").interval == clopper_pearson(
        successes, len(traces)
    )


def test_loops_do_not_widen_the_interval_of_a_proportion():
    traces = [[0] * 30 + [1, 0, 1, GOAL]] * 40 + [[0, 1, 1, AVOID]] * 10
    assert learned(traces).check('P=? [F "goal"]').interval == clopper_pearson(40, 50)


def test_a_trace_counts_from_where_it_first_meets_the_start():
    chain = dtmc.learn(CAR, labels=SLOW, initial="S2")
    assert chain.check(QUESTION).interval == clopper_pearson(1372, 4900)
    assert chain.check('P=? [F<=2 "slow"]').interval == clopper_pearson(1372, 4900)


def test_a_check_says_what_the_traces_can_show():
    chain = dtmc.learn([["go", "ok"]] * 3, labels={"ok": ["ok"]})
    sure, modest, wrong = (chain.check(f'P{b} [F "ok"]') for b in (">0.999999", ">0.2", "<0.2"))
    assert [it.value for it in (sure, modest, wrong)] == [True, True, False]
    assert [it.shown for it in (sure, modest, wrong)] == [None, True, False]
    assert sure.interval == pytest.approx((0.025 ** (1 / 3), 1))
    assert "3 traces, the 95% confidence interval is [0.292, 1]" in repr(sure)
    assert "too few" in repr(sure)
    assert "too few" not in repr(modest)
    assert chain.check('P>=1 [F "ok"]').shown is None
    assert chain.starting_in("ok").check('P>=1 [F "ok"]').shown
    with pytest.raises(ArgumentError, match="confidence must lie between 0 and 1"):
        chain.check('P=? [F "ok"]', confidence=95)


@pytest.mark.parametrize("formula", ['R<9 [F "slow"]', 'S>0 ["slow"]', 'P>0 [F P>0.5 [X "slow"]]'])
def test_other_properties_get_no_interval_and_say_so(formula):
    result = dtmc.learn(CAR, labels=SLOW, rewards={"steps": 1}).check(formula)
    assert (result.interval, result.shown) == (None, None)
    assert "10,000 traces" in repr(result)


def test_traces_that_are_cut_short_still_narrow_the_interval():
    """No trace has both the start and the end, so their verdicts alone would say nothing."""
    pieces = [trace[:2] for trace in CAR] + [trace[1:] for trace in CAR]
    low, high = dtmc.learn(pieces, labels=SLOW, initial="S0").check(QUESTION).interval
    assert 0.15 < low < 0.1817 < high < 0.22


def test_one_long_trace_is_many_trials_of_a_short_question():
    P = np.eye(STATES)
    P[0], P[GOAL] = [0.7, 0, 0, 0, 0.3], [0.5, 0, 0, 0, 0.5]
    diary = walk(P, 0, 10_000, np.random.default_rng(0))
    low, high = learned([diary]).check('P=? [F<=2 "goal"]').interval
    assert 0.46 < low < 1 - 0.7**2 < high < 0.56


def test_a_hazard_that_has_not_struck_yet_is_not_ruled_out():
    waiting = learned([[0] + [1] * 10] * 1000)
    assert waiting.check('P=? [F "avoid"]').interval == pytest.approx((0, 1))
    # One failure in 5,000 steps would go unseen in one data set of six.
    assert 1 - (1 - 2e-4) ** 99 < waiting.check('P=? [F<=100 "avoid"]').interval[1] < 0.1
    circling = learned([[0, 1, 0, 1, 0]] * 1000).check('P>0.5 [G !"avoid"]')
    assert circling.shown is None
    assert "1,000 of them ending before" in repr(circling)


def test_traces_padded_with_their_final_states_are_as_good():
    padded = [(*trace, *trace[-1:] * 6)[:6] for trace in CAR]
    result = dtmc.learn(padded, labels=SLOW).check(QUESTION)
    assert result.interval == clopper_pearson(1817, 10_000)
    assert "a run ends on reaching" in repr(result)


def test_a_state_seen_only_where_a_recording_stopped_is_not_taken_to_be_final():
    """Most recordings stop on the way, so each of the lone states may lead anywhere."""
    traces = [(0, 1)] * 300 + [(0, 1, GOAL)] * 50 + [(0, f"lone {i}") for i in range(350)]
    assert learned(traces).check('P=? [F "goal"]').interval[1] == pytest.approx(1)


LOOPS = [[0.3, 0.4, 0.29, 0.01, 0], [0.3, 0.2, 0.3, 0.02, 0.18], [0.1, 0.5, 0.3, 0, 0.1]]
RARE = [[0.5, 0.48, 0.02, 0, 0], [0.1, 0.4, 0, 0.002, 0.498], [0, 0, 0.2, 0.8, 0]]
SLOW_LEAK = [[0.1, 0.9, 0, 0, 0], [0.975, 0, 0.005, 0, 0.02], [0.1, 0, 0, 0.9, 0]]
RECORDINGS = {  # the traces, and for each one its start and its most steps
    "whole": (25, lambda rng: (0, 1000)),
    "cut at a fixed step": (40, lambda rng: (0, 4)),
    "cut anywhere": (150, lambda rng: (0, rng.geometric(0.3))),
    "from any state": (60, lambda rng: (int(rng.integers(3)), 3)),
}


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("rows", [LOOPS, RARE, SLOW_LEAK], ids=["loops", "rare", "slow leak"])
def test_the_intervals_cover_the_true_probabilities(rows, recording):
    """At 80% confidence, so that misses are common enough to count."""
    P, rng, trials = np.vstack([rows, np.eye(STATES)[3:]]), np.random.default_rng(1), 40
    runs, plan = RECORDINGS[recording]
    misses = dict.fromkeys(['F "goal"', 'G !"avoid"', 'F<=4 "goal"'], 0)
    for _ in range(trials):
        chain = learned([walk(P, *plan(rng), rng) for _ in range(runs)])
        for path in misses:
            low, high = chain.check(f"P=? [{path}]", confidence=0.8).interval
            misses[path] += not low <= PATHS[path](P) <= high
    assert max(misses.values()) <= binom.ppf(0.999, trials, 0.2)


def test_moves_to_states_that_were_never_seen_are_allowed_for():
    """Each run from the start finds a new state. All that were seen lead to the goal, but the rest
    need not: one in 200 that does not would go unseen in over a third of such data sets.
    """
    traces = [(0, f"way {i}") for i in range(200)]
    traces += [(way, GOAL) for _, way in traces] * 200
    result = learned(traces).check('P>0.995 [F "goal"]')
    assert (result.value, result.shown) == (True, None)


@pytest.mark.parametrize("seed", range(4))
def test_an_interval_chains_extremes_are_those_of_its_corners(seed):
    """Each of three states has two targets, so the corners are the choices of one end for each."""
    rng = np.random.default_rng(seed)
    targets = [(1, AVOID), (2, GOAL), (int(rng.integers(2)), GOAL)]
    ends, corners = np.sort(rng.uniform(0.05, 0.95, (3, 2))), []
    for choice in product(*ends):
        P = np.eye(STATES)
        for state, p in enumerate(choice):
            P[state, state], P[state, targets[state]] = 0, (p, 1 - p)
        corners.append(P)
    graph = Matrix((np.ones(9), np.r_[np.ravel(targets), 3, 4, 5], [0, 2, 4, 6, 7, 8, 9]))
    least, most = (np.r_[np.c_[a, 1 - b].ravel(), 1, 1, 1] for a, b in (ends.T, ends.T[::-1]))
    labels = {"goal": [GOAL], "avoid": [AVOID]}
    space = dtmc.MarkovChain.from_matrix(corners[0], initial=0, labels=labels).space
    for path, probability in PATHS.items():
        until = until_query(space, parse(f"P=? [{path}]", space).path)
        chain, probabilities = IntervalChain(graph, least, most), list(map(probability, corners))
        low, high = (chain.extreme(until, highest=it)[0] for it in (False, True))
        if until.is_unbounded:
            assert (low, high) == pytest.approx((min(probabilities), max(probabilities)))
        else:  # a state may choose afresh at each step
            assert low - 1e-12 <= min(probabilities) <= max(probabilities) <= high + 1e-12


@pytest.mark.parametrize("k", [999, 1_000])
def test_limits_leave_the_stated_tails_where_scipys_inverse_is_far_out(k):
    n = np.array([5_000, 45_465_444, 60_399_106, 67_007_854])
    for tail in 0.025, 1e-8:
        low, high = binomial_limits(np.full(len(n), k), n, tail)
        assert binom.sf(k - 1, n, low) == pytest.approx(tail, rel=1e-6)
        assert binom.cdf(k, n, high) == pytest.approx(tail, rel=1e-6)
