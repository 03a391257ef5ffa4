"""Any table in memory, seen as polars columns of a few plain types."""

import datetime
import decimal
import json
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from credenet._arrays import FloatArray
from credenet._checks import is_missing
from credenet._errors import CredenetError
from credenet._io.dates import period_starts
from credenet._io.names import make_distinct, quote

FORMULA_START = r"[\s']*[-=+@]"
"""Text that starts so is written after an apostrophe, lest a spreadsheet run it."""


@dataclass(frozen=True)
class Source:
    """A table whose columns are converted on demand, so that an unused one can hold anything.

    ``matrix`` is the whole table, where that is an array of numbers.
    """

    shape: tuple[int, int]
    names: list[str] | None
    fetch: Callable[[int], Any]
    matrix: FloatArray | None = None

    def column(self, position: int, name: str) -> pl.Series:
        return as_series(self.fetch(position), name)


def open_source(table: Any) -> Source:
    """Wrap an array, nested lists, a data frame, or mappings of columns or of a row's cells."""
    source = _wrap(table)
    for size, unit in zip(source.shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise CredenetError(
                f"The table has 0 {unit} (shape={source.shape}) while a minimum of 1 is required."
            )
    return source


def _wrap(table: Any) -> Source:
    if isinstance(table, np.ndarray):
        if table.dtype.names:
            return _wrap({name: table[name] for name in table.dtype.names})
        return _from_array(table)
    if sparse.issparse(table):
        raise CredenetError("A sparse matrix is not supported. Convert it with .toarray().")
    if isinstance(table, list | tuple) and table and all(isinstance(r, Mapping) for r in table):
        names = dict.fromkeys(name for row in table for name in row)
        return _wrap({name: [row.get(name) for row in table] for name in names})
    if isinstance(table, Mapping):
        columns = [_as_column(values) for values in table.values()]
        lengths = {len(column) for column in columns}
        if len(lengths) > 1:
            raise CredenetError("The columns differ in length. Give each one a value for each row.")
        shape = (max(lengths, default=0), len(columns))
        return Source(shape, _names(list(table)), columns.__getitem__)
    if nw.dependencies.is_pandas_like_dataframe(table):
        # Going by position lets names repeat, which narwhals forbids in a whole frame.
        native: Any = table
        return Source(native.shape, _names(list(native.columns)), lambda at: native.iloc[:, at])
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return Source(frame.shape, _names(frame.columns), lambda at: frame[:, at].to_native())
    return _from_array(_as_array(table))


def _as_column(values: Any) -> Any:
    """A mapping's entry is a column, one row's cell, or a column by index as pandas gives it."""
    if isinstance(values, Mapping):
        return list(values.values())
    return values if isinstance(values, Sized) and not isinstance(values, str) else [values]


def _names(labels: Sequence[Any]) -> list[str] | None:
    """Take labels as names, unless all are integers, as in a frame made from a bare array."""
    if all(isinstance(label, numbers.Integral) for label in labels):
        return None
    return make_distinct([str(label) for label in labels])


def _as_array(values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise CredenetError("The rows differ in length. Give each the same columns.") from error
    # NumPy would turn the numbers and gaps of a mixed list into text.
    is_mixed = array.dtype.kind in "US" and isinstance(values, Sequence)
    return np.asarray(values, dtype=object) if is_mixed else array


def _from_array(array: np.ndarray) -> Source:
    if array.ndim != 2:
        raise CredenetError(
            f"Expected a 2D table of rows and columns, got {array.ndim}D input. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    shape = (array.shape[0], array.shape[1])
    if array.dtype.kind not in "biuf":
        return Source(shape, None, lambda at: array[:, at])
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float), np.nan)
    matrix = np.asarray(array, dtype=float)
    return Source(shape, None, lambda at: matrix[:, at], matrix)


def named_frame(names: Sequence[str], columns: Iterable[pl.Series]) -> pl.DataFrame:
    """A frame in which a name that repeats gains a number."""
    return pl.DataFrame(dict(zip(make_distinct(names), columns, strict=True)))


def as_series(values: Any, name: str) -> pl.Series:
    """Convert one column to numbers, booleans, text, categories, dates or times.

    Gaps become null, durations become seconds, and moments with a zone move to UTC.
    """
    is_polars = isinstance(values, pl.Series)
    series = without_extension(values) if is_polars else _from_foreign(values, name)
    dtype = series.dtype
    if dtype == pl.Object or dtype == pl.Binary or dtype.is_nested():
        series = _from_objects(series.to_list(), name)
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif dtype == pl.Duration:
        series = series.dt.total_seconds(fractional=True)
    elif dtype.is_decimal() or dtype == pl.Null:
        series = series.cast(pl.Float64)
    return (series.fill_nan(None) if series.dtype.is_float() else series).alias(name)


def without_extension(column: pl.Series) -> pl.Series:
    """Unwrap the types that pandas adds to Arrow's. A period stands for its start."""
    if not isinstance(dtype := column.dtype, pl.Extension):
        return column
    stored = column.ext.storage()
    if dtype.ext_name() == "pandas.interval":
        spans = pl.format("{} to {}", "left", "right").cast(pl.Categorical).alias(column.name)
        return stored.struct.unnest().select(spans).to_series()
    if dtype.ext_name() != "pandas.period":
        return stored
    return period_starts(stored, json.loads(dtype.ext_metadata() or "")["freq"])


def _from_foreign(values: Any, name: str) -> pl.Series:
    column = nw.from_native(values, allow_series=True, pass_through=True)
    if not isinstance(column, nw.Series):
        return _from_vector(_as_array(values), name)
    # Going through NumPy spares pandas users from installing pyarrow, and moves moments to UTC.
    cells = column.to_numpy()
    if cells.dtype == object:
        cells = np.where(column.is_null().to_numpy(), np.array(None), cells)
    series = _from_vector(cells, name)
    if column.dtype in (nw.Categorical, nw.Enum):
        return as_labels(as_series(series, name)).cast(pl.Categorical)
    return series


def _from_vector(values: np.ndarray, name: str) -> pl.Series:
    kind = values.dtype.kind
    if kind == "c":
        raise CredenetError(
            f"Complex data not supported, in column {quote(name)}. "
            "Give the real and imaginary parts as separate columns."
        )
    if kind == "M":
        return pl.Series(values.astype("datetime64[us]"))
    if kind == "m":
        return pl.Series(values / np.timedelta64(1, "s"))
    if kind in "biuf":
        wanted = values.dtype.newbyteorder("=") if kind != "f" or values.itemsize == 4 else float
        return pl.Series(np.ascontiguousarray(values, dtype=wanted))
    return _from_objects(values.tolist(), name)


def _from_objects(cells: list[Any], name: str) -> pl.Series:
    if set(map(type, cells)) <= {str, type(None)}:
        return pl.Series(cells, dtype=pl.String)
    cells = [_plain_cell(cell, name) for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if len(types) == 1 and types.isdisjoint({int, float}):
        return pl.Series(cells)
    common, dtype = (float, pl.Float64) if types <= {int, float} else (str, pl.String)
    return pl.Series([None if cell is None else common(cell) for cell in cells], dtype=dtype)


def _plain_cell(cell: Any, name: str) -> Any:
    if type(cell) in (int, float, str):
        return cell if cell == cell else None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, Mapping | list | tuple | set | np.ndarray | complex):
        raise TypeError(
            f"Column {quote(name)} holds a {type(cell).__name__}, but each cell of the argument "
            "must be a string, a date or a real number."
        )
    if is_missing(cell):
        return None
    if hasattr(cell, "to_timestamp"):  # A period of pandas stands for its start.
        cell = cell.to_timestamp()
    if isinstance(cell, int | datetime.time):
        return cell
    if isinstance(cell, numbers.Real | decimal.Decimal):
        return float(cell)
    if isinstance(cell, datetime.datetime):
        moment = cell.astimezone(datetime.UTC) if cell.tzinfo else cell
        return datetime.datetime.combine(moment.date(), moment.time())
    if isinstance(cell, datetime.date):
        return datetime.datetime.combine(cell, datetime.time())
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def as_labels(column: pl.Series, *, keep_zeros: bool = False) -> pl.Series:
    """Spell values as category labels, so that 1 and 1.0 agree. A blank is null.

    With ``keep_zeros``, text keeps its last zeros, as the codes 250.0 and 250.00 need.
    """
    text = column.cast(pl.String).str.normalize("NFC").str.strip_chars()
    text = text.str.replace_many(["\xa0", "\u2019"], [" ", "'"])
    # Our own reader removes that apostrophe, but a file may have passed through another.
    text = text.str.replace(rf"^'+({FORMULA_START})", "$1")
    if column.dtype.is_numeric() or not keep_zeros:
        text = text.str.replace(r"^(-?\d+)\.0+$", "$1")
    spellings = {"": None, "true": "True", "TRUE": "True", "false": "False", "FALSE": "False"}
    return text.replace(spellings)
