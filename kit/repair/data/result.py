"""What a data repair found: which traces go, and how far that moves the chain."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.dtmc import MarkovChain
from kit.dtmc.chain import State
from kit.dtmc.traces import Trace, Traces
from kit.errors import listing
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import TraceCounts
from kit.repair.outcomes import UNPROVEN, Outcome, Outcomes
from kit.repair.report import Report, ReportTable

SHOWN = 8  # rows of a table


def route(trace: Trace, most: int = 12) -> str:
    """A trace in a line of text, with its middle left out if it has over `most` states.

    >>> route(("a", "b")), route(tuple(range(9)), most=5)
    ('a → b', '0 → 1 → … → 7 → 8')
    """
    half = max((most - 1) // 2, 1)
    return " → ".join(
        map(str, trace if len(trace) <= most else [*trace[:half], "…", *trace[-half:]])
    )


def in_words(outcomes: Iterable[str]) -> str:
    names = list(dict.fromkeys(outcomes))
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return ", ".join(names[:SHOWN]) + more


def erasure_note(outcomes: Iterable[str]) -> str:
    return f"This makes {in_words(outcomes)} impossible, although it was seen to happen."


def moves(
    old: MarkovChain, new: MarkovChain | None, most: int | None = None
) -> Iterator[tuple[tuple[State, State], float, float]]:
    """The transitions that changed, with both their probabilities. The largest change is first.

    A state that the kept traces never leave has no estimate, so it has not moved.
    """
    if new is None:
        return
    states, P, Q = new.states, old.space.matrix, new.space.matrix
    known = np.ones(len(states), dtype=bool)
    known[[new.number(state) for state in new.unobserved]] = False
    Z = (Q - P).tocoo()
    moved = np.flatnonzero(known[Z.row] & (abs(Z.data) > 1e-15))
    if len(moved := moved[np.argsort(-abs(Z.data[moved]).round(14), kind="stable")[:most]]):
        rows, columns = Z.row[moved], Z.col[moved]
        pairs = ((states[s], states[t]) for s, t in zip(rows, columns, strict=True))
        yield from zip(pairs, P[rows, columns].tolist(), Q[rows, columns].tolist(), strict=True)


def moves_table(old: MarkovChain, new: MarkovChain) -> ReportTable:
    rows = [
        [route(pair), f"{p:.4g}", f"{q:.4g}", f"{q - p:+.4g}"]
        for pair, p, q in moves(old, new, SHOWN)
    ]
    return ReportTable("Where the chain moved most", ["Step", "Before", "After", "Change"], rows)


@dataclass(frozen=True, eq=False)
class Census:
    """For each kind of trace, how many there are, how many are protected and how many go."""

    kinds: Traces
    copies: Vector
    protected: Vector
    drop: Vector

    @classmethod
    def of(cls, evidence: TraceCounts, drop: Vector) -> Self:
        return cls(evidence.kinds, evidence.copies, evidence.copies - evidence.free, drop)

    def table(self, caption: str, title: str, figures: Vector) -> ReportTable:
        """The kinds that lose most, with one figure for each."""
        touched = np.flatnonzero(self.drop)
        first = touched[np.argsort(-self.drop[touched], kind="stable")[:SHOWN]]
        if len(touched) > SHOWN:
            caption += f" (the first {SHOWN} of {len(touched):,} kinds)"
        columns = {"Traces": self.copies, "Protected": self.protected, title: figures}
        if not self.protected.any():
            del columns["Protected"]
        rows = [
            [route(self.kinds[k]), *(f"{column[k]:,.10g}" for column in columns.values())]
            for k in first
        ]
        return ReportTable(caption, ["Kind of trace", *columns], rows)

    def in_common(self) -> ReportTable:
        """Where kinds are too many to list, the states that mark the dropped traces out."""
        kinds = self.kinds
        marks = np.ones(len(kinds.visits), dtype=bool), kinds.visits.copy(), kinds.offsets.copy()
        visited = sparse.csr_array(marks)
        visited.sum_duplicates()
        gone, kept = (n @ visited / n.sum() for n in (self.drop, self.copies - self.drop))
        first = np.argsort(-abs(gone - kept), kind="stable")[:5]
        rows = [[str(kinds.states[s]), f"{gone[s]:.1%}", f"{kept[s]:.1%}"] for s in first]
        return ReportTable(
            "What sets them apart", ["Visits", "Of the dropped", "Of the kept"], rows
        )


@dataclass(frozen=True, eq=False, repr=False)
class Weighting(Report):
    """The relaxed repair. Trace i counts `weights[i]` = 1 − dᵢ times, and `cost` is Σ dᵢ²."""

    weights: NDArray[np.float64]
    cost: float
    chain: MarkovChain
    outcomes: tuple[Outcome, ...]
    _census: Census

    def _parts(self) -> Iterator[object]:
        census = self._census
        start = (
            f"Repaired by weights, at a cost of {self.cost:.6g}. "
            f"They take away {census.drop.sum():,.6g} traces' worth."
        )
        yield "\n".join([start] * bool(self.cost) + [*map(repr, self.outcomes)])
        if self.cost:
            weights = 1 - census.drop / (census.copies - census.protected).clip(1)
            yield census.table("Traces that count for less", "Weight", weights.round(4))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DataRepair(Outcomes, Report):
    """What `repair_data` found. `chain` meets the property; it is None if none was found."""

    traces: int
    learned: MarkovChain  # from all the traces
    relaxed: Weighting | None = None
    dropped: tuple[int, ...] = ()  # positions in the traces as given
    fewest: bool = False  # whether it is proved that no fewer traces would do
    erased: tuple[str, ...] = ()  # the outcomes that were seen, and are impossible in `chain`
    _census: Census | None = None
    _notes: tuple[str, ...] = ()

    @cached_property
    def kinds(self) -> Mapping[Trace, int]:
        """How many traces of each kind were dropped."""
        if (census := self._census) is None:
            return {}
        touched = np.flatnonzero(census.drop)
        return MappingProxyType({census.kinds[k]: int(census.drop[k]) for k in touched})

    @cached_property
    def changes(self) -> Mapping[tuple[State, State], float]:
        """The change in each transition's probability, the largest first."""
        return MappingProxyType(
            {pair: new - old for pair, old, new in moves(self.learned, self.chain)}
        )

    @property
    def epsilon(self) -> float:
        """The largest change to any one transition."""
        return next((abs(new - old) for _, old, new in moves(self.learned, self.chain, 1)), 0.0)

    @property
    def summary(self) -> str:
        """The verdict in a few lines, without the tables."""
        lines = self._lines(self.checks or self._checks_on(self.learned))
        if self.status == "repaired":
            claim = "No fewer would do." if self.fewest else "It is not proved to be the fewest."
            dropped = f"{len(self.dropped):,} of {self.traces:,}"
            lines.insert(0, f"Repaired by dropping {dropped} traces. {claim}")
            lines.append("The kept traces speak for the system only if the rest were faulty.")
        elif self.status == "unknown" and self.chain:
            lines.insert(0, UNPROVEN)
        elif self.status == "unknown":
            lines.insert(
                0, f"No traces to drop were found{self._aim}, nor a proof that there are none."
            )
        elif self.status == "infeasible" and self.limit is None:
            lines.insert(0, "These bounds are infeasible together: no choice of traces meets all.")
        if self.erased:
            lines.append(erasure_note(self.erased))
        if self.relaxed and not self.chain:
            lines.append("There are weights that would do, in `relaxed`.")
        return "\n".join([*lines, *self._notes])

    def _parts(self) -> Iterator[object]:
        yield self.summary
        if self.chain is None or (census := self._census) is None:
            return
        yield census.table("What was dropped", "Dropped", census.drop)
        if np.count_nonzero(census.drop) > SHOWN:
            yield census.in_common()
        yield moves_table(self.learned, self.chain)
        known = set(self.learned.unobserved)
        if lost := [state for state in self.chain.unobserved if state not in known]:
            yield (
                f"No kept trace leaves {listing(lost)}. The chain gives such a state a self-loop, "
                "on which the verdict does not depend."
            )
