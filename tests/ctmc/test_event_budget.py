import numpy as np
import pytest

from kit import KitError, ctmc
from kit.ctmc.event_budget import FIRED, EventBudget


def test_a_budget_changes_no_run_while_it_lasts(sir):
    budget, given = EventBudget(sir), {"beta": 0.2}
    runs = budget.runs(150, points=16, runs=40, parameters=given, rng=3)
    plain = sir.simulate(np.linspace(0, 150, 16), runs=40, parameters=given, rng=3)
    assert (runs["I"] == plain["I"]).all()
    assert (runs[FIRED] == 95 - runs["S"] + runs["R"]).all()


def test_runs_stop_just_before_the_budget_is_spent():
    budget = EventBudget(ctmc.parse("-> X; 1e9"))
    runs = budget.runs(1e6, points=101, runs=4, parameters={}, rng=1)
    assert 0.9 * budget.limit < runs["X"][:, -1].max() < budget.limit


def test_a_fault_under_a_budget_is_put_in_the_models_own_terms():
    with pytest.raises(KitError, match=r"`2\.5 - X`, is -0\.5 at X = 3"):
        EventBudget(ctmc.parse("=> X; 2.5 - X")).first_look(rng=1)
