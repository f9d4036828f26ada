"""How near a surface comes to the truth, and whether its intervals own up to the difference."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.errors import ArgumentError
from kit.smoothed.surface import Surface
from kit.statistical.intervals import clopper_pearson

TEST_RUNS = 1_000
TAIL = 0.001  # a truth this near to 0 or 1 is in a tail


@dataclass(frozen=True, eq=False)
class Reference:
    """The true probability at some points, with its standard error, which is 0 if it is exact."""

    points: NDArray[np.float64]
    probability: NDArray[np.float64]
    error: NDArray[np.float64] | float = 0.0

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if not hasattr(value, "columns"):  # a table's points are matched to a surface by name
                object.__setattr__(self, name, arguments.numbers(value, name))


@dataclass(frozen=True, repr=False)
class Score:
    """`width`, `mse` and `acc` are the paper's, which judges by 1,000 test runs at each point."""

    rmse: float  # against the truth
    coverage: float  # the share of 95% intervals that hold the truth
    width: float  # their mean width, which the paper calls Unc
    mse: float  # against the frequencies
    acc: float  # the share of intervals that meet the frequency's own 95% interval
    tail_coverage: float  # coverage where the truth is in a tail, or nan if it never is

    def __repr__(self) -> str:
        return (
            f"RMSE {self.rmse:.2g}; the intervals are {self.width:.2g} wide and cover "
            f"{self.coverage:.0%} of the truth; MSE {self.mse:.2g}, Acc {self.acc:.0%}"
        )


def score(surface: Surface, reference: Reference, *, rng: arguments.Seed = 0) -> Score:
    """Mark a `surface` against the true probabilities in a `reference`.

    An interval covers if it holds the truth, or comes within two standard errors of a simulated
    one. The test frequencies are binomial draws from the truth, made with `rng`.
    """
    if not isinstance(surface, Surface) or not isinstance(reference, Reference):
        raise ArgumentError("score takes a surface from fit, and Reference(points, probability).")
    guess, truth = surface.predict(reference.points), np.ravel(reference.probability)
    if truth.shape != guess.mean.shape or not ((truth >= 0) & (truth <= 1)).all():
        raise ArgumentError("The reference needs one probability, from 0 to 1, for each point.")
    slack = 2 * np.asarray(reference.error)
    covered = (guess.lower <= truth + slack) & (truth - slack <= guess.upper)
    in_tails = covered[np.minimum(truth, 1 - truth) <= TAIL]
    k = arguments.generator(rng).binomial(TEST_RUNS, truth)
    low, high = np.reshape([clopper_pearson(count, TEST_RUNS, 0.95) for count in k], (-1, 2)).T
    return Score(
        rmse=float(np.sqrt(np.mean((guess.mean - truth) ** 2))),
        coverage=float(covered.mean()),
        width=float(np.mean(guess.upper - guess.lower)),
        mse=float(np.mean((guess.mean - k / TEST_RUNS) ** 2)),
        acc=float(np.mean((guess.lower <= high) & (low <= guess.upper))),
        tail_coverage=float(in_tails.mean()) if in_tails.size else math.nan,
    )
