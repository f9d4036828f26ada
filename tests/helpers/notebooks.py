"""Reading the lessons, and the predictions and exercises that go with them."""

import json
import re
from functools import cache
from importlib import import_module

from kit.exercises import Exercise, Prediction
from kit.shipped import LESSONS

NOTEBOOKS = {path.name[:2]: path for path in sorted(LESSONS.glob("*.ipynb"))}
# A minus sign belongs to a number unless it follows something that it could be subtracted from.
NUMBER = re.compile(r"(?:(?<![\w)}])-)?\d+(?:,\d{3})*(?:\.\d+)?")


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


def numbers_in(text):
    """The numbers as they are written, whole: "0.25" is not found in "0.251"."""
    return NUMBER.findall(text.replace("{,}", ",").replace("−", "-"))


@cache
def paragraphs(lesson):
    """The numbers of each paragraph, table, hint and reason in a lesson."""
    prose = [part for cell in sources(lesson, "markdown") for part in cell.split("\n\n")]
    reasons = [task.why for task in tasks(lesson, Exercise | Prediction).values()]
    hints = [hint for exercise in tasks(lesson, Exercise).values() for hint in exercise.hints]
    return [numbers_in(text) for text in (*prose, *reasons, *hints)]


def quotes(lesson, figure):
    """Whether one paragraph has all the numbers of `figure`, in that order. Words are free."""
    wanted = numbers_in(figure)
    assert wanted, f"{figure!r} has no number in it"
    for paragraph in paragraphs(lesson):
        remaining = iter(paragraph)
        if all(number in remaining for number in wanted):
            return True
    return False


def require_figures(lesson, figures, answers=None, given=()):
    """The lesson quotes each of `figures`, has no other decimal but those `given`, and has these
    `answers` to its predictions, unless they are None. Its hints and reasons count as part of it.
    """
    if answers is not None:
        assert {name: guess.answer for name, guess in tasks(lesson, Prediction).items()} == answers
    missing = [figure for figure in figures if not quotes(lesson, figure)]
    known = set(numbers_in(" ".join([*figures, *given])))
    decimals = {number for numbers in paragraphs(lesson) for number in numbers if "." in number}
    unchecked = sorted(decimals - known)
    assert not missing + unchecked, f"Not quoted: {missing}. Quoted, but not checked: {unchecked}."
