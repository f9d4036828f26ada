"""Reading, building and checking PRISM models, against Storm.

    python benchmarks/chains.py [FOLDER] [WORD ...]

FOLDER holds brp.pm, crowds.pm, nand.pm and tandem.sm from the PRISM Benchmark Suite. Words choose
the models whose names contain them.
"""

import math
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import stormpy
from timing import machine, race

import kit
from kit.markov.chain import Chain

OURS = Path(__file__).parent / "models"
CASES: list[tuple[str, dict[str, int], str]] = [
    ("nand.pm", {"N": 20, "K": 1}, "P=? [F s=4 & z/N<0.1]"),
    ("nand.pm", {"N": 40, "K": 1}, "R=? [F s=4]"),
    ("crowds.pm", {"TotalRuns": 5, "CrowdSize": 10}, "P=? [F observe0>1]"),
    ("crowds.pm", {"TotalRuns": 6, "CrowdSize": 15}, "P=? [F observe0>1]"),
    ("brp.pm", {"N": 700, "MAX": 5}, "P=? [F s=5]"),
    ("brp.pm", {"N": 256, "MAX": 20}, "P=? [F s=5]"),
    ("brp.pm", {"N": 4096, "MAX": 10}, "P=? [F s=5 & srep=2]"),
    ("tandem.sm", {"c": 255}, "P=? [F<=0.25 sc=c]"),
    ("ruin.pm", {"N": 100_000}, "P=? [F<=200 x>N/2+20]"),
    ("robot.pm", {"N": 250}, "P=? [F<=500 x=0]"),
    ("robot.pm", {"N": 250}, "P=? [F x=N]"),
    ("shuffle.pm", {"N": 200_003}, "P=? [mod(x,100)!=7 U mod(x,100)=50]"),
    ("servers.pm", {"N": 15}, "R=? [C<=100]"),
    ("servers.pm", {"N": 15}, "P=? [a<N U b=N]"),
    ("workshop.sm", {"N": 45}, "P=? [F<=20 b>20]"),
]
PEAK = """import resource, kit
kit.load({!r}, constants={!r}).check({!r})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"""
TOLERANCE = 1e-5  # relative, between the two answers; Storm's solvers are iterative
ROUNDS = 3


def ours(path: Path, constants: dict[str, int], formula: str, found: dict[str, Any]) -> None:
    """Load and check a model, and put the answer and the number of states in `found`."""
    chain = kit.load(path, constants=constants)
    assert isinstance(chain, Chain)
    found.update(ours=chain.check(formula).value, states=len(chain.states))


def storm(path: Path, constants: dict[str, int], formula: str, found: dict[str, Any]) -> None:
    """The same with Storm: every reachable state and every state's answer, as the kit gives."""
    program = stormpy.parse_prism_program(str(path), prism_compatibility=True)
    properties = stormpy.parse_properties(formula, program)
    program, (asked,) = stormpy.instantiate_constants(program, constants, properties)
    options = stormpy.BuilderOptions([asked.get_raw_formula()] * 2)  # for one, it stops early
    model = stormpy.build_model(program, options=options)
    value = stormpy.model_checking(model, asked).get_value(model.initial_states[0])
    found.update(storm=value, storm_states=model.nr_states)


def compare(path: Path, constants: dict[str, int], formula: str) -> tuple[float, int]:
    """Print one row of the table. Return Storm's time over the kit's, and the number of states."""
    found: dict[str, Any] = {}
    jobs = [partial(tool, path, constants, formula, found) for tool in (storm, ours)]
    storm_seconds, kit_seconds = race(*jobs, rounds=ROUNDS)
    assert found["states"] == found["storm_states"], found
    assert math.isclose(found["ours"], found["storm"], rel_tol=TOLERANCE), found
    ratio = storm_seconds / kit_seconds
    sizes = ", ".join(f"{value:,}" for value in constants.values())
    print(
        f"| {path.stem} ({sizes}) | `{formula}` | {found['states']:,} | {storm_seconds:.3g} "
        f"| {kit_seconds:.3g} | {ratio:.1f}× |",
        flush=True,
    )
    return ratio, found["states"]


if __name__ == "__main__":
    folders = [OURS, *(Path(word) for word in sys.argv[1:] if Path(word).is_dir())]
    words = [word for word in sys.argv[1:] if not Path(word).is_dir()]
    print(machine("numpy", "scipy", "stormpy"))
    print("| Model | Property | States | Storm, s | Kit, s | Ratio |\n|---|---|---|---|---|---|")
    ratios = []
    scripts = {}  # that measure the peak memory, by the number of states
    for name, constants, formula in CASES:
        paths = [folder / name for folder in folders if (folder / name).exists()]
        if paths and (not words or any(word in name for word in words)):
            ratio, states = compare(paths[0], constants, formula)
            ratios.append(ratio)
            scripts[states] = PEAK.format(str(paths[0]), constants, formula)
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×")
    if sys.platform == "linux":
        kilobytes = int(subprocess.check_output([sys.executable, "-c", scripts[max(scripts)]]))
        print(f"Peak memory of a process that does the largest: {kilobytes / 1024:,.0f} MB")
