"""Models whose satisfaction function has a closed form, and surfaces of any shape we please."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kit import ctmc, smoothed
from kit.smoothed.box import Box
from kit.smoothed.ranges import read_ranges

GONE = "F[0,1] X == 0"


def decay(d, rate=0.1):
    """One molecule that has `d` ways to go. `gone` is the chance of GONE."""
    lines = (f"X -> ; k{i} * X; k{i} = {rate}" for i in range(d))
    return ctmc.parse("\n".join(["X = 1", *lines]))


def gone(x):
    return -np.expm1(-np.sum(x, axis=-1))


def box(d, low=0.0, high=1.0):
    return {f"k{i}": (low, high) for i in range(d)}


@dataclass
class Stated:
    probability: object
    spread: float

    def latent(self, x):
        g, v = ndtri(np.clip(self.probability(x), 1e-12, 1 - 1e-12)), self.spread**2
        return g * np.sqrt(1 + v), np.full(len(x), v)


def stated(probability, ranges, spread=0.02):
    """A surface whose mean is this function, and whose g has this standard deviation."""
    sides, runs = read_ranges(ranges), 10**12  # so many that the runs limit no interval
    x = Box(sides).design("sobol", 512, np.random.default_rng(0))
    successes = np.round(runs * np.clip(probability(x), 0, 1))
    data = smoothed.Dataset(list(ranges), x, successes, runs, ranges)
    return smoothed.Surface(data, "svgp", "cpu", Stated(probability, spread))
