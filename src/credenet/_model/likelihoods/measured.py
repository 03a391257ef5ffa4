"""Any noise model, for targets as they were measured: censored, bounded, or with more known.

The noise model describes an underlying value. A censored observation says only that this lies
beyond a limit, or between two, so its likelihood is the probability of that range. A bound censors
in the same way (Tobin 1958): whatever would pass it is recorded on it, which gives the bound a
probability of its own. A row that entered late could not have held a value below its entry, so its
likelihood is divided by the probability of passing that. Conditions, such as known errors and
exposures, change the noise model row by row.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np

from credenet._arrays import Array, BoolArray, FloatArray, floats
from credenet._model.likelihoods.interface import INTERVAL, NoiseModel
from credenet._model.likelihoods.tails import Tail
from credenet._model.scaling import TargetScaling
from credenet._records import record
from credenet._row_fields import CONDITIONS, FIELDS, SIZES

# The first two layers of the targets. A side of zero marks an exact value.
VALUE, SIDE = range(2)
# Compiled code has no infinities, so this standardised entry stands for none.
_NO_ENTRY = -1e9
# Two tails that differ by less than this share have no digits left in single precision.
_NARROW = 1e-3


def _of_noise(name: str) -> Any:
    return property(attrgetter(f"noise.{name}"))


@record("likelihood.measured")
@dataclass(frozen=True)
class Measured(NoiseModel):
    """Wraps ``noise``. Targets have shape (layers, targets, rows), as `observations` gives them.

    Attributes
    ----------
    standard_bounds : array of shape (2, targets, 1), or None
        The ``bounds`` in standardised units.
    """

    noise: NoiseModel
    bounds: tuple[float, float] | None = None
    standard_bounds: FloatArray | None = None
    fields: tuple[str, ...] = ()

    name = _of_noise("name")
    description = _of_noise("description")
    takes = _of_noise("takes")
    is_discrete = _of_noise("is_discrete")
    is_gaussian = _of_noise("is_gaussian")
    is_multimodal = _of_noise("is_multimodal")
    parameters = _of_noise("parameters")
    components = _of_noise("components")
    log_tail = _of_noise("log_tail")
    linear_predictor = _of_noise("linear_predictor")
    widened = _of_noise("widened")
    doubted = _of_noise("doubted")
    # This is the information of an exact value, which a censored one cannot exceed.
    curvature = _of_noise("curvature")

    def __post_init__(self) -> None:
        if (self.bounds is None) != (self.standard_bounds is None):
            raise ValueError("the bounds are incomplete")
        if not FIELDS.keys() >= set(self.fields):
            raise ValueError("a row field is unknown")

    @property
    def support(self) -> tuple[float, float]:  # type: ignore[override]
        low, high = self.bounds or (-math.inf, math.inf)
        return max(low, self.noise.support[0]), min(high, self.noise.support[1])

    @property
    def is_mean_linear(self) -> bool:  # type: ignore[override]
        return self.noise.is_mean_linear and self.bounds is None

    @property
    def plain(self) -> NoiseModel:
        return self.noise

    def observations(
        self, scaling: TargetScaling | None, y: FloatArray, fields: Mapping[str, FloatArray]
    ) -> FloatArray:
        """The layers: the two of `as_limits`, and then one for each of the ``fields``."""
        assert scaling is not None
        limits, sides = self.as_limits(y, fields.get("censored"), fields.get("y_upper"))
        layers = {"censored": sides.T, **scaling.conditions(fields)}
        for size in layers.keys() & SIZES:
            # A row of size zero has no weight, but its likelihood must still be finite.
            layers[size] = np.where(layers[size] > 0, layers[size], 1.0)
        widths = np.where(sides == INTERVAL, fields.get("y_upper", y) - y, 0.0)
        layers["y_upper"] = (widths / scaling.scale).T
        if "entry" in fields:
            entries = scaling.standardize(self.as_entries(fields["entry"]))
            layers["entry"] = np.maximum(entries, _NO_ENTRY)
        return np.stack([scaling.standardize(limits), sides.T, *(layers[n] for n in self.fields)])

    def values(self, targets: Array) -> Array:
        if "y_upper" in self.fields:
            return targets[VALUE] + self._layer(targets, "y_upper") / 2
        return targets[VALUE]

    def as_locations(self, targets: FloatArray) -> FloatArray:
        if self.is_discrete:
            return super().as_locations(targets)
        return self.noise.as_locations(self.values(targets))

    def is_exact(self, targets: FloatArray) -> BoolArray:
        return np.asarray(targets[SIDE] == 0)

    def at_rows(self, targets: Array) -> Self:
        names = (name for name in self.fields if name in CONDITIONS)
        return self.given({name: self._layer(targets, name) for name in names})

    def given(self, conditions: Mapping[str, Array]) -> Self:
        return replace(self, noise=self.noise.given(conditions))

    def log_density(self, outputs: Array, targets: Array) -> Array:
        return self._as_seen(outputs, targets, is_slope=False)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return self._as_seen(outputs, targets, is_slope=True)

    def expectations(self, outputs: FloatArray) -> FloatArray:
        if self.standard_bounds is None:
            return self.noise.expectations(outputs)
        components, weights = self.components(outputs)
        means, _ = components.clipped_moments(*self.standard_bounds)
        return floats(np.sum(weights * means, axis=0))

    def _layer(self, targets: Array, name: str) -> Array:
        return targets[SIDE + 1 + self.fields.index(name)]

    def _as_seen(self, outputs: Array, targets: Array, is_slope: bool) -> Array:
        """From the log density of an exact value to that of what was seen, or so for the slopes."""
        noise, limits, sides = self.at_rows(targets).noise, targets[VALUE], targets[SIDE]
        of_exact = noise.gradient if is_slope else noise.log_density
        seen = exact = of_exact(outputs, self.values(targets))
        if "y_upper" in self.fields:
            widths = self._layer(targets, "y_upper")
            within, is_narrow = _between(noise, outputs, limits, widths, sides)
            if not is_slope:  # A narrow interval has the density at its middle, times its width.
                exact = exact + np.log(np.where(widths > 0, widths, 1.0))
            seen = np.where((sides == 0) | is_narrow, exact, within[is_slope])
        elif "censored" in self.fields or self.bounds is not None:
            if noise.is_discrete:  # At least k is more than k - 1.
                limits = np.where(sides > 0, limits - 1, limits)
            seen = np.where(sides == 0, exact, noise.log_tail(outputs, limits, sides)[is_slope])
        if "entry" in self.fields:
            entries = self._layer(targets, "entry")
            is_late = entries > _NO_ENTRY
            passing = noise.log_tail(outputs, np.where(is_late, entries, 1.0), 1.0)
            seen = seen - np.where(is_late, passing[is_slope], 0.0)
        return seen


def _between(
    noise: NoiseModel, outputs: Array, lower: Array, widths: Array, sides: Array
) -> tuple[Tail, Array]:
    """The log probability of an interval, or else of one side, and where an interval is narrow.

    It is a difference of two tails, taken on the side away from the peak, where they are small and
    keep their digits.
    """
    is_interval, upper = sides == INTERVAL, lower + widths
    pulls = zip(noise.gradient(outputs, lower + widths / 2), noise.parameters, strict=True)
    is_high = sum(pull for pull, parameter in pulls if parameter.role == "location") > 0
    sides = np.where(is_interval, np.where(is_high, 1.0, -1.0), sides)
    outer = noise.log_tail(outputs, np.where(sides > 0, lower, upper), sides)
    inner = noise.log_tail(outputs, np.where(sides > 0, upper, lower), sides)
    log_share = inner.log_probability - outer.log_probability
    share = np.where(is_interval, np.exp(np.minimum(log_share, -_NARROW)), 0.0)
    slope = (outer.slope - share * inner.slope) / (1 - share)
    is_narrow = is_interval & (log_share > -_NARROW)
    return Tail(outer.log_probability + np.log1p(-share), slope), is_narrow
