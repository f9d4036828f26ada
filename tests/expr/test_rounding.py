"""Rounding decides no verdict, wherever an expression is worked out, and no more is forgiven."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.stats import poisson

import kit
from kit import ctmc, expr, stl
from kit.ctmc._simulator import step
from kit.statistical import count_successes, estimate

ARRIVALS = ctmc.parse(
    "-> I; 5; N = 100; share = 0.07; limit = share * N; rule := 0.29 * N - 22; part := 0.1 * I"
)
SEVEN = [
    "I >= 0.07 * N",
    "I > 0.29 * N - 23",
    "I - share * N >= 0",
    "I == 0.07 * N",
    "!(I / N < 1 - 0.93)",
    "I >= limit",
    "I >= rule",
    "part == 0.7",
    "I >= ceil(0.07 * N)",
    "I + 22 >= floor(0.29 * N)",
    "I > 0 & mod(I * 0.1, 0.7) == 0",
]


@pytest.mark.parametrize("condition", SEVEN)
def test_seven_in_a_hundred_is_seven(condition):
    assert ARRIVALS.check(f"P=? [F<=1 {condition}]").value == pytest.approx(poisson.sf(6, 5))
    run = ARRIVALS.path(3, rng=1)
    seventh = run.times[7]
    assert next(stl.explain(condition, run.times, run).stretches(condition)).start == (
        pytest.approx(seventh)
    )


def successes(formula, **options):
    return count_successes(ARRIVALS, formula, runs=400, rng=1, **options).tolist()


def at_least(count):
    return int((ARRIVALS.simulate([1], runs=400, rng=1)["I"] >= count).sum())


@pytest.mark.parametrize("shape", ["F[0,1] ({})", "F[0,0.5] F[0,0.5] ({})"])
def test_and_so_it_is_in_the_simulator(shape):
    assert successes(shape.format(SEVEN[0])) == [at_least(7)]
    assert successes(shape.format(" & ".join(SEVEN))) == [at_least(7)]


@pytest.mark.parametrize("threshold", ["share * N", "limit"])
def test_and_at_each_point_of_a_sweep(threshold):
    sweep = {"share": np.array([0.07, 0.14, 0.0700000001, 0.0699999999])}
    expected = successes("F[0,1] I >= N", sweep={"N": np.array([7.0, 14, 8, 7])})
    assert successes(f"F[0,1] I >= {threshold}", sweep=sweep) == expected


def test_a_change_in_a_simulated_run():
    assert successes("G[0,3] delta(0.1 * I, 0.5) <= 0.3") == successes("G[0,3] delta(I, 0.5) <= 3")


@pytest.mark.parametrize("interpreted", [False, True])
def test_a_rate_stops_where_it_should(interpreted, monkeypatch):
    monkeypatch.setattr(step, "MOST_COMPILED", 0 if interpreted else 10**6)
    model = ctmc.parse(
        "=> X; X < 0.07 * N ? 9 : 0;  => Y; 0.29 * N - Y;  => Z; 9 * (0.3 - 0.1 * Z);  N = 100"
    )
    assert model.simulate([200], rng=1).counts.ravel().tolist() == [7, 29, 3]
    assert model.check("P>=1 [F X=7 & Y=29 & Z=3]").value
    assert model.check("P<=0 [F X>7]").value
    assert ctmc.rates_in(model, {"X": 7, "Y": 29, "Z": 3}) == [0, 0, 0]


def test_events_come_when_they_should():
    model = ctmc.parse("""
        -> I; 5; N = 100; seen = 0; doses = 0; due = 0.1; late = 0; gap = 0.1
        at (I >= 0.07 * N): seen = I
        at (time >= due): doses = doses + 1, due = due + gap
        at (time >= 3 * gap): late = 1
    """)
    run = model.simulate([0.3, 2, 9], rng=1)
    assert run["doses"].tolist() == [[3, 20, 90]]
    assert (run["late"][0, 0], run["seen"][0, -1]) == (1, 7)


COUNTER = """
    dtmc
    const double share = 0.07; const int N = 100;
    formula part = 0.1 * x;
    module m
      x : [0..20]; n : [100..100]; y : [0..100];
      [] {guard} -> 0.5 : (x'=x+1) + 0.5 : (y'={value});
    endmodule
