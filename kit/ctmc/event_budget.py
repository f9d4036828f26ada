"""An event budget: a look at a network that may be stiff or explosive, in a time known beforehand.

A copy of the network counts its own firings, and stops when the budget is spent. Until then its
runs are those of the network itself.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.ctmc.network import ReactionNetwork
from kit.ctmc.trajectories import Trajectories
from kit.errors import ModelError
from kit.expr import Apply, Name, Number, evaluate

FIRED = "#fired"  # the count of firings; no model's own name can look like this
WORK = 3_000_000  # in one run, where a firing costs 1 for each reaction of the model,
WORK_A_FIRING = 3  # and this much more
ENOUGH_TIMES = 20  # if fewer are within the budget, they place its end too roughly
SHORTEST_HORIZON = 1e-18  # a model that spends its budget sooner is shown at time 0 only

# The pilot runs of `first_look`, at times that suit any unit from picoseconds to millennia.
PILOT_RUNS = 16
PILOT_TIMES = np.append(0, np.geomspace(1e-12, 1e12, 400))
# A count has levelled off if it had gone this share of its way when a quarter of the time was up.
LEVELLED_OFF = 0.6
VISIBLE_GROWTH = 100  # for a count that never levels off, unless it starts higher
SLOW_SPECIES, LATE_RUN = 0.75, 0.8  # quantiles, so that one straggler does not set the horizon


class EventBudget:
    """The `model` with a count of its firings. Once that reaches the `limit`, every rate is 0."""

    def __init__(self, model: ReactionNetwork) -> None:
        self.model = model
        self.limit = WORK // (WORK_A_FIRING + len(model.reactions))
        allowed = Apply("<", (Name(FIRED), Number(float(self.limit))))
        reactions = [
            replace(
                r, change={**r.change, FIRED: 1}, rate=Apply("?", (allowed, r.rate, Number(0.0)))
            )
            for r in model.reactions
        ]
        self._counting = ReactionNetwork(
            [*model.species, FIRED],
            reactions,
            {name: Number(float(value)) for name, value in model.values().items()},
            rules=model.rules,
            events=model.events,
            unlimited=model.unlimited,
        )

    def runs(
        self, horizon: float, *, points: int, runs: int, parameters: Mapping[str, float], rng: int
    ) -> Trajectories:
        """The runs of `model.simulate` at even times, up to the `horizon` if the budget lasts."""
        while True:
            times = np.linspace(0, horizon, points)
            found = self._simulate(times, runs, parameters, rng)
            affordable = self._times_within_budget(found)
            if affordable == points:
                return found
            if horizon <= SHORTEST_HORIZON:
                horizon = 0.0
            elif affordable > ENOUGH_TIMES:
                horizon = times[affordable - 1]
            else:
                horizon = times[affordable]  # to look more closely for where the budget ends

    def first_look(self, rng: int) -> tuple[float, str]:
        """A horizon that shows what the model does, and the species that differs most among runs.

        A model from a file says nothing of its time scale, and `kit.explore` has to choose one.
        The horizon is ten times as long as a slow species takes to get under way, or a fifth
        longer than the runs last if that is less. It is at least twice the last deadline, and
        stops a fifth short of where the budget ends.
        """
        pilot = self._simulate(PILOT_TIMES, PILOT_RUNS, {}, rng)
        kept = max(self._times_within_budget(pilot), 2)
        times = PILOT_TIMES[:kept]
        counts, fired = pilot.counts[:, :kept, :-1], pilot[FIRED][:, :kept]

        last_firings = times[(fired == fired[:, -1:]).argmax(axis=1)]
        active = min(10 * _time_to_start(times, counts), 1.2 * np.quantile(last_firings, LATE_RUN))
        deadlines = [evaluate(time, self.model.values()) for time in self.model.deadlines]
        last_deadline = max((time for time in deadlines if np.isfinite(time)), default=0)
        horizon = min(max(active, 2 * last_deadline) or 1, 0.8 * times[-1])
        spread = np.diff(times.clip(max=horizon), prepend=0) @ counts.std(axis=0)
        return float(f"{horizon:.2g}"), self.model.species[spread.argmax()]

    def _simulate(
        self, times: NDArray[Any], runs: int, parameters: Mapping[str, float], rng: int
    ) -> Trajectories:
        values = self.model.values(parameters)
        try:
            return self._counting.simulate(times, runs=runs, parameters=values, rng=rng)
        except ModelError as error:
            failure = error
        # The same runs meet the same fault as soon, and the message is then in the model's terms.
        self.model.simulate(times, runs=runs, parameters=values, rng=rng)
        raise failure

    def _times_within_budget(self, runs: Trajectories) -> int:
        """How many of the times came before any run had spent its budget."""
        return int(np.count_nonzero(runs[FIRED].max(axis=0) < self.limit))


def _time_to_start(times: NDArray[np.float64], counts: NDArray[np.int64]) -> float:
    """When a slow species is under way: it has gone half as far as it ever does.

    For one that never levels off, half of its initial count or of `VISIBLE_GROWTH` will do.
    """
    moved = np.maximum.accumulate(abs(counts - counts[:, :1]).mean(axis=0))  # (times, species)
    levelled = moved[times.searchsorted(times[-1] / 4)] >= LEVELLED_OFF * moved[-1]
    visible = np.where(levelled, np.inf, counts[0, 0].clip(min=VISIBLE_GROWTH))
    halfway = np.minimum(moved[-1], visible) / 2
    taken = times[(moved >= halfway).argmax(axis=0)]
    return np.quantile(taken[taken > 0], SLOW_SPECIES, method="higher") if taken.any() else 0
