import pytest

from kit import catalog
from kit.errors import ArgumentError, FormulaError, ModelError
from kit.repair import pipeline

CAR = catalog.car_traces()
LABELS = {"slow": ["S4"], "changed": ["S5", "S6"]}
BRISK, CAUTIOUS = 'P<0.1 [F "slow"]', 'P>0.8 [F "slow"]'
RIGHT = [("S2", "S3"), ("S2", "S6")]
Z = {
    ("S0", "S1"): "-p",
    ("S0", "S2"): "-p",
    ("S0", "S3"): "2*p",
    ("S1", "S5"): "-q",
    ("S1", "S3"): "q",
    ("S2", "S6"): "-q",
    ("S2", "S3"): "q",
}


def run(formula, **options):
    return pipeline(CAR, formula, labels=LABELS, **options)


def test_the_cars_first_property_needs_no_change():
    done = run('P>0.99 [F ("changed" | "slow")]', adjustments=Z)
    assert (done.outcome, done.status, done.model, done.data) == (
        "no change",
        "satisfied",
        None,
        None,
    )
    assert done.chain is done.learned
    assert "Repair" not in repr(done)


def test_the_cars_second_property_gets_the_papers_model_repair():
    done = run(CAUTIOUS, adjustments=Z)
    assert (done.outcome, done.status, done.data) == ("model repair", "repaired", None)
    assert done.model.parameters == pytest.approx({"p": 0.360949, "q": 0.060113}, abs=2e-6)
    assert done.chain.check(CAUTIOUS)
    assert done.chain.unobserved == done.learned.unobserved


def test_the_cars_third_property_falls_through_to_data_repair():
    done = pipeline(iter(CAR), BRISK, labels=LABELS, adjustments=Z)
    assert (done.outcome, done.model.status) == ("data repair", "infeasible")
    assert done.model.limit == pytest.approx(0.115, abs=1e-6)
    assert len(done.data.dropped) == 908
    assert done.chain is done.data.chain
    for report in repr(done), done._repr_html_():
        steps = (
            "1. Learn",
            "2. Check",
            "✗",
            "3. Repair",
            "0.115",
            "4. Repair",
            "908",
            "5. Check",
            "✓",
        )
        assert sorted(steps, key=report.index) == list(steps)


def test_controllable_transitions_and_their_bounds():
    formula = 'P<0.15 [F "slow"]'
    done = run(formula, controllable=RIGHT, cost="absolute")
    assert done.model.cost == pytest.approx(2 * 0.0317 / 0.49, rel=1e-4)
    assert run(formula, controllable=RIGHT, bounds={RIGHT[0]: (0.25, 1)}).outcome == "data repair"


def test_with_nothing_controllable_only_the_data_is_repaired():
    done = run([BRISK, 'P>0.5 [F "changed"]'])
    assert (done.outcome, done.model) == ("data repair", None)
    assert [bool(check) for check in done.checks] == [False, True]
    assert "Not tried" in repr(done)


def test_both_repairs_can_fail():
    done = run(BRISK, adjustments=Z, protected=range(len(CAR)))
    assert (done.outcome, done.status, done.chain) == ("no repair", "infeasible", None)
    assert done.data.limit == pytest.approx(0.1817)


def test_a_bound_on_a_reward_can_be_met_only_by_the_model():
    options = {"rewards": {"waiting": {"S3": 1}}, "adjustments": Z}
    assert run('R<0.15 [F ("changed" | "slow")]', **options).outcome == "model repair"
    done = run('R<0.1 [F ("changed" | "slow")]', **options)
    assert (done.outcome, done.data) == ("no repair", None)
    assert "only plain bounds" in repr(done)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"adjustments": Z, "controllable": RIGHT}, ArgumentError, "not both"),
        ({"bounds": {"p": (0, 1)}}, ArgumentError, "need controllable or adjustments"),
        ({"adjustments": {"S0": {"S1": "p"}}}, ArgumentError, "pairs of states"),
        ({"adjustments": {}}, ArgumentError, "no parameter"),
        ({"adjustments": {("S0", "s1"): "p"}}, ModelError, "Did you mean 'S1'"),
        ({"adjustments": {("S0", "S4"): "p"}}, ArgumentError, "no trace takes that step"),
        ({"adjustments": {("S0", "S1"): "p +"}}, FormulaError, "'S0' → 'S1'"),
        ({"adjustments": {("S0", "S1"): "p"}}, ModelError, "add up to 0.*'S0'"),
        ({"adjustments": {RIGHT[0]: "p + 0.1", RIGHT[1]: "-p - 0.1"}}, ModelError, "constants"),
    ],
)
def test_a_mistake_is_named(options, error, message):
    with pytest.raises(error, match=message):
        run(BRISK, **options)
