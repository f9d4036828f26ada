"""A few machine instructions that the compiled loops need, and numba has no names for."""

from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils


def _can_cache() -> bool:
    """Whether numba has anywhere to write. An installation and a home may both be read-only."""
    try:
        njit(cache=True)(_can_cache)  # this only looks for a folder, and compiles nothing
    except RuntimeError:
        return False
    return True


CACHE = _can_cache()


@extending.intrinsic
def call(_typing: Any, where: Any, arguments: Any) -> Any:
    """Call the function at an address. Nothing is compiled again for it."""

    def write(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        given = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.IntType(64), [value.type for value in given])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

    return types.int64(where, arguments), write


@extending.intrinsic
def offset(_typing: Any, pointer: Any, index: Any) -> Any:
    """A pointer to `pointer[index]`."""

    def write(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return pointer(pointer, index), write


@extending.intrinsic
def pointer(_typing: Any, where: Any) -> Any:
    """The floats at an address. They are quicker to index than an array."""

    def write(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(where), write


@extending.intrinsic
def fma(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, by one instruction where the processor has it."""

    def write(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        function = builder.module.declare_intrinsic("llvm.fmuladd", [ir.DoubleType()], kind)
        return builder.call(function, values)

    return types.float64(a, b, c), write
