"""One target's predictive distributions for some rows, as weighted sums of components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._model.likelihoods.components import Components


@dataclass(frozen=True)
class PredictiveMixture:
    """Components and their weights, of shape (components, rows), in standardised units.

    A field of ``components`` that is the same for all rows may have a single row. In memory a
    row's components lie together, so the rounding of their sum does not depend on the other rows.
    Methods take and return arrays of shape (..., rows).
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
            return np.copy(full[:, :, target].reshape(-1, n_rows), order="F")

        pooled = pool(weights) / shape[1]
        return cls(components.map(pool), np.broadcast_to(pooled, (len(pooled), shape[-1])))

    def __len__(self) -> int:
        return int(self.weights.shape[-1])

    def __getitem__(self, key: Any) -> "PredictiveMixture":
        """``[..., rows]`` is the mixture of some of the rows, which may repeat."""
        components = self.components.map(lambda field: field[key] if field.shape[1] > 1 else field)
        return PredictiveMixture(components, self.weights[key])

    @property
    def is_discrete(self) -> bool:
        return self.components.is_discrete

    def average(self, values: FloatArray) -> Array:
        """Average values of shape (..., components, rows) by the weights."""
        return np.vecdot(self.weights, values, axis=-2)  # type: ignore[call-overload]

    def cdf(self, x: FloatArray) -> Array:
        return np.minimum(self.average(self.components.cdf(x[..., None, :])), 1.0)

    def survival(self, x: FloatArray) -> Array:
        return np.minimum(self.average(self.components.survival(x[..., None, :])), 1.0)

    def density(self, x: FloatArray) -> Array:
        return self.average(np.exp(self.components.log_density(x[..., None, :])))

    def log_density(self, x: FloatArray) -> Array:
        each = self.components.log_density(x[..., None, :])
        return special.logsumexp(each, b=self.weights, axis=-2)
