"""The part of `kit mark` that runs inside a student's kernel.

Each verdict goes to a file as it is given. So nothing that a notebook prints counts, and nothing
that happens to the kernel later can lose it.
"""

import io
import json
import sys
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

from kit.exercises import Exercise, Feedback


def watch(shell: Any, log: str) -> None:
    """Write a line `[name, passed]` for each exercise that the notebook is set or checks."""
    check = Exercise.check
    names: dict[Exercise, str] = {}

    @cache
    def record(name: str, passed: bool) -> None:
        with open(log, "a", encoding="utf-8") as stream:
            print(json.dumps([name, passed]), file=stream)

    def register(exercises: Mapping[str, Exercise], prefix: str = "") -> None:
        for name, exercise in exercises.items():
            record(names.setdefault(exercise, prefix + name), False)

    def find_exercises(latest: object) -> None:
        """Register the notebook's own exercises, and all those of any module that it uses."""
        own = _exercises(shell.user_ns)
        in_sight = {id(value) for value in [latest, *shell.user_ns.values()]}
        modules = [m for m in list(sys.modules.values()) if type(m) is ModuleType]
        if all(e in names for e in [*own.values(), latest] if isinstance(e, Exercise)):
            modules = [module for module in modules if id(module) in in_sight]  # a short cut
        for module in modules:
            held = {} if module is shell.user_module else _exercises(vars(module))
            if not in_sight.isdisjoint(map(id, [module, *held.values()])):
                register(held, module.__name__.rpartition(".")[2] + ".")
        register(own)

    def check_and_record(exercise: Exercise, answer: object = ...) -> Feedback:
        if exercise not in names:
            find_exercises(exercise)
        feedback = check(exercise, answer)
        if feedback.status == "passed" and exercise in names:
            record(names[exercise], True)
        return feedback

    Exercise.check = check_and_record  # type: ignore[assignment]
    shell.events.register("post_run_cell", find_exercises)

    sys.stdout = sys.stderr = _DiscardedOutput()
    shell.display_pub.publish = lambda *_, **__: None


class _DiscardedOutput(io.TextIOBase):
    """Nobody reads the output, and a flood of it would fill the memory."""

    encoding = "utf-8"

    def write(self, text: str) -> int:
        return len(text)

    def __setattr__(self, name: str, value: object) -> None:
        """IPython would replace `write` with one that keeps a copy."""


def _exercises(variables: Mapping[str, Any]) -> dict[str, Exercise]:
    return {
        name: value
        for name, value in list(variables.items())
        if issubclass(type(value), Exercise) and not name.startswith("_")
    }
