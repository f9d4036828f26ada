"""Natural-gradient steps for more points than can be treated one by one.

The ELBO's slope in q's mean costs M operations a point, so every pass adds it up over all the
points, a minibatch at a time. Its curvature costs M² a point, so each pass estimates that from a
random sample. The mean so converges in a few passes to the one that all the counts give, with none
of the jitter of a stochastic gradient.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.linalg import solve_triangular

from kit.smoothed.learners.variational import (
    Counts,
    SparseGP,
    batches,
    best_sites,
    expected_fit,
    identity,
)

MAX_PASSES = 40
SAFE_STEP = 0.5  # in g: over this distance the log likelihood is nearly a parabola


def passes(
    model: SparseGP, last: SparseGP, counts: Counts, rng: np.random.Generator, *, tolerance: float
) -> Iterator[None]:
    """Improve q pass by pass, until its mean moves less than `tolerance` standard deviations.

    It starts from what the `last` model believed at the new inducing points.
    """
    rate, last_move = 1.0, math.inf
    mean, variance = last.moments(model.inducing)
    u = solve_triangular(model.L, mean[:, None], upper=False)[:, 0]
    for done in range(MAX_PASSES):
        slope, curvatures, means, variances = survey(model, counts, u, variance)
        precision = sampled_precision(model, counts.x, curvatures, variances, rng)
        if done:
            precision = model.precision.lerp(precision, rate)
        model.believe(precision, precision @ u + rate * (slope - u))
        step = model.u - u
        move = float(((step @ model.R).square().sum() / model.freedom().clamp(min=1)).sqrt()) / rate
        share = 1.0
        if (model.L @ step).abs().max() > SAFE_STEP:
            share = share_of(step, u, model, counts, means, variances)
            model.believe(precision, precision @ (u + share * step))
        u = model.u
        yield
        if move < tolerance and share == 1:
            return
        if move > 0.9 * last_move:  # the steps are overshooting
            rate = max(rate * 0.7, 0.2)
        last_move, variance = move, (variance * model.moments(model.inducing)[1]).sqrt()


def survey(model: SparseGP, counts: Counts, u: Tensor, nearby: Tensor) -> tuple[Tensor, ...]:
    """The expected log likelihood's slope in u, and each point's curvature, mean and variance.

    A point's own variance would cost M² too, and among so many points it barely moves the slope.
    So each borrows that of the nearest inducing point, from `nearby`.
    """
    weights = model.weights(u)
    total, found = torch.zeros_like(weights), counts.x.new_empty(3, len(counts.x))
    starts = range(0, len(counts.x), model.batch)
    for start, K in zip(starts, model.covariances(counts.x), strict=True):
        batch = slice(start, start + model.batch)
        mean, variance = weights @ K, nearby[K.T.argmax(1)]
        sites = best_sites(counts.take(batch), mean, variance)
        total.addmv_(K, sites.shift - sites.precision * mean)
        found[:, batch] = torch.stack([sites.precision, mean, variance])
    return solve_triangular(model.L, total[:, None], upper=False)[:, 0], *found


def sampled_precision(
    model: SparseGP, x: Tensor, curvatures: Tensor, variances: Tensor, rng: np.random.Generator
) -> Tensor:
    """An unbiased estimate of I + AΛAᵀ, from points drawn in proportion to their influence on q."""
    size = 8_000 + 6 * len(model.inducing)
    influence = curvatures * variances + 1e-12
    expected = size * influence / influence.sum()  # how often each point is drawn
    marks = x.new_tensor(np.arange(size) + rng.random(size))
    rows = torch.searchsorted(expected.cumsum(0), marks).clamp(max=len(x) - 1)
    precision, weights = identity(model.L), curvatures[rows] / expected[rows]
    for A, batch in zip(model.features(x[rows]), weights.split(model.batch), strict=True):
        precision.addmm_(A * batch, A.T)
    return precision


def share_of(
    step: Tensor, u: Tensor, model: SparseGP, counts: Counts, means: Tensor, variances: Tensor
) -> float:
    """How much of a long step to take: it is halved for as long as that raises the ELBO.

    Points where the probability is nearly 0 or 1 have no curvature, so nothing else stops a step
    from carrying thousands of them across a cliff.
    """
    changes = model.means(counts.x, step)

    def merit(share: float) -> float:
        parts = batches(counts, means + share * changes, variances)
        fit = sum(expected_fit(*batch) for batch in parts)
        return float(fit - (u + share * step).square().sum() / 2)

    share, best = 1.0, merit(1)
    while share > 1e-4 and (halved := merit(share / 2)) > best:
        share, best = share / 2, halved
    return share
