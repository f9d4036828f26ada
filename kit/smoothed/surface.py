"""A fitted satisfaction function, and its predictions.

Successes at θ are Binomial(runs, Φ(g(θ))), where Φ is the normal distribution function. A learner
gives a Gaussian belief about g(θ), with mean m and variance v. Then

    the expected probability is Φ(m / √(1 + v)),   and the interval is Φ(m ± z√v).

That interval is then widened wherever the runs cannot vouch for it: see `resolution.py`.
Each learner is a module named after its method, with two functions:

    train(data, device, rng, watch) → Posterior,   restore(data, arrays, device) → Posterior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from kit import arguments, progress
from kit.arguments import read_only
from kit.errors import ArgumentError
from kit.smoothed.calibration.resolution import Resolution
from kit.smoothed.calibration.tails import Band
from kit.smoothed.dataset import Dataset, as_points, describe
from kit.smoothed.ranges import Array
from kit.writing import FileName

METHODS = ("svgp", "ep", "bnn")


class Posterior(Protocol):
    """A learner's belief about g. Once handed out, it never changes."""

    def latent(self, x: Array) -> tuple[Array, Array]:
        """The mean and variance of g at each row of `x`."""

    def arrays(self) -> dict[str, np.ndarray]:
        """The numbers from which the learner's `restore` makes the same belief again."""


Watch = Callable[[float, Posterior], None]  # a learner reports its objective and belief so far


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """At each point, the probability's posterior mean and a credible interval around it."""

    mean: Array
    lower: Array
    upper: Array
    level: float

    def __repr__(self) -> str:
        rows = zip(self.mean[:5], self.lower, self.upper, strict=False)
        lines = [
            f"P ≈ {mean:#.3g}, {100 * self.level:g}% credible interval [{lower:#.3g}, {upper:#.3g}]"
            for mean, lower, upper in rows
        ]
        return "\n".join(lines + [f"… at {len(self.mean):,} points"] * (len(self.mean) > 5))


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """The probability of a property, as a function of the parameters in `data.names`.

    `history` is the learner's objective at each step that it reported.
    """

    data: Dataset
    method: str
    device: str
    posterior: Posterior
    history: tuple[float, ...] = ()

    def latent(self, points: ArrayLike) -> tuple[Array, Array]:
        """The mean and variance of g, the probability on the probit scale."""
        return self.posterior.latent(self.data.equivalent(as_points(points, self.data.names)))

    def predict(
        self, points: ArrayLike, *, level: float = 0.95, extrapolate: bool = False
    ) -> Prediction:
        """The probability at each of the `points`, with an interval that holds it at `level`.

        `points` has a row for each, and a column for each of `data.names`. Outside the ranges, or
        between the values of a parameter that takes whole numbers, no run can speak. Such a point
        is an error, unless `extrapolate` is true.
        """
        x, level = as_points(points, self.data.names), arguments.level(level, "level")
        if not extrapolate:
            self._require_sampled(x)
        mean, lower, upper = map(read_only, self._resolution.band(self.data.equivalent(x), level))
        return Prediction(mean, lower, upper, level)

    def _require_sampled(self, x: Array) -> None:
        for (name, side), column in zip(self.data.ranges.items(), x.T, strict=True):
            low, high = side
            rounding = 1e-6 * (high - low)
            # The low end may be many decades smaller than the width, and so may its rounding.
            least = low - min(rounding, 1e-6 * abs(low) or rounding)
            outside = column[(column < least) | (column > high + rounding)]
            if outside.size:
                raise ArgumentError(
                    f"{name} = {outside[0]:g} is outside the sampled range, {low:g} to {high:g}. "
                    "Sample a wider range, or pass extrapolate=True to accept a guess."
                )
            if (between := column[~side.allows(column.clip(low, high))]).size:
                raise ArgumentError(
                    f"{name} goes in steps of {side.spacing:g}, and {between[0]:g} is not one "
                    f"of its values. Ask about {side.nearest(between[0]):g} instead."
                )

    @cached_property
    def _resolution(self) -> Resolution:
        return Resolution(as_learned(self.data), self._credible)

    def _credible(self, x: Array, level: float) -> Band:
        m, v = self.posterior.latent(x)
        mean, spread = ndtr(m / np.sqrt(1 + v)), ndtri((1 + level) / 2) * np.sqrt(v)
        # Far out in a tail the posterior is so lopsided that its mean passes the interval's end.
        return Band(mean, mean, mean).hull(ndtr(m - spread), ndtr(m + spread))

    def save(self, path: FileName, *, overwrite: bool = False) -> None:
        """Write the surface and its data to a .npz file, which `kit.load` reads."""
        from kit.smoothed.saving import save

        save(self, path, overwrite=overwrite)

    def __repr__(self) -> str:
        return (
            f"A satisfaction function over {describe(self.data.ranges)}, "
            f"fitted to {len(self.data):,} points by {self.method} on the {self.device}"
        )


