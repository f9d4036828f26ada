"""Gillespie's algorithm, one jump at a time."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from kit import arguments
from kit.ctmc import Jump, ReactionNetwork, gillespie, rates_in
from kit.ctmc.network import require_network
from kit.errors import ArgumentError, no_such
from kit.plots.charts.gillespie import PENS, gillespie_turn
from kit.plots.svg import Picture, tag
from kit.widgets.panel import Panel


class GillespieStepper(Panel):
    """Draw the wait and throw the dart, jump by jump. `run` holds the jumps so far.

    The chart follows `species`, or else the first three.
    """

    def __init__(
        self,
        model: ReactionNetwork,
        *,
        species: str | Sequence[str] | None = None,
        rng: arguments.Seed = None,
    ) -> None:
        require_network(model)
        self.species = arguments.names(species, "species") or list(model.species[:3])
        for name in self.species:
            if name not in model.species:
                raise ArgumentError(no_such("species", name, model.species))
        if len(self.species) > len(PENS):
            raise ArgumentError(f"The chart has room for {len(PENS)} species. Name fewer.")
        self.model, self._rng = model, arguments.generator(rng)
        self._begin()
        self._strides = [
            self.button(f"{n} steps" if n > 1 else "Step", partial(self.step, n))
            for n in (1, 10, 100)
        ]
        super().__init__([*self._strides, self.button("Start again", self.restart)])

    def _begin(self) -> None:
        self.run: list[Jump] = []
        self._jumps = gillespie(self.model, self._rng)

    def restart(self) -> None:
        self._begin()
        self.refresh()

    def step(self, steps: int = 1) -> None:
        self.run.extend(islice(self._jumps, steps))
        self.refresh()

    def draw(self) -> tuple[Picture, str]:
        model, run = self.model, self.run
        rates = rates_in(model, run[-1].counts if run else model.initial)
        words = "At time 0, the reactions are about to race."
        if run:
            last = run[-1]
            change = ", ".join(f"{name} {by:+}" for name, by in last.reaction.change.items())
            words = (
                f"Jump {len(run):,}: after a wait of {last.wait:.3g}, {last.reaction.name} "
                f"fired at time {last.time:.4g} ({change or 'no change'})."
            )
        if not any(rates):
            words = f"{words}\n" * bool(run) + "Every rate is 0, so nothing more can happen."
        for button in self._strides:
            button.disabled = not any(rates)
        self.detail.svg = self._table(rates) if any(rates) else ""
        return gillespie_turn(model, rates, run, self.species), words

    def _table(self, rates: Sequence[float]) -> str:
        total, header = sum(rates), ["Reaction", "Its rate", "Rate now", "Chance to fire next"]
        rows = [tag("tr", *(tag("th", title) for title in header))]
        for reaction, rate in zip(self.model.reactions, rates, strict=True):
            cells = reaction.name, str(reaction.rate), f"{rate:.4g}", f"{rate / total:.3f}"
            rows.append(tag("tr", *(tag("td", cell) for cell in cells)))
        return tag("div", tag("table", *rows), class_="kit-scroll")
