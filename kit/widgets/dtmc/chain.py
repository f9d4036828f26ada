"""A Markov chain with a walker on it, beside the probability of its being in each state."""

from functools import partial
from typing import Any

import numpy as np
from ipywidgets import Widget

from kit import arguments, plots
from kit.dtmc import MarkovChain
from kit.dtmc.counterexample import route
from kit.errors import ArgumentError
from kit.markov.chain import Chain, State
from kit.markov.states import ByState
from kit.plots.svg import Picture
from kit.widgets.panel import Panel

SMALL = 30  # states; a chain with more is shown a part at a time
WIDEST = 1400
BARS = {
    "the chance of being here now": "now",
    "the walker's share of visits": "visits",
    "the long run": "long run",
}


class ChainPanel(Panel):
    """Shows the whole of a small chain, and of a large one the part that follows some state."""

    chain: Chain

    def parameter_sliders(self, ranges: arguments.Ranges | None) -> list[Widget]:
        """A slider for each parameter in `ranges`. One with no value starts in the middle."""
        box, values = arguments.ranges(ranges) if ranges else {}, self.chain.parameters
        self.sliders = {
            name: self.slider(
                name, sum(ends) / 2 if values.get(name) is None else values[name], *ends
            )
            for name, ends in box.items()
        }
        self.follow_sliders()
        return list(self.sliders.values())

    def follow_sliders(self) -> bool:
        """Give the chain the sliders' values, and say whether that changed it."""
        values = {name: slider.value for name, slider in self.sliders.items()}
        if moved := not values.items() <= self.chain.parameters.items():
            self.chain = self.chain.with_parameters(values)
        return moved

    def diagram(self, centre: State, **options: Any) -> Picture:
        if len(self.chain.states) <= SMALL and self.chain.space.matrix.nnz <= 4 * SMALL:
            whole = plots.chain_diagram(self.chain, clickable=True, **options)
            if whole.size[0] <= WIDEST:
                return whole
        return plots.chain_diagram(self.chain, clickable=True, near=centre, **options)


class ChainExplorer(ChainPanel):
    """Step a walker through a chain. Click a state to start again from there.

    Each parameter in `ranges` gets a slider, which starts the walk again.
    """

    chain: MarkovChain

    def __init__(
        self,
        chain: MarkovChain,
        *,
        ranges: arguments.Ranges | None = None,
        rng: arguments.Seed = None,
    ) -> None:
        if not isinstance(chain, MarkovChain):
            raise ArgumentError(f"ChainExplorer takes a MarkovChain, not a {type(chain).__name__}.")
        self.chain, self._rng = chain, arguments.generator(rng)
        sliders = self.parameter_sliders(ranges)
        self._begin(int(chain.frame.initials[0]))
        strides = [1, 10, 1_000][: 3 if self.chain.space.matrix.nnz < 100_000 else 2]
        buttons = [
            self.button(f"{n:,} steps" if n > 1 else "Step", partial(self.step, n)) for n in strides
        ]
        self.bars = self.menu("Bars show", BARS, "now")
        super().__init__([*buttons, self.button("Start again", self.restart), self.bars, *sliders])
        self.listen(self.canvas, self.restart)

    def _begin(self, start: int) -> None:
        self.trace = [self.chain.states[start]]
        self.chain = self.chain.starting_in(self.trace[0])
        self._now = self.chain.distribution(0).array
        self._long_run: ByState | None = None
        self._visits = self._now.copy()

    def restart(self, start: int | None = None) -> None:
        self._begin(self.chain.space.initial if start is None else start)
        self.refresh()

    def step(self, steps: int = 1) -> None:
        (onward,) = self.chain.starting_in(self.trace[-1]).simulate(steps, rng=self._rng)
        self.trace += onward[1:]
        np.add.at(self._visits, [self.chain.number(state) for state in onward[1:]], 1)
        forwards = self.chain.space.matrix.T
        for _ in range(steps):
            self._now = forwards @ self._now
        self.refresh()

    def draw(self) -> tuple[Picture, str]:
        if self.follow_sliders():
            self._begin(self.chain.space.initial)
        steps, here = len(self.trace) - 1, self.trace[-1]
        if self.bars.value == "long run":
            self._long_run = values = self._long_run or self.chain.long_run()
        else:
            array = self._now if self.bars.value == "now" else self._visits / len(self.trace)
            values = ByState(self.chain.states, array, "", "")
        words = f"After {steps:,} step{'s' * (steps != 1)}, the walker is in {here}."
        if len(self.chain.states) <= SMALL and steps:
            words += f"\nIts run: {'… → ' * (steps > 11)}{route(self.trace[-12:])}"
        return self.diagram(here, values=values, walker=here, path=self.trace[-2:]), words
