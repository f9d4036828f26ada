"""A rate so small that one over it is too large for a float."""

import pytest

import kit
from kit import ctmc
from kit.errors import LimitError
from kit.widgets import GillespieStepper

TINY = pytest.mark.parametrize("k", [1e-320, 3e-310])


@TINY
def test_a_network_that_all_but_stands_still(k):
    model = ctmc.parse(f"X -> ; k * X; X = 3; k = {k}")
    assert model.check("P=? [F<=1 X=2]").value == pytest.approx(3 * k, rel=1e-2, abs=0)
    assert model.check("P=? [F X=0]").value == 1
    assert model.distribution(1)["X"].mean == 3
    with pytest.raises(LimitError, match="too long to draw"):
        GillespieStepper(model)


@TINY
def test_a_race_between_two_such_rates(k):
    chain = kit.parse_prism(f"""
        ctmc module m x : [0..2];
        [] x=0 -> {k} : (x'=1) + 3 * {k} : (x'=2);  [] x>0 -> 1 : (x'=0);
        endmodule
    """)
    assert chain.check("P=? [x=0 U x=1]").value == pytest.approx(0.25, rel=1e-3)
    assert chain.check("S=? [x=0]").value == 1
    assert chain.distribution(1)[(1,)] == pytest.approx(0.632 * k, rel=1e-2, abs=0)


@pytest.mark.parametrize("size", [3, 999])
def test_a_long_run_beyond_floats_is_refused(size):
    chain = kit.parse_prism(f"""
        ctmc module m x : [0..{size}];
        [] x<{size} -> 1e-320 : (x'=x+1);  [] x>0 -> 1e-320 : (x'=x-1);
        endmodule
    """)
    with pytest.raises(LimitError, match="more than a float can hold"):
        chain.check("S=? [x=1]")
