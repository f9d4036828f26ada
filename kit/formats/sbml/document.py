"""From the bytes of a file to libsbml's model.

libsbml recurses without a limit and reads only UTF-8. So it is given a copy that has been measured
and decoded, with the same line numbers but no document type, notes or annotations.
"""

import re
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import libsbml

from kit.ctmc.network import MAX_REACTIONS
from kit.errors import DataError, LimitError
from kit.formats import markup
from kit.formats.networks.builder import error_at

MAX_BYTES = 30_000_000
MAX_ELEMENTS = 150_000
MAX_IN_FORMULA = 10_000
MAX_NESTING = 160
MAX_ATTRIBUTES = 100

SPACES = {("2", "1"): "http://www.sbml.org/sbml/level2"}
SPACES |= {("2", v): f"http://www.sbml.org/sbml/level2/version{v}" for v in "2345"}
SPACES |= {("3", v): f"http://www.sbml.org/sbml/level3/version{v}/core" for v in "12"}
CORE = re.compile(r"http://www\.sbml\.org/sbml/level\d(/version\d(/core)?)?")
HARMLESS = {"layout", "render", "groups", "fbc"}  # packages whose faults cannot change a run
COMMENTARY = {"notes", "annotation", "annotation-xml", "message"}
MEANINGFUL = "http://sbml.org/annotations/"  # turns a function into a random draw or a derivative
# libsbml goes by position alone, and would take a late <degree> for the number under the root.
QUALIFIES = {"degree": "root", "logbase": "log"}

# libsbml reads as much of a number as it can, and would take 1,5 for 1. A | stands for <sep/>.
WHOLE = r" *[-+]?[0-9]+ *"
DECIMAL = r" *[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)? *"
NUMERALS = {"e-notation": rf"{DECIMAL}(\|{WHOLE})?", "rational": rf"{WHOLE}(\|{WHOLE})?"}


def refusal(element: Any, message: str) -> DataError:
    return error_at(element.getLine(), message)


def parse(content: bytes) -> Any:
    """The document, which must be kept for as long as its parts are in use."""
    if len(content) > MAX_BYTES:
        raise LimitError(f"An SBML file may hold {MAX_BYTES:,} bytes. Remove its annotations.")
    copy = _Copy()
    markup.scan(content, copy.start, copy.end, copy.text)
    document = libsbml.readSBMLFromString("".join(copy.pieces))
    for error in map(document.getError, range(document.getNumErrors())):
        if (error.isError() or error.isFatal()) and error.getPackage() not in HARMLESS:
            rule, found, detail = error.getMessage().partition("\nReference:")
            detail = " ".join((detail.partition("\n")[2].strip() if found else rule).split())
            cause = f"{error.getShortMessage().rstrip('.')}. {detail or rule.strip():.500}"
            raise error_at(
                error.getLine(), f"this is not valid SBML. {cause} Correct it, or export it again."
            )
    if document.getModel() is None:
        raise DataError("The file has no <model>. Export it again.")
    return document


