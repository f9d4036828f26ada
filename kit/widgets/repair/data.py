"""Traces by kind, to drop by hand or by a repair, with the chain that the rest give."""

from collections.abc import Iterable, Sequence

import numpy as np
from ipywidgets import Box, FloatSlider

from kit import arguments, plots
from kit.dtmc import MarkovChain
from kit.dtmc.chain import Labels, State
from kit.dtmc.confidence_intervals import CONFIDENCE
from kit.errors import listing
from kit.plots.charts.traces import fitted, kinds_chart
from kit.plots.svg import Picture
from kit.repair.data.counts import Formulas, Protected, TraceCounts, decisive
from kit.repair.data.erased_outcomes import erased
from kit.repair.data.repair import solve
from kit.repair.data.result import Census, erasure_note, moves_table, route
from kit.widgets.panel import Panel

ROWS = 8
MOST_ARROWS = 60  # a chain with more is shown as a table of what moved
MARKS = {"satisfied": "✓", "unknown": "?", "infeasible": "✗"}


class DataRepairExplorer(Panel):
    """Drop traces until a bound such as `P<0.1 [F "slow"]` holds, then ask for the fewest.

    The arguments are those of `repair_data`.
    """

    def __init__(
        self,
        traces: Iterable[Sequence[State]],
        formula: Formulas,
        *,
        labels: Labels,
        initial: State | None = None,
        protected: Protected = None,
        confidence: float | None = None,
    ) -> None:
        self._confidence = None if confidence is None else arguments.level(confidence, "confidence")
        self._evidence = evidence = TraceCounts(
            traces, formula, labels=labels, initial=initial, protected=protected
        )
        self._given, self._drop = evidence.protected, np.zeros(len(evidence.free))
        self._before = evidence.answers(evidence.chain)
        self._order, self._top = np.argsort(-evidence.copies, kind="stable"), 0
        self._kind, self._note = int(self._order[0]), ""
        self.amount = self._new_slider()
        self._holder = Box([self.amount])
        self.view = self.menu("Chain from", {"kept traces": "kept", "all traces": "all"}, "kept")
        controls = [
            self._holder,
            self.button("Find the smallest repair", self.repair),
            self.button("Reset", self.reset),
            self.view,
        ]
        if len(self._order) > ROWS:
            controls.append(self.button("Previous kinds", lambda: self.turn(-1)))
            controls.append(self.button("Next kinds", lambda: self.turn(1)))
        super().__init__(controls)
        self.listen(self.canvas, self.click)

    @property
    def dropped(self) -> tuple[int, ...]:
        """The positions of the traces that are dropped at present."""
        return tuple(self._evidence.positions(self._drop).tolist())

    def refresh(self) -> None:
        wanted = min(round(self.amount.value), self._evidence.free[self._kind])
        if wanted != self._drop[self._kind]:
            self._drop[self._kind], self._note = wanted, ""
        super().refresh()

    def draw(self) -> tuple[Picture, str]:
        evidence, drop = self._evidence, self._drop
        chain, lines = evidence.learn(drop), []
        for need, before in zip(evidence.needs, self._before, strict=True):
            now = need.supported(chain, self._confidence or CONFIDENCE)
            # Without a confidence, a repair has only to bring the learned probability inside.
            mark = "✓" if now and drop.any() and not self._confidence else now.mark
            lines.append(
                f"{mark} In the learned chain, {need.bound} {'holds' if now else 'fails'}: "
                f"the probability is {now.probability:.6g}"
            )
            lines[-1] += f", and was {before.value:.6g}." if drop.any() else "."
            lines.append(f"{now.support}.")
        if drop.any() and (outcomes := erased(evidence, chain)):
            lines.append(erasure_note(outcomes))
        if (stranded := np.flatnonzero(evidence.stranded(drop))).size:
            names = listing(chain.states[s] for s in stranded.tolist())
            lines = [f"✗ Not allowed: the chain still gets to {names}, but no kept trace leaves."]
        lines.append(
            self._note or f"Dropped: {drop.sum():,.0f} of {evidence.copies.sum():,.0f} traces."
        )
        census = Census.of(evidence, drop)
        if (name := route(evidence.kinds[self._kind], 40)) != fitted(census, self._kind):
            lines.append(f"This kind in full: {name}")
        self.detail.svg = self._show(chain)
        shown = self._order[self._top : self._top + ROWS].tolist()
        return kinds_chart(census, shown, self._kind), "\n".join(lines)

    def _show(self, chain: MarkovChain) -> str:
        learned, needs = self._evidence.chain, self._evidence.needs
        if learned.space.matrix.nnz > MOST_ARROWS:
            self.view.layout.display = "none"
            return moves_table(learned, chain)._repr_html_() if self._drop.any() else ""
        marks = np.flatnonzero(np.any([decisive(need.journey) for need in needs], axis=0))
        drawn = learned if self.view.value == "all" else chain
        return plots.chain_diagram(drawn, marked=[chain.states[s] for s in marks.tolist()]).svg

    def click(self, action: str, kind: int) -> None:
        """Either "select" a kind for the slider, or "protect" it, which a second click undoes."""
        evidence = self._evidence
        if action == "protect":
            protect = bool(evidence.free[kind])
            evidence.protect(np.where(evidence.kind_of == kind, protect, evidence.protected))
            self._drop[kind], self._note = 0, ""
        self._select(kind)

    def turn(self, pages: int) -> None:
        if 0 <= (top := self._top + pages * ROWS) < len(self._order):
            self._top = top
            self._select(self._order[top])

    def repair(self) -> None:
        with self.job("Searching …"):
            fix = solve(evidence := self._evidence, self._confidence)
        if fix.status == "repaired":
            gone = evidence.kind_of[list(fix.dropped)]
            self._drop = np.bincount(gone, minlength=len(self._drop)).astype(float)
            self._note = fix.summary.partition("\n")[0]
            if len(self._order) > ROWS:  # bring what went to the first page
                self._order, self._top = np.lexsort((-evidence.copies, -self._drop)), 0
            self._select(self._drop.argmax())
        else:
            self._drop, self._note = np.zeros(len(self._drop)), ""
            self._select(self._kind)
            self.say(f"{MARKS[fix.status]} {fix.summary}")

    def reset(self) -> None:
        self._evidence.protect(self._given)
        self._drop, self._note = np.zeros(len(self._drop)), ""
        self._select(self._kind)

    def _select(self, kind: int | np.integer) -> None:
        """The browser would clip a new value to the old range, so each kind gets a new slider."""
        self._kind, old = int(kind), self.amount
        self.amount = self._new_slider()
        self._holder.children = [self.amount]
        for part in old, old.layout, old.style:
            part.close()
        self.refresh()

    def _new_slider(self) -> FloatSlider:
        dropped, free = self._drop[self._kind], self._evidence.free[self._kind]
        slider = self.slider("Drop of this kind", dropped, 0, max(free, 1), whole=True)
        slider.disabled = not free
        return slider.add_class("kit-long")
