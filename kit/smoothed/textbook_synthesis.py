"""Designs, certificates, active sampling and parameter repair, as a textbook has them.

The fast twins are `sample`, `certify`, `sample_actively` and `nearest_safe`.
"""

import math

import numpy as np
from numpy.random import Generator
from scipy.stats import binom, norm

from kit.ctmc import ReactionNetwork
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Surface
from kit.statistical import sprt

# The lessons list these functions, so they are wrapped to fit a narrow window.
# fmt: off


def latin_hypercube(N: int, d: int, rng: Generator) -> Array:
    """N points in d dimensions, one in each of N slices of every axis."""
    slices = np.column_stack([rng.permutation(N) for _ in range(d)])
    return (slices + rng.random((N, d))) / N  # anywhere in its slice


def certified_error(
    predicted: Array, k: Array, n: int, level: float, confidence: float
) -> float:
    """A bound on the error, from k of n runs at each random point."""
    scores = np.sort(abs(predicted - k / n) + 1 / n)[::-1]
    worst = (1 - level) / 2  # the share of scores that may pass the bound
    bound = math.inf
    for j, score in enumerate(scores):  # largest first
        # It is too low only if at most j points fell among the worst.
        if binom.cdf(j, len(scores), worst) > 1 - confidence:
            break
        bound = float(score)
    return bound


def next_round(
    surface: Surface, threshold: float, places: Array, N: int,
    rng: Generator,
) -> Array:
    """Draw N of the places, with the doubtful ones more likely."""
    m, v = surface.latent(places)  # the belief about g at each
    doubt = norm.cdf(-abs(m - norm.ppf(threshold)) / np.sqrt(v))
    return rng.choice(places, N, p=doubt / doubt.sum())


def propose_and_test(
    surface: Surface, model: ReactionNetwork, formula: str,
    threshold: float, cheapest_first: Array, rng: Generator,
) -> dict[str, float] | None:
    """Parameters at which P > threshold, with a risk of at most 0.01."""
    risk, tries, margin = 0.01, 8, 0.01
    hoped = surface.predict(cheapest_first).mean
    for attempt in range(1, tries + 1):
        looks_safe = cheapest_first[hoped >= threshold + attempt * margin]
        if len(looks_safe) == 0:
            break
        point = dict(zip(surface.data.names, looks_safe[0], strict=True))
        # Wald's test of p0 = threshold against p1 = threshold + margin.
        if sprt(
            model, formula, threshold + margin / 2,
            indifference=margin / 2, alpha=risk / tries,
            parameters=point, rng=rng,
        ).holds:
            return point
    return None
