"""What simulated runs looked like."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.expr import Node, names
from kit.expr.evaluation import evaluate_to_keep


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories:
    """Simulated runs. `trajectories["I"]` is the count of I, an array of shape (runs, times).

    A parameter or a rule can be read in the same way.
    """

    species: tuple[str, ...]
    times: NDArray[np.float64]
    counts: NDArray[np.int64]  # (runs, times, species)
    parameters: Mapping[str, Any] = field(default_factory=dict)  # an array if an event sets it
    rules: Mapping[str, Node] = field(default_factory=dict)

    def __getitem__(self, name: str) -> NDArray[Any]:
        arguments.choice(name, "species", self.names)
        if name in self.species:
            return self.counts[:, :, self.species.index(name)]
        if name in self.parameters:
            value = self.parameters[name]
        else:
            used = [part for part in names(self.rules[name]) if part in self.names]
            values = {"time": self.times} | {part: self[part].astype(float) for part in used}
            value = evaluate_to_keep(self.rules[name], values)
        return np.broadcast_to(value, self.counts.shape[:2])

    @property
    def names(self) -> list[str]:
        return [*self.species, *self.rules, *self.parameters]

    def __iter__(self) -> Iterator[str]:
        return iter(self.species)

    def __repr__(self) -> str:
        runs, times, _ = self.counts.shape
        return f"{runs:,} simulated runs of {', '.join(self.species)}, each seen at {times:,} times"


class Path(Mapping[str, NDArray[Any]]):
    """One whole run. `path["I"][k]` is the count of I from `path.times[k]` until the next time.

    The times are 0, every jump, and the horizon.
    """

    def __init__(self, run: Trajectories) -> None:
        self._run, self.species, self.times = run, run.species, run.times

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._run[name][0]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._run.names

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name) if name in self else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._run.names)

    def __len__(self) -> int:
        return len(self._run.names)

    def __repr__(self) -> str:
        return (
            f"A simulated run of {', '.join(self.species)} to time {self.times[-1]:g}, "
            f"seen at {len(self.times):,} times"
        )
