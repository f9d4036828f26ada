"""Whether a signal satisfies a formula, and by what margin."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from kit.errors import DataError
from kit.expr import Node
from kit.stl.grammar import parse
from kit.stl.recording import Recording, Signals, record
from kit.stl.semantics import Semantics


def holds(
    formula: str | Node,
    times: ArrayLike,
    signals: Signals,
    *,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
) -> bool:
    """Whether the formula is true at `times[0]`.

    `signals` gives each name a value for each time, which lasts until the next time, or a single
    number. Nothing is known after `times[-1]`. An interval with no end stops at the time `horizon`.

    >>> holds("(n < 2) U[0,3] (n >= 2)", [0, 2, 5], {"n": [0, 4, 4]})
    True
    """
    formula = parse(formula)
    recording = record(formula, times, signals, parameters, horizon)
    least, most = at_start(formula, recording, robust=False)
    if least != most:
        raise _too_short(recording, f"decide `{formula}`")
    return least > 0


def robustness(
    formula: str | Node,
    times: ArrayLike,
    signals: Signals,
    *,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
) -> float:
    """The margin by which the formula holds, if positive, or fails, if negative.

    A margin of 0 says nothing either way: ask `holds`, which takes the same arguments.

    >>> robustness("G[0,2] x > 0", [0, 1, 2], {"x": [3, 1, 4]})
    1.0
    """
    formula = parse(formula)
    recording = record(formula, times, signals, parameters, horizon)
    least, most = at_start(formula, recording, robust=True)
    if least != most:
        so_far = f"which so far lies between {least:g} and {most:g}"
        raise _too_short(recording, f"fix the robustness of `{formula}`, {so_far}")
    return least


def at_start(formula: Node, recording: Recording, *, robust: bool) -> tuple[float, float]:
    """The least and the most that the formula's value can be when the signal starts."""
    guarded = recording.rounding.guarded(formula)
    least, most = Semantics(recording, robust).value(guarded, 0).values[:, 0] + 0.0  # never −0
    return float(least), float(most)


def _too_short(recording: Recording, aim: str) -> DataError:
    return DataError(
        f"The signal ends at time {recording.end:.15g}, too soon to {aim}. "
        f"Give it up to time {recording.needed:.15g}; if its last values last that long, "
        "repeat them at that time."
    )
