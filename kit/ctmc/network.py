"""A reaction network: its species, reactions and values, and the questions it answers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments
from kit.ctmc.events import TIME, Event, TimedRounding, deadlines, with_deadlines
from kit.ctmc.exact.transient_distribution import Distribution
from kit.ctmc.reactions import MAX_AMOUNT, Reaction
from kit.ctmc.rules import Rules, in_order, require_small
from kit.ctmc.trajectories import Path, Trajectories
from kit.errors import ArgumentError, LimitError, ModelError, no_such
from kit.expr import Node, Number, names
from kit.expr.evaluation import evaluate_to_keep

if TYPE_CHECKING:
    from kit.markov import Result

MAX_REACTIONS = 5_000
MAX_MODEL_EVENTS = 100


class ReactionNetwork:
    """Counts of species that change by random reactions. `ctmc.parse` makes one from text.

    `definitions` gives each parameter's value and each species' initial count, as expressions
    that may use one another. Wherever a method takes `parameters`, it may replace any of them.
    `rules` name expressions that hold throughout a run. A count that falls below zero is an error,
    unless its species is `unlimited`.
    """

    def __init__(
        self,
        species: Sequence[str],
        reactions: Sequence[Reaction],
        definitions: Mapping[str, Node],
        *,
        rules: Mapping[str, Node] | None = None,
        events: Sequence[Event] = (),
        unlimited: Collection[str] = (),
    ) -> None:
        if not reactions:
            raise ModelError("The model has no reaction. Add one, such as `X -> ; 0.1 * X`.")
        for kind, parts, most in [
            ("reactions", reactions, MAX_REACTIONS),
            ("events", events, MAX_MODEL_EVENTS),
        ]:
            if len(parts) > most:
                raise LimitError(
                    f"The model has {len(parts):,} {kind}; the limit is {most:,}. "
                    "Merge or remove some."
                )
        self.species, self.unlimited, rules = tuple(species), frozenset(unlimited), rules or {}
        self.limited = tuple(name for name in species if name not in self.unlimited)
        given = {name: Number(0.0) for name in species} | dict(definitions)
        uses = _uses(reactions, definitions, rules, events)
        _require_known_names(uses, species, definitions, rules)
        _require_settable(given, rules, events)

        self._rules = Rules(rules)
        require_small(sum(self._rules.size(expression) for _, expression in uses))
        self.rules = {name: self._rules.written[name] for name in rules}
        self._clock = TIME.name not in given  # a model may use the name for something else
        self.definitions = {name: self.expand(value) for name, value in given.items()}
        self._order = in_order(self.definitions)
        self.reactions = tuple(
            replace(r, rate=self._stepwise(r.rate, f"the rate of {r.name!r}")) for r in reactions
        )
        self.events = tuple(
            replace(
                event,
                trigger=self._stepwise(event.trigger, f"the trigger of {event.name!r}"),
                assignments={name: self.expand(v) for name, v in event.assignments.items()},
            )
            for event in events
        )
        watched = [r.rate for r in self.reactions] + [event.trigger for event in self.events]
        found = [time for part in watched for time in deadlines(part)] if self._clock else []
        self.deadlines = tuple(dict.fromkeys(found))
        self.values()

    def expand(self, node: Node) -> Node:
        """`node` with each rule written out in place of its name."""
        return self._rules.expand(node)

    def _stepwise(self, node: Node, place: str) -> Node:
        node = self.expand(node)
        return with_deadlines(node, place) if self._clock and TIME.name in names(node) else node

    @property
    def rounding(self) -> TimedRounding:
        return TimedRounding(frozenset(self.species).__contains__)

    @property
    def timed(self) -> bool:
        """Whether the model has events, or rates that switch with time."""
        return bool(self.events or self.deadlines)

    @property
    def initial(self) -> dict[str, int]:
        """Each species' count at time 0."""
        values = self.values()
        return {name: int(values[name]) for name in self.species}

    @property
    def parameters(self) -> dict[str, float]:
        return {name: float(v) for name, v in self.values().items() if name not in self.species}

    def values(
        self,
        parameters: Mapping[str, float] | None = None,
        sweep: Mapping[str, NDArray[np.float64]] | None = None,
    ) -> dict[str, Any]:
        """Every name's value at time 0, species first. Names that follow `sweep` get arrays."""
        given = arguments.parameters(parameters, '{"beta": 0.2}')
        values: dict[str, Any] = {name: np.float64(value) for name, value in given.items()}
        values |= sweep or {}
        for name in values:
            if name in self.rules:
                raise ArgumentError(
                    f"{name} follows the rule `{self.rules[name]}`. Set what that uses instead."
                )
            if name not in self.definitions:
                raise ArgumentError(no_such("parameter or species", name, self.definitions))
        values = {TIME.name: np.float64(0)} | values if self._clock else values
        for name in self._order:
            if name not in values:
                values[name] = evaluate_to_keep(self.definitions[name], values)
            if not np.isfinite(values[name]).all():
                raise ModelError(f"`{name} = {self.definitions[name]}` is not finite. Correct it.")
            if name in self.species:
                values[name] = _whole(values[name], name)
        return {name: values[name] for name in self.definitions}

    def simulate(
        self,
        times: ArrayLike,
        *,
        runs: int = 1,
        parameters: Mapping[str, float] | None = None,
        rng: arguments.Seed = None,
        threads: int | None = None,
    ) -> Trajectories:
        """Run Gillespie's exact algorithm from time 0, and note the counts at `times`.

        The same `rng` gives the same runs whatever the `times` and `threads`.
        """
        from kit.ctmc import simulation  # loads numba

        when, runs = np.atleast_1d(arguments.numbers(times, "times")), arguments.count(runs, "runs")
        if when.ndim != 1 or when.size == 0 or when.min() < 0 or (np.diff(when) < 0).any():
            raise ArgumentError("times must be a list that rises from 0 or later, like [0, 5, 10].")
        return simulation.record(self, self.values(parameters), when, runs, rng, threads)

    def path(
        self,
        horizon: float,
        *,
        parameters: Mapping[str, float] | None = None,
        rng: arguments.Seed = None,
        run: int = 0,
    ) -> Path:
        """One run with every jump in it: the one numbered `run` among those of `simulate`."""
        from kit.ctmc import simulation

        if (end := arguments.number(horizon, "horizon")) < 0:
            raise ArgumentError(f"horizon must be 0 or later, not {horizon!r}.")
        run = arguments.count(run, "run", least=0)
        return Path(simulation.follow(self, self.values(parameters), end, run, rng))

    def distribution(
        self,
        times: ArrayLike,
        *,
        parameters: Mapping[str, float] | None = None,
        tolerance: float = 1e-10,
    ) -> Distribution:
        """The exact distribution of each count, at one time or several.

        It may leave out states whose chances come to no more than `tolerance` in all.
        """
        from kit.ctmc.exact import (
            finite_state_projection,
            state_space,  # these load scipy
        )

        search = state_space.StateSearch(self, self.values(parameters))
        return finite_state_projection.distribution(search, times, tolerance)

    def check(self, formula: str, *, parameters: Mapping[str, float] | None = None) -> "Result":
        """Answer a property such as `P=? [F<=10 X=0]` exactly, by listing the states it needs."""
        from kit.ctmc.exact.checking import check

        return check(self, formula, self.values(parameters))

    def __repr__(self) -> str:
        lines = ["A reaction network"]
        for reaction in self.reactions:
            change = ", ".join(f"{name} {by:+}" for name, by in reaction.change.items())
            lines.append(f"  {reaction.name}: {change or 'no change'} at rate {reaction.rate}")
        lines += [f"  {name} := {rule}" for name, rule in self.rules.items()]
        for event in self.events:
            changes = ", ".join(f"{name} = {value}" for name, value in event.assignments.items())
            lines.append(f"  {event.name}: at ({event.trigger}): {changes}")
        for title, values in ("starting from", self.initial), ("with", self.parameters):
            if values:
                lines.append(f"  {title} " + ", ".join(f"{k} = {v:g}" for k, v in values.items()))
        return "\n".join(lines)


