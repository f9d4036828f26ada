"""The exact distribution of a reaction network's counts at given times."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.display import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Marginal(Tabular):
    """The distribution of one species. `marginal[3]` is the chance that its count is 3.

    Where several times were asked for, every answer is an array with an entry for each.
    """

    species: str
    times: NDArray[np.float64]  # () or (times,)
    counts: NDArray[np.int64]  # those that the species was found to take, rising
    probabilities: NDArray[np.float64]  # (counts,) or (times, counts)

    __iter__ = None  # Python would otherwise ask for count after count, for ever

    def __getitem__(self, count: int) -> Any:
        return _plain(self.probabilities @ (self.counts == arguments.number(count, "A count")))

    @property
    def mean(self) -> Any:
        return _plain(self.probabilities @ self.counts / self.probabilities.sum(axis=-1))

    @property
    def variance(self) -> Any:
        squares = (self.counts - np.expand_dims(self.mean, -1)) ** 2
        return _plain(np.average(squares, axis=-1, weights=self.probabilities))

    def quantile(self, level: float) -> Any:
        """The least count whose chance, with that of all smaller ones, comes to `level`."""
        below = self.probabilities.cumsum(axis=-1)
        enough = below >= arguments.level(level, "level") * below[..., -1:]
        return _plain(self.counts[enough.argmax(axis=-1)])

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        if self.times.ndim:
            columns = self.times, self.mean, np.sqrt(self.variance), self.quantile(0.5)
            header = ["Time", "Mean", "Standard deviation", "Median"]
            return f"The count of {self.species}", header, zip(*columns, strict=True)
        likely = self.probabilities >= 1e-6
        caption = f"At time {self.times:g}"
        if not likely.all():
            caption += ", leaving out chances below 1e-6"
        rows = zip(self.counts[likely], self.probabilities[likely], strict=True)
        return caption, [self.species, "Probability"], rows


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Tabular):
    """`distribution["I"]` is the `Marginal` of I. No probability is too high, and all of one
    species' together are too low by at most `lost`. They come from listing `states` states.
    """

    times: NDArray[np.float64]
    marginals: Mapping[str, Marginal]
    lost: float
    states: int

    def __getitem__(self, name: str) -> Marginal:
        return self.marginals[arguments.choice(name, "species", self.marginals)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.marginals)

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        source, marginals = f"from {self.states:,} states", self.marginals.values()
        if self.times.ndim:
            means = zip(self.times, *(marginal.mean for marginal in marginals), strict=True)
            return f"Mean counts, {source}", ["Time", *self.marginals], means
        rows = ((m.species, m.mean, m.variance**0.5, m.quantile(0.5)) for m in marginals)
        header = ["Species", "Mean", "Standard deviation", "Median"]
        return f"At time {self.times:g}, {source}", header, rows


def _plain(answer: Any) -> Any:
    return answer if np.ndim(answer) else answer.item()
