"""The numbers in the prose of lesson 09, and the answers to its predictions.

Each generator works out the figures of one passage afresh, and yields them as they are quoted.
"""

import math

import numpy as np
import pytest
from helpers.notebooks import require_figures, run
from scipy.stats import poisson

from kit import ctmc, dtmc
from kit.exercises import lesson09 as ex

GIVEN = ["-0.05", "0.12", "0.1", "0.5", "0.6"]  # rates and bounds that the lesson chooses


@pytest.fixture(scope="module")
def names():
    return run("09")


def the_two_kinds_of_outbreak(names):
    village, cases = names["village"], names["cases"]
    yield f"{cases.mean:.0f}"
    yield f"{sum(cases[k] for k in range(40, 61)):.1%}"
    assert ex.typical.answer == "under 1%"
    yield f"{sum(cases[k] for k in range(11)):.2f}"
    yield f"{max(range(11, 101), key=cases.__getitem__)}"
    yield f"{cases.probabilities.max():.3f}"
    yield f"{len(village.check('P=? [F I=0]').values):,}"
    beta, gamma = village.parameters.values()
    yield f"{np.roots([beta, -beta - gamma, gamma]).min():.3f}"
    peak = village.distribution(np.arange(0, 201, 4))["I"].mean.max()
    assert village.check(f"P>0.5 [F I>{1.5 * peak}]")  # "the mean peaks well below"


def the_clocks(names):
    village = names["village"]
    yield f"{(1 - 0.05 / 1440) ** (20 * 1440):.3f}"
    yield f"{ctmc.parse('I -> ; I / 20; I = 1').distribution(10)['I'][1]:.3f}"
    infection, recovery = ctmc.rates_in(village, village.initial)
    total = infection + recovery
    yield f"{infection:g} {recovery:g} {total:g}"
    yield f"1 {total:g} {1 / total:.2f}"
    yield f"{total:g} {village.check('P=? [X I=0]').value:.3f}"
    later = {"S": 50, "I": 10, "R": 40}
    wait = 1 / sum(ctmc.rates_in(village, later))
    chance = village.check("P=? [X I=11]", parameters=later).value
    yield f"{wait:.3f} {chance:.3f}"
    gains = [S for S in range(100) if np.subtract(*ctmc.rates_in(village, later | {"S": S})) > 0]
    yield f"{min(gains)}"


def uniformisation_by_hand(names):
    ticks = dtmc.MarkovChain({1: {1: 0.75, 0: 0.25}, 0: {1: 1}}, initial=1)
    weights, working = poisson.pmf(range(5), 1), [ticks.distribution(k)[1] for k in range(5)]
    for row in weights, working:
        yield " ".join(f"{p:.4f}" for p in row)
    low, missing = weights @ working, poisson.sf(4, 1)
    yield f"{low:.3f} {missing:.3f}"
    yield f"{low:.3f} {low + missing:.3f}"
    yield f"{names['machine'].distribution(0.25)['On'][1]:.3f}"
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


def the_stages_and_the_exercises(names):
    village = names["village"]
    plain, staged = (model.check("P=? [F S<=80]").value for model in (village, names["staged"]))
    yield f"{plain:.2f} {staged:.2f}"
    assert ex.stages.answer == ("up" if staged > plain else "down")
    for model in village, names["staged"]:
        ill = 1 - model.distribution(np.arange(401), parameters={"beta": 0})["R"].mean
        yield f"{np.trapezoid(ill):.0f}"
    one, three = names["shapes"].values()
    assert one.argmax() == 0 < three.argmax()  # "likelier to end on its first day"
    exec(ex.car_park.code, names)
    yield f"{names['park'].distribution(100)['Cars'].mean:.0f}"
    yield f"{names['park'].check('P=? [F<=30 Cars>20]').value:.3f}"
    nearly = village.check("P=? [F I>=10]", parameters={"S": 52, "R": 47}).value
    yield f"47 {nearly:.4f}"
    assert 1e6 < 0.09 * (1.96 / (nearly - 0.1)) ** 2 < 1e8  # "millions of runs"


def test_the_figures(names):
    figures = [
        *the_two_kinds_of_outbreak(names),
        *the_clocks(names),
        *uniformisation_by_hand(names),
        *the_stages_and_the_exercises(names),
    ]
    require_figures("09", figures, given=GIVEN)
