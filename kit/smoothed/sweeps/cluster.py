"""Simulating a sweep's chunks on a Dask cluster.

If a worker dies, Dask gives its chunks to the others, who get the same counts.
"""

import secrets
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.errors import ArgumentError, KitError
from kit.smoothed.sweeps.chunks import Chunk, Sweep

TASKS_PER_THREAD = 2  # one at work, and one queued so that the thread never waits
CACHED_SWEEPS = 8  # a worker may serve several sweeps at once
KIT = "uncertainty-kit"
RESUME = "With checkpoint=, a sweep keeps what it has done and can be resumed."


def require_client(client: Any) -> None:
    try:
        from distributed import Client
    except ImportError:
        raise ArgumentError("client= needs Dask. Run `pip install distributed`.") from None
    if not isinstance(client, Client) or client.asynchronous:
        raise ArgumentError(
            f"client must be a distributed.Client that is not asynchronous, not {client!r:.60}. "
            "Make one with Client(cluster), or Client(address)."
        )
    if client.status != "running":
        raise ArgumentError(f"The client is {client.status}. Make a new one.")


def simulate(
    client: Any, sweep: Sweep, points: NDArray[np.float64], chunks: Iterable[range]
) -> Generator[Chunk, None, None]:
    """Each chunk as it is finished. Closing this generator cancels the rest."""
    from distributed import KilledWorker, as_completed

    threads = sweep.threads or 1  # Dask already runs a chunk on each core
    job = _Job(secrets.token_hex(8), version(KIT), replace(sweep, threads=threads))
    waiting = iter(chunks)
    finished = as_completed(loop=client.loop)
    pending: dict[Any, range] = {}
    errors: dict[int, KitError] = {}  # by the first run of the chunk
    try:
        while True:
            if not errors:
                capacity = TASKS_PER_THREAD * max(sum(client.nthreads().values()), 1)
                for numbers in islice(waiting, max(capacity - len(pending), 0)):
                    task = partial(_work, job, numbers, points[sweep.rows(numbers)])
                    future = client.submit(task, key=f"sweep-{job.token}-{numbers.start}")
                    pending[future] = numbers
                    finished.add(future)
            # The error to report is the earliest, which is the one that a single machine meets.
            if errors and all(numbers.start > min(errors) for numbers in pending.values()):
                raise errors[min(errors)]
            if not pending:
                return
            future = next(finished)
            outcome = future.result()
            numbers = pending.pop(future)
            future.release()
            if isinstance(outcome, KitError):
                errors[numbers.start] = outcome
            else:
                yield outcome
    except KilledWorker:
        raise KitError(
            "One worker after another died on the same chunk. Look in their logs for the cause, "
            f"such as too little memory or a missing kit. {RESUME}"
        ) from None
    except Exception as error:  # a closed client fails in many ways
        if client.status == "running" and not isinstance(error, CancelledError):
            raise
        raise KitError(
            f"The cluster was closed or lost, or the work was cancelled. Connect again. {RESUME}"
        ) from None
    finally:
        if pending and client.status == "running":
            with suppress(OSError):
                client.cancel(list(pending))


@dataclass(frozen=True)
class _Job:
    """A sweep as it is sent to the workers. Its copies are equal, since they share a token."""

    token: str
    version: str
    sweep: Sweep = field(compare=False)


@lru_cache(CACHED_SWEEPS)
def _first_copy(job: _Job) -> Sweep:
    """Each task brings its own copy of the model, but compiled code is cached for the first."""
    if (here := version(KIT)) != job.version:  # Dask compares only its own packages
        raise KitError(
            f"A worker has version {here} of the kit and you have {job.version}, so their "
            "runs may differ. Install the same version on every machine."
        )
    return job.sweep


def _work(job: _Job, numbers: range, points: NDArray[np.float64]) -> Chunk | KitError:
    try:
        return _first_copy(job).simulate(numbers, points)
    except KitError as error:
        return error  # if it were raised, Dask would log it as a failure of its own
