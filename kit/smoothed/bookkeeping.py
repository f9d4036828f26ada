"""Telling the parameters in a table of counts from its labels and results, such as `id` or `freq`.

A title may mislead, since an index can be refractive and a frequency can be in hertz. So a column
is left out only where its title and its numbers agree. Where just one of them speaks against it,
the reader asks the user, and the writer marks the column so that nobody need ask.
"""

import re

import numpy as np
from numpy.typing import NDArray

COUNTS = "successes", "runs"
ENOUGH_ROWS = 10  # with so many, a pattern in the numbers is no accident
MOST_DECIMALS = 6  # a column that has more is compared to this many
ROUNDING = 0.51  # half a unit of the last decimal, and a little for floating point

ROW_LABEL = re.compile(
    r"""| \# | n[or]\. | id | uuid
        | unnamed:[ ]\d+ | level_0 | \.\.\.\d+  # as pandas and R fill in a missing title
        | (row|run|rep|replicate|point|job) ( [ _.]? (id|index|no\.?|number) )?""",
    re.VERBOSE | re.IGNORECASE,
)
# Other titles are matched by their words. These leave a column out, if its numbers agree.
SERIALS = {"index", "idx", "seed", "rng_seed", "random_seed", "random_state"}
RESULT_WORDS = {"freq", "frequency", "prob", "probability", "fraction", "proportion", "percent"}
RESULT_WORDS |= {"estimate", "mean", "hat", "success", "failures", "stderr", "std", "se", "sd"}
# These only ever raise a question.
LABEL_WORDS = {"id", "idx", "index", "seed", "rng", "trial"}
TIMING_WORDS = {"seconds", "elapsed", "runtime", "walltime", "timestamp"}
ESTIMATE_WORDS = {"ci", "lower", "upper", "low", "high", "bound", "estimate", "exact"}
ESTIMATE_WORDS |= {"freq", "frequency", "probability"}


def is_label(title: str) -> bool:
    """Whether the title is that of the rows' own names or numbers.

    >>> [is_label(title) for title in ["#", "Row No.", "melting point"]]
    [True, True, False]
    """
    return bool(ROW_LABEL.fullmatch(title))


def sort_out(
    columns: dict[str, NDArray], successes: NDArray, runs: NDArray
) -> tuple[list[str], dict[str, str]]:
    """The columns that are surely not parameters, and those in doubt, each with the reason.

    >>> columns = {"k": np.array([0.1, 0.2]), "seed": np.array([7, 8]), "cell_id": np.array([1, 2])}
    >>> sort_out(columns, successes=np.array([3, 9]), runs=np.array([10, 10]))
    (['seed'], {'cell_id': 'is named like a label'})
    """
    left_out, doubts = [], {}
    for name, x in columns.items():
        words = re.findall(r"[^\W_]+", name.casefold())
        title, is_whole = "_".join(words), np.array_equal(x, x.round())
        is_serial = title in SERIALS and is_whole and len(np.unique(x)) in (1, len(x))
        is_estimate = bool(words) and ESTIMATE_WORDS.issuperset(words)
        if is_serial or (RESULT_WORDS.intersection(words) and _restates(x, successes, runs)):
            left_out.append(name)
        elif is_whole and LABEL_WORDS.intersection(words):
            doubts[name] = "is named like a label"
        elif TIMING_WORDS.intersection(words) or (is_estimate and _is_near(x, successes, runs)):
            doubts[name] = "is named like a result"
        elif len(x) >= ENOUGH_ROWS and x[0] in (0, 1) and (x[1:] == x[:-1] + 1).all():
            doubts[name] = "numbers the rows"
        elif len(x) >= ENOUGH_ROWS and x.min() < x.max() and _restates(x, successes, runs):
            doubts[name] = "follows from the counts"
    if len(columns) - len(left_out) == 1:  # something must have been varied
        return left_out, {}
    return left_out, doubts


def _is_near(x: NDArray, successes: NDArray, runs: NDArray) -> bool:
    """Whether x is always within four standard errors of the frequency. Each is at most ½/√runs."""
    return bool((abs(x - successes / runs) <= 2 / np.sqrt(runs)).all())


def _restates(x: NDArray, successes: NDArray, runs: NDArray) -> bool:
    """Whether x is the failures or, to the decimals shown, a frequency or its standard error."""
    if np.array_equal(x, runs - successes):
        return True
    if x.min() < 0 or x.max() > 100:
        return False
    decimals = next(
        (d for d in range(MOST_DECIMALS) if np.array_equal(x, x.round(d))), MOST_DECIMALS
    )
    p = successes / runs
    for result in p, 1 - p, np.sqrt(p * (1 - p) / runs):
        for scale in 1, 100:  # a fraction or a percentage
            # A column with fewer decimals than whole percentages would match too easily.
            last_decimal = min(10.0**-decimals, scale / 100)
            if abs(x - scale * result).max() <= ROUNDING * last_decimal:
                return True
    return False
