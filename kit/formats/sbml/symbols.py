"""What each id of an SBML model stands for, and where its value comes from.

The network holds amounts. In a formula, though, a species stands for its concentration unless it
has only substance units, so it is divided by its compartment's size when read and multiplied when
set.
"""

import math
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import libsbml
import numpy as np

from kit.ctmc.rules import in_order
from kit.errors import ArgumentError, DataError, KitError, no_such
from kit.expr import Apply, Kind, Name, Node, Number, evaluate, names
from kit.expr.evaluation import evaluate_to_keep
from kit.formats.sbml.document import refusal
from kit.formats.sbml.mathml import Translator


class Symbols:
    """`definitions` and `rules` are as a network takes them. `given` replaces starting values."""

    def __init__(self, model: Any, given: Mapping[str, float]) -> None:
        self.model, self._given = model, given
        self._elements = _by_id(_quantities(model))
        self._mathml = Translator(_by_id(model.getListOfFunctionDefinitions()))
        self._names = {id: id for id in self._elements}
        self._taken = {*self._elements, "time"}
        if "time" in self._elements and "sbml/symbols/time" in model.toSBML():
            self._names["time"] = self._fresh("time")

        self._rules = self._formulas(model.getListOfRules())
        self._initial = self._formulas(model.getListOfInitialAssignments())
        self.set_by_events = {
            self.target(part) for e in model.getListOfEvents() for part in assignments(e)
        }
        self.species = {self.name(s.getId()): s for s in model.getListOfSpecies()}
        self.frozen: dict[str, Any] = {}  # values that the structure of the network depends on
        self.definitions: dict[str, Node] = {}
        self.rules: dict[str, Node] = {}
        self._define()
        self.laws = {self.name(r.getId()): self._law(r) for r in model.getListOfReactions()}
        self.rules |= self.laws  # in a formula, a reaction's id stands for its rate
        for name in given:
            self.require_adjustable(name)

    def name(self, id: str) -> str:
        """The network's name for an id."""
        if id not in self._names:
            raise DataError(no_such("id", id, self._names))
        return self._names[id]

    def listed_species(self, reference: Any) -> Any:
        """The species that a reactant or a product refers to."""
        if not isinstance(it := self._elements.get(reference.getSpecies()), libsbml.Species):
            raise refusal(reference, no_such("species", reference.getSpecies(), self.species))
        return it

    def read(
        self,
        element: Any,
        what: str,
        kind: Kind = Kind.NUMBER,
        local: Mapping[str, str] | None = None,
    ) -> Node:
        """The formula in an element's <math>."""

        def meaning(id: str) -> Node:
            return Name(local[id]) if local and id in local else self.meaning(id)

        try:
            return self._mathml.translate(element.getMath(), meaning, kind)
        except KitError as error:
            raise type(error)(f"line {element.getLine()}, in {what}: {error}") from None

    def meaning(self, id: str) -> Node:
        name, size = Name(self.valued(id)), self.volume(id)
        return Apply("/", (name, size)) if size else name

    def amount(self, id: str, value: Node) -> Node:
        """What the network must hold, for `id` to mean `value`."""
        return Apply("*", (value, size)) if (size := self.volume(id)) else value

    def volume(self, id: str) -> Node | None:
        """The size of the compartment, if `id` is a concentration."""
        species = self._elements[id]
        if not isinstance(species, libsbml.Species) or species.getHasOnlySubstanceUnits():
            return None
        cell = self._compartment(species)
        sized = self._has_value(self.name(cell.getId()), cell.getId()) and _stated(cell) != 0
        point = cell.getSpatialDimensionsAsDouble() == 0 and not sized  # in level 3 it may be
        return None if point else Name(self.valued(cell.getId()))

    def valued(self, id: str) -> str:
        """The name of an id, which must have a value."""
        if not self._has_value(self.name(id), id):
            raise _valueless(self._elements[id], self.name(id))
        return self.name(id)

    def target(self, part: Any) -> str:
        """The name that a rule or an assignment sets."""
        initial = isinstance(part, libsbml.InitialAssignment)
        id = part.getSymbol() if initial else part.getVariable()
        element = self._elements.get(id)
        if element is None or isinstance(element, libsbml.Reaction):
            unknown = no_such("species, parameter or compartment", id, self._names.keys() - {id})
            raise refusal(part, f"this <{part.getElementName()}> sets nothing. {unknown}")
        return self.name(id)

    def sources(self, nodes: Iterable[Node], *, at_start: bool = False) -> set[str]:
        """Every name that the nodes use, through rules and, `at_start`, through first values.

        Frozen names are left out.
        """
        found: set[str] = set()
        waiting = list(nodes)
        while waiting:
            for name in set(names(waiting.pop())).difference(found).difference(self.frozen):
                found.add(name)
                if node := self.rules.get(name) or (at_start and self.definitions.get(name)):
                    waiting.append(node)
        return found

    def fixed(self, node: Node, element: Any, what: str) -> float:
        """The value of something that the network cannot vary. What it uses is frozen with it."""
        used = self.sources([node], at_start=True)
        for name in sorted(used):
            clock = name not in self.rules and name not in self.definitions
            if clock or name in self.species or name in self.set_by_events:
                raise refusal(
                    element,
                    f"{what} depends on {name}, so it can vary, which is not supported. "
                    "Make it a constant.",
                )
        self.frozen |= self.at_start(used)
        if not math.isfinite(value := float(evaluate(node, self.frozen))):
            raise refusal(element, f"{what} is {value}. Give it a finite value.")
        return value

    def at_start(self, wanted: Collection[str]) -> dict[str, Any]:
        """The values of some names at time 0."""
        used = self.sources(map(Name, wanted), at_start=True)
        formulas = {n: f for n in used if (f := self.rules.get(n) or self.definitions.get(n))}
        values = ChainMap({}, self.frozen, {"time": np.float64(0)})
        for name in in_order(formulas):
            values[name] = evaluate_to_keep(formulas[name], values)
        return {name: values[name] for name in wanted}

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _compartment(self, species: Any) -> Any:
        if not isinstance(it := self._elements.get(species.getCompartment()), libsbml.Compartment):
            known = [compartment.getId() for compartment in self.model.getListOfCompartments()]
            raise refusal(species, no_such("compartment", species.getCompartment(), known))
        return it

    def _formulas(self, parts: Iterable[Any]) -> dict[str, Any]:
        """The rules, or the initial assignments, by the names that they set."""
        found = {}
        for part in parts:
            if isinstance(part, libsbml.AlgebraicRule):
                mend = "Solve it for one variable, and write that as an assignment rule."
                raise refusal(part, f"an algebraic rule is not supported. {mend}")
            if isinstance(part, libsbml.RateRule):
                raise refusal(
                    part,
                    f"the rate rule for {part.getVariable()} changes it continuously, which is "
                    "not supported. Write the change as reactions.",
                )
            if (name := self.target(part)) in found:
                raise refusal(part, f"{name} has a second <{part.getElementName()}>. Keep one.")
            if part.isSetMath():  # without it, SBML says that the part does nothing
                found[name] = part
        return found

    def _has_value(self, name: str, id: str) -> bool:
        element = self._elements[id]
        return (
            any(name in source for source in (self._given, self._rules, self._initial))
            or isinstance(element, libsbml.Reaction)
            or not math.isnan(_stated(element))
        )

    def _law(self, reaction: Any) -> Node:
        id, law = reaction.getId(), reaction.getKineticLaw()
        if law is None or not law.isSetMath():
            raise refusal(reaction, f"the reaction {id} has no kinetic law. Give it a rate.")
        parameters = _by_id(map(law.getParameter, range(law.getNumParameters())))
        local = {key: self._fresh(f"{id}_{key}") for key in parameters}
        rate = self.read(law, f"the kinetic law of {id}", local=local)
        for key, parameter in parameters.items():
            if not math.isnan(value := self._given.get(local[key], _stated(parameter))):
                self.definitions[local[key]] = Number(value)
            elif local[key] in names(rate):
                raise _valueless(parameter, local[key])
        return rate

    def _define(self) -> None:
        for id, element in self._elements.items():
            name = self.name(id)
            if name in self._rules:
                rule = self._rules[name]
                if name in self._initial or name in self.set_by_events:
                    raise refusal(rule, f"{name} has both a rule and an assignment. Keep one.")
                self.rules[name] = self.amount(id, self.read(rule, f"the rule for {id}"))
            elif not isinstance(element, libsbml.Reaction) and self._has_value(name, id):
                self.definitions[name] = self._start(name, element)

    def _start(self, name: str, element: Any) -> Node:
        if name in self._given:
            return Number(self._given[name])
        if name in self._initial:
            value = self.read(self._initial[name], f"the initial assignment to {name}")
            return self.amount(element.getId(), value)
        value = Number(_stated(element))
        if isinstance(element, libsbml.Species) and element.isSetInitialConcentration():
            if element.isSetInitialAmount():
                raise refusal(element, f"{name} has both an amount and a concentration. Keep one.")
            return Apply("*", (value, Name(self.valued(self._compartment(element).getId()))))
        return value

    def require_adjustable(self, name: str) -> None:
        if name in self._rules:
            raise ArgumentError(f"{name} follows a rule. Set what that uses instead.")
        if name not in self.definitions:
            raise ArgumentError(no_such("parameter or species", name, self.definitions))


