"""Data repair by brute force, written from the definitions and sharing no code with the kit."""

import operator
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
STATES = 5
GOAL, AVOID = STATES - 1, STATES - 2
LABELS = {"goal": [GOAL], "avoid": [AVOID]}
IS_GOAL, ALLOWED = np.arange(STATES) == GOAL, np.arange(STATES) != AVOID


def counts(traces, weights):
    steps = np.zeros((STATES, STATES))
    for trace, weight in zip(traces, weights, strict=True):
        for pair in pairwise(trace):
            steps[pair] += weight
    return steps


def normalised(steps):
    steps = steps + np.diag(steps.sum(axis=1) == 0)
    return steps / steps.sum(axis=1, keepdims=True)


def within(P, moving, steps):
    """P to a power, where only the `moving` states are left. None stands for ever."""
    Q = np.where(moving[:, None], P, np.eye(STATES))
    if steps is not None:
        return np.linalg.matrix_power(Q, steps)
    for _ in range(45):
        Q = Q @ Q
        Q /= Q.sum(axis=1, keepdims=True)
    return Q


PATHS = {
    'F "goal"': lambda P: within(P, ~IS_GOAL, None)[0, GOAL],
    'F<=2 "goal"': lambda P: within(P, ~IS_GOAL, 2)[0, GOAL],
    'F<=4 "goal"': lambda P: within(P, ~IS_GOAL, 4)[0, GOAL],
    '!"avoid" U "goal"': lambda P: within(P, ALLOWED & ~IS_GOAL, None)[0, GOAL],
    '!"avoid" U<=3 "goal"': lambda P: within(P, ALLOWED & ~IS_GOAL, 3)[0, GOAL],
    'G !"avoid"': lambda P: 1 - within(P, ALLOWED, None)[0, AVOID],
    'G<=3 !"avoid"': lambda P: 1 - within(P, ALLOWED, 3)[0, AVOID],
    '!(!"goal" U "avoid")': lambda P: 1 - within(P, ALLOWED & ~IS_GOAL, None)[0, AVOID],
    '!(!"avoid" U[1,2] "goal")': lambda P: 1 - (P @ within(P, ALLOWED & ~IS_GOAL, 1))[0, GOAL],
    'X "goal"': lambda P: P[0, GOAL],
    'F[2,3] "goal"': lambda P: (P @ P @ within(P, ~IS_GOAL, 1))[0, GOAL],
    'F>=2 "goal"': lambda P: (P @ P @ within(P, ~IS_GOAL, None))[0, GOAL],
}


@dataclass(frozen=True)
class OracleBound:
    path: str
    relation: str
    threshold: float

    def __str__(self):
        return f"P{self.relation}{self.threshold} [{self.path}]"

    def probability(self, traces, weights):
        return PATHS[self.path](normalised(counts(traces, weights)))

    def met(self, traces, weights):
        return COMPARE[self.relation](round(self.probability(traces, weights), 12), self.threshold)


def deadlocks(traces, weights):
    """The states that some trace leaves and no kept one does, though the kept ones get there."""
    kept, everything = counts(traces, weights), counts(traces, [1] * len(traces))
    reached = {0, *(trace[-1] for trace, w in zip(traces, weights, strict=True) if w)}
    return {s for s in reached if not kept[s].any() and everything[s].sum() > everything[s, s]}


def choices(traces, protected=()):
    """The kinds, and every list of how many of each to keep, the fullest first."""
    copies, safe = Counter(traces), Counter(traces[i] for i in protected)
    ranges = (range(safe[kind], n + 1) for kind, n in copies.items())
    return list(copies), sorted(product(*ranges), key=sum, reverse=True)


def random_case(rng, kinds=7, most_copies=2):
    """Traces that run to their end, or are cut short, with bounds that they may well break."""
    finish, traces = rng.random() < 0.4, [(0, 1, GOAL), (0, 2, AVOID)]
    for _ in range(kinds - 2):
        middle = rng.integers(0, AVOID if finish else STATES, rng.integers(0, 4)).tolist()
        trace = (0, *middle, int(rng.integers(AVOID if finish else 0, STATES)))
        traces += [trace] * rng.integers(1, most_copies + 1)
    traces, bounds = [traces[i] for i in rng.permutation(len(traces))], []
    for path in rng.choice(list(PATHS), 1 + (rng.random() < 0.3), replace=False).tolist():
        now = PATHS[path](normalised(counts(traces, [1] * len(traces))))
        relation = str(rng.choice(list(COMPARE)))
        share = min(1.15 * rng.random(), 1) ** 2
        threshold = now + share * ((">" in relation) - now)
        bounds.append(OracleBound(path, relation, round(float(threshold), 2)))
    protected = np.flatnonzero(rng.random(len(traces)) < rng.choice([0, 0, 0.3])).tolist()
    return traces, bounds, protected
