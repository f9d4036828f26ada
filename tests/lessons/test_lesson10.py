"""The numbers in the prose of lesson 10, and the answers to its predictions.

Each generator works out the figures of one passage afresh, and yields them as they are quoted.
"""

import math

import numpy as np
import pytest
from helpers.examples import SIR_EXACT, standard_errors
from helpers.notebooks import require_figures, run
from helpers.stl_oracle import Definition
from scipy.stats import beta, binom

from kit import catalog, statistical, stl
from kit.exercises import lesson10

GIVEN = [
    *("0.2", "0.8", "0.98", "0.91", "0.09"),  # thresholds, and the sides of the indifference region
    *("0.005", "0.01", "0.05", "2.5"),  # precisions and risks
]


@pytest.fixture(scope="module")
def names():
    return run("10")


def chance(path):
    return catalog.sir().check(f"P=? [{path}]").value


def the_ward(names):
    days, ward, promise = names["days"], names["ward"], names["promise"]
    found, plain = stl.explain(promise, days, ward), Definition(days, ward, grain=1)

    def fails(part):
        return " and on ".join(f"${stretch}$" for stretch in found.stretches(part, False))

    def robustness(formula, at=0):
        return plain.robustness(stl.parse(formula), at)

    yield f"8 {fails('patients <= 8')}"
    yield f"{fails('F[0,4] patients <= 8')}"
    yield f"{fails('patients > 8 => F[0,4] patients <= 8')}"
    (broken,) = found.stretches("patients > 8 => F[0,4] patients <= 8", False)
    assert lesson10.broken.answer == f"{broken.start:g} to {broken.end:g}"
    yield f"15 4 {found.recording.needed:g}"
    assert [t for t in range(16) if not names["monitor"](names["back"], names["daily"], t)] == [6]
    assert stl.holds(promise.replace("4", "5"), days, ward)

    assert (
        robustness("!(patients > 8)", 6)
        == robustness("F[0,4] patients <= 8", 6)
        == robustness(promise)
        == -2
    )
    yield "-2"
    assert [stl.holds(promise.replace("8", n), days, ward) for n in ("9", "10")] == [False, True]
    for formula, verdict in ("G[0,20] patients <= 10", True), ("G[0,20] patients < 10", False):
        assert (stl.holds(formula, days, ward), robustness(formula)) == (verdict, 0)
    yield f"{robustness('F[0,10] G[0,6] patients >= 5'):g}"
    assert [robustness("G[0,6] patients >= 5", day) for day in (0, 2, 6, 8)] == [-2, 1, 2, -1]
    exec(lesson10.translate.code, solved := {})
    assert [stl.holds(f, days, ward) for f in solved["formulas"].values()] == [False, False, True]


def intervals_and_budgets(names):
    p = SIR_EXACT[0.12]
    assert names["exact"] == pytest.approx(p)
    error = math.sqrt(p * (1 - p) / 1000)
    yield f"{p:.3f} {1 - p:.3f} 1,000 {error:.3f}"
    yield f"{p:.4f}"

    _, most = statistical.Estimate(0, 300).interval
    assert (1 - most) ** 300 == pytest.approx(0.025)
    yield f"0.025 1 300 {most:.4f}"
    yield f"1 {1 / most:.0f}"
    assert lesson10.nothing.answer == f"about 1 in {round(1 / most, -1):.0f}"
    yield f"300 {(1 - 1 / 300) ** 300:.0%}"
    yield f"{-math.log(0.025):.1f}"
    yield f"1 {round(1 / chance('F<=120 I>60'), -4):,.0f}"

    usual, harder = statistical.runs_needed(0.01, 0.95), statistical.runs_needed(0.005, 0.99)
    yield f"{usual:,}"
    assert round(usual / statistical.runs_needed(0.01, 0.95, method="clopper-pearson")) == 2
    yield f"{harder:,}"
    yield f"{harder / usual / 4:.2f}"
    yield f"{usual:,} {usual / 100:.0f}"


def walds_walk(names):
    p, up, down = chance("G<=120 I<=40"), math.log(0.91 / 0.89), math.log(0.09 / 0.11)
    limit, drift = math.log(100), p * up + (1 - p) * down
    yield f"{p:.3f}"
    yield f"0.89 {up:.3f}"
    yield f"0.11 {down:.3f}"
    assert round(-down / up) == 9  # "one failure undoes nine successes"
    yield f"{p:.3f} {up:.4f} {1 - p:.3f} {-down:.4f} {drift:.3f}"
    yield f"{limit:.1f} {drift:.3f}"
    yield f"{-limit:.1f}"
    assert 350 < limit / drift < 400  # "a little under 400"
    assert lesson10.early.answer == f"about {round(limit / drift, -2):.0f}"
    yield f"{math.ceil(limit / up)}"
    decision = names["decision"]
    assert (decision.lower, decision.upper) == pytest.approx((-limit, limit))
    assert decision.holds

    n = np.arange(1, 6_000)  # say yes above the count that 0.89 passes at most once in 100 times
    fixed = n[binom.cdf(binom.ppf(0.99, n, 0.89), n, 0.91) <= 0.01][0]
    yield f"{round(fixed, -2):,}"


def peeking(names):
    p, misled, unmisled = names["exact"], 0.0, np.ones(1)
    for n in range(20, 2001, 20):
        k = np.arange(n + 1)
        misses = np.minimum(binom.cdf(k, n, p), binom.sf(k - 1, n, p)) < 0.025
        unmisled = np.convolve(unmisled, binom.pmf(np.arange(21), 20, p))
        misled += unmisled[misses].sum()
        unmisled[misses] = 0
    at_the_end = binom.pmf(k, n, p)[misses].sum()
    yield f"{misled:.1%} {at_the_end:.1%}"
    assert lesson10.peeking.answer == f"about {round(misled, 1):.0%}"
    ever, now = names["misled"].values()
    assert ever[-1] == pytest.approx(misled, abs=4 * math.sqrt(misled / 2_000))
    assert now.max() < 0.05 + 4 * math.sqrt(0.05 / 2_000)


def wald_is_not_misled(names):
    assert 0 < names["answers"]["yes"] < 10 + 4 * math.sqrt(10)  # "about one test in a hundred"
    drift = 0.89 * math.log(0.91 / 0.89) + 0.11 * math.log(0.09 / 0.11)
    yield f"{round(-math.log(100) / drift, -3):,.0f}"


def test_the_beliefs_narrow(names):
    assert np.trapezoid(names["beliefs"]["73 of 1,000"], names["p"]) == pytest.approx(1)
    widths = [beta.std(k + 1, n - k + 1) for k, n in [(1, 10), (7, 100), (73, 1_000)]]
    assert np.divide(widths[:-1], widths[1:]) == pytest.approx(3.3, abs=0.7)  # "about three times"


def the_nested_formulas(names):
    yield "41"
    pauses = statistical.estimate(
        names["gene"], names["pause"], runs=2_000, parameters=names["weak_binding"], rng=1
    )
    assert standard_errors(pauses, 0.41) < 4
    exec(lesson10.recovery.code.replace("runs=runs", "runs=runs, rng=1"), solved := dict(names))
    yield f"{solved['result'].probability:.1f}"
    yield f"{chance('G<=100 I<=30'):.0%}"


def test_the_figures(names):
    figures = [
        *the_ward(names),
        *intervals_and_budgets(names),
        *walds_walk(names),
        *peeking(names),
        *wald_is_not_misled(names),
        *the_nested_formulas(names),
    ]
    require_figures("10", figures, given=GIVEN)
