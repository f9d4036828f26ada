"""The lessons are in two files, so that two workers can share them and test_widgets.py."""

import pytest
from helpers.notebooks import NOTEBOOKS


@pytest.mark.parametrize("lesson", [lesson for lesson in NOTEBOOKS if lesson >= "10"])
def test_a_lesson_runs_and_its_widgets_answer(take, lesson):
    take(lesson)
