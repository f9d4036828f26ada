"""A belief network whose evidence is set by clicking, and whose tables can be edited."""

import json
from contextlib import suppress
from itertools import islice

from kit.bayesnet import BeliefNetwork, Variable
from kit.bayesnet.network import Evidence
from kit.bayesnet.variable import State
from kit.plots.diagrams.bayesnet import belief_diagram, largest_move
from kit.plots.svg import Markup, Picture, cells, decimal, table, tag
from kit.widgets.panel import Panel

MOST_ROWS = 500  # in the table editor
MOST_VARIABLES, NEARBY = 300, 24  # of a network with more, only so many are drawn at a time
MOST_MOVES = 3  # that the caption reports


class NetworkExplorer(Panel):
    """A network's posteriors. Click a state to observe it, and again to take that back.

    A very large network is drawn a part at a time, around the variable that is chosen in a menu.

    Args:
        net: The belief network.
        given: The evidence to start with, as a state for each observed variable.
        table: The name of a variable whose table is open for editing. By default none is.

    Attributes:
        given: The evidence now.
        net: The network now. Edits go into a copy, so the original never changes.

    >>> from kit import catalog
    >>> explorer = NetworkExplorer(catalog.fire(), {"Report": True})
    >>> explorer.text
    'Evidence: Report = true.'
    """

    def __init__(
        self, net: BeliefNetwork, given: Evidence | None = None, *, table: str | None = None
    ) -> None:
        self.net = self._original = net
        self.given = net.evidence(given)
        self._before = self._beliefs = net.marginals(given=given)
        names = list(net.variables)
        choices = {"(none)": ""} | {name: name for name in names}
        self.table = self.menu("Edit a table:", choices, net.variable(table).name if table else "")
        self._undo = self.button("Undo edits", lambda: self._show(self._original, self.given))
        controls = [self.button("Clear evidence", self.clear), self.table, self._undo]
        self.centre = None
        if len(names) > MOST_VARIABLES:
            self.centre = self.menu("Draw around", names, self.table.value or names[0])
            controls.insert(0, self.centre)
        super().__init__(controls)
        self.listen(self.canvas, self.click)
        self.listen(self.detail, self._typed)

    def draw(self) -> tuple[Picture, str]:
        """Draw the posteriors with how far each has just moved, and any table that is open.

        Returns:
            The picture and its caption.

        >>> from kit import catalog
        >>> explorer = NetworkExplorer(catalog.fire(), {"Report": True})
        >>> explorer.draw()[0]
        A belief network of Tampering, Fire, Alarm, Smoke, Leaving, Report
        """
        self._undo.disabled = self.net is self._original
        self.detail.svg = _editor(self.net.variables[self.table.value]) if self.table.value else ""
        known = ", ".join(f"{name} = {state}" for name, state in self.given.items())
        words = f"Evidence: {known}." if known else "No evidence yet. Click a row to observe it."
        beliefs = self._beliefs
        if self.centre:
            beliefs = {name: beliefs[name] for name in _nearest(self.net, self.centre.value)}
            words += f" The picture has {len(beliefs)} of the {len(self._beliefs):,} variables."
        picture = belief_diagram(self.net, beliefs, self.given, self._before)
        return picture, words + self._largest_moves()

    def click(self, variable: str, state: State | None = None) -> None:
        """Observe a state, or take the observation back if it is observed already.

        Args:
            variable: The variable's name.
            state: The state. With none, as when the name is clicked, an observed variable is
                cleared and any other takes its first state.

        >>> from kit import catalog
        >>> explorer = NetworkExplorer(catalog.fire(), {"Report": True})
        >>> explorer.click("Smoke", False)
        >>> explorer.given
        {'Report': 'true', 'Smoke': 'false'}
        """
        with self.reporting():
            clicked = self.net.variable(variable)
            given = dict(self.given)
            before = given.pop(variable, None)
            now = clicked.states[0 if state is None else clicked.index(state)]
            if before is None or (state is not None and now != before):
                given[variable] = now
            self._show(self.net, given)

    def edit(
        self, variable: str, state: State, value: float, given: Evidence | None = None
    ) -> None:
        """Set one entry of a table, as `BeliefNetwork.with_entry` does.

        Args:
            variable: The name of the variable whose table changes.
            state: The state whose probability changes.
            value: The new probability.
            given: A state for each parent, to pick the row. Leave it out if there are no parents.

        >>> from kit import catalog
        >>> explorer = NetworkExplorer(catalog.fire(), {"Report": True})
        >>> explorer.edit("Fire", True, 0.25)
        >>> explorer.net.entry("Fire", {"Fire": True})
        0.25
        """
        with self.reporting():
            self._show(self.net.with_entry(variable, state, value, given=given), self.given)

    def clear(self) -> None:
        """Take back every observation.

        >>> from kit import catalog
        >>> explorer = NetworkExplorer(catalog.fire(), {"Report": True})
        >>> explorer.clear()
        >>> explorer.given
        {}
        """
        self._show(self.net, {})

    def _typed(self, variable: str, state: str, row: Evidence, typed: str) -> None:
        value: object = typed
        with suppress(ValueError):  # with_entry explains what is wrong with any other text
            value = float(typed.replace(",", "."))
        self.edit(variable, state, value, row)  # type: ignore[arg-type]

    def _show(self, net: BeliefNetwork, given: dict[str, str]) -> None:
        beliefs = net.marginals(given=given)  # impossible evidence stops here, and nothing changes
        self.net, self.given = net, given
        self._before, self._beliefs = self._beliefs, beliefs
        self.refresh()

    def _largest_moves(self) -> str:
        if self._before is self._beliefs:
            return ""
        hidden = (name for name in self._beliefs if name not in self.given)
        moves = [(name, *largest_move(self._beliefs[name], self._before[name])) for name in hidden]
        told = [
            f"{name} = {state} from {decimal(self._before[name][state])} "
            f"to {decimal(self._beliefs[name][state])}"
            for name, state, move in sorted(moves, key=lambda move: -abs(move[2]))[:MOST_MOVES]
            if move
        ]
        return f"\nMoved most: {'; '.join(told)}." if told else "\nNo other belief moved."


def _nearest(net: BeliefNetwork, centre: str) -> list[str]:
    """The variables that are fewest links from the centre, in the network's order."""
    import networkx

    graph = networkx.Graph(net.links)
    graph.add_node(centre)
    reached = (name for _, name in networkx.bfs_edges(graph, centre))
    nearest = {centre, *islice(reached, NEARBY - 1)}
    return [name for name in net.variables if name in nearest]


def _editor(variable: Variable) -> Markup:
    _, header, _ = variable._tabulate()
    lines = []
    for given, row in islice(variable.rows.items(), MOST_ROWS):
        boxes = []
        labelled = dict(zip(variable.parents, given, strict=True))
        for state, p in zip(variable.states, row, strict=True):
            key = json.dumps([variable.name, state, labelled])
            label = variable.describe(given, state)
            boxes.append(tag("input", value=p, data_change=key, aria_label=label))
        lines.append(tag("tr", cells([*given, *boxes])))
    note = "Type a number and press Enter. The rest of its row adjusts to sum to 1."
    if len(variable.rows) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} rows; `with_entry` can change any."
    return tag("div", tag("div", note), table(header, lines), class_="kit-scroll")
