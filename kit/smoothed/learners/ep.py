"""The full Gaussian process, fitted by expectation propagation (Minka, 2001).

Each count's likelihood is replaced by a Gaussian *site*, a pseudo-observation y of g with precision
τ. A sweep improves every site at once:

    1. The *cavity* is the belief about g(θᵢ) given all the other sites.
    2. The *tilted* belief is the cavity times the true likelihood, Φ(g)ᵏ (1 − Φ(g))ⁿ⁻ᵏ.
    3. The new site is the one that gives the cavity the tilted mean and variance.

Step 1 inverts a matrix with a row for each point, so a sweep's time is cubic in the points.
"""

import math
from collections.abc import Mapping
from copy import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.linalg import solve_triangular
from torch.nn.utils import parameters_to_vector
from torch.special import log_ndtr

from kit.errors import LimitError
from kit.smoothed.dataset import Dataset
from kit.smoothed.learners import svgp
from kit.smoothed.learners.kernel import Kernel
from kit.smoothed.learners.variational import JITTER, Counts, Sites, best_sites, root, roughened
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Watch

MAX_POINTS = 4_000
MAX_SWEEPS = 60
TOLERANCE = 0.02  # in posterior standard deviations
WEAKEST = 1e-6  # the least precision of a site, whose variance must be finite
NODES = 96
BATCH = 512


