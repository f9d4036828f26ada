"""Exact checks of networks whose counts have no ceiling."""

import math

import numpy as np
import pytest
from scipy.stats import poisson

from kit import KitError, catalog, ctmc
from kit.ctmc.exact import state_space
from kit.ctmc.exact.finite_state_projection import projections
from kit.errors import LimitError
from kit.markov.pctl.until import UntilQuery

ARRIVALS = catalog.poisson()
FAMILY = ctmc.parse("birth: X -> 2 X; b * X; death: X -> ; d * X; X = 3; b = 1; d = 1.5")


def extinct(time, b=1.0, d=1.5):
    """Kendall's formula for a linear birth-death process, from three founders."""
    fall = math.exp((b - d) * time)
    return (d * (fall - 1) / (b * fall - d)) ** 3


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("G<=2 N<=3", poisson.cdf(3, 2)),
        ("F=400 N=390", poisson.pmf(390, 400)),
        ("F[500,600] N<=450", poisson.cdf(450, 500)),
        ("G[500,600] N>520", poisson.sf(520, 500)),
        ("F<=1 N>=100", poisson.sf(99, 1)),
        ("F<=100 N>=500", poisson.sf(499, 100)),
        ("N<600 U[500,550] N>=600", poisson.sf(599, 550) - poisson.sf(599, 500)),
        ("N<600 U>=550 N>=600", poisson.cdf(599, 550)),
        ("!(N>=0 U[300,301] N>330)", poisson.cdf(330, 301)),
        ("!(N<320 U[300,301] N>=0)", poisson.sf(319, 300)),
        ("F N=1000", 1),
        ("G N<1000", 0),
        ("X N=1", 1),
        ("!(X N=1)", 0),
    ],
)
def test_the_poisson_process_has_closed_forms(path, expected):
    assert ARRIVALS.check(f"P=? [{path}]").value == pytest.approx(expected, rel=1e-9, abs=0)
    assert ARRIVALS.check(f"P>0 [{path}]").value == (expected > 0)
    assert ARRIVALS.check(f"P<1 [{path}]").value == (expected < 1)
    if 0 < expected < 0.99:
        assert ARRIVALS.check(f"P>{expected * 0.999999:.12g} [{path}]")
        assert not ARRIVALS.check(f"P>{expected * 1.000001:.12g} [{path}]")


@pytest.mark.parametrize(
    ("path", "b", "expected"),
    [
        ("F<=2 X=0", 1, extinct(2)),
        ("F<=3 X=0", 2.5, extinct(3, b=2.5)),
        ("X>0 U[1,40] X=0", 1, extinct(40) - extinct(1)),
        ("X>0 U>=2 X=0", 1, 1 - extinct(2)),
        ("F X=0", 1.45, 1),
        ("F X>=400", 1.2, (1.25**3 - 1) / (1.25**400 - 1)),  # the gambler's ruin
    ],
)
def test_births_and_deaths_have_closed_forms(path, b, expected):
    found = FAMILY.check(f"P=? [{path}]", parameters={"b": b}).value
    assert found == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(12))
def test_stopping_early_agrees_with_listing_every_state(seed):
    rng = np.random.default_rng(seed)
    model = ctmc.parse(
        "A -> B; a * A; B -> A; b * B; 2 B -> C; c * B * (B - 1); C -> ; C / 9"
        "; A = 70; a = {}; b = {}; c = {}".format(*rng.uniform([0.1, 0.1, 0.002], [1, 1, 0.02]))
    )
    window = ["<=2", "[1,2]", ">=1", ""][seed % 4]
    path = [f"A>35 U{window} C>2", f"G{window} B<25", f"!(B<30 U{window} C=3)"][seed % 3]
    result = model.check(f"P=? [{path}]")
    assert result.value == pytest.approx(result.values[70, 0, 0], rel=1e-9, abs=0)


