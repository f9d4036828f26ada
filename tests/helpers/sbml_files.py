"""Small SBML files, written from formulas in libsbml's own text syntax."""

import libsbml

LISTS = {
    "functionDefinition": "FunctionDefinitions",
    "unitDefinition": "UnitDefinitions",
    "compartment": "Compartments",
    "species": "Species",
    "parameter": "Parameters",
    "initialAssignment": "InitialAssignments",
    "assignmentRule": "Rules",
    "rateRule": "Rules",
    "algebraicRule": "Rules",
    "constraint": "Constraints",
    "reaction": "Reactions",
    "event": "Events",
}


def tag(name, /, *inside, **attributes):
    written = "".join(
        f' {key}="{str(value).lower() if isinstance(value, bool) else value}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{''.join(inside)}</{name}>"


def mathml(formula):
    if formula.startswith("<"):
        return tag("math", formula, xmlns="http://www.w3.org/1998/Math/MathML")
    tree = libsbml.parseL3Formula(formula)
    return " ".join(libsbml.writeMathMLToString(tree).partition("?>")[2].split())


def listed(name, parts):
    return tag(f"listOf{name}", *parts) if parts else ""


def species(id, amount=None, **attributes):
    usual = {"hasOnlySubstanceUnits": True, "boundaryCondition": False, "constant": False}
    return tag(
        "species", id=id, initialAmount=amount, **{"compartment": "C", **usual, **attributes}
    )


def concentration(id, amount=None, **attributes):
    return species(id, amount, hasOnlySubstanceUnits=False, **attributes)


def parameter(id, value=None):
    return tag("parameter", id=id, value=value, constant=False)


def function(id, formula):
    return tag("functionDefinition", mathml(formula), id=id)


def rule(variable, formula):
    return tag("assignmentRule", mathml(formula), variable=variable)


def initially(symbol, formula):
    return tag("initialAssignment", mathml(formula), symbol=symbol)


def unit(id, kind, scale=0, multiplier=1):
    part = tag("unit", kind=kind, exponent=1, scale=scale, multiplier=multiplier)
    return tag("unitDefinition", listed("Units", [part]), id=id)


def reference(name, stoichiometry=1, id=None):
    return tag("speciesReference", id=id, species=name, stoichiometry=stoichiometry, constant=True)


def reaction(takes, gives, law, *, id="R", local=None, reversible=False, **attributes):
    """Each side is a string of one-letter species, or a list of references."""
    takes, gives = ([*map(reference, s)] if isinstance(s, str) else s for s in (takes, gives))
    own = [tag("localParameter", id=key, value=value) for key, value in (local or {}).items()]
    law = tag("kineticLaw", mathml(law), listed("LocalParameters", own)) if law else ""
    sides = listed("Reactants", takes), listed("Products", gives)
    return tag("reaction", *sides, law, id=id, reversible=reversible, **attributes)


def event(trigger, sets, *, id=None, was=True, persistent=True, early=True, **formulas):
    """`formulas` may hold a priority and a delay."""
    return tag(
        "event",
        tag("trigger", mathml(trigger), initialValue=was, persistent=persistent),
        *(tag(name, mathml(formula)) for name, formula in formulas.items()),
        listed(
            "EventAssignments",
            [tag("eventAssignment", mathml(value), variable=key) for key, value in sets.items()],
        ),
        id=id,
        useValuesFromTriggerTime=early,
    )


def document(*parts, size=1, version=2, dimensions=3, root=None, **attributes):
    """A level 3 model with the compartment C. Each part is on a line of its own."""
    lists = {name: [] for name in LISTS.values()}
    cell = tag("compartment", id="C", size=size, spatialDimensions=dimensions, constant=False)
    for part in cell, *parts:
        lists[LISTS[part[1:].replace(">", " ").split()[0]]].append("\n" + part)
    model = tag("model", *(listed(name, parts) for name, parts in lists.items()), **attributes)
    space = f"http://www.sbml.org/sbml/level3/version{version}/core"
    return tag("sbml", model, xmlns=space, level=3, version=version, **root or {})