def assignments(event: Any) -> list[Any]:
    return [part for part in event.getListOfEventAssignments() if part.isSetMath()]


def _quantities(model: Any) -> Iterator[Any]:
    yield from model.getListOfSpecies()
    yield from model.getListOfParameters()
    yield from model.getListOfCompartments()
    for reaction in model.getListOfReactions():
        yield reaction
        if model.getLevel() == 3:  # where the id of a reactant or product is its stoichiometry
            sides = *reaction.getListOfReactants(), *reaction.getListOfProducts()
            yield from (reference for reference in sides if reference.isSetId())


def _by_id(elements: Iterable[Any]) -> dict[str, Any]:
    found = {}
    for element in elements:
        if (id := element.getId()) in found:
            raise refusal(element, f"the id {id} is used twice. Rename one.")
        found[id] = element
    return found


def _stated(element: Any) -> float:
    """The value in an element's own attributes, or NaN."""
    for attribute in "InitialAmount", "InitialConcentration", "Size", "Value", "Stoichiometry":
        if hasattr(element, f"isSet{attribute}") and getattr(element, f"isSet{attribute}")():
            return float(getattr(element, f"get{attribute}")())
    return math.nan


def _valueless(element: Any, name: str) -> DataError:
    return DataError(
        f"The {element.getElementName()} {name} on line {element.getLine()} has no value. "
        f'Give it one there, or pass parameters={{"{name}": ...}} to kit.load.'
    )
