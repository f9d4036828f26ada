"""Saying why a run could not go on."""

import math
from collections.abc import Mapping

import numpy as np

from kit.ctmc.description import NetworkDescription
from kit.ctmc.reactions import MAX_AMOUNT, describe, fault, rates_at
from kit.errors import KitError, LimitError, ModelError, listing
from kit.expr import names


def invalid_state(model: NetworkDescription, state: Mapping[str, float]) -> KitError:
    """Blame an event that sets an impossible value, or else the reactions."""
    for name, value in state.items():
        suspects = [event.name for event in model.events if name in event.assignments]
        if suspects and not _is_allowed(model, name, value):
            if value < 0:
                suspects += [r.name for r in model.reactions if r.change.get(name, 0) < 0]
            need = "a whole number, 0 or more" if name in model.species else "finite"
            return ModelError(
                f"{name} became {value:g} ({describe(state)}). "
                f"Change {listing(suspects)} so that it is always {need}."
            )
    return fault(model.reactions, model.limited, state)


def explosion(model: NetworkDescription, state: Mapping[str, float], limit: int) -> KitError:
    """Name the fastest reaction of a run that has had more than `limit` events."""
    rates = np.nan_to_num(rates_at(model.reactions, state))
    fastest = model.reactions[rates.argmax()]
    mend = "Look for a species that grows without end, or simulate a shorter time."
    if model.events:
        mend += " Events that trigger each other for ever would do it too."
    return LimitError(
        f"One run passed the limit of {limit:,} events. Its fastest reaction is {fastest.name!r}, "
        f"with rate {rates.max():.4g} at {describe(state, names(fastest.rate))}. {mend}"
    )


def _is_allowed(model: NetworkDescription, name: str, value: float) -> bool:
    if name not in model.species:
        return math.isfinite(value)
    least = -MAX_AMOUNT if name in model.unlimited else 0
    return value.is_integer() and least <= value <= MAX_AMOUNT
