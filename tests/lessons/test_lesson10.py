"""The numbers in the prose of lesson 10, and the answers to its predictions."""

import math

import numpy as np
import pytest
from helpers.examples import SIR_EXACT, standard_errors
from helpers.notebooks import run, text_of
from helpers.stl_oracle import Definition
from scipy.stats import beta, binom

from kit import catalog, statistical, stl
from kit.exercises import lesson10

TEXT = text_of("10")


@pytest.fixture(scope="module")
def names():
    return run("10")


def chance(path):
    return catalog.sir().check(f"P=? [{path}]").value


def test_the_ward(names):
    days, ward, promise = names["days"], names["ward"], names["promise"]
    found, plain = stl.explain(promise, days, ward), Definition(days, ward, grain=1)

    def fails(part):
        return " and on ".join(f"${stretch}$" for stretch in found.stretches(part, False))

    def robustness(formula, at=0):
        return plain.robustness(stl.parse(formula), at)

    assert f"`patients <= 8` fails on {fails('patients <= 8')}." in TEXT
    assert f"leaves only {fails('F[0,4] patients <= 8')} of the second" in TEXT
    assert f"on {fails('patients > 8 => F[0,4] patients <= 8')} again" in TEXT
    (broken,) = found.stretches("patients > 8 => F[0,4] patients <= 8", False)
    assert lesson10.broken.answer == f"{broken.start:g} to {broken.end:g}"
    assert f"15 + 4 = {found.recording.needed:g}$ days" in TEXT
    assert [t for t in range(16) if not names["monitor"](names["back"], names["daily"], t)] == [6]
    assert stl.holds(promise.replace("4", "5"), days, ward)

    assert (
        robustness("!(patients > 8)", 6)
        == robustness("F[0,4] patients <= 8", 6)
        == robustness(promise)
        == -2
    )
    assert "better of them is $-2$" in TEXT
    assert [stl.holds(promise.replace("8", n), days, ward) for n in ("9", "10")] == [False, True]
    for formula, verdict in ("G[0,20] patients <= 10", True), ("G[0,20] patients < 10", False):
        assert (stl.holds(formula, days, ward), robustness(formula)) == (verdict, 0)
    assert f"It is {robustness('F[0,10] G[0,6] patients >= 5'):g}. A window" in TEXT
    assert [robustness("G[0,6] patients >= 5", day) for day in (0, 2, 6, 8)] == [-2, 1, 2, -1]
    exec(lesson10.translate.code, solved := {})
    assert [stl.holds(f, days, ward) for f in solved["formulas"].values()] == [False, False, True]


def test_intervals_and_budgets(names):
    p = SIR_EXACT[0.12]
    assert names["exact"] == pytest.approx(p)
    error = math.sqrt(p * (1 - p) / 1000)
    assert rf"{p:.3f} \times {1 - p:.3f}}}{{1{{,}}000}}}} = {error:.3f}" in TEXT
    assert f"exact answer, {p:.4f}," in TEXT

    _, most = statistical.Estimate(0, 300).interval
    assert (1 - most) ** 300 == pytest.approx(0.025)
    assert f"0.025^{{1/300}} = {most:.4f}" in TEXT
    assert f"ends at 1 in {1 / most:.0f}" in TEXT
    assert lesson10.nothing.answer == f"about 1 in {round(1 / most, -1):.0f}"
    assert f"300 runs {(1 - 1 / 300) ** 300:.0%} of the time" in TEXT
    assert f"about ${-math.log(0.025):.1f} / n$" in TEXT
    assert f"about 1 in {round(1 / chance('F<=120 I>60'), -4):,.0f}" in TEXT

    usual, harder = statistical.runs_needed(0.01, 0.95), statistical.runs_needed(0.005, 0.99)
    assert f"that is {usual:,} runs" in TEXT
    assert round(usual / statistical.runs_needed(0.01, 0.95, method="clopper-pearson")) == 2
    assert f"It is {harder:,}." in TEXT
    assert f"by only {harder / usual / 4:.2f}" in TEXT
    assert f"at {usual:,} runs each, would take {usual / 100:.0f} million" in TEXT


