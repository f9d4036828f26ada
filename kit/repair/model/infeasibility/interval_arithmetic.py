"""Interval arithmetic (Moore, 1966): limits on a formula while its parameters stay in a box."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np


class Interval:
    """The numbers from `low` to `high`, which may be infinite.

    >>> p = Interval(0.2, 0.5)
    >>> it = p * (Interval(1) - p)
    >>> float(it.low), float(it.high)
    (0.1, 0.4)
    """

    def __init__(self, low: Any, high: Any = None) -> None:
        self.low, self.high = np.float64(low), np.float64(low if high is None else high)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: "Interval") -> "Interval":
        products = (a * b for a in (self.low, self.high) for b in (other.low, other.high))
        return _hull(np.where(np.isnan(product), 0, product) for product in products)  # 0 · ∞

    def __truediv__(self, other: "Interval") -> "Interval":
        straddles_zero = (other.low < 0) & (other.high > 0)
        low = np.where(straddles_zero | (other.high == 0), -np.inf, 1 / other.high)
        high = np.where(straddles_zero | (other.low == 0), np.inf, 1 / other.low)
        return self * Interval(low, high)

    def __pow__(self, other: "Interval") -> "Interval":
        """For a whole-number exponent."""
        if (k := other.low) < 0:
            return Interval(1) / self**-other
        return _hull(x**k for x in (self.low, self.high, np.clip(0, self.low, self.high)))


def _hull(values: Iterable[Any]) -> Interval:
    listed = list(values)
    return Interval(reduce(np.minimum, listed), reduce(np.maximum, listed))