class _Copy:
    def __init__(self) -> None:
        self.pieces = ['<?xml version="1.0" encoding="UTF-8"?>']
        self.open: list[str] = []
        self.line, self.elements, self.in_formula, self.hidden = 1, 0, 0, 0
        self.reactions, self.number, self.numeral = 0, dict[str, str](), ""
        self.space = self.previous = ""  # the element just before this one, beside it

    def start(self, tag: str, attributes: dict[str, str], line: int) -> None:
        name = tag.rpartition(":")[2]
        if self.hidden or name in COMMENTARY:
            self.hidden += 1
            if self.open[-1:] == ["functionDefinition"]:
                _require_plain_function(name, attributes, line)
            return
        if not self.open:
            self.space = _core_space(tag, attributes, line)
        for key, value in attributes.items():
            if key.startswith("xmlns") and value != self.space and CORE.fullmatch(value):
                raise error_at(line, f"{value} belongs to another version of SBML. Remove it.")
        if self.previous == "otherwise" or QUALIFIES.get(name, self.previous) != self.previous:
            raise error_at(
                line,
                f"<{name:.40}> is out of place. Put <degree> just after <root/>, <logbase> just "
                "after <log/>, and <otherwise> last.",
            )
        self.open.append(name)
        self.previous = ""
        if name == "cn":
            self.number, self.numeral = attributes, ""
            if attributes.get("type") == "integer":  # which libsbml would hold in 32 bits
                del attributes["type"]
        self.numeral += "|" * (name == "sep")
        self.elements += 1
        self.reactions += name == "reaction"
        self.in_formula = self.in_formula + 1 if "math" in self.open else 0
        for count, most, what in [
            (self.elements, MAX_ELEMENTS, "elements in a model"),
            (self.reactions, MAX_REACTIONS, "reactions"),
            (self.in_formula, MAX_IN_FORMULA, "elements in a formula"),
            (len(self.open), MAX_NESTING, "levels of nesting"),
            (len(attributes), MAX_ATTRIBUTES, "attributes on an element"),
        ]:
            if count > most:
                raise LimitError(f"line {line}: the limit is {most:,} {what}. Simplify the model.")
        written = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        self.pieces.append("\n" * (line - self.line) + f"<{tag}{written}>")
        self.line = line

    def end(self, tag: str) -> None:
        if self.hidden:
            self.hidden -= 1
        else:
            self.previous = self.open.pop()
            if self.previous == "cn":
                _require_decimal(self.numeral, self.number, self.line)
            self.pieces.append(f"</{tag}>")

    def text(self, words: str) -> None:
        if not self.hidden:
            self.pieces.append(escape(words := " ".join(words.split())))
            self.numeral += words if self.open[-1] == "cn" else ""
            if words and self.open[-1] in ("apply", "piece", "piecewise"):
                raise error_at(self.line, f"{words!r:.40} stands bare. Put it in <cn> or <ci>.")


def _require_decimal(numeral: str, attributes: dict[str, str], line: int) -> None:
    pattern = NUMERALS.get(attributes.get("type", ""), DECIMAL)
    if attributes.get("base", "10") != "10" or not re.fullmatch(pattern, numeral):
        raise error_at(
            line, f"{numeral!r:.40} is not a number in base 10. Write it like 1.5 or 2e-3."
        )


def _core_space(tag: str, attributes: dict[str, str], line: int) -> str:
    """The root's namespace. If it and the version disagree, libsbml may abort the process."""
    prefix, _, name = tag.rpartition(":")
    level, version = (attributes.get(key, "?").strip() for key in ("level", "version"))
    if name != "sbml":
        raise error_at(line, f"the root element is <{tag:.40}>, not <sbml>. Export it as SBML.")
    if (space := SPACES.get((level, version))) is None:
        raise error_at(
            line,
            f"SBML level {level:.9} version {version:.9} is not supported. "
            "Convert the file to level 2 (version 1 to 5) or level 3 (version 1 or 2).",
        )
    if attributes.get(declaration := f"xmlns:{prefix}".rstrip(":")) != space:
        raise error_at(line, f'this level and version need {declaration}="{space}". Correct it.')
    for key, value in attributes.items():
        package, _, name = key.rpartition(":")
        if name == "required" and value.strip() in ("true", "1") and package != "l3v2extendedmath":
            raise error_at(
                line,
                f"the model requires the SBML package {package!r:.40}, which is not supported. "
                "Flatten it, or export it as core SBML.",
            )
    return space


def _require_plain_function(name: str, attributes: dict[str, str], line: int) -> None:
    if any(value.startswith(MEANINGFUL) for value in attributes.values()):
        raise error_at(
            line,
            f"a <{name:.40}> annotation gives this function a meaning that its formula lacks, "
            "which is not supported. Remove the annotation to use the formula as written.",
        )
