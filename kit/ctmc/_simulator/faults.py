"""Saying why a run could not go on."""

import math
from collections.abc import Mapping

import numpy as np

from kit.ctmc.network import ReactionNetwork
from kit.ctmc.reactions import MAX_AMOUNT, describe, fault, rates_at
from kit.errors import KitError, LimitError, ModelError, listing
from kit.expr import names


def broken(model: ReactionNetwork, state: Mapping[str, float]) -> KitError:
    for name, value in state.items():
        setters = [event.name for event in model.events if name in event.assignments]
        fit, need = math.isfinite(value), "finite"
        if name in model.species:
            fit, need = value.is_integer() and abs(value) <= MAX_AMOUNT, "a whole number, 0 or more"
            fit &= value >= 0 or name in model.unlimited
        if setters and not fit:
            takers = [r.name for r in model.reactions if r.change.get(name, 0) < 0]
            suspects = setters + takers * (value < 0)
            return ModelError(
                f"{name} became {value:g} ({describe(state)}). "
                f"Change {listing(suspects)} so that it is always {need}."
            )
    return fault(model.reactions, model.limited, state)


def explosion(model: ReactionNetwork, state: Mapping[str, float], limit: int) -> KitError:
    rates = np.nan_to_num(rates_at(model.reactions, state))
    fastest = model.reactions[rates.argmax()]
    mend = "Look for a species that grows without end, or simulate a shorter time."
    if model.events:
        mend += " Events that trigger each other for ever would do it too."
    return LimitError(
        f"One run passed the limit of {limit:,} events. Its fastest reaction is {fastest.name!r}, "
        f"with rate {rates.max():.4g} at {describe(state, names(fastest.rate))}. {mend}"
    )
