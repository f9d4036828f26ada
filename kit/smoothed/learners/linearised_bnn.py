"""The linearised Bayesian neural network (Immer, Korzepa and Bauer, 2021), with its ELBO in Pyro.

The belief about the weights is a Gaussian q(w), with a full covariance. Training raises

    ELBO = Σᵢ E_q[log Binomial(kᵢ; nᵢ, Φ(g(θᵢ; w)))] − KL(q ‖ prior).

The weights that fit the data lie along thin, curved valleys, which no Gaussian can follow. So the
network is first given its most probable weights w₀ (`map_prefit.py`), and then linearised there:

    g(θ; w) ≈ g(θ; w₀) + J(θ) · (w − w₀)

That straightens the valleys, and makes g(θ) Gaussian under q, so nothing needs to be sampled.
An ensemble of networks is trained from different starts, and its disagreement joins the intervals.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyro
import torch
from pyro.distributions import Binomial, MultivariateNormal
from pyro.infer import TraceMeanField_ELBO
from torch import Tensor
from torch.special import log_ndtr

from kit import interrupts, progress
from kit.smoothed.dataset import Dataset
from kit.smoothed.learners.damping import NewtonDamping
from kit.smoothed.learners.likelihood import MAX_TOTAL_RUNS, Counts, quadrature
from kit.smoothed.learners.map_prefit import prefit
from kit.smoothed.learners.neural_network import Perceptron, initial_network, scaled_inputs
from kit.smoothed.learners.overdispersion import estimate_overdispersion, overdispersed
from kit.smoothed.learners.tensors import inverse, range_table, to_arrays, to_tensor, to_tensors
from kit.smoothed.ranges import Array

INPUT_SCALES = 0.6, 1.2, 2.4  # of each network's first prior, from smooth to detailed
MIN_WIDTH, MAX_WIDTH = 12, 20  # one more unit for each parameter, while Newton's method stays cheap
BATCH = 4_096  # points at a time, which bounds the memory that their Jacobian takes
OVERDISPERSION_POINTS = 64 * BATCH  # as many as take a few seconds
MAX_STEPS = 40  # a safeguard: a few steps are usual
MIN_GAIN, MIN_GAIN_PER_POINT = 0.05, 1e-5  # nats: a step must promise both to be worth its time
MIN_VARIANCE = 1e-14  # of g, whose square root must have a slope

PYRO_IN_USE = threading.Lock()  # Pyro has one stack of handlers for all threads


@dataclass(frozen=True, eq=False)
class WeightPosterior:
    """q(w) = Normal(mean, covariance), over the weights of the linearised network."""

    network: Perceptron
    mean: Tensor
    covariance: Tensor

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of g at each point."""
        g, J = self.network.linearise(x)
        variance = (J @ self.covariance * J).sum(1).clamp(min=MIN_VARIANCE)
        return g + J @ (self.mean - self.network.weights), variance


def model(q: WeightPosterior, counts: Counts, batch: Tensor) -> None:
    """Weights come from the prior, and each point's successes from a binomial.

    Under q each g(θᵢ) is Gaussian, so the average over the weights is a sum over a few quadrature
    nodes. It stands in for the sampled weights, as in Pyro's own variational Gaussian processes.
    """
    prior = MultivariateNormal(torch.zeros_like(q.mean), scale_tril=q.network.scales.diag())
    pyro.sample("weights", prior)
    some = counts.take(batch)
    g, weights = quadrature(*q.moments(some.x))
    logits = log_ndtr(g) - log_ndtr(-g)
    likelihood = Binomial(some.runs[:, None], logits=logits, validate_args=False)
    with (
        pyro.plate("nodes", len(weights), device=g.device),
        pyro.plate("points", len(counts.x), subsample=batch, device=g.device),
        pyro.poutine.scale(scale=weights),
    ):
        pyro.sample("successes", likelihood, obs=some.successes[:, None])


def guide(q: WeightPosterior, counts: Counts, batch: Tensor) -> None:
    """Weights come from q."""
    L = torch.linalg.cholesky(q.covariance)
    pyro.sample("weights", MultivariateNormal(q.mean, scale_tril=L))


def elbo(q: WeightPosterior, counts: Counts, batch: Tensor) -> Tensor:
    """Pyro's estimate of the ELBO from one minibatch. It leaves torch's and Pyro's state alone."""
    cards = [batch.device] if batch.is_cuda else []
    with interrupts.deferred(), PYRO_IN_USE, torch.random.fork_rng(cards), pyro.poutine.block():
        return -TraceMeanField_ELBO().differentiable_loss(model, guide, q, counts, batch)


class ElboGradient(NamedTuple):
    """The ELBO at q, and its slopes in q's mean and covariance."""

    q: WeightPosterior
    elbo: float
    in_mean: Tensor
    in_covariance: Tensor


@torch.enable_grad()
def elbo_gradient(q: WeightPosterior, counts: Counts) -> ElboGradient:
    """One pass over the data, which averages the estimates from all the minibatches."""
    mean, covariance = q.mean.clone().requires_grad_(), q.covariance.clone().requires_grad_()
    variable = WeightPosterior(q.network, mean, covariance)
    total = 0.0
    in_mean, in_covariance = torch.zeros_like(mean), torch.zeros_like(covariance)
    batches = torch.arange(len(counts.x), device=mean.device).split(BATCH)
    for batch in progress.bar(batches, unit="minibatches"):
        part = elbo(variable, counts, batch) * len(batch) / len(counts.x)
        slopes = torch.autograd.grad(part, (mean, covariance))
        total += part.item()
        in_mean += slopes[0]
        in_covariance += (slopes[1] + slopes[1].T) / 2
    return ElboGradient(q, total, in_mean, in_covariance)


