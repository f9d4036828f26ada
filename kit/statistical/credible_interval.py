"""The Bayesian estimate of a probability: a Beta prior, and an equal-tailed credible interval.

From the prior Beta(a, b), k successes in n runs lead to the posterior Beta(a + k, b + n − k).
"""

from typing import Any

from kit import arguments
from kit.binomial import beta_cut
from kit.errors import ArgumentError


def credible(k: int, n: int, confidence: float, prior: tuple[float, float]) -> tuple[float, float]:
    """The middle of the posterior, with equal tails cut off.

    With no successes and a ≤ 1 the posterior is highest at 0, so that tail is kept. Likewise at 1.
    """
    a, b = prior[0] + k, prior[1] + (n - k)
    tail = (1 - confidence) / 2
    low = float(beta_cut(a, b, tail)) if k > 0 or a > 1 else 0.0
    high = float(beta_cut(a, b, tail, upper=True)) if k < n or b > 1 else 1.0
    return low, high


def beta_prior(value: Any) -> tuple[float, float]:
    """The a and b of a prior that a user has given."""
    pair = arguments.numbers(value, "prior")
    if pair.shape != (2,) or pair.min() <= 0:
        raise ArgumentError(
            f"prior must be the two positive numbers of Beta(a, b), not {arguments.shown(value)}. "
            "(1, 1) makes every probability equally likely."
        )
    return float(pair[0]), float(pair[1])
