"""The relaxed data repair: trace i gets the weight 1 − dᵢ, with dᵢ anywhere from 0 to 1.

    minimise Σ dᵢ²   subject to   the chain learned from the weighted traces meets every bound

Identical traces share one d, since an equal split has the least sum of squares. Each step replaces
the bounds by their tangent planes. The nearest point that meets those has a closed form in one
multiplier for each bound, so a step costs only a few passes over the kinds. Minimising Σ dᵢ in the
same way gives a choice that is nearly whole.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import TraceCounts

MARGIN = 1e-8  # how far inside a bound the weights aim, relative to it
MOST = 1 - 1e-9  # while searching, a trace keeps a little weight, so that the graph stays the same


def lighten(evidence: TraceCounts, d: Vector, *, power: int, work: float) -> Vector | None:
    """From the shares d, a local minimum of Σ dᵢ^power that meets the bounds, if one is found.

    Past the `work` allowed, only the sum of squares goes on, and only while it falls quickly.
    """
    free, stop = evidence.free, evidence.work + work
    if not (point := _restore(evidence, d.clip(0, MOST), tries=40)):
        return None
    stride = 1.0 if power == 2 else 16.0
    while stride > 1e-4:
        d, short, gains = point
        cost = float(free @ d**power)
        trial = nearest(d - stride * d ** (power - 1), gains, gains @ (free * d) + short, free)
        if cost - free @ trial**power < (min(1e-8 * stride * cost, 0.02) if power == 2 else 0.02):
            break
        moved = _restore(evidence, trial, tries=6)
        if moved and free @ moved[0] ** power < cost:
            point, stride = moved, min(2 * stride, 1) if power == 2 else min(4 * stride, 1e4)
        else:
            stride /= 4
        if evidence.work > stop and not (power == 2 and free @ point[0] ** 2 < 0.97 * cost):
            break
    return point[0]


def margins(evidence: TraceCounts) -> Vector:
    """A bound of 0 or 1 is met only by a change in the graph, so it is enough to come near it."""
    room = np.where(evidence.directions > 0, 1 - evidence.thresholds, evidence.thresholds)
    return np.where(room > 0, np.minimum(MARGIN * evidence.thresholds, room / 4), -1e-6)


def _restore(
    evidence: TraceCounts, d: Vector, *, tries: int
) -> tuple[Vector, Vector, NDArray[np.float64]] | None:
    """Newton's method, to the nearest shares that meet the bounds. Gives the tangents there too."""
    free, margin = evidence.free, margins(evidence)
    last, worst = d, np.inf
    for _ in range(tries):
        surplus, gains = evidence.gains(free * d)
        short = margin + abs(margin) / 2 - surplus
        if (surplus >= margin).all():
            return d, short, gains
        if (miss := short.clip(0).sum()) >= worst:  # the tangents were trusted too far
            d = (d + last) / 2
            continue
        last, worst = d, miss
        within_reach = (gains * (MOST * (gains > 0) - d)) @ free
        if (within_reach < 1e-3 * short).any():
            return None
        # With one bound, aiming a little past it saves creeping up on it from outside.
        asked = np.minimum(short * (1.01 if len(short) == 1 else 1), 0.8 * within_reach)
        d = nearest(d, gains, gains @ (free * d) + asked, free)
    return None


def nearest(
    centre: Vector, gains: NDArray[np.float64], needed: Vector, free: Vector, most: float = MOST
) -> Vector:
    """The d from 0 to `most` that minimises Σ free·(d − centre)², given gains @ (free·d) ≥ needed.

    It is d = clip(centre + λ @ gains) for some λ ≥ 0, which Newton's method finds. If there is no
    such d, the result is merely some d that comes close.
    """
    norms = np.sqrt(gains**2 @ free)
    scales = np.where(norms > 0, norms, np.inf)
    gains, needed = gains / scales[:, None], needed / scales
    weighted, multipliers = gains * free, np.zeros(len(needed))

    def lacking(t: float, here: Vector, way: Vector, direction: Vector) -> float:
        return float(direction @ (needed - weighted @ (here + t * way).clip(0, most)))

    for _ in range(10 * len(needed)):
        here = centre + multipliers @ gains
        lack = needed - weighted @ here.clip(0, most)
        active = (multipliers > 0) | (lack > 0)
        if (abs(lack) <= 1e-12 * (abs(needed) + 1e-3))[active].all():
            break
        curvature = (weighted * ((here >= 0) & (here < most))) @ gains.T + 1e-9 * np.eye(len(lack))
        while True:
            direction = np.zeros(len(lack))
            direction[active] = np.linalg.solve(curvature[np.ix_(active, active)], lack[active])
            if not (blocked := (multipliers == 0) & (direction < 0)).any():
                break
            active &= ~blocked
        falling, line = direction < 0, (here, direction @ gains, direction)
        if lacking(0, *line) <= 0:
            break
        longest = (multipliers[falling] / -direction[falling]).min(initial=np.inf)
        low, t = 0.0, min(1, (1 + abs(here).max()) / (abs(line[1]).max() + 1e-300), longest)
        while (ahead := lacking(t, *line) > 0) and t < min(longest, 1e9):
            low, t = t, min(4 * t, longest)
        if not ahead:
            t = brentq(lacking, low, t, line, xtol=1e-300, rtol=1e-6, disp=False)
        ended = falling & (multipliers + t * direction <= 1e-14 * multipliers)
        multipliers = np.where(ended, 0, multipliers + t * direction)
        if ahead and t < longest:
            break
    return (centre + multipliers @ gains).clip(0, most)
