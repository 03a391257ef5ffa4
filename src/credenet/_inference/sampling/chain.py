"""What a sampler is given, and all that it carries from one trajectory to the next."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._inference.compiled.model import CompiledModel
from credenet._model.priors import Precisions, Prior

_DIVERGENT_ENERGY = 1000.0


class Target(NamedTuple):
    """The distribution to draw from: a prior, and the likelihood of some rows."""

    prior: Prior
    compiled: CompiledModel

    def take(self, rows: IntArray) -> "Target":
        """The posterior given these rows only."""
        return Target(self.prior, self.compiled.take(rows))

    def weight_precisions(self, precisions: Precisions) -> FloatArray:
        return precisions.of_group.astype(np.float32)[self.prior.grouping.of_weight]


class Position(NamedTuple):
    """A value of everything that is sampled."""

    weights: FloatArray
    precisions: Precisions


class Sampler(Protocol):
    @property
    def is_exact(self) -> bool:
        """Whether an acceptance test corrects its trajectories."""

    @property
    def warmup_steps(self) -> list[int]:
        """The number of gradients in each trajectory of the warm-up."""

    @property
    def n_draws(self) -> int:
        """The number of trajectories that are planned after those."""

    def run(self, rng: np.random.Generator, target: Target, chain: "Chain") -> Iterator["Chain"]:
        """Go on from where the chain stands, without end, and yield it after each trajectory."""


class Chain(NamedTuple):
    """A Markov chain between two trajectories. It holds no rows, so it is cheap to send."""

    sampler: Sampler
    seed: tuple[int, ...]
    n_done: int = 0  # trajectories, the warm-up's among them
    position: Position = Position(np.empty(0), Precisions(np.empty(0), np.empty(0)))
    step_size: float = 0.0
    scale_step_size: float = 0.0  # for the move of the prior scales
    energy_change: float = 0.0  # over the last trajectory
    networks: FloatArray = np.empty((0, 0))  # (networks, weights): see `stages`
    energy_changes: tuple[float, ...] = ()  # over each trajectory after the warm-up

    def advanced(self, position: Position, step_size: float, energy_change: float) -> "Chain":
        return self._replace(
            n_done=self.n_done + 1,
            position=position,
            step_size=step_size,
            energy_change=energy_change,
        )

    @property
    def acceptance(self) -> float | None:
        chances = np.exp(-np.maximum(self.energy_changes, 0.0))
        return float(chances.mean()) if self.sampler.is_exact else None

    @property
    def n_divergences(self) -> int:
        return sum(change > _DIVERGENT_ENERGY for change in self.energy_changes)
