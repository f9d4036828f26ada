"""SBML's events as the network's, in the order in which simultaneous ones must fire."""

import math
from itertools import combinations
from typing import Any, NamedTuple

from kit.ctmc import Event
from kit.ctmc.description import MAX_MODEL_EVENTS
from kit.errors import LimitError
from kit.expr import Kind, Node, Number
from kit.formats.sbml.document import error_in, has_math
from kit.formats.sbml.symbols import SymbolTable, assignments

NO_PRIORITY = -math.inf  # such an event fires after those that have one


class _RankedEvent(NamedTuple):
    event: Event
    priority: float
    element: Any


def read(symbols: SymbolTable) -> list[Event]:
    """The model's events, by falling priority, and then in the file's order."""
    if symbols.model.getNumEvents() > MAX_MODEL_EVENTS:
        raise LimitError(f"The model passes the limit of {MAX_MODEL_EVENTS} events. Merge some.")
    can_fire = [event for event in symbols.model.getListOfEvents() if has_math(event.getTrigger())]
    events = [_event(symbols, element) for element in can_fire]
    for first, second in combinations(events, 2):
        tied = first.priority == second.priority != NO_PRIORITY
        if tied and _interfere(symbols, first.event, second.event):
            raise error_in(
                second.element,
                f"{first.event.name} and {second.event.name} have the same priority, which asks "
                "for a random order, and that is not supported. Give them different priorities.",
            )
    return [ranked.event for ranked in sorted(events, key=lambda ranked: -ranked.priority)]


def _event(symbols: SymbolTable, element: Any) -> _RankedEvent:
    name = element.getId() or f"the event on line {element.getLine()}"
    trigger, delay, priority = element.getTrigger(), element.getDelay(), element.getPriority()
    if has_math(delay) and symbols.read(delay, f"the delay of {name}") != Number(0):
        raise error_in(
            delay,
            f"{name} has a delay, which is not supported. Remove it, or put the later time in the "
            "trigger.",
        )
    rank = NO_PRIORITY
    if has_math(priority):
        what = f"the priority of {name}"
        rank = symbols.fix(symbols.read(priority, what), priority, what)
    event = Event(
        name,
        symbols.read(trigger, f"the trigger of {name}", Kind.BOOLEAN),
        _assignments(symbols, element, name),
        fires_at_start=not trigger.getInitialValue(),
        persistent=trigger.getPersistent(),
        early_values=element.getUseValuesFromTriggerTime(),
    )
    return _RankedEvent(event, rank, element)


def _assignments(symbols: SymbolTable, event: Any, name: str) -> dict[str, Node]:
    found: dict[str, Node] = {}
    targets = {symbols.target(part) for part in assignments(event)}
    for part in assignments(event):
        id = part.getVariable()
        if (target := symbols.defined_name(id)) in found:
            raise error_in(part, f"{name} sets {target} twice. Keep one assignment.")
        if (size := symbols.divisor(id)) and symbols.dependencies([size]) & targets:
            raise error_in(
                part,
                f"{name} sets both the concentration of {target} and the size of {size}, which "
                'leaves the amount unclear. Give the species hasOnlySubstanceUnits="true".',
            )
        found[target] = symbols.amount(id, symbols.read(part, f"{name}'s assignment to {id}"))
    return found


def _interfere(symbols: SymbolTable, first: Event, second: Event) -> bool:
    """Whether either event sets something that the other sets or reads."""

    def used_by(event: Event) -> set[str]:
        read = symbols.dependencies([event.trigger, *event.assignments.values()])
        return read.union(event.assignments)

    return bool(
        first.assignments.keys() & used_by(second) or second.assignments.keys() & used_by(first)
    )
