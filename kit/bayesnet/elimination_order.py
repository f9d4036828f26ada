"""Elimination orders: the greedy heuristics min-weight, min-fill and weighted min-fill.

The *interaction graph* links two variables whenever they share a factor. Summing a variable out
leaves one factor over all its neighbours, which links them to each other. The new links are the
*fill-in*. The order that keeps the factors smallest is NP-hard to find, so each heuristic looks one
step ahead in this graph. See Koller and Friedman, *Probabilistic Graphical Models*, chapter 9.
"""

import heapq
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence

# A variable with more neighbours is left for later, unscored. Otherwise a variable with thousands
# of children would be scored afresh after each of them.
MOST_NEIGHBOURS = 30
# An order that needs a product of more entries than this is far past any memory, and is given up.
INTRACTABLE = 10**10

Scopes = Iterable[Sequence[str]]  # the variables of each factor
Sizes = Mapping[str, int]  # the number of states of each variable
Graph = dict[str, set[str]]  # the neighbours of each variable
Heuristic = Callable[[str, Graph, Sizes], int]


def min_weight(name: str, graph: Graph, sizes: Sizes) -> int:
    """The number of entries in the product that eliminating `name` needs."""
    return math.prod(map(sizes.__getitem__, graph[name])) * sizes[name]


def min_fill(name: str, graph: Graph, sizes: Sizes) -> int:
    """The number of links that eliminating `name` adds, each counted from both ends."""
    neighbours = graph[name]
    return sum([len(neighbours - graph[other]) - 1 for other in neighbours])


def weighted_min_fill(name: str, graph: Graph, sizes: Sizes) -> int:
    """Like `min_fill`, but a link weighs the product of the numbers of states at its ends."""
    neighbours, size = graph[name], sizes.__getitem__
    return sum([size(v) * (sum(map(size, neighbours - graph[v])) - size(v)) for v in neighbours])


def greedy_order(
    scopes: Scopes,
    sizes: Sizes,
    names: Iterable[str],
    heuristic: Heuristic = weighted_min_fill,
    *,
    after: Sequence[str] = (),
    seed: int = 0,
) -> list[str]:
    """Put `names` in order, always taking next the one that `heuristic` scores lowest.

    The variables in `after` have been eliminated already. Any `seed` but 0 multiplies each score by
    a random number from 1 to 2, so that a restart finds another order.

    >>> greedy_order(["AB", "BC", "BD"], dict.fromkeys("ABCD", 2), "ABC")
    ['A', 'C', 'B']
    """
    graph = _interaction_graph(scopes)
    for name in after:
        _eliminate(graph, name)
    noise = random.Random(seed).random

    def score(name: str) -> tuple[float, float, str]:
        if len(graph[name]) > MOST_NEIGHBOURS:
            return math.inf, math.inf, name
        cost = heuristic(name, graph, sizes) * (1 + noise() if seed else 1)
        return cost, min_weight(name, graph, sizes), name

    scores = {name: score(name) for name in names}
    queue = sorted(scores.values())
    order: list[str] = []
    while scores:
        _, entries, name = best = heapq.heappop(queue)
        if scores.get(name) != best:
            continue  # its score has changed since it was queued
        if entries > INTRACTABLE:
            return [*order, *scores]
        del scores[name]
        order.append(name)
        for other in sorted(_eliminate(graph, name) & scores.keys()):
            scores[other] = score(other)
            heapq.heappush(queue, scores[other])
    return order


def total_entries(scopes: Scopes, sizes: Sizes, order: Iterable[str]) -> int:
    """The entries in all the products that `order` needs. Counting stops past `INTRACTABLE`.

    >>> total_entries(["AB", "BC", "BD"], dict.fromkeys("ABCD", 2), "ACB")
    12
    """
    graph, total = _interaction_graph(scopes), 0
    for name in order:
        total += min_weight(name, graph, sizes)
        if total > INTRACTABLE:
            break
        _eliminate(graph, name)
    return total


def _interaction_graph(scopes: Scopes) -> Graph:
    graph: Graph = {}
    for scope in scopes:
        for name in scope:
            graph.setdefault(name, set()).update(scope)
    for name, neighbours in graph.items():
        neighbours.remove(name)
    return graph


def _eliminate(graph: Graph, name: str) -> set[str]:
    """Take a variable out of the graph, link its neighbours to each other, and return them."""
    neighbours = graph.pop(name)
    for other in neighbours:
        graph[other] |= neighbours
        graph[other] -= {name, other}
    return neighbours
