"""`estimate` and `simulate` against rebop's Rust core, in microseconds per run.

    python benchmarks/simulation.py [WORD ...]

rebop is called below its xarray wrapper, for the final state only, with mass-action rates and in
the faster of its two modes. The kit's times include parsing the formula and every other overhead.
Words choose the models whose names contain them.
"""

import math
import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import rebop
from inputs import web
from timing import machine, race

from kit import catalog, ctmc, expr, load, statistical


class Case(NamedTuple):
    name: str
    model: ctmc.ReactionNetwork
    formula: str
    end: float
    runs: int
    parameters: dict[str, float] | None = None


BURST = "F[1600,2100] (delta(LacZ, 5) > 0 & G[10,200] (delta(LacZ, 5) <= 0))"
RELAYED = "G[0,300] (L1p >= L3p) & F[300,600] (L1p > L3p)"
VILAR = cast(ctmc.ReactionNetwork, load(Path(__file__).parent / "models" / "vilar.ant"))
ENZYME = "E + S -> C; 0.0017 * E * S; C -> E + S; 0.5 * C; C -> E + P; 0.1 * C; E = 120; S = 301"
PREY = "X -> 2 X; X; X + Y -> 2 Y; 0.005 * X * Y; Y -> ; 0.6 * Y; X = 100; Y = 150"
DIMER = """
    -> M; 25; M -> M + P; 100 * M; 2 P -> D; 0.001 * P * (P - 1); M -> ; M; P -> ; P
"""
CASES = [
    Case("SIR, beta = 0.2", catalog.sir(), "I > 0 U[100,120] I = 0", 120, 400_000, {"beta": 0.2}),
    Case("Phosphorelay", catalog.phosphorelay(), RELAYED, 600, 400_000),
    Case("Gene expression, k2 = 1000", catalog.gene_expression(), BURST, 2100, 3000, {"k2": 1000}),
    Case("Vilar oscillator", VILAR, "G[0,200] A < 9999", 200, 144),
    Case("Enzyme", ctmc.parse(ENZYME), "G[0,50] P < 200", 50, 40_000),
    Case("Predator and prey", ctmc.parse(PREY), "G[0,20] X < 9999", 20, 10_000),
    Case("Dimer", ctmc.parse(DIMER), "G[0,2] P < 9999", 2, 20_000),
    Case("Random, 30 reactions", web(12, 30), "G[0,2] X0 < 999", 2, 10_000),
    Case("Random, 60 reactions", web(20, 60), "G[0,1] X0 < 999", 1, 5000),
    Case("Random, 200 reactions", web(50, 200), "G[0,0.5] X0 < 999", 0.5, 1000),
]


def in_rebop(case: Case) -> Any:
    """The same model. A reaction's reactants are the species that its rate is proportional to."""
    peer, species = rebop.Gillespie().gillespie, case.model.species
    values = case.model.values(case.parameters)
    crowd = sum(values[name] for name in species)  # SIR's rate divides by it
    for reaction in case.model.reactions:
        full = values | dict.fromkeys(species, np.float64((crowd or 10) / len(species)))
        reactants = [
            name
            for name in species
            if expr.evaluate(reaction.rate, full | {name: np.float64(0)}) == 0
            for _ in range(max(1, -reaction.change.get(name, 0)))
        ]
        ways = math.prod(full[name] - reactants[:i].count(name) for i, name in enumerate(reactants))
        products = [
            name
            for name in species
            for _ in range(reactants.count(name) + reaction.change.get(name, 0))
        ]
        constant = expr.evaluate(reaction.rate, full) / ways
        peer.add_reaction(float(constant), reactants, products, None)
    peer.set_init({name: int(values[name]) for name in species})
    return peer


def require_same_model(case: Case, peer: Any, peer_runs: int) -> None:
    ends = [peer.run(case.end, 1, {}, seed, False, None)[1] for seed in range(peer_runs)]
    ours = case.model.simulate([case.end], runs=case.runs, parameters=case.parameters, rng=1)
    for name in ours:
        theirs = np.mean([end[name][-1] for end in ends])
        assert abs(theirs - ours[name].mean()) <= 6 * ours[name].std() / peer_runs**0.5, name


def measure(case: Case) -> tuple[float, float]:
    peer, peer_runs = in_rebop(case), case.runs // 20
    require_same_model(case, peer, peer_runs)

    def run_peer(sparse: bool) -> None:
        for seed in range(peer_runs):
            peer.run(case.end, 1, {}, seed, sparse, None)

    def estimate(threads: int) -> None:
        statistical.estimate(
            case.model, case.formula, runs=case.runs, parameters=case.parameters, threads=threads
        )

    def simulate() -> None:
        case.model.simulate([case.end], runs=case.runs, parameters=case.parameters, threads=1)

    dense, sparse, *ours = race(
        lambda: run_peer(False),
        lambda: run_peer(True),
        lambda: estimate(1),
        simulate,
        lambda: estimate(2),
    )
    theirs = 1e6 * min(dense, sparse) / peer_runs
    one, simulated, two = (1e6 * seconds / case.runs for seconds in ours)
    rebops, estimates, simulates = (f"{float(f'{t:.3g}'):,g}" for t in (theirs, one, simulated))
    print(
        f"| {case.name}, to {case.end:,g} | {rebops} | {estimates} | {theirs / one:.1f}× | "
        f"{simulates} | {theirs / simulated:.1f}× | {one / two:.2f}× |",
        flush=True,
    )
    return theirs / one, theirs / simulated


if __name__ == "__main__":
    print(machine("numba", "rebop"))
    print("| Model | rebop | `estimate` | Ratio | `simulate` | Ratio | Second thread |")
    print("|---|---|---|---|---|---|---|")
    chosen = [case for case in CASES if any(word in case.name for word in sys.argv[1:] or [""])]
    means = map(statistics.geometric_mean, zip(*map(measure, chosen), strict=True))
    print("\nGeometric means: `estimate` {:.1f}×, `simulate` {:.1f}×".format(*means))
