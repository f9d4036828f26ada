"""The Clopper-Pearson interval (1934), for a probability with k successes in n runs.

It holds every p under which k is in neither tail of Binomial(n, p). `textbook.py` finds those by
trying them all, and `kit/binomial.py` from the quantiles of a Beta distribution.
"""

from kit.binomial import clopper_pearson_limits


def clopper_pearson(k: int, n: int, confidence: float) -> tuple[float, float]:
    """Whatever p is, this interval holds it with at least the stated confidence."""
    low, high = clopper_pearson_limits(k, n, (1 - confidence) / 2)
    return float(low), float(high)
