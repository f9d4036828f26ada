"""Variable elimination as the textbook has it, keeping every factor so that you can look inside.

To find P(X | e), put the evidence into the tables. Then, for each other variable in turn, multiply
the factors that mention it and sum it out. What is left is P(X, e), which only needs normalising.
`contraction.py` has the fast twin.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from kit.bayesnet.factor import Factor, multiply
from kit.bayesnet.inference import TINY, require_memory
from kit.bayesnet.network import Belief, BeliefNetwork, Evidence, require_network
from kit.bayesnet.ordering import greedy_order
from kit.display import Tabular
from kit.errors import ArgumentError


@dataclass(frozen=True)
class EliminationStep:
    """`result` is the `product` of the factors `used`, with `variable` summed out."""

    variable: str
    used: tuple[Factor, ...]
    product: Factor
    result: Factor


def eliminate_in_order(
    factors: Sequence[Factor], order: Sequence[str]
) -> tuple[list[EliminationStep], list[Factor]]:
    """The steps, and the factors that are left after them."""
    steps, left = [], list(factors)
    for number, name in enumerate(order, start=1):
        used = tuple(factor for factor in left if name in factor.states)
        product = multiply(used)
        result = replace(product.sum_out(name), symbol=f"f{number}")
        left = [factor for factor in left if name not in factor.states] + [result]
        steps.append(EliminationStep(name, used, product, result))
    return steps, left


@dataclass(frozen=True, repr=False)
class Elimination(Tabular):
    """The `factors` at the start, each of the `steps`, the `final` product and the `belief`."""

    variable: str
    factors: tuple[Factor, ...]
    steps: tuple[EliminationStep, ...]
    final: Factor
    belief: Belief

    @property
    def order(self) -> list[str]:
        return [step.variable for step in self.steps]

    @property
    def largest(self) -> int:
        """The number of entries in the largest product."""
        return max(factor.size for factor in [self.final, *(step.product for step in self.steps)])

    def left_after(self, steps: int) -> list[Factor]:
        done = self.steps[:steps]
        used = {factor for step in done for factor in step.used}
        return [f for f in [*self.factors, *(step.result for step in done)] if f not in used]

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        rows = (
            (s.variable, " × ".join(f.name for f in s.used), s.product.size, s.result.name)
            for s in self.steps
        )
        return f"{self.variable}: {self.belief}", ["Sum out", "From", "Entries", "Giving"], rows


def eliminate(
    net: BeliefNetwork,
    variable: str,
    *,
    given: Evidence | None = None,
    order: Iterable[str] = (),
) -> Elimination:
    """Work out P(variable | given) step by step. Variables not in `order` follow in a good one."""
    require_network(net)
    asked, evidence = net.variable(variable), net.evidence(given)
    factors = []
    for table in net.factors.values():
        terms = [f"{v} = {evidence[v]}" if v in evidence else v for v in table.states]
        label = f"P({terms[-1]} | {', '.join(terms[:-1])})" if terms[:-1] else f"P({terms[-1]})"
        factors.append(replace(table.observe(evidence), label=label))
    first = net.names(order, "order")
    for name in first:
        if name == variable or name in evidence:
            role = "the query" if name == variable else "observed"
            raise ArgumentError(f"{name} is {role}, so it is not summed out. Take it out of order.")
    steps, left = eliminate_in_order(factors, _complete(factors, first, keep=[variable]))
    final = multiply(left)
    if variable in evidence or final.values.sum() < TINY:  # impossible, or too small to divide by
        belief = net.belief(variable, evidence)
    else:
        belief = Belief(asked, final.values.tolist())
    return Elimination(variable, tuple(factors), tuple(steps), final, belief)


def joint(net: BeliefNetwork, variables: Iterable[str] | None = None) -> Factor:
    """The joint distribution of some variables, or of all: the tables multiplied together."""
    require_network(net)
    keep = list(net.variables) if variables is None else net.names(variables, "variables")
    upstream = net.ancestors(keep)
    return summed_product([f for name, f in net.factors.items() if name in upstream], keep)


def summed_product(factors: Sequence[Factor], keep: Sequence[str]) -> Factor:
    """The factors multiplied together, with every variable summed out but those in `keep`."""
    _, left = eliminate_in_order(factors, _complete(factors, [], keep))
    product = multiply(left)
    return Factor({name: product.states[name] for name in keep}, product.spread(keep), symbol="P")


def _complete(factors: Sequence[Factor], first: list[str], keep: Sequence[str]) -> list[str]:
    """Finish an order, and make sure before any work is done that its factors will fit."""
    sizes = {name: len(states) for factor in factors for name, states in factor.states.items()}
    scopes = [set(factor.states) for factor in factors]
    entries = math.prod(sizes.get(name, 1) for name in keep)

    def rehearse(order: list[str]) -> list[str]:
        nonlocal scopes, entries
        for name in order:
            merged = set().union(*(scope for scope in scopes if name in scope))
            scopes = [scope for scope in scopes if name not in scope] + [merged - {name}]
            entries += math.prod(map(sizes.__getitem__, merged))
        require_memory(entries, "The factors are too large: try another order or fewer variables.")
        return order

    rest = sizes.keys() - {*rehearse(first), *keep}
    return first + rehearse(greedy_order(map(sorted, scopes), sizes, sorted(rest)))
