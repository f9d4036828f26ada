"""Discrete-time Markov chains (DTMCs): written down, learned from traces, and model-checked.

Start reading at `textbook`, and then `chain`. The solvers are in `kit.markov`.
"""

from kit.dtmc.chain import MarkovChain
from kit.dtmc.learning import learn

__all__ = ["MarkovChain", "learn"]
