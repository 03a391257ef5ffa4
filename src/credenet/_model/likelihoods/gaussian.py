"""Gaussian noise, with a scale that is learned or given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.interface import Likelihood, NoiseModel, Parameter
from credenet._model.likelihoods.special import LOG_TWO_PI, capped_exp
from credenet._model.likelihoods.tails import Tail, gaussian_tail
from credenet._model.scaling import TargetScaling, plain_scaling, robust_scaling
from credenet._records import record


def normal_log_density(residual: Array, variance: Array) -> Array:
    return -0.5 * (residual * residual / variance + np.log(variance) + LOG_TWO_PI)


@dataclass(frozen=True)
class FlooredNoise(NoiseModel):
    """Continuous noise of squared scale ``floor² + exp(2 scale)``, for a scale output.

    Attributes
    ----------
    floor : array of shape (targets, 1)
        The least scale, in standardised units. Without it the noise could shrink onto repeated
        values and earn an infinite density. Known errors raise it row by row.
    """

    floor: FloatArray

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, sizes: FloatArray | None = None
    ) -> tuple[Self, TargetScaling]:
        floor, scaling = robust_scaling(y, weights)
        return cls(floor), scaling

    def floored_variance(self, scale_output: Array) -> tuple[Array, Array]:
        """The squared scale, and the share of it that the output controls.

        That share is also the derivative of the log scale in the output.
        """
        free = capped_exp(2 * scale_output)
        variance = self.floor * self.floor + free
        return variance, free / variance

    def as_locations(self, targets: FloatArray) -> FloatArray:
        return targets

    def given(self, conditions: Mapping[str, Array]) -> Self:
        if (y_std := conditions.get("y_std")) is None:
            return self
        return replace(self, floor=np.sqrt(self.floor**2 + y_std * y_std))


@record("likelihood.gaussian")
@dataclass(frozen=True)
class Gaussian(FlooredNoise):
    """Outputs: location, and a scale that either ``varies`` with the inputs or is constant."""

    varies: bool

    is_gaussian = True

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, sizes: Any = None, *, varies: bool = True
    ) -> tuple[Self, TargetScaling]:
        floor, scaling = robust_scaling(y, weights)
        return cls(floor, varies), scaling

    @classmethod
    def set_up_constant(cls, *arguments: Any) -> tuple[Self, TargetScaling]:
        return cls.set_up(*arguments, varies=False)

    @property
    def name(self) -> str:
        return "varying" if self.varies else "constant"

    @property
    def description(self) -> str:
        if self.varies:
            return "bell-shaped, with a size that depends on the inputs"
        return FixedGaussian.description

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return Parameter("location", varies=True), Parameter("scale", varies=self.varies)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        variance, _ = self.floored_variance(outputs[1])
        return normal_log_density(targets - outputs[0], variance)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        variance, share = self.floored_variance(outputs[1])
        residual = targets - outputs[0]
        pull = residual / variance
        return np.stack([pull, (pull * residual - 1) * share])

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        variance, share = self.floored_variance(outputs[1])
        value, by_mean, by_log_std = gaussian_tail(limits - outputs[0], variance, side)
        return Tail(value, np.stack([by_mean, by_log_std * share]))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        variance, share = self.floored_variance(outputs[1])
        return np.stack([1 / variance, 2 * share**2])

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        variance, _ = self.floored_variance(outputs[1:])
        return Normal(outputs[:1], np.sqrt(variance)), np.ones(1)

    def for_evidence(self) -> Likelihood | None:
        """The noise level is held fixed while the weights move, and re-estimated in between."""
        return None if self.varies else FixedGaussian(np.ones_like(self.floor))

    @property
    def learned_noise_floor(self) -> FloatArray:
        return self.floor


@record("likelihood.fixed_gaussian")
@dataclass(frozen=True)
class FixedGaussian(NoiseModel):
    """Gaussian noise of a given size. Output: location."""

    noise_std: FloatArray  # (targets, 1), in standardised units

    name = "constant"
    description = "bell-shaped, and of one size for all rows"
    parameters = (Parameter("location", varies=True),)
    is_gaussian = True

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, *, precision: float
    ) -> tuple[Self, TargetScaling]:
        return cls(np.full((y.shape[1], 1), precision**-0.5)), plain_scaling(y, weights)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        return normal_log_density(targets - outputs[0], self.noise_std**2)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return (targets - outputs) / self.noise_std**2

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        value, by_mean, _ = gaussian_tail(limits - outputs[0], self.noise_std**2, side)
        return Tail(value, np.stack([by_mean]))

    def given(self, conditions: Mapping[str, Array]) -> Self:
        if (y_std := conditions.get("y_std")) is None:
            return self
        return replace(self, noise_std=np.sqrt(self.noise_std**2 + y_std * y_std))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        return np.ones_like(outputs) / self.noise_std**2

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        return Normal(outputs, self.noise_std), np.ones(1)

    def for_evidence(self) -> Likelihood:
        return self


@dataclass(frozen=True)
class Normal(Components):
    location: FloatArray
    scale: FloatArray

    is_gaussian = True

    def moments(self) -> tuple[Array, Array]:
        return self.location, self.scale**2

    def moments_below(self, x: Array) -> tuple[Array, Array]:
        share, edge = self.cdf(x), self.scale**2 * np.exp(self.log_density(x))
        second = (self.location**2 + self.scale**2) * share - (self.location + x) * edge
        return self.location * share - edge, second

    def mode(self) -> Array:
        return self.location

    def log_density(self, x: Array) -> Array:
        return normal_log_density(x - self.location, self.scale**2)

    def cdf(self, x: Array) -> Array:
        return special.ndtr((x - self.location) / self.scale)

    def survival(self, x: Array) -> Array:
        return special.ndtr((self.location - x) / self.scale)

    def draw(self, rng: np.random.Generator) -> Array:
        return rng.normal(self.location, self.scale)
