"""The one move that every sampler is built from: a trajectory, and its change in energy.

The energy is ``error + weights @ (precision * weights) / 2 + momentum @ (momentum / mass) / 2``,
where the error is the negative log likelihood.
"""

from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._inference.compiled.trajectory import Dynamics, follow
from credenet._inference.sampling.chain import Target
from credenet._inference.sampling.metric import Metric

# The mass gives every direction a frequency of about one, and leapfrog is stable up to two.
LARGEST_STEP = 0.5
# One odd row can give a batch an enormous gradient. Past this many standard deviations it is cut.
_BATCH_GRADIENT_LIMIT = 3.0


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
    inverse_mass, limits = np.where(np.isnan(signs), 0, [1 / mass, limit * root_mass])  # at rest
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
