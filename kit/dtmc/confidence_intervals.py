"""How far the traces pin a chance down: a confidence interval for a chain that was learned.

The *binomial* interval counts the traces that satisfy the path formula. One that stops before it
is settled counts as a failure for the lower end, and as a success for the upper. This asks nothing
of the states on the way, and where every trace is settled it is Clopper and Pearson's interval.

The *interval chain* makes use of every step, so it also serves for traces that are cut short, never
visit the start or keep returning to it. Each transition gets limits of its own, and so does the
chance that a state makes some move that was never seen. Where both intervals are needed, each is
allowed half of the error, and the answer is what they have in common.

Both take the traces to be independent runs, and a state from which none goes on to be final.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from kit.binomial import clopper_pearson_limits
from kit.dtmc.interval_chain import IntervalChain
from kit.dtmc.traces import Traces
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Matrix, States, Vector

Flags = NDArray[np.bool_]  # one for each trace

CONFIDENCE = 0.95
CHANCE_OF_A_CUT = 0.01  # traces that end in a state make it final if cuts explain that less often


def limits(k: NDArray, n: NDArray, tail: float) -> tuple[Vector, Vector]:
    """Clopper-Pearson limits for each k successes in n. Each errs with chance `tail` at most."""
    k, n = k.astype(np.int64), n.astype(np.int64)
    base = n.max(initial=0) + 1
    pairs, which = np.unique(k * base + n, return_inverse=True)  # a big chain repeats a few counts
    low, high = clopper_pearson_limits(pairs // base, pairs % base, tail)
    return low[which], high[which]


class Verdicts(NamedTuple):
    """For each trace, what it shows of a journey from its first visit to the start."""

    begun: Flags  # whether it has such a visit
    settled: Flags
    succeeded: Flags  # if it is not settled, whether it would by staying where it ends
    restarts: NDArray[np.intp]  # the steps that it takes from the start after it is settled


class Tally(NamedTuple):
    """The traces that visit the start, and how many are known to succeed and to fail."""

    runs: float
    wins: float
    losses: float
    restarts: float


def verdicts(traces: Traces, journey: UntilQuery, start: int) -> Verdicts:
    """Follow every trace at once, as far as the first state that settles the journey."""
    visits, offsets, lasts = traces.visits, traces.offsets, traces.offsets[1:] - 1

    def first(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The place of each trace's first flag. If it has none, that of its last state."""
        places = np.append(np.flatnonzero(flags), len(visits))
        return np.minimum(places[places.searchsorted(offsets[:-1])], lasts)

    begins = first(at_start := visits == start)
    time = np.arange(len(visits)) - np.repeat(begins, np.diff(offsets))
    settles = np.where(time < journey.wait, ~journey.before[visits], ~journey.through[visits])
    settles = (settles | (time >= journey.wait + journey.length)) & (time >= 0)
    stops = first(settles)
    escaped = settles[stops] & (time[stops] < journey.wait)
    succeeded = np.where(escaped, journey.escape, journey.at_the_end()[visits[stops]])
    returns = np.flatnonzero(at_start)
    restarts = returns.searchsorted(lasts) - returns.searchsorted(stops)
    return Verdicts(at_start[begins], settles[stops], succeeded, restarts)


