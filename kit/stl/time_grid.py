"""Dense time on a grid of whole numbers, so that 0.1 + 0.2 is 0.3.

Time is counted in ticks from the start of the signal, and cut into *cells*: cell 2k is the instant
of tick k, and cell 2k + 1 is the open interval between ticks k and k + 1. When every jump and every
bound is a whole number of ticks, no formula changes its value inside a cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError
from kit.expr import intended

DIGITS = 15  # as many as a float is sure to keep
FAR_CELL = 4 * 10**18  # a cell beyond every jump and the horizon; twice this still fits 64 bits
FARTHEST_HORIZON = 10**6  # as a multiple of the signal's largest time
HORIZON_ROOM = 1000  # a horizon may be this many times the largest time, and cost it no digit
TINIEST_TIME = 1e-250  # ticks for smaller times would be too many to count in a float
MOST_PARTS = 1000  # into which a tick is divided for the sake of bounds such as 1/3
ALL_DECIMALS = 10**400  # a multiple of the denominator of every decimal that a float can hold
ONE_TICK = 0.999  # allowing for rounding
VISIBLE_SHARE = 1e-4  # of a decimal place: a time that is further off the grid is meant to be


@dataclass(frozen=True)
class TimeGrid:
    origin: int  # the tick at which the signal starts
    rate: Fraction  # ticks in one unit of time

    @classmethod
    def fitted(cls, times: NDArray, bounds: Sequence[float], horizon: float | None) -> Self:
        """The finest grid on which the times and the horizon fit, and the `bounds` are whole."""
        size = max(abs(times[0]), abs(times[-1])) or abs(horizon or 1)
        if horizon is not None and horizon > FARTHEST_HORIZON * size:
            raise LimitError(
                f"horizon={horizon:g} is over {FARTHEST_HORIZON:,} times the signal's largest "
                f"time, {size:g}. Lower the horizon."
            )
        size = max(size, (horizon or 0) / HORIZON_ROOM, TINIEST_TIME)
        # A bound such as 1/3 gets ticks that divide it. The decimals divide themselves.
        common = math.lcm(*(intended(bound).denominator for bound in bounds))
        parts = common // math.gcd(common, ALL_DECIMALS)
        if parts > MOST_PARTS:
            parts = 1
        rate = parts * Fraction(10) ** math.floor(DIGITS - math.log10(size) - math.log10(parts))
        for bound in bounds:
            if bound * float(rate) < ONE_TICK:
                raise LimitError(
                    f"The bound {bound:g} is lost beside times as large as {size:g}, which are "
                    f"kept to {DIGITS} digits. Subtract the first time from them, or widen it."
                )
        return cls(int(np.rint(times[0] * float(rate))), rate)

    def cells(self, times: NDArray) -> NDArray[np.int64]:
        """The cell of each of some rising times. Those that differ are kept a tick apart."""
        ticks = np.rint(times * float(self.rate)).astype(np.int64) - self.origin
        rank = np.append(0, np.cumsum(np.diff(times) > 0))
        return 2 * (np.maximum.accumulate(ticks - rank) + rank)

    def length(self, duration: float) -> int:
        """How many cells go by in `duration`."""
        if duration * float(self.rate) > FAR_CELL / 2:
            return FAR_CELL
        return 2 * round(intended(duration) * self.rate)

    def time(self, ticks: NDArray[np.int64]) -> NDArray[np.float64]:
        """When each of the ticks comes. Cell c begins at tick c // 2."""
        return (ticks + self.origin) / float(self.rate)


def is_open(cell: int) -> bool:
    """Whether the cell is the interval between two ticks, and not an instant."""
    return bool(cell % 2 == 1)


def on_decimal_grid(times: NDArray, precision: float) -> NDArray:
    """Rising times, on the decimal grid that they miss only by rounding, if there is one.

    >>> on_decimal_grid(np.cumsum([0.1] * 3), precision=2**-52).tolist()
    [0.1, 0.2, 0.3]
    """
    size = max(abs(times[0]), abs(times[-1]), TINIEST_TIME)
    coarsest = -math.floor(math.log10(size))
    for decimals in range(coarsest, coarsest + DIGITS - 1):
        # Errors may have piled up from sample to sample, but not to a visible share of a step.
        piled_up = min(len(times) * precision * size, VISIBLE_SHARE / 10.0**decimals)
        slack = max(precision * size, piled_up)
        rounded = times.round(decimals)
        near = np.abs(rounded - times).max() <= slack
        if near and np.count_nonzero(np.diff(rounded)) == np.count_nonzero(np.diff(times)):
            return rounded
    return times
