"""The sparse variational Gaussian process, and its natural-gradient step.

The belief about g is carried by its values at M inducing points Z. Write K(Z, Z) = LLᵀ and
g(Z) = Lu, so that u is standard normal under the prior, and let q(u) be Gaussian. Training raises

    ELBO = Σᵢ E_q[log Binomial(kᵢ; nᵢ, Φ(g(θᵢ)))] − KL(q ‖ prior).

A natural-gradient step on it has a closed form (Khan and Lin, 2017). Each point stands in for its
count with a Gaussian pseudo-observation, or *site*, and q is the posterior given those. That is
the step which `gpytorch.optim.NGD` takes, without the automatic differentiation.
"""

import math
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import NamedTuple

import gpytorch
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.linalg import solve_triangular
from torch.special import log_ndtr

from kit import interrupts, progress
from kit.smoothed.learners.kernel import Kernel

JITTER = 1e-8
CPU_BATCH, GPU_BATCH = 512, 16_384  # points at a time: to fit a cache, or to keep a card busy
KEPT_FEATURES = 2**24  # numbers: beyond this, each pass works its features out again
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(20)


class Counts(NamedTuple):
    x: Tensor
    successes: Tensor
    failures: Tensor

    def take(self, rows: Tensor | slice) -> "Counts":
        return Counts(*(column[rows] for column in self))


class Sites(NamedTuple):
    """Each point's pseudo-observation of g, as the factor exp(shift · g − precision · g² / 2)."""

    precision: Tensor
    shift: Tensor


def first_sites(counts: Counts) -> Sites:
    """Each point's own frequency on the probit scale, with the information that its runs carry."""
    runs = counts.successes + counts.failures
    p = (counts.successes + 0.5) / (runs + 1)
    g = torch.special.ndtri(p)
    precision = runs * (-g.square()).exp() / (2 * math.pi * p * (1 - p))
    return Sites(precision, precision * g)


def best_sites(counts: Counts, mean: Tensor, variance: Tensor) -> Sites:
    """The sites that match the log likelihood's expected slope and curvature under q."""
    if len(mean) > GPU_BATCH:
        parts = (best_sites(*batch) for batch in batches(counts, mean, variance))
        return Sites(*map(torch.cat, zip(*parts, strict=True)))
    g, weights = _quadrature(mean, variance)
    up, down = _hazard(g), _hazard(-g)
    k, rest = counts.successes[:, None], counts.failures[:, None]
    slope = (k * up - rest * down) @ weights
    precision = (k * up * (up + g) + rest * down * (down - g)) @ weights
    return Sites(precision, slope + precision * mean)


def expected_fit(counts: Counts, mean: Tensor, variance: Tensor) -> Tensor:
    """Σᵢ E_q[log Φ(g)ᵏ (1 − Φ(g))ⁿ⁻ᵏ]: the ELBO's first term, without the binomial coefficients."""
    g, weights = _quadrature(mean, variance)
    return (counts.successes @ log_ndtr(g) + counts.failures @ log_ndtr(-g)) @ weights


def batches(
    counts: Counts, mean: Tensor, variance: Tensor
) -> Iterator[tuple[Counts, Tensor, Tensor]]:
    for start in range(0, len(mean), GPU_BATCH):
        rows = slice(start, start + GPU_BATCH)
        yield counts.take(rows), mean[rows], variance[rows]


