"""Reducing labels and probabilities to the simple forms that the measures need."""

from typing import Any

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._errors import CredenetError
from credenet.decision._checks import read_labelled
from credenet.decision._labels import class_positions, distinct_labels, listing


def joint_counts(y_true: Any, y_pred: Any) -> tuple[IntArray, list[Any], list[Any]]:
    """Counts of truth by output, with the labels of the table's rows and of its columns."""
    truths, rows = distinct_labels(y_true, "y_true")
    outputs, columns = distinct_labels(y_pred, "y_pred")
    if len(rows) != len(columns):
        raise CredenetError(f"y_true has {len(rows)} rows, but y_pred has {len(columns)}.")
    counts = np.zeros((len(truths), len(outputs)), dtype=int)
    np.add.at(counts, (rows, columns), 1)
    return counts, truths, outputs


def positive_column(positive: Any, classes: list[Any]) -> int:
    """The position of the positive class, which by default is the later of two in sorted order."""
    if positive is not None:
        return int(class_positions([positive], classes, "positive")[0])
    if len(classes) != 2:
        raise CredenetError(
            f"The classes are {listing(classes)}. Name the one of interest with positive=."
        )
    return classes.index(distinct_labels(classes, "classes")[0][1])


def forecast_event(
    y_true: Any, proba: Any, positive: Any, classes: Any, *, needs_class: bool = False
) -> tuple[BoolArray, FloatArray]:
    """Whether each row is of the positive class, and the probability given to that.

    Unless it ``needs_class``, many classes default to whether the likeliest one is right.
    """
    truth, values, classes = read_labelled(y_true, proba, classes)
    if positive is None and len(classes) > 2 and not needs_class:
        return truth == values.argmax(axis=1), values.max(axis=1)
    column = positive_column(positive, classes)
    return truth == column, values[:, column]
