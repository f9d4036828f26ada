"""A first look at a network that may be stiff or explosive, in a time that is known beforehand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.ctmc.network import ReactionNetwork
from kit.ctmc.trajectories import Trajectories
from kit.errors import ModelError
from kit.expr import Apply, Name, Number, evaluate

FIRED = "#fired"  # no model's own name can look like this
WORK = 3_000_000  # in one run, where a firing costs 3, and 1 more for each reaction


class EventBudget:
    """The `model` with a count of its firings. Once that reaches the `ration`, every rate is 0."""

    def __init__(self, model: ReactionNetwork) -> None:
        self.model, self.ration = model, WORK // (3 + len(model.reactions))
        allowed = Apply("<", (Name(FIRED), Number(float(self.ration))))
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
        """The runs of `model.simulate` at even times, up to the `horizon` if the ration lasts."""
        while True:
            even = np.linspace(0, horizon, points)
            found = self._simulate(even, runs, parameters, rng)
            if (lasting := self._lasting(found)) == points:
                return found
            # If the ration ran out almost at once, look again at just that stretch.
            horizon = even[lasting - 1 if lasting > 20 else lasting] if horizon > 1e-18 else 0.0

    def first_look(self, rng: int) -> tuple[float, str]:
        """A horizon that shows what the model does, and the species that differs most among runs.

        A species is under way once it has gone half as far as it ever does. For one that never
        stops, half of its initial count or of 100 will do. The horizon is ten times as long as a
        slow species takes, unless the runs end sooner.
        """
        found = self._simulate(np.r_[0, np.geomspace(1e-12, 1e12, 400)], 16, {}, rng)
        times = found.times[: max(self._lasting(found), 2)]
        counts, fired = found.counts[:, : len(times), :-1], found[FIRED][:, : len(times)]
        moved = np.maximum.accumulate(abs(counts - counts[:, :1]).mean(axis=0))
        settled = moved[times.searchsorted(times[-1] / 4)] >= 0.6 * moved[-1]
        enough = np.minimum(moved[-1], np.where(settled, np.inf, counts[0, 0].clip(min=100))) / 2
        taken = times[(moved >= enough).argmax(axis=0)]
        slow = np.quantile(taken[taken > 0], 0.75, method="higher") if taken.any() else 0
        quiet = np.quantile(times[(fired == fired[:, -1:]).argmax(axis=1)], 0.8)
        switches = [evaluate(time, self.model.values()) for time in self.model.deadlines]
        latest = max((time for time in switches if np.isfinite(time)), default=0)
        horizon = min(max(min(10 * slow, 1.2 * quiet), 2 * latest) or 1, 0.8 * times[-1])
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

    def _lasting(self, runs: Trajectories) -> int:
        """How many of the times came before any run had used up its ration."""
        return int((runs[FIRED].max(axis=0) < self.ration).sum())
