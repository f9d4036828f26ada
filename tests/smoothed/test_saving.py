import errno
import gzip
import io
import json
import os
import time
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays as array_of
from scipy.special import ndtr

import kit
from kit.errors import ArgumentError, DataError, LimitError
from kit.smoothed import Dataset, fit, loading, plain_recipe, saving
from kit.smoothed.fitting import ALL_METHODS, STOCHASTIC

DATA = Dataset(
    ["β", "=k"], [[0.1, 1e-300], [1 / 3, 7]], [0, 10**15], [3, 10**15], ranges={"β": (0, 1)}
)


def contents(data):
    arrays = data.points, data.successes, data.runs
    return data.names, dict(data.ranges), *(array.tolist() for array in arrays)


def as_bytes(data):
    return saving.npz_bytes(data, {"kind": "dataset"}, {})


def rewritten(path, header=(), **arrays):
    """Change a saved file, and leave its checksums right."""
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    members["header.json"] = json.dumps(json.loads(members["header.json"]) | dict(header))
    for name, array in arrays.items():
        np.save(stream := io.BytesIO(), array)
        members[f"{name}.npy"] = stream.getvalue()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members.items():
            new.writestr(name, content)
    return path


@pytest.fixture
def saved(tmp_path):
    kit.save(DATA, path := tmp_path / "data.npz")
    return path


@pytest.fixture(scope="module", params=ALL_METHODS)
def surface(request):
    rng = np.random.default_rng(1)
    x = rng.uniform([0, 10], [1, 30], size=(30, 2))
    successes = rng.binomial(20, ndtr(2 * x[:, 0] - x[:, 1] / 20))
    data = Dataset(["a", "b"], x, successes, 20, ranges={"a": (0, 1), "b": (10, 30)})
    if request.param == "plain":
        return plain_recipe(data, epochs=2, rng=1)
    epochs = 20 if request.param in STOCHASTIC else None
    return fit(data, method=request.param, epochs=epochs, rng=1)


def test_a_data_set_comes_back_whole(saved):
    assert contents(kit.load(saved)) == contents(DATA)
    (packed := saved.with_name("DATA.NPZ.gz")).write_bytes(gzip.compress(saved.read_bytes()))
    assert contents(kit.load(packed)) == contents(DATA)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3, unique=True), st.data())
def test_any_names_and_numbers_come_back(names, draws):
    finite = st.floats(allow_nan=False, allow_infinity=False)
    data = Dataset(
        names, draws.draw(array_of(float, (3, len(names)), elements=finite)), [0, 1, 2], 2
    )
    assert contents(loading.read(as_bytes(data))) == contents(data)


def test_numpy_alone_can_open_it(saved):
    with np.load(saved, allow_pickle=False) as file:
        assert json.loads(file["header.json"])["names"] == ["β", "=k"]
        assert file["successes"].tolist() == [0, 10**15]
        assert file["ranges"].tolist() == [[0, 1], [1e-300, 7]]


def test_a_surface_comes_back_whole(surface, tmp_path):
    surface.save(path := tmp_path / "surface.npz")
    back, x = kit.load(path), [[0, 10], [0.4, 17], [1, 30]]
    assert (back.method, back.history) == (surface.method, surface.history)
    assert contents(back.data) == contents(surface.data)
    assert np.array(back.latent(x)) == pytest.approx(np.array(surface.latent(x)), rel=1e-9)
    kit.save(back, path)  # the same bytes, or this would be refused
    with pytest.raises(ArgumentError, match=r"with \.npz"):
        surface.save(tmp_path / "surface.csv")


def test_a_surface_with_unusable_arrays_is_refused(surface, tmp_path):
    arrays = {f"posterior/{name}": array for name, array in surface.posterior.arrays().items()}
    for header, changes, message in [
        ({"arrays": ["points", "successes", "runs", "ranges", "history"]}, {}, "damaged"),
        ({}, {name: array * np.nan for name, array in arrays.items()}, "damaged"),
        ({"method": "forest"}, {}, "'forest'.*Upgrade"),
    ]:
        surface.save(path := tmp_path / "surface.npz", overwrite=True)
        with pytest.raises(DataError, match=message):
            kit.load(rewritten(path, header, **changes))


