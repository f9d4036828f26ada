"""A model and a monitor as machine code, with the table that it starts from."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.ctmc._simulator import step
from kit.ctmc._simulator.lanes import FIRST_SPECIES, KEY_A, KEY_B, LANES, WAIT, Code
from kit.ctmc._simulator.rates import Rate, factored
from kit.ctmc._simulator.step import Monitor
from kit.ctmc.network import ReactionNetwork
from kit.expr._codegen import compiler
from kit.expr.evaluation import Function, as_function


class Assembly(NamedTuple):
    code: Code
    rows: dict[str, int]
    initial: NDArray[np.float64]  # what each row holds when a run starts, apart from the names'
    written: set[int]
    cost: int  # of a step, roughly, in lines
    recipe: step.Recipe


def assemble(
    model: ReactionNetwork, values: Mapping[str, Any], monitor: Monitor | None
) -> tuple[Assembly, dict[str, Any]]:
    """Also return `values` with the rates' constants added."""
    rates, constants, large = _factored(model)
    with np.errstate(all="ignore"):
        values = {**values, **{name: compute(values) for name, compute in constants.items()}}
    rates = list(rates)
    for j, rate in enumerate(rates):
        if isinstance(c := values[rate.constant.name], np.ndarray) and c.ndim:
            rates[j] = rate._replace(safe=rate.safe and bool(c.min() >= 0), swept=large)
        elif not c >= 0:
            rates[j] = rate._replace(safe=False)
    return _assembled(step.Recipe(model, tuple(values), tuple(rates), monitor, large)), values


@lru_cache(32)
def _factored(model: ReactionNetwork) -> tuple[list[Rate], dict[str, Function], bool]:
    rates, constants = factored(model)
    return rates, {name: as_function(c) for name, c in constants.items()}, step.is_large(model)


@lru_cache(32)
def _assembled(recipe: step.Recipe) -> Assembly:
    model, names, rates, *_ = recipe
    program, taped, sums = step.write_step(recipe, LANES)
    rows = {name: FIRST_SPECIES + i for i, name in enumerate(names)}
    player, tape = (taped.player(), taped.cut()) if taped else ([], [])
    follower, layout, _ = program.follower or (None, [], [])

    # Short lists of changes are filled out by adding 0 to a spare row, and the last does only that.
    widest = max(len(reaction.change) for reaction in model.reactions)
    changes = np.full((len(rates) + 1, widest, 2), [WAIT, 0], dtype=np.int64)
    for j, reaction in enumerate(model.reactions):
        for i, (name, by) in enumerate(reaction.change.items()):
            changes[j, i] = rows[name], by
    code = Code(
        compiler.address(player) if player else 0,
        np.array(tape, dtype=np.int64),
        compiler.address(program.source()),
        sums[0],
        changes,
        follower.address if follower else 0,
        np.array(layout, dtype=np.int64),
    )
    cost = sum(map(len, program.passes)) + len(tape) + 4 * len(layout) + 8 * widest
    written = program.written | {KEY_A, KEY_B}
    return Assembly(code, rows, np.array(program.initial), written, cost, recipe)
