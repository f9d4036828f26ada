"""Ways to judge an answer. A mistake is a pair: a wrong answer, and the reply to it."""

import math
import traceback
from collections.abc import Callable, Mapping, Sequence, Set
from copy import copy
from numbers import Real
from typing import Any

import numpy as np

from kit.bayesnet import Factor
from kit.bayesnet.variable import state_name
from kit.errors import listing
from kit.exercises.exercise import Judge, NotTried, require_tried

BY_HAND = 0.005  # three significant figures are enough
NEARLY = 0.02  # an answer within this share of the right one was probably rounded too early


def equals(expected: Any, *mistakes: tuple[Any, str]) -> Judge:
    """Judge an answer that is a value, or a list, set or dictionary of values.

    A decimal need be right only to three significant figures, and text may be in any letter case.

    Args:
        expected: The right answer. Give a set if the order does not matter.
        *mistakes: Pairs of a likely wrong answer and the reply to it. Where the answer is a
            dictionary, a wrong answer need hold only the keys that it gets wrong.

    Returns:
        A judge for an `Exercise`: a function that says what is wrong, or gives None.

    >>> judge = equals(0.25, (0.5, "That is the chance of one head."))
    >>> judge(0.5), judge(1 / 4)
    ('That is the chance of one head.', None)
    """

    def judge(answer: Any) -> str | None:
        if same(answer, expected, BY_HAND):
            return None
        for wrong, reply in mistakes:
            partial = isinstance(wrong, Mapping) and isinstance(answer, Mapping)
            if same({key: answer.get(key) for key in wrong} if partial else answer, wrong, BY_HAND):
                return reply
        return _difference(answer, expected)

    return judge


def behaves_like(
    reference: Callable[..., Any],
    cases: Mapping[str, Sequence[Any]],
    *mistakes: tuple[Callable[..., Any], str],
    without: Sequence[str] = (),
) -> Judge:
    """Judge an answer that is a function, by calling it and a right one on the same cases.

    Args:
        reference: A function that gives the right results.
        cases: For each case, words that describe it to the learner, and its arguments.
        *mistakes: Pairs of a function with a likely fault and the reply to an answer that
            behaves just like it.
        without: Names of functions or methods that the answer may not use, because they would do
            the whole job for it.

    Returns:
        A judge for an `Exercise`: a function that says what is wrong, or gives None.

    >>> judge = behaves_like(lambda n: 1 - 0.5**n, {"two tosses": [2]})
    >>> judge(lambda n: 0.5**n)
    'For two tosses, yours gives 0.25, and it should give 0.75.'
    """

    def call(function: Callable[..., Any], case: str) -> Any:
        return function(*map(copy, cases[case]))  # it may change what it is given

    def judge(function: Any) -> str | None:
        if not callable(function):
            return "Give the function itself: its name, with no brackets after it."
        names_used = function.__code__.co_names if hasattr(function, "__code__") else ()
        if forbidden := [name for name in without if name in names_used]:
            return f"`{forbidden[0]}` would do the whole job for you. Write it without."
        results = {}
        for case in cases:
            try:
                results[case] = call(function, case)
            except NotImplementedError:
                raise NotTried from None
            except Exception as error:
                own = traceback.extract_tb(error.__traceback__)[2:3]  # past `judge` and `call`
                line = f" at `{own[0].line}`" if own and own[0].line else ""
                return f"For {case}, your function raised {type(error).__name__}{line}: {error}"
            require_tried(results[case])
        if all(result is None for result in results.values()):
            return "Your function gives back nothing. End it with `return`; `print` is not enough."
        for case, result in results.items():
            if not same(result, right := call(reference, case)):
                if same(result, right, BY_HAND):
                    return f"For {case}, yours is very close. Do not round anything."
                for wrong, reply in mistakes:
                    if all(same(results[other], call(wrong, other)) for other in cases):
                        return reply
                return (
                    f"For {case}, yours gives {_show(result)}, and it should give {_show(right)}."
                )
        return None

    return judge


def same(answer: Any, expected: Any, tolerance: float = 1e-6) -> bool:
    """Letter case is ignored, and so is order where `expected` is a set."""
    if isinstance(expected, np.ndarray | np.generic):
        expected = expected.tolist()
    if isinstance(expected, Factor):
        return (
            isinstance(answer, Factor)
            and answer.states == expected.states
            and np.allclose(answer.spread(expected.variables), expected.values, tolerance, 0)
        )
    if isinstance(expected, Mapping):
        if not isinstance(answer, Mapping) or answer.keys() != expected.keys():
            return False
        return all(same(answer[key], value, tolerance) for key, value in expected.items())
    if isinstance(expected, Set | list | tuple):
        if not isinstance(answer, Set | list | tuple | np.ndarray) or len(answer) != len(expected):
            return False
        if not isinstance(expected, Set):
            return all(same(*pair, tolerance) for pair in zip(answer, expected, strict=True))
        return all(any(same(part, wanted, tolerance) for part in answer) for wanted in expected)
    if isinstance(expected, bool) and isinstance(answer, int):
        return answer == expected
    if isinstance(expected, str | bool):
        return state_name(answer).strip().casefold() == state_name(expected).casefold()
    if isinstance(expected, Real) and isinstance(answer, Real):
        allowed = 0 if isinstance(expected, int) else tolerance
        return math.isclose(answer, expected, rel_tol=allowed, abs_tol=1e-15)
    return type(answer) is type(expected) and answer == expected


def _difference(answer: Any, expected: Any) -> str:
    """Say where an answer is wrong, without giving the right one away."""
    if isinstance(expected, Mapping):
        if not isinstance(answer, Mapping) or answer.keys() != expected.keys():
            return f"Give a dictionary with the keys {listing(expected)}."
        wrong = [key for key, value in expected.items() if not same(answer[key], value, BY_HAND)]
        if isinstance(expected[wrong[0]], set) and not isinstance(answer[wrong[0]], list | set):
            return f"For {wrong[0]!r}, give a list in square brackets, even of one name or none."
        return f"Look again at {listing(wrong)}."
    if isinstance(expected, Real):
        if not isinstance(answer, Real):
            return f"Give a single number, not {_show(answer)}."
        if same(answer, 100.0 * float(expected), BY_HAND) and isinstance(expected, float):
            return "That is a percentage. Give a probability, from 0 to 1."
        if same(answer, expected, NEARLY):
            return "That is close. Keep more digits on the way, and give at least three."
        return f"{_show(answer)} is too {'high' if float(answer) > float(expected) else 'low'}."
    if isinstance(expected, list) and not isinstance(answer, list):
        return f"Give a list, not a {type(answer).__name__}."
    return f"{_show(answer)} is not it."


def _show(value: Any) -> str:
    if isinstance(value, Factor):
        return value.name
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_show(v)}" for key, v in list(value.items())[:8]) + "}"
    if isinstance(value, list | tuple | set):
        return f"[{', '.join(map(_show, list(value)[:8]))}]"
    return f"{value:.6g}" if isinstance(value, float) else f"{value!r:.80}"
