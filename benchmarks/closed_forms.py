"""Satisfaction functions whose values are known in closed form, chosen to be hard to be sure of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binom, gamma, poisson

from kit import ctmc, smoothed
from kit.smoothed.ranges import Array


@dataclass(frozen=True)
class Case:
    """`truth` takes an array for each parameter, in the order of `ranges`.

    Without `points`, the data come from `smoothed.sample` with its defaults. With them, they are
    counts from elsewhere: the kit is given 50 runs at each, and is told nothing of the model.
    """

    kind: str
    model: str
    formula: str
    ranges: Mapping[str, Any]
    truth: Callable[..., Array]
    points: Callable[[np.random.Generator], Array] | None = None
    whole: tuple[str, ...] = ()  # the initial counts, which have no truth between whole numbers

    def data(self, seed: int) -> smoothed.Dataset:
        if self.points is None:
            model = ctmc.parse(self.model)
            return smoothed.sample(model, self.formula, ranges=self.ranges, rng=seed)
        rng = np.random.default_rng(seed)
        x = self.points(rng).reshape(-1, len(self.ranges))
        successes = rng.binomial(50, self.truth(*x.T))
        return smoothed.Dataset(list(self.ranges), x, successes, 50, ranges=self.ranges)

    def reference(self, count: int = 2_000) -> smoothed.Reference:
        """Random test points. A tenth of the values are at an end, and a tenth very near one."""
        rng, columns = np.random.default_rng(0), []
        for name, ends in self.ranges.items():
            if isinstance(ends, range):
                columns.append(rng.choice(ends, count))
                continue
            low, high = ends
            x, draw = rng.uniform(low, high, count), rng.random(count)
            if low > 0 and high >= 100 * low:
                x = np.where(draw > 0.5, low * (high / low) ** rng.random(count), x)
            inset = (draw > 0.1) * (high - low) * 10 ** rng.uniform(-5, -1, count)
            near_an_end = np.where(rng.random(count) < 0.5, low + inset, high - inset)
            x = np.where(draw < 0.2, near_an_end, x)
            columns.append(x.round() if name in self.whole else x)
        return smoothed.Reference(np.column_stack(columns), self.truth(*columns))


def gone(exposure: Any) -> Any:
    """The chance that one molecule has decayed, when its rate times the time is `exposure`."""
    return -np.expm1(-exposure)


def halfway(a: Array, b: Array, time: float) -> Array:
    """The chance that A → B → nothing, at the rates a and b, is at B at the given time."""
    gap = np.maximum(abs(a - b), 1e-12)
    return a * np.exp(-np.minimum(a, b) * time) * gone(gap * time) / gap


def decays(*counts: int) -> str:
    lines = (f"X{i} -> ; k{i} * X{i}; X{i} = {n}; k{i} = 1" for i, n in enumerate(counts))
    return "\n".join(lines)


def rates(d: int, low: float, high: float) -> dict[str, tuple[float, float]]:
    return {f"k{i}": (low, high) for i in range(d)}


def all_gone(kind: str, counts: tuple[int, ...], time: float, ends: Any, **more: Any) -> Case:
    """Some species that decay on their own, each at a rate within `ends`."""

    def truth(*ks: Array) -> Array:
        return np.prod([gone(time * k) ** n for k, n in zip(ks, counts, strict=True)], axis=0)

    formula = f"F[0,{time}] {' + '.join(f'X{i}' for i in range(len(counts)))} == 0"
    return Case(kind, decays(*counts), formula, rates(len(counts), *ends), truth, **more)


ARRIVALS = "-> N; k; k = 1; c = 3; share = 0.5; size = 20"
FILLING = "Left -> N; Left > 0 ? k : 0; Left = 20; k = 1; share = 0.5"
DECAY = "X -> ; k * X; X = 10; k = 0.3"
STAGES = "A -> B; a * A; B -> ; b * B; A = 1; a = 1; b = 1"
MASKS = "X -> ; k * (1 - c) * X; X = 1; k = 2; c = 0"
PAIRS = "2 X -> ; 5 * X * (X - 1); X = 4; -> N; 0.5"

CASES = {
    "decay, six decades": all_gone("wide", (10,), 10, (1e-3, 1e3)),
    "decay, twelve decades": all_gone("wide", (3,), 1, (1e-8, 1e4)),
    "decay, from 0 to 1,000": all_gone("wide", (10,), 10, (0, 1e3)),
    "two decays, four decades": all_gone("wide", (2, 5), 1, (1e-2, 1e2)),
    "four decays, three decades": all_gone("wide", (1, 1, 2, 2), 2, (0.03, 30)),
    "a race, six decades": Case(
        "wide",
        "A -> B; a * A; A -> ; b * A; A = 1; a = 1; b = 1",
        "F[0,5] B == 1",
        {"a": (1e-3, 1e3), "b": (1e-3, 1e3)},
        lambda a, b: a / (a + b) * gone(5 * (a + b)),
    ),
    "many arrivals": Case(
        "tails", ARRIVALS, "F[0,10] N >= 30", {"k": (0.5, 7)}, lambda k: poisson.sf(29, 10 * k)
    ),
    "always rare": Case(
        "tails", ARRIVALS, "F[0,1] N >= 6", {"k": (0.2, 1)}, lambda k: poisson.sf(5, k)
    ),
    "nearly sure": Case("tails", ARRIVALS, "F[0,1] N >= 1", {"k": (5, 12)}, lambda k: gone(k)),
    "a tail that levels off": Case(
        "tails",
        "X -> ; (k ^ 8 + 0.0004) * X; X = 1; k = 1",
        "F[0,1] X == 0",
        {"k": (0.05, 1.2)},
        lambda k: gone(k**8 + 0.0004),
    ),
    "two decays": all_gone("tails", (8, 8), 3, (0.1, 5)),
    "three decays": all_gone("tails", (3, 3, 3), 3, (0.05, 10)),
    "four decays": all_gone("tails", (2, 2, 2, 2), 3, (0.1, 6)),
    "exactly twenty": Case(
        "bumps", ARRIVALS, "G[1,1] N == 20", {"k": (1, 80)}, lambda k: poisson.pmf(20, k)
    ),
    "a narrow window": Case(
        "bumps",
        ARRIVALS,
        "G[1,1] (N >= 190 & N <= 210)",
        {"k": (20, 900)},
        lambda k: poisson.cdf(210, k) - poisson.cdf(189, k),
    ),
    "a bump in one decade of seven": Case(
        "bumps", ARRIVALS, "G[1,1] N == 3", {"k": (1e-4, 1e3)}, lambda k: poisson.pmf(3, k)
    ),
    "two stages": Case(
        "bumps",
        STAGES,
        "G[2,2] B == 1",
        {"a": (0.01, 20), "b": (0.01, 20)},
        lambda a, b: halfway(a, b, 2),
    ),
    "a ridge": Case(
        "bumps",
        "-> N; a * b + c; a = 1; b = 1; c = 1",
        "G[1,1] (N >= 8 & N <= 12)",
        {"a": (0.5, 6), "b": (0.5, 6), "c": (0.1, 3)},
        lambda a, b, c: poisson.cdf(12, a * b + c) - poisson.cdf(7, a * b + c),
    ),
    "a rate from 0": all_gone("edges", (1,), 10, (0, 2)),
    "two rates from 0": all_gone("edges", (1, 1), 5, (0, 2)),
    "three rates from 0": all_gone("edges", (1, 1, 1), 4, (0, 2)),
    "a share up to 1": Case(
        "edges", MASKS, "F[0,10] X == 0", {"c": (0, 1)}, lambda c: gone(20 * (1 - c))
    ),
    "a share up to 1, and a rate": Case(
        "edges",
        MASKS,
        "G[0,3] X == 1",
        {"c": (0.2, 1), "k": (0.5, 3)},
        lambda c, k: np.exp(-3 * k * (1 - c)),
    ),
    "a share that stops a fast rate": Case(
        "edges", MASKS, "F[0,500] X == 0", {"c": (0, 1)}, lambda c: gone(1000 * (1 - c))
    ),
    "a fast rate that stops at the top": Case(
        "edges", MASKS, "F[0,500] X == 0", {"c": (0.5, 1)}, lambda c: gone(1000 * (1 - c))
    ),
    "a rate above 1": Case(
        "edges",
        "X -> ; (k - 1) * X; X = 1; k = 2",
        "F[0,10] X == 0",
        {"k": (1, 3)},
        lambda k: gone(10 * (k - 1)),
    ),
    "at most c": Case(
        "whole", ARRIVALS, "G[0,3] N <= c", {"c": (0, 8)}, lambda c: poisson.cdf(np.floor(c), 3)
    ),
    "at least c, and a rate": Case(
        "whole",
        ARRIVALS,
        "F[0,3] N >= c",
        {"c": (0.5, 12), "k": (0.3, 3)},
        lambda c, k: gamma.cdf(3 * k, np.ceil(c)),
    ),
    "a range() of thresholds": Case(
        "whole", ARRIVALS, "G[0,9] N < c", {"c": range(1, 30, 2)}, lambda c: poisson.cdf(c - 1, 9)
    ),
    "a share of a size": Case(
        "whole",
        ARRIVALS,
        "G[0,8] N <= share * size",
        {"share": (0.1, 0.9)},
        lambda share: poisson.cdf(np.floor(20 * share + 1e-9), 8),
    ),
    "a percentage": Case(
        "whole",
        ARRIVALS,
        "G[0,3] 200 * N / size <= c",
        {"c": (0, 100)},
        lambda c: poisson.cdf(np.floor(c / 10), 3),
    ),
    "a ratio of counts": Case(
        "whole",
        FILLING,
        "G[0,8] N / (N + Left) <= share",
        {"share": (0.1, 0.9)},
        lambda share: poisson.cdf(np.floor(20 * share + 1e-9), 8),
    ),
    "a ratio of counts, and a rate": Case(
        "whole",
        FILLING,
        "G[0,2] N / (N + Left) <= share",
        {"share": (0.01, 0.4), "k": (0.5, 3)},
        lambda share, k: poisson.cdf(np.floor(20 * share + 1e-9), 2 * k),
    ),
    "an initial count": Case(
        "whole", DECAY, "F[0,10] X == 0", {"X": (0, 60)}, lambda n: gone(3) ** n, whole=("X",)
    ),
    "a count that is sure up to 2": Case(
        "whole",
        DECAY,
        "F[0,2] X <= 2",
        {"X": (0, 40)},
        lambda n: binom.cdf(2, n, np.exp(-0.6)),
        whole=("X",),
    ),
    "a count to 1,000, and a rate": Case(
        "whole",
        DECAY,
        "F[0,10] X <= 2",
        {"X": (1, 1000), "k": (0.1, 1)},
        lambda n, k: binom.cdf(2, n, np.exp(-10 * k)),
        whole=("X",),
    ),
    "odd and even counts": Case(
        "whole",
        PAIRS,
        "G[5,5] (X == 0 & N < 3)",
        {"X": range(1, 16)},
        lambda n: (n % 2 == 0) * poisson.cdf(2, 2.5),
    ),
    "even points over six decades": all_gone(
        "elsewhere", (10,), 10, (1e-3, 1e3), points=lambda rng: rng.uniform(1e-3, 1e3, 500)
    ),
    "a grid over six decades": all_gone(
        "elsewhere", (10,), 10, (1e-3, 1e3), points=lambda _: np.linspace(1e-3, 1e3, 500)
    ),
    "even points in three wide ranges": all_gone(
        "elsewhere", (2, 2, 2), 5, (0.01, 500), points=lambda rng: rng.uniform(0.01, 500, 1500)
    ),
    "a grid from 0": all_gone(
        "elsewhere", (1,), 10, (0, 2), points=lambda _: np.linspace(0, 2, 101)
    ),
    "even points from 0": all_gone(
        "elsewhere", (1,), 10, (0, 2), points=lambda rng: rng.uniform(0, 2, 500)
    ),
    "a bump in a gap": Case(
        "elsewhere",
        "",
        "",
        {"k": (1, 2)},
        lambda k: 0.1 + 0.8 * np.exp(-(((k - 1.5) / 0.07) ** 2)),
        points=lambda rng: rng.uniform(1, 1.3, 300) + rng.choice([0, 0.7], 300),
    ),
    "one parameter at a time": Case(
        "elsewhere",
        "",
        "",
        {"a": (1, 2), "b": (1, 2)},
        lambda a, b: 0.95 - 0.9 * ((a - 1) * (b - 1)) ** 2,
        points=lambda _: 1 + np.kron(np.eye(2), np.linspace(0, 1, 100)[:, None]),
    ),
}
