"""Population models: continuous-time Markov chains written as networks of reactions."""

from kit.ctmc.events import Event
from kit.ctmc.exact.transient_distribution import Distribution, Marginal
from kit.ctmc.grammar import parse
from kit.ctmc.network import ReactionNetwork
from kit.ctmc.reactions import Reaction
from kit.ctmc.textbook import Jump, gillespie, rates_in
from kit.ctmc.trajectories import Path, Trajectories

__all__ = [
    "Distribution",
    "Event",
    "Jump",
    "Marginal",
    "Path",
    "Reaction",
    "ReactionNetwork",
    "Trajectories",
    "gillespie",
    "parse",
    "rates_in",
]
