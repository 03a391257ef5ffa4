"""Random effects for groups of rows, within the Laplace approximation.

Each group adds offsets u of its own to some of the network's biases, constant or times an input.
They follow the weights in one vector, and have Gaussian priors as the weights do. The level with
the most groups comes last. No two of its groups share a row, so the curvature is

    | A   Bᵀ |    with A for the weights and the other levels' offsets,
    | B   D  |    and D block-diagonal, one small block for each group.

Eliminating u leaves the Schur complement A - Bᵀ D⁻¹ B, so the cost grows only linearly with that
level's groups. For a linear network with Gaussian noise, this is the linear mixed model exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from credenet._arrays import FloatArray, IntArray
from credenet._inference.evidence.curvature import Quadratic, chunk_terms
from credenet._inference.evidence.laplace import Laplace, cholesky_solve
from credenet._model.jacobian import row_chunks
from credenet._model.model import Data, Model
from credenet._model.network import Network, Pass
from credenet._model.weight_groups import Grouping, WeightGroup, outer_biases


class Level(NamedTuple):
    """Offset k of a group, times row ``terms[k]`` of ``factors``, moves outer bias ``units[k]``."""

    of_row: IntArray
    n_groups: int
    factors: FloatArray  # (terms, rows): ones, and then the inputs whose slopes differ
    terms: IntArray
    units: IntArray

    @property
    def size(self) -> int:
        return self.n_groups * len(self.units)

    def slopes(self, by_bias: FloatArray, rows: slice) -> FloatArray:
        """From slopes in the outer biases to those in each row's own offsets, (offsets, rows)."""
        return np.asarray(by_bias[self.units] * self.factors[self.terms, rows])

    def design(self, by_bias: FloatArray, rows: slice) -> sparse.csc_array:
        """The same for the offsets of all the groups, of shape (size, rows)."""
        slopes = self.slopes(by_bias, rows)
        places = self.of_row[rows, None] * len(slopes) + np.arange(len(slopes))
        entries = slopes.T.ravel(), places.ravel(), np.arange(len(places) + 1) * len(slopes)
        return sparse.csc_array(entries, shape=(self.size, len(places)))


@dataclass(frozen=True)
class GroupEffects:
    """The ``levels`` of groups, from the fewest offsets to the most."""

    network: Network
    levels: tuple[Level, ...]

    def extend(self, grouping: Grouping) -> Grouping:
        """Append the offsets. Each effect has a prior for the hidden layer and for each output."""
        groups, of_weight = {group: at for at, group in enumerate(grouping.groups)}, []
        for index, level in enumerate(self.levels):
            own = (
                WeightGroup("group_effect", 0, "location", target=output, effect=(index, term))
                if output >= 0
                else WeightGroup("group_effect", 0, effect=(index, term))
                for term, output in zip(level.terms, level.units - self._n_hidden, strict=True)
            )
            of_weight += [groups.setdefault(group, len(groups)) for group in own] * level.n_groups
        return Grouping(tuple(groups), np.concatenate([grouping.of_weight, of_weight]))

    def split(self, vector: FloatArray) -> list[FloatArray]:
        """Views of each level's part of a vector like the weights, of shape (groups, offsets)."""
        ends = np.cumsum([self.network.n_weights, *(level.size for level in self.levels)])
        parts = zip(self.levels, np.split(vector, ends)[1:], strict=False)
        return [part.reshape(level.n_groups, -1) for level, part in parts]

    def forward(self, weights: FloatArray, inputs: FloatArray, rows: slice = slice(None)) -> Pass:
        """Run the network on the ``inputs`` of these rows, each with its groups' offsets."""
        shifts = np.zeros((self._n_hidden + self.network.n_outputs, inputs.shape[1]))
        for level, offsets in zip(self.levels, self.split(weights), strict=True):
            own = offsets[level.of_row[rows]].T * level.factors[level.terms, rows]
            shifts += np.eye(len(shifts))[:, level.units] @ own
        hidden, output = np.split(shifts, [self._n_hidden])
        forward = self.network.forward(weights, inputs, offsets=hidden if len(hidden) else None)
        forward.outputs[:] += output
        return forward

    def gauss_newton(self, model: Model, weights: FloatArray, data: Data) -> Quadratic:
        """An offset moves the outputs as its bias does, so its Jacobian follows from the bias's."""
        network, biases, last = self.network, outer_biases(self.network), self.levels[-1]
        n_head, n_own = len(weights) - last.size, len(last.units)
        error, gradient, curvature = 0.0, np.zeros(len(weights)), np.zeros((n_head, n_head))
        coupling, blocks = np.zeros((last.size, n_head)), np.zeros((last.size, n_own))
        for rows in row_chunks(data.n_rows, n_head):
            chunk = data.take(rows)
            forward = self.forward(weights, chunk.inputs, rows)
            chunk_error, slope, roots = chunk_terms(model, weights, chunk, forward)
            error += chunk_error
            first_deltas = network.deltas(weights, forward, slope)[0]
            by_bias = np.vstack([first_deltas[: self._n_hidden], slope])
            by_level = (level.design(by_bias, rows).sum(axis=1) for level in self.levels)
            gradient += np.concatenate([network.gradient(weights, forward, slope), *by_level])
            for root in roots:
                *others, own = (level.design(root[biases], rows) for level in self.levels)
                head = np.vstack([root, *(other.toarray() for other in others)])
                curvature += head @ head.T
                coupling += own @ head.T
                blocks += own @ last.slopes(root[biases], rows).T
        by_group = (array.reshape(last.n_groups, n_own, -1) for array in (coupling, blocks))
        return GroupedQuadratic(error, gradient, curvature, *by_group)

    @property
    def _n_hidden(self) -> int:
        return sum(self.network.hidden_layer_sizes[:1])


@dataclass(frozen=True)
class GroupedQuadratic(Quadratic):
    """Its ``curvature`` is A, and its ``gradient`` covers all the offsets too."""

    coupling: FloatArray  # B, of shape (groups, offsets, size of A)
    blocks: FloatArray  # those of D, of shape (groups, offsets, offsets)

    def solve(self, diagonal: FloatArray, vector: FloatArray) -> FloatArray:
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
        n_groups, n_own, n_head = self.coupling.shape
        prior = diagonal[n_head:].reshape(n_groups, n_own, 1) * np.eye(n_own)
        inverse = np.linalg.inv(self.blocks + prior)
        gain = inverse @ self.coupling
        schur = self.curvature - np.tensordot(self.coupling, gain, ([0, 1], [0, 1]))
        return schur, inverse, gain
