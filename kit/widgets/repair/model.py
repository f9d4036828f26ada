"""A Markov chain with a slider for each parameter, and requirements to meet."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from kit import plots, repair
from kit.cost import Cost, CostKind
from kit.dtmc import MarkovChain
from kit.errors import ArgumentError, ModelError
from kit.markov.solvers.graph_analysis import Vector
from kit.plots import svg
from kit.plots.svg import Picture
from kit.repair.model.parameters import Parameters
from kit.repair.outcomes import Outcome
from kit.repair.requirement import Requirement
from kit.widgets.panel import Panel

MOST_STATES = 60  # in a diagram


class RepairExplorer(Panel):
    """Try to meet a bound such as `P>0.8 [F "done"]` by hand, then ask for the cheapest way.

    The arguments are those of `repair_model`.
    """

    def __init__(
        self,
        chain: MarkovChain,
        formula: str | Iterable[str],
        *,
        bounds: Mapping[str, tuple[float, float]] | None = None,
        cost: CostKind = "squared",
        weights: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(chain, MarkovChain) or not chain.parametric.distinct:
            raise ArgumentError('Give a MarkovChain with a parameter, as in "0.5 - p", to slide.')
        self.chain, self._requirements = chain, Requirement.read_all(formula, chain.space)
        self._variables = variables = Parameters(chain, bounds)
        self._cost = Cost.read(variables.names, variables.start, cost, weights)
        self._repair = lambda: repair.repair_model(
            chain,
            [str(requirement.bound) for requirement in self._requirements],
            bounds=bounds,
            cost=cost,
            weights=weights,
        )
        ranges = np.array(variables.closed(variables.low, variables.high)).round(12).T
        self._origin = self._named(variables.start.clip(*ranges.T))
        self._set, self._best = self._origin, np.inf  # what a button set, and the best cost by hand
        self.sliders = {
            name: self.slider(name, value, low, high)
            for (name, value), (low, high) in zip(self._origin.items(), ranges, strict=True)
        }
        buttons = (
            self.button("Find the cheapest repair", self.repair),
            self.button("Reset", self.reset),
        )
        super().__init__([*self.sliders.values(), *buttons])

    @property
    def values(self) -> dict[str, float]:
        return {name: slider.value for name, slider in self.sliders.items()}

    @cached_property
    def fix(self) -> repair.ModelRepair:
        return self._repair()

    def draw(self) -> tuple[Picture, str]:
        values, chain = self.values, self.chain
        cost = self._cost(np.array(list(values.values())))
        try:
            chain = chain.with_parameters(values)
        except ModelError as error:
            lines = [f"✗ Not allowed. {error}"]
        else:
            lines = ["✗ Not allowed: an arrow's probability has fallen to 0."]
            if chain.space.matrix.nnz == self.chain.space.matrix.nnz:
                answers = [requirement.on(chain.space) for requirement in self._requirements]
                lines = [_verdict(Outcome.of(answer)) for answer in answers]
                if all(answer.holds for answer in answers) and values != self._set:
                    self._best = min(self._best, cost)
        lines.append(f"Cost: {_figure(cost)}.")
        if self._best < np.inf:
            lines[-1] += f" Your cheapest repair by hand: {_figure(self._best)}."
        return self._diagram(chain), "\n".join(lines)

    def repair(self) -> None:
        with self.job("Searching …"):
            fix = self.fix
        if fix.chain is None:
            self.say(str(fix))
        else:
            self._set = dict(fix.parameters)
            self._move_to(self._set)

    def reset(self) -> None:
        self._set = self._origin
        self._move_to(self._set)

    def _diagram(self, chain: MarkovChain) -> Picture:
        if (size := len(chain.states)) > MOST_STATES:
            words = f"With {size:,} states, the chain is too large to draw."
            return svg.picture([svg.text(words, 4, 15, anchor="start")], 400, 30, words)
        goals = np.any([requirement.about.goal for requirement in self._requirements], axis=0)
        return plots.chain_diagram(
            chain, marked=[chain.states[i] for i in np.flatnonzero(goals).tolist()]
        )

    def _named(self, point: Vector) -> dict[str, float]:
        return dict(zip(self._variables.names, point.tolist(), strict=True))

    def _move_to(self, values: Mapping[str, float]) -> None:
        with self.quietly():  # draw nothing until every slider has arrived
            for name, value in values.items():
                slider = self.sliders[name]
                slider.min, slider.max = min(slider.min, value), max(slider.max, value)
                slider.value = value
        self.refresh()


def _verdict(it: Outcome) -> str:
    mark, verb = ("✓", "holds") if it.held else ("✗", "fails")
    return f"{mark} {it.formula} {verb}: the {it.noun} is {it.before:.8g}."


def _figure(cost: float) -> str:
    return f"{cost:.3g}" if 0 < cost < 0.01 else f"{cost:.4f}"
