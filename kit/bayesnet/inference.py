"""Exact inference under evidence: choosing a plan and an arithmetic, and explaining a refusal."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import product

import numpy as np

from kit.bayesnet import islands, ordering
from kit.bayesnet.contraction import LOGS, PLAIN, SIGNS, Array, ContractionPlan, Marginals, Pass
from kit.bayesnet.factor import Factor
from kit.errors import LimitError, ModelError

MAX_ENTRIES = 100_000_000  # over all the factors of one elimination
TINY = 1e-250  # above this, whatever underflowed on the way was too small to matter
TOO_DENSE = "The network is too densely connected: remove some links, or observe more variables."
EVERY = slice(None)

# Python's own overhead for each table, roughly, in nanoseconds.
STEP, PLANNING, ORDERING = 18_000, 16_000, 100_000
RULES = ordering.lightest_new_links, ordering.fewest_new_links, ordering.smallest_factor
ATTEMPTS = list(product(range(20), RULES))

Observed = Mapping[str, int]  # each observed variable's state, by its place


def require_memory(entries: int, mend: str) -> None:
    if entries > MAX_ENTRIES:
        raise LimitError(
            f"{mend} It needs {Decimal(entries):.2g} or more table entries, and the limit is "
            f"{MAX_ENTRIES:,}."
        )


class Inference:
    """Answers questions about the product of some tables, each with its own variable last.

    One plan serves any evidence, if the entries that disagree with it are set to 0. Where that plan
    is costly, or most variables are observed, it pays to cut them out of the tables and plan again.
    """

    def __init__(self, tables: Mapping[str, Factor], *, reuse: int) -> None:
        self.tables, self._reuse = tables, reuse
        self._sizes = {name: table.values.shape[-1] for name, table in tables.items()}
        self._latest: dict[frozenset[str], ContractionPlan] = {}

    def possible(self, observed: Observed) -> Pass:
        """The forward pass. Impossible evidence is an error that names what is in conflict."""
        if (found := self._forward(*self._prepare(observed))) is not None:
            return found
        conflict = " and ".join(
            f"{name} = {self.tables[name].states[name][state]}"
            for name, state in self._conflict(observed).items()
        )
        raise ModelError(
            f"The evidence is impossible: the network gives {conflict} probability 0. "
            "Take back an observation, or replace a 0 in the tables with a small number."
        )

    def probability(self, observed: Observed) -> float:
        plan, tables, constants = self._prepare(observed)
        if (found := self._forward(plan, tables, constants)) is None:
            return 0.0
        return float(found.arithmetic.decode(found.total) * math.prod(constants))

    def marginals(self, observed: Observed) -> Marginals:
        """Weights in proportion to each variable's posterior."""
        if (marginals := self._by_islands(observed)) is None:
            found = self.possible(observed)
            marginals, _ = found.backward(found.total, tables=False)
        return marginals | {name: self._indicator(name, k) for name, k in observed.items()}

    def _by_islands(self, observed: Observed) -> Marginals | None:
        """None if an island is large, or if the evidence is impossible or nearly so."""
        if 3 * len(observed) < len(self.tables):
            return None
        tables = self.tables.values()
        scopes = [[name for name in table.states if name not in observed] for table in tables]
        if not (island := islands.small_islands(scopes, self._sizes)):
            return None
        groups = defaultdict(list)
        for table, names in zip(tables, scopes, strict=True):
            values = table.values[_cut(table, observed)]
            if names:
                groups[island[names[0]]].append((values, names))
            elif not values:
                return None
        if max(map(len, groups.values())) > islands.MOST_TABLES:
            return None
        found = {k: row for part in groups.values() for k, row in islands.marginals(part).items()}
        return found if all(sum(row) > TINY for row in found.values()) else None

    def slopes(self, observed: Observed, name: str, state: int) -> dict[str, Array]:
        """For each table that plays a part, ∂P(y, e)/∂θ stacked on ∂P(not y, e)/∂θ, over P(e).

        Here y is `name` being in `state`, e is the evidence, and θ is each entry of the table.
        """
        whole = self.possible(observed)
        plan, tables, _ = self._prepare(observed)
        slopes = {owner: np.zeros((2, *self.tables[owner].values.shape)) for owner in tables}
        y = np.array(self._indicator(name, state))
        for side, weights in enumerate([y, 1 - y]):
            weighted = tables | {name: tables[name] * weights}
            found = Pass(plan, weighted.values(), whole.arithmetic)
            _, parts = found.backward(whole.total, tables=True)
            for number, (owner, slope) in enumerate(slopes.items()):
                cut = () if plan is self._whole else _cut(self.tables[owner], observed)
                slope[side, *cut] = parts[number].reshape(tables[owner].shape)
            slopes[name][side] *= weights
        for owner in observed.keys() & slopes.keys():
            slopes[owner] *= self._indicator(owner, observed[owner])
        return slopes

    def _prepare(
        self, observed: Observed, reuse: int = 1
    ) -> tuple[ContractionPlan, dict[str, Array], list[float]]:
        """A plan, the tables for it, and the single numbers left of fully observed tables."""
        names, plan = frozenset(observed), self._whole
        live = [table for table in self.tables.values() if not names.issuperset(table.states)]
        if names and (PLANNING + STEP) * len(live) < STEP * len(self.tables) + plan.work:
            order = [name for name in plan.order if name not in names]
            plan = self._latest.get(names) or self._search(live, order, reuse)
            self._latest = {names: plan} if reuse else self._latest
            cut = {name: f.values[_cut(f, observed)] for name, f in self.tables.items()}
            tables = {name: values for name, values in cut.items() if values.ndim}
            constants = [float(values) for values in cut.values() if not values.ndim]
        else:
            tables, constants = {name: f.values for name, f in self.tables.items()}, []
            for name, state in observed.items():
                tables[name] = tables[name] * self._indicator(name, state)
        require_memory(plan.entries, TOO_DENSE)
        return plan, tables, constants

    @staticmethod
    def _forward(
        plan: ContractionPlan, tables: dict[str, Array], constants: list[float]
    ) -> Pass | None:
        if not all(constants):
            return None
        if (found := Pass(plan, tables.values(), PLAIN)).total > TINY:
            return found
        del found  # it may be large
        possible = Pass(plan, tables.values(), SIGNS).total
        return Pass(plan, tables.values(), LOGS) if possible else None

    @cached_property
    def _whole(self) -> ContractionPlan:
        scopes = [table.variables for table in self.tables.values()]
        order = ordering.greedy_order(scopes, self._sizes, self._sizes, ordering.smallest_factor)
        return self._search(self.tables.values(), order, reuse=self._reuse)

    def _search(
        self, tables: Iterable[Factor], order: Sequence[str], reuse: int
    ) -> ContractionPlan:
        """Try other orders for as long as the best so far would take to run `reuse` times."""
        names = set(order)
        scopes = [[name for name in table.states if name in names] for table in tables]
        best = ContractionPlan(scopes, self._sizes, order)
        for tries, (shake, rule) in enumerate(ATTEMPTS, start=1):
            hopeless = tries > 2 and best.entries > 100 * MAX_ENTRIES
            if hopeless or reuse * best.work <= tries * ORDERING * len(scopes) or not order:
                break
            other = ordering.greedy_order(scopes, self._sizes, order, rule, shake)
            best = min(
                best, ContractionPlan(scopes, self._sizes, other), key=lambda plan: plan.work
            )
        return best

    def _indicator(self, name: str, state: int) -> list[float]:
        indicator = [0.0] * self._sizes[name]
        indicator[state] = 1.0
        return indicator

    def _conflict(self, observed: Observed) -> Observed:
        """Let go of every observation that plays no part: half at a time, then a quarter, …"""
        for table in self.tables.values():  # most often a single 0 is to blame
            if table.states.keys() <= observed.keys() and not table.values[_cut(table, observed)]:
                observed = {name: k for name, k in observed.items() if name in table.states}
                break
        block = len(observed)
        while block > 1:
            block, names = (block + 1) // 2, list(observed)
            for start in range(0, len(names), block):
                dropped = set(names[start : start + block])
                others = {name: state for name, state in observed.items() if name not in dropped}
                with suppress(LimitError):  # with less evidence, the network may be too dense
                    plan, tables, constants = self._prepare(others, reuse=0)
                    if not all(constants) or not Pass(plan, tables.values(), SIGNS).total:
                        observed = others
        return observed


def _cut(table: Factor, observed: Observed) -> tuple[int | slice, ...]:
    return tuple([observed.get(name, EVERY) for name in table.states])