"""


@pytest.mark.parametrize("goal", ["x>=share*N", "x>=share*n", "part=0.7", "x=ceil(share*n)"])
def test_a_prism_property(goal):
    chain = kit.parse_prism(COUNTER.format(guard="x<20", value="0"))
    assert chain.check(f"P=? [F<=7 {goal}]").value == pytest.approx(0.5**7)


@pytest.mark.parametrize("guard", ["x<share*N", "x<share*n", "0.1*x!=0.7", "x/n<1-0.93"])
@pytest.mark.parametrize("value", ["floor(0.29*n)", "0.29*n", "26+floor(log(1000,10))"])
def test_a_prism_command(guard, value):
    chain = kit.parse_prism(COUNTER.format(guard=guard, value=value))
    assert max(chain.states) == (7, 100, 29)


@pytest.mark.parametrize(
    "values", [[1.0, 1.1], [1000.1, 1000.2], [-0.8, -0.7], np.float32([1.0, 1.1])], ids=str
)
@pytest.mark.parametrize(
    ("relation", "holds"), [("<=", True), (">=", True), ("==", True), ("<", False), (">", False)]
)
def test_a_recorded_step_of_a_tenth(values, relation, holds):
    change = f"delta(x, 1) {relation} 0.1"
    asked = f"G[1,1] {change}", [0, 1], {"x": values}
    why = stl.explain(*asked)
    assert (stl.holds(*asked), why.holds) == (holds, holds)
    assert (stl.robustness(*asked), why.robustness) == (0, (0, 0))
    assert [str(part) for part in why.truths] == [change, f"G[1,1] ({change})"]


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("x + 1 > x", {"x": 1e15}),
        ("x + y + x - y > 2 * x - 1", {"x": 1e15, "y": 1e15}),
        ("0.5 * x > 0.5 * y", {"x": 1e15, "y": 1e15 - 1}),
        ("floor(0.001 * x) < 1e12", {"x": 1e15 - 1}),
        ("2 * k > 0 & 2 * k > 1.9999999999e-300", {"k": 1e-300}),
        ("min(1e9 * x, 0.1 * k) > 0", {"x": 0.3, "k": 1e-30}),
        ("(x - y) * (x - y) > 0.009", {"x": 1e8 + 0.1, "y": 1e8}),
        ("sqrt(x - y) < 1e-6 & (x - y)^2 < 1e-20", {"x": 0.3, "y": 0.3}),
        ("x > 0.3", {"x": math.nextafter(0.3, 1)}),
        ("0.1 * x > 1e308 & 0.1 * x == 0.2 * x", {"x": math.inf}),
        ("!(0.1 * x / x <= 1) & 0.1 * x / x != 1", {"x": 0.0}),
    ],
)
def test_numbers_that_differ_stay_apart(formula, values):
    assert expr.evaluate(stl.parse(formula), {k: np.float64(v) for k, v in values.items()})
    assert stl.holds(formula, [0], values)


def test_large_counts_stay_apart_in_the_simulator():
    model = ctmc.parse("X -> ; 0; X = 1e15; N = 1e15; k = 1")
    assert estimate(model, "X < k * N + 1 & X > k * N - 1 & X == k * N", runs=1).successes == 1


@pytest.mark.parametrize(
    "formula",
    [
        "round(0.285 * 100) == 29",
        "trunc(-0.29 * 100) == -29",
        "rem(-0.3, 0.1) == 0",
        "floor(log(1000, 10)) == 3",
        "1000^(1 / 3) == 10",
        "sqrt((1000.4 - 1000.1)^2 + 0.4^2) == 0.5",
        "(1 > 0 ? 3 * 0.1 : 0) == 0.3",
    ],
)
def test_other_functions(formula):
    assert stl.holds(formula, [0], {})


decimals = st.builds(
    lambda n, e: f"({Decimal(n).scaleb(e)})", st.integers(-999, 999), st.integers(-3, 0)
)
sums = st.recursive(
    decimals.map(lambda text: (text, Fraction(text[1:-1]))),
    lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(lambda it: applied(*it)),
    max_leaves=6,
)


def applied(left, operator, right):
    (a, x), (b, y) = left, right
    assume(operator != "/" or y != 0)
    return f"({a} {operator} {b})", {"+": x + y, "-": x - y, "*": x * y, "/": x / (y or 1)}[
        operator
    ]


@settings(max_examples=300)
@given(sums)
def test_comparisons_and_floors_are_those_of_fractions(case):
    text, value = case
    nudge = max(abs(float(value)), 1) * 1e-7
    for formula in [
        f"{text} == {float(value)!r}",
        f"{text} < {float(value) + nudge!r} & {text} > {float(value) - nudge!r}",
        f"floor({text}) == {math.floor(value)} & ceil({text}) == {math.ceil(value)}",
    ]:
        assert expr.evaluate(stl.parse(formula), {}), formula


@pytest.mark.parametrize(
    ("wrapper", "times"),
    [
        ("floor(0.1 * {})", 70),
        ("sin({})", 140),
        ("mod({}, 0.7)", 40),
        ("({} > 0.1*x ? 0.1*x : 1)", 70),
    ],
)
def test_the_deepest_expressions_can_still_be_judged(wrapper, times):
    text = "x"
    for _ in range(times):
        text = wrapper.format(text)
    assert stl.holds(f"{text} < 2", [0], {"x": 0.5})
