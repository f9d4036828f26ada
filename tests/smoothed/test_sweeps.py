"""Chunks and checkpoints. The oracle is the simulator, asked for the whole sweep in one call."""

import io
import json
import subprocess
import sys
import time
import tracemalloc
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kit
from kit import KitError, ctmc, progress, statistical
from kit.errors import DataError
from kit.smoothed import sample, sample_at
from kit.smoothed.sweeps import chunks

TEXT = "-> N; rate; rate = a * b; a = 1; b = 1"
ARRIVALS, FORMULA = ctmc.parse(TEXT), "F[0,1] N > 0"
SWEEP = {"model": ARRIVALS, "formula": FORMULA, "ranges": {"a": (0.1, 2)}, "points": 64, "runs": 40}


def same(one, other):
    return np.array_equal(np.c_[one.points, one.successes], np.c_[other.points, other.successes])


class Spy:
    """Notes the runs that are simulated, and interrupts the chunk after the `last`."""

    def __init__(self, monkeypatch):
        self.runs, self.calls, self.last, self.real = [], 0, None, statistical.count_successes
        monkeypatch.setattr(statistical, "count_successes", self)
        monkeypatch.setattr(chunks, "SECONDS", 0)

    def __call__(self, *arguments, **options):
        if self.calls == self.last:
            self.last = None
            raise KeyboardInterrupt
        successes, first = self.real(*arguments, **options), options["first"]
        self.runs += range(first, first + len(successes) * options["runs"])
        self.calls, self.options = self.calls + 1, options
        return successes

    def interrupt(self, after, **options):
        self.last = self.calls + after
        with pytest.raises(KeyboardInterrupt):
            sample(**SWEEP | options)


@pytest.fixture
def spy(monkeypatch):
    return Spy(monkeypatch)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sweep.checkpoint"


@given(st.integers(2, 12), st.integers(1, 30), st.lists(st.integers(3, 90), min_size=1, max_size=4))
def test_no_way_of_cutting_or_stopping_changes_the_counts(tmp_path_factory, points, runs, sizes):
    x, path = np.linspace(0.1, 2, points), tmp_path_factory.mktemp("sweep") / "checkpoint"
    whole = statistical.count_successes(ARRIVALS, FORMULA, runs=runs, sweep={"a": x}, rng=5)
    with pytest.MonkeyPatch.context() as patch:
        spy = Spy(patch)
        for threads, size in enumerate(sizes, start=1):
            patch.setattr(chunks, "MIN_RUNS", size)
            spy.last = spy.calls + 2 if threads < len(sizes) else None
            try:
                data = sample_at(
                    ARRIVALS, FORMULA, "a", x, runs=runs, rng=5, threads=threads, checkpoint=path
                )
            except KeyboardInterrupt:
                continue
    assert data.successes.tolist() == whole.tolist()
    assert spy.runs == list(range(points * runs))  # each once


def test_a_small_sweep_is_one_call_on_the_device_asked_for(spy):
    sample(**SWEEP, device="cpu")
    assert (spy.calls, spy.options["device"]) == (1, "cpu")


def test_a_generator_moves_on_as_it_does_for_one_call():
    mine, theirs = np.random.default_rng(1), np.random.default_rng(1)
    sample_at(ARRIVALS, FORMULA, "a", [1, 2], rng=mine)
    statistical.count_successes(ARRIVALS, FORMULA, runs=1, rng=theirs)
    assert mine.random() == theirs.random()


def test_chunks_grow_and_shrink_towards_their_time():
    chunker, sizes = chunks.Chunker([range(10**8)], runs=10), []
    for numbers in chunker:
        cost = 1e-6 if numbers.start < 9 * 10**7 else 1e-5
        chunker.adapt(chunks.Chunk(numbers, None, cost * len(numbers)))
        sizes.append(len(numbers))
    assert sizes[6] == pytest.approx(chunks.SECONDS / 1e-6, abs=10)
    assert sizes[-2] == pytest.approx(chunks.SECONDS / 1e-5, abs=10)


