"""The numbers in the prose of lesson 12, and the answers to its predictions."""

import math
import re

import numpy as np
import pytest
import torch
from helpers.notebooks import require_figures, row, sources
from scipy.stats import norm
from torch.distributions import MultivariateNormal, kl_divergence

from kit import smoothed, widgets
from kit.exercises import lesson12
from kit.smoothed.learners import svi_bnn, svi_gp

GIVEN = [
    *("0.05", "0.02", "0.01"),  # seconds, length scales, and a share of the variance
    *("0.001", "0.3", "0.99", "-0.99", "0.9", "-0.9"),  # a variance, a rate and correlations
    *("1.4", "1.96"),  # a wrong guess, and the normal quantile
]


@pytest.fixture(scope="module")
def names():
    """The lesson without its widgets, which have tests of their own."""
    lines = "\n".join(sources("12", "code")).splitlines()
    exec("\n".join(line for line in lines if not line.startswith("widgets.")), found := {})
    return found


def the_cubic_cost(names):
    years = 0.05 * 1000**3 / (365.25 * 86_400)
    yield f"{years:.1f} years"
    assert lesson12.million.answer == "over a year"
    yield f"{8 * 1e6**2 / 1e9:,.0f} gigabytes"


def the_elbo_worked_by_hand(names):
    prior, likelihood = names["prior"], names["likelihood"]
    evidence = prior @ likelihood
    yield row(prior)
    yield row(np.log(likelihood))
    for q in prior, np.eye(5)[1], np.array([0, 0.5, 0.5, 0, 0]), prior * likelihood / evidence:
        fit, kl = q @ np.log(likelihood), q[q > 0] @ np.log(q[q > 0] / prior[q > 0])
        yield row([fit, kl, fit - kl])
    assert fit - kl == pytest.approx(math.log(evidence))
    yield f"{evidence:.3f}"
    yield f"{math.log(evidence):.3f}"
    yield row([0.5 * np.log(0.5 / prior[1:3]).sum()])
    yield f"0.5 {prior[1]:.3f} 0.5 {prior[2]:.3f}"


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


def inducing_points_and_minibatches(names):
    assert names["unexplained"](12).max() < 1e-3
    assert lesson12.twelve.answer == "under a thousandth"
    assert round(0.295 / 11 / 0.05, 1) == 0.5  # "about half a length scale apart"
    exec(lesson12.fewest.code, solved := dict(names))
    yield str(solved["fewest"])
    assert 1 < solved["fewest"] / (0.295 / 0.02) < 1.25
    yield f"{5 * -228 - 15:,}"


def test_the_gp_finds_the_small_hill_and_the_small_network_does_not(names):
    exact, hill = names["exact"], abs(names["values"] - 0.045).argmin()
    assert np.sqrt(np.mean((names["fitted"] - exact) ** 2)) < 0.01
    assert np.mean(names["drawn"][:, hill] < exact[hill]) > 0.95
    assert np.sqrt(np.mean((names["drawn"].mean(axis=0) - exact) ** 2)) < 0.03  # "the main rise"
    gp = 500 * names["objective"](names["gp"](names["theta"]), names["k"]).item()
    assert np.mean(names["climb"][-50:]) < gp - 30


def the_settings_of_the_papers_learners(names):
    yield f"{svi_gp.PLAIN.MAX_INDUCING:,} inducing points, a rate of {svi_gp.PLAIN.LEARNING_RATE}"
    tuned = smoothed.fit(names["data"], method="svi-gp", epochs=1, rng=1).to_gpytorch()
    yield f"500, {len(tuned.variational_strategy.inducing_points)}, {svi_gp.STEPS} steps"
    yield f"{svi_bnn.WIDTH} units"
    yield f"{svi_bnn.SAMPLES:,} networks"


def test_the_learners_compare_as_the_lesson_says(names):
    surfaces = widgets.LearnerComparison(names["data"], rng=1).surfaces
    guesses = {method: surface.predict(names["values"]) for method, surface in surfaces.items()}
    apart = {method: abs(g.mean - guesses["ep"].mean).max() for method, g in guesses.items()}
    assert apart["svgp"] < 0.001  # "all but a copy"
    assert apart["svi-gp"] < 0.015  # "close to both"
    assert max(apart.values()) < 0.03  # "much the same curve"
    widths = {method: np.mean(g.upper - g.lower) for method, g in guesses.items()}
    assert widths.pop("svi-bnn") > 1.3 * max(widths.values())
    assert round(len(surfaces["svi-bnn"].posterior.mean), -2) == 1_000  # weights


def test_the_plain_recipe_is_overtaken_at_once(names):
    recipe = smoothed.plain_recipe(names["data"], epochs=5, rng=1).history
    assert list(recipe) == sorted(recipe)
    assert smoothed.fit(names["data"], rng=1).history[0] > recipe[-1]
    tuned = smoothed.fit(names["data"], method="svi-gp", rng=1).history
    assert tuned[2] > recipe[-1]


def the_round_blob(names):
    zero, rho = torch.zeros(2, dtype=torch.float64), names["c"]
    ridge = MultivariateNormal(zero, zero.new_tensor([[1, rho], [rho, 1]]))
    blobs = MultivariateNormal(zero, torch.tensor(names["sd"][:, None, None] ** 2 * np.eye(2)))
    gap = kl_divergence(blobs, ridge).numpy()
    assert names["gap"] == pytest.approx(gap)
    sd = names["sd"][gap.argmin()]
    assert lesson12.blob.answer == f"about {sd:.2f}" == f"about {math.sqrt(1 - rho**2):.2f}"
    assert round(1 / sd) == 7  # "seven times too narrow"
    yield f"{np.ptp(norm.cdf(norm.interval(0.95, 0, sd))):.0%}"
    of_the_sum = ridge.covariance_matrix.sum().sqrt(), math.sqrt(2) * sd
    yield "{:.2f} on the ridge, {:.2f} in the blob".format(*of_the_sum)


def test_every_figure(names):
    sections = (
        the_cubic_cost,
        the_elbo_worked_by_hand,
        inducing_points_and_minibatches,
        the_settings_of_the_papers_learners,
        the_round_blob,
    )
    figures = [figure for section in sections for figure in section(names)]
    require_figures("12", figures, given=GIVEN)
