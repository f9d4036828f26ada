"""The short functions that lessons 01 to 07 list, against the fast ones that the kit uses."""

from collections import Counter
from itertools import islice, pairwise

import numpy as np
import pytest
from helpers.network_oracle import random_network, random_question, seeds
from hypothesis import given, settings
from scipy.optimize import linprog

from kit import bayesnet, catalog, dtmc, repair
from kit.bayesnet import textbook as networks
from kit.dtmc import textbook as chains
from kit.repair import textbook as repairs

few = settings(max_examples=25)


@few
@given(seeds)
def test_the_chain_rule_enumeration_and_elimination(seed):
    net, seen = random_question(seed, 5, possible=True)
    world = networks.sample(net, np.random.default_rng(seed))
    assert 0 < networks.chain_rule(net, world) == pytest.approx(net.probability(world))
    for name, belief in net.marginals(given=seen).items():
        assert networks.enumeration(net, name, seen) == pytest.approx(dict(belief))
        if name not in seen:
            order = [other for other in net.variables if other not in (name, *seen)]
            assert networks.elimination(net, name, seen, order) == pytest.approx(dict(belief))


@few
@given(seeds)
def test_one_backward_pass_gives_every_marginal(seed):
    net, seen = random_question(seed, possible=True)
    factors = {name: table.observe(seen) for name, table in net.factors.items()}
    hidden = [name for name in net.variables if name not in seen]
    slopes = networks.backward_pass(list(factors.values()), hidden)
    for name in hidden:
        part = factors[name] * slopes[factors[name]]
        joint = part.sum_out(*set(part.variables) - {name}).values
        belief = net.marginals(given=seen)[name]
        assert joint / net.probability(seen) == pytest.approx(list(belief.values()))


@pytest.mark.parametrize("net", [catalog.fire(), catalog.wheezing(), catalog.electrical_circuit()])
def test_the_greedy_order_is_as_cheap_as_the_kits(net):
    *hidden, asked = net.variables
    order = list(networks.greedy_order(list(net.factors.values()), hidden))
    assert sorted(order) == sorted(hidden)
    ours, kits = (bayesnet.eliminate(net, asked, order=first) for first in (order, []))
    assert ours.largest == kits.largest


def test_sampled_worlds_have_the_networks_marginals():
    rng, n = np.random.default_rng(1), 1_000
    net = random_network(rng, zeros=False)
    counts = Counter(pair for _ in range(n) for pair in networks.sample(net, rng).items())
    for name, belief in net.marginals().items():
        for state, p in belief.items():
            assert abs(counts[name, state] / n - p) < 4 * (p * (1 - p) / n) ** 0.5


@given(seeds)
def test_d_separation(seed):
    rng = np.random.default_rng(seed)
    net = random_network(rng, 7)
    a, b, *others = net.variables
    for seen in [], others[:1], others[1:4]:
        assert networks.d_separated(net, a, b, seen) == bayesnet.independent(net, a, b, given=seen)


@pytest.mark.parametrize("pseudo_count", [0, 1, 0.5])
def test_a_row_is_learned_by_counting(pseudo_count):
    net = random_network(np.random.default_rng(3), 4, zeros=False)
    cases = net.sample(2_000, rng=1)
    for name, learned in bayesnet.learn(net, cases, pseudo_count=pseudo_count).variables.items():
        for label, entries in learned.rows.items():
            row = dict(zip(learned.parents, label, strict=True))
            found = networks.learn_row(cases, name, list(learned.states), row, pseudo_count)
            assert list(found.values()) == pytest.approx(entries)


@settings(max_examples=8)
@given(seeds)
def test_the_smallest_single_change(seed):
    net = random_network(np.random.default_rng(seed), 3, zeros=False)
    asked, seen, _ = net.variables
    target = 0.8 * net.marginals(given={seen: "x"})[asked]["x"]
    fix = repair.repair_network(net, asked, "x", given={seen: "x"}, at_most=target)
    changes = networks.single_changes(net, {asked: "x"}, {seen: "x"}, target)
    assert min(abs(change) for change, _ in changes) == pytest.approx(
        abs(fix.value - fix.entry.value)
    )


