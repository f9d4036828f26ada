"""Telling a table's parameters from its bookkeeping, such as row numbers, seeds and frequencies.

A title may mislead, since an index can be refractive and a frequency can be in hertz. So a column
is left out where its title and its numbers agree, and is in doubt where only one of them speaks.
"""

import re

import numpy as np
from numpy.typing import NDArray

COUNTS = "successes", "runs"
ENOUGH = 10  # rows, past which a pattern in the numbers is no accident

ROW_NUMBER = re.compile(
    r"|#|n[or]\.|\.\.\.1|unnamed: \d+|level_0|id|uuid"
    r"|(row|run|rep|replicate|point|job)([ _.]?(id|index|no\.?|number))?"
)
# An apostrophe in front, as the kit writes one, marks a parameter.
IDENTIFIER = re.compile(r"(?!').*[ _.]id|trial([ _.]?(id|index|no\.?|number))?")
SERIAL = re.compile(r"index|idx|rng|(.*[ _.])?seed|(random|rng)[ _.]?(seed|state)")
RESULT = re.compile(
    r"(.*[ _.])?(freq(uency)?|prob(ability)?|estimate|fraction|proportion|percent(age)?|hat|mean)"
    r"|phat|success[ _.]?(rate|ratio)|failures|fails|se|sd|std[ _.]?(err(or)?|dev)?"
)
ESTIMATE = re.compile(
    r"(ci[ _.]?)?(lower|upper|low|high|lo|hi)([ _.]?bound)?|freq(uency)?|probability|estimate|exact"
)
COST = re.compile(r"elapsed.*|seconds|(run|wall|cpu)[ _.]?time.*|timestamp")


def is_label(title: str) -> bool:
    """Whether the title is that of the rows' own names or numbers."""
    return is_row_number(title) or bool(IDENTIFIER.fullmatch(title.casefold()))


def is_row_number(title: str) -> bool:
    """Whether the title is that of a label which says nothing of what was simulated."""
    return bool(ROW_NUMBER.fullmatch(title.casefold()))


def sort_out(
    columns: dict[str, NDArray], successes: NDArray, runs: NDArray
) -> tuple[list[str], dict[str, str]]:
    """The columns that are surely bookkeeping, and those in doubt, each with the reason."""
    surely, by_title, by_numbers = [], {}, {}
    for name, x in columns.items():
        title = name.casefold()
        if RESULT.fullmatch(title) and _restates(x, successes, runs):
            surely.append(name)
        elif SERIAL.fullmatch(title) and not (x % 1).any():
            if len(np.unique(x)) in (1, len(x)):
                surely.append(name)
            else:
                by_title[name] = "is named like a label of the runs"
        elif COST.fullmatch(title) or (ESTIMATE.fullmatch(title) and _is_near(x, successes, runs)):
            by_title[name] = "is named like a result"
        elif len(x) >= ENOUGH and x[0] in (0, 1) and (x[1:] == x[:-1] + 1).all():
            by_numbers[name] = "numbers the rows"
        elif len(x) >= ENOUGH and x.min() < x.max() and _restates(x, successes, runs):
            by_numbers[name] = "follows from the counts"
    alone = len(columns) - len(surely) == 1  # something must have been varied
    return surely, {} if alone else by_title | by_numbers


def _is_near(x: NDArray, successes: NDArray, runs: NDArray) -> bool:
    """Whether x is always within four standard errors of the share of successes."""
    return bool((abs(x - successes / runs) <= 2 / np.sqrt(runs)).all())


def _restates(x: NDArray, successes: NDArray, runs: NDArray) -> bool:
    """Whether x is the failures or, to the decimals shown, a share or its standard error."""
    if len(x) > 1000 and not _restates(x[:1000], successes[:1000], runs[:1000]):
        return False  # the usual answer, found quickly
    if np.array_equal(x, runs - successes):
        return True
    if x.min() < 0 or x.max() > 100:
        return False
    decimals = next((d for d in range(6) if np.array_equal(x, x.round(d))), 6)
    p = successes / runs
    return any(
        abs(x - scale * y).max() <= 0.51 * min(10.0**-decimals, scale / 100)
        for y in (p, 1 - p, np.sqrt(p * (1 - p) / runs))
        for scale in (1, 100)
    )
