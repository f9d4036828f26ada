"""A pytest plugin that has nbval run each lesson a second time, with its answers filled in."""

import re
from pathlib import Path

import nbformat
from nbval.plugin import IPyNbCell, IPyNbFile

from kit.shipped import LESSONS

# The first cell. The lesson's own names are left alone, and a warning from the kit is an error.
PREAMBLE = f"""
__import__("sys").path.append({str(Path(__file__).parents[1])!r})
__import__("warnings").filterwarnings("error", module="kit")
from helpers.exercise_checks import ExerciseChecks as _ExerciseChecks
_checks = _ExerciseChecks({{!r}}, globals())
"""
LAST_LINE = re.compile(r"^(ex\.(\w+)\.(?:check|predict)\(.*?\))\s*(#.*)?\Z", re.MULTILINE)


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".ipynb" and file_path.parent == LESSONS:
        # The part before "::" keeps a notebook's cells with one worker of --dist=loadfile.
        place = f"lessons/{file_path.name}::solved"
        return SolvedLesson.from_parent(parent, path=file_path, name="solved", nodeid=place)


class SolvedLesson(IPyNbFile):
    def collect(self):
        for number, (name, source) in enumerate(solved_cells(self.path)):
            yield IPyNbCell.from_parent(
                self,
                name=name,
                cell_num=number,
                cell=nbformat.v4.new_code_cell(source),
                options={"check": False, "check_exception": False, "skip": False},
            )


def solved_cells(notebook):
    """Each cell's name and source. Before an exercise is solved, wrong answers are tried on it."""
    from helpers.notebooks import sources, tasks
    from kit.exercises import Exercise, Prediction

    lesson = notebook.name[:2]
    left = tasks(lesson, Exercise | Prediction)
    yield "Setting up", PREAMBLE.format(lesson)
    for number, source in enumerate(sources(lesson, "code")):
        if not (found := LAST_LINE.search(source)):
            yield f"Cell {number}", source
            continue
        call, name, above = found[1], found[2], source[: found.start()]
        task = left.pop(name)
        if isinstance(task, Prediction):
            yield name, f"{above}_checks.predicted(ex.{name}.predict({task.answer!r}))"
        else:
            yield f"{name}, unsolved", f"_checks.attempt({name!r}, {above!r}, {call!r})"
            yield name, f"{task.code}\n_checks.passed({call})"
    assert not left, f"no cell of {notebook.name} ends by checking {list(left)}"
