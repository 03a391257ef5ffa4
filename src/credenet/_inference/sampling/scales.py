"""A move of the prior scales that carries their weights along.

A Gibbs draw of a precision is pinned down by its group's k weights, to within sqrt(2 / k) in the
logarithm, and the weights are pinned down by the precision in turn. Where the data say little about
a group, the two only creep. So the chain also moves in the non-centred form: with
``weights = scale * standard``, the standard weights stay fixed while the scales follow Hamiltonian
dynamics. Alternating the two forms is the interweaving of Yu and Meng (2011).
"""

import numpy as np
from scipy.special import expit

from credenet._arrays import FloatArray
from credenet._inference.leapfrog import leapfrog
from credenet._inference.sampling.chain import Position, Target

_N_STEPS = 4


def move_scales(
    rng: np.random.Generator, target: Target, position: Position, fisher: FloatArray, step: float
) -> tuple[Position, float]:
    """One step that leaves the posterior unchanged. Returns the position and the energy change.

    ``fisher`` estimates each weight's Fisher information. A scale is ``knee * softplus(z)``. Below
    the knee its prior rules, whose curvature is even in the logarithm. Above it the likelihood
    does, whose curvature is even in the scale itself. So one step size suits every z.
    """
    prior, of_weight = target.prior, target.prior.grouping.of_weight
    old = position.precisions.of_group**-0.5
    standard = position.weights / old[of_weight]
    mass = 2 + 4 * prior.shape
    knees = np.sqrt(mass / (np.bincount(of_weight, fisher * standard**2) + 1e-12))

    def energy_and_gradient(z: FloatArray) -> tuple[float, FloatArray]:
        scales = knees * (softplus := np.logaddexp(0, z))
        weights = standard * scales[of_weight]
        error, gradient = target.compiled.error_and_gradient(weights)
        log_prior, prior_slope = prior.log_density_of_scales(scales)
        jacobian = expit(z) / softplus  # of the log scale in z
        by_log_scale = np.bincount(of_weight, gradient * weights) - prior_slope
        slope = by_log_scale * jacobian - (expit(-z) - jacobian)
        return error - log_prior - np.log(jacobian).sum(), slope * prior.is_learned

    z = old / knees + np.log(-np.expm1(-old / knees))
    momentum = rng.normal(size=len(z)) * prior.is_learned
    energies = []

    def kick(time: float, index: int) -> None:
        energy, gradient = energy_and_gradient(z)
        energies.append(energy)
        momentum[:] -= time * gradient

    def drift(time: float) -> None:
        z[:] += time * momentum

    kinetic = momentum @ momentum / 2
    leapfrog(kick, drift, step * rng.uniform(0.6, 1.2) / np.sqrt(mass), _N_STEPS)
    change = float(energies[-1] - energies[0] + momentum @ momentum / 2 - kinetic)
    change = np.inf if np.isnan(change) else change

    scales = knees * np.logaddexp(0, z) if rng.exponential() > change else old
    weights = (standard * scales[of_weight]).astype(np.float32)
    # The families' rates were integrated out, and so must be drawn afresh.
    return Position(weights, prior.with_rates(rng, scales**-2.0)), change
