import numpy as np
import pytest
from helpers.examples import ENDS_ON_TIME
from scipy import stats

from kit import KitError, ctmc
from kit.smoothed import Dataset, sample, sample_at

ARRIVALS = ctmc.parse("-> N; rate; rate = a * b; a = 1; b = 1")
RANGES = {"b": (1, 3), "a": (0.1, 0.5)}


@pytest.mark.parametrize("design", ["grid", "latin", "sobol"])
def test_counts_are_binomial_around_the_closed_form(design):
    data = sample(
        ARRIVALS, "F[0,1] N > 0", ranges=RANGES, points=500, runs=400, design=design, rng=1
    )
    assert data.names == ("b", "a")
    assert data.points.shape == (500, 2)
    assert data.points.mean(axis=0) == pytest.approx([2, 0.3], rel=0.01)
    p = 1 - np.exp(-data.points.prod(axis=1))
    scatter = ((data.successes - 400 * p) ** 2 / (400 * p * (1 - p))).sum()
    assert 1e-3 < stats.chi2.cdf(scatter, 500) < 1 - 1e-3


def test_a_grid_is_even_and_includes_its_ends():
    data = sample(ARRIVALS, "N = 0", ranges=RANGES, points=9, runs=1, design="grid")
    expected = [[b, a] for b in (1, 2, 3) for a in (0.1, 0.3, 0.5)]
    assert data.points == pytest.approx(np.array(expected))


def test_a_latin_hypercube_has_one_point_in_each_slice():
    data = sample(ARRIVALS, "N = 0", ranges=RANGES, points=20, runs=1, design="latin", rng=1)
    assert sorted(((data.points[:, 0] - 1) * 10).astype(int)) == list(range(20))


def test_the_threads_do_not_change_the_data(sir):
    one, three = (
        sample(sir, ENDS_ON_TIME, ranges={"beta": (0.005, 0.3)}, runs=7, rng=1, threads=threads)
        for threads in (1, 3)
    )
    assert np.array_equal(one.points, three.points)
    assert np.array_equal(one.successes, three.successes)


def test_sampling_at_chosen_points():
    x = [[2, 0.1], [1, 0], [3, 0.5]]
    data = sample_at(ARRIVALS, "F[0,1] N > 0", ["b", "a"], x, runs=10_000, rng=1)
    assert (data.names, data.points.tolist()) == (("b", "a"), x)
    assert data.frequencies == pytest.approx(1 - np.exp([-0.2, 0, -1.5]), abs=4 * 0.005)


def test_joining_matches_columns_by_name_and_widens_the_ranges():
    one = Dataset(["p", "q"], [[1, 10]], [1], 2, ranges={"p": (0, 1)})
    both = one + Dataset(["q", "p"], [[30, 3], [20, 2]], [3, 4], [5, 6])
    assert both.points.tolist() == [[1, 10], [3, 30], [2, 20]]
    assert (both.successes.tolist(), both.runs.tolist()) == ([1, 3, 4], [2, 5, 6])
    assert dict(both.ranges) == {"p": (0, 3), "q": (10, 30)}
    with pytest.raises(KitError, match="same parameters"):
        one + Dataset(["p"], [1], [1], 2)


def test_a_data_set_is_a_frozen_copy():
    x = np.array([[0.0], [1.0]])
    data = Dataset(names=["p"], points=x, successes=[1, 2], runs=[2, 8])
    x[0] = 5
    assert (data.frequencies.tolist(), dict(data.ranges)) == ([0.5, 0.25], {"p": (0, 1)})
    with pytest.raises(ValueError, match="read-only"):
        data.successes[0] = 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {}}, "ranges is empty"),
        ({"ranges": {"c": (0, 1)}}, "no parameter or species 'c'"),
        ({"ranges": {"a": (1, 0)}}, "runs backwards"),
        ({"ranges": {"a": 1}}, "must be a pair"),
        ({"ranges": {"a": (-1, 1)}}, "never negative"),
        ({"ranges": {"N": (0.2, 0.8)}}, "N stands for a count"),
        ({"ranges": {"a": range(3, 3)}}, "empty"),
        ({"parameters": {"a": 1}}, "in both"),
        ({"design": "Grid"}, "Did you mean 'grid'"),
        ({"design": "grid", "points": 101}, "points=100"),
        ({"points": 10**8}, "limit"),
    ],
)
def test_mistakes_in_sampling_are_explained(options, message):
    with pytest.raises(KitError, match=message):
        sample(ARRIVALS, "F[0,1] N > 0", **{"ranges": RANGES, **options})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"successes": [1, 11]}, "Point 1 has 11 successes in 10 runs"),
        ({"successes": [0.1, 0.5]}, r"successes\[0\] is 0.1"),
        ({"successes": [1, 2, 3]}, "3 entries for 2 points"),
        ({"successes": 1}, "1 entries for 2 points"),
        ({"runs": 0}, r"runs\[0\] is 0"),
        ({"points": [[0, 1], [1, 2]]}, "one column for each of 'p'"),
        ({"points": [[0], [np.nan]]}, r"points\[1, 0\] is not a finite"),
        ({"points": [], "successes": []}, "no points"),
        ({"names": ["p", "p"]}, "once"),
        ({"ranges": {"p": (0, 0.5)}}, "hold its points"),
    ],
)
def test_mistakes_in_a_data_set_are_explained(options, message):
    with pytest.raises(KitError, match=message):
        Dataset(
            **{"names": ["p"], "points": [[0], [1]], "successes": [1, 2], "runs": 10, **options}
        )
