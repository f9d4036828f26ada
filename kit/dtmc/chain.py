"""A discrete-time Markov chain with labelled states and, if wanted, rewards and parameters."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kit import arguments
from kit.dtmc import simulation
from kit.dtmc.confidence_intervals import CONFIDENCE, Sample
from kit.dtmc.counterexample import Counterexample, counterexample
from kit.dtmc.explanation import Working, explain
from kit.dtmc.learned_result import LearnedResult
from kit.dtmc.traces import missing
from kit.errors import ArgumentError, ModelError, listing
from kit.expr import Node
from kit.markov import DiscreteSpace, Result, parse
from kit.markov.chain import EXAMPLE, Chain
from kit.markov.chain import State as State
from kit.markov.parametric import Parametric, read_formula
from kit.markov.solvers.graph_analysis import Matrix, States, Vector
from kit.markov.spaces import Reward
from kit.markov.states import ByState, Named, number

if TYPE_CHECKING:
    from kit.dtmc.rational_function import RationalFunction

Labels = Mapping[str, Iterable[State]]
Rewards = Mapping[str, Mapping[Any, float] | float]


class MarkovChain(Chain[DiscreteSpace]):
    """`transitions[s][t]` is the probability of stepping from state s to state t.

    `labels` names the sets of states that properties talk about. `rewards` says what a step spent
    in each state earns, or costs. A probability may be a formula such as "0.49 - p", with
    `parameters` giving each parameter's present value.

    >>> coin = MarkovChain(
    ...     {"tails": {"tails": 0.5, "heads": 0.5}, "heads": {"heads": 1}},
    ...     initial="tails",
    ...     labels={"done": ["heads"]},
    ...     rewards={"tosses": {"tails": 1}},
    ... )
    >>> coin.check('P=? [F<=2 "done"]').value, coin.check('R=? [F "done"]').value
    (0.75, 2.0)
    """

    KIND = "Markov chain"

    unobserved: tuple[State, ...] = ()  # if it was learned: the states that no trace leaves
    sample: Sample | None = None  # and the traces that it was learned from

    def __init__(
        self,
        transitions: Mapping[Any, Mapping[Any, float | str]],
        *,
        initial: State,
        labels: Labels | None = None,
        rewards: Rewards | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        if not (given := arguments.mapping(transitions, "transitions", '{"a": {"a": 1}}')):
            raise ModelError('The chain has no states. Give each a row, as in {"a": {"a": 1}}.')
        states = _distinct(given)
        values = arguments.parameters(parameters, EXAMPLE)
        places = {state: i for i, state in enumerate(states)}
        fixed: list[tuple[int, int, float]] = []
        moving: list[tuple[int, int, int]] = []
        texts: dict[str, int] = {}
        formulas: list[Node] = []
        for i, (source, row) in enumerate(given.items()):
            for target, p in arguments.mapping(row, f"The row of {source!r}", '{"a": 1}').items():
                if target not in places:
                    raise ModelError(
                        f"{source!r} leads to {target!r}, which has no row. Correct the name, or "
                        f"add one: a final state has the row {{{target!r}: 1}}."
                    )
                if isinstance(p, float):
                    fixed.append((i, places[target], p))
                elif isinstance(p, str):
                    if texts.setdefault(p, len(texts)) == len(formulas):
                        formulas.append(read_formula(p, values, f"{source!r} → {target!r}"))
                    moving.append((i, places[target], texts[p]))
                else:
                    what = f"The probability of {source!r} → {target!r}"
                    fixed.append((i, places[target], arguments.number(p, what)))
        rows, columns, data = np.reshape(fixed, (-1, 3)).T
        P = sparse.csr_array((data, (np.int32(rows), np.int32(columns))), (len(states),) * 2)
        P.eliminate_zeros()
        sources, targets, which = np.array(moving, dtype=np.intp).reshape(-1, 3).T
        adjustable = Parametric(sources, targets, which, tuple(formulas))
        self._assemble(_frame(P, states, initial, labels, rewards), adjustable, values, None)

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike | sparse.sparray,
        *,
        initial: State,
        states: Iterable[State] | None = None,
        labels: Labels | None = None,
        rewards: Rewards | None = None,
        unobserved: Iterable[State] = (),
    ) -> Self:
        """Row s of the matrix, dense or sparse, holds the probabilities of the steps from s.

        The states are 0, 1, 2 and so on, unless `states` names them. A table whose rows and
        columns have the same names is read by name, in whatever order they come.
        """
        names = None if states is None else _distinct(states)
        table: Any = matrix
        if hasattr(table, "columns") and set(table.columns) == set(table.index):
            names = names or _distinct(table.index)
            order = list(names if set(names) == set(table.index) else table.index)
            matrix = table.loc[order, order]
        given: Any = matrix if sparse.issparse(matrix) else arguments.numbers(matrix, "The matrix")
        if given.ndim != 2 or given.shape[0] != given.shape[1]:
            raise ArgumentError(f"The matrix has the shape {given.shape}. Make it square.")
        P = sparse.csr_array(given, dtype=float, copy=True)
        P.sum_duplicates()
        P.eliminate_zeros()
        names = Named(range(P.shape[0])) if names is None else names
        if len(names) != P.shape[0]:
            raise ArgumentError(
                f"The matrix has {P.shape[0]:,} rows, and states has {len(names):,} names. "
                "Give each row one of its own."
            )
        chain = cls.assemble(_frame(P, names, initial, labels, rewards))
        chain.unobserved = tuple(unobserved)
        return chain

    def check(
        self,
        formula: str,
        *,
        parameters: Mapping[str, float] | None = None,
        confidence: float = CONFIDENCE,
    ) -> Result:
        """Answer a property, such as `P=? [F "done"]` or `P>0.9 ["safe" U<=5 "done"]`.

        `parameters` gives some parameters other values. The result's `value` is the number, or the
        verdict. If the chain was learned from traces, the result also has an `interval` that holds
        the true probability with the given `confidence`.

        >>> coin = MarkovChain.from_matrix([[0.5, 0.5], [0, 1]], initial=0, labels={"done": [1]})
        >>> coin.check('P>0.7 [F<=2 "done"]')
        P>0.7 [F<=2 "done"] holds: the probability is 0.75
        """
        confidence = arguments.level(confidence, "confidence")
        if self.sample is None:
            return super().check(formula, parameters=parameters)
        space = self.with_parameters(parameters).space
        return LearnedResult(space, parse(formula, space), self.sample, confidence)

    def with_matrix(self, matrix: Matrix) -> Self:
        """The same chain with other probabilities on its transitions, and no parameters."""
        chain = super().with_matrix(matrix)
        chain.unobserved, chain.sample = self.unobserved, self.sample
        return chain

    def simulate(
        self, steps: int, *, runs: int = 1, until: str | None = None, rng: arguments.Seed = None
    ) -> list[tuple[State, ...]]:
        """Random traces of `steps` steps. One ends sooner where a condition `until` holds."""
        return simulation.simulate(self.space, steps, runs, until, rng)

    def distribution(self, steps: int, *, start: Mapping[State, float] | None = None) -> ByState:
        """The chance of being in each state after `steps` steps, from the distribution `start`."""
        return simulation.distribution(self.space, steps, start)

    def long_run(self, *, start: Mapping[State, float] | None = None) -> ByState:
        """The share of its steps that the chain is expected to spend in each state, in the end."""
        return simulation.long_run(self.space, start)

    def explain(self, formula: str) -> Working:
        """Show the working for a `P` or `R` property: what the graph settles, and the equations."""
        return explain(self.space, parse(formula, self.space))

    def counterexample(self, formula: str, *, most: int = 1_000) -> Counterexample:
        """The likeliest paths that, taken together, break a bound such as `P<0.1 [F "crash"]`."""
        return counterexample(self.space, parse(formula, self.space), arguments.count(most, "most"))

    def rational_function(self, formula: str) -> "RationalFunction":
        """The answer to a question such as `P=? [F "done"]`, as a formula in the parameters.

        It holds wherever no parameter makes a transition's probability 0.
        """
        from kit.dtmc.rational_function import rational_function

        return rational_function(self, formula)

    def _validated(self, P: Matrix) -> Matrix:
        sound = (P.data >= 0) & (P.data <= 1 + 1e-9)
        self._require(P, sound, "probability", "It must lie between 0 and 1.")
        totals = P @ np.ones(P.shape[0])
        for i in np.flatnonzero(abs(totals - 1) > 1e-9).tolist():
            mend = "Correct that row; a final state needs a self-loop of probability 1."
            if np.allclose(P.sum(axis=0), 1):
                mend += " The columns do sum to 1, so transpose the matrix."
            raise ModelError(
                f"The probabilities leaving {self.states[i]!r} sum to {totals[i]:.12g}, not 1"
                f"{self._at()}. {mend}"
            )
        # Rows typed as 0.3333333333 are scaled; those off only by float rounding stay as typed.
        if (off := abs(totals - 1) > 1e-14).any():
            P = P.copy()
            P.data /= np.repeat(np.where(off, totals, 1), np.diff(P.indptr))
        return P

    def _assemble(self, *parts: Any, **named: Any) -> None:
        super()._assemble(*parts, **named)
        # A row such as (p, q) sums to 1 only by luck, which moving the parameters shows.
        if self.parametric.distinct:
            nudges = np.random.default_rng(0).uniform(0.001, 0.002, len(self.parameters))
            pairs = zip(self.parameters.items(), nudges, strict=True)
            moved = {name: (value or 0.1) + nudge for (name, value), nudge in pairs}
            P = self.frame.matrix + self.parametric.matrix(moved, len(self.states))
            for i in np.flatnonzero(abs(P.sum(axis=1) - 1) > 1e-9 * abs(P).sum(axis=1)).tolist():
                raise ModelError(
                    f"The probabilities leaving {self.states[i]!r} sum to 1 only for some values "
                    "of the parameters, if any. Write one of them as 1 minus the others, as in "
                    '"p" and "1 - p".'
                )

    def __repr__(self) -> str:
        if not self.unobserved:
            return super().__repr__()
        return (
            f"{super().__repr__()}.\nNo trace leaves {listing(self.unobserved)}, so "
            f"{'each is' if len(self.unobserved) > 1 else 'it is'} taken to be final."
        )


def _distinct(states: Any) -> Named:
    try:
        names = Named(states.tolist() if hasattr(states, "tolist") else states)
        different = len(set(names))
    except TypeError:
        raise ArgumentError(
            f'states must be a list such as ["a", "b"], not {arguments.shown(states)}.'
        ) from None
    if different < len(names) or isinstance(states, set | frozenset):
        raise ArgumentError("states must list different names, one for each row, in their order.")
    if not set(map(type, names)) <= {str, int} and (gaps := list(filter(missing, names))):
        raise ModelError(
            f"A state is called {gaps[0]}, which stands for a missing value. Give it a name, or "
            "leave it out."
        )
    return names


def _frame(
    P: Matrix, states: Sequence[State], initial: State, labels: Any, rewards: Any
) -> DiscreteSpace:
    def mask(label: str, members: Any) -> States:
        if isinstance(members, str) or not np.iterable(members):
            members = [members]
        listed = list(map(arguments.plain, members))
        # True would be taken for the state 1, and a dictionary for its keys, whatever its values.
        flags = bool in set(map(type, listed)) and bool not in set(map(type, states))
        if flags or isinstance(members, Mapping):
            raise ArgumentError(
                f"The label {label!r} must list just the states that have it, such as "
                f"[{states[0]!r}], and not True or False for each."
            )
        chosen = np.zeros(len(states), dtype=bool)
        chosen[[number(states, state, f"The label {label!r}") for state in listed]] = True
        return arguments.read_only(chosen)

    def earned(name: str, amounts: Any) -> Vector:
        what = f"The reward {name!r}"
        if isinstance(arguments.plain(amounts), Real):
            return np.full(len(states), arguments.number(amounts, what))
        vector = np.zeros(len(states))
        for state, amount in arguments.mapping(amounts, what, '{"a": 2.5}').items():
            vector[number(states, state, what)] = arguments.number(amount, f"{what} of {state!r}")
        return vector

    labels = arguments.mapping(labels, "labels", '{"done": ["b"]}')
    rewards = arguments.mapping(rewards, "rewards", '{"fuel": {"a": 2.5}}')
    for name in (name for name in (*labels, *rewards) if not isinstance(name, str)):
        raise ArgumentError(
            f"A label or a reward is called {arguments.shown(name)}, which no property could "
            'mention. Name it with text, as in labels={"done": ["b"]}.'
        )
    return DiscreteSpace(
        P,
        states,
        np.array([number(states, initial, "The initial state")]),
        labels={name: mask(name, members) for name, members in labels.items()},
        rewards={k: Reward(earned(k, v), np.zeros(len(states))) for k, v in rewards.items()},
    )
