"""SVI-GP: a Gaussian process fitted by stochastic variational inference, in GPyTorch.

This is the first learner of Bortolussi, Cairoli, Carbone and Pulcini, Stochastic Variational
Smoothed Model Checking, after Hensman, Matthews and Ghahramani (2015). The belief about g is a
Gaussian q(u) over its values u at some inducing points. Each step of training follows the slope of

    ELBO ≈ N/B · Σᵢ E_q[log Binomial(kᵢ; nᵢ, Φ(g(θᵢ)))] − KL(q ‖ prior),

where the sum is over a minibatch of B of the N points. GPyTorch does all of the computing: the
kernel, the belief at any point (`VariationalStrategy`) and the objective (`VariationalELBO`).

A *recipe* holds the choices that this leaves open. `fit(method="svi-gp")` follows `TunedRecipe`,
and `plain_recipe` follows `PlainRecipe`, which has the paper's own settings.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, means, variational
from gpytorch.constraints import Positive
from gpytorch.distributions import MultivariateNormal
from gpytorch.priors import LogNormalPrior
from torch import Tensor
from torch.distributions import Binomial
from torch.optim.lr_scheduler import LambdaLR
from torch.special import log_ndtr

from kit import interrupts
from kit.smoothed.dataset import Dataset
from kit.smoothed.learners.overdispersion import MISFIT, estimate_overdispersion
from kit.smoothed.learners.svi_minibatches import Scaling, Schedule, shuffled_counts
from kit.smoothed.learners.tensors import to_tensor
from kit.smoothed.ranges import Array

STEPS, PASSES = 200, 2  # at least: one pass learns the kernel, and another averages out the noise
PATIENT_STEPS = 800  # for a second try: a cliff needs a length scale that is far from the first
PREDICTED_AT_ONCE = 1_000  # points, which bounds the memory that a prediction takes


class BinomialProbit(gpytorch.likelihoods._OneDimensionalLikelihood):
    """The successes are Binomial(runs, Φ(g)). Log odds stay accurate far out in the tails."""

    def forward(self, g: Tensor, runs: Tensor) -> Binomial:
        return Binomial(runs, logits=log_ndtr(g) - log_ndtr(-g), validate_args=False)


class InducingPointGP(gpytorch.models.ApproximateGP):
    """Call it on parameter values, a row for each point, to get the belief about g there.

    It scales them first, so its kernel and its inducing points live in [−1, 1]. The `jitter` is a
    small variance that is added at every point, to keep the covariances positive definite.
    """

    def __init__(
        self,
        scaling: Scaling,
        inducing: Tensor,
        q: gpytorch.Module,
        level: means.Mean,
        kernel: kernels.Kernel,
        jitter: float,
    ) -> None:
        strategy = variational.VariationalStrategy(self, inducing, q, jitter_val=jitter)
        strategy.variational_params_initialized.fill_(1)  # or q would draw on torch's global seed
        super().__init__(strategy)
        self.scaling = scaling
        self.level = level
        self.kernel = kernel
        self.overdispersion = 0.0  # it is measured after training: see overdispersion.py
        self.to(inducing)

    def forward(self, x: Tensor) -> MultivariateNormal:
        """The prior, at points that have been scaled."""
        return MultivariateNormal(self.level(x), self.kernel(x))

    def __call__(self, points: Tensor, **options: Any) -> MultivariateNormal:
        x = self.scaling(points).to(self.variational_strategy.inducing_points)
        g = super().__call__(x, **options)
        if self.overdispersion:
            return (g * math.sqrt(1 + self.overdispersion)).add_jitter(self.overdispersion)
        return g


class PlainRecipe:
    """An inducing point for every data point, and Adam moving them, q and the kernel together."""

    MAX_INDUCING = 1_000
    BATCH_SIZE = 100
    LEARNING_RATE = 0.01
    DTYPE = torch.float32

    def inducing_points(self, x: Tensor) -> Tensor:
        return x[: self.MAX_INDUCING]

    def model(self, scaling: Scaling, inducing: Tensor) -> InducingPointGP:
        q = variational.CholeskyVariationalDistribution(len(inducing))
        kernel = kernels.ScaleKernel(kernels.RBFKernel())
        return InducingPointGP(scaling, inducing, q, means.ConstantMean(), kernel, jitter=1e-4)

    def optimisers(self, model: InducingPointGP, schedule: Schedule) -> list[LambdaLR]:
        adam = torch.optim.Adam(model.parameters(), lr=self.LEARNING_RATE)
        return [LambdaLR(adam, lambda step: 1)]


class TunedRecipe:
    """A few well-spread inducing points, natural gradients for q, and Adam for the kernel."""

    BATCH_SIZE = None  # it grows with the data
    INDUCING_PER_PARAMETER, MAX_INDUCING = 64, 256  # a step's time is quadratic in these
    CANDIDATES = 10_000  # the data points from which the inducing points are chosen
    NATURAL_RATE, KERNEL_RATE = 0.3, 0.2
    DTYPE = torch.float64

    def inducing_points(self, x: Tensor) -> Tensor:
        """Farthest-point sampling: each one is as far as possible from those before it."""
        candidates = x[: self.CANDIDATES].cpu().numpy()
        count = min(self.INDUCING_PER_PARAMETER * x.shape[1], self.MAX_INDUCING)
        distances = np.full(len(candidates), np.inf)
        chosen: list[int] = []
        while len(chosen) < count and distances.max() > 0:
            # Rounding makes a tie on a grid fall the same way on every device.
            chosen.append(int(distances.astype(np.float32).argmax()))
            to_latest = np.linalg.norm(candidates - candidates[chosen[-1]], axis=1)
            distances = np.minimum(distances, to_latest)
        return x[chosen]

    def model(self, scaling: Scaling, inducing: Tensor) -> InducingPointGP:
        """A Matérn 5/2 kernel, whose intervals cover better than those of the smoother RBF.

        Its scales are learned as logarithms, so that Adam can cross decades in a few steps. Their
        priors matter when the data say little.
        """
        dimensions = inducing.shape[1]
        typical_length = math.sqrt(dimensions)  # distances grow with the dimension
        matern = kernels.MaternKernel(
            nu=2.5,
            ard_num_dims=dimensions,
            lengthscale_constraint=Positive(torch.exp, torch.log),
            lengthscale_prior=LogNormalPrior(math.log(typical_length), 1.5),
        )
        matern.lengthscale = dimensions / 2  # on one parameter, a longer start smooths out detail
        kernel = kernels.ScaleKernel(
            matern,
            outputscale_constraint=Positive(torch.exp, torch.log),
            outputscale_prior=LogNormalPrior(1.0, 1.0),  # its mode is 1
        )
        q = variational.NaturalVariationalDistribution(len(inducing))
        model = InducingPointGP(scaling, inducing, q, means.ZeroMean(), kernel, jitter=1e-8)
        model.variational_strategy.inducing_points.requires_grad_(False)
        return model

    def optimisers(self, model: InducingPointGP, schedule: Schedule) -> list[LambdaLR]:
        """The kernel's rate falls to 0. After that, q's rate falls as 1/t.

        A natural-gradient step moves q part of the way to what its minibatch alone suggests, so a
        rate of 1/t makes q the average over all those minibatches, and their noise cancels. That
        takes the last quarter of the steps, or a whole epoch if one can be spared.
        """
        averaged = max(schedule.steps // 4, min(schedule.batches, schedule.steps // 2))
        tuned = schedule.steps - averaged
        natural = gpytorch.optim.NGD(
            model.variational_parameters(), schedule.points, lr=self.NATURAL_RATE
        )
        # The first slopes are by far the steepest, so Adam is told to forget them soon.
        adam = torch.optim.Adam(
            model.kernel.parameters(), lr=self.KERNEL_RATE, betas=(0.9, 0.9), fused=True
        )
        return [
            LambdaLR(natural, lambda step: 1 / (1 + self.NATURAL_RATE * max(step - tuned, 0))),
            LambdaLR(adam, lambda step: max(1 - step / tuned, 0)),
        ]


Recipe = PlainRecipe | TunedRecipe
PLAIN, TUNED = PlainRecipe(), TunedRecipe()


@dataclass(frozen=True, eq=False)
class InducingPointPosterior:
    """A copy of the model's `parameters` at one moment of its training, by GPyTorch's names."""

    recipe: Recipe
    scaling: Scaling
    parameters: Mapping[str, np.ndarray]
    device: torch.device
    overdispersion: float = 0.0

    @torch.inference_mode(False)
    def to_gpytorch(self) -> InducingPointGP:
        """A new model with these parameters, in double precision and ready to predict."""
        inducing = self.parameters["variational_strategy.inducing_points"]
        if len(inducing) > self.recipe.MAX_INDUCING:  # q would take memory for their square
            raise ValueError("it has too many inducing points")
        start = to_tensor(inducing, self.device)
        model = _build(self.recipe, self.scaling, start)
        for name, parameter in model.named_parameters():
            parameter.data = start.new_tensor(self.parameters[name]).reshape(parameter.shape)
        model.overdispersion = self.overdispersion
        return model.eval()

    @cached_property
    def _model(self) -> InducingPointGP:
        return self.to_gpytorch()

    @torch.no_grad()
    def latent(self, x: Array) -> tuple[Array, Array]:
        mean, variance = torch.empty(2, len(x), dtype=torch.float64, device=self.device)
        for start in range(0, len(x), PREDICTED_AT_ONCE):
            rows = slice(start, start + PREDICTED_AT_ONCE)
            with interrupts.deferred():
                g = self._model(mean.new_tensor(x[rows]))
                mean[rows], variance[rows] = g.mean, g.variance
        return mean.cpu().numpy(), variance.cpu().numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        if self.recipe is PLAIN:  # its scaling follows from the ranges
            return dict(self.parameters)
        extras = {"scaling": self.scaling.table, "overdispersion": np.array(self.overdispersion)}
        return {**self.parameters, **extras}


@torch.inference_mode(False)
@torch.enable_grad()
def train(
    data: Dataset,
    device: torch.device,
    rng: np.random.Generator,
    watch: Callable[[float, InducingPointPosterior], None],
    *,
    epochs: int | None = None,
    batch_size: int | None = None,
    recipe: Recipe = TUNED,
) -> InducingPointPosterior:
    """Raise the ELBO a minibatch at a time, and report its mean after each epoch."""
    scaling = Scaling.linear(data) if recipe is PLAIN else Scaling.partly_logarithmic(data)
    batch_size = batch_size or recipe.BATCH_SIZE
    schedule = Schedule.plan(len(data), epochs, batch_size, steps=STEPS, passes=PASSES)
    counts = shuffled_counts(data, device, rng)
    inducing = recipe.inducing_points(scaling(counts.x)).to(recipe.DTYPE)

    model = _build(recipe, scaling, inducing)
    elbo = gpytorch.mlls.VariationalELBO(BinomialProbit().to(inducing), model, num_data=len(data))
    schedulers = recipe.optimisers(model, schedule)
    for _ in range(schedule.epochs):
        total = 0.0
        for rows in schedule.minibatches(rng, device):
            batch = counts.take(rows)
            with interrupts.deferred():  # GPyTorch switches its global settings as it goes
                model.zero_grad()
                per_point = elbo(model(batch.x), batch.successes, runs=batch.runs)
                (-per_point).backward()
                for scheduler in schedulers:
                    scheduler.optimizer.step()
                    scheduler.step()
            total += per_point.item() * len(rows)
        parameters = {name: p.numpy(force=True).copy() for name, p in model.named_parameters()}
        posterior = InducingPointPosterior(recipe, scaling, parameters, device)
        watch(total, posterior)
    if recipe is PLAIN:
        return posterior

    mean, _ = posterior.latent(counts.x.cpu().numpy())
    unexplained = estimate_overdispersion(counts, counts.x.new_tensor(mean), scaling(counts.x))
    longer = Schedule.plan(len(data), epochs, batch_size, steps=PATIENT_STEPS, passes=PASSES)
    if unexplained > MISFIT and longer.epochs > schedule.epochs:
        return train(data, device, rng, watch, epochs=longer.epochs, batch_size=batch_size)
    return replace(posterior, overdispersion=unexplained)


def restore(
    data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device, recipe: Recipe = TUNED
) -> InducingPointPosterior:
    if recipe is PLAIN:
        return InducingPointPosterior(recipe, Scaling.linear(data), arrays, device)
    if not arrays["overdispersion"] >= 0:
        raise ValueError("its overdispersion is not a variance")
    scaling = Scaling(arrays["scaling"].reshape(len(data.names), -1))
    return InducingPointPosterior(recipe, scaling, arrays, device, float(arrays["overdispersion"]))


def _build(recipe: Recipe, scaling: Scaling, inducing: Tensor) -> InducingPointGP:
    with interrupts.deferred(), inducing.device:  # GPyTorch makes tensors on the default device
        return recipe.model(scaling, inducing)
