import re

import numpy as np
import pytest
from helpers.examples import press

from kit import KitError
from kit.dtmc import MarkovChain
from kit.plots.svg import GREY, TEAL
from kit.widgets.repair.feasible_region import RepairPlane

CAUTIOUS = 'P>0.8 [F "reducedSpeed"]'
THREE = MarkovChain(
    {
        "s": {"w": "a", "t": "b", "l": "1 - a - b"},
        "t": {"w": "c", "l": "1 - c"},
        "w": {"w": 1},
        "l": {"l": 1},
    },
    initial="s",
    labels={"w": ["w"]},
    parameters={"a": 0.2, "b": 0.2, "c": 0.5},
)


def share(plane, colour):
    """How much of the frame is drawn in a colour, by the shoelace formula."""
    frame = re.search(r'<rect width="([\d.]+)" height="([\d.]+)"', plane.canvas.svg)
    area = 0
    for part in re.search(rf'<path d="([^"]*)" fill="{colour}"', plane.canvas.svg)[1].split("z")[
        :-1
    ]:
        x, y = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", part), dtype=float).T
        area += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    return area / float(frame[1]) / float(frame[2])


def test_the_region_drawn_is_the_feasible_one(car):
    p, q = np.meshgrid(np.linspace(-0.01, 0.49, 500), np.linspace(-0.05, 0.72, 500))
    slows = -2 * p * q + 1.67 * p + 0.98 * q + 0.1817 > 0.8
    assert share(RepairPlane(car, CAUTIOUS), TEAL) == pytest.approx(slows.mean(), abs=0.003)
    both = RepairPlane(car, [CAUTIOUS, 'P>=0.5 [X "changingLane"]'])
    assert share(both, TEAL) == pytest.approx((slows & (p < 0.24)).mean(), abs=0.003)
    assert share(RepairPlane(car, 'P<0.1 [F "reducedSpeed"]'), TEAL) == 0


def test_a_drag_drives_the_sliders_and_the_diagram(car):
    plane = RepairPlane(car, CAUTIOUS, reveal=False)
    plane.drag(0.40012, 0.1)
    assert plane.values == {"p": 0.4, "q": 0.1}
    assert plane.text.startswith("✓")
    assert ">0.82<" in plane.detail.svg  # S0 → S3
    assert "cheapest" not in plane.canvas.svg
    press(plane, "Find the cheapest repair")
    assert "cheapest" in plane.canvas.svg
    assert plane.text.endswith("Cost: 0.1339. Your cheapest repair by hand: 0.1700.")
    plane.drag(9, -9)
    assert plane.values == {"p": 0.49, "q": -0.05}
    assert plane.text.startswith("✗ Not allowed")


def test_a_third_parameter_moves_the_region_and_invalid_points_are_shown():
    plane = RepairPlane(THREE, 'P>0.5 [F "w"]', axes=["b", "c"])
    assert share(plane, GREY) == pytest.approx(0.2, abs=0.003)
    plane.sliders["a"].value = 0.6
    assert share(plane, GREY) == pytest.approx(0.6, abs=0.003)
    plane.drag(0.9, 0.5)
    assert "Not allowed" in plane.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": ["a"]}, "two parameters"),
        ({"axes": ["a", "z"]}, "In axes"),
        ({"bounds": {"a": (0.2, 0.2), "b": (0.2, 0.2)}}, "use RepairExplorer"),
    ],
)
def test_mistakes_are_raised(options, message):
    with pytest.raises(KitError, match=message):
        RepairPlane(THREE, 'P>0.5 [F "w"]', **options)


@pytest.mark.parametrize(
    ("formula", "bounds", "nearest"),
    [
        ('P>0.1 [F "reducedSpeed"]', {"p": (0.2, 0.3), "q": (0.1, 0.5)}, {"p": 0.2, "q": 0.1}),
        ('P<0.5 [F "reducedSpeed"]', {"q": (-0.04, -0.02)}, {"p": 0, "q": -0.02}),
    ],
)
def test_find_stays_within_the_bounds_when_the_start_passes_outside(car, formula, bounds, nearest):
    plane = RepairPlane(car, formula, bounds=bounds)
    press(plane, "Find the cheapest repair")
    assert plane.values == pytest.approx(nearest, abs=1e-6)
    assert plane.text.startswith("✓")
    for name, ends in bounds.items():
        assert (plane.sliders[name].min, plane.sliders[name].max) == ends
