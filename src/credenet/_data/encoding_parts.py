"""The ways in which one column becomes inputs of a network.

Each part maps a column's values, of shape (rows,) with NaN for a gap, to centred inputs of shape
(width, rows). A gap becomes zero, which is the average.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import ndimage, special, stats

from credenet._arrays import FloatArray, floats
from credenet._data.inputs import SPARE, Lookup
from credenet._io.kinds import is_constant
from credenet._records import record

# Standardised values pass unchanged up to here, and grow only logarithmically beyond.
_SOFTENING_START = 2.5
_SOFTENING_END = 1e4
_FARTHEST = 1e30
_INNER_DAYS = range(2, 29)
_CLEAR_DAY = 3.5  # as a normal score, which chance reaches on some day in one table of a hundred
_FADES = (2, 5)  # days


@record("encoding.scaled")
@dataclass(frozen=True)
class Scaled:
    """A number in standard deviations from its mean, with far-out values drawn in if ``soften``."""

    column: int
    center: float
    scale: float
    soften: bool
    only_values: tuple[float, float] | None = None  # of a column that is a flag

    width = 1

    @classmethod
    def learn(cls, column: int, values: FloatArray, weights: FloatArray, soften: bool) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        is_flag = len(distinct) == 2 and counts.min() > 1
        only_values = (float(distinct[0]), float(distinct[1])) if is_flag else None
        if soften:
            # One wild value would otherwise squeeze all the others into a point.
            low, high = np.quantile(
                distinct, [0.1, 0.9], weights=counts**0.5, method="inverted_cdf"
            )
            if high > low:
                values = np.clip(values, low - 3 * (high - low), high + 3 * (high - low))
        if is_constant(values):  # Only gaps vary, and rounding error must not pass for a spread.
            return cls(column, float(values[0]), abs(float(values[0])) or 1.0, soften)
        center = float(np.average(values, weights=weights))
        # Dividing first keeps the squares of very large or small units within range.
        reach = float(np.abs(values - center).max()) or 1.0
        spread = np.sqrt(np.average(((values - center) / reach) ** 2, weights=weights))
        return cls(column, center, float(reach * spread) or 1.0, soften, only_values)

    def __call__(self, values: FloatArray) -> FloatArray:
        limit = _SOFTENING_END if self.soften else _FARTHEST
        with np.errstate(over="ignore"):
            standard = np.clip((values - self.center) / self.scale, -limit, limit)
        standard = np.where(np.isnan(values), 0.0, standard)
        if self.soften:
            inner = np.clip(standard, -_SOFTENING_START, _SOFTENING_START)
            standard = inner + np.arcsinh(standard - inner)
        return standard[None]


@record("encoding.logarithm")
@dataclass(frozen=True)
class Logarithm:
    """``asinh(x / knee)``, standardised: a logarithm for large values that is linear about zero."""

    knee: float
    scaled: Scaled

    width = 1

    @classmethod
    def learn(cls, column: int, values: FloatArray, weights: FloatArray) -> Self:
        sizes = np.abs(values[values != 0])
        knee = float(10 ** np.floor(np.log10(np.quantile(sizes, 0.02)))) if len(sizes) else 1.0
        return cls(knee, Scaled.learn(column, _asinh(values, knee), weights, soften=True))

    @property
    def column(self) -> int:
        return self.scaled.column

    def __call__(self, values: FloatArray) -> FloatArray:
        return np.where(np.isnan(values), 0.0, self.scaled(_asinh(values, self.knee)))


def _asinh(values: FloatArray, knee: float) -> FloatArray:
    with np.errstate(over="ignore"):
        return floats(np.arcsinh(np.clip(values / knee, -1e300, 1e300)))


@record("encoding.gap")
@dataclass(frozen=True)
class Gap:
    """Whether the value is missing, which often says something in itself."""

    column: int
    share: float

    width = 1

    def __call__(self, values: FloatArray) -> FloatArray:
        return (np.isnan(values) - self.share)[None]


@record("encoding.one_hot")
@dataclass(frozen=True)
class OneHot:
    """An indicator for each category, less its share. The last also stands for any later code."""

    column: int
    shares: FloatArray

    @classmethod
    def learn(cls, column: int, codes: FloatArray, weights: FloatArray, width: int) -> Self:
        known = codes >= 0
        counts = np.bincount(codes[known].clip(max=width - 1).astype(int), weights[known], width)
        return cls(column, counts / weights.sum())

    @property
    def width(self) -> int:
        return len(self.shares)

    def __call__(self, values: FloatArray) -> FloatArray:
        is_level = np.minimum(values, self.width - 1) == np.arange(self.width)[:, None]
        return np.where(np.isnan(values) | (values < 0), 0.0, is_level - self.shares[:, None])

    def lookup(self, first: int, values: FloatArray, dtype: DTypeLike) -> Lookup:
        positions = np.where(values >= 0, values.clip(max=self.width - 1), np.nan).astype(dtype)
        return Lookup(first, False, self.shares, 1.0, positions)


@dataclass(frozen=True)
class GroupEffect:
    """How the groups that a ``column`` numbers differ: in the constant, or in one input's slope.

    Its inputs are the groups' indicators, times that ``source`` if there is one. Training needs
    them, and no fitted model keeps them.
    """

    column: int
    shares: FloatArray
    source: int | None

    @property
    def width(self) -> int:
        return len(self.shares)

    def __call__(self, values: FloatArray) -> FloatArray:
        raise TypeError("Group effects are only ever looked up.")

    def lookup(self, first: int, values: FloatArray, dtype: DTypeLike) -> Lookup:
        return Lookup(first, False, self.shares, 1.0, values.astype(dtype))


@record("encoding.season")
@dataclass(frozen=True)
class Season:
    """Where a date falls within a day, a week or a year, as the first harmonics of that cycle."""

    column: int
    period_days: float
    n_harmonics: int

    @property
    def width(self) -> int:
        return 2 * self.n_harmonics

    def __call__(self, values: FloatArray) -> FloatArray:
        harmonics = np.arange(1, self.n_harmonics + 1)[:, None]
        angles = 2 * np.pi * harmonics * (values / self.period_days % 1)
        waves = np.concatenate([np.sin(angles) / harmonics, np.cos(angles) / harmonics])
        return np.where(np.isnan(values), 0.0, waves)


@record("encoding.month")
@dataclass(frozen=True)
class Month:
    """Where a date falls in its calendar month, which no wave of a fixed period can follow.

    Pay, bills and targets crowd into a month's first and last days. So besides one wave over the
    month, each end has inputs that fade with the distance from it, one quickly and one slowly.
    Other ``days``, such as a payday, have an indicator only where the targets single them out.
    """

    column: int
    days: tuple[int, ...] | None = None

    @classmethod
    def learn(cls, column: int, values: FloatArray, targets: FloatArray) -> Self:
        """Test each day by the normal scores of how far its dates stand from their neighbours."""
        days: set[int] = set()
        for y in targets.T:
            dates, of_row = np.unique(np.floor(values[~np.isnan(y)]), return_inverse=True)
            means = np.bincount(of_row, y[~np.isnan(y)]) / np.bincount(of_row)
            ranks = stats.rankdata(means - ndimage.median_filter(means, 15, mode="mirror"))
            scores = special.ndtri(ranks / (len(dates) + 1))
            day = place_in_month(dates)[0].astype(int) + 1
            z = np.bincount(day, scores) / np.sqrt(np.bincount(day).clip(1))
            days.update(np.flatnonzero(abs(z) > _CLEAR_DAY).tolist())
        return cls(column, tuple(sorted(days.intersection(_INNER_DAYS))) or None)

    @property
    def terms(self) -> tuple[str, ...]:
        return (
            "sin(2π {} / month)",
            "cos(2π {} / month)",
            *(f"{{}} within ~{n} days of month {end}" for n in _FADES for end in ("start", "end")),
            *(f"{{}} on day {day} of month" for day in self.days or ()),
        )

    @property
    def width(self) -> int:
        return 2 + 2 * len(_FADES) + len(self.days or ())

    def __call__(self, values: FloatArray) -> FloatArray:
        gone, left = place_in_month(values)
        angle = 2 * np.pi * (gone + 0.5) / (gone + left + 1)
        # Each is less its mean, and about as widely spread as a wave.
        ends = [2 * (np.exp(-days / n) - (n + 0.5) / 30) for n in _FADES for days in (gone, left)]
        marks = [np.where(gone == day - 1, 4.0, 0.0) - 4 / 30 for day in self.days or ()]
        inputs = np.stack([np.sin(angle), np.cos(angle), *ends, *marks])
        return np.where(np.isnan(values), 0.0, inputs)


def place_in_month(days: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The whole days of its month before each date, and after it, for days since 1970."""

    def gone(day: FloatArray) -> FloatArray:
        # Plain arithmetic, which an export can follow. Counted from 1 March of the year 0, a leap
        # day ends its year and its century, and every five months have 153 days.
        in_century = np.floor((4 * (day + 719_468) + 3) % 146_097 / 4)
        in_year = np.floor((4 * in_century + 3) % 1461 / 4)
        return floats(np.floor((5 * in_year + 2) % 153 / 5))

    day = np.floor(np.clip(days, -1e8, 1e8))
    before = gone(day)
    return before, 30 - before - gone(day - before + 31)


