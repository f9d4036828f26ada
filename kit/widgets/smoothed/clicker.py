"""A smoothed curve that is built up click by click."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kit import arguments, smoothed
from kit.ctmc import ReactionNetwork
from kit.errors import ArgumentError, listing
from kit.plots.charts.scale import Scale
from kit.plots.charts.smoothed import bands
from kit.plots.charts.smoothed.clicks import clickable_curve
from kit.plots.svg import Picture
from kit.smoothed import Dataset, Prediction, Surface
from kit.smoothed.sweeps.sampling import ranges_for
from kit.widgets.panel import Panel

PLACES = 60  # a click goes to the nearest of these, where its runs join any earlier ones
SPREAD = 10


class SimulationClicker(Panel):
    """Click to simulate at a value of one parameter, and see the band narrow there and nearby.

    `exact` is (values, probabilities). What has been simulated is in `data`, and its fit is
    `surface`. The other options are those of `smoothed.sample`.
    """

    def __init__(
        self,
        model: ReactionNetwork,
        formula: str,
        *,
        ranges: arguments.Ranges,
        exact: Any = None,
        runs: int = 50,
        parameters: Mapping[str, float] | None = None,
        horizon: float | None = None,
        rng: arguments.Seed = None,
    ) -> None:
        self.ranges = ranges_for(ranges, model, formula, parameters)
        (self.name, self._side), *others = self.ranges.items()
        low, high = self._side
        if others or low == high:
            raise ArgumentError(
                f"Clicking needs one parameter with two different ends, not {listing(self.ranges)} "
                f"as given. Hold the others with parameters=, or use sample and SurfaceExplorer."
            )
        self._scale = replace(Scale.over(low, high), whole=self._side.whole)
        self._places = np.unique(self._side.snapped(self._scale.spread(PLACES)))
        self._truth, self._rng = bands.known(exact, [self.name]), arguments.generator(rng)
        self._sample = partial(
            smoothed.sample_at, model, formula, [self.name], parameters=parameters, horizon=horizon
        )
        # A trial brings out mistakes now, and makes the first click as quick as the rest.
        smoothed.fit(self._sample([low, high], runs=1, rng=0), method="ep", rng=0)

        sizes = {
            f"{n:,}": str(n) for n in sorted({10, 50, 200, 1000, arguments.count(runs, "runs")})
        }
        count = len(self._places)
        self.place = self.dial(self.name, self._scale, self._places[count // 2], max(count - 1, 1))
        if self._side.whole:
            self.place.readout_format = ",.0f"
        self.runs = self.menu("Runs at each", sizes, str(int(runs)))
        self.scale = self.menu("Scale", {"0 to 1": "whole", "close up": "close"}, "whole")
        self.alone = self.checkbox("Each point's own interval", False)
        self.exact = self.checkbox("Exact curve", False)
        buttons = [
            self.button("Simulate here", lambda: self.add(self.place.value)),
            self.button("Ten more places", self.spread),
            self.button("Start again", self.clear),
        ]
        self._forget()
        options = [self.runs, self.scale, self.alone] + [self.exact] * (exact is not None)
        super().__init__([self.place, *buttons, *options])
        self.listen(self.canvas, self.add)

    def add(self, value: float) -> None:
        """Simulate at the place nearest to `value`."""
        value = np.clip(arguments.number(value, "value"), self._scale.low, self._scale.high)
        place = int(abs(self._scale.share(self._places) - self._scale.share(value)).argmin())
        self._simulate([place])
        with self.quietly():
            self.place.value = self._places[place]
        self.refresh()

    def spread(self) -> None:
        """Simulate at ten places, each as far as can be from the runs so far."""
        runs, chosen = self._runs.copy(), []
        for _ in range(SPREAD):
            distances = abs(np.arange(len(runs))[:, None] - np.flatnonzero(runs > runs.min()))
            chosen.append(int(distances.min(axis=1, initial=PLACES).argmax()))
            runs[chosen[-1]] += int(self.runs.value)
        self._simulate(chosen)
        self.refresh()

    def clear(self) -> None:
        self._forget()
        self.refresh()

    def _forget(self) -> None:
        self._successes, self._runs = np.zeros((2, len(self._places)), int)
        self.data: Dataset | None = None
        self.surface: Surface | None = None
        self._guess: Prediction | None = None
        self._before: Prediction | None = None

    def _simulate(self, places: list[int]) -> None:
        new = self._sample(self._places[places], runs=int(self.runs.value), rng=self._rng)
        np.add.at(self._successes, places, new.successes)
        np.add.at(self._runs, places, new.runs)
        used = self._runs > 0
        columns = self._places[used], self._successes[used], self._runs[used]
        self.data = Dataset([self.name], *columns, ranges=self.ranges)
        self.surface = smoothed.fit(self.data, method="ep", rng=0)
        guess = self.surface.predict(self._side.snapped(self._scale.spread(bands.POINTS)))
        self._before, self._guess = self._guess, guess
        self._news = (
            f"{new.successes.sum():,} of {new.runs.sum():,} new runs satisfied the formula."
        )

    def draw(self) -> tuple[Picture, str]:
        picture = clickable_curve(
            self.name,
            self._scale,
            self._places,
            here=self.place.value,
            data=self.data,
            guess=self._guess,
            before=self._before,
            truth=self._truth if self.exact.value else None,
            alone=self.alone.value,
            close_up=self.scale.value == "close",
        )
        return picture, self._words()

    def _words(self) -> str:
        if not (self.surface and self._guess):
            return "No runs yet. Click in the chart, or move the slider and press Simulate here."
        widths = [f"{np.mean(g.upper - g.lower):#.3g}" for g in (self._guess, self._before) if g]
        here = float(self._side.snapped(self.place.value))
        return (
            f"{self._news} With {self._runs.sum():,} in all, the band's mean width is "
            f"{', and it was '.join(widths)}.\n"
            f"At {self.name} = {here:.{3 if here % 1 else 12}g}: {self.surface.predict([here])}"
        )
