"""Scoring values as they were seen: exactly, beyond a limit, in an interval, or after an entry."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from credenet._arrays import FloatArray, floats
from credenet._fitted.distributions.arguments import read_targets
from credenet._model.likelihoods.interface import INTERVAL, NoiseModel

_TINY = np.finfo(float).tiny


class ScoresObservations(ABC):
    """All this follows from the distribution of the latent value, before any bound stops it.

    The ``limits`` are ``fit``'s arguments ``censored``, ``y_upper`` and ``entry``.
    """

    _noise_model: NoiseModel
    _shape: tuple[int, int]
    _squeeze = False

    @abstractmethod
    def _latent_log_density(self, values: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _latent_cdf(self, values: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _latent_survival(self, values: FloatArray) -> FloatArray: ...

    def _log_likelihood(
        self, y: ArrayLike, censored: ArrayLike | None = None, **limits: ArrayLike | None
    ) -> FloatArray:
        """The log density of an exact value, and for any other the log probability of its range."""
        values = read_targets(y, *self._shape)
        low, high, is_exact, entry = self._range(values, censored, **limits)
        density = self._latent_log_density(np.where(is_exact, high, np.nan))
        low, high = (np.where(is_exact, np.nan, end) for end in (low, high))
        # A difference of two tails keeps its digits on the side where they are small.
        above = self._latent_survival(low)
        from_above = above - self._latent_survival(np.where(above < 0.5, high, np.nan))
        high, low = (self._latent_cdf(np.where(above < 0.5, np.nan, end)) for end in (high, low))
        chance = np.maximum(np.where(above < 0.5, from_above, high - low), _TINY)
        result = np.where(is_exact, density, np.log(chance)) - np.log(self._passing(entry))
        least, most = self._noise_model.bounds or (-np.inf, np.inf)
        is_impossible = (values < least) | (values > most) | np.isinf(values)
        return self._shaped(np.where(is_impossible, -np.inf, result))

    def _cdf_interval(
        self, y: ArrayLike, censored: ArrayLike | None = None, **limits: ArrayLike | None
    ) -> tuple[FloatArray, FloatArray]:
        """The probability of less than an observation, and of no more than it, given its entry.

        The two differ for a count, for a value on a bound, and for a censored value.
        """
        values = read_targets(y, *self._shape)
        low, high, _, entry = self._range(values, censored, **limits)
        at_most = self._latent_cdf(high)
        less = np.where(low == high, at_most, self._latent_cdf(np.where(low < high, low, np.nan)))
        if (is_late := np.isfinite(entry)).any():
            later = 1 - np.stack([*map(self._latent_survival, (low, high))]) / self._passing(entry)
            less, at_most = np.where(is_late, later.clip(0, 1), [less, at_most])
        least, most = self._noise_model.bounds or (-np.inf, np.inf)
        outside = [values < least, values > most]
        less, at_most = (self._shaped(np.select(outside, [0.0, 1.0], p)) for p in (less, at_most))
        return less, at_most

    def _range(
        self,
        values: FloatArray,
        censored: ArrayLike | None,
        y_upper: ArrayLike | None = None,
        entry: ArrayLike | None = None,
    ) -> tuple[FloatArray, ...]:
        """The latent value is above the first and at most the second, unless it is exact."""
        noise = self._noise_model
        stated, upper, start = (
            read_targets(absent if given is None else given, *self._shape)
            for given, absent in ((censored, 0.0), (y_upper, values), (entry, -np.inf))
        )
        limits, sides = noise.as_limits(values, stated, upper)
        if np.any(sides == INTERVAL):
            noise.refuse_others(["y_upper"])
        start = noise.as_entries(start)
        low = np.where(sides < 0, start, np.ceil(limits) - 1 if noise.is_discrete else limits)
        high = np.select([sides == 1, sides == INTERVAL], [np.inf, upper], limits)
        low, high = (np.where(np.isnan(values), np.nan, end) for end in (low, high))
        return low, high, sides == 0, start

    def _passing(self, entry: FloatArray) -> FloatArray:
        return np.asarray(np.maximum(self._latent_survival(entry), _TINY))

    def _shaped(self, result: FloatArray) -> FloatArray:
        return result[..., 0] if self._squeeze else result


class WithStrays(ScoresObservations):
    """A distribution that leaves a small ``chance`` to a Cauchy one, which rules nothing out.

    A limit that only the training rows suggested, such as zero, may be passed by the next row.
    ``center`` and ``width`` have shape (rows, targets).
    """

    def __init__(
        self, usual: ScoresObservations, chance: float, center: FloatArray, width: FloatArray
    ) -> None:
        self._noise_model, self._shape = usual._noise_model, usual._shape
        self._usual, self._chance, self._squeeze = usual, chance, usual._squeeze
        # At whole numbers, a narrower density would add up to more than one.
        self._center, self._width = center, np.maximum(width, self._noise_model.is_discrete)

    def _latent_log_density(self, values: FloatArray) -> FloatArray:
        distances = np.hypot(self._width, values - self._center)
        stray = np.log(self._chance * self._width / np.pi) - 2 * np.log(distances)
        usual = np.log1p(-self._chance) + self._usual._latent_log_density(values)
        with np.errstate(invalid="ignore"):  # NaN marks a value that is not asked about.
            return floats(np.logaddexp(usual, stray))

    def _latent_cdf(self, values: FloatArray) -> FloatArray:
        return self._blended(self._usual._latent_cdf(values), self._center - values)

    def _latent_survival(self, values: FloatArray) -> FloatArray:
        return self._blended(self._usual._latent_survival(values), values - self._center)

    def _blended(self, tail: FloatArray, distances: FloatArray) -> FloatArray:
        return floats(tail + self._chance * (np.arctan2(self._width, distances) / np.pi - tail))
