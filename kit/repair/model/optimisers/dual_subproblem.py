"""One step of the separable descent: the cheapest setting under a model of the surpluses.

Put a price on each modelled surplus, and the problem falls apart into a small one for each row.
Each dial is pushed by the prices and held back by the cost: by a spring if that is squared, and by
friction if it is absolute. So a step needs only a search for the few prices.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import brentq

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Indices, Vector
from kit.repair.model.variables import Box

DEAREST = 1e12  # the price of a surplus that is out of the model's reach


@dataclass(eq=False)
class DualSubproblem:
    """At v + d, the surpluses are taken to be s + G d − κ · ½ Σ stiffness · d²."""

    cost: Cost
    box: Box
    rows: Indices | None
    v: Vector
    s: Vector
    G: Vector
    kappa: Vector
    stiffness: Vector
    _known: dict[bytes, tuple[Vector, Vector, Vector]] = field(default_factory=dict)

    def cheapest(self, prices: Vector) -> tuple[Vector, Vector, Vector]:
        """The setting that minimises cost − prices · surpluses, those surpluses, and how readily
        each dial then gives way to a push."""
        if (key := prices.tobytes()) in self._known:
            return self._known[key]
        (low, high), v, start, w = self.box, self.v, self.cost.start, self.cost.weights
        spring, friction = (2 * w, 0 * w) if self.cost.power == 2 else (0 * w, w)
        firmness = spring + (prices @ self.kappa) * self.stiffness + 1e-7 * w
        push = prices @ self.G - spring * (v - start)

        def settle(push: Vector) -> Vector:
            slid = start.clip(v + (push - friction) / firmness, v + (push + friction) / firmness)
            return slid.clip(low, high)

        if self.rows is None:
            u = settle(push)
        else:  # the pushes at which each dial starts or stops moving
            stops = [(end, np.sign(end - start)) for end in (low, high)]
            stops += [(start, -np.ones(1)), (start, np.ones(1))] * (self.cost.power == 1)
            kinks = [push - firmness * (at - v) - friction * side for at, side in stops]
            u = _level(lambda shift: settle(push - shift), kinks, self.rows, start, self.box)
        d = u - v
        free = (low < u) & (u < high) & ((u != start) | (friction == 0))
        modelled = self.s + self.G @ d - self.kappa * (self.stiffness @ d**2) / 2
        self._known[key] = u, modelled, free / firmness
        return self._known[key]

    def prices(self, prices: Vector) -> Vector:
        """Newton's method for prices at which no surplus is negative, and none is paid for idly."""
        for _ in range(30):
            u, modelled, give = self.cheapest(prices)
            wrong = np.where(modelled < 0, prices < DEAREST, prices > 0)
            enough = 1e-9 + 1e-4 * min(abs(self.G @ (u - self.v)).max(), abs(self.s).min())
            if abs(modelled[wrong]).max(initial=0) < enough:
                break
            # H is how the surpluses answer to the prices, given that each row keeps its sum.
            slopes = self.G - np.outer(self.kappa, self.stiffness * (u - self.v))
            if self.rows is not None:
                means = [np.bincount(self.rows, give * row) for row in slopes]
                slopes = slopes - (means / (np.bincount(self.rows, give) + 1e-300))[:, self.rows]
            H, active = (slopes * give) @ slopes.T, wrong | ((prices > 0) & (prices < DEAREST))
            H += np.diag(1e-10 * np.diag(H) + (np.diag(H) == 0) / (prices + 1e-3))
            while True:
                way = np.zeros(len(prices))
                way[active] = np.linalg.solve(H[np.ix_(active, active)], -modelled[active])
                blocked = np.where(way < 0, prices == 0, prices == DEAREST) & (way != 0)
                if not blocked.any():
                    break
                active &= ~blocked
            prices, earlier = self._along(prices, way), prices
            if np.allclose(prices, earlier, rtol=1e-13, atol=0):
                break
        return prices

    def _along(self, prices: Vector, way: Vector) -> Vector:
        """The prices moved in one direction until the surpluses hardly pull them further."""
        with np.errstate(all="ignore"):
            stops = np.where(way == 0, np.inf, (DEAREST * (way > 0) - prices) / way)

        def at(t: float) -> Vector:
            return np.where(t >= stops, DEAREST * (way > 0), prices + t * way)

        def pull(t: float) -> float:
            now = float(-way @ self.cheapest(at(t))[1])
            return 0.0 if t and abs(now) < 0.1 * pull(0) else now

        if pull(0) <= 0:
            return prices
        short, t = 0.0, min(1, stops.min())
        while pull(t) > 0 and t < stops.min():
            short, t = t, min(8 * t, stops.min())
        while not short and pull(t) < 0 and pull(t / 30) < 0 and t > 1e-30:
            t /= 30
        return at(brentq(pull, short, t, xtol=1e-300, rtol=1e-13, disp=False) if pull(t) < 0 else t)


def _level(
    settle: Callable[[Vector], Vector], kinks: list[Vector], rows: Indices, start: Vector, box: Box
) -> Vector:
    """`settle(shift)`, with each row's shift chosen to keep its sum.

    The sum falls as the shift grows, in straight lines between the kinks, so bisect among those.
    """
    shifts, owners = np.concatenate(kinks), np.tile(rows, len(kinks))
    order = np.argsort(shifts)
    shifts = shifts[order[np.argsort(owners[order], kind="stable")]]
    ends = np.cumsum(np.bincount(owners))
    left, right = np.r_[0, ends[:-1]], ends - 1
    under, over = box
    while (right - left).max() > 1:
        middle = (left + right) // 2
        u = settle(shifts[middle][rows])
        high = np.bincount(rows, u - start) > 0
        rise, fall = high & (middle > left), ~high & (middle > left)
        left, right = np.where(rise, middle, left), np.where(fall, middle, right)
        over, under = np.where(rise[rows], u, over), np.where(fall[rows], u, under)
    short, span = np.bincount(rows, start - under), np.bincount(rows, over - under)
    return under + (short / (span + 1e-300)).clip(0, 1)[rows] * (over - under)
