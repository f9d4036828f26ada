"""How long it takes to learn from, and to repair, a million traces.

python benchmarks/data_repair.py [traces]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import machine

import kit
from kit import catalog, dtmc, repair

Traces = list[tuple[str, ...]]

FEWEST_STEPS, MOST_STEPS = 5, 30  # in a walk
LOSS_RATE = 0.2  # of the walks that run to the end
CAR_TRACES = 10_000  # in the catalogue
BOUND = 0.55  # times the learned probability


def walks(count: int, states: int, choices: int, *, finish: bool = False) -> Traces:
    """Random walks in which each state has so many next states.

    With `finish`, each then steps into a final state. Otherwise it stops wherever it is.
    """
    rng = np.random.default_rng(1)
    onward = np.array([rng.permutation(states)[:choices] for _ in range(states)])
    visits = np.zeros((count, MOST_STEPS + 1), dtype=int)
    for step in range(MOST_STEPS):
        visits[:, step + 1] = onward[visits[:, step], rng.integers(choices, size=count)]
    lengths = rng.integers(FEWEST_STEPS + 1, MOST_STEPS + 2, count)
    if finish:
        visits[np.arange(count), lengths - 1] = np.where(
            rng.random(count) < LOSS_RATE, states + 1, states
        )
    names = np.array([f"s{i}" for i in range(states)] + ["won", "lost"], dtype=object)
    return [tuple(row[:n]) for row, n in zip(names[visits].tolist(), lengths.tolist(), strict=True)]


def cases(count: int) -> Iterator[tuple[str, Traces, dict[str, list[str]], list[str]]]:
    car = catalog.car_traces() * (count // CAR_TRACES)
    yield "The car", car, {"bad": ["S4"]}, ['F "bad"']
    for states, choices in (50, 50), (1_000, 10), (1_000, 1_000):
        name = f"{states:,} states, {choices:,} next"
        whole = walks(count, states, choices, finish=True)
        yield f"{name}, run to the end", whole, {"bad": ["lost"]}, ['F "bad"', 'F<=10 "bad"']
        marked = [f"s{i}" for i in range(1, 1 + states // 25)]
        labels = {"bad": marked[::2], "good": marked[1::2]}
        paths = ['F<=10 "bad"', '!"good" U "bad"']
        yield f"{name}, cut short", walks(count, states, choices), labels, paths


def timed(job: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def reading(traces: Traces) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder) / "traces.csv").open("w", encoding="utf-8") as file:
            file.write("trace,step,state\n")
            for i, trace in enumerate(traces):
                file.writelines(f"{i},{step},{state}\n" for step, state in enumerate(trace))
        return timed(kit.load_traces, path)[1]


def main(count: int) -> None:
    print(machine("numpy", "scipy"))
    print(
        "| Traces | `load_traces` s | `learn` s | Property | `repair_data` s | Dropped | Fewest |"
    )
    print("|---|--:|--:|---|--:|--:|---|")
    for name, traces, labels, paths in cases(count):
        chain, learning = timed(dtmc.learn, traces, labels=labels)
        start = f"{name} | {reading(traces):.1f} | {learning:.1f}"
        for path in paths:
            formula = f"P<{BOUND * chain.check(f'P=? [{path}]').value:.2g} [{path}]"
            fix, took = timed(repair.repair_data, traces, formula, labels=labels)
            dropped = f"{len(fix.dropped):,}" if fix.chain else fix.status
            proof = "proved" if fix.fewest else "not proved"
            print(f"| {start} | `{formula}` | {took:.1f} | {dropped} | {proof} |", flush=True)
            start = " | | "


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
