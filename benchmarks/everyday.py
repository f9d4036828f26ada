"""How long each function and widget takes on a small input, a usual one and one ten times that.

    python benchmarks/everyday.py [TOPIC ...]

A job is timed once if it takes over a second, and is otherwise the best of three.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from inputs import strip, tangled, tangled_rows, web_text
from timing import machine, race

import kit
from kit import bayesnet, catalog, ctmc, dtmc, plots, repair, smoothed, statistical, stl, widgets
from kit.errors import LimitError
from kit.shipped import LESSONS

Jobs = Iterator[tuple[str, Callable[[], object]]]

ON_TIME = "(I > 0) U[100,120] (I == 0)"
WIN = 'P=? [F "win"]'


def load_network() -> bayesnet.BeliefNetwork:
    return cast(bayesnet.BeliefNetwork, kit.load("net.bif"))


def networks(n: int) -> Jobs:
    net, last, middle = strip(n), f"V{n - 1}", f"V{n // 2}"
    given = {f"V{i}": "a" for i in range(1, n - 1, 7)}
    ask: dict[str, Any] = {"net": net, "variable": last, "state": "a", "given": given}
    goal = net.query(last, given=given)["a"] + 0.01
    cases = net.sample(2_000, rng=1)
    yield "`save`", lambda: kit.save(net, "net.bif", overwrite=True)
    yield "`load`", load_network
    yield "`load` and `marginals`", lambda: load_network().marginals(given=given)
    yield "`marginals`", lambda: net.marginals(given=given)
    yield "`query`", lambda: net.query(last, given=given)
    yield "`probability`", lambda: net.probability(given)
    yield "`most_probable`", lambda: net.most_probable(given=given)
    yield "`joint`, of two", lambda: bayesnet.joint(net, [middle, last])
    yield "`eliminate`", lambda: bayesnet.eliminate(net, last, given=given)
    yield "`independent`", lambda: bayesnet.independent(net, "V0", last, given=given)
    yield "`load` and `paths`", lambda: bayesnet.paths(load_network(), "V0", last, given=given)
    yield "`query_type`", lambda: bayesnet.query_type(net, "V0", given=given)
    order = [f"V{i}" for i in sorted(range(n), key=lambda i: i ^ 1)]
    yield "`reorder`, swapping pairs", lambda: bayesnet.reorder(net, order)
    yield "`sensitivities`", partial(bayesnet.sensitivities, **ask)
    yield "`repair_network`", partial(repair.repair_network, **ask, at_least=goal)
    yield "`sample`, 2,000 cases", lambda: net.sample(2_000)
    yield "`learn` from them", lambda: bayesnet.learn(net, cases, pseudo_count=1)
    yield "To pgmpy and back", lambda: bayesnet.from_pgmpy(net.to_pgmpy())
    yield "`load` and `network_diagram`", lambda: plots.network_diagram(load_network(), given)
    yield "Click `NetworkExplorer`", partial(widgets.NetworkExplorer(net).click, middle)
    yield "Click `PathViewer`", partial(widgets.PathViewer(net, "V0", last).click, middle)
    stepper = widgets.EliminationStepper(net, last, given=given)
    yield "Step `EliminationStepper`", lambda: stepper.go(stepper.done + 1)
    yield "Open `SensitivityExplorer`", partial(widgets.SensitivityExplorer, **ask)


def chains(n: int) -> Jobs:
    rows, chain = tangled_rows(n), tangled(n)
    chance, matrix = chain.check(WIN).value, chain.space.matrix
    controllable = [(state, target) for state in range(n // 50 + 1) for target in rows[state]]
    more = f'P>{chance + 0.01:.4f} [F "win"]'
    yield "`MarkovChain`", lambda: dtmc.MarkovChain(rows, initial=0)
    yield "`from_matrix`", lambda: dtmc.MarkovChain.from_matrix(matrix, initial=0)
    yield "`save`", lambda: kit.save(chain, "chain.pm", overwrite=True)
    yield "`load`", lambda: kit.load("chain.pm")
    for formula in WIN, 'P=? [F<=50 "win"]', 'R=? [F "over"]', 'S=? ["win"]':
        yield f"`check`, `{formula}`", partial(chain.check, formula)
    yield "`distribution`, 100 steps", lambda: chain.distribution(100)
    yield "`long_run`", chain.long_run
    yield "`simulate`, 1,000 runs of 100", lambda: chain.simulate(100, runs=1_000)
    yield "`explain`", lambda: repr(chain.explain(WIN))
    yield "`counterexample`", lambda: chain.counterexample(f'P<{0.8 * chance:.4f} [F "win"]')
    yield "`repair_model`", lambda: repair.repair_model(chain, more, controllable=controllable)
    yield "Open `ChainExplorer`", lambda: widgets.ChainExplorer(chain)
    yield "Open `PropertyExplorer`", lambda: widgets.PropertyExplorer(chain, WIN)


def parameters(n: int) -> Jobs:
    rows = {
        i: {i + 1: f"0.5 + p / {1 + i % 3}", i - 1: f"0.4 - p / {1 + i % 3} - q", i: "0.1 + q"}
        for i in range(1, n)
    }
    make = partial(dtmc.MarkovChain, initial=n // 2, labels={"win": [n]})
    chain = make(rows | {0: {0: 1}, n: {n: 1}}, parameters={"p": -0.08, "q": 0})
    bound = 'P>0.9 [F "win"]'
    yield "`with_parameters` and `check`", lambda: chain.with_parameters({"p": 0.01}).check(WIN)
    yield "`rational_function`", lambda: chain.rational_function(WIN)
    yield "`repair_model`", lambda: repair.repair_model(chain, bound)
    yield "Open `RepairPlane`", lambda: widgets.RepairPlane(chain, bound)
    yield "Redraw `RepairExplorer`", widgets.RepairExplorer(chain, bound).refresh


def traces(n: int) -> Jobs:
    walks = tangled(30).simulate(40, runs=n, until='"over"', rng=1)
    lines = (f"{i},{k},{state}\n" for i, walk in enumerate(walks) for k, state in enumerate(walk))
    Path("traces.csv").write_text("trace,step,state\n" + "".join(lines))
    labels = {"win": ["win"]}
    fewer = f'P<{0.8 * dtmc.learn(walks, labels=labels).check(WIN).value:.4f} [F<=10 "win"]'
    yield "`load_traces`", lambda: kit.load_traces("traces.csv")
    yield "`learn`", lambda: dtmc.learn(walks, labels=labels)
    yield "`repair_data`", lambda: repair.repair_data(walks, fewer, labels=labels)
    yield "`pipeline`, and its report", lambda: repr(repair.pipeline(walks, fewer, labels=labels))
    dropper = partial(widgets.DataRepairExplorer, walks, fewer, labels=labels)
    yield "Open `DataRepairExplorer`", dropper
    yield "Redraw it", dropper().refresh


def reactions(n: int) -> Jobs:
    text, formula = web_text(n // 4 + 4, n), "F[0,1] X0 > 60"
    model = ctmc.parse(text)
    yield "`parse`", lambda: ctmc.parse(text)
    yield "`simulate`, 100 runs", lambda: model.simulate([0.5, 1], runs=100)
    yield "`path`", lambda: model.path(1)
    yield "`estimate`, 100 runs", lambda: statistical.estimate(model, formula, runs=100)
    yield "Open `EnsembleExplorer`", lambda: widgets.EnsembleExplorer(model)
    yield "Open `GillespieStepper`", lambda: widgets.GillespieStepper(model)
    yield "Open `FormulaExplorer`", lambda: widgets.FormulaExplorer(model, formula)


def people(n: int) -> Jobs:
    sir, town = catalog.sir(), dict[str, Any](parameters={"S": n - 5})
    yield "`check`", partial(sir.check, f"P=? [{ON_TIME}]", **town)
    yield "`check`, with no deadline", partial(sir.check, f"P=? [F I>={n // 4}]", **town)
    yield "`distribution`", partial(sir.distribution, [60, 120], **town)
    yield "`estimate`, 10,000 runs", partial(statistical.estimate, sir, ON_TIME, **town)
    for test in statistical.sprt, statistical.bayes_test:
        yield f"`{test.__name__}`", partial(test, sir, ON_TIME, 0.05, rng=1, **town)
    yield "Open `IntervalExplorer`", partial(widgets.IntervalExplorer, sir, ON_TIME, **town)


def samples(n: int) -> Jobs:
    rng = np.random.default_rng(0)
    times, signals = rng.exponential(size=n).cumsum(), {"x": rng.normal(size=n).cumsum()}
    response = f"(x > -900) U[1,{n // 20}] F[0,9] delta(x, 3) < 0"
    formula = f"G[0,{n // 2}] (delta(x, 5) > 2 => ({response}))"
    for judge in stl.holds, stl.robustness, stl.explain:
        yield f"`{judge.__name__}`", partial(judge, formula, times, signals)
    yield "Open `FormulaExplorer`", lambda: widgets.FormulaExplorer(signals, formula, times=times)


def points(n: int) -> Jobs:
    model = ctmc.parse("A -> B; a * A; B -> ; b * B / (1 + A / 5); A = 10; a = 1; b = 1")
    ask, ranges = (model, "G[0,4] B < 6"), {"a": (0.1, 2), "b": (0.1, 3)}
    data = smoothed.sample(*ask, ranges=ranges, points=n, rng=1)
    surface = smoothed.fit(data, rng=1)
    yield "`sample`", lambda: smoothed.sample(*ask, ranges=ranges, points=n)
    for method in "svgp", "ep", "bnn":
        yield f'`fit`, `"{method}"`', partial(smoothed.fit, data, method=method, rng=1)
    yield "`predict`, at as many", lambda: surface.predict(data.points)
    yield "`certify`", lambda: smoothed.certify(surface, *ask, rng=1).error
    yield "`safe_region`", lambda: smoothed.safe_region(surface, "P>=0.9").shares
    yield "`nearest_safe`", lambda: smoothed.nearest_safe(surface, *ask, "P>=0.9", rng=1)
    yield "`sample_actively`", lambda: smoothed.sample_actively(*ask, 0.9, ranges=ranges, points=n)
    for thing, name in (surface, "surface.npz"), (data, "counts.csv"):
        yield f"`save`, {name}", partial(kit.save, thing, name, overwrite=True)
        yield f"`load`, {name}", partial(kit.load, name)
    yield "Redraw `SurfaceExplorer`", widgets.SurfaceExplorer(surface).refresh
    yield "Redraw `SafeRegionExplorer`", widgets.SafeRegionExplorer(surface, "P>=0.9").refresh


def python(*words: str) -> None:
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def notebooks(n: int) -> Jobs:
    Path("work").mkdir()
    for i in range(n):
        shutil.copy(LESSONS / "05_markov_chains.ipynb", f"work/{i:02}.ipynb")
    yield "`kit mark`", partial(python, "-m", "kit", "mark", "work")
    yield "`kit export`", partial(python, "-m", "kit", "export", "--lessons", "work")


def starts(_n: int) -> Jobs:
    for name, code in {
        "`import kit`": "",
        "`marginals`": "kit.catalog.fire().marginals()",
        "`query`": "kit.catalog.fire().query('Fire')",
        "`check`": "kit.catalog.car_controller().check('P=? [F \"reducedSpeed\"]')",
        "`simulate`, a cached model": "kit.catalog.sir().simulate([1])",
        "`sample` and `fit`": "kit.smoothed.fit(kit.catalog.configuration('a').sample())",
        "`explore`": "kit.explore(kit.catalog.fire())",
    }.items():
        yield name, partial(python, "-c", f"import kit; {code}")
    for command in "--help", "doctor":
        yield f"`kit {command}`", partial(python, "-m", "kit", command)


TOPICS: dict[Callable[[int], Jobs], Any] = {
    networks: ("Belief network, variables", 8, 50, 500),
    chains: ("Tangled chain, states", 100, 10_000, 100_000),
    parameters: ("Line with two parameters, states", 6, 40, 400),
    traces: ("Traces on 32 states", 1_000, 30_000, 300_000),
    reactions: ("Random network, reactions", 8, 50, 500),
    people: ("SIR, people", 20, 100, 1_000),
    samples: ("Signal, samples", 1_000, 100_000, 1_000_000),
    points: ("Two parameters, points", 100, 1_000, 10_000),
    notebooks: ("Copies of lesson 05", 1, 3, 30),
    starts: ("From starting Python, processes", 1),
}


def milliseconds(job: Callable[[], object]) -> str:
    try:
        (seconds,) = race(job, rounds=1)
        if seconds < 1:
            seconds = min(seconds, *race(job, rounds=2))
    except LimitError:
        return "refused"
    return f"{float(f'{1000 * seconds:.2g}'):,g}"


if __name__ == "__main__":
    print(machine("scipy", "pgmpy", "torch"))
    for topic, (title, *sizes) in TOPICS.items():
        if topic.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table = defaultdict(
                list, {title: [f"{n:,}" for n in sizes], "---": ["--:"] * len(sizes)}
            )
            for n in sizes:
                with tempfile.TemporaryDirectory() as folder, chdir(folder):
                    for name, job in topic(n):
                        table[name].append(milliseconds(job))
            print(*(f"| {k} | {' | '.join(row)} |" for k, row in table.items()), "", sep="\n")
