"""A row's anomaly score: penalties for each column alone, plus minus the log of a joint density.

Only the order of the scores has a meaning. Those of ordinary rows differ by about 1, and the
penalties are on that scale. Arrays of values have shape (columns, rows).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray, chunks
from credenet._data.schema import Schema
from credenet._fitted.novelty.mixture import GaussianMixture
from credenet._records import record

# Something never seen outranks any ordinary row, and a value ten deviations out outranks that.
_NEVER_SEEN = 20.0
_PER_OVERSHOOT = 35.0
_PER_VALLEY_DEPTH = 2.0

_BIN_WIDTH = 0.25
_N_BINS = 48
MOST_INDICATORS = 12
# Changing category is then as long a step as about three standard deviations of a number.
_INDICATOR_HEIGHT = 2.0

# Wider tables are modelled in independent blocks, so that the cost grows only linearly.
_BLOCK_FEATURES = 64
_MOST_COMPONENTS = 24
# Components times features: what a row costs to score, and the size of the model.
_MOST_WORK = 640
# In standardised units. Without it, discrete columns would give components no volume.
_VARIANCE_FLOOR = 2e-3
_CHUNK_CELLS = 2**18


@record("novelty.numbers")
@dataclass(frozen=True)
class Numbers:
    """The numeric columns.

    ``reach`` is how far the standardised values extend. ``valleys``, of shape (columns, bins),
    is the log ratio by which each bin is emptier than the fullest bins on both sides of it.
    ``gap_columns`` lists the columns in which values were missing.
    """

    centres: FloatArray
    scales: FloatArray
    reach: FloatArray
    valleys: FloatArray
    gap_columns: IntArray

    def __post_init__(self) -> None:
        shapes = {self.centres.shape, self.scales.shape, self.reach.shape, self.valleys.shape[:1]}
        if len(shapes) != 1 or self.valleys.shape[1:] != (_N_BINS,):
            raise ValueError("The summaries of the numeric columns differ in shape.")

    @classmethod
    def fit(cls, values: FloatArray, weights: FloatArray) -> Self:
        centres, scales = _centres_and_scales(values)
        missing = np.isnan(values)
        standard = _standardise(values, centres, scales)
        # On a long table, one wild value should not stretch the reach.
        reach = np.sort(abs(standard), axis=1)[:, -1 - values.shape[1] // 200].clip(3.0)
        reach = np.ceil(10 * reach) / 10  # Unrounded, it would give away one row's value.
        cells = _bins(standard) + _N_BINS * np.arange(len(values))[:, None]
        counts = np.bincount(cells.ravel(), (weights * ~missing).ravel(), len(values) * _N_BINS)
        gap_columns = np.flatnonzero(missing.any(axis=1))
        return cls(centres, scales, reach, _valleys(counts.reshape(-1, _N_BINS)), gap_columns)

    def describe(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Features (features, rows), and each row's penalty from its worst column."""
        missing = np.isnan(values)
        standard = _standardise(values, self.centres, self.scales)
        overshoot = (abs(standard) / self.reach[:, None]).max(axis=0, initial=1.0) - 1
        depths = np.take_along_axis(self.valleys, _bins(standard), axis=1) * ~missing
        known_gaps = missing[self.gap_columns]
        new_gap = missing.sum(axis=0) > known_gaps.sum(axis=0)
        constant = self.scales == 0
        changed = (values[constant] != self.centres[constant, None]) & ~missing[constant]
        # The overshoot is |z| / reach - 1. Skewed columns often pass their reach a little, and
        # cubing keeps the penalty for that near 0.
        penalty = (
            _PER_OVERSHOOT * overshoot**3
            + _PER_VALLEY_DEPTH * depths.max(axis=0, initial=0.0)
            + _NEVER_SEEN * (new_gap | changed.any(axis=0))
        )
        # The overshoot accounts for wild values, which must not stretch the joint density.
        return np.vstack([standard.clip(-8, 8), _INDICATOR_HEIGHT * known_gaps]), penalty


