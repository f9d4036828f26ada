"""What must be true of every picture. Chromium measures the words, as a reader would see them."""

import math
import os
import shutil
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import all_pictures
from playwright.sync_api import sync_playwright

MARKUP = "'\"><script>&$x$"
LONG = "Wärmeübergangskoeffizient_der_äußeren_MEMBRAN_" * 3
SETS = {
    "markup": lambda: all_pictures.diagrams(MARKUP) | all_pictures.charts(MARKUP),
    "plain": lambda: all_pictures.processes("X"),
    "long": lambda: all_pictures.diagrams(LONG) | all_pictures.charts(LONG, 1e-3, 1e6),
    "words": lambda: all_pictures.processes("Waermeuebergangskoeffizient_der_MEMBRAN_" * 3),
    "tiny": lambda: (
        all_pictures.diagrams("感染者の数") | all_pictures.charts("感染者の数", -1.5e-12, 4e-13)
    ),
    "narrow": lambda: all_pictures.charts("t", 1.7e9, 1.7e9 + 0.003),
}


@cache
def pictures(kind):
    return {name: picture.svg for name, picture in SETS[kind]().items()}


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        names = "chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path
        if not (path := next(filter(None, map(shutil.which, names)), None)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium was found")
        yield playwright.chromium.launch(executable_path=path).new_page()


def faults(page, drawings):
    figures = (f'<figure id="{name}">{svg}</figure>' for name, svg in drawings.items())
    page.set_content("".join(figures))
    return page.evaluate(Path(__file__).with_name("measure.js").read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", SETS)
def test_no_words_overlap_or_are_clipped(page, kind):
    assert faults(page, pictures(kind)) == []


def test_the_measure_finds_both_faults(page):
    words = '<text y="20">one</text><text x="9" y="24">two</text><text x="95" y="50">off</text>'
    found = faults(page, {"bad": f'<svg width="100" height="60">{words}</svg>'})
    assert found == ["bad: 'two' overlaps 'one'", "bad: 'off' is clipped"]


@pytest.mark.parametrize("kind", SETS)
def test_a_picture_is_described_and_its_numbers_are_finite(kind):
    for name, svg in pictures(kind).items():
        drawing = ElementTree.fromstring(svg)
        assert drawing.get("aria-label"), name
        for part in drawing.iter():
            shape = part.get("d", "") + part.get("points", "") + part.get("transform", "")
            assert "nan" not in shape, name
            assert all(math.isfinite(float(part.get(key, 0))) for key in ("x", "y", "cx", "cy"))
            assert all(float(part.get(key, 0)) >= 0 for key in ("width", "height")), name


@pytest.mark.parametrize("kind", ["pictures", "tables"])
def test_names_stay_text(kind):
    def tables():
        return {name: table._repr_html_() for name, table in all_pictures.tables(MARKUP).items()}

    for name, markup in (pictures("markup") if kind == "pictures" else tables()).items():
        root = ElementTree.fromstring(f"<div>{markup}</div>")
        assert not root.findall(".//{*}script"), name
        safe = root.findall(".//*[@class='tex2jax_ignore mathjax_ignore']")
        inside = "".join(words for part in safe for words in part.itertext())
        assert "<script>&$x$" in inside, name
        assert inside.count("$") >= "".join(root.itertext()).count("$"), name
