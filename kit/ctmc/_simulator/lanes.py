"""The simulator's inner loop, which is the same for every model and is compiled once.

Some dozens of runs advance in step, one in each column (*lane*) of a table. When a run ends, the
next takes over its lane. A run's random numbers depend only on the seed, the run's number and how
many events it has had, so nothing that it shares a table or a machine with can change it.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kit.expr._codegen.intrinsics import CACHE, call, fma, pointer

# numba builds these constants into its cached code, and notices changes only to this file.
LANES = 72  # not 64: rows a power of two apart would fight over the same places in the cache

# The first rows of the table. The species follow, then the parameters and other constants.
NOW, LEAVE, CHECKPOINT, EVENTS, STATUS, WAIT, PICK, SPARE, KEY_A, KEY_B, FIRST_SPECIES = range(11)

# What STATUS may hold. A monitor's verdict is used as it is.
RUNNING, HOLDS, FAILS, AT_CHECKPOINT, BROKEN = 0.0, 1.0, -1.0, 2.0, 3.0

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's stride
ONE = np.float64(1.0).view(np.uint64)
ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
# 2·atanh(s)/s as a polynomial in s², fitted at Chebyshev points on |s| ≤ 3 − 2√2.
C0, C1, C2 = 1.9999999999999472, 0.6666666667957926, 0.3999999489183238
C3, C4, C5 = 0.28572166145875727, 0.2217424991007749, 0.19608095639753054
TWO_TO_52 = np.float64(2.0**52).view(np.uint64)

# The entries of `ThreadState.tally`.
NEXT_RUN, ACTIVE, FINISHED, IDLE, WRITTEN = range(5)

# What `advance` returns, unless it is the lane of a run that has broken.
PAUSED, OUT_OF_MEMORY = -1, -2


class Code(NamedTuple):
    """The addresses of a model's compiled parts, which are 0 if it has none, and their data."""

    player: int
    tape: NDArray[np.int64]
    step: int
    first_sum: int
    changes: NDArray[np.int64]  # for `react`: (reactions, species that it moves, row and change)
    follower: int
    layout: NDArray[np.int64]


class RunSchedule(NamedTuple):
    """What every thread is told."""

    seed: np.uint64
    runs: int  # at each point
    start: NDArray[np.float64]  # (points, reset): what the rows in `reset` hold when a run starts
    reset: NDArray[np.int64]
    times: NDArray[np.float64]  # when to note the counts; empty if a monitor ends the runs
    counts: NDArray[np.int64]  # (runs, times, species), filled in by the threads
    varying: NDArray[np.int64]  # the rows of the parameters that events set,
    levels: NDArray[np.float64]  # which are noted likewise
    pooled: int  # this many runs in a row have their successes counted together
    block: int  # a thread takes this many runs in a row,
    skip: int  # then leaves this many to the others


class ThreadState(NamedTuple):
    """What one thread keeps between calls of `advance`."""

    table: NDArray[np.float64]  # (rows, LANES)
    run: NDArray[np.int64]  # for each lane: which run it holds,
    noted: NDArray[np.int64]  # and how many of the times it has passed
    tally: NDArray[np.int64]
    successes: NDArray[np.int64]
    memory: NDArray[np.float64]  # the follower's
    journal: NDArray[np.float64]  # (steps, rows): if it has any room, the first lane at each step


