"""A sequential test as a walk: each run moves the evidence up or down, towards a boundary."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from textwrap import fill

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments

MOST_POINTS = 2_000
BLOCK = 64

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class StoppingRule:
    """A test of P > `threshold`: yes once the evidence reaches `upper`, and no at `lower`.

    `weigh(successes, failures)` is the evidence, the natural logarithm of a `ratio`. A success
    must never lower it, nor a failure raise it.
    """

    threshold: float
    weigh: Callable[[Counts, Counts], NDArray[np.float64]]
    lower: float
    upper: float
    ratio: str
    guarantee: str


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """Whether P > `threshold`: `holds` is True, False, or None if the runs ran out first.

    After `steps[i]` runs the evidence stood at `evidence[i]`, between the boundaries `lower` and
    `upper`. The first step is 0 and the last is `runs`. A long walk keeps evenly spaced steps.
    """

    holds: bool | None
    runs: int
    successes: int
    threshold: float
    lower: float
    upper: float
    ratio: str
    guarantee: str
    steps: Counts
    evidence: NDArray[np.float64]

    def __bool__(self) -> bool:
        return self.holds is True

    @property
    def verdict(self) -> str:
        word = {True: "holds", False: "fails", None: "is undecided"}[self.holds]
        return f"P > {self.threshold:.10g} {word}"

    def __repr__(self) -> str:
        more = "The probability may be very near the threshold. Raise max_runs to go on."
        return (
            f"{self.verdict} ({self.successes:,} of {self.runs:,} runs)\n"
            f"{fill(more if self.holds is None else self.guarantee, 74)}"
        )


def decide(rule: StoppingRule, batches: Iterable[ArrayLike]) -> Decision:
    """Follow the runs' verdicts, in order, up to the very run at which a boundary is met."""
    runs = successes = 0
    holds, stride = None, 1
    kept = np.zeros((2, 1), dtype=np.int64)  # runs, and the successes among them
    for batch in batches:
        k = successes + np.cumsum(np.asarray(batch, dtype=bool), dtype=np.int64)
        n = runs + np.arange(1, len(k) + 1)
        if crossing := _first_crossing(rule, k, n - k):
            last, holds = crossing
            k, n = k[: last + 1], n[: last + 1]
        if n.size:
            runs, successes = int(n[-1]), int(k[-1])
        while runs > stride * MOST_POINTS:
            stride *= 2
        kept = np.hstack([kept, [n, k]])
        kept = kept[:, (kept[0] % stride == 0) | (kept[0] == runs)]
        if crossing:
            break
    steps, evidence = kept[0], rule.weigh(kept[1], kept[0] - kept[1])
    return Decision(
        holds,
        runs,
        successes,
        rule.threshold,
        rule.lower,
        rule.upper,
        rule.ratio,
        rule.guarantee,
        arguments.read_only(steps),
        arguments.read_only(evidence),
    )


def _first_crossing(rule: StoppingRule, k: Counts, f: Counts) -> tuple[int, bool] | None:
    """Where the evidence first meets a boundary, and whether that is the upper one.

    Weighing can cost far more than simulating. But no order of a block's runs goes higher than all
    its successes first, or lower than all its failures first, which clears most blocks at once.
    """
    starts = np.arange(0, len(k), BLOCK)
    ends = np.minimum(starts + BLOCK, len(k)) - 1
    highest, lowest = rule.weigh(k[ends], f[starts]), rule.weigh(k[starts], f[ends])
    for start in starts[(highest >= rule.upper) | (lowest <= rule.lower)]:
        weight = rule.weigh(k[start : start + BLOCK], f[start : start + BLOCK])
        for i in np.flatnonzero((weight >= rule.upper) | (weight <= rule.lower)):
            return int(start + i), bool(weight[i] >= rule.upper)
    return None
