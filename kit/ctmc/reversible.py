"""Splitting the net rate of a reversible reaction into its two directions.

The noise depends on both directions, and not only on their difference. So `kf * A - kr * B` must
become two reactions, while `k * P * (P - 1)` must stay one. SBML says which reactions are
reversible. In reaction text, any with the arrow `->` may be, and the form of its rate must tell.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from kit.ctmc.reactions import Reaction
from kit.errors import ModelError
from kit.expr import Apply, Name, Node, Number, names, walk
from kit.expr.tree import terms

Sides = tuple[Node | None, Node | None]  # what is added and what is subtracted


@dataclass(frozen=True)
class NetRate:
    species: Collection[str]
    change: Mapping[str, int]

    def directions(self, law: Node) -> Sides:
        """The rates forward and back. A one-way law has no second, and an unclear one neither."""
        forward, back = self._sides(law)
        if forward and back and self._fits(forward, -1) and self._fits(back, +1):
            return forward, back
        return (None if self._signed(law) else law), None

    def differences(self, node: Node, factor: bool = False) -> Iterator["Difference"]:
        """The subtractions that the reaction's own firing could bring to 0, and its rate too."""
        match node:
            case Apply("+" | "-" | "negate" as operator, parts):
                adds = operator == "+" and all(self._sides(part)[0] for part in parts)
                added, subtracted = self._sides(node)
                if added and subtracted and not adds and self._moves(node):
                    moving = [side for side in (added, subtracted) if self._moves(side)]
                    plain = _counts(added, self.species) and _counts(subtracted, self.species)
                    yield Difference(node, moving, factor, plain)
                for part in terms(node):
                    yield from self.differences(part)
            case Apply("*", parts):
                for part in parts:
                    yield from self.differences(part, factor=True)
            case Apply("/" | "^", (first, _)):
                yield from self.differences(first, factor=True)
            case Apply("?", (_, *parts)):
                for part in parts:
                    yield from self.differences(part, factor)

    def _fits(self, rate: Node, sign: int) -> bool:
        """Whether a direction stops when anything that it uses up has run out."""
        used_up = [name for name, by in self.change.items() if by * sign > 0]
        return not self._signed(rate) and all(_vanishes(rate, name) for name in used_up)

    def _sides(self, node: Node) -> Sides:
        match node:
            case Apply("negate", (a,)):
                return self._sides(a)[::-1]
            case Apply("+" | "-" as sign, (a, b)) if self._varies(node):
                (p, m), (q, n) = self._sides(a), self._sides(b)[:: 1 if sign == "+" else -1]
                return _sum(p, q), _sum(m, n)
            case Apply("*" | "/" as operator, (a, b)):
                (p, m), (q, n) = self._sides(a), self._sides(b)
                # A factor is shared out only if it is the same in both directions, as a volume or
                # an enzyme is. A denominator always is.
                if q and n and (operator == "/" or (p and m) or self._moves(a)):
                    return node, None
                if p and m and operator == "*" and self._moves(b):
                    return node, None
                pp, mn, pn, mq = (
                    x and y and Apply(operator, (x, y)) for x, y in [(p, q), (m, n), (p, n), (m, q)]
                )
                return _sum(pp, mn), _sum(pn, mq)
        return node, None

    def _signed(self, node: Node) -> bool:
        """Whether the counts might make `node` negative, other than as they do P − 1."""
        match node:
            case Apply("negate", _):
                return True
            case Apply("-", (a, Number() | Apply("/", (Number(), _)) as b)) if not self._varies(b):
                return self._signed(a)
            case Apply("+" | "*" | "/" | "min" | "floor" | "ceil" | "round", parts):
                return any(map(self._signed, parts))
            case Apply("?", (_, *parts)):
                return any(map(self._signed, parts))
            case Apply("max", parts):
                return all(map(self._signed, parts))
            case Apply("^", (base, _)):
                return self._signed(base)
            case Apply(operator, _):
                return operator not in ("abs", "exp", "factorial", "sqrt") and self._varies(node)
        return False

    def _varies(self, node: Node) -> bool:
        return any(name in self.species for name in names(node))

    def _moves(self, node: Node) -> bool:
        return any(name in self.change for name in names(node))


@dataclass(frozen=True)
class Difference:
    node: Node
    moving: list[Node]  # those of its two sides that the reaction changes
    factor: bool  # it is multiplied by something
    plain: bool  # both sides are head counts

    def is_a_limit(self, has_reverse: bool) -> bool:
        """Whether it only says how far the reaction has to go, as in `k * (N - X)`.

        A bare `N - X` does too, where the way back is a reaction of its own.
        """
        return len(self.moving) == 1 and (self.factor or (has_reverse and self.plain))


def each_direction(
    reaction: Reaction, species: Collection[str], *, has_reverse: bool
) -> list[Reaction]:
    """A reaction that may be reversible, as one reaction or two.

    `has_reverse` says that the model has another reaction which undoes this one.
    """
    net = NetRate(species, reaction.change)
    differences = list(net.differences(reaction.rate))
    limits = [difference for difference in differences if difference.is_a_limit(has_reverse)]
    if len(limits) == len(differences):
        # N - X counts the places left. But a - b * X could as well be two flows.
        if has_reverse or all(_counts(limit.moving[0], species) for limit in limits):
            return [reaction]
    else:
        forward, back = net.directions(reaction.rate)
        if forward and not back:
            return [reaction]
        if forward and back:
            kept = [*walk(forward), *walk(back)]
            if all(limit.node in kept for limit in limits):
                return [replace(reaction, rate=forward), reaction.reversed(back)]
    raise ModelError(
        f"In {reaction.name!r}, the rate `{reaction.rate!s:.200}` could be that of one direction, "
        "or what is left when a reverse reaction is taken off, and the noise differs. Write the "
        "reverse as a reaction of its own or, if there is none, write `=>` in place of `->`."
    )


def _counts(node: Node, species: Collection[str]) -> bool:
    """Whether `node` is a head count such as `X + 2 * Y`, where no rate weighs a species."""
    match node:
        case Apply("+", parts):
            return all(_counts(part, species) for part in parts)
        case Apply("*", (Number(times), Name()) | (Name(), Number(times))) if times % 1 == 0:
            return True
    return isinstance(node, Name) or not any(name in species for name in names(node))


def _sum(a: Node | None, b: Node | None) -> Node | None:
    return Apply("+", (a, b)) if a and b else a or b


def _vanishes(node: Node, name: str) -> bool:
    """Whether `node` is 0 whenever `name` is."""
    match node:
        case Apply("*" | "min", parts):
            return any(_vanishes(part, name) for part in parts)
        case Apply("+", parts):
            return all(_vanishes(part, name) for part in parts)
        case Apply("/" | "^" | "sqrt", (first, *_)):
            return _vanishes(first, name)
    return node == Name(name)
