"""A quick mixture model, whose many local ellipsoids can follow curved and clustered data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from credenet._arrays import BoolArray, FloatArray
from credenet._model.likelihoods.special import log_sum_exp
from credenet._records import record

_KMEANS_STEPS = 5
_EM_STEPS = 5
# A component is an aggregate of at least this many distinct rows, and never a copy of one.
_FEWEST_ROWS = 5
# Student's tails keep the log density of ordinary outliers from swamping the penalties.
_DEGREES_OF_FREEDOM = 10.0
# They cut a standard normal into six equally likely parts.
_SEXTILES = np.array([-0.97, -0.43, 0.0, 0.43, 0.97])


@record("novelty.mixture")
@dataclass(frozen=True)
class GaussianMixture:
    """A mixture of multivariate Student densities.

    ``means`` has shape (components, features). ``whiteners``, of shape (components, features,
    features), holds the inverse Cholesky factor of each scale matrix. ``log_peaks`` is each
    component's log weight plus its log density at its mean, up to a shared constant.
    """

    means: FloatArray
    whiteners: FloatArray
    log_peaks: FloatArray

    def __post_init__(self) -> None:
        if self.means.ndim != 2 or self.log_peaks.shape != self.means.shape[:1]:
            raise ValueError("A mixture needs one mean and one weight for each component.")
        if self.whiteners.shape != (*self.means.shape, self.means.shape[1]):
            raise ValueError("A mixture needs one square matrix for each component.")

    @classmethod
    def fit(
        cls,
        features: FloatArray,
        weights: FloatArray,
        is_distinct: BoolArray,
        n_components: int,
        variance_floor: float,
        rng: np.random.Generator,
    ) -> Self:
        """Fit ``features`` (features, rows) by k-means, then a few steps of EM.

        ``is_distinct`` marks one row of each set of copies. scikit-learn's GaussianMixture takes
        no weights, lets components collapse on to single rows, and is too slow for the six fits
        that accompany every model.
        """
        if n_components == 1:
            members: FloatArray = np.ones((1, len(weights)))
            return cls._from_members(features, weights, members, variance_floor)
        # The jitter breaks ties in discrete data, which rounding, and so the units, would decide.
        jittered = features + 1e-3 * rng.standard_normal(features.shape)
        # A column that is unrelated to the others needs no cutting up.
        points = jittered * np.sqrt(0.02 + _dependence(jittered[:, :600]))[:, None]
        centres = points.T[rng.permutation(np.flatnonzero(is_distinct))[:n_components]]
        for _ in range(_KMEANS_STEPS):
            closeness = centres @ points - (centres**2).sum(axis=1, keepdims=True) / 2
            closeness = _drop_small_components(closeness, is_distinct)
            members = np.eye(len(closeness))[:, closeness.argmax(axis=0)]
            centres = members @ points.T / members.sum(axis=1, keepdims=True)
        for _ in range(_EM_STEPS):
            mixture = cls._from_members(features, weights, members, variance_floor)
            log_joint = _drop_small_components(mixture._log_joint(jittered), is_distinct)
            members = softmax(log_joint, axis=0)
        return cls._from_members(features, weights, members, variance_floor)

    @classmethod
    def _from_members(
        cls, features: FloatArray, weights: FloatArray, members: FloatArray, variance_floor: float
    ) -> Self:
        n_features = len(features)
        shares = members * weights
        sizes = shares.sum(axis=1)
        means = shares @ features.T / sizes[:, None]
        scatter = np.empty((len(means), n_features, n_features))
        for component, roots in enumerate(np.sqrt(shares)):
            offsets = (features - means[component, :, None]) * roots
            scatter[component] = offsets @ offsets.T
        # Few rows cannot fix a covariance, so each borrows from the pooled one.
        pooled = scatter.sum(axis=0) / sizes.sum()
        covariances = (scatter + n_features * pooled) / (sizes + n_features)[:, None, None]
        factors = np.linalg.cholesky(covariances + variance_floor * np.eye(n_features))
        # Measured against the floor, a feature that hardly varies adds no volume. Folds that differ
        # only in having met a rare category then give like densities.
        widths = np.diagonal(factors, axis1=1, axis2=2) / np.sqrt(variance_floor)
        log_volumes = np.log(widths).sum(axis=1)
        return cls(means, np.linalg.inv(factors), np.log(sizes / sizes.sum()) - log_volumes)

    def sample(self, n_rows: int, rng: np.random.Generator) -> FloatArray:
        """Draw features, (features, rows), with Gaussian tails."""
        log_volumes = -np.log(np.diagonal(self.whiteners, axis1=1, axis2=2)).sum(axis=1)
        chosen = rng.choice(len(self.means), n_rows, p=softmax(self.log_peaks + log_volumes))
        draws = rng.standard_normal((self.means.shape[1], n_rows))
        for component, whitener in enumerate(self.whiteners):
            draws[:, chosen == component] = np.linalg.solve(whitener, draws[:, chosen == component])
        return np.asarray(self.means[chosen].T + draws)

    def log_density(self, features: FloatArray) -> FloatArray:
        """The log density of ``features`` (features, rows), up to a constant."""
        return np.asarray(log_sum_exp(self._log_joint(features)))

    def _log_joint(self, features: FloatArray) -> FloatArray:
        whitened = self.whiteners @ features
        whitened -= self.whiteners @ self.means[:, :, None]
        distances = np.einsum("cfr,cfr->cr", whitened, whitened)
        power = (_DEGREES_OF_FREEDOM + len(features)) / 2
        decay = power * np.log1p(distances / _DEGREES_OF_FREEDOM)
        return np.asarray(self.log_peaks[:, None] - decay)


def _dependence(features: FloatArray) -> FloatArray:
    """Each feature's strongest tie to another, linear or not: Pearson's phi squared, up to 1."""
    n_features, n_rows = features.shape
    n_parts = len(_SEXTILES) + 1
    parts = np.searchsorted(_SEXTILES, features)[:, None] == np.arange(n_parts)[:, None]
    scaled = (parts / np.sqrt(parts.sum(axis=2, keepdims=True).clip(1))).reshape(-1, n_rows)
    overlaps = (scaled @ scaled.T).reshape(n_features, n_parts, n_features, n_parts)
    phi_squared = (overlaps**2).sum(axis=(1, 3)) - 1
    np.fill_diagonal(phi_squared, 0)
    by_chance = 1.5 * (n_parts - 1) ** 2 / n_rows
    return np.asarray((phi_squared.max(axis=1) - by_chance).clip(0, 1))


def _drop_small_components(closeness: FloatArray, is_distinct: BoolArray) -> FloatArray:
    """Keep, of ``closeness`` (components, rows), the components closest to enough distinct rows."""
    sizes = np.bincount(closeness.argmax(axis=0)[is_distinct], minlength=len(closeness))
    return np.asarray(closeness[sizes >= min(_FEWEST_ROWS, sizes.max())])
