import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers.examples import ENDS_ON_TIME, press
from scipy.stats import binom

import kit
from kit import KitError, catalog, ctmc, plots, widgets
from kit.expr import Number
from kit.plots.charts.chart import BOTTOM
from kit.plots.svg import GREY, ORANGE
from kit.statistical import Estimate

DECAY = ctmc.parse("X -> ; k * X; X = 10; k = 0.5")


def shapes(svg, name, fill):
    found = ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{name}")
    return [shape.attrib for shape in found if shape.get("fill") == fill]


def spots(svg):
    """Where the dots of simulated data are, to a tenth of a pixel."""
    (dots,) = ElementTree.fromstring(svg)[0].findall(f"*[@stroke='{ORANGE}'][@stroke-linecap]")
    return [tuple(map(float, dot[:-2].split(","))) for dot in dots.get("d").split("M")[1:]]


def test_the_stepper_shows_the_rates_and_the_reaction_that_fired(sir):
    stepper = widgets.GillespieStepper(sir, rng=1)
    assert f"<td>0.57</td><td>{0.57 / 0.82:.3f}</td>" in stepper.detail.svg
    for _ in range(5):
        press(stepper, "Step")
        jump = stepper.run[-1]
        assert f"{jump.reaction.name} fired" in stepper.text
        (won,) = shapes(stepper.canvas.svg, "rect", ORANGE)
        tip = float(
            shapes(stepper.canvas.svg, "polygon", "currentColor")[1]["points"].split(",")[0]
        )
        assert -0.1 <= tip - float(won["x"]) <= float(won["width"]) + 0.1
        assert f"I = {jump.counts['I']}<" in stepper.canvas.svg
    for _ in range(2):
        press(stepper, "100 steps")
    assert stepper.text.endswith("nothing more can happen.")
    assert stepper.children[0].children[0].disabled
    press(stepper, "Start again")
    assert (stepper.run, stepper.children[0].children[0].disabled) == ([], False)


def test_the_stepper_copes_with_nothing_to_do_faults_and_odd_names():
    assert "nothing more" in widgets.GillespieStepper(ctmc.parse("X -> ; X")).text
    odd = ctmc.ReactionNetwork(["<b>"], [ctmc.Reaction("<i>", {"<b>": -1}, Number(1.0))], {})
    stepper = widgets.GillespieStepper(odd)
    assert not re.search("<[bi]>", stepper.canvas.svg + stepper.detail.svg)
    press(stepper, "Step")
    assert stepper.text.startswith("⚠ The count of <b> fell below zero")
    with pytest.raises(KitError, match="Did you mean 'X'"):
        widgets.GillespieStepper(DECAY, species="x")


def test_the_exact_distribution_follows_the_sliders():
    explorer = widgets.EnsembleExplorer(DECAY, horizon=4, exact=True, rng=1)
    explorer.sliders["k"].value, explorer.moment.value = 0.25, 100
    bars = [float(bar["width"]) for bar in shapes(explorer.canvas.svg, "rect", GREY)]
    assert np.divide(bars, sum(bars))[:11] == pytest.approx(
        binom.pmf(range(11), 10, 1 / np.e), 1e-4
    )
    explorer.exact.value = False
    assert not shapes(explorer.canvas.svg, "rect", GREY)


def test_a_formula_chooses_the_species_and_the_horizon(sir):
    explorer = widgets.EnsembleExplorer(sir, ENDS_ON_TIME, rng=1)
    assert (explorer.species.value, explorer.horizon.value) == ("I", 150)
    assert list(explorer.sliders) == ["beta", "gamma"]
    explorer.species.value = "R"
    assert "count of R" in explorer.canvas.svg
    assert "of 10,000 runs" in explorer.text


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        ("X -> ; 1e6 * X; X = 50", 2e-6, 2e-5),
        ("-> X; 1e-3; X -> ; 1e-5 * X", 3e5, 3e6),
        ("X -> 2 X; 10 * X; X + Y -> 2 Y; X * Y / 100; Y -> ; 10 * Y; X = 1000; Y = 500", 0.6, 10),
        ("-> X; 5000; X -> ; X", 3, 30),
        ("-> X; time > 1000 ? 1 : 0", 1500, 20_000),
        ("X -> 2 X; X ^ 2; X = 1", 0.05, 2),
        ("A -> B; 1e7 * A; B -> A; 1e7 * B; B -> C; B / 1000; A = 100", 1e-7, 1e-3),
        ("X -> ; X", 1, 1),
    ],
)
def test_explore_finds_a_models_own_time_scale(text, least, most):
    explorer = widgets.EnsembleExplorer(ctmc.parse(text), rng=1)
    assert least <= explorer.horizon.value <= most
    explorer.exact.value = True
    assert "⚠" not in explorer.text


def test_an_explosion_under_a_slider_is_drawn_as_far_as_it_can_be():
    model = ctmc.parse("X -> 2 X; k * X ^ 2; X = 1; k = 0")
    explorer = widgets.EnsembleExplorer(model, "F[0,5] X > 3", exact=True, rng=1)
    explorer.sliders["k"].value = 1
    assert explorer.text.startswith("The picture stops at time")


def test_explore_opens_large_networks_and_leaves_out_derived_parameters():
    explorer = kit.explore(catalog.gene_expression())
    assert len(explorer.sliders) == 11
    explorer.exact.value = True
    assert "too much work" in explorer.text
    ring = "".join(f"X{i} -> X{(i + 1) % 150}; half * X{i}\n" for i in range(150))
    assert list(kit.explore(ctmc.parse(f"{ring}half = k / 2; k = 1; X0 = 9")).sliders) == ["k"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"species": "x"}, "Did you mean 'X'"), ({"horizon": 0}, "above 0"), ({"runs": 0}, "runs")],
)
def test_mistakes_in_the_ensembles_arguments(options, message):
    with pytest.raises(KitError, match=message):
        widgets.EnsembleExplorer(DECAY, **options)


def test_bars_are_exact_and_dots_are_shares():
    exact = ctmc.parse("X -> ; X; X = 2").distribution(np.log(2))["X"]
    picture = plots.count_distribution(exact, simulated=[0, 1, 1, 1]).svg
    heights = [float(bar["height"]) for bar in shapes(picture, "rect", GREY)]
    dots = [BOTTOM - y for _, y in spots(picture)]
    assert np.divide([*heights, *dots], heights[0]) == pytest.approx([1, 2, 1, 1, 3], abs=0.05 / 80)
    wide = plots.count_distribution(catalog.poisson().distribution(400)["N"])
    assert "of 2 counts together" in wide.svg
    with pytest.raises(KitError, match="one species at one time"):
        plots.count_distribution(DECAY.distribution([1, 2])["X"])


def test_estimates_are_drawn_on_the_exact_curves_scale():
    estimates = [Estimate(10, 100), Estimate(40, 100)]
    picture = plots.exact_and_simulated([1, 2], [0.1, 0.4], estimates, across="<k>").svg
    assert " ".join(f"{x:.1f},{y:.1f}" for x, y in spots(picture)) in picture
    assert "&lt;k&gt;" in picture
    for wrong in estimates[:1], [0.1, 0.4]:
        with pytest.raises(KitError, match="estimate"):
            plots.exact_and_simulated([1, 2], [0.1, 0.4], wrong)
