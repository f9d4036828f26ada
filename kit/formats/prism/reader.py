"""From PRISM text to a chain: the text is translated here, and `kit.markov.building` builds it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from kit.ctmc.chain import ContinuousChain
from kit.dtmc import MarkovChain
from kit.errors import LimitError
from kit.formats.prism import writer
from kit.formats.prism.translation import Translation
from kit.markov.building.state_space import BuiltModel
from kit.markov.chain import Chain


def read(
    text: str,
    constants: Mapping[str, Any] | None = None,
    parameters: Mapping[str, float] | Iterable[str] | None = None,
) -> MarkovChain | ContinuousChain:
    """The chain of a model's reachable states. The arguments are those of `kit.parse_prism`."""
    with suppress(MemoryError):  # raised from an `except`, our error would keep the arrays alive
        return PrismSource(Translation(text, constants, parameters)).chain()
    raise LimitError(
        "The model does not fit in this computer's memory. Lower its constants, or narrow its "
        "variables' ranges."
    )


class PrismSource(BuiltModel):
    """A built model that remembers its text, so that its chain can be saved as it was written."""

    def __init__(self, translation: Translation) -> None:
        super().__init__(translation.model)
        self.translation = translation

    @np.errstate(all="ignore")  # a transition that is not finite gets an error of its own
    def chain(self) -> MarkovChain | ContinuousChain:
        """The chain, in discrete or continuous time."""
        kind: Any = MarkovChain if self.model.discrete else ContinuousChain
        return kind.assemble(self.space, self.parametric, self.model.parameters, self)

    def text(self, chain: Chain) -> str | None:
        """The text with the chain's parameters filled in, or None if it now starts elsewhere."""
        if not np.array_equal(chain.frame.initials, self.space.initials):
            return None
        text = writer.with_values(self.translation, chain.parameters)
        items = [item for reward in self.model.rewards.values() for item in reward]
        guards = [item.guard for item in items if item.action is None]
        if self.deadlocks.any() and any(self.evaluate(g)[self.deadlocks].any() for g in guards):
            return text + writer.deadlock_module(self.model)
        return text
