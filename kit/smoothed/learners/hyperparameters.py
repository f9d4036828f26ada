"""Choosing the inducing points and the kernel's own numbers.

Once q has settled, all that the counts say about g(Z) is one Gaussian factor: q with the prior
divided out. The evidence for another kernel is that factor's average under the other prior. It
takes M³ operations however many points there are, so a million points can tune the kernel.
"""

import math

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.linalg import solve_triangular
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from kit.smoothed.learners.kernel import Kernel
from kit.smoothed.learners.variational import JITTER, Counts, SparseGP, first_sites, identity, root
from kit.threads import one_thread

# With several parameters, g may seem to vary in one direction only. A few inducing points would do
# for that, but they could not show `tune` that it had the direction wrong.
FEWEST = 160


@torch.no_grad()
def scan(prior: Kernel, counts: Counts) -> None:
    """Start from the best of a few length scales. L-BFGS alone can take fine detail for noise."""
    sites = first_sites(counts)
    y = sites.shift / sites.precision
    prior.log_scale[...] = y.var(correction=0).clamp(0.03, 3).log()

    def merit(log_length: float) -> float:
        prior.log_lengths.fill_(log_length)
        L = root(prior.forward(counts.x, counts.x) + (1 / sites.precision).diag(), JITTER)
        misfit = solve_triangular(L, y[:, None], upper=False).square().sum() / 2
        return -float(misfit + L.diagonal().log().sum() + prior.implausibility())

    prior.log_lengths.fill_(max([prior.typical - k * math.log(4) for k in range(4)], key=merit))


@torch.no_grad()
def choose_inducing(prior: Kernel, x: Tensor, weights: Tensor, most: int) -> Tensor:
    """Pick points one by one, each where the earlier ones leave most of g unexplained.

    This is a pivoted Cholesky factorisation. Σ weight · unexplained / 2 is what the ELBO loses by
    being sparse, so it stops when that is a fraction of a nat, or a few once points are dear.
    """
    placed, unexplained = prior.place(x), prior.forward(x, x, diag=True).clone()
    fewest = 0 if x.shape[1] == 1 else FEWEST
    urgency = weights + 0.1 * weights.mean()
    factor, chosen = x.new_zeros(min(most, len(x)), len(x)), []
    for k, row in enumerate(factor):
        chosen.append(pivot := (urgency * unexplained).argmax()[None])
        covariance = prior.between(placed[pivot], placed)[0] - factor[:k, pivot][:, 0] @ factor[:k]
        row[:] = covariance / (unexplained[pivot].clamp(min=0) + JITTER).sqrt()
        unexplained -= row.square()
        if k % 4 == 3:  # each look at a result makes a GPU wait
            lost, worst = torch.stack([weights @ unexplained / 2, unexplained.max()]).tolist()
            if worst < (0.1 if lost < (k / 500) ** 2 and k >= fewest else 10 * JITTER):
                break
    return x[torch.cat(chosen).unique()]


@torch.enable_grad()
def tune(prior: Kernel, model: SparseGP) -> float:
    """Move the kernel's numbers to suit what the model has seen, and return the evidence won."""
    numbers, losses = list(prior.parameters()), []

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        vector_to_parameters(model.u.new_tensor(values), numbers)
        placed, penalty = prior.place(model.inducing), prior.implausibility()
        K = prior.between(placed, placed)
        merit, in_K = log_evidence(K.detach(), model)
        slopes = torch.autograd.grad(penalty - (in_K * K).sum(), numbers)
        found = parameters_to_vector([penalty.detach() - merit, *slopes]).cpu().numpy()
        losses.append(found[0])
        return losses[-1] - losses[0], found[1:]

    start = parameters_to_vector(numbers).detach().cpu().numpy()
    near = np.column_stack([start - 2, start + 2]).clip(-7, 7)  # the factor holds only nearby
    options = {"maxiter": 40, "maxcor": 30, "ftol": 1e-4, "gtol": 0.05}
    with one_thread():
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=near, options=options)
    vector_to_parameters(model.u.new_tensor(found.x), numbers)
    return -float(found.fun)


def log_evidence(K: Tensor, model: SparseGP) -> tuple[Tensor, Tensor]:
    """The log evidence, up to a constant, if g(Z) had the covariance K; and its slope in K.

    The factor is exp(bᵀu − uᵀHu/2). With K = LLᵀ and g(Z) = Lv, u is some Wv, and v has the
    posterior precision I + WᵀHW and shift Wᵀb.
    """
    L, one = root(K, JITTER), identity(K)
    W = solve_triangular(model.L, L, upper=False)
    R, shift = root(W.T @ (model.precision - one) @ W, 1), model.shift @ W
    v, whiten = torch.cholesky_solve(shift[:, None], R), solve_triangular(L, one, upper=False)
    surprise = torch.cholesky_inverse(R) + v @ v.T - one
    return shift @ v[:, 0] / 2 - R.diagonal().log().sum(), whiten.T @ surprise @ whiten / 2


def admit_doubt(model: SparseGP) -> None:
    """Widen q, because the warp and the tilt were themselves learned from the counts.

    When g is simple they do much of the fitting, and treating them as known is overconfident. To
    first order their doubt adds UUᵀ to the prior covariance of u, which lowers its precision by
    U(I + UᵀU)⁻¹Uᵀ. The mean stays where it is.
    """
    sway = model.prior.sway(model.inducing, model.inducing, model.weights(model.u))
    U = solve_triangular(model.L, sway, upper=False)
    half = solve_triangular(root(U.T @ U * (1 + 1e-3), 1), U.T, upper=False)  # never quite all
    precision = model.precision - half.T @ half
    model.believe(precision, precision @ model.u)
