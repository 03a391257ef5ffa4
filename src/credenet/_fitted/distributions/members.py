"""The distribution that each member of an ensemble gives to a chunk of rows."""

from collections.abc import Iterator

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray
from credenet._fitted.distributions.mixture import PredictiveMixture
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import has_role
from credenet._model.likelihoods import NoiseModel
from credenet._model.likelihoods.gaussian import Normal

# Rows times components in a mixture. Its many passes are best made within the cache.
_MIXTURE_CELLS = 2**15


class Members:
    """An ensemble's outputs read through a noise model, in standardised units."""

    def __init__(self, noise_model: NoiseModel, ensemble: Ensemble) -> None:
        outputs = ensemble.outputs.astype(float, copy=False)
        self.components, self.weights = noise_model.components(outputs)
        self._shape = (len(self.weights), *outputs.shape[1:])  # parts, members, targets, rows
        self._bounds = noise_model.standard_bounds
        self._weight_variance = ensemble.weight_variance
        if self._weight_variance is not None and not has_role(noise_model, "scale").any():
            # There is no scale output that could have carried the weights' spread.
            variance = self.components.moments()[1] + self._weight_variance
            self.components = Normal(outputs, np.sqrt(variance))

    def variances(self) -> FloatArray:
        """The variance within members and between them, of shape (2, targets, rows)."""
        if self._bounds is None:
            means, variances = self.components.moments()
        else:
            means, variances = self.components.clipped_moments(*self._bounds)
        member_means = np.sum(self.weights * means, axis=0)
        within = np.sum(self.weights * (variances + (means - member_means) ** 2), axis=0)
        noise, model = within.mean(axis=0), member_means.var(axis=0)
        if self._weight_variance is not None:
            spread = self._weight_variance.mean(axis=0)
            noise, model = np.maximum(noise - spread, 0), model + spread
        return np.stack([noise, model])

    def mixtures(self, target: int) -> Iterator[tuple[slice, PredictiveMixture]]:
        """One target's mixture over all members, for consecutive ranges of the rows."""
        whole = PredictiveMixture.over_members(self.components, self.weights, self._shape, target)
        size = max(_MIXTURE_CELLS // len(whole.weights), 1)
        for first in range(0, len(whole), size):
            rows = slice(first, min(first + size, len(whole)))
            yield rows, whole[..., rows]

    def draw(self, chosen: IntArray, rng: np.random.Generator) -> Array:
        """Draw (draws, targets, rows) from the members ``chosen``, of shape (draws, rows or 1)."""
        n_parts, _, n_targets, n_rows = self._shape
        cells = chosen[:, None, :], np.arange(n_targets)[:, None], np.arange(n_rows)
        part: Array = 0
        if n_parts > 1:
            passed = np.cumsum(np.broadcast_to(self.weights, self._shape)[:-1], axis=0)[:, *cells]
            part = np.sum(rng.random(passed.shape[1:]) > passed, axis=0)
        picked = self.components.map(
            lambda field: np.broadcast_to(field, self._shape)[part, *cells]
        )
        return picked.draw(rng)
