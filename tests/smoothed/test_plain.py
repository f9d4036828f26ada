import numpy as np
import pytest
import torch

from kit import KitError
from kit.smoothed import Dataset, plain_recipe
from kit.smoothed.learners import svi_gp

X = np.linspace(2, 4, 30)
TRUTH = 0.2 + 0.3 * (X - 2)
RUNS = np.arange(20, 50)
DATA = Dataset(["x"], X, np.random.default_rng(0).binomial(RUNS, TRUTH), RUNS)


def test_the_plain_recipe_climbs_towards_the_truth_and_leaves_earlier_surfaces_alone():
    state, seen = torch.get_rng_state(), []
    surface = plain_recipe(DATA, epochs=80, rng=1, watch=lambda *report: seen.append(report))
    assert [objective for _, objective, _ in seen] == list(surface.history)
    assert len(seen) == 80
    assert surface.history[-1] > surface.history[0]
    first, last = (np.linalg.norm(s.predict(X).mean - TRUTH) for s in (seen[0][2], surface))
    assert last < np.linalg.norm(DATA.frequencies - TRUTH) < first
    assert torch.equal(torch.get_rng_state(), state)


def test_its_arrays_restore_it():
    surface = plain_recipe(DATA, epochs=3, rng=1)
    again = svi_gp.restore(DATA, surface.posterior.arrays(), torch.device("cpu"))
    assert np.array_equal(again.latent(DATA.points), surface.latent(X))


def test_it_needs_an_epoch():
    with pytest.raises(KitError, match="epochs"):
        plain_recipe(DATA, epochs=0)
