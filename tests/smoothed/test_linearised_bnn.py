from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyro
import pytest
import torch
from pyro.distributions import Binomial, MultivariateNormal, Normal
from scipy.special import ndtr

from kit.smoothed import Dataset, fit
from kit.smoothed.learners import linearised_bnn, map_prefit, neural_network
from kit.smoothed.learners.likelihood import Counts


def small_problem(parameters=2, points=40):
    """Counts, and a belief about a network of three units a layer that has been pre-fitted."""
    rng = np.random.default_rng(1)
    x = rng.uniform(0.1, 2, (points, parameters))
    k = rng.binomial(10, ndtr(3 * np.log(x[:, 0]) - 1)).astype(float)
    counts = Counts(*map(torch.tensor, (x, k, 10 - k)))
    start = neural_network.initial_network(
        counts.x.new_tensor([[0.1, 1.9, 19]] * parameters), counts.x, 3, 1.0, rng
    )
    *_, (fitted, covariance) = map_prefit.prefit(start, counts, rng)
    return counts, linearised_bnn.WeightPosterior(fitted, fitted.weights, covariance)


@pytest.mark.parametrize("parameters", [1, 4])
def test_the_jacobian_is_the_one_that_autograd_finds(parameters):
    counts, q = small_problem(parameters)
    slopes = torch.autograd.functional.jacobian(
        lambda w: replace(q.network, weights=w)(counts.x), q.mean
    )
    torch.testing.assert_close(q.network.linearise(counts.x), (q.network(counts.x), slopes))


def test_the_elbo_is_what_pyro_gets_by_sampling_the_weights():
    counts, q = small_problem()
    *_, (value, q) = linearised_bnn.maximise_elbo(q, counts)
    g, J = q.network.linearise(counts.x)

    def model():
        w = pyro.sample("w", Normal(0.0, q.network.scales).to_event(1))
        p = torch.special.ndtr(g + (w - q.network.weights) @ J.T)
        pyro.sample("k", Binomial(10, p).to_event(1), obs=counts.successes)

    def guide():
        pyro.sample("w", MultivariateNormal(q.mean, q.covariance))

    sampled = pyro.infer.Trace_ELBO(20_000, max_plate_nesting=0, vectorize_particles=True)
    with torch.random.fork_rng([]):
        torch.manual_seed(1)
        assert value == pytest.approx(-sampled.loss(model, guide), abs=0.05)


def test_natural_gradients_reach_the_top_that_a_general_optimiser_finds():
    counts, q = small_problem()
    values = [
        value for value, _ in linearised_bnn.maximise_elbo(replace(q, mean=q.mean + 0.3), counts)
    ]
    mean = q.mean.clone().requires_grad_()
    L = torch.linalg.cholesky(q.covariance).contiguous().requires_grad_()
    optimiser = torch.optim.LBFGS([mean, L], max_iter=150, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = -linearised_bnn.elbo(
            linearised_bnn.WeightPosterior(q.network, mean, L @ L.T), counts, torch.arange(40)
        )
        value.backward()
        return value

    optimiser.step(loss)
    assert values == sorted(values)
    assert values[0] + 5 < values[-1] == pytest.approx(-loss().item(), abs=0.1)


def test_minibatches_add_up_to_the_whole(monkeypatch):
    counts, q = small_problem()
    whole = linearised_bnn.elbo_gradient(q, counts)[1:]
    monkeypatch.setattr(linearised_bnn, "BATCH", 7)
    torch.testing.assert_close(linearised_bnn.elbo_gradient(q, counts)[1:], whole)


def test_data_taken_in_stages_and_minibatches_all_count(monkeypatch):
    monkeypatch.setattr(map_prefit, "FIRST_STAGE", 250)
    monkeypatch.setattr(map_prefit, "JACOBIAN_BATCH", 200)
    monkeypatch.setattr(map_prefit, "LIKELIHOOD_BATCH", 1600)
    x = np.linspace(0, 1, 2000)
    truth = 0.5 + 0.4 * np.sin(5 * x)
    k = np.random.default_rng(1).binomial(20, truth)
    part, whole = (
        fit(Dataset(["x"], x[rows], k[rows], 20), method="bnn", rng=1).predict(x, extrapolate=True)
        for rows in (slice(None, None, 25), slice(None))
    )
    assert np.std(whole.mean - truth) < np.std(part.mean - truth) / 2
    assert np.mean(whole.upper - whole.lower) < np.mean(part.upper - part.lower) / 3


def test_fits_in_two_threads_and_inside_a_pyro_trace_leave_pyro_and_each_other_alone():
    sets = [Dataset(["x"], [1, 2, 3], successes, 20) for successes in ([1, 5, 9], [20, 3, 0])]

    def mean(data):
        return fit(data, method="bnn", rng=1).predict([1.5]).mean[0]

    with pyro.get_param_store().scope(), pyro.poutine.trace() as outer:
        pyro.param("weights", torch.ones(2))
        alone = list(map(mean, sets))
        assert list(pyro.get_param_store()) == list(outer.trace.nodes) == ["weights"]
        assert pyro.param("weights").tolist() == [1, 1]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(mean, sets)) == pytest.approx(alone, rel=1e-6)
