"""The minimum-risk decision, the option to reject, and the trade of errors for rejections."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._errors import CredenetError, argument
from credenet.decision._checks import (
    check_fraction,
    label_array,
    plain_labels,
    read_labelled,
    read_loss,
    read_proba,
)


@dataclass(frozen=True, eq=False)
class Decision:
    """What :func:`decide` chose for each row.

    Attributes
    ----------
    choice : integer array of shape (rows,)
        A column of the loss matrix, or one past the last for a rejected row.
    rejected : boolean array of shape (rows,)
    expected_loss : array of shape (rows,)
        For a rejected row it is ``reject_loss`` or, if none was given, that of the best action.
    actions : tuple
        The label of each column of the loss matrix.
    """

    choice: IntArray
    rejected: BoolArray
    expected_loss: FloatArray
    actions: tuple[Any, ...]

    def labels(self, reject_label: Any = "reject") -> NDArray[Any]:
        """Each row's action by its label, and ``reject_label`` for a rejected row."""
        if not self.rejected.any():
            return label_array(self.actions)[self.choice]
        if reject_label in self.actions:
            raise CredenetError(
                f"{reject_label!r} is the label of a class or action, so it cannot also mark "
                "rejected rows. Choose another reject_label."
            )
        return label_array(plain_labels([*self.actions, reject_label]))[self.choice]


def decide(
    proba: Any,
    loss: Any = None,
    reject_below: float | None = None,
    reject_loss: float | None = None,
    *,
    classes: Any = None,
) -> Decision:
    """Choose for each row the action of least expected loss. Ties go to the first.

    Parameters
    ----------
    proba : array or data frame of shape (rows, classes)
    loss : array of shape (classes, actions), data frame or mapping, optional
        ``loss[true class, action]``. Labelled forms are matched by label: a pandas frame indexed
        by true class, a polars frame with the true classes as its first column, or
        ``{true class: {action: cost}}``. Actions need not be classes. By default every error
        costs 1, which chooses the most probable class.
    reject_below : float, optional
        Reject a row whose largest probability is below this. An equal one is accepted.
    reject_loss : float, optional
        The cost of rejecting. A row is rejected when that is cheaper than every action.
    classes : sequence, optional
        The label of each column of ``proba``. By default a frame's column names, or else 0, 1, ...

    Examples
    --------
    >>> decide([[0.7, 0.3], [0.9, 0.1]], loss=[[0, 1], [5, 0]]).choice
    array([1, 0])
    """
    values, classes = read_proba(proba, classes)
    matrix, actions = read_loss(loss, classes)
    risks = values @ matrix
    # Sums in different orders could break a tie between equal probabilities by rounding.
    best = values.argmax(axis=1) if loss is None else risks.argmin(axis=1)
    expected_loss = risks[np.arange(len(best)), best]
    rejected = np.zeros(len(values), dtype=bool)
    if reject_below is not None:
        rejected |= values.max(axis=1) < check_fraction(reject_below, "reject_below")
    if reject_loss is not None:
        if not isinstance(reject_loss, Real) or not np.isfinite(reject_loss):
            raise CredenetError(
                argument("reject_loss"), f" must be a finite number, not {reject_loss!r}."
            )
        rejected |= reject_loss < expected_loss
    accepted = Decision(best, np.zeros_like(rejected), expected_loss, actions)
    return rejecting(accepted, rejected, reject_loss)


def rejecting(decision: Decision, rows: BoolArray, reject_loss: float | None) -> Decision:
    """The same decision, with these rows rejected too."""
    costs = decision.expected_loss
    return Decision(
        np.where(rows, len(decision.actions), decision.choice),
        decision.rejected | rows,
        costs if reject_loss is None else np.where(rows, reject_loss, costs),
        decision.actions,
    )


def reject_threshold(
    proba: Any,
    y_true: Any = None,
    *,
    error_rate: float | None = None,
    reject_rate: float | None = None,
    classes: Any = None,
) -> float:
    """Find the ``reject_below`` that gives a wanted error rate or reject rate.

    Parameters
    ----------
    proba : array or data frame of shape (rows, classes)
    y_true : labels of shape (rows,), optional
        For rows that the model was not trained on. Without them, errors are those that the
        probabilities themselves predict, which is right for a calibrated model.
    error_rate : float, optional
        Reject as few rows as will bring the errors among the accepted rows down to this share.
    reject_rate : float, optional
        Reject as many rows as possible, up to this share. Give exactly one of the two rates.
    classes : sequence, optional
        The label of each column of ``proba``. By default the sorted labels of ``y_true``.
    """
    if (error_rate is None) == (reject_rate is None):
        raise CredenetError("Give exactly one of error_rate and reject_rate.")
    if y_true is None:
        values, _ = read_proba(proba, classes)
        errors = 1 - values.max(axis=1)
    else:
        truth, values, _ = read_labelled(y_true, proba, classes)
        errors = values.argmax(axis=1) != truth
    if len(values) == 0:
        raise CredenetError("proba has no rows to find a threshold from.")
    thresholds, n_accepted, n_errors = sweep(values.max(axis=1).clip(max=1), errors)
    if reject_rate is not None:
        rates = (len(values) - n_accepted) / len(values)
        return float(thresholds[rates <= check_fraction(reject_rate, "reject_rate")][-1])
    rates = n_errors / n_accepted
    good = thresholds[rates <= check_fraction(error_rate, "error_rate")]
    if len(good) == 0:
        raise CredenetError(
            f"No threshold brings the error rate down to {error_rate}: "
            f"the least on these rows is {rates.min():.3g}."
        )
    return float(good[0])


def sweep(confidence: FloatArray, errors: np.ndarray) -> tuple[FloatArray, IntArray, FloatArray]:
    """Each distinct confidence, rising; how many rows reach it; and the errors among those."""
    thresholds, level, counts = np.unique(confidence, return_inverse=True, return_counts=True)
    return thresholds, counts[::-1].cumsum()[::-1], np.bincount(level, errors)[::-1].cumsum()[::-1]
