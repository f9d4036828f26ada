"""The whole pipeline: learn, check, repair the model or else the data, and check again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from kit import arguments, expr
from kit.cost import CostKind
from kit.dtmc import MarkovChain, learn
from kit.dtmc.chain import Labels, Rewards, State
from kit.dtmc.confidence_intervals import CONFIDENCE
from kit.dtmc.learned_result import LearnedResult
from kit.dtmc.traces import Traces
from kit.errors import ArgumentError, KitError, ModelError
from kit.repair.data.counts import Formulas, Protected, numbered
from kit.repair.data.repair import repair_data
from kit.repair.data.result import DataRepair
from kit.repair.model.repair import any_options, repair_model
from kit.repair.model.result import ModelRepair
from kit.repair.report import Heading, Report
from kit.repair.requirement import Requirement, Status

Pair = tuple[State, State]

EXAMPLE = '{("a", "b"): "p", ("a", "c"): "-p"}'


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline(Report):
    """Each stage's result. A repair that was not needed, or not allowed, is None."""

    learned: MarkovChain
    checks: tuple[LearnedResult, ...]  # of the learned chain, one for each bound
    model: ModelRepair | None = None
    data: DataRepair | None = None
    confidence: float | None = None  # if the chain must meet the bounds with that confidence

    @property
    def chain(self) -> MarkovChain | None:
        """The chain that meets the requirement, if one was found."""
        if last := self.data or self.model:
            return last.chain
        return None if self.confidence and not self._shown else self.learned

    @property
    def outcome(self) -> Literal["no change", "model repair", "data repair", "no repair"]:
        if self.chain is None:
            return "no repair"
        return "data repair" if self.data else "model repair" if self.model else "no change"

    @property
    def status(self) -> Status:
        """It is "satisfied" only if the traces show that every bound holds, and "infeasible" only
        if every repair that was tried is proved to be.
        """
        found = [fix.status for fix in (self.model, self.data) if fix]
        if not found:
            return "satisfied" if self._shown else "unknown"
        return "unknown" if self.chain is None and "unknown" in found else found[-1]

    @property
    def _shown(self) -> bool:
        return all(check.shown for check in self.checks)

    def _parts(self) -> Iterator[object]:
        last = self.data or self.model
        if last or self._shown:
            yield Heading(f"The pipeline ends in {self.outcome}.")
        else:
            yield Heading("The pipeline cannot tell from these traces whether the bounds hold.")
        yield Heading("1. Learn")
        yield str(self.learned)
        yield Heading("2. Check")
        yield "\n".join(f"{check.mark} {check}." for check in self.checks)
        if last is None:
            return
        yield Heading("3. Repair the model")
        yield self.model or "Not tried: neither controllable nor adjustments says what may change."
        yield Heading("4. Repair the data")
        if self.data or self.chain:
            yield self.data or "Not needed."
        elif all(self.checks):
            yield "Not tried: the traces do not break the bounds."
        else:
            yield "Not tried: it takes only plain bounds on P."
        if self.chain:
            yield Heading("5. Check again")
            yield "\n".join(
                f"✓ In the repaired chain, {check.answer}.\n{check.support}."
                for check in last.checks
            )


