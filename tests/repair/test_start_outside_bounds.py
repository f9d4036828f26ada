"""A chain that passes as it stands is no answer if `bounds` rules its values out."""

import numpy as np
import pytest

from kit import dtmc, widgets
from kit.repair import pipeline, repair_model

ROWS = {"a": {"won": "p", "lost": "1 - p"}, "won": {"won": 1}, "lost": {"lost": "1 - q", "b": "q"}}
GAME = dtmc.MarkovChain(
    ROWS | {"b": {"b": 1}}, initial="a", labels={"won": ["won"]}, parameters={"p": 0.7, "q": 0.5}
)
LIKELY = 'P>0.5 [F "won"]'


@pytest.mark.parametrize("formula", [LIKELY, 'P>0 [F "won"]'])
@pytest.mark.parametrize(
    ("bounds", "nearest"),
    [
        ({"p": (0.55, 0.6)}, {"p": 0.6, "q": 0.5}),
        ({"p": (0.9, 0.9)}, {"p": 0.9, "q": 0.5}),
        ({"q": (0.1, 0.2)}, {"p": 0.7, "q": 0.2}),  # it has no bearing on the requirement
    ],
)
def test_the_repair_is_the_nearest_point_inside(formula, bounds, nearest):
    fix = repair_model(GAME, formula, bounds=bounds)
    assert fix.status == "repaired"
    assert fix.parameters == pytest.approx(nearest)
    assert fix.cost == pytest.approx((nearest["p"] - 0.7) ** 2 + (nearest["q"] - 0.5) ** 2)


def test_it_is_infeasible_if_nothing_inside_passes():
    fix = repair_model(GAME, LIKELY, bounds={"p": (0.1, 0.4)})
    assert (fix.status, fix.limit) == ("infeasible", pytest.approx(0.4))


def test_a_start_on_the_edge_is_inside():
    assert repair_model(GAME, LIKELY, bounds={"p": (0.7, 0.8)}).status == "satisfied"
    ends = [("a", "won"), ("a", "lost")]
    fix = repair_model(GAME, LIKELY, controllable=ends, bounds={ends[1]: (0.1, 0.3)})
    assert fix.status == "satisfied"  # although 1 - 0.7 is a little over 0.3 in floats


@pytest.mark.parametrize("formula", ['P>0.001 [X "one"]', 'P>0 [X "one"]'])
@pytest.mark.parametrize("size", [3, 60])
def test_the_other_transitions_share_what_one_must_give_up(formula, size):
    P = np.eye(size + 1)
    P[0] = np.r_[0, 0.5, np.random.default_rng(0).dirichlet(np.ones(size - 1)) / 2]
    chain = dtmc.MarkovChain.from_matrix(P, initial=0, labels={"one": [1]})
    pairs = [(0, t) for t in range(1, size + 1)]
    fix = repair_model(chain, formula, controllable=pairs, bounds={(0, 1): (0.1, 0.3)})
    assert fix.chain.transitions[0][1] <= 0.3
    assert fix.cost == pytest.approx(0.2**2 + 0.2**2 / (size - 1), rel=1e-4)


def test_the_pipeline_keeps_to_them():
    traces, ends = [("a", "won")] * 700 + [("a", "lost")] * 300, [("a", "won"), ("a", "lost")]
    options = {"labels": {"won": ["won"]}, "controllable": ends}
    run = pipeline(traces, LIKELY, bounds={ends[0]: (0.55, 0.6)}, **options)
    assert (run.status, run.chain.transitions["a"]["won"]) == ("repaired", pytest.approx(0.6))
    assert pipeline(traces, LIKELY, bounds={ends[0]: (0.1, 0.4)}, **options).chain is None


@pytest.mark.parametrize("widget", [widgets.RepairExplorer, widgets.RepairPlane])
def test_so_do_the_widgets(widget):
    panel = widget(GAME, LIKELY, bounds={"p": (0.55, 0.6)})
    panel.sliders["p"].value = 0.56
    panel.repair()
    assert panel.values["p"] == panel.sliders["p"].max == pytest.approx(0.6)
