import math
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers.examples import random_chain
from hypothesis import given, settings
from hypothesis import strategies as st

from kit import KitError
from kit.dtmc import MarkovChain
from kit.markov.solvers.graph_analysis import sources
from kit.repair import repair_model
from kit.repair.requirement import Requirement

CAUTIOUS = 'P>0.8 [F "reducedSpeed"]'
KEEN = 'P>=0.5 [X "changingLane"]'
COIN = MarkovChain({"a": {"a": 0.5, "b": 0.5}, "b": {"b": 1}}, initial="a", labels={"done": ["b"]})
BOTH = [("a", "b"), ("a", "a")]
PATHS = ['"a" U "b"', 'F<=3 "b"', 'G "a"', 'G[1,3] "a"', '"a" U>=2 "b"']


def fork(win, **parameters):
    rows = {"s": {"win": win, "lose": f"1 - ({win})"}, "win": {"win": 1}, "lose": {"lose": 1}}
    return MarkovChain(rows, initial="s", labels={"win": ["win"]}, parameters=parameters)


def test_the_car_is_repaired_at_the_published_point_strictly_inside_the_bound(car):
    fix = repair_model(car, CAUTIOUS)
    p, q = fix.parameters["p"], fix.parameters["q"]
    assert fix.status == "repaired"
    assert (p, q, fix.cost) == pytest.approx((0.360949, 0.060113, 0.133898), abs=1e-6)
    assert 0.8 < -2 * p * q + 1.67 * p + 0.98 * q + 0.1817 < 0.800001
    assert fix.chain.check(CAUTIOUS).value is True
    assert fix.epsilon == pytest.approx(2 * p)
    assert car.parameters == {"p": 0, "q": 0}


def test_a_property_that_holds_needs_no_change(car):
    fix = repair_model(car, 'P>0.99 [F ("changedLane" | "reducedSpeed")]')
    assert (fix.status, fix.cost, fix.chain, fix.parameters) == (
        "satisfied",
        0,
        car,
        {"p": 0, "q": 0},
    )


def test_the_cars_infeasible_property_is_proved_so(car):
    fix = repair_model(car, 'P<0.1 [F "reducedSpeed"]')
    assert (fix.status, fix.chain) == ("infeasible", None)
    assert fix.limit == pytest.approx(0.115)


def test_bounds_narrow_the_search(car):
    fix = repair_model(car, CAUTIOUS, bounds={"p": (0, 0.2)})
    assert fix.parameters == pytest.approx({"p": 0.2, "q": (0.8 - 0.5157) / 0.58}, abs=1e-6)
    fix = repair_model(car, CAUTIOUS, bounds={"p": (0, 0.2), "q": (0, 0.1)})
    assert (fix.status, fix.limit) == ("infeasible", pytest.approx(0.5737))


def test_a_bound_met_only_by_removing_transitions_is_never_called_repaired(car):
    assert repair_model(car, 'P<=0.115 [F "reducedSpeed"]').status == "unknown"
    assert repair_model(car, 'P>=1 [F "reducedSpeed"]').status == "infeasible"
    assert repair_model(car, 'P<0.1151 [F "reducedSpeed"]').status == "repaired"


@pytest.mark.parametrize(("steps", "bound"), [(1, 0.7), (2, 0.96), (5, 0.9999)])
def test_controllable_transitions_match_the_closed_form(steps, bound):
    fix = repair_model(COIN, f'P>={bound} [F<={steps} "done"]', controllable=BOTH)
    stay = (1 - bound) ** (1 / steps)
    assert fix.chain.transitions["a"]["a"] == pytest.approx(stay, rel=1e-5)
    assert fix.cost == pytest.approx(2 * (0.5 - stay) ** 2, rel=1e-5)


def test_bounds_may_force_a_larger_change_than_the_property_needs():
    fix = repair_model(COIN, 'P>0.7 [X "done"]', controllable=BOTH, bounds={("a", "b"): (0.9, 1)})
    assert fix.chain.transitions["a"] == pytest.approx({"a": 0.1, "b": 0.9})


def test_what_the_graph_decides_cannot_be_repaired():
    assert repair_model(COIN, 'P<0.9 [F "done"]', controllable=BOTH).status == "infeasible"