@dataclass(frozen=True, eq=False)
class Sample:
    """Trace i was seen `copies[i]` times. `counts` has a total for each of `traces.steps`."""

    traces: Traces
    copies: NDArray
    counts: NDArray
    # A widget asks about one journey again and again, with other copies.
    _verdicts: WeakKeyDictionary[UntilQuery, Verdicts] = field(default_factory=WeakKeyDictionary)

    @cached_property
    def leaving(self) -> NDArray:
        """The number of steps from each state."""
        return np.bincount(self.traces.steps[0], self.counts)

    def final(self, journey: UntilQuery, start: int) -> States:
        """The states that are taken to be final: traces end there, and none goes on to another.

        The start is never one. Nor is a state where so few end that they may just have been cut
        short, as others are. Traces that are padded to one length stay in their final states, so
        staying is allowed, but not within a window, nor if it is all that any trace has come to.
        """
        sources, targets, _ = self.traces.steps
        left = np.bincount(sources, sources != targets) > 0
        ending = np.bincount(self.traces.ends, self.copies, len(left))
        cut = ending[left & journey.through].sum()
        cut_rate = cut / max(cut + self.leaving[left].sum(), 1)
        final = ~left & (cut_rate**ending < CHANCE_OF_A_CUT)
        final[start] = False
        padded = journey.endless & (ending < ending.sum())
        return final & (padded | (self.leaving == 0))

    def settled(self, journey: UntilQuery, start: int) -> tuple[Flags, Flags]:
        """Which traces are seen to succeed in a journey from the start, and which to fail."""
        begun, settled, succeeded, _ = self._verdicts_on(journey, start)
        settled = begun & (settled | self.final(journey, start)[self.traces.ends])
        return settled & succeeded, settled & ~succeeded

    def tally(self, journey: UntilQuery, start: int) -> Tally:
        found = self._verdicts_on(journey, start)
        columns = found.begun, *self.settled(journey, start), found.restarts
        return Tally(*(float(self.copies @ column) for column in columns))

    def interval(
        self, journey: UntilQuery, P: Matrix, start: int, confidence: float
    ) -> tuple[float, float]:
        """Limits on the true chance of a journey, in the system for which P stands.

        P is the learned matrix, or a repair of it. A repair is taken to change the true
        probabilities by as much as it changes the learned ones.
        """
        if not (journey.wait or (journey.length and journey.through[start])):  # it takes no step
            certain = float(journey.at_the_end()[start])
            return certain, certain
        low, high, error = 0.0, 1.0, 1 - confidence
        if not (change := self._change(P)).any():
            runs, wins, losses, restarts = self.tally(journey, start)
            enough = wins + losses == runs and restarts < runs  # the steps have little to add
            error = error if enough else error / 2
            lows, highs = limits(np.array([wins, runs - losses]), np.array(runs), error / 2)
            low, high = float(lows[0]), float(highs[1])
            if enough:
                return low, high
        chain = self._interval_chain(journey, change, self.final(journey, start), error)
        return (
            max(low, float(chain.extreme(journey, highest=False)[start])),
            min(high, float(chain.extreme(journey, highest=True)[start])),
        )

    def _change(self, P: Matrix) -> Vector:
        """How far P is from the learned probability of each transition that some trace takes."""
        sources, targets, _ = self.traces.steps
        change = P[sources, targets] - self.counts / self.leaving.clip(min=1)[sources]
        return np.where((self.counts > 0) & (abs(change) > 1e-14), change, 0)

    def _verdicts_on(self, journey: UntilQuery, start: int) -> Verdicts:
        if journey not in self._verdicts:
            self._verdicts[journey] = verdicts(self.traces, journey, start)
        return self._verdicts[journey]

    def _interval_chain(
        self, journey: UntilQuery, change: Vector, final: States, error: float
    ) -> IntervalChain:
        """Limits on all the transitions at once, with the `error` shared out evenly among them.

        Each step from a state is a trial of whether it finds a new target. The chance of that only
        falls, so the number of targets found limits the chance of those that are still unseen.
        """
        (sources, targets, _), n = self.traces.steps, len(final)
        seen = (self.counts > 0) & ~final[sources]
        sources, targets, change = sources[seen], targets[seen], change[seen]
        found = np.bincount(sources, minlength=n)
        matters = (journey.through | (journey.before & bool(journey.wait))) & ~final
        tail = error / max(int((2 * found + 1) @ matters), 1)
        least, most = limits(self.counts[seen], self.leaving[sources], tail)
        # The first step always finds one, and so is no trial.
        unseen = limits((found - 1).clip(min=0), (self.leaving - 1).clip(min=0), tail)[1]

        # A state that is not final may also move to state n, which stands for anywhere else.
        states = np.arange(n + 1)
        stays = np.append(final, True)
        sources, targets = np.r_[sources, states], np.r_[targets, np.where(stays, states, n)]
        least = np.r_[least + change, stays].clip(0, 1)
        most = np.r_[most + change, np.where(final, 1, unseen), 1].clip(0, 1)
        order = np.argsort(sources, kind="stable")
        rows = np.r_[0, np.bincount(sources).cumsum()]
        graph = Matrix((most[order], targets[order], rows), shape=(n + 1, n + 1))
        return IntervalChain(graph, least[order], most[order])