def require_network(model: object) -> None:
    arguments.instance(model, ReactionNetwork, "a reaction network, as from ctmc.parse")


def _uses(
    reactions: Sequence[Reaction],
    definitions: Mapping[str, Node],
    rules: Mapping[str, Node],
    events: Sequence[Event],
) -> list[tuple[str, Node]]:
    """Every expression of a model, after its place."""
    uses = [(f"the rate of {reaction.name!r}", reaction.rate) for reaction in reactions]
    uses += [(f"the value of {name}", value) for name, value in {**definitions, **rules}.items()]
    for event in events:
        uses += [(repr(event.name), part) for part in (event.trigger, *event.assignments.values())]
    return uses


def _require_known_names(
    uses: Sequence[tuple[str, Node]],
    species: Sequence[str],
    given: Mapping[str, Node],
    rules: Mapping[str, Node],
) -> None:
    known = dict.fromkeys([*species, *given, *rules])
    used = {name: place for place, expression in uses for name in names(expression)}
    for name, place in used.items():
        if name not in known and name != TIME.name:
            unknown = no_such("species or parameter", name, known)
            raise ModelError(f"In {place}: {unknown} To define it, add a line `{name} = 1`.")
    # `s = 95` for `S = 95` would otherwise start S at 0 without a word.
    unset = {name.casefold(): name for name in species if name not in given}
    for name in given.keys() - used.keys() - set(species):
        if meant := unset.get(name.casefold()):
            raise ModelError(
                f"Nothing uses {name}, and the species {meant} has no initial count. "
                f"Names are case-sensitive: write `{meant} = ...`."
            )


def _require_settable(
    given: Mapping[str, Node], rules: Mapping[str, Node], events: Sequence[Event]
) -> None:
    for name in rules:
        if name in given:
            raise ModelError(
                f"{name} follows a rule, so it cannot also have a value or take part in a "
                "reaction. Keep only one of them."
            )
    for event in events:
        for name in event.assignments:
            if name not in given:
                unknown = no_such("species or parameter", name, given)
                raise ModelError(f"{event.name!r} cannot set {name}. {unknown}")


def _whole(amount: Any, name: str) -> Any:
    nearest = np.round(amount)
    wrong = (abs(amount - nearest) > 1e-9) | (nearest < 0) | (nearest > MAX_AMOUNT)
    if wrong.any():
        raise ModelError(
            f"The species {name} would start at {np.extract(wrong, amount)[0]:.10g}. "
            f"It is a count: give it a whole number from 0 to {MAX_AMOUNT:g}."
        )
    return nearest
