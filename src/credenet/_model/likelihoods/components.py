"""Plain distributions, of which every regression's prediction is a weighted sum."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray


@dataclass(frozen=True)
class Components(ABC):
    """An array of distributions of one family. Fields and arguments broadcast together."""

    is_discrete = False
    is_gaussian = False

    def map(self, function: Callable[[Array], Array]) -> Self:
        """The same family with ``function`` applied to each field, to select or reshape."""
        return type(self)(*(function(getattr(self, field.name)) for field in fields(self)))

    @abstractmethod
    def moments(self) -> tuple[Array, Array]:
        """The mean and the variance."""

    def latent_moments(self) -> tuple[Array, Array]:
        """The same, less any scatter that would hide doubt about the mean, as a trial's does."""
        return self.moments()

    def moments_below(self, x: Array) -> tuple[Array, Array]:
        """The integrals of ``value`` and of ``value²`` up to a finite ``x``, which bounds need."""
        raise NotImplementedError

    def clipped_moments(self, low: FloatArray, high: FloatArray) -> tuple[Array, Array]:
        """The mean and the variance once values beyond the bounds are moved onto them."""
        if np.isfinite(high).all():
            first, second = self.moments_below(high)
            above = self.survival(high)
            first, second = first + high * above, second + high**2 * above
        else:
            first, variance = self.moments()
            second = first**2 + variance
        if np.isfinite(low).all():
            below, (lost_first, lost_second) = self.cdf(low), self.moments_below(low)
            first, second = first - lost_first + low * below, second - lost_second + low**2 * below
        return np.clip(first, low, high), np.clip(second - first**2, 0, (high - low) ** 2 / 4)

    @abstractmethod
    def mode(self) -> Array:
        """The most probable value."""

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """The log density at a finite ``x``, or for counts the log probability."""

    @abstractmethod
    def cdf(self, x: Array) -> Array:
        """The probability of ``x`` or less."""

    @abstractmethod
    def survival(self, x: Array) -> Array:
        """The probability of more than ``x``, accurate even where it is tiny."""

    def smooth_cdf(self, x: Array) -> Array:
        """The CDF or, if it has steps, a smooth curve through the middle of each."""
        return self.cdf(x)

    def probabilities(self, counts: Array) -> Array:
        """The density, or the probability, at consecutive counts along the first axis."""
        return np.exp(self.log_density(counts))

    def largest(self) -> Array:
        """The most that a value can be."""
        return np.inf

    def rough_quantile(self, score: Array) -> Array:
        """A cheap guess at the quantile that a standard normal ``score`` stands for."""
        mean, variance = self.moments()
        return mean + score * np.sqrt(variance)

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Array:
        """One value from each distribution. The fields must have their full shape."""


class CountComponents(Components):
    """Distributions over the whole numbers from zero up."""

    is_discrete = True

    @abstractmethod
    def ratio(self, count: Array) -> Array:
        """The probability of ``count + 1`` over that of ``count``."""

    def probabilities(self, counts: Array) -> Array:
        """Each follows cheaply from the one before."""
        with np.errstate(divide="ignore"):
            steps = np.concatenate([self.log_density(counts[:1]), np.log(self.ratio(counts[:-1]))])
        return np.exp(np.cumsum(steps, axis=0))
