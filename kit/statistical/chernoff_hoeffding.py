"""The Chernoff-Hoeffding bound (Hoeffding, 1963): how many runs an estimate needs.

Whatever p is, the share of successes in n runs misses it by ε or more with probability at most
2·exp(−2·n·ε²). So it is enough that

    n ≥ ln(2 / (1 − confidence)) / (2 · ε²)
"""

import math
from bisect import bisect_left

from kit import arguments
from kit.errors import ArgumentError
from kit.statistical.clopper_pearson import clopper_pearson

BOUNDS = "hoeffding", "clopper-pearson"
FINEST = 1e-6  # already a million million runs


def runs_needed(precision: float, confidence: float = 0.95, *, method: str = "hoeffding") -> int:
    """Find how many runs are enough to estimate any probability to a given precision.

    Args:
        precision: The greatest error allowed, either way.
        confidence: The least chance that the estimate is within that.
        method: "hoeffding" for the Chernoff-Hoeffding bound. "clopper-pearson" asks less: the
            fewest runs whose interval is at most 2 · `precision` wide, however many succeed.

    Returns:
        The number of runs.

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
