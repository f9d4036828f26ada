"""The saved form of a data set or a surface, which docs/files.md sets out.

It is a zip of NumPy arrays and one JSON header. It holds numbers and names and nothing that runs.
Every version that has ever been written must still be read here.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from tokenize import TokenError
from typing import Any

import numpy as np

from kit.errors import DataError, KitError, LimitError
from kit.smoothed.dataset import Dataset
from kit.smoothed.ranges import JUMPS, Range
from kit.smoothed.surface import Surface, as_learned, learner

FORMAT, VERSION = "uncertainty-kit", 2
HEADER, POSTERIOR = "header.json", "posterior/"
MAX_BYTES, MAX_HEADER = 1_000_000_000, 5_000_000

# What zipfile, json, numpy and torch raise on input that is not what it claims to be.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError, TokenError),
    *(ArithmeticError, LookupError, RuntimeError, TypeError, ValueError),
)


def write(thing: Dataset | Surface) -> bytes:
    """The same thing always gives the same bytes, so saving it again is seen to be harmless."""
    data = thing.data if isinstance(thing, Surface) else thing
    header = {"format": FORMAT, "version": VERSION, "kind": "dataset", "names": data.names}
    arrays: dict[str, Any] = {"points": data.points, "successes": data.successes, "runs": data.runs}
    arrays["ranges"] = np.array([data.ranges[name] for name in data.names])
    header["steps"] = [(side.step, side.jumps, side.scale) for side in data.ranges.values()]
    if isinstance(thing, Surface):
        header |= {"kind": "surface", "method": thing.method}
        arrays["history"] = np.array(thing.history, dtype=float)
        arrays |= {POSTERIOR + name: array for name, array in thing.posterior.arrays().items()}
    header["arrays"] = sorted(arrays)

    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(_undated(HEADER), json.dumps(header, indent=1))
        for name in sorted(arrays):
            _require_small(content.tell() + np.asarray(arrays[name]).nbytes)
            with archive.open(_undated(f"{name}.npy"), "w") as member:
                np.save(member, np.asarray(arrays[name], order="C"), allow_pickle=False)
    _require_small(content.tell())
    return content.getvalue()


def read(content: bytes) -> Dataset | Surface:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _require_small(sum(member.file_size for member in archive.infolist()))
            header = _header(archive)
            arrays = {name: _array(_member(archive, f"{name}.npy")) for name in {*header["arrays"]}}
        _require_small(sum(8 * array.size for array in arrays.values() if array.itemsize < 4))
        if header["version"] == 1:
            header, arrays = _from_version_1(header, arrays)
        names = header["names"]
        sides = zip(arrays["ranges"].tolist(), header["steps"], strict=True)
        ranges = dict(zip(names, (_range(*ends, *steps) for ends, steps in sides), strict=True))
        data = Dataset(names, arrays["points"], arrays["successes"], arrays["runs"], ranges)
        return data if header["kind"] == "dataset" else _surface(data, header["method"], arrays)
    except DAMAGE as error:
        raise DataError(
            "the file is damaged, cut short, or not one that the kit saved "
            f"({error!s:.100}). Copy or save it again."
        ) from None


def _from_version_1(
    header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """It had no whole numbers, and its learners worked out their `spans` from the ranges."""
    low, high = arrays["ranges"].T
    header = header | {"steps": [(0, "none", 1)] * len(low)}
    if header.get("method") == "plain":
        return header, arrays
    width = np.where(high > low, high - low, abs(high) + (high == 0))
    c = np.divide(width, low, out=np.full(len(low), 100.0), where=low > 0).clip(1e-6, 1e12)
    return header, arrays | {f"{POSTERIOR}spans": np.column_stack([low, width, c])}


def _range(low: float, high: float, step: Any, jumps: Any, scale: Any) -> Range:
    whole = isinstance(step, int) and isinstance(scale, int)
    if not whole or step < 0 or scale < 1 or jumps not in JUMPS:
        raise ValueError("its header describes a range wrongly")
    return Range(low, high, step, jumps, scale)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the size that was declared, and so checked against the limit."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed in an unusual way")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if archive.getinfo(HEADER).file_size > MAX_HEADER:
        raise ValueError("its header is far too long")
    header = json.loads(_member(archive, HEADER))
    if header["format"] != FORMAT or header["version"] < 1:
        raise ValueError("its header is of another format")
    if header["version"] > VERSION:
        raise DataError(
            f"the file is in version {header['version']} of the format, and this kit reads up to "
            f"version {VERSION}. Upgrade uncertainty-kit to open it."
        )
    if header["kind"] not in ("dataset", "surface"):
        raise ValueError("it holds neither a data set nor a surface")
    return header


def _array(content: bytes) -> np.ndarray:
    """Unlike `np.load`, this sets no memory aside for a shape that the bytes cannot fill."""
    np.lib.format.read_magic(stream := io.BytesIO(content))
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError("an array holds something other than numbers")
    flat = np.frombuffer(content, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
    return flat.reshape(shape, order="F" if by_columns else "C")


def _surface(data: Dataset, method: str, arrays: Mapping[str, np.ndarray]) -> Surface:
    try:
        restore = learner(method).restore
    except KitError:
        raise DataError(
            f"the surface was fitted by {method!r:.40}, a method that this kit does not have. "
            "Upgrade uncertainty-kit to open it."
        ) from None
    import torch

    own = {k.removeprefix(POSTERIOR): v for k, v in arrays.items() if k.startswith(POSTERIOR)}
    posterior = restore(as_learned(data), own, torch.device("cpu"))
    if not np.isfinite(posterior.latent(data.points[:2].copy())).all():
        raise ValueError("its predictions are not numbers")
    return Surface(data, method, "cpu", posterior, tuple(map(float, arrays["history"])))


def _undated(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.create_system, member.external_attr = 3, 0o644 << 16  # as on Unix, wherever it is made
    return member


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(
            f"The arrays come to more than the limit of {MAX_BYTES:,} bytes. "
            "Split the data set into several."
        )
