"""What a model repair found, and how it shows itself."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import numpy as np

from kit.dtmc.chain import State
from kit.errors import listing
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.variables import RepairVariables
from kit.repair.outcomes import UNPROVEN, Outcomes
from kit.repair.report import Report, ReportTable

SHOWN = 12  # changes in the table
REMNANT = 1e-3  # a transition that keeps less than this share of its probability is all but removed


@dataclass(frozen=True, eq=False, repr=False)
class ModelRepair(Outcomes, Report):
    """What `repair_model` found. `chain` meets every bound; it is None if none was found."""

    cost: float | None = None
    _dials: RepairVariables | None = None
    _setting: Vector | None = None

    @property
    def parameters(self) -> dict[str, float]:
        return dict(self.chain.parameters) if self.chain else {}

    @cached_property
    def changes(self) -> Mapping[tuple[State, State], float]:
        """How far each transition moved, for those that did."""
        if self._dials is None:
            return MappingProxyType({})
        states, moved = self._dials.chain.states, np.flatnonzero(self._moves)
        origins, targets = (ends[moved].tolist() for ends in self._dials.pairs)
        pairs = ((states[s], states[t]) for s, t in zip(origins, targets, strict=True))
        return MappingProxyType(dict(zip(pairs, self._moves[moved].tolist(), strict=True)))

    @property
    def epsilon(self) -> float:
        """The largest change to any one transition."""
        return float(abs(self._moves).max(initial=0))

    @cached_property
    def _moves(self) -> Vector:
        if self._dials is None or self.chain is None:
            return np.zeros(0)
        old, new = (P.data[self._dials.entries] for P in (self._dials.P, self.chain.space.matrix))
        return np.where(abs(new - old) > 1e-12 * old, new - old, 0)

    def _words(self) -> str:
        if self.limit is not None:
            return repr(self._main)
        lines = self._lines(self.checks)
        if self.status == "infeasible":
            lines.insert(
                0, "These bounds are infeasible together: no allowed change meets them all."
            )
        elif self.status == "unknown" and self.chain:
            lines.insert(0, UNPROVEN)
        elif self.status == "unknown":
            lines.insert(0, f"No repair was found{self._aim}, nor a proof that there is none.")
        elif self.status == "repaired":
            count = np.count_nonzero(self._moves)
            lines.insert(
                0,
                f"Repaired, at a cost of {self.cost:.6g}. {count:,} transitions changed, "
                f"by at most ε = {self.epsilon:.6g}.",
            )
        if removed := self._all_but_removed():
            lines.append(f"It all but removes {listing(removed)}. Use bounds= to keep more.")
        return "\n".join(lines)

    def _all_but_removed(self) -> list[str]:
        if (dials := self._dials) is None:
            return []
        old, states = dials.P.data[dials.entries], dials.chain.states
        origins, targets = (ends[old + self._moves < REMNANT * old] for ends in dials.pairs)
        return [f"{states[s]} → {states[t]}" for s, t in zip(origins, targets, strict=True)]

    def _parts(self) -> Iterator[object]:
        yield self._words()
        if self._dials is not None and self._setting is not None:
            yield self._table(self._dials, self._setting)

    def _table(self, dials: RepairVariables, setting: Vector) -> ReportTable:
        """The parameters that changed and then the transitions, with the largest changes first."""
        rows = []
        if dials.rows is None:
            turns = setting - dials.start
            rows += [(dials.names[i], dials.start[i], turns[i]) for i in _largest(turns)]
        states, (origins, targets) = dials.chain.states, dials.pairs
        for i in _largest(self._moves):
            arrow = f"{states[origins[i]]} → {states[targets[i]]}"
            rows.append((arrow, dials.P.data[dials.entries[i]], self._moves[i]))
        table: list[Sequence[object]] = [
            (name, old, old + by, f"{by:+.6g}") for name, old, by in rows
        ]
        if (more := np.count_nonzero(self._moves) - SHOWN) > 0:
            table.append((f"and {more:,} more", "", "", ""))
        return ReportTable("What changed", ["What", "Before", "After", "Change"], table)


def _largest(changes: Vector) -> list[int]:
    order = np.argsort(-abs(changes).round(12), kind="stable")[:SHOWN]
    return order[changes[order] != 0].tolist()
