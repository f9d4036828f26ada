"""Active sampling, where the boundary is known. benchmarks/active.py races it against a grid."""

import numpy as np
import pytest
from helpers.closed_forms import GONE, box, decay, gone
from hypothesis import given
from hypothesis import strategies as st

from kit import KitError, ctmc, smoothed
from kit.smoothed.synthesis.active_sampling import _schedule


def sample(ranges, threshold=0.5, **options):
    usual = {"points": 60, "rounds": 3, "rng": 1}
    model = decay(len(ranges))
    return smoothed.sample_actively(model, GONE, threshold, ranges=ranges, **usual | options)


def test_the_later_points_line_the_whole_boundary():
    data = sample(box(2, 0, 2), points=121)
    assert (len(data), dict(data.ranges)) == (121, box(2, 0, 2))
    early, late = data.points[:40], data.points[-40:]
    assert np.median(abs(gone(late) - 0.5)) < 0.05 < 0.2 < np.median(abs(gone(early) - 0.5))
    along = late[:, 0] / late.sum(axis=1)
    assert np.histogram(along, bins=3, range=(0, 1))[0].min() > 2


@given(st.integers(0, 500), st.integers(1, 200), st.integers(1, 20))
def test_the_rounds_keep_to_the_budget(spare, runs, rounds):
    counts, runs_each = np.transpose(_schedule(rounds + spare, runs, rounds))
    assert counts.sum() == rounds + spare
    assert min(*counts, *runs_each) >= 1
    assert (rounds + spare - spare % rounds) * runs <= counts @ runs_each <= (rounds + spare) * runs


def test_a_boundary_at_the_low_end_of_many_decades_is_found():
    surface = smoothed.fit(sample(box(1, 1e-3, 1e4), points=90), rng=1)
    assert surface.predict([np.log(2)]).mean[0] == pytest.approx(0.5, abs=0.05)


def test_the_seed_decides_the_data_and_the_threads_do_not():
    one, two = (sample(box(1), rounds=2, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.points, two.points)
    assert np.array_equal(one.successes, two.successes)


def test_with_no_boundary_the_points_still_differ():
    data = sample(box(1, 0, 1e-9))
    assert not data.successes.any()
    assert len(np.unique(data.points)) == 60


def test_initial_counts_stay_whole():
    model, ranges = ctmc.parse("X -> ; k * X; X = 1; k = 1"), {"X": (1, 9), "k": (1, 3)}
    data = smoothed.sample_actively(model, GONE, 0.5, ranges=ranges, points=40, rounds=2, rng=1)
    assert not (data.points[:, 0] % 1).any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"threshold": 1}, "threshold must lie"),
        ({"points": 2}, "cannot fill 3 rounds"),
        ({"points": 1e9}, "past the limit"),
        ({"method": "SVGP"}, "Did you mean 'svgp'"),
        ({"ranges": {"K0": (0, 1)}}, "Did you mean 'k0'"),
        ({"ranges": {"X": (0.2, 0.8)}}, "whole number"),
    ],
)
def test_mistakes(options, words):
    with pytest.raises(KitError, match=words):
        sample(**{"ranges": box(1)} | options)
