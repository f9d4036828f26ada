"""One expression language for rates, probabilities and the atoms of both logics."""

from kit.expr.evaluation import evaluate
from kit.expr.exact import intended, simplify
from kit.expr.grammar import Build, Language, parse
from kit.expr.tree import (
    Apply,
    Flag,
    Kind,
    Name,
    Node,
    Number,
    Truth,
    names,
    require,
    rewrite,
    walk,
)

__all__ = [
    "Apply",
    "Build",
    "Flag",
    "Kind",
    "Language",
    "Name",
    "Node",
    "Number",
    "Truth",
    "evaluate",
    "intended",
    "names",
    "parse",
    "require",
    "rewrite",
    "simplify",
    "walk",
]
