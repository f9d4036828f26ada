"""Safe regions and the nearest safe point, where the boundary is the plane Σ k = −ln(1 − q)."""

import math

import numpy as np
import pytest
from helpers.closed_forms import GONE, box, decay, gone, stated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from kit import KitError, ctmc, smoothed
from kit.cost import Cost
from kit.smoothed.box import Box
from kit.smoothed.ranges import read_ranges
from kit.smoothed.synthesis.random_search import RandomSearch

LN2 = math.log(2)


def repair(d, requirement, probability=gone, rate=0.05, **options):
    surface = stated(probability, box(d))
    return smoothed.nearest_safe(surface, decay(d, rate), GONE, requirement, rng=1, **options)


def reached(fix):
    return gone(list(fix.parameters.values()))


@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_shares_are_the_volumes_on_each_side_of_the_plane(d):
    surface, below = stated(gone, box(d), spread=1e-9), LN2**d / math.factorial(d)
    for requirement, safe in ("P>=0.5", 1 - below), ("P < .5", below):
        shares = smoothed.safe_region(surface, requirement).shares
        assert shares == pytest.approx({"safe": safe, "unsafe": 1 - safe, "undecided": 0}, abs=3e-3)


@given(st.floats(0.01, 0.99), st.floats(0.001, 1), st.integers(1, 6))
def test_verdicts_follow_the_intervals(q, spread, d):
    surface, x = stated(gone, box(d), spread), np.random.default_rng(d).random((50, d))
    high, low = (smoothed.safe_region(surface, f"P{way}{q}").classify(x) for way in (">=", "<="))
    assert (gone(x)[high == "safe"] > q).all()
    assert (gone(x)[high == "unsafe"] < q).all()
    assert ((high == "safe") == (low == "unsafe")).all()
    assert ((high == "undecided") == (low == "undecided")).all()
    surer = smoothed.safe_region(surface, f"P>={q}", level=0.999).classify(x)
    assert ((surer == high) | (surer == "undecided")).all()


def test_segments_along_one_parameter():
    region = smoothed.safe_region(stated(gone, box(2), spread=0.05), "P>=0.5")
    unsafe, undecided, safe = region.along("k1", at={"k0": 0.2})
    assert [s.verdict for s in (unsafe, undecided, safe)] == ["unsafe", "undecided", "safe"]
    assert (unsafe.low, unsafe.high, safe.low, safe.high) == (0, *undecided[:2], 1)
    assert gone([0.2, undecided.high]) == pytest.approx(0.539, abs=1e-3)  # Φ(1.96 · 0.05)
    for name, at, words in ("k1", {}, "no value for 'k0'"), ("K1", {"k0": 0}, "Did you mean 'k1'"):
        with pytest.raises(KitError, match=words):
            region.along(name, at)


def test_a_narrow_segment_at_the_low_end_of_many_decades_is_reported():
    region = smoothed.safe_region(stated(gone, {"k0": (1e-3, 1e5)}), "P<=0.5")
    assert region.along("k0")[0] == (1e-3, pytest.approx(0.66, abs=0.01), "safe")
    assert "0.001 to 0.66" in repr(region)
    assert region.shares["safe"] < 0.001
    assert region.shares_by_decade["safe"] == pytest.approx(np.log10(660) / 8, abs=0.002)
    assert f"{region.shares_by_decade['safe']:.1%}" in repr(region)


def test_a_certificate_keeps_an_overconfident_surface_from_a_wrong_verdict():
    surface, x = stated(lambda x: gone(x) + 0.1, box(1), 1e-3), np.linspace(0, 1, 500)[:, None]
    certificate = smoothed.certify(surface, decay(1), GONE, runs=2_000, rng=1)
    for basis, wrong in (surface, True), (certificate, False):
        safe = smoothed.safe_region(basis, "P>=0.4").classify(x) == "safe"
        assert safe.any()
        assert (gone(x)[safe] < 0.4).any() == wrong
    with pytest.raises(KitError, match="level of its own"):
        smoothed.safe_region(certificate, "P>=0.4", level=0.5)


@settings(max_examples=15)
@given(st.integers(1, 6), st.sampled_from(["squared", "absolute"]), st.integers(0, 99))
def test_the_search_finds_the_foot_of_the_perpendicular(d, kind, seed):
    rng, ranges = np.random.default_rng(seed), box(d)
    start, w = rng.uniform(0, 0.05, d), rng.uniform(0.5, 5, d)
    weights, widths = dict(zip(ranges, w, strict=True)), [b - a for a, b in ranges.values()]
    cost = Cost.read(list(ranges), start, kind, weights, scales=widths)
    x, _ = RandomSearch(stated(gone, ranges), 1, Box(read_ranges(ranges)), cost, rng).cheapest(0)
    gap = LN2 - start.sum()
    least = gap**2 / (1 / w).sum() if kind == "squared" else gap * w.min()
    assert least * (1 - 1e-9) <= cost(x) <= least * 1.02


@pytest.mark.parametrize("bias", [0, 0.1, -0.1])
@pytest.mark.parametrize(
    ("requirement", "rate", "sign"), [("P>=0.5", 0.05, 1), ("P<=0.5", 0.9, -1)]
)
def test_the_repair_is_just_safe_even_from_a_biased_surface(bias, requirement, rate, sign):
    fix = repair(2, requirement, lambda x: gone(x) + bias, rate)
    assert fix.status == "repaired"
    assert 0 < sign * (reached(fix) - 0.5) < 0.03
    assert fix.parameters["k0"] == pytest.approx(fix.parameters["k1"], abs=0.02)
    assert fix.cost == pytest.approx(sum((k - rate) ** 2 for k in fix.parameters.values()))
    assert f"{requirement} now holds" in repr(fix)


