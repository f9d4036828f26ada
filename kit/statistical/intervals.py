"""Intervals for a probability from k successes in n runs, and how many runs a narrow one needs."""

import math
from bisect import bisect_left
from typing import Any

from kit import arguments
from kit.binomial import beta_cut, clopper_pearson_limits
from kit.errors import ArgumentError

BOUNDS = "hoeffding", "clopper-pearson"
FINEST = 1e-6  # already a million million runs


def clopper_pearson(k: int, n: int, confidence: float) -> tuple[float, float]:
    """Whatever p is, this interval holds it with at least the stated confidence."""
    low, high = clopper_pearson_limits(k, n, (1 - confidence) / 2)
    return float(low), float(high)


def credible(k: int, n: int, confidence: float, prior: tuple[float, float]) -> tuple[float, float]:
    """The middle of the posterior Beta(a + k, b + n − k), with equal tails cut off.

    With no successes and a ≤ 1 the posterior is highest at 0, so that tail is kept. Likewise at 1.
    """
    a, b, tail = prior[0] + k, prior[1] + (n - k), (1 - confidence) / 2
    low = float(beta_cut(a, b, tail)) if k > 0 or a > 1 else 0.0
    high = float(beta_cut(a, b, tail, upper=True)) if k < n or b > 1 else 1.0
    return low, high


def beta_prior(value: Any) -> tuple[float, float]:
    pair = arguments.numbers(value, "prior")
    if pair.shape != (2,) or pair.min() <= 0:
        raise ArgumentError(
            f"prior must be the two positive numbers of Beta(a, b), not {arguments.shown(value)}. "
            "(1, 1) makes every probability equally likely."
        )
    return float(pair[0]), float(pair[1])


def runs_needed(precision: float, confidence: float = 0.95, *, method: str = "hoeffding") -> int:
    """Enough runs to come within ± `precision` of any probability, with the given `confidence`.

        n ≥ ln(2 / (1 − confidence)) / (2 · precision²)      (Chernoff, Hoeffding, Okamoto)

    `method="clopper-pearson"` asks less: the fewest runs whose interval is at most 2 · precision
    wide, however many of them succeed.

    >>> runs_needed(0.01), runs_needed(0.01, method="clopper-pearson")
    (18445, 9701)
    """
    if not FINEST <= arguments.number(precision, "precision") < 1:
        raise ArgumentError(
            f"precision must lie between {FINEST:g} and 1, such as 0.01, not {precision!r}."
        )
    confidence = arguments.level(confidence, "confidence")
    method = arguments.choice(method, "method", BOUNDS)
    enough = math.ceil(math.log(2 / (1 - confidence)) / (2 * precision**2))
    if method == "hoeffding":
        return enough

    def narrow(n: int) -> bool:
        low, high = clopper_pearson(n // 2, n, confidence)  # the widest is in the middle
        return high - low <= 2 * precision

    return bisect_left(range(enough), True, lo=1, key=narrow)
