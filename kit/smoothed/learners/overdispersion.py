"""Overdispersion: variance in the counts beyond what the fit and binomial noise explain.

Usually there is none. It comes from detail in g that is too fine for the fit to follow, and leaving
it out would make the intervals overconfident. We treat it as a random effect of variance ρ in g,
and estimate ρ by the method of moments from Pearson's residuals. A small error that neighbours
share shows only when their counts are added up, so that is done on ever larger blocks of them.
"""

import math

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import ndtr
from torch import Tensor

from kit.smoothed.learners.likelihood import Counts
from kit.smoothed.ranges import Array

MIN_BLOCKS = 16  # fewer residuals say too little about their variance
MIN_NOISE = 0.5  # a count with less binomial variance than this is far from Gaussian
MISFIT = 0.05  # an overdispersion that shows a fit to have missed a whole feature
SIGNIFICANCE = 3  # standard deviations. At 2, one smooth function in ten would fail the test.


def estimate_overdispersion(counts: Counts, mean: Tensor, coordinates: Tensor) -> float:
    """ρ, the variance of g about the fitted `mean`. Blocks join points with near `coordinates`."""
    successes, runs, g = torch.stack([counts.successes, counts.runs, mean]).cpu().numpy()
    p = ndtr(g)
    slope = np.exp(-(g**2) / 2) / math.sqrt(2 * math.pi)
    terms = np.array([successes - runs * p, runs * p * (1 - p), runs * slope, runs * slope**2])
    largest = _moment_estimate(*terms)
    tree = KDTree(coordinates.cpu().numpy(), leafsize=2)
    terms = terms[:, tree.indices]  # a tree's order keeps neighbours together
    while (blocks := terms.shape[1] // 2) >= MIN_BLOCKS:
        terms = terms[:, : 2 * blocks].reshape(-1, blocks, 2).sum(2)
        largest = max(largest, _moment_estimate(*terms))
    return largest


def overdispersed(mean: Tensor, variance: Tensor, rho: float) -> tuple[Array, Array]:
    """The moments of √(1 + ρ)·g + Normal(0, ρ). Its expected probability is that of g."""
    m, v = mean.cpu().numpy(), variance.cpu().numpy()
    return m * math.sqrt(1 + rho), v + rho * (1 + v)


def _moment_estimate(residual: Array, noise: Array, slopes: Array, squares: Array) -> float:
    """The ρ for which E[residual²] = noise + ρ·(slopes² − squares), or 0 if it is not significant.

    Each argument is a sum over the runs of each block: of the outcome less its probability p, of
    p(1 − p), of the slope of p in g, and of that slope's square.
    """
    usable = noise > MIN_NOISE
    excess = np.sum(residual[usable] ** 2 / noise[usable] - 1)
    standard_deviation = math.sqrt(np.sum(2 + 1 / noise[usable]))
    if excess <= SIGNIFICANCE * standard_deviation:
        return 0.0
    return float(excess / np.sum((slopes**2 - squares)[usable] / noise[usable]))
