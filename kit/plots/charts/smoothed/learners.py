"""Learners side by side, and one learner's progress as it trains."""

from collections.abc import Sequence

import numpy as np

from kit.plots.charts.chart import LEFT, RIGHT, Chart, figure
from kit.plots.charts.scale import Scale
from kit.plots.charts.smoothed.bands import POINTS, ceiling, layers
from kit.plots.charts.smoothed.slices import Slice
from kit.plots.svg import BLUE, EXACT, FITTED, GREY, RED, Pen, Picture
from kit.smoothed import Dataset, Prediction, Reference, Surface

TITLES = {
    "ep": "Full GP, by EP",
    "svgp": "Sparse variational GP",
    "bnn": "Bayesian neural network",
    "svi-gp": "SVI-GP, in GPyTorch",
    "svi-bnn": "SVI-BNN, in Pyro",
    "plain": "The paper's recipe",
}
GAP, MOST_WHISKERS = 30, 60


def side_by_side(
    surfaces: Sequence[Surface],
    line: Slice,
    truth: Reference | None = None,
    *,
    level: float = 0.95,
    dots: bool = False,
) -> Picture:
    """Each fit along `line`. Below, its errors at points of the truth, wherever those lie."""
    data = surfaces[0].data if dots else None
    guesses = [surface.predict(line.grid(POINTS), level=level) for surface in surfaces]
    on_line = line.through(truth)
    up, pitch = Scale(0, ceiling(guesses, on_line, data)), (RIGHT - LEFT + GAP) / len(surfaces)
    charts = []
    for k, (surface, guess) in enumerate(zip(surfaces, guesses, strict=True)):
        box = {"left": LEFT + k * pitch, "top": 32, "width": pitch - GAP, "height": 190}
        charts.append(chart := Chart(line.scales[0], up, **box))
        chart.frame(None if truth else line.axes[0], None if k else "probability")
        chart.heading(TITLES[surface.method])
        layers(chart, guess, on_line, data)
    if truth:
        charts += _errors(surfaces, charts, line.axes[0], truth, level)
    return figure(charts, f"{', '.join(surface.method for surface in surfaces)} against {line}")


def _errors(
    surfaces: Sequence[Surface], above: Sequence[Chart], name: str, truth: Reference, level: float
) -> list[Chart]:
    count = len(truth.points)
    some = np.linspace(0, count - 1, min(count, MOST_WHISKERS)).round().astype(int)
    points, p = truth.points[some], truth.probability[some]
    guesses = [surface.predict(points, level=level) for surface in surfaces]
    errors = np.array([[guess.mean - p, guess.lower - p, guess.upper - p] for guess in guesses])
    x, reach = points[:, surfaces[0].data.names.index(name)], 1.05 * abs(errors).max() or 1
    charts = []
    for error, over in zip(errors, above, strict=True):
        box = {"left": over.left, "top": over.bottom + 22, "width": over.width, "height": 140}
        charts.append(chart := Chart(over.across, Scale(-reach, reach), **box))
        chart.frame(name, "fit minus truth" if over is above[0] else None)
        rows, missed = np.vstack([x, error]), (error[1] > 0) | (error[2] < 0)
        chart.intervals(rows[:, ~missed], Pen(BLUE, 0.8))
        chart.intervals(rows[:, missed], Pen(RED, 2.2), "misses")
        chart.level(0, EXACT, "exact")
    return charts


def training(
    objectives: Sequence[float],
    guesses: Sequence[Prediction],
    step: int,
    line: Slice,
    data: Dataset,
    truth: Reference | None = None,
    *,
    objective: str = "ELBO",
) -> Picture:
    """The objective at every step so far, beside the fit along `line` at one of those steps."""
    steps = np.arange(len(objectives))
    across = Scale(0, max(len(steps) - 1, 1), whole=True)
    left = Chart(across, Scale.around([min(objectives) - 0.5, max(objectives) + 0.5]), width=200)
    left.frame("step", objective)
    left.curve(steps, objectives, Pen(GREY, 1.5))
    left.curve(steps[: step + 1], objectives[: step + 1], FITTED)
    left.dots([step], [objectives[step]], BLUE, 10)

    on_line, edge = line.through(truth), left.right + LEFT + 12
    top = ceiling([guesses[step], guesses[-1]], on_line, data)
    right = Chart(line.scales[0], Scale(0, top), left=edge, width=RIGHT - edge)
    right.frame(line.axes[0], "probability")
    layers(right, guesses[step], on_line, data)
    description = f"The {objective} in training, and the fit against {line} at step {step}"
    return figure([left, right], description)
