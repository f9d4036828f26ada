"""Compiling generated code, and keeping the machine code for the next time.

numba can cache only functions that live in a file, so each is saved, under the hash of its
source, in a folder private to the user.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from kit.writing import cache_folder, make_private

PLAIN = """\
def generated(w, lanes, bytecode):
    stopped = 0
    {body}
    return stopped
"""

# There is no `fastmath`. It would drop the checks for NaN, and let a run depend on its lane.
# Nothing imports `numba.types`. It swaps itself for another module as it loads, so of two threads
# that start at once, as a Dask worker's do, the second can get the empty one.
HEADER = """\
import math

import numpy as np
from numba import cfunc, extending
from numba.core.types import CPointer, float64, int64


@extending.intrinsic
def pick(typing, condition, a, b):
    return a(condition, a, a), lambda context, builder, signature, values: builder.select(*values)


@cfunc(int64(CPointer(float64), int64, CPointer(int64)), error_model="numpy", cache=True)
"""


def address(lines: Sequence[str]) -> int:
    """Where to `call` a function of `(w, lanes, bytecode)` whose body is `lines`."""
    return int(_load((HEADER + PLAIN).format(body="\n    ".join(lines))).generated.address)


def function(lines: Sequence[str]) -> Any:
    """The same function, not compiled. It lacks `pick`, `math` and `np` until they are supplied."""
    return _load(PLAIN.format(body="\n    ".join(lines))).generated


@cache
def _load(text: str) -> Any:
    name = "kit_step_" + hashlib.sha256(text.encode()).hexdigest()[:32]
    path = _folder() / f"{name}.py"
    if not path.exists() or path.read_bytes() != text.encode():
        # Another kernel may be reading the file, so it must appear whole or not at all.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(text.encode())
        os.replace(partial.name, path)
    spec = spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)  # numba's cache finds it by name
    spec.loader.exec_module(module)
    return module


def _folder() -> Path:
    folder = cache_folder()
    try:
        make_private(folder)
    except OSError:  # a read-only home costs the cache, not the simulator
        return Path(_temporary_folder().name)
    return folder


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="uncertainty-kit-")
