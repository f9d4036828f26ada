"""The best that any repair in a box of settings could do.

Over the box, each transition keeps within an interval. Let every state choose, on its own and at
every step, the most helpful probabilities in its intervals. No real repair can do better. This is
a Markov decision process, solved by policy iteration and then by stepping back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kit.dtmc.interval_chain import IntervalRows
from kit.markov.solvers.graph_analysis import States, Vector
from kit.repair.model.linear import TINY, Equations
from kit.repair.model.measure import Measure

NOISE = 1e-13  # relative; a smaller difference between two values may be rounding
ROUNDS = 60


class ParameterLifting(NamedTuple):
    """For each box."""

    value: Vector  # from the start that does worst; NaN if no limit was established
    surplus: Vector  # −∞ if the box holds no chain, and +∞ if no limit was established
    choice: Vector  # the adjustable transitions' probabilities


def best_case(
    measure: Measure,
    low: Vector,
    high: Vector,
    *,
    hasty: bool = False,
    bonuses: Sequence[Vector] = (),
) -> ParameterLifting:
    """If `hasty`, the first case that meets the bound will do, for it shows there is no proof.

    `bonuses` has, for each stage, what is earned in the state where its steps end.
    """
    dials, sign, k = measure.dials, measure.direction, len(low)
    recursion, P = measure.copies(k), dials.P
    least, most = np.tile(P.data, (k, 1)), np.tile(P.data, (k, 1))
    least[:, dials.entries], most[:, dials.entries] = dials.extremes(low, high)
    # The intervals are widened a little, so that rounding can only help the best case.
    widen = 1e-15 + 2e-16 * np.diff(P.indptr).max()
    least, most = least.clip(min=0) * (1 - widen), most.clip(max=1) * (1 + widen)
    floor, ceiling = (np.add.reduceat(ends, P.indptr[:-1], axis=1) for ends in (least, most))
    valid = ((least <= most) & (most > 0)).all(axis=1)
    valid &= (floor.max(axis=1) <= 1 + 1e-9) & (ceiling.min(axis=1) >= 1 - 1e-9)
    least[~valid] = most[~valid] = P.data

    free = np.tile(np.bincount(dials.pairs[0], minlength=P.shape[0]) > 0, k) & recursion.live
    sizes = np.diff(recursion.P.indptr)
    groups = [
        IntervalRows(
            recursion.P, np.flatnonzero(free & (sizes == size)), least.ravel(), most.ravel()
        )
        for size in np.unique(sizes[free])
    ]
    data = recursion.P.data.copy()
    x = recursion.last
    if recursion.maybe.any():
        x = _policy_iteration(measure, k, groups, data, hasty)
    fixed = recursion.matrix(recursion.P.data)
    for i, (steps, moving, otherwise) in enumerate(recursion.stages):
        x = x + bonuses[i] if bonuses else x
        for step in range(steps):
            ahead = fixed @ x
            for rows in groups:
                later = x[rows.targets]
                data[rows.entries] = chosen = rows.best(sign * later)
                ahead[rows.states] = np.einsum("ij,ij->i", chosen, later)
            x, before = np.where(moving, recursion.reward + ahead, otherwise), x
            if step % 16 == 0 and (x == before).all():
                break  # no further step can change it
    value = sign * (sign * x.reshape(k, -1)[:, measure.starts]).min(axis=1)
    # The surplus allows for the rounding in the value.
    surplus = np.fmin(measure.surplus(value * (1 + sign * 1e-10)), np.inf)
    return ParameterLifting(
        value, np.where(valid, surplus, -np.inf), data.reshape(k, -1)[:, dials.entries]
    )


def _policy_iteration(
    measure: Measure, k: int, groups: list[IntervalRows], data: Vector, hasty: bool
) -> Vector:
    """The best values. `data` is left holding the best choices.

    It starts in the middle of the intervals, and a row changes only for a real gain, so no choice
    ever traps the chain among the undecided states unless that earns an endless reward.
    """
    recursion, sign = measure.copies(k), measure.direction
    for rows in groups:
        data[rows.entries] = rows.middle()
    # A wanted outcome too rare for floats might be made likely by lingering. Earning a trifle for
    # each step makes up for what they lose.
    trifle = np.full(len(recursion.last), 1e5 * TINY)
    reward = recursion.reward + trifle * (sign > 0)
    lost, degrees = np.zeros(len(trifle), dtype=bool), np.diff(recursion.P.indptr)
    for _ in range(ROUNDS):
        equations = Equations(recursion.pattern, data)
        x, rises, sizes = equations.values(recursion.last, reward, 1e-11)
        lost |= _spread(~np.isfinite(x), k)
        if hasty and measure.surplus(x[measure.starts]).min() > 0.01:
            return x
        smaller = x
        if measure.is_chance and (x[recursion.maybe] > 0.99).any():
            rest = equations.values(recursion.opposite.last, trifle * (sign < 0), 1e-11)
            lost |= _spread(~np.isfinite(rest.x), k)
            near_one, smaller = np.repeat(x > 0.5, degrees), np.minimum(x, rest.x)
            rises, sizes = np.where(near_one, (-rest.rise, rest.size), (rises, sizes))
        rises[~(abs(rises) > NOISE * sizes) | np.repeat(lost, degrees)] = 0
        improving, doubt = np.zeros(len(x), dtype=bool), np.zeros(len(x))
        for rows in groups:
            rise, present = sign * rises[rows.entries], data[rows.entries]
            better = rows.best(rise)
            gain = ((better - present) * rise).sum(axis=1)
            real = gain > 1e-11 * ((better + present) * abs(rise)).sum(axis=1)
            data[rows.entries[real]], improving[rows.states] = better[real], real
            unseen = NOISE * sizes[rows.entries] * (rise == 0)
            doubt[rows.states] = (unseen * (rows.most - rows.least)).sum(axis=1)
        # A chain that is lost goes back to its own numbers, so as not to spoil its copies.
        astray = np.repeat(lost, degrees)
        data[astray] = recursion.P.data[astray]
        if not improving.any():
            break
    if doubt.any():  # what rounding might hide adds up over all the visits to a state
        hidden = equations.values(np.zeros(len(x)), np.where(lost, 0, doubt), 1e-2).x
        lost |= _spread(~(hidden <= 1e-4 * smaller + TINY), k)
        x = x + sign * hidden
    return np.where(lost | _spread(improving, k), np.nan, x)


def _spread(flags: States, k: int) -> States:
    """Every state of each copy in which some state is flagged."""
    return np.repeat(flags.reshape(k, -1).any(axis=1), len(flags) // k)
