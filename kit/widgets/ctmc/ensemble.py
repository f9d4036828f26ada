"""Runs of a reaction network under sliders, with the chance that a formula holds."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from ipywidgets import Widget

from kit import arguments, plots, statistical, stl
from kit.ctmc import Distribution, ReactionNetwork, Trajectories
from kit.ctmc._simulator.event_budget import FIRED, EventBudget
from kit.ctmc.exact import finite_state_projection
from kit.ctmc.exact.state_space import StateSearch
from kit.ctmc.network import require_network
from kit.errors import ArgumentError, FormulaError, LimitError, ModelError, no_such
from kit.expr import names, walk
from kit.plots.charts.scale import Scale
from kit.plots.svg import Picture
from kit.statistical.counting import verdicts
from kit.stl.formula import Temporal, time_needed
from kit.widgets.panel import MOST_SLIDERS, Panel, range_around

SHOWN, POINTS = 40, 201  # runs, and times in each
EFFORT = 0.03  # of the limits on an exact answer, which comes to under a second

Values = tuple[tuple[str, float], ...]


class EnsembleExplorer(Panel):
    """Draw `species` in forty runs up to `horizon`, and estimate `formula` from `runs` runs.

    Each name in `ranges` gets a slider, or else each parameter does. A `species` or a `horizon`
    that is left out gets a control too. `exact` starts with the exact distribution on show, and
    `axes` gives the titles of the time axis and the count axis.
    """

    def __init__(
        self,
        model: ReactionNetwork,
        formula: str | None = None,
        *,
        species: str | None = None,
        ranges: arguments.Ranges | None = None,
        horizon: float | None = None,
        runs: int = 10_000,
        exact: bool = False,
        axes: tuple[str, str] | None = None,
        rng: arguments.Seed = None,
    ) -> None:
        require_network(model)
        self.model, self.formula = model, None if formula is None else stl.parse(formula)
        self.runs, self._rng = arguments.count(runs, "runs"), arguments.generator(rng)
        self._seed, self._axes = int(self._rng.integers(2**63)), axes
        self._rationed, self._tallest = EventBudget(model), dict[str, float]()
        # Showing another species, or another moment, needs no new runs.
        self._simulated, self._solved = lru_cache(1)(self._simulate), lru_cache(4)(self._solve)

        box = _default_ranges(model) if ranges is None else arguments.ranges(ranges)
        model.values({name: low for name, (low, _) in box.items()})  # refuses unknown names
        self.sliders = {
            name: self.slider(name, model.values()[name], *ends, whole=name in model.species)
            for name, ends in box.items()
        }
        controls = [*self.sliders.values(), *self._view(species, horizon)]
        self.exact = self.checkbox("Exact distribution", exact)
        self.moment = self.slider("at time", 50, 0, 100, whole=True)  # per cent of the picture
        self.moment.step, self.moment.readout = 2, False
        super().__init__([*controls, self.button("New runs", self.reseed), self.exact, self.moment])

    def _view(self, species: str | None, horizon: float | None) -> list[Widget]:
        """Settle what to draw and for how long, and give controls for whichever was left open."""
        choices = [*self.model.species, *self.model.rules]
        if species is not None and species not in choices:
            raise ArgumentError(no_such("species", species, choices))
        if horizon is not None and arguments.number(horizon, "horizon") <= 0:
            raise ArgumentError(f"horizon must be above 0, not {horizon!r}.")
        length, name = horizon, species
        if self.formula:
            with suppress(FormulaError):  # an interval with no end
                length = length or 1.25 * time_needed(self.formula)
            name = name or next((n for n in names(self.formula) if n in choices), None)
        if not (length and name):
            guess, liveliest = self._rationed.first_look(self._seed)
            length, name = length or guess, name or liveliest
        self.species = self.menu("Show", dict(zip(choices, choices, strict=True)), name)
        self.horizon = self.dial("until", Scale(length / 1000, length * 1000, True), length, 60)
        return [self.horizon] * (horizon is None) + [self.species] * (species is None)

    def draw(self) -> tuple[Picture, str]:
        species, horizon = self.species.value, self.horizon.value
        values = tuple((name, slider.value) for name, slider in self.sliders.items())
        runs, satisfied, words = self._simulated(values, horizon, self._seed)
        end, exact = float(runs.times[-1]), None
        if not words:
            last = runs[species][:, -1]
            words = (
                f"At time {end:.4g}, {species} is from {last.min():,.10g} to {last.max():,.10g} "
                f"in these {SHOWN} runs, and {last.mean():,.4g} on average."
            )
        if self.exact.value:
            if isinstance(solved := self._solved(values, end), str):
                words += f"\n{solved}"
            elif species in self.model.rules:
                words += f"\n{species} is a rule. Choose a species to see its exact distribution."
            else:
                exact = solved[species]
        self.moment.layout.display = "none" if exact is None else None

        # A steady axis lets the eye compare settings, until one of them dwarfs the others.
        tallest, before = float(runs[species].max()), self._tallest.get(species, 1)
        self._tallest[species] = max(before if before < 20 * tallest else 1, tallest)
        parts = walk(self.formula) if self.formula else []
        picture = plots.ensemble(
            runs,
            species,
            satisfied=satisfied,
            windows=[(node.start, node.end) for node in parts if isinstance(node, Temporal)],
            at_least=self._tallest[species],
            axes=self._axes,
            exact=exact,
            at=end * self.moment.value / 100,
        )
        return picture, words

    def _simulate(self, values: Values, horizon: float, seed: int) -> tuple[Trajectories, Any, str]:
        """The runs to draw, each one's verdict if there is a formula, and any words on them."""
        options: Any = {"parameters": dict(values), "rng": seed}
        drawn = self._rationed.runs(horizon, points=POINTS, runs=SHOWN, **options)
        if drawn.times[-1] < horizon:
            words = (
                f"The picture stops at time {drawn.times[-1]:.3g}, since a run would soon pass "
                f"{self._rationed.ration:,} reactions. To go further, use the model's simulate."
            )
            return drawn, None, words
        if not self.formula:
            return drawn, None, ""
        affordable = 5 * SHOWN * self._rationed.ration / (drawn[FIRED][:, -1].mean() + 1)
        runs = min(self.runs, int(float(f"{affordable:.1g}")))
        # The same seed gives the same runs, so the first verdicts are those of the runs drawn.
        held = verdicts(self.model, self.formula, runs=SHOWN, horizon=horizon, **options)
        found = statistical.estimate(
            self.model, self.formula, runs=runs, horizon=horizon, **options
        )
        return drawn, np.concatenate([*held]), f"{self.formula}: {found}"

    def _solve(self, values: Values, end: float) -> Distribution | str:
        try:
            search = StateSearch(self.model, self.model.values(dict(values)), effort=EFFORT)
            with self.job():
                return finite_state_projection.distribution(
                    search, np.linspace(0, end, 51), tolerance=1e-4
                )
        except LimitError:
            return "The exact distribution is too much work for a slider. Try a shorter time."
        except ModelError as error:
            return str(error)

    def reseed(self) -> None:
        self._seed = int(self._rng.integers(2**63))
        self.refresh()


def _default_ranges(model: ReactionNetwork) -> dict[str, tuple[float, float]]:
    """A range for each parameter that does not follow from another."""
    values = dict(list(model.parameters.items())[: 3 * MOST_SLIDERS])
    free = dict(values)
    for name, value in values.items():
        try:
            moved = model.values({name: 2 * value or 1})
        except ModelError:  # such as half of a count
            continue
        free = {k: v for k, v in free.items() if k == name or moved[k] == v}
    return {name: range_around(free[name]) for name in list(free)[:MOST_SLIDERS]}