def natural_gradient_step(
    start: ElboGradient, counts: Counts, damping: float
) -> tuple[float, ElboGradient]:
    """The ELBO and its gradient after a natural-gradient step (Khan and Lin, 2017).

    The step is Newton's, with the curvature averaged over q, and has the rate 1 / damping:

        precision ← precision − 2 · rate · ∂ELBO/∂covariance
        mean      ← mean + rate · precision⁻¹ · ∂ELBO/∂mean
    """
    q = start.q
    covariance = inverse(inverse(q.covariance) - 2 * start.in_covariance / damping)
    mean = q.mean + covariance @ start.in_mean / damping
    end = elbo_gradient(WeightPosterior(q.network, mean, covariance), counts)
    return end.elbo, end


def maximise_elbo(q: WeightPosterior, counts: Counts) -> Iterator[tuple[float, WeightPosterior]]:
    """The ELBO and q, at the start and after each step, until the ELBO has little left to gain."""
    min_gain = max(MIN_GAIN, MIN_GAIN_PER_POINT * len(counts.x))
    here = elbo_gradient(q, counts)
    yield here.elbo, here.q
    # The rate is 1 unless that overshoots. A greater one could make the precision negative.
    newton = NewtonDamping(damping=1.0, fall=1.5, rise=3, least=1.0)
    for _ in range(MAX_STEPS):
        S = here.q.covariance
        relative = S @ here.in_covariance
        gain = float(here.in_mean @ S @ here.in_mean / 2 + (relative * relative.T).sum())
        trial = partial(natural_gradient_step, here, counts)
        better = newton.step(trial, here.elbo, limit=gain / min_gain)  # it promises gain / damping
        if better is None:
            return
        here = better
        yield here.elbo, here.q


def train_network(
    start: Perceptron, counts: Counts, rng: np.random.Generator
) -> Iterator[tuple[float, WeightPosterior]]:
    """One network's training, as a series of ELBOs and posteriors. The points must be shuffled."""
    batch = torch.arange(len(counts.x), device=counts.x.device)[-BATCH:]
    for network, covariance in prefit(start, counts, rng):
        q = WeightPosterior(network, network.weights, covariance)
        yield float(elbo(q, counts, batch)), q
    yield from maximise_elbo(q, counts)


@dataclass(frozen=True, eq=False)
class NetworkEnsemble:
    """The Gaussian with the mean and variance of an equal mixture of the members' posteriors."""

    members: tuple[WeightPosterior, ...]
    overdispersion: float = 0.0

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of g at each point."""
        means, variances = [], []
        for xs in x.split(BATCH):
            m, v = torch.stack([torch.stack(q.moments(xs)) for q in self.members], 1)
            means.append(m.mean(0))
            variances.append((v + (m - means[-1]).square()).mean(0))
        return torch.cat(means), torch.cat(variances)

    def latent(self, x: Array) -> tuple[Array, Array]:
        """The mean and variance of g at each row of `x`, with any overdispersion."""
        points = self.members[0].mean.new_tensor(x)
        return overdispersed(*self.moments(points), self.overdispersion)

    def arrays(self) -> dict[str, np.ndarray]:
        """What a saved file holds, under the names that the format gives it."""
        first = self.members[0].network
        return {"width": np.array(first.width)} | to_arrays(
            spans=first.ranges,
            prefit=torch.stack([q.network.weights for q in self.members]),
            scales=torch.stack([q.network.scales for q in self.members]),
            mean=torch.stack([q.mean for q in self.members]),
            covariance=torch.stack([q.covariance for q in self.members]),
            roughness=first.ranges.new_tensor(self.overdispersion),
        )


@torch.inference_mode(False)  # training needs gradients, whatever mode the caller is in
def train(
    data: Dataset,
    device: torch.device,
    rng: np.random.Generator,
    watch: Callable[[float, NetworkEnsemble], None],
) -> NetworkEnsemble:
    """Fit the data on the device, and report the mean ELBO and the posterior on the way."""
    order = rng.permutation(len(data))
    kept = data.runs.clip(max=MAX_TOTAL_RUNS // len(data)) / data.runs
    columns = data.points, data.successes * kept, (data.runs - data.successes) * kept
    counts = Counts(*(to_tensor(column[order], device) for column in columns))
    ranges = range_table(data, device)
    width = min(MIN_WIDTH + len(data.names) - 1, MAX_WIDTH)
    networks = [initial_network(ranges, counts.x, width, scale, rng) for scale in INPUT_SCALES]

    # The networks advance together, and one that has finished keeps its last report.
    latest: dict[int, tuple[float, WeightPosterior]] = {}
    for reports in zip_longest(*(train_network(network, counts, rng) for network in networks)):
        latest |= {i: report for i, report in enumerate(reports) if report}
        elbos, members = zip(*latest.values(), strict=True)
        ensemble = NetworkEnsemble(members)
        watch(sum(elbos) / len(elbos), ensemble)

    some = counts.take(slice(OVERDISPERSION_POINTS))
    mean, _ = ensemble.moments(some.x)
    overdispersion = estimate_overdispersion(some, mean, scaled_inputs(some.x, ranges))
    return replace(ensemble, overdispersion=overdispersion)


def restore(
    data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device
) -> NetworkEnsemble:
    """The posterior whose `arrays()` these are."""
    saved = to_tensors(arrays, device)
    columns = saved["prefit"], saved["scales"], saved["mean"], saved["covariance"]
    members = []
    for weights, scales, mean, covariance in zip(*columns, strict=True):
        network = Perceptron(saved["spans"], int(saved["width"]), weights, scales)
        members.append(WeightPosterior(network, mean, covariance))
    return NetworkEnsemble(tuple(members), float(saved["roughness"]))
