"""Whether an amount can be read as a count.

A reaction moves whole units, so the unit sets the size of the noise. Plain moles pass, because they
are what level 2 assumes and what tools write when the author has said nothing. Any other unit, such
as the micromole, was chosen, and is not a count.
"""

import math
from typing import Any

import libsbml

from kit.formats.sbml.document import error_in

AVOGADRO = 6.02214e23
ITEMS = {"item": 1, "dimensionless": 1, "mole": AVOGADRO, "avogadro": AVOGADRO}  # in each unit
SCALE_TOLERANCE = 1e-3  # in powers of ten, since files round Avogadro's number in various ways
ROUNDING = 1e-12  # relative; a concentration times a size may miss a whole number by this much


def is_whole(amount: float) -> bool:
    """Whether a finite amount is a whole number, but for rounding."""
    return math.isclose(amount, round(amount), rel_tol=ROUNDING)


def require_counts(model: Any, element: Any, unit: str, what: str) -> None:
    """Refuse the `unit` of an `element`, which is described as `what`, unless it is a count."""
    definition = model.getUnitDefinition(unit)
    if definition is None:
        counts = unit in ("", "substance", "item", "dimensionless", "mole")
        described = unit
    else:
        counts = _is_count(definition)
        described = libsbml.UnitDefinition.printUnits(definition, True)
    if not counts:
        raise error_in(
            element,
            f"{what} has the substance unit {described:.100}, but the simulator counts molecules. "
            'Convert the amounts and rates to the unit "item".',
        )


def _is_count(definition: Any) -> bool:
    """Whether a defined unit is a plain item or mole, or is scaled so as to be one item."""
    scale = items = 0.0  # in powers of ten
    for unit in definition.getListOfUnits():
        kind, power = libsbml.UnitKind_toString(unit.getKind()), unit.getExponentAsDouble()
        if kind not in ITEMS or not unit.getMultiplier() > 0:
            return False
        scale += power * (math.log10(unit.getMultiplier()) + unit.getScale())
        items += power * math.log10(ITEMS[kind])
    return min(abs(scale), abs(scale + items)) < SCALE_TOLERANCE
