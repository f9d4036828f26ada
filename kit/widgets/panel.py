"""What every widget is made of: controls, a picture and a line or two of text."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import anywidget
import traitlets
from ipywidgets import HTML, Button, Checkbox, Dropdown, HBox, Text, VBox, Widget

from kit import progress
from kit.errors import KitError
from kit.plots.charts.scale import Scale
from kit.plots.svg import Markup, Picture, tag
from kit.widgets.rounding import LogSlider, Slider

HERE = Path(__file__).parent
SCRIPTS = "viewport.js", "keyboard.js", "canvas.js"
PAGE = 1100, 900  # a network wider or taller than this gets a window to zoom and pan in
MOST_SLIDERS = 12  # that a widget makes without being asked
NOT_TEX = "tex2jax_ignore mathjax_ignore"  # so that a $ in a name is only a $

Action = Callable[[], None]
Control = TypeVar("Control", bound=Widget)


class Canvas(anywidget.AnyWidget):
    """Shows SVG, or HTML, that `plots.svg` has written."""

    _esm = "".join((HERE / script).read_text(encoding="utf-8") for script in SCRIPTS)
    _css = (HERE / "canvas.css").read_text(encoding="utf-8")
    svg = traitlets.Unicode().tag(sync=True)
    zoomable = traitlets.Bool().tag(sync=True)


class Panel(VBox):
    """A subclass makes its controls and defines `draw`. Mistakes in its arguments raise at once."""

    _deaf = False

    def __init__(self, controls: Sequence[Widget]) -> None:
        self.canvas, self.detail = Canvas().add_class("kit-picture"), Canvas()
        self.status = HTML().add_class("kit-status")
        bar = HTML(tag("progress", aria_label="Working")).add_class("kit-progress")
        super().__init__(
            [HBox(controls).add_class("kit-row"), bar, *self.arrange()],
            _dom_classes=["kit-panel", f"kit-{type(self).__name__}", *NOT_TEX.split()],
        )
        self.refresh()

    def arrange(self) -> list[Widget]:
        """What goes below the controls."""
        return [self.canvas, self.status, self.detail]

    def draw(self) -> tuple[Picture, str]:
        """The picture and the text that the controls now call for. More may go in `detail`."""
        raise NotImplementedError

    def refresh(self) -> None:
        picture, words = self.draw()
        self.remove_class("kit-mistaken")
        large = any(map(operator.gt, picture.size, PAGE))
        self.canvas.zoomable = large and "data-variable=" in picture.svg
        self.canvas.svg = picture.svg
        self.say(words)

    def say(self, words: str) -> None:
        self.text, self.status.value = words, escape(words)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error in the widget, since a notebook hides those raised in callbacks."""
        try:
            yield
        except KitError as error:
            self.say(f"⚠ {error}")
        except KeyboardInterrupt:
            self.say("⚠ Interrupted. Use a control to go on.")
            raise
        except Exception as error:
            self.say(f"⚠ {type(error).__name__}: {error}")
            raise  # JupyterLab's log console gets the traceback

    @contextmanager
    def job(self, words: str = "") -> Iterator[None]:
        """Show the progress bar during long work, with any `words` that say what it is."""
        if words:
            self.say(words)
        with self._wearing("kit-job"):
            yield

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Controls that are set in here do not set off their actions."""
        before, self._deaf = self._deaf, True
        try:
            yield
        finally:
            self._deaf = before

    def slider(
        self,
        name: str,
        value: float,
        low: float,
        high: float,
        *,
        whole: bool = False,
        steps: int = 100,
    ) -> Slider:
        """A slider that moves by a power of ten, in at least so many `steps`."""
        digits = 0 if whole else -math.floor(math.log10((high - low) / steps or 1))
        shown = f".{max(digits, 0)}f" if abs(digits) <= 5 else ".2e"
        slider = Slider(value, min=low, max=high, step=10.0**-digits, readout_format=shown)
        return self.watch(name, slider)

    def dial(self, name: str, scale: Scale, value: float | None, steps: int = 50) -> Slider:
        """A slider that moves evenly along an axis. Without a `value` it starts in the middle."""
        kind = LogSlider if scale.logarithmic else Slider
        low, high = (math.log10(x) if scale.logarithmic else x for x in (scale.low, scale.high))
        start = float(scale.value(0.5)) if value is None else value
        dial = kind(start, min=low, max=high, step=(high - low) / steps, readout_format=".3g")
        return self.watch(name, dial)

    def checkbox(self, words: str, value: bool) -> Checkbox:
        return self.watch(words, Checkbox(bool(value), indent=False))

    def menu(
        self, name: str, choices: Mapping[str, Any], value: Any, action: Action | None = None
    ) -> Dropdown:
        return self.watch(name, Dropdown(options=choices, value=value), action)

    def formula_box(self, name: str, formula: str) -> Text:
        return self.watch(name, Text(formula, continuous_update=False).add_class("kit-code"))

    def example_menu(self, examples: Sequence[str], box: Text) -> Dropdown:
        """A menu that fills the box, and shows an example for as long as the box holds it."""

        def chosen() -> None:
            box.value = menu.value or box.value

        def follow(_change: object = None) -> None:
            with self.quietly():
                menu.value = box.value if box.value in examples else ""

        menu = self.menu("Examples", {"choose …": ""} | {e: e for e in examples}, "", chosen)
        box.observe(follow, names="value")
        follow()
        return menu

    def button(self, words: str, action: Action) -> Button:
        button = Button(description=words)
        button.on_click(lambda _button: self._answer(action))
        return button

    def watch(self, name: str, control: Control, action: Action | None = None) -> Control:
        """Label a control, and redraw, or else call `action`, when its value changes."""

        def changed() -> None:
            try:
                (action or self.refresh)()
            except (Exception, KeyboardInterrupt):
                self.add_class("kit-mistaken")  # fade a picture that no longer fits the controls
                raise

        control.description = name
        if {"$", "\\"} & set(name):  # JupyterLab typesets a label, whatever is around it
            control.description_allow_html = True
            control.description = tag("span", name, class_=NOT_TEX)
        control.observe(lambda _: None if self._deaf else self._answer(changed), names="value")
        return control

    def listen(self, canvas: Canvas, action: Callable[..., None]) -> None:
        """Call `action` with the key of whichever part of the canvas is clicked or changed."""
        canvas.on_msg(lambda _canvas, key, _buffers: self._answer(lambda: action(*key)))

    def _answer(self, action: Action) -> None:
        """Every control comes through here. If it keeps the user waiting, the bar appears."""
        token = progress.QUIET.set(True)  # a bar that is printed would go to the log console
        try:
            with self._wearing("kit-busy"), self.reporting():
                action()
        finally:
            progress.QUIET.reset(token)

    @contextmanager
    def _wearing(self, name: str) -> Iterator[None]:
        already = name in self._dom_classes
        self.add_class(name)
        try:
            yield
        finally:
            if not already:
                self.remove_class(name)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Where there is no kernel, as on an exported page, the present picture stands in."""
        words = tag("p", self.text, style="white-space: pre-line")
        parts = Markup(self.canvas.svg), words, Markup(self.detail.svg)
        page = tag("div", *parts, class_=NOT_TEX, style="overflow: auto")
        still = {"text/html": str(page), "image/svg+xml": self.canvas.svg, "text/plain": self.text}
        return super()._repr_mimebundle_(**options) | still


def range_around(value: float) -> tuple[float, float]:
    """Ends for a slider that was given none: 0 and four times the value."""
    return (min(4 * value, 0.0), max(4 * value, 0.0)) if value else (0.0, 1.0)
