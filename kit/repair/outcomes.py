"""What became of each bound in a repair, whether of a model or of its data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

from kit.dtmc import MarkovChain
from kit.dtmc.confidence_intervals import CONFIDENCE
from kit.dtmc.learned_result import LearnedResult, figure
from kit.markov.pctl.formula import Bound, ExpectedReward
from kit.repair.requirement import Answer, Status

UNPROVEN = "Unknown: the learned chain needs no repair, but it may be wrong."


@dataclass(frozen=True)
class Outcome:
    """One bound. With several initial states, its values are from the one that does worst."""

    bound: Bound
    before: float  # the probability, or the expected reward, in the chain as given
    held: bool
    after: float | None = None
    limit: float | None = None  # if this bound is infeasible: no allowed change passes this

    @classmethod
    def of(cls, before: Answer, after: Answer | None = None, limit: float | None = None) -> Self:
        return cls(
            before.need.bound, before.value, before.holds, after.value if after else None, limit
        )

    @property
    def formula(self) -> str:
        return str(self.bound)

    @property
    def noun(self) -> str:
        return "expected reward" if isinstance(self.bound.query, ExpectedReward) else "probability"

    def __repr__(self) -> str:
        start = f"The {self.noun} is {self.before:.6g}"
        if self.limit is not None:
            way = "above" if ">" in self.bound.relation else "below"
            way = "all the way to" if self.limit == self.bound.threshold != self.before else way
            return (
                f"{self.formula} is infeasible.\n"
                f"{start}, and no allowed change takes it {way} {self._figure(self.limit)}."
            )
        if self.after is None:
            return f"{self.formula} {'holds' if self.held else 'fails'} at present. {start}."
        if self.held and self.after == self.before:
            return f"{self.formula} already holds: the {self.noun} is {self.before:.6g}."
        return (
            f"{self.formula} {'still' if self.held else 'now'} holds. "
            f"The {self.noun} went from {self.before:.6g} to {self._figure(self.after)}."
        )

    def _figure(self, value: float) -> str:
        """With enough digits to tell it from the bound."""
        return figure(value, 6, self.bound.threshold)


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """`before`, `after` and `limit` are those of the infeasible bound, or else of the first that
    failed. `outcomes` has them for every bound.
    """

    status: Status
    outcomes: tuple[Outcome, ...]
    chain: MarkovChain | None = None  # it meets every bound; None if no such chain was found
    confidence: float | None = field(default=None, kw_only=True)  # if the repair was to have it

    @cached_property
    def checks(self) -> tuple[LearnedResult, ...]:
        """If `chain` comes from traces: each bound's check on it, with a confidence interval."""
        return self._checks_on(self.chain)

    def unless_unproven(self) -> Self:
        """This result, but "unknown" if it is "satisfied" on too few traces to show that."""
        if self.status == "satisfied" and not all(check.shown for check in self.checks):
            return replace(self, status="unknown")
        return self

    def _checks_on(self, chain: MarkovChain | None) -> tuple[LearnedResult, ...]:
        if chain is None or (sample := chain.sample) is None:
            return ()
        space, confidence = chain.space, self.confidence or CONFIDENCE
        return tuple(LearnedResult(space, it.bound, sample, confidence) for it in self.outcomes)

    def _lines(self, checks: Sequence[LearnedResult]) -> list[str]:
        """What became of each bound, or of the infeasible one, and what any traces show of it."""
        lines = []
        for outcome, check in zip_longest(self.outcomes, checks):
            if self.limit is None or outcome is self._main:
                lines.append(repr(outcome) if check is None else f"{outcome!r}\n{check.support}.")
        return lines

    @property
    def formula(self) -> str:
        return " & ".join(outcome.formula for outcome in self.outcomes)

    @property
    def before(self) -> float:
        return self._main.before

    @property
    def after(self) -> float | None:
        return self._main.after

    @property
    def limit(self) -> float | None:
        return self._main.limit

    @property
    def _aim(self) -> str:
        return f" that would give {100 * self.confidence:g}% confidence" if self.confidence else ""

    @property
    def _main(self) -> Outcome:
        return min(self.outcomes, key=lambda outcome: (outcome.limit is None, outcome.held))
