"""What Markov chains in discrete and continuous time share: states, properties and solvers."""

from kit.markov.continuous import ContinuousSpace
from kit.markov.pctl.checking import Result
from kit.markov.pctl.grammar import parse
from kit.markov.spaces import DiscreteSpace

__all__ = ["ContinuousSpace", "DiscreteSpace", "Result", "parse"]
