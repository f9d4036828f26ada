"""Loading and saving models and results: a file's name says which format it is in.

Each reader and writer is imported where it is used, so that nobody waits for another's libraries.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from kit.errors import ArgumentError, DataError
from kit.formats.reading import naming, read_bytes, read_text, require_file
from kit.writing import FileName, as_path, write

if TYPE_CHECKING:
    from pandas import DataFrame

    from kit.bayesnet import BeliefNetwork
    from kit.formats.tables.signals import Signal

BIF, HUGIN, XML = (".bif",), (".net", ".hugin"), (".xdsl", ".xml", ".xmlbif", ".bifxml")
PRISM = ".pm", ".sm", ".prism", ".nm"
SBML, ANTIMONY = (".sbml",), (".ant",)
SAVED, TABLES = (".npz",), (".csv", ".tsv")

Constants = Mapping[str, float | bool] | None
Parameters = Mapping[str, float] | Iterable[str] | None


def load(
    path: FileName,
    *,
    constants: Constants = None,
    parameters: Parameters = None,
    decimal: str | None = None,
) -> Any:
    """Read a belief network (BIF, NET, XDSL, XMLBIF), a chain (PRISM) or reactions (SBML, .ant).

    Or read a saved data set or surface (.npz), or a table of counts (.csv, .tsv).

    The file may be gzipped. For a chain, `constants` and `parameters` are as in `parse_prism`.
    For SBML, both replace the file's values and starting amounts. For a table, `parameters` lists
    the columns to take as parameters, and `decimal` is "." or "," if the numbers leave it unclear.
    """
    suffix = Path(as_path(path, "asia.bif").name.lower().removesuffix(".gz")).suffix
    if decimal is not None and suffix not in TABLES:
        raise ArgumentError("decimal is only for a table of counts, in .csv or .tsv. Leave it out.")
    if suffix in SAVED + TABLES:
        return _results(path, suffix, constants, parameters, decimal)
    if suffix in XML + SBML:
        content = read_bytes(path)
        with naming(path):
            return _from_xml(content, suffix, constants, parameters)
    if suffix in BIF + HUGIN + PRISM + ANTIMONY:
        text = read_text(path)
        with naming(path):
            return _from_text(text, suffix, constants, parameters)
    require_file(path)
    raise DataError(
        f"The name {path!s:.200} does not say which format the file is in. End it with one of "
        f"{', '.join(BIF + HUGIN + XML + PRISM + SBML + ANTIMONY + SAVED + TABLES)}, "
        "and then .gz if it is gzipped."
    )


def load_traces(
    path: FileName,
    *,
    trace: str = "trace",
    state: str = "state",
    order: str | Literal[False] | None = None,
    states: Iterable[str] | None = None,
    count: str | Literal[False] | None = None,
) -> list[tuple[str, ...]]:
    """Read a CSV file with a row for each visit to a state. Each trace is a tuple of state names.

    `trace` and `state` are the titles of two columns. Traces come in the order of their first rows.

    `order` is the title of a column of numbers or dates that sorts each trace, or False for the
    file's order. By default it is `step`, which must have no gaps. With no such column it is the
    file's order, and a column of times that disagrees is an error.

    `states` lists names that are meant as written. Otherwise `NA`, or both `crash` and `Crash`, is
    an error. With `states=["crash"]`, both are read as `crash`.

    `count` is the title of a column that says how many times each trace was seen, or False if each
    was seen once. By default, a column that may say so is an error.

    >>> from kit.shipped import DATA
    >>> load_traces(DATA / "car_traces.csv", order="step")[0][:3]
    ('S0', 'S2', 'S3')
    """
    from kit.formats.tables import traces

    return traces.read(path, trace, state, order, states, count)


def load_cases(
    path: FileName,
    variables: "BeliefNetwork | Iterable[str]",
    *,
    states: Mapping[str, Sequence[str]] | None = None,
    count: str | Literal[False] | None = None,
) -> "DataFrame":
    """Read a CSV file with a row for each case, as a table of state names labelled by line.

    `variables` names the columns to read, or is a network. `NA` and the like are errors, unless
    the network has such a state or `states` lists it, as in `states={"Region": ["NA"]}`.

    `count` is the title of a column that says how many cases each row stands for, or False if each
    row is one case. By default, a column with a title such as `Freq` is an error.

    >>> from kit.shipped import DATA
    >>> load_cases(DATA / "wheezing_cases.csv", ["Smokes", "Wheezing"]).shape
    (1000, 2)
    """
    from kit.formats.tables import cases

    return cases.read(path, variables, states, count)


def load_signal(
    path: FileName,
    names: Iterable[str] | None = None,
    *,
    time: str | None = None,
    decimal: str | None = None,
) -> "Signal":
    """Read `times, signals` for `stl.holds` from a CSV file with a row for each time.

    The times are in the column `time` or `t`, unless `time` names another. The signals are the
    columns in `names`, or else all that hold numbers. `Water level (m)` is read as `Water_level`.
    `decimal` is "." or ",", for a file in which a number such as 1,250 could be read either way.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "tank.csv").write_text("Time (s);Level\\n0;3\\n1;1,5")
    ...     load_signal(Path(folder, "tank.csv"))
    Signal(times=array([0., 1.]), signals={'Level': array([3. , 1.5])})
    """
    from kit.formats.tables import signals

    return signals.read(path, names, time, decimal)


def parse_prism(text: str, *, constants: Constants = None, parameters: Parameters = None) -> Any:
    """Build the chain of a `dtmc` or `ctmc` model in the PRISM language.

    `constants` gives values to the model's constants. Those in `parameters` stay adjustable, and
    start from the values given there or, if it is a list of names, from those in the text. So
    does any constant in a probability that is left with no value.

    >>> parse_prism("dtmc module m x: [0..N]; [] x<N -> (x'=x+1); endmodule const N = 3;")
    A Markov chain of 4 states and 4 transitions, starting in (x=0)
    """
    from kit.formats.prism import reader

    return reader.read(text, constants, parameters)


def save(model: Any, path: FileName, *, overwrite: bool = False) -> None:
    """Write a belief network (.bif), a chain (.pm), a data set (.npz, .csv) or a surface (.npz).

    A file that holds anything else needs `overwrite=True`.
    """
    if _is_a(model, "kit.bayesnet", "BeliefNetwork"):
        from kit.formats.networks import bif_writer

        if as_path(path, "asia.bif").suffix.lower() not in BIF:
            raise ArgumentError(
                f"Networks are saved as BIF, so end the name {path!s:.200} with .bif."
            )
        write(path, bif_writer.write(model).encode(), overwrite=overwrite)
    elif _is_a(model, "kit.markov.chain", "Chain"):
        from kit.formats.prism import writer

        if as_path(path, "car.pm").suffix.lower() not in PRISM:
            raise ArgumentError(
                f"Chains are saved for PRISM, so end the name {path!s:.200} with .pm."
            )
        write(path, writer.write(model).encode(), overwrite=overwrite)
    elif _is_a(model, "kit.smoothed", "Dataset") or _is_a(model, "kit.smoothed", "Surface"):
        model.save(path, overwrite=overwrite)
    else:
        raise ArgumentError(
            "Only a belief network, a Markov chain, a data set or a surface can be saved, and "
            f'this is a {type(model).__name__}. Write, for example, kit.save(network, "name.bif").'
        )


def _is_a(thing: object, module: str, kind: str) -> bool:
    """Nothing is an instance of a class that has not been imported, so there is no need to."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], kind))


