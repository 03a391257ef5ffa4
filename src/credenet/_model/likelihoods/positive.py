"""Log-normal noise, for skewed targets that are strictly positive."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._errors import Notice, argument
from credenet._model.grid import grid_step
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.gaussian import FlooredNoise, Normal, normal_log_density
from credenet._model.likelihoods.interface import InUnits, Parameter
from credenet._model.likelihoods.special import capped_exp
from credenet._model.likelihoods.tails import Tail, gaussian_tail
from credenet._model.scaling import LEAST_FLOOR, Tally, TargetScaling, refuse_values, tallies
from credenet._records import record


@record("likelihood.positive")
@dataclass(frozen=True)
class Positive(FlooredNoise):
    """A log-normal density of the target itself, not of its logarithm. Outputs: location, scale.

    Targets are divided by a typical value, and not centred. Their logarithm has the mean
    ``spread * location`` and a standard deviation near ``spread * exp(scale)``. That levels off
    smoothly, since the moments grow like the exponential of its square.

    Attributes
    ----------
    floor : array of shape (targets, 1)
        The least noise of the standardised target. In the logarithm this is ``floor / median``.
    spread : array of shape (targets, 1)
        The standard deviation of the logarithm of the training targets.
    """

    spread: FloatArray

    name = "positive"
    description = "skewed, and never below zero"
    parameters = Parameter("location", varies=True), Parameter("scale", varies=True)
    support = (0.0, math.inf)
    is_mean_linear = False

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, sizes: FloatArray | None = None
    ) -> tuple[Self, TargetScaling]:
        need = Notice.of(argument("noise", "positive"), " needs targets above zero")
        count, auto = argument("noise", "count"), argument("noise", "auto")
        remedy = Notice.of("Use ", count, " for counts that include zero, or else ", auto, ".")
        refuse_values(y, y <= 0, weights, need, remedy)
        amounts = tallies(y, weights)
        logarithms = TargetScaling.of(
            [Tally(np.log(values), counts).without_wild_values() for values, counts in amounts]
        )
        typical = np.exp(logarithms.center)
        # The least floor is left to `_log_variance`, which applies it to the logarithm.
        steps = [
            grid_step(*tally.without_wild_values(), finest=LEAST_FLOOR * size)
            for tally, size in zip(amounts, typical * logarithms.scale, strict=True)
        ]
        floor = (np.array(steps) / (math.sqrt(12) * typical))[:, None]
        # In float32 the logarithm of a number near one is only good to 1e-7.
        spread = np.maximum(logarithms.scale, 1e-5)[:, None]
        return cls(floor, spread), TargetScaling(np.zeros_like(typical), typical)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        variance, _, _ = self._log_variance(outputs)
        # Masked targets may hold zero, and a gradient must not become NaN there.
        logarithm = np.log(np.where(targets > 0, targets, 1.0))
        density = normal_log_density(logarithm - self.spread * outputs[0], variance)
        return density - logarithm

    def gradient(self, outputs: Array, targets: Array) -> Array:
        variance, by_location, by_scale = self._log_variance(outputs)
        residual = np.log(np.where(targets > 0, targets, 1.0)) - self.spread * outputs[0]
        pull = residual / variance
        stretch = pull * residual - 1
        return np.stack([self.spread * pull + stretch * by_location, stretch * by_scale])

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        variance, by_location, by_scale = self._log_variance(outputs)
        residual = np.log(np.maximum(limits, 1e-30)) - self.spread * outputs[0]
        value, by_mean, stretch = gaussian_tail(residual, variance, side)
        slopes = [self.spread * by_mean + stretch * by_location, stretch * by_scale]
        return Tail(value, np.stack(slopes))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        variance, by_location, by_scale = self._log_variance(outputs)
        return np.stack([self.spread**2 / variance + 2 * by_location**2, 2 * by_scale**2])

    def expectations(self, outputs: FloatArray) -> FloatArray:
        variance, _, _ = self._log_variance(outputs)
        return floats(np.exp(self._log_median(outputs) + variance / 2))

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        variance, _, _ = self._log_variance(outputs)
        return LogNormal(self._log_median(outputs)[None], np.sqrt(variance)[None]), np.ones(1)

    def linear_predictor(self, locations: FloatArray, in_units: InUnits) -> FloatArray:
        return np.asarray(np.log(in_units(np.ones_like(locations))) + self.spread * locations)

    def as_locations(self, targets: FloatArray) -> FloatArray:
        return floats(np.log(targets.clip(1e-30)) / self.spread)

    def doubted(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        location, scale = widened = self.widened(outputs, variance)
        before, by_location, _ = self._log_variance(outputs)
        after, _, _ = self._log_variance(widened)
        # The log of the mean has risen by half the added variance. A Newton step takes that back,
        # which is exact but for the floor. Where the floor rules, the mean barely has a slope.
        slope = np.maximum(self.spread + before * by_location, self.spread / 2)
        return np.stack([location - (after - before) / (2 * slope), scale])

    def _log_median(self, outputs: FloatArray) -> FloatArray:
        # The bound is far beyond any data, and keeps the variance finite.
        return floats(np.clip(self.spread * outputs[0], -150, 150))

    def _log_variance(self, outputs: Array) -> tuple[Array, Array, Array]:
        """The logarithm's variance, and the slopes of half its log in the two outputs."""
        free = self.spread**2 * capped_exp(2 * outputs[1])
        rounding = self.floor**2 * capped_exp(-2 * self.spread * outputs[0])
        unbounded = free + rounding + (LEAST_FLOOR * self.spread) ** 2
        ceiling = np.minimum(np.clip(1.5 * self.spread, 2.5, 10.0), 8 * self.spread)
        damping = 1 / (1 + unbounded / ceiling**2)
        return (
            unbounded * damping,
            -self.spread * damping * (rounding / unbounded),
            damping * (free / unbounded),
        )


@dataclass(frozen=True)
class LogNormal(Components):
    log_median: FloatArray
    log_std: FloatArray

    @property
    def _logarithm(self) -> Normal:
        return Normal(self.log_median, self.log_std)

    def moments(self) -> tuple[Array, Array]:
        mean = np.exp(self.log_median + self.log_std**2 / 2)
        return mean, mean**2 * np.expm1(self.log_std**2)

    def moments_below(self, x: Array) -> tuple[Array, Array]:
        z, std = (_log(x) - self.log_median) / self.log_std, self.log_std
        first, second = (
            k * self.log_median + (k * std) ** 2 / 2 + special.log_ndtr(z - k * std) for k in (1, 2)
        )
        return np.exp(first), np.exp(second)

    def mode(self) -> Array:
        return np.exp(self.log_median - self.log_std**2)

    def log_density(self, x: Array) -> Array:
        logarithm = np.log(np.where(x > 0, x, 1.0))
        return np.where(x > 0, self._logarithm.log_density(logarithm) - logarithm, -np.inf)

    def cdf(self, x: Array) -> Array:
        return self._logarithm.cdf(_log(x))

    def survival(self, x: Array) -> Array:
        return self._logarithm.survival(_log(x))

    def rough_quantile(self, score: Array) -> Array:
        return np.exp(self._logarithm.rough_quantile(score))

    def draw(self, rng: np.random.Generator) -> Array:
        return np.exp(self._logarithm.draw(rng))


def _log(x: Array) -> Array:
    """The logarithm, continued as minus infinity below zero."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(x, 0.0))
