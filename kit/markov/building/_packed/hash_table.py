"""Numbering states as they are first seen, thousands at a time.

This is a hash table with linear probing and multiplicative hashing (Knuth, The Art of Computer
Programming, section 6.4), in arrays. A dictionary would do the same one state at a time, in five
times as long and five times the memory.

If the table can have a slot for every possible state, it is addressed directly, with no hashing.
The gambler's ruin benchmark needs that.
"""

import numpy as np
from numpy.typing import NDArray

from kit.markov.building._packed.states import Packed, Packing

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
FOLD = 29  # bits by which the high half is folded down, so that regular states do not cluster
EMPTY = -1

LEAST_CAPACITY = 2**15  # states, so that a small model never has to rehash
SMALL = 2**19  # states or slots. Up to here memory is no concern, and is spent to save time.
SLOTS_PER_STATE = 4  # so that probes are short
DIRECT_SLOTS_PER_STATE = 8  # the most that it is worth spending to avoid hashing


class StateNumbering:
    """The `size` states seen so far, numbered from 0."""

    def __init__(self, packing: Packing) -> None:
        self.size = 0
        self._possible = 2**packing.bits
        self._states = np.empty((packing.words, 0), dtype=np.int64)
        self._table = np.empty(0, dtype=np.int32)  # a state's number, near the slot it hashes to

    @property
    def states(self) -> Packed:
        """The states, in the order of their numbers."""
        return self._states[:, : self.size]

    def add(self, states: Packed) -> NDArray[np.int32]:
        """Each state's number. New states get the next ones."""
        start, end = self.size, self.size + states.shape[1]
        if end >= self._states.shape[1]:
            self._grow(end)
        # Every state is entered as if it were new. Only those that win a slot keep their entry.
        self._states[:, start:end] = states
        provisional = np.arange(start, end, dtype=np.int32)
        slots = self._insert(states, provisional)
        new = (self._table.take(slots) == provisional).nonzero()[0]
        self.size += len(new)
        self._table[slots[new]] = provisional[: len(new)]
        self._states[:, start : self.size] = states.take(new, axis=1)
        return self._table.take(slots)

    def _insert(self, states: Packed, numbers: NDArray[np.int32]) -> NDArray[np.int64]:
        """Each state's slot, once those that were absent have been entered with their `numbers`."""
        table = self._table
        direct = len(table) == self._possible
        slots = probes = states[0] if direct else self._hash(states)
        pending = None  # the positions of the states that still have no slot; at first, all
        while True:
            free = (table.take(probes) == EMPTY).nonzero()[0]
            table[probes[free]] = numbers[free]  # of several that try one slot, one wins
            if direct:
                return slots
            occupants = table.take(probes)
            differs = self._states[0].take(occupants) != states[0]
            for word in range(1, len(states)):
                differs |= self._states[word].take(occupants) != states[word]
            collided = differs.nonzero()[0]
            if not len(collided):
                return slots
            pending = collided if pending is None else pending[collided]
            states, numbers = states.take(collided, axis=1), numbers[collided]
            probes = (probes[collided] + 1) & (len(table) - 1)
            slots[pending] = probes

    def _hash(self, states: Packed) -> NDArray[np.int64]:
        """The first slot to try: the top bits of a product, since they depend on all the others."""
        first, *others = states.view(np.uint64)
        mixed = first * MULTIPLIER
        for word in others:
            mixed = (mixed + word) * MULTIPLIER
        mixed ^= mixed >> FOLD
        mixed *= MULTIPLIER
        slot_bits = (len(self._table) - 1).bit_length()
        return (mixed >> (64 - slot_bits)).view(np.int64)

    def _grow(self, needed: int) -> None:
        """Make room for `needed` states, and rehash."""
        known = self.states
        wanted = needed if needed > SMALL else 2 * needed
        capacity = max(2 ** wanted.bit_length(), LEAST_CAPACITY)
        self._states = np.empty((len(known), capacity), dtype=np.int64)
        self._states[:, : self.size] = known
        direct = self._possible <= max(DIRECT_SLOTS_PER_STATE * capacity, SMALL)
        slots = self._possible if direct else SLOTS_PER_STATE * capacity
        self._table = np.full(slots, EMPTY, dtype=np.int32)
        self._insert(known, np.arange(self.size, dtype=np.int32))
