"""Making an interrupt wait for work that cannot be left half done.

Python raises KeyboardInterrupt between any two steps of the main thread. That leaves a library
that was being imported, such as torch, broken until the kernel restarts, and compiled code that
calls back into Python may swallow the exception or turn it into another.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` wraps this, and is far slower
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from threading import current_thread, main_thread
from types import FrameType
from typing import Any


@contextmanager
def deferred() -> Iterator[None]:
    """An interrupt that comes during this block is handled at its end."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or current_thread() is not main_thread():
        yield  # no interrupt is raised here
        return
    waiting, interrupted = True, False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        if not waiting:  # a handler that was set during the block has passed the signal on
            handler(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is note:
            signal.signal(signal.SIGINT, handler)
        waiting = False
        if interrupted:
            handler(signal.SIGINT, sys._getframe())


def defer_during_imports() -> None:
    """From now on, defer interrupts while any import that the kit causes is under way.

    Libraries import their own parts as late as the middle of a fit, so no list of places would do.
    Python has no public hook round a whole import, but each goes through `_find_and_load`.
    """
    machinery: Any = import_module("importlib._bootstrap")
    original = machinery._find_and_load

    def find_and_load(name: str, *rest: Any, **options: Any) -> Any:
        with deferred() if _is_ours(name) or _called_by_us() else nullcontext():
            return original(name, *rest, **options)

    # Warnings and tracebacks pass over importlib's frames, by their file name, to the importer's.
    file = original.__code__.co_filename
    find_and_load.__code__ = find_and_load.__code__.replace(co_filename=file)
    machinery._find_and_load = find_and_load


def _is_ours(module: object) -> bool:
    return str(module).partition(".")[0] == "kit"


def _called_by_us() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals() and _is_ours(frame.f_globals.get("__name__")):
            return True
        frame = frame.f_back
    return False
