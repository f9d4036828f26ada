"""What the arrows alone say: d-separation, and the direction in which a query reasons.

A path may follow arrows either way. Each variable along it is one of three kinds:

    chain     A → M → B    blocks the path if M is observed
    fork      A ← M → B    blocks the path if M is observed
    collider  A → M ← B    blocks the path unless M, or a descendant of M, is observed

Two variables are d-separated, and so independent, when every path between them is blocked.
"""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

from kit import arguments
from kit.bayesnet.network import BeliefNetwork, require_network
from kit.display import Tabular
from kit.errors import ArgumentError


@dataclass(frozen=True)
class Trail:
    """`blocks` are the variables that block it, and `reason` says why it is open or not."""

    variables: tuple[str, ...]
    blocks: tuple[str, ...]
    text: str
    reason: str

    @property
    def open(self) -> bool:
        return not self.blocks


@dataclass(frozen=True, repr=False)
class Separation(Tabular):
    """The paths between two variables, shortest first. `complete` says whether that is all."""

    ends: tuple[str, str]
    given: tuple[str, ...]
    paths: tuple[Trail, ...]
    complete: bool

    @property
    def independent(self) -> bool:
        return not any(path.open for path in self.paths)

    @property
    def verdict(self) -> str:
        claim = "are independent" if self.independent else "may depend on each other"
        given = f", given {', '.join(self.given)}" if self.given else ""
        more = "" if self.complete else " There are more paths than those listed."
        return f"{' and '.join(self.ends)} {claim}{given}.{more}"

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        rows = ((p.text, "open" if p.open else "blocked", p.reason) for p in self.paths)
        return self.verdict, ["Trail", "Is", "Because"], rows


def independent(net: BeliefNetwork, a: str, b: str, *, given: Iterable[str] = ()) -> bool:
    """Whether `a` and `b` are d-separated when the variables in `given` are observed."""
    require_network(net)
    return _open_path(net, a, b, net.names(given, "given")) is None


def paths(
    net: BeliefNetwork, a: str, b: str, *, given: Iterable[str] = (), most: int = 20
) -> Separation:
    """The `most` shortest paths between `a` and `b`. If any path is open, one of these is."""
    require_network(net)
    observed, most = net.names(given, "given"), arguments.count(most, "most")
    witness, routes = _open_path(net, a, b, observed), _shortest_routes(net, a, b, most + 1)
    opener: dict[str, str] = {}
    for name in observed:
        opener |= dict.fromkeys(net.ancestors([name], beyond=opener), name)
    opener |= {name: name for name in observed}
    found = [_judge(net, route, opener) for route in routes[:most]]
    if witness and not any(path.open for path in found):
        found[-1] = _judge(net, witness, opener)
    return Separation((a, b), tuple(observed), tuple(found), len(routes) <= most)


@lru_cache(4)  # they do not depend on what is observed
def _shortest_routes(net: BeliefNetwork, a: str, b: str, most: int) -> list[list[str]]:
    import networkx

    graph = networkx.Graph(net.links)
    graph.add_nodes_from(net.variables)
    every = networkx.shortest_simple_paths(graph, a, b) if networkx.has_path(graph, a, b) else []
    return list(islice(every, most))


def query_type(net: BeliefNetwork, variable: str, *, given: Iterable[str] = ()) -> str:
    """Name the reasoning from `given` to `variable`, ignoring observations that cannot matter.

    "diagnostic"    from effects back to a cause
    "predictive"    from causes on to an effect
    "intercausal"   from an effect together with a rival cause of it
    "mixed"         any other blend, such as from a cause and an effect at once
    "prior"         nothing observed bears on the variable
    "observed"      the variable itself is observed
    """
    require_network(net)
    observed = net.names(given, "given")
    if net.variable(variable).name in observed:
        return "observed"
    relevant = reachable(net, variable, observed).keys() & observed
    effects = {name for name in relevant if variable in net.ancestors([name])}
    causes = relevant & net.ancestors([variable])
    rivals = (relevant - effects - causes) & reachable(net, variable, observed, up=False).keys()
    if not relevant:
        return "prior"
    if relevant == causes:
        return "predictive"
    if relevant == effects:
        return "diagnostic"
    return "intercausal" if relevant == effects | rivals else "mixed"


def reachable(
    net: BeliefNetwork, start: str, observed: Collection[str], *, up: bool = True
) -> dict[str, tuple[str, ...]]:
    """Every variable at the end of an open path from `start`, with the shortest such path.

    Whether a path can go on depends only on where it is and which way it came in, so each variable
    is visited at most twice. Unless `up`, paths may not leave `start` towards its parents.
    """
    observed, opened = set(observed), net.ancestors(observed)
    children: dict[str, list[str]] = {name: [] for name in net.variables}
    for parent, child in net.links:
        children[parent].append(child)
    found: dict[str, tuple[str, ...]] = {}
    seen = {(start, True), (start, False)}
    queue: deque[tuple[tuple[str, ...], bool]] = deque([((start,), False)])
    while queue:
        path, from_parent = queue.popleft()
        found.setdefault(here := path[-1], path)
        onward = [] if here in observed else [(child, True) for child in children[here]]
        if (here in opened if from_parent else here not in observed) and (up or here != start):
            onward += [(parent, False) for parent in net.variables[here].parents]
        for move in onward:
            if move not in seen:
                seen.add(move)
                queue.append(((*path, move[0]), move[1]))
    return found


def _open_path(net: BeliefNetwork, a: str, b: str, observed: list[str]) -> Sequence[str] | None:
    if net.variable(a) is net.variable(b):
        raise ArgumentError(f"Both ends are {a}. Choose two different variables.")
    return None if b in observed else reachable(net, a, observed).get(b)


def _judge(net: BeliefNetwork, route: Sequence[str], opener: Mapping[str, str]) -> Trail:
    """`opener` maps each observed variable to itself, and each of their ancestors to one below."""
    observed = {name for name in route if opener.get(name) == name}
    forwards = [a in net.variables[b].parents for a, b in pairwise(route)]
    blocks = {end: f"{end} is itself observed" for end in (route[0], route[-1]) if end in observed}
    colliders = []
    for name, (into, onward) in zip(route[1:-1], pairwise(forwards), strict=True):
        if into and not onward:
            if name not in opener:
                blocks[name] = f"the collider {name} is not observed, nor is any descendant"
            elif name in observed:
                colliders.append(f"the collider {name} is observed")
            else:
                colliders.append(f"the collider {name} has an observed descendant, {opener[name]}")
        elif name in observed:
            blocks[name] = f"{name}, {'in a chain' if into == onward else 'a fork'}, is observed"
    hops = (
        f" {'→' if ahead else '←'} {name}" for ahead, name in zip(forwards, route[1:], strict=True)
    )
    plain = (
        "it has no collider, and nothing on it is observed" if route[2:] else "it is a direct link"
    )
    reason = "; ".join(blocks.values() or colliders) or plain
    return Trail(tuple(route), tuple(blocks), route[0] + "".join(hops), reason)