def test_a_cheap_start_does_not_put_the_rest_in_one_chunk():
    chunker = chunks.Chunker([range(25_000)], runs=50)
    for numbers in chunker:
        assert len(numbers) < 1000
        chunker.adapt(chunks.Chunk(numbers, None, seconds=0))


def test_memory_does_not_grow_with_points_times_species(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_POINTS", 1000)
    model = ctmc.parse("a = 1; -> " + " + ".join(f"N{i}" for i in range(40)) + "; a")
    options = {"ranges": {"a": (0, 1)}, "runs": 1, "design": "grid", "rng": 1, "device": "cpu"}
    sample(model, "F[0,1] N0 > 0", points=1001, **options)
    tracemalloc.start()
    sample(model, "F[0,1] N0 > 0", points=50_000, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50_000 * 40 * 8 / 3


def test_without_a_seed_the_checkpoint_keeps_one(spy, path):
    spy.interrupt(3, checkpoint=path)
    resumed = sample(**SWEEP, checkpoint=path)
    assert spy.runs == list(range(64 * 40))
    assert same(sample(**SWEEP, checkpoint=path), resumed)
    assert len(spy.runs) == 64 * 40  # a finished sweep is not run again
    seed = int(json.loads(path.read_text().splitlines()[0])["seed"], 16)
    assert same(sample(**SWEEP, rng=seed), resumed)
    assert not same(sample(**SWEEP, checkpoint=path.with_name("other")), resumed)


def test_a_killed_process_leaves_a_checkpoint_that_resumes(spy, path):
    program = f"""
import sys, time
from kit import ctmc, smoothed, statistical
real = statistical.count_successes
def stalling(*arguments, **options):
    time.sleep(600 * (options["first"] > 0))
    return real(*arguments, **options)
statistical.count_successes = stalling
smoothed.sample(ctmc.parse({TEXT!r}), {FORMULA!r}, ranges={SWEEP["ranges"]}, points=64, runs=40,
                design="grid", rng=1, checkpoint=sys.argv[1])
"""
    child = subprocess.Popen(
        [sys.executable, "-c", program, path], cwd=Path(kit.__path__[0]).parent
    )
    try:
        while not (path.exists() and path.read_text().endswith("]]")):
            assert child.poll() is None
            time.sleep(0.05)
    finally:
        child.kill()
        child.wait()
    resumed = sample(**SWEEP, design="grid", rng=1, checkpoint=path)
    assert spy.runs == list(range(240, 64 * 40))
    assert same(resumed, sample(**SWEEP, design="grid", rng=1))


def test_only_damaged_lines_are_simulated_again(spy, path):
    whole = sample(**SWEEP, rng=1, checkpoint=path)
    lines = path.read_bytes().split(b"\n")
    lines[2], lines[-1] = lines[2].replace(b",[", b",[1"), lines[-1][:-3]
    path.write_bytes(before := b"\r\n".join(lines))
    spy.runs.clear()
    for _ in range(2):
        assert same(sample(**SWEEP, rng=1, checkpoint=path), whole)
    assert spy.runs == [*range(240, 480), *range(2400, 2560)]
    assert path.read_bytes().startswith(before)


def test_no_run_counts_twice_and_no_other_sweep_counts_at_all(spy, path, monkeypatch):
    spy.interrupt(4, rng=1, checkpoint=path)
    monkeypatch.setattr(chunks, "MIN_RUNS", 400)
    for rng, after in (1, 3), (2, 6):
        spy.interrupt(after, rng=rng, checkpoint=(other := path.with_name(f"other{rng}")))
        path.write_text(path.read_text() + "\n" + other.read_text())
    assert same(sample(**SWEEP, rng=1, checkpoint=path), sample(**SWEEP, rng=1))


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"model": ctmc.parse(TEXT.replace("-> N", "-> 2 N"))}, "model"),
        ({"model": ctmc.parse(TEXT.replace("a * b", "a * a"))}, "model"),
        ({"model": ctmc.parse(TEXT.replace("b = 1", "b = 1.000000001"))}, "model"),
        ({"model": ctmc.parse(TEXT + "; at (time > 0.5): N = 1")}, "model"),
        ({"formula": "F[0,2] N > 0"}, "formula"),
        ({"horizon": 3}, "horizon"),
        ({"parameters": {"b": 2}}, "setting of parameters"),
        ({"runs": 41}, "number of runs"),
        ({"rng": 2}, "seed"),
        ({"rng": None}, "seed"),
        ({"design": "latin"}, "design"),
        ({"points": 65}, "design"),
        ({"ranges": {"b": (0.1, 2)}}, "design"),
        ({"ranges": {"a": (0.1, 3)}}, "design"),
    ],
)
def test_another_sweeps_checkpoint_is_refused_and_left_alone(spy, path, change, part):
    spy.interrupt(2, rng=1, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(DataError, match=f"different {part}"):
        sample(**SWEEP | {"rng": 1} | change, checkpoint=path)
    assert path.read_bytes() == before


def test_the_same_sweep_may_be_spelled_another_way(spy, path):
    spy.interrupt(2, rng=1, checkpoint=path)
    again = {"model": ctmc.parse(TEXT), "formula": "F[0, 1.0] (N>0)", "runs": 4e1, "threads": 3}
    sample(**SWEEP | again, rng=np.random.default_rng(1), checkpoint=str(path))
    assert spy.runs == list(range(64 * 40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"my notes", "not a checkpoint"),
        (b"\xff\x00", "not a checkpoint"),
        (b"[1, 2]", "not a checkpoint"),
        (b'{"format": "uncertainty-kit checkpoint", "version": 1}', "damaged"),
        (b'{"format": "uncertainty-kit checkpoint", "version": 3}', "version 3.*Upgrade"),
    ],
)
def test_any_other_file_is_left_alone(path, content, message):
    path.write_bytes(content)
    with pytest.raises(DataError, match=message):
        sample(**SWEEP, checkpoint=path)
    assert path.read_bytes() == content


