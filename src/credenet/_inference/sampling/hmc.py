"""Hamiltonian Monte Carlo on the weights, alternating with Gibbs draws of their precisions.

This is the scheme of Neal (1996). One `transition` is:

1. Draw a momentum for each weight.
2. Follow the dynamics with `leapfrog` steps, which nearly conserve the energy.
3. Accept the end with probability ``min(1, exp(-energy change))``, or else stay.
4. Draw the precisions given the weights.

`HMC` repeats that, with a mass matrix and a step size that tune themselves, and with a further
move of the precisions in `scales`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from credenet._inference.sampling.chain import Chain, Position, Target
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import LARGEST_STEP, propose
from credenet._inference.sampling.scales import move_scales
from credenet._inference.sampling.start import START_STEPS, count_start, warm_start

_MOST_STEPS = 60  # in a trajectory
_TARGET_ACCEPTANCE = 0.7
_START_SHARE, _TUNING_SHARE, _DRAWS_SHARE = 0.2, 0.24, 0.56  # of the gradients
_SHORTEST_EPOCH = 3
_EPOCHS_PER_BASIS = 2  # A new basis costs as much as a trajectory does.


def transition(
    rng: np.random.Generator,
    target: Target,
    position: Position,
    metric: Metric,
    step_size: float,
    n_steps: int,
) -> tuple[Position, float]:
    """One step that leaves the posterior unchanged. Returns the position and the energy change.

    The mass may depend on the precisions, because they stay fixed while the weights move.
    """
    # Jitter keeps the trajectory's length from matching a period of the motion.
    step_size *= rng.uniform(0.6, 1.2)
    momentum = rng.normal(size=len(position.weights))
    precision = target.weight_precisions(position.precisions)
    proposal = propose(target, position.weights, momentum, precision, metric, step_size, n_steps)
    is_accepted = rng.exponential() > proposal.energy_change
    weights = proposal.weights if is_accepted else position.weights
    precisions = target.prior.gibbs(rng, weights, position.precisions)
    return Position(weights, precisions), proposal.energy_change


@dataclass(frozen=True)
class HMC:
    """A warm start, a spell of tuning, and then draws, in about ``n_gradients`` altogether.

    The curvature of a network keeps changing as its weights wander, and frozen tuning goes stale.
    So the mass is renewed between `epochs` of growing length and is fixed within each, and the step
    sizes adapt with a `gain` that falls to zero. A long chain thus spends ever more of its time in
    what is, ever more nearly, one exact Markov chain.
    """

    n_gradients: int
    is_exact = True

    @property
    def n_steps(self) -> int:
        return min(_MOST_STEPS, max(self.n_gradients // 40, 10))

    @property
    def n_start(self) -> int:
        return count_start(_START_SHARE * self.n_gradients)

    @property
    def warmup_steps(self) -> list[int]:
        n_tuning = max(int(_TUNING_SHARE * self.n_gradients / self.n_steps), 3)
        return [START_STEPS] * self.n_start + [self.n_steps] * n_tuning

    @property
    def n_draws(self) -> int:
        return max(round(_DRAWS_SHARE * self.n_gradients / self.n_steps), 9)

    def run(self, rng: np.random.Generator, target: Target, chain: Chain) -> Iterator[Chain]:
        if chain.n_done <= self.n_start:
            chain = yield from warm_start(rng, target, chain, self.n_start)
            chain = chain._replace(step_size=chain.step_size / 2, scale_step_size=LARGEST_STEP)
        position, step, scale_step = chain.position, chain.step_size, chain.scale_step_size
        for number, epoch in enumerate(epochs(chain.n_done - self.n_start)):
            if number % _EPOCHS_PER_BASIS == 0:
                precision = target.weight_precisions(position.precisions)
                metric = Metric.estimate(rng, target, position.weights, precision)
            else:
                metric = metric.updated(rng, position.weights, gain=1.0)
            fisher = metric.fisher_of_weights(target.compiled.model.network)
            for index in epoch:
                position, change = transition(rng, target, position, metric, step, self.n_steps)
                step = min(_adapted(step, change, index), LARGEST_STEP)
                if target.prior.is_learned.any():
                    position, scale_change = move_scales(rng, target, position, fisher, scale_step)
                    scale_step = min(_adapted(scale_step, scale_change, index), 2 * LARGEST_STEP)
                chain = chain.advanced(position, step, change)._replace(scale_step_size=scale_step)
                yield chain


def epochs(first: int) -> Iterator[range]:
    """Consecutive runs of trajectories, each about a tenth as long as all before it."""
    while True:
        epoch = range(first, first + _SHORTEST_EPOCH + first // 10)
        yield epoch
        first = epoch.stop


def gain(index: int) -> float:
    """The Robbins-Monro gain of a trajectory. These tend to zero, and their sum is infinite."""
    return float(1.5 / (index + 2) ** 0.6)


def _adapted(step_size: float, energy_change: float, index: int) -> float:
    surplus = np.exp(-max(energy_change, 0.0)) - _TARGET_ACCEPTANCE
    return float(step_size * np.exp(surplus * gain(index)))
