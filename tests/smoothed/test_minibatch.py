"""The route that large data sets take, and the GPU's, on data small enough to test."""

import numpy as np
import pytest
import torch
from scipy.special import expit
from torch.overrides import TorchFunctionMode

from kit.smoothed import Dataset, fit
from kit.smoothed.learners import likelihood, sparse_variational_gp
from kit.smoothed.learners.gp import _minibatch, sparse_posterior

CPU = torch.device("cpu")
X = np.random.default_rng(0).uniform(0.1, 2, (12_000, 2))
TRUTH = expit(2 * np.log(X[:, 0] / X[:, 1]))
DATA = Dataset(["a", "b"], X, np.random.default_rng(1).binomial(10, TRUTH), 10)


@pytest.fixture
def shortcuts(monkeypatch):
    monkeypatch.setattr(sparse_variational_gp, "FEW_INDUCING", 0)
    monkeypatch.setattr(sparse_variational_gp, "MAX_KEPT_FEATURES", 0)


def start(data):
    """The counts, and a model fitted to only the first 300 of them."""
    few = Dataset(data.names, data.points[:300], data.successes[:300], 10, data.ranges)
    return sparse_variational_gp.shuffled(data, CPU, np.random.default_rng(0)), fit(
        few, rng=0
    ).posterior


@pytest.mark.parametrize(
    "truth", [TRUTH, expit(40 * (X[:, 0] - 1))], ids=["a slope", "a steep rise"]
)
def test_minibatch_passes_end_where_exact_steps_do(truth):
    rng = np.random.default_rng(1)
    counts, last = start(Dataset(DATA.names, X, rng.binomial(10, truth), 10))
    quick, exact = (
        sparse_variational_gp.untrained(last.kernel, last, counts, 60) for _ in range(2)
    )
    passes = len(list(_minibatch.passes(quick, last, counts, rng, tolerance=0.1)))
    sparse_posterior.natural_gradient_ascent(
        exact, counts, sparse_variational_gp.sites_from(last, counts), tolerance=0.05
    )
    assert passes < _minibatch.MAX_PASSES
    where = X[abs(truth - 0.5) < 0.49]
    (m, v), (exact_m, exact_v) = quick.latent(where), exact.latent(where)
    assert np.mean((m - exact_m) ** 2 / exact_v) < 0.3**2
    assert np.sqrt(v) == pytest.approx(np.sqrt(exact_v), rel=0.2)


def test_features_worked_out_afresh_give_the_same_fit(monkeypatch):
    counts, model = start(DATA)
    sites = sparse_variational_gp.sites_from(model, counts)
    sparse_posterior.natural_gradient_ascent(model, counts, sites, tolerance=1)
    kept = model.u
    monkeypatch.setattr(sparse_posterior, "MAX_KEPT_FEATURES", 0)
    monkeypatch.setattr(likelihood, "QUADRATURE_BATCH", 5_000)
    sparse_posterior.natural_gradient_ascent(model, counts, sites, tolerance=1)
    torch.testing.assert_close(model.u, kept)


class AsOnACard(TorchFunctionMode):
    """Treats every tensor as if it were on a card, from which only `.cpu()` brings it back."""

    def __init__(self):
        super().__init__()
        self.fetched, self.waits, self.largest = None, 0, 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, result = function.__name__, function(*args, **(kwargs or {}))
        if name in ("numpy", "__array__"):
            assert args[0] is self.fetched, "numpy cannot read a card's memory"
        if name == "cpu":
            self.fetched = result = result.clone()
        self.waits += name in ("cpu", "item", "tolist", "__float__", "__int__", "__bool__")
        if isinstance(result, torch.Tensor):
            self.largest = max(self.largest, result.numel())
        return result


def test_a_minibatch_fit_is_accurate_and_keeps_to_its_device(shortcuts):
    """With "meta" as the default, a tensor made without a device would break the fit."""
    with torch.device("meta"), AsOnACard():
        model = sparse_variational_gp.train(DATA, CPU, np.random.default_rng(1), lambda *_: None)
        m, v = sparse_variational_gp.restore(DATA, model.arrays(), CPU).latent(X)
    error = m - torch.special.ndtri(torch.tensor(TRUTH)).numpy()
    assert np.sqrt(np.mean(error**2)) < 0.03
    assert 0.5 < np.sqrt(np.mean(error**2 / v)) < 2  # one data set's errors move together


def test_a_pass_never_waits_for_the_card_and_holds_one_minibatch_at_a_time():
    counts, last = start(DATA)
    model, rng = (
        sparse_variational_gp.untrained(last.kernel, last, counts, 60),
        np.random.default_rng(0),
    )
    model.batch = 100
    u, inducing_variances = 0 * model.L[0], 0.01 + 0 * model.L[0]
    with AsOnACard() as card:
        _, curvatures, _, variances = _minibatch.derivatives(model, counts, u, inducing_variances)
        _minibatch.sampled_precision(model, counts.x, curvatures, variances, rng)
    assert card.waits == 0
    assert card.largest <= 3 * len(X)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")
@pytest.mark.parametrize("in_minibatches", [False, True])
def test_the_gpu_agrees_with_the_processor(request, in_minibatches):
    if in_minibatches:
        request.getfixturevalue("shortcuts")
    on_gpu, on_cpu = (fit(DATA, device=device, rng=1).predict(X) for device in ("cuda", "cpu"))
    assert on_gpu.mean == pytest.approx(on_cpu.mean, abs=2e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")
def test_a_fit_on_the_gpu_is_exported_to_gpytorch_there():
    posterior = fit(DATA, device="cuda", rng=1).posterior
    g = posterior.to_gpytorch()(torch.tensor(X[:50], device="cuda"))
    mean, variance = posterior.latent(X[:50])
    assert g.mean.tolist() == pytest.approx(mean, abs=1e-6)
    assert g.variance.tolist() == pytest.approx(variance, rel=1e-6, abs=2e-8)
