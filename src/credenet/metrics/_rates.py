"""What a classifier gets wrong, what rejecting does to that, and how much its outputs tell."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import entropy

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._errors import CredenetError
from credenet.decision._checks import (
    class_positions,
    distinct_labels,
    find_label,
    float_array,
    listing,
    plain_labels,
    read_labelled,
)
from credenet.decision._rules import sweep


class ErrorRates(NamedTuple):
    false_positive: float
    false_negative: float
    rejected: float


class ErrorRejectCurve(NamedTuple):
    thresholds: FloatArray
    reject_rate: FloatArray
    error_rate: FloatArray
    area: float


class ErrorTradeoff(NamedTuple):
    thresholds: FloatArray
    false_positive: FloatArray
    false_negative: FloatArray


def error_rates(
    y_true: Any,
    y_pred: Any,
    *,
    positive: Any = None,
    reject_label: Any = "reject",
    classes: Any = None,
) -> ErrorRates:
    """False positives, false negatives and rejections, each as a share of all the rows.

    Parameters
    ----------
    y_true, y_pred : labels of shape (rows,)
    positive : label, optional
        By default the later of two classes in sorted order. All other classes are negative.
    reject_label : default "reject"
        The output that marks a rejected row. If it is also a class, it is read as that class.
    classes : sequence, optional
        Needed only if some class does not occur in ``y_true``.

    Returns
    -------
    named tuple of ``false_positive``, ``false_negative`` and ``rejected``
    """
    counts, truths, outputs = joint_counts(y_true, y_pred)
    classes = truths if classes is None else plain_labels(classes)
    positions = [find_label(output, classes) for output in outputs]
    for output, position in zip(outputs, positions, strict=True):
        if position is None and find_label(output, [reject_label]) is None:
            raise CredenetError(
                f"y_pred holds the unknown label {output!r}: the classes are {listing(classes)}. "
                "Name it as reject_label, or list it in classes."
            )
    column = positive_column(positive, classes)
    is_positive = class_positions(truths, classes, "y_true") == column
    said_positive = np.array([position == column for position in positions])
    rejected = np.array([position is None for position in positions])
    shares = counts / counts.sum()
    return ErrorRates(
        false_positive=float(shares[~is_positive][:, said_positive].sum()),
        false_negative=float(shares[is_positive][:, ~said_positive & ~rejected].sum()),
        rejected=float(shares[:, rejected].sum()),
    )


def error_reject_curve(y_true: Any, proba: Any, *, classes: Any = None) -> ErrorRejectCurve:
    """The error rate among the accepted rows, against the share rejected.

    Returns
    -------
    named tuple
        ``thresholds`` holds each distinct value of ``reject_below``, rising, and ``reject_rate``
        and ``error_rate`` what it gives. ``area`` is the mean error rate as rows are rejected one
        at a time, with equally confident rows in random order. Lower is better.
    """
    truth, values, _ = read_labelled(y_true, proba, classes)
    thresholds, n_accepted, n_errors = sweep(values.max(axis=1), values.argmax(axis=1) != truth)
    kept = np.arange(1, len(truth) + 1)
    errors_kept = np.interp(kept, np.r_[0, n_accepted[::-1]], np.r_[0, n_errors[::-1]])
    reject_rate = (len(truth) - n_accepted) / len(truth)
    area = float(np.mean(errors_kept / kept))
    return ErrorRejectCurve(thresholds, reject_rate, n_errors / n_accepted, area)


def error_tradeoff(
    y_true: Any, proba: Any, *, positive: Any = None, classes: Any = None
) -> ErrorTradeoff:
    """False positives against false negatives, each as a share of all the rows.

    Returns
    -------
    named tuple of the arrays ``thresholds``, ``false_positive`` and ``false_negative``
        A row is called positive when the probability of ``positive`` reaches the threshold.
        The last threshold is infinite, and calls no row positive.
    """
    happened, probability = forecast_event(y_true, proba, positive, classes, needs_class=True)
    thresholds, n_called, n_false = sweep(probability, ~happened)
    n_missed = happened.sum() - np.r_[n_called - n_false, 0]
    return ErrorTradeoff(
        np.r_[thresholds, np.inf], np.r_[n_false, 0] / len(happened), n_missed / len(happened)
    )


def mutual_information(table: Any, *, correct_bias: bool = False) -> float:
    """The information H(truth) - H(truth | output), in bits (MacKay 2003, chapter 44).

    Parameters
    ----------
    table : array of shape (true classes, outputs)
        Joint frequencies, as counts, fractions or percentages. Rejection is one more output.
    correct_bias : bool, default False
        A finite sample shows some information even where there is none. This subtracts the
        Miller-Madow estimate of that excess. It needs counts, and the result can be negative.

    Examples
    --------
    >>> round(mutual_information([[80, 10], [0, 10]]), 4)
    0.269
    """
    counts = float_array(table, "table")
    if counts.ndim != 2:
        raise CredenetError(f"table must have shape (true classes, outputs), not {counts.shape}.")
    if not np.isfinite(counts).all() or (counts < 0).any() or not counts.any():
        raise CredenetError(
            "table must hold frequencies: none NaN, infinite or negative, and not all zero."
        )
    parts = counts.sum(axis=1), counts.sum(axis=0), counts.ravel()
    truth, output, joint = (entropy(part, base=2) for part in parts)
    bits = max(float(truth + output - joint), 0.0)
    if not correct_bias:
        return bits
    if (counts != counts.round()).any():
        raise CredenetError("correct_bias needs the sample size, so table must hold whole counts.")
    n_truths, n_outputs, n_cells = map(np.count_nonzero, parts)
    return float(bits - (n_cells - n_truths - n_outputs + 1) / (2 * counts.sum() * np.log(2)))


def information_score(y_true: Any, y_pred: Any, *, correct_bias: bool = False) -> float:
    """The :func:`mutual_information` between true labels and outputs, both of shape (rows,).

    The outputs may be any labels, such as classes, extra actions and a mark for rejection.
    """
    return mutual_information(joint_counts(y_true, y_pred)[0], correct_bias=correct_bias)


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
