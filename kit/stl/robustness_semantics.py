"""The robustness semantics of STL (Fainekos and Pappas, 2009; Donzé and Maler, 2010).

It gives a formula a number ρ in place of a truth value: the margin by which it holds or fails.

    ρ(x > y, t)      = x(t) − y(t)
    ρ(!A, t)         = −ρ(A, t)
    ρ(A & B, t)      = min(ρ(A, t), ρ(B, t)),   and for A | B the maximum
    ρ(G[a,b] A, t)   = the minimum of ρ(A, u) over u in [t + a, t + b],   and for F the maximum
    ρ(A U[a,b] B, t) = the maximum over those u of min(ρ(B, u), the minimum of ρ(A, ·) on [t, u))

`offline_monitor.py` works it out.
"""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from kit.expr import Node
from kit.stl.grammar import parse
from kit.stl.offline_monitor import OfflineMonitor
from kit.stl.recording import Signals, record


def robustness(
    formula: str | Node,
    times: ArrayLike,
    signals: Signals,
    *,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
) -> float:
    """Measure by how much a recorded signal satisfies a formula, or violates it.

    Args:
        formula: An STL formula, as text or as `parse` gives it.
        times: When the signals were sampled, in rising order. Nothing is known after the last.
        signals: A dictionary or a DataFrame. Each name has a value for each time, which lasts
            until the next time, or else a single number.
        parameters: Further names that stand for constants. They replace signals of the same name.
        horizon: The time at which an interval with no end stops. Only such an interval needs it.

    Returns:
        The margin at `times[0]`, in the units of the signals. The formula holds if it is positive
        and fails if it is negative. A margin of 0 says nothing either way: ask `holds`.

    >>> robustness("G[0,2] x > 0", [0, 1, 2], {"x": [3, 1, 4]})
    1.0
    """
    formula = parse(formula)
    recording = record(formula, times, signals, parameters, horizon)
    least, most = OfflineMonitor(recording, robust=True).bounds(formula, cell=0)
    if least != most:
        so_far = f"which so far lies between {least:g} and {most:g}"
        raise recording.too_short(f"fix the robustness of `{formula}`, {so_far}")
    return least
