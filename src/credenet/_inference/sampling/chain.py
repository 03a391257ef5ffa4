"""What a sampler is given, what it keeps between steps, and what it hands back."""

from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._inference.kernel.kernel import Kernel
from credenet._inference.leapfrog import Integrator
from credenet._model.priors import Precisions, Prior


class Target(NamedTuple):
    """The distribution to draw from: a prior, and the likelihood of some rows."""

    prior: Prior
    kernel: Kernel
    leapfrog: Integrator  # the kernel's own, or an accelerator's

    def weight_precisions(self, precisions: Precisions) -> FloatArray:
        return precisions.of_group.astype(np.float32)[self.prior.grouping.of_weight]


class State(NamedTuple):
    weights: FloatArray
    precisions: Precisions
    step_size: float


class Draws(NamedTuple):
    """What one chain kept, and how its trajectories fared after warm-up."""

    weights: FloatArray  # (networks, weights)
    acceptance: float | None
    n_divergences: int
    n_trajectories: int


def kept_rounds(n_rounds: int, n_warmup: int, n_kept: int) -> set[int]:
    """The evenly spaced rounds after warm-up whose networks are kept, the last one included."""
    count = min(n_kept, n_rounds - n_warmup)
    return {n_rounds - 1 - place * (n_rounds - n_warmup) // count for place in range(count)}
