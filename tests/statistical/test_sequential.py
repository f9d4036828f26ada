import math
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from kit import KitError, ctmc
from kit.statistical import bayes_test, estimate, sprt
from kit.statistical.bayes_factor import bayes_rule
from kit.statistical.sequential_testing import MOST_POINTS, decide
from kit.statistical.wald_sprt import wald_rule

ARRIVALS, SOON = ctmc.parse("-> N; k; k = 1"), "F[0,1] N > 0"  # 1 − 1/e = 0.632


def chances(rule, p, most):
    """The exact chances of a yes and of a no within `most` runs, for each probability in `p`."""
    p = np.atleast_1d(p)[:, None]
    alive, yes, no = np.ones_like(p), 0, 0
    for n in range(1, most + 1):
        alive = np.pad(alive * (1 - p), [(0, 0), (0, 1)]) + np.pad(alive * p, [(0, 0), (1, 0)])
        weight = rule.evidence(np.arange(n + 1), n - np.arange(n + 1))
        yes, no = yes + alive @ (weight >= rule.upper), no + alive @ (weight <= rule.lower)
        alive *= (rule.lower < weight) & (weight < rule.upper)
    return yes, no


@pytest.mark.parametrize(("alpha", "beta"), [(0.01, 0.01), (0.05, 0.3), (0.3, 0.001)])
@pytest.mark.parametrize(("threshold", "delta"), [(0.5, 0.05), (0.1, 0.05), (0.95, 0.04)])
def test_walds_test_keeps_both_error_bounds_and_wastes_little(threshold, delta, alpha, beta):
    rule = wald_rule(threshold, delta, alpha, beta)
    yes, no = chances(rule, [threshold - delta, threshold + delta], 1200)
    assert (yes + no > 0.99).all()
    assert alpha / 5 < yes[0] <= alpha
    assert beta / 5 < no[1] <= beta


@pytest.mark.parametrize("prior", [(1, 1), (5, 2)])
@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.9, 0.99])
def test_the_bayes_test_keeps_its_error_bound_even_at_the_threshold(threshold, prior):
    yes, no = chances(bayes_rule(threshold, 20, prior), threshold, 450)
    assert 1 / 100 < max(yes, no) <= 1 / 20


@pytest.mark.parametrize("test", [sprt, bayes_test])
@pytest.mark.parametrize(
    ("threshold", "p"), [(0.999, 0.99), (0.001, 0.01), (0.999, 0.9999), (0.001, 0.0001)]
)
def test_an_answer_near_an_end_is_probably_true(test, threshold, p):
    rate = {"k": -math.log1p(-p)}
    answers = [
        test(ARRIVALS, SOON, threshold, parameters=rate, rng=seed, threads=1).holds
        for seed in range(100)
    ]
    assert answers.count(p > threshold) >= 97


@given(st.integers(0, 30), st.integers(0, 30), st.floats(0.05, 0.95), st.integers(1, 5))
def test_the_bayes_factor_is_an_average_likelihood_over_the_thresholds(k, f, threshold, a):
    def factor(low, high):
        def area(k, f):
            return integrate.quad(lambda p: p ** (k + a - 1) * (1 - p) ** f, low, high, epsabs=0)[0]

        return area(k, f + 1) / area(0, 1) / (threshold**k * (1 - threshold) ** f)

    yes, no = factor(threshold, 1), factor(0, threshold)
    expected = math.log(yes) if yes > 1 else -math.log(no) if no > 1 else 0
    assert bayes_rule(threshold, 100, (a, 2)).evidence(k, f) == pytest.approx(expected, abs=1e-6)


