"""A fitted sparse Gaussian process, rebuilt from GPyTorch's own parts.

The kernel becomes `ConstantKernel + ScaleKernel(MaternKernel)`, applied after a feature map as in
deep kernel learning. q(u) becomes a `NaturalVariationalDistribution`, in the whitened
`VariationalStrategy`. Only the feature map, which is the warp and the shear, is the kit's code.
"""

from typing import Any

import gpytorch
import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import ConstantKernel, MaternKernel, ScaleKernel
from gpytorch.variational import NaturalVariationalDistribution, VariationalStrategy
from torch import Tensor
from torch.nn import Parameter

from kit.smoothed.learners.gp.kernel import CONSTANT, JITTER, Kernel, warp
from kit.smoothed.learners.tensors import identity


class InputWarping(torch.nn.Module):
    """The features w(θ)·projection, where w is the kernel's warp."""

    def __init__(self, kernel: Kernel, projection: Tensor) -> None:
        super().__init__()
        self.ranges = torch.nn.Buffer(kernel.ranges.clone())
        self.power = Parameter(kernel.hyperparameters.power.clone())
        self.harmonics = Parameter(kernel.hyperparameters.harmonics.clone())
        self.projection = Parameter(projection)

    def forward(self, x: Tensor) -> Tensor:
        return warp(x, self.ranges, self.power, self.harmonics) @ self.projection


class WarpedGP(gpytorch.models.ApproximateGP):
    """The GPyTorch model whose q(u) has this precision matrix, and the mean precision⁻¹·shift.

    An overdispersion ρ turns g into √(1 + ρ)·g plus independent noise of variance ρ. The first part
    scales the kernel, and leaves the whitened q as it is. The noise is added to each prediction.
    """

    def __init__(
        self,
        kernel: Kernel,
        inducing: Tensor,
        precision: Tensor,
        shift: Tensor,
        overdispersion: float,
    ) -> None:
        inflation = 1 + overdispersion
        q = NaturalVariationalDistribution(len(inducing))
        strategy = VariationalStrategy(
            self, inducing, q, learn_inducing_locations=False, jitter_val=inflation * JITTER
        )
        strategy.variational_params_initialized.fill_(1)  # or GPyTorch would reset q at random
        super().__init__(strategy)

        projection, lengths = _projection_and_lengths(kernel)
        constant = ConstantKernel()
        matern = ScaleKernel(MaternKernel(nu=2.5, ard_num_dims=len(lengths)))
        self.overdispersion = overdispersion
        self.features = InputWarping(kernel, projection)
        self.mean_module = gpytorch.means.ZeroMean()
        self.covar_module = constant + matern

        self.to(inducing)  # first, so that the values below keep their precision
        constant.constant = inducing.new_tensor(inflation * CONSTANT)
        matern.outputscale = inflation * kernel.hyperparameters.log_scale.exp()
        matern.base_kernel.lengthscale = lengths
        q.initialize(natural_vec=shift, natural_mat=-precision / 2)
        self.eval()

    def forward(self, x: Tensor) -> MultivariateNormal:
        features = self.features(x)
        return MultivariateNormal(self.mean_module(features), self.covar_module(features))

    def __call__(self, x: Tensor, **options: Any) -> MultivariateNormal:
        g = super().__call__(x, **options)
        return g.add_jitter(self.overdispersion) if self.overdispersion else g


def _projection_and_lengths(kernel: Kernel) -> tuple[Tensor, Tensor]:
    """The kernel's embedding, as a matrix and then a length scale for each of its columns."""
    shear = kernel.shear_matrix()
    lengths = kernel.hyperparameters.log_lengths.exp()
    if not kernel.isotropy:
        return shear, lengths
    isotropic = 1 / (kernel.isotropy * (shear / lengths).norm())
    projection = torch.cat([shear, identity(shear)], dim=1)
    return projection, torch.cat([lengths, isotropic.expand_as(lengths)])
