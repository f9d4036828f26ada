"""An SBML file as a reaction network."""

import math
from collections.abc import Iterable, Mapping

from kit import arguments
from kit.ctmc import Event, Reaction, ReactionNetwork
from kit.ctmc.reactions import MAX_AMOUNT
from kit.errors import ArgumentError
from kit.expr import Number
from kit.formats.sbml import document, events, reactions
from kit.formats.sbml.symbols import SymbolTable
from kit.formats.sbml.units import is_whole, require_counts

EXAMPLE = '{"k": 0.1}'


def read(
    content: bytes,
    constants: Mapping[str, float | bool] | None,
    parameters: Mapping[str, float] | Iterable[str] | None,
) -> ReactionNetwork:
    """The network in a file's `content`. The other arguments are those of `kit.load`."""
    listed = arguments.names(parameters, "parameters")
    given = arguments.parameters(arguments.mapping(constants, "constants", EXAMPLE), EXAMPLE)
    if both := [name for name in listed if name in given]:
        raise ArgumentError(f"{both[0]} is in both constants and parameters. Keep one.")
    if isinstance(parameters, Mapping):
        given |= arguments.parameters(parameters, EXAMPLE)

    parsed = document.parse(content)  # it owns the model, so it must outlive this function's work
    symbols = SymbolTable(parsed.getModel(), given)
    for name in [*given, *listed]:
        symbols.require_adjustable(name)
    return _network(symbols, reactions.read(symbols), events.read(symbols))


def _network(
    symbols: SymbolTable, reactions: list[Reaction], events: list[Event]
) -> ReactionNetwork:
    # A reaction's id stands for its rate, but only those that a formula uses need a rule.
    formulas = [*symbols.rules.values(), *symbols.definitions.values()]
    formulas += [part for event in events for part in (event.trigger, *event.assignments.values())]
    unused = symbols.laws.keys() - symbols.dependencies(formulas) - symbols.fixed.keys()
    rules = {name: rule for name, rule in symbols.rules.items() if name not in unused}

    # A parameter is adjustable and finite. Any other value becomes a rule.
    definitions = dict(symbols.definitions)
    for name, value in symbols.definitions.items():
        if name in symbols.fixed or value in (Number(math.inf), Number(-math.inf)):
            rules[name] = definitions.pop(name)

    # SBML lets amounts go negative. That is harmless in a species that no rate depends on.
    consumed = {name for reaction in reactions for name, by in reaction.change.items() if by < 0}
    unlimited = consumed - symbols.dependencies(symbols.laws.values())
    counts = _counts(symbols, changed={name for reaction in reactions for name in reaction.change})
    return ReactionNetwork(
        counts, reactions, definitions, rules=rules, events=events, unlimited=unlimited
    )


def _counts(symbols: SymbolTable, changed: set[str]) -> list[str]:
    """The species that are counts. One that no reaction changes may be a parameter instead."""
    model = symbols.model
    default_unit = model.getSubstanceUnits() if model.getLevel() == 3 else "substance"
    without_rule = [name for name in symbols.species if name in symbols.definitions]
    counts = []
    for name, amount in symbols.initial_values(without_rule).items():
        species = symbols.species[name]
        whole = 0 <= amount <= MAX_AMOUNT and is_whole(amount)
        if name in changed:
            require_counts(model, species, species.getSubstanceUnits() or default_unit, name)
            if not whole:
                raise document.error_in(
                    species,
                    f"the species {name} starts with the amount {amount:.10g}, but the simulator "
                    "counts molecules. Convert the model to counts, or round this one by passing "
                    f'parameters={{"{name}": ...}} to kit.load.',
                )
        if name in changed or (whole and name not in symbols.set_by_events):
            counts.append(name)
    return counts
