import _thread
import math
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import stats

from kit import KitError, catalog, ctmc, expr
from kit.ctmc._simulator import compilation, job, lanes, step
from kit.errors import LimitError, ModelError
from kit.expr._codegen import compiler
from kit.statistical import count_successes


@pytest.fixture(params=["compiled", "interpreted"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(step, "MOST_COMPILED", 10**6 if request.param == "compiled" else 0)
    compilation._factored.cache_clear()
    yield
    compilation._factored.cache_clear()


def textbook_run(model, times, seed, run):
    """Gillespie's direct method, one event at a time, on the random stream of the same run."""
    golden, mask = 0x9E3779B97F4A7C15, 2**64 - 1

    def splitmix64(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & mask
        z = (z ^ z >> 27) * 0x94D049BB133111EB & mask
        return z ^ z >> 31

    def rotate_left(z, by):
        return z << by & mask | z >> 64 - by

    key = int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    a, b = (splitmix64(key + k * golden & mask) for k in (2 * run, 2 * run + 1))
    state, now, seen = model.values(), 0.0, []
    while True:
        a, b = rotate_left(a, 24) ^ a ^ b ^ (a ^ b) << 16 & mask, rotate_left(a ^ b, 37)
        u, v = (((rotate_left(a + b & mask, by) >> 12) + 0.5) / 2**52 for by in (0, 32))
        sums = np.cumsum([expr.evaluate(reaction.rate, state) for reaction in model.reactions])
        now += -math.log(u) / sums[-1] if sums[-1] else math.inf
        while len(seen) < len(times) and times[len(seen)] < now:
            seen.append([state[name] for name in model.species])
        if len(seen) == len(times):
            return seen
        for name, by in model.reactions[np.argmax(v * sums[-1] < sums)].change.items():
            state[name] += by


EVERY_OPERATOR = """
    -> 3 A;       (A < 5 | !(B >= 2) & true ? 2 : 0.5) + ((A = 3 => B != 1) <=> A > 0 ? 1 : 0)
    2 A -> B;     A * (A - 1) / 20 * exp(-B / 9) + 0 * max(-A, 2^(-B))
    B -> ;        min(B, 3)^2 / 4 + sqrt(B) * ln(1 + B) + log10(1 + B) + abs(-B)^1.5 / 9
    A + $C -> $C; floor(A / 2) * mod(C, 4) / 10 + ceil(A / 3) / 5
    C = 7
"""


@pytest.mark.parametrize(
    ("model", "times"),
    [
        (catalog.sir(), [0, 5, 5, 60, 400]),
        (catalog.phosphorelay(), [300, 600]),
        (ctmc.parse(EVERY_OPERATOR), np.linspace(0, 10, 200)),
    ],
    ids=["sir", "phosphorelay", "every operator"],
)
def test_the_lanes_follow_the_textbook_algorithm_event_for_event(model, times, either_way):
    counts = model.simulate(times, runs=300, rng=5).counts
    for run in 0, 1, 71, 72, 150, 299:
        assert counts[run].tolist() == textbook_run(model, times, 5, run)


def test_the_logarithm_is_accurate():
    rng = np.random.default_rng(0)
    x = np.r_[rng.random(3597), 2.0 ** -rng.uniform(0, 53, 3600), 2.0**-53, 1 - 2.0**-53, 0.5**0.5]
    for digits in (x * 2**52).astype(np.uint64).reshape(-1, lanes.LANES):
        table = np.zeros((lanes.FIRST_SPECIES, lanes.LANES))
        table[lanes.STATUS] = lanes.AT_SAMPLE_TIME  # so that these very bits are used
        table[lanes.RNG_A] = (digits << np.uint64(12)).view(float)
        lanes.draw(table.ravel(), lanes.LANES, np.uint64(0))
        assert table[lanes.EXPONENTIAL] == pytest.approx(
            -np.log((digits + 0.5) / 2**52), rel=1e-13, abs=0
        )


def test_arrivals_split_into_independent_poisson_counts():
    model = ctmc.parse("-> A; 3\n -> B; 0.5")
    runs = model.simulate([2], runs=400_000, rng=1)
    a, b = runs["A"][:, 0].clip(max=12), runs["B"][:, 0].clip(max=3)
    pa, pb = (
        np.r_[stats.poisson.pmf(range(top), mean), stats.poisson.sf(top - 1, mean)]
        for mean, top in [(6, 12), (1, 3)]
    )
    expected = 400_000 * np.outer(pa, pb).ravel()
    assert stats.chisquare(np.bincount(4 * a + b), expected).pvalue > 1e-3
    assert abs(np.corrcoef(a[1:], a[:-1])[0, 1]) < 4 / math.sqrt(400_000)


def test_the_seed_alone_decides_the_runs(sir):
    whole = sir.simulate([0, 60, 120], runs=1000, rng=1, threads=1)
    assert whole["I"].shape == (1000, 3)
    assert (whole["I"][:, 0] == 5).all()
    assert (whole.counts.sum(axis=2) == 100).all()
    for threads in 2, 3, 7:
        again = sir.simulate([0, 60, 120], runs=1000, rng=np.random.default_rng(1), threads=threads)
        assert np.array_equal(again.counts, whole.counts)
    assert np.array_equal(sir.simulate([120], runs=9, rng=1)["I"][:, 0], whole["I"][:9, 2])
    assert not np.array_equal(sir.simulate([0, 60, 120], runs=1000, rng=2).counts, whole.counts)


def test_the_generated_code_holds_no_names_or_numbers_of_the_users():
    def source(text):
        model = ctmc.parse(text)
        return compilation.compile_model(model, model.values(), None)[0].code.step

    assert source("import: os -> ; 0.125 * os * lambda; lambda = 1") == source(
        "X -> ; 7 * X * k; k = 3"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grow: => X; k - X; k = 2.5", "rate of 'grow', `k - X`, is -0.5 at X = 3, k = 2.5"),
        ("-> X; 9\nshare: X -> ; X / X", "rate of 'share'.* is nan"),
        ("-> X; 1\nloss: X -> ; k * X; k = -3", "rate of 'loss'.* is -3"),
        ("pair: 2 X -> ; X; X = 3", "X fell below zero.*'pair'"),
        ("-> X; 1 / X", "line 1.* is inf"),
        ("leak: X -> ; 5; X = 2", "X fell below zero.*'leak'"),
    ],
)
def test_an_impossible_state_is_an_error_that_names_the_reaction(text, message, either_way):
    with pytest.raises(ModelError, match=message):
        ctmc.parse(text).simulate([100], runs=500, rng=1)


def test_new_values_compile_nothing(sir):
    sir.simulate([1])
    before = compiler._load.cache_info().misses
    sir.simulate([2], parameters={"beta": 0, "gamma": 1, "I": 0, "S": 10**9})
    assert compiler._load.cache_info().misses == before


def test_a_sweep_over_a_large_network_gives_each_point_its_own_rates():
    model = ctmc.parse("".join(f"-> X{i}; k / 100\n" for i in range(100)) + "k = 1")
    assert step.is_large(model)
    sweep = {"k": np.array([0, 50, 200.0])}
    successes = count_successes(model, "F[0,1] X99 > 0", runs=2000, sweep=sweep, rng=1)
    assert successes / 2000 == pytest.approx(1 - np.exp(-sweep["k"] / 100), abs=0.04)


def test_a_rate_of_minus_zero_is_zero():
    assert ctmc.parse("-> X; -X").simulate([5])["X"].tolist() == [[0]]


def test_an_explosion_meets_the_limit_on_events(monkeypatch):
    monkeypatch.setattr(job, "MAX_EVENTS", 100_000)
    with pytest.raises(LimitError, match=r"100,000 events.*'split'.*k = 1"):
        ctmc.parse("-> Y; 1\n split: X -> 2 X; k * X; X = 1; k = 1").simulate([1000], runs=200)


def test_an_interrupt_stops_every_thread(request):
    # A test run started in the background ignores interrupts until it is told otherwise.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    model = ctmc.parse("-> X; 1")
    model.simulate([1])
    before = set(threading.enumerate())
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.simulate([1e7], runs=3000, threads=2)  # a minute's work
    assert not [t for t in set(threading.enumerate()) - before if "ThreadPool" in t.name]


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_the_cache_is_private_shared_and_optional(tmp_path):
    code = "from kit import catalog; print(catalog.sir().simulate([50], runs=9, rng=1)['I'].sum())"
    (tmp_path / "a file").touch()
    jobs = [
        subprocess.Popen(
            [sys.executable, "-c", code],
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / home)},
            stdout=subprocess.PIPE,
        )
        for home in ("cache", "cache", "a file")
    ]
    expected = catalog.sir().simulate([50], runs=9, rng=1)["I"].sum()
    assert [int(one.communicate()[0]) for one in jobs] == [expected] * 3
    folder = tmp_path / "cache" / "uncertainty-kit"
    assert folder.stat().st_mode & 0o077 == 0
    assert list(folder.glob("__pycache__/*.nbc"))


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([5, 1], {}, "rises"),
        ([-1], {}, "rises"),
        ([], {}, "rises"),
        ([1, math.inf], {}, r"times\[1\] is not a finite"),
        ([1], {"runs": 0}, "runs must be a whole number"),
        ([1], {"runs": 10**9}, "limit"),
        ([1], {"threads": 0}, "threads"),
        ([1], {"rng": -1}, "rng"),
        ([1], {"parameters": {"Beta": 1}}, "Did you mean 'beta'"),
        ([1], {"parameters": {"beta": "0.2"}}, "finite number"),
        ([1], {"parameters": {"I": 0.5}}, "I would start at 0.5"),
    ],
)
def test_mistakes_are_explained(sir, times, options, message):
    with pytest.raises(KitError, match=message):
        sir.simulate(times, **options)
