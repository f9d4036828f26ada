"""A repair that holds with some confidence: the whole confidence interval must meet each bound.

An ordinary repair stops as soon as the learned probability is inside its bound, and so leaves half
of the interval outside. Here the bound is tightened by what is left outside, and the repair is made
again, until nothing is.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from kit.dtmc.learned_result import LearnedResult
from kit.repair.outcomes import Outcome, Outcomes
from kit.repair.requirement import Requirement

Repair = TypeVar("Repair", bound=Outcomes)

# How much further each round goes, relative to the bound. Without that they might never get there.
MARGINS = np.geomspace(1e-5, 0.5, 12)


def with_confidence(
    repair: Callable[[Sequence[Requirement]], Repair],
    needs: Sequence[Requirement],
    confidence: float,
) -> Repair | None:
    """The first repair whose intervals meet the bounds, or None if the search finds none.

    If there is not even an ordinary repair, the result that says so is returned.
    """
    first = fix = repair(needs)
    if first.chain is None:
        return replace(first, confidence=confidence)
    aims = needs
    for margin in MARGINS:
        if fix.chain is None:
            break
        checks = [need.supported(fix.chain, confidence) for need in needs]
        if all(check.shown for check in checks):
            outcomes = map(_as_asked, first.outcomes, fix.outcomes)
            return replace(fix, outcomes=tuple(outcomes), confidence=confidence)
        earlier = [aim.bound for aim in aims]
        aims = [_tightened(*parts, margin) for parts in zip(aims, needs, checks, strict=True)]
        if [aim.bound for aim in aims] == earlier:
            break
        fix = repair(aims)
    return None


def _tightened(
    aim: Requirement, need: Requirement, check: LearnedResult, margin: float
) -> Requirement:
    """Lower the risk by the factor by which the interval's worse end is over what is allowed."""
    if check.shown or check.interval is None or check.probability is None:
        return aim

    def risk(chance: float) -> float:
        return 1 - chance if need.direction > 0 else chance

    excess = risk(need.bound.threshold) / max(map(risk, check.interval))
    wanted = float(f"{risk(check.probability) * excess * (1 - margin):.6g}")
    return replace(need, bound=replace(need.bound, threshold=risk(wanted)))


def _as_asked(asked: Outcome, reached: Outcome) -> Outcome:
    return replace(asked, after=reached.after)