def _from_text(text: str, suffix: str, constants: Constants, parameters: Parameters) -> Any:
    if suffix in PRISM:
        return parse_prism(text, constants=constants, parameters=parameters)
    if suffix in ANTIMONY:
        from kit import ctmc

        if constants or parameters:
            raise ArgumentError(
                "Every value in a .ant file stays adjustable. Load it as it is, and pass "
                "parameters= to simulate, estimate or check."
            )
        return ctmc.parse(text)
    from kit.formats.networks import bif, hugin

    _require_no_values(constants, parameters)
    return bif.read(text) if suffix in BIF else hugin.read(text)


def _from_xml(content: bytes, suffix: str, constants: Constants, parameters: Parameters) -> Any:
    from kit.formats import markup

    if suffix in SBML or markup.root_tag(content) == "sbml":
        from kit.formats.sbml import reader

        return reader.read(content, constants, parameters)
    from kit.formats.networks import xdsl, xmlbif

    _require_no_values(constants, parameters)
    readers = {"bif": xmlbif.read, "smile": xdsl.read}
    if (root := markup.parse(content)).tag not in readers:
        raise root.error(
            f"the root element is <{root.tag:.40}>, where XMLBIF has <BIF>, XDSL has "
            "<smile> and SBML has <sbml>. Export the model in one of those formats."
        )
    return readers[root.tag](root)


def _require_no_values(constants: Constants, parameters: Parameters) -> None:
    if constants or parameters:
        raise ArgumentError("A belief network has no constants or parameters. Leave them out.")


def _results(
    path: FileName, suffix: str, constants: Constants, parameters: Parameters, decimal: str | None
) -> Any:
    if constants or (suffix in SAVED and parameters):
        raise ArgumentError(f"{path!s:.200} holds results, so it has no values to set. Omit them.")
    if suffix in TABLES:
        from kit.formats.tables import counts

        return counts.read(path, parameters, decimal)
    from kit.smoothed import archive

    content = read_bytes(path, archive.MAX_BYTES)
    with naming(path):
        return archive.read(content)
