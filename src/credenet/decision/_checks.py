"""Reading probabilities, priors and true labels, with a message for each fault."""

from numbers import Real
from typing import Any

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._errors import CredenetError, Phrase, argument
from credenet.decision._labels import (
    class_order,
    class_positions,
    distinct_labels,
    listing,
    plain_labels,
)


def float_array(values: Any, name: str) -> FloatArray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise CredenetError(f"{name} must be a regular array of numbers: {error}") from None


def check_fraction(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise CredenetError(argument(name), f" must be a number from 0 to 1, not {value!r}.")
    return float(value)


def _sum_tolerance(n_classes: int) -> float:
    # Enough for probabilities that were written to a file with three decimals.
    return min(5e-4 * n_classes, 5e-3) + 1e-9


def read_proba(
    proba: Any, classes: Any = None, name: str = "proba"
) -> tuple[FloatArray, list[Any]]:
    """Check probabilities of shape (rows, classes), and return them with their columns' labels.

    The labels are ``classes``, or else a data frame's column names, or else 0, 1, 2, ...
    """
    values = float_array(proba, name)
    if values.ndim != 2 or values.shape[1] == 0:
        raise CredenetError(
            f"{name} must have shape (rows, classes), not {values.shape}.",
            Phrase(" For two classes, pass np.column_stack([1 - p, p]).", ""),
        )
    for fault, cells in [("NaN or infinity", ~np.isfinite(values)), ("negative", values < 0)]:
        if cells.any():
            row, column = np.argwhere(cells)[0]
            raise CredenetError(f"{name} is {fault} in row {row}, column {column}.")
    totals = values.sum(axis=1)
    if (wrong := np.flatnonzero(abs(totals - 1) > _sum_tolerance(values.shape[1]))).size:
        raise CredenetError(
            f"Each row of {name} must sum to 1, but row {wrong[0]} sums to {totals[wrong[0]]:.6g}. "
            "Pass one probability for every class, not scores or percentages."
        )
    names = plain_labels(getattr(proba, "columns", range(values.shape[1])))
    labels = names if classes is None else plain_labels(classes)
    if len(labels) != values.shape[1] or len(set(labels)) != len(labels):
        raise CredenetError(
            f"{name} has {values.shape[1]} columns and needs as many distinct classes, "
            f"but the classes are {listing(labels)}."
        )
    if hasattr(proba, "columns") and names != labels and set(names) == set(labels):
        raise CredenetError(
            f"The columns of {name} are {listing(names)}, but the classes are {listing(labels)}. "
            "Put the columns in the classes' order."
        )
    return values, labels


def read_priors(priors: Any, classes: Any, name: str = "priors") -> FloatArray:
    """Priors in the order of ``classes``, all positive and summing to 1.

    They come as a sequence in that order or as a mapping by label, and as fractions, as
    percentages, or as text such as "1%".
    """
    classes = plain_labels(classes)
    if hasattr(priors, "items"):
        pairs = list(priors.items())
        order = class_order(plain_labels(label for label, _ in pairs), classes, name)
        priors = [pairs[i][1] for i in order]
    cells = np.asarray(priors, dtype=object)
    if cells.shape != (len(classes),):
        raise CredenetError(
            f"{name} needs one number for each of the {len(classes)} classes "
            f"({listing(classes)}), but has shape {cells.shape}."
        )
    values = np.array([_read_share(cell, name) for cell in cells])
    for label, value in zip(classes, values, strict=True):
        if not value > 0:
            fault = "NaN" if np.isnan(value) else "zero" if value == 0 else "negative"
            raise CredenetError(
                f"The prior of class {label!r} in {name} is {fault}. Every prior must be "
                "positive: give a class that hardly occurs a small one, such as 1e-9."
            )
    total = values.sum()
    if min(abs(total - 1), abs(total / 100 - 1)) > _sum_tolerance(len(classes)):
        raise CredenetError(f"{name} must sum to 1, or to 100 as percentages, not {total:.6g}.")
    return np.asarray(values / total)


def _read_share(cell: Any, name: str) -> float:
    try:
        if isinstance(cell, str) and cell.rstrip().endswith("%"):
            return float(cell.rstrip()[:-1]) / 100
        return float(cell)
    except (TypeError, ValueError):
        raise CredenetError(f"{name} must hold numbers, but holds {cell!r}.") from None


def read_labelled(y: Any, proba: Any, classes: Any) -> tuple[IntArray, FloatArray, list[Any]]:
    """Each row's true column of ``proba``, the checked probabilities, and the classes.

    Without ``classes`` or column names, the columns are the sorted labels, as in scikit-learn.
    """
    labels, codes = distinct_labels(y, "y_true")
    values, columns = read_proba(proba, classes)
    if len(codes) != len(values):
        raise CredenetError(f"y_true has {len(codes)} rows, but proba has {len(values)}.")
    if classes is None and not hasattr(proba, "columns"):
        if len(labels) != len(columns):
            raise CredenetError(
                f"proba has {len(columns)} columns, but the labels in y_true are "
                f"{listing(labels)}. Pass the label of each column as classes=."
            )
        columns = labels
    return class_positions(labels, columns, "y_true")[codes], values, columns
