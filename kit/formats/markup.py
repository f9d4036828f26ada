"""XML as a small tree whose elements know their lines, parsed by expat.

`xml.etree` forgets lines, which errors need. Tags and the names of attributes are in lower case.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from xml.parsers import expat

from kit.errors import DataError, LimitError
from kit.formats.reading import composed, error_at

MAX_ELEMENTS = 1_000_000  # each takes far more room in memory than in the file


@dataclass(slots=True, eq=False)
class Element:
    """An XML element. `pieces` are the parts of its text, as the parser delivers them."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list, repr=False)
    pieces: list[str] = field(default_factory=list, repr=False)

    @property
    def text(self) -> str:
        """The text of an element that holds no others."""
        if self.children:
            raise self.error(f"<{self.tag}> holds <{self.children[0].tag}>. Leave only its text.")
        return composed("".join(self.pieces).strip())

    def all(self, *tags: str) -> list["Element"]:
        """The children that have any of these tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> "Element":
        """The only child with this tag."""
        found = self.all(tag)
        if len(found) != 1:
            raise self.error(f"<{self.tag}> has {len(found)} <{tag}> elements. Give it just one.")
        return found[0]

    def attribute(self, name: str) -> str:
        """The value of an attribute that the element must have."""
        if name not in self.attributes:
            raise self.error(f'<{self.tag}> has no {name}. Add {name}="…".')
        return composed(self.attributes[name])

    def error(self, message: str) -> DataError:
        return error_at(self.line, message)


def parse(content: bytes) -> Element:
    """The root element."""
    document = Element("", {}, 0)
    open_elements = [document]
    counter = count(1)

    def start(tag: str, attributes: dict[str, str], line: int) -> None:
        if next(counter) > MAX_ELEMENTS:
            raise LimitError(
                f"line {line}: there are more than the limit of {MAX_ELEMENTS:,} elements. "
                "Save the network as BIF, or make it smaller."
            )
        lowered = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag.lower(), lowered, line)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def end(_tag: str) -> None:
        open_elements.pop()

    def text(piece: str) -> None:
        open_elements[-1].pieces.append(piece)

    scan(content, start, end, text)
    return document.children[0]


def root_tag(content: bytes) -> str:
    """The root element's tag without its prefix, found without reading the rest."""

    def start(tag: str, *_details: object) -> None:
        raise StopIteration(tag)  # only an exception can stop expat

    try:
        scan(content, start)
    except StopIteration as found:
        return found.value.rpartition(":")[2].lower()
    raise AssertionError("A scan meets an element or fails.")


def scan(
    content: bytes,
    start: Callable[[str, dict[str, str], int], object],
    end: Callable[[str], object] | None = None,
    text: Callable[[str], object] | None = None,
) -> None:
    """Report each tag and text in turn. It takes bytes, as XML declares its own encoding."""
    if not content.strip():
        raise DataError("The file is empty. Save or fetch it again.")
    parser = expat.ParserCreate()

    def refuse_entity(name: str, *_details: object) -> None:
        # Entities can name other files, or nest so that a few lines expand to gigabytes.
        raise error_at(
            parser.CurrentLineNumber,
            f"the entity {name!r:.40} cannot be expanded. Write its text in place, "
            "and remove any <!ENTITY> lines.",
        )

    parser.buffer_text = True
    parser.specified_attributes = True  # and none that a DTD supplies by default
    parser.StartElementHandler = lambda tag, given: start(tag, given, parser.CurrentLineNumber)
    parser.EndElementHandler = end
    parser.CharacterDataHandler = text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise error_at(
            error.lineno,
            f"the XML is broken at column {error.offset + 1}: {expat.ErrorString(error.code)}. "
            "Check the tags there, and that the file is in the encoding its first line declares.",
        ) from None
    except (LookupError, ValueError):
        raise error_at(1, "this encoding cannot be read. Save and declare it as UTF-8.") from None
