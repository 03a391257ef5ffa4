"""The negative binomial distribution, for counts that vary more than a Poisson's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._errors import Notice, argument
from credenet._model.likelihoods.components import Components, CountComponents
from credenet._model.likelihoods.interface import InUnits, NoiseModel, Parameter
from credenet._model.likelihoods.special import (
    LOG_TWO_PI,
    capped_exp,
    digamma_minus_log,
    log_below_tangent,
    stirling_error,
)
from credenet._model.likelihoods.tails import Tail, beta_tail, slope_in_shape
from credenet._model.scaling import TargetScaling, refuse_values, tallies
from credenet._records import record

# Bounds on the size, the inverse of the dispersion. The upper one is Poisson for any usual count.
_LEAST_SIZE, _MOST_SIZE = 1e-3, 1e10
# The mean stays within a factor exp(this) of the typical count, so that nothing overflows.
REACH = 25.0
# Stands for a mean of zero, such as no exposure gives, and has a logarithm.
NO_MEAN = 1e-200


@record("likelihood.count")
@dataclass(frozen=True)
class Count(NoiseModel):
    """Counts of variance ``mean + mean² / size``. Outputs: location, and one scale for all rows.

    Targets are the counts as they are. The mean is ``typical * exp(spread * location)``, and
    ``1 / size`` is close to ``(spread * exp(scale))²``.

    Attributes
    ----------
    typical : array of shape (targets, 1)
        The mean of the training counts, for each unit of exposure if there is any.
    spread : array of shape (targets, 1)
        How widely they vary, on a logarithmic scale.
    """

    typical: FloatArray
    spread: FloatArray

    name = "count"
    description = "for whole numbers from zero up"
    parameters: ClassVar[tuple[Parameter, ...]] = (
        Parameter("location", varies=True),
        Parameter("scale", varies=False),
    )
    takes = ("bounds", "censored", "entry", "exposure")
    support = (0.0, math.inf)
    is_discrete = True
    is_mean_linear = False

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, sizes: FloatArray | None = None
    ) -> tuple[Self, TargetScaling]:
        asker = argument("noise", cls.name) if sizes is None else argument("exposure")
        need = Notice.of(asker, " needs whole numbers from zero up")
        positive, auto = argument("noise", "positive"), argument("noise", "auto")
        remedy = Notice.of("Use ", positive, " for positive amounts, or else ", auto, ".")
        if sizes is not None:
            remedy = Notice.of("Give the count itself as the target, and not the rate.")
        refuse_values(y, (y < 0) | (np.floor(y) < y), weights, need, remedy)
        usual_exposure = 1.0
        if sizes is not None:
            # Restate each row as so many rows of the usual exposure, all at its own rate.
            usual_exposure = float(np.average(sizes, weights=weights))
            shares = sizes / usual_exposure
            y = y / np.where(shares > 0, shares, np.nan)[:, None]
            weights = shares if weights is None else shares * weights
        typical, spread = [], []
        for tally in tallies(y, weights):
            mean, std = tally.without_wild_values().moments()
            mean = mean or 0.5 / tally.counts.sum()  # All zeros: half an event in all the rows.
            typical.append([mean / usual_exposure])
            # That of a log-normal with these moments, and at least a Poisson's.
            spread.append([math.sqrt(math.log1p(max(std**2, mean) / mean**2))])
        return cls(np.array(typical), np.array(spread)), TargetScaling.identity(y)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        size, _ = self._size(outputs)
        return log_probability(targets, self._mean(outputs), size)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        mean = self._mean(outputs)
        size, size_slope = self._size(outputs)
        by_size, excess = slope_in_size(targets, mean, size)
        by_location = self._reach(outputs) * size * excess
        return np.stack([by_location, by_size * size_slope])

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        mean = self._mean(outputs)
        size, size_slope = self._size(outputs)

        def tail_at(size: Array) -> Tail:
            # P(Y <= k) is the chance that the odds of a Beta(size, k + 1) are under size / mean.
            log_density = log_probability(limits, mean, size)
            log_density = log_density + np.log(mean * ((size + limits) / (size + mean)))
            return beta_tail(size, limits + 1, size / mean, log_density, side)

        value, slope = tail_at(size)
        by_location = self._reach(outputs) * side * slope
        return Tail(value, np.stack([by_location, slope_in_shape(tail_at, size) * size_slope]))

    def given(self, conditions: Mapping[str, Array]) -> Self:
        return replace(self, typical=self.typical * conditions.get("exposure", 1.0))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """Fisher's for the location. For the scale, that of a Gaussian with the same moments."""
        mean = self._mean(outputs)
        size, size_slope = self._size(outputs)
        share = mean / (size + mean)
        return np.stack([self.spread**2 * size * share, 0.5 * (share * size_slope / size) ** 2])

    def expectations(self, outputs: FloatArray) -> FloatArray:
        return floats(self._mean(outputs))

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        size, _ = self._size(outputs)
        mean = np.maximum(self.expectations(outputs), NO_MEAN)
        return NegativeBinomial(mean[None], size), np.ones(1)

    def linear_predictor(self, locations: FloatArray, in_units: InUnits) -> FloatArray:
        return np.asarray(np.log(self.typical) + self.spread * locations)

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """Scatter in the log of the mean also raises the mean, as it does a log-normal's."""
        location, *others = super().widened(outputs, variance)
        return np.stack([location + self.spread * variance / 2, *others])

    def doubted(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        return super().widened(outputs, variance)

    def _mean(self, outputs: Array) -> Array:
        return self.typical * np.exp(np.clip(self.spread * outputs[0], -REACH, REACH))

    def _reach(self, outputs: Array) -> Array:
        """The derivative of the mean's logarithm in the location."""
        return np.where(np.abs(self.spread * outputs[0]) < REACH, self.spread, 0 * outputs[0])

    def _size(self, outputs: Array) -> tuple[Array, Array]:
        return size_and_slope(self.spread**2, outputs[-1])


@dataclass(frozen=True)
class NegativeBinomial(CountComponents):
    """A Poisson count whose rate is drawn from a gamma distribution of shape ``size``."""

    mean: FloatArray
    size: FloatArray

    def moments(self) -> tuple[Array, Array]:
        return self.mean, self.mean + self.mean**2 / self.size

    def moments_below(self, x: Array) -> tuple[Array, Array]:
        # Weighting by the count gives another negative binomial, of a size greater by one.
        once, twice = (
            NegativeBinomial(self.mean * (1 + k / self.size), self.size + k).cdf(x - k)
            for k in (1, 2)
        )
        first = self.mean * once
        return first, first + self.mean**2 * (1 + 1 / self.size) * twice

    def mode(self) -> Array:
        return np.floor(self.mean * np.maximum(1 - 1 / self.size, 0))

    def log_density(self, x: Array) -> Array:
        counts = np.maximum(np.floor(x), 0)
        return np.where(counts == x, log_probability(counts, self.mean, self.size), -np.inf)

    def ratio(self, count: Array) -> Array:
        return (count + self.size) / (count + 1) * (self.mean / (self.size + self.mean))

    def cdf(self, x: Array) -> Array:
        return np.where(x < 0, 0.0, self.smooth_cdf(np.maximum(np.floor(x), 0) + 0.5))

    def smooth_cdf(self, x: Array) -> Array:
        return special.betainc(self.size, x + 0.5, self.size / (self.size + self.mean))

    def survival(self, x: Array) -> Array:
        first_above = np.maximum(np.floor(x), 0) + 1
        above = special.betainc(first_above, self.size, self.mean / (self.size + self.mean))
        return np.where(x < 0, 1.0, above)

    def draw(self, rng: np.random.Generator) -> Array:
        rate = rng.gamma(self.size, self.mean / self.size)
        return rng.poisson(np.minimum(rate, 1e18))  # NumPy's counts are 64-bit integers.


def size_and_slope(unit: Array, scale_output: Array) -> tuple[Array, Array]:
    """One over the dispersion ``unit * exp(2 output)``, within bounds, and its derivative."""
    dispersion = unit * capped_exp(2 * scale_output)
    free = 1 / (dispersion + 1 / _MOST_SIZE)
    return _LEAST_SIZE + free, -2 * (dispersion * free) * free


def slope_in_size(counts: Array, mean: Array, size: Array) -> tuple[Array, Array]:
    """The derivative of `log_probability` in the size, and that in the log mean over the size."""
    excess = (counts - mean) / (size + mean)
    digammas = digamma_minus_log(counts + size) - digamma_minus_log(size)
    return digammas + log_below_tangent((size + counts) / (size + mean), excess), excess


def log_probability(counts: Array, mean: Array, size: Array) -> Array:
    """The negative binomial's log probability, in saddle-point form.

    The textbook form is a small difference of terms as large as ``count * log(count)``. Here
    Stirling's formula has cancelled those, and the two leading terms have the same sign.
    """
    ratio = (size + counts) / (size + mean)
    excess = (counts - mean) / (size + mean)
    leading = size * log_below_tangent(ratio, excess)
    some = np.maximum(counts, 1.0)
    rest = (
        some * log_below_tangent(ratio * (mean / some), -excess * (size / some))
        - 0.5 * (LOG_TWO_PI + np.log(some * (1 + some / size)))
        + stirling_error(some + size)
        - stirling_error(size)
        - stirling_error(some)
    )
    return np.where(counts > 0, leading + rest, -size * np.log1p(mean / size))
