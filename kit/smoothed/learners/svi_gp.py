"""The stochastic variational Gaussian process as the paper trains it, to compare with `fit`.

This is stock GPyTorch: a squared-exponential kernel, up to 1,000 inducing points, and Adam moving
q, the kernel and the inducing points together, 100 points at a time. The paper runs 1,000 epochs.
"""

from collections.abc import Mapping
from copy import deepcopy

import gpytorch
import numpy as np
import torch
from torch import Tensor
from torch.distributions import Binomial
from torch.special import log_ndtr

from kit.smoothed.dataset import Dataset
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Watch

INDUCING = 1_000
BATCH = 100
LEARNING_RATE = 0.01


class BinomialProbit(gpytorch.likelihoods._OneDimensionalLikelihood):
    def forward(self, g: Tensor, runs: Tensor) -> Binomial:
        return Binomial(runs, logits=log_ndtr(g) - log_ndtr(-g), validate_args=False)


class PlainGP(gpytorch.models.ApproximateGP):
    def __init__(self, inducing: Tensor, q: gpytorch.Module) -> None:
        strategy = gpytorch.variational.VariationalStrategy(self, inducing, q, jitter_val=1e-4)
        strategy.variational_params_initialized.fill_(1)  # or q would draw on torch's global seed
        super().__init__(strategy)
        self.level = gpytorch.means.ConstantMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.to(inducing)

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.level(x), self.kernel(x))


class Snapshot:
    """A copy of the model at one moment of its training."""

    def __init__(self, data: Dataset, model: PlainGP) -> None:
        self.data, self.state = data, deepcopy(model.state_dict())

    @torch.no_grad()
    def latent(self, x: Array) -> tuple[Array, Array]:
        inducing = self.state["variational_strategy.inducing_points"].double()
        model = _untrained(inducing).eval()
        model.load_state_dict(self.state)
        beliefs = map(model, inducing.new_tensor(scaled(self.data, x)).split(1_000))
        mean, variance = torch.cat([torch.stack([g.mean, g.variance]) for g in beliefs], 1).cpu()
        return mean.numpy(), variance.numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        learned = (name for name in self.state if "constraint" not in name)
        return {name: self.state[name].cpu().numpy().copy() for name in learned}


@torch.enable_grad()
def train(
    data: Dataset, device: torch.device, rng: np.random.Generator, watch: Watch, *, epochs: int
) -> Snapshot:
    columns = scaled(data, data.points), data.successes, data.runs
    x, k, runs = (torch.tensor(c, dtype=torch.float32, device=device) for c in columns)
    model = _untrained(x[rng.permutation(len(x))[:INDUCING].tolist()])
    elbo = gpytorch.mlls.VariationalELBO(BinomialProbit().to(x), model, num_data=len(x))
    optimiser = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE)
    for _ in range(epochs):
        total = 0.0
        for batch in torch.tensor(rng.permutation(len(x)), device=device).split(BATCH):
            optimiser.zero_grad()
            per_point = elbo(model(x[batch]), k[batch], runs=runs[batch])
            (-per_point).backward()
            optimiser.step()
            total += per_point.item() * len(batch)
        watch(total, snapshot := Snapshot(data, model))
    return snapshot


def restore(data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device) -> Snapshot:
    state = {name: torch.tensor(array, device=device) for name, array in arrays.items()}
    model = _untrained(state["variational_strategy.inducing_points"])
    model.load_state_dict(model.state_dict() | state)
    return Snapshot(data, model)


def scaled(data: Dataset, x: Array) -> Array:
    """The points with each range mapped onto [−1, 1]."""
    low, high = np.transpose(list(data.ranges.values()))
    return (2 * x - low - high) / np.where(high > low, high - low, 1)


def _untrained(inducing: Tensor) -> PlainGP:
    q = gpytorch.variational.CholeskyVariationalDistribution(len(inducing))
    return PlainGP(inducing, q)