@njit(cache=CACHE)
def scramble(z: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(cache=CACHE)
def give_keys(w: NDArray[np.float64], lane: int, seed: np.uint64, run: int) -> None:
    """Start the random numbers of a run."""
    for i in range(2):
        key = scramble(seed + np.uint64(2 * run + i) * GOLDEN)
        w[(KEY_A + i) * LANES + lane] = np.uint64(key).view(np.float64)


@njit(cache=CACHE)
def uniform(bits: np.uint64) -> float:
    """A number strictly between 0 and 1, made by using 52 bits as the digits of 1.xxx."""
    return np.uint64(bits >> np.uint64(12) | ONE).view(np.float64) - (1 - 2.0**-53)


@njit(cache=CACHE)
def turned(bits: np.uint64, by: int) -> np.uint64:
    return bits << np.uint64(by) | bits >> np.uint64(64 - by)


@njit(cache=CACHE, error_model="numpy")
def draw(w: NDArray[np.float64], lanes: int, zero: np.uint64) -> None:
    """Give each lane the two random numbers of its next event. A stopped lane keeps its own.

    The generator is xoroshiro128+ (Blackman and Vigna, 2021). WAIT is −ln x, which the C library
    could not vectorise: with x = 2ᵉ·m and m in [√½, √2), −ln m is 2·atanh((1 − m)/(1 + m)).
    """
    for lane in range(min(lanes, LANES)):
        a = np.float64(w[KEY_A * LANES + lane]).view(np.uint64)
        b = np.float64(w[KEY_B * LANES + lane]).view(np.uint64)
        moved, mixed = w[STATUS * LANES + lane] == RUNNING, a ^ b
        # Without `zero`, the compiler would store under a mask, which some processors do slowly.
        a = turned(a, 24) ^ mixed ^ mixed << np.uint64(16) if moved else a ^ zero
        b = turned(mixed, 37) if moved else b ^ zero
        w[KEY_A * LANES + lane] = np.uint64(a).view(np.float64)
        w[KEY_B * LANES + lane] = np.uint64(b).view(np.float64)

        # The two take their leading digits from different halves of the same 64 random bits.
        w[PICK * LANES + lane] = uniform(turned(a + b, 32))
        bits = np.float64(uniform(a + b)).view(np.uint64)
        biased = (bits + (ONE - ROOT_HALF)) >> np.uint64(52)
        m = np.uint64(bits + ONE - (biased << np.uint64(52))).view(np.float64)
        w[WAIT * LANES + lane] = (2.0**52 + 1023) - np.uint64(biased | TWO_TO_52).view(np.float64)
        w[SPARE * LANES + lane] = (1 - m) / (1 + m)
    for lane in range(min(lanes, LANES)):
        minus_e, s = w[WAIT * LANES + lane], w[SPARE * LANES + lane]
        q = s * s
        series = fma(fma(fma(fma(fma(C5, q, C4), q, C3), q, C2), q, C1), q, C0)
        w[WAIT * LANES + lane] = fma(s, series, minus_e * math.log(2))


@njit(cache=CACHE)
def react(
    w: NDArray[np.float64],
    lanes: int,
    first_sum: int,
    changes: NDArray[np.int64],
    chosen: NDArray[np.int64],
) -> None:
    """For a large network, find by bisection the reaction that each dart in SPARE has hit."""
    width = len(changes) - 1
    for lane in range(lanes):
        chosen[lane] = 0
    while width > 1:  # all the lanes take each halving together, so none waits for the last
        half = width >> 1
        for lane in range(lanes):
            row = first_sum + chosen[lane] + half - 1
            chosen[lane] += half * (w[row * LANES + lane] <= w[SPARE * LANES + lane])
        width -= half
    for lane in range(lanes):
        j = chosen[lane] if w[SPARE * LANES + lane] >= 0 else len(changes) - 1
        for i in range(changes.shape[1]):
            w[changes[j, i, 0] * LANES + lane] += changes[j, i, 1]


@njit(cache=CACHE, nogil=True, error_model="numpy")
def advance(code: Code, plan: RunSchedule, desk: ThreadState, steps: int) -> int:
    """Take up to `steps` steps."""
    player, tape, step, first_sum, changes, follower, layout = code
    seed, runs, start, reset, times, counts, varying, levels, pooled, block, skip = plan
    table, run, noted, tally, successes, memory, journal = desk
    next_run, active, idle, outcome = tally[NEXT_RUN], tally[ACTIVE], tally[IDLE], PAUSED
    w, verdicts = pointer(table.ctypes.data), table[STATUS].ctypes.data
    chosen, zero = np.zeros(LANES, np.int64), np.uint64(steps < 0)

    for _ in range(steps):
        if follower and call(
            follower, (w, active, layout.ctypes.data, memory.ctypes.data, len(memory), verdicts)
        ):
            outcome = OUT_OF_MEMORY
            break

        # Seeing to the lanes costs about a step, so it waits until they have idled for as long.
        if idle >= active:
            idle = 0
            for lane in range(active - 1, -1, -1):
                status = table[STATUS, lane]
                if status == RUNNING:
                    continue
                if status == BROKEN:
                    return lane
                if status == AT_CHECKPOINT:
                    k = noted[lane]
                    while k < len(times) and times[k] < table[LEAVE, lane]:
                        for i in range(counts.shape[2]):
                            counts[run[lane], k, i] = table[FIRST_SPECIES + i, lane]
                        for i in range(len(varying)):
                            levels[run[lane], k, i] = table[varying[i], lane]
                        k += 1
                    if k < len(times):  # the lane takes the same step again, and now it fires
                        noted[lane], table[CHECKPOINT, lane] = k, times[k]
                        continue
                elif status == HOLDS:
                    successes[run[lane] // pooled] += 1
                tally[FINISHED] += 1
                active -= 1  # the last lane fills the gap, so the busy lanes stay together
                for row in reset:
                    table[row, lane] = table[row, active]
                run[lane], noted[lane] = run[active], noted[active]

            while active < LANES and next_run < len(start) * runs:
                point = next_run // runs
                for i in range(len(reset)):
                    table[reset[i], active] = start[point, i]
                give_keys(w, active, seed, next_run)
                run[active], noted[active] = next_run, 0
                active += 1
                next_run += 1
                if next_run % block == 0:
                    next_run += skip
            if active == 0:
                break

        if len(journal):
            for row in range(journal.shape[1]):
                journal[tally[WRITTEN], row] = table[row, 0]
            tally[WRITTEN] += 1
        draw(w, active, zero)
        if player:
            call(player, (w, active, tape.ctypes.data))
        idle += call(step, (w, active, 0))
        if player:
            react(w, active, first_sum, changes, chosen)

    tally[NEXT_RUN], tally[ACTIVE], tally[IDLE] = next_run, active, idle
    return outcome
