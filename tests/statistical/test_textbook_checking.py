import pytest
from helpers.examples import ENDS_ON_TIME

from kit import statistical
from kit.statistical import textbook
from kit.statistical.clopper_pearson import clopper_pearson
from kit.statistical.credible_interval import credible


def test_the_loop_counts_the_runs_of_estimate(sir):
    k = textbook.count(sir, ENDS_ON_TIME, 120, range(60), seed=3)
    assert 0 < k == statistical.estimate(sir, ENDS_ON_TIME, runs=60, rng=3).successes


@pytest.mark.parametrize(("k", "n"), [(0, 300), (1, 5), (73, 1000), (20, 20)])
@pytest.mark.parametrize("alpha", [0.05, 0.2])
def test_the_intervals_on_a_grid_are_the_exact_ones(k, n, alpha):
    exact = clopper_pearson(k, n, 1 - alpha)
    assert textbook.clopper_pearson(k, n, alpha) == pytest.approx(exact, abs=2e-5)
    if 0 < k < n:  # at either end the kit keeps the tail that holds the peak
        exact = credible(k, n, 1 - alpha, (1, 1))
        assert textbook.credible(k, n, alpha) == pytest.approx(exact, abs=2e-5)


@pytest.mark.parametrize(("bound", "answer"), [(0.5, "yes"), (0.9, "no")])
def test_wald_stops_at_the_same_run_as_sprt(sir, bound, answer):
    formula = "G[0,120] I <= 32"
    decision = statistical.sprt(sir, formula, bound, indifference=0.05, rng=1)
    runs = [textbook.count(sir, formula, 120, range(i, i + 1), 1) for i in range(decision.runs)]
    test = bound - 0.05, bound + 0.05, 0.01
    assert decision.holds == (answer == "yes")
    assert textbook.wald(runs, *test) == answer
    assert textbook.wald(runs[:-1], *test) == "undecided"
