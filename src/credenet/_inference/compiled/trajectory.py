"""`leapfrog` for the weights, with its kick and drift, as one call of machine code.

The momentum lives in coordinates of its own, in which the mass is diagonal: see `sampling.metric`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._inference.compiled import machine, passes
from credenet._inference.compiled.machine import LANES, Record, Value, load, loop, store, where
from credenet._inference.compiled.model import CompiledModel, aligned_zeros, padded
from credenet._inference.compiled.passes import ERROR, GRADIENT, SPARE_ROWS, Matrix
from credenet._inference.leapfrog import leapfrog
from credenet._model.network import Network

_TO_BASIS, _FROM_BASIS, _SQUARED = range(3)  # the forms in which each rotation is packed


class Rotation(NamedTuple):
    """A block's weights that read these sources are ``coordinates @ matrix.T``."""

    block: int
    sources: IntArray
    matrix: FloatArray


class Dynamics(NamedTuple):
    """What stays fixed along a trajectory. Masses and limits are in the coordinates."""

    precision: FloatArray  # of the prior on each weight
    signs: FloatArray  # 1 or -1 where a weight must keep that sign, and otherwise 0
    inverse_mass: FloatArray
    limit: FloatArray  # on the size of the gradient
    rotations: Record  # from `pack_rotations`
    step_size: float
    n_steps: int
    batches: IntArray  # (batches, tiles of rows in each), which the steps use in turn


class Endpoint(NamedTuple):
    weights: FloatArray
    momentum: FloatArray
    first_error: float  # the negative log likelihood where the trajectory began
    last_error: float
    squared_gradients: FloatArray  # summed over the steps


@machine.compiled
def _kick(plan: Any, path: Any, rotations: Any, time: Value, step: Value) -> None:
    # Only the ends of a trajectory need the error itself.
    tasks = where(step % path.n_steps > 0, 0, ERROR) + GRADIENT
    batch = path.batches + step % path.n_batches * path.batch_size
    passes.sweep(plan, path.weights, batch, path.batch_size, tasks)
    with machine.when(tasks & ERROR):
        path.errors[where(step > 0, 1, 0)] = plan.error[0]
    for at in loop(0, plan.n_weights, LANES):
        of_prior = load(path.precision + at) * load(path.weights + at)
        store(path.vector + at, load(plan.gradient + at) * path.batch_factor[0] + of_prior)
    _rotate(rotations, path.vector, path.spare, _TO_BASIS)
    for at in loop(0, plan.n_weights, LANES):
        gradient, limit = load(path.vector + at), load(path.limit + at)
        gradient = where(gradient > limit, limit, gradient)
        gradient = where(limit * -1.0 > gradient, limit * -1.0, gradient)
        store(path.momentum + at, load(path.momentum + at) - gradient * time)
        store(path.squares + at, load(path.squares + at) + gradient * gradient)


@machine.compiled
def _drift(plan: Any, path: Any, rotations: Any, time: Value) -> None:
    for at in loop(0, plan.n_weights, LANES):
        store(path.vector + at, load(path.momentum + at) * load(path.inverse_mass + at))
    _rotate(rotations, path.vector, path.spare, _FROM_BASIS)
    for at in loop(0, plan.n_weights, LANES):
        weights, momentum = load(path.weights + at), load(path.momentum + at)
        weights += load(path.vector + at) * time
        # A weight that may not change sign bounces off zero (Neal 2011, section 5.1).
        has_crossed = weights * load(path.signs + at) * -1.0 > 0.0
        store(path.weights + at, where(has_crossed, weights * -1.0, weights))
        store(path.momentum + at, where(has_crossed, momentum * -1.0, momentum))


@machine.compiled
def _rotate(rotations: Any, vector: Value, spare: Value, form: Value) -> None:
    matrices = rotations.matrices + form * rotations.n_cells
    for count in loop(0, rotations.count):
        part = where(form & _FROM_BASIS > 0, rotations.count - count - 1, count)
        n_units, size, width, first, matrix = (rotations.parts[part * 5 + one] for one in range(5))
        places, before, after = rotations.places + first, spare, spare + rotations.room
        for index in loop(0, n_units * size):
            before[index] = vector[places[index]]
        basis, zeros = Matrix(matrices + matrix, width), Matrix(rotations.zeros, 0)
        left, out = Matrix(before, size), Matrix(after, width)
        passes.product(n_units, size, width, left, basis, zeros, out, False)
        for unit in loop(0, n_units):
            for index in loop(0, size):
                vector[places[unit * size + index]] = after[unit * width + index]


@machine.compiled
def _trajectory(plan: Any, path: Any, rotations: Any) -> None:
    leapfrog(
        lambda time, step: _kick(plan, path, rotations, time, step),
        lambda time: _drift(plan, path, rotations, time),
        path.step_size[0],
        path.n_steps,
        loop,
    )


def follow(
    model: CompiledModel, weights: FloatArray, momentum: FloatArray, dynamics: Dynamics
) -> Endpoint:
    """Follow the dynamics from these weights and this momentum."""
    size, (n_batches, batch_size) = len(weights), dynamics.batches.shape
    names = ("weights", "momentum", "squares", "vector", *Dynamics._fields[:4])
    vectors = aligned_zeros(len(names), padded(size))
    vectors[:2, :size], vectors[4:, :size] = (weights, momentum), dynamics[:4]
    scale, errors = model.n_tiles / batch_size, np.zeros(2)
    path = Record(
        **dict(zip(names, vectors, strict=True)),
        spare=aligned_zeros(2 * dynamics.rotations.room),
        step_size=np.array([dynamics.step_size], np.float32),
        batch_factor=np.array([scale], np.float32),
        errors=errors,
        n_steps=dynamics.n_steps,
        batches=np.ascontiguousarray(dynamics.batches, np.int64),
        n_batches=n_batches,
        batch_size=batch_size,
    )
    _trajectory(model.plan(), path, dynamics.rotations)
    weights, momentum, squares = vectors[:3, :size]
    return Endpoint(weights.copy(), momentum, scale * errors[0], scale * errors[1], squares)


def diagonal_in_coordinates(rotations: Record, diagonal: FloatArray) -> FloatArray:
    """Carry a diagonal matrix in the weights over to the coordinates, and keep its diagonal."""
    vector = diagonal.astype(np.float32)
    _rotate(rotations, vector, aligned_zeros(2 * rotations.room), _SQUARED)
    return vector


def pack_rotations(network: Network, rotations: Sequence[Rotation]) -> Record:
    """They lead from the weights to the coordinates, one after another."""
    blocks = network.matrices(np.arange(network.n_weights, dtype=np.int32))
    places = [blocks[one.block][:, one.sources] for one in rotations]
    matrices = aligned_zeros(3, sum(len(one.matrix) * padded(len(one.matrix)) for one in rotations))
    parts, n_places, n_cells = [], 0, 0
    for (*_, matrix), own in zip(rotations, places, strict=True):
        size, width = len(matrix), padded(len(matrix))
        parts.append((len(own), size, width, n_places, n_cells))
        forms = matrices[:, n_cells : n_cells + size * width].reshape(3, size, width)
        forms[..., :size] = matrix, matrix.T, matrix**2
        n_places, n_cells = n_places + own.size, n_cells + size * width
    room = max(((n_units + SPARE_ROWS) * width for n_units, _, width, *_ in parts), default=0)
    return Record(
        count=len(parts),
        parts=np.array(parts, np.int64),
        places=np.concatenate([np.empty(0, np.int32), *places], axis=None),
        matrices=matrices,
        n_cells=n_cells,
        room=room,
        zeros=aligned_zeros(room),
    )