@pytest.mark.parametrize(
    ("win", "start", "bound", "optimum"),
    [
        ("p^20", 0.1, "P>0.5", 0.5 ** (1 / 20)),  # the slope at the start is 2e-18
        ("p", 1e-6, "P<1e-9", 1e-9),
        ("p", 0.5, "P<1e-9", 1e-9),
        ("p", 0.5, "P>0.999999", 0.999999),
        ("0.1 + p^2", 0, "P>0.35", 0.5),  # the slope at the start is 0
        ("p / (1 + p)", 1, "P>0.9", 9),
    ],
)
def test_awkward_slopes_and_scales(win, start, bound, optimum):
    fix = repair_model(fork(win, p=start), f'{bound} [F "win"]')
    assert abs(fix.parameters["p"]) == pytest.approx(optimum, rel=1e-4)


def test_states_that_share_a_parameter_need_branch_and_bound():
    rows = {"s": {"t": "p", "lose": "1 - p"}, "t": {"win": "1 - p", "lose": "p"}}
    rows |= {"win": {"win": 1}, "lose": {"lose": 1}}
    chain = MarkovChain(rows, initial="s", labels={"win": ["win"]}, parameters={"p": 0.1})
    fix = repair_model(chain, 'P>0.26 [F "win"]')
    assert fix.status == "infeasible"
    assert 0.25 <= fix.limit < 0.25001
    fix = repair_model(chain, 'P>0.24 [F "win"]')
    assert fix.parameters["p"] == pytest.approx(0.4, abs=1e-5)


def test_a_controllable_loop_does_not_spoil_the_proof():
    rows = {"a": {"a": 0.5, "b": 0.5}, "b": {"w": 0.3, "l": 0.7}, "w": {"w": 1}, "l": {"l": 1}}
    chain = MarkovChain(rows, initial="a", labels={"w": ["w"]})
    for bound in "P<0.2", "P>0.4":
        fix = repair_model(chain, f'{bound} [F "w"]', controllable=BOTH)
        assert (fix.status, fix.limit) == ("infeasible", pytest.approx(0.3))


@pytest.mark.parametrize(
    ("options", "p", "q"),
    [
        ({"cost": "absolute"}, 0.6183 / 1.67, 0),
        ({"cost": "absolute", "weights": {"p": 2}}, 0, 0.6183 / 0.98),
        ({"weights": {"p": 7, "q": 7}}, 0.360949, 0.060113),
    ],
)
def test_other_costs(car, options, p, q):
    fix = repair_model(car, CAUTIOUS, **options)
    assert fix.parameters == pytest.approx({"p": p, "q": q}, abs=1e-6)
    assert (("S1", "S3") in fix.changes) == (q > 0)


@pytest.mark.parametrize("formulas", [[CAUTIOUS, KEEN], f"{KEEN} & {CAUTIOUS}"])
def test_a_bound_that_held_is_kept(car, formulas):
    fix = repair_model(car, formulas)
    assert fix.parameters == pytest.approx({"p": 0.24, "q": 0.435}, abs=1e-5)
    assert sorted(outcome.before for outcome in fix.outcomes) == pytest.approx([0.1817, 0.98])
    assert (fix.before, fix.after) == pytest.approx((0.1817, 0.8))


def test_bounds_that_conflict_only_together(car):
    narrow = {"q": (0, 0.2)}
    assert repair_model(car, CAUTIOUS, bounds=narrow).status == "repaired"
    fix = repair_model(car, [CAUTIOUS, KEEN], bounds=narrow)
    assert (fix.status, fix.limit) == ("infeasible", None)
    assert "together" in str(fix)
    fix = repair_model(car, [KEEN, 'P<0.1 [F "reducedSpeed"]'])
    assert [outcome.limit for outcome in fix.outcomes] == [None, pytest.approx(0.115)]


def test_a_narrow_region_that_no_slope_points_to_is_found():
    needle = fork("0.1 + 0.8 / (1 + 1e5 * ((p - 0.7)^2 + (q + 0.3)^2))", p=0, q=0)
    fix = repair_model(needle, 'P>0.8 [F "win"]', bounds={"p": (-1, 1), "q": (-1, 1)})
    assert fix.cost == pytest.approx((math.hypot(0.7, 0.3) - 7e5**-0.5) ** 2, rel=1e-5)


def test_corners_are_not_trusted_where_a_transition_is_curved():
    hump = fork("4 * p * (1 - p)", p=0.1)
    fix = repair_model(hump, 'P>0.96 [F "win"]', bounds={"p": (0.1, 0.9)})
    assert fix.parameters["p"] == pytest.approx(0.4, abs=1e-5)


