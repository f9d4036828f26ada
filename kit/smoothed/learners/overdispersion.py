"""Measuring whatever in g is too fine for a fit to follow. Usually there is nothing.

Such detail shows as counts that scatter about the fit more than binomial noise allows, which is
Pearson's test. A small error that neighbours share shows only when their counts are added up, so
the test is repeated on ever larger blocks. Leaving it out would make the intervals overconfident.
"""

import math

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import ndtr
from torch import Tensor

from kit.smoothed.learners.variational import Counts
from kit.smoothed.ranges import Array

FEWEST_BLOCKS = 16
CLEARLY = 3  # standard deviations. At 2, one smooth function in ten would be taken for rough.


def roughness(counts: Counts, mean: Tensor, places: Tensor) -> float:
    """The variance of g about the fitted `mean`. Blocks join points with similar `places`."""
    k, rest, g = torch.stack([counts.successes, counts.failures, mean]).cpu().numpy()
    runs, p, slope = k + rest, ndtr(g), np.exp(-(g**2) / 2) / math.sqrt(2 * math.pi)
    terms = np.array([k - runs * p, runs * p * (1 - p), runs * slope, runs * slope**2])
    found = _excess(*terms)
    tree = KDTree(places.cpu().numpy(), leafsize=2)
    terms = terms[:, tree.indices]  # a tree's order keeps neighbours together
    while (blocks := terms.shape[1] // 2) >= FEWEST_BLOCKS:
        terms = terms[:, : 2 * blocks].reshape(-1, blocks, 2).sum(2)
        found = max(found, _excess(*terms))
    return found


def _excess(residual: Array, noise: Array, pull: Array, own: Array) -> float:
    """The variance ρ for which E[residual²] = noise + ρ·(pull² − own), if it is clearly above 0."""
    usable = noise > 0.5
    excess = np.sum(residual[usable] ** 2 / noise[usable] - 1)
    information = np.sum((pull**2 - own)[usable] / noise[usable])
    clear = excess > CLEARLY * math.sqrt(np.sum(2 + 1 / noise[usable]))
    return float(excess / information) if clear else 0.0
