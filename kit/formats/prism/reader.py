"""From PRISM text to a chain."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.arguments import read_only
from kit.ctmc.chain import ContinuousChain
from kit.dtmc import MarkovChain
from kit.errors import KitError, LimitError, ModelError
from kit.expr import Node, Number
from kit.expr.tree import operands
from kit.formats.prism import selection, writer
from kit.formats.prism.grammar import Earning
from kit.formats.prism.model import Model
from kit.formats.prism.moves import CompiledCommands
from kit.formats.prism.packing import (
    Keys,
    PackedStates,
    VariableValues,
    function_of,
    stored_function_of,
)
from kit.formats.prism.search import Graph, explore
from kit.formats.prism.weights import Floats, Formulas
from kit.markov import ContinuousSpace, DiscreteSpace
from kit.markov.chain import Chain
from kit.markov.parametric import Parametric, require_rational
from kit.markov.solvers.graph_analysis import Matrix, Vector
from kit.markov.spaces import Reward
from kit.markov.states import Lazy


def read(
    text: str,
    constants: Mapping[str, Any] | None = None,
    parameters: Mapping[str, float] | Iterable[str] | None = None,
) -> MarkovChain | ContinuousChain:
    with suppress(MemoryError):
        return _chain(Model(text, constants, parameters))
    raise LimitError(
        "The model does not fit in this computer's memory. Lower its constants, or narrow its "
        "variables' ranges."
    )


@np.errstate(all="ignore")  # a division by 0 matters only in a move that is made
def _chain(model: Model) -> MarkovChain | ContinuousChain:
    rules = CompiledCommands(model, (Formulas if model.parameters else Floats)(model.packing))
    graph = explore(rules)
    built, n = Built(rules, graph), graph.keys.shape[1]
    parametric = Parametric()
    if model.parameters:
        parametric, graph = _parted(built, graph)
    P = sparse.csr_array((graph.weights, (graph.sources, graph.targets)), (n, n))
    if model.discrete:
        P = _stochastic(P, built.stuck, parametric)

    variables = {
        name: partial(field.read, built.keys) for name, field in model.packing.fields.items()
    }
    variables |= {name: partial(built.evaluate, tree) for name, tree in model.formulas.items()}
    labels = {name: partial(built.evaluate, tree) for name, tree in model.labels.items()}
    parts: Any = {
        "states": built.states,
        "initials": built.initials,
        "labels": ChainMap(Lazy(labels), {"deadlock": built.stuck}),  # type: ignore[arg-type]
        "variables": ChainMap(model.names.values, Lazy(variables)),  # type: ignore[arg-type]
        "rewards": Lazy({name: partial(built.reward, e) for name, e in model.rewards.items()}),
    }
    if model.discrete:
        return MarkovChain.assemble(DiscreteSpace(P, **parts), parametric, model.parameters, built)
    return ContinuousChain.assemble(
        ContinuousSpace(P, **parts), parametric, model.parameters, built
    )


def _stochastic(P: Matrix, stuck: NDArray, parametric: Parametric) -> Matrix:
    """Where several commands are enabled, each is as likely. Where none is, the state stays."""
    totals = P @ np.ones(len(stuck))
    totals[parametric.sources] = 1
    if (off := ~stuck & (abs(totals - 1) > 1e-15)).any():
        P.data /= np.where(off, totals, 1).repeat(np.diff(P.indptr))
    return P + sparse.diags_array(stuck * 1.0, format="csr") if stuck.any() else P


def _parted(built: "Built", graph: Graph) -> tuple[Parametric, Graph]:
    """The transitions that depend on the parameters, and the graph of the others, in floats."""
    formulas = built.rules.arithmetic
    assert isinstance(formulas, Formulas)
    sources, targets, which = built.merged(formulas, built.keys, *graph[2:])
    used, which = np.unique(which, return_inverse=True)
    values = formulas.floats(used)
    distinct = tuple(formulas.distinct[k] for k in used[np.isnan(values)])
    for formula in distinct:
        try:
            require_rational(formula)
        except KitError as error:
            raise type(error)(f"In a transition with a parameter, {error}") from None
    moving, renumbered = np.isnan(values)[which], np.isnan(values).cumsum() - 1
    fixed = sources[~moving], targets[~moving], values[which[~moving]]
    parametric = Parametric(sources[moving], targets[moving], renumbered[which[moving]], distinct)
    return parametric, Graph(graph.keys, graph.initials, *fixed)


class Built:
    """A model with its reachable states. It works out the rest when a property first needs it."""

    def __init__(self, rules: CompiledCommands, graph: Graph) -> None:
        self.model, self.rules, self.keys = rules.model, rules, graph.keys
        self.states = PackedStates(self.model.packing, graph.keys)
        self.initials = np.arange(graph.initials)
        self.stuck = read_only(np.bincount(graph.sources, minlength=len(self.states)) == 0)

    @np.errstate(all="ignore")
    def evaluate(self, tree: Node) -> NDArray[Any]:
        if len(options := operands(tree, "|")) >= selection.MANY:
            found = np.zeros(self.keys.shape[1], dtype=bool)
            for places in self._each(options):
                found[places] = True
        else:
            found = stored_function_of(tree)(VariableValues(self.model.packing, self.keys))
        return np.broadcast_to(found, self.keys.shape[1])

    def _each(self, conditions: list[Node]) -> Iterator[NDArray[np.intp]]:
        return selection.each(self.model.packing, self.keys, conditions)

    def _batches(self, keys: Keys) -> Iterator[tuple[int, Keys]]:
        for start in range(0, keys.shape[1], size := min(self.rules.batch, 2**13)):
            yield start, keys[:, start : start + size]

    @np.errstate(all="ignore")
    def reward(self, earnings: list[Earning]) -> Reward:
        reward = Reward(*np.zeros((2, self.keys.shape[1])))
        by_action = defaultdict(list)
        for item in earnings:
            by_action[item.action].append(item)
        for action, items in by_action.items():
            amounts = np.zeros(self.keys.shape[1])
            for item, places in zip(items, self._each([item.guard for item in items]), strict=True):
                here = VariableValues(self.model.packing, self.keys.take(places, axis=1))
                amounts[places] += function_of(item.amount)(here)
            if action is None:
                reward.staying[:] = amounts
            elif len(earning := amounts.nonzero()[0]):
                taken = self._taken(action, earning)
                reward.moving[earning] += np.where(taken > 0, amounts[earning] * taken, 0)
        return reward

    def _taken(self, action: str, rows: NDArray[np.intp]) -> Vector:
        """The probability or rate with which some states take an action."""
        keys = self.keys.take(rows, axis=1)
        if self.model.discrete:
            return self._choices(keys, action) / self._all_choices[rows].clip(min=1)
        rates: list[NDArray] = []
        for _, batch in self._batches(keys):
            moves = self.rules.moves(batch, only=action)
            weights = self.rules.arithmetic.floats(moves.weights)
            rates.append(np.bincount(moves.sources, weights, batch.shape[1]))
        if np.isnan(found := np.concatenate(rates)).any():
            raise ModelError(
                f"The action [{action}] earns a reward, and its rate has a parameter. "
                "Load the model with constants= in place of parameters=."
            )
        return found

    @cached_property
    def _all_choices(self) -> Vector:
        return self._choices(self.keys)

    def _choices(self, keys: Keys, only: str | None = None) -> Vector:
        return np.concatenate([self.rules.choices(some, only) for _, some in self._batches(keys)])

    def merged(
        self, formulas: Formulas, keys: Keys, sources: NDArray, targets: NDArray, weights: NDArray
    ) -> tuple[NDArray, NDArray, NDArray]:
        """One formula for each pair of states, from the moves out of `keys`."""
        pairs, weights = formulas.summed(sources.astype(np.int64) << 32 | targets, weights)
        sources, targets = pairs >> 32, pairs % 2**32
        if self.model.discrete:
            ways, which = np.unique(self._choices(keys), return_inverse=True)
            divisors = np.array([formulas.place(Number(k)) for k in ways.tolist()])
            weights = formulas.combined("/", weights, divisors[which][sources])
        return sources, targets, weights

    @cached_property
    def _unrounded(self) -> CompiledCommands:
        return CompiledCommands(self.model, Formulas(self.model.packing))

    @np.errstate(all="ignore")
    def formulas(self, rows: NDArray[np.intp]) -> dict[tuple[int, int], Node]:
        """The transitions that leave `rows`, with no rounding."""
        formulas: Any = self._unrounded.arithmetic
        found: dict[tuple[int, int], Node] = {(row, row): Number(1.0) for row in rows.tolist()}
        for start, keys in self._batches(self.keys.take(rows, axis=1)):
            moves = self._unrounded.moves(keys)
            targets = self.states.numbers(moves.targets)
            sources, targets, which = self.merged(formulas, keys, moves[0], targets, moves[2])
            pairs = zip(rows[start + sources].tolist(), targets.tolist(), strict=True)
            found.update(
                zip(pairs, map(formulas.distinct.__getitem__, which.tolist()), strict=True)
            )
        return found

    @np.errstate(all="ignore")
    def text(self, chain: Chain) -> str | None:
        if not np.array_equal(chain.frame.initials, self.initials):
            return None
        text = writer.with_values(self.model, chain.parameters)
        earnings = (item for reward in self.model.rewards.values() for item in reward)
        guards = [item.guard for item in earnings if item.action is None]
        if self.stuck.any() and any(self.stuck[places].any() for places in self._each(guards)):
            return text + writer.waiting_module(self.model)
        return text
