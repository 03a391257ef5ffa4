"""Errors of each kind, and what rejecting doubtful rows does to them."""

from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._errors import CredenetError
from credenet.decision._checks import read_labelled
from credenet.decision._labels import class_positions, find_label, listing, plain_labels
from credenet.decision._threshold import sweep
from credenet.metrics._inputs import forecast_event, joint_counts, positive_column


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
