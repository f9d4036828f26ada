from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest

from kit import catalog, dtmc
from kit.widgets.repair.data import DataRepairExplorer

CAR, SLOW, BRISK = catalog.car_traces(), {"slow": ["S4"]}, 'P<0.1 [F "slow"]'
KINDS = list(dict.fromkeys(CAR))
RIGHT, LEFT = (KINDS.index(("S0", lane, "S3", "S4")) for lane in ("S2", "S1"))


@pytest.fixture
def car():
    return DataRepairExplorer(CAR, BRISK, labels=SLOW)


def words(canvas):
    return [it.text for it in ElementTree.fromstring(canvas.svg).iterfind(".//{*}text")]


def test_dropping_by_hand_changes_the_counts_the_chain_and_the_verdict(car):
    car.click("select", RIGHT)
    car.amount.value = 907
    assert car.text.startswith("✗")
    car.click("select", LEFT)
    assert (car.amount.value, car.amount.max) == (0, 245)
    car.amount.value = 1
    assert car.text.startswith("✓")
    assert f"{909 / 9092:.6g}" in car.text
    assert {"465", "907", "244"} <= set(words(car.canvas))
    assert f"{465 / (465 + 3528):.3f}" in words(car.detail)
    assert sorted(KINDS.index(CAR[i]) for i in car.dropped) == sorted([RIGHT] * 907 + [LEFT])
    car.view.value = "all"
    assert "0.28" in words(car.detail)
    car.reset()
    assert (car.dropped, car.amount.value) == ((), 0)


def test_the_repair_respects_what_is_protected(car):
    car.click("protect", RIGHT)
    assert car.amount.disabled
    car.repair()
    assert "infeasible" in car.text
    car.click("protect", RIGHT)
    car.click("protect", LEFT)
    car.repair()
    assert "908 of 10,000" in car.text
    assert len(car.dropped) == 908
    assert not any("S1" in CAR[i] for i in car.dropped)


def test_a_deadlock_is_called_out():
    panel = DataRepairExplorer([("S0", "S3", "S4"), ("S0", "S3")], BRISK, labels=SLOW)
    panel.amount.value = 1
    assert panel.text.startswith("✗ Not allowed")
    assert "'S3'" in panel.text


def test_many_kinds_with_long_names_come_a_page_at_a_time():
    rng, names = np.random.default_rng(0), [f"<state> {i} of a long name" for i in range(40)]
    traces = [[names[i] for i in (0, *rng.integers(0, 40, 12))] for _ in range(500)]
    labels, formula = {"bad": [names[1]]}, 'P<0.05 [F<=5 "bad"]'
    panel = DataRepairExplorer(traces, formula, labels=labels, protected=[0])
    first = words(panel.canvas)
    assert "492 other kinds" in first
    assert first.count("Protected") == 1
    assert max(map(len, first)) < 40
    assert " → ".join(traces[0]) in panel.text
    panel.turn(1)
    assert words(panel.canvas) != first
    panel.repair()
    gone = set(panel.dropped)
    assert dtmc.learn([t for i, t in enumerate(traces) if i not in gone], labels=labels).check(
        formula
    )
    assert "moved most" in panel.detail.svg
    assert "<state>" not in panel.canvas.svg + panel.detail.svg


def test_a_few_good_traces_get_no_tick():
    panel = DataRepairExplorer([("S0", "S5")] * 30 + [("S0", "S4")], BRISK, labels=SLOW)
    assert panel.text.startswith("?")
    assert "From 31 traces" in panel.text
    panel.repair()
    assert "? Unknown" in panel.text
    panel.click("select", 1)
    panel.amount.value = 1
    assert "makes 'S4' impossible" in panel.text


def test_with_a_confidence_the_whole_interval_must_meet_the_bound():
    panel = DataRepairExplorer(CAR, BRISK, labels=SLOW, confidence=0.95)
    panel.click("select", RIGHT)
    panel.amount.value = 908
    assert panel.text.startswith("?")
    panel.repair()
    assert panel.text.startswith("✓")
    k = len(panel.dropped)
    assert binomtest(1817 - k, 10_000 - k).proportion_ci().high < 0.1
