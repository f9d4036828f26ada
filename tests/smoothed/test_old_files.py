"""Files that earlier versions saved must open whole. Add to `saved`, and never make it again.

The counts in it are simulated. `expected.json` holds what each learner believed before saving.
The network of "bnn" is narrower than `fit` would make it, to keep its file small.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

import kit
from kit import ctmc, smoothed, statistical
from kit.smoothed import saving
from kit.smoothed.fitting import ALL_METHODS

SAVED = Path(__file__).parent / "saved"
EXPECTED = {p.parent.name: json.loads(p.read_text()) for p in SAVED.glob("*/expected.json")}


def require_the_data(data, version):
    table = np.loadtxt(SAVED / version / "data.csv", delimiter=",", skiprows=1, encoding="utf-8")
    assert data.names == ("a", "β")
    assert np.array_equal(np.c_[data.points, data.successes, data.runs], table)


def test_each_learner_has_a_file_of_the_present_version():
    assert EXPECTED[str(saving.VERSION)]["surfaces"].keys() >= set(ALL_METHODS)


@pytest.mark.parametrize("version", sorted(EXPECTED))
def test_a_data_set(version):
    require_the_data(kit.load(SAVED / version / "data.csv"), version)
    require_the_data(data := kit.load(SAVED / version / "data.npz"), version)
    assert dict(data.ranges) == {"a": (-1, 1), "β": (0.01, 10)}
    side = data.ranges["a"]
    assert (side.step, side.jumps) == {"1": (0, "none"), "2": (1, "floor")}[version]


@pytest.mark.parametrize(
    ("version", "method"), [(v, m) for v in sorted(EXPECTED) for m in EXPECTED[v]["surfaces"]]
)
def test_a_surface_predicts_what_it_did(version, method):
    surface, was = (
        kit.load(SAVED / version / f"{method}.npz"),
        EXPECTED[version]["surfaces"][method],
    )
    require_the_data(surface.data, version)
    assert (surface.method, len(surface.history)) == (method, was["steps"])
    guess = surface.predict(EXPECTED[version]["points"])
    tolerance = 1e-4 if method == "plain" else 1e-7  # the plain recipe is in single precision
    assert guess.mean == pytest.approx(was["mean"], abs=tolerance)
    # The file holds the learner's belief. `predict` may widen its interval, and never narrows it.
    m, v = surface.latent(EXPECTED[version]["points"])
    for ends, part in zip(norm.interval(0.95, m, np.sqrt(v)), ["lower", "upper"], strict=True):
        assert norm.cdf(ends) == pytest.approx(was[part], abs=tolerance)
    assert (guess.lower <= np.add(was["lower"], tolerance)).all()
    assert (guess.upper >= np.subtract(was["upper"], tolerance)).all()


@pytest.mark.parametrize("version", sorted(EXPECTED))
def test_a_finished_checkpoint_needs_no_simulation(version, tmp_path, monkeypatch):
    monkeypatch.delattr(statistical, "count_successes")
    data = smoothed.sample(
        ctmc.parse("-> N; a * b; a = 1; b = 2; at (time > 0.5): b = 1"),
        "F[0,1] N > 0",
        ranges={"a": (0, 2)},
        points=5,
        runs=300,
        design="grid",
        checkpoint=shutil.copy(SAVED / version / "sweep.checkpoint", tmp_path),
    )
    assert data.successes.tolist() == EXPECTED[version]["successes"]


@pytest.mark.parametrize("version", sorted(EXPECTED))
def test_an_unfinished_sweep_over_decades_goes_on_at_the_points_that_it_began(version, tmp_path):
    """Version 1 spread them evenly, and took any value for a threshold."""
    data = smoothed.sample(
        ctmc.parse("-> N; k; k = 1; c = 1"),
        "G[0,0.01] N <= c",
        ranges={"k": (0.001, 1000), "c": (0, 8)},
        points=8,
        runs=300,
        checkpoint=shutil.copy(SAVED / version / "unfinished.checkpoint", tmp_path),
    )
    was = kit.load(SAVED / version / "finished.npz")
    assert data.points == pytest.approx(was.points)
    assert data.successes.tolist() == was.successes.tolist()
    assert smoothed.fit(data, rng=1).predict([5, 2.5]).mean > 0.5
