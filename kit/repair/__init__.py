"""When a model breaks a requirement: the smallest change to the model, or to its data.

The repairs of chains are after Ghosh, Lincoln, Tiwari and Zhu,
Trusted Machine Learning for Probabilistic Models. Start reading at `textbook`, and then:

    network     one entry of a belief network
    model       a chain: its `dials`, a `gauge` of each bound, a `search` and a `proof`
    data        its traces: the `evidence`, exact `shares`, `weighting`, `dropping`, `branching`,
                and the `erasure` of an outcome
    tightening  either of those, so that it holds with some confidence
    stages      the pipeline that tries both
"""

from kit.repair.data.repair import repair_data
from kit.repair.data.result import DataRepair
from kit.repair.model.repair import repair_model
from kit.repair.model.result import ModelRepair
from kit.repair.network import NetworkRepair, repair_network
from kit.repair.pipeline import Pipeline, pipeline

__all__ = [
    "DataRepair",
    "ModelRepair",
    "NetworkRepair",
    "Pipeline",
    "pipeline",
    "repair_data",
    "repair_model",
    "repair_network",
]
