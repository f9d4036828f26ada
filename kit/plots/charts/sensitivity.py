"""A posterior as a function of one table entry."""

import numpy as np

from kit import arguments
from kit.bayesnet.sensitivity import Sensitivity
from kit.errors import ArgumentError
from kit.plots.charts.chart import Chart, figure
from kit.plots.charts.scale import Scale
from kit.plots.svg import BOUND, FITTED, INK, ORANGE, PAPER, Picture, tag

RING = {"r": 7, "stroke": INK, "stroke_width": 2, "style": f"fill: {PAPER}"}
DOT = {"r": 5, "fill": ORANGE}


def sensitivity_curve(
    entry: Sensitivity, *, value: float | None = None, bound: float | None = None
) -> Picture:
    """Draw the posterior against the entry, marking its present value, another and a bound."""
    if not isinstance(entry, Sensitivity):
        raise ArgumentError(
            f"Give one entry of a sensitivity analysis, not a {type(entry).__name__}."
        )
    for what, given in ("value", value), ("bound", bound):
        if given is not None and not 0 <= arguments.number(given, what) <= 1:
            raise ArgumentError(f"{what} must be a probability, from 0 to 1, not {given!r}.")
    ends = np.geomspace(1e-9, 0.01, 40)  # these curves often turn sharply near 0 or 1
    t = np.concatenate([ends, np.linspace(0.01, 0.99, 197), 1 - ends[::-1]])
    posterior = entry.lines.posterior(t)
    chart = Chart(Scale(0, 1), Scale(0, min(1, 1.1 * max(posterior.max(), bound or 0)) or 1))
    chart.frame(entry.name, "posterior")
    chart.curve(t, posterior, FITTED)
    if bound is not None:
        chart.level(bound, BOUND, f"the bound, {bound:g}")
    for name, at, style in ("in the network", entry.value, RING), ("your value", value, DOT):
        if at is not None and not np.isnan(height := entry.posterior(at)):
            spot = tag("circle", cx=chart.x(at), cy=chart.y(height), **style)
            chart.add(spot, name, tag("circle", **style))
    return figure([chart], f"The posterior as {entry.name} goes from 0 to 1")
