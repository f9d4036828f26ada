"""The safe region of a surface, under a slider for the threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from ipywidgets import SelectionSlider

from kit import plots, smoothed
from kit.plots.svg import Picture
from kit.smoothed import Certificate, ParameterRepair, Surface
from kit.smoothed.ranges import Array
from kit.smoothed.synthesis.requirement import ProbabilityBound
from kit.widgets.smoothed.surface import SlicePanel

RARE = (0.0001, 0.001, 0.002, 0.005)
THRESHOLDS = {*RARE, *(k / 100 for k in range(1, 100)), *(round(1 - q, 4) for q in RARE)}
REMEMBERED = 128  # a picture also asks about some points near each edge


class SafeRegionExplorer(SlicePanel):
    """Move the threshold of a `requirement` such as "P>=0.9", and see where it holds.

    `surface` may be a certificate, as in `safe_region`. The other options are `region_map`'s.
    """

    def __init__(
        self,
        surface: Surface | Certificate,
        requirement: str = "P>=0.5",
        *,
        axes: str | Sequence[str] | None = None,
        at: Mapping[str, float] | None = None,
        points: bool = False,
        repair: ParameterRepair | None = None,
    ) -> None:
        region = smoothed.safe_region(surface, requirement)
        quick = replace(region.surface, posterior=_Remembering(region.surface))
        self.region, self._repair, need = replace(region, surface=quick), repair, region.requirement

        steps = [(f"{q:.10g}", q) for q in sorted({*THRESHOLDS, need.threshold})]
        self.threshold = self.watch(
            "threshold", SelectionSlider(options=steps, value=need.threshold)
        )
        self.threshold.add_class("kit-long")
        self.points = self.checkbox("Show the points", points)
        ways = {"at least": ">=", "at most": "<="}
        self.relation = self.menu("Safe if P is", ways, f"{need.relation[0]}=")
        self.level = self.menu("Level", {f"{n}%": f"0.{n}" for n in (50, 80, 95, 99)}, "0.95")
        own = [self.relation, self.threshold, *[self.level] * (not self.region.certificate)]
        super().__init__([*own, self.points, *self.slicers(self.region.surface.data, 2, axes, at)])

    def draw(self) -> tuple[Picture, str]:
        need = ProbabilityBound(self.relation.value, self.threshold.value)
        level = self.region.level if self.region.certificate else float(self.level.value)
        self.region = region = replace(self.region, requirement=need, level=level)
        picture = plots.region_map(
            region, axes=self.axes, at=self.at, points=self.points.value, repair=self._repair
        )
        shares = region.shares_by_decade or region.shares  # as the axes show them
        whole = "decades" if region.shares_by_decade else "ranges"
        words = ", ".join(f"{share:.1%} {verdict}" for verdict, share in shares.items())
        return picture, f"{picture.description}.\nOver all the {whole}, by {region.basis}: {words}."


class _Remembering:
    """The belief about g does not depend on the threshold or level, so recent answers are kept."""

    def __init__(self, surface: Surface) -> None:
        self._surface, columns = surface, len(surface.data.names)
        self._latent = lru_cache(REMEMBERED)(
            lambda x: surface.latent(np.frombuffer(x).reshape(-1, columns))
        )

    def latent(self, x: Array) -> tuple[Array, Array]:
        return self._latent(x.tobytes())

    def arrays(self) -> dict[str, np.ndarray]:
        return self._surface.posterior.arrays()
