"""Put targets on a standard scale, and set up the noise model that goes with it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._errors import CredenetError
from credenet._model.grid import grid_step
from credenet._model.likelihoods import (
    Count,
    FixedGaussian,
    Gaussian,
    Mixture,
    NoiseModel,
    Positive,
    Student,
)
from credenet._records import record

NOISE_NAMES = ("constant", "varying", "student", "mixture", "positive", "count")

# The least noise, as a share of the target's scale. Float32 cannot resolve much less.
_LEAST_FLOOR = 1e-4
# The scale given to a constant target, as a share of its value.
_CONSTANT_SCALE = 1e-9


@record("target_scaling")
@dataclass(frozen=True)
class TargetScaling:
    """The map ``(y - center) / scale``. Both fields have shape (targets,)."""

    center: FloatArray
    scale: FloatArray

    def __post_init__(self) -> None:
        if self.center.ndim != 1 or self.scale.shape != self.center.shape:
            raise CredenetError("A target scaling needs one center and one scale for each target.")
        if not np.all(np.isfinite(self.center) & np.isfinite(self.scale) & (self.scale > 0)):
            raise CredenetError(
                "A target's mean or spread is not a finite number. Express it in other units."
            )

    def standardize(self, y: FloatArray) -> FloatArray:
        """Turn targets of shape (rows, targets) into (targets, rows). NaN stays NaN."""
        return np.ascontiguousarray(((y - self.center) / self.scale).T)


def noise_model_for(
    name: str, y: FloatArray, row_weights: FloatArray | None = None
) -> tuple[NoiseModel, TargetScaling]:
    """Set up a noise model for the training targets.

    Parameters
    ----------
    name : str
        One of `NOISE_NAMES`. The first four share one scaling: the mean and standard deviation,
        leaving out the few values that lie very far from the rest.
    y : array of shape (rows, targets)
        NaN marks a value that was not measured.
    row_weights : array of shape (rows,), optional
        How many times each row counts.
    """
    if name not in NOISE_NAMES:
        raise CredenetError(f"Unknown noise model {name!r}. Use one of {', '.join(NOISE_NAMES)}.")
    if name == "positive":
        return _positive(y, row_weights)
    if name == "count":
        return _count(y, row_weights)
    tallies = [tally.without_wild_values() for tally in _tallies(y, row_weights)]
    scaling = _scaling(tallies)
    floor = _column([tally.least_noise() for tally in tallies]) / scaling.scale[:, None]
    if name == "student":
        return Student(floor), scaling
    if name == "mixture":
        return Mixture(floor), scaling
    return Gaussian(floor, varies=name == "varying"), scaling


def fixed_noise(
    precision: float, y: FloatArray, row_weights: FloatArray
) -> tuple[NoiseModel, TargetScaling]:
    """Like `noise_model_for`, for Gaussian noise of a given precision in standardised units."""
    return FixedGaussian(np.full((y.shape[1], 1), precision**-0.5)), plain_scaling(y, row_weights)


def plain_scaling(y: FloatArray, row_weights: FloatArray | None = None) -> TargetScaling:
    """Scale targets of shape (rows, targets) by the mean and standard deviation of all values."""
    return _scaling(_tallies(y, row_weights))


class _Tally(NamedTuple):
    """One target's distinct values, in rising order, and the weight of the rows holding each."""

    values: FloatArray
    counts: FloatArray

    def is_constant(self) -> bool:
        return bool(np.ptp(self.values) <= 4 * np.spacing(np.abs(self.values).max()))

    def moments(self) -> tuple[float, float]:
        """The mean and standard deviation. A constant gets a tiny one in place of zero."""
        if self.is_constant():
            value = float(self.values[0])
            return value, _CONSTANT_SCALE * (abs(value) or 1.0)
        # Working within the range keeps the digits of a large offset, and squares in bounds.
        lowest, width = self.values[0], np.ptp(self.values)
        positions = (self.values - lowest) / width
        mean = np.average(positions, weights=self.counts)
        variance = np.average((positions - mean) ** 2, weights=self.counts)
        return float(lowest + width * mean), float(width * np.sqrt(variance))

    def without_wild_values(self) -> "_Tally":
        """Drop what lies over three widths outside the central 85%: ten sigma for a Gaussian."""
        counts, commonest = self.counts.copy(), self.counts.argmax()
        # Where most rows hold one value, such as zero, the others must still set the width.
        counts[commonest] = min(counts[commonest], counts.sum() - counts[commonest])
        if not counts.any():
            return self
        low, high = np.quantile(self.values, [0.075, 0.925], weights=counts, method="inverted_cdf")
        margin = 3 * (high - low)
        tame = (self.values >= low - margin) & (self.values <= high + margin)
        return _Tally(self.values[tame], self.counts[tame])

    def least_noise(self) -> float:
        """The standard deviation of the error made by rounding to the target's grid."""
        _, scale = self.moments()
        if self.is_constant():
            return scale
        least = _LEAST_FLOOR * scale
        return max(grid_step(self.values, self.counts, finest=least) / math.sqrt(12), least)


