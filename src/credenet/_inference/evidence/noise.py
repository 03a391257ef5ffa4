"""Re-estimate the noise, so that the evidence rises.

MacKay's update is ``noise variance = squared error / (N - gamma)``. Alone it overfits when there
are few rows, so the variance has a mild prior of its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import FloatArray
from credenet._model.model import Data

_MOST_FORFEITED = 3.0
# Training starts by assuming little noise, so that the network takes up whatever signal there is.
_FIRST_NOISE_SHARE = 0.05


@dataclass(frozen=True)
class NoisePrior:
    """The prior on each target's noise variance. All fields have shape (targets, 1).

    The log variance has a density proportional to ``variance ** (n_forfeited / 2)`` between
    ``least`` and ``most``. That takes so many rows off the count, and stops a model with as many
    weights as rows from passing through every point and concluding that there is no noise.
    """

    least: FloatArray
    most: FloatArray
    n_forfeited: FloatArray
    n_measured: FloatArray

    @classmethod
    def build(cls, floor: FloatArray, data: Data, n_weights: int) -> Self:
        n_measured = data.weights.sum(axis=1, keepdims=True)
        mean = np.average(data.targets, axis=1, weights=data.weights, keepdims=True)
        squares = np.sum(data.weights * (data.targets - mean) ** 2, axis=1, keepdims=True)
        # The noise is at most what the intercept alone would leave.
        most = np.maximum(squares / np.maximum(n_measured - 1, n_measured / 2), floor**2)
        crowding = np.minimum(n_weights / len(n_measured) / n_measured, 1.0)
        return cls(floor**2, most, _MOST_FORFEITED * crowding**2, n_measured)

    def start(self, looseness: float) -> FloatArray:
        """A start that expects little of the weights also expects more of the noise."""
        share = min(_FIRST_NOISE_SHARE / min(looseness, 1.0) ** 2, 1.0)
        return np.asarray(np.maximum(share * self.most, self.least))

    def reestimate(
        self, variance: FloatArray, squares: FloatArray, gammas: FloatArray
    ) -> FloatArray:
        """Each target's new variance, from its squared error and its share of the parameters."""
        spare_rows = np.maximum(self.n_measured - gammas, 1e-9 * self.n_measured)
        unbounded = (squares + self.n_forfeited * variance) / spare_rows
        return np.asarray(np.clip(unbounded, self.least, self.most))
