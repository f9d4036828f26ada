"""The ten experiments of *Stochastic Variational Smoothed Model Checking*, by their letters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kit import arguments
from kit.catalog.examples import gene_expression, phosphorelay, sir
from kit.shipped import DATA

if TYPE_CHECKING:
    from kit.ctmc import ReactionNetwork
    from kit.smoothed import Dataset, Reference

SIR = sir, "(I > 0) U[100,120] (I == 0)"
GENE = gene_expression, "F[1600,2100] (delta(LacZ, 5) > 0 & G[10,200] (delta(LacZ, 5) <= 0))"
RELAY = phosphorelay, "G[0,300] (L1p >= L3p) & F[300,600] (L1p > L3p)"

BETA, GAMMA = {"beta": (0.005, 0.3)}, {"gamma": (0.005, 0.2)}
KP, KD, K4 = {"kp": (0.01, 0.2)}, {"kd": (0.005, 0.1)}, {"k4": (0.5, 5.0)}
LAYERS = dict.fromkeys(["k1", "k2", "k3"], (0.1, 2.0))

# For each letter: the model and formula, the ranges, the points, the runs at each, and the design.
CONFIGURATIONS = {
    "a": (SIR, BETA, 500, 50, "grid"),
    "b": (SIR, GAMMA, 700, 50, "grid"),
    "c": (SIR, BETA | GAMMA, 2_500, 50, "grid"),
    "d": (GENE, {"k2": (10.0, 100_000.0)}, 500, 50, "grid"),
    "e": (GENE, {"k2": (10.0, 10_000.0), "k7": (0.45, 4_500.0)}, 2_500, 50, "grid"),
    "f": (RELAY, {"k1": LAYERS["k1"]}, 500, 50, "grid"),
    "g": (RELAY, KP | KD, 2_500, 50, "grid"),
    "h": (RELAY, LAYERS, 8_000, 20, "latin"),
    "i": (RELAY, LAYERS | K4, 10_000, 20, "latin"),
    "l": (RELAY, KP | LAYERS | K4 | KD, 1_000_000, 20, "latin"),
}


@dataclass(frozen=True, repr=False)
class Configuration:
    """A property of a model, the parameters that vary, and how much is simulated to learn it.

    Attributes:
        letter: The paper's name for the experiment.
        model: The reaction network.
        formula: The STL formula.
        ranges: The ends (low, high) of each parameter that varies.
        points: The number of points in the training data.
        runs: The number of runs at each point.
        design: How the points are placed: "grid" or "latin".

    >>> configuration("a").ranges
    {'beta': (0.005, 0.3)}
    """

    letter: str
    model: "ReactionNetwork"
    formula: str
    ranges: Mapping[str, tuple[float, float]]
    points: int
    runs: int
    design: str

    def sample(self, *, points: int | None = None, **options: Any) -> "Dataset":
        """Simulate the training data, or a smaller version of it.

        Args:
            points: How many points. By default it is as many as the paper uses.
            **options: Other keywords of `smoothed.sample`, such as `rng`, `runs` or `design`.

        Returns:
            The data set.

        >>> len(configuration("a").sample(points=20, rng=1))
        20
        """
        from kit import smoothed

        points = self.points if points is None else points
        options = {"runs": self.runs, "design": self.design, **options}
        return smoothed.sample(
            self.model, self.formula, ranges=self.ranges, points=points, **options
        )

    def truth(self) -> "Reference":
        """The values to score a fit against.

        Returns:
            Points with their probabilities and standard errors. They are exact for the epidemic,
            and come from long simulations for the other models.

        >>> float(configuration("a").truth().error.max())
        0.0
        """
        from kit.smoothed import Reference

        table = np.loadtxt(DATA / "truth" / f"{self.letter}.csv", delimiter=",", skiprows=1)
        p, runs = table[:, -2:].T
        return Reference(table[:, :-2], p, np.sqrt(p * (1 - p) / runs))

    def __repr__(self) -> str:
        ranges = ", ".join(f"{name} {a:g} to {b:g}" for name, (a, b) in self.ranges.items())
        return (
            f"Configuration ({self.letter}): {self.formula}\n"
            f"{ranges}; {self.points:,} points ({self.design}) of {self.runs} runs"
        )


def configuration(letter: str) -> Configuration:
    """One of the paper's ten experiments.

    Args:
        letter: "a" to "c" for the epidemic, "d" or "e" for gene expression, or "f" to "i" or "l"
            for the phosphorelay. The paper has no j or k.

    Returns:
        Its `model`, `formula` and `ranges`, with methods to `sample` it and to get the `truth`.

    >>> configuration("a")
    Configuration (a): (I > 0) U[100,120] (I == 0)
    beta 0.005 to 0.3; 500 points (grid) of 50 runs
    """
    letter = letter.lower() if isinstance(letter, str) else letter
    arguments.choice(letter, "configuration", CONFIGURATIONS)
    (model, formula), ranges, points, runs, design = CONFIGURATIONS[letter]
    return Configuration(letter, model(), formula, dict(ranges), points, runs, design)
