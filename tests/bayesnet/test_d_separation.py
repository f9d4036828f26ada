from itertools import combinations

import networkx
import numpy as np
import pytest
from helpers.network_oracle import random_network, seeds
from hypothesis import given

from kit import KitError, bayesnet, catalog


def question(seed, size):
    rng = np.random.default_rng(seed)
    net = random_network(rng, size, zeros=False)
    a, b, *others = rng.permutation(list(net.variables)).tolist()
    return net, a, b, others[: rng.integers(0, 4)]


@given(seeds)
def test_d_separation_is_independence_in_a_network_of_random_numbers(seed):
    net, a, b, seen = question(seed, 6)
    table = bayesnet.joint(net, [a, b, *seen]).values
    apart = table.sum(0, keepdims=True) * table.sum(1, keepdims=True) / table.sum((0, 1))
    assert bayesnet.independent(net, a, b, given=seen) == np.allclose(table, apart, 1e-11, 0)


@given(seeds)
def test_each_path_is_open_or_blocked_as_networkx_finds(seed):
    net, a, b, seen = question(seed, 8)
    graph = networkx.DiGraph(net.links)
    graph.add_nodes_from(net.variables)
    found = bayesnet.paths(net, a, b, given=seen, most=10_000)
    assert found.complete
    every = networkx.all_simple_paths(graph.to_undirected(), a, b)
    assert sorted(path.variables for path in found.paths) == sorted(map(tuple, every))
    assert found.independent == networkx.is_d_separator(graph, a, b, set(seen))
    for path in found.paths:
        for x, m, y in zip(path.variables, path.variables[1:], path.variables[2:], strict=False):
            collider = graph.has_edge(x, m) and graph.has_edge(y, m)
            below = {m, *networkx.descendants(graph, m)}
            assert (m in path.blocks) == (not below & set(seen) if collider else m in seen)

    (only,) = bayesnet.paths(net, a, b, given=seen, most=1).paths or [None]
    assert only is None or (only in found.paths and only.open != found.independent)


def test_a_large_network_lists_its_shortest_paths_and_says_there_are_more():
    liver = catalog.liver()
    for a, b in combinations(["sex", "alcoholism", "jaundice"], 2):
        found = bayesnet.paths(liver, a, b, given=["ascites"])
        assert found.independent == bayesnet.independent(liver, a, b, given=["ascites"])
        assert (len(found.paths), found.complete) == (20, False)
        assert "more paths" in found.verdict


def test_a_path_explains_itself():
    def told(*seen):
        (path,) = bayesnet.paths(catalog.fire(), "Smoke", "Tampering", given=seen).paths
        assert path.text == "Smoke ← Fire → Alarm ← Tampering"
        return path.open, path.reason

    assert told() == (False, "the collider Alarm is not observed, nor is any descendant")
    assert told("Report") == (True, "the collider Alarm has an observed descendant, Report")
    assert told("Alarm", "Fire") == (False, "Fire, a fork, is observed")
    assert told("Alarm", "Smoke") == (False, "Smoke is itself observed")


@pytest.mark.parametrize(
    ("net", "asked", "seen", "kind"),
    [
        (catalog.burglary, "Burglary", "JohnCalls", "diagnostic"),
        (catalog.burglary, "JohnCalls", "Burglary", "predictive"),
        (catalog.burglary, "Burglary", "Alarm Earthquake", "intercausal"),
        (catalog.burglary, "Alarm", "JohnCalls Earthquake", "mixed"),
        (catalog.burglary, "Burglary", "JohnCalls MaryCalls Earthquake", "intercausal"),
        (catalog.burglary, "JohnCalls", "MaryCalls", "mixed"),
        (catalog.burglary, "JohnCalls", "Alarm MaryCalls", "predictive"),
        (catalog.burglary, "Burglary", "Earthquake", "prior"),
        (catalog.burglary, "Burglary", "", "prior"),
        (catalog.burglary, "Alarm", "Alarm", "observed"),
        (catalog.fire, "Tampering", "Report Smoke", "intercausal"),
        (catalog.fire, "Fire", "Report Smoke", "diagnostic"),
        (catalog.fire, "Alarm", "Report Smoke", "mixed"),
        (catalog.wheezing, "Smokes", "Wheezing Fever", "intercausal"),
    ],
)
def test_the_type_of_a_query(net, asked, seen, kind):
    assert bayesnet.query_type(net(), asked, given=dict.fromkeys(seen.split(), True)) == kind


def test_the_two_ends_must_differ():
    with pytest.raises(KitError, match="two different variables"):
        bayesnet.paths(catalog.fire(), "Fire", "Fire")
