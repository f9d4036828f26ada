import math

import numpy as np
import pytest
from helpers.network_oracle import chance, posterior, random_question, seeds, worlds
from hypothesis import given

from kit import KitError, bayesnet, catalog


@given(seeds)
def test_any_order_gives_the_posterior_and_each_step_keeps_the_total(seed):
    net, evidence = random_question(seed, possible=True)
    hidden = [name for name in net.variables if name != "V0" and name not in evidence]
    first = np.random.default_rng(seed).permutation(hidden).tolist()[: seed % 6]
    run = bayesnet.eliminate(net, "V0", given=evidence, order=first)
    assert run.order[: len(first)] == first
    assert sorted(run.order) == sorted(hidden)
    assert dict(run.belief) == pytest.approx(posterior(net, "V0", evidence), abs=1e-12)
    for done in range(len(hidden) + 1):
        product = bayesnet.factor.multiply(run.left_after(done))
        assert not set(product.variables) & set(run.order[:done])
        assert product.values.sum() == pytest.approx(chance(net, evidence))


def test_the_steps_are_the_textbooks():
    order = ["MaryCalls", "Earthquake", "Alarm"]
    run = bayesnet.eliminate(catalog.burglary(), "Burglary", given={"JohnCalls": True}, order=order)
    mary, quake, alarm = run.steps
    assert mary.result.values.tolist() == [1, 1]
    assert quake.result.value({"Burglary": True, "Alarm": True}) == pytest.approx(0.94002)
    assert [f.name for f in alarm.used] == [
        "P(JohnCalls = true | Alarm)",
        "f1(Alarm)",
        "f2(Burglary, Alarm)",
    ]
    assert alarm.result.value({"Burglary": True}) == pytest.approx(0.849017)
    assert run.largest == 8


@given(seeds)
def test_the_joint_is_the_chain_rule(seed):
    net, some = random_question(seed)
    table = bayesnet.joint(net)
    assert table.values.ravel() == pytest.approx([p for _, p in worlds(net)])
    assert bayesnet.joint(net, reversed(some)).value(some) == pytest.approx(chance(net, some))


def test_a_product_may_start_from_one():
    net = catalog.burglary()
    assert math.prod(net.factors.values()).values == pytest.approx(bayesnet.joint(net).values)


def test_names_stay_text_in_a_table():
    net = bayesnet.BeliefNetwork(bayesnet.Variable("<b>", {"<script>": 1}))
    for shown in net.variable("<b>"), bayesnet.joint(net):
        assert "<script>" in repr(shown)
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_a_long_table_is_cut_short():
    assert repr(bayesnet.joint(catalog.electrical_circuit())).count("\n") == 130


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["Fire"], "Fire is the query"),
        (["Report"], "Report is observed"),
        (["Alarm", "Alarm"], "Alarm is in order twice"),
        (["alarm"], "Did you mean 'Alarm'"),
        (3, "must be a list of names"),
    ],
)
def test_a_bad_order_is_explained(order, message):
    with pytest.raises(KitError, match=message):
        bayesnet.eliminate(catalog.fire(), "Fire", given={"Report": True}, order=order)
