"""The graph from a row's values to the outputs of a posterior's members."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np
from scipy.linalg import lapack

from credenet._arrays import Array, FloatArray
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Gap, OneHot, Part, Ramps, Spare
from credenet._export.graph import Node
from credenet._fitted.posteriors import (
    LinearizedPosterior,
    Posterior,
    RadialPosterior,
    SampledPosterior,
)
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.linearized import LinearizedNetwork, fixed_points
from credenet._fitted.posteriors.pooling import pool, smoothed
from credenet._fitted.posteriors.sampled import Networks
from credenet._model.likelihoods import ClassLikelihood, NoiseModel
from credenet._model.network import Pass


def encode(encoding: Encoding, columns: Mapping[int, Node]) -> Array:
    """As `Encoding.encode`. The graph never counts on how a runtime passes NaN along."""
    pieces = []
    for part in encoding.parts:
        if isinstance(part, Spare):
            pieces.append(np.zeros((part.width, 1)))
        elif isinstance(part, Gap):
            pieces.append(part(columns[part.column]))  # type: ignore[arg-type]
        else:
            pieces.append(_encode_part(part, columns[part.column]))
    return _labelled(np.concatenate(pieces), "x")


def _encode_part(part: Part, values: Array) -> Array:
    is_gap = np.isnan(values)
    values = np.where(is_gap, -1.0, values)
    if isinstance(part, OneHot):
        is_level = np.minimum(values, part.width - 1) == np.arange(part.width)[:, None]
        return np.where(values < 0, 0.0, is_level - part.shares[:, None])
    if isinstance(part, Ramps):
        rises = (values - part.knots[:-1, None]) / np.diff(part.knots)[:, None]
        inputs = (np.clip(rises, 0.0, 1.0) - part.means[:, None]) * np.sqrt(6 / part.width)
    else:
        inputs = part(values)
    return np.where(is_gap, 0.0, inputs)


def ensemble(posterior: Posterior, inputs: Array, is_plain: bool = False) -> Ensemble:
    """As `Posterior.ensemble`, or if it ``is_plain`` as `Posterior.central_outputs`."""
    if isinstance(posterior, RadialPosterior):
        squares = ((posterior.basis.centers[..., None] - inputs) ** 2).sum(axis=1)
        features = _labelled(posterior.basis.of_distances(squares), "h")
        return ensemble(posterior.linear, features, is_plain)
    if isinstance(posterior, LinearizedPosterior):
        return _linearized(posterior, inputs, is_plain)
    assert isinstance(posterior, SampledPosterior)
    alike = groupby(posterior.chains, lambda chain: chain.model.network)
    outputs = np.concatenate([_sampled(list(chains), inputs) for _, chains in alike], axis=1)
    likelihood = posterior.chains[0].model.likelihood
    if posterior.smoothing and isinstance(likelihood, NoiseModel) and not is_plain:
        return Ensemble(*smoothed(likelihood, outputs, posterior.smoothing))
    return Ensemble(outputs)


def _sampled(chains: list[Networks], inputs: Array) -> Array:
    model, network = chains[0].model, chains[0].model.network
    weights, inputs = (
        np.concatenate([chain.weights for chain in chains]),
        inputs[: network.n_inputs],
    )
    if chains[0].group_offsets is None:
        forward = network.forward(np, weights, inputs, to_predict=True)
        return model.arrange(np, _outputs(forward))
    offsets = np.concatenate([np.asarray(chain.group_offsets) for chain in chains])
    first, last = np.split(offsets.swapaxes(0, 1)[..., None], [network.blocks[0].shape[0]], axis=2)
    outputs = network.forward(np, weights, inputs, to_predict=True, offsets=first).outputs
    padding = (0, 0), (0, 0), (0, outputs.shape[2] - last.shape[2]), (0, 0)
    return pool(model.likelihood, model.arrange(np, outputs + np.pad(last, padding)))


def _linearized(posterior: LinearizedPosterior, inputs: Array, is_plain: bool) -> Ensemble:
    members, likelihood = posterior.members, posterior.likelihood
    passes = [member.network.forward(np, member.center, inputs) for member in members]
    centers = np.stack([_outputs(forward) for forward in passes])
    if is_plain:
        return Ensemble(posterior.as_parameters(centers, members))
    loadings = [_loadings(*pair) for pair in zip(members, passes, strict=True)]
    if not isinstance(likelihood, ClassLikelihood):
        variances = np.stack([(each**2).sum(axis=1) for each in loadings])
        return Ensemble(posterior.as_parameters(centers, members, variances), variances)
    if likelihood.is_shift_invariant:
        loadings = [each - each.mean(axis=0) for each in loadings]
    covariances = np.stack([(each[:, None] * each).sum(axis=2) for each in loadings])
    logits = centers[:, None] + _scatter(covariances, fixed_points(*centers.shape[:2]))
    return Ensemble(posterior.as_parameters(logits.reshape(-1, *centers.shape[1:]), members))


def _loadings(member: LinearizedNetwork, forward: Pass) -> Array:
    """As `LinearizedNetwork.loadings`, of shape (outputs, weights, rows)."""
    network = member.network
    root, _ = lapack.dtpttr(network.n_weights, member.packed_root, uplo="L")
    jacobians = []
    for direction in np.eye(network.n_outputs + network.n_constants)[:, :, None]:
        deltas, pieces = network.deltas(member.center, forward, direction), []
        for block, delta, source in zip(network.blocks, deltas, forward.sources, strict=True):
            source = np.concatenate([source, np.ones((int(block.has_bias), 1))])
            pieces.append((delta[:, None] * source).reshape(-1, 1))
        jacobians.append(np.concatenate(pieces))
    return np.tril(root) @ np.stack(jacobians)


def _scatter(covariances: Array, points: FloatArray) -> Array:
    """Each member's Cholesky factor times its points, made a column of the factor at a time."""
    size = points.shape[-1]
    identity = np.eye(size)[..., None]
    trace = (covariances * identity).sum(axis=1).sum(axis=1)
    rest, total = covariances + identity * (1e-9 * trace + 1e-30)[:, None, None], 0
    for index in range(size):
        column = rest[:, index] / np.sqrt(rest[:, index, index])[:, None]
        column = column * (np.arange(size) >= index)[:, None]
        rest = rest - column[:, None] * column[:, :, None]
        total = total + column[:, None] * points[:, :, index, None, None]
    return total


def _outputs(forward: Pass) -> Array:
    for layer, values in enumerate(forward.sources[1 : len(forward.slopes) + 1], 1):
        _labelled(values, f"h{layer}_")
    return _labelled(forward.outputs, "o")


def _labelled(node: Array, label: str) -> Array:
    node.label = label
    return node
