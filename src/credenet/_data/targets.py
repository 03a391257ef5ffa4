"""Reading ``y``, as numbers or as classes, and ``sample_weight``."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.exceptions import DataConversionWarning

from credenet._arrays import FloatArray
from credenet._checks import is_missing
from credenet._errors import CredenetError, Notice, argument, warn
from credenet._io.cells import is_censored, split_censored
from credenet._io.names import quote, quote_all
from credenet._io.sources import as_labels
from credenet._records import record
from credenet._wording import count
from credenet.decision._checks import find_label

MOST_CLASSES = 1000
# With more classes than this, and under two rows for each, the labels are names of the rows.
_MANY_CLASSES = 50
_MOST_GUESSED_CLASSES = 5
_MOST_NAMED_CLASSES = 100
_CLASS_NAME = re.compile(r"(?i)(.*[\W_])?(class|label|category|type|digit|species|group)(es|s)?")
_TRIALS = "For successes out of n, use BayesianMLPRegressor().fit(X, successes, trials=n)."


@record("targets")
@dataclass(frozen=True)
class Targets:
    """What is predicted. ``is_flat`` says that ``y`` had one dimension.

    A classifier also has its ``classes``, the NumPy type that they came in, and their shares of
    the training rows. If they have an ``order``, it lists their positions from lowest to highest.
    """

    names: tuple[str, ...]
    is_flat: bool
    classes: tuple[str | bool | int | float, ...] = ()
    class_dtype: str | None = None
    class_prior: FloatArray | None = None
    order: tuple[int, ...] | None = None


class Guess(NamedTuple):
    """``is_doubtful`` if whole numbers were taken for more than two classes."""

    task: str
    reason: Notice
    is_doubtful: bool = False


def guess_task(target: pl.Series) -> Guess:
    """Labels are classes, and so are a few whole numbers, or many under a name such as digit.

    Python and the command go by this one rule.
    """
    values, name = target.drop_nulls(), quote(target.name)
    n_values = values.n_unique()
    if is_censored(values):
        return Guess("regression", Notice.of(f"Task: regression, since {name} holds limits."))
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        reason = f"Task: classification, since {name} holds labels ({n_values} classes)."
        return Guess("classification", Notice.of(reason))

    is_whole = values.dtype.is_numeric() and _are_whole(values)
    most = _MOST_NAMED_CLASSES if _CLASS_NAME.fullmatch(target.name) else _MOST_GUESSED_CLASSES
    is_class = is_whole and (n_values == 2 or 2 < n_values <= min(most, len(values) / 3))
    task, other = ("classification", "regression") if is_class else ("regression", "classification")
    held = count(n_values, "different whole number") if is_whole else "fractional numbers"
    notice = Notice.of(
        f"Task: {task}, assumed since {name} holds {held}. To override, use ",
        argument("task", other),
        ".",
    )
    return Guess(task, notice, is_class and n_values > 2)


def _are_whole(values: pl.Series) -> bool:
    return values.dtype.is_integer() or (values == values.floor()).all()


def as_classes(column: pl.Series) -> pl.Series:
    """A column from a file as labels: whole numbers, booleans or text."""
    if column.dtype.is_float():
        fits_integers = _are_whole(column) and (column.abs() < 2.0**63).all()
        return column.cast(pl.Int64) if fits_integers else as_labels(column)
    is_plain = column.dtype.is_integer() or column.dtype == pl.Boolean
    return column if is_plain else column.cast(pl.String)


def read_numbers(y: Any, n_rows: int) -> tuple[Targets, FloatArray, FloatArray | None]:
    """Return the targets as floats of shape (rows, targets), with NaN where unmeasured.

    If any cell is like ``<0.6`` or ``>9``, each one's -1, 1 or 0 comes with them.
    """
    names, cells, is_gap = _open(y, n_rows)
    signs = None
    if cells.dtype.kind in "OU":
        texts = np.where(is_gap, "", cells.astype(str)).reshape(n_rows, -1).T
        columns = [pl.Series(text) for text in texts]
        if any(map(is_censored, columns)):
            numbers, signs = map(np.column_stack, zip(*map(split_censored, columns), strict=True))
            cells = numbers.reshape(cells.shape)
    try:
        if cells.dtype.kind in "Mm":
            raise TypeError("dates and durations have no unit")
        values = np.where(
            is_gap, np.nan, cells.astype(object) if cells.dtype.kind in "US" else cells
        ).astype(float)
    except (TypeError, ValueError) as error:
        raise CredenetError(
            f"The target is not numeric ({error}). Convert it to numbers, or use "
            "BayesianMLPClassifier if it holds classes."
        ) from None
    values = values.reshape(len(cells), -1)
    for row, target in np.argwhere(np.isinf(values))[:1]:
        raise CredenetError(
            f"Target {names[target]!r} holds infinity in row {row} (counting from 0). "
            "Correct it, or put NaN there to leave it out."
        )
    for target in np.flatnonzero(np.isnan(values).all(axis=0))[:1]:
        raise CredenetError(f"Target {names[target]!r} is NaN in every row. Give it some values.")
    return Targets(names, is_flat=cells.ndim == 1), values, signs


def read_classes(y: Any, weights: FloatArray, order: Any = None) -> tuple[Targets, FloatArray]:
    """Return each row's position among the sorted classes, (rows, 1), with NaN if unlabelled."""
    names, labels, is_gap = _open(y, len(weights))
    if labels.ndim == 2:
        if labels.shape[1] != 1:
            raise CredenetError(
                f"A classifier takes one column of labels. Fit one model for each. {_TRIALS}"
            )
        text = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warn(DataConversionWarning(text))
    # A class that only weightless rows have is as absent as those rows are.
    counts = ~is_gap.ravel() & (weights > 0)
    classes, positions = _distinct(labels.ravel()[counts])
    indices = np.full((len(weights), 1), np.nan)
    indices[counts, 0] = positions
    shares = np.bincount(positions, weights[counts]) / weights[counts].sum()
    listed = tuple(classes.tolist())
    order = own_order(y) if order is None else order
    ranking = None if order is None else rank_classes(listed, order)
    return Targets(names, True, listed, classes.dtype.str, shares, ranking), indices