@record("novelty.category")
@dataclass(frozen=True)
class Category:
    """One categorical column.

    ``penalties`` has an entry for a gap, one for an unseen value, and then one for each code.
    ``common`` lists the entries that get an indicator feature.
    """

    penalties: FloatArray
    common: IntArray

    @classmethod
    def fit(cls, codes: FloatArray, weights: FloatArray, n_codes: int) -> Self:
        counts = np.bincount(_entries(codes, n_codes), weights, n_codes + 2)
        seen = np.flatnonzero(counts)
        penalties = np.full(len(counts), _NEVER_SEEN)
        penalties[seen] = np.log(counts.max() / counts[seen]) / 2
        return cls(penalties, seen[np.argsort(-counts[seen], kind="stable")[:MOST_INDICATORS]])

    def describe(self, codes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Features (features, rows), and each row's penalty."""
        entries = _entries(codes, len(self.penalties) - 2)
        return _INDICATOR_HEIGHT * (entries == self.common[:, None]), self.penalties[entries]

    def sample(self, heights: FloatArray, rng: np.random.Generator) -> FloatArray:
        """The code of the highest indicator, or one drawn by its share if none is high."""
        shares = np.exp(-2 * self.penalties)
        drawn = rng.choice(len(shares), heights.shape[1], p=shares / shares.sum())
        is_common = (heights.max(axis=0) > _INDICATOR_HEIGHT / 2) & np.isin(drawn, self.common)
        entries = np.where(is_common, self.common[heights.argmax(axis=0)], drawn)
        return np.where(entries == 0, np.nan, entries - 2.0)


@record("novelty.density")
@dataclass(frozen=True)
class Density:
    """A model of the used columns, whose positions in the table it lists by kind."""

    numeric_columns: IntArray
    category_columns: IntArray
    numbers: Numbers
    categories: tuple[Category, ...]
    mixtures: tuple[GaussianMixture, ...]

    @classmethod
    def fit(
        cls,
        table: FloatArray,
        weights: FloatArray,
        is_distinct: BoolArray,
        schema: Schema,
        n_distinct: int,
        rng: np.random.Generator,
    ) -> Self:
        """``n_distinct`` counts the whole table's distinct rows. It sets the model's flexibility,
        which must be the same for every fold if their scores are to be compared.
        """
        kinds = np.array([column.kind for column in schema.columns])
        numeric = np.flatnonzero((kinds == "numeric") | (kinds == "date"))
        categorical = np.flatnonzero(kinds == "category")
        weights = weights / weights.mean()
        numbers = Numbers.fit(table.T[numeric], weights)
        categories = tuple(
            Category.fit(table[:, j], weights, len(schema.columns[j].levels) + 1)
            for j in categorical
        )
        features, _ = cls(numeric, categorical, numbers, categories, ()).describe(table)
        blocks = np.array_split(features, -(-len(features) // _BLOCK_FEATURES))
        supported = n_distinct // (12 + 3 * len(blocks[0]))
        n_components = max(min(supported, _MOST_WORK // len(features), _MOST_COMPONENTS), 1)
        # Few rows cannot show that a direction is thin, so the floor rises as they get scarce.
        floor = _VARIANCE_FLOOR + (len(blocks[0]) / (len(blocks[0]) + n_distinct)) ** 2
        mixtures = (
            GaussianMixture.fit(b, weights, is_distinct, n_components, floor, rng) for b in blocks
        )
        return cls(numeric, categorical, numbers, categories, tuple(mixtures))

    def anomaly(self, table: FloatArray) -> FloatArray:
        """Each row's anomaly score, of shape (rows,)."""
        size = max(_CHUNK_CELLS // sum(mixture.means.size for mixture in self.mixtures), 64)
        result = np.empty(len(table))
        for rows in chunks(len(table), size):
            features, alone = self.describe(table[rows])
            blocks = np.array_split(features, len(self.mixtures))
            together = -sum(m.log_density(b) for m, b in zip(self.mixtures, blocks, strict=True))
            # The spread of a log density grows as the root of the dimension. Undoing that lets
            # one column's penalty count among thousands.
            result[rows] = alone + together / np.sqrt(len(features))
        return result

    def sample(self, n_rows: int, n_columns: int, rng: np.random.Generator) -> FloatArray:
        """Made-up rows, (rows, columns), from features that are drawn and then read backwards."""
        table, numbers = np.zeros((n_columns, n_rows)), self.numbers
        features = np.vstack([mixture.sample(n_rows, rng) for mixture in self.mixtures])
        widths = [len(numbers.centres), len(numbers.gap_columns)]
        widths += [len(category.common) for category in self.categories]
        standard, gaps, *indicators = np.split(features, np.cumsum(widths)[:-1])
        values = numbers.centres[:, None] + numbers.scales[:, None] * 3 * np.sinh(standard / 3)
        values[numbers.gap_columns] += np.where(gaps > _INDICATOR_HEIGHT / 2, np.nan, 0)
        table[self.numeric_columns] = values
        for j, one, heights in zip(self.category_columns, self.categories, indicators, strict=True):
            table[j] = one.sample(heights, rng)
        return table.T

    def describe(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Features (features, rows), and each row's penalty."""
        features, penalty = self.numbers.describe(table.T[self.numeric_columns])
        if not self.categories:
            return features, penalty
        pairs = zip(self.categories, self.category_columns, strict=True)
        indicators, rarities = zip(*(c.describe(table[:, j]) for c, j in pairs), strict=True)
        return np.vstack([features, *indicators]), penalty + np.max(rarities, axis=0)


def _centres_and_scales(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Means and standard deviations with the outer 2.5% clipped. A constant has scale 0."""
    ordered = np.sort(values.clip(-1e300, 1e300), axis=1)
    measured = ~np.isnan(ordered)
    counts = measured.sum(axis=1, keepdims=True).clip(1)
    n_trimmed = (counts + 30) // 40
    low = np.take_along_axis(ordered, n_trimmed, axis=1)
    high = np.take_along_axis(ordered, counts - 1 - n_trimmed, axis=1)
    # A column that is nearly all one value has no spread but in its tails.
    trimmed = np.where(low < high, ordered.clip(low, high), ordered)
    # Working from a value of the column keeps a constant's scale exactly 0.
    origins = np.where(measured[:, :1], low, 0.0)
    offsets = trimmed - origins
    means = offsets.sum(axis=1, where=measured, keepdims=True) / counts
    deviations = abs(offsets - means).sum(axis=1, where=measured, keepdims=True) / counts
    return (origins + means)[:, 0], np.sqrt(np.pi / 2) * deviations[:, 0]


def _standardise(values: FloatArray, centres: FloatArray, scales: FloatArray) -> FloatArray:
    """Standard scores whose tails grow as a logarithm, without bound. Gaps and constants give 0."""
    divisors = np.where(scales > 0, scales, np.nan)
    with np.errstate(over="ignore"):
        standard = ((values - centres[:, None]) / divisors[:, None]).clip(-1e300, 1e300)
    return np.where(np.isnan(standard), 0.0, 3 * np.arcsinh(standard / 3))


def _bins(standard: FloatArray) -> IntArray:
    # The half puts the centre, where symmetric discrete data have a value, inside a bin.
    return (standard / _BIN_WIDTH + (_N_BINS + 1) / 2).clip(0, _N_BINS - 1).astype(int)


def _valleys(counts: FloatArray | IntArray) -> FloatArray:
    # Summing neighbours, and adding a few rows, keeps chance and rounded values from making dips.
    smooth = counts + 3.0
    smooth[:, 1:] += counts[:, :-1]
    smooth[:, :-1] += counts[:, 1:]
    from_left = np.maximum.accumulate(smooth, axis=1)
    from_right = np.maximum.accumulate(smooth[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(np.log(np.minimum(from_left, from_right) / smooth))


def _entries(codes: FloatArray, n_codes: int) -> IntArray:
    known = (codes >= 0) & (codes < n_codes)
    return np.where(known, codes + 2, ~np.isnan(codes)).astype(int)
