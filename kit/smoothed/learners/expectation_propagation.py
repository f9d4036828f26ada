"""The full Gaussian process, fitted by expectation propagation (Minka, 2001).

Each count's likelihood is replaced by a Gaussian *site*, a pseudo-observation y of g with precision
τ. A sweep improves every site at once:

    1. The *cavity* is the belief about g(θᵢ) given all the other sites.
    2. The *tilted* distribution is the cavity times the true likelihood, Φ(g)ᵏ (1 − Φ(g))ⁿ⁻ᵏ.
    3. The new site is the one that gives the cavity the tilted mean and variance.

Step 1 inverts a matrix with a row for each point, so a sweep's time is cubic in the points.
"""

import math
from collections.abc import Callable, Mapping
from copy import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.special import log_ndtr

from kit.errors import LimitError
from kit.smoothed.dataset import Dataset
from kit.smoothed.learners import sparse_variational_gp
from kit.smoothed.learners.damping import Damping
from kit.smoothed.learners.gp.kernel import JITTER, Kernel
from kit.smoothed.learners.likelihood import Counts, Sites
from kit.smoothed.learners.overdispersion import overdispersed
from kit.smoothed.learners.tensors import (
    cholesky,
    solve_factored,
    solve_lower,
    to_arrays,
    to_tensor,
    to_tensors,
)
from kit.smoothed.ranges import Array

MAX_POINTS = 4_000  # each of a sweep's matrices then takes 128 MB
MAX_SWEEPS = 60  # a safeguard: a few sweeps are usual
TOLERANCE = 0.02  # in posterior standard deviations
CONTRACTION = 0.7  # damp early, since neighbouring sites all correct the same error at once
MIN_PRECISION = 1e-6  # of a site, whose variance must be finite
BATCH = 512  # rows of a kernel matrix at a time, to fit a cache

# The grid on which a tilted distribution is integrated.
NODES = 96  # enough for moments that are right to seven digits
FIRST_REACH = 8  # standard deviations of the cavity, beyond its mean and the count's own estimate
NEGLIGIBLE = 30  # nats below the peak, where the density is 10⁻¹³ of it
FILLED = 0.6  # the grid is fine enough when this fraction of its nodes are not negligible
MAX_ZOOMS = 12  # each can narrow the grid about fifty times


class FullGP:
    """Gaussian-process regression on the sites: y = g + noise, with variance 1 / τ."""

    def __init__(
        self, kernel: Kernel, x: Tensor, sites: Sites, overdispersion: float = 0.0
    ) -> None:
        self.kernel = kernel
        self.x = x
        self.sites = sites
        self.overdispersion = overdispersion
        self.y, self.noise = sites.shift / sites.precision, 1 / sites.precision
        covariance = torch.cat([kernel(rows, x) for rows in x.split(BATCH)])
        covariance.diagonal().add_(self.noise + JITTER)
        self.L = torch.linalg.cholesky(covariance)
        self.alpha = solve_factored(self.L, self.y)
        self.whitened_jacobian: Tensor | None = None

    def with_hyperparameter_uncertainty(self) -> Self:
        """A copy whose variances allow for the warp and the shear having been learned.

        To first order, each of their hyperparameters is one more unknown in the regression, with a
        column of the Jacobian as its basis function (Rasmussen and Williams, section 2.7).
        """
        widened = copy(self)
        widened.whitened_jacobian = solve_lower(self.L, self._jacobian(self.x))
        return widened

    def _jacobian(self, x: Tensor) -> Tensor:
        return torch.cat([self.kernel.jacobian(xs, self.x, self.alpha) for xs in x.split(BATCH)])

    def cavities(self) -> tuple[Tensor, Tensor]:
        """The mean and variance of each g(θᵢ) with its own site left out."""
        variance_of_y = 1 / torch.cholesky_inverse(self.L).diagonal()
        return self.y - self.alpha * variance_of_y, (variance_of_y - self.noise).clamp(min=JITTER)

    def log_evidence(self, mean: Tensor, variance: Tensor, log_mass: Tensor) -> float:
        """log P(counts), given the cavities: each site is scaled to its tilted mass."""
        together = -self.y @ self.alpha / 2 - self.L.diagonal().log().sum()
        spread = variance + self.noise
        singly = -((self.y - mean).square() / spread + spread.log()) / 2
        return float(together + (log_mass - singly).sum())

    def latent(self, x: Array) -> tuple[Array, Array]:
        """The mean and variance of g at each row of `x`, with any overdispersion."""
        means, variances = [], []
        for xs in self.x.new_tensor(x).split(BATCH):
            k = self.kernel(self.x, xs)
            A = solve_lower(self.L, k)
            variance = (self.kernel.variance - A.square().sum(0)).clamp(min=JITTER)
            if (J := self.whitened_jacobian) is not None:
                unexplained = self._jacobian(xs).T - J.T @ A
                variance += solve_lower(cholesky(J.T @ J, plus=1), unexplained).square().sum(0)
            means.append(self.alpha @ k)
            variances.append(variance)
        return overdispersed(torch.cat(means), torch.cat(variances), self.overdispersion)

    def arrays(self) -> dict[str, np.ndarray]:
        """What a saved file holds, under the names that the format gives it."""
        return self.kernel.arrays() | to_arrays(
            precision=self.sites.precision,
            shift=self.sites.shift,
            roughness=self.x.new_tensor(self.overdispersion),
        )