def test_every_projection_bounds_the_true_probability():
    def dying_out(space):
        gone = space.variables["X"] == 0
        return UntilQuery(~gone, 0, ~gone, gone, 4)

    search, truth = state_space.StateSearch(FAMILY, FAMILY.values({"b": 2.5})), extinct(4, b=2.5)
    losses = []
    for projection in projections(search, dying_out):
        assert projection.low <= truth * (1 + 1e-12)
        assert truth <= projection.low + projection.lost
        losses.append(projection.lost)
        if projection.lost < 1e-3:
            break
    assert losses[0] > 0.1


def test_the_phosphorelays_published_probability():
    """`G[0,300] (L1p >= L3p) & F[300,600] (L1p > L3p)` is one query, though not one until."""

    def ahead(space):
        lead = space.variables["L1p"] - space.variables["L3p"]
        return UntilQuery(lead >= 0, 300, lead <= 0, lead > 0, 300)

    model = catalog.phosphorelay()
    search = state_space.StateSearch(model, model.values({"kp": 0.02, "kd": 0.09}))
    found = next(projection for projection in projections(search, ahead) if projection.tight)
    assert found.low == pytest.approx(0.38879, abs=5e-6)


def test_the_phosphorelays_signal_is_poisson():
    found = catalog.phosphorelay().check("P=? [F=30 B<=1]").value
    assert found == pytest.approx(poisson.cdf(1, 2 * -math.expm1(-1.5)), rel=1e-9)


def test_answers_combine_and_see_rules():
    model = ctmc.parse("-> N; 1; twice := 2 * N")
    both = model.check("P=? [G<=2 twice<=6] - P=? [G<=2 N<=2]")
    assert both.value == pytest.approx(poisson.pmf(3, 2), rel=1e-9)
    assert model.check("twice=0 & P>0.5 [F<=1 N>0] & !P>0.7 [F<=1 N>0]")
    assert repr(model.check("P>0.5 [F<=1 twice>0]")) == (
        f"P>0.5 [F<=1 (twice > 0)] holds: the probability is {1 - math.exp(-1):.8g}"
    )


def test_a_property_that_is_decided_goes_no_further():
    faulty_at_the_end = ctmc.parse("X -> ; 1; X = 3")
    assert faulty_at_the_end.check("P=? [F<=2 X=0]").value == pytest.approx(poisson.sf(2, 2))
    gene = catalog.gene_expression()
    assert gene.check("P=? [F<=0.1 PLac=0]").value == pytest.approx(-math.expm1(-0.595))


def test_what_is_out_of_reach_says_what_is_known(monkeypatch):
    monkeypatch.setattr(state_space, "MAX_ROUNDS", 600)
    with pytest.raises(LimitError, match=r"X had grown by .* between 0\.125 and 1\."):
        FAMILY.check("P=? [F X=0]", parameters={"b": 3})
    verdict = FAMILY.check("P>0.1 [F X=0]", parameters={"b": 3})
    assert (verdict.value, verdict.probability) == (True, None)
    for formula in "S=? [N>0]", "P=? [F P>0.5 [F<=1 N>2]]", "filter(max, P=? [F N=1])":
        with pytest.raises(LimitError, match="need every state"):
            ARRIVALS.check(formula)
    with pytest.raises(LimitError, match="need every state"):
        _ = ARRIVALS.check("P=? [F<=1 N=1]").values


def test_a_bound_on_the_answer_is_too_close_to_call():
    with pytest.raises(LimitError, match="too close to call"):
        FAMILY.check(f"P>{extinct(2)!r} [F<=2 X=0]")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-> X; 1; refill: at (X > 3): X = 0", "has events: 'refill'"),
        ("dose: -> X; time < 3 ? 1 : 0", "the rate of 'dose' depends on the time"),
    ],
)
def test_a_timed_model_is_refused_by_name(text, cause):
    model = ctmc.parse(text)
    for ask in lambda: model.check("P=? [F<=1 X=1]"), lambda: model.distribution(1):
        with pytest.raises(KitError, match=cause):
            ask()
