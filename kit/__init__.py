"""Uncertainty Kit: model, ask, check, repair.

    catalog                 the course's examples
    bayesnet                belief networks
    dtmc, repair            Markov chains, PCTL, model repair and data repair
    ctmc, stl               reaction networks and signal temporal logic
    statistical, smoothed   statistical and smoothed model checking
    plots, widgets          pictures, still and live
    exercises               the lessons' checks, hints and solutions

Each part is imported when it is first used, so `import kit` is quick.
"""

import sys
from importlib import import_module
from typing import Any

from kit import interrupts, writing
from kit.errors import KitError
from kit.formats import load, load_cases, load_signal, load_traces, parse_prism, save

__all__ = [
    "KitError",
    "explore",
    "load",
    "load_cases",
    "load_signal",
    "load_traces",
    "parse_prism",
    "save",
]

_PARTS = (
    "bayesnet",
    "catalog",
    "ctmc",
    "dtmc",
    "exercises",
    "plots",
    "repair",
    "smoothed",
    "statistical",
    "stl",
    "widgets",
)

interrupts.defer_during_imports()
writing.limit_temporary_names()


def explore(model: Any) -> Any:
    """The widget for a model, its file, or anything else that the `load` functions give."""
    from kit.widgets.explore import widget_for

    return widget_for(model)


def __getattr__(name: str) -> Any:
    if name in _PARTS or f"kit.{name}" in sys.modules:  # as after an interrupted `import kit`
        return import_module(f"kit.{name}")
    raise AttributeError(f"module 'kit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PARTS]
