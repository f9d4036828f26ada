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

IN_FLIGHT = 2  # chunks for each of the cluster's threads: one at work, and one at hand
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


def spread(
    client: Any, sweep: Sweep, points: NDArray[np.float64], cuts: Iterable[range]
) -> Generator[Chunk, None, None]:
    """Each chunk as it is finished. Closing this generator cancels the rest."""
    from distributed import KilledWorker, as_completed

    # Dask already runs a chunk on each core.
    parcel = _Parcel(secrets.token_hex(8), version(KIT), replace(sweep, threads=sweep.threads or 1))
    waiting, finished = iter(cuts), as_completed(loop=client.loop)
    flying: dict[Any, range] = {}
    faults: dict[int, KitError] = {}
    try:
        while True:
            if not faults:
                room = IN_FLIGHT * max(sum(client.nthreads().values()), 1) - len(flying)
                for numbers in islice(waiting, max(room, 0)):
                    task = partial(_work, parcel, numbers, points[sweep.rows(numbers)])
                    future = client.submit(task, key=f"sweep-{parcel.token}-{numbers.start}")
                    flying[future] = numbers
                    finished.add(future)
            # The fault to report is the earliest, which is the one that a single machine meets.
            if faults and all(numbers.start > min(faults) for numbers in flying.values()):
                raise faults[min(faults)]
            if not flying:
                return
            outcome = (future := next(finished)).result()
            numbers = flying.pop(future)
            future.release()
            if isinstance(outcome, KitError):
                faults[numbers.start] = outcome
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
        if flying and client.status == "running":
            with suppress(OSError):
                client.cancel(list(flying))


@dataclass(frozen=True)
class _Parcel:
    token: str
    version: str
    sweep: Sweep = field(compare=False)


@lru_cache(8)
def _first_copy(parcel: _Parcel) -> Sweep:
    """Each task brings its own copy of the model, but the simulator knows only the one it met."""
    if (here := version(KIT)) != parcel.version:  # Dask compares only its own packages
        raise KitError(
            f"A worker has version {here} of the kit and you have {parcel.version}, so their "
            "runs may differ. Install the same version on every machine."
        )
    return parcel.sweep


def _work(parcel: _Parcel, numbers: range, points: NDArray[np.float64]) -> Chunk | KitError:
    try:
        return _first_copy(parcel).simulate(numbers, points)
    except KitError as error:
        return error  # if it were raised, Dask would log it as a failure of its own
