"""Finding a network's most probable weights, from which variational training starts.

The network has only some hundreds of weights, so Newton's method is within reach.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.special import log_ndtr

from kit.smoothed.learners.neural_network import Network
from kit.smoothed.learners.variational import Counts, best_sites

FIRST_POINTS = 8_000
MAX_ROUNDS = 30  # for each number of points
STEPS_IN_A_ROUND = 5
BATCH = 2048


def prefit(
    network: Network, counts: Counts, rng: np.random.Generator
) -> Iterator[tuple[Network, Tensor]]:
    """Climb until a round of steps gains little, and adapt the prior between rounds.

    Each round yields the network, and Laplace's estimate of its weights' covariance. A large data
    set, which must be in random order, is approached through ever larger parts of it.
    """
    sizes = [len(counts.x)]
    while sizes[0] > 2 * FIRST_POINTS:
        sizes.insert(0, max(sizes[0] // 8, FIRST_POINTS))
    damping, first_scales, rounds = 100.0, network.scales, 0
    for size in sizes:
        some = counts.take(slice(size))
        for _ in range(min(MAX_ROUNDS, 3 + 1_000_000 // size)):
            before, rounds = log_posterior(network, some), rounds + 1
            for _ in range(STEPS_IN_A_ROUND):
                bend = curvature(network, some, rng)
                network, damping = newton_step(network, some, bend, damping)
            covariance = inverse(curvature(network, some, rng))
            yield network, covariance
            if rounds > 4 and log_posterior(network, some) - before < 0.5 + math.sqrt(size) / 50:
                break
            if rounds > 1:
                scales = likelier_scales(network, covariance, first_scales)
                network = replace(network, scales=scales)


def _terms(network: Network, counts: Counts) -> Iterator[Tensor]:
    """The log prior, and then the log likelihood of each minibatch, up to constants."""
    yield -(network.weights / network.scales).square().sum() / 2
    for x, successes, failures in zip(*(column.split(8 * BATCH) for column in counts), strict=True):
        g = network(x)
        yield successes @ log_ndtr(g) + failures @ log_ndtr(-g)


def log_posterior(network: Network, counts: Counts) -> float:
    return float(sum(_terms(network, counts)))


def curvature(network: Network, counts: Counts, rng: np.random.Generator) -> Tensor:
    """Gauss and Newton's estimate of how sharply the log posterior bends, from a sample."""
    points, bend = len(counts.x), torch.diag(network.scales**-2)
    chosen = rng.choice(points, min(points, max(BATCH, points // 32)), replace=False)
    for batch in torch.tensor(chosen, device=bend.device).split(BATCH):
        some = counts.take(batch)
        g, J = network.tangent(some.x)
        precision = best_sites(some, g, torch.zeros_like(g)).precision
        bend += (J.T * precision) @ J * points / len(chosen)
    return bend


def newton_step(
    network: Network, counts: Counts, bend: Tensor, damping: float
) -> tuple[Network, float]:
    """Levenberg and Marquardt's step: damp Newton's step until it leads uphill."""
    weights, slope, height = network.weights.clone().requires_grad_(), 0 * network.weights, 0.0
    with torch.enable_grad():
        for term in _terms(replace(network, weights=weights), counts):
            slope += torch.autograd.grad(term, weights)[0]
            height += term.item()
    for _ in range(20):
        L = torch.linalg.cholesky(bend + damping * torch.diag(network.scales**-2))
        move = torch.cholesky_solve(slope[:, None], L)[:, 0]
        trial = replace(network, weights=network.weights + move)
        if log_posterior(trial, counts) >= height:
            return trial, damping / 3
        damping = 4 * damping + 0.01
    return network, 1.0  # it is at the top, to within rounding


def likelier_scales(network: Network, covariance: Tensor, first_scales: Tensor) -> Tensor:
    """MacKay's rule: a prior's variance is Σw² over the number of weights that the data pin down.

    The weights that leave one input share a scale, which so shrinks if that input matters little.
    The first scale counts as one more weight. The later layers keep theirs.
    """
    first_layer = (2 * len(network.spans) + 1) * network.width
    pinned = 1 - covariance.diagonal() / network.scales**2
    w, pinned, guess = (
        t[:first_layer].view(-1, network.width) for t in (network.weights, pinned, first_scales)
    )
    variance = (w.square().sum(1, keepdim=True) + guess**2) / (pinned.sum(1, keepdim=True) + 1)
    return torch.cat([variance.sqrt().flatten(), first_scales[first_layer:]])


def inverse(matrix: Tensor) -> Tensor:
    return torch.cholesky_inverse(torch.linalg.cholesky(matrix))
