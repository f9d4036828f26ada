"""Synthesis: splitting the ranges by whether they meet a bound on the probability.

A point is safe if the whole of the surface's interval there meets the bound, unsafe if none of it
does, and otherwise undecided.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments
from kit.display import Tabular
from kit.errors import ArgumentError, listing, no_such
from kit.smoothed.box import Box
from kit.smoothed.dataset import describe
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Prediction, Surface
from kit.smoothed.sweeps.designs import unit_design
from kit.smoothed.synthesis.conformal_certificate import Certificate
from kit.smoothed.synthesis.requirement import ProbabilityBound, require_surface

VERDICTS = ("safe", "unsafe", "undecided")
SURVEY = 2**13  # points that measure the shares
STEPS = 8_000  # along one parameter


class Segment(NamedTuple):
    low: float
    high: float
    verdict: str


@dataclass(frozen=True, eq=False, repr=False)
class Region(Tabular):
    """Where a requirement holds. The intervals are the surface's, widened by any `certificate`."""

    surface: Surface
    requirement: ProbabilityBound
    level: float
    certificate: Certificate | None = None

    def classify(self, points: ArrayLike) -> NDArray[np.str_]:
        """The verdict at each point: "safe", "unsafe" or "undecided"."""
        return np.array(VERDICTS)[judge(self.requirement, self.predict(points))]

    def predict(self, points: ArrayLike) -> Prediction:
        """The intervals on which the verdicts rest."""
        guess = self.surface.predict(points, level=self.level)
        if self.certificate is None:
            return guess
        # A certificate excuses a small share of the ranges, and the surface may know which.
        lower = np.minimum(guess.lower, guess.mean - self.certificate.error).clip(0, 1)
        upper = np.maximum(guess.upper, guess.mean + self.certificate.error).clip(0, 1)
        return replace(guess, lower=arguments.read_only(lower), upper=arguments.read_only(upper))

    @property
    def basis(self) -> str:
        if self.certificate is None:
            return f"{100 * self.level:g}% credible intervals"
        return f"the certified error of {self.certificate.error:.3g}"

    @cached_property
    def shares(self) -> dict[str, float]:
        """How much of the ranges has each verdict, by volume."""
        return self._survey(Box.by_volume)

    @cached_property
    def shares_by_decade(self) -> dict[str, float] | None:
        """The same with every decade counting alike, or None if no range spans decades."""
        wide = any(side.wide for side in self.surface.data.ranges.values())
        return self._survey(Box.by_decade) if wide else None

    def _survey(self, place: Callable[[Box, Array], Array]) -> dict[str, float]:
        """The verdicts' shares, at even points that are always the same."""
        box = Box(self.surface.data.ranges)
        unit = unit_design("sobol", SURVEY, len(box.sides), np.random.default_rng(0))
        verdicts = judge(self.requirement, self.predict(place(box, unit)))
        return {verdict: float(np.mean(verdicts == i)) for i, verdict in enumerate(VERDICTS)}

    def along(self, name: str, at: Mapping[str, float] | None = None) -> list[Segment]:
        """The stretches of one parameter's range, with the others held at the values in `at`.

        Where the parameter takes whole numbers, a stretch includes both of its ends.
        """
        ranges, held = self.surface.data.ranges, arguments.parameters(at, '{"gamma": 0.05}')
        for given in [name, *held]:
            if not isinstance(given, str) or given not in ranges:
                raise ArgumentError(no_such("parameter", given, ranges))
        if missing := [other for other in ranges if other != name and other not in held]:
            raise ArgumentError(f"at has no value for {listing(missing)}. Give one for each.")

        def verdicts(values: Array) -> NDArray[np.str_]:
            columns = [values if n == name else np.full(len(values), held[n]) for n in ranges]
            return self.classify(np.column_stack(columns))

        side = ranges[name]
        values = np.unique(side.at(np.linspace(0, 1, STEPS)))
        for _ in range(2):  # the second look is a closer one, at each change of verdict
            looked, found = values, verdicts(values)
            changes = np.flatnonzero(found[1:] != found[:-1])
            closer = np.linspace(looked[changes], looked[changes + 1], 100)
            values = np.union1d(looked, side.nearest(closer))
        before, after = looked[changes], looked[changes + 1]
        if not side.step:
            before = after = (before + after) / 2
        lows, highs = [side.low, *after.tolist()], [*before.tolist(), side.high]
        return list(map(Segment, lows, highs, found[[*changes, -1]].tolist()))

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        data = self.surface.data
        caption = f"{self.requirement} over {describe(data.ranges)}, by {self.basis}"
        header = ["verdict", "share"]
        rows = {verdict: [verdict, f"{share:.1%}"] for verdict, share in self.shares.items()}
        if self.shares_by_decade:
            header[1:] = "by volume", "by decade"
            for verdict, row in rows.items():
                row.append(f"{self.shares_by_decade[verdict]:.1%}")
        if len(data.names) == 1:
            header.append(data.names[0])
            stretches = self.along(data.names[0])
            for verdict, row in rows.items():
                own = (s for s in stretches if s.verdict == verdict)
                row.append(", ".join(f"{s.low:.4g} to {s.high:.4g}" for s in own))
        return caption, header, rows.values()


def safe_region(
    surface: Surface | Certificate, requirement: str, *, level: float | None = None
) -> Region:
    """Split the ranges into safe, unsafe and undecided, for a bound such as "P>=0.9" or "P<=0.05".

    Given a surface, the verdicts rest on its credible intervals at `level`, 0.95 by default.
    Given its certificate, they must allow for the certified error as well, and inherit its
    guarantee: no more than 1 − its level of the ranges has a wrong verdict.
    """
    need = ProbabilityBound.read(requirement)
    if not isinstance(surface, Certificate):
        level = 0.95 if level is None else arguments.level(level, "level")
        return Region(require_surface(surface), need, level)
    if level is not None:
        raise ArgumentError("A certificate has a level of its own. Give level= to certify instead.")
    return Region(surface.surface, need, surface.level, surface)


def judge(requirement: ProbabilityBound, guess: Prediction) -> NDArray[np.uint8]:
    """Each verdict, as its place in VERDICTS."""
    above, below = guess.lower > requirement.threshold, guess.upper < requirement.threshold
    safe, unsafe = (above, below) if requirement.sign > 0 else (below, above)
    return np.select([safe, unsafe], [0, 1], 2).astype(np.uint8)