def test_a_bound_that_can_only_just_be_met():
    fix = repair_model(fork("p", p=0.1), 'P>=0.3 [F "win"]', bounds={"p": (0, 0.3)})
    assert fix.parameters == {"p": 0.3}
    fix = repair_model(fork("p", p=0.1), ['P>=0.3 [F "win"]', 'P<0.3 [F "win"]'])
    assert fix.status == "infeasible"


@pytest.mark.parametrize(
    ("formula", "leave"),
    [
        ('R<1.25 [F "done"]', 0.8),  # 1 / leave
        ("R>10 [C]", 0.1),
        ("R<=1.1 [C<=2]", 0.9),  # 1 + stay
        ("R<0.04 [I=2]", 0.8),  # stay²
        ('P<0.1 [!(F<=1 P>=1 [G "done"])]', 0.9),
    ],
)
def test_rewards_and_nested_certainties(formula, leave):
    coin = MarkovChain(COIN.transitions, initial="a", labels=COIN.labels, rewards={"r": {"a": 1}})
    fix = repair_model(coin, formula, controllable=BOTH)
    assert fix.chain.transitions["a"]["b"] == pytest.approx(leave, rel=1e-4)
    assert fix.chain.check(formula).value is True
    fix = repair_model(coin, 'R<1.25 [F "done"]', controllable=BOTH, bounds={BOTH[0]: (0, 0.625)})
    assert (fix.status, fix.limit) == ("infeasible", pytest.approx(1.6))


@pytest.mark.parametrize("formula", ['S>0.9 ["up"]', "R<0.5 [S]"])
def test_a_long_run_average(formula):
    """The machine is up for a share p / (p + 0.05) of the time, and costs 5 while it is down."""
    rows = {"up": {"up": 0.95, "down": 0.05}, "down": {"up": "p", "down": "1 - p"}}
    parts = {"labels": {"up": ["up"]}, "rewards": {"loss": {"down": 5}}, "parameters": {"p": 0.2}}
    machine = MarkovChain(rows, initial="up", **parts)
    assert repair_model(machine, formula).parameters["p"] == pytest.approx(0.45, rel=1e-5)
    fix = repair_model(machine, formula, bounds={"p": (0.1, 0.35)})
    assert fix.limit == pytest.approx(0.875 if formula[0] == "S" else 0.625)


def test_the_long_run_of_a_chain_that_ends(car):
    assert repair_model(car, 'S>0.8 ["reducedSpeed"]').cost == pytest.approx(0.133898, abs=1e-6)


def test_the_bound_must_hold_in_each_initial_state():
    probabilities = [0.1, 0.2, 0.3, 0.4, 0.5, 0.9]
    rows = {i: {"w": p, "l": 1 - p} for i, p in enumerate(probabilities)}
    chain = MarkovChain(rows | {"w": {"w": 1}, "l": {"l": 1}}, initial=0, labels={"w": ["w"]})
    chain = MarkovChain.assemble(replace(chain.frame, initials=np.arange(6)))
    free = [(i, end) for i in rows for end in "wl"]
    fix = repair_model(chain, 'P>0.6 [F "w"]', controllable=free)
    assert fix.cost == pytest.approx(2 * sum((0.6 - p) ** 2 for p in probabilities[:5]), rel=1e-5)
    fix = repair_model(chain, 'P>0.6 [F "w"]', controllable=free[:4])
    assert (fix.status, fix.before, fix.limit) == ("infeasible", 0.1, pytest.approx(0.3))


def test_the_report_has_each_change_and_keeps_names_as_text():
    rows = {"<b>": {"<b>": 0.5, "$x$": 0.5}, "$x$": {"$x$": 1}}
    chain = MarkovChain(rows, initial="<b>", labels={"done": ["$x$"]})
    fix = repair_model(chain, 'P>0.7 [X "done"]', controllable=[("<b>", t) for t in rows])
    assert re.search(r"ε = 0\.2\b.*<b> → \$x\$ +0\.5 +0\.7 +\+0\.2", str(fix), re.DOTALL)
    assert "&lt;b&gt; → $x$" in fix._repr_html_()
    assert "<b>" not in fix._repr_html_()