def test_walds_walk(names):
    p, up, down = chance("G<=120 I<=40"), math.log(0.91 / 0.89), math.log(0.09 / 0.11)
    limit, drift = math.log(100), p * up + (1 - p) * down
    assert f"The true $p$ is {p:.3f}" in TEXT
    assert f"{{0.89}} = {up:.3f}" in TEXT
    assert f"{{0.11}} = {down:.3f}" in TEXT
    assert round(-down / up) == 9  # "one failure undoes nine successes"
    assert rf"{p:.3f} \times {up:.4f} - {1 - p:.3f} \times {-down:.4f} = {drift:.3f}$" in TEXT
    assert f"{limit:.1f} / {drift:.3f}$ runs" in TEXT
    assert 350 < limit / drift < 400  # "a little under 400"
    assert lesson10.early.answer == f"about {round(limit / drift, -2):.0f}"
    assert f"it needs {math.ceil(limit / up)} runs" in TEXT
    decision = names["decision"]
    assert (decision.lower, decision.upper) == pytest.approx((-limit, limit))
    assert decision.holds

    n = np.arange(1, 6_000)  # say yes above the count that 0.89 passes at most once in 100 times
    fixed = n[binom.cdf(binom.ppf(0.99, n, 0.89), n, 0.91) <= 0.01][0]
    assert f"needs about {round(fixed, -2):,}" in TEXT


def test_peeking(names):
    p, misled, unmisled = names["exact"], 0.0, np.ones(1)
    for n in range(20, 2001, 20):
        k = np.arange(n + 1)
        misses = np.minimum(binom.cdf(k, n, p), binom.sf(k - 1, n, p)) < 0.025
        unmisled = np.convolve(unmisled, binom.pmf(np.arange(21), 20, p))
        misled += unmisled[misses].sum()
        unmisled[misses] = 0
    at_the_end = binom.pmf(k, n, p)[misses].sum()
    assert f"{misled:.1%} are misled at some look, and {at_the_end:.1%} at the last" in TEXT
    assert lesson10.peeking.answer == f"about {round(misled, 1):.0%}"
    ever, now = names["misled"].values()
    assert ever[-1] == pytest.approx(misled, abs=4 * math.sqrt(misled / 2_000))
    assert now.max() < 0.05 + 4 * math.sqrt(0.05 / 2_000)


def test_wald_is_not_misled(names):
    assert 0 < names["answers"]["yes"] < 10 + 4 * math.sqrt(10)  # "about one test in a hundred"
    drift = 0.89 * math.log(0.91 / 0.89) + 0.11 * math.log(0.09 / 0.11)
    assert f"looked some {round(-math.log(100) / drift, -3):,.0f} times" in TEXT


def test_the_beliefs_narrow(names):
    assert np.trapezoid(names["beliefs"]["73 of 1,000"], names["p"]) == pytest.approx(1)
    widths = [beta.std(k + 1, n - k + 1) for k, n in [(1, 10), (7, 100), (73, 1_000)]]
    assert np.divide(widths[:-1], widths[1:]) == pytest.approx(3.3, abs=0.7)  # "about three times"


def test_the_nested_formulas(names):
    assert "about 41% of the time" in TEXT
    pauses = statistical.estimate(
        names["gene"], names["pause"], runs=2_000, parameters=names["weak_binding"], rng=1
    )
    assert standard_errors(pauses, 0.41) < 4
    exec(lesson10.recovery.code.replace("runs=runs", "runs=runs, rng=1"), solved := dict(names))
    assert f"It is about {solved['result'].probability:.1f}." in TEXT
    assert f"in {chance('G<=100 I<=30'):.0%} of all runs" in TEXT
