"""One command, applied to many states at once.

Most of a typical update is about bits: it sets `s'=3`, or adds 1 to a counter that the guard keeps
in range. One mask and one sum make those parts. Only what is left is evaluated as an expression.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.errors import ModelError
from kit.expr import Apply, Name, Node, Number, Truth
from kit.formats.prism.grammar import Command
from kit.formats.prism.model import Model
from kit.formats.prism.packing import Field, Keys, PackedStates, VariableValues, stored_function_of
from kit.formats.prism.table import ROUNDING
from kit.formats.prism.weights import Floats

Places = NDArray[np.intp]


class Moves(NamedTuple):
    sources: Places  # positions among the states that were asked about
    targets: Keys
    weights: NDArray[Any]

    def only(self, chosen: Places) -> "Moves":
        return Moves(self.sources[chosen], self.targets.take(chosen, axis=1), self.weights[chosen])


class CompiledCommand:
    def __init__(self, command: Command, model: Model, arithmetic: Floats) -> None:
        self.command, self.model, self.arithmetic = command, model, arithmetic
        packing, keep, put = model.packing, [], []
        bounds, self.updates = packing.bounds(command.guard)[0] or {}, []
        for b, branch in enumerate(command.branches):
            cleared, codes = {}, {}
            for name, value in zip(branch.names, branch.values, strict=True):
                field = packing.fields[name]
                code = _step(name, value, field, bounds.get(name, (0, field.span)))
                if code is None:
                    cleared[name] = field.mask
                if isinstance(value, Number | Truth):
                    code = packing.code(name, value.value)
                if code is None:
                    self.updates.append((b, name, field, stored_function_of(value)))
                else:
                    codes[name] = code
            keep.append(packing.pack(cleared))
            put.append(packing.pack(codes))
        self.keep, self.put = ~np.array(keep).T[:, :, None], np.array(put).T[:, :, None]

        trees = [branch.weight for branch in command.branches]
        fixed = [arithmetic.constant(tree) for tree in trees]
        self.weights: NDArray = np.array([[k or 0] for k in fixed], dtype=arithmetic.DTYPE)
        self.varying = [
            (b, arithmetic.function(trees[b])) for b, k in enumerate(fixed) if k is None
        ]
        self.plain = not self.varying and self._sound(self.weights).all()
        self.zeros = bool(self.varying) or not self.weights.all()

    def _sound(self, weights: NDArray) -> NDArray[np.bool_]:
        p = self.arithmetic.floats(weights)
        total = p.sum(axis=0)
        sound = abs(total - 1) <= ROUNDING if self.model.discrete else total < np.inf
        return (sound | self.arithmetic.open(total)) & ~(p < 0).any(axis=0)

    def apply(self, states: Keys, sources: Places, so_far: Moves | None, strict: bool) -> Moves:
        """Each branch's move from `sources`, on top of what other modules have done `so_far`.

        A move that breaks a rule is an error if `strict`, and is otherwise left out.
        """
        values = VariableValues(self.model.packing, keys := states.take(sources, axis=1))
        targets = (keys if so_far is None else so_far.targets)[:, None] & self.keep
        targets += self.put
        weights = np.empty((len(self.weights), len(sources)), self.weights.dtype)
        weights[:] = self.weights
        for b, weigh in self.varying:
            weights[b] = weigh(values)
        zeros = self.zeros
        if not self.plain and not (sound := self._sound(weights)).all():
            if strict:
                raise self._bad_weights(keys, weights, int(sound.argmin()))
            weights[:, ~sound], zeros = 0, True

        for b, name, field, compute in self.updates:
            value = compute(values) - field.low if field.low else compute(values)
            code = value.astype(np.int64)
            if not field.boolean:
                wrong = (code.view(np.uint64) > field.span) | (code != value)
                if np.count_nonzero(wrong):
                    wrong = wrong & (weights[b] != 0)  # an impossible branch may say anything
                    if strict and wrong.any():
                        raise self._bad_update(keys, name, value + field.low, wrong)
                    weights[b, wrong], zeros = 0, True
            targets[field.word, b] += code << field.shift

        if so_far is not None:
            weights = self.arithmetic.times(weights, so_far.weights)
        if len(weights) > 1:
            sources = sources[None].repeat(len(weights), axis=0).ravel()
        moves = Moves(sources, targets.reshape(len(keys), -1), weights.ravel())
        return moves.only(moves.weights.nonzero()[0]) if zeros else moves

    def _fault(self, keys: Keys, i: int, cause: str) -> ModelError:
        state = PackedStates(self.model.packing, keys)[i]
        return ModelError(f"{self.model.quote(self.command)}: in the state {state!r}, {cause}")

    def _bad_weights(self, keys: Keys, weights: NDArray, i: int) -> ModelError:
        p = self.arithmetic.floats(weights[:, i])
        what = "probability" if self.model.discrete else "rate"
        for wrong in p[(p < 0) | ~(np.isfinite(p) | self.arithmetic.open(p))]:
            return self._fault(keys, i, f"a {what} is {wrong:.12g}. Make it a number, 0 or more.")
        return self._fault(
            keys,
            i,
            f"the probabilities sum to {p.sum():.12g}, not 1. Correct them; `+` separates "
            "the branches, and `&` joins the updates of one.",
        )

    def _bad_update(self, keys: Keys, name: str, values: Any, wrong: NDArray) -> ModelError:
        value, field = (
            np.broadcast_to(values, len(wrong))[wrong][0],
            self.model.packing.fields[name],
        )
        cause = f"outside {field}. Widen the range, or tighten the guard."
        if field.low <= value <= field.high:
            cause = "which is not a whole number. Round it with floor()."
        return self._fault(keys, int(wrong.argmax()), f"{name} would become {value:.12g}, {cause}")


def _step(name: str, value: Node, field: Field, bounds: tuple[int, int]) -> int | None:
    """The k of an update `x'=x+k` that cannot leave the range, for an x within the bounds."""
    match value:
        case Name(same) if same == name:
            return 0
        case Apply("+" | "-" as sign, (Name(same), Number(k))) if same == name and k.is_integer():
            step = int(k if sign == "+" else -k)
            return step if bounds[0] + step >= 0 and bounds[1] + step <= field.span else None
    return None
