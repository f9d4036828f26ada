"""SBML's reactions as the network's: what each one changes, and at what rate."""

import math
from collections import defaultdict
from typing import Any

from kit.ctmc import Reaction
from kit.ctmc.reversible import NetRate
from kit.ctmc.rules import Rules
from kit.expr import Name, Node, Number
from kit.formats.sbml.document import error_in, has_math
from kit.formats.sbml.symbols import SymbolTable
from kit.formats.sbml.units import is_whole, require_counts

MAX_CHANGE = 1e9  # of a count, by one reaction


def read(symbols: SymbolTable) -> list[Reaction]:
    """The model's reactions. A reversible one becomes two, if its rate has a backward part."""
    model = symbols.model
    reactions = []
    require_counts(model, model, model.getExtentUnits(), "the extent of reactions")
    rules = Rules(symbols.rules)
    for element in model.getListOfReactions():
        id = element.getId()
        if element.getFast():
            raise error_in(
                element,
                f"the reaction {id} is fast, which is not supported. "
                'Set fast="false", and give it large rates instead.',
            )
        require_counts(model, element, element.getKineticLaw().getSubstanceUnits(), id)
        change = _change(symbols, element)
        law = symbols.laws[symbols.name(id)]
        if not element.getReversible():
            reactions.append(Reaction(id, change, law))
            continue
        forward, backward = NetRate(symbols.species, change).directions(rules.expand(law))
        if forward is None:
            raise error_in(
                element,
                f"the reaction {id} is reversible, and its net rate does not split into one term "
                "for each direction. Write it as two reactions or, if it runs only forwards, "
                'set reversible="false".',
            )
        reactions.append(Reaction(id, change, forward))
        if backward:
            reactions.append(reactions[-1].reversed(backward))
    return reactions


def _change(symbols: SymbolTable, reaction: Any) -> dict[str, int]:
    """The net change in each species that one firing makes."""
    id = reaction.getId()
    change: defaultdict[str, float] = defaultdict(float)
    for sign, side in (-1, reaction.getListOfReactants()), (+1, reaction.getListOfProducts()):
        for reference in side:
            species = symbols.referenced_species(reference)
            if species.getBoundaryCondition() or species.getConstant():
                continue
            if (name := symbols.defined_name(species.getId())) in symbols.rules:
                raise error_in(
                    reference,
                    f'both a rule and {id} change {name}. Give it boundaryCondition="true".',
                )
            what = f"the stoichiometry of {name} in {id}"
            by = symbols.fix(_stoichiometry(symbols, reference, what), reference, what)
            if factor := species.getConversionFactor() or symbols.model.getConversionFactor():
                what = f"the conversion factor of {name}"
                by *= symbols.fix(Name(symbols.defined_name(factor)), species, what)
            change[name] += sign * by
    for name, by in change.items():
        if abs(by) > MAX_CHANGE or not is_whole(by):
            raise error_in(
                reaction,
                f"{id} changes {name} by {by:g}, but a count can change only by a whole number, "
                f"up to {MAX_CHANGE:g}. Scale the stoichiometry.",
            )
    return {name: round(by) for name, by in change.items() if by}


def _stoichiometry(symbols: SymbolTable, reference: Any, what: str) -> Node:
    if has_math(formula := reference.getStoichiometryMath()):
        return symbols.read(formula, what)
    if reference.getLevel() == 3 and reference.isSetId():
        return symbols.meaning(reference.getId())
    if math.isnan(stated := reference.getStoichiometry()):
        raise error_in(reference, f'{what} is missing. Add one, such as stoichiometry="1".')
    return Number(stated / reference.getDenominator())
