"""Step-size control that the learners share: damped fixed-point iteration, and damped Newton steps.

Natural-gradient ascent and expectation propagation both repeat an update until nothing moves. They
need no objective, and use `Damping`. The neural network can check each step against its objective,
and uses `NewtonDamping`, whose rule is that of Levenberg (1944) and Marquardt (1963).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

SLOWDOWN = 0.7  # what a fixed-point iteration's rate is multiplied by, each time that it stalls
MIN_RATE = 0.2  # below this, it would use up its steps without arriving
STAGE_GROWTH = 8  # each stage of training sees at most this many times more points than the last


@dataclass
class Damping:
    """The rate of the iteration x ← x + rate · (f(x) − x), which falls when the steps oscillate.

    Attributes:
        tolerance: the iteration has converged when an undamped step would be shorter than this.
        contraction: it has stalled when a step is more than this fraction of the one before.
        rate: the fraction of the next update to apply.
        last_step: the length of the last step, had it been undamped.
    """

    tolerance: float
    contraction: float = 0.9
    rate: float = 1.0
    last_step: float = math.inf

    def record(self, distance: float) -> None:
        """Note how far the last step moved, and set the rate of the next."""
        step = distance / self.rate
        if step > self.contraction * self.last_step:
            self.rate = max(self.rate * SLOWDOWN, MIN_RATE)
        self.last_step = step

    @property
    def converged(self) -> bool:
        return self.last_step < self.tolerance


@dataclass
class NewtonDamping:
    """The damping of Newton's method, which shortens its steps for as long as they lead downhill.

    Attributes:
        damping: the value to try next.
        fall: a step that leads uphill divides the damping by this.
        rise: one that does not multiplies it by this,
        restart: and adds this, since a damping near 0 would take long to matter.
        least: the damping never falls below this.
    """

    damping: float
    fall: float
    rise: float
    restart: float = 0.0
    least: float = 0.0

    def step(
        self, trial: Callable[[float], tuple[float, T]], current: float, limit: float
    ) -> T | None:
        """The place reached by the first trial step that leads uphill, or None if none does.

        Args:
            trial: for a damping, gives the objective after that step and the place it reaches.
            current: the objective before the step.
            limit: a step with more damping than this is too short to be worth taking.
        """
        while self.damping <= limit:
            objective, place = trial(self.damping)
            if objective >= current:
                self.damping = max(self.damping / self.fall, self.least)
                return place
            self.damping = self.rise * self.damping + self.restart
        self.damping = 1.0  # a fresh start, in case the objective changes
        return None


def stage_sizes(total: int, *, first: int, one_stage: int) -> list[int]:
    """How many points each stage of training sees, so that only the last passes over them all.

    No stage has fewer than `first` points, unless the data do. A stage of up to `one_stage` points
    has no smaller one before it.

    >>> stage_sizes(1_000_000, first=4_000, one_stage=4_000)
    [4000, 15625, 125000, 1000000]
    """
    sizes = [total]
    while sizes[0] > one_stage:
        sizes.insert(0, max(sizes[0] // STAGE_GROWTH, first))
    return sizes
