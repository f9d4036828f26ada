"""Who answers `query`: pgmpy alone, unless the evidence is impossible or underflows."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
from helpers.network_oracle import chance, posterior, random_question, seeds
from hypothesis import given
from pgmpy.inference import VariableElimination

import kit
from kit import catalog
from kit.bayesnet import BeliefNetwork, Variable
from kit.bayesnet.all_marginals import Inference
from kit.errors import ModelError
from kit.shipped import pgmpy_example


@contextmanager
def pgmpy_alone():
    """Gives a list of pgmpy's answers, and fails if the kit's own inference runs."""
    answers, query = [], VariableElimination.query

    def recorded(*args, **options):
        answers.append(query(*args, **options))
        return answers[-1]

    ours = AssertionError("The kit's own inference ran.")
    with (
        patch.object(VariableElimination, "query", recorded),
        patch("kit.bayesnet._contraction.planner.Planner.prepare", side_effect=ours),
        patch.object(Inference, "marginals", side_effect=ours),
    ):
        yield answers


def test_an_ordinary_answer_is_pgmpys_to_the_last_digit():
    with pgmpy_alone() as answers:
        belief = catalog.burglary().query("Burglary", given={"JohnCalls": True})
    (answer,) = answers
    assert list(belief.values()) == answer.normalize(inplace=False).values.tolist()
    assert belief[True] == pytest.approx(0.016284, abs=5e-7)


@given(seeds)
def test_pgmpy_answers_all_possible_evidence_even_among_zeros(seed):
    net, evidence = random_question(seed, possible=True)
    for name in net.variables.keys() - evidence.keys():
        with pgmpy_alone() as answers:
            belief = net.query(name, given=evidence)
        assert dict(belief) == pytest.approx(posterior(net, name, evidence), abs=1e-12)
        # The guard rests on this: pgmpy neither prunes the evidence nor normalises.
        assert answers[0].values.sum() == pytest.approx(chance(net, evidence), rel=1e-12)


@pytest.mark.parametrize("name", ["hepar2", "water", "barley", "pathfinder", "pigs"])
def test_pgmpy_answers_in_large_real_networks(name):
    net, rng = kit.load(pgmpy_example(name)), np.random.default_rng(0)
    case = net.sample(1, rng=rng).iloc[0]
    asked, *others = rng.permutation(case.index).tolist()
    evidence = case[others[: len(others) // 4]].to_dict()
    with pgmpy_alone():
        belief = net.query(asked, given=evidence)
    assert dict(belief) == pytest.approx(dict(net.marginals(given=evidence)[asked]), abs=1e-12)


def test_the_asia_network_refuses_tuberculosis_without_either():
    asia = kit.load(pgmpy_example("asia"))
    with pytest.raises(ModelError, match="gives tub = yes and either = no probability 0"):
        asia.query("xray", given={"tub": "yes", "either": "no"})


@pytest.mark.parametrize("asked", ["Apart", "Below", "B"])
def test_impossible_evidence_is_found_where_pgmpy_would_prune_it(asked):
    """B and C both copy a hidden A, so no single entry forbids them to differ."""
    copy = {True: 1, False: 0}
    net = BeliefNetwork(
        Variable("A", 0.5),
        Variable("B", copy, parents=["A"]),
        Variable("C", copy, parents=["A"]),
        Variable("Below", {True: 0.9, False: 0.2}, parents=["C"]),
        Variable("Apart", 0.3),
    )
    with pytest.raises(ModelError, match="gives B = true and C = false probability 0"):
        net.query(asked, given={"B": True, "C": False})


@pytest.mark.parametrize("signs", [39, 40, 41, 50])
@pytest.mark.parametrize("asked", ["Cause", "Apart"])
def test_underflow_is_neither_a_wrong_number_nor_called_impossible(signs, asked):
    """From 39 signs on P(e) has lost digits, and from 41 on it is 0 in floating point."""
    table = {True: 1.01e-8, False: 1e-8}
    children = [Variable(f"S{i}", table, parents=["Cause"]) for i in range(signs)]
    net = BeliefNetwork(Variable("Cause", 0.5), Variable("Apart", 0.3), *children)
    belief = net.query(asked, given={child.name: True for child in children})
    exact = {"Cause": 1.01**signs / (1 + 1.01**signs), "Apart": 0.3}
    assert belief[True] == pytest.approx(exact[asked], rel=1e-9)


def test_only_the_ancestors_count_towards_the_limit_on_variables():
    step = {True: 0.999, False: 0}
    chain = [Variable(f"X{i + 1}", step, parents=[f"X{i}"]) for i in range(1000)]
    net = BeliefNetwork(Variable("X0", 1), *chain)
    with pgmpy_alone():
        assert net.query("X400")[True] == pytest.approx(0.999**400)
    assert net.query("X1000")[True] == pytest.approx(0.999**1000)
