"""Cards and GPU packages that cannot be used. All are staged, so no card is needed."""

import sys
from collections import Counter
from types import SimpleNamespace

import numba
import numpy as np
import pytest
import torch

from kit import KitError, ctmc, smoothed, statistical
from kit.cli import doctor
from kit.ctmc._simulator import gpu
from kit.smoothed.learners import devices

DECAY, GONE = ctmc.parse("X -> ; k * X; X = 1; k = 1"), "F[0,1] X == 0"
DATA = smoothed.Dataset(["a"], [1, 2, 3, 4], [300] * 4, 1000)
TOO_OLD = RuntimeError("CUDA error: no kernel image is available\nCompile with more checks.")
FAILURES = {
    "import": AttributeError("module 'numba.cuda.types' has no attribute 'NPDatetime'"),
    "driver": OSError("libcuda.so.1 is damaged"),
    "job": TOO_OLD,
}


@pytest.fixture(params=FAILURES)
def broken_numba(request, monkeypatch):
    """numba-cuda seems to be there, and any work is long enough for it. Gives the failures."""
    met = []

    def at(stage):
        if stage == request.param:
            met.append(FAILURES[stage])
            raise met[-1]
        return True

    def find_spec(name, *_):
        if name == "numba.cuda":
            at("import")

    finder = SimpleNamespace(find_spec=find_spec)
    package = SimpleNamespace(is_available=lambda: at("driver"))
    monkeypatch.delitem(vars(numba), "cuda", raising=False)
    monkeypatch.delitem(sys.modules, "numba.cuda", raising=False)
    if request.param == "import":
        monkeypatch.setattr(sys, "meta_path", [finder, *sys.meta_path])
    else:
        monkeypatch.setitem(vars(numba), "cuda", package)
    monkeypatch.setattr(gpu, "_count_on_gpu", lambda *_: at("job"))
    monkeypatch.setattr(gpu, "find_spec", lambda _: True)
    monkeypatch.setattr(gpu, "SECONDS_TO_COMPILE", 0)
    monkeypatch.setattr(gpu, "_spent", Counter())
    monkeypatch.setattr(gpu, "_failed", set())
    return met


def test_auto_simulates_on_the_processor_and_tries_the_card_only_once(broken_numba):
    options = {"runs": 20_000, "rng": 1}
    result = statistical.estimate(DECAY, GONE, **options)
    assert result.successes == statistical.estimate(DECAY, GONE, device="cpu", **options).successes
    assert result.probability == pytest.approx(1 - np.exp(-1), abs=0.012)
    assert statistical.estimate(DECAY, GONE, **options).successes == result.successes
    assert len(broken_numba) == 1


def test_auto_sweeps_on_the_processor(broken_numba):
    data = smoothed.sample(DECAY, GONE, ranges={"k": (1, 2)}, points=4, runs=20_000, rng=1)
    assert broken_numba
    assert data.successes / 20_000 == pytest.approx(1 - np.exp(-data.points[:, 0]), abs=0.012)


def test_cuda_and_the_doctor_give_the_simulators_cause(broken_numba):
    with pytest.raises(KitError, match='use device="cpu"') as error:
        statistical.estimate(DECAY, GONE, device="cuda")
    cause, finding = str(broken_numba[0]).splitlines()[0], doctor.gpu_for_simulations()
    assert cause in str(error.value)
    assert cause in finding
    assert finding.startswith("none")


def stage_a_card(monkeypatch, error=None):
    ones = torch.ones

    def staged(*shape, device=None, **options):
        if error and str(device).startswith("cuda"):
            raise error
        return ones(*shape, **options)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", staged)


@pytest.mark.parametrize("error", [TOO_OLD, torch.OutOfMemoryError("CUDA out of memory")])
def test_a_card_that_torch_counts_but_cannot_use(monkeypatch, error):
    stage_a_card(monkeypatch, error)
    monkeypatch.setattr(devices, "POINTS_FOR_A_GPU", 1)
    surface, cause = smoothed.fit(DATA, rng=1), str(error).splitlines()[0]
    assert surface.device == "cpu"
    assert surface.predict([2.5]).mean == pytest.approx(0.3, abs=0.01)
    with pytest.raises(KitError, match=f'{cause}.*Use device="cpu"'):
        smoothed.fit(DATA, device="cuda")
    assert doctor.gpu_for_fits().startswith("none")
    assert cause in doctor.gpu_for_fits()


def test_auto_takes_a_working_card_only_for_a_large_fit(monkeypatch):
    stage_a_card(monkeypatch)
    assert devices.choose("auto", points=500).type == "cpu"
    assert devices.choose("auto", points=10**6).type == "cuda"
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert devices.choose("auto", points=10**6).type == "cpu"
