"""A posterior that is a committee of linearised networks, each with Gaussian weights.

A network is replaced by its tangent at the mode, f(w) ≈ f(w*) + J (w - w*), so its outputs are
Gaussian with covariance J A⁻¹ Jᵀ. The curvature A was measured on that same tangent. Along the
directions that it calls flat the real network bends away, and running draws through the real
network would ruin the fit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from credenet._arrays import Array, FloatArray, floats
from credenet._fitted.posteriors.group_effects import Spread, variance_between
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import balanced_points, mirrored_points
from credenet._fitted.posteriors.sampled import N_DRAWN, Networks, SampledPosterior
from credenet._model.jacobian import jacobian, row_chunks, times_lower_triangle
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Model
from credenet._model.network import Network
from credenet._model.radial_basis import RadialBasis
from credenet._records import record

# The points that stand for each member when class probabilities are averaged.
_POINTS_PER_NETWORK = 64


@record("posterior.linearized_network")
@dataclass(frozen=True)
class LinearizedNetwork:
    """A Gaussian over the weights with covariance ``rootᵀ root``, and the noise that goes with it.

    Attributes
    ----------
    network : Network
        Its outputs are the means or the logits. The noise is no output of it.
    center : array of shape (weights,)
    packed_root : array of shape (weights (weights + 1) / 2,)
        The lower triangle of ``root``, column by column.
    noise_variance : array of shape (targets, 1), or None if the noise was not learned
    spreads : tuple of Spread
        After a fit to groups of rows, how the groups of each level differ.
    """

    network: Network
    center: FloatArray
    packed_root: FloatArray
    noise_variance: FloatArray | None
    spreads: tuple[Spread, ...] = ()

    def __post_init__(self) -> None:
        size = self.network.n_weights
        if self.center.shape != (size,) or self.packed_root.shape != (size * (size + 1) // 2,):
            raise ValueError("the weights or their covariance do not fit the network")
        noise = self.noise_variance
        if noise is not None and noise.shape != (self.network.n_outputs, 1):
            raise ValueError("the noise does not fit the network")

    def outputs(self, inputs: FloatArray) -> FloatArray:
        """The outputs at the centre, of shape (outputs, rows)."""
        return floats(self.network.forward(self.center, inputs).outputs)

    def networks(self, likelihood: Likelihood, steps: FloatArray | None = None) -> Networks:
        """The tangent at the centre, or so many standard normal ``steps`` away from it."""
        network, center, moves = self.network, self.center, np.zeros((1, len(self.center)))
        if steps is not None:
            moves = steps @ np.tril(lapack.dtpttr(len(center), self.packed_root, uplo="L")[0])
        if self.noise_variance is not None and likelihood.learned_noise_floor is not None:
            network = replace(network, n_constants=network.n_outputs)
            center = np.append(center, likelihood.scale_output(self.noise_variance))
        weights = center + np.pad(moves, [(0, 0), (0, len(center) - len(self.center))])
        spreads = tuple(
            spread if steps is None else spread.drawn(len(steps) // 2, level)
            for level, spread in enumerate(self.spreads)
        )
        tangent_at = center if network.hidden_layer_sizes else None
        return Networks(Model(network, likelihood), weights, spreads, tangent_at=tangent_at)

    def of_loadings(self, function: Callable[[Array], Array], inputs: FloatArray) -> Array:
        """Join what ``function`` makes of ``root Jᵀ``, (outputs, weights, rows), a chunk at a time.

        Multiplying standard normal draws by that gives draws of the outputs about their centre.
        """
        network, pieces = self.network, []
        root, _ = lapack.dtpttr(network.n_weights, self.packed_root, uplo="L")
        directions = np.eye(network.n_outputs + network.n_constants)[:, :, None]
        for rows in row_chunks(inputs.shape[1], len(directions) * network.n_weights):
            forward = network.forward(self.center, inputs[:, rows])
            slopes = (jacobian(network, self.center, forward, one) for one in directions)
            pieces.append(function(np.stack([times_lower_triangle(root, one) for one in slopes])))
        return np.concatenate(pieces, axis=-1)


def pack_lower_triangle(triangle: FloatArray) -> FloatArray:
    return np.asarray(lapack.dtrttp(triangle, uplo="L")[0])


@record("posterior.linearized")
@dataclass(frozen=True)
class LinearizedPosterior:
    """Equally probable ``members``, in falling order of evidence. Their networks may differ.

    With a ``front`` they read its features, and not the inputs.
    """

    likelihood: Likelihood
    members: tuple[LinearizedNetwork, ...]
    front: RadialBasis | None = None

    def __post_init__(self) -> None:
        if len({(m.network.n_inputs, m.network.n_outputs) for m in self.members}) != 1:
            raise ValueError("the committee's networks do not have the same inputs and outputs")
        if self.front and self.members[0].network.n_inputs != len(self.front.centers) + 1:
            raise ValueError("the weights do not fit the basis")

    @property
    def n_members(self) -> int:
        return len(self.members) * (1 if self.likelihood.is_numeric else _POINTS_PER_NETWORK)

    def ensemble(self, inputs: FloatArray) -> Ensemble:
        inputs, centers = self._read(inputs)
        n_networks, n_outputs, n_rows = centers.shape
        if self.likelihood.is_numeric:
            variances = np.stack([one.of_loadings(_variances, inputs) for one in self.members])
            return Ensemble(self._as_parameters(centers, inputs, spread=variances), variances)
        # The same points are spread over every row's Gaussian, so that no row affects another.
        points = mirrored_points(n_networks, _POINTS_PER_NETWORK, n_outputs, scramble=False)
        covariances = np.stack([one.of_loadings(self._covariances, inputs) for one in self.members])
        logits = (centers[:, None] + _scattered(covariances, points)).reshape(-1, n_outputs, n_rows)
        owners = np.arange(n_networks).repeat(_POINTS_PER_NETWORK)
        return Ensemble(self._as_parameters(logits, inputs, owners))

    def central_outputs(self, inputs: FloatArray) -> FloatArray:
        inputs, centers = self._read(inputs)
        return self._as_parameters(centers, inputs)

    def draw_outputs(self, inputs: FloatArray, n_draws: int, seed: int) -> FloatArray:
        rng = np.random.default_rng(seed)
        chosen = rng.integers(len(self.members), size=n_draws)
        inputs, centers = self._read(inputs)
        outputs = centers[chosen]
        for index, member in enumerate(self.members):
            draws = np.flatnonzero(chosen == index)
            normals = rng.standard_normal((len(draws), len(member.center)))
            outputs[draws] += member.of_loadings(normals.__matmul__, inputs).swapaxes(0, 1)
        return self._as_parameters(outputs, inputs, chosen)

    def sampled(self) -> SampledPosterior:
        n_each = 2 * math.ceil(N_DRAWN / 2 / len(self.members))
        steps = (balanced_points(n_each, len(member.center)) for member in self.members)
        pairs = zip(self.members, steps, strict=True)
        chains = (one.networks(self.likelihood, own) for one, own in pairs)
        return SampledPosterior(tuple(replace(chain, front=self.front) for chain in chains))

    def thinned(self, n_networks: int) -> Self:
        return replace(self, members=self.members[:n_networks])

    def _read(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """What the networks read, and their outputs at their centres."""
        features = self.front(inputs) if self.front else inputs
        return features, np.stack([member.outputs(features) for member in self.members])

    def _covariances(self, loadings: Array) -> Array:
        """Those of the logits, of shape (outputs, outputs, rows)."""
        if self.likelihood.is_shift_invariant:
            # A shift of all the logits changes nothing, so no points are spent on it.
            loadings = loadings - loadings.mean(axis=0)
        return np.vecdot(loadings[:, None], loadings, axis=-2)  # type: ignore[call-overload]

    def _as_parameters(
        self, outputs: FloatArray, inputs: FloatArray, chosen: Array = ..., spread: Array = 0.0
    ) -> FloatArray:
        """From the ``chosen`` members' (outputs, rows) to (parameters, chosen, targets, rows)."""
        likelihood = self.likelihood
        if likelihood.learned_noise_floor is not None:
            variance = np.array([member.noise_variance for member in self.members])[chosen] + spread
            outputs = np.stack(np.broadcast_arrays(outputs, likelihood.scale_output(variance)))
        else:
            outputs = floats(Model(self.members[0].network, likelihood).arrange(outputs))
        if not self.members[0].spreads:
            return outputs
        loadings = (one.networks(likelihood).within_groups(inputs)[1] for one in self.members)
        between = np.concatenate([variance_between(likelihood, own) for own in loadings])
        return likelihood.widened(outputs, between[chosen])


def _variances(loadings: Array) -> Array:
    return (loadings * loadings).sum(axis=1)


def _scattered(covariances: Array, points: FloatArray) -> Array:
    """Each member's Cholesky factor times its points, of shape (members, points, outputs, rows).

    The factor is made a column at a time, for all the rows at once.
    """
    size = points.shape[-1]
    identity, columns = np.eye(size)[..., None], []
    trace = (covariances * identity).sum(axis=1).sum(axis=1)
    rest = covariances + identity * (1e-9 * trace + 1e-30)[:, None, None]
    for index in range(size):
        column = rest[:, index] / np.sqrt(rest[:, index, index])[:, None]
        columns.append(column * (np.arange(size) >= index)[:, None])
        rest = rest - columns[-1][:, None] * columns[-1][:, :, None]
    return np.moveaxis(points[:, None] @ np.stack(columns, axis=2), 2, 1)
