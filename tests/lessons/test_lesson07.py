"""The numbers and predictions in lesson 07, worked out from closed forms and not by the kit.

A decimal in the text that is none of these, and is not given, fails the test.
"""

import numpy as np
import pytest
from helpers.notebooks import require_figures, to

from kit import repair

CAUTIOUS = 'P>0.8 [F "reducedSpeed"]'
GIVEN = {
    *("0.49", "0.02", "0.95", "0.05", "0.72", "0.28", "0.8", "0.1", "0.2"),  # the car, its bounds
    "-0.05",  # the least that q can be
    *("0.5", "0.4", "0.6", "0.06", "0.91"),  # the radio link and the gates
    *("0.3609", "0.0601", "3.1"),  # from the paper
}


def f(p, q):
    return (0.49 - p) * (0.05 + q) + (0.49 - p) * (0.28 + q) + 0.02 + 2 * p


def edge(q):
    return (0.8 - f(0, q)) / (f(1, q) - f(0, q))


def cheapest(cost):
    q = np.linspace(0, 0.72, 720_001)
    best = q[cost(edge(q), q).argmin()]
    return edge(best), best


def test_the_figures_and_predictions():
    weighted = {w: cheapest(lambda p, q, w=w: w * p**2 + q**2) for w in (1, 2, 3)}
    (p, q), slopes = weighted[1], np.array([f(1, 0), f(0, 1)]) - f(0, 0)
    step = (0.8 - f(0, 0)) * slopes / (slopes @ slopes)
    at_optimum = f(p + 1, q) - f(p, q), f(p, q + 1) - f(p, q)
    assert round(p / q) == round(at_optimum[0] / at_optimum[1]) == 6
    assert [q > p for p, q in weighted.values()] == [False, False, True]
    along = np.linspace(0, 0.63, 1000)  # the cost along the edge "can have two valleys"
    falls = np.diff(2.9 * edge(along) ** 2 + along**2) < 0
    assert (falls[:-1] & ~falls[1:]).sum() == 2
    assert min(f(0.38, 0), f(0, 0.64)) > 0.8
    keen = cheapest(lambda p, q: p**2 + q**2 + (2 * (0.49 - p) < 0.5))
    alone = cheapest(lambda p, q: abs(p) + q)
    assert alone[1] == 0
    epsilon, moved = 0.8 ** (1 / 20) - 0.95, 0.8 - 0.95**20
    figures = [
        *to(2, 0.38 / 2, 0.64 / 2, *slopes, at_optimum[0], f(1, 0.2) - f(0, 0.2), keen[0]),
        *to(3, f(0.19, 0.32), edge(0.2), p, q, at_optimum[1], *step, f(*step), alone[0]),
        *to(3, weighted[2][1], weighted[3][1], 2 * (0.49 - p), keen[1], f(-0.01, -0.05)),
        *to(3, p**2 + q**2, keen[0] ** 2 + keen[1] ** 2, 0.5 / 0.6, 0.06 * 0.91 / 0.09),
        *to(4, f(0, 0), f(0, 0.2), epsilon, moved),
        *to(5, f(0.3609, 0.0601)),
        *to(2, -0.02 / 2, 0.05 + 0.72, 0.28 - 0.05, 0.5 * 0.5),
        *to(1, 0.5 * (1 - 0.4)),
        f"{moved / epsilon:.0f}",
        "2.9",
    ]
    answers = {
        "halfway": "holds" if f(0.19, 0.32) > 0.8 else "fails",
        "rounded": "holds" if f(0.3609, 0.0601) > 0.8 else "fails",
        "path": "over ten times epsilon" if moved > 10 * epsilon else None,
    }
    require_figures("07", figures, answers, GIVEN)


def test_the_account_of_controllable_transitions(car):
    deciding = [("S0", "S1"), ("S0", "S2"), ("S0", "S3")]
    fix = repair.repair_model(car, CAUTIOUS, controllable=deciding)
    assert 0 < fix.chain.transitions["S0"]["S1"] < 1e-9  # "less than one chance in a billion"
    right = [("S2", "S3"), ("S2", "S6")]
    fix = repair.repair_model(car, 'P<0.1 [F "reducedSpeed"]', controllable=right)
    assert fix.epsilon == pytest.approx(0.28 - (0.1 - 0.02 - 0.49 * 0.05) / 0.49, abs=1e-6)
