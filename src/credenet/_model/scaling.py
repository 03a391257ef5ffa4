"""Put targets on a standard scale, and measure what a noise model's set-up needs of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._errors import CredenetError, Notice, row_at
from credenet._model.grid import grid_step
from credenet._records import record
from credenet._row_fields import CONDITIONS

# The least noise, as a share of the target's scale. Float32 cannot resolve much less.
LEAST_FLOOR = 1e-4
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

    @classmethod
    def of(cls, tallies: list["Tally"]) -> Self:
        """By each target's mean and standard deviation."""
        return cls(*map(np.array, zip(*(tally.moments() for tally in tallies), strict=True)))

    @classmethod
    def identity(cls, y: FloatArray) -> Self:
        """The scaling that leaves targets of shape (rows, targets) as they are."""
        return cls(np.zeros(y.shape[1]), np.ones(y.shape[1]))

    def conditions(self, fields: Mapping[str, FloatArray]) -> dict[str, FloatArray]:
        """The `CONDITIONS` among some row fields, as standardised distances, (targets, rows)."""
        return {
            name: np.atleast_2d(fields[name].T) / self.scale[:, None]
            for name in fields.keys() & CONDITIONS
        }

    def standardize(self, y: FloatArray) -> FloatArray:
        """Turn targets of shape (rows, targets) into (targets, rows). NaN stays NaN."""
        return np.copy(((y - self.center) / self.scale).T, order="C")


def robust_scaling(
    y: FloatArray, row_weights: FloatArray | None = None
) -> tuple[FloatArray, TargetScaling]:
    """The least noise in standardised units, (targets, 1), and a scaling that ignores wild values.

    In ``y``, of shape (rows, targets), NaN marks a value that was not measured.
    """
    tame = [tally.without_wild_values() for tally in tallies(y, row_weights)]
    scaling = TargetScaling.of(tame)
    return (np.array([tally.least_noise() for tally in tame]) / scaling.scale)[:, None], scaling


def plain_scaling(y: FloatArray, row_weights: FloatArray | None = None) -> TargetScaling:
    """Scale targets of shape (rows, targets) by the mean and standard deviation of all values."""
    return TargetScaling.of(tallies(y, row_weights))


class Tally(NamedTuple):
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

    def without_wild_values(self) -> "Tally":
        """Drop what lies over three widths outside the central 85%: ten sigma for a Gaussian."""
        counts, commonest = self.counts.copy(), self.counts.argmax()
        # Where most rows hold one value, such as zero, the others must still set the width.
        counts[commonest] = min(counts[commonest], counts.sum() - counts[commonest])
        if not counts.any():
            return self
        low, high = np.quantile(self.values, [0.075, 0.925], weights=counts, method="inverted_cdf")
        margin = 3 * (high - low)
        tame = (self.values >= low - margin) & (self.values <= high + margin)
        return Tally(self.values[tame], self.counts[tame])

    def least_noise(self) -> float:
        """The standard deviation of the error made by rounding to the target's grid."""
        _, scale = self.moments()
        if self.is_constant():
            return scale
        least = LEAST_FLOOR * scale
        return max(grid_step(self.values, self.counts, finest=least) / math.sqrt(12), least)


def tallies(y: FloatArray, row_weights: FloatArray | None) -> list[Tally]:
    weights = np.ones(len(y)) if row_weights is None else np.asarray(row_weights, dtype=float)
    found = []
    for index, target in enumerate(np.asarray(y, dtype=float).T):
        measured = ~np.isnan(target) & (weights > 0)
        if not measured.any():
            raise CredenetError(
                f"Target {index} (counting from 0) has no measured value. Leave it out."
            )
        values, position = np.unique(target[measured], return_inverse=True)
        found.append(Tally(values, np.bincount(position, weights[measured]).astype(float)))
    return found


def refuse_values(
    y: FloatArray, unfit: BoolArray, row_weights: FloatArray | None, need: Notice, remedy: Notice
) -> None:
    """Name the first ``unfit`` value of ``y``, (rows, targets), whose row counts."""
    if row_weights is not None:
        unfit = unfit & (row_weights > 0)[:, None]
    for row, target in np.argwhere(unfit)[:1]:
        which = f" for target {target}" if y.shape[1] > 1 else ""
        found = f" holds {y[row, target]:.12g}{which}. "
        raise CredenetError(need, ", but ", row_at(row), found, remedy)
