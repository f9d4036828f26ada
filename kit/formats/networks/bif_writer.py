"""Writing BIF in the style of the bnlearn repository, with one labelled row on each line."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from unicodedata import is_normalized

from kit.bayesnet import BeliefNetwork
from kit.formats.networks.bif import WORD

# Control characters, line separators and lone surrogates, which a text file would not keep.
_UNSAFE_IN_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def write(network: BeliefNetwork) -> str:
    """The text of a BIF file, which `bif.read` turns back into the same network."""
    return "".join(f"{line}\n" for line in _lines(network))


def _lines(network: BeliefNetwork) -> Iterator[str]:
    yield "network unknown {"
    yield "}"
    for name, variable in network.variables.items():
        yield f"variable {_quote(name)} {{"
        yield f"  type discrete [ {len(variable.states)} ] {{ {_list(variable.states)} }};"
        yield "}"
    for name, variable in network.variables.items():
        given = f" | {_list(variable.parents)}" if variable.parents else ""
        yield f"probability ( {_quote(name)}{given} ) {{"
        choices = [list(map(_quote, network.variables[p].states)) for p in variable.parents]
        rows = network.factors[name].values.reshape(-1, len(variable.states))
        for label, row in zip(product(*choices), rows, strict=True):
            start = f"({', '.join(label)})" if label else "table"
            yield f"  {start} {', '.join(map(repr, row.tolist()))};"
        yield "}"


def _list(names: Iterable[str]) -> str:
    return ", ".join(map(_quote, names))


@lru_cache(maxsize=1024)  # most variables share their states' names, so saving is a fifth quicker
def _quote(name: str) -> str:
    """The inverse of `scanner.unquote`."""
    if re.fullmatch(WORD, name) and name.isprintable() and is_normalized("NFC", name):
        return name
    text = _UNSAFE_IN_TEXT.sub(_escape, name.replace("\\", "\\\\").replace('"', '\\"'))
    if not is_normalized("NFC", text):  # reading would join its letters and accents
        text = re.sub(r"[^\x00-\x7f]", _escape, text)
    return f'"{text}"'


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
