"""Hamiltonian Monte Carlo on the weights, alternating with Gibbs draws of their precisions.

This is the scheme of Neal (1996). One `transition` is:

1. Draw a momentum for each weight.
2. Follow the dynamics with `leapfrog` steps, which nearly conserve the energy.
3. Accept the end with probability ``min(1, exp(-energy change))``, or else stay.
4. Draw the precisions given the weights.

The energy is ``error + weights @ (precision * weights) / 2 + momentum @ (momentum / mass) / 2``,
where the error is the negative log likelihood. `HMC` repeats the transition, with a mass matrix and
a step size that tune themselves, and with a further move of the precisions in `scales`.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._inference.compiled.trajectory import Dynamics, follow
from credenet._inference.sampling.chain import Chain, Position, Target
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.scales import move_scales
from credenet._inference.sampling.start import early_gibbs, early_precisions, initial_position

# The mass gives every direction a frequency of about one, and leapfrog is stable up to two.
_LARGEST_STEP = 0.5
# One odd row can give a batch an enormous gradient. Past this many standard deviations it is cut.
_BATCH_GRADIENT_LIMIT = 3.0
_START_STEPS, _MOST_STEPS = 25, 60  # in a trajectory of the warm start, and in a later one
_PERSISTENCE = 0.5
_ENERGY_GAIN_PER_WEIGHT = 0.02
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


class Proposal(NamedTuple):
    weights: FloatArray
    momentum: FloatArray  # divided by the root of the mass: standard normal in equilibrium
    energy_change: float  # zero for exact dynamics, and infinite if the trajectory blew up
    error_change: float
    gradient_variance: FloatArray  # over the steps


def propose(
    target: Target,
    weights: FloatArray,
    momentum: FloatArray,
    precision: FloatArray,
    metric: Metric,
    step_size: float,
    n_steps: int,
    batches: IntArray | None = None,
) -> Proposal:
    """Follow Hamiltonian dynamics on all rows, or on one of the ``batches`` of tiles a step."""
    compiled = target.compiled
    mass = metric.mass(precision)
    root_mass = np.sqrt(mass)
    if batches is None:
        batches, limit = np.arange(compiled.n_tiles)[None], np.inf
    else:
        limit = _BATCH_GRADIENT_LIMIT * (compiled.n_tiles / batches.shape[1]) ** 0.5
    signs = target.prior.signs
    # A weight that a monotone network lacks is never moved or pushed.
    inverse_mass, limits = np.where(np.isnan(signs), 0, [1 / mass, limit * root_mass])
    dynamics = Dynamics(
        precision, signs, inverse_mass, limits, metric.packed, step_size, n_steps, batches
    )
    end = follow(compiled, weights, momentum * root_mass, dynamics)

    # The terms are large and nearly cancel, so they are summed in double precision.
    end_momentum = end.momentum.astype(float) / root_mass
    prior_change = precision @ (end.weights.astype(float) ** 2 - weights.astype(float) ** 2)
    kinetic_change = end_momentum @ end_momentum - momentum @ momentum
    error_change = end.last_error - end.first_error
    change = error_change + float(prior_change + kinetic_change) / 2
    mean_gradient = (momentum - end_momentum) * root_mass / (step_size * n_steps)
    mean_square = end.squared_gradients / (n_steps + 1)
    return Proposal(
        end.weights,
        end_momentum,
        change if np.isfinite(change) else np.inf,
        error_change,
        np.maximum(mean_square - mean_gradient**2, 0.1 * mean_square),
    )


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
        return max(int(_START_SHARE * self.n_gradients / _START_STEPS), 12)

    @property
    def warmup_steps(self) -> list[int]:
        n_tuning = max(int(_TUNING_SHARE * self.n_gradients / self.n_steps), 3)
        return [_START_STEPS] * self.n_start + [self.n_steps] * n_tuning

    @property
    def n_draws(self) -> int:
        return max(round(_DRAWS_SHARE * self.n_gradients / self.n_steps), 9)

    def run(self, rng: np.random.Generator, target: Target, chain: Chain) -> Iterator[Chain]:
        if chain.n_done <= self.n_start:
            chain = yield from warm_start(rng, target, chain, self.n_start)
            chain = chain._replace(step_size=chain.step_size / 2, scale_step_size=_LARGEST_STEP)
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
                step = min(_adapted(step, change, index), _LARGEST_STEP)
                if target.prior.is_learned.any():
                    position, scale_change = move_scales(rng, target, position, fisher, scale_step)
                    scale_step = min(_adapted(scale_step, scale_change, index), 2 * _LARGEST_STEP)
                chain = chain.advanced(position, step, change)._replace(scale_step_size=scale_step)
                yield chain


def warm_start(
    rng: np.random.Generator, target: Target, chain: Chain, stop: int
) -> Generator[Chain, None, Chain]:
    """Run short trajectories up to number ``stop``, each keeping part of the last one's momentum.

    The step grows until a trajectory gains too much energy. That one is undone, and the step cut.
    For the first half of them the noise is held constant, and the precisions too.
    """
    if (first := chain.n_done) == 0:
        chain = chain._replace(position=initial_position(rng, target), step_size=0.1)
    position, step = chain.position, chain.step_size
    momentum: FloatArray = np.zeros(len(position.weights))
    for index in range(first, stop):
        weights, age = position.weights, 2 * index / stop
        precision = early_precisions(target, position, age)
        if index < 3 or index % 8 == 0 or index == first:
            metric = Metric.estimate(rng, target, weights, precision)
            persistence = 0.0
        elif index % 2 == 0:
            metric = metric.updated(rng, weights, gain=0.7)

        fresh = rng.normal(size=len(momentum))
        momentum = persistence * momentum + np.sqrt(1 - persistence**2) * fresh
        proposal = propose(target, weights, momentum, precision, metric, step, _START_STEPS)
        if proposal.energy_change < 5 + _ENERGY_GAIN_PER_WEIGHT * len(momentum):
            position, momentum = position._replace(weights=proposal.weights), proposal.momentum
            persistence, step = _PERSISTENCE, min(step * 1.1, _LARGEST_STEP)
        else:
            persistence, step = 0.0, step * 0.6
        position = early_gibbs(rng, target, position, age)
        chain = chain.advanced(position, step, proposal.energy_change)
        yield chain
    return chain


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
