"""Learning the kernel's hyperparameters from the marginal likelihood, or *evidence*.

They maximise the evidence times the hyperprior (Rasmussen and Williams, Gaussian Processes for
Machine Learning, chapter 5). Once q has converged, all that the counts say about g(Z) is one
Gaussian factor: q with the prior divided out. The evidence for another kernel is that factor's
average under the other prior. It takes M³ operations for M inducing points, however many counts
there are, so a million points can tune the kernel.
"""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from kit.smoothed.learners.gp.kernel import JITTER, Kernel, hyperprior
from kit.smoothed.learners.gp.sparse_posterior import SparseGP
from kit.smoothed.learners.likelihood import Counts, initial_sites
from kit.smoothed.learners.tensors import cholesky, identity, solve_factored, solve_lower
from kit.threads import one_thread

FIRST_SCALES = 0.03, 3  # limits on the first s, since counts that are all alike would make it 0
FIRST_LENGTHS = 1, 1 / 4, 1 / 16, 1 / 64  # the length scales to try, relative to the typical one
TRUST_RADIUS = 2  # how far one round may move a hyperparameter: the factor holds only nearby
LIMIT = 7  # on any hyperparameter: a length scale of e⁷, or a thousand ranges, is as good as flat
LBFGS = {"maxiter": 40, "maxcor": 30, "ftol": 1e-4, "gtol": 0.05}  # loose, as more rounds follow
SAFETY = 1 + 1e-3  # keeps q's precision positive when the hyperparameters explain nearly all of it


def initial_kernel(ranges: Tensor, counts: Counts) -> Kernel:
    """The best of a few length scales, by regression on the points' own frequencies.

    Started from a long length scale, L-BFGS would take fine detail for noise.
    """
    sites = initial_sites(counts)
    y = sites.shift / sites.precision
    typical = Kernel.typical(ranges)
    log_scale = y.var(correction=0).clamp(*FIRST_SCALES).log()

    def with_length(multiple: float) -> Kernel:
        log_lengths = typical.hyperparameters.log_lengths + math.log(multiple)
        changed = typical.hyperparameters._replace(log_scale=log_scale, log_lengths=log_lengths)
        return replace(typical, hyperparameters=changed)

    def log_posterior(kernel: Kernel) -> float:
        L = cholesky(kernel(counts.x, counts.x) + (1 / sites.precision).diag(), plus=JITTER)
        misfit = solve_lower(L, y[:, None]).square().sum() / 2
        log_prior = _log_hyperprior(kernel.hyperparameters.flatten(), *hyperprior(ranges))
        return float(log_prior - misfit - L.diagonal().log().sum())

    return max(map(with_length, FIRST_LENGTHS), key=log_posterior)


@torch.enable_grad()
def optimise(kernel: Kernel, model: SparseGP) -> tuple[Kernel, float]:
    """A kernel near this one that better suits what the model has seen, and the nats gained."""
    mean, deviation = hyperprior(kernel.ranges)
    losses = []

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        vector = mean.new_tensor(values).requires_grad_()
        trial = kernel.with_hyperparameters(vector)
        embedded = trial.embed(model.inducing)
        K = trial.covariance(embedded, embedded)
        evidence, slope_in_K = log_evidence(K.detach(), model)
        log_prior = _log_hyperprior(vector, mean, deviation)
        (slope,) = torch.autograd.grad(log_prior + (slope_in_K * K).sum(), vector)
        # One transfer brings the value and the slope back from a GPU together.
        found = -torch.cat([(log_prior.detach() + evidence)[None], slope]).cpu().numpy()
        losses.append(found[0])
        return losses[-1] - losses[0], found[1:]  # from 0, since ftol is relative to the loss

    start = kernel.hyperparameters.flatten().cpu().numpy()
    bounds = np.column_stack([start - TRUST_RADIUS, start + TRUST_RADIUS]).clip(-LIMIT, LIMIT)
    with one_thread():
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=LBFGS)
    return kernel.with_hyperparameters(mean.new_tensor(best.x)), -float(best.fun)


def log_evidence(K: Tensor, model: SparseGP) -> tuple[Tensor, Tensor]:
    """The log evidence, up to a constant, if g(Z) had the covariance K; and its slope in K.

    The factor is exp(bᵀu − uᵀHu/2). With K = LLᵀ and g(Z) = Lv, u is some Wv, and v has the
    posterior precision I + WᵀHW and shift Wᵀb. The slope is L⁻ᵀ(E[vvᵀ] − I)L⁻¹ / 2.
    """
    eye = identity(K)
    L = cholesky(K, plus=JITTER)
    W = solve_lower(model.L, L)
    R = cholesky(W.T @ (model.precision - eye) @ W, plus=1)
    shift = model.shift @ W
    v = solve_factored(R, shift)
    second_moment = torch.cholesky_inverse(R) + v.outer(v)
    whiten = solve_lower(L, eye)
    slope = whiten.T @ (second_moment - eye) @ whiten / 2
    return shift @ v / 2 - R.diagonal().log().sum(), slope


def add_hyperparameter_uncertainty(model: SparseGP) -> None:
    """Widen q, because the warp and the shear were themselves learned from the counts.

    When g is simple they do much of the fitting, and treating them as known is overconfident. Let
    U be the Jacobian of u in them. To first order they add UUᵀ to the prior covariance of u, which
    lowers its precision by U(I + UᵀU)⁻¹Uᵀ. The mean stays where it is.
    """
    jacobian = model.kernel.jacobian(model.inducing, model.inducing, model.weights(model.u))
    U = solve_lower(model.L, jacobian)
    half = solve_lower(cholesky(U.T @ U * SAFETY, plus=1), U.T)
    precision = model.precision - half.T @ half
    model.set_q(precision, precision @ model.u)


def _log_hyperprior(vector: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    """Up to a constant."""
    return -((vector - mean) / deviation).square().sum() / 2
