"""The numbers in the prose of lesson 09, and the answers to its predictions."""

import math

import numpy as np
import pytest
from helpers.notebooks import run, text_of
from scipy.stats import poisson

from kit import ctmc, dtmc
from kit.exercises import lesson09 as ex

TEXT = text_of("09")


@pytest.fixture(scope="module")
def names():
    return run("09")


def test_the_two_kinds_of_outbreak(names):
    village, cases = names["village"], names["cases"]
    assert f"On average, that is {cases.mean:.0f} people" in TEXT
    assert f"It is {sum(cases[k] for k in range(40, 61)):.1%}." in TEXT
    assert ex.typical.answer == "under 1%"
    assert f"With probability {sum(cases[k] for k in range(11)):.2f} it fizzles" in TEXT
    assert f"likeliest size is then {max(range(11, 101), key=cases.__getitem__)}." in TEXT
    assert f"tallest bar is the {cases.probabilities.max():.3f}" in TEXT
    assert f"only {len(village.check('P=? [F I=0]').values):,} states" in TEXT
    beta, gamma = village.parameters.values()
    assert f"here {np.roots([beta, -beta - gamma, gamma]).min():.3f}" in TEXT
    peak = village.distribution(np.arange(0, 201, 4))["I"].mean.max()
    assert village.check(f"P>0.5 [F I>{1.5 * peak}]")  # "the mean peaks well below"


def test_the_clocks(names):
    village = names["village"]
    assert f"settles at {(1 - 0.05 / 1440) ** (20 * 1440):.3f}" in TEXT
    assert f"= {ctmc.parse('I -> ; I / 20; I = 1').distribution(10)['I'][1]:.3f}$" in TEXT
    infection, recovery = ctmc.rates_in(village, village.initial)
    total = infection + recovery
    assert f"= {infection:g} + {recovery:g} = {total:g}." in TEXT
    assert f"1 / {total:g} = {1 / total:.2f}$ days" in TEXT
    assert f"{total:g} = {village.check('P=? [X I=0]').value:.3f}$" in TEXT
    later = {"S": 50, "I": 10, "R": 40}
    wait = 1 / sum(ctmc.rates_in(village, later))
    chance = village.check("P=? [X I=11]", parameters=later).value
    assert f"The wait is {wait:.3f} days, and the chance {chance:.3f}" in TEXT
    gains = [S for S in range(100) if np.subtract(*ctmc.rates_in(village, later | {"S": S})) > 0]
    assert f"once `S` is below {min(gains)}" in TEXT


def test_uniformisation_by_hand(names):
    ticks = dtmc.MarkovChain({1: {1: 0.75, 0: 0.25}, 0: {1: 1}}, initial=1)
    weights, working = poisson.pmf(range(5), 1), [ticks.distribution(k)[1] for k in range(5)]
    for row in weights, working:
        assert " | ".join(f"{p:.4f}" for p in row) in TEXT
    low, missing = weights @ working, poisson.sf(4, 1)
    assert f"you have {low:.3f}. The columns that we left out weigh {missing:.3f}" in TEXT
    assert f"between {low:.3f} and {low + missing:.3f}" in TEXT
    assert f"it gives {names['machine'].distribution(0.25)['On'][1]:.3f}" in TEXT
    assert low < names["uniformise"](names["rates"], "working", 0.25)["working"] < low + missing


def test_the_dots_agree_with_the_curve(names):
    exact, found = np.array(names["exact"]), [e.probability for e in names["estimates"]]
    assert len(exact) == 30
    assert (abs(found - exact) < 4.5 * np.sqrt(exact * (1 - exact) / 1000)).all()
    assert names["sir"].initial["I"] == 5


def test_the_gene(names):
    gene = names["gene"]
    assert (len(gene.species), len(gene.reactions), gene.initial["Ribosome"]) == (12, 11, 350)
    assert 600e6 < math.comb(350 + 4, 4) < 700e6
    slow, fast = (
        gene.simulate([2100], runs=200, parameters={"k2": k2}, rng=1)["LacZ"] for k2 in (10, 5000)
    )
    assert fast.std() > 5 * slow.std()  # "end up very different"


def test_the_stages_and_the_exercises(names):
    village = names["village"]
    plain, staged = (model.check("P=? [F S<=80]").value for model in (village, names["staged"]))
    assert f"rises from {plain:.2f} to {staged:.2f}" in TEXT
    assert ex.stages.answer == ("up" if staged > plain else "down")
    for model in village, names["staged"]:
        ill = 1 - model.distribution(np.arange(401), parameters={"beta": 0})["R"].mean
        assert f"a mean of {np.trapezoid(ill):.0f} days" in TEXT
    one, three = names["shapes"].values()
    assert one.argmax() == 0 < three.argmax()  # "likelier to end on its first day"
    exec(ex.car_park.code, names)
    assert f"settles at {names['park'].distribution(100)['Cars'].mean:.0f} cars" in TEXT
    assert f"is {names['park'].check('P=? [F<=30 Cars>20]').value:.3f}." in TEXT
    nearly = village.check("P=? [F I>=10]", parameters={"S": 52, "R": 47}).value
    assert f"With 47 the chance is {nearly:.4f}" in TEXT
    assert 1e6 < 0.09 * (1.96 / (nearly - 0.1)) ** 2 < 1e8  # "millions of runs"
