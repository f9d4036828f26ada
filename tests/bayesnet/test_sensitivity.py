import math

import numpy as np
import pytest
from helpers.network_oracle import chance, posterior, random_question, seeds
from hypothesis import given, settings
from pgmpy.inference import VariableElimination

from kit import KitError, bayesnet, catalog, repair

SIGNS = {"Wheezing": True, "Fever": True}


def entries(net):
    for v in net.variables.values():
        for label, row in v.rows.items():
            for state, value in zip(v.states, row, strict=True) if len(row) > 1 else ():
                yield v, state, dict(zip(v.parents, label, strict=True)), value


def after(net, evidence, v, state, row, t):
    changed = net.with_entry(v.name, state, t, given=row)
    return posterior(changed, "V0", evidence)["x"] if chance(changed, evidence) else math.nan


@settings(max_examples=40)
@given(seeds)
def test_every_curve_is_what_editing_the_entry_gives(seed):
    net, evidence = random_question(seed, 4, possible=True)
    ranking = bayesnet.sensitivities(net, "V0", "x", given=evidence, top=999)
    assert [abs(s.slope) for s in ranking] == sorted((abs(s.slope) for s in ranking), reverse=True)
    listed, now = {s.name: s for s in ranking}, posterior(net, "V0", evidence)["x"]
    for v, state, row, value in entries(net):
        curve = [after(net, evidence, v, state, row, t) for t in (0.2, 0.9)]
        if entry := listed.get(v.describe(list(row.values()), state)):
            assert (entry.value, entry.given) == (value, row)
            assert [entry.posterior(0.2), entry.posterior(0.9)] == pytest.approx(curve, abs=1e-12)
            step = 1e-7 if value < 0.5 else -1e-7
            moved = after(net, evidence, v, state, row, value + step)
            assert entry.slope == pytest.approx((moved - now) / step, rel=1e-3, abs=1e-7)
        elif v.states[1:] != (state,):  # the second of two states is never listed
            assert curve == pytest.approx([now, now], abs=1e-12)


def test_the_livers_slopes_agree_with_differences_in_pgmpy():
    liver, evidence = catalog.liver(), {"jaundice": "present", "itching": "present"}
    for entry in bayesnet.sensitivities(liver, "PBC", "present", given=evidence, top=4):
        ends = []
        for value in entry.value - 1e-6, entry.value + 1e-6:
            model = liver.with_entry(
                entry.variable, entry.state, value, given=entry.given
            ).to_pgmpy()
            ends.append(
                VariableElimination(model).query(["PBC"], evidence).get_value(PBC="present")
            )
        assert entry.slope == pytest.approx(np.diff(ends)[0] / 2e-6, rel=1e-6)


def test_on_the_scale_of_odds_a_prior_comes_first():
    ranking = bayesnet.sensitivities(catalog.wheezing(), "Smokes", True, given=SIGNS, scale="odds")
    p = catalog.wheezing().query("Smokes", given=SIGNS)[True]
    assert ranking[0].name == "P(Smokes = true)"
    assert ranking[0].slope * 0.2 * 0.8 == pytest.approx(p * (1 - p))  # the odds move in step


@settings(max_examples=40)
@given(seeds)
def test_no_smaller_change_to_any_entry_meets_the_bound(seed):
    net, evidence = random_question(seed, 4, possible=True, zeros=seed % 3 == 0)
    bound, sign, odds = np.random.default_rng(seed).random(), (-1) ** seed, seed % 3 == 1
    options = {
        "at_least" if sign > 0 else "at_most": bound,
        "scale": "odds" if odds else "probability",
    }
    among = [name for name in net.variables if name != "V0" or seed % 5 == 0]
    fix = repair.repair_network(net, "V0", "x", given=evidence, among=among, **options)
    assert fix.before == pytest.approx(posterior(net, "V0", evidence)["x"])
    assert (fix.status == "satisfied") == (sign * (fix.before - bound) >= 0)
    if fix.status == "satisfied":
        return

    def within_reach(value, way):
        if fix.status == "infeasible":
            return max(way, 0)
        if not odds:
            return np.clip(value + way * 0.9999 * abs(fix.value - fix.entry.value), 0, 1)
        factor = fix.value / (1 - fix.value) * (1 - fix.entry.value) / fix.entry.value
        return 1 / (1 + (1 - value) / value / max(factor, 1 / factor) ** (0.9999 * way))

    reached = [
        sign * after(net, evidence, v, state, row, within_reach(value, way))
        for v, state, row, value in entries(net)
        for way in (-1, 1)
        if v.name in among
    ]
    best = np.nanmax([sign * fix.before, *reached])
    assert best < sign * bound
    if fix.status == "infeasible":
        assert sign * fix.limit == pytest.approx(best)
    else:
        assert 0 <= sign * (posterior(fix.network, "V0", evidence)["x"] - bound) < 1e-8
        assert [v for v in net.variables if net.variable(v) is not fix.network.variable(v)] == [
            fix.entry.variable
        ]


def test_a_repair_of_a_prior_has_a_closed_form():
    fix = repair.repair_network(
        catalog.burglary(),
        "Burglary",
        True,
        given={"JohnCalls": True},
        at_least=0.5,
        among="Burglary",
    )
    assert fix.value == pytest.approx(0.0513413 / (0.0513413 + 0.849017), rel=1e-6)
    assert "Change P(Burglary = true) from 0.001 to 0.0570" in repr(fix)


def test_bounds_of_zero_and_one_are_met_exactly():
    net = catalog.wheezing()
    assert repair.repair_network(net, "Smokes", True, given=SIGNS, at_most=0).after == 0
    assert repair.repair_network(net, "Smokes", True, given=SIGNS, at_least=1).after == 1
    fix = repair.repair_network(net, "Fever", True, given=SIGNS, at_most=0.5)
    assert (fix.status, fix.limit) == ("infeasible", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give one bound"),
        ({"at_least": 0.1, "at_most": 0.9}, "Give one bound"),
        ({"at_least": 50}, "from 0 to 1"),
        ({"at_least": 0.5, "among": ["fever"]}, "Did you mean 'Fever'"),
        ({"at_least": 0.5, "scale": "odd"}, "Did you mean 'odds'"),
    ],
)
def test_a_bad_requirement_is_explained(options, message):
    with pytest.raises(KitError, match=message):
        repair.repair_network(catalog.wheezing(), "Smokes", True, **options)