def read_known_classes(y: Any, known: Targets, n_rows: int) -> FloatArray:
    """Each row's position among a fitted model's classes, (rows, 1), with NaN if unlabelled."""
    _, labels, is_gap = _open(y, n_rows)
    if labels.size != n_rows:
        raise CredenetError("A classifier takes one column of labels. Leave out the others.")
    given = labels[~is_gap].tolist()
    places = {label: find_label(label, list(known.classes)) for label in dict.fromkeys(given)}
    for label in (label for label, place in places.items() if place is None):
        raise CredenetError(
            f"The model's classes are {quote_all(known.classes)}, and not "
            f"{quote(label)}. Spell the labels as in training, or fit again to learn a new class."
        )
    positions = np.full((n_rows, 1), np.nan)
    positions[~is_gap.ravel(), 0] = [places[label] for label in given]
    return positions


def read_weights(sample_weight: Any, n_rows: int) -> FloatArray:
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise CredenetError(
            f"sample_weight is not numeric ({error}). Give one number for each row."
        ) from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise CredenetError(
            f"sample_weight has shape {weights.shape}. Give one number for each of {n_rows} rows."
        )
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise CredenetError(
            f"sample_weight is {weights[row]} in row {row} (counting from 0). A weight counts "
            "repeats of its row, so it must be finite and not negative."
        )
    if not weights.any():
        raise CredenetError("Every sample_weight is zero. Give some rows a weight above zero.")
    return weights


def own_order(y: Any) -> list[Any] | None:
    """The categories of an ordered pandas categorical. A polars Enum is often just a set."""
    dtype = next(iter(y.dtypes)) if hasattr(y, "columns") else getattr(y, "dtype", None)
    return list(dtype.categories) if getattr(dtype, "ordered", False) else None  # type: ignore[union-attr]


