"""The Gauss-Newton curvature of the data error, summed over chunks of rows.

It is Jᵀ F J, with J the Jacobian of the outputs and F the likelihood's Fisher information in
them. Unlike the full Hessian, it is never negative and needs only first derivatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from credenet._arrays import FloatArray
from credenet._inference.evidence.laplace import Laplace, cholesky_solve
from credenet._model.jacobian import jacobian, row_chunks, times_lower_triangle
from credenet._model.model import Data, Model
from credenet._model.network import Pass


@dataclass(frozen=True)
class Quadratic:
    """The negative log likelihood near some weights."""

    error: float
    gradient: FloatArray  # (weights,)
    curvature: FloatArray  # (weights, weights)

    def solve(self, diagonal: FloatArray, vector: FloatArray) -> FloatArray:
        """Divide ``vector`` by the curvature plus ``diagonal``."""
        return cholesky_solve(self.curvature, diagonal, vector)

    def laplace(self, prior_precisions: FloatArray) -> Laplace:
        return Laplace.build(self.curvature, prior_precisions)


def gauss_newton(model: Model, weights: FloatArray, data: Data) -> Quadratic:
    """Expand the negative log likelihood about ``weights``, in one pass over the rows."""
    error, gradient, curvature = 0.0, np.zeros(len(weights)), np.zeros((len(weights),) * 2)
    for chunk, forward in _passes(model, weights, data):
        chunk_error, slope, roots = chunk_terms(model, weights, chunk, forward)
        error += chunk_error
        gradient += model.network.gradient(weights, forward, slope)
        for root in roots:
            curvature += root @ root.T
    return Quadratic(error, gradient, curvature)


def chunk_terms(
    model: Model, weights: FloatArray, chunk: Data, forward: Pass
) -> tuple[float, FloatArray, Iterator[FloatArray]]:
    """The error on some rows, its slope in their outputs, and matrices R with ΣR Rᵀ = Jᵀ F J."""
    likelihood, outputs = model.likelihood, model.arrange(forward.outputs)
    error = -np.sum(chunk.weights * likelihood.log_density(outputs, chunk.targets))
    slope = -chunk.weights * likelihood.gradient(outputs, chunk.targets)
    directions = (np.sqrt(chunk.weights) * root for root in likelihood.fisher_roots(outputs))
    roots = (jacobian(model.network, weights, forward, direction) for direction in directions)
    return float(error), slope.reshape(forward.outputs.shape), roots


def parameters_by_target(
    model: Model, weights: FloatArray, data: Data, covariance_root: FloatArray
) -> FloatArray:
    """How many well-determined parameters each target pays for: tr(A⁻¹ Jᵀ F J), (targets,)."""
    shares = np.zeros(model.network.n_outputs)
    for chunk, forward in _passes(model, weights, data):
        for target, root in enumerate(chunk_terms(model, weights, chunk, forward)[2]):
            shares[target] += np.sum(times_lower_triangle(covariance_root, root) ** 2)
    return shares


def _passes(model: Model, weights: FloatArray, data: Data) -> Iterator[tuple[Data, Pass]]:
    for rows in row_chunks(data.n_rows, len(weights)):
        chunk = data.take(rows)
        yield chunk, model.network.forward(weights, chunk.inputs)