def test_all_the_tries_together_keep_to_the_risk():
    """The surface promises much, but the truth is on the threshold everywhere."""
    surface = stated(lambda x: 0.5 + x[:, 0] / 2, {"idle": (0, 1)})
    model = ctmc.parse(f"X -> ; {LN2 - 1e-9} * X; X = 1; idle = 0")
    fixes = [
        smoothed.nearest_safe(surface, model, GONE, "P>=0.5", risk=0.3, margin=0.05, rng=seed)
        for seed in range(30)
    ]
    assert np.mean([len(fix.trials) for fix in fixes]) > 5
    assert sum(fix.status != "unknown" for fix in fixes) <= binom.ppf(0.99, 30, 0.3)


def test_a_start_that_is_safe_is_left_alone_whatever_the_surface_says():
    fix = repair(1, "P>=0.5", lambda x: 0 * gone(x), parameters={"k0": 2})
    assert (fix.status, fix.cost, fix.parameters) == ("satisfied", 0, {"k0": 2})
    assert "already holds" in fix._repr_html_()


@pytest.mark.parametrize("probability", [gone, lambda x: 0.99 + 0 * gone(x), lambda x: x[:, 0]])
def test_out_of_reach_is_unknown_and_never_infeasible(probability):
    fix = repair(1, "P>=0.9", probability)
    assert (fix.status, fix.cost, fix.parameters) == ("unknown", None, {})
    assert "no proof" in repr(fix)


def test_a_surface_that_sees_no_safe_point_has_its_best_tried():
    assert 0.5 < reached(repair(1, "P>=0.5", lambda x: gone(x) / 2)) < 0.53


def test_bounds_weights_and_fixed_parameters():
    assert repair(2, "P>=0.5", bounds={"k0": (0.05, 0.05)}).parameters["k0"] == 0.05
    assert repair(2, "P>=0.5", cost="absolute", weights={"k1": 2}).parameters["k1"] == 0.05
    surface = stated(lambda x: gone(x + 0.3), box(1))
    fix = smoothed.nearest_safe(surface, decay(2), GONE, "P>0.5", parameters={"k1": 0.3}, rng=1)
    assert fix.parameters["k1"] == 0.3
    assert 0.5 < reached(fix) < 0.53


@pytest.mark.parametrize(("ends", "nearest"), [((0, 0), 0), ((0.1, 0.2), 0.2), ((0.6, 0.9), 0.6)])
def test_a_safe_start_outside_the_bounds_is_moved_inside(ends, nearest):
    fix = repair(2, "P>=0.5", parameters={"k0": 0.9, "k1": 0.4}, bounds={"k1": ends})
    assert (fix.status, fix.parameters) == ("repaired", {"k0": 0.9, "k1": nearest})
    assert "within the bounds" in repr(fix)


def test_bounds_that_take_away_what_made_the_start_safe():
    start, closed = {"k0": 0.4, "k1": 0.4}, {"k1": (0, 0)}
    fix = repair(2, "P>=0.5", parameters=start, bounds=closed)
    assert (fix.status, fix.parameters["k1"]) == ("repaired", 0)
    assert 0.5 < reached(fix) < 0.53
    hopeless = repair(2, "P>=0.5", parameters=start, bounds=closed | {"k0": (0, 0.5)})
    assert (hopeless.status, hopeless.parameters) == ("unknown", {})


def test_a_start_outside_the_ranges():
    assert 0.47 < reached(repair(1, "P<=0.5", rate=3)) < 0.5


@pytest.mark.parametrize("q", [0.001, 0.999])
def test_thresholds_near_the_ends(q):
    surface, model = stated(gone, box(1, 1e-5, 20)), decay(1, 1e-5)
    fix = smoothed.nearest_safe(surface, model, GONE, f"P>={q}", rng=1)
    assert q < reached(fix) < q + 0.06 * math.sqrt(q * (1 - q))


def test_an_initial_count_stays_whole():
    surface = stated(lambda x: gone(np.ones(1)) ** x[:, 0], {"X": (1, 9)})
    fix = smoothed.nearest_safe(surface, decay(1, 1), GONE, "P<=0.2", rng=1)
    assert fix.parameters == {"X": 4}  # 0.632³ = 0.25, and 0.632⁴ = 0.16


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"requirement": 0.9}, "not a requirement"),
        ({"requirement": "P>=0.9 [F X=0]"}, "no formula after it"),
        ({"requirement": "P>=1"}, "below 1"),
        ({"risk": 0.99}, "risk must be"),
        ({"margin": 0.5}, "below 0.5"),
        ({"tries": 1}, "2 or more"),
        ({"max_runs": 0}, "max_runs"),
        ({"cost": "cubed"}, "no cost"),
        ({"weights": {"K0": 1}}, "Did you mean 'k0'"),
        ({"weights": {"k0": 0}}, "above 0"),
        ({"bounds": {"k0": (2, 3)}}, "outside the sampled range"),
        ({"bounds": {"X": (2, 3)}}, "In bounds"),
        ({"parameters": {"q": 1}}, "no parameter"),
        ({"surface": stated(gone, box(2))}, "another model"),
    ],
)
def test_mistakes(options, words):
    usual = {"surface": stated(gone, box(1)), "model": decay(1), "requirement": "P>=0.5"}
    with pytest.raises(KitError, match=words):
        smoothed.nearest_safe(formula=GONE, **usual | options)


@pytest.mark.parametrize("width", [1e-170, 1e170])
def test_a_cost_is_the_same_in_a_range_of_any_width(width):
    cost = Cost.read(["k"], np.zeros(1), "squared", {"k": 4}, scales=[width])
    assert cost(np.array([0.3 * width])) == pytest.approx(4 * 0.3**2)
    assert cost.units / width == pytest.approx([0.5])
