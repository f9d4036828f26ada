"""A short cut for models that are long and thin, such as a queue or a protocol with a counter.

A round of the search costs about as much for ten states as for a thousand, and such a model may
take 100,000 rounds. But it repeats itself. So we look back along one path for a stride that it
could go on taking, guess that the latest states recur at each multiple of that stride, and try all
the guesses at once. Those that a real path leads to are kept, so a wrong guess costs only time.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.errors import LimitError
from kit.formats.prism.moves import CompiledCommands
from kit.formats.prism.packing import Keys, flat
from kit.formats.prism.register import Register
from kit.markov.solvers.graph_analysis import reached

THIN = 250  # states in a frontier
PATIENCE = 8  # thin rounds before a leap; it doubles after each that fails
GUESSES = 2**12, 2**17, 2**20
WORTHWHILE = 40  # rounds that a leap must be able to save


class SpeculativeSearch:
    def __init__(self, rules: CompiledCommands) -> None:
        self.rules, self.packing = rules, rules.model.packing
        self.spans = np.array([[f.span] for f in self.packing.fields.values()])
        self.rounds: deque[tuple[NDArray, NDArray]] = deque(maxlen=400)
        self.waited, self.patience = 0, PATIENCE
        self.thin, self.next_sweep, self.next_walk = 0, 50.0, 32  # counted in thin rounds
        self.rng = np.random.default_rng(0)

    def after(self, keys: Keys, done: int, sources: NDArray, targets: NDArray) -> Keys | None:
        """Note a round's moves. Now and then, give back reachable states from far ahead."""
        if keys.shape[1] - done > THIN:
            self.rounds.clear()
            self.waited = 0
            return None
        self.rounds.append((sources, targets))
        self.waited, self.thin = self.waited + 1, self.thin + 1
        if (tables := self.rules.model.tables) and self.thin >= self.next_walk:
            self.next_walk *= 2  # a table need not repeat itself, but it is quick to follow
            return np.concatenate([table.walk(keys[:, done:]) for table in tables], axis=1)
        if self.thin >= self.next_sweep:
            return self._sweep(keys[:, -2000 * self.thin :], keys.shape[1] - done)
        if self.waited < self.patience:
            return None
        self.waited = 0
        path = self._path(int(self.rng.integers(done, keys.shape[1])))
        if (stride := self._stride(self.packing.codes(keys[:, path]))) is None:
            self.patience += 1
            return None
        found = self._leap(keys[:, path[-1] :], stride)
        paid = found.shape[1] > 10 * (keys.shape[1] - done)
        self.patience = PATIENCE if paid else 2 * self.patience
        return found

    def _sweep(self, recent: Keys, frontier: int) -> Keys | None:
        """Counters inside counters repeat too slowly for one path to show it. So guess that all
        the recent states recur, for each further value of the variable that changes least often.
        """
        self.next_sweep = 1.5 * self.thin
        codes, flips = self.packing.codes(recent[:, [0, -1]]), recent[:, 1:] ^ recent[:, :-1]
        fields = self.packing.fields.values()
        changes = np.array([np.count_nonzero(flips[f.word] & f.mask << f.shift) for f in fields])
        strides = np.diag(np.sign(codes[:, -1] - codes[:, 0]))
        promise = self._room(codes[:, -1:], strides) * strides.any(axis=0) / (changes + 1)
        if promise.max() * self.thin < WORTHWHILE:
            return None
        found = self._leap(recent, strides[:, [promise.argmax()]])
        if found.shape[1] > 100 * frontier:
            self.next_sweep = self.thin + PATIENCE
        return found

    def _leap(self, latest: Keys, stride: NDArray) -> Keys:
        """Try a few guesses. As long as many come true, try more of the kinds that did."""
        codes = dict(zip(self.packing.fields, stride[:, 0].tolist(), strict=True))
        step = np.array([self.packing.pack(codes)]).T
        heads = latest[:, ~np.isin(flat(latest + step), flat(latest))]
        room = self._room(self.packing.codes(heads), stride)
        for guesses in GUESSES:
            times = room.clip(max=2 + guesses // len(room))
            multiples = np.arange(1, times.sum() + 1) - (times.cumsum() - times).repeat(times)
            tried = heads.repeat(times, axis=1) + step * multiples
            found = self._reachable(latest, tried)
            if found.shape[1] <= len(multiples) / 3 or (times == room).all():
                break
            true = np.isin(flat(tried), flat(found))
            lucky = np.unique(np.arange(len(room)).repeat(times)[true])
            heads, room = heads[:, lucky], room[lucky]
        return found

    def _path(self, state: int) -> list[int]:
        """Backwards from a state of the frontier."""
        path = [state]
        for sources, targets in reversed(self.rounds):
            path += sources[targets == path[-1]][:1].tolist()
        return path

    def _room(self, codes: NDArray, strides: NDArray) -> NDArray:
        """How many times each stride can be taken before some variable leaves its range."""
        ahead = np.where(strides > 0, self.spans - codes, codes)
        return np.where(strides == 0, 2**40, ahead // abs(strides).clip(min=1)).min(axis=0)

    def _stride(self, path: NDArray) -> NDArray | None:
        """The difference between two states of the path that promises to save the most rounds."""
        best, most = None, WORTHWHILE
        for i in range(0, path.shape[1] - 1, 1 + path.shape[1] // 6):
            strides = path[:, [i]] - path[:, i + 1 :]
            lags = np.arange(1, strides.shape[1] + 1)
            saved = self._room(path[:, [i]], strides) * lags**0.9  # of equals, the shortest
            if saved.max() > most:
                best, most = strides[:, [saved.argmax()]], saved.max()
        return best

    def _reachable(self, latest: Keys, guesses: Keys) -> Keys:
        """The guesses that some path leads to, by way of other guesses, from the latest states."""
        register, links = Register(self.packing), []
        starts = register.numbers(np.concatenate([latest, guesses], axis=1))[: latest.shape[1]]
        keys, n = register.keys, register.size
        for start in range(0, n, batch := min(self.rules.batch, 2**13)):
            try:
                moves = self.rules.moves(keys[:, start : start + batch], strict=False)
            except LimitError:
                return guesses[:, :0]
            inside = (targets := register.numbers(moves.targets)) < n
            links.append((moves.sources[inside] + start, targets[inside]))
        pairs, known = tuple(map(np.concatenate, zip(*links, strict=True))), np.zeros(n, dtype=bool)
        graph = sparse.csr_array((np.ones(len(pairs[0]), dtype=bool), pairs), (n, n))
        known[starts] = True
        return keys.compress(reached(graph, known) & ~known, axis=1)
