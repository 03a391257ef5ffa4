"""The mass matrix, which lets every direction move at the pace that its curvature allows.

Neighbouring ramps and related columns are strongly correlated, so the posterior of the weights
that read them is a narrow ridge. Those weights therefore move in the eigenbasis of their inputs'
covariance. Within that basis the mass is diagonal: prior precision plus Fisher information.

One rotation of all the inputs would cost more than the gradient does. So each column's ramps are
rotated by themselves, and then only those inputs that are still correlated are rotated together.

A weight's Fisher information is the sum over rows of ``(delta * source)²``, for the delta of the
unit that it feeds and the source that it reads.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._data.inputs import Inputs
from credenet._inference.compiled import trajectory
from credenet._inference.compiled.machine import Record
from credenet._inference.compiled.model import CompiledModel
from credenet._inference.compiled.trajectory import Rotation
from credenet._inference.sampling.chain import Target
from credenet._model.network import Network

_SAMPLED_ROWS = 2000
# Beyond this many inputs, changing basis costs more than the gradient does.
_MOST_ROTATED_INPUTS = 600
# Up to this many cost next to nothing. Among more, an input is left alone if its squared
# correlations with the others add up to little.
_FREELY_ROTATED_INPUTS = 32
_LEAST_COUPLING = 0.5
# The indicators of more levels than this are all but uncorrelated, and are never formed.
_MOST_FORMED_LEVELS = 100


class _Reading(NamedTuple):
    """The squares of the sources of a block that reads the inputs, in that block's basis."""

    formed: IntArray  # which sources have their squares given row by row
    squares: FloatArray  # (formed, rows)
    variances: FloatArray  # of every source: the others' mean squares, over all the rows


@dataclass(frozen=True)
class Metric:
    rotations: tuple[Rotation, ...]  # from the weights to the coordinates, one after another
    packed: Record  # the same, for compiled code
    fisher: FloatArray  # the diagonal of the Fisher information, in the coordinates
    rows: CompiledModel  # the sample that it is estimated on
    readings: tuple[_Reading | None, ...]  # by block. They do not change with the weights

    @classmethod
    def estimate(
        cls, rng: np.random.Generator, target: Target, weights: FloatArray, precision: FloatArray
    ) -> Self:
        """Choose new bases at these weights."""
        network, rows = target.compiled.model.network, target.compiled.sample(rng, _SAMPLED_ROWS)
        deltas, values = _deltas_and_values(rng, rows, weights)
        formed, sources, variances = _form_sources(inputs := rows.data.inputs)
        spans = [one.span for one in inputs.lookups if one.is_ramps]
        runs = [np.flatnonzero((formed >= span.start) & (formed < span.stop)) for span in spans]
        chance = 1 / rows.data.n_rows - 1 / target.compiled.data.n_rows
        rotations: list[Rotation] = []
        readings: list[_Reading | None] = [None] * len(network.blocks)
        for index, block in enumerate(network.blocks):
            if not block.reads_inputs:
                continue
            read = formed if block.has_bias else formed[:-1]
            # A weight that bounces off zero, or rests there, must be its own coordinate.
            is_free = ~network.matrices(target.prior.signs)[index].any(axis=0)[read]
            stds = network.matrices(precision)[index].min(axis=0)[read] ** -0.5
            sizes = np.sqrt(np.mean(deltas[index] ** 2, axis=0))
            rotated = sources[: len(read)].copy()
            free_runs: list[IntArray] = [run for run in runs if is_free[run].all()]
            bases = [(run, _decorrelate(rotated, sizes, stds, run)) for run in free_runs]
            if len(coupled := _coupled(rotated, sizes, stds, is_free, chance)):
                bases.append((coupled, _decorrelate(rotated, sizes, stds, coupled)))
            rotations += [Rotation(index, read[places], basis) for places, basis in bases]
            readings[index] = _Reading(read, rotated**2, variances[: block.shape[1]])
        fisher = _fisher_diagonal(network, deltas, values, tuple(readings))
        packed = trajectory.pack_rotations(network, rotations)
        return cls(tuple(rotations), packed, fisher, rows, tuple(readings))

    def updated(self, rng: np.random.Generator, weights: FloatArray, gain: float) -> Self:
        """Move the Fisher information a share ``gain`` of the way to its value at these weights."""
        deltas, values = _deltas_and_values(rng, self.rows, weights)
        fisher = _fisher_diagonal(self.rows.model.network, deltas, values, self.readings)
        return self.moved_towards(fisher, gain)

    def moved_towards(self, fisher: FloatArray, gain: float) -> Self:
        return replace(self, fisher=self.fisher + gain * (fisher - self.fisher))

    def mass(self, precision: FloatArray) -> FloatArray:
        of_prior = trajectory.diagonal_in_coordinates(self.packed, precision)
        return np.asarray(self.fisher + of_prior, np.float32)

    def fisher_of_weights(self, network: Network) -> FloatArray:
        """The diagonal of the Fisher information in the weights themselves.

        A basis is an orthogonal matrix with scaled rows, so its inverse is a scaled transpose.
        """
        blocks = network.matrices(fisher := self.fisher.copy())
        for block, sources, matrix in reversed(self.rotations):
            inverse = matrix.T / np.sum(matrix**2, axis=1)
            blocks[block][:, sources] = blocks[block][:, sources] @ inverse**2
        return fisher