def random_chain(seed, n=8):
    rng = np.random.default_rng(seed)
    P = np.array([np.bincount(rng.integers(0, n, 3), minlength=n) / 3 for _ in range(n)])
    P[-2:] = np.eye(n)[-2:]
    A, B = (set(np.flatnonzero(rng.random(n) < share).tolist()) for share in (0.8, 0.2))
    return dtmc.MarkovChain.from_matrix(P, initial=0, labels={"A": A, "B": B}), A, B


@few
@given(seeds)
def test_stepping_and_checking_a_chain(seed):
    (chain, A, B), k = random_chain(seed), seed % 5
    rows = chain.transitions
    assert chains.distribution(rows, 0, k) == pytest.approx(dict(chain.distribution(k)))
    within, ever = (dict(chain.check(f'P=? ["A" U{b} "B"]').values) for b in (f"<={k}", ""))
    assert chains.bounded_until(rows, A, B, k) == pytest.approx(within)
    assert chains.until(rows, A, B) == pytest.approx(ever)
    working = chain.explain('P=? ["A" U "B"]')
    assert chains.zero_and_one(rows, A, B) == (set(working.zero), set(working.one))


@few
@given(seeds)
def test_the_likeliest_paths_are_a_counterexamples(seed):
    chain, _, B = random_chain(seed)
    if chance := chain.check('P=? [F "B"]').value:
        found = list(chain.counterexample(f'P<{0.9 * chance} [F "B"]', most=20).paths.values())
        ours = islice(chains.likeliest(chain.transitions, 0, B), len(found))
        assert [p for _, p in ours] == pytest.approx(found)
    else:
        assert list(chains.likeliest(chain.transitions, 0, B)) == []


@few
@given(seeds)
def test_the_stationary_distribution_is_the_long_run(seed):
    P = np.random.default_rng(seed).dirichlet(np.ones(4), size=4)
    chain = dtmc.MarkovChain.from_matrix(P, initial=0)
    assert chains.stationary(chain.transitions) == pytest.approx(dict(chain.long_run()))


def test_a_chain_is_learned_back_from_its_walks(car):
    rng = np.random.default_rng(1)
    traces = [chains.walk(car.transitions, "S0", 2, rng) for _ in range(2_000)]
    rows, leaving = chains.learn(traces), Counter(s for trace in traces for s in trace[:-1])
    assert rows == {s: pytest.approx(row) for s, row in dtmc.learn(traces).transitions.items()}
    for s, n in leaving.items():
        for t, p in car.transitions[s].items():
            assert abs(rows[s][t] - p) <= 4 * (p * (1 - p) / n) ** 0.5


@pytest.mark.parametrize("bound", [0.3, 0.5, 0.8])
def test_the_search_settles_on_the_cheapest_repair(car, bound):
    def f(p, q):
        return car.check('P=? [F "reducedSpeed"]', parameters={"p": p, "q": q}).value

    *_, last = islice(repairs.search(f, 2, bound), 20)
    best = repair.repair_model(car, f'P>{bound} [F "reducedSpeed"]').parameters
    assert last == pytest.approx([best["p"], best["q"]], abs=1e-5)


@few
@given(seeds)
def test_a_states_best_case_is_that_of_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    p, (below, above, x) = rng.dirichlet(np.ones(4)), rng.random((3, 4))
    low, high = p * below, p + (1 - p) * above
    best = linprog(x, A_eq=np.ones((1, 4)), b_eq=[1], bounds=np.c_[low, high]).fun
    assert repairs.lowest(low, high, x) == pytest.approx(best)


@pytest.mark.parametrize("target", [0.1, 0.25, 0.251, 0.3, 0.9])
def test_branch_and_bound_refutes_just_what_is_out_of_reach(target):
    pieces = repairs.refute(lambda low, high: high * (1 - low), (0, 1), target)
    assert bool(pieces) == (target > 0.25)  # the most that p (1 − p) can be
    if pieces:
        assert (pieces[0][0], pieces[-1][1]) == (0, 1)
        assert all(left[1] == right[0] for left, right in pairwise(pieces))
