"""The projection, and so the dual Newton method under it, against a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from kit.repair.data.projection import project


@pytest.mark.parametrize("seed", range(20))
def test_the_projection_is_the_nearest_point_that_meets_the_constraints(seed):
    rng = np.random.default_rng(seed)
    centre, w = rng.uniform(-0.5, 1.5, 8), rng.integers(1, 5, 8).astype(float)
    G = rng.normal(size=(1 + seed % 4, 8))
    if seed % 5 == 0:
        G[-1] = 2 * G[0]  # parallel constraints make the Hessian singular
    feasible = rng.random(8)
    required = G @ (w * feasible) - rng.uniform(0, 0.1, len(G))
    expected = minimize(
        lambda d: w @ (d - centre) ** 2,
        feasible,
        jac=lambda d: 2 * w * (d - centre),
        method="SLSQP",
        bounds=[(0, 1)] * 8,
        constraints=LinearConstraint(G * w, required),
        options={"ftol": 1e-13},
    )
    assert project(centre, G, required, w, 1) == pytest.approx(expected.x, abs=1e-6)


def test_a_constraint_that_cannot_be_met_is_approached_as_closely_as_the_box_allows():
    d = project(np.full(2, 0.5), np.array([[1.0, -1.0]]), np.array([5.0]), np.ones(2), 1)
    assert d.tolist() == [1, 0]
