"""The ten configurations of Stochastic Variational Smoothed Model Checking, with each learner.

    python benchmarks/reproduce.py [LETTERS] [--methods svgp ep bnn svi-gp svi-bnn] [--sets N]

Scores are means, and times medians, over ten simulated data sets, or one for e, h, i and l.
"""

import argparse
import time
from dataclasses import astuple

import numpy as np
from calibration import share
from timing import machine

from kit import catalog, smoothed
from kit.catalog.configurations import CONFIGURATIONS
from kit.errors import LimitError
from kit.smoothed.fitting import METHODS


def reproduce(letter: str, methods: list[str], sets: int) -> None:
    case = catalog.configuration(letter)
    case.sample(points=2 ** len(case.ranges), runs=1)  # compiles the model
    began = time.perf_counter()
    data = [case.sample(rng=seed) for seed in range(sets)]
    start = f"({letter}) {case.points:,} | {(time.perf_counter() - began) / sets:.2g}"
    for method in methods:
        times, scores = [], []
        for seed, counts in enumerate(data):
            began = time.perf_counter()
            try:
                surface = smoothed.fit(counts, method=method, rng=seed)
            except LimitError:
                break
            times.append(time.perf_counter() - began)
            scores.append(astuple(smoothed.score(surface, case.truth(), rng=seed)))
        if scores:
            rmse, coverage, width, mse, acc, tails = np.mean(scores, axis=0)
            print(
                f"| {start} | {method} | {np.median(times):.3g} | {1e4 * mse:.2f} | {acc:.3f} | "
                f"{width:.4f} | {rmse:.4f} | {coverage:.2f} | {share(tails)} | "
                f"{width / rmse:.1f} |",
                flush=True,
            )
            start = "|"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("letters", nargs="?", default="".join(CONFIGURATIONS))
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--sets", type=int)
    given = parser.parse_args()
    for method in given.methods:  # loads the libraries
        smoothed.fit(smoothed.Dataset("x", [0, 1], [1, 2], runs=3), method=method)
    print(machine("torch", "gpytorch", "pyro-ppl"))
    print(
        "| Points | `sample`, s | Learner | `fit`, s | MSE × 10⁴ | Acc | Unc | RMSE | Coverage | "
        "In the tails | Unc ÷ RMSE |\n" + "|---" * 11 + "|"
    )
    for letter in given.letters:
        reproduce(letter, given.methods, given.sets or (1 if letter in "ehil" else 10))
