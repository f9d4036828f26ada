"""The numbers in the prose of lesson 12, and the answers to its predictions."""

import math
import re

import numpy as np
import pytest
import torch
from helpers.notebooks import row, sources, text_of
from scipy.stats import norm
from torch.distributions import MultivariateNormal, kl_divergence

from kit import smoothed
from kit.exercises import lesson12
from kit.smoothed.learners import svi_gp

TEXT = text_of("12").replace("−", "-")


@pytest.fixture(scope="module")
def names():
    """The lesson without its widgets, which have tests of their own."""
    lines = "\n".join(sources("12", "code")).splitlines()
    exec("\n".join(line for line in lines if not line.startswith("widgets.")), found := {})
    return found


def test_the_cubic_cost():
    years = 0.05 * 1000**3 / (365.25 * 86_400)
    assert f"comes to {years:.1f} years" in TEXT
    assert lesson12.million.answer == "over a year"
    assert f"would fill {8 * 1e6**2 / 1e9:,.0f} gigabytes" in TEXT


def test_the_elbo_worked_by_hand(names):
    prior, likelihood = names["prior"], names["likelihood"]
    evidence = prior @ likelihood
    assert row(prior) in TEXT
    assert row(np.log(likelihood)) in TEXT
    for q in prior, np.eye(5)[1], np.array([0, 0.5, 0.5, 0, 0]), prior * likelihood / evidence:
        fit, kl = q @ np.log(likelihood), q[q > 0] @ np.log(q[q > 0] / prior[q > 0])
        assert row([fit, kl, fit - kl]) in TEXT
    assert fit - kl == pytest.approx(math.log(evidence))
    assert f"evidence, which was {evidence:.3f}" in TEXT
    assert f"never beat {math.log(evidence):.3f}" in TEXT


def test_the_climb_by_hand_and_by_natural_steps(names):
    g, posterior = names["g"], names["joint"] / names["joint"].sum()
    mean = posterior @ g
    sd = math.sqrt(posterior @ (g - mean) ** 2)
    best, ceiling = map(float, re.findall(r"-[\d.]+", names["climbing"](mean, sd)[1]))
    assert ceiling == round(math.log(1 / 6), 3)  # under a flat prior, every count is equally likely
    assert ceiling - 0.005 < best <= ceiling
    few, many = names["heights"].values()
    assert few[4:] == pytest.approx([mean] * 2, abs=0.002)
    assert many[4:] == pytest.approx([norm.ppf(0.2)] * 2, abs=0.002)
    assert round(sd / math.sqrt(names["v"])) == 12  # "about twelve times narrower"


def test_inducing_points_and_minibatches(names):
    assert names["unexplained"](12).max() < 1e-3
    assert lesson12.twelve.answer == "under a thousandth"
    assert round(0.295 / 11 / 0.05, 1) == 0.5  # "about half a length scale apart"
    exec(lesson12.fewest.code, solved := dict(names))
    assert f"It is {solved['fewest']}, or a little over one" in TEXT
    assert 1 < solved["fewest"] / (0.295 / 0.02) < 1.25
    assert f"It is {5 * -228 - 15:,}." in TEXT


def test_the_gp_finds_the_small_hill_and_the_small_network_does_not(names):
    exact, hill = names["exact"], abs(names["values"] - 0.045).argmin()
    assert np.sqrt(np.mean((names["fitted"] - exact) ** 2)) < 0.01
    assert np.mean(names["drawn"][:, hill] < exact[hill]) > 0.95
    assert np.sqrt(np.mean((names["drawn"].mean(axis=0) - exact) ** 2)) < 0.03  # "the main rise"
    gp = 500 * names["objective"](names["gp"](names["theta"]), names["k"]).item()
    assert np.mean(names["climb"][-50:]) < gp - 30


def test_the_plain_recipe(names):
    assert f"up to {svi_gp.PLAIN.MAX_INDUCING:,}" in TEXT
    assert f"here {svi_gp.PLAIN.LEARNING_RATE}," in TEXT
    recipe = smoothed.plain_recipe(names["data"], epochs=5, rng=1).history
    assert list(recipe) == sorted(recipe)
    assert smoothed.fit(names["data"], rng=1).history[0] > recipe[-1]


def test_the_round_blob(names):
    zero, rho = torch.zeros(2, dtype=torch.float64), names["c"]
    ridge = MultivariateNormal(zero, zero.new_tensor([[1, rho], [rho, 1]]))
    blobs = MultivariateNormal(zero, torch.tensor(names["sd"][:, None, None] ** 2 * np.eye(2)))
    gap = kl_divergence(blobs, ridge).numpy()
    assert names["gap"] == pytest.approx(gap)
    sd = names["sd"][gap.argmin()]
    assert lesson12.blob.answer == f"about {sd:.2f}" == f"about {math.sqrt(1 - rho**2):.2f}"
    assert round(1 / sd) == 7  # "seven times too narrow"
    assert f"Only {np.ptp(norm.cdf(norm.interval(0.95, 0, sd))):.0%}." in TEXT
