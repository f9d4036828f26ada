"""Reading XDSL, the format of GeNIe and SMILE.

    <cpt id="Wet">
        <state id="yes"/> <state id="no"/> <parents>Rain</parents>
        <probabilities>0.9 0.1 0.2 0.8</probabilities>
    </cpt>

The node's own state changes fastest, and then its last parent's.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kit.bayesnet import BeliefNetwork
from kit.errors import no_such
from kit.formats.markup import Element
from kit.formats.networks.builder import (
    NetworkBuilder,
    Parents,
    States,
    TableDeclaration,
    entries,
    flat_table,
    row_count,
    unsupported,
)


def read(root: Element) -> BeliefNetwork:
    """The network under the root element <smile>."""
    if dynamic := root.all("dynamic"):
        raise dynamic[0].error("this is a dynamic network. Unroll it in GeNIe and save the result.")
    builder = NetworkBuilder()
    by_agrum = _written_by_agrum(root)
    for node in root.one("nodes").children:
        name = node.attribute("id")
        if node.tag not in ("cpt", "deterministic"):
            raise unsupported(node.line, name, node.tag)
        if "dynamic" in node.attributes:
            raise unsupported(node.line, name, "dynamic")
        builder.add_variable(
            name, [state.attribute("id") for state in node.all("state")], node.line
        )
        parents = entries(node.one("parents").text, node.line) if node.all("parents") else []
        if by_agrum and len(parents) > 1:
            raise node.error(
                f"the order of the rows of {name} is in doubt, because pyAgrum wrote this file "
                "and orders them unlike GeNIe. Save the network from pyAgrum as .bif instead."
            )
        to_array = _probabilities if node.tag == "cpt" else _deterministic_rows
        builder.add_table(TableDeclaration(name, parents, node.line, partial(to_array, name, node)))
    return builder.network()


def _written_by_agrum(root: Element) -> bool:
    """pyAgrum 3.3 lets the first parent change fastest, which no check on the numbers reveals."""
    editors = (genie for extensions in root.all("extensions") for genie in extensions.all("genie"))
    return any("agrum" in editor.attributes.get("app", "").lower() for editor in editors)


def _probabilities(name: str, node: Element, states: States, parents: Parents) -> ArrayLike:
    table = node.one("probabilities")
    return flat_table(name, table.text, table.line, states, parents)


def _deterministic_rows(name: str, node: Element, states: States, parents: Parents) -> ArrayLike:
    """A deterministic node names the one state that it takes in each row."""
    table = node.one("resultingstates")
    results = entries(table.text, table.line)
    columns = {state: k for k, state in enumerate(states)}
    if len(results) != row_count(parents):
        raise table.error(
            f"{name} needs {row_count(parents):,} resulting states and has {len(results):,}. "
            "Give one for each combination of its parents' states."
        )
    values = np.zeros((len(results), len(states)))
    for row, result in enumerate(results):
        if result not in columns:
            raise table.error(f"among the results of {name}: {no_such('state', result, states)}")
        values[row, columns[result]] = 1
    return values
