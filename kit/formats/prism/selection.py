"""The states that satisfy each of many conditions, such as the lines of a long reward.

If there is a line for each state, trying each in every state takes time n². But such a line holds
a variable within narrow bounds, so we sort the states by that variable and try only a slice.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kit.expr import Node
from kit.formats.prism.packing import Keys, Packing, VariableValues, function_of

MANY = 32  # conditions; for fewer, sorting does not pay


def each(packing: Packing, keys: Keys, conditions: Sequence[Node]) -> Iterator[NDArray[np.intp]]:
    everywhere = VariableValues(packing, keys)

    @cache
    def sorted_by(name: str) -> tuple[NDArray[np.intp], list[float]]:
        order = everywhere[name].argsort(kind="stable")
        return order, everywhere[name][order].tolist()

    for condition in conditions:
        bounds, rest = packing.bounds(condition)
        if not bounds or len(conditions) < MANY:
            yield np.broadcast_to(function_of(condition)(everywhere), keys.shape[1]).nonzero()[0]
            continue
        name = max(bounds, key=lambda name: packing.fields[name].span)
        (order, values), low = sorted_by(name), packing.fields[name].low
        least, most = bounds[name]
        places = order[bisect_left(values, low + least) : bisect_right(values, low + most)]
        if rest or len(bounds) > 1:
            places = places[function_of(condition)(VariableValues(packing, keys[:, places]))]
        yield places
