"""A verdict with its working: when each part of a formula holds, and which moments settle it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments
from kit.display import Tabular
from kit.errors import ArgumentError
from kit.expr import Node, walk
from kit.stl.formula import Temporal
from kit.stl.grammar import parse
from kit.stl.reasons import Fact, Reasons, parts, truth_of
from kit.stl.recording import Recording, Signals, record
from kit.stl.semantics import Semantics
from kit.stl.steps import Steps

WORDS = {True: "holds", False: "fails", None: "is undecided"}
MOST_LISTED = 6


class TimeInterval(NamedTuple):
    """An interval of time, each of whose ends may belong to it or not."""

    start: float
    end: float
    has_start: bool = True
    has_end: bool = True

    def __str__(self) -> str:
        if self.start == self.end:
            return _time(self.start)
        opening, closing = "[" if self.has_start else "(", "]" if self.has_end else ")"
        return f"{opening}{_time(self.start)}, {_time(self.end)}{closing}"


class Reason(NamedTuple):
    """`formula` has the value `truth` at the moment, or throughout the stretch, given by `when`."""

    formula: Node
    truth: bool | None
    when: TimeInterval
    note: str = ""

    def __str__(self) -> str:
        when = f"throughout {self.when}"
        if self.when.start == self.when.end:
            when = f"{'at' if self.when.has_start else 'just after'} time {self.when}"
        return f"{self.formula} {WORDS[self.truth]} {when}{self.note and ', '}{self.note}"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Tabular):
    """`holds` is None, and the two ends of `robustness` differ, if the signal is too short."""

    formula: Node
    at: float
    holds: bool | None
    robustness: tuple[float, float]
    reasons: Sequence[Reason]  # from the outside in
    windows: Sequence[TimeInterval]  # those searched on the way
    recording: Recording
    truths: Mapping[Node, Steps]  # of each subformula, from the inside out

    def stretches(self, formula: str | Node, truth: bool | None = True) -> Iterator[TimeInterval]:
        """When a part of the formula holds, or fails, or is undecided, while the signal lasts."""
        if (part := parse(formula)) not in self.truths:
            raise ArgumentError(
                f"`{part}` is not a part of `{self.formula}`. Explain it by itself."
            )
        steps, final = self.truths[part], self.recording.final
        for i, first in enumerate(steps.starts[steps.starts <= final]):
            if truth_of(*steps.values[:, i]) is truth:
                last = steps.starts[i + 1] - 1 if i + 1 < len(steps.starts) else final
                yield _stretch(self.recording, first, min(last, final))

    def strip(self, formula: Node) -> tuple[NDArray, NDArray]:
        """The times at which a part's truth changes, and 1, −1 or 0 (undecided) from each on."""
        times, rows = self._seen(self.truths[formula])
        return times, np.sign(rows).mean(axis=0)

    def curve(self, term: Node) -> tuple[NDArray, NDArray]:
        """The times at which a number in the formula changes, and its value from each on."""
        steps = Semantics(self.recording, robust=False).number(self.recording.rounding.stored(term))
        times, (values, known) = self._seen(steps)
        return times, np.where(known, values, np.nan)

    def _seen(self, steps: Steps) -> tuple[NDArray, NDArray]:
        seen = steps.starts <= self.recording.final
        return self.recording.clock.time(steps.starts[seen] // 2), steps.values[:, seen]

    @property
    def summary(self) -> str:
        least, most = self.robustness
        margin = f"{least:.6g}" if least == most else f"between {least:.6g} and {most:.6g}"
        words = (
            f"At time {_time(self.at)} the formula {WORDS[self.holds]}, with robustness {margin}."
        )
        if self.holds is None:
            return f"{words} The signal ends too soon, at time {_time(self.recording.end)}."
        shown = "; ".join(map(str, self.reasons[:MOST_LISTED]))
        more = "; …" if len(self.reasons) > MOST_LISTED else "."
        return f"{words}\nWhy: {shown}{more}" if shown else words

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        def listed(part: Node) -> str:
            some = [*map(str, islice(self.stretches(part), MOST_LISTED + 1))]
            return ", ".join([*some[:-1], "…"] if len(some) > MOST_LISTED else some) or "never"

        return self.summary, ["formula", "known to hold"], ([p, listed(p)] for p in self.truths)


def explain(
    formula: str | Node,
    times: ArrayLike,
    signals: Signals,
    *,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    at: float | None = None,
) -> Explanation:
    """Judge the formula as `holds` does, at `times[0]` or else at the time `at`, and say why.

    >>> explain("F[0,1] x > 0", [0, 2, 3], {"x": [0, 4, 0]})
    At time 0 the formula fails, with robustness 0.
    Why: x > 0 fails throughout [0, 1].
    formula         known to hold
    x > 0           [2, 3)
    F[0,1] (x > 0)  [1, 3)
    """
    formula = parse(formula)
    recording = record(formula, times, signals, parameters, horizon)
    at = recording.start if at is None else arguments.number(at, "at")
    slack = 0.4 / float(recording.clock.rate)
    if not recording.start - slack <= at <= recording.end + slack:
        raise ArgumentError(
            f"at={at:.15g} is outside the signal. "
            f"Choose a time from {recording.start:.15g} to {recording.end:.15g}."
        )
    now = recording.clock.cells(np.array([at]))
    guarded, truths = recording.rounding.guarded(formula), _truths(formula, recording)
    least, most = Semantics(recording, robust=True).value(guarded, int(now[0])).at(now)[:, 0] + 0.0
    why = Reasons(recording, truths)
    facts = list(dict.fromkeys(why.following(why.fact(formula, int(now[0])))))
    searches = (
        why.window(fact.formula, fact.first)
        for fact in facts
        if isinstance(fact.formula, Temporal) and fact.first == fact.last
    )
    return Explanation(
        formula,
        at,
        facts[0].truth,
        (float(least), float(most)),
        [_reason(recording, fact) for fact in facts[1:] if not _is_a_step_on_the_way(fact)],
        [_stretch(recording, first, last) for first, last in searches if first <= last],
        recording,
        truths,
    )


def _truths(formula: Node, recording: Recording) -> dict[Node, Steps]:
    """When each subformula holds, from the inside out, and under the name that the user gave it."""
    guarded, kept = recording.rounding.guarded, dict[Node, Steps]()
    Semantics(recording, robust=False, kept=kept).value(guarded(formula))
    written = defaultdict[Node, list[Node]](list)
    for part in walk(formula):
        written[guarded(part)].append(part)
    return {part: steps for known, steps in kept.items() for part in written[known]}


def _is_a_step_on_the_way(fact: Fact) -> bool:
    """A connective at one moment tells nothing that its parts, which follow it, do not."""
    connective = parts(fact.formula) and not isinstance(fact.formula, Temporal)
    return bool(connective) and fact.first == fact.last and not fact.note


def _reason(recording: Recording, fact: Fact) -> Reason:
    when = _stretch(recording, fact.first, fact.last)
    if fact.first == fact.last:
        when = when._replace(end=when.start)
    return Reason(fact.formula, fact.truth, when, fact.note)


def _stretch(recording: Recording, first: int, last: int) -> TimeInterval:
    start, end = recording.clock.time(np.array([first // 2, (last + 1) // 2])).tolist()
    return TimeInterval(start, end, not first % 2, not last % 2)


def _time(time: float) -> str:
    """As typed if it is a short decimal, and otherwise to four digits or two decimals."""
    if round(time, 6) == time:
        return f"{time:.15g}"
    return f"{time:.4g}" if abs(time) < 100 else f"{round(time, 2):.15g}"
