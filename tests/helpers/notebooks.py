"""Reading the lessons, and the predictions and exercises that go with them."""

import json
import re
from importlib import import_module

from kit.exercises import Exercise, Prediction
from kit.shipped import LESSONS

NOTEBOOKS = {path.name[:2]: path for path in sorted(LESSONS.glob("*.ipynb"))}


def cells(lesson):
    return json.loads(NOTEBOOKS[lesson].read_text(encoding="utf-8"))["cells"]


def sources(lesson, *kinds):
    return ["".join(cell["source"]) for cell in cells(lesson) if cell["cell_type"] in kinds]


def tasks(lesson, kind):
    module = import_module(f"kit.exercises.lesson{lesson}")
    return {name: task for name, task in vars(module).items() if isinstance(task, kind)}


def run(lesson):
    """The names that a lesson has defined by its end."""
    exec("\n".join(sources(lesson, "code")), names := {})
    return names


def text_of(lesson):
    """Its prose, with the reasons that its predictions and solutions give."""
    reasons = (task.why for task in tasks(lesson, Exercise | Prediction).values())
    return " ".join(" ".join([*sources(lesson, "markdown"), *reasons]).split())


def row(values):
    """Numbers as they stand in a table of a lesson."""
    return "| " + " | ".join(f"{value:.3f}" for value in values) + " |"


def to(decimals, *values):
    return [f"{value:.{decimals}f}" for value in values]


def require_figures(lesson, figures, answers, given=()):
    """The lesson quotes each of `figures`, has no other decimal but those `given`, and has these
    `answers` to its predictions. Its hints and reasons count as part of it.
    """
    assert {name: guess.answer for name, guess in tasks(lesson, Prediction).items()} == answers
    hints = (hint for exercise in tasks(lesson, Exercise).values() for hint in exercise.hints)
    text = " ".join(" ".join([text_of(lesson), *hints]).split())
    assert [figure for figure in figures if figure not in text] == []
    decimals = re.compile(r"\d+\.\d+").findall
    assert set(decimals(text)) - set(decimals(" ".join([*figures, *given]))) == set()
