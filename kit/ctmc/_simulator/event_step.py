"""The part of a step that lets time, or an event, come before the next reaction.

A rate or a trigger that mentions time can change only at a deadline, so a step that would pass one
stops there and no reaction happens. Waiting times have no memory, so the next step may draw afresh.
An event is a step of no length.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kit.ctmc._simulator.lanes import NOW
from kit.ctmc.description import NetworkDescription
from kit.ctmc.events import Event
from kit.ctmc.reactions import MAX_AMOUNT, WHOLE_WITHIN
from kit.expr.code_generation import Program

# Adding this share of a float's size, just over half the gap to the next float, rounds up to that.
TO_NEXT_FLOAT = 2.0**-53 + 2.0**-105
JUST_AFTER_ZERO = 1e-300
ROUNDING_OF_A_COUNT = 1e-14  # as a share of it: a few dozen operations' worth


class Firing(NamedTuple):
    """The variables that say whether an event fires in this step, and what it sets."""

    happens: str
    values: dict[str, str]


class StepEnd(NamedTuple):
    """The variables that say how a step ends."""

    time: str
    valid: str  # whether the present state is one that the model allows
    reacts: str = "True"  # whether it is a reaction that ends the step
    firings: Sequence[Firing] = ()


def cut_short(
    reaction: StepEnd, model: NetworkDescription, program: Program, rows: Mapping[str, int]
) -> StepEnd:
    """How the step ends, given that a deadline or an event may come before the next `reaction`."""
    let, load = program.let, program.load
    now, end = load(NOW), reaction.time
    for deadline in model.deadlines:
        at = program.compute(model.rounding.stored(deadline), rows)
        # `time >= 3` changes at 3, and `time > 3` at the next float.
        after = let(f"{at} + max(abs({at}) * {TO_NEXT_FLOAT}, {JUST_AFTER_ZERO})")
        for moment in at, after:
            end = let(f"pick(({now} < {moment}) & ({moment} < {end}), {moment}, {end})")

    # Of the events that are due, the first fires and the others wait for a later step.
    any_due, firings = "False", []
    for event in model.events:
        was_true = program.row(0.0 if event.fires_at_start else 1.0)
        waiting = program.row()
        trigger = program.compute(model.rounding.guarded(event.trigger), rows)
        rises = let(f"{trigger} & ({load(was_true)} == 0.0)")
        due = let(f"{rises} | ({load(waiting)} == 1.0)")
        if not event.persistent:
            due = let(f"{due} & {trigger}")
        values = _assigned_values(event, rises, model, program, rows)
        program.store(was_true, f"pick({trigger}, 1.0, 0.0)")
        program.store(waiting, f"pick({due} & {any_due}, 1.0, 0.0)")
        firings.append(Firing(let(f"{due} & (not {any_due})"), values))
        any_due = let(f"{any_due} | {due}")

    valid = let(f"{reaction.valid} | {any_due}")  # between two events, the rates do not matter
    for name in dict.fromkeys(name for event in model.events for name in event.assignments):
        valid = let(f"{valid} & ({_allowed(model, name, load(rows[name]))})")
    reacts = let(f"(not {any_due}) & ({end} == {reaction.time})")
    return StepEnd(let(f"pick({any_due}, {now}, {end})"), valid, reacts, firings)


def assign(
    firings: Sequence[Firing],
    program: Program,
    rows: Mapping[str, int],
    moves: str,
    state: dict[str, str],
) -> None:
    """Bring `state`, the variables that hold the names' new values, up to date with the events."""
    for happens, values in firings:
        for name, value in values.items():
            kept = state.get(name) or program.load(rows[name])  # `Program.update` explains the + 0
            state[name] = program.let(f"pick({happens} & {moves}, {value}, {kept} + 0.0)")


def _assigned_values(
    event: Event, rises: str, model: NetworkDescription, program: Program, rows: Mapping[str, int]
) -> dict[str, str]:
    """What the event would set each name to. `rises` says that it has just been triggered."""
    values = {}
    for name, assigned in event.assignments.items():
        prepare = model.rounding.guarded if name in model.species else model.rounding.stored
        value = program.compute(prepare(assigned), rows)
        if event.early_values:
            value = program.update(program.row(), rises, value)
        if name in model.species:  # a concentration times a volume is seldom quite whole
            whole = program.let(f"np.floor({value} + 0.5)")
            slack = f"{WHOLE_WITHIN} + {ROUNDING_OF_A_COUNT} * abs({whole})"
            value = program.let(f"pick(abs({value} - {whole}) <= {slack}, {whole}, {value})")
        values[name] = value
    return values


def _allowed(model: NetworkDescription, name: str, value: str) -> str:
    """Code that says whether an event may leave `name` with the `value`."""
    if name not in model.species:
        return f"abs({value}) < np.inf"
    whole = f"(abs({value}) <= {MAX_AMOUNT}) & ({value} == np.floor({value}))"
    return whole if name in model.unlimited else f"{whole} & ({value} >= 0.0)"
