"""The distribution that each member of an ensemble gives to a chunk of rows."""

from collections.abc import Callable

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, IntArray, chunks
from credenet._fitted.distributions.copula import box_probability, correlated_levels, with_doubt
from credenet._fitted.distributions.mixture import PredictiveMixture, quantiles
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import can_widen, mixed_moments, over_points
from credenet._model.likelihoods import NoiseModel
from credenet._model.likelihoods.gaussian import Normal

# Rows times components in a mixture. Its many passes are best made within the cache.
_MIXTURE_CELLS = 2**15
_LEAST_NOISE = 1e-30  # A certain count has no variance.


class Members:
    """An ensemble's outputs read through a noise model, in standardised units.

    Each function has ``n_points`` members in a row, which differ by the scatter of the inputs.
    """

    def __init__(self, noise_model: NoiseModel, ensemble: Ensemble, n_points: int) -> None:
        outputs = self.outputs = ensemble.outputs
        self.components, self.weights = noise_model.components(outputs)
        self._shape = (len(self.weights), *outputs.shape[1:])  # parts, members, targets, rows
        self._bounds, self._n_points = noise_model.standard_bounds, n_points
        self._weight_variance = ensemble.weight_variance
        if self._weight_variance is not None and not can_widen(noise_model):
            # There is no scale output that could have carried the weights' spread.
            variance = self.components.moments()[1] + self._weight_variance
            self.components = Normal(outputs, np.sqrt(variance))

    def variances(self) -> FloatArray:
        """The variance within functions and between them, of shape (2, targets, rows)."""
        means, within = mixed_moments(self.weights, *self.components.moments())
        width = within.mean(axis=0)
        if self._bounds is not None:
            clipped = self.components.clipped_moments(*self._bounds)
            means, within = mixed_moments(self.weights, *clipped)
        noise, model = within.mean(axis=0), means.var(axis=0)
        if self._n_points > 1:
            between = over_points(means, self._n_points).var(axis=0)
            noise, model = noise + (model - between), between
        if self._weight_variance is not None:
            # It is a share of the members' width, and so of what the bounds leave of that.
            share = np.minimum(self._weight_variance.mean(axis=0) / (width + 1e-300), 1)
            spread = share * within.mean(axis=0)
            noise, model = noise - spread, model + spread
        return np.stack([noise, model])

    def correlations(self, of_noise: FloatArray) -> FloatArray:
        """Those to use within a member, for a row that is taken alone."""
        if not np.triu(of_noise, 1).any():
            return of_noise
        means, within = mixed_moments(self.weights, *self.components.moments())
        deviations = over_points(means - means.mean(axis=0), self._n_points).T
        width: Array = 0 if self._weight_variance is None else self._weight_variance.mean(axis=0).T
        noise = np.maximum(within.mean(axis=0).T - width, _LEAST_NOISE)
        return with_doubt(of_noise, noise, width, deviations @ deviations.mT / deviations.shape[2])

    def over_mixtures(self, function: Callable[..., Array], *given: Array) -> Array:
        """``function(mixture, *given)`` for each target's mixture, as (..., targets, rows)."""
        n_parts, n_members, n_targets, n_rows = self._shape

        def of_target(target: int) -> Array:
            def pool(field: Array) -> Array:
                full = np.broadcast_to(field, (n_parts, n_members, n_targets, field.shape[-1]))
                return np.copy(full[:, :, target].reshape(-1, field.shape[-1]), order="F")

            weights = np.broadcast_to(pool(self.weights) / n_members, (n_parts * n_members, n_rows))
            whole = PredictiveMixture(self.components.map(pool), weights)
            parts = chunks(n_rows, max(_MIXTURE_CELLS // len(weights), 1))
            pieces = [function(whole[..., at], *(one[target, at] for one in given)) for at in parts]
            return np.concatenate(pieces, axis=-1)

        return np.stack([of_target(target) for target in range(n_targets)], axis=-2)

    def probability(self, low: FloatArray, high: FloatArray, correlation: FloatArray) -> Array:
        """The chance of every target above ``low`` and at most ``high``, each (targets, rows)."""

        def scores(tail: Callable[[Array], Array], limits: FloatArray, sign: int) -> Array:
            is_finite = np.isfinite(limits)
            if not is_finite.any():
                return np.broadcast_to(limits, self._shape[1:])
            chances = np.sum(self.weights * tail(np.where(is_finite, limits, 0.0)), axis=0)
            return np.where(is_finite, sign * special.ndtri(np.minimum(chances, 1.0)), limits)

        # Each limit goes by the tail that is small where the answer is, which keeps its digits.
        ends = scores(self.components.survival, low, -1), scores(self.components.cdf, high, 1)
        # A target without limits drops out exactly.
        at = np.flatnonzero(((low > -np.inf) | (high < np.inf)).any(axis=1))
        tied = self.correlations(correlation)[..., at[:, None], at]
        return box_probability(ends[0][:, at], ends[1][:, at], tied)

    def draw(self, chosen: IntArray, correlation: FloatArray, rng: np.random.Generator) -> Array:
        """Draw (draws, targets, rows) from the members ``chosen``, of shape (draws, rows or 1)."""
        n_parts, _, n_targets, n_rows = self._shape
        cells = chosen[:, None, :], np.arange(n_targets)[:, None], np.arange(n_rows)
        components = self.components.map(lambda field: np.broadcast_to(field, self._shape))
        weights = np.broadcast_to(self.weights, self._shape)

        def flat(field: Array) -> Array:
            return field[:, *cells].reshape(n_parts, -1)

        if np.triu(correlation, 1).any():
            levels = correlated_levels(correlation, len(chosen), n_rows, rng)
            mixture = PredictiveMixture(components.map(flat), flat(weights))
            return quantiles(mixture, levels.reshape(1, -1)).reshape(levels.shape)
        part: Array = 0
        if n_parts > 1:
            passed = np.cumsum(weights[:-1], axis=0)[:, *cells]
            part = np.sum(rng.random(passed.shape[1:]) > passed, axis=0)
        return components.map(lambda field: field[part, *cells]).draw(rng)
