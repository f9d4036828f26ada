"""Building a chain from guarded commands, one state at a time.

This is breadth-first search over the parallel composition of the modules, with the meaning that
PRISM's manual gives it. It takes the model to be valid, and its parameters to have values. The
rest of this package does the same far faster, and is tested against it.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import product

from kit.expr import evaluate
from kit.expr.evaluation import evaluate_to_keep
from kit.markov.building.model import GuardedCommandModel

State = tuple[int, ...]  # the variables' values
Row = dict[State, float]  # the probability or rate of moving to each next state


def choices(model: GuardedCommandModel, state: State) -> Iterator[Row]:
    """Parallel composition. A choice takes one enabled command from each module of an action.

    Each of those commands then takes one branch, independently, so their weights multiply.
    """
    old = dict(zip(model.variables, state, strict=True))
    explicit = [command for commands in model.explicit for command in commands.as_commands()]
    for modules in [*model.actions.values(), [explicit]]:
        enabled = [[c for c in commands if evaluate(c.guard, old)] for commands in modules]
        for commands in product(*enabled):
            row: Row = defaultdict(float)
            for branches in product(*(command.branches for command in commands)):
                weights = [evaluate(b.weight, {**old, **model.parameters}) for b in branches]
                new = dict(old)
                for branch in branches:
                    for name, value in branch.assignments.items():
                        as_declared = bool if model.variables[name].boolean else int
                        new[name] = as_declared(evaluate_to_keep(value, old))
                row[tuple(new.values())] += float(math.prod(weights))
            yield {target: weight for target, weight in row.items() if weight > 0}


def merged(model: GuardedCommandModel, state: State) -> Row:
    """The choices as one row: equally likely in discrete time, and racing in continuous time."""
    enabled = list(choices(model, state))
    if model.discrete and not enabled:
        return {state: 1.0}  # a deadlock
    row: Row = defaultdict(float)
    for choice in enabled:
        for target, weight in choice.items():
            row[target] += weight / len(enabled) if model.discrete else weight
    return dict(row)


def reachable(model: GuardedCommandModel, initial: Iterable[State]) -> dict[State, Row]:
    """The row of every state that can be reached from the `initial` ones.

    >>> from kit.expr import Truth, parse
    >>> from kit.markov.building.model import Branch, Command, StateVariable
    >>> heads = Branch(parse("0.25"), {"x": parse("min(x + 1, 1)")})
    >>> toss = Command("", Truth(True), [heads, Branch(parse("0.75"), {})])
    >>> coin = GuardedCommandModel(True, {"x": StateVariable(0, 1)}, Truth(True), [[toss]])
    >>> reachable(coin, [(0,)])
    {(0,): {(1,): 0.25, (0,): 0.75}, (1,): {(1,): 1.0}}
    """
    rows: dict[State, Row] = {}
    queue = deque(initial)
    while queue:
        state = queue.popleft()
        if state not in rows:
            rows[state] = merged(model, state)
            queue.extend(rows[state])
    return rows
