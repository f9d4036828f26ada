"""Semirings: three ways to store, multiply and add probabilities, for the same plan."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kit.bayesnet.factor import Array

LARGEST_EXPONENT = 600  # exp overflows at 709, and the results are still to be added up


class Semiring(NamedTuple):
    """`encode` turns probabilities into what the operations work on, and `decode` turns back."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    times: Callable[[Any, Any], Any]
    inverse: Callable[[Any], Any]
    matmul: Callable[[Array, Array], Array]


def _log(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _exp(values: Array) -> Array:
    return np.exp(np.minimum(values, LARGEST_EXPONENT))


def _log_matmul(a: Array, b: Array) -> Array:
    total = np.array(-np.inf)
    for x in range(a.shape[2]):
        total = np.logaddexp(total, a[:, :, x, None] + b[:, None, x, :])
    return total


REAL = Semiring(np.asarray, np.asarray, np.multiply, np.reciprocal, np.matmul)
# Slow, but no amount of evidence makes a logarithm underflow.
LOG = Semiring(_log, _exp, np.add, np.negative, _log_matmul)
# 1 for possible and 0 for impossible. It tells a true zero from a tiny number as fast as REAL runs.
BOOLEAN = REAL._replace(encode=np.sign, matmul=lambda a, b: np.sign(a @ b))
