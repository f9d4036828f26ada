"""A satisfaction function of one parameter, as a plotly chart."""

from html import escape
from typing import Any

import numpy as np

from kit.errors import ArgumentError, listing
from kit.plots.charts.smoothed.bands import known, some_points
from kit.plots.charts.smoothed.slices import scale_of
from kit.plots.svg import BLUE, GREY, ORANGE
from kit.smoothed import Surface
from kit.smoothed.synthesis.requirement import require_surface

# plotly cannot follow the notebook's theme, so its text is a grey that reads on both.
TEXT, GRID, BAND = "#80858e", "rgba(138, 143, 152, 0.25)", "rgba(59, 138, 217, 0.38)"
POINTS = 300  # along the curve


def satisfaction_curve(surface: Surface, *, exact: Any = None, level: float = 0.95) -> Any:
    """Draw a surface of one parameter and its band over the data, to zoom and hover in.

    Args:
        surface: The result of `smoothed.fit`, for one parameter.
        exact: The true function, as a pair (values, probabilities) or a configuration's `truth()`.
        level: The probability that the band holds, from 0 to 1.

    Returns:
        A plotly `Figure`.

    >>> from kit import smoothed
    >>> data = smoothed.Dataset(["k"], [0, 1, 2], successes=[1, 5, 9], runs=10)
    >>> [trace.name for trace in satisfaction_curve(smoothed.fit(data, rng=1)).data]
    ['Each point', '95% credible band', 'Smoothed']
    """
    import plotly.graph_objects as go

    require_surface(surface)
    data = surface.data
    if len(data.names) != 1:
        raise ArgumentError(
            f"A curve shows one parameter, and this surface has {listing(data.names)}. "
            "Use its predict method along a line of your choice."
        )
    (name,) = data.names
    scale = scale_of(data, name)
    x = scale.spread(POINTS)
    guess = surface.predict(data.ranges[name].snapped(x), level=level)
    (places,), frequencies = some_points(data, [name])

    figure = go.Figure()
    figure.add_scatter(
        name="Each point",
        x=places,
        y=frequencies,
        mode="markers",
        marker={"color": ORANGE, "size": 4, "opacity": 0.55},
    )
    figure.add_scatter(
        name=f"{100 * level:g}% credible band",
        x=np.r_[x, x[::-1]],
        y=np.r_[guess.upper, guess.lower[::-1]],
        mode="none",
        fill="toself",
        fillcolor=BAND,
        hoverinfo="skip",
    )
    figure.add_scatter(name="Smoothed", x=x, y=guess.mean, line={"color": BLUE, "width": 2})
    if (truth := known(exact, [name])) is not None:
        marker = {"color": TEXT, "size": 8, "symbol": "diamond"}
        figure.add_scatter(
            name="Exact",
            x=truth.points[:, 0].tolist(),
            y=truth.probability.tolist(),
            mode="markers",
            marker=marker,
        )

    axis = {"gridcolor": GRID, "zerolinecolor": GREY, "automargin": True, "hoverformat": ".4~g"}
    figure.update_xaxes(type="log" if scale.logarithmic else "linear")
    return figure.update_layout(
        template="none",
        height=420,
        margin={"l": 60, "r": 20, "t": 60, "b": 50},
        font={"color": TEXT, "size": 14},
        paper_bgcolor="rgba(0, 0, 0, 0)",
        plot_bgcolor="rgba(0, 0, 0, 0)",
        legend={"orientation": "h", "y": 1.0, "yanchor": "bottom", "traceorder": "reversed"},
        modebar={
            "bgcolor": "rgba(0, 0, 0, 0)",
            "color": GREY,
            "activecolor": BLUE,
            "remove": "sendChartToCloud",
        },
        xaxis={**axis, "title": escape(name, quote=False).replace("$", "&#36;"), "zeroline": False},
        yaxis={**axis, "title": "probability that the property holds"},
    )
