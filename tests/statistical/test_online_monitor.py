"""The monitor for nested formulas, against `stl.holds`, the definition and closed forms."""

import math
import re

import numpy as np
import pytest
from helpers.examples import standard_errors
from helpers.stl_oracle import Definition, random_formula

from kit import KitError, catalog, ctmc, stl
from kit.ctmc._simulator import job
from kit.statistical import estimate
from kit.statistical.counting import verdicts

ARRIVALS = ctmc.parse("-> N; 1")
RESTLESS = ctmc.parse("-> x; 30\n x -> y; 25 * x\n y -> ; 20 * y")
# Its jumps all come at tenths, where the formulas' intervals begin and end.
ON_THE_BEAT = ctmc.parse("""
    -> a; 40; -> b; 30; beat = 1; x = 0; y = 1
    at (time >= beat / 10): x = mod(a, 3), y = mod(b, 3), beat = beat + 1 + mod(a + b, 2)
""")


def judged(model, formula, runs, **options):
    options |= {"horizon": 1} if re.search(r"inf|[FGU] ", str(formula)) else {}
    return np.concatenate(list(verdicts(model, formula, runs=runs, rng=1, **options))).tolist()


def doubtful_formulas(seed, paths, wanted):
    """Random formulas that hold on some of the paths and fail on others, with their verdicts."""
    rng = np.random.default_rng(seed)
    while wanted:
        formula = random_formula(rng, rng.integers(2, 4))
        if 0 < sum(stl.holds(formula, p.times, p, horizon=1) for p in paths[:8]) < 8:
            wanted -= 1
            yield formula, [stl.holds(formula, p.times, p, horizon=1) for p in paths]


def test_each_run_gets_the_verdict_of_its_recorded_path():
    paths = [RESTLESS.path(4, rng=1, run=k) for k in range(90)]
    for formula, expected in doubtful_formulas(1, paths, 6):
        assert judged(RESTLESS, formula, 90, threads=2) == expected, str(formula)


def test_jumps_at_the_very_ends_of_intervals_follow_the_definition():
    paths = [ON_THE_BEAT.path(4, rng=1, run=k) for k in range(12)]
    tenths = np.arange(41) / 10
    beats = ON_THE_BEAT.simulate(tenths, runs=12, rng=1)
    plain = [Definition(tenths, {s: beats[s][k] for s in "xy"}, 0.1, 1) for k in range(12)]
    for formula, _ in doubtful_formulas(2, paths, 6):
        expected = [one.holds(formula, 0) for one in plain]
        assert judged(ON_THE_BEAT, formula, 12) == expected, str(formula)


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("F[0,1] F[0,2] N > 0", 1 - math.exp(-3)),
        ("F[3,3] delta(N, 2) = 1", 2 * math.exp(-2)),
        ("F[1,1] delta(N, 5) = 0", math.exp(-1)),
        ("G[1,2] delta(N, 1) > 0", 1 - 2 / math.e),  # no gap of 1 among the arrivals up to 2
        ("false U[1,2] G[0,1] N >= 0", 0),
        ("F G N = 1", 3 * math.exp(-3)),
    ],
)
def test_closed_forms_on_a_poisson_process(formula, exact):
    assert standard_errors(estimate(ARRIVALS, formula, runs=200_000, horizon=3, rng=2), exact) < 4


@pytest.mark.parametrize(
    ("k2", "expected", "error"), [(10, 0, 0), (3_000, 0.414, 0.004), (30_000, 0.088, 0.002)]
)
def test_bursts_of_gene_expression(k2, expected, error):
    formula = "F[1600,2100] (delta(LacZ, 5) > 0 & G[10,200] (delta(LacZ, 5) <= 0))"
    runs = 5000 if expected else 300
    result = estimate(catalog.gene_expression(), formula, runs=runs, parameters={"k2": k2}, rng=1)
    spread = math.sqrt(error**2 + expected * (1 - expected) / runs)
    assert abs(result.probability - expected) <= 4 * spread


def test_a_run_stops_once_its_verdict_is_known():
    formula = "F[0,1e8] G[0,1] N > 3 | G[0,1e8] F[0,1] N >= 0"
    assert estimate(ARRIVALS, formula, runs=1000).probability == 1


def test_the_monitors_memory_grows_as_needed_up_to_a_limit(monkeypatch):
    formula = "F[900,900] delta(N, 500) > 500"
    counts = ARRIVALS.simulate([400, 900], runs=300, rng=1)["N"]
    assert judged(ARRIVALS, formula, 300) == (counts[:, 1] - counts[:, 0] > 500).tolist()
    monkeypatch.setattr(job, "MAX_MEMORY", 10_000)
    with pytest.raises(KitError, match="Shorten its inner intervals"):
        estimate(ARRIVALS, formula)


def test_memory_does_not_grow_with_the_runs(monkeypatch):
    monkeypatch.setattr(job, "MAX_MEMORY", 2**14)
    assert 0 < estimate(ARRIVALS, "G[0,9] delta(N, 1) < 3", runs=200_000, rng=1).probability < 1
