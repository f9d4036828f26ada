"""The two halves of model repair in miniature: a search for a repair, and a proof of none.

The search is sequential quadratic programming, which replaces the constraint by its tangent (a
"ramp") at each step. The proof is branch and bound, with parameter lifting for the bound. Both work
on plain functions of the variables, which lesson 07 calls dials. `repair_model` works on a chain,
keeps to its bounds, starts from several places, and has the model checker confirm what it finds.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

Function = Callable[..., float]
Piece = tuple[float, float]  # a range of one dial


def ramp_repair(value: float, slopes: NDArray, target: float) -> NDArray:
    """The changes of least squared cost that take a ramp to `target`."""
    return (target - value) * slopes / (slopes @ slopes)


def search(f: Function, dials: int, target: float) -> Iterator[NDArray]:
    """Ever better guesses at the cheapest v for which f(v) = target."""
    v = np.zeros(dials)
    h = 1e-6  # small enough that f is nearly straight over it
    while True:
        nudges = h * np.eye(dials)  # each turns one dial a little
        slopes = np.array([f(*(v + nudge)) - f(*v) for nudge in nudges]) / h
        at_zero = f(*v) - slopes @ v  # where this ramp stands at the start
        v = ramp_repair(at_zero, slopes, target)
        yield v


def lowest(low: NDArray, high: NDArray, x: NDArray) -> float:
    """One state's best case: the least Σ p·x, with each p in its range."""
    p = low.astype(float)
    for i in np.argsort(x):  # the most helpful transition first
        p[i] = min(high[i], p[i] + 1 - p.sum())
    return float(p @ x)


def refute(best_case: Function, whole: Piece, target: float) -> list[Piece]:
    """Pieces that cover `whole` and all fall short of `target`, or none."""
    waiting, refuted = [whole], []
    while waiting:
        low, high = waiting.pop()
        if best_case(low, high) < target:  # bound
            refuted.append((low, high))
        elif high - low < 1e-6:
            return []  # this piece will not go away, so there is no proof
        else:  # branch
            middle = (low + high) / 2
            waiting += [(middle, high), (low, middle)]
    return refuted
