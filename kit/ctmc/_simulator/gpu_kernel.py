"""The simulator's loop for a GPU, where each thread has a table with one lane.

Nothing about the model is written a second time. The generated step, the random numbers and the
monitor are the processor's own functions, compiled again with a few names changed.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba import config, cuda
from numpy.typing import NDArray

from kit.ctmc._simulator import lanes
from kit.ctmc._simulator.lanes import BROKEN, EVENTS, HOLDS, RUNNING, STATUS
from kit.ctmc._simulator.step import Recipe, write_step
from kit.expr._codegen import compiler

VACANT = 4.0  # the STATUS of a thread that has no run
FINISHED, STUCK, CROWDED = range(3)  # the entries of the tally

# A card has these functions under other names.
NUMPY = ModuleType("numpy")
vars(NUMPY).update(vars(np))
if not config.ENABLE_CUDASIM:
    vars(NUMPY).update(floor=math.floor, ceil=math.ceil, trunc=math.trunc)
    vars(NUMPY).update(exp=math.exp, sqrt=math.sqrt, fmod=math.fmod)


class GpuKernel(NamedTuple):
    advance: Any
    tape: NDArray[np.int64]
    layout: NDArray[np.int64]


def _for_the_card(function: Any, changed: Mapping[str, Any]) -> Any:
    """`function`, and the compiled ones that it calls, with new meanings for some global names."""
    plain = getattr(function, "__wrapped__", function)
    names = plain.__globals__ | {"np": NUMPY, "math": math, **changed}
    for name in set(plain.__code__.co_names) - changed.keys():
        if hasattr(names.get(name), "py_func"):
            names[name] = _for_the_card(names[name], changed)
    return cuda.jit(FunctionType(plain.__code__, names, plain.__name__), device=True)


def _generated(lines: list[str]) -> Any:
    pick = cuda.jit(lambda condition, a, b: a if condition else b, device=True)
    return _for_the_card(compiler.function(lines), {"pick": pick})


@lru_cache(32)
def kernel(recipe: Recipe) -> GpuKernel:
    program, tape, sums = write_step(recipe, lanes=1)
    step, play = _generated(program.source()), _generated(tape.player() if tape else [])
    one_lane = {"LANES": 1, "fma": cuda.jit(lambda a, b, c: a * b + c, device=True)}
    give_keys, draw, react = (
        _for_the_card(function, one_lane) for function in (lanes.give_keys, lanes.draw, lanes.react)
    )
    follower, layout, player = program.follower or (_nobody, [0], [])
    play_node = _generated(player)
    pointers = {
        "offset": cuda.jit(lambda array, i: array[i:], device=True, inline="always"),
        "call": cuda.jit(lambda _, given: play_node(given[0], given[1], given[2]), device=True),
    }
    follow = _for_the_card(follower, pointers)
    rows, first_sum, taped, followed = len(program.initial), sums[0], bool(tape), len(layout) > 1

    def advance(
        job: Any,  # the seed's bits, the runs at each point, the steps to take, the most events
        start: Any,  # (rows,): what they hold when a run starts,
        column: Any,  # unless this gives their column
        swept: Any,  # in this table, which has a line for each point
        tape: Any,
        changes: Any,
        layout: Any,
        table: Any,  # (rows, threads), between launches
        run: Any,
        memory: Any,
        successes: Any,
        tally: Any,
    ) -> None:
        me, threads, seed, runs = cuda.grid(1), len(run), np.uint64(job[0]), job[1]
        if me >= threads:
            return
        w, chosen = cuda.local.array(rows, np.float64), cuda.local.array(1, np.int64)
        for row in range(rows):
            w[row] = table[row, me]
        mine, finished = run[me], 0
        for _ in range(job[2]):
            if followed and follow(w, 1, layout, memory[me], memory.shape[1], w[STATUS:]):
                tally[CROWDED] = 1
                break
            if w[STATUS] == BROKEN or w[EVENTS] > job[3]:
                cuda.atomic.min(tally, STUCK, me)
                break
            if w[STATUS] != RUNNING:
                if w[STATUS] == HOLDS:
                    cuda.atomic.add(successes, mine // runs, 1)
                finished += w[STATUS] != VACANT
                w[STATUS] = VACANT
                if mine + threads >= len(successes) * runs:
                    break
                mine += threads
                for row in range(rows):
                    w[row] = start[row] if column[row] < 0 else swept[mine // runs, column[row]]
                give_keys(w, 0, seed, mine)
            draw(w, 1, np.uint64(0))
            if taped:
                play(w, 1, tape)
            step(w, 1, tape)
            if taped:
                react(w, 1, first_sum, changes, chosen)
        for row in range(rows):
            table[row, me] = w[row]
        run[me] = mine
        cuda.atomic.add(tally, FINISHED, finished)

    return GpuKernel(cuda.jit(advance), np.array(tape.cut() if tape else [0]), np.array(layout))


def _nobody(_w: Any, _lanes: int, _layout: Any, _memory: Any, _size: int, _verdicts: Any) -> int:
    return 0
