"""How a chain begins: from random weights, and with the noise held constant for a while.

Left free from the start, the noise would explain the rows that are not fitted *yet* as noisy
ones or outliers, and they would stop pulling on the mean.
"""

from collections.abc import Generator

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._inference.sampling.chain import Chain, Position, Target
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import LARGEST_STEP, propose

# Shares of their prior standard deviation at which weights start.
_OUTPUT_DAMPING = 0.03
_RAMP_DAMPING = 0.22
_HOLDING_FACTOR = 1e4
# Weights that were just let go are still tiny, which says nothing about their proper scale.
_SETTLED_AGE = 1.4

START_STEPS = 25  # in a trajectory
_PERSISTENCE = 0.5
_ENERGY_GAIN_PER_WEIGHT = 0.02


def count_start(n_gradients: float) -> int:
    """The number of trajectories in a warm start of about this many gradients."""
    return max(int(n_gradients / START_STEPS), 12)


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
        age = 2 * index / stop
        precision = early_precisions(target, position, age)
        if index < 3 or index % 8 == 0 or index == first:
            metric = Metric.estimate(rng, target, position.weights, precision)
            persistence = 0.0
        elif index % 2 == 0:
            metric = metric.updated(rng, position.weights, gain=0.7)

        fresh = rng.normal(size=len(momentum))
        momentum = persistence * momentum + np.sqrt(1 - persistence**2) * fresh
        proposal = propose(target, position.weights, momentum, precision, metric, step, START_STEPS)
        if proposal.energy_change < 5 + _ENERGY_GAIN_PER_WEIGHT * len(momentum):
            position, momentum = position._replace(weights=proposal.weights), proposal.momentum
            persistence, step = _PERSISTENCE, min(step * 1.1, LARGEST_STEP)
        else:
            persistence, step = 0.0, step * 0.6
        position = early_gibbs(rng, target, position, age)
        chain = chain.advanced(position, step, proposal.energy_change)
        yield chain
    return chain


def initial_position(rng: np.random.Generator, target: Target) -> Position:
    """Hidden units drawn from the prior, with faint ramps, under outputs that are almost flat."""
    grouping, precisions = target.prior.grouping, target.prior.start()
    damping = [
        _OUTPUT_DAMPING if group.role else _RAMP_DAMPING if group.kind == "ramp" else 1.0
        for group in grouping.groups
    ]
    std = np.where(_is_noise(target), 0, damping) * np.minimum(precisions.of_group**-0.5, 1.5)
    weights, signs = rng.normal(scale=std[grouping.of_weight]), np.nan_to_num(target.prior.signs)
    weights = np.where(target.prior.signs == 0, weights, signs * np.abs(weights))
    return Position(weights.astype(np.float32), precisions)


def early_precisions(target: Target, position: Position, age: float) -> FloatArray:
    """Each weight's prior precision. The noise is held until ``age`` reaches 1."""
    factors = np.where(_is_noise(target) & (age < 1), _HOLDING_FACTOR, 1.0)
    precisions = position.precisions._replace(of_group=position.precisions.of_group * factors)
    return target.weight_precisions(precisions)


def early_gibbs(
    rng: np.random.Generator, target: Target, position: Position, age: float
) -> Position:
    """Draw those precisions whose weights have had the time to find their size."""
    if age < 1:
        return position
    drawn = target.prior.gibbs(rng, position.weights, position.precisions)
    if age < _SETTLED_AGE:
        kept = np.where(_is_noise(target), position.precisions.of_group, drawn.of_group)
        drawn = drawn._replace(of_group=kept)
    return position._replace(precisions=drawn)


def _is_noise(target: Target) -> BoolArray:
    """Which groups vary the noise by row or fatten its tails. Its overall size is never held."""
    return np.array(
        [
            group.role == "tail" or (group.role in ("scale", "skew") and group.kind != "intercept")
            for group in target.prior.grouping.groups
        ]
    )
