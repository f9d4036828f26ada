"""A network from one of pgmpy's. `with_pgmpy.model` goes the other way."""

from typing import Any

from kit.bayesnet.network import BeliefNetwork
from kit.bayesnet.variable import Variable, state_name
from kit.errors import ArgumentError, ModelError, listing


def from_pgmpy(model: Any) -> BeliefNetwork:
    """Bring a model from pgmpy into the kit.

    Args:
        model: A pgmpy `DiscreteBayesianNetwork` with a `TabularCPD` for every variable.

    Returns:
        A network with the same tables. The names of its variables and states are text.

    >>> from kit import catalog
    >>> fire = catalog.fire()
    >>> from_pgmpy(fire.to_pgmpy()).entry("Smoke", {"Smoke": True, "Fire": True})
    0.9
    """
    if not hasattr(model, "get_cpds"):
        raise ArgumentError(f"Give a pgmpy DiscreteBayesianNetwork, not {model!r:.60}.")
    tables = {cpd.variable: cpd for cpd in model.get_cpds()}
    variables = []
    for node in model.nodes():
        cpd = tables.get(node)
        if cpd is None or not hasattr(cpd, "state_names"):
            raise ModelError(f"{node} has no discrete table. Give it a TabularCPD with add_cpds.")
        if set(cpd.variables[1:]) != set(model.get_parents(node)):
            raise ModelError(
                f"The table of {node} is given {listing(cpd.variables[1:]) or 'nothing'}, but its "
                f"parents are {listing(model.get_parents(node)) or 'none'}. Make them agree."
            )
        (name, states), *parents = [
            (str(member), [*map(state_name, cpd.state_names[member])]) for member in cpd.variables
        ]
        variables.append(Variable.from_array(name, states, parents, cpd.get_values().T))
    return BeliefNetwork(*variables)
