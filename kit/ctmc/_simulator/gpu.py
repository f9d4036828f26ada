"""Counting successes on a GPU, and deciding when that is worth it."""

import math
import time
import warnings
from collections import defaultdict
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
MOST_IN_TABLES = 2**24  # numbers, over all the threads
MOST_IN_MEMORY = 2**28  # numbers that the threads' monitors may hold together,
FIRST_MEMORY = 128  # and that each starts with
BLOCK = 128  # threads
FIRST_STEPS = 64  # in a launch. They are doubled until a launch takes this long,
SECONDS_A_LAUNCH = 0.05  # and no further, since Python sees an interrupt only between launches

# docs/benchmarks.md has the measurements behind these two.
SECONDS_TO_COMPILE = 3.0
FEWEST_RUNS = 10_000  # with so many, a card is about level with the processor

# Both go by the address of a compiled step.
_spent: dict[int, float] = defaultdict(float)  # seconds on the processor
_failed: set[int] = set()  # the steps for which "auto" need not try a GPU again


def successes(
    job: Job, runs: int, threads: int | None, first: int, device: str
) -> NDArray[np.int64]:
    """Count on the processor or on a GPU. The runs are the same, but for rounding.

    "auto" tries a GPU if the work is long, and stays on the processor if that fails in any way.
    """
    device = arguments.choice(str(device), "device", DEVICES)
    if device == "cuda":
        return _try_gpu(job, runs, first)
    if device == "auto" and _is_worth_a_gpu(job, runs, threads):
        with suppress(KitError):  # if the fault is the model's, the processor will find it too
            return _try_gpu(job, runs, first)
    return job.successes(runs, threads, first)


def _is_worth_a_gpu(job: Job, runs: int, threads: int | None) -> bool:
    """Whether the processor would by now have spent as long as compiling for a GPU takes."""
    step = job.compiled.code.step
    if job.total(runs) < FEWEST_RUNS or step in _failed or not find_spec("numba_cuda"):
        return False
    if _spent[step] < SECONDS_TO_COMPILE:
        _spent[step] += job.forecast(runs, threads)
    return _spent[step] >= SECONDS_TO_COMPILE


def _try_gpu(job: Job, runs: int, first: int) -> NDArray[np.int64]:
    """numba counts a card that is too old for it, or is full, so only the job itself can tell."""
    try:
        obstacle = _obstacle()
        if not obstacle:
            return _count_on_gpu(job, runs, first)
    except KitError:
        raise
    except Exception as error:  # drivers and builds fail in too many ways to list
        obstacle = (
            f"numba-cuda fails ({type(error).__name__}: {' '.join(str(error).split()):.200}). "
            f"It needs a card of compute capability 7.5 or more. {INSTALL}"
        )
    _failed.add(job.compiled.code.step)
    raise ArgumentError(f'device="cuda" cannot be used: {obstacle}, or use device="cpu".')


def _obstacle() -> str:
    if not find_spec("numba_cuda"):
        return f"numba-cuda is not installed. {INSTALL}"
    from numba import cuda

    return "" if cuda.is_available() else "there is no NVIDIA GPU that works. Check `nvidia-smi`"


def _count_on_gpu(job: Job, runs: int, first: int) -> NDArray[np.int64]:
    """Launch the kernel until every run is over. `gpu_kernel.py` says what each array is for."""
    from numba import cuda

    from kit.ctmc._simulator.gpu_kernel import FAILED, FINISHED, OUT_OF_MEMORY, VACANT, kernel

    advance, bytecode, layout = kernel(job.compiled.specification)
    total, rows = job.total(runs), len(job.fixed)
    points = total // runs
    threads = min(total, MOST_THREADS, MOST_IN_TABLES // rows + 1)

    column = np.full(rows, -1)
    column[list(job.swept)] = range(len(job.swept))
    swept = np.column_stack([*job.swept.values(), np.zeros(points)])  # never empty
    constants = job.fixed, column, swept, bytecode, job.compiled.code.changes, layout
    on_gpu = [cuda.to_device(array) for array in constants]

    vacant = np.zeros((rows, threads))
    vacant[STATUS] = VACANT
    table = cuda.to_device(vacant)
    run = cuda.to_device(np.arange(threads) - threads)  # each moves on by `threads` to its first
    memory = cuda.to_device(np.zeros((threads, FIRST_MEMORY if job.compiled.code.monitor else 1)))
    counted = cuda.to_device(np.zeros(points, dtype=np.int64))

    steps, done = FIRST_STEPS, 0
    with progress.bar(total=total, unit="runs") as bar:
        while done < total:
            began = time.perf_counter()
            settings = np.array([job.seed(first).view(np.int64), runs, steps, jobs.MAX_EVENTS])
            report = cuda.to_device(np.array([0, threads, 0]))  # no thread's number is `threads`
            # numba compiles at the first launch, and warns if a job is too small to fill the card.
            with interrupts.deferred(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Grid size")
                advance[math.ceil(threads / BLOCK), BLOCK](
                    cuda.to_device(settings), *on_gpu, table, run, memory, counted, report
                )
            outcome = report.copy_to_host().tolist()
            if outcome[FAILED] < threads:
                raise job.failure(table.copy_to_host()[:, outcome[FAILED]])
            if outcome[OUT_OF_MEMORY]:
                memory = cuda.to_device(jobs.doubled(memory.copy_to_host(), MOST_IN_MEMORY))
            elif time.perf_counter() - began < SECONDS_A_LAUNCH:
                steps *= 2
            done += outcome[FINISHED]
            bar.update(outcome[FINISHED])
    return counted.copy_to_host()
