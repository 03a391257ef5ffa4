"""One target's predictive distributions for some rows, as weighted sums of components."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from credenet._arrays import Array, BoolArray, FloatArray, IntArray
from credenet._model.likelihoods.components import Components, CountComponents


@dataclass(frozen=True)
class PredictiveMixture:
    """Components and their weights, of shape (rows, components), in standardised units.

    A field of ``components`` that is the same for all rows may have a single row. Sums run along
    the last axis, so their rounding does not depend on which other rows are present. Methods
    take and return arrays of shape (rows,).
    """

    components: Components
    weights: FloatArray

    @classmethod
    def over_members(
        cls, components: Components, weights: FloatArray, shape: tuple[int, ...], target: int
    ) -> "PredictiveMixture":
        """Pool one target's components, which broadcast to (parts, members, targets, rows)."""

        def pool(field: Array) -> Array:
            n_rows = field.shape[-1]
            full = np.broadcast_to(field, (*shape[:-1], n_rows))
            return np.ascontiguousarray(full[:, :, target].reshape(-1, n_rows).T)

        pooled = pool(weights) / shape[1]
        return cls(components.map(pool), np.broadcast_to(pooled, (shape[-1], pooled.shape[1])))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def is_discrete(self) -> bool:
        return isinstance(self.components, CountComponents)

    def take(self, rows: IntArray | BoolArray | slice) -> "PredictiveMixture":
        """The mixture of some of the rows, which may repeat."""
        components = self.components.map(lambda field: field[rows] if len(field) > 1 else field)
        return PredictiveMixture(components, self.weights[rows])

    def average(self, values: FloatArray) -> Array:
        """Average values of shape (rows, components) by the weights."""
        return np.sum(self.weights * values, axis=-1)

    def cdf(self, x: FloatArray) -> Array:
        return np.minimum(self.average(self.components.cdf(x[:, None])), 1.0)

    def survival(self, x: FloatArray) -> Array:
        return np.minimum(self.average(self.components.survival(x[:, None])), 1.0)

    def density(self, x: FloatArray) -> Array:
        return self.average(np.exp(self.components.log_density(x[:, None])))

    def log_density(self, x: FloatArray) -> Array:
        return special.logsumexp(self.components.log_density(x[:, None]), b=self.weights, axis=-1)
