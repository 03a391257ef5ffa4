"""What part a column can play in a model, judged from its type, its values and its name."""

import re
from typing import Literal

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._io.cells import sample
from credenet._io.sources import as_labels

Kind = Literal["numeric", "category", "date", "identifier", "text", "constant"]

# A spread this small, relative to the values, is a few hundred units of float64 rounding.
ROUNDING = 1e-13

_KEY_NAME = re.compile(
    r"(.* )?(id|uuid|guid|key|identifier)|id( .*)?|(user|customer|row)id|row ?names?"
)
_COUNTER_NAME = re.compile(
    r"|unnamed \d+|index|idx|obs|serial|instant|"
    r"((row|line|record|sample|serial|case|order|item|s|sl|sr) ?)?(no|nr|num|number)|row"
)
_PROSE_NAME = re.compile(r"(.* )?(comment|note|remark)s?")


def guess_kind(column: pl.Series) -> Kind:
    """Judge a column in which any numbers and dates already have their proper type."""
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        values = as_floats(column)
        if is_constant(values):
            return "constant"
        if column.dtype.is_temporal():
            return "date"
        return "identifier" if _numbers_identify(values, _words(column.name)) else "numeric"

    labels = as_labels(column).drop_nulls()
    distinct = labels.n_unique()
    if distinct == 0 or (distinct == 1 and len(labels) == len(column)):
        return "constant"
    if column.dtype != pl.String:
        return "category"

    name = _words(column.name)
    word_count = sample(labels).str.count_matches(r"\S+").to_numpy()
    words_per_cell = word_count.mean() if len(word_count) else 0
    if _PROSE_NAME.fullmatch(name) and words_per_cell >= 3:
        return "text"
    # In a short table, a true category may have few repeats too.
    threshold = 0.5 if distinct > 20 else 0.9
    if distinct <= 2 or distinct <= threshold * len(labels):
        return "category"
    is_sparse = 2 * len(labels) < len(column)
    return "text" if words_per_cell >= 5 or is_sparse else "identifier"


def as_floats(column: pl.Series) -> FloatArray:
    """Return numbers as they are, and dates and times in days since 1970. A gap is NaN."""
    if column.dtype == pl.Time:
        return np.asarray(column.cast(pl.Int64).to_numpy() / 86_400e9)
    if column.dtype.is_temporal():
        return np.asarray(column.dt.epoch("us").to_numpy() / 86_400e6)
    return column.cast(pl.Float64).to_numpy()


def is_constant(values: FloatArray) -> bool:
    """Say whether a column is empty, or has one value in every row, rounding apart.

    One value mixed with gaps is not constant: where the gaps fall may matter.
    """
    low, high = float(values.min()), float(values.max())
    if np.isnan(low):
        return bool(np.isnan(values).all())
    return bool(np.isfinite(high - low)) and high - low <= ROUNDING * max(abs(low), abs(high))


def is_serial_code(text: pl.Series) -> bool:
    """Recognise long, nearly unique whole numbers that share a prefix despite differing lengths.

    A measurement that spans a factor of ten starts with all sorts of digits. Codes do not.
    """
    cells = sample(text)
    return bool(
        len(cells) >= 50
        and cells.str.contains(r"^\d{6,}$").all()
        and cells.n_unique() >= 0.9 * len(cells)
        and cells.str.head(1).unique_counts().to_numpy().max() >= 0.95 * len(cells)
        and cells.str.len_bytes().unique_counts().to_numpy().max() <= 0.95 * len(cells)
    )


def _words(name: str) -> str:
    """Split a name such as ``customerID`` or ``Sample_No.`` into lower-case words."""
    if name in ("#", "№"):
        return "no"
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _numbers_identify(values: FloatArray, name: str) -> bool:
    """Numbers are an identifier only if they are both named like one and look like one."""
    is_key = _KEY_NAME.fullmatch(name)
    if not (is_key or _COUNTER_NAME.fullmatch(name)) or not np.all(values == np.round(values)):
        return False
    distinct = len(np.unique(values))
    counts_up = np.mean(np.diff(values) == 1) >= 0.9
    if is_key:
        return bool(counts_up or distinct >= 0.9 * len(values))
    # A row number may since have been shuffled or thinned out.
    return bool(counts_up or (distinct == len(values) and np.ptp(values) < 5 * len(values)))
