"""`holds` and `robustness` against the definition, and on signals worked out by hand."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers.stl_oracle import Definition, exact, random_formula
from scipy.ndimage import maximum_filter1d

from kit import stl
from kit.errors import ArgumentError, DataError, FormulaError, LimitError
from kit.stl.formula import time_needed


def random_signal(rng, start=0):
    """The tenths at which it jumps, and its values."""
    tenths = np.flatnonzero(np.append(True, rng.random(24) < 0.5)) + start
    values = {name: rng.integers(0, 4, len(tenths)).tolist() for name in "xy"}
    return tenths, values


@pytest.mark.parametrize("seed", range(12))
def test_both_semantics_equal_the_definition(seed):
    rng, verdicts = np.random.default_rng(seed), Counter()
    for _ in range(60):
        start = int(rng.choice([0, 0, -7, 1003]))
        formula, horizon = random_formula(rng, rng.integers(1, 4)), (start + rng.integers(12)) / 10
        tenths, values = random_signal(rng, start)
        needed = time_needed(formula, start=start / 10, horizon=horizon)
        plain = Definition(tenths / 10, values, 0.1, horizon)
        seen = np.count_nonzero(tenths / 10 <= needed)  # no more than it says it needs
        times = [*tenths[:seen] * 0.1, max(needed, tenths[seen - 1] * 0.1)]
        signals = {name: [*v[:seen], v[seen - 1]] for name, v in values.items()}
        verdict = stl.holds(formula, times, signals, horizon=horizon)
        margin = stl.robustness(formula, times, signals, horizon=horizon)
        assert verdict == plain.holds(formula, exact(start / 10)), str(formula)
        assert margin == plain.robustness(formula, exact(start / 10)), str(formula)
        assert margin == 0 or (margin > 0) == verdict
        verdicts[verdict] += 1
    assert min(verdicts[True], verdicts[False]) > 10


@pytest.mark.parametrize("semantics", ["holds", "robustness"])
def test_an_answer_from_a_short_signal_stands_however_it_goes_on(semantics):
    rng, outcomes = np.random.default_rng(1), Counter()
    for _ in range(250):
        formula, (tenths, values) = random_formula(rng, 2), random_signal(rng)
        seen = rng.integers(1, 4)
        times, signals = tenths[:seen] / 10, {name: v[:seen] for name, v in values.items()}
        if times[-1] >= time_needed(formula, horizon=0.8):
            continue
        try:
            answer = getattr(stl, semantics)(formula, times, signals, horizon=0.8)
        except DataError:
            outcomes["open"] += 1
            continue
        outcomes["decided"] += 1
        for _ in range(3):
            future = {n: [*v, *rng.integers(-9, 9, 20)] for n, v in signals.items()}
            later = [*times, *(tenths[seen - 1] * 2 + np.arange(1, 21)) / 20]
            plain = Definition(later, future, 0.05, horizon=0.8)
            assert answer == getattr(plain, semantics)(formula, 0), str(formula)
    assert min(outcomes["open"], outcomes["decided"]) > 15


def test_until_lets_go_of_its_left_side_at_the_hand_over():
    case = "(n<2) U[0,3] (n>=2)", [0, 2, 5], {"n": [0, 4, 4]}
    assert stl.holds(*case) is True
    assert stl.robustness(*case) == 2


def test_judging_a_trace_leaves_it_unchanged():
    formula, times, x = stl.parse("G[0,2](x>0)"), np.arange(3.0), np.array([3.0, 1.0, 4.0])
    assert [stl.robustness(formula, times, {"x": x}) for _ in range(3)] == [1, 1, 1]
    assert (times.tolist(), x.tolist()) == ([0, 1, 2], [3, 1, 4])


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [  # x is 1 on [2, 3), so `x == 0 U[1,1] x == 1` holds at the instant 1 and at no other
        ("F[0,2] (x == 0 U[1,1] x == 1)", True),
        ("F[0,0.999] (x == 0 U[1,1] x == 1)", False),
        ("F[1.001,2] (x == 0 U[1,1] x == 1)", False),
        ("!(x == 0 U[1,1] x == 1) U[0,4] x == 1", False),
        ("F[1,1] (x == 0 U[1,1] x == 1) U[0,1] !(x == 0 U[1,1] x == 1)", True),
        # ... and what holds just after an instant has no first moment for `U` to hand over at
        ("(x == 0 U[1,2] x == 1) U[0,2] !(x == 0 U[1,2] x == 1)", False),
        ("G[0,2] x == 0", False),
        ("F[3,4] x == 1", False),
        ("false U[0,1] x == 0", True),
        ("false U[1e-13,1] x == 0", False),
    ],
)
def test_instants_and_open_ends(formula, verdict):
    assert stl.holds(formula, [0, 2, 3, 9], {"x": [0, 1, 0, 0]}) is verdict


def test_a_margin_of_zero_decides_nothing():
    for formula, verdict in ("x >= 1", True), ("x > 1", False), ("x == 1", True), ("!x < 1", True):
        assert repr(stl.robustness(formula, [0], {"x": [1]})) == "0.0"
        assert stl.holds(formula, [0], {"x": [1]}) is verdict


@pytest.mark.parametrize("operator", ["<", "<=", "==", ">=", ">", "!="])
def test_only_unequal_holds_of_an_undefined_value(operator):
    case = f"x / x {operator} 1", [0], {"x": [0]}
    assert stl.holds(*case) is (operator == "!=")
    assert stl.robustness(*case) == (math.inf if operator == "!=" else -math.inf)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (np.arange(0, 1, 0.1), 0.1),
        (np.linspace(0, 0.7, 8), 0.1),
        (np.linspace(0, 5, 16), 1 / 3),
        (np.arange(1000, 1010, 0.01), 0.01),
        (np.cumsum(np.full(100_000, 0.001)), 0.001),
        (np.arange(0, 50, 0.1).astype(np.float32), 0.1),
        (1.7e9 + np.arange(5000) / 1000, 0.001),
        (np.arange(50) * 1e-12, 1e-12),
        (np.arange(50) * 1e20, 1e20),
    ],
)
def test_evenly_spaced_times_are_evenly_spaced(times, step):
    formula = f"G[{step},inf] (delta(n, {step}) == 1 & F[{step},{step}] delta(n, {step}) == 1)"
    assert stl.holds(formula, times, {"n": np.arange(len(times))}, horizon=times[-3])


def test_decimals_add_up_as_typed_but_near_misses_miss():
    formula, x = "F[0.1,0.1] F[0.2,0.2] x > 0", {"x": [0, 1, 0]}
    assert stl.holds(formula, [0, 0.3, 0.3000000000001], x)
    assert not stl.holds(formula, [0, 0.3000000000001, 1], x)
    assert not stl.holds(formula, [0, 0.2999999999999, 0.3], x)


def test_the_briefest_spike_counts():
    assert not stl.holds("G[0,2] x == 0", [0, 1, np.nextafter(1, 2), 5], {"x": [0, 1, 0, 0]})


def test_a_bound_too_fine_for_the_times_is_refused():
    with pytest.raises(LimitError, match="Subtract the first time"):
        stl.holds("F[1,1] x > 0", 17 * 10**17 + np.arange(3), {"x": [0, 1, 0]})


def test_the_horizon_is_one_time_at_every_level():
    times, x = [10, 14, 16, 20], {"x": [0, 1, 0, 0]}
    assert stl.holds("G F x == 1", times, x, horizon=15)
    assert not stl.holds("G F x == 1", times, x, horizon=16)
    assert stl.holds("F G[2,3] x == 0 & F F[3,3] x == 1", times, x, horizon=11)
    assert stl.holds("F[6,6] (G false & !F true)", times, x, horizon=15)


def test_a_short_signal_answers_what_it_can():
    times, signals = [0, 1, 2], {"x": [3, 1, 4], "k": 2}
    assert stl.holds("F[0,1e300] x > 3", times, signals)
    assert not stl.holds("G[0,9] x > 1 & F[5,9] x > 0", times, signals)
    assert stl.holds("G[0,9] (k > 1 | x > 0)", times, signals)
    assert stl.robustness("x > 2 & F[0,9] x > 0", times, signals) == 1
    with pytest.raises(DataError, match=r"ends at time 2, too soon to decide.*up to time 2\.3;"):
        stl.holds("G[0,2.1] F[0.2,0.2] x > 0", times, signals)
    with pytest.raises(DataError, match=r"between 1 and inf.*up to time 9;"):
        stl.robustness("F[0,9] x > 3", times, signals)


@pytest.mark.parametrize("name", ["F", "G", "U", "I", "lambda", "delta", "inf", "X", "Ünï"])
def test_any_name_will_do(name):
    text = (
        "x < 1 U x > 1 & F x > 1 & G x >= 0 & G[0,2] x != 1 & 1 > x U[2,2] 1 < x"
        " & F(delta(x, 1) == x) & !x - 1 > 0 & (x * x >= x -> x ^ 2 == 0) & F !x = 0"
    )
    assert stl.holds(text.replace("x", name), [0, 2], {name: [0, 2]}, horizon=2)


def test_tables_constants_and_repeated_times():
    table = pd.DataFrame({"t": [0, 1, 1, 2], "x": [1, 9, 2, 3], "note": list("abcd")})
    table.index += 5
    assert stl.robustness("G[0,2] x < top", table.t, table, parameters={"top": 5}) == 2
    assert stl.robustness("G[0,2] x < top", table.t, {"x": table.x, "top": 4}) == 1


def test_generators_will_do_for_lists_and_a_series_for_a_dictionary():
    formula = "G[0,2] x < 5"
    assert stl.robustness(formula, iter([0, 1, 2]), {"x": (x for x in [1, 3, 2])}) == 2
    assert stl.robustness(formula, [0, 1, 2], pd.Series({"x": [1, 3, 2]})) == 2


def test_wide_windows_on_a_long_signal_equal_scipys_filters():
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(2, 300_000)).cumsum(axis=1)
    times = np.arange(len(x)) * 0.01
    highs = maximum_filter1d(x, 50_001)[25_000:]
    assert stl.robustness("G[0,2000] F[0,500] x > 0", times, {"x": x}) == highs[:200_001].min()
    before = np.append(math.inf, np.minimum.accumulate(y + 300)[:-1])
    witnesses = np.minimum(x, before)[10_000:250_001]
    assert stl.robustness("y + 300 > 0 U[100,2500] x > 0", times, {"x": x, "y": y}) == max(
        witnesses
    )


@pytest.mark.parametrize(
    ("times", "signals", "options", "error", "message"),
    [
        ([0, 1], {"x": [1, math.nan]}, {}, DataError, "'x' is not a number at position 1, time 1"),
        ([0, 1], {"x": [None, 1]}, {}, DataError, "position 0"),
        ([0, 1], {"x": np.ma.array([1, 2], mask=[0, 1])}, {}, DataError, "position 1"),
        ([0, 1], {"x": [1, 2, 3]}, {}, DataError, r"3 value\(s\) for 2 time"),
        ([0, 1], {"x": [[1, 2]]}, {}, DataError, "one run at a time"),
        ([0, 1], {"x": ["1", "2"]}, {}, DataError, "real numbers"),
        ([0, 1], {"x": [1, [2]]}, {}, DataError, "only numbers"),
        ([0, 1], {"X": [1, 2]}, {}, FormulaError, "Did you mean 'X'"),
        ([0, 1], [1, 2], {}, ArgumentError, "must be a dictionary"),
        ([0, 2, 1], {"x": 1}, {}, DataError, r"times\[2\] is 1, which is before"),
        ([0, math.inf], {"x": 1}, {}, ArgumentError, r"times\[1\]"),
        ([], {"x": []}, {}, DataError, "one time or more"),
        (pd.date_range("2020", periods=2), {"x": 1}, {}, DataError, "Count seconds or days"),
        ([0, 1], {"x": 1}, {"horizon": None}, FormulaError, "pass horizon="),
        ([5, 6], {"x": 1}, {"horizon": 1}, ArgumentError, "before the signal starts"),
        ([0, 1], {"x": 1}, {"horizon": math.inf}, ArgumentError, "finite"),
        ([0, 1], {"x": 1}, {"horizon": 1e9}, LimitError, "Lower the horizon"),
    ],
)
def test_bad_signals_are_explained(times, signals, options, error, message):
    with pytest.raises(error, match=message):
        stl.holds("G x > 0", times, signals, **{"horizon": 1} | options)


def test_a_name_that_is_a_signal_and_a_parameter_is_offered_once():
    with pytest.raises(FormulaError, match=r"Choose from 'x', 'y', 'k'\.$"):
        stl.holds("z > 0", [0], {"x": [1], "y": [2]}, parameters={"k": 1, "y": 3})
