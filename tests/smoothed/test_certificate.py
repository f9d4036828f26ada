"""The certified bound, against errors that are known exactly."""

import numpy as np
import pytest
from helpers.closed_forms import GONE, box, decay, gone, stated
from scipy.stats import binom

from kit import KitError, ctmc, smoothed
from kit.smoothed.synthesis.conformal_certificate import allowed_exceedances

FINE = np.linspace(0, 1, 20_001)[:, None]
FAULTS = {
    "shifted": lambda x: gone(x) + 0.05,
    "tilted": lambda x: gone(x) * (1 + 0.1 * x[:, 0]),
    "wavy": lambda x: gone(x) * (1 + 0.1 * np.sin(40 * x[:, 0])),
    "patchy": lambda x: gone(x) + 0.2 * (x[:, 0] > 0.89),
}


def test_a_score_is_at_least_the_error_half_of_the_time():
    p, guess = np.linspace(0, 1, 101)[:, None, None], np.linspace(0, 1, 41)[:, None]
    for m in 1, 2, 3, 10, 25:
        k = np.arange(m + 1)
        enough = abs(guess - k / m) + 1 / m >= abs(guess - p)
        assert (binom.pmf(k, m, p) * enough).sum(-1).min() >= 0.5


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("runs", [1, 30, 3_000])
def test_the_bound_fails_no_more_often_than_it_may(fault, runs):
    surface, rng = stated(FAULTS[fault], box(1)), np.random.default_rng(runs)
    needed = np.quantile(abs(surface.predict(FINE).mean - gone(FINE)), 0.9)
    failures = 0
    for _ in range(200):
        x = rng.random((100, 1))
        data = smoothed.Dataset(["k0"], x, rng.binomial(runs, gone(x)), runs)
        failures += smoothed.Certificate(surface, data, 0.9, 0.8).error < needed
    assert failures <= binom.ppf(0.999, 200, 0.2)


def test_noise_that_hides_half_of_a_fault_does_not_fool_it():
    """The fault is on 11% of the range. Noise that is there alone makes half of it look smaller."""

    def truth(x):
        return np.where(x[:, 0] > 0.89, 0.5, 0)

    surface, rng = stated(lambda x: 0.4 * truth(x), box(1)), np.random.default_rng(0)
    bounds = []
    for _ in range(40):
        x = rng.random((2_000, 1))
        data = smoothed.Dataset(["k0"], x, rng.binomial(400, truth(x)), 400)
        bounds.append(smoothed.Certificate(surface, data, 0.9).error)
    assert np.mean(np.array(bounds) < 0.3 - 1e-9) <= 0.05


@pytest.mark.parametrize(("points", "level"), [(119, 0.95), (476, 0.95), (5_000, 0.99), (40, 0.5)])
def test_as_many_scores_exceed_the_bound_as_may(points, level):
    j = allowed_exceedances(points, level, 0.95)
    assert binom.cdf(j, points, (1 - level) / 2) <= 0.05 < binom.cdf(j + 1, points, (1 - level) / 2)


def test_the_default_bound_on_a_real_fit_is_true_and_not_much_too_wide():
    model, x = decay(2), np.random.default_rng(0).random((4_000, 2))
    surface = smoothed.fit(smoothed.sample(model, GONE, ranges=box(2), points=128, rng=1), rng=1)
    needed = np.quantile(abs(surface.predict(x).mean - gone(x)), 0.95)
    certificate = smoothed.certify(surface, model, GONE, rng=1)
    assert needed < certificate.error < 3 * needed
    assert float(repr(certificate).split()[4]) >= certificate.error
    again = smoothed.certify(surface, model, GONE, rng=1, threads=1)
    assert again.error == certificate.error


def test_an_overconfident_surface_is_found_out():
    surface = stated(lambda x: gone(x) + 0.1, box(1), spread=1e-4)
    assert 0.1 < smoothed.certify(surface, decay(1), GONE, points=119, rng=1).error < 0.12


def test_fixed_parameters_and_initial_counts():
    model = ctmc.parse("X -> ; k * X; X = 1; k = 9")
    surface = stated(lambda x: gone(np.ones(1)) ** x[:, 0], {"X": (1, 4)})
    found = smoothed.certify(surface, model, GONE, parameters={"k": 1}, runs=1_000, rng=1)
    values, counts = np.unique(found.data.points, return_counts=True)
    assert values.tolist() == [1, 2, 3, 4]
    assert counts.min() > binom.ppf(1e-4, 476, 0.25)
    assert found.error < 0.06


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"points": 118}, "Use 119 or more"),
        ({"level": 95}, "level must lie"),
        ({"confidence": 1}, "confidence must lie"),
        ({"level": 1 - 1e-9}, "past the limit"),
        ({"runs": 0}, "runs must be"),
        ({"surface": 3}, "smoothed.fit"),
        ({"model": "X -> ; 1"}, "reaction network"),
        ({"parameters": {"k0": 1}}, "k0 is in both"),
    ],
)
def test_mistakes(options, words):
    usual = {"surface": stated(gone, box(1)), "model": decay(1), "formula": GONE}
    with pytest.raises(KitError, match=words):
        smoothed.certify(**usual | options)


def test_counts_that_cannot_certify():
    data = smoothed.sample(decay(1), GONE, ranges=box(1), points=128, rng=1)
    surface = smoothed.Surface(data, "svgp", "cpu", stated(gone, box(1)).posterior)
    for names, points, words in [
        (["k0"], data.points, "these very counts"),
        (["k0"], data.points + 1, "outside the sampled range"),
        (["k1"], data.points, "a Dataset over"),
    ]:
        with pytest.raises(KitError, match=words):
            smoothed.Certificate(surface, smoothed.Dataset(names, points, data.successes, 50))
