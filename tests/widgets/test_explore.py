"""`kit.explore` opens whatever can be loaded."""

import numpy as np
import pytest

import kit
from kit import smoothed, widgets
from kit.bayesnet import BeliefNetwork, Variable
from kit.widgets.smoothed import surface

OPEN = """dtmc const double p; const double q;
module m x: [0..2]; [] x=0 -> p: (x'=1) + q: (x'=2) + 1-p-q: true; endmodule"""
TIMED = """ctmc const double r;
module m x: [0..1]; [] x=0 -> r: (x'=1); endmodule label "gone" = x=1; rewards x=0: 1; endrewards"""


def test_a_file_is_loaded_and_parameters_with_no_value_get_sliders(tmp_path):
    (tmp_path / "open.pm").write_text(OPEN)
    explorer = kit.explore(tmp_path / "open.pm")
    assert {name: (s.min, s.max) for name, s in explorer.sliders.items()} == dict.fromkeys(
        "pq", (0, 1)
    )
    explorer.sliders["p"].value = 0.625
    explorer.step()
    assert ">0.625<" in explorer.canvas.svg
    explorer.sliders["q"].value = 0.5
    assert "must lie between 0 and 1" in explorer.text
    explorer.sliders["q"].value = 0.125
    assert explorer.text.startswith("After 0 steps")


def test_every_question_suggested_in_continuous_time_has_its_answer():
    explorer, answers = kit.explore(kit.parse_prism(TIMED)), []
    explorer.sliders["r"].value = 0.01
    for index in range(1, len(explorer.examples.options)):
        explorer.examples.index = index
        answers.append(explorer.result.value)
    gone = -np.expm1(-0.01 * 80)  # "gone" and "deadlock" are the same state
    assert answers == pytest.approx([gone, gone, gone / 0.01, 1 - gone, 1, 1, 1, 1, 0])


def test_traces_are_learned_from_even_if_they_start_in_different_states():
    explorer = kit.explore([("a", "b"), ("b", "a", "a")])
    assert explorer.chain.transitions == {"a": {"a": 0.5, "b": 0.5}, "b": {"a": 1}}


def test_a_signal_gets_a_formula(tmp_path):
    (tmp_path / "tank.csv").write_text("time,level\n0,1\n1,5\n20,0\n")
    explorer = kit.explore(kit.load_signal(tmp_path / "tank.csv"))
    assert (explorer.box.value, explorer.text[0]) == ("F[0,2] level >= 2", "✓")


def test_a_very_large_network_is_drawn_a_part_at_a_time():
    copy = {True: 1, False: 0}
    rest = (Variable(f"x{i + 1}", copy, parents=[f"x{i}"]) for i in range(599))
    explorer = kit.explore(BeliefNetwork(Variable("x0", 0.5), *rest))
    explorer.click("x0", True)
    explorer.centre.value = "x300"
    assert explorer.canvas.svg.count("data-variable=") == 24
    assert "x290 is true: 1.000" in explorer.canvas.svg


def test_part_of_a_very_large_data_set_is_fitted_and_the_widget_says_so(monkeypatch):
    monkeypatch.setattr(surface, "MOST_FITTED", 20)
    x = np.linspace(0, 1, 50)
    explorer = kit.explore(smoothed.Dataset("k", x, (100 * x).round(), 100))
    assert isinstance(explorer, widgets.SurfaceExplorer)
    assert "to 20 points" in explorer.text
    assert "all 50 points" in explorer.text
    assert explorer.surface.predict([0.5]).mean[0] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("other", [{}, [], ["a", "b"], 3])
def test_anything_else_is_refused(other):
    with pytest.raises(kit.KitError, match=f"this is a {type(other).__name__}"):
        kit.explore(other)
