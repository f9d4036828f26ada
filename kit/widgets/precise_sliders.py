"""Sliders that keep a value which lies between two steps.

The browser rounds any value to a whole step, and sends that back as if the slider had been moved.
That would redraw the picture for nothing, and a rounded repair can fail its bound.
"""

import math
from typing import Any

from ipywidgets import FloatLogSlider, FloatSlider

HALF_STEP = 0.51  # of a step: the most that rounding moves a value, with a little to spare


class Slider(FloatSlider):
    def set_state(self, state: dict[str, Any]) -> None:
        if abs(state.get("value", math.inf) - self.value) > HALF_STEP * self.step:
            super().set_state(state)


class LogSlider(FloatLogSlider):
    def set_state(self, state: dict[str, Any]) -> None:
        if abs(math.log10(state.get("value", math.inf) / self.value)) > HALF_STEP * self.step:
            super().set_state(state)
