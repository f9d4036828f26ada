"""Model repair on large chains of several shapes. A tenth as many transitions as there are states
are controllable, and each time includes the model checker's confirmation.

    python benchmarks/model_repair.py [STATES]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from timing import machine, race

from kit import repair
from kit.dtmc import MarkovChain
from kit.formats.files import parse_prism

LINE_ROOM = 20  # over the number of states; with a free hand, a line could be all but sure to win
COUNTER = """
dtmc
const double p; const double q;
module counter
  t : [0..1000]; k : [0..104];
  [] t < 1000 & k < 104 -> p * q : (t' = t + 1) & (k' = k + 1)
    + p * (1 - q) : (t' = t + 1) & (k' = max(k - 1, 0)) + (1 - p) : (t' = t + 1);
endmodule
"""


def chain(targets: NDArray, weights: NDArray, initial: int) -> MarkovChain:
    """Row s of `targets` has the states after s. Those numbered n and n + 1 win and lose."""
    n, k = targets.shape
    shares = weights / weights.sum(axis=1, keepdims=True)
    where = np.r_[np.repeat(np.arange(n), k), n, n + 1], np.r_[targets.ravel(), n, n + 1]
    P = sparse.csr_array((np.r_[shares.ravel(), 1, 1], where))
    return MarkovChain.from_matrix(P, initial=initial, labels={"win": [n], "lose": [n + 1]})


def tangled(n: int, rng: np.random.Generator) -> MarkovChain:
    targets = rng.integers(0, n, (n, 4))
    targets = np.where(rng.random((n, 4)) < 0.02, n + targets % 2, targets)
    return chain(targets, rng.random((n, 4)) + 0.1, 0)


def line(n: int, rng: np.random.Generator) -> MarkovChain:
    s, weights = np.arange(n), 1 + rng.uniform(-4, 4, (n, 2)) / n**0.5
    return chain(np.c_[s + 1, np.where(s, s - 1, n + 1)], weights, n // 2)


def grid(n: int, rng: np.random.Generator) -> MarkovChain:
    side = round(n**0.5)
    n = side * side
    s, column = np.arange(n), np.arange(n) % side
    up, down = np.minimum(s + side, n), np.where(s < side, n + 1, s - side)
    targets = np.c_[up, down, s + (column < side - 1), s - (column > 0)]
    return chain(targets, rng.random((n, 4)) + 1, n // 2 + side // 2)


def layered(n: int, rng: np.random.Generator) -> MarkovChain:
    width = n // 100
    targets = (np.arange(n)[:, None] // width + 1) * width + rng.integers(0, width, (n, 3))
    targets = np.where((targets >= n) | (rng.random((n, 3)) < 0.01), n + targets % 2, targets)
    return chain(targets, rng.random((n, 3)) + 0.1, 0)


def controllable(model: MarkovChain, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    P = model.space.matrix
    pairs: list[tuple[int, int]] = []
    for s in rng.permutation(P.shape[0] - 2).tolist():
        if len(pairs) >= count:
            break
        targets = P.indices[P.indptr[s] : P.indptr[s + 1]].tolist()
        pairs += [(s, t) for t in targets if len(targets) > 1]
    return pairs


def timed(job: Callable[[], repair.ModelRepair], status: str) -> str:
    """The seconds taken, and the status too if it is not the right one."""
    found = []
    (seconds,) = race(lambda: found.append(job().status), rounds=2)
    return f"{seconds:.2f}" if found[0] == status else f"{seconds:.2f} ({found[0]})"


def row(model: MarkovChain, path: str, free: list[tuple[int, int]]) -> Iterator[str]:
    """The bounds lie a share of the way from the present probability to the best one."""
    P = model.space.matrix
    bounds = None
    is_line = np.diff(P.indptr).max() <= 2
    if is_line:
        room = LINE_ROOM / P.shape[0]
        bounds = {pair: (P[pair] - room, P[pair] + room) for pair in free}
    attempt: Any = partial(repair.repair_model, model, controllable=free, bounds=bounds)
    most = attempt(f'P>=1 [{path} "win"]')

    def bound(share: float) -> float:
        return most.before + share * (most.limit - most.before)

    for share in 0.3, 0.99:
        for cost in "squared", "absolute":
            yield timed(partial(attempt, f'P>{bound(share)} [{path} "win"]', cost=cost), "repaired")
    beyond = min(bound(1.01), (1 + most.limit) / 2)
    yield timed(partial(attempt, f'P>{beyond} [{path} "win"]'), "infeasible")
    both = [f'P>{bound(0.3)} [{path} "win"]', f'P>{1 - bound(0.2)} [F "lose"]']
    yield timed(partial(attempt, both), "infeasible")


if __name__ == "__main__":
    states = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    print(machine("scipy"))
    print(f"Seconds for {states:,} states and {states // 10:,} controllable transitions.\n")
    print("| Shape | Path | Squared | Absolute | Barely, squared | Barely, absolute ", end="")
    print("| Infeasible | Two in conflict |\n" + "|---" * 8 + "|")
    for shape in tangled, line, grid, layered:
        rng = np.random.default_rng(1)
        model = shape(states, rng)
        free = controllable(model, states // 10, rng)
        for path in "F", "F<=200":
            if shape is line and path != "F":  # from the middle, it could not finish in time
                model = model.starting_in(states - 20)
            print(
                f"| {shape.__name__} | `{path}` | {' | '.join(row(model, path, free))} |",
                flush=True,
            )

    counter = parse_prism(COUNTER, parameters={"p": 0.45, "q": 0.6})
    assert isinstance(counter, MarkovChain)
    attempt = partial(repair.repair_model, counter, "P<0.001 [F k=104]")
    narrow = partial(attempt, bounds={"p": (0.44, 0.5), "q": (0.58, 0.7)})
    print(
        f"\nA PRISM model of {len(counter.states):,} states and two parameters: repaired in "
        f"{timed(attempt, 'repaired')} s, and proved infeasible in {timed(narrow, 'infeasible')} s."
    )
