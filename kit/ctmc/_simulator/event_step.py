"""The part of a step that lets time, or an event, come before the next reaction.

A rate or a trigger that mentions time can change only at a deadline, so a step that would pass one
stops there and no reaction happens. Waiting times have no memory, so the next step may draw afresh.
An event is a step of no length.
"""

from collections.abc import Mapping
from typing import NamedTuple

from kit.ctmc._simulator.lanes import NOW
from kit.ctmc.network import ReactionNetwork
from kit.ctmc.reactions import MAX_AMOUNT
from kit.expr import Program


class Firing(NamedTuple):
    """The variables that say whether an event fires in this step, and what it sets."""

    happens: str
    values: dict[str, str]


def foresee(
    model: ReactionNetwork, program: Program, rows: Mapping[str, int], leave: str, sound: str
) -> tuple[str, str, str, list[Firing]]:
    """When the step really ends, whether its state is sound, whether it reacts, and the events."""
    let, load, rounding = program.let, program.load, model.rounding
    now, end = load(NOW), leave
    for deadline in model.deadlines:
        at = program.compute(rounding.stored(deadline), rows)
        # `time >= 3` changes at 3, and `time > 3` at the next float.
        after = let(f"{at} + max(abs({at}) * {2.0**-53 + 2.0**-105}, 1e-300)")
        for moment in at, after:
            end = let(f"pick(({now} < {moment}) & ({moment} < {end}), {moment}, {end})")

    busy, firings = "False", []
    for event in model.events:
        was, waiting = program.row(float(not event.fires_at_start)), program.row()
        trigger = program.compute(rounding.guarded(event.trigger), rows)
        rises = let(f"{trigger} & ({load(was)} == 0.0)")
        due = let(f"{rises} | ({load(waiting)} == 1.0)")
        due = due if event.persistent else let(f"{due} & {trigger}")
        values = {}
        for name, assigned in event.assignments.items():
            prepare = rounding.guarded if name in model.species else rounding.stored
            value = program.compute(prepare(assigned), rows)
            if event.early_values:
                value = program.update(program.row(), rises, value)
            if name in model.species:  # a concentration times a volume is seldom quite whole
                whole = let(f"np.floor({value} + 0.5)")
                near = f"abs({value} - {whole}) <= 1e-9 + 1e-14 * abs({whole})"
                value = let(f"pick({near}, {whole}, {value})")
            values[name] = value
        program.store(was, f"pick({trigger}, 1.0, 0.0)")
        program.store(waiting, f"pick({due} & {busy}, 1.0, 0.0)")
        firings.append(Firing(let(f"{due} & (not {busy})"), values))
        busy = let(f"{busy} | {due}")

    sound = let(f"{sound} | {busy}")  # between two events, the rates do not matter
    for name in dict.fromkeys(name for event in model.events for name in event.assignments):
        value = load(rows[name])
        fit = f"abs({value}) < np.inf"
        if name in model.species:
            fit = f"(abs({value}) <= {MAX_AMOUNT}) & ({value} == np.floor({value}))"
            fit += "" if name in model.unlimited else f" & ({value} >= 0.0)"
        sound = let(f"{sound} & ({fit})")
    reacts = let(f"(not {busy}) & ({end} == {leave})")
    return let(f"pick({busy}, {now}, {end})"), sound, reacts, firings


def fire(
    program: Program,
    rows: Mapping[str, int],
    firings: list[Firing],
    moves: str,
    state: dict[str, str],
) -> None:
    """Bring `state`, the variables that hold the names' new values, up to date with the events."""
    for happens, values in firings:
        for name, value in values.items():
            otherwise = state.get(name) or program.load(rows[name])
            state[name] = program.let(f"pick({happens} & {moves}, {value}, {otherwise} + 0.0)")