def _deltas_and_values(
    rng: np.random.Generator, rows: CompiledModel, weights: FloatArray
) -> tuple[list[FloatArray], list[FloatArray]]:
    """Backpropagate output gradients whose covariance is the likelihood's curvature.

    Random signs make the outputs' cross terms cancel, so one backward pass serves them all.
    """
    likelihood = rows.model.likelihood.at_rows(rows.data.targets)

    def slopes_at(outputs: FloatArray) -> FloatArray:
        root = np.sqrt(likelihood.curvature(outputs) * rows.data.weights)
        return np.asarray(np.copysign(root, rng.random(root.shape, np.float32) - 0.5), np.float32)

    return rows.backpropagate(weights, slopes_at)


def _form_sources(inputs: Inputs) -> tuple[IntArray, FloatArray, FloatArray]:
    """The places and values of the inputs that are formed, then the bias, and `variances`."""
    n_inputs, n_rows = inputs.shape
    variances, is_formed = np.zeros(n_inputs + 1, np.float32), np.ones(n_inputs + 1, bool)
    narrow = []
    for lookup in inputs.lookups:
        if lookup.is_ramps or len(lookup.means) <= _MOST_FORMED_LEVELS:
            narrow.append(lookup)
        else:
            is_formed[lookup.span] = False
            variances[lookup.span] = lookup.means * (1 - lookup.means)
    positions = np.cumsum(is_formed) - 1
    sources = np.ones((positions[-1] + 1, n_rows), np.float32)
    sources[positions[inputs.dense_places]] = inputs.dense
    for lookup in narrow:
        sources[positions[lookup.span]] = lookup.toarray()
    return np.flatnonzero(is_formed), sources, variances


def _coupled(
    sources: FloatArray, sizes: FloatArray, stds: FloatArray, is_free: BoolArray, chance: float
) -> IntArray:
    """Which of the free sources are correlated with others, for rows of these ``sizes``.

    ``chance`` is the squared correlation that comes of looking at only a sample of the rows.
    """
    # The ramps and the bias come last, and gain the most.
    places = np.flatnonzero(is_free)[-_MOST_ROTATED_INPUTS:]
    if len(places) <= _FREELY_ROTATED_INPUTS:
        return places
    curvature = _covariance(sources[places] * sizes, stds[places]) + np.eye(len(places))
    squares = curvature**2 / np.outer(np.diag(curvature), np.diag(curvature))
    return np.extract(squares.sum(axis=1) - 1 > _LEAST_COUPLING + chance * len(places), places)


def _covariance(sources: FloatArray, stds: FloatArray) -> FloatArray:
    """That of the sources, in units in which the prior is round."""
    scaled = sources * stds[:, None]
    return np.asarray(np.nan_to_num(scaled @ scaled.T, posinf=1e38, neginf=-1e38), float)


def _decorrelate(
    sources: FloatArray, sizes: FloatArray, stds: FloatArray, places: IntArray
) -> FloatArray:
    """The basis in which the prior is round and the sources at these places are uncorrelated.

    Those ``sources`` and their ``stds`` are changed to it in place.
    """
    vectors = np.linalg.eigh(_covariance(sources[places] * sizes, stds[places])).eigenvectors
    basis = np.asarray(stds[places, None] * vectors, np.float32)
    sources[places], stds[places] = basis.T @ sources[places], 1
    return basis


def _fisher_diagonal(
    network: Network,
    deltas: list[FloatArray],
    values: list[FloatArray],
    readings: tuple[_Reading | None, ...],
) -> FloatArray:
    fisher = np.empty(network.n_weights, np.float32)
    blocks = zip(network.matrices(fisher), deltas, readings, strict=True)
    for index, (matrix, delta, reading) in enumerate(blocks):
        square = delta * delta
        matrix[:] = square.sum(axis=1, keepdims=True)  # A bias reads the constant 1.
        if reading is not None:
            # A sample of rows would miss most levels of a wide category, so their share stands in.
            matrix *= reading.variances
            matrix[:, reading.formed] = square @ reading.squares.T
        elif index <= len(values):
            matrix[:, :-1] = square @ (values[index - 1] ** 2).T
    return fisher
