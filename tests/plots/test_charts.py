"""A chart is read back as a person would read it: from its axes' own numbers."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kit import KitError, catalog, ctmc, plots, smoothed
from kit.plots.charts.scale import Scale
from kit.plots.svg import BLUE, ORANGE


def number(words):
    digits, letter = re.fullmatch(r"(.*?)([kMGT]?)", words.replace("−", "-")).groups()
    return float(digits.replace(",", "")) * 1000 ** " kMGT".index(letter or " ")


def read(picture, shape, attribute, bend=np.asarray):
    """The values at the corners of a shape, by straight lines through each axis's numbers."""
    chart = ElementTree.fromstring(picture.svg)[0]
    corners = re.findall(r"(-?[\d.]+),(-?[\d.]+)", chart.find(f".//{shape}").get(attribute))
    values = []
    for axis, anchor, places in zip(
        "xy", ("middle", "end"), np.array(corners, float).T, strict=True
    ):
        ticks = chart.findall(f"*[@font-size='12'][@text-anchor='{anchor}']")
        ticks = ticks[1:-1] if len(ticks) > 3 else ticks  # a long number at an end is nudged in
        known = [float(t.get(axis)) for t in ticks], bend([number(t.text) for t in ticks])
        values.append(np.polyval(np.polyfit(*known, 1), places))
    return values


@settings(max_examples=200)
@given(st.integers(-9999, 9999), st.integers(1, 9999), st.integers(-200, 200), st.integers(0, 8))
def test_an_axis_tells_the_truth(start, length, power, narrowing):
    low, span = start * 10.0**power, length * 10.0 ** (power - narrowing)
    labels, note = Scale(low, low + span).labels(8, room=50)
    origin = -number(note.replace(" ", "")) if note else 0
    assert 3 <= len(set(labels.values())) == len(labels) <= 8
    for mark, words in labels.items():
        assert number(words) + origin == pytest.approx(mark, rel=0, abs=span / 500)
        assert len(words) <= 10


def test_curves_read_back_on_logarithmic_axes():
    x = np.array([1e4, 10, 1e2, 1e6])
    picture = plots.curves(x, {"law": 3 / x**0.5}, log="xy")
    across, up = read(picture, f"*[@stroke='{BLUE}']", "points", np.log10)
    assert across == pytest.approx([1, 2, 4, 6], abs=0.01)
    assert up == pytest.approx(np.log10(3) - across / 2, abs=0.01)


def test_a_curve_that_leaves_fixed_ends_is_cut_off_and_not_flattened():
    picture = plots.curves([0, 0.5, 1], {"a": [0, 2, 0.5]}, between=(0, 1))
    assert read(picture, "{*}svg/{*}polyline", "points")[1] == pytest.approx([0, 2, 0.5], abs=0.01)


def test_a_long_curve_makes_a_small_picture_that_keeps_its_spikes():
    x = np.linspace(0, 1, 300_001)
    y = np.sin(9 * x)
    y[[75_000, 75_003]] = 5, -4
    picture = plots.curves(x, {"a": y})
    across, up = read(picture, f"*[@stroke='{BLUE}']", "points")
    assert len(picture.svg) < 60_000
    assert [across[up.argmax()], up.max(), up.min()] == pytest.approx([0.25, 5, -4], abs=0.01)


def test_a_design_shows_each_point():
    points = 10 * np.random.default_rng(1).random((9, 2))
    data = smoothed.Dataset(["a", "b"], points, np.zeros(9), 1, {"a": (0, 10), "b": (0, 13)})
    picture = plots.designs({"some": data})
    drawn = read(picture, f"*[@stroke='{ORANGE}'][@stroke-linecap]", "d")
    assert np.transpose(drawn) == pytest.approx(points, abs=0.02)


def test_a_large_ensemble_says_how_much_of_it_is_drawn(sir):
    picture = plots.ensemble(sir.simulate([0, 9, 18], runs=1000, rng=1), "I")
    assert "200 of 1,000 simulated runs" in picture.svg
    assert len(ElementTree.fromstring(picture.svg)[0].findall(f"*[@stroke='{ORANGE}']")) == 200


@pytest.mark.parametrize("heights", [[0, 0], [5, 5], [1e-320, 0], [-1.7e308, 1.7e308], [7]])
def test_awkward_curves_are_drawn(heights):
    assert not re.search("nan|inf", plots.curves(heights, {"a": heights}).svg)


def test_a_listing_is_the_real_source():
    shown = plots.listing(ctmc.gillespie, ctmc.rates_in, catalog.sir)
    assert re.findall(r"^def (\w+)", repr(shown), re.M) == ["gillespie", "rates_in", "sir"]
    page = ElementTree.fromstring(shown._repr_html_())
    assert "".join(page.itertext()) == f"{shown}\n"
    assert page.find(".//*[@class='k']").text == "def"
    assert repr(shown).startswith("# kit/ctmc/textbook.py\ndef gillespie(")


@pytest.mark.parametrize(
    ("call", "reply"),
    [
        (lambda: plots.curves([0, 1], {"a": [1, 2]}, log="x"), "cannot show x = 0"),
        (lambda: plots.curves([0, 1], {"a": [1, np.nan]}), r"heights\['a'\]\[1\]"),
        (lambda: plots.curves([0, 1], {}, band={"a": [1, 2]}), "pair of lists"),
        (lambda: plots.designs({"a": [1, 2]}), "Give a Dataset"),
        (lambda: plots.graph_diagram(catalog.sir()), "not the ReactionNetwork"),
        (lambda: plots.chain_diagram(catalog.car_controller(), marked=["s4"]), "'S4'"),
        (lambda: plots.listing(len), "no Python source"),
    ],
)
def test_mistakes_are_explained(call, reply):
    with pytest.raises(KitError, match=reply):
        call()
