"""Belief networks: variables, the tables that link them, and beliefs given evidence."""

from kit.bayesnet.construction import from_pgmpy, reorder
from kit.bayesnet.d_separation import independent, paths, query_type
from kit.bayesnet.factor import Factor
from kit.bayesnet.learning import learn
from kit.bayesnet.network import Belief, BeliefNetwork
from kit.bayesnet.sensitivity_functions import sensitivities
from kit.bayesnet.variable import Variable
from kit.bayesnet.variable_elimination import eliminate, joint

__all__ = [
    "Belief",
    "BeliefNetwork",
    "Factor",
    "Variable",
    "eliminate",
    "from_pgmpy",
    "independent",
    "joint",
    "learn",
    "paths",
    "query_type",
    "reorder",
    "sensitivities",
]
