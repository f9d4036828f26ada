"""Signal temporal logic: statements about how a trajectory unfolds in continuous time."""

from kit.stl.boolean_semantics import holds
from kit.stl.explanation import Explanation, explain
from kit.stl.formula import Always, Delta, Eventually, Until
from kit.stl.grammar import parse
from kit.stl.robustness_semantics import robustness

__all__ = [
    "Always",
    "Delta",
    "Eventually",
    "Explanation",
    "Until",
    "explain",
    "holds",
    "parse",
    "robustness",
]