def test_an_empty_file_may_become_a_checkpoint(path):
    path.touch()
    assert same(sample(**SWEEP, checkpoint=path), sample(**SWEEP, checkpoint=path))


def test_a_mistaken_call_leaves_no_checkpoint(path):
    for change, message in [
        ({"formula": "F[0,1] M > 0"}, "'M'"),
        ({"model": TEXT}, "needs a reaction network"),
        ({"runs": 10**11}, "limit"),
        ({"checkpoint": path / "absent"}, "Cannot save"),
        ({"checkpoint": True}, "file name"),
    ]:
        with pytest.raises(KitError, match=message):
            sample(**SWEEP | {"checkpoint": path} | change)
    assert not path.exists()


def test_one_bar_follows_the_sweep_from_where_it_stopped(spy, path, monkeypatch):
    spy.interrupt(5, checkpoint=path)
    real = progress.bar
    monkeypatch.setattr(progress, "bar", lambda **o: real(**o, delay=0, mininterval=0))
    with redirect_stderr(shown := io.StringIO()), redirect_stdout(shown):
        sample(**SWEEP, checkpoint=path)
    frames = [frame for frame in shown.getvalue().split("\r") if frame.strip()]
    assert "1.20k/2.56k" in frames[0]
    assert "2.56k/2.56k" in frames[-1]
    assert all("/2.56k" in frame for frame in frames)


def test_a_slow_chunk_has_no_bar_of_its_own(path, monkeypatch):
    def noting(*arguments, **options):
        hidden.append(progress.bar(unit="runs").disable)
        return real(*arguments, **options)

    hidden, real = [], statistical.count_successes
    monkeypatch.setattr(statistical, "count_successes", noting)
    sample(**SWEEP, checkpoint=path)
    sample(**SWEEP)  # this is one call, so the simulator's bar is the sweep's
    assert (set(hidden[:-1]), hidden[-1]) == ({True}, False)
