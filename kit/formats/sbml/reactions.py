"""SBML's reactions as the network's: what each one changes, and at what rate."""

import math
from collections import defaultdict
from typing import Any

from kit.ctmc import Reaction
from kit.ctmc.reversible import NetRate
from kit.ctmc.rules import Rules
from kit.expr import Name, Node, Number
from kit.formats.sbml.document import refusal
from kit.formats.sbml.symbols import Symbols
from kit.formats.sbml.units import require_counts

MAX_CHANGE = 1e9


def read(symbols: Symbols) -> list[Reaction]:
    model, reactions = symbols.model, []
    require_counts(model, model, model.getExtentUnits(), "the extent of reactions")
    rules = Rules(symbols.rules)
    for element in model.getListOfReactions():
        id = element.getId()
        if element.getFast():
            raise refusal(
                element,
                f"the reaction {id} is fast, which is not supported. "
                'Set fast="false", and give it large rates instead.',
            )
        require_counts(model, element, element.getKineticLaw().getSubstanceUnits(), id)
        change, law = _change(symbols, element), symbols.laws[symbols.name(id)]
        reversible, net = element.getReversible(), NetRate(symbols.species, change)
        forward, back = net.directions(rules.expand(law)) if reversible else (law, None)
        if forward is None:
            raise refusal(
                element,
                f"the reaction {id} is reversible, and its net rate does not split into one term "
                "for each direction. Write it as two reactions or, if it runs only forwards, "
                'set reversible="false".',
            )
        reactions.append(Reaction(id, change, forward))
        if back:
            reactions.append(reactions[-1].reversed(back))
    return reactions


def _change(symbols: Symbols, reaction: Any) -> dict[str, int]:
    id, model = reaction.getId(), symbols.model
    change: defaultdict[str, float] = defaultdict(float)
    for sign, side in (-1, reaction.getListOfReactants()), (+1, reaction.getListOfProducts()):
        for reference in side:
            species = symbols.listed_species(reference)
            if species.getBoundaryCondition() or species.getConstant():
                continue
            if (name := symbols.valued(species.getId())) in symbols.rules:
                raise refusal(
                    reference,
                    f'both a rule and {id} change {name}. Give it boundaryCondition="true".',
                )
            what = f"the stoichiometry of {name} in {id}"
            by = symbols.fixed(_stoichiometry(symbols, reference, what), reference, what)
            if factor := species.getConversionFactor() or model.getConversionFactor():
                what = f"the conversion factor of {name}"
                by *= symbols.fixed(Name(symbols.valued(factor)), species, what)
            change[name] += sign * by
    for name, by in change.items():
        if abs(by) > MAX_CHANGE or not math.isclose(by, round(by), rel_tol=1e-12):
            raise refusal(
                reaction,
                f"{id} changes {name} by {by:g}, but a count can change only by a whole number, "
                f"up to {MAX_CHANGE:g}. Scale the stoichiometry.",
            )
    return {name: round(by) for name, by in change.items() if by}


def _stoichiometry(symbols: Symbols, reference: Any, what: str) -> Node:
    if reference.isSetStoichiometryMath() and reference.getStoichiometryMath().isSetMath():
        return symbols.read(reference.getStoichiometryMath(), what)
    if reference.getLevel() == 3 and reference.isSetId():
        return symbols.meaning(reference.getId())
    if math.isnan(stated := reference.getStoichiometry()):
        raise refusal(reference, f'{what} is missing. Add one, such as stoichiometry="1".')
    return Number(stated / reference.getDenominator())
