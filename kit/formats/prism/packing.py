"""States as integers. Each variable has a few bits of a word, and a state is one word or several.

An array of n states, called `keys`, has the shape (words, n).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kit.expr import Apply, Flag, Name, Node, Number, Truth
from kit.expr.evaluation import Function, as_function
from kit.expr.operators import MIRRORED
from kit.expr.rounding import Rounding
from kit.expr.tree import operands

BITS = 63  # of each word
INTEGERS = -(2.0**31), 2.0**31 - 1  # the range of an `int`
RELATIONS = {"==", "<", "<=", ">", ">="}
ROUNDING = Rounding(whole=lambda _variable: True)

Keys: TypeAlias = NDArray[np.int64]
Bounds = dict[str, tuple[int, int]]


class Field(NamedTuple):
    """Where a variable is kept. The bits hold its value minus `low`."""

    word: int
    shift: int
    mask: int
    low: int
    high: int
    boolean: bool

    @property
    def span(self) -> int:
        return self.high - self.low

    @property
    def unbounded(self) -> bool:
        """Whether it was declared `int`, with no range."""
        return (self.low, self.high) == INTEGERS

    def within(self, keys: Keys, least: int, most: int) -> NDArray[np.bool_]:
        """Whether the code lies between two others. This needs no unpacking."""
        bits = keys[self.word] & (self.mask << self.shift)
        if least:
            bits -= least << self.shift
        return bits.view(np.uint64) <= (most - least) << self.shift

    def read(self, keys: Keys) -> NDArray[Any]:
        if self.boolean:
            return (keys[self.word] & (1 << self.shift)).astype(bool)
        values = ((keys[self.word] >> self.shift) & self.mask).astype(float)
        return values + self.low if self.low else values

    def __str__(self) -> str:
        return f"its range [{self.low}..{self.high}]"


class Packing:
    def __init__(self, ranges: Mapping[str, tuple[int, int] | None]) -> None:
        self.fields: dict[str, Field] = {}
        word = shift = 0
        for name, ends in ranges.items():
            low, high = ends or (0, 1)
            if shift + (bits := (high - low).bit_length()) > BITS:
                word, shift = word + 1, 0
            self.fields[name] = Field(word, shift, (1 << bits) - 1, low, high, ends is None)
            shift += bits
        self.words, self.bits = word + 1, BITS * word + shift

    def codes(self, keys: Keys) -> NDArray[np.int64]:
        """The bits of each variable, of shape (variables, n)."""
        word, shift, mask = np.array([field[:3] for field in self.fields.values()]).T
        return (keys[word] >> shift[:, None]) & mask[:, None]

    def pack(self, codes: Mapping[str, int]) -> list[int]:
        words = [0] * self.words
        for name, code in codes.items():
            words[self.fields[name].word] += code << self.fields[name].shift
        return words

    def bounds(self, condition: Node) -> tuple[Bounds | None, list[Node]]:
        """Split `x=1 & !b & y>2 & x<y` into each variable's least and most code, and the rest.

        There are no bounds if it can never hold.
        """
        found: Bounds = {}
        rest = []
        for part in operands(condition, "&"):
            match part:
                case Truth(True):
                    continue
                case Truth(False):
                    return None, []
                case Flag(name) | Apply("!", (Flag(name),)):
                    relation, value = "==", float(isinstance(part, Flag))
                case Apply(relation, (Name(name), Number(value) | Truth(value))) if (
                    relation in RELATIONS and math.isfinite(value)
                ):
                    pass
                case Apply(relation, (Number(value), Name(name))) if (
                    relation in RELATIONS and math.isfinite(value)
                ):
                    relation = MIRRORED[relation]
                case _:
                    rest.append(part)
                    continue
            field = self.fields[name]
            least, most = found.get(name, (0, field.span))
            down, up = math.floor(value) - field.low, math.ceil(value) - field.low
            if "<" not in relation:
                least = max(least, down + 1 if relation == ">" else up)
            if ">" not in relation:
                most = min(most, up - 1 if relation == "<" else down)
            if least > most:
                return None, []
            found[name] = least, most
        return found, rest

    def code(self, name: str, value: float) -> int | None:
        field = self.fields[name]
        return (
            int(value) - field.low if field.low <= value <= field.high and value % 1 == 0 else None
        )


class VariableValues(dict[str, Any]):
    """The variables' values in some states. Each is unpacked when an expression first needs it."""

    def __init__(self, packing: Packing, keys: Keys) -> None:
        self.fields, self.keys_ = packing.fields, keys

    def __missing__(self, name: str) -> NDArray[Any]:
        self[name] = values = self.fields[name].read(self.keys_)
        return values


def function_of(tree: Node) -> Function:
    """An expression in the variables, as a function of their `VariableValues`."""
    return as_function(ROUNDING.guarded(tree))


def stored_function_of(tree: Node) -> Function:
    """The same for a value that a variable or a formula holds."""
    return as_function(ROUNDING.stored(tree))


def flat(keys: Keys) -> NDArray[Any]:
    """Each state as one value that can be sorted and hashed: an integer, or else bytes."""
    return keys[0] if len(keys) == 1 else keys.T.copy().view(f"V{8 * len(keys)}")[:, 0]


class Valuation(tuple):
    """A state: a tuple of its variables' values, which prints with their names."""

    names: Sequence[str]

    def __str__(self) -> str:
        return ", ".join(f"{n}={str(v).lower()}" for n, v in zip(self.names, self, strict=True))

    def __repr__(self) -> str:
        return f"({self})"


class PackedStates(Sequence[Valuation]):
    """A model's states, which are unpacked only when they are looked at.

    One is found by its tuple, by a dictionary such as {"s": 0, "d": 1}, or by its only value.
    """

    def __init__(self, packing: Packing, keys: Keys) -> None:
        self.packing, self.keys, self.names = packing, keys, tuple(packing.fields)

    def __len__(self) -> int:
        return self.keys.shape[1]

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(PackedStates(self.packing, self.keys[:, place]))
        return self._unpack(self.keys[:, place].tolist())

    def __iter__(self) -> Iterator[Valuation]:
        for start in range(0, len(self), 4096):
            yield from map(self._unpack, self.keys[:, start : start + 4096].T.tolist())

    def _unpack(self, words: list[int]) -> Valuation:
        state = Valuation(
            bool(words[word] >> shift & 1) if boolean else (words[word] >> shift & mask) + low
            for word, shift, mask, low, _, boolean in self.packing.fields.values()
        )
        state.names = self.names
        return state

    def __contains__(self, state: object) -> bool:
        return self._find(state) is not None

    def index(self, state: Any, *_range: Any) -> int:
        if (place := self._find(state)) is None:
            raise ValueError(state)
        return place

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return dict(zip(flat(self.keys).tolist(), range(len(self)), strict=True))

    def numbers(self, keys: Keys) -> NDArray[np.intp]:
        return np.array([self._numbers[key] for key in flat(keys).tolist()], dtype=np.intp)

    def _find(self, state: Any) -> int | None:
        try:
            if not isinstance(state, Mapping):
                values = state if isinstance(state, tuple) else [state]
                state = dict(zip(self.names, values, strict=True))
            codes: Any = {name: self.packing.code(name, value) for name, value in state.items()}
            key = flat(np.array([self.packing.pack(codes)]).T).item(0)
        except (KeyError, TypeError, ValueError):
            return None
        return self._numbers.get(key) if len(state) == len(self.names) else None

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:8]))}{', …' * (len(self) > 8)}]"
