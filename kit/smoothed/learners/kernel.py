"""What the Gaussian process believes about g before it sees any counts.

    g ~ GP(0, k),   k(θ, θ′) = LEVEL + s · Matérn₅⸝₂(‖w(θ)·B − w(θ′)·B‖)

The constant is a level shared by all points, whose uncertainty so stays in the intervals. The
warp w maps each range onto [−1, 1], and learns which parts of it to stretch: a rate's effect
usually depends on its ratio to other rates, so more happens from 0.01 to 0.02 than from 1 to 1.01.
The matrix B holds a length scale for each parameter, and can tilt the axes to follow such ratios.
"""

import math
from collections.abc import Mapping
from copy import deepcopy

import gpytorch
import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.utils import vector_to_parameters

from kit import interrupts
from kit.smoothed.dataset import Dataset

LEVEL = 4.0
BENDS = 3
BEND, TILT = 0.2, 0.3  # their typical sizes
LEEWAY = 0.08  # as a share of the size of B
SIGNED_STRETCH = 100  # c for a range with negative values, where ratios mean nothing


def spans(data: Dataset) -> list[tuple[float, float, float]]:
    """Each range's low end; its width, which is never 0; and c, the width over its offset."""
    rows = []
    for side in data.ranges.values():
        c = side.unit / side.offset if side.offset > 0 else SIGNED_STRETCH
        rows.append((side.low, side.unit, min(max(c, 1e-6), 1e300)))
    return rows


class Warp(torch.nn.Module):
    """The Box-Cox map ((1 + c·u)^λ − 1) / ((1 + c)^λ − 1) of the position u in a range, then bends.

    λ = 1 leaves the range as it is, and λ near 0 takes logarithms. If the range is positive then
    1 + c·u is θ / low. Bend j is w → w + b · sin(jπw) / jπ, which keeps the order as |b| < 1.
    """

    def __init__(self, spans: Tensor) -> None:
        super().__init__()
        self.spans = spans
        self.low, self.width, self.c = spans.T
        self.raw_power = Parameter(torch.zeros_like(self.low))
        self.raw_bends = Parameter(spans.new_zeros(BENDS, len(spans)))

    def forward(self, x: Tensor) -> Tensor:
        u, power = (x - self.low) / self.width, self.raw_power.sigmoid()
        inside = u.clamp(0, 1)
        w = (power * (self.c * inside).log1p()).expm1() / (power * self.c.log1p()).expm1()
        for j, b in enumerate((self.raw_bends * BEND).tanh(), start=1):
            w = w.addcmul(b, (j * math.pi * w).sin(), value=1 / (j * math.pi))
        return 2 * (w + u - inside) - 1  # a straight line beyond the range


class Kernel(gpytorch.kernels.Kernel):
    def __init__(self, spans: Tensor) -> None:
        with interrupts.deferred(), spans.device:
            super().__init__()
        d = len(spans)
        # Working in logarithms lets an optimiser cross decades in a few steps.
        self.log_scale = Parameter(spans.new_zeros(()))
        self.log_lengths = Parameter(spans.new_zeros(d))
        self.tilt = Parameter(spans.new_zeros(d, d))
        self.warp = Warp(spans)
        self.typical = math.log(d) / 2  # log length: distances grow with the dimension
        self.leeway = 0.0

    @classmethod
    def restored(cls, saved: Mapping[str, Tensor]) -> "Kernel":
        prior = cls(saved["spans"])
        vector_to_parameters(saved["kernel"], prior.parameters())
        prior.leeway = float(saved["leeway"])
        return prior

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **options: object) -> Tensor:
        if diag:
            return (LEVEL + self.log_scale.exp()).expand(x1.shape[:-1])
        return self.between(self.place(x1), self.place(x2))

    def place(self, x: Tensor) -> Tensor:
        """w(θ)·B: the coordinates in which g varies equally fast in every direction."""
        B = (self.tilt * TILT).fill_diagonal_(1) / self.log_lengths.exp()
        w = self.warp(x)
        return torch.cat([w @ B, self.leeway * B.norm() * w], dim=1) if self.leeway else w @ B

    def open_minded(self) -> "Kernel":
        """A copy under which g may vary a little in every direction.

        A fit that takes g to be constant in some direction never looks along it. It could not
        tell the tuning that it was wrong, and its intervals would not allow for that.
        """
        other = deepcopy(self)
        other.leeway = LEEWAY
        return other

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """The covariance of points that have already been placed.

        Matérn₅⸝₂ is (1 + r + r²/3)e⁻ʳ, where r is √5 times the distance.
        """
        squares = a.square().sum(1, keepdim=True) + b.square().sum(1)
        r = squares.addmm_(a, b.T, beta=5, alpha=-10).clamp_(1e-30, 1e4).sqrt_()
        return (r + 1).addcmul_(r, r, value=1 / 3).mul_((self.log_scale - r).exp_()).add_(LEVEL)

    def sway(self, x: Tensor, centres: Tensor, weights: Tensor) -> Tensor:
        """How a fitted g = weights·k(centres, ·) would move at `x` under another placing.

        There is a column for each number in the tilt and the warp: the slope of g in that number,
        times its standard deviation under the prior.
        """
        with torch.no_grad():
            placed, fixed = self.place(x), self.place(centres)
        with torch.enable_grad():
            g = self.between(moving := placed.clone().requires_grad_(), fixed) @ weights
            (slopes,) = torch.autograd.grad(g.sum(), moving)
        other, columns = deepcopy(self).requires_grad_(False), []
        for numbers, spread in (
            (other.tilt, 1),
            (other.warp.raw_bends, 1),
            (other.warp.raw_power, 2),
        ):
            for number in numbers.view(-1):
                number += 1e-5 * spread
                columns.append(((other.place(x) - placed) * slopes).sum(1) / 1e-5)
                number -= 1e-5 * spread
        return torch.stack(columns, dim=1)

    def implausibility(self) -> Tensor:
        """Minus the log prior of the kernel's own numbers. It matters when the data say little."""
        lengths, powers = (self.log_lengths - self.typical) / 1.5, self.warp.raw_power / 2
        standard = lengths, powers, self.log_scale / 1.5, self.tilt, self.warp.raw_bends
        return torch.cat([numbers.flatten() for numbers in standard]).square().sum() / 2
