"""Whether the default 95% intervals can be trusted, on functions that are known in closed form.

    python benchmarks/calibration.py [KINDS] [--methods svgp ep bnn svi-gp svi-bnn] [--sets N]

Figures are means over simulated data sets. It fails if any function is covered less than 90% of
the time, overall or in its tails, or if any verdict is far wrong.
"""

import argparse
import math
import sys

import numpy as np
from closed_forms import CASES, Case
from timing import machine

from kit import progress, smoothed
from kit.smoothed.fitting import METHODS
from kit.smoothed.synthesis.requirement import ProbabilityBound
from kit.smoothed.synthesis.safe_region import VERDICTS, verdict_codes

LEAST_COVERAGE = 0.9
BOUNDS = (1e-6, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.9999, 0.999999)
FAR, FAR_RATIO = 0.1, 10


def far_wrong(surface: smoothed.Surface, reference: smoothed.Reference) -> int:
    """The points called safe or unsafe for some bound, whose truth is far on its other side.

    Far is over 0.1 away, or under a tenth of the bound's distance from 0 or from 1.
    """
    truth, wrong = reference.probability, np.zeros(len(reference.points), dtype=bool)
    guess = surface.predict(reference.points)
    for q in BOUNDS:
        verdicts = np.array(VERDICTS)[verdict_codes(ProbabilityBound(">=", q), guess)]
        wrong |= (verdicts == "safe") & (truth < max(q - FAR, q / FAR_RATIO))
        wrong |= (verdicts == "unsafe") & (1 - truth < max(1 - q - FAR, (1 - q) / FAR_RATIO))
    return int(wrong.sum())


def measure(case: Case, method: str, seeds: range) -> tuple[float, float, float, int]:
    """The mean coverage, coverage in the tails and width, and the count of far wrong verdicts."""
    reference, rows = case.reference(), []
    for seed in seeds:
        surface = smoothed.fit(case.data(seed), method=method, rng=seed)
        score = smoothed.score(surface, reference)
        rows.append(
            [score.coverage, score.tail_coverage, score.width, far_wrong(surface, reference)]
        )
    coverage, tails, width, wrong = np.mean(rows, axis=0)
    return coverage, tails, width, round(wrong * len(seeds))


def share(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.2f}"


if __name__ == "__main__":
    kinds = list(dict.fromkeys(case.kind for case in CASES.values()))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=kinds, help=", ".join(kinds))
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--sets", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    given = parser.parse_args()
    progress.QUIET.set(True)
    seeds, failed = range(given.first_seed, given.first_seed + given.sets), []
    print(machine("torch", "gpytorch", "pyro-ppl"))
    print(
        "| Kind | Function | Parameters | Learner | Coverage | In the tails | Width | Far wrong |"
    )
    print("|---" * 8 + "|")
    for name, case in CASES.items():
        for method in given.methods if case.kind in given.kinds else []:
            coverage, tails, width, wrong = measure(case, method, seeds)
            print(
                f"| {case.kind} | {name} | {len(case.ranges)} | {method} | {coverage:.2f} | "
                f"{share(tails)} | {width:.3f} | {wrong} |",
                flush=True,
            )
            if coverage < LEAST_COVERAGE or tails < LEAST_COVERAGE or wrong:
                failed.append(f"{name} ({method})")
    sys.exit(f"Not calibrated: {', '.join(failed)}" if failed else 0)