@record("encoding.ramps")
@dataclass(frozen=True)
class Ramps:
    """Piecewise-linear inputs, each rising from 0 to 1 between two neighbouring knots.

    Independent Gaussian weights on them make a random walk over the column's quantiles, so the
    network can form steps and kinks that smooth units would need very large weights for.
    """

    column: int
    knots: FloatArray
    means: FloatArray

    @classmethod
    def learn(cls, column: int, values: FloatArray, most: int) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        # A knot is saved with the model, so it moves off a value that only one row held.
        gaps = np.diff(distinct) if len(distinct) > 1 else np.zeros(1)
        shifts = np.concatenate([-gaps[:1], gaps[1:], gaps[-1:]])[: len(distinct)] / 3
        knots = np.where(counts > 1, distinct, distinct + shifts)
        if len(knots) > most + 1:
            # Counting a value by the root of its frequency keeps a column that is mostly zero
            # from spending all its knots on zero.
            mass = np.cumsum(np.sqrt(counts))
            places = np.searchsorted(mass, np.linspace(mass[0], mass[-1], most + 1))
            knots = knots[np.unique(places.clip(max=len(knots) - 1))]
        sample = values[:: max(len(values) // 20_000, 1)]
        return cls(column, knots, _rise(knots, sample).mean(axis=1))

    @property
    def width(self) -> int:
        return len(self.knots) - 1

    def __call__(self, values: FloatArray) -> FloatArray:
        inputs = (_rise(self.knots, values) - self.means[:, None]) * self._scale
        return np.where(np.isnan(values), 0.0, inputs)

    def lookup(self, first: int, values: FloatArray, dtype: DTypeLike) -> Lookup:
        positions = np.interp(values, self.knots, np.arange(len(self.knots))).astype(dtype)
        return Lookup(first, True, self.means, self._scale, positions)

    @property
    def _scale(self) -> float:
        """The variances of the ramps add up to about width / 6. This brings them to 1."""
        return float(np.sqrt(6 / self.width))


@record("encoding.spare")
@dataclass(frozen=True)
class Spare:
    """Inputs that are always zero: the only one of a table with no usable column, and padding in
    files of format 1."""

    width: int

    column = SPARE

    def __call__(self, values: FloatArray) -> FloatArray:
        return np.zeros((self.width, len(values)))


def _rise(knots: FloatArray, values: FloatArray) -> FloatArray:
    with np.errstate(over="ignore"):
        return floats(np.clip((values - knots[:-1, None]) / np.diff(knots)[:, None], 0.0, 1.0))


Part = Scaled | Logarithm | Gap | OneHot | Season | Month | Ramps | Spare | GroupEffect
