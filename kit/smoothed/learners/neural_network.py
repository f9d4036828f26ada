"""A small neural network for g, and its slope in each of its weights.

    g(θ; w) = W₃ tanh(W₂ tanh(W₁ h(θ))),   w ~ Normal(0, scales²)

Every layer has a bias. The inputs h(θ) give each parameter twice, on a linear and on a logarithmic
scale, so that the first layer can learn whatever warp of the range suits the data.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Network:
    spans: Tensor  # (parameters, 3), as from `prior.spans`
    width: int
    weights: Tensor  # the three layers, end to end
    scales: Tensor  # the prior's standard deviation for each weight

    def __call__(self, x: Tensor) -> Tensor:
        return self._layers(x)[2]

    def tangent(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """g at each point, and its slope in each weight: (points,) and (points, weights)."""
        inputs, (_, W2, W3), g = self._layers(x)
        second = W3[:-1, 0] * (1 - inputs[2][:, :-1].square())  # back-propagation
        first = second @ W2[:-1].T * (1 - inputs[1][:, :-1].square())
        pairs = zip(inputs, (first, second, torch.ones_like(g[:, None])), strict=True)
        return g, torch.cat([(h[:, :, None] * slope[:, None]).flatten(1) for h, slope in pairs], 1)

    def _layers(self, x: Tensor) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Each layer's input and matrix, and the last one's output."""
        rows = 2 * len(self.spans) + 1
        hidden, last = self.weights.split([len(self.weights) - self.width - 1, self.width + 1])
        hidden = hidden.view(rows + self.width + 1, self.width)
        matrices = [hidden[:rows], hidden[rows:], last[:, None]]
        inputs = [_with_ones(positions(x, self.spans))]
        for W in matrices[:2]:
            inputs.append(_with_ones((inputs[-1] @ W).tanh()))
        return inputs, matrices, inputs[2] @ last


def positions(x: Tensor, spans: Tensor) -> Tensor:
    """Where x lies in each range, from −1 to 1, on a linear and then on a logarithmic scale."""
    low, width, c = spans.T
    inside = (u := (x - low) / width).clamp(0, 1)
    logarithmic = (c * inside).log1p() / c.log1p() + u - inside  # a straight line beyond the range
    return 2 * torch.cat([u, logarithmic], 1) - 1


def _with_ones(h: Tensor) -> Tensor:
    return torch.nn.functional.pad(h, (0, 1), value=1.0)


def draw(
    spans: Tensor, x: Tensor, width: int, sharpness: float, rng: np.random.Generator
) -> Network:
    """Random first weights. The greater the `sharpness`, the finer the detail that is plausible.

    Each unit of the first layer starts steepest at one of the points `x`, so that none is idle.
    """
    d = len(spans)
    first = [sharpness / math.sqrt(d)] * 2 * d + [sharpness]
    second = [1 / math.sqrt(width)] * width + [1.0]
    third = [2 / math.sqrt(width)] * width + [2.0]
    scales = np.append(np.repeat(first + second, width), third)
    weights = spans.new_tensor(rng.normal(0, scales))
    W1 = weights[: len(first) * width].view(-1, width)
    ranks = (np.arange(width) + rng.random(width)) / width * len(x)
    centres = x[x[:, 0].argsort()[ranks.astype(int).tolist()]]
    W1[-1] = -(positions(centres, spans).T * W1[:-1]).sum(0)
    weights[-width - 1 :] /= 10  # start near P = 1/2, where the likelihood is gentle
    return Network(spans, width, weights, spans.new_tensor(scales))
