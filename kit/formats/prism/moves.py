"""The moves out of many states at once.

Most of a typical guard is about bits: it demands `s=2`, or `x<9`. One comparison tries the
equalities of every guard in every state, and a bound is tried once for all the guards that share
it. Only what is left over is evaluated as an expression.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError
from kit.expr.evaluation import Function
from kit.expr.grammar import joined
from kit.formats.prism.model import Model
from kit.formats.prism.packing import Keys, VariableValues, function_of
from kit.formats.prism.rule import CompiledCommand, Moves, Places
from kit.formats.prism.weights import Floats

MAX_AT_ONCE = 30_000_000  # moves
FEW = 64  # combinations of the branches that share an action; so few are paired up beforehand

Bound = tuple[str, int, int]  # a variable, and its least and most code


class Option(NamedTuple):
    """A command, or several that move together, with what their guards ask besides equalities."""

    action: str
    module: int
    rules: tuple[CompiledCommand, ...]
    bounds: list[Bound]
    rest: Function | None

    def apply(self, keys: Keys, places: Places, so_far: Moves | None, strict: bool) -> Moves:
        for rule in self.rules:
            moves = so_far = rule.apply(keys, places, so_far, strict)
            places = moves.sources
        return moves


Enabled = list[tuple[Option, Places]]  # one module's options, and the states that enable each


class CompiledCommands:
    """All the commands of a model."""

    def __init__(self, model: Model, arithmetic: Floats) -> None:
        self.model, self.arithmetic, packing = model, arithmetic, model.packing
        self.tables = [(table, arithmetic.constants(table.weights)) for table in model.tables]
        self.partners: dict[str, int] = {}
        self.options: list[Option] = []
        self.rows: dict[str, slice] = {}  # where each action's options are
        masks, wanted = [], []
        for action, module, rules in self._groups():
            bounds, rest = packing.bounds(joined("&", [rule.command.guard for rule in rules]))
            self.partners[action] = module + 1
            if bounds is not None:
                codes = {name: least for name, (least, most) in bounds.items() if least == most}
                masks.append(packing.pack({name: packing.fields[name].mask for name in codes}))
                wanted.append(packing.pack(codes))
                loose = [(name, *ends) for name, ends in bounds.items() if name not in codes]
                test = function_of(joined("&", rest)) if rest else None
                self.options.append(Option(action, module, rules, loose, test))
                first = self.rows[action].start if action in self.rows else len(masks) - 1
                self.rows[action] = slice(first, len(masks))
        masks_, wanted_ = (
            np.array(x, np.int64).reshape(-1, packing.words).T for x in (masks, wanted)
        )
        self.tests = [(m[:, None], w[:, None]) for m, w in zip(masks_, wanted_, strict=True)]
        self.batch = max(2**19 // max(len(masks), 16), 1)  # states; the comparison fits a cache

    def _groups(self) -> Iterator[tuple[str, int, tuple[CompiledCommand, ...]]]:
        """The rules of each option, after its action and its module's place among the partners."""
        for action, commands in self.model.actions.items():
            modules = [
                [CompiledCommand(c, self.model, self.arithmetic) for c in own] for own in commands
            ]
            if math.prod(sum(len(rule.weights) for rule in own) for own in modules) <= FEW:
                yield from ((action, 0, rules) for rules in product(*modules))
            else:
                yield from ((action, m, (rule,)) for m, own in enumerate(modules) for rule in own)

    def enabled(self, keys: Keys, only: str | None = None) -> Iterator[list[Enabled]]:
        """The options of each action that every one of its modules offers, in some state."""
        rows = slice(0, None) if only is None else self.rows.get(only, slice(0, 0))
        hits: Any = None
        for word, (masks, wanted) in zip(keys, self.tests, strict=True):
            if hits is None:
                hits = word & masks[rows] == wanted[rows]
            elif masks[rows].any():
                hits &= word & masks[rows] == wanted[rows]
        offers: dict[str, dict[int, Enabled]] = defaultdict(lambda: defaultdict(list))
        packing, within = self.model.packing, dict[Bound, NDArray[np.bool_]]()
        for k in hits.any(axis=1).nonzero()[0].tolist():
            option, hit = self.options[rows.start + k], hits[k]
            for bound in option.bounds:
                if bound not in within:
                    within[bound] = packing.fields[bound[0]].within(keys, *bound[1:])
                hit &= within[bound]
            places = hit.nonzero()[0]
            if option.rest and len(places):
                places = places[option.rest(VariableValues(packing, keys.take(places, axis=1)))]
            if len(places):
                offers[option.action][option.module].append((option, places))
        for action, modules in offers.items():
            if len(modules) == self.partners[action]:
                yield list(modules.values())

    def moves(self, keys: Keys, *, strict: bool = True, only: str | None = None) -> Moves:
        found: list[Moves] = []
        for modules in self.enabled(keys, only):
            found += self._together(keys, modules, strict)
        for table, weights in () if only else self.tables:
            sources, targets, taken = table.moves(keys)
            found.append(Moves(sources, targets, weights[taken]))
        return _joined(found) if found else self._none()

    def choices(self, keys: Keys, only: str | None = None) -> NDArray[np.float64]:
        """In each state, the number of commands, or sets of them, that could move."""
        total = np.zeros(keys.shape[1])
        for modules in self.enabled(keys, only):
            total += _ways(modules, keys.shape[1])
        for table, _ in () if only else self.tables:
            total += table.enabled(keys)
        return total

    def _together(self, keys: Keys, modules: list[Enabled], strict: bool) -> list[Moves]:
        """Every way to choose a command from each module, and a branch from each command."""
        first, *others = modules
        if others:
            ready = _ways(modules, keys.shape[1]) > 0
            first = [(option, kept) for option, at in first if len(kept := at[ready[at]])]
        found = [option.apply(keys, places, None, strict) for option, places in first]
        for module in others if found else ():
            so_far, found, size = _joined(found) if found else self._none(), [], 0
            for option, places in module:
                (rule,), offered = option.rules, np.zeros(keys.shape[1], dtype=bool)
                offered[places] = True
                some = so_far.only(offered[so_far.sources].nonzero()[0])
                if (size := size + len(some.sources) * len(rule.weights)) > MAX_AT_ONCE:
                    raise LimitError(
                        f"{self.model.quote(rule.command)}: the modules that move together have "
                        f"over {MAX_AT_ONCE:,} ways to do so. Use fewer of them."
                    )
                if len(some.sources):
                    found.append(rule.apply(keys, some.sources, some, strict))
        return found

    def _none(self) -> Moves:
        nowhere = np.zeros((self.model.packing.words, 0), dtype=np.int64)
        return Moves(nowhere[0], nowhere, np.zeros(0, dtype=self.arithmetic.DTYPE))


def _ways(modules: list[Enabled], states: int) -> NDArray[np.float64]:
    """In each state, the number of ways to choose one enabled command from each module."""
    ways: Any = 1.0
    for module in modules:
        ways = ways * np.bincount(np.concatenate([places for _, places in module]), None, states)
    return ways


def _joined(found: list[Moves]) -> Moves:
    if len(found) == 1:
        return found[0]
    sources, targets, weights = zip(*found, strict=True)
    return Moves(np.concatenate(sources), np.concatenate(targets, axis=1), np.concatenate(weights))
