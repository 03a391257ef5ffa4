"""Random effects for groups of rows, within the Laplace approximation.

Each group adds offsets u of its own to some of the network's biases. They follow the weights in one
vector, and have Gaussian priors as the weights do. No two groups share a row, so the curvature is

    | A   Bᵀ |
    | B   D  |    with D block-diagonal, one small block for each group.

Eliminating u leaves the Schur complement A - Bᵀ D⁻¹ B, which is the size of the network alone. The
cost thus grows only linearly with the groups. For a linear network with Gaussian noise, this is the
linear mixed model exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from credenet._arrays import FloatArray, IntArray
from credenet._inference.evidence.curvature import Quadratic, chunk_terms
from credenet._inference.evidence.laplace import Laplace, cholesky_solve
from credenet._model.jacobian import row_chunks
from credenet._model.model import Data, Model
from credenet._model.network import Network, Pass
from credenet._model.weight_groups import Grouping, WeightGroup, outer_biases


@dataclass(frozen=True)
class GroupEffects:
    """``biases`` locates, among the weights, ``n_hidden`` first-layer biases and the outputs'."""

    of_row: IntArray
    n_groups: int
    biases: IntArray
    n_hidden: int

    @classmethod
    def build(cls, network: Network, of_row: IntArray, *, in_hidden_layer: bool) -> Self:
        biases = outer_biases(network)[0 if in_hidden_layer else -network.n_outputs :]
        return cls(of_row, int(of_row.max()) + 1, biases, len(biases) - network.n_outputs)

    def extend(self, grouping: Grouping) -> Grouping:
        """Append the offsets, with one prior for the hidden layer and one for each output."""
        n_outputs = len(self.biases) - self.n_hidden
        of_bias = [WeightGroup("group_effect", 0)] * self.n_hidden + [
            WeightGroup("group_effect", 0, "location", target=index) for index in range(n_outputs)
        ]
        groups = (*grouping.groups, *dict.fromkeys(of_bias))
        of_offset = np.tile([groups.index(group) for group in of_bias], self.n_groups)
        return Grouping(groups, np.concatenate([grouping.of_weight, of_offset]))

    def forward(
        self, network: Network, weights: FloatArray, inputs: FloatArray, rows: slice = slice(None)
    ) -> Pass:
        """Run the network on the ``inputs`` of these rows, each with its group's offsets."""
        offsets = weights[network.n_weights :].reshape(self.n_groups, -1)[self.of_row[rows]].T
        hidden, output = np.split(offsets, [self.n_hidden])
        forward = network.forward(np, weights, inputs, offsets=hidden if len(hidden) else None)
        forward.outputs[: len(output)] += output
        return forward

    def gauss_newton(self, model: Model, weights: FloatArray, data: Data) -> "GroupedQuadratic":
        """An offset moves the outputs as its bias does, so both have the same Jacobian."""
        n_weights, n_biases = model.network.n_weights, len(self.biases)
        error, gradient, curvature = 0.0, np.zeros(len(weights)), np.zeros((n_weights, n_weights))
        by_offset = gradient[n_weights:].reshape(self.n_groups, n_biases)
        coupling = np.zeros((self.n_groups, n_biases, n_weights))
        for rows in row_chunks(data.n_rows, n_weights):
            chunk = data.take(rows)
            forward = self.forward(model.network, weights, chunk.inputs, rows)
            chunk_error, slope, roots = chunk_terms(model, weights, chunk, forward)
            error += chunk_error
            gradient[:n_weights] += model.network.gradient(np, weights, forward, slope)

            present, position = np.unique(self.of_row[rows], return_inverse=True)
            membership = sparse.eye_array(len(present), format="csc")[:, position]
            hidden = model.network.deltas(weights, forward, slope)[0][: self.n_hidden]
            by_offset[present] += membership @ np.concatenate([hidden, slope])[:n_biases].T
            for root in roots:
                curvature += root @ root.T
                for index, bias in enumerate(self.biases):
                    coupling[present, index] += membership @ (root * root[bias]).T
        return GroupedQuadratic(Quadratic(error, gradient, curvature), coupling, self.biases)


class GroupedQuadratic(NamedTuple):
    """A `Quadratic` whose gradient covers the offsets too, and their coupling to the weights."""

    plain: Quadratic
    coupling: FloatArray  # B, of shape (groups, biases, weights)
    biases: IntArray

    @property
    def error(self) -> float:
        return self.plain.error

    @property
    def gradient(self) -> FloatArray:
        return self.plain.gradient

    def solve(self, diagonal: FloatArray, vector: FloatArray) -> FloatArray:
        """Divide ``vector`` by the curvature plus ``diagonal``."""
        schur, inverse, gain = self._eliminate(diagonal)
        top, bottom = np.split(vector, [len(schur)])
        bottom = bottom.reshape(inverse.shape[:2])
        top = cholesky_solve(schur, diagonal[: len(top)], top - np.tensordot(bottom, gain, 2))
        return np.append(top, np.matvec(inverse, bottom) - gain @ top)

    def laplace(self, prior_precisions: FloatArray) -> Laplace:
        schur, inverse, gain = self._eliminate(prior_precisions)
        of_weights = Laplace.build(schur, prior_precisions[: len(schur)])
        through_weights = np.sum((gain.reshape(-1, len(schur)) @ of_weights.root.T) ** 2, axis=1)
        of_offsets = inverse.diagonal(axis1=1, axis2=2).ravel() + through_weights
        return Laplace(
            of_weights.root,
            prior_precisions,
            np.append(of_weights.variances, of_offsets),
            of_weights.log_volume + 0.5 * float(np.linalg.slogdet(inverse).logabsdet.sum()),
        )

    def _eliminate(self, diagonal: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """A - Bᵀ D⁻¹ B, D⁻¹ and D⁻¹ B, with the offsets' part of ``diagonal`` added to D."""
        n_groups, n_biases, n_weights = self.coupling.shape
        prior = diagonal[n_weights:].reshape(n_groups, n_biases, 1) * np.eye(n_biases)
        inverse = np.linalg.inv(self.coupling[..., self.biases] + prior)
        gain = inverse @ self.coupling
        schur = self.plain.curvature - np.tensordot(self.coupling, gain, ([0, 1], [0, 1]))
        return schur, inverse, gain
