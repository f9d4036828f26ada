"""Marginals by connected components, a shortcut for when most variables are observed.

The evidence then splits the hidden variables into components that share no table, and so are
independent. A small component's whole joint is quicker to write down than an elimination is to
plan. This halves the time of the benchmarks in which nine variables in ten are observed.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from kit.bayesnet.elimination_order import Sizes
from kit.bayesnet.factor import TINY, Array, Factor, Marginals, Observed, reduction

LEAST_OBSERVED = 1 / 3  # with a smaller share, looking for small components is time lost
# The limits on one component. Beyond them a plan is quicker, or `np.einsum` refuses.
MOST_ENTRIES, MOST_VARIABLES, MOST_TABLES = 3_000, 12, 20

Component = frozenset[str]


def marginals(tables: Collection[Factor], sizes: Sizes, observed: Observed) -> Marginals | None:
    """None if a component is large, or if the evidence is impossible or nearly so."""
    if len(observed) < LEAST_OBSERVED * len(tables):
        return None
    scopes = [[name for name in table.states if name not in observed] for table in tables]
    component_of = _small_components(scopes, sizes)
    if not component_of:
        return None
    groups = defaultdict(list)
    for table, scope in zip(tables, scopes, strict=True):
        values = table.values[reduction(table.states, observed)]
        if scope:
            groups[component_of[scope[0]]].append((values, scope))
        elif not values:  # the table is fully observed, and its entry is 0
            return None
    if max(map(len, groups.values())) > MOST_TABLES:
        return None
    found = {name: row for group in groups.values() for name, row in _from_joint(group).items()}
    return found if all(sum(row) > TINY for row in found.values()) else None


def _small_components(scopes: Iterable[list[str]], sizes: Sizes) -> dict[str, Component]:
    """The component of each variable in `scopes`, or nothing at all if any component is large."""
    component_of: dict[str, Component] = {}
    for scope in filter(None, scopes):
        joined = frozenset(scope).union(*[component_of[v] for v in scope if v in component_of])
        if len(joined) > MOST_VARIABLES or math.prod(map(sizes.__getitem__, joined)) > MOST_ENTRIES:
            return {}
        component_of |= dict.fromkeys(joined, joined)
    return component_of


def _from_joint(tables: Sequence[tuple[Array, list[str]]]) -> Marginals:
    """Multiply a component's tables together, and sum the product down to each variable."""
    axis: dict[str, int] = {}
    operands: list[Any] = []
    for values, scope in tables:
        operands += values, [axis.setdefault(name, len(axis)) for name in scope]
    axes = list(axis.values())
    joint = np.einsum(*operands, axes)
    return {name: np.einsum(joint, axes, [k]).tolist() for name, k in axis.items()}
