"""From a chain to PRISM text, which PRISM and Storm read back with the same answers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError, ModelError
from kit.expr import Apply, Node, Number, Truth, intended, rewrite
from kit.expr.grammar import joined
from kit.formats.prism.grammar import MAX_CHARACTERS, Command
from kit.formats.prism.model import Model
from kit.markov import DiscreteSpace
from kit.markov.chain import Chain
from kit.markov.solvers.graph_analysis import sources

FRACTIONS = 1_000  # different numbers; finding the fraction for each of more would be slow
KEYWORDS = set(
    """A C E F G I P Pmax Pmin R Rmax Rmin S U W X bool ceil clock const ctmc ctmdp deadlock double
    dtmc endinit endinvariant endmodule endobservables endrewards endsystem false filter floor
    formula func global init int invariant label log ma max mdp min mod module nondeterministic
    observable observables of pomdp popta pow prob probabilistic pta rate rewards round smg
    stochastic system true""".split()  # noqa: SIM905
)


@np.errstate(all="ignore")
def write(chain: Chain) -> str:
    """A chain that was read from text keeps that text. Any other gets a command for each state."""
    own = chain.source and chain.source.text(chain)
    lines, size = [], 0
    for line in [own.rstrip()] if own else _listed(chain):
        lines.append(line)
        _require_short(size := size + len(line) + 1)
    return "\n".join(lines) + "\n"


def _require_short(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise LimitError(
            f"The chain's text would pass the limit of {MAX_CHARACTERS:,} characters. "
            "Save chain.space.matrix with scipy.sparse.save_npz instead."
        )


def with_values(model: Model, parameters: Mapping[str, float | None]) -> str:
    """The model's own text, with the values that were given for its constants filled in."""
    pieces: list[str] = []
    done, values = 0, {**model.names.given, **parameters}
    for name, constant in model.names.constants.items():
        if name in values:
            declaration = _constant(name, values[name], constant.type)
            pieces += model.text[done : constant.place[0]], declaration
            done = constant.place[1]
    text = "".join([*pieces, model.text[done:]])
    return re.sub(r"[^\S\r\n\t ]", " ", text)  # other tools know only the usual spaces


def waiting_module(model: Model) -> str:
    """Self-loops for the deadlocks. PRISM gives such a state its reward, and Storm does not."""

    def can_move(command: Command) -> Node:
        if model.discrete:
            return command.guard
        positive = [Apply(">", (branch.weight, Number(0.0))) for branch in command.branches]
        return Apply("&", (command.guard, joined("|", positive)))

    actions = [table.condition() for table in model.tables] + [
        joined("&", [joined("|", [can_move(command) for command in own]) for own in partners])
        for partners in model.actions.values()
    ]
    stuck = rewrite(Apply("!", (joined("|", actions or [Truth(False)]),)), _portable)
    return (
        "\n// Storm gives no reward to a state with no enabled command, so here is one for them.\n"
        f"module when_stuck\n  [stay_stuck] {str(stuck).replace('==', '=')} -> 1:true;\nendmodule\n"
    )


def _listed(chain: Chain) -> Iterator[str]:
    frame, n = chain.frame, len(chain.states)
    _require_short(len("[] s=0 -> ;") * n + len("1:true") * frame.matrix.nnz)
    constants = {k: v for k, v in frame.variables.items() if np.ndim(v) == 0}
    columns = {k: v for k, v in frame.variables.items() if np.ndim(v) and (v % 1 == 0).all()}
    index = "s" if not frame.variables and "s" not in chain.parameters else "state"
    while index in frame.variables or index in chain.parameters:
        index += "_"

    yield "dtmc\n" if isinstance(frame, DiscreteSpace) else "ctmc\n"
    for name, value in constants.items():
        type_ = "bool" if value.dtype == bool else "int" if value % 1 == 0 else "double"
        yield _constant(name, value, type_)
    for name, value in chain.parameters.items():
        yield _constant(_name(name, "parameter"), value, "double") + " // a parameter"

    columns = {index: np.arange(n), **columns}
    several = len(frame.initials) > 1
    yield f"module {index}_chain"
    for name, values in columns.items():
        ends = "bool" if values.dtype == bool else f"[{values.min():.0f}..{values.max():.0f}]"
        yield f"  {name} : {ends}{'' if several else f' init {_text(values[frame.initial])}'};"
    for i, branches in enumerate(_branches(chain, columns)):
        state = "" if frame.variables else f" // {chain.states[i]!a:.80}"
        yield f"  [] {index}={i} -> {' + '.join(branches) or '1:true'};{state}"
    yield "endmodule\n"

    if several:
        tests = ([f"{k}={text}" for text in _texts(v[frame.initials])] for k, v in columns.items())
        starts = map(" & ".join, zip(*tests, strict=True))
        yield f"init {_any([f'({start})' for start in starts])} endinit"
    for name in chain.label_names:
        yield f'label "{_name(name, "label")}" = {_among(index, frame.labels[name])};'
    for name, reward in frame.rewards.items():
        yield "\nrewards" + ("" if str(name).isdigit() else f' "{_name(name, "reward")}"')
        exits = 1 if isinstance(frame, DiscreteSpace) else chain.space.matrix.sum(axis=1)
        per_move = reward.moving / np.where(reward.moving == 0, 1, exits)
        for action, amounts in ("", reward.staying), ("[] ", per_move):
            cuts = np.flatnonzero(np.diff(amounts, prepend=np.nan, append=np.nan) != 0).tolist()
            for (a, b), amount in zip(pairwise(cuts), _texts(amounts[cuts[:-1]]), strict=True):
                if amount != "0" or (n == b - a and not action):
                    yield f"  {action}{_between(index, a, b)} : {amount};"
        yield "endrewards"


