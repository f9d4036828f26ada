"""The progress bar that long work shows."""

import sys
import threading
from collections.abc import Collection, Iterable
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from kit import interrupts

T = TypeVar("T")

OVERHEAD = 10_000  # any step of a chain takes as long as this many transitions
LONG_WORK = 1e9  # transitions, which take a second or more
QUIET = ContextVar("quiet", default=False)  # set by a caller that shows progress of its own


def bar(*items: Any, unit: str, **options: Any) -> Any:
    """A tqdm bar that appears after two seconds, and goes when the work is done."""
    # A notebook paints the error stream red, and keeps the paint when the bar has gone.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    style = {"delay": 2, "leave": False, "miniters": 0, "unit_scale": True, "file": stream}
    return _bar_class()(*items, unit=f" {unit}", **style | {"disable": QUIET.get()} | options)


@cache
def _bar_class() -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # no thread of its own
        # An interrupt in these would leave half a bar, or a lock that other threads wait for.
        __init__ = interrupts.deferred()(tqdm.__init__)
        refresh = interrupts.deferred()(tqdm.refresh)

    Bar.set_lock(threading.RLock())  # tqdm's is two locks, and an interrupt can fall between them
    return Bar


def steps(items: Collection[T], transitions: int) -> Iterable[T]:
    """The items, with a bar if taking a step over so many transitions for each would be long."""
    work = len(items) * (transitions + OVERHEAD)
    return items if work < LONG_WORK else bar(items, unit="steps")
