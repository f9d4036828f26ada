"""Active sampling against a grid that has three times its runs: which places a boundary better?

The score is the percentage of the ranges that is put on the wrong side of the threshold. The grid
is scored twice: with straight lines between its own frequencies, and smoothed by the same learner
as the active points. The truth is a closed form, or a spline through exact answers. Each figure is
a mean over the seeds, with its standard error.

    python benchmarks/active.py [SEEDS]
"""

import sys
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.special import pdtrc
from scipy.stats import qmc
from timing import machine

import kit
from kit import catalog, ctmc, smoothed
from kit.arguments import Ranges
from kit.shipped import DATA

RUNS = 50  # at each point
KNOTS = {1: 60, 2: 24}  # of the spline along each parameter, by the number of parameters
Truth = Callable[[np.ndarray], np.ndarray]


class Case(NamedTuple):
    name: str
    model: ctmc.ReactionNetwork
    formula: str
    ranges: Ranges
    threshold: float
    points: int  # of the grid
    truth: Truth | None = None


def spline(case: Case) -> Truth:
    """Its knots are even in the square root, since more happens at the low end of a rate."""
    side = KNOTS[len(case.ranges)]
    axes = [np.linspace(low**0.5, high**0.5, side) for low, high in case.ranges.values()]
    settings = (dict(zip(case.ranges, np.square(x), strict=True)) for x in product(*axes))
    exact = [case.model.check(f"P=? [{case.formula}]", parameters=s).value for s in settings]
    between = RegularGridInterpolator(axes, np.reshape(exact, [side] * len(axes)), method="cubic")
    return lambda x: between(np.sqrt(x))


def backlog(x: np.ndarray) -> np.ndarray:
    """Jobs pass through independently, so the count in the second stage is Poisson."""
    arrive, move, leave = x.T
    gone = (np.exp(-10 * leave) - np.exp(-10 * move)) / (move - leave)
    return pdtrc(9, arrive * (-np.expm1(-10 * leave) / leave - gone))


def cases() -> Iterator[Case]:
    sir, on_time = catalog.sir(), "(I > 0) U[100,120] (I == 0)"
    beta, gamma = {"beta": (0.005, 0.3)}, {"gamma": (0.005, 0.2)}
    yield Case("SIR, beta", sir, on_time, beta, 0.2, 300)
    yield Case("SIR, gamma", sir, on_time, gamma, 0.1, 300)
    yield Case("SIR, both", sir, on_time, beta | gamma, 0.2, 900)
    lake = kit.load(DATA / "lake.ant")
    assert isinstance(lake, ctmc.ReactionNetwork)
    quota = "Fish >= 20 U[0,10] Caught >= 100"
    yield Case("Lake", lake, quota, {"effort": (0.1, 0.6), "release": (0, 6)}, 0.9, 900)
    stages = ctmc.parse("-> A; a;  A -> B; b * A;  B -> ; c * B;  a = 1; b = 1; c = 1")
    rates = {"a": (0.5, 10), "b": (0.1, 2), "c": (0.1, 1)}
    yield Case("Two stages", stages, "F[10,10] B >= 10", rates, 0.5, 729, backlog)


def measure(case: Case, seeds: int) -> str:
    low, high = np.array(list(case.ranges.values())).T
    x = low + (high - low) * qmc.Sobol(len(low), rng=0).random_base2(14)
    above = (case.truth or spline(case))(x) > case.threshold

    def misplaced(prediction: np.ndarray) -> float:
        return 100 * float(np.mean((prediction > case.threshold) != above))

    scores = []
    problem = (case.model, case.formula)
    for seed in range(seeds):
        shared: dict[str, Any] = {"ranges": case.ranges, "runs": RUNS, "rng": seed}
        grid = smoothed.sample(*problem, points=case.points, design="grid", **shared)
        active = smoothed.sample_actively(
            *problem, case.threshold, points=case.points // 3, **shared
        )
        assert 3 * active.runs.sum() <= grid.runs.sum()
        axes = [np.unique(column) for column in grid.points.T]
        alone = RegularGridInterpolator(axes, grid.frequencies.reshape([len(a) for a in axes]))(x)
        fitted = [smoothed.fit(data, rng=seed).predict(x).mean for data in (grid, active)]
        scores.append([misplaced(prediction) for prediction in (alone, *fitted)])
    means, errors = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / np.sqrt(seeds)
    figures = (f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True))
    return " | ".join([f"{grid.runs.sum():,}", *figures])


if __name__ == "__main__":
    print(machine("torch", "gpytorch"))
    print(
        "| Model | Threshold | Grid's runs | Grid alone | Grid, smoothed | Active, with a third |"
    )
    print("|---|---|---|---|---|---|")
    for case in cases():
        row = measure(case, int(sys.argv[1]) if len(sys.argv) > 1 else 20)
        print(f"| {case.name} | {case.threshold:g} | {row} |", flush=True)
