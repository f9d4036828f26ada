"""Kinds of trace as bars, each split into the traces that are kept and those that are dropped."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kit.plots import svg
from kit.plots.charts.chart import WIDTH
from kit.plots.svg import BLUE, GREY, ORANGE, Markup, Picture, tag, text
from kit.repair.data.result import Census, route

ROW, TOP = 28, 28
NAMES, BARS = 260, 190  # widths
KEPT, DROPPED, LOCK = 535, 620, 632  # where the columns stand


def kinds_chart(census: Census, shown: Sequence[int], selected: int) -> Picture:
    """A row for each kind in `shown`, which can be clicked, and one for all the others."""
    kept, rest = census.copies - census.drop, np.ones(len(census.copies), dtype=bool)
    rest[list(shown)] = False
    scale = BARS / census.copies[list(shown)].max()
    heading: dict[str, Any] = {"font_weight": 600}
    parts = [
        text("Kind of trace", 8, 10, anchor="start", **heading),
    ]
    for words, right, colour in ("Kept", KEPT, BLUE), ("Dropped", DROPPED, ORANGE):
        width = svg.text_width(words, bold=True) - 4
        parts.append(text(words, right, 10, anchor="end", **heading))
        parts.append(tag("rect", x=right - width, y=20, width=width, height=4, fill=colour))
    for i, k in enumerate(shown):
        y, name = TOP + i * ROW, route(census.kinds[k], 40)
        shade = 0.2 if k == selected else 0
        row = [
            tag(
                "rect",
                x=1,
                y=y,
                width=LOCK - 8,
                height=ROW - 2,
                rx=4,
                fill=GREY,
                fill_opacity=shade,
            ),
            tag("title", name),
            text(fitted(census, k), 8, y + 13, anchor="start"),
            *_bar(kept[k], census.drop[k], scale, y),
        ]
        parts.append(svg.button("g", ["select", int(k)], *row, aria_pressed=_flag(k == selected)))
        parts.append(_lock(census, k, name, y))
    y = TOP + len(shown) * ROW
    if rest.any():
        others = f"{rest.sum():,} other kind{'s' * int(rest.sum() > 1)}"
        parts.append(text(others, 8, y + 13, anchor="start", font_style="italic"))
        parts += _bar(kept[rest].sum(), census.drop[rest].sum(), 0, y)
    words = f"{kept.sum():,.0f} traces kept and {census.drop.sum():,.0f} dropped, by kind"
    return svg.picture(parts, WIDTH, y + ROW * bool(rest.any()) + 4, words)


def _bar(kept: float, dropped: float, scale: float, y: float) -> list[Markup]:
    left, frame = NAMES + 14, {"y": y + 5, "height": ROW - 12}
    return [
        tag("rect", x=left, width=kept * scale, fill=BLUE, **frame),
        tag("rect", x=left + kept * scale, width=dropped * scale, fill=ORANGE, **frame),
        text(f"{kept:,.0f}", KEPT, y + 13, anchor="end"),
        text(f"{dropped:,.0f}", DROPPED, y + 13, anchor="end", opacity=1 if dropped else 0.6),
    ]


def _lock(census: Census, k: int, name: str, y: float) -> Markup:
    whole = census.protected[k] == census.copies[k]
    words = "Protected" if whole else f"{census.protected[k]:,.0f} safe"
    frame = {"x": LOCK, "y": y + 1, "width": WIDTH - LOCK - 2, "height": ROW - 4, "rx": 4}
    return svg.button(
        "g",
        ["protect", int(k)],
        tag("rect", fill=BLUE, fill_opacity=0.3 if whole else 0, stroke=GREY, **frame),
        text(
            words if census.protected[k] else "Protect",
            (LOCK + WIDTH - 2) / 2,
            y + 13,
            font_size=12,
        ),
        aria_pressed=_flag(whole),
        aria_label=f"Protect {name}",
    )


def fitted(census: Census, k: int) -> str:
    """As much of both ends of a trace as there is room for."""
    trace = census.kinds[k]
    for most in (13, 11, 9, 7, 5, 3, 2):
        if svg.text_width(words := route(trace, most)) <= NAMES:
            return words
    return svg.shortened(words, NAMES)


def _flag(value: object) -> str:
    return "true" if value else "false"
