"""The Gauss-Newton curvature of the data error, summed over chunks of rows.

It is Jᵀ F J, with J the Jacobian of the outputs and F the likelihood's Fisher information in
them. Unlike the full Hessian, it is never negative and needs only first derivatives.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._model.jacobian import jacobian, row_chunks, times_lower_triangle
from credenet._model.likelihoods import Likelihood, Softmax
from credenet._model.model import Data, Model
from credenet._model.network import Pass


class Quadratic(NamedTuple):
    """The negative log likelihood near some weights."""

    error: float
    gradient: FloatArray  # (weights,)
    curvature: FloatArray  # (weights, weights)


def gauss_newton(model: Model, weights: FloatArray, data: Data) -> Quadratic:
    """Expand the negative log likelihood about ``weights``, in one pass over the rows."""
    error, gradient, curvature = 0.0, np.zeros(len(weights)), np.zeros((len(weights),) * 2)
    for chunk, forward, outputs in _passes(model, weights, data):
        error -= np.sum(chunk.weights * model.likelihood.log_density(np, outputs, chunk.targets))
        slope = -chunk.weights * model.likelihood.gradient(np, outputs, chunk.targets)
        gradient += model.network.gradient(
            np, weights, forward, slope.reshape(forward.outputs.shape)
        )
        for direction in _fisher_roots(model.likelihood, outputs, chunk.weights):
            root = jacobian(model.network, weights, forward, direction)
            curvature += root @ root.T
    return Quadratic(error, gradient, curvature)


def parameters_by_target(
    model: Model, weights: FloatArray, data: Data, covariance_root: FloatArray
) -> FloatArray:
    """How many well-determined parameters each target pays for: tr(A⁻¹ Jᵀ F J), (targets,)."""
    shares = np.zeros(model.network.n_outputs)
    for chunk, forward, outputs in _passes(model, weights, data):
        for target, direction in enumerate(_fisher_roots(model.likelihood, outputs, chunk.weights)):
            root = jacobian(model.network, weights, forward, direction)
            shares[target] += np.sum(times_lower_triangle(covariance_root, root) ** 2)
    return shares


def _passes(
    model: Model, weights: FloatArray, data: Data
) -> Iterator[tuple[Data, Pass, FloatArray]]:
    """Yield each chunk of rows, its forward pass, and the likelihood's parameters on it."""
    for rows in row_chunks(data.n_rows, len(weights)):
        chunk = data.take(rows)
        forward = model.network.forward(np, weights, chunk.inputs)
        yield chunk, forward, model.arrange(np, forward.outputs)


def _fisher_roots(
    likelihood: Likelihood, outputs: FloatArray, row_weights: FloatArray
) -> Iterator[FloatArray]:
    """Yield vectors v, of shape (outputs, rows), whose v vᵀ sum to each row's information."""
    if isinstance(likelihood, Softmax):
        # diag(p) - p pᵀ is the covariance of the class indicators: the sum of p_k (e_k - p)².
        probabilities = likelihood.probabilities(outputs[:, 0])
        for indicator, probability in zip(np.eye(len(outputs)), probabilities, strict=True):
            yield np.sqrt(row_weights * probability) * (indicator[:, None] - probabilities)
    else:
        roots = np.sqrt(row_weights * likelihood.curvature(outputs)[0])
        for indicator in np.eye(len(roots)):
            yield indicator[:, None] * roots
