"""Parameter learning from complete data: maximum likelihood, or the mean under a Dirichlet prior.

See Koller and Friedman, Probabilistic Graphical Models, chapter 17. pgmpy does the counting.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.bayesnet import with_pgmpy
from kit.bayesnet.network import BeliefNetwork, require_acyclic
from kit.bayesnet.spelling import first_alike, first_missing, respell
from kit.bayesnet.variable import Variable, require_room, state_name
from kit.errors import ArgumentError, DataError, listing, no_such

if TYPE_CHECKING:
    from pandas import DataFrame, Series

# What R, pgmpy, Netica and people call a column that says how many cases each row stands for.
COUNT_TITLES = {"count", "counts", "freq", "frequency", "cases", "numcases", "_weight"}
# These may as well be facts about one case, unless no two rows are the same.
POSSIBLE_COUNT_TITLES = {"n", "number", "total", "weight", "weights"}


def learn(
    structure: BeliefNetwork | Mapping[str, Sequence[str]],
    cases: "DataFrame",
    *,
    pseudo_count: float = 0,
    states: Mapping[str, Sequence[str]] | None = None,
) -> BeliefNetwork:
    """Fill in a network's tables by counting cases:

        P(x | parents) = (cases with x and those parents + pseudo_count) / the row's total

    Args:
        structure: A dictionary from each variable to its parents, or a network, whose arrows and
            states are kept.
        cases: A table with a column for each variable and a row for each case, as from
            `kit.load_cases` or a network's `sample`. `1.0` is the state `1` where both occur.
        pseudo_count: A number that is added to every count; 1 is Laplace smoothing. With the
            default of 0, a row of a table that no case reaches is an error.
        states: For some variables, names that are meant as written, as in `{"Gene": ["Aa", "aa"]}`.
            Otherwise such a pair is an error, and so is `NA`. A network needs none.

    Returns:
        A new network with the learned tables.

    >>> from pandas import DataFrame
    >>> learn({"Rain": []}, DataFrame({"Rain": [1, 0, "1.0", 1]})).entry("Rain", {"Rain": "1"})
    0.75
    """
    from pandas import DataFrame

    parents = _parents(structure)
    require_acyclic(parents)
    if not isinstance(cases, DataFrame) or cases.empty:
        raise ArgumentError("cases must be a table with rows, from kit.load_cases or net.sample.")
    if arguments.number(pseudo_count, "pseudo_count") < 0:
        raise ArgumentError(f"pseudo_count must be 0 or more, not {pseudo_count}.")

    _require_columns(cases, list(parents))

    declared = declared_states(structure, list(parents), states)
    is_network = isinstance(structure, BeliefNetwork)
    states, codes = {}, {}
    for name in parents:
        states[name], codes[name] = _encode(name, cases[name], declared[name], is_network)
    for name, given in parents.items():
        require_room(name, [len(states[member]) for member in (*given, name)])
        if given and not pseudo_count:
            _require_every_row(name, given, states, codes)
    tables = with_pgmpy.fit(parents, states, DataFrame(codes), pseudo_count)
    return BeliefNetwork(
        *(
            Variable.from_array(name, states[name], [(p, states[p]) for p in given], tables[name])
            for name, given in parents.items()
        )
    )


def declared_states(structure: Any, names: Sequence[str], states: Any) -> dict[str, Sequence[str]]:
    """For each variable, the states that a network or the argument `states` declares."""
    listed = arguments.mapping(states, "states", '{"Region": ["NA", "EU"]}')
    if isinstance(structure, BeliefNetwork):
        if listed:
            raise ArgumentError("The network already says which states exist. Leave states out.")
        return {name: structure.variables[name].states for name in names}
    if unknown := [name for name in listed if name not in names]:
        raise ArgumentError(f"In states: {no_such('variable', unknown[0], names)}")
    return {name: arguments.names(listed.get(name), f"states[{name!r}]") for name in names}


def count_column(other_titles: Iterable[Any], cases: "DataFrame | Series") -> Any:
    """The title, if any, which suggests that the table has a row for each kind of case."""
    for title in other_titles:
        word = str(title).lower()
        if word in COUNT_TITLES or (word in POSSIBLE_COUNT_TITLES and not cases.duplicated().any()):
            return title
    return None


def _parents(structure: BeliefNetwork | Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    if isinstance(structure, BeliefNetwork):
        return {name: variable.parents for name, variable in structure.variables.items()}
    listed = arguments.mapping(structure, "structure", '{"Rain": [], "Wet": ["Rain"]}')
    if strays := [name for name in listed if not isinstance(name, str | int)]:
        raise ArgumentError(f"A variable's name must be text, not {strays[0]!r:.60}.")
    return {name: tuple(arguments.names(p, f"{name}'s parents")) for name, p in listed.items()}


def _require_columns(cases: "DataFrame", names: list[str]) -> None:
    """Each variable has one column, and no other column counts the cases."""
    titles = list(cases.columns)
    if missing := [name for name in names if titles.count(name) != 1]:
        raise DataError(f"Among the cases: {no_such('single column', missing[0], titles)}")
    if title := count_column([title for title in titles if title not in names], cases[names]):
        raise DataError(
            f"The column {title} may say how many cases each row stands for. If so, repeat the "
            f"rows with cases.loc[cases.index.repeat(cases[{title!r}])]. In either event, leave it "
            f"out with .drop(columns={title!r})."
        )


def _require_every_row(
    name: str,
    parents: Sequence[str],
    states: Mapping[str, Sequence[str]],
    codes: Mapping[str, NDArray],
) -> None:
    """With no pseudo-count, a row that no case reaches would be 0 / 0."""
    seen = np.zeros([len(states[parent]) for parent in parents], bool)
    seen[tuple(codes[parent] for parent in parents)] = True
    if not seen.all():
        row = np.argwhere(~seen)[0]
        values = " and ".join(f"{p} = {states[p][k]}" for p, k in zip(parents, row, strict=True))
        raise DataError(
            f"No case has {values}, so that row of {name}'s table cannot be counted. "
            "Add cases, or pass pseudo_count=1 to start every count at 1."
        )


def _encode(
    name: str, column: "Series", declared: Sequence[str], is_complete: bool
) -> tuple[Sequence[str], NDArray]:
    """A column's states, and each case's place among them.

    If `is_complete`, there can be no states but those `declared`.
    """
    codes, values = column.factorize()
    if (codes < 0).any():
        case = column.index[codes.argmin()]
        raise DataError(f"Case {case} has no state for {name}. Fill it in, or drop that case.")
    if column.dtype == object and not all(isinstance(value, str) for value in values):
        codes, values = column.map(state_name).factorize()  # to pandas, True is the same as 1
    names = [state_name(value) for value in values]
    if not declared:
        names = [text.lower() if text.lower() in ("true", "false") else text for text in names]
    names = respell(names, declared)

    def fault(state: str, message: str) -> DataError:
        case = column.index[np.argmax(codes == names.index(state))]
        return DataError(f"Case {case}, {name}: {message}")

    def or_declare(*meant: str) -> str:
        return "" if is_complete else f" If that is not so, pass states={ {name: list(meant)} }."

    if (missing := first_missing(names, declared)) is not None:
        message = f"{missing!r} seems to stand for no value. Fill it in, or drop that case."
        raise fault(missing, message + or_declare(missing))
    if is_complete and (unknown := [text for text in names if text not in declared]):
        raise fault(unknown[0], no_such("state", unknown[0], declared))
    if alike := first_alike(names, declared):
        message = (
            f"{listing(alike)} differ only in letter case, spacing or notation, and seem to be one "
            "state. Spell them alike."
        )
        raise fault(alike[1], message + or_declare(*alike))

    states = list(declared) if is_complete else sorted({*declared, *names})
    if not is_complete and {*states} <= {"true", "false"}:
        states = ["true", "false"]
    place = {state: k for k, state in enumerate(states)}
    return states, np.array([place[text] for text in names])[codes]
