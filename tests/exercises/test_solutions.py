"""What every lesson's tasks have in common. nbval tries their answers in the lessons."""

import re

import pytest
from helpers.exercise_checks import ExerciseChecks
from helpers.notebooks import NOTEBOOKS, sources, tasks

from kit.exercises import Exercise, Prediction, lesson00


@pytest.mark.parametrize("lesson", NOTEBOOKS)
def test_a_lesson_uses_each_of_its_tasks_once_and_has_four_exercises(lesson):
    for kind, verb in (Exercise, "check"), (Prediction, "predict"):
        used = re.findall(rf"ex\.(\w+)\.{verb}\(", "\n".join(sources(lesson, "code")))
        assert sorted(used) == sorted(tasks(lesson, kind))
    assert len(tasks(lesson, Exercise)) >= 4
    assert all(len(exercise.hints) >= 2 for exercise in tasks(lesson, Exercise).values())
    assert all(guess.answer in guess.choices for guess in tasks(lesson, Prediction).values())


def test_a_solved_lesson_fails_on_an_answer_that_does_not_pass():
    checks = ExerciseChecks("00", {"ex": lesson00})
    checks.attempt("more_runs", "runs = ...", "ex.more_runs.check(runs)")
    for answer in ..., 1:
        with pytest.raises(AssertionError):
            checks.passed(lesson00.more_runs.check(answer))
