"""What smoothed model checking learns from: counts of successes at points in parameter space."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments
from kit.arguments import Ranges
from kit.errors import DataError, listing
from kit.smoothed.ranges import Range, read_ranges
from kit.writing import FileName

MAX_COUNT = 1e15  # floats count exactly up to 9e15


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Dataset:
    """At `points[i]`, the property held in `successes[i]` of `runs[i]` runs.

    `points` has a column for each of `names`. `runs` may be one number for all. `ranges` is the
    region that the points were spread over; by default, the smallest box that holds them. Give a
    `range(...)` there for a parameter that takes only whole numbers.

    >>> Dataset(["beds"], [4, 6, 8], successes=[3, 21, 42], runs=50, ranges={"beds": range(4, 10)})
    3 points over beds from 4 to 9 in steps of 1: 66 successes in 150 runs
    """

    names: tuple[str, ...]
    points: NDArray[np.float64]  # (n, d)
    successes: NDArray[np.int64]  # (n,)
    runs: NDArray[np.int64]  # (n,)
    ranges: Mapping[str, Range]

    def __init__(
        self,
        names: Sequence[str],
        points: ArrayLike,
        successes: ArrayLike,
        runs: ArrayLike,
        ranges: Ranges | None = None,
    ) -> None:
        names = as_names(names)
        x = as_points(points, names)
        if not len(x):
            raise DataError("There are no points. Simulate some first.")
        k, n = _counts(successes, "successes", len(x), 0), _counts(runs, "runs", len(x), 1)
        for i in np.flatnonzero(k > n):
            raise DataError(f"Point {i} has {k[i]} successes in {n[i]} runs. Correct one of them.")
        box = _ranges(dict(zip(names, x.T, strict=True)), ranges)
        x, k, n = map(arguments.read_only, (x, k, n))
        vars(self).update(names=names, points=x, successes=k, runs=n, ranges=MappingProxyType(box))

    def __len__(self) -> int:
        return len(self.points)

    def __add__(self, more: "Dataset") -> "Dataset":
        """These points and then those of `more`, over ranges that hold both sets of ranges."""
        if not isinstance(more, Dataset):
            return NotImplemented
        if set(more.names) != set(self.names):
            raise DataError(
                f"One data set varies {listing(self.names)} and the other {listing(more.names)}. "
                "Only data sets over the same parameters can be joined."
            )
        x = np.vstack([self.points, more.points[:, [more.names.index(n) for n in self.names]]])
        columns = zip(self.names, x.T, strict=True)
        return Dataset(
            self.names,
            x,
            np.concatenate([self.successes, more.successes]),
            np.concatenate([self.runs, more.runs]),
            {name: (self.ranges[name] | more.ranges[name]).admitting(c) for name, c in columns},
        )

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """The estimate that each point would give on its own."""
        return self.successes / self.runs

    def equivalent(self, x: NDArray[np.float64]) -> NDArray[np.float64]:
        """The points `x`, with each threshold moved to the value that stands for its stair."""
        sides = self.ranges.values()
        return np.column_stack([side.equivalent(x[:, i]) for i, side in enumerate(sides)])

    def save(self, path: FileName, *, overwrite: bool = False) -> None:
        """Write a .npz file, or a .csv table, which omits the ranges. `kit.load` reads both."""
        from kit.smoothed.saving import save

        save(self, path, overwrite=overwrite)

    def __repr__(self) -> str:
        return (
            f"{len(self):,} points over {describe(self.ranges)}: "
            f"{self.successes.sum():,} successes in {self.runs.sum():,} runs"
        )


def as_names(names: Sequence[str]) -> tuple[str, ...]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not 0 < len({name for name in listed if isinstance(name, str) and name}) == len(listed):
        raise DataError(f'names must name each parameter once, as in ["k"], not {names!r:.100}.')
    return tuple(map(str, listed))


def as_points(points: ArrayLike, names: Sequence[str]) -> NDArray[np.float64]:
    """An (n, d) array. A flat list is n values of the only parameter, or else one point.

    A table's columns are taken by name, and so are the entries of one of its rows.
    """
    table: Any = points
    titles: Any = getattr(table, "keys", list)()
    if any(name in titles for name in names):
        if missing := [name for name in names if name not in titles]:
            raise DataError(f"The points lack {listing(missing)}. Give a value for each parameter.")
        points = arguments.numbers([table[name] for name in names], "points").T
    x = arguments.numbers(points, "points")
    if x.ndim < 2:
        x = x.reshape((-1, 1) if len(names) == 1 else (1, -1))
    if x.ndim != 2 or x.shape[1] != len(names):
        raise DataError(
            f"The points have shape {np.shape(points)}. "
            f"Give one row for each point and one column for each of {listing(names)}."
        )
    return x


def merge_repeats(data: Dataset) -> tuple[NDArray, NDArray, NDArray]:
    """Each different point once, with all of its successes and all of its runs."""
    x, k, runs = data.points, data.successes.astype(float), data.runs.astype(float)
    if any(len(np.unique(column)) == len(x) for column in x.T):  # the usual answer, found quickly
        return x, k, runs
    x, same = np.unique(x, axis=0, return_inverse=True)
    return x, np.bincount(same.ravel(), k), np.bincount(same.ravel(), runs)


def describe(ranges: Mapping[str, Range]) -> str:
    words = []
    for name, side in ranges.items():
        steps = f" in steps of {side.spacing:g}" if side.step else ""
        words.append(f"{name} from {side.low:g} to {side.high:g}{steps}")
    return " and ".join(words)


def _ranges(columns: Mapping[str, NDArray[np.float64]], given: Ranges | None) -> dict[str, Range]:
    box = {name: Range(column.min(), column.max()) for name, column in columns.items()}
    if not arguments.mapping(given, "ranges", '{"k": (0, 1)}'):
        return box
    for name, side in read_ranges(given).items():
        if name not in box or side.low > box[name].low or side.high < box[name].high:
            raise DataError(f"ranges[{name!r}] must be for one of names, and hold its points.")
        if (strays := columns[name][~side.allows(columns[name])]).size:
            raise DataError(
                f"A point has {name} = {strays[0]:g}, which is not one of the whole numbers in "
                f"ranges[{name!r}]. Correct it, or give that range as a pair (low, high)."
            )
        box[name] = side
    return box


def _counts(values: ArrayLike, what: str, points: int, least: int) -> NDArray[np.int64]:
    counts = arguments.numbers(values, what).squeeze()
    if counts.shape != (points,) and (counts.ndim or (what != "runs" and points > 1)):
        raise DataError(f"{what} has {counts.size} entries for {points} points. Give one for each.")
    counts = np.broadcast_to(counts, points)
    for i in np.flatnonzero((counts % 1 != 0) | (counts < least) | (counts > MAX_COUNT)):
        raise DataError(
            f"{what}[{i}] is {counts[i]:g}. It is a count: give a whole number from {least} up."
        )
    return counts.astype(np.int64)
