"""A recorded signal: a user's times and values, checked against a formula and put on a grid."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments
from kit.errors import DataError
from kit.expr import Node, names
from kit.expr.evaluation import all_whole
from kit.expr.tree import require_names
from kit.stl.formula import FormulaRounding, time_bounds, time_needed
from kit.stl.step_functions import StepFunction, constant
from kit.stl.time_grid import TimeGrid, on_decimal_grid

SINGLE_DIGITS = 7  # about as many as a float32 keeps

Signals: TypeAlias = Any  # a mapping from names to values, or a pandas DataFrame


@dataclass(frozen=True, eq=False)
class Recording:
    """Each of the `numbers` has two rows: its value, and 1 where that is known or else 0."""

    numbers: Mapping[str, StepFunction]
    grid: TimeGrid
    start: float  # the first time, and the last
    end: float
    needed: float  # the time up to which the formula may look
    final: int  # the cell of `end`
    horizon: int | None  # as a cell

    @cached_property
    def rounding(self) -> FormulaRounding:
        return FormulaRounding(cache(lambda name: all_whole(self.numbers[name].values[0])))

    def too_short(self, aim: str) -> DataError:
        """The error for a signal that ends too soon to do something."""
        return DataError(
            f"The signal ends at time {self.end:.15g}, too soon to {aim}. "
            f"Give it up to time {self.needed:.15g}; if its last values last that long, "
            "repeat them at that time."
        )


def record(
    formula: Node,
    times: ArrayLike,
    signals: Signals,
    parameters: Mapping[str, float] | None,
    horizon: float | None,
) -> Recording:
    """Read what `formula` mentions, and nothing else: a table may have columns of any kind."""
    instants = _times(times)
    start, end = float(instants[0]), float(instants[-1])
    needed = time_needed(formula, start=start, horizon=horizon)
    if not hasattr(signals, "columns"):
        signals = arguments.mapping(signals, "signals", '{"x": [3, 1, 4]}, or a DataFrame')
    given = ChainMap(arguments.parameters(parameters, '{"limit": 5}'), signals)
    require_names(formula, given, "signal or parameter")

    grid = TimeGrid.fitted(instants, time_bounds(formula), horizon)
    cells = grid.cells(instants)
    lasting = np.append(cells[:-1] < cells[1:], True)  # of the values at one time, the last stands
    starts = np.append(cells[lasting], cells[-1] + 1)
    known = np.append(np.ones(len(starts) - 1), 0)

    numbers = {}
    for name in names(formula):
        values = _values(name, given[name], instants)
        if values.ndim:
            numbers[name] = StepFunction(starts, np.stack([np.append(values[lasting], 0), known]))
        else:
            numbers[name] = constant(float(values), 1)
    last = None if horizon is None else int(grid.cells(np.array([float(horizon)]))[0])
    return Recording(numbers, grid, start, end, needed, int(cells[-1]), last)


def _floats(given: Any, what: str) -> tuple[NDArray[np.float64], bool]:
    """The numbers, with NaN for any that are missing, and whether they were in single precision."""
    try:
        array = np.asanyarray(list(given) if isinstance(given, Iterator) else given)
        if array.dtype.kind in "biufO":  # truth values, whole numbers, floats or Python's objects
            return np.ma.filled(array.astype(float), np.nan), array.dtype == np.float32
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"{what} must hold only numbers, in one flat list.") from None
    mend = "Count seconds or days from the start" if array.dtype.kind in "mM" else "Convert them"
    raise DataError(f"{what} must hold real numbers, not values of type {array.dtype}. {mend}.")


def _times(given: ArrayLike) -> NDArray[np.float64]:
    times, single = _floats(given, "times")
    times = arguments.numbers(times, "times")
    if times.ndim != 1 or not times.size:
        raise DataError(
            f"times must be a flat list of one time or more, such as [0, 1, 2], "
            f"but its shape is {times.shape}."
        )
    if (backwards := np.flatnonzero(np.diff(times) < 0)).size:
        i = backwards[0]
        raise DataError(
            f"times[{i + 1}] is {times[i + 1]:.15g}, which is before times[{i}], {times[i]:.15g}. "
            "Sort the samples by time."
        )
    return on_decimal_grid(times, precision=float(np.finfo(np.float32 if single else float).eps))


def _as_decimals(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Single-precision values as the decimals that they round: 1.1, and not 1.10000002."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (SINGLE_DIGITS - np.ceil(np.log10(abs(values)))).clip(min=0)
        decimals = np.round(values * scale) / scale
        return np.where(decimals.astype(np.float32) == values, decimals, values)


def _values(name: str, given: Any, times: NDArray) -> NDArray[np.float64]:
    values, single = _floats(given, f"The signal {name!r}")
    if single:
        values = _as_decimals(values)
    if values.ndim > 1:
        raise DataError(f"The signal {name!r} has shape {values.shape}. Give one run at a time.")
    if values.ndim and len(values) != len(times):
        raise DataError(
            f"The signal {name!r} has {len(values):,} value(s) for {len(times):,} time(s). "
            "Give one value for each time, or a single number for a constant."
        )
    if (gaps := np.flatnonzero(np.isnan(values))).size:
        raise DataError(
            f"The signal {name!r} is not a number at position {gaps[0]}, time "
            f"{times[gaps[0]]:.15g}. Fill the gap, or leave that sample out."
        )
    return values
