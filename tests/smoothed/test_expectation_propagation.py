import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import log_ndtr, ndtr, ndtri

from kit import KitError
from kit.smoothed import Dataset, fit
from kit.smoothed.learners import expectation_propagation
from kit.smoothed.learners.likelihood import Counts


def tilted(k, n, m, v):
    """The log mass, mean and variance by the kit's zooming grid."""
    k, n, m, v = torch.tensor([[k], [n], [m], [v]], dtype=torch.float64)
    return [
        float(t) for t in expectation_propagation.tilted_moments(Counts(m[:, None], k, n - k), m, v)
    ]


def kernel(surface):
    x = torch.tensor(surface.data.points)
    return surface.posterior.kernel(x, x).numpy()


@given(st.booleans(), st.floats(-6, 6), st.floats(-8, 1.3))
def test_one_run_has_the_closed_form_of_probit_classification(success, m, log_v):
    """Rasmussen and Williams, equation 3.58."""
    v, sign = 10**log_v, 1 if success else -1
    z = sign * m / np.sqrt(1 + v)
    ratio = np.exp(stats.norm.logpdf(z) - log_ndtr(z))
    log_mass, mean, variance = tilted(success, 1, m, v)
    assert log_mass == pytest.approx(log_ndtr(z), abs=1e-7)
    assert mean == pytest.approx(m + sign * v * ratio / np.sqrt(1 + v), abs=1e-7)
    assert variance == pytest.approx(v - v**2 * ratio * (z + ratio) / (1 + v), rel=1e-7)


@pytest.mark.parametrize("n", [2, 50, 10**4, 10**8])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_a_standard_normal_cavity_gives_the_beta_posterior(n, share):
    """If g is standard normal then Φ(g) is uniform, so every count is equally likely."""
    k = round(share * n)
    beta = stats.beta(min(k, n - k) + 1, max(k, n - k) + 1)
    mean = integrate.quad(lambda q: ndtri(beta.ppf(q)), 0, 1)[0]
    spread = integrate.quad(lambda q: (ndtri(beta.ppf(q)) - mean) ** 2 * n, 0, 1)[0] / n
    found = tilted(k, n, 0, 1)
    assert found[:2] == pytest.approx([-np.log(n + 1), mean if 2 * k < n else -mean], abs=1e-5)
    assert found[2] == pytest.approx(spread, rel=1e-4)


@pytest.mark.parametrize(
    ("k", "n", "m", "v"), [(0, 10**6, -9, 25), (0, 10**6, 3, 1e-4), (900, 1000, -5, 1e-3)]
)
def test_a_cavity_at_odds_with_its_count_agrees_with_a_very_fine_grid(k, n, m, v):
    g = np.linspace(-50, 10, 300_001)
    height = stats.norm.logpdf(g, m, np.sqrt(v)) + k * log_ndtr(g) + (n - k) * log_ndtr(-g)
    mean = np.average(g, weights=(weights := np.exp(height - height.max())))
    variance = np.average((g - mean) ** 2, weights=weights)
    assert tilted(k, n, m, v)[1:] == pytest.approx([mean, variance], rel=1e-3)


@pytest.mark.parametrize("successes", [[3, 20, 1], [0, 0, 0], [0, 2, 4]])
def test_three_points_agree_with_the_exact_posterior(successes):
    """The oracle weighs draws from the prior by their likelihood."""
    data = Dataset(["x"], [1, 2, 4], successes, [10, 30, 4])
    surface = fit(data, method="ep", rng=1)
    g = np.random.default_rng(1).multivariate_normal(np.zeros(3), kernel(surface), 400_000)
    weights = stats.binom.pmf(data.successes, data.runs, ndtr(g)).prod(1)
    mean = np.average(g, axis=0, weights=weights)
    spread = np.sqrt(np.average((g - mean) ** 2, axis=0, weights=weights))
    m, v = surface.latent(data.points)
    assert (m - mean) / spread == pytest.approx(0, abs=0.05)
    assert np.sqrt(v) == pytest.approx(spread, rel=0.1)
    assert surface.history[-1] == pytest.approx(np.log(weights.mean()), abs=0.07)


def textbook_ep(K, successes, runs):
    """One site at a time, with a rank-one update: Rasmussen and Williams, algorithm 3.5."""
    g, tau, nu, S = np.linspace(-15, 15, 3001), np.zeros(len(K)), np.zeros(len(K)), K.copy()
    for i in list(range(len(K))) * 15:
        cavity_tau, cavity_nu = 1 / S[i, i] - tau[i], S[i] @ nu / S[i, i] - nu[i]
        height = cavity_nu * g - cavity_tau * g**2 / 2
        height += successes[i] * log_ndtr(g) + (runs[i] - successes[i]) * log_ndtr(-g)
        mean = np.average(g, weights=(weights := np.exp(height - height.max())))
        variance = np.average((g - mean) ** 2, weights=weights)
        change = 1 / variance - cavity_tau - tau[i]
        tau[i], nu[i] = tau[i] + change, mean / variance - cavity_nu
        S -= np.outer(S[i], S[i]) * change / (1 + change * S[i, i])
    return S @ nu, S.diagonal()


def test_updating_all_sites_at_once_ends_where_the_textbook_does():
    x, runs = np.linspace(0, 1, 30), np.arange(5, 35)
    successes = np.random.default_rng(1).binomial(runs, ndtr(12 * x - 8))
    surface = fit(Dataset(["x"], x, successes, runs), method="ep", rng=1)
    mean, variance = textbook_ep(kernel(surface), successes, runs)
    m, v = surface.latent(x)
    assert (m - mean) / np.sqrt(variance) == pytest.approx(0, abs=0.02)

    # Hyperparameter uncertainty is as if the kernel had JJᵀ added, for the same sites.
    process = surface.posterior
    J = process.kernel.jacobian(process.x, process.x, process.alpha).numpy()
    K = kernel(surface) + J @ J.T
    widened = K - K @ np.linalg.solve(K + np.diag(process.noise.numpy()), K)
    assert v == pytest.approx(widened.diagonal(), rel=1e-3)
    process.whitened_jacobian = None
    assert surface.latent(x)[1] == pytest.approx(variance, rel=0.04)


def test_too_many_points_are_refused_at_once():
    data = Dataset(["x"], np.arange(8000), np.zeros(8000), 20)
    with pytest.raises(KitError, match=r'at most 4,000 points, and there are 8,000.*method="svgp"'):
        fit(data, method="ep")
