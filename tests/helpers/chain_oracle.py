"""Answers about small Markov chains, in fractions and dense matrices, with nothing from the kit.

The model checker and the repairs share their solvers, so neither can confirm the other. A matrix
here is a list of rows, and a set of states is a Python set.
"""

from fractions import Fraction


def exact(P):
    """The matrix in fractions, with each row scaled to sum to exactly 1."""
    rows = [[Fraction(p) for p in row] for row in P]
    return [[p / sum(row) for p in row] for row in rows]


def gauss(A, b):
    """The solution of A x = b, by Gauss-Jordan elimination."""
    rows = [[*row, value] for row, value in zip(A, b, strict=True)]
    for i in range(len(rows)):
        pivot = next(k for k in range(i, len(rows)) if rows[k][i])
        rows[i], rows[pivot] = rows[pivot], rows[i]
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for k, row in enumerate(rows):
            if k != i and row[i]:
                rows[k] = [
                    value - row[i] * other for value, other in zip(row, rows[i], strict=True)
                ]
    return [row[-1] for row in rows]


def total_reward(P, inside, reward):
    """What is earned from each state until the chain leaves `inside`, which it must be able to."""
    inside = sorted(inside)
    A = [[int(s == t) - P[s][t] for t in inside] for s in inside]
    found = dict(zip(inside, gauss(A, [reward[s] for s in inside]), strict=True))
    return [found.get(s, 0) for s in range(len(P))]


def until(P, through, goal):
    """The probability of `through U goal`, from each state."""
    hopeful = set(goal)
    for _ in P:
        hopeful |= {s for s in through if any(P[s][t] for t in hopeful)}
    x = total_reward(P, hopeful - goal, [sum(row[t] for t in goal) for row in P])
    return [1 if s in goal else x[s] for s in range(len(P))]


def step(P, x):
    return [sum(p * value for p, value in zip(row, x, strict=True)) for row in P]


def bounded_until(P, through, goal, steps):
    x = [int(s in goal) for s in range(len(P))]
    for _ in range(steps):
        x = [1 if s in goal else value if s in through else 0 for s, value in enumerate(step(P, x))]
    return x


def cumulative_reward(P, reward, steps):
    x = [0] * len(P)
    for _ in range(steps):
        x = [now + later for now, later in zip(reward, step(P, x), strict=True)]
    return x


def steady_state(P):
    """The stationary distribution of a chain whose states all lead to one another."""
    n = len(P)
    balance = [[P[s][t] - int(s == t) for s in range(n)] for t in range(1, n)]
    return gauss([[Fraction(1)] * n, *balance], [1] + [0] * (n - 1))
