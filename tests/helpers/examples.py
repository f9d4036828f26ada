"""Published values and random models that several test files use."""

import math

import numpy as np

from kit.dtmc import MarkovChain

ENDS_ON_TIME = "(I > 0) U[100,120] (I == 0)"
SIR_EXACT = {
    0.005: 0.0283899290,
    0.05: 0.1014191440,
    0.12: 0.0729933446,
    0.2: 0.2771561340,
    0.3: 0.3460409394,
}


def standard_errors(estimate, truth):
    """How many standard errors an estimate is from the truth."""
    error = math.sqrt(truth * (1 - truth) / estimate.runs)
    return abs(estimate.probability - truth) / max(error, 1e-12)


def random_chain(seed, n=4):
    """A sparse chain on states 0 to n − 1, with random labels "a" and "b"."""
    rng = np.random.default_rng(seed)
    rows = {}
    for state in range(n):
        targets = rng.choice(n, rng.integers(1, 4), replace=False).tolist()
        weights = rng.integers(1, 6, len(targets))
        rows[state] = dict(zip(targets, (weights / weights.sum()).tolist(), strict=True))
    labels = {"a": np.flatnonzero(rng.random(n) < 0.75), "b": np.flatnonzero(rng.random(n) < 0.3)}
    return MarkovChain(rows, initial=0, labels=labels)


def press(panel, words):
    next(c for c in panel.children[0].children if c.description == words).click()