def _branches(chain: Chain, columns: Mapping[str, NDArray]) -> Iterator[list[str]]:
    """For each state, the text of its transitions. An update names the variables that change."""
    moving = chain.parametric
    P = chain.frame.matrix if moving.distinct else chain.space.matrix  # scaled to sum to 1
    starts = np.concatenate([sources(P), moving.sources])
    ends = np.concatenate([P.indices, moving.targets])
    updates, size = np.full(len(ends), "", dtype=object), 0
    for name, values in columns.items():
        changed = values[starts] != values[ends]
        _require_short(size := size + changed.sum() * len(f"({name}'=0)"))
        settings = np.array([f"&({name}'={text})" for text in _texts(values)], dtype=object)
        updates[changed] += settings[ends[changed]]
    formulas = [f"({rewrite(formula, _portable)})" for formula in moving.distinct]
    weights = _texts(P.data) + [formulas[k] for k in moving.which.tolist()]
    texts = [f"{w}:{u[1:] or 'true'}" for w, u in zip(weights, updates.tolist(), strict=True)]
    order = starts.argsort(kind="stable")
    texts = [texts[k] for k in order.tolist()]
    for a, b in pairwise(starts[order].searchsorted(range(P.shape[0] + 1)).tolist()):
        yield texts[a:b]


def _portable(node: Node) -> Node:
    """Older PRISMs have no `^`, and in both tools a whole number has a limited size."""
    if isinstance(node, Apply) and node.operator == "^":
        return Apply("pow", node.arguments)
    return _Decimal(node.value) if isinstance(node, Number) and node.value >= 2**31 else node


class _Decimal(Number):
    def __str__(self) -> str:
        return repr(self.value)


def _texts(values: NDArray) -> list[str]:
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) > FRACTIONS and np.isfinite(distinct).all():
        return [repr(v).removesuffix(".0") if abs(v) < 2**31 else repr(v) for v in values.tolist()]
    return np.array([_text(value) for value in distinct.tolist()], dtype=object)[which].tolist()


def _text(value: Any) -> str:
    """A number as a decimal, or as a fraction if that is much shorter. The kit reads both alike."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if not math.isfinite(value):
        raise ModelError(f"PRISM cannot write the number {value}. Make every value finite.")
    if value % 1 == 0 and abs(value) < 2**31:
        return str(int(value))
    written, fraction = repr(float(value)), intended(value)
    simple = len(str(fraction)) < len(written) - 4 and abs(fraction.numerator) < 2**31
    return str(fraction) if simple else written


def _constant(name: str, value: Any, type_: str) -> str:
    return f"const {type_} {name}{'' if value is None else f' = {_text(value)}'};"


def _name(name: str, what: str) -> str:
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", str(name)) or name in KEYWORDS:
        raise ModelError(
            f"PRISM cannot have a {what} called {name!r}. Rename it, with plain letters, digits "
            "and underscores, and not as one of PRISM's keywords."
        )
    return name


def _between(index: str, start: int, end: int) -> str:
    return f"{index}={start}" if end == start + 1 else f"({index}>={start} & {index}<{end})"


def _among(index: str, chosen: NDArray[np.bool_]) -> str:
    runs = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return _any([_between(index, *run) for run in runs.tolist()])


def _any(options: Sequence[str]) -> str:
    """Long lists are bracketed in halves, since readers recurse."""
    if len(options) > 16:
        options = [
            f"({_any(options[: len(options) // 2])})",
            f"({_any(options[len(options) // 2 :])})",
        ]
    return " | ".join(options) or "false"