def pipeline(
    traces: Iterable[Sequence[State]],
    formula: Formulas,
    *,
    labels: Labels,
    initial: State | None = None,
    rewards: Rewards | None = None,
    controllable: Iterable[Pair] | None = None,
    adjustments: Mapping[Pair, str] | None = None,
    bounds: Mapping[Any, tuple[float, float]] | None = None,
    cost: CostKind = "squared",
    weights: Mapping[Any, float] | None = None,
    protected: Protected = None,
    confidence: float | None = None,
    keep_outcomes: bool = True,
) -> Pipeline:
    """Learn a chain that meets a bound, or a list of them, changing the data only as a last resort.

    `labels`, `initial` and `rewards` are those of `dtmc.learn`. The model repair may change the
    `controllable` transitions, or else the parameters in `adjustments`. That is the paper's matrix
    Z: for some transitions, a formula to add to the learned probability. `bounds`, `cost` and
    `weights` are passed to `repair_model`, and `protected` to `repair_data`. Unless `keep_outcomes`
    is False, the data repair may not make impossible an outcome that some trace shows.

    The result's `status` is "satisfied" only if each bound holds throughout the confidence interval
    for its probability, and "unknown" if the learned chain passes on too few traces to tell. The
    intervals are at 95%. Giving a `confidence` sets that level, and makes a repair meet it too.

    >>> traces = [["send", "done"]] * 6 + [["send", "lost"]] * 4
    >>> Z = {("send", "done"): "p", ("send", "lost"): "-p"}
    >>> pipeline(traces, 'P>0.7 [F "ok"]', labels={"ok": ["done"]}, adjustments=Z).outcome
    'model repair'
    >>> pipeline(traces, 'P>0.5 [F "ok"]', labels={"ok": ["done"]}).status
    'unknown'
    """
    if controllable is not None and adjustments is not None:
        raise ArgumentError("Give either controllable or adjustments, not both.")
    fixed = controllable is None and adjustments is None
    if fixed and any_options(bounds, weights):
        raise ArgumentError("bounds and weights need controllable or adjustments. Give one.")
    level = CONFIDENCE if confidence is None else arguments.level(confidence, "confidence")
    listed = Traces.read(traces)
    protected = protected if callable(protected) else numbered(protected, len(listed))
    learned = learn(listed, labels=labels, initial=initial, rewards=rewards)
    needs = Requirement.read_all(formula, learned.space)
    texts, model, data = [str(need.bound) for need in needs], None, None
    checks = tuple(need.supported(learned, level) for need in needs)
    if not fixed:
        start = learned if adjustments is None else _adjustable(learned, adjustments, rewards)
        model = repair_model(
            start,
            texts,
            controllable=controllable,
            bounds=bounds,
            cost=cost,
            weights=weights,
            confidence=confidence,
        )
        model = None if model.chain is start else model
    # Traces that break no bound give no reason to drop any of them.
    mendable = fixed or all(need.is_plain for need in needs)
    if not all(checks) and mendable and (model is None or model.chain is None):
        data = repair_data(
            listed,
            texts,
            labels=labels,
            initial=initial,
            protected=protected,
            rewards=rewards,
            confidence=confidence,
            keep_outcomes=keep_outcomes,
        )
    return Pipeline(learned, checks, model, data, confidence and level)


def _adjustable(
    learned: MarkovChain, adjustments: Mapping[Pair, str], rewards: Rewards | None
) -> MarkovChain:
    """The chain P + Z, with every parameter at 0."""
    parameters: dict[str, float] = {}
    rows: dict[State, dict[State, Any]] = learned.transitions
    for pair, text in arguments.mapping(adjustments, "adjustments", EXAMPLE).items():
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(text, str)):
            raise ArgumentError(
                f"adjustments must give pairs of states a formula, as in {EXAMPLE}."
            )
        source, target = (learned.states[learned.number(s, "In adjustments")] for s in pair)
        place = f"The adjustment of {source!r} → {target!r}"
        if target not in rows[source]:
            raise ArgumentError(f"{place}: no trace takes that step, and a repair cannot add one.")
        try:
            change = expr.parse(text)
        except KitError as error:
            raise type(error)(f"{place}: {error}") from None
        parameters |= dict.fromkeys(expr.names(change), 0.0)
        rows[source][target] = f"{rows[source][target]!r} + ({change})"
    if not parameters:
        raise ArgumentError(f"adjustments holds no parameter. Give some, as in {EXAMPLE}.")
    rule = "The adjustments of each state must add up to 0, and each be 0 when the parameters are."
    try:
        chain = MarkovChain(
            rows,
            initial=learned.initial,
            labels=learned.labels,
            rewards=rewards,
            parameters=parameters,
        )
    except ModelError as error:
        raise ModelError(f"{rule} {str(error).partition('. ')[0].rstrip('.')}.") from None
    if abs(chain.space.matrix - learned.space.matrix).max() > 1e-12:
        raise ModelError(f"{rule} Take the constants out of them.")
    chain.unobserved, chain.sample = learned.unobserved, learned.sample
    return chain
