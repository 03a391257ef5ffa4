"""The minimum-risk decision, with the option to reject."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._errors import CredenetError, argument
from credenet.decision._checks import check_fraction, read_proba
from credenet.decision._labels import label_array, plain_labels
from credenet.decision._loss import read_loss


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