def train(
    data: Dataset,
    device: torch.device,
    rng: np.random.Generator,
    watch: Callable[[float, FullGP], None],
) -> FullGP:
    """Fit the data on the device, and report the log evidence and posterior after each sweep."""
    if len(data) > MAX_POINTS:
        raise LimitError(
            f'method="ep" takes at most {MAX_POINTS:,} points, and there are {len(data):,}. '
            f"Each sweep would invert a {len(data):,} × {len(data):,} matrix. "
            'Use method="svgp", which fits the same model to any number of points.'
        )
    # Learning the hyperparameters on the full process would cost hundreds of inversions.
    sparse = sparse_variational_gp.train(data, device, rng, lambda *_: None)
    columns = data.points, data.successes, data.runs - data.successes
    counts = Counts(*(to_tensor(column, device) for column in columns))
    precision, shift = sparse_variational_gp.sites_from(sparse, counts)
    start = Sites(precision.clamp(min=MIN_PRECISION), shift)
    process = propagate(sparse.kernel, counts, start, watch, sparse.overdispersion)
    return process.with_hyperparameter_uncertainty()


def restore(data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device) -> FullGP:
    """The posterior whose `arrays()` these are."""
    saved = to_tensors(arrays, device)
    sites = Sites(saved["precision"], saved["shift"])
    x = to_tensor(data.points, device)
    process = FullGP(Kernel.restore(saved), x, sites, float(saved["roughness"]))
    return process.with_hyperparameter_uncertainty()


def propagate(
    kernel: Kernel,
    counts: Counts,
    sites: Sites,
    watch: Callable[[float, FullGP], None],
    overdispersion: float = 0.0,
) -> FullGP:
    """Sweep until the mean and standard deviation of every g(θᵢ) have stopped moving."""
    damping = Damping(TOLERANCE, CONTRACTION)
    before = None
    for _ in range(MAX_SWEEPS):
        process = FullGP(kernel, counts.x, sites, overdispersion)
        m, v = process.cavities()
        log_mass, mean, variance = tilted_moments(counts, m, v)
        watch(process.log_evidence(m, v, log_mass), process)

        now = torch.stack([mean, variance.sqrt()])
        if before is not None:
            damping.record(float(((now - before).abs() / variance.sqrt()).max()))
        if damping.converged:
            break
        before = now

        precision = (1 / variance - 1 / v).clamp(min=MIN_PRECISION)
        matched = Sites(precision, precision * mean + (mean - m) / v)
        sites = sites.towards(matched, damping.rate)
    return process


def tilted_moments(counts: Counts, m: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The log mass, mean and variance of Normal(g; m, v) · Binomial(k; n, Φ(g)), at each point.

    After many runs the product is a spike, which a grid made for the cavity would miss. But it has
    one peak, so the grid can zoom in on the part that holds the mass, until that part fills it.
    """
    m, v = m[:, None], v[:, None]
    successes, failures = counts.successes[:, None], counts.failures[:, None]
    estimate = torch.special.ndtri(counts.smoothed_frequencies())[:, None]
    low = m.minimum(estimate) - FIRST_REACH * v.sqrt()
    high = m.maximum(estimate) + FIRST_REACH * v.sqrt()
    for _ in range(MAX_ZOOMS):
        step = (high - low) / (NODES - 1)
        g = low + step * torch.arange(NODES, device=m.device)
        log_likelihood = successes * log_ndtr(g) + failures * log_ndtr(-g)
        log_density = log_likelihood - (g - m).square() / (2 * v)
        matters = log_density >= log_density.amax(1, keepdim=True) - NEGLIGIBLE
        if (matters.sum(1) > FILLED * NODES).all():
            break
        low = g.where(matters, math.inf).amin(1, keepdim=True) - step
        high = g.where(matters, -math.inf).amax(1, keepdim=True) + step

    weights = log_density.softmax(1)
    mean = (weights * g).sum(1)
    variance = (weights * (g - mean[:, None]).square()).sum(1)
    log_constant = counts.log_coefficients() + (step / (2 * math.pi * v).sqrt()).log()[:, 0]
    return log_density.logsumexp(1) + log_constant, mean, variance