def _quadrature(mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """Values of g at each point, and weights that turn a sum over them into an expectation."""
    g = mean[:, None] + variance.sqrt()[:, None] * mean.new_tensor(NODES)
    return g, mean.new_tensor(WEIGHTS / WEIGHTS.sum())


def _hazard(g: Tensor) -> Tensor:
    """φ(g) / Φ(g), the slope of log Φ, in a form that is accurate in both tails."""
    return math.sqrt(2 / math.pi) / torch.special.erfcx(-g / math.sqrt(2))


class SparseGP(gpytorch.models.ApproximateGP):
    """An ordinary GPyTorch model, whose q(u) is kept as its two natural parameters.

    It keeps its own copy of the kernel. The methods work through the points a batch at a time.
    """

    @torch.no_grad()
    def __init__(self, prior: Kernel, inducing: Tensor) -> None:
        with interrupts.deferred(), inducing.device:
            q = gpytorch.variational.NaturalVariationalDistribution(len(inducing))
            strategy = gpytorch.variational.VariationalStrategy(
                self, inducing, q, learn_inducing_locations=False, jitter_val=JITTER
            )
        strategy.variational_params_initialized.fill_(1)  # or GPyTorch would reset q at random
        super().__init__(strategy)
        self.prior, self.q, self.inducing = deepcopy(prior).requires_grad_(False), q, inducing
        self.roughness = 0.0
        self.to(inducing)
        self.placed = prior.place(inducing)
        self.L = root(prior.between(self.placed, self.placed), JITTER)
        self.batch = CPU_BATCH * max(1, 256 // len(inducing)) if inducing.is_cpu else GPU_BATCH

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.prior(x))

    @torch.no_grad()
    def covariances(self, x: Tensor) -> Iterator[Tensor]:
        """K(Z, x), batch by batch."""
        parts = self.prior.place(x).split(self.batch)
        if len(parts) > 100:
            parts = progress.bar(parts, unit="minibatches", position=0)
        for placed in parts:
            yield self.prior.between(placed, self.placed).T

    def features(self, x: Tensor) -> Iterator[Tensor]:
        """A = L⁻¹K(Z, x), batch by batch. g(x) is Aᵀu plus a remainder that u says nothing of."""
        return (solve_triangular(self.L, K, upper=False) for K in self.covariances(x))

    def believe(self, precision: Tensor, shift: Tensor) -> None:
        """Make q the Gaussian with this precision matrix, and the mean precision⁻¹·shift."""
        self.q.natural_mat.data, self.q.natural_vec.data = -precision / 2, shift
        self.precision, self.shift = precision, shift
        self.R = torch.linalg.cholesky(precision)
        self.u = torch.cholesky_solve(shift[:, None], self.R)[:, 0]

    def condition(self, features: Iterable[Tensor], sites: Sites) -> None:
        """Make q the posterior given the sites: precision I + AΛAᵀ, and shift A·shift."""
        precision, shift = identity(self.L), self.L.new_zeros(len(self.L))
        for A, precisions, shifts in zip(
            features, *(t.split(self.batch) for t in sites), strict=True
        ):
            precision.addmm_(A * precisions, A.T)
            shift.addmv_(A, shifts)
        self.believe(precision, shift)

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of g at each point, as `self(x)` gives them."""
        return self.moments_from(self.features(x))

    @torch.no_grad()
    def moments_from(self, features: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
        whole, means, variances = self.prior.forward(self.placed, self.placed, diag=True)[0], [], []
        for A in features:
            remainder = (whole - A.square().sum(0)).clamp(min=0)
            means.append(self.u @ A)
            variances.append(solve_triangular(self.R, A, upper=False).square().sum(0) + remainder)
        return torch.cat(means), torch.cat(variances)

    def weights(self, u: Tensor) -> Tensor:
        """Given u, the mean of g(x) is weights·K(Z, x): M times quicker than its variance."""
        return solve_triangular(self.L.T, u[:, None], upper=True)[:, 0]

    def means(self, x: Tensor, u: Tensor) -> Tensor:
        weights = self.weights(u)
        return torch.cat([weights @ K for K in self.covariances(x)])

    def freedom(self) -> Tensor:
        """How many of the M numbers in u the counts have decided: M − trace(q's covariance)."""
        return len(self.u) - solve_triangular(self.R, identity(self.R), upper=False).square().sum()

    def elbo(self, counts: Counts, share: float = 1.0) -> float:
        """The ELBO, or an estimate of it if `counts` is a random share of the data."""
        k, rest = counts.successes, counts.failures
        ways = (k + rest + 1).lgamma() - (k + 1).lgamma() - (rest + 1).lgamma()
        likelihood = ways.sum() + expected_fit(counts, *self.moments(counts.x))
        kl = (self.u @ self.u - self.freedom()) / 2 + self.R.diagonal().log().sum()
        return float(likelihood / share - kl)

    def snapshot(self) -> "SparseGP":
        """A copy that later steps spare. It shares the large matrices, which never change."""
        shared = self.prior, self.L, self.R, self.precision
        return deepcopy(self, {id(part): part for part in shared})

    def latent(self, x: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return roughened(*self.moments(self.inducing.new_tensor(x)), self.roughness)

    def arrays(self) -> dict[str, np.ndarray]:
        tensors = {
            "kernel": torch.nn.utils.parameters_to_vector(self.prior.parameters()),
            "spans": self.prior.warp.spans,
            "leeway": self.inducing.new_tensor(self.prior.leeway),
            "inducing": self.inducing,
            "precision": self.precision,
            "shift": self.shift,
            "roughness": self.inducing.new_tensor(self.roughness),
        }
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def settle(model: SparseGP, counts: Counts, sites: Sites, *, tolerance: float) -> None:
    """Take natural-gradient steps until no mean moves by `tolerance` standard deviations."""
    small = len(counts.x) * len(model.inducing) <= KEPT_FEATURES
    kept = list(model.features(counts.x)) if small else None

    def update(sites: Sites) -> tuple[Tensor, Tensor]:
        model.condition(kept or model.features(counts.x), sites)
        return model.moments_from(kept or model.features(counts.x))

    rate, last_move, (mean, variance) = 1.0, math.inf, update(sites)
    for _ in range(50):
        target = best_sites(counts, mean, variance)
        sites = Sites(*(old.lerp(new, rate) for old, new in zip(sites, target, strict=True)))
        before, (mean, variance) = mean, update(sites)
        if (move := float(((mean - before).abs() / variance.sqrt()).max()) / rate) < tolerance:
            break
        if move > 0.9 * last_move:  # the steps are overshooting
            rate = max(rate * 0.7, 0.2)
        last_move = move


def roughened(
    mean: Tensor, variance: Tensor, roughness: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The moments with any roughness added, in the way that leaves Φ(m / √(1 + v)) alone."""
    m, v = mean.cpu().numpy(), variance.cpu().numpy()
    return m * math.sqrt(1 + roughness), v + roughness * (1 + v)


def root(matrix: Tensor, diagonal: float) -> Tensor:
    """The Cholesky factor of the matrix, with a number added along its diagonal."""
    return torch.linalg.cholesky(matrix + diagonal * identity(matrix))


def identity(like: Tensor) -> Tensor:
    return torch.eye(len(like), dtype=like.dtype, device=like.device)
