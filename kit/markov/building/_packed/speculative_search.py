"""Speculative search, for state spaces that are long and thin, as those with a counter are.

A round of breadth-first search costs about as much for ten states as for a thousand, and such a
model may take 100,000 rounds. But it repeats itself. So we look for a *stride*, a difference
between states that the model could go on adding. We guess that the latest states recur at each
multiple of it, and expand all the guesses at once. Only those that a real path leads to are kept,
so the constants here affect the time taken and the order of the states, and never the chain.

There are three ways to look ahead, and each has a model that is several times slower without it:

    a stride along one path             the retransmission protocol (brp)
    a step of the slowest variable      NAND multiplexing with many stages
    following a table of commands       a saved chain whose numbering has no pattern
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.errors import LimitError
from kit.markov.building._packed.hash_table import StateNumbering
from kit.markov.building._packed.states import Packed, as_keys, ragged_range
from kit.markov.building.parallel_composition import ParallelComposition
from kit.markov.solvers.graph_analysis import reached

THIN = 250  # states. A round with a larger frontier is worth its cost.
WORTHWHILE = 40  # rounds that a stride must be able to save, since trying one costs about that
UNLIMITED = 2**40  # repeats; more than any search could make

# A stride along one path
PATIENCE = 8  # thin rounds between attempts. It doubles after each that fails.
LONGEST_PATH = 400  # rounds that are remembered, and so the longest period that can be seen
PATH_SAMPLES = 6  # states of the path, each of which is compared with all the earlier ones
SHORT_FIRST = 0.9  # a power under 1, so that a stride wins over its own multiples
PATH_SUCCESS = 10  # states found, for each in the frontier

# A step of the slowest variable
FIRST_STEP = 50  # thin rounds before the first attempt
STEP_BACKOFF = 1.5  # the factor by which that grows after a failure
RECENT_PER_ROUND = 2_000  # states looked at for each thin round so far, which bounds the waste
STEP_SUCCESS = 100  # states found, for each in the frontier

# Following a table
FIRST_FOLLOW = 32  # thin rounds before the first attempt. It doubles after each.

# Guesses are tried in growing numbers, for as long as over one in `HIT_RATIO` is reachable.
GUESSES = 2**12, 2**17, 2**20
HIT_RATIO = 3


class SpeculativeSearch:
    """Watches the rounds of a search, and now and then finds reachable states far ahead of it."""

    def __init__(self, composition: ParallelComposition) -> None:
        self.composition = composition
        self.packing = composition.packing
        self.widths = np.array([[f.high - f.low] for f in self.packing.fields.values()])
        self.history: deque[tuple[NDArray, NDArray]] = deque(maxlen=LONGEST_PATH)
        self.rng = np.random.default_rng(0)
        self.thin_rounds = 0
        self.waited = 0  # thin rounds in a row, since the last look along a path
        self.patience = PATIENCE
        self.next_step: float = FIRST_STEP
        self.next_follow = FIRST_FOLLOW

    def look_ahead(
        self, seen: Packed, expanded: int, sources: NDArray, targets: NDArray
    ) -> Packed | None:
        """More reachable states, or None, after a round that found these `sources` and `targets`.

        The frontier is all the states `seen` but the first few, which have been `expanded`.
        """
        frontier = seen.shape[1] - expanded
        if frontier > THIN:
            self.history.clear()
            self.waited = 0
            return None
        self.history.append((sources, targets))
        self.waited += 1
        self.thin_rounds += 1
        if self.composition.tables and self.thin_rounds >= self.next_follow:
            self.next_follow *= 2
            return np.hstack(
                [table.follow(seen[:, expanded:]) for table in self.composition.tables]
            )
        if self.thin_rounds >= self.next_step:
            return self._step_slowest(seen[:, -RECENT_PER_ROUND * self.thin_rounds :], frontier)
        if self.waited >= self.patience:
            self.waited = 0
            return self._stride_along_path(seen, expanded)
        return None

    def _stride_along_path(self, seen: Packed, expanded: int) -> Packed | None:
        """Trace a path back from the frontier, and repeat the difference of two of its states."""
        path = [int(self.rng.integers(expanded, seen.shape[1]))]
        for sources, targets in reversed(self.history):
            path += sources[targets == path[-1]][:1].tolist()
        stride = self._best_stride(self.packing.offsets(seen[:, path]))
        if stride is None:
            self.patience += 1
            return None
        found = self._extrapolate(seen[:, path[-1] :], stride)
        succeeded = found.shape[1] > PATH_SUCCESS * (seen.shape[1] - expanded)
        self.patience = PATIENCE if succeeded else 2 * self.patience
        return found

    def _best_stride(self, path: NDArray) -> NDArray | None:
        """The difference between two states of the path that promises to save the most rounds."""
        best = None
        most_saved = WORTHWHILE
        length = path.shape[1]
        for i in range(0, length - 1, 1 + length // PATH_SAMPLES):
            strides = path[:, [i]] - path[:, i + 1 :]
            periods = np.arange(1, length - i)
            saved = self._repeats(path[:, [i]], strides) * periods**SHORT_FIRST
            if saved.max() > most_saved:
                best = strides[:, [saved.argmax()]]
                most_saved = saved.max()
        return best

    def _step_slowest(self, recent: Packed, frontier: int) -> Packed | None:
        """Nested counters repeat too slowly for one path to show it. So guess that all the recent
        states recur, for each further value of a variable that seldom changes and has far to go.
        """
        self.next_step = STEP_BACKOFF * self.thin_rounds
        flipped = recent[:, 1:] ^ recent[:, :-1]
        fields = self.packing.fields.values()
        changes = np.array(
            [np.count_nonzero(flipped[f.word] & (f.mask << f.shift)) for f in fields]
        )
        first, last = self.packing.offsets(recent[:, [0, -1]]).T
        strides = np.diag(np.sign(last - first))  # one for each variable
        repeats = np.where(first == last, 0, self._repeats(last[:, None], strides))
        promise = repeats / (changes + 1)
        if promise.max() * self.thin_rounds < WORTHWHILE:
            return None
        found = self._extrapolate(recent, strides[:, [promise.argmax()]])
        if found.shape[1] > STEP_SUCCESS * frontier:
            self.next_step = self.thin_rounds + PATIENCE
        return found

    def _repeats(self, offsets: NDArray, strides: NDArray) -> NDArray:
        """How many times each stride can be taken before some variable leaves its range."""
        room = np.where(strides > 0, self.widths - offsets, offsets)
        return np.where(strides == 0, UNLIMITED, room // abs(strides).clip(min=1)).min(axis=0)

    def _extrapolate(self, latest: Packed, stride: NDArray) -> Packed:
        """Reachable states among the `latest` plus multiples of a stride.

        A few multiples are tried first. Then more are, for the states whose multiples were reached.
        """
        step = self.packing.pack(dict(zip(self.packing.fields, stride[:, 0].tolist(), strict=True)))
        bases = latest[:, ~np.isin(as_keys(latest + step), as_keys(latest))]
        repeats = self._repeats(self.packing.offsets(bases), stride)
        for budget in GUESSES:
            counts = repeats.clip(max=2 + budget // len(repeats))  # two each, however many bases
            base, earlier = ragged_range(counts)  # for each guess: its base, and the guesses before
            guesses = bases.repeat(counts, axis=1) + step * (earlier + 1)
            found = self._reachable(latest, guesses)
            if found.shape[1] <= len(base) / HIT_RATIO or (counts == repeats).all():
                break
            hits = np.isin(as_keys(guesses), as_keys(found))
            fruitful = np.unique(base[hits])
            bases, repeats = bases[:, fruitful], repeats[fruitful]
        return found

    def _reachable(self, latest: Packed, guesses: Packed) -> Packed:
        """The guesses that some path leads to, by way of other guesses, from the latest states."""
        numbering = StateNumbering(self.packing)
        starts = numbering.add(np.hstack([latest, guesses]))[: latest.shape[1]]
        states, n = numbering.states, numbering.size
        edges = []
        for start, batch in self.composition.batches(states):
            try:
                successors = self.composition.successors(batch, strict=False)
            except LimitError:  # the states that pass it may not be reachable
                return guesses[:, :0]
            targets = numbering.add(successors.targets)
            inside = targets < n
            edges.append((successors.sources[inside] + start, targets[inside]))
        sources, targets = map(np.concatenate, zip(*edges, strict=True))
        graph = sparse.csr_array((np.ones(len(sources), dtype=bool), (sources, targets)), (n, n))
        known = np.zeros(n, dtype=bool)
        known[starts] = True
        return states.compress(reached(graph, known) & ~known, axis=1)