class FullGP:
    """Gaussian-process regression on the sites: y = g + noise, with variance 1 / τ."""

    def __init__(self, prior: Kernel, x: Tensor, sites: Sites, roughness: float = 0.0) -> None:
        self.prior, self.x, self.sites, self.roughness = prior, x, sites, roughness
        self.y, self.noise = sites.shift / sites.precision, 1 / sites.precision
        covariance = torch.cat([prior.forward(rows, x) for rows in x.split(BATCH)])
        covariance.diagonal().add_(self.noise + JITTER)
        self.L = torch.linalg.cholesky(covariance)
        self.alpha = torch.cholesky_solve(self.y[:, None], self.L)[:, 0]
        self.sway: Tensor | None = None

    def admit_doubt(self) -> Self:
        """Allow for the warp and the tilt having been learned, as `tuning.admit_doubt` does.

        Each of their numbers is one more unknown in the regression, to first order.
        """
        widened = copy(self)
        with torch.no_grad():
            widened.sway = solve_triangular(self.L, self._sway(self.x), upper=False)
        return widened

    def _sway(self, x: Tensor) -> Tensor:
        return torch.cat([self.prior.sway(xs, self.x, self.alpha) for xs in x.split(BATCH)])

    def cavities(self) -> tuple[Tensor, Tensor]:
        """The mean and variance of each g(θᵢ) with its own site left out."""
        variance_of_y = 1 / torch.cholesky_inverse(self.L).diagonal()
        return self.y - self.alpha * variance_of_y, (variance_of_y - self.noise).clamp(min=JITTER)

    def log_evidence(self, mean: Tensor, variance: Tensor, log_mass: Tensor) -> float:
        """log P(counts), given the cavities: each site is scaled to its tilted belief's mass."""
        together = -self.y @ self.alpha / 2 - self.L.diagonal().log().sum()
        spread = variance + self.noise
        singly = -((self.y - mean).square() / spread + spread.log()) / 2
        return float(together + (log_mass - singly).sum())

    @torch.inference_mode(False)
    @torch.no_grad()
    def latent(self, x: Array) -> tuple[Array, Array]:
        means, variances = [], []
        for xs in self.x.new_tensor(x).split(BATCH):
            k = self.prior.forward(self.x, xs)
            seen = solve_triangular(self.L, k, upper=False)
            left = (self.prior.forward(xs, xs, diag=True) - seen.square().sum(0)).clamp(min=JITTER)
            if self.sway is not None:
                unseen, R = self._sway(xs).T - self.sway.T @ seen, root(self.sway.T @ self.sway, 1)
                left += solve_triangular(R, unseen, upper=False).square().sum(0)
            means.append(self.alpha @ k)
            variances.append(left)
        return roughened(torch.cat(means), torch.cat(variances), self.roughness)

    def arrays(self) -> dict[str, np.ndarray]:
        kernel = parameters_to_vector(self.prior.parameters())
        tensors = {"kernel": kernel, "spans": self.prior.warp.spans, **self.sites._asdict()}
        arrays = {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
        numbers = {"roughness": self.roughness, "leeway": self.prior.leeway}
        return arrays | {name: np.array(number) for name, number in numbers.items()}


@torch.inference_mode(False)
def train(data: Dataset, device: torch.device, rng: np.random.Generator, watch: Watch) -> FullGP:
    if len(data) > MAX_POINTS:
        raise LimitError(
            f'method="ep" takes at most {MAX_POINTS:,} points, and there are {len(data):,}. '
            f"Each sweep would invert a {len(data):,} × {len(data):,} matrix. "
            'Use method="svgp", which fits the same model to any number of points.'
        )
    # Tuning the kernel on the full process would cost hundreds of inversions.
    sparse = svgp.train(data, device, rng, lambda *_: None)
    columns = data.points, data.successes, data.runs - data.successes
    counts = Counts(*(torch.tensor(c, dtype=torch.float64, device=device) for c in columns))
    precision, shift = best_sites(counts, *sparse.moments(counts.x))
    start = Sites(precision.clamp(min=WEAKEST), shift)
    return propagate(sparse.prior, counts, start, watch, sparse.roughness).admit_doubt()


@torch.inference_mode(False)
@torch.no_grad()
def restore(data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device) -> FullGP:
    saved = {k: torch.tensor(v, dtype=torch.float64, device=device) for k, v in arrays.items()}
    prior = Kernel.restored(saved)
    sites = Sites(saved["precision"], saved["shift"])
    x = saved["kernel"].new_tensor(data.points)
    return FullGP(prior, x, sites, float(saved["roughness"])).admit_doubt()


@torch.no_grad()
def propagate(
    prior: Kernel, counts: Counts, sites: Sites, watch: Watch, roughness: float = 0.0
) -> FullGP:
    """Sweep until the belief about every g(θᵢ) has stopped moving."""
    rate, last_move, before = 1.0, math.inf, None
    for _ in range(MAX_SWEEPS):
        process = FullGP(prior, counts.x, sites, roughness)
        m, v = process.cavities()
        log_mass, mean, variance = tilted_moments(counts, m, v)
        watch(process.log_evidence(m, v, log_mass), process)

        now = torch.stack([mean, variance.sqrt()])
        if before is not None:
            if (move := float(((now - before).abs() / now[1]).max()) / rate) < TOLERANCE:
                break
            if move > 0.7 * last_move:  # neighbours are all correcting the same error
                rate = max(rate * 0.7, 0.2)
            last_move = move
        before = now

        precision = (1 / variance - 1 / v).clamp(min=WEAKEST)
        matched = Sites(precision, precision * mean + (mean - m) / v)
        sites = Sites(*(old.lerp(new, rate) for old, new in zip(sites, matched, strict=True)))
    return process


def tilted_moments(counts: Counts, m: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The log mass, mean and variance of Normal(g; m, v) · Binomial(k; n, Φ(g)), at each point.

    After many runs the product is a spike, which a grid made for the cavity would miss. But it has
    one peak, so the grid can zoom in on the part that holds the mass, until that part fills it.
    """
    k, rest, m, v = (column[:, None] for column in (counts.successes, counts.failures, m, v))
    own = torch.special.ndtri((k + 0.5) / (k + rest + 1))
    low, high = m.minimum(own) - 8 * v.sqrt(), m.maximum(own) + 8 * v.sqrt()
    for _ in range(12):
        step = (high - low) / (NODES - 1)
        g = low + step * torch.arange(NODES, device=m.device)
        height = k * log_ndtr(g) + rest * log_ndtr(-g) - (g - m).square() / (2 * v)
        matters = height >= height.amax(1, keepdim=True) - 30
        if (matters.sum(1) > 0.6 * NODES).all():
            break
        low = g.where(matters, math.inf).amin(1, keepdim=True) - step
        high = g.where(matters, -math.inf).amax(1, keepdim=True) + step

    weights = height.softmax(1)
    mean = (weights * g).sum(1)
    variance = (weights * (g - mean[:, None]).square()).sum(1)
    ways = (k + rest + 1).lgamma() - (k + 1).lgamma() - (rest + 1).lgamma()
    scale = ways + (step / (2 * math.pi * v).sqrt()).log()
    return height.logsumexp(1) + scale[:, 0], mean, variance
