"""How large a state space may grow. These turn an endless model into a message in good time."""

from kit.errors import LimitError

MAX_STATES = 12_000_000
MAX_WORDS = 100_000_000  # of 8 bytes, over all the packed states
MAX_TRANSITIONS = 150_000_000
MAX_SYNCHRONISED = 30_000_000  # transitions of one action, out of one batch of states
MAX_ROUNDS = 300_000  # of the search


def require_few_states(states: int, words: int) -> None:
    """Refuse a number of `states`, each packed into so many `words`, that is too large."""
    require_at_most(min(MAX_STATES, MAX_WORDS // words), states, "states")


def require_at_most(limit: int, count: int, things: str) -> None:
    """Refuse a model whose `count` of some `things` is over the `limit`."""
    if count > limit:
        raise LimitError(
            f"The model has more than the limit of {limit:,} {things}. "
            "Lower its constants, or narrow its variables' ranges."
        )
