"""Any noise model, for targets as they were measured: censored, bounded, or with more known.

The noise model describes an underlying value. A censored observation says only that this lies
beyond a limit, so its likelihood is the probability of that interval. A bound censors in the same
way (Tobin 1958): whatever would pass it is recorded on it, which gives the bound a probability of
its own. Known errors and exposures change the noise model row by row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import Array, BoolArray, FloatArray, Namespace, floats
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.interface import NoiseModel, Parameter
from credenet._model.likelihoods.tails import Tail
from credenet._model.scaling import TargetScaling
from credenet._records import record

# The fields along the first axis of the targets. A side of zero marks an exact value.
VALUE, SIDE, Y_STD, EXPOSURE = range(4)


@record("likelihood.measured")
@dataclass(frozen=True)
class Measured(NoiseModel):
    """Wraps ``noise``. Targets have shape (fields, targets, rows), as `observations` gives them.

    Attributes
    ----------
    standard_bounds : array of shape (2, targets, 1), or None
        The ``bounds`` in standardised units.
    """

    noise: NoiseModel
    bounds: tuple[float, float] | None = None
    standard_bounds: FloatArray | None = None
    is_censored: bool = False
    has_y_std: bool = False
    has_exposure: bool = False

    def __post_init__(self) -> None:
        if (self.bounds is None) != (self.standard_bounds is None):
            raise ValueError("the bounds are incomplete")

    def observations(
        self,
        scaling: TargetScaling,
        y: FloatArray,
        censored: FloatArray | None,
        y_std: FloatArray | None,
        exposure: FloatArray | None,
    ) -> FloatArray:
        """The fields, from ``fit``'s arguments. See `as_limits` for the first two."""
        limits, sides = self.as_limits(y, censored)
        fields = np.empty((4, *y.T.shape))
        fields[VALUE], fields[SIDE] = scaling.standardize(limits), sides.T
        fields[Y_STD] = 0.0 if y_std is None else (y_std / scaling.scale).T
        # A row with no exposure has no weight, but its likelihood must still be finite.
        fields[EXPOSURE] = 1.0 if exposure is None else np.where(exposure > 0, exposure, 1.0)
        return fields

    def values(self, targets: Array) -> Array:
        return targets[VALUE]

    def is_exact(self, targets: FloatArray) -> BoolArray:
        return np.asarray(targets[SIDE] == 0)

    def at_rows(self, xp: Namespace, targets: Array) -> Self:
        likelihood = self.with_y_std(xp, targets[Y_STD]) if self.has_y_std else self
        return likelihood.with_exposure(targets[EXPOSURE]) if self.has_exposure else likelihood

    def log_density(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        noise = self.at_rows(xp, targets).noise
        exact = noise.log_density(xp, outputs, targets[VALUE])
        if not self._has_limits:
            return exact
        tail = _tail(xp, noise, outputs, targets)
        return xp.where(targets[SIDE] == 0, exact, tail.log_probability)

    def gradient(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        noise = self.at_rows(xp, targets).noise
        exact = noise.gradient(xp, outputs, targets[VALUE])
        if not self._has_limits:
            return exact
        return xp.where(targets[SIDE] == 0, exact, _tail(xp, noise, outputs, targets).slope)

    def mean(self, outputs: FloatArray) -> FloatArray:
        if self.standard_bounds is None:
            return self.noise.mean(outputs)
        components, weights = self.components(outputs)
        means, _ = components.clipped_moments(*self.standard_bounds)
        return floats(np.sum(weights * means, axis=0))

    @property
    def fields(self) -> tuple[str, ...]:
        has = {"censored": self.is_censored, "y_std": self.has_y_std, "exposure": self.has_exposure}
        return tuple(name for name in has if has[name])

    @property
    def support(self) -> tuple[float, float]:
        low, high = self.bounds or (-math.inf, math.inf)
        return max(low, self.noise.support[0]), min(high, self.noise.support[1])

    @property
    def _has_limits(self) -> bool:
        return self.is_censored or self.bounds is not None

    # All else is the wrapped noise model's.

    @property
    def name(self) -> str:
        return self.noise.name

    @property
    def description(self) -> str:
        return self.noise.description

    @property
    def is_discrete(self) -> bool:
        return self.noise.is_discrete

    @property
    def is_gaussian(self) -> bool:
        return self.noise.is_gaussian

    @property
    def is_multimodal(self) -> bool:
        return self.noise.is_multimodal

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.noise.parameters

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The information of an exact value, which a censored one cannot exceed."""
        return self.noise.curvature(outputs)

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        return self.noise.components(outputs)

    def log_tail(self, xp: Namespace, outputs: Array, limits: Array, side: Array) -> Tail:
        return self.noise.log_tail(xp, outputs, limits, side)

    def linear_predictor(
        self, locations: FloatArray, in_units: Callable[[FloatArray], FloatArray]
    ) -> FloatArray:
        return self.noise.linear_predictor(locations, in_units)

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        return self.noise.widened(outputs, variance)

    def doubted(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        return self.noise.doubted(outputs, variance)

    def with_y_std(self, xp: Namespace, y_std: Array) -> Self:
        return replace(self, noise=self.noise.with_y_std(xp, y_std))

    def with_exposure(self, exposure: Array) -> Self:
        return replace(self, noise=self.noise.with_exposure(exposure))


def _tail(xp: Namespace, noise: NoiseModel, outputs: Array, targets: Array) -> Tail:
    limits, sides = targets[VALUE], targets[SIDE]
    if noise.is_discrete:  # At least k is more than k - 1.
        limits = xp.where(sides > 0, limits - 1, limits)
    return noise.log_tail(xp, outputs, limits, sides)
