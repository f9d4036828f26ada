"""What the two stochastic variational learners are fed: scaled points, in random minibatches."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kit import progress
from kit.smoothed.dataset import Dataset
from kit.smoothed.learners.likelihood import MAX_TOTAL_RUNS, Counts
from kit.smoothed.learners.tensors import RATIO_LIMITS, to_tensor

# The share of logarithm in a range's scale. It is more if the range spans decades, and less if it
# starts at 0, where the lowest of its many decades seldom have much to show.
LOG_SHARE, WIDE_LOG_SHARE, ZERO_LOG_SHARE = 0.5, 0.75, 0.25
# A step on fewer points than this is no quicker, and on more it gains too little for its cost.
SMALLEST_BATCH, LARGEST_BATCH = 250, 2_000
BATCHES = 10  # in an epoch, as far as those two sizes allow


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map of each parameter's range onto [−1, 1].

    The paper's is linear. But a rate's effect depends on its ratio to other rates, so more happens
    from 0.01 to 0.02 than from 1 to 1.01. If u goes from 0 to 1 across the range, this map is

        2 · ((1 − s) · u + s · ln(1 + c·u) / ln(1 + c)) − 1.

    For a positive range c is width / low, which makes 1 + c·u the ratio of a value to the low end.
    """

    table: np.ndarray  # a row for each parameter: the low end, the width, c and s

    @classmethod
    def linear(cls, data: Dataset) -> "Scaling":
        rows = []
        for low, high in data.ranges.values():
            if low < high:
                rows.append([low, high - low, 1, 0])
            else:  # the only value is mapped to 0
                rows.append([low - 0.5, 1, 1, 0])
        return cls(np.array(rows, dtype=float))

    @classmethod
    def partly_logarithmic(cls, data: Dataset) -> "Scaling":
        rows = []
        for side in data.ranges.values():
            if side.offset <= 0:  # ratios mean nothing among negative values
                rows.append([side.low, side.unit, 1, 0])
                continue
            if side.wide:
                share = WIDE_LOG_SHARE
            elif side.low == 0:
                share = ZERO_LOG_SHARE
            else:
                share = LOG_SHARE
            c = np.clip(side.unit / side.offset, *RATIO_LIMITS)
            rows.append([side.low, side.unit, c, share])
        return cls(np.array(rows, dtype=float))

    def __call__(self, points: Tensor) -> Tensor:
        low, width, c, s = to_tensor(self.table.T, points.device)
        u = (points - low) / width
        inside = u.clamp(0, 1)  # beyond the range, the map goes on in a straight line
        logarithmic = (c * inside).log1p() / c.log1p()
        return 2 * (u + s * (logarithmic - inside)) - 1


def shuffled_counts(data: Dataset, device: torch.device, rng: np.random.Generator) -> Counts:
    """The data in a random order. Beyond `MAX_TOTAL_RUNS`, each run counts for less."""
    weight = min(1, MAX_TOTAL_RUNS / data.runs.sum(dtype=float))
    columns = data.points, weight * data.successes, weight * (data.runs - data.successes)
    order = rng.permutation(len(data))
    return Counts(*(to_tensor(column[order], device) for column in columns))


@dataclass(frozen=True)
class Schedule:
    """So many `epochs`, or passes over all the `points`, each in so many `batches`."""

    points: int
    batches: int
    epochs: int

    @classmethod
    def plan(
        cls, points: int, epochs: int | None, batch_size: int | None, *, steps: int, passes: int
    ) -> "Schedule":
        """Unless the `epochs` are given, they come to at least so many `steps` and `passes`."""
        if batch_size is None:
            batch_size = min(max(math.ceil(points / BATCHES), SMALLEST_BATCH), LARGEST_BATCH)
        batches = math.ceil(points / batch_size)
        if epochs is None:
            epochs = max(math.ceil(steps / batches), passes)
        return cls(points, batches, epochs)

    @property
    def steps(self) -> int:
        return self.epochs * self.batches

    def minibatches(self, rng: np.random.Generator, device: torch.device) -> Iterable[Tensor]:
        """The rows in each minibatch of one epoch. NumPy shuffles them, whatever the device.

        They are of equal size, since a last one of only a few points would give a wild step.
        """
        order = torch.tensor(rng.permutation(self.points), device=device)
        batches = order.tensor_split(self.batches)
        return progress.bar(batches, unit="minibatches") if self.batches > BATCHES else batches
