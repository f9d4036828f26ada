"""A PRISM model with its modules copied, its constants filled in and its types checked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from kit.errors import KitError, ModelError, no_such
from kit.expr import Apply, Flag, Kind, Name, Node, Number, Truth, names
from kit.expr.grammar import joined, plain
from kit.formats.prism import grammar, listing
from kit.formats.prism.grammar import (
    Branch,
    Command,
    CommandListing,
    Earning,
    Module,
    Part,
    Renamed,
    VariableDeclaration,
)
from kit.formats.prism.names import Names, at, by_name
from kit.formats.prism.packing import Packing
from kit.formats.prism.table import CommandTable, tabulate

T = TypeVar("T")
Renaming = Mapping[str, str]


class Model:
    """Every expression here names only variables or, in a branch's weight, parameters too."""

    def __init__(
        self,
        text: str,
        constants: Mapping[str, Any] | None,
        parameters: Mapping[str, float] | Iterable[str] | None,
    ) -> None:
        self._parts, self.text = grammar.declarations(text), plain(text)
        kinds = {kind.discrete for kind in self._all(grammar.ModelKind)}
        if len(kinds) != 1:
            raise ModelError(
                "Start the model with its type, one of `dtmc` and `ctmc`. PRISM takes a model with "
                "no type to be an `mdp`, which the kit does not read."
            )
        (self.discrete,) = kinds
        modules = self._modules()
        owned: list[tuple[VariableDeclaration, str | None, Renaming]] = [
            (variable, None, {}) for variable in self._all(VariableDeclaration)
        ]
        for module, renaming in modules.values():
            for part in (part for part in module.parts if isinstance(part, VariableDeclaration)):
                if renaming and part.name not in renaming:
                    raise ModelError(
                        f"Line {module.line}: the module {module.name} copies the variable "
                        f"{part.name}. Rename it too, as in [{part.name}={part.name}2]."
                    )
                variable = replace(part, name=renaming.get(part.name, part.name))
                owned.append((variable, module.name, renaming))
        if not owned:
            raise ModelError("The model has no variable. Add a module with one, such as x: [0..1];")
        self._owners = {variable.name: owner for variable, owner, _ in owned}
        declared: list[Any] = [*self._all(grammar.Constant), *self._all(grammar.Formula)]
        self.names = Names([*declared, *(v for v, _, _ in owned)], constants, parameters)
        self._require_small(modules)
        self.packing = Packing({v.name: self._range(v, renaming) for v, _, renaming in owned})
        self.start = self._start([(variable, renaming) for variable, _, renaming in owned])

        self._used: set[str] = set()
        self.tables: list[CommandTable] = []
        self.modules = [self._commands(module, renaming) for module, renaming in modules.values()]
        self._require_one_writer_of_each_global()
        self.actions = _by_action(self.modules)
        self.parameters = {
            name: self.names.adjustable.get(name)
            for name in self.names.constants
            if name in self._used or name in self.names.adjustable
        }
        self.labels = {
            name: self._read(label, label.body, Kind.BOOLEAN)
            for name, label in by_name(self._all(grammar.LabelDeclaration), "label").items()
        }
        self.rewards = self._rewards()
        self.formulas: dict[str, Node] = {}
        for formula in self._all(grammar.Formula):
            whole = self._read(formula, formula.body, None, open_=True)
            if all(name in self._owners for name in names(whole)):
                self.formulas[formula.name] = whole

    def quote(self, command: Command) -> str:
        """A command's place and text, to begin a message."""
        words = " ".join(self.text[slice(*command.place)].split())
        return f"Line {command.line}, in the command `{words[:150]}{'…' * (len(words) > 150)}`"

    def _all(self, kind: type[T]) -> list[T]:
        return [part for part in self._parts if isinstance(part, kind)]

    def _read(self, part: Part, tree: Node, kind: Kind | None, *, open_: bool = False) -> Node:
        with at(part):
            return self.names.read(tree, kind, open_=open_)

    def _modules(self) -> dict[str, tuple[Module, Renaming]]:
        found = by_name((p for p in self._parts if isinstance(p, Module | Renamed)), "module")
        originals = {name: part for name, part in found.items() if isinstance(part, Module)}
        modules: dict[str, tuple[Module, Renaming]] = {}
        for name, part in found.items():
            if isinstance(part, Module):
                modules[name] = part, {}
                continue
            with at(part):
                if part.original not in originals:
                    raise ModelError(no_such("written-out module", part.original, originals))
                if len(renaming := dict(part.pairs)) < len(part.pairs):
                    raise ModelError(f"The module {name} renames one name twice. Remove one.")
            modules[name] = Module(part.line, name, originals[part.original].parts), renaming
        return modules

    def _require_small(self, modules: Mapping[str, tuple[Module, Renaming]]) -> None:
        for part in self._parts:
            with at(part):
                if isinstance(part, Renamed):
                    self.names.afford(modules[part.name][0], copy=True)
                else:
                    self.names.afford(part)

    def _range(self, variable: VariableDeclaration, renaming: Renaming) -> tuple[int, int] | None:
        if not variable.ends:
            return None
        with at(variable):
            low, high = (self.names.number(end, renaming) for end in variable.ends)
            if low > high:
                raise ModelError(f"The range of {variable.name}, [{low}..{high}], runs backwards.")
        return low, high

    def _start(self, variables: list[tuple[VariableDeclaration, Renaming]]) -> Node:
        """The condition that the initial states satisfy."""
        if blocks := self._all(grammar.Start):
            for other in [*blocks[1:], *(v for v, _ in variables if v.start)]:
                raise ModelError(
                    f"Line {other.line}: the `init` block on line {blocks[0].line} already gives "
                    "the initial states. Move this condition into it."
                )
            return self._read(blocks[0], blocks[0].body, Kind.BOOLEAN)
        conditions = []
        for variable, renaming in variables:
            name, field = variable.name, self.packing.fields[variable.name]
            with at(variable):
                if field.boolean:
                    start = variable.start or Truth(False)
                    value = self.names.read(start, Kind.BOOLEAN, renaming, variables=False)
                    conditions.append(Apply("==", (Flag(name), value)))
                    continue
                first = 0 if field.unbounded else field.low
                if variable.start:
                    first = self.names.number(variable.start, renaming)
                if not field.low <= first <= field.high:
                    raise ModelError(f"{name} starts at {first}, outside {field}. Change one.")
                conditions.append(Apply("==", (Name(name), Number(float(first)))))
        return joined("&", conditions)

    def _commands(self, module: Module, renaming: Renaming) -> list[Command]:
        """A module's commands, but for those that go in a table."""

        def weigh(text: str) -> Node | None:
            try:
                self.names.afford(tree := grammar.expression(text))
                weight = self._weight(tree, renaming)
            except KitError:
                return None  # as an ordinary command, it will be reported in its place
            return None if any(name in self._owners for name in names(weight)) else weight

        commands = [part for part in module.parts if isinstance(part, Command)]
        if runs := [part.place for part in module.parts if isinstance(part, CommandListing)]:
            rows = [row for run in runs for row in listing.rows(self.text, run)]
            own = [name for name, owner in self._owners.items() if owner in (module.name, None)]
            table, others = tabulate(rows, self.packing, renaming, own, weigh, self.discrete)
            self.tables += [table] if table else []
            commands += grammar.commands(self.text, others)
        return [self._command(command, module.name, renaming) for command in commands]

    def _command(self, command: Command, module: str, renaming: Renaming) -> Command:
        with at(command):
            guard = self.names.read(command.guard, Kind.BOOLEAN, renaming)
            branches = tuple(self._branch(b, module, renaming) for b in command.branches)
        action = renaming.get(command.action, command.action)
        return Command(command.line, action, guard, branches, command.place)

    def _weight(self, tree: Node, renaming: Renaming) -> Node:
        weight = self.names.read(tree, Kind.NUMBER, renaming, open_=True)
        for name in (name for name in names(weight) if name in self.names.constants):
            if self.names.constants[name].type != "double":
                raise self.names.needs_value(name, tree)
            self._used.add(name)
        return weight

    def _branch(self, branch: Branch, module: str, renaming: Renaming) -> Branch:
        weight = self._weight(branch.weight, renaming)
        targets, values = tuple(renaming.get(name, name) for name in branch.names), []
        for name, value in zip(targets, branch.values, strict=True):
            if name not in self._owners:
                raise ModelError(no_such("variable", name, self._owners))
            if self._owners[name] not in {module, None}:
                raise ModelError(
                    f"The module {module} sets {name}, which belongs to {self._owners[name]}. "
                    "Make it `global`, or let the two modules share an action."
                )
            if targets.count(name) > 1:
                raise ModelError(f"One update sets {name} twice. Remove one.")
            kind = Kind.BOOLEAN if self.packing.fields[name].boolean else Kind.NUMBER
            values.append(self.names.read(value, kind, renaming))
        return Branch(branch.line, weight, targets, tuple(values))

    def _require_one_writer_of_each_global(self) -> None:
        writers: dict[tuple[str, str], int] = {}
        for module, commands in enumerate(self.modules):
            for command in (command for command in commands if command.action):
                for name in {name for branch in command.branches for name in branch.names}:
                    if writers.setdefault((command.action, name), module) != module:
                        raise ModelError(
                            f"{self.quote(command)}: two modules set {name} in the one action "
                            f"{command.action}. Leave that to one of them."
                        )

    def _rewards(self) -> dict[str, list[Earning]]:
        blocks = self._all(grammar.Rewards)
        by_name((block for block in blocks if block.name), "reward")
        actions = {"", None, *self.actions}
        rewards: dict[str, list[Earning]] = {}
        for place, block in enumerate(blocks, start=1):
            rewards[block.name or str(place)] = earnings = []
            for item in block.earnings:
                if item.action not in actions:
                    unknown = no_such("action", item.action, sorted(filter(None, actions)))
                    raise ModelError(f"Line {item.line}: {unknown}")
                guard = self._read(item, item.guard, Kind.BOOLEAN)
                amount = self._read(item, item.amount, Kind.NUMBER)
                earnings.append(Earning(item.line, item.action, guard, amount))
        return rewards


def _by_action(modules: list[list[Command]]) -> dict[str, list[list[Command]]]:
    """Each action's commands, module by module. Those with none never wait, as if in one module."""
    found: dict[str, dict[int, list[Command]]] = defaultdict(lambda: defaultdict(list))
    for module, commands in enumerate(modules):
        for command in commands:
            found[command.action][module if command.action else 0].append(command)
    return {action: list(partners.values()) for action, partners in found.items()}
