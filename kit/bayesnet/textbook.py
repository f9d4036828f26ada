"""The algorithms of Part I as a textbook has them: short, slow, and written to be read.

They take a state by its name, such as "true", and do not check what they are given. Their fast
twins are the methods of `BeliefNetwork` and the other modules here.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from numpy.random import Generator

from kit.bayesnet.factor import Factor, multiply
from kit.bayesnet.network import BeliefNetwork as Network
from kit.bayesnet.sensitivity_functions import Lines
from kit.bayesnet.variable_elimination import eliminate_in_order

if TYPE_CHECKING:
    from pandas import DataFrame

World = dict[str, str]  # a state for each variable, or for some of them
Names = list[str]
Row = Mapping[str, float]  # a probability for each state
Slopes = dict[Factor, Factor]  # for each factor, the slope in each of its entries


def chain_rule(net: Network, world: World) -> float:
    """P(world) is the product of one entry from each table."""
    p = 1.0
    for variable in net.variables.values():
        label = tuple(world[parent] for parent in variable.parents)
        column = variable.states.index(world[variable.name])
        p *= variable.rows[label][column]
    return p


def worlds(net: Network, names: Names) -> Iterator[World]:
    """Every way to give a state to each of these variables."""
    for states in product(*(net.variable(name).states for name in names)):
        yield dict(zip(names, states, strict=True))


def enumeration(net: Network, name: str, given: World) -> Row:
    """P(name | given): add up the worlds that fit, and divide."""
    totals = dict.fromkeys(net.variable(name).states, 0.0)
    unknown = [other for other in net.variables if other not in given]
    for rest in worlds(net, unknown):
        world = given | rest
        totals[world[name]] += chain_rule(net, world)
    return {state: p / sum(totals.values()) for state, p in totals.items()}


def sample(net: Network, rng: Generator) -> World:
    """One random world. A variable is drawn once its parents have been."""
    world: World = {}
    while len(world) < len(net.variables):
        for name, v in net.variables.items():
            if name not in world and all(p in world for p in v.parents):
                row = v.rows[tuple(world[p] for p in v.parents)]
                world[name] = str(rng.choice(v.states, p=row))
    return world


def paths(net: Network, start: Names, end: str) -> Iterator[Names]:
    """Each way on from `start` to `end`, with or against the arrows."""
    if start[-1] == end:
        yield start
        return
    for parent, child in net.links:
        for here, there in (parent, child), (child, parent):
            if here == start[-1] and there not in start:
                yield from paths(net, [*start, there], end)


def blocks(net: Network, a: str, m: str, b: str, given: Names) -> bool:
    """Whether `m` blocks a path that runs through `a`, `m` and `b`."""
    if {a, b} <= set(net.variable(m).parents):  # a collider
        return m not in net.ancestors(given)
    return m in given


def d_separated(net: Network, a: str, b: str, given: Names) -> bool:
    """Whether every path between two unobserved variables is blocked."""
    for path in paths(net, [a], b):
        triples = zip(path, path[1:], path[2:], strict=False)
        if not any(blocks(net, *triple, given) for triple in triples):
            return False  # one open path is enough
    return True


def eliminate_one(factors: list[Factor], name: str) -> list[Factor]:
    """Multiply the factors that mention `name`, and sum it out."""
    used = [f for f in factors if name in f.variables]
    others = [f for f in factors if name not in f.variables]
    return [*others, multiply(used).sum_out(name)]


def elimination(net: Network, name: str, given: World, order: Names) -> Row:
    """P(name | given). `order` lists all the hidden variables."""
    factors = [table.observe(given) for table in net.factors.values()]  # 1
    for hidden in order:
        factors = eliminate_one(factors, hidden)  # 2
    last = multiply(factors)  # 3
    total = last.sum_out(name).value({})
    return {s: last.value({name: s}) / total for s in last.states[name]}


def greedy_order(factors: list[Factor], hidden: Names) -> Iterator[str]:
    """Min-fill: sum out next the variable that adds the fewest new lines."""
    joined = {ab for f in factors for ab in product(f.variables, repeat=2)}
    left = list(hidden)

    def new_lines(name: str) -> set[tuple[str, ...]]:
        neighbours = [b for a, b in joined if a == name]
        return set(product(neighbours, repeat=2)) - joined

    while left:
        yield (name := min(left, key=lambda name: len(new_lines(name))))
        left.remove(name)
        joined = {ab for ab in joined | new_lines(name) if name not in ab}


def backward_pass(factors: list[Factor], order: Names) -> Slopes:
    """The slope of P(evidence) in each entry of each factor."""
    steps, left = eliminate_in_order(factors, order)  # the first pass
    slopes = {f: multiply(g for g in left if g is not f) for f in left}
    for step in reversed(steps):
        for f in step.used:
            partners = multiply(g for g in step.used if g is not f)
            slope = partners * slopes[step.result]
            extra = set(slope.variables) - set(f.variables)
            slopes[f] = slope.sum_out(*extra)
    return slopes


def learn_row(
    cases: "DataFrame",
    name: str,
    states: Names,
    row: World,
    pseudo: float,
) -> Row:
    """P(name | row), where `row` gives a state to each of its parents."""
    for parent, state in row.items():
        cases = cases[cases[parent] == state]
    seen = list(cases[name])
    counts = {state: seen.count(state) + pseudo for state in states}
    return {state: n / sum(counts.values()) for state, n in counts.items()}


class Entry(NamedTuple):
    """One number of a network: P(name = state | row)."""

    name: str
    state: str
    row: World


def lines(net: Network, entry: Entry, wanted: World, given: World) -> Lines:
    """yes(θ) and no(θ), from their values with the entry at 0 and at 1."""
    name, state, row = entry
    ends = []
    for theta in 0, 1:
        changed = net.with_entry(name, state, theta, given=row)
        yes = changed.probability(given | wanted)
        ends += [yes, changed.probability(given) - yes]
    return Lines(*ends)


def single_changes(
    net: Network, wanted: World, given: World, target: float
) -> Iterator[tuple[float, Entry]]:
    """Each change to one entry that takes P(wanted | given) to `target`."""
    for name, variable in net.variables.items():
        for row in worlds(net, list(variable.parents)):
            for state in variable.states:
                entry = Entry(name, state, row)
                theta = lines(net, entry, wanted, given).solve(target)
                if 0 < theta < 1:
                    now = net.entry(name, row | {name: state})
                    yield float(theta) - now, entry
