import csv
import io
import json
import sys

import psutil
import pytest
from nbformat.v4 import new_code_cell, new_output

from kit import cli
from kit.cli import submission

# A lecturer's own module, which loads sooner than a lesson's.
WEEK = """
from kit.exercises import Exercise, equals
one, two, three = (Exercise(equals(k), hints=[], code=f"x = {k}", why="") for k in (1, 2, 3))
"""
START = "import week as ex", "ex.one.check(1)"
LAST = "ex.three.check(3)"
CHILD = """
import pathlib, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time;time.sleep(99)"], start_new_session={})
pathlib.Path({!r}).write_text(str(child.pid))
"""


def marks(folder, *options):
    table = folder.parent / "table.csv"
    cli.main(["mark", str(folder), "--csv", str(table), *options])
    with table.open(encoding="utf-8-sig", newline="") as stream:
        return {row["file"]: row for row in csv.DictReader(stream)}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "handed in").mkdir()
    (folder / "week.py").write_text(WEEK)
    return folder


def test_only_what_passes_when_it_is_run_counts(folder, notebook):
    stale = new_code_cell("ex.two.check(...)")
    stale.outputs = [new_output("execute_result", {"text/plain": "✓ Correct."})]
    notebook(folder / "=sum(1).ipynb", *START, stale, "print('✓ Correct.')", "ex.three.check(4)")
    notebook(folder / ".ipynb_checkpoints" / "old.ipynb", *START)
    notebook(
        folder / "Zoë" / "my_copy.ipynb",
        "# A renamed lesson",
        "from kit.exercises import Exercise, equals, lesson00",
        "runs = int(open('runs.txt').read()); open('runs.txt', 'w').close()",
        "lesson00.more_runs.check(runs); lesson00.more_runs.check(runs);",
        "extra = Exercise(equals(5), hints=[], code='', why='')\nextra.check(5)",
    )
    (folder / "Zoë" / "runs.txt").write_text("40000")
    notebook(folder / "b" / "week.ipynb", "from week import two", "two.check(7)", "two.check(2)")
    (folder / "b" / "week.py").write_text("the lecturer's copy is the one that counts")
    before = contents(folder)

    rows = marks(folder)
    assert contents(folder) == before
    assert {name: row["exercises passed"] for name, row in rows.items()} == {
        "'=sum(1).ipynb": "week.one",
        "Zoë/my_copy.ipynb": "lesson00.more_runs extra",
        "b/week.ipynb": "week.two",
    }
    assert rows["b/week.ipynb"] == {
        "file": "b/week.ipynb",
        "lesson": "week",
        "passed": "1",
        "out of": "3",
        "exercises passed": "week.two",
        "not passed": "week.one week.three",
        "trouble": "",
    }
    assert "lesson00.mary_calls" in rows["Zoë/my_copy.ipynb"]["not passed"]


def test_trouble_costs_only_the_exercises_that_it_stops(folder, notebook, monkeypatch):
    monkeypatch.setattr(submission, "MOST_GIGABYTES", 0.3)
    pids = folder.parent / "apart", folder.parent / "orphan"
    for name, cells in {
        "broken": ["1 / 0", "def (", "input()"],
        "garbled": ["'HALF'"],
        "endless": [CHILD.format(True, str(pids[0])), "while True: print('x' * 10**6)"],
        "fatal": [CHILD.format(False, str(pids[1])) + "import os; os._exit(1)"],
        "greedy": ["hoard = b'x' * 2**28"],
    }.items():
        notebook(folder / f"{name}.ipynb", *START, *cells, LAST)
    garbled = folder / "garbled.ipynb"
    garbled.write_text(garbled.read_text().replace("HALF", r"\ud800"))
    (folder / "html.ipynb").write_text("<html>")
    (folder / "shapeless.ipynb").write_text(json.dumps({"nbformat": 4, "cells": [3]}))

    rows = marks(folder, "--seconds", "5")
    assert "Cell 3 could not be run" in rows.pop("garbled.ipynb")["trouble"]
    assert {name[:-6]: (row["passed"], row["trouble"]) for name, row in rows.items()} == {
        "broken": (
            "2",
            "Cell 3 raised ZeroDivisionError. Cell 4 raised SyntaxError. "
            "Cell 5 raised StdinNotImplementedError.",
        ),
        "endless": ("1", "Cell 4 ran out of time."),
        "fatal": ("1", "Cell 3 killed the kernel."),
        "greedy": ("1", "Cell 3 took over 0.3 GB of memory."),
        "html": ("0", "html.ipynb is not a notebook. Save it again from Jupyter."),
        "shapeless": ("0", "shapeless.ipynb is not a notebook. Save it again from Jupyter."),
    }
    for pid in (int(file.read_text()) for file in pids):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_earlier_table_is_kept(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder / "empty.ipynb").touch()
    (tmp_path / "marks.csv").write_text("adjusted by the lecturer")
    cli.main(["mark", str(folder)])
    assert "empty.ipynb" in (tmp_path / "marks-2.csv").read_text()
    with pytest.raises(SystemExit, match="already exists"):
        cli.main(["mark", str(folder), "--csv", "marks.csv"])
    assert (tmp_path / "marks.csv").read_text() == "adjusted by the lecturer"


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        (["missing"], "is not a folder"),
        (["empty"], "no notebook"),
        ([".", "--seconds", "nan"], "above 0"),
        ([".", "--csv", "missing/marks.csv"], "Cannot save"),
    ],
)
def test_mistakes_are_explained_before_anything_is_run(tmp_path, monkeypatch, words, reply):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(submission, "run")
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.ipynb").touch()
    with pytest.raises(SystemExit, match=reply):
        cli.main(["mark", *words])


@pytest.mark.parametrize(
    ("encoding", "name", "shown"),
    [("cp1252", "Łukasz", rb"\u0141ukasz"), ("ascii", "Zoë", rb"Zo\xeb")],
)
def test_a_name_that_the_output_cannot_spell(folder, notebook, monkeypatch, encoding, name, shown):
    notebook(folder / f"{name}.ipynb", *START)
    table = folder.parent / f"{name}.csv"
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), encoding))
    cli.main(["mark", str(folder), "--csv", str(table)])
    sys.stdout.flush()
    assert shown + b".ipynb': 1 of 3" in output.getvalue()
    assert shown + b".csv" in output.getvalue()
    assert f"{name}.ipynb,week,1,3" in table.read_text(encoding="utf-8-sig")
