"""The leapfrog integrator of Hamiltonian dynamics, in plain array code.

This is the definition. JAX runs it as it stands on an accelerator, and the kernel that runs on a
processor is tested against it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import Array, Namespace
from credenet._model.network import Network


class Rotation(NamedTuple):
    """The weights that read these sources are ``coordinates @ matrix.T``."""

    sources: Array
    matrix: Array


Bases = tuple[Rotation | None, ...]
"""The rotation of each block of weights. Any other weight is its own coordinate."""


class Dynamics(NamedTuple):
    """What stays fixed along a trajectory. Momenta, masses and limits are in the coordinates."""

    precision: Array  # of the prior on each weight
    bases: Bases
    inverse_mass: Array
    limit: Array  # on the size of the gradient
    step_size: Array
    n_steps: Array
    batches: Array  # (batches, tiles of rows in each), which the steps use in turn


class Endpoint(NamedTuple):
    weights: Array
    momentum: Array
    first_error: Array  # the negative log likelihood where the trajectory began
    last_error: Array
    squared_gradients: Array  # summed over the steps


Integrator = Callable[[Array, Array, Dynamics], Endpoint]
"""Follows the dynamics from given weights and momentum."""


def python_loop(first: int, stop: int, body: Callable[[Any, Any], Any], state: Any) -> Any:
    """What `jax.lax.fori_loop` does."""
    for index in range(first, stop):
        state = body(index, state)
    return state


def leapfrog(
    network: Network,
    error_and_gradient: Callable[[Array, Array], tuple[Array, Array]],
    weights: Array,
    momentum: Array,
    dynamics: Dynamics,
    xp: Namespace = np,
    loop: Any = python_loop,
) -> Endpoint:
    """Alternate kicks to the momentum with drifts of the weights, with half a kick at each end.

    ``error_and_gradient(weights, batch)`` estimates the negative log likelihood of all the rows.
    """
    precision, bases, inverse_mass, limit, step_size, n_steps, batches = dynamics
    zero = np.float32(0)

    def step(index: Array, state: Endpoint) -> Endpoint:
        is_first, is_last = index == 0, index == n_steps
        error, gradient = error_and_gradient(state.weights, batches[index % len(batches)])
        gradient = to_basis(xp, network, bases, gradient + precision * state.weights)
        gradient = xp.clip(gradient, -limit, limit)

        kick = xp.where(is_first | is_last, step_size / 2, step_size)
        momentum = state.momentum - kick * gradient
        velocity = from_basis(xp, network, bases, momentum * inverse_mass)
        return Endpoint(
            state.weights + xp.where(is_last, zero, step_size) * velocity,
            momentum,
            xp.where(is_first, error, state.first_error),
            error,
            state.squared_gradients + gradient * gradient,
        )

    start = Endpoint(weights, momentum, zero, zero, xp.zeros_like(weights))
    end: Endpoint = loop(0, n_steps + 1, step, start)
    return end


def to_basis(xp: Namespace, network: Network, bases: Bases, gradient: Array) -> Array:
    """Express a gradient in the weights as a gradient in the coordinates."""
    blocks = []
    for block, rotation in zip(network.matrices(gradient.copy()), bases, strict=True):
        if rotation is not None:
            sources, matrix = rotation
            if xp is np:
                block[:, sources] = block[:, sources] @ matrix
            else:
                block = block.at[:, sources].set(block[:, sources] @ matrix)
        blocks.append(block.ravel())
    return xp.concatenate(blocks)


def from_basis(xp: Namespace, network: Network, bases: Bases, velocity: Array) -> Array:
    """Express a velocity of the coordinates as a velocity of the weights."""
    transposed = tuple(basis and Rotation(basis.sources, basis.matrix.T) for basis in bases)
    return to_basis(xp, network, transposed, velocity)