def _tallies(y: FloatArray, row_weights: FloatArray | None) -> list[_Tally]:
    weights = np.ones(len(y)) if row_weights is None else np.asarray(row_weights, dtype=float)
    tallies = []
    for index, target in enumerate(np.asarray(y, dtype=float).T):
        measured = ~np.isnan(target) & (weights > 0)
        if not measured.any():
            raise CredenetError(
                f"Target {index} (counting from 0) has no measured value. Leave it out."
            )
        values, position = np.unique(target[measured], return_inverse=True)
        tallies.append(_Tally(values, np.bincount(position, weights[measured]).astype(float)))
    return tallies


def _scaling(tallies: list[_Tally]) -> TargetScaling:
    center, scale = zip(*(tally.moments() for tally in tallies), strict=True)
    return TargetScaling(np.array(center), np.array(scale))


def _column(numbers: list[float]) -> FloatArray:
    return np.array(numbers)[:, None]


def _positive(y: FloatArray, row_weights: FloatArray | None) -> tuple[Positive, TargetScaling]:
    _refuse(
        y,
        y <= 0,
        row_weights,
        'noise="positive" needs targets above zero',
        'Use noise="count" for counts that include zero, or else noise="auto".',
    )
    tallies = _tallies(y, row_weights)
    logarithms = _scaling(
        [_Tally(np.log(values), counts).without_wild_values() for values, counts in tallies]
    )
    typical = np.exp(logarithms.center)
    # The least floor is left to the likelihood, which applies it to the logarithm.
    steps = [
        grid_step(*tally.without_wild_values(), finest=_LEAST_FLOOR * size)
        for tally, size in zip(tallies, typical * logarithms.scale, strict=True)
    ]
    floor = _column(steps) / (math.sqrt(12) * typical[:, None])
    # In float32 the logarithm of a number near one is only good to 1e-7.
    spread = np.maximum(logarithms.scale, 1e-5)[:, None]
    return Positive(floor, spread), TargetScaling(np.zeros_like(typical), typical)


def _count(y: FloatArray, row_weights: FloatArray | None) -> tuple[Count, TargetScaling]:
    _refuse(
        y,
        (y < 0) | (np.floor(y) < y),
        row_weights,
        'noise="count" needs whole numbers from zero up',
        'Use noise="positive" for positive amounts, or else noise="auto".',
    )
    typical, spread = [], []
    for tally in _tallies(y, row_weights):
        mean, std = tally.without_wild_values().moments()
        mean = mean or 0.5 / tally.counts.sum()  # All zeros: half an event in all the rows.
        typical.append(mean)
        # That of a log-normal with these moments, and at least a Poisson's.
        spread.append(math.sqrt(math.log1p(max(std**2, mean) / mean**2)))
    unchanged = TargetScaling(np.zeros(y.shape[1]), np.ones(y.shape[1]))
    return Count(_column(typical), _column(spread)), unchanged


def _refuse(
    y: FloatArray, unfit: BoolArray, row_weights: FloatArray | None, need: str, remedy: str
) -> None:
    if row_weights is not None:
        unfit = unfit & (row_weights > 0)[:, None]
    if unfit.any():
        row, target = np.argwhere(unfit)[0]
        which = f" of target {target}" if y.shape[1] > 1 else ""
        raise CredenetError(
            f"{need}, but row {row}{which} (counting from 0) holds {y[row, target]:.12g}. {remedy}"
        )
