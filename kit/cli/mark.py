"""`kit mark`: run a folder of submitted notebooks, and tabulate the exercises that each passes."""

import asyncio
import os
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path

from joblib import cpu_count

from kit.cli import submission
from kit.errors import ArgumentError
from kit.writing import csv_bytes, explaining, require_writable, write

HEADER = "file", "lesson", "passed", "out of", "exercises passed", "not passed", "trouble"
MOST_AT_ONCE = 4  # notebooks, since each may take a gigabyte


def mark(folder: Path, csv: Path | None, seconds: float) -> None:
    if not seconds > 0:
        raise ArgumentError(f"--seconds must be above 0, and it is {seconds:g}.")
    notebooks = submissions(folder)
    table = _unused_name(csv)
    modules = [path for path in folder.glob("*.py") if path.is_file()]
    rows = asyncio.run(_rows(notebooks, modules, seconds))
    write(table, csv_bytes([HEADER, *rows]))
    print(f"The marks are in {table}.")


def submissions(folder: Path) -> dict[str, Path]:
    """Every notebook in and below the folder, but for the copies that Jupyter and macOS make."""
    if not folder.is_dir():
        raise ArgumentError(f"{folder} is not a folder. Name the one that holds the notebooks.")
    found = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        hidden = any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
        if path.suffix.lower() == ".ipynb" and path.is_file() and not hidden:
            found[name.as_posix()] = path
    if not found:
        raise ArgumentError(f"There is no notebook in {folder}. Unpack any zip files first.")
    return found


def _unused_name(asked: Path | None) -> Path:
    """A name that costs no earlier table. Better to find out now than after an hour's marking."""
    usual = map(Path, chain(["marks.csv"], (f"marks-{k}.csv" for k in count(2))))
    table = asked or next(path for path in usual if not os.path.lexists(path))
    if os.path.lexists(table):
        raise ArgumentError(f"{table} already exists. Move it, or give --csv another name.")
    with explaining("save", table):
        require_writable(table.parent)
    return table


async def _rows(
    notebooks: Mapping[str, Path], modules: list[Path], seconds: float
) -> list[list[object]]:
    turns = asyncio.Semaphore(min(cpu_count(), MOST_AT_ONCE))

    async def row(name: str, file: Path) -> list[object]:
        async with turns:
            outcome = await submission.run(file, modules, seconds)
        lessons = {exercise.rpartition(".")[0] for exercise in outcome.passed} - {""}
        done = [exercise for exercise, passed in outcome.passed.items() if passed]
        left = [exercise for exercise, passed in outcome.passed.items() if not passed]
        total, trouble = len(outcome.passed), " ".join(outcome.trouble)
        print(f"{name!r}: {len(done)} of {total}. {trouble}".strip(), flush=True)
        lists = " ".join(done), " ".join(left)
        return [name, " ".join(sorted(lessons)), len(done), total, *lists, trouble]

    return await asyncio.gather(*(row(name, file) for name, file in notebooks.items()))