@given(st.integers(0, 10**6), st.sampled_from(PATHS))
def test_the_adjoint_gradient_equals_finite_differences(seed, path):
    chain = random_chain(seed, n=6)
    (requirement,), P = Requirement.read_all(f"P>0.5 [{path}]", chain.space), chain.space.matrix
    direction = np.random.default_rng(seed).normal(size=P.nnz)
    direction -= (np.bincount(sources(P), direction) / np.diff(P.indptr))[sources(P)]
    up, down = P.copy(), P.copy()
    up.data += 1e-6 * direction
    down.data -= 1e-6 * direction
    slope = requirement.gradient(P, sources(P), P.indices)[1] @ direction
    assert slope == pytest.approx(
        (requirement.probability_in(up) - requirement.probability_in(down)) / 2e-6, abs=1e-6
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from("<>"), st.floats(0.05, 0.95))
def test_no_point_on_a_grid_beats_the_repair_or_the_proof(seed, relation, bound):
    """Two looping states, for which P(win) has a closed form."""
    (a, b, c), (d, e, f) = np.random.default_rng(seed).dirichlet([2, 2, 2], 2).tolist()
    rows = {0: {1: a, "w": b, "l": c}, 1: {0: d, "w": e, "l": f}, "w": {"w": 1}, "l": {"l": 1}}
    chain = MarkovChain(rows, initial=0, labels={"w": ["w"]})
    controllable = [(0, 1), (0, "l"), (1, "w"), (1, "l")]
    fix = repair_model(chain, f'P{relation}{bound} [F "w"]', controllable=controllable)

    u, v = np.meshgrid(np.linspace(-a, c, 400)[1:-1], np.linspace(-e, f, 400)[1:-1])
    win = (b + (a + u) * (e + v)) / (1 - (a + u) * d)
    feasible = win < bound if relation == "<" else win > bound
    cheapest = (2 * u**2 + 2 * v**2)[feasible].min(initial=math.inf)
    assert fix.status != "unknown"
    assert (math.inf if fix.status == "infeasible" else fix.cost) <= cheapest + 1e-6


@pytest.mark.parametrize(
    ("chain", "formula", "options", "message"),
    [
        (COIN, 'P=? [F "done"]', {}, "Give one bound"),
        (COIN, 'P>0.5 [F P>0.5 [X "done"]]', {}, "no other P inside"),
        (COIN, 'P>0.9 [X "done"] | P<0.1 [X "done"]', {}, "joined by &"),
        (COIN, [], {}, "or a list of them"),
        (COIN, 0.8, {}, "or a list of them"),
        (COIN, 'R<1 [F "done"]', {}, "needs rewards"),
        (COIN, 'P>0.1 [X "done"]', {"controllable": BOTH, "cost": "square"}, "mean 'squared'"),
        (COIN, 'P>0.9 [X "done"]', {"controllable": BOTH, "weights": {BOTH[0]: 0}}, "above 0"),
        (COIN, 'P>0.9 [X "done"]', {"controllable": BOTH, "weights": {"p": 1}}, "In weights"),
        (
            COIN,
            'P>0.9 [X "done"]',
            {"controllable": BOTH, "bounds": dict.fromkeys(BOTH, (0.6, 1))},
            "cannot sum to 1",
        ),
        (fork("p", p=0), 'P>0.9 [F "win"]', {}, "never adds a transition"),
        (COIN, 'P>0.9 [X "done"]', {}, "controllable="),
        (COIN, 'P>0.9 [X "done"]', {"controllable": [("a", "b")]}, "Add another"),
        (COIN, 'P>0.9 [X "done"]', {"controllable": [("b", "a")]}, "never adds a transition"),
        (COIN, 'P>0.9 [X "done"]', {"controllable": [("a", "z")]}, "no state 'z'"),
        (COIN, 'P>0.9 [X "done"]', {"controllable": ["a"]}, "must list pairs"),
        (fork("p", p=0.5), 'P>0.9 [F "win"]', {"bounds": {"r": (0, 1)}}, "no adjustable number"),
        (fork("p", p=0.5), 'P>0.9 [F "win"]', {"bounds": {"p": (1, 0)}}, "runs backwards"),
        (fork("p", p=0.5), 'P>0.9 [F "win"]', {"bounds": {"p": (2, 3)}}, "Widen them"),
        ({"a": {"a": 1}}, 'P>0.9 [F "win"]', {}, "needs a Markov chain"),
    ],
)
def test_mistakes_are_explained(chain, formula, options, message):
    with pytest.raises(KitError, match=message):
        repair_model(chain, formula, **options)
