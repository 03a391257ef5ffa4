"""Noise that is one-sided, as that of costs and delays is, so that the mean lies off the peak."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray, floats
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.gaussian import FlooredNoise, normal_log_density
from credenet._model.likelihoods.interface import Parameter
from credenet._model.likelihoods.special import log_sum_exp, sigmoid, softmax
from credenet._model.likelihoods.student import Student, StudentT
from credenet._model.likelihoods.tails import Tail, gaussian_tail
from credenet._model.scaling import TargetScaling, robust_scaling
from credenet._records import record

# The weights, means and variances of the three Gaussians that best fit a unit exponential.
_EXPONENTIAL = ((0.317, 0.224, 0.022), (0.461, 0.895, 0.195), (0.222, 2.325, 1.428))
# The greatest mean excess, in standard deviations of the target.
_LONGEST_SKEW = 2.0
# The signal dilutes the noise's skewness, so the noise leans further than the target does.
_LEAN_FACTOR = 2.5
_GAUSSIAN_FREEDOM = 1e9

# From a residual and a variance, to a log probability and its slopes in the mean and the log std.
_GaussianPart = Callable[[Array, Array], tuple[Array, Array, Array]]


@record("likelihood.skewed")
@dataclass(frozen=True)
class Skewed(FlooredNoise):
    """Student's t noise, except that a share of the rows get an exponential excess to one side.

    Outputs: location, scale, the signed mean of the excess, the logit of the share, and the tail
    of the t. A row with an excess has Gaussian noise besides. The excess is limited in size and
    has a light tail, so a wild value is left to the t, where it does not move the mean.

    The excess starts on the ``side`` to which the target itself leans. From zero it would lose the
    race for the far rows to the t.
    """

    side: float = 0.0

    name = "skewed"
    description = "lopsided, with a long tail to one side"

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, sizes: FloatArray | None = None
    ) -> tuple[Self, TargetScaling]:
        floor, scaling = robust_scaling(y, weights)
        cubes = np.nan_to_num(scaling.standardize(y)).clip(-4, 4) ** 3
        lean = np.average(cubes.mean(axis=0), weights=weights)
        return cls(floor, float(np.clip(_LEAN_FACTOR * lean, -1, 1))), scaling

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        location, scale, tail = self._student.parameters
        return location, scale, Parameter("skew", varies=True, start=self.side), tail, tail

    def log_density(self, outputs: Array, targets: Array) -> Array:
        return self._at_values(outputs, targets).log_probability

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return self._at_values(outputs, targets).slope

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        core = self._student.log_tail(_core_outputs(outputs), limits, side)
        return self._mix(outputs, core, limits, partial(gaussian_tail, side=side))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The information if each row's part were known, which bounds the true one."""
        base, free = self.floored_variance(outputs[1])
        skew, skew_slope = _skew(outputs)
        share = sigmoid(outputs[3])
        total = np.zeros(outputs.shape)
        total[[0, 1, 4]] = (1 - share) * self._student.curvature(_core_outputs(outputs))
        total[3] = share * (1 - share)
        for weight, mean, spread in _EXPONENTIAL:
            variance = base + skew**2 * spread
            by_skew = skew_slope**2 * (mean**2 + 2 * (skew * spread) ** 2 / variance)
            by_scale = 2 * (free * base) * (free * base / variance)
            of_part = np.stack([np.ones_like(base), by_scale, by_skew])
            total[:3] += weight * share / variance * of_part
        return total

    def expectations(self, outputs: FloatArray) -> FloatArray:
        excess = sum(weight * mean for weight, mean, _ in _EXPONENTIAL)
        return floats(outputs[0] + sigmoid(outputs[3]) * _skew(outputs)[0] * excess)

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        scale, freedom = self._student.scale_and_freedom(_core_outputs(outputs))
        skew, share = _skew(outputs)[0], sigmoid(outputs[3, ..., :1])
        parts = [(1 - share, outputs[0], scale, freedom)]
        for weight, mean, spread in _EXPONENTIAL:
            std = np.sqrt(scale**2 + skew**2 * spread)
            gaussian = np.full_like(freedom, _GAUSSIAN_FREEDOM)
            parts.append((weight * share, outputs[0] + skew * mean, std, gaussian))
        weights, *fields = map(np.stack, zip(*parts, strict=True))
        return StudentT(*fields), weights

    @property
    def _student(self) -> Student:
        return Student(self.floor)

    def _at_values(self, outputs: Array, targets: Array) -> Tail:
        def gaussian(residual: Array, variance: Array) -> tuple[Array, Array, Array]:
            pull = residual / variance
            return normal_log_density(residual, variance), pull, pull * residual - 1

        own = _core_outputs(outputs), targets
        core = Tail(self._student.log_density(*own), self._student.gradient(*own))
        return self._mix(outputs, core, targets, gaussian)

    def _mix(self, outputs: Array, core: Tail, values: Array, gaussian: _GaussianPart) -> Tail:
        """Sum the parts' probabilities, and average their gradients by their responsibilities."""
        base, free = self.floored_variance(outputs[1])
        skew, skew_slope = _skew(outputs)
        logit = outputs[3]
        zero = np.zeros_like(core.log_probability)
        by_location, by_scale, by_tail = core.slope
        joint = [core.log_probability - np.logaddexp(0.0, logit)]
        slopes = [np.stack([by_location, by_scale, zero, -sigmoid(logit), by_tail])]
        for weight, mean, spread in _EXPONENTIAL:
            variance = base + skew * skew * spread
            value, by_mean, by_log_std = gaussian(values - (outputs[0] + skew * mean), variance)
            joint.append(value + math.log(weight) - np.logaddexp(0.0, -logit))
            by_scale = by_log_std * (free * base / variance)
            by_skew = (by_mean * mean + by_log_std * (skew * spread / variance)) * skew_slope
            slopes.append(np.stack([by_mean, by_scale, by_skew, sigmoid(-logit), zero]))
        responsibilities = softmax(np.stack(joint))
        slope = sum(share * one for share, one in zip(responsibilities, slopes, strict=True))
        return Tail(log_sum_exp(np.stack(joint)), slope)


def _core_outputs(outputs: Array) -> Array:
    return np.concatenate([outputs[:2], outputs[4:]])


def _skew(outputs: Array) -> tuple[Array, Array]:
    """The mean of the excess, and its derivative in its output."""
    damping = 1 / np.sqrt(1 + (outputs[2] / _LONGEST_SKEW) ** 2)
    return outputs[2] * damping, damping**3
