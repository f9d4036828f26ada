"""Random belief networks, and answers about them found by listing every world."""

import math
from itertools import product

import numpy as np
from hypothesis import strategies as st

from kit.bayesnet import BeliefNetwork, Variable

seeds = st.integers(0, 10**6)


def random_network(rng, size=6, *, zeros=True):
    """With `zeros`, some entries are 0 and some variables have only one state."""
    variables = []
    for i in range(size):
        parents = [variables[j] for j in rng.permutation(i)[: rng.integers(0, 4)]]
        states, table = "xyz"[: rng.integers(1 if zeros else 2, 4)], {}
        for key in product(*(parent.states for parent in parents)):
            weights = rng.integers(0, 4, len(states)) if zeros else rng.random(len(states))
            weights[rng.integers(len(states))] += 1
            table[key] = dict(zip(states, weights / weights.sum(), strict=True))
        names = [parent.name for parent in parents]
        variables.append(Variable(f"V{i}", table if parents else table[()], parents=names))
    return BeliefNetwork(*(variables[i] for i in rng.permutation(size)))


def random_question(seed, size=6, *, possible=False, zeros=True):
    """A network, and evidence on anything from none of its variables to all."""
    rng = np.random.default_rng(seed)
    net = random_network(rng, size, zeros=zeros)
    allowed = [world for world, p in worlds(net) if p or not possible]
    world = allowed[rng.integers(len(allowed))]
    return net, dict(list(world.items())[: min(rng.integers(0, size + 2, 2))])


def worlds(net, given=None):
    variables = net.variables.values()
    choices = ([given[v.name]] if v.name in (given or {}) else v.states for v in variables)
    for states in product(*choices):
        world = dict(zip(net.variables, states, strict=True))
        rows = (v.rows[tuple(map(world.get, v.parents))] for v in variables)
        entries = (
            row[v.states.index(s)] for row, v, s in zip(rows, variables, states, strict=True)
        )
        yield world, math.prod(entries)


def chance(net, given):
    return math.fsum(p for _, p in worlds(net, given))


def posterior(net, name, given):
    weights = dict.fromkeys(net.variables[name].states, 0.0)
    for world, p in worlds(net, given):
        weights[world[name]] += p
    return {state: p / sum(weights.values()) for state, p in weights.items()}
