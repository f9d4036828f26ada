"""The paths between two variables, and how observations open and block them."""

from collections.abc import Iterable

from kit import bayesnet
from kit.bayesnet import BeliefNetwork
from kit.plots.diagrams.graphs import path_diagram
from kit.plots.svg import Picture, button, tag
from kit.widgets.panel import Panel


class PathViewer(Panel):
    """Click a variable to observe it, and a path in the list to see it. `given` holds the names."""

    def __init__(self, net: BeliefNetwork, a: str, b: str, *, given: Iterable[str] = ()) -> None:
        self.net, self.given = net, net.names(given, "given")
        self._chosen: tuple[str, ...] = ()
        names = {name: name for name in net.variables}
        a, b = net.names([a, b], "the ends")
        self.ends = self.menu("From", names, a), self.menu("to", names, b)
        super().__init__([*self.ends, self.button("Clear evidence", self.clear)])
        self.listen(self.canvas, self.click)
        self.listen(self.detail, self.choose)

    def draw(self) -> tuple[Picture, str]:
        a, b = (end.value for end in self.ends)
        found = bayesnet.paths(self.net, a, b, given=self.given)
        shown = max(found.paths, key=lambda p: (p.variables == self._chosen, p.open), default=None)
        lines = [tag("tr", *(tag("th", title) for title in ("Path", "Is", "Because")))]
        for path in found.paths:
            words = path.text, "open" if path.open else "blocked", path.reason
            cells, pressed = (tag("td", word) for word in words), str(path is shown).lower()
            lines.append(button("tr", path.variables, *cells, aria_pressed=pressed))
        listed = tag("table", *lines) if shown else "No path joins them."
        self.detail.svg = tag("div", listed, class_="kit-scroll")
        return path_diagram(self.net, found, shown), found.verdict

    def click(self, variable: str) -> None:
        others = [name for name in self.given if name != self.net.variable(variable).name]
        self.given = others if variable in self.given else [*others, variable]
        self.refresh()

    def choose(self, *path: str) -> None:
        self._chosen = path
        self.refresh()

    def clear(self) -> None:
        self.given = []
        self.refresh()
