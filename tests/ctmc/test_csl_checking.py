import math

import numpy as np
import pytest
from helpers.examples import ENDS_ON_TIME, SIR_EXACT
from scipy.stats import binom

from kit import KitError, ctmc

DECAY = ctmc.parse("X -> ; k * X; X = 6; k = 0.5")


@pytest.mark.parametrize(("beta", "published"), SIR_EXACT.items())
def test_sirs_published_probabilities(sir, beta, published):
    result = sir.check(f"P=? [{ENDS_ON_TIME}]", parameters={"beta": beta})
    assert result.value == pytest.approx(published, abs=1e-10)


def test_sir_against_the_reference_table(sir, reference):
    for beta, gamma, p in reference("sir_c_exact.csv")[::57]:
        result = sir.check(f"P=? [{ENDS_ON_TIME}]", parameters={"beta": beta, "gamma": gamma})
        assert result.value == pytest.approx(p, abs=2e-9)


def at_most(k, time):
    return binom.cdf(k, 6, math.exp(-0.5 * time))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("F<=2 X<=3", at_most(3, 2)),
        ("F=2 X=3", at_most(3, 2) - at_most(2, 2)),
        ("G[1,2] X>3", 1 - at_most(3, 2)),
        ("X>0 U[3,5] X=0", at_most(0, 5) - at_most(0, 3)),
        ("X>0 U>=3 X=0", 1 - at_most(0, 3)),
        ("X>0 U>0 X=0", 1),
        ("G<=30 X=6", math.exp(-90)),
        ("F<=1e-6 X=0", (-math.expm1(-0.5e-6)) ** 6),
        ("F X=0", 1),
        ("G X>0", 0),
        ("F<=0 X=6", 1),
        ("F<=5 X>6", 0),
    ],
)
def test_independent_decay_has_closed_forms(path, expected):
    assert DECAY.check(f"P=? [{path}]").value == pytest.approx(expected, rel=1e-9, abs=0)
    assert DECAY.check(f"P>0 [{path}]").value == (expected > 0)
    assert DECAY.check(f"P<1 [{path}]").value == (expected < 1)


@pytest.mark.parametrize("name", ["F", "G", "X", "P", "U"])
def test_a_species_may_share_an_operators_name(name):
    model = ctmc.parse(f"{name} -> ; 2 * {name}; {name} = 1")
    for path in f"F<=1 {name}=0", f"({name}>0) U<=1 {name}=0", f"({name}!=0) U[0,1] {name}<1":
        assert model.check(f"P=? [{path}]").value == pytest.approx(-np.expm1(-2))


@pytest.mark.parametrize(
    ("text", "formula", "message"),
    [
        ("-> X; 1", "S=? [X=1]", "too many states"),
        ("-> X; 1", "R=? [C<=1]", "has neither"),
        ("-> X; 1", 'P=? [F "full"]', "has neither"),
        ("X -> ; 1", "P=? [F<=1 X=1]", "X fell below zero"),
        ("X -> ; 1e9 * X; X = 1", "P=? [F<=1 X=0]", "limit"),
        ("X -> ; X", "P=? [F x=1]", "Did you mean 'X'"),
    ],
)
def test_mistakes_are_explained(text, formula, message):
    with pytest.raises(KitError, match=message):
        ctmc.parse(text).check(formula)
