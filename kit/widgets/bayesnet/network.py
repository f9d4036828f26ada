"""A belief network whose evidence is set by clicking, and whose tables can be edited."""

import json
from contextlib import suppress
from itertools import islice

from kit.bayesnet import BeliefNetwork, Variable
from kit.bayesnet.network import Evidence
from kit.bayesnet.variable import State
from kit.plots.diagrams.bayesnet import belief_diagram, largest_move
from kit.plots.svg import Markup, Picture, decimal, tag
from kit.widgets.panel import Panel

MOST_ROWS = 500  # in the table editor
MOST_VARIABLES, NEARBY = 300, 24  # of a network with more, only so many are drawn at a time


class NetworkExplorer(Panel):
    """Click a state to observe it, and again to take that back. `given` holds the evidence.

    `table` opens a variable's table for editing. Edits go into a copy of the network, `net`.
    A very large network is drawn a part at a time, around the variable in a menu.
    """

    def __init__(
        self, net: BeliefNetwork, given: Evidence | None = None, *, table: str | None = None
    ) -> None:
        self.net = self._original = net
        self.given = net.evidence(given)
        self._before = self._beliefs = net.marginals(given=given)
        names = {name: name for name in net.variables}
        choices = {"(none)": ""} | names
        self.table = self.menu("Edit a table:", choices, net.variable(table).name if table else "")
        self._undo = self.button("Undo edits", lambda: self._show(self._original, self.given))
        controls, self.centre = (
            [self.button("Clear evidence", self.clear), self.table, self._undo],
            None,
        )
        if len(names) > MOST_VARIABLES:
            self.centre = self.menu("Draw around", names, self.table.value or next(iter(names)))
            controls.insert(0, self.centre)
        super().__init__(controls)
        self.listen(self.canvas, self.click)
        self.listen(self.detail, self._typed)

    def draw(self) -> tuple[Picture, str]:
        self._undo.disabled = self.net is self._original
        self.detail.svg = _editor(self.net.variables[self.table.value]) if self.table.value else ""
        known = ", ".join(f"{name} = {state}" for name, state in self.given.items())
        words = f"Evidence: {known}." if known else "No evidence yet. Click a row to observe it."
        beliefs = self._beliefs
        if self.centre:
            beliefs = {name: beliefs[name] for name in _nearest(self.net, self.centre.value)}
            words += f" The picture has {len(beliefs)} of the {len(self._beliefs):,} variables."
        picture = belief_diagram(self.net, beliefs, self.given, self._before)
        return picture, words + self._movers()

    def click(self, variable: str, state: State | None = None) -> None:
        """With no state, as when its name is clicked, a variable takes its first or is cleared."""
        with self.reporting():
            given, clicked = dict(self.given), self.net.variable(variable)
            before = given.pop(variable, None)
            now = clicked.states[0 if state is None else clicked.index(state)]
            if before is None or (state is not None and now != before):
                given[variable] = now
            self._show(self.net, given)

    def edit(
        self, variable: str, state: State, value: float, given: Evidence | None = None
    ) -> None:
        """Set one entry, as `BeliefNetwork.with_entry` does."""
        with self.reporting():
            self._show(self.net.with_entry(variable, state, value, given=given), self.given)

    def clear(self) -> None:
        self._show(self.net, {})

    def _typed(self, variable: str, state: str, row: Evidence, typed: str) -> None:
        value: object = typed
        with suppress(ValueError):  # with_entry explains what is wrong with any other text
            value = float(typed.replace(",", "."))
        self.edit(variable, state, value, row)  # type: ignore[arg-type]

    def _show(self, net: BeliefNetwork, given: dict[str, str]) -> None:
        beliefs = net.marginals(given=given)  # impossible evidence stops here, and nothing changes
        self.net, self.given, self._before, self._beliefs = net, given, self._beliefs, beliefs
        self.refresh()

    def _movers(self) -> str:
        if self._before is self._beliefs:
            return ""
        hidden = (name for name in self._beliefs if name not in self.given)
        moves = [(name, *largest_move(self._beliefs[name], self._before[name])) for name in hidden]
        told = [
            f"{name} = {state} from {decimal(self._before[name][state])} "
            f"to {decimal(self._beliefs[name][state])}"
            for name, state, move in sorted(moves, key=lambda move: -abs(move[2]))[:3]
            if move
        ]
        return f"\nMoved most: {'; '.join(told)}." if told else "\nNo other belief moved."


def _nearest(net: BeliefNetwork, centre: str) -> list[str]:
    """The variables that are fewest links from the centre, in the network's order."""
    found = [centre]
    for name in found:  # which grows as it goes
        found += [
            b if a == name else a
            for a, b in net.links
            if name in (a, b) and not {a, b} <= set(found)
        ]
        if len(found) >= NEARBY:
            break
    return [name for name in net.variables if name in found[:NEARBY]]


def _editor(variable: Variable) -> Markup:
    titles = [*variable.parents, *(f"{variable.name} = {state}" for state in variable.states)]
    lines = [tag("tr", *(tag("th", title) for title in titles))]
    for given, row in islice(variable.rows.items(), MOST_ROWS):
        cells = [tag("td", state) for state in given]
        labelled = dict(zip(variable.parents, given, strict=True))
        for state, p in zip(variable.states, row, strict=True):
            key = json.dumps([variable.name, state, labelled])
            label = variable.describe(given, state)
            cells.append(tag("td", tag("input", value=p, data_change=key, aria_label=label)))
        lines.append(tag("tr", *cells))
    note = "Type a number and press Enter. The rest of its row adjusts to sum to 1."
    if len(variable.rows) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} rows; `with_entry` can change any."
    return tag("div", tag("div", note), tag("table", *lines), class_="kit-scroll")
