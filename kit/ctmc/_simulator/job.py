"""Many runs of one model: sharing them among threads, showing progress, stopping on a fault."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit import arguments, interrupts, progress
from kit.ctmc._simulator import faults, lanes
from kit.ctmc._simulator.assembly import assemble
from kit.ctmc._simulator.lanes import (
    ACTIVE,
    CHECKPOINT,
    EVENTS,
    FINISHED,
    FIRST_SPECIES,
    LANES,
    RunSchedule,
    ThreadState,
)
from kit.ctmc._simulator.step import Monitor
from kit.ctmc.network import ReactionNetwork
from kit.errors import KitError, LimitError

MAX_EVENTS = 50_000_000  # in one run
MAX_RUNS = 10**12
MOST_THREADS = 1_024  # more would only cost memory
MAX_MEMORY = 2**26  # numbers that one thread's monitor may hold

# Python sees an interrupt only between calls of compiled code, so each call does about this many
# lines of the step: a few hundredths of a second.
LINES_PER_CALL = 2_000_000
SECONDS_A_WAIT = 0.1  # for the threads, before seeing to interrupts and the progress bar


class Job:
    """A model made ready to run, either watched by a `monitor` or noted at `times`.

    `values` is as `ReactionNetwork.values` gives it: any arrays in it have one entry per point.
    """

    def __init__(
        self,
        model: ReactionNetwork,
        values: Mapping[str, Any],
        rng: arguments.Seed,
        *,
        monitor: Monitor | None = None,
        times: NDArray[np.float64] | None = None,
    ) -> None:
        self.model, self.times = model, np.empty(0) if times is None else times
        self._names = list(values)
        assigned = {name for event in model.events for name in event.assignments}
        self.varying = [name for name in values if name in assigned and name not in model.species]
        self._seed = int(arguments.generator(rng).integers(2**64, dtype=np.uint64))

        with interrupts.deferred():  # numba may compile
            self.assembly, values = assemble(model, values, monitor)
        self.rows, self.steps = self.assembly.rows, LINES_PER_CALL // self.assembly.cost + 1
        self.swept = {self.rows[name]: x for name, x in values.items() if getattr(x, "ndim", 0)}
        self.fixed = self.assembly.initial.copy()  # what the other rows hold when a run starts
        self.fixed[CHECKPOINT] = self.times[0] if self.times.size else np.inf
        self.fixed[FIRST_SPECIES : FIRST_SPECIES + len(values)] = [
            0 if self.rows[name] in self.swept else x for name, x in values.items()
        ]

    def total(self, runs: int) -> int:
        """How many runs there are, with `runs` at each point."""
        return total_runs(max(map(len, self.swept.values()), default=1), runs)

    def seed(self, first: int) -> np.uint64:
        """The seed under which run 0 is this job's run number `first`."""
        return np.uint64((self._seed + 2 * first * int(lanes.GOLDEN)) % 2**64)

    def plan(
        self, runs: int, threads: int | None, *, first: int = 0, pooled: bool = True
    ) -> tuple[RunSchedule, list[ThreadState]]:
        """Lay out `runs` runs at each point, numbered from `first`, with a desk for each thread."""
        total = self.total(runs)
        reset = np.array(sorted({*self.assembly.written, *self.swept, CHECKPOINT}), dtype=np.int64)
        start = np.tile(self.fixed[reset], (total // runs, 1))
        for row, column in self.swept.items():
            start[:, reset.searchsorted(row)] = column
        threads = 1 if total <= 8 and threads is None else threads
        threads = _cores() if threads is None else arguments.count(threads, "threads")
        threads = min(threads, -(-total // 8), MOST_THREADS)
        # Threads take turns at short blocks, so the costly points of a sweep are shared evenly.
        block = min(LANES, -(-total // threads))
        plan = RunSchedule(
            self.seed(first),
            runs,
            start,
            reset,
            self.times,
            counts=np.empty((runs, self.times.size, len(self.model.species)), dtype=np.int64),
            varying=np.array([self.rows[name] for name in self.varying], dtype=np.int64),
            levels=np.empty((runs, self.times.size, len(self.varying))),
            pooled=runs if pooled else 1,
            block=block,
            skip=(threads - 1) * block,
        )
        return plan, [self._desk(total // plan.pooled, k * block) for k in range(threads)]

    def _desk(self, pools: int, first_run: int) -> ThreadState:
        # Vector loads are fastest when each row starts on a cache line of 64 bytes.
        space = np.empty(self.fixed.size * LANES + 8)
        table = space[-space.ctypes.data % 64 // 8 :][: space.size - 8].reshape(-1, LANES)
        table[:] = self.fixed[:, None]
        return ThreadState(
            table,
            run=np.zeros(LANES, dtype=np.int64),
            noted=np.zeros(LANES, dtype=np.int64),
            tally=np.array([first_run, 0, 0, 0, 0, *[0] * 16], dtype=np.int64),  # a line apart
            successes=np.zeros(pools + 16, dtype=np.int64)[:pools],
            memory=np.zeros(4096 if self.assembly.code.follower else 0),
            journal=np.empty((0, 0)),
        )

    def work(self, plan: RunSchedule, desk: ThreadState, steps: int) -> ThreadState | None:
        """Do a little of one thread's share. Return the desk, if there is more to do at it."""
        with interrupts.deferred():  # or numba would turn one into a SystemError
            outcome = lanes.advance(self.assembly.code, plan, desk, steps)
        if outcome == lanes.OUT_OF_MEMORY:
            return desk._replace(memory=roomier(desk.memory, MAX_MEMORY))
        if outcome != lanes.PAUSED:
            raise self.failure(desk.table[:, outcome])
        events = desk.table[EVENTS, : desk.tally[ACTIVE]]
        if events.size and events.max() > MAX_EVENTS:
            raise self.failure(desk.table[:, events.argmax()])
        return desk if events.size else None

    def failure(self, lane: NDArray[np.float64]) -> KitError:
        """The error for a run that has broken, or has gone on too long."""
        state = {name: float(lane[self.rows[name]]) for name in self._names}
        state.setdefault("time", float(lane[lanes.NOW]))
        if lane[lanes.STATUS] == lanes.BROKEN:
            return faults.broken(self.model, state)
        return faults.explosion(self.model, state, MAX_EVENTS)

    def forecast(self, runs: int, threads: int | None) -> float:
        """About how many seconds the runs would take, judging by the first few."""
        plan, (desk, *others) = self.plan(runs, threads)
        busy: ThreadState | None = desk
        began = time.perf_counter()
        while busy and desk.tally[FINISHED] < LANES and time.perf_counter() - began < 0.2:
            busy = self.work(plan, busy, self.steps // 32 + 1)
        share = self.total(runs) / (1 + len(others)) / max(int(desk.tally[FINISHED]), LANES)
        return (time.perf_counter() - began) * share

    def finish(self, plan: RunSchedule, desks: list[ThreadState]) -> NDArray[np.int64]:
        """Work until all is done, a run fails or the user interrupts. Return the successes."""
        # A small job ends here, in less time than it takes to start a thread.
        left = [self.work(plan, desk, self.steps // 32 + 1) for desk in desks]
        if busy := [desk for desk in left if desk]:
            self._share(plan, busy, done=desks)
        return np.sum([desk.successes for desk in desks], axis=0)

    def _share(self, plan: RunSchedule, busy: list[ThreadState], done: list[ThreadState]) -> None:
        stop, bar, total = threading.Event(), None, len(plan.start) * plan.runs

        def toil(desk: ThreadState | None) -> None:
            while desk and not stop.is_set():
                desk = self.work(plan, desk, self.steps)

        with ThreadPoolExecutor(len(busy)) as pool:
            try:
                # An interrupt inside the pool's own code could leave one of its locks held.
                with interrupts.deferred():
                    pending = {pool.submit(toil, desk) for desk in busy}
                while pending:
                    with interrupts.deferred():
                        ended, pending = wait(pending, SECONDS_A_WAIT, FIRST_EXCEPTION)
                        for future in ended:
                            future.result()
                    if pending:
                        bar = progress.bar(total=total, unit="runs") if bar is None else bar
                        bar.update(sum(int(desk.tally[FINISHED]) for desk in done) - bar.n)
            finally:
                stop.set()
                if bar is not None:
                    bar.close()


def total_runs(points: int, runs: int) -> int:
    if (total := points * runs) > MAX_RUNS:
        raise LimitError(f"That is {total:,} runs; the limit is {MAX_RUNS:,}. Ask for fewer.")
    return total


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())  # unlike os.cpu_count, it knows a container's share


def roomier(memory: NDArray[np.float64], most: int) -> NDArray[np.float64]:
    """A monitor's memory, with as much again at its end."""
    if memory.size >= most:
        raise LimitError(
            f"The formula needs over {most // 3:,} changes of its signals kept at once, which is "
            "the limit. Shorten its inner intervals or its `delta` windows."
        )
    return np.concatenate([memory, np.zeros_like(memory)], axis=-1)
