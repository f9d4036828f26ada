"""The textbook learners against the tuned ones, and the textbook synthesis on a known surface."""

import numpy as np
import pytest
import torch
from gpytorch.kernels import RBFKernel
from scipy.stats import binom, norm

from kit import ctmc, smoothed
from kit.smoothed import textbook
from kit.smoothed import textbook_synthesis as synthesis
from kit.smoothed.learners import expectation_propagation, likelihood

X, AT = np.linspace(0, 1, 8), np.linspace(0, 1, 5)
COUNTS = [(1, 5), (0, 20), (200, 1000), (50, 50)]
ARRIVES, RANGES = "F[0,1] N > 0", {"r": (0.5, 4)}  # its probability is 1 − e⁻ʳ


def tensors(*columns):
    return [torch.tensor(np.atleast_1d(column), dtype=torch.float64) for column in columns]


class Dense:
    """A GPyTorch kernel of unit variance, called as the kit calls its own."""

    variance = 1

    def __init__(self, kernel):
        self.kernel = kernel

    def __call__(self, x1, x2):
        return self.kernel.forward(x1, x2)


def rbf(length):
    kernel = RBFKernel().double().requires_grad_(False)
    kernel.lengthscale = length
    return Dense(kernel)


def test_conditioning_is_the_full_process():
    y, s = np.random.default_rng(0).random((2, 8))
    process = expectation_propagation.FullGP(
        rbf(0.2), *tensors(X[:, None]), likelihood.Sites(*tensors(1 / s, y / s))
    )
    found = textbook.condition(X, y, s, AT, 0.2)
    assert np.array(found) == pytest.approx(np.array(process.latent(AT[:, None])), abs=1e-6)


def test_sweeps_in_turn_settle_where_parallel_ones_do():
    k = np.array([0, 0, 3, 9, 20, 17, 8, 1])
    counts = likelihood.Counts(*tensors(X[:, None], k, 20 - k))
    process = expectation_propagation.propagate(
        rbf(0.2), counts, likelihood.initial_sites(counts), lambda *_: None
    )
    m, v = textbook.condition(X, *textbook.expectation_propagation(X, k, 20, 0.2), AT, 0.2)
    tuned_m, tuned_v = process.latent(AT[:, None])
    assert (abs(m - tuned_m) < expectation_propagation.TOLERANCE * np.sqrt(v)).all()
    assert np.sqrt(v) == pytest.approx(np.sqrt(tuned_v), rel=expectation_propagation.TOLERANCE)


@pytest.mark.parametrize(("k", "n"), COUNTS)
def test_the_elbo_and_its_step_are_those_of_the_sparse_process(k, n):
    m, v, counts = -0.4, 0.3, likelihood.Counts(*tensors(0, k, n - k))
    fit = (
        likelihood.expected_log_likelihood(counts, *tensors(m, v))
        + binom.logpmf(k, n, 0.5)
        + n * np.log(2)
    )
    q, prior = (torch.distributions.Normal(*tensors(*it)) for it in [(m, v**0.5), (0, 1)])
    kl = torch.distributions.kl_divergence(q, prior)
    assert textbook.gaussian_elbo(m, v, k, n) == pytest.approx(float(fit - kl))
    precision, shift = map(float, likelihood.variational_sites(counts, *tensors(m, v)))
    expected = shift / (1 + precision), 1 / (1 + precision)
    assert textbook.natural_step(m, v, k, n, rate=1) == pytest.approx(expected, abs=1e-4)


def test_a_latin_hypercube_uses_each_slice_once_in_an_order_of_its_own():
    slices = np.floor(30 * synthesis.latin_hypercube(30, 4, np.random.default_rng(0))).T
    assert (np.sort(slices) == np.arange(30)).all()
    assert len(set(map(tuple, slices))) == 4


@pytest.fixture(scope="module")
def model():
    return ctmc.parse("-> N; r\nr = 1")


@pytest.fixture(scope="module")
def surface(model):
    data = smoothed.sample(model, ARRIVES, ranges=RANGES, points=40, runs=100, rng=1)
    return smoothed.fit(data, rng=1)


@pytest.mark.parametrize(("level", "confidence"), [(0.95, 0.95), (0.8, 0.99)])
def test_the_certified_error_is_that_of_certify(model, surface, level, confidence):
    options = {"level": level, "confidence": confidence}
    found = smoothed.certify(surface, model, ARRIVES, runs=200, rng=2, **options)
    guess, k = surface.predict(found.data.points).mean, found.data.successes
    assert synthesis.certified_error(guess, k, 200, **options) == pytest.approx(found.error)
    assert synthesis.certified_error(guess[:20], k[:20], 200, **options) == np.inf


def test_a_round_gathers_where_the_curve_crosses_the_threshold(surface):
    places = np.linspace(0.5, 4, 500)[:, None]
    drawn = synthesis.next_round(surface, 0.8, places, 200, np.random.default_rng(0))
    m, v = surface.latent(drawn)
    assert np.median(abs(m - norm.ppf(0.8)) / np.sqrt(v)) < 1
    assert np.median(drawn) == pytest.approx(np.log(5), abs=0.2)


def test_a_proposal_is_safe_and_near_that_of_nearest_safe(model, surface):
    places, rng = np.linspace(1, 4, 600)[:, None], np.random.default_rng(0)
    found = synthesis.propose_and_test(surface, model, ARRIVES, 0.8, places, rng)
    tuned = smoothed.nearest_safe(surface, model, ARRIVES, "P>0.8", rng=1)
    assert np.log(5) < found["r"] < tuned.parameters["r"] + 0.2
    # The surface is far too hopeful about this formula, and the tests find it out.
    assert synthesis.propose_and_test(surface, model, "F[0,1] N > 1", 0.8, places, rng) is None
    assert synthesis.propose_and_test(surface, model, ARRIVES, 0.99, places, rng) is None
