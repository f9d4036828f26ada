"""The variational Bayesian neural network, on Pyro.

The belief about the weights is a Gaussian q(w), with a full covariance. Training raises

    ELBO = Σᵢ E_q[log Binomial(kᵢ; nᵢ, Φ(g(θᵢ; w)))] − KL(q ‖ prior).

The weights that fit the data lie along thin, curved valleys, which no Gaussian can follow. So the
network is first fitted in the ordinary way, and then replaced by its tangent at those weights w₀
(Immer, Korzepa and Bauer, 2021):

    g(θ; w) ≈ g(θ; w₀) + J(θ) · (w − w₀)

That straightens the valleys, and makes g(θ) Gaussian under q, so nothing needs to be sampled.
Several networks are trained from different starts, and their disagreement joins the intervals.
"""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import pyro
import torch
from pyro.distributions import Binomial, MultivariateNormal
from pyro.infer import TraceMeanField_ELBO
from torch import Tensor
from torch.special import log_ndtr

from kit import interrupts, progress
from kit.smoothed.dataset import Dataset
from kit.smoothed.learners.kernel import spans
from kit.smoothed.learners.neural_network import Network, draw, positions
from kit.smoothed.learners.overdispersion import roughness
from kit.smoothed.learners.prefit import inverse, prefit
from kit.smoothed.learners.variational import NODES, WEIGHTS, Counts, roughened
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Watch

SHARPNESS = (0.6, 1.2, 2.4)  # of each network's first prior
BATCH = 4096
MAX_STEPS = 40
MAX_RUNS = 1e9  # in all: past this, rounding errors would outgrow the posterior's variance

_pyro_in_use = threading.Lock()  # Pyro has one stack of handlers for all threads


@dataclass(frozen=True, eq=False)
class WeightPosterior:
    """q(w) = Normal(mean, covariance), over the weights of the network's tangent."""

    network: Network
    mean: Tensor
    covariance: Tensor

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of g at each point."""
        g, J = self.network.tangent(x)
        variance = (J @ self.covariance * J).sum(1).clamp(min=1e-14)
        return g + J @ (self.mean - self.network.weights), variance


def model(q: WeightPosterior, counts: Counts, batch: Tensor) -> None:
    """Weights come from the prior, and each point's successes from a binomial.

    Under q each g(θᵢ) is Gaussian, so the average over the weights is a sum over a few nodes. It
    stands in for the sampled weights, as in Pyro's own variational Gaussian processes.
    """
    prior = MultivariateNormal(torch.zeros_like(q.mean), scale_tril=q.network.scales.diag())
    pyro.sample("weights", prior)
    x, successes, failures = counts.take(batch)
    mean, variance = q.moments(x)
    g = mean + variance.sqrt() * x.new_tensor(NODES[:, None])
    logits = log_ndtr(g) - log_ndtr(-g)
    likelihood = Binomial(successes + failures, logits=logits, validate_args=False)
    with (
        pyro.plate("points", len(counts.x), subsample=batch, device=x.device),
        pyro.plate("nodes", len(NODES), device=x.device),
        pyro.poutine.scale(scale=x.new_tensor(WEIGHTS[:, None] / WEIGHTS.sum())),
    ):
        pyro.sample("successes", likelihood, obs=successes)


def guide(q: WeightPosterior, counts: Counts, batch: Tensor) -> None:
    L = torch.linalg.cholesky(q.covariance)
    pyro.sample("weights", MultivariateNormal(q.mean, scale_tril=L))


def elbo(q: WeightPosterior, counts: Counts, batch: Tensor) -> Tensor:
    """Pyro's estimate of the ELBO from one minibatch."""
    cards = [batch.device] if batch.is_cuda else []
    with interrupts.deferred(), _pyro_in_use, torch.random.fork_rng(cards), pyro.poutine.block():
        return -TraceMeanField_ELBO().differentiable_loss(model, guide, q, counts, batch)


@torch.enable_grad()
def sweep(q: WeightPosterior, counts: Counts) -> tuple[float, Tensor, Tensor]:
    """The ELBO, and its slopes in q's mean and covariance, averaged over all the minibatches."""
    mean, covariance = (t.clone().requires_grad_() for t in (q.mean, q.covariance))
    q, total, points = WeightPosterior(q.network, mean, covariance), 0.0, len(counts.x)
    by_mean, by_covariance = torch.zeros_like(mean), torch.zeros_like(covariance)
    batches = torch.arange(points, device=mean.device).split(BATCH)
    for batch in progress.bar(batches, unit="minibatches"):
        share = elbo(q, counts, batch) * len(batch) / points
        slopes = torch.autograd.grad(share, (mean, covariance))
        total += share.item()
        by_mean += slopes[0]
        by_covariance += (slopes[1] + slopes[1].T) / 2
    return total, by_mean, by_covariance


