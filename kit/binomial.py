"""Limits on a probability from k successes in n trials, for one count or for an array of them."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaincc, betainccinv, betaincinv

Array = NDArray[np.float64]

TOLERANCE = 1e-7  # the relative error in a tail's weight that is put down to rounding


def clopper_pearson_limits(k: int | NDArray, n: int | NDArray, tail: float) -> tuple[Array, Array]:
    """The lowest and highest p under which k successes lie in neither tail of Binomial(n, p).

    P(k or more | low) = P(k or fewer | high) = tail
    """
    low = np.where(k > 0, beta_cut(k, n - k + 1, tail), 0)
    high = np.where(k < n, beta_cut(k + 1, n - k, tail, upper=True), 1)
    return low, high


def beta_cut(a: float | NDArray, b: float | NDArray, tail: float, *, upper: bool = False) -> Array:
    """Where to cut Beta(a, b) so that its lower tail, or its upper, weighs `tail`.

    scipy's inverse is far out when a or b is 1,000 and the other is huge, so it is checked.
    """
    weight, inverse = (betaincc, betainccinv) if upper else (betainc, betaincinv)
    a, b = np.broadcast_arrays(np.asarray(a, float), np.asarray(b, float))
    cuts = np.array(inverse(a, b, tail))
    accurate = abs(weight(a, b, cuts) - tail) <= TOLERANCE * tail
    for i in np.flatnonzero(~accurate & (a > 0) & (b > 0)):
        cuts.flat[i] = _cut_by_bisection(a.flat[i], b.flat[i], tail, upper)
    return cuts


def _cut_by_bisection(a: float, b: float, tail: float, upper: bool) -> float:
    """Halve the interval that holds the cut, until no float lies between its ends."""
    low, middle, high = 0.0, 0.5, 1.0
    while low < middle < high:
        too_low = betaincc(a, b, middle) >= tail if upper else betainc(a, b, middle) < tail
        if too_low:
            low = middle
        else:
            high = middle
        middle = (low + high) / 2
    return middle
