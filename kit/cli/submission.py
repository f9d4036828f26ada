"""Running one submitted notebook, in a scratch folder and within limits of time and memory."""

import json
import os
import shutil
import signal
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from kit.cli import kernels
from kit.errors import DataError

MOST_GIGABYTES = 4  # a lesson needs under one
SECONDS_TO_START = 120  # generous, as several kernels may be loading libraries at once
MOST_ERRORS = 3  # that are reported for a notebook; later ones usually follow from the first
WATCH = "__import__('importlib').import_module('kit.cli.marking_hook').watch(get_ipython(), {!r})"


@dataclass(frozen=True)
class NotebookRun:
    """Whether each exercise was passed, and what went wrong on the way."""

    passed: dict[str, bool]
    trouble: list[str]


class Stopped(Exception):
    """The kernel can run no more cells."""


async def run(file: Path, modules: Sequence[Path], seconds: float) -> NotebookRun:
    """The notebook sees copies of the files beside it, and of the lecturer's `modules`."""
    try:
        cells = kernels.read(file).cells
    except DataError as error:
        return NotebookRun({}, [str(error)])
    code = {k: cell.source for k, cell in enumerate(cells, start=1) if cell.cell_type == "code"}
    with TemporaryDirectory(prefix=".kit-", ignore_cleanup_errors=True) as scratch:
        workspace, log = Path(scratch, "workspace"), Path(scratch, "verdicts")
        workspace.mkdir()
        log.touch()
        _copy_inputs(workspace, file.parent, modules)
        trouble = await _run_cells(code, workspace, log, seconds)
        return NotebookRun(_verdicts(log), trouble)


def _copy_inputs(workspace: Path, folder: Path, modules: Sequence[Path]) -> None:
    """What cannot be copied is missed only if the notebook wants it."""
    unwanted = shutil.ignore_patterns("*.ipynb", ".*", "__pycache__")
    with suppress(OSError):
        shutil.copytree(folder, workspace, symlinks=True, ignore=unwanted, dirs_exist_ok=True)
    workspace.chmod(0o700)  # it has taken the folder's own mode, which may be read-only
    for module in modules:
        with suppress(OSError):
            (workspace / module.name).unlink(missing_ok=True)
            shutil.copyfile(module, workspace / module.name)


async def _run_cells(code: dict[int, str], workspace: Path, log: Path, seconds: float) -> list[str]:
    """Unlike Run All, this goes on after an error, so that one mistake costs one exercise."""
    trouble, place = [], "Setting up"
    try:
        async with _kernel(workspace) as kernel:
            kernel.deadline = time.monotonic() + SECONDS_TO_START
            if error := await kernel.execute(WATCH.format(str(log))):
                raise Stopped(f"raised {error}")
            kernel.deadline = time.monotonic() + seconds
            for number, source in code.items():
                place = f"Cell {number}"
                if error := await kernel.execute(source):
                    trouble.append(f"{place} raised {error}.")
    except Stopped as cause:
        return [*trouble[:MOST_ERRORS], f"{place} {cause}."]
    except Exception as error:  # whatever it is, it must not cost the rest of the class their marks
        return [*trouble[:MOST_ERRORS], f"{place} could not be run: {error!s:.200}."]
    return trouble[:MOST_ERRORS]


def _verdicts(log: Path) -> dict[str, bool]:
    passed: dict[str, bool] = {}
    with suppress(OSError, TypeError, ValueError):  # the kernel may have died in mid-line
        for name, verdict in map(json.loads, log.read_bytes().splitlines()):
            passed[str(name)] = passed.get(name, False) or verdict is True
    return passed


class _Kernel:
    """A running kernel, and every process that it has been seen to start."""

    def __init__(self, manager: Any) -> None:
        self.manager = manager
        self.client = manager.client()
        self.deadline = 0.0
        self.processes = {psutil.Process(manager.provisioner.pid)}

    async def execute(self, source: str) -> str | None:
        """The name of the error that the code raised, if it did."""
        self.client.execute(source, allow_stdin=False, stop_on_error=False)
        while time.monotonic() < self.deadline:
            try:
                reply = await self.client.get_shell_msg(timeout=0.2)
            except Empty:
                reply = None
            if self.memory_in_use() > MOST_GIGABYTES * 2**30:
                raise Stopped(f"took over {MOST_GIGABYTES} GB of memory")
            if reply:
                return reply["content"].get("ename")
            if not await self.manager.is_alive():
                raise Stopped("killed the kernel")
        raise Stopped("ran out of time")

    def memory_in_use(self) -> int:
        """Note new children, and add up the memory of all the processes."""
        memory = 0
        for process in list(self.processes):
            try:
                self.processes.update(process.children())
                memory += process.memory_info().rss
            except psutil.Error:
                self.processes.discard(process)
        return memory

    def kill(self) -> None:
        """Children first, so that none is orphaned unseen."""
        for process in self.processes:
            with suppress(psutil.Error):
                for member in [*process.children(recursive=True), process]:
                    with suppress(psutil.Error):
                        member.kill()
        if group := self.manager.provisioner.pgid:  # it has those whose parents have gone
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)


@asynccontextmanager
async def _kernel(folder: Path) -> AsyncIterator[_Kernel]:
    manager = kernels.manager()
    await manager.start_kernel(
        cwd=folder,
        env={"OMP_NUM_THREADS": "1", **os.environ},  # each core already has a notebook
        extra_arguments=["--HistoryManager.enabled=False"],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
    )
    kernel = _Kernel(manager)
    try:
        kernel.client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        yield kernel
    finally:
        kernel.kill()
        kernel.client.stop_channels()
        await manager.shutdown_kernel(now=True)
