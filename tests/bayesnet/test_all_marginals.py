"""The tuned engine, on each of its routes and on networks too large to enumerate."""

import re
import tracemalloc
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pytest
from helpers.network_oracle import chance, posterior, random_question, seeds
from hypothesis import given
from pgmpy.inference import VariableElimination

import kit
from kit import bayesnet
from kit.bayesnet import BeliefNetwork, Variable, all_marginals
from kit.bayesnet._contraction import components, planner
from kit.errors import LimitError, ModelError
from kit.shipped import pgmpy_example

ROUTES = {
    "indicators": (planner, {"PLAN_TIME": 10**12}),
    "reduced tables": (planner, {"PLAN_TIME": -(10**12), "ORDER_TIME": 1}),
    "logarithms": (all_marginals, {"TINY": 2}),
    "components": (components, {"LEAST_OBSERVED": 0}),
}


@pytest.mark.parametrize("route", ROUTES)
@given(seed=seeds)
def test_every_route_gives_the_sums_over_the_joint(route, seed):
    net, evidence = random_question(seed, possible=True)
    usual = [
        (s.name, s.slope) for s in bayesnet.sensitivities(net, "V0", "x", given=evidence, top=999)
    ]
    module, settings = ROUTES[route]
    with patch.object(components, "LEAST_OBSERVED", 2), patch.multiple(module, **settings):
        beliefs, total = net.marginals(given=evidence), net.probability(evidence)
        ranking = bayesnet.sensitivities(net, "V0", "x", given=evidence, top=999)
    assert total == pytest.approx(chance(net, evidence), rel=1e-12)
    assert {s.name: s.slope for s in ranking} == pytest.approx(dict(usual), abs=1e-10)
    for name, belief in beliefs.items():
        assert dict(belief) == pytest.approx(posterior(net, name, evidence), abs=1e-12)


@pytest.mark.parametrize("name", ["hepar2", "water", "barley", "pathfinder", "pigs"])
def test_marginals_of_large_networks_agree_with_pgmpy(name):
    net, rng = kit.load(pgmpy_example(name)), np.random.default_rng(0)
    peer, case = VariableElimination(net.to_pgmpy()), net.sample(1, rng=rng).iloc[0]
    for count in 3, len(case) // 3, len(case) * 4 // 5:
        names = rng.permutation(case.index).tolist()
        evidence = case[names[:count]].to_dict()
        beliefs = net.marginals(given=evidence)
        for asked in names[-3:]:
            answer = peer.query([asked], evidence, show_progress=False).values
            assert list(beliefs[asked].values()) == pytest.approx(answer, abs=1e-12)


def test_overwhelming_evidence_on_both_sides_cancels():
    """Each half alone has odds of 10⁶⁰⁰, which no rescaling of floats can hold."""
    rare = 1e-6
    tables = [{True: 0.5, False: 0.5 * rare}] * 100 + [{True: 0.5 * rare, False: 0.5}] * 100
    signs = [Variable(f"S{i}", table, parents=["C"]) for i, table in enumerate(tables)]
    net = BeliefNetwork(Variable("C", 0.3), *signs)
    evidence = {sign.name: True for sign in signs}
    assert net.query("C", given=evidence)[True] == pytest.approx(0.3, rel=1e-9)
    assert bayesnet.eliminate(net, "C", given=evidence).belief[True] == pytest.approx(0.3)
    (top,) = bayesnet.sensitivities(net, "C", True, given=evidence, among="C")
    assert top.slope == pytest.approx(1)
    assert net.most_probable(given=evidence) == {"C": "false"}


def test_a_variable_with_thousands_of_children():
    signs = [Variable(f"S{i}", {True: 0.8, False: 0.1}, parents=["C"]) for i in range(3000)]
    beliefs = BeliefNetwork(Variable("C", 0.5), *signs).marginals(given={"S7": True})
    assert beliefs["S2999"][True] == pytest.approx((0.8**2 + 0.1**2) / 0.9)


@given(seeds)
def test_a_conflict_is_impossible_and_has_nothing_to_spare(seed):
    net, _ = random_question(seed)
    evidence = {name: variable.states[-1] for name, variable in net.variables.items()}
    if chance(net, evidence) == 0:
        with pytest.raises(ModelError) as error:
            net.marginals(given=evidence)
        named = dict(re.findall(r"(V\d) = (\w)", str(error.value)))
        assert chance(net, named) == 0
        for spared in named:
            assert chance(net, {name: s for name, s in named.items() if name != spared}) > 0


@pytest.fixture(scope="module")
def dense():
    roots = [Variable(f"R{i}", 0.5) for i in range(40)]
    table = dict(zip(product([True, False], repeat=2), [0.9, 0.5, 0.5, 0.1], strict=True))
    pairs = combinations([root.name for root in roots], 2)
    return BeliefNetwork(*roots, *(Variable(a + b, table, parents=[a, b]) for a, b in pairs))


@pytest.mark.parametrize(
    "job",
    [
        lambda net, _: net.marginals(),
        lambda net, tests: net.query("R0", given=tests),
        lambda net, tests: net.most_probable(given=tests),
        lambda net, tests: bayesnet.eliminate(net, "R0", given=tests),
        lambda net, tests: bayesnet.sensitivities(net, "R0", True, given=tests),
        lambda net, _: bayesnet.joint(net),
        lambda net, _: bayesnet.reorder(net, reversed(list(net.variables))),
    ],
)
def test_a_network_too_dense_for_memory_is_refused_before_allocating(dense, job):
    tests = {name: True for name, variable in dense.variables.items() if variable.parents}
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="the limit is"):
            job(dense, tests)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_impossible_evidence_in_a_dense_network_is_called_impossible(dense):
    net = dense.with_entry("R0", True, 0)
    with pytest.raises(ModelError, match="gives R0 = true probability"):
        net.marginals(given={f"R{i}": True for i in range(40)})


def test_a_dense_network_still_answers_what_is_cheap(dense):
    assert dense.query("R0", given={"R0R1": True})[True] == pytest.approx(0.7)
    roots = {f"R{i}": True for i in range(35)}
    assert dense.marginals(given=roots)["R0R39"][True] == pytest.approx(0.7)


def test_a_grid_too_dense_on_its_own_is_answered_once_evidence_thins_it():
    """Every row of every table is the same, so the evidence changes no belief."""
    cells = []
    for i, j in product(range(30), repeat=2):
        parents = [(f"{a},{b}", "xy") for a, b in [(i - 1, j), (i, j - 1)] if min(a, b) >= 0]
        cells.append(Variable.from_array(f"{i},{j}", "xy", parents, [0.7, 0.3] * 2 ** len(parents)))
    net = BeliefNetwork(*cells)
    with pytest.raises(LimitError):
        net.marginals()
    names = np.random.default_rng(0).permutation(list(net.variables)).tolist()
    beliefs = net.marginals(given=dict.fromkeys(names[:225], "x"))
    assert beliefs[names[-1]]["x"] == pytest.approx(0.7)
