"""A small multilayer perceptron for g, and its Jacobian in its weights, by back-propagation.

    g(θ; w) = W₃ tanh(W₂ tanh(W₁ h(θ))),   w ~ Normal(0, scales²)

Every layer has a bias. The inputs h(θ) give each parameter twice, on a linear and on a logarithmic
scale, so that the first layer can learn whatever warp of the range suits the data.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

OUTPUT_SCALE = 2.0  # g is then mostly within ±4, where Φ runs from 0.00003 to 0.99997
OUTPUT_SHRINKAGE = 10  # training starts near P = 1/2, where the likelihood is gentle


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Calling it on (points, parameters) gives g at each point."""

    ranges: Tensor  # the data's `range_table`
    width: int  # units in each of the two hidden layers
    weights: Tensor  # the three layers end to end, each with its biases as its last row
    scales: Tensor  # the prior's standard deviation for each weight

    def __call__(self, x: Tensor) -> Tensor:
        _, g = self._forward(x)
        return g

    def linearise(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """g at each point, and its Jacobian in the weights: (points,) and (points, weights)."""
        (h1, h2, h3), g = self._forward(x)
        _, W2, W3 = self.layers(self.weights)
        # The slopes of g in each hidden unit's total input. That of tanh is 1 − tanh².
        second = W3[:-1] * (1 - h3[:, :-1].square())
        first = second @ W2[:-1].T * (1 - h2[:, :-1].square())
        in_W1 = h1[:, :, None] * first[:, None]
        in_W2 = h2[:, :, None] * second[:, None]
        return g, torch.cat([in_W1.flatten(1), in_W2.flatten(1), h3], 1)

    def layers(self, vector: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A vector with an entry for each weight, as views in the shapes of W₁, W₂ and W₃."""
        inputs, units = 2 * len(self.ranges) + 1, self.width + 1  # each counts the bias
        W1, W2, W3 = vector.split([inputs * self.width, units * self.width, units])
        return W1.view(inputs, self.width), W2.view(units, self.width), W3

    def _forward(self, x: Tensor) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
        """Each layer's input, and the last one's output."""
        W1, W2, W3 = self.layers(self.weights)
        h1 = _with_ones(scaled_inputs(x, self.ranges))
        h2 = _with_ones((h1 @ W1).tanh())
        h3 = _with_ones((h2 @ W2).tanh())
        return (h1, h2, h3), h3 @ W3


def scaled_inputs(x: Tensor, ranges: Tensor) -> Tensor:
    """h(θ): where x lies in each range, from −1 to 1, on a linear and then a logarithmic scale."""
    low, width, c = ranges.T
    u = (x - low) / width
    inside = u.clamp(0, 1)
    logarithmic = (c * inside).log1p() / c.log1p() + u - inside  # a straight line beyond the range
    return 2 * torch.cat([u, logarithmic], 1) - 1


def initial_network(
    ranges: Tensor, x: Tensor, width: int, input_scale: float, rng: np.random.Generator
) -> Perceptron:
    """Weights drawn from the prior. A greater `input_scale` makes finer detail plausible.

    Each unit of the first layer starts steepest at one of the points `x`, so that none is idle.
    """
    d = len(ranges)
    # For each layer, the scales of the weights from each input and then of the biases.
    first = [input_scale / math.sqrt(d)] * 2 * d + [input_scale]
    second = [1 / math.sqrt(width)] * width + [1.0]
    third = [OUTPUT_SCALE / math.sqrt(width)] * width + [OUTPUT_SCALE]
    scales = np.append(np.repeat(first + second, width), third)
    weights = ranges.new_tensor(rng.normal(0, scales))
    network = Perceptron(ranges, width, weights, ranges.new_tensor(scales))

    W1, _, W3 = network.layers(weights)
    ranks = (np.arange(width) + rng.random(width)) / width * len(x)  # spread along one parameter
    centres = x[x[:, 0].argsort()[ranks.astype(int).tolist()]]
    W1[-1] = -(scaled_inputs(centres, ranges).T * W1[:-1]).sum(0)
    W3 /= OUTPUT_SHRINKAGE
    return network


def _with_ones(h: Tensor) -> Tensor:
    return torch.nn.functional.pad(h, (0, 1), value=1.0)
