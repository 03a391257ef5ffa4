"""Student's t noise, whose heavy tails let a fit ignore outliers."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.gaussian import FlooredNoise
from credenet._model.likelihoods.interface import Parameter
from credenet._model.likelihoods.special import (
    LOG_TWO_PI,
    digamma_minus_log,
    sigmoid,
    stirling_error,
)
from credenet._model.likelihoods.student_cdf import student_cdf
from credenet._model.likelihoods.tails import Tail, beta_tail, slope_in_shape
from credenet._records import record

# Degrees of freedom. The least keeps the variance finite; the most is as good as Gaussian.
_LEAST, _USUAL, _MOST = 2.1, 8.0, 200.0
_USUAL_LOGIT = math.log((_USUAL - _LEAST) / (_MOST - _USUAL))


@record("likelihood.student")
@dataclass(frozen=True)
class Student(FlooredNoise):
    """Student's t noise. Outputs: location, scale, and a tail that is the same for all rows.

    The squared scale is ``floor² + exp(2 scale)``. The degrees of freedom rise with the tail
    output from 2.1 to 200, and are 8 where it is zero.
    """

    name = "student"
    description = "heavy-tailed, so that a few wild values do little harm"
    parameters = (
        Parameter("location", varies=True),
        Parameter("scale", varies=True),
        Parameter("tail", varies=False),
    )

    def log_density(self, outputs: Array, targets: Array) -> Array:
        squared_scale, _ = self.floored_variance(outputs[1])
        freedom, _ = _degrees_of_freedom(outputs)
        distance = (targets - outputs[0]) ** 2 / (freedom * squared_scale)
        return _log_peak(freedom) - 0.5 * (
            np.log(squared_scale) + (freedom + 1) * np.log1p(distance)
        )

    def gradient(self, outputs: Array, targets: Array) -> Array:
        squared_scale, share = self.floored_variance(outputs[1])
        freedom, freedom_slope = _degrees_of_freedom(outputs)
        residual = targets - outputs[0]
        square, width = residual * residual, freedom * squared_scale
        pull = (freedom + 1) * residual / (width + square)
        stretch = pull * residual
        by_freedom = _log_peak_slope(freedom) + 0.5 * (stretch / freedom - np.log1p(square / width))
        return np.stack([pull, (stretch - 1) * share, by_freedom * freedom_slope])

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        squared_scale, share = self.floored_variance(outputs[1])
        freedom, freedom_slope = _degrees_of_freedom(outputs)
        scale = np.sqrt(squared_scale)
        t = side * (limits - outputs[0]) / scale
        value, slope = standard_tail(freedom, t)
        by_freedom = slope_in_shape(lambda shape: standard_tail(shape, t), freedom)
        slopes = [side * slope / scale, slope * t * share, by_freedom * freedom_slope]
        return Tail(value, np.stack(slopes))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        squared_scale, share = self.floored_variance(outputs[1])
        # The two terms of the tail's information nearly cancel, which takes double precision.
        freedom, freedom_slope = _degrees_of_freedom(outputs[..., :1].astype(float))
        trigammas = special.polygamma(1, freedom / 2) - special.polygamma(1, (freedom + 1) / 2)
        tail = trigammas / 4 - (freedom + 5) / (2 * freedom * (freedom + 1) * (freedom + 3))
        location = (freedom + 1) / ((freedom + 3) * squared_scale)
        scale = 2 * freedom / (freedom + 3) * share**2
        return np.stack(np.broadcast_arrays(location, scale, tail * freedom_slope**2))

    def scale_and_freedom(self, outputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The scale, (..., targets, rows), and the degrees of freedom, (..., targets, 1)."""
        squared_scale, _ = self.floored_variance(outputs[1])
        return np.sqrt(squared_scale), _degrees_of_freedom(outputs)[0]

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        scale, freedom = self.scale_and_freedom(outputs)
        return StudentT(outputs[:1], scale[None], freedom), np.ones(1)


@dataclass(frozen=True)
class StudentT(Components):
    location: FloatArray
    scale: FloatArray
    freedom: FloatArray

    def moments(self) -> tuple[Array, Array]:
        return self.location, self.scale**2 * (self.freedom / (self.freedom - 2))

    def moments_below(self, x: Array) -> tuple[Array, Array]:
        t = (x - self.location) / self.scale
        share = self.cdf(x)
        edge = (self.freedom + t * t) * self.scale * np.exp(self.log_density(x))
        first = -self.scale * edge / (self.freedom - 1)  # These two are about the location.
        second = self.scale**2 * (self.freedom * share - t * edge) / (self.freedom - 2)
        centre = self.location
        return centre * share + first, centre * (centre * share + 2 * first) + second

    def mode(self) -> Array:
        return self.location

    def log_density(self, x: Array) -> Array:
        distance = ((x - self.location) / self.scale) ** 2 / self.freedom
        falloff = (self.freedom + 1) / 2 * np.log1p(distance)
        return self._log_height - falloff

    @cached_property
    def _log_height(self) -> Array:
        """A search for a quantile asks for it in every round."""
        return _log_peak(self.freedom) - np.log(self.scale)

    def cdf(self, x: Array) -> Array:
        return student_cdf(self.freedom, (x - self.location) / self.scale)

    def survival(self, x: Array) -> Array:
        return student_cdf(self.freedom, (self.location - x) / self.scale)

    def rough_quantile(self, score: Array) -> Array:
        return self.location + self.scale * score * (1 + (score**2 + 1) / (4 * self.freedom - 4))

    def draw(self, rng: np.random.Generator) -> Array:
        return self.location + self.scale * rng.standard_t(self.freedom)


def _degrees_of_freedom(outputs: Array) -> tuple[Array, Array]:
    """The degrees of freedom and their derivative in the tail output, (..., targets, 1)."""
    logit = outputs[2, ..., :1] + _USUAL_LOGIT
    rise = (_MOST - _LEAST) * sigmoid(logit)
    return _LEAST + rise, rise * sigmoid(-logit)


def standard_tail(freedom: Array, t: Array) -> Tail:
    """``log P(T > t)``, and its derivative in ``-t``.

    ``freedom / T²`` is distributed as the odds of a Beta(freedom / 2, 1 / 2) variable.
    """
    size = np.maximum(np.abs(t), 1e-6)
    log_density = _log_peak(freedom) - 0.5 * (freedom + 1) * np.log1p(size * size / freedom)
    odds = freedom / (size * size)
    both = beta_tail(freedom / 2, 0.5, odds, log_density + np.log(size), -1.0)
    smaller = both.log_probability - math.log(2)
    larger = np.log1p(-np.exp(smaller))
    return Tail(
        np.where(t > 0, smaller, larger),
        np.where(t > 0, 2 * both.slope / size, np.exp(log_density - larger)),
    )


def _log_peak(freedom: Array) -> Array:
    """The log density at zero of the t distribution with unit scale."""
    half = freedom / 2
    upper, lower = stirling_error(np.stack([half + 0.5, half]))
    return half * np.log1p(1 / freedom) + (upper - lower) - (1 + LOG_TWO_PI) / 2


def _log_peak_slope(freedom: Array) -> Array:
    half = freedom / 2
    upper, lower = digamma_minus_log(np.stack([half + 0.5, half]))
    return 0.5 * (upper - lower + np.log1p(1 / freedom) - 1 / freedom)
