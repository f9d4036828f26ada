"""Results that are several sentences and tables, shown alike in a notebook and a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from kit.display import Tabular


@dataclass(frozen=True, repr=False)
class ReportTable(Tabular):
    """A table that is one part of a report."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _tabulate(self) -> tuple[str, Sequence[str], Sequence[Sequence[object]]]:
        return self.caption, self.header, self.rows


class Heading(str):
    """The title of a part of a report."""


class Report:
    """A subclass lists its `_parts`, and they are shown one after another."""

    def _parts(self) -> Iterator[object]:
        """Headings, paragraphs, and other results that can show themselves."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._parts()))

    def _repr_html_(self) -> str:
        return "".join(map(_html, self._parts()))


def _html(part: object) -> str:
    if hasattr(part, "_repr_html_"):
        return part._repr_html_()
    style = "font-weight: 600; margin-top: 1em" if isinstance(part, Heading) else "margin: 0.4em 0"
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="white-space: pre-line; {style}">'
        f"{escape(str(part))}</div>"
    )