Watcher = Callable[[int, float, Surface], None]


def fit(
    data: Dataset,
    *,
    method: str = "svgp",
    device: str = "auto",
    rng: arguments.Seed = None,
    watch: Watcher | None = None,
) -> Surface:
    """Learn the satisfaction function. There is nothing to tune.

    "svgp" is a sparse variational Gaussian process, "ep" a full one, and "bnn" a Bayesian neural
    network. `device` is "cpu", "cuda" or "auto". The same `rng` gives the same fit.
    `watch(step, objective, surface)` is called as training goes, with the surface so far.
    """
    return _train(data, arguments.choice(method, "method", METHODS), device, rng, watch)


def plain_recipe(
    data: Dataset, *, epochs: int, rng: arguments.Seed = None, watch: Watcher | None = None
) -> Surface:
    """Train the paper's variational Gaussian process for so many passes over the data.

    It is here to compare with `fit`: it is far slower, and stops whether converged or not.
    """
    return _train(data, "plain", "cpu", rng, watch, epochs=arguments.count(epochs, "epochs"))


def learner(method: str) -> ModuleType:
    """The module that trains and restores surfaces of this method. Importing it loads torch."""
    if method != "plain":
        arguments.choice(method, "method", METHODS)
    module = "svi_gp" if method == "plain" else method
    return import_module(f"kit.smoothed.learners.{module}")


def as_learned(data: Dataset) -> Dataset:
    """The data as a learner sees it, with one value of a threshold for each stair."""
    if np.array_equal(x := data.equivalent(data.points), data.points):
        return data
    return Dataset(data.names, x, data.successes, data.runs, data.ranges)


def _train(
    data: Dataset,
    method: str,
    device: str,
    rng: arguments.Seed,
    watch: Watcher | None,
    **options: int,
) -> Surface:
    arguments.instance(data, Dataset, "a Dataset, as from smoothed.sample")
    if watch is not None and not callable(watch):
        raise ArgumentError(
            f"watch must be a function of (step, objective, surface), not {watch!r}."
        )
    from kit.smoothed.learners import devices

    train, history = learner(method).train, list[float]()
    chosen, generator = devices.choose(device, points=len(data)), arguments.generator(rng)

    def surface(posterior: Posterior) -> Surface:
        return Surface(data, method, str(chosen), posterior, tuple(history))

    def report(objective: float, posterior: Posterior) -> None:
        history.append(float(objective))
        bar.set_postfix_str(f"objective {objective:,.1f}", refresh=False)
        bar.update()
        if watch is not None:
            watch(len(history) - 1, history[-1], surface(posterior))

    quiet = watch is not None or progress.QUIET.get()  # a watcher shows progress its own way
    with progress.bar(desc="Fitting", unit="steps", unit_scale=False, disable=quiet) as bar:
        return surface(train(as_learned(data), chosen, generator, report, **options))