@pytest.mark.parametrize("surface", [*STOCHASTIC, "plain"], indirect=True)
def test_each_array_of_a_stochastic_learner_is_needed_and_checked(surface, tmp_path):
    arrays = {f"posterior/{name}": array for name, array in surface.posterior.arrays().items()}
    listed = ["points", "successes", "runs", "ranges", "history", *arrays]
    for name in arrays:
        changes = [({"arrays": [other for other in listed if other != name]}, {})]
        changes += [({}, {name: np.ones((200_000, 2))}), ({}, {name: arrays[name] * np.nan})]
        if name.endswith("overdispersion"):
            changes.append(({}, {name: np.array(-0.5)}))
        for header, changed in changes:
            surface.save(path := tmp_path / "surface.npz", overwrite=True)
            with pytest.raises(DataError, match="damaged"):
                kit.load(rewritten(path, header, **changed))


@pytest.mark.parametrize("name", ["data.npz", "data.csv"])
def test_saving_twice_is_harmless_and_other_work_is_kept(name, tmp_path, monkeypatch):
    DATA.save(path := tmp_path / name)
    monkeypatch.setattr(time, "time", lambda: 2e9)
    DATA.save(path)
    with pytest.raises(DataError, match=r"already exists.*overwrite=True"):
        (DATA + DATA).save(path)
    assert len(kit.load(path)) == 2
    kit.save(DATA + DATA, path, overwrite=True)
    assert len(kit.load(path)) == 4


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(DataError, match="No space left"):
        (DATA + DATA).save(saved, overwrite=True)
    assert [contents(kit.load(file)) for file in saved.parent.iterdir()] == [contents(DATA)]


def test_a_file_cut_short_anywhere_is_refused():
    content = as_bytes(DATA)
    for size in range(len(content)):
        with pytest.raises(DataError, match="cut short"):
            loading.read(content[:size])


def test_no_changed_byte_changes_the_data_unnoticed():
    content, rng = as_bytes(DATA), np.random.default_rng(1)
    for place in range(len(content)):
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            back = loading.read(bytes(damaged))
        except kit.KitError:
            continue
        assert contents(back) == contents(DATA)  # the byte was a date or the like


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"version": 3, "arrays": None}, {}, "version 3.*Upgrade"),
        ({"version": "one"}, {}, "damaged"),
        ({"steps": [[0, "sideways", 1]]}, {}, "damaged"),
        ({"steps": [[1, "floor", 0]]}, {}, "damaged"),
        ({"format": "other"}, {}, "another format"),
        ({"kind": "plot"}, {}, "neither a data set"),
        ({"names": ["a"]}, {}, "damaged"),
        ({}, {"runs": np.array([3, {}], dtype=object)}, "other than numbers"),
        ({}, {"runs": np.array([3, 3])}, "successes in 3 runs"),
    ],
)
def test_a_file_that_is_not_as_the_kit_wrote_it(saved, header, arrays, message):
    with pytest.raises(DataError, match=rf"data\.npz: .*{message}"):
        kit.load(rewritten(saved, header, **arrays))


def test_a_mutated_member_with_a_right_checksum_gives_a_result_or_a_kit_error():
    rng, loaded = np.random.default_rng(1), 0
    with zipfile.ZipFile(io.BytesIO(as_bytes(DATA))) as file:
        members = {name: file.read(name) for name in file.namelist()}
    for _ in range(400):
        name = rng.choice(list(members))
        mutant = bytearray(members[name])
        mutant[rng.integers(min(len(mutant), 150))] = rng.choice(list(b"'\"([{,:-9 \n\\\xffLU"))
        with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
            for member, held in (members | {name: mutant}).items():
                file.writestr(member, held)
        with suppress(kit.KitError):
            loaded += len(loading.read(content.getvalue())) == 2
    assert 0 < loaded < 400


def test_numpys_own_files_are_told_apart(tmp_path):
    np.savez(path := tmp_path / "mine.npz", points=[1, 2])
    with pytest.raises(DataError, match="not one that the kit saved"):
        kit.load(path)


def test_the_limit_holds_for_saving_loading_and_unpacking(saved, monkeypatch):
    monkeypatch.setattr(saving, "MAX_BYTES", 1000)
    with pytest.raises(LimitError, match="1,000 bytes"):
        kit.load(saved)
    with pytest.raises(LimitError, match="1,000 bytes"):
        DATA.save(saved.with_name("more.npz"))
    monkeypatch.setattr(saving, "MAX_BYTES", 10_000)
    assert rewritten(saved, points=np.zeros((10_000, 2))).stat().st_size < 10_000
    with pytest.raises(LimitError, match="10,000 bytes"):
        kit.load(saved)


def test_mistaken_calls_are_explained(saved):
    with pytest.raises(ArgumentError, match=r"\.npz, or with \.csv"):
        DATA.save(saved.with_suffix(".pkl"))
    with pytest.raises(ArgumentError, match="file name"):
        DATA.save(None)
    with pytest.raises(ArgumentError, match="no values to set"):
        kit.load(saved, parameters={"β": 1})
