"""How a chain begins: from random weights, and with the noise held constant for a while.

Left free from the start, the noise would explain the rows that are not fitted *yet* as noisy
ones or outliers, and they would stop pulling on the mean.
"""

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._inference.sampling.chain import Position, Target

# Shares of their prior standard deviation at which weights start.
_OUTPUT_DAMPING = 0.03
_RAMP_DAMPING = 0.22
_HOLDING_FACTOR = 1e4
# Weights that were just let go are still tiny, which says nothing about their proper scale.
_SETTLED_AGE = 1.4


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
