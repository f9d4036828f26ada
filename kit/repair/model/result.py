"""What a model repair found, and how it shows itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

from kit.display import Report, ReportTable
from kit.dtmc.chain import State
from kit.errors import listing
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.chain_repair import ChainRepair
from kit.repair.model.parameters import Parameters
from kit.repair.model.variables import RepairVariables

SHOWN = 12  # changes in the table
REMNANT = 1e-3  # a transition that keeps less than this share of its probability is all but removed
DIGITS = 12  # a change beyond so many is rounding


@dataclass(frozen=True, eq=False, repr=False)
class ModelRepair(ChainRepair, Report):
    """What `repair_model` found. It shows itself as a report, with a table of the changes.

    Attributes:
        status: "satisfied" if no change is needed, "repaired" if the model checker has confirmed
            the new chain, "infeasible" if it is proved that no allowed change works, and otherwise
            "unknown".
        outcomes: For each bound, its `formula`, its value `before` and `after`, and any `limit`.
        chain: The chain that meets every bound, or None if none was found.
        confidence: The confidence level that the repair was asked to have, or None.
        cost: The cost of the change, or None if there is no chain.

    >>> from kit import catalog, repair
    >>> fix = repair.repair_model(catalog.car_controller(), 'P>0.8 [F "reducedSpeed"]')
    >>> fix.status, round(fix.cost, 4), round(fix.parameters["p"], 4)
    ('repaired', 0.1339, 0.3609)
    """

    cost: float | None = None
    _variables: RepairVariables | None = None
    _point: Vector | None = None

    @property
    def parameters(self) -> dict[str, float]:
        """The values of the new chain's parameters, by name. It is empty if there is no chain."""
        return dict(self.chain.parameters) if self.chain else {}

    @cached_property
    def changes(self) -> Mapping[tuple[State, State], float]:
        """How far each transition (source, target) moved, for those that did."""
        return MappingProxyType({pair: change for pair, _, change in self._moves})

    @property
    def epsilon(self) -> float:
        """The largest change to any one transition. The two chains are ε-bisimilar for this ε."""
        return max(map(abs, self.changes.values()), default=0.0)

    @cached_property
    def _moves(self) -> list[tuple[tuple[State, State], float, float]]:
        """Each transition that moved, with its old probability and its change."""
        variables = self._variables
        if variables is None or self.chain is None:
            return []
        old = variables.P.data[variables.entries]
        change = self.chain.space.matrix.data[variables.entries] - old
        moved = abs(change) > 10.0**-DIGITS * old
        states = variables.chain.states
        columns = (column[moved].tolist() for column in (*variables.pairs, old, change))
        return [((states[s], states[t]), p, by) for s, t, p, by in zip(*columns, strict=True)]

    def _words(self) -> str:
        if self.limit is not None:
            return repr(self._main)
        lines = self._verdict(self.checks)
        if self.status == "repaired":
            lines.insert(
                0,
                f"Repaired, at a cost of {self.cost:.6g}. {len(self.changes):,} transitions "
                f"changed, by at most ε = {self.epsilon:.6g}.",
            )
        removed = [f"{s} → {t}" for (s, t), old, by in self._moves if old + by < REMNANT * old]
        if removed:
            lines.append(f"It all but removes {listing(removed)}. Use bounds= to keep more.")
        return "\n".join(lines)

    def _parts(self) -> Iterator[object]:
        yield self._words()
        if self._variables is not None and self._point is not None:
            yield self._table(self._variables, self._point)

    def _table(self, variables: RepairVariables, point: Vector) -> ReportTable:
        """The parameters that changed and then the transitions, with the largest changes first."""
        rows = _largest((f"{s} → {t}", old, by) for (s, t), old, by in self._moves)
        if isinstance(variables, Parameters):
            changes = point - variables.start
            rows = _largest(zip(variables.names, variables.start, changes, strict=True)) + rows
        if (more := len(self._moves) - SHOWN) > 0:
            rows.append((f"and {more:,} more", "", "", ""))
        return ReportTable("What changed", ["What", "Before", "After", "Change"], rows)


def _largest(changes: Iterable[tuple[str, float, float]]) -> list[Sequence[object]]:
    """Rows of the table, from some names with their old values and their changes."""
    ranked = sorted(changes, key=lambda change: -round(abs(change[2]), DIGITS))
    return [(name, old, old + by, f"{by:+.6g}") for name, old, by in ranked[:SHOWN] if by]