def rank_classes(classes: tuple[Any, ...], order: Any) -> tuple[int, ...]:
    """The classes' positions in the given order, which may name more classes than there are."""
    is_listed = not isinstance(order, str | set | dict) and np.ndim(order) == 1
    if not is_listed or len(set(order)) < len(order):
        raise CredenetError(
            argument("order"), f" is {order!r}. List each class once, from lowest to highest."
        )
    # The command has only the text of each label.
    ranks = {key: rank for rank, label in enumerate(order) for key in (str(label), label)}
    for label in classes:
        if label not in ranks and str(label) not in ranks:
            raise CredenetError(
                f"The target has the class {label!r}, which ",
                argument("order"),
                " does not list. Add it in its place.",
            )
    return tuple(np.argsort([ranks.get(c, ranks.get(str(c), 0)) for c in classes]).tolist())


def _open(y: Any, n_rows: int) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The targets' names, their cells, and which of those are gaps."""
    if y is None:
        raise CredenetError("Fitting requires y to be passed, but the target y is None.")
    try:
        given, cells = _names_and_cells(y)
    except ValueError as error:
        raise CredenetError(
            "y cannot be read as a table. Give it rows of equal length and distinct column names."
        ) from error
    if cells.dtype.kind == "c":
        raise CredenetError("Complex data not supported. Give its two parts as separate targets.")
    if cells.ndim not in (1, 2) or len(cells) != n_rows or cells.size == 0:
        raise CredenetError(
            f"X has {n_rows} rows, but y has shape {cells.shape}. Give one target value, or one "
            "row of them, for each row of X."
        )
    usual = ["y"] if cells.ndim == 1 else [f"y{index}" for index in range(cells.shape[1])]
    is_named = given and all(isinstance(name, str) and name for name in given)
    return tuple(given if is_named else usual), cells, _gaps(cells)


def _names_and_cells(y: Any) -> tuple[list[Any], np.ndarray]:
    """Convert to an array, which holds Python objects wherever NumPy would alter a value."""
    native = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(native, nw.Series):
        # One gap would turn whole numbers into floats.
        is_exact = native.dtype.is_float() or not native.null_count()
        return [native.name], np.asarray(y) if is_exact else np.array(native.to_list(), object)
    if isinstance(native, nw.DataFrame):
        # Dates beside numbers would pass for numbers.
        has_dates = any(dtype.is_temporal() for dtype in native.schema.dtypes())
        return native.columns, np.array(native.rows(), object) if has_dates else np.asarray(y)
    if np.ma.is_masked(y):
        return [], np.array(y.tolist(), object)
    cells = np.asarray(y)
    if cells.dtype.kind == "U" and isinstance(y, list | tuple):
        # Beside text, NaN and 1 would become the labels "nan" and "1".
        objects = np.array(y, object)
        if not all(isinstance(cell, str) for cell in objects.flat):
            return [], objects
    return [], cells.astype(object) if isinstance(cells.dtype, np.dtypes.StringDType) else cells


def _gaps(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return np.asarray(cells != cells)
    return np.array([is_missing(cell) for cell in cells.flat]).reshape(cells.shape)


def _distinct(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.dtype == object and len(labels):
        is_text = {isinstance(label, str) for label in labels}
        if len(is_text) > 1:
            raise CredenetError("The labels mix text with numbers. Convert them all to one kind.")
        if is_text == {False}:
            labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == labels.round())):
        raise CredenetError(
            "Unknown label type: the target is continuous. Use BayesianMLPRegressor for amounts, "
            f"or turn the labels into text. {_TRIALS}"
        )
    classes, positions = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()[0]!r}" if len(classes) else "no labels"
        raise CredenetError(f"The target has {found}. A classifier needs rows of two or more.")
    if len(classes) > MOST_CLASSES:
        raise CredenetError(
            f"The target has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. Merge "
            "some, or use regression if it is an amount."
        )
    if len(classes) > max(_MANY_CLASSES, len(labels) / 2):
        raise CredenetError(
            f"The target has {len(classes):,} classes in {len(labels):,} rows, too few rows to "
            "learn them from. Choose another target if it is an identifier, use regression if it "
            "is an amount, or merge classes."
        )
    return classes, positions
