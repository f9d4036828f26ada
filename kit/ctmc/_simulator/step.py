"""One step of Gillespie's direct method, written out as Python for a particular network.

    total  = a₁ + … + aₙ          the rates in the present state
    leave  = now + WAIT / total   WAIT is exponential with mean 1
    j      = the first reaction with a₁ + … + aⱼ > PICK · total,   PICK uniform on (0, 1)

The step has no branches: it compares PICK · total with every running sum, and moves each species
by arithmetic on the results. That lets the compiler advance several runs with each instruction.

A large network would take too long to compile in that way. Its sums come from a tape instead, and
`lanes.react` searches them. The runs are the same.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kit.ctmc._simulator import event_step
from kit.ctmc._simulator.lanes import (
    AT_CHECKPOINT,
    BROKEN,
    CHECKPOINT,
    EVENTS,
    FIRST_SPECIES,
    LEAVE,
    NOW,
    PICK,
    RUNNING,
    SPARE,
    STATUS,
    WAIT,
)
from kit.ctmc._simulator.rates import Rate, at_risk
from kit.ctmc.events import TIME
from kit.ctmc.network import ReactionNetwork
from kit.expr import Apply, Program, walk
from kit.expr._codegen.program import CodeChunk
from kit.expr._codegen.tape import Tape

MOST_COMPILED = 260  # operators and changes of count; about a second of compiling

# Adds its lines to the program, and returns the variable that holds its verdict so far.
Monitor = Callable[[CodeChunk], str]


class Recipe(NamedTuple):
    model: ReactionNetwork
    names: Sequence[str]  # in the order of their rows
    rates: Sequence[Rate]
    monitor: Monitor | None
    taped: bool


class GeneratedStep(NamedTuple):
    """A lane whose STATUS is not RUNNING is left where it is."""

    program: Program
    tape: Tape | None  # for a large network, played before the program
    sums: list[int]  # the rows of the running sums


def is_large(model: ReactionNetwork) -> bool:
    operators = sum(isinstance(part, Apply) for r in model.reactions for part in walk(r.rate))
    return operators + sum(2 + len(r.change) for r in model.reactions) > MOST_COMPILED


def write_step(recipe: Recipe, lanes: int) -> GeneratedStep:
    model, names, rates, monitor, taped = recipe
    program = Program(lanes)
    for _ in range(FIRST_SPECIES):
        program.row()
    rows = {name: program.row() for name in names}
    clock = {TIME.name: NOW} | rows
    let, load = program.let, program.load

    tape, counts = Tape(program) if taped else None, [rows[name] for name in at_risk(model, rates)]
    sums = _taped_sums(rates, counts, tape, clock) if tape else _sums(rates, counts, program, clock)

    total, now = load(sums[-1]), load(NOW)
    leave = let(f"{now} + {load(WAIT)} / abs({total})")  # abs: a total of −0 must give +∞ too
    sound, reacts = let(f"{total} < np.inf"), "True"  # NaN fails the comparison too
    if model.timed:
        leave, sound, reacts, firings = event_step.foresee(model, program, clock, leave, sound)

    if monitor:
        lasts = let(f"{leave} > {now}") if model.timed else "True"
        status = monitor(CodeChunk(program, rows, now, leave, lasts))
    else:
        status = let(f"pick({leave} > {load(CHECKPOINT)}, {AT_CHECKPOINT}, {RUNNING})")
        program.store(LEAVE, leave)
    status = let(f"pick({sound}, {status}, {BROKEN})")
    if program.follower:  # it writes the verdict itself
        status = program.update(STATUS, f"{load(STATUS)} == {RUNNING}", status)
    moves = let(f"{status} == {RUNNING}")

    one, dart = let(f"pick({moves} & {reacts}, 1.0, 0.0)"), let(f"{load(PICK)} * {total}")
    if tape:
        program.store(SPARE, f"pick({one} == 1.0, {dart}, -1.0)")
        program.written.update(rows[name] for name in model.species)
    state = {} if tape else _moved(model, program, rows, sums, dart, one)
    if model.timed:
        event_step.fire(program, rows, firings, moves, state)
    for name, value in state.items():
        program.store(rows[name], value)

    program.store(EVENTS, f"{load(EVENTS)} + pick({moves}, 1.0, 0.0)")
    program.update(NOW, moves, leave)
    program.store(STATUS, status)
    program.lines.append(f"stopped += not {moves}")
    return GeneratedStep(program, tape, sums)


def _sums(
    rates: Sequence[Rate], counts: Sequence[int], program: Program, rows: Mapping[str, int]
) -> list[int]:
    """The rows of the running sums. The last is NaN if a rate or one of `counts` is below zero."""
    let, sums, so_far, sound = program.let, [], "", "True"
    for count in counts:
        sound = let(f"{sound} & ({program.load(count)} >= 0.0)")
    for rate in rates:
        if so_far:
            sums.append(program.keep(so_far))
        value = program.compute(rate.expression, rows)
        sound = sound if rate.safe else let(f"{sound} & ({value} >= 0.0)")
        so_far = let(f"{so_far} + {value}") if so_far else value
    sums.append(program.keep(f"pick({sound}, {so_far}, np.nan)"))
    program.next_pass()
    return sums


def _taped_sums(
    rates: Sequence[Rate], counts: Sequence[int], tape: Tape, rows: Mapping[str, int]
) -> list[int]:
    """The same, from a tape. Mass action takes just one instruction for each reaction."""
    so_far = tape.constant(0.0)
    for count in counts:
        tape.record("pick({1} >= 0.0, {0}, np.nan)", checked := tape.program.row(), so_far, count)
        so_far = checked
    sums = [tape.program.row() for _ in rates]
    for rate, before, after in zip(rates, [so_far, *sums], sums, strict=False):
        if rate.safe and len(rate.factors) <= 2:
            operands = [tape.compute(part, rows) for part in (rate.constant, *rate.factors)]
            parts = ["{1}" if rate.swept else "k", "{2}", "{3}"][: len(operands)]
            tape.record("{0} + " + " * ".join(parts), after, before, *operands)
        else:
            value = tape.compute(rate.expression, rows)
            tape.record("{0} + pick({1} >= 0.0, {1}, np.nan)", after, before, value)
    return sums


def _moved(
    model: ReactionNetwork,
    program: Program,
    rows: Mapping[str, int],
    sums: Sequence[int],
    dart: str,
    one: str,
) -> dict[str, str]:
    """The counts after the chosen reaction, which happens only if `one` is 1."""
    let, counts, before = program.let, dict[str, str](), "0.0"
    for reaction, so_far in zip(model.reactions, sums, strict=True):
        # `upto` is 1 if the chosen reaction is this or an earlier one, so its rise picks this out.
        hit = "True" if so_far == sums[-1] else f"{dart} < {program.load(so_far)}"
        upto = let(f"pick({hit}, {one}, 0.0)")
        chosen, before = let(f"{upto} - {before}"), upto
        for name, by in reaction.change.items():
            count = counts.get(name) or program.load(rows[name])
            times = "" if abs(by) == 1 else f"{abs(by):d}.0 * "
            counts[name] = let(f"{count} {'+' if by > 0 else '-'} {times}{chosen}")
    return counts