def ascend(q: WeightPosterior, counts: Counts) -> Iterator[tuple[float, WeightPosterior]]:
    """Take natural-gradient steps (Khan and Lin, 2017), until the ELBO has little left to gain.

        precision ← precision − 2 · rate · ∂ELBO/∂covariance
        mean      ← mean + rate · precision⁻¹ · ∂ELBO/∂mean

    The rate is 1 unless that overshoots.
    """
    rate, little = 1.0, 0.05 * max(1, len(counts.x) / 5_000)
    value, by_mean, by_covariance = sweep(q, counts)
    yield value, q
    for _ in range(MAX_STEPS):
        stretch = q.covariance @ by_covariance
        expected_gain = by_mean @ q.covariance @ by_mean / 2 + (stretch * stretch.T).sum()
        if rate * expected_gain < little:
            return
        covariance = inverse(inverse(q.covariance) - 2 * rate * by_covariance)
        trial = WeightPosterior(q.network, q.mean + rate * covariance @ by_mean, covariance)
        if (result := sweep(trial, counts))[0] < value:
            rate /= 3
        else:
            q, (value, by_mean, by_covariance), rate = trial, result, min(1.5 * rate, 1)
            yield value, q


def learn(
    start: Network, counts: Counts, rng: np.random.Generator
) -> Iterator[tuple[float, WeightPosterior]]:
    """One network's training, as a series of ELBOs and beliefs. The points are in random order."""
    batch = torch.arange(len(counts.x), device=counts.x.device)[-BATCH:]
    for network, covariance in prefit(start, counts, rng):
        q = WeightPosterior(network, network.weights, covariance)
        yield float(elbo(q, counts, batch)), q
    yield from ascend(q, counts)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The Gaussian with the mean and variance of an equal mixture of the beliefs."""

    beliefs: tuple[WeightPosterior, ...]
    roughness: float = 0.0

    def moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        means, variances = [], []
        for xs in x.split(BATCH):
            m, v = torch.stack([torch.stack(q.moments(xs)) for q in self.beliefs], 1)
            means.append(m.mean(0))
            variances.append((v + (m - means[-1]).square()).mean(0))
        return torch.cat(means), torch.cat(variances)

    def latent(self, x: Array) -> tuple[Array, Array]:
        return roughened(*self.moments(self.beliefs[0].mean.new_tensor(x)), self.roughness)

    def arrays(self) -> dict[str, np.ndarray]:
        rows = [(q.network.weights, q.network.scales, q.mean, q.covariance) for q in self.beliefs]
        stacks = (torch.stack(column).cpu().numpy() for column in zip(*rows, strict=True))
        numbers = {"width": self.beliefs[0].network.width, "roughness": self.roughness}
        arrays = dict(zip(("prefit", "scales", "mean", "covariance"), stacks, strict=True))
        arrays["spans"] = self.beliefs[0].network.spans.cpu().numpy()
        return arrays | {name: np.array(number) for name, number in numbers.items()}


@torch.inference_mode(False)
def train(data: Dataset, device: torch.device, rng: np.random.Generator, watch: Watch) -> Ensemble:
    def tensor(values: object) -> Tensor:
        return torch.tensor(values, dtype=torch.float64, device=device)

    order, runs = rng.permutation(len(data)), data.runs.clip(max=MAX_RUNS // len(data))
    successes = data.successes * (runs / data.runs)
    failures = (data.runs - data.successes) * (runs / data.runs)
    counts = Counts(*(tensor(column[order]) for column in (data.points, successes, failures)))
    box, width = tensor(spans(data)), min(11 + len(data.names), 20)
    networks = [draw(box, counts.x, width, sharpness, rng) for sharpness in SHARPNESS]
    for value, ensemble in in_step([learn(network, counts, rng) for network in networks]):
        watch(value, ensemble)
    some = counts.take(slice(64 * BATCH))  # as many as take a few seconds
    mean, _ = ensemble.moments(some.x)
    return replace(ensemble, roughness=roughness(some, mean, positions(some.x, box)))


def in_step(
    trainings: list[Iterator[tuple[float, WeightPosterior]]],
) -> Iterator[tuple[float, Ensemble]]:
    """Advance the trainings together until all have ended, giving their mean ELBO."""
    latest: dict[int, tuple[float, WeightPosterior]] = {}
    for steps in zip_longest(*trainings):
        latest |= {i: step for i, step in enumerate(steps) if step}
        values, beliefs = zip(*latest.values(), strict=True)
        yield sum(values) / len(values), Ensemble(beliefs)


def restore(data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device) -> Ensemble:
    saved = {k: torch.tensor(v, dtype=torch.float64, device=device) for k, v in arrays.items()}
    box, width = saved["spans"], int(saved["width"])
    rows = zip(*(saved[name] for name in ("prefit", "scales", "mean", "covariance")), strict=True)
    beliefs = (WeightPosterior(Network(box, width, w, scales), *q) for w, scales, *q in rows)
    return Ensemble(tuple(beliefs), float(saved["roughness"]))
