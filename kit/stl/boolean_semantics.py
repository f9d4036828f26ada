"""The Boolean semantics of STL (Maler and Nickovic, 2004): whether a signal satisfies a formula.

    x > y        holds at t   if x(t) > y(t)
    F[a,b] A     holds at t   if A holds at some time in [t + a, t + b]
    G[a,b] A     holds at t   if A holds at every time in [t + a, t + b]
    A U[a,b] B   holds at t   if B holds at some time u in [t + a, t + b], and A throughout [t, u)

`textbook.py` follows this definition word for word, and `offline_monitor.py` works it out quickly.
"""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from kit.expr import Node
from kit.stl.grammar import parse
from kit.stl.offline_monitor import OfflineMonitor
from kit.stl.recording import Signals, record


def holds(
    formula: str | Node,
    times: ArrayLike,
    signals: Signals,
    *,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
) -> bool:
    """Decide whether a recorded signal satisfies a formula.

    Args:
        formula: An STL formula, as text or as `parse` gives it.
        times: When the signals were sampled, in rising order. Nothing is known after the last.
        signals: A dictionary or a DataFrame. Each name has a value for each time, which lasts
            until the next time, or else a single number.
        parameters: Further names that stand for constants. They replace signals of the same name.
        horizon: The time at which an interval with no end stops. Only such an interval needs it.

    Returns:
        Whether the formula is true at `times[0]`. If the signal is too short to tell, that is an
        error which says how long it must be.

    >>> holds("(n < 2) U[0,3] (n >= 2)", [0, 2, 5], {"n": [0, 4, 4]})
    True
    """
    formula = parse(formula)
    recording = record(formula, times, signals, parameters, horizon)
    least, most = OfflineMonitor(recording, robust=False).bounds(formula, cell=0)
    if least != most:
        raise recording.too_short(f"decide `{formula}`")
    return least > 0
