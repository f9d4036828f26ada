"""The Gaussian-process learners as a textbook has them, for one parameter and a given length scale.

After Rasmussen and Williams, Gaussian Processes for Machine Learning, chapters 2 and 3. The fast
twins are expectation propagation and the sparse variational GP in `learners/`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr
from scipy.stats import binom, norm

from kit.smoothed.ranges import Array

Belief = tuple[float, float]  # a Gaussian's mean and variance
Z = np.linspace(-8, 8, 1601)  # a fine grid on the standard bell
BELL = norm.pdf(Z) / norm.pdf(Z).sum()

# The lessons list these functions, so they are wrapped to fit a narrow window.
# fmt: off


def kernel(a: ArrayLike, b: ArrayLike, length: float) -> Array:
    """The correlation of g at each point in a with each in b."""
    return np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * length**2))


def condition(
    points: Array, y: Array, s: Array, at: Array, length: float
) -> tuple[Array, Array]:
    """The mean and variance of g `at` some places, given readings y."""
    K = kernel(points, at, length)
    among = kernel(points, points, length) + np.diag(s)  # was 1 + s
    shares = np.linalg.solve(among, K)  # was K / (1 + s)
    return y @ shares, 1 - (K * shares).sum(axis=0)


def expectation_propagation(
    points: Array, k: Array, n: int, length: float, sweeps: int = 3
) -> tuple[Array, Array]:
    """A reading y, with noise s, for each count of k in n runs."""
    N = len(points)
    y, s = np.zeros(N), np.full(N, 1e9)  # so noisy that they say nothing
    for _ in range(sweeps):
        for i, at in enumerate(points):
            rest = np.arange(N) != i  # step 1: the cavity
            m, v = condition(points[rest], y[rest], s[rest], at, length)
            y[i], s[i] = site(float(m), float(v), k[i], n)  # steps 2, 3
    return y, s


def site(m: float, v: float, k: int, n: int) -> tuple[float, float]:
    """The reading and noise that give the cavity the tilted mean and variance."""
    g = m + math.sqrt(v) * Z
    log_tilted = log_likelihood(g, k, n) - Z**2 / 2
    weights = np.exp(log_tilted - log_tilted.max())
    mean = np.average(g, weights=weights)
    variance = np.average((g - mean) ** 2, weights=weights)
    s = 1 / max(1 / variance - 1 / v, 1e-9)  # a count that is no news has no precision
    return float(mean + s * (mean - m) / v), float(s)


def log_likelihood(g: Array, k: int, n: int) -> Array:
    """ln L(g), for k successes in n runs, in a form that is accurate in both tails."""
    ways = binom.logpmf(k, n, 0.5) + n * math.log(2)
    return ways + k * log_ndtr(g) + (n - k) * log_ndtr(-g)


def gaussian_elbo(m: float, v: float, k: int, n: int) -> float:
    """The ELBO of a Gaussian q at one point, with k successes in n."""
    g = m + math.sqrt(v) * Z  # a grid of values, to which q gives BELL
    fit = BELL @ log_likelihood(g, k, n)
    kl = (v + m**2 - 1 - math.log(v)) / 2  # from the standard bell
    return float(fit - kl)


def natural_step(
    m: float, v: float, k: int, n: int, rate: float
) -> Belief:
    """One step up the ELBO, along the natural gradient."""
    here, h = gaussian_elbo(m, v, k, n), 1e-6 * v  # h is a small nudge
    slope_in_m = (gaussian_elbo(m + h, v, k, n) - here) / h
    slope_in_v = (gaussian_elbo(m, v + h, k, n) - here) / h
    v = 1 / (1 / v - 2 * rate * slope_in_v)
    return m + rate * v * slope_in_m, v
