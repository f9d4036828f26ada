"""Predictions and exercises. Neither raises, so Run All works whatever the answers are."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from inspect import cleandoc
from textwrap import dedent
from typing import Any, Literal

from kit.errors import KitError
from kit.plots.svg import GREY, RED, TEAL

Status = Literal["not tried", "committed", "wrong", "passed"]
Judge = Callable[[Any], str | None]  # says what is wrong with an answer, or None if it is right


class NotTried(Exception):
    """The answer still holds the `...` that it came with."""


def require_tried(answer: object) -> None:
    if answer is ...:
        raise NotTried
    if isinstance(answer, Mapping | list | tuple | set):
        for part in answer.values() if isinstance(answer, Mapping) else answer:
            require_tried(part)


@dataclass(frozen=True, repr=False)
class Feedback:
    """What a learner is told after a prediction or a check.

    Attributes:
        status: "not tried", "committed" (for a prediction), "wrong" or "passed".
        message: The reply, as plain text.
        folds: Sections that a notebook shows closed, each inside the one before. Each is a title
            and some Markdown.

    >>> Feedback("wrong", "That is too high.", [("Hint 1", "Count the paths.")])
    That is too high.
    """

    status: Status
    message: str
    folds: Sequence[tuple[str, str]] = ()

    def __repr__(self) -> str:
        return self.message

    def _repr_markdown_(self) -> str:
        words = re.sub("`([^`]+)`", r"<code>\1</code>", escape(" ".join(self.message.split())))
        opened = "".join(
            f'<details><summary style="cursor: pointer">{title}</summary>\n\n{text}\n\n'
            for title, text in self.folds
        )
        colour = {"passed": TEAL, "wrong": RED}.get(self.status, GREY)
        return (
            f'<div style="border-left: 4px solid {colour}; padding: 2px 12px">'
            f'<div class="tex2jax_ignore mathjax_ignore">{words}</div>'
            f"{opened}{'</details>' * len(self.folds)}</div>"
        )


class Prediction:
    """A question with a few choices. The answer is given only once a choice has been made.

    Args:
        answer: The right choice.
        why: The explanation that goes with it, in Markdown.
        choices: What the learner may choose from.

    >>> Prediction("up", why="A call is evidence of the alarm.").predict()
    Not tried yet. In the brackets, put one of `"down"`, `"same"`, `"up"`.
    """

    def __init__(
        self, answer: str, why: str, choices: Sequence[str] = ("down", "same", "up")
    ) -> None:
        self.answer = answer
        self.why = cleandoc(why)
        self.choices = choices
        self.committed: str | None = None

    def predict(self, choice: object = ...) -> Feedback:
        """Commit to a choice. The first one stands until the kernel is restarted.

        Args:
            choice: One of the choices, in any letter case. `...` means that there is none yet.

        Returns:
            Feedback, with the answer and its explanation folded away inside it.

        >>> Prediction("up", why="A call is evidence of the alarm.").predict("Down")
        You predicted “down”. Test it below before you look.
        """
        by_spelling = {option.casefold(): option for option in self.choices}
        chosen = by_spelling.get(str(choice).strip().casefold())
        if chosen is None:
            options = ", ".join(f'`"{option}"`' for option in self.choices)
            lead = "Not tried yet." if choice is ... else f"{choice!r:.60} is not a choice."
            return Feedback("not tried", f"{lead} In the brackets, put one of {options}.")
        self.committed = self.committed or chosen
        again = "" if chosen == self.committed else " A first prediction stands."
        verdict = "Yes" if self.committed == self.answer else "No"
        return Feedback(
            "committed",
            f"You predicted “{self.committed}”.{again} Test it below before you look.",
            [("Was I right?", f"**{verdict}: the answer is “{self.answer}”.** {self.why}")],
        )


class Exercise:
    """A task with a check, hints that give more away one by one, and a worked solution.

    Args:
        judge: A function that says what is wrong with an answer, or gives None if it is right.
            `equals` and `behaves_like` make these.
        hints: Markdown for each hint, from the gentlest on.
        code: The solution, as a learner could put it in the answer cell.
        why: The explanation that goes with the solution, in Markdown.

    >>> from kit.exercises import equals
    >>> two_heads = Exercise(equals(0.25), hints=["Multiply."], code="p = 0.5**2", why="½ × ½.")
    >>> two_heads.check(0.25)
    ✓ Correct.
    """

    def __init__(self, judge: Judge, *, hints: Sequence[str], code: str, why: str) -> None:
        self._judge = judge
        self.hints = [cleandoc(hint) for hint in hints]
        self.code = dedent(code).strip()
        self.why = cleandoc(why)
        listing = f'<div style="margin: 0.5em 0">\n\n```python\n{self.code}\n```\n\n</div>'
        self._solution = f"{listing}\n\n{self.why}"

    def check(self, answer: object = ...) -> Feedback:
        """Judge an answer. This never raises, whatever the answer does.

        Args:
            answer: The learner's value or function. `...` means that there is none yet.

        Returns:
            Feedback, with the hints and the worked solution folded away inside it.

        >>> from kit.exercises import equals
        >>> Exercise(equals(0.25), hints=[], code="p = 0.25", why="½ × ½.").check(0.5)
        ✗ Not yet. 0.5 is too high.
        """
        hints = [(f"Hint {k}", hint) for k, hint in enumerate(self.hints, start=1)]
        help_ = [*hints, ("Worked solution", self._solution)]
        try:
            require_tried(answer)
            fault = self._judge(answer)
        except NotTried:
            return Feedback(
                "not tried", "Not tried yet. Replace each `...` and run this again.", help_
            )
        except KitError as error:
            fault = str(error)
        except Exception as error:
            fault = f"Checking your answer raised {type(error).__name__}: {error}"
        if fault:
            return Feedback("wrong", f"✗ Not yet. {fault}", help_)
        return Feedback("passed", "✓ Correct.", [("Compare with ours", self._solution)])
