"""The Gaussian process in GPyTorch, against regression and quadrature done in NumPy."""

import gpytorch
import numpy as np
import pytest
import torch
from scipy.stats import binom, norm

from kit import KitError
from kit.smoothed import Dataset, fit, plain_recipe
from kit.smoothed.learners import svi_gp

X = np.linspace(2, 4, 30)
TRUTH = 0.2 + 0.3 * (X - 2)
RUNS = np.arange(20, 50)
DATA = Dataset(["x"], X, np.random.default_rng(0).binomial(RUNS, TRUTH), RUNS)


def test_the_plain_recipe_climbs_towards_the_truth_and_leaves_earlier_surfaces_alone():
    state, seen = torch.get_rng_state(), []
    surface = plain_recipe(DATA, epochs=80, rng=1, watch=lambda *report: seen.append(report))
    assert [objective for _, objective, _ in seen] == list(surface.history)
    assert len(seen) == 80
    assert surface.history[-1] > surface.history[0]
    first, last = (np.linalg.norm(s.predict(X).mean - TRUTH) for s in (seen[0][2], surface))
    assert last < np.linalg.norm(DATA.frequencies - TRUTH) < first
    assert torch.equal(torch.get_rng_state(), state)


def test_its_arrays_restore_it():
    surface = plain_recipe(DATA, epochs=3, rng=1)
    again = svi_gp.restore(DATA, surface.posterior.arrays(), torch.device("cpu"), svi_gp.PLAIN)
    assert np.array_equal(again.latent(DATA.points), surface.latent(X))


def test_it_needs_an_epoch():
    with pytest.raises(KitError, match="epochs"):
        plain_recipe(DATA, epochs=0)


def matern(a, b, kernel):
    r = np.sqrt(5) * abs(a[:, None] - b) / kernel.base_kernel.lengthscale.item()
    return kernel.outputscale.item() * (1 + r + r**2 / 3) * np.exp(-r)


def test_with_many_runs_it_is_regression_on_the_probits_of_the_frequencies():
    x, runs = np.linspace(-1, 1, 40), 5_000  # a range with negative values is scaled linearly
    data = Dataset("x", x, np.random.default_rng(0).binomial(runs, norm.cdf(np.sin(3 * x))), runs)
    surface = fit(data, method="svi-gp", batch_size=10, rng=1)
    kernel, p, at = surface.to_gpytorch().kernel, data.frequencies, np.linspace(-1, 1, 17)
    noise = p * (1 - p) / (runs * norm.pdf(norm.ppf(p)) ** 2)
    weights = np.linalg.solve(matern(x, x, kernel) + np.diag(noise), matern(x, at, kernel))
    variance = kernel.outputscale.item() - (weights * matern(x, at, kernel)).sum(axis=0)
    m, v = surface.latent(at)
    assert abs((m - norm.ppf(p) @ weights) / np.sqrt(variance)).max() < 0.5
    assert v == pytest.approx(variance, rel=0.1)


def test_at_one_point_it_finds_the_posterior_and_its_elbo_is_the_log_evidence():
    surface = fit(Dataset("x", [1.0], [7], 40), method="svi-gp", rng=1)
    model, g = surface.to_gpytorch(), np.linspace(-5, 5, 2001)
    prior = norm.pdf(g, 0, model.kernel.outputscale.item() ** 0.5)
    joint = prior * binom.pmf(7, 40, norm.cdf(g)) * (g[1] - g[0])
    mean = joint @ g / joint.sum()
    variance = joint @ (g - mean) ** 2 / joint.sum()
    assert np.ravel(surface.latent([1.0])) == pytest.approx([mean, variance], rel=0.01)
    hyperprior = sum(
        p.log_prob(value(part)).item() for _, part, p, value, _ in model.named_priors()
    )
    assert surface.history[-1] - hyperprior == pytest.approx(np.log(joint.sum()), abs=0.01)


@pytest.mark.parametrize("method", ["svgp", "svi-gp", "plain"])
def test_the_gpytorch_model_takes_parameter_values_and_is_the_users_own(method):
    rng = np.random.default_rng(0)
    x = np.column_stack([10 ** rng.uniform(-2, 2, 150), rng.uniform(5, 9, 150)])
    data = Dataset(["a", "b"], x, rng.binomial(200, rng.uniform(0.3, 0.7, 150)), 200)
    if method == "plain":
        surface = plain_recipe(data, epochs=3, rng=1)
    else:
        surface = fit(data, method=method, rng=1)
    model, expected = surface.to_gpytorch(), np.array(surface.latent(x))
    assert isinstance(model, gpytorch.models.ApproximateGP)
    with torch.no_grad():
        g = model(torch.tensor(x))
        assert np.array([g.mean.numpy(), g.variance.numpy()]) == pytest.approx(expected, abs=1e-6)
        for parameter in model.parameters():
            parameter.zero_()
    assert np.array_equal(surface.latent(x), expected)
    assert surface.to_gpytorch()(torch.tensor(x)).mean.tolist() == pytest.approx(expected[0])


def test_a_cliff_at_the_end_of_a_range_gets_longer_training():
    def chance(c):
        return 1 - np.exp(-500 * (1 - c))

    c = np.linspace(0, 1, 500)
    data = Dataset(["c"], c, np.random.default_rng(0).binomial(50, chance(c)), runs=50)
    at = np.array([0.9, 0.9999, 1])
    guess = fit(data, method="svi-gp", rng=1).predict(at)
    assert (guess.lower <= chance(at)).all()
    assert (chance(at) <= guess.upper).all()
    assert guess.mean[-1] < 0.2
