"""The MAP pre-fit: a network's most probable weights, and the Laplace approximation around them.

Variational training starts from these. The network has only some hundreds of weights, so the
Levenberg-Marquardt method, with the Gauss-Newton matrix for the Hessian, is within reach. The prior
adapts meanwhile, by automatic relevance determination in MacKay's evidence framework (1992).
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from kit.smoothed.learners.damping import NewtonDamping, stage_sizes
from kit.smoothed.learners.likelihood import Counts, variational_sites
from kit.smoothed.learners.neural_network import Perceptron
from kit.smoothed.learners.tensors import inverse, solve_factored

FIRST_STAGE = 8_000  # points. Up to twice as many are too few to gain from a smaller stage first.
STEPS_IN_A_ROUND = 5
WARM_UP = 4  # rounds that never end a stage, since the heavily damped first steps gain little
MIN_ROUNDS, MAX_ROUNDS = 3, 30  # a stage's limit lies between these, and is lower with more points
EXTRA_ROUNDS = 1_000_000  # divided by a stage's points: the rounds that it may add to MIN_ROUNDS
MAX_DAMPING = 1e15  # if even this step leads downhill, the weights are at the top but for rounding
JACOBIAN_BATCH, LIKELIHOOD_BATCH = 2_048, 16_384  # points at a time, which bounds the memory
HESSIAN_THINNING = 32  # the Hessian is estimated from one point in so many, or from a whole batch


def prefit(
    network: Perceptron, counts: Counts, rng: np.random.Generator
) -> Iterator[tuple[Perceptron, Tensor]]:
    """Climb the log posterior until a round of steps gains little. Adapt the prior between rounds.

    Each round yields the network, and the Laplace approximation to its weights' covariance. A large
    data set, which must be in random order, is approached through ever larger parts of it.
    """
    first_scales = network.scales
    # The damping is in units of the prior's precision. Random weights call for short steps.
    newton = NewtonDamping(damping=100.0, fall=3, rise=4, restart=0.01)
    rounds = 0
    for size in stage_sizes(len(counts.x), first=FIRST_STAGE, one_stage=2 * FIRST_STAGE):
        some = counts.take(slice(size))
        worthwhile = 0.5 + math.sqrt(size) / 50  # nats: half of one, and more as rounds get dearer
        for _ in range(min(MIN_ROUNDS + EXTRA_ROUNDS // size, MAX_ROUNDS)):
            rounds += 1
            before = log_posterior(network, some)
            for _ in range(STEPS_IN_A_ROUND):
                network = levenberg_marquardt_step(network, some, newton, rng)
            covariance = inverse(gauss_newton_matrix(network, some, rng))
            yield network, covariance
            if rounds > WARM_UP and log_posterior(network, some) - before < worthwhile:
                break
            if rounds > 1:  # after one round, the weights still say little about the inputs
                network = with_adapted_prior(network, covariance, first_scales)


def log_posterior(network: Perceptron, counts: Counts) -> float:
    """Up to a constant."""
    return float(sum(_log_posterior_terms(network, counts)))


def _log_posterior_terms(network: Perceptron, counts: Counts) -> Iterator[Tensor]:
    """The log prior, and then the log likelihood of each minibatch."""
    yield -(network.weights / network.scales).square().sum() / 2
    for start in range(0, len(counts.x), LIKELIHOOD_BATCH):
        some = counts.take(slice(start, start + LIKELIHOOD_BATCH))
        yield some.log_likelihood(network(some.x))


def gauss_newton_matrix(network: Perceptron, counts: Counts, rng: np.random.Generator) -> Tensor:
    """The prior's precision plus JᵀΛJ, which stands in for minus the log posterior's Hessian.

    J is the network's Jacobian and Λ the likelihood's curvature in g, at a sample of the points.
    """
    points = len(counts.x)
    size = min(points, max(JACOBIAN_BATCH, points // HESSIAN_THINNING))
    chosen = torch.tensor(rng.choice(points, size, replace=False), device=counts.x.device)
    matrix = torch.diag(network.scales**-2)
    for batch in chosen.split(JACOBIAN_BATCH):
        some = counts.take(batch)
        g, J = network.linearise(some.x)
        curvature = variational_sites(some, g, torch.zeros_like(g)).precision
        matrix += (J.T * curvature) @ J * points / size
    return matrix


def levenberg_marquardt_step(
    network: Perceptron, counts: Counts, newton: NewtonDamping, rng: np.random.Generator
) -> Perceptron:
    """The network after one step uphill, or as it was if it is at the top."""
    matrix = gauss_newton_matrix(network, counts, rng)
    weights = network.weights.clone().requires_grad_()
    current = 0.0
    slope = torch.zeros_like(weights)
    with torch.enable_grad():
        for term in _log_posterior_terms(replace(network, weights=weights), counts):
            current += term.item()
            slope += torch.autograd.grad(term, weights)[0]

    def trial(damping: float) -> tuple[float, Perceptron]:
        L = torch.linalg.cholesky(matrix + damping * torch.diag(network.scales**-2))
        moved = replace(network, weights=network.weights + solve_factored(L, slope))
        return log_posterior(moved, counts), moved

    return newton.step(trial, current, MAX_DAMPING) or network


def with_adapted_prior(network: Perceptron, covariance: Tensor, first_scales: Tensor) -> Perceptron:
    """MacKay's update: a prior's variance is Σw² over the number of well-determined weights.

    The weights that leave one input share a scale, which so shrinks if that input matters little.
    The first scale counts as one more weight. The later layers keep theirs.
    """
    weights, _, _ = network.layers(network.weights)
    determined, _, _ = network.layers(1 - covariance.diagonal() / network.scales**2)
    first, _, _ = network.layers(first_scales)
    squares = weights.square().sum(1, keepdim=True) + first**2
    variances = squares / (determined.sum(1, keepdim=True) + 1)
    scales = torch.cat([variances.sqrt().flatten(), first_scales[first.numel() :]])
    return replace(network, scales=scales)
