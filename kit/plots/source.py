"""The source of a function, as it stands in its file."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from kit.errors import ArgumentError

# Eighty columns fit a narrow window. A longer line scrolls, since wrapping would hide its indent.
STYLE = (
    "margin: 0; padding: 0.6em; background: none; white-space: pre; overflow-x: auto; "
    "font-size: calc(0.86 * var(--jp-content-font-size1, 14px)); line-height: 1.4"
)


@dataclass(frozen=True, repr=False)
class Listing:
    """Python source, which a notebook highlights in the colours of its own theme."""

    source: str

    def __repr__(self) -> str:
        return self.source

    def _repr_html_(self) -> str:
        code = highlight(self.source, PythonLexer(), HtmlFormatter(nowrap=True))
        return f'<div class="highlight"><pre style="{STYLE}">{code}</pre></div>'


def listing(*functions: Callable[..., Any]) -> Listing:
    """The real source of functions, methods or classes, under the path of their module.

    Args:
        *functions: What to show. Give each by its name, without calling it.

    Returns:
        A listing, which a notebook highlights and a terminal prints. Its `source` is the text.

    >>> print(listing(Listing.__repr__))
    # kit/plots/source.py
    def __repr__(self) -> str:
        return self.source
    """
    blocks = []
    last_module = None
    for function in functions:
        try:
            source = dedent(inspect.getsource(function)).rstrip()
        except (TypeError, OSError):
            raise ArgumentError(
                f"There is no Python source for {function!r}. Give a function or a class "
                "without calling it, as in listing(ctmc.gillespie)."
            ) from None
        module = function.__module__
        named = module not in (last_module, "__main__")
        blocks.append(f"# {module.replace('.', '/')}.py\n{source}" if named else source)
        last_module = module
    return Listing("\n\n\n".join(blocks))
