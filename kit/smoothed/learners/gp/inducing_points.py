"""Choosing inducing points by pivoted Cholesky factorisation, or greedy variance selection.

After Burt, Rasmussen and van der Wilk (2020), with each point weighted by how much its counts say.
"""

import torch
from torch import Tensor

from kit.smoothed.learners.gp.kernel import JITTER, Kernel

# With several parameters, g may seem to vary in one direction only. A few inducing points would do
# for that, but they could not show the hyperparameters' optimiser that it had the direction wrong.
MIN_INDUCING = 160
WEIGHT_FLOOR = 0.1  # of the mean weight, so that a place where P is near 0 or 1 gets points too
ONE_NAT = 500  # inducing points: M of them may lose (M / ONE_NAT)² nats, as each costs ever more
MAX_RESIDUAL = 0.1  # the variance of g that may be left unexplained at any one point
NEGLIGIBLE = 10 * JITTER  # a residual that is little more than the jitter
CHECK_EVERY = 4  # points, since each look at a result makes a GPU wait


def choose_inducing(kernel: Kernel, x: Tensor, weights: Tensor, most: int) -> Tensor:
    """Pick up to `most` rows of x, each where the earlier ones leave most of g unexplained.

    The *residual* at a point is the variance of g there, given g at the inducing points. With the
    sites' precisions as `weights`, Σ weight · residual / 2 is what the ELBO loses by being sparse.
    """
    embedded = kernel.embed(x)
    residual = kernel.variance.repeat(len(x))
    priority = weights + WEIGHT_FLOOR * weights.mean()
    fewest = 0 if x.shape[1] == 1 else MIN_INDUCING
    factor = x.new_zeros(min(most, len(x)), len(x))
    chosen = []
    for k, row in enumerate(factor):
        pivot = (priority * residual).argmax()[None]  # as a tensor, so that a GPU need not wait
        chosen.append(pivot)
        explained = factor[:k, pivot][:, 0] @ factor[:k]
        covariance = kernel.covariance(embedded[pivot], embedded)[0] - explained
        row[:] = covariance / (residual[pivot].clamp(min=0) + JITTER).sqrt()
        residual -= row.square()
        if len(chosen) % CHECK_EVERY == 0:
            lost, worst = torch.stack([weights @ residual / 2, residual.max()]).tolist()
            enough = k >= fewest and lost < (k / ONE_NAT) ** 2 and worst < MAX_RESIDUAL
            if enough or worst < NEGLIGIBLE:
                break
    return x[torch.cat(chosen).unique()]
