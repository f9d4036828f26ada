"""Counting successes on a GPU, and deciding when that is worth it."""

import time
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from kit import arguments, interrupts, progress
from kit.ctmc._simulator import job as jobs
from kit.ctmc._simulator.job import Job
from kit.ctmc._simulator.lanes import STATUS
from kit.errors import ArgumentError, KitError

DEVICES = "auto", "cpu", "cuda"
INSTALL = 'Install the kit as ".[cuda]"'
MOST_THREADS = 2**17
MOST_IN_TABLES = 2**24  # numbers, over all the threads; as many again start each monitor's memory
MOST_IN_MEMORY = 2**28
BLOCK = 128
SECONDS_A_LAUNCH = 0.05

# Neither has been measured on a card.
SECONDS_TO_COMPILE = 3.0
FEWEST_RUNS = 10_000  # fewer would leave most of a card idle

_spent: Counter[int] = Counter()  # on the processor, for each compiled step, in milliseconds
_failed: set[int] = set()  # the steps for which "auto" need not try a card again


def successes(
    job: Job, runs: int, threads: int | None, first: int, device: str
) -> NDArray[np.int64]:
    """Count on the processor or on a card. The runs are the same, but for rounding.

    "auto" tries a card if the work is long, and stays on the processor if that fails in any way.
    """
    device = arguments.choice(str(device), "device", DEVICES)
    if device == "cuda":
        return _try_a_card(job, runs, first)
    if device == "auto" and _worth_a_card(job, runs, threads):
        with suppress(KitError):  # if the fault is the model's, the processor will find it too
            return _try_a_card(job, runs, first)
    return job.finish(*job.plan(runs, threads, first=first))


def _worth_a_card(job: Job, runs: int, threads: int | None) -> bool:
    """Whether the processor would by now have spent as long as compiling for a card takes."""
    key = job.assembly.code.step
    if job.total(runs) < FEWEST_RUNS or key in _failed or not find_spec("numba_cuda"):
        return False
    if _spent[key] < 1000 * SECONDS_TO_COMPILE:
        _spent[key] += round(1000 * job.forecast(runs, threads))
    return _spent[key] >= 1000 * SECONDS_TO_COMPILE


def _try_a_card(job: Job, runs: int, first: int) -> NDArray[np.int64]:
    """numba counts a card that is too old for it, or is full, so only the job itself can tell."""
    try:
        if not (obstacle := _obstacle()):
            return _on_a_card(job, runs, first)
    except KitError:
        raise
    except Exception as error:  # drivers and builds fail in too many ways to list
        obstacle = (
            f"numba-cuda fails ({type(error).__name__}: {' '.join(str(error).split()):.200}). "
            f"It needs a card of compute capability 7.5 or more. {INSTALL}"
        )
    _failed.add(job.assembly.code.step)
    raise ArgumentError(f'device="cuda" cannot be used: {obstacle}, or use device="cpu".')


def _obstacle() -> str:
    if not find_spec("numba_cuda"):
        return f"numba-cuda is not installed. {INSTALL}"
    from numba import cuda

    return "" if cuda.is_available() else "there is no NVIDIA GPU that works. Check `nvidia-smi`"


def _on_a_card(job: Job, runs: int, first: int) -> NDArray[np.int64]:
    from numba import cuda

    from kit.ctmc._simulator.gpu_kernel import CROWDED, FINISHED, STUCK, VACANT, kernel

    advance, tape, layout = kernel(job.assembly.recipe)
    total, rows = job.total(runs), len(job.fixed)
    threads = min(total, MOST_THREADS, MOST_IN_TABLES // rows + 1)
    column = np.full(rows, -1)
    column[list(job.swept)] = range(len(job.swept))
    swept = np.column_stack([*job.swept.values(), np.zeros(total // runs)])
    vacant = np.zeros((rows, threads))
    vacant[STATUS] = VACANT
    given = job.fixed, column, swept, tape, job.assembly.code.changes, layout
    *given_on_card, table, run, memory, counted = map(
        cuda.to_device,
        [
            *given,
            vacant,
            np.arange(threads) - threads,
            np.zeros((threads, 128 if len(layout) > 1 else 1)),
            np.zeros(total // runs, dtype=np.int64),
        ],
    )

    steps, done = 64, 0
    with progress.bar(total=total, unit="runs") as bar:
        while done < total:
            began, tally = time.perf_counter(), cuda.to_device(np.array([0, threads, 0]))
            order = np.array([job.seed(first).view(np.int64), runs, steps, jobs.MAX_EVENTS])
            with interrupts.deferred():  # numba compiles at the first launch
                advance[-(-threads // BLOCK), BLOCK](
                    cuda.to_device(order), *given_on_card, table, run, memory, counted, tally
                )
            news = tally.copy_to_host().tolist()
            if news[STUCK] < threads:
                raise job.failure(table.copy_to_host()[:, news[STUCK]])
            if news[CROWDED]:
                memory = cuda.to_device(jobs.roomier(memory.copy_to_host(), MOST_IN_MEMORY))
            elif time.perf_counter() - began < SECONDS_A_LAUNCH:  # keep interrupts prompt
                steps *= 2
            done += news[FINISHED]
            bar.update(news[FINISHED])
    return counted.copy_to_host()
