"""Limits on a probability from k successes in n trials, for one count or for an array of them."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaincc, betainccinv, betaincinv

Array = NDArray[np.float64]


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
    right = abs(weight(a, b, cuts) - tail) <= 1e-7 * tail
    for i in np.flatnonzero(~right & (a > 0) & (b > 0)):
        low, high = 0.0, 1.0
        while low < (x := (low + high) / 2) < high:
            low, high = (x, high) if (weight(a.flat[i], b.flat[i], x) < tail) != upper else (low, x)
        cuts.flat[i] = x
    return cuts
