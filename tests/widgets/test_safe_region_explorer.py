"""The safe region's widget and picture, on surfaces whose boundary is known."""

import base64
import re
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers.closed_forms import GONE, box, decay, gone, stated

from kit import KitError, explore, plots, smoothed, widgets


def shares(explorer):
    return [float(share) / 100 for share in re.findall(r"([\d.]+)% (?:safe|un)", explorer.text)]


def verdicts(svg):
    """The left picture's pixels, with row 0 at the bottom. Safe is 0, and unsafe 1."""
    png = base64.b64decode(re.search(r"base64,([^\"]+)", svg)[1])
    rows = np.frombuffer(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :]), np.uint8)
    return rows.reshape(int(len(rows) ** 0.5), -1)[::-1, 1:]


def test_the_controls_move_the_boundary():
    explorer = widgets.SafeRegionExplorer(stated(gone, box(2), 1e-6), "P>=0.5")
    for q in 0.5, 0.3:
        explorer.threshold.value, below = q, np.log(1 - q) ** 2 / 2
        assert shares(explorer) == pytest.approx([1 - below, below, 0], abs=0.003)
        assert np.mean(verdicts(explorer.canvas.svg) == 1) == pytest.approx(below, abs=0.003)
    explorer.relation.value = "<="
    assert shares(explorer)[0] == pytest.approx(below, abs=0.003)
    assert verdicts(explorer.canvas.svg)[0, 0] == 0


def test_a_slice_of_three_parameters_and_the_level():
    surface = stated(lambda x: gone(x * [1, 0, 1]), box(3), 0.05)
    explorer = widgets.SafeRegionExplorer(surface, "P>0.505", at={"k2": 0})
    pixels = verdicts(explorer.canvas.svg)
    assert (pixels[:, 0] == 1).all()
    assert (pixels[:, -1] == 0).all()
    explorer.sliders["k2"].value = 1
    assert not verdicts(explorer.canvas.svg).any()
    before, explorer.level.value = shares(explorer)[2], "0.99"
    assert shares(explorer)[2] > before
    explorer.up.value = ""
    assert "<image" not in explorer.canvas.svg


@pytest.mark.parametrize("d", [1, 2])
def test_a_certificate_with_its_points_and_a_repair(d):
    surface, model = stated(gone, box(d)), decay(d)
    certificate = smoothed.certify(surface, model, GONE, points=119, runs=200, rng=1)
    fix = smoothed.nearest_safe(surface, model, GONE, "P>=0.5", margin=0.05, rng=1)
    explorer = widgets.SafeRegionExplorer(certificate, "P>=0.5", points=True, repair=fix)
    assert "certified error" in explorer.text
    assert "certified error" in explore(certificate).text
    assert explorer.level not in explorer.children[0].children
    assert explorer.canvas.svg == plots.region_map(explorer.region, points=True, repair=fix).svg


def test_names_stay_text():
    region = smoothed.safe_region(stated(gone, {"<b>": (0, 1), "a&b": (0, 1)}), "P<0.5")
    assert "<b>" in ElementTree.fromstring(plots.region_map(region).svg).itertext()
    assert "<b>" not in region._repr_html_()


def test_mistakes():
    surface = stated(gone, box(2))
    for call, words in [
        (lambda: widgets.SafeRegionExplorer(surface.data), "smoothed.fit"),
        (lambda: widgets.SafeRegionExplorer(surface, 0.9), "not a requirement"),
        (lambda: widgets.SafeRegionExplorer(surface, repair={}), "nearest_safe"),
        (lambda: plots.region_map(surface), "safe_region"),
    ]:
        with pytest.raises(KitError, match=words):
            call()
