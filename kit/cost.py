"""What a repair pays for changing some numbers, in a chain or in a population model.

cost(x) = Σᵢ wᵢ |(xᵢ − startᵢ) / scaleᵢ|^power,   where the power is 2 ("squared") or 1 ("absolute")
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit import arguments
from kit.errors import ArgumentError, no_such

CostKind = Literal["squared", "absolute"]

POWERS = {"squared": 2, "absolute": 1}


@dataclass(frozen=True, eq=False)
class Cost:
    """A weighted distance from `start`, the values before the repair.

    >>> cost = Cost.read(["p", "q"], np.zeros(2), "squared", weights={"p": 4})
    >>> float(cost(np.array([0.5, 3.0])))
    10.0
    """

    start: NDArray[np.float64]
    weights: NDArray[np.float64]
    power: int
    scales: NDArray[np.float64] | float = 1.0  # apart from the weights, as a square may overflow

    @classmethod
    def read(
        cls,
        names: Sequence[Hashable],
        start: NDArray[np.float64],
        kind: str,
        weights: Any,
        *,
        scales: ArrayLike = 1.0,
    ) -> Self:
        """The cost that a user's `cost=` and `weights=` describe.

        A name that `weights` leaves out has weight 1. Each change is divided by its entry of
        `scales` before it is paid for, so that numbers of different sizes can be compared.
        """
        power = POWERS[arguments.choice(kind, "cost", POWERS)]
        weight_of = dict.fromkeys(names, 1.0)
        for name, weight in arguments.mapping(weights, "weights", '{"p": 4}').items():
            if name not in weight_of:
                raise ArgumentError(f"In weights: {no_such('adjustable number', name, names)}")
            if arguments.number(weight, f"weights[{name!r}]") <= 0:
                raise ArgumentError(
                    f"weights[{name!r}] is {weight}. Give a number above 0, however small."
                )
            weight_of[name] = float(weight)
        return cls(start, np.array(list(weight_of.values())), power, np.asarray(scales, float))

    @property
    def units(self) -> NDArray[np.float64]:
        """For each number, the change in it alone that costs 1."""
        return self.scales * self.weights ** (-1 / self.power)

    def __call__(self, values: NDArray[np.float64]) -> Any:
        """The cost of some new values, or of each row of them."""
        return abs((values - self.start) / self.scales) ** self.power @ self.weights