@given(st.integers(0, 1000), st.lists(st.integers(0, 300), max_size=6))
def test_a_test_stops_where_a_plain_loop_does_however_the_runs_are_batched(seed, cuts):
    outcomes, ratio, walk = np.random.default_rng(seed).random(300) < 0.4, 1.0, [0.0]
    for success in outcomes:
        ratio *= 0.45 / 0.35 if success else 0.55 / 0.65
        walk.append(math.log(ratio))
        if not 0.1 < ratio < 20:
            break
    result = decide(wald_rule(0.4, 0.05, alpha=0.05, beta=0.1), np.split(outcomes, sorted(cuts)))
    assert result.holds == (None if 0.1 < ratio < 20 else ratio >= 20)
    assert (result.runs, result.successes) == (len(walk) - 1, outcomes[: len(walk) - 1].sum())
    assert result.steps.tolist() == list(range(len(walk)))
    assert result.evidence == pytest.approx(walk)


def test_a_long_test_keeps_few_points_and_both_ends():
    result = decide(
        wald_rule(0.5, 0.01, 0.01, 0.01), [np.arange(33_333) % 2 == b for b in (0, 1, 0)]
    )
    assert (result.holds, result.runs, bool(result)) == (None, 99_999, False)
    assert MOST_POINTS / 2 <= len(result.steps) <= MOST_POINTS + 2
    assert result.steps[[0, -1]].tolist() == [0, 99_999]
    assert result.evidence == pytest.approx(result.steps % 2 * math.log(51 / 49), abs=1e-9)
    assert "undecided" in repr(result)


def test_no_batch_is_asked_for_after_the_decision():
    asked = count()
    assert decide(bayes_rule(0.5, 100, (1, 1)), ([True] * 4 for _ in asked)).runs == 9  # 1023 / 10
    assert next(asked) == 3


@pytest.mark.parametrize("test", [sprt, bayes_test])
@pytest.mark.parametrize(("threshold", "holds"), [(0.55, True), (0.7, False)])
def test_a_test_stops_at_the_same_run_whatever_the_threads(test, threshold, holds):
    results = [test(ARRIVALS, SOON, threshold, rng=1, threads=threads) for threads in (1, 2, 5)]
    assert len({(result.holds, result.runs, result.successes) for result in results}) == 1
    first = results[0]
    assert first.holds is holds
    assert first.successes == estimate(ARRIVALS, SOON, runs=first.runs, rng=1).successes
    assert test(ARRIVALS, SOON, threshold, rng=1, max_runs=first.runs - 1).holds is None


@pytest.mark.parametrize("test", [sprt, bayes_test])
def test_thresholds_near_the_ends(test):
    never, always = {"k": 0}, {"k": 100}
    assert test(ARRIVALS, SOON, 1e-3, parameters=never, rng=1).holds is False
    assert test(ARRIVALS, SOON, 1e-9, rng=1, parameters=always).holds is True
    assert test(ARRIVALS, SOON, 0.999, parameters=always, rng=1).holds is True
    assert test(ARRIVALS, SOON, 1 - 1e-9, parameters=never, rng=1).holds is False


@pytest.mark.parametrize(
    ("test", "threshold", "options", "message"),
    [
        (sprt, 0, {}, "threshold must lie between 0 and 1"),
        (sprt, 0.005, {"indifference": 0.01}, "below 0.005"),
        (sprt, 0.5, {"indifference": 0}, "above 0"),
        (sprt, 0.5, {"alpha": 0.95}, "alpha is the chance of a wrong answer"),
        (sprt, 0.5, {"max_runs": 0}, "max_runs"),
        (bayes_test, 1, {}, "threshold must"),
        (bayes_test, 0.5, {"factor": 1}, "above 1"),
        (bayes_test, 0.01, {"prior": (5000, 1)}, "flatter prior"),
        (bayes_test, 0.5, {"parameters": {"K": 1}}, "Did you mean 'k'"),
    ],
)
def test_mistakes_are_explained(test, threshold, options, message):
    with pytest.raises(KitError, match=message):
        test(ARRIVALS, SOON, threshold, **options)


def test_an_unknown_name_is_offered_only_the_models_own(sir):
    with pytest.raises(KitError, match=r"Choose from 'S', 'I', 'R', 'beta', 'gamma'\.$"):
        sprt(sir, "F[0,1] Zq > 3", threshold=0.5)
