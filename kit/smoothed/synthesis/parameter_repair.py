"""Parameter repair: the least change to a population model that makes a bound hold.

The surface proposes and the simulator decides. Each proposal faces Wald's test on fresh runs, which
passes an unsafe point with probability at most risk / tries. So the chance that any of the tries
passes one is at most `risk`, however wrong the surface is.

No test can confirm a point right on the boundary, so a proposal aims a small margin inside it. The
runs of each test also show how far out the surface is there, and the next aim allows for that.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from kit import arguments, statistical
from kit.cost import Cost
from kit.ctmc import ReactionNetwork
from kit.ctmc.network import require_network
from kit.errors import ArgumentError, no_such
from kit.expr import Node
from kit.smoothed.box import Box
from kit.smoothed.ranges import Array, Range
from kit.smoothed.surface import Surface
from kit.smoothed.sweeps.sampling import ranges_for
from kit.smoothed.synthesis.nearest_point import NearestPointSearch
from kit.smoothed.synthesis.repair_result import ParameterRepair, Trial
from kit.smoothed.synthesis.requirement import ProbabilityBound, fresh, require_surface

MISS = 0.02  # the chance that a test turns down a point which has the whole margin


def nearest_safe(
    surface: Surface,
    model: ReactionNetwork,
    formula: str | Node,
    requirement: str,
    *,
    parameters: Mapping[str, float] | None = None,
    bounds: arguments.Ranges | None = None,
    cost: str = "squared",
    weights: Mapping[str, float] | None = None,
    risk: float = 0.01,
    margin: float | None = None,
    tries: int = 8,
    max_runs: int = 1_000_000,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
) -> ParameterRepair:
    """Find the least change that makes a requirement such as "P>=0.9" hold, and confirm it.

    The start is the model's values, with any in `parameters` replaced. The surface's parameters may
    move within their ranges, and within `bounds`. A start outside `bounds` is moved even if it is
    safe. The cost is the sum of the "squared" or the "absolute" changes, each as a share of its
    range and times its entry in `weights`, or 1.

    The chance that an unsafe point is returned is at most `risk`. The repair aims `margin` past the
    threshold q: by default 0.02 √(q(1 − q)). Half the margin takes four times the runs. There are
    at most `tries` tests, counting that of the start, of at most `max_runs` runs each.
    """
    need, ranges = ProbabilityBound.read(requirement), require_surface(surface).data.ranges
    require_network(model)
    given = arguments.parameters(parameters, '{"beta": 0.2}')
    values = model.values(given)
    if foreign := [name for name in ranges if name not in values]:
        raise ArgumentError(
            f"The surface is for another model. {no_such('parameter', foreign[0], values)}"
        )
    limits = _read_bounds(bounds, ranges)
    box = Box(_narrowed(ranges_for(ranges, model, formula, given), limits))
    may_stay = all(low <= values[name] <= high for name, (low, high) in limits.items())
    start = np.array([values[name] for name in ranges])
    widths = [Range(*ends).unit for ends in ranges.values()]
    price = Cost.read(list(ranges), start, cost, weights, scales=widths)
    tries, margin = arguments.count(tries, "tries", least=2), _margin(need, margin)
    if not 0 < arguments.number(risk, "risk") <= 0.5:
        raise ArgumentError(f"risk must be above 0 and at most 0.5, such as 0.01, not {risk!r}.")

    # The indifference region runs from the threshold to the margin, all on the safe side.
    errors = (risk / tries, MISS)[:: need.sign]
    generator = fresh(rng)
    test: Callable[..., statistical.Decision] = partial(
        statistical.sprt,
        model,
        formula,
        need.threshold + need.sign * margin / 2,
        indifference=margin / 2,
        alpha=errors[0],
        beta=errors[1],
        max_runs=max_runs,
        horizon=horizon,
        rng=generator,
        threads=threads,
    )

    def attempt(x: Array) -> Trial:
        point = dict(zip(ranges, x.tolist(), strict=True))
        found = test(parameters=given | point)
        confirmed = found.holds is (need.sign > 0)
        return Trial(point, float(price(x)), found.successes, found.runs, confirmed)

    trials = [attempt(price.start)]
    if not (trials[0].confirmed and may_stay):
        search = NearestPointSearch(surface, need.sign, box, price, generator)
        trials += _close_in(search, attempt, need, margin, trials[0], tries - 1)
    return ParameterRepair(str(need), risk, tuple(trials), given, may_stay)


def _close_in(
    search: NearestPointSearch,
    attempt: Callable[[Array], Trial],
    need: ProbabilityBound,
    margin: float,
    first: Trial,
    tries: int,
) -> list[Trial]:
    """Look for the height on the surface at which the true probability has just the margin."""
    goal = need.sign * float(ndtri(need.threshold + need.sign * margin))

    def shortfall(trial: Trial) -> float:
        return goal - need.sign * float(ndtri((trial.successes + 0.5) / (trial.runs + 1)))

    trials, seen = list[Trial](), [search.cost.start]
    too_low, enough, aim = -math.inf, math.inf, goal
    if (search.points[0] == search.cost.start).all():
        too_low = float(search.heights[0])
        aim = goal if goal > too_low else too_low + shortfall(first)
    while len(trials) < tries:
        x, height = search.cheapest(aim)
        if any(np.allclose(x, old, rtol=1e-6, atol=0) for old in seen):
            break
        seen.append(x)
        trials.append(trial := attempt(x))
        if trial.confirmed:
            snug = need.sign * (trial.frequency - need.threshold) <= 2 * margin
            if snug or np.array_equal(x, search.points[0]):  # no allowed point is nearer than that
                break
            enough = min(aim, height)
        elif height < aim:  # that was the best that the surface had to offer
            break
        else:
            too_low = height
        aim = height + shortfall(trial)
        if not too_low < aim < enough:
            aim = (too_low + enough) / 2
    return trials


def _read_bounds(bounds: Any, ranges: Mapping[str, Range]) -> dict[str, tuple[float, float]]:
    limits = {}
    for name, ends in arguments.mapping(bounds, "bounds", '{"beta": (0.1, 0.2)}').items():
        if name not in ranges:
            raise ArgumentError(f"In bounds: {no_such('sampled parameter', name, ranges)}")
        limits[name] = arguments.span(ends, f"bounds[{name!r}]")
    return limits


def _narrowed(
    ranges: Mapping[str, Range], limits: Mapping[str, tuple[float, float]]
) -> dict[str, Range]:
    allowed = dict(ranges)
    for name, (low, high) in limits.items():
        side = ranges[name]
        if (part := side.within(low, high)) is None:
            apart = low > side.high or high < side.low
            fault = "is outside" if apart else "holds none of the whole numbers of"
            raise ArgumentError(
                f"bounds[{name!r}] {fault} the sampled range, {side.low:g} to {side.high:g}. "
                "Change it, or sample a wider range."
            )
        allowed[name] = part
    return allowed


def _margin(need: ProbabilityBound, margin: float | None) -> float:
    q = need.threshold
    room = 1 - q if need.sign > 0 else q
    if margin is None:
        return min(0.02 * math.sqrt(q * (1 - q)), room / 4)
    if not 0 < arguments.number(margin, "margin") < room:
        raise ArgumentError(
            f"For {need}, margin must be above 0 and below {room:g}, not {margin!r}."
        )
    return float(margin)
