"""Reading labels, probabilities, priors and losses, with a message for each fault.

Classes are matched by label, which may be a number in a model and text in a file.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from credenet._arrays import FloatArray, IntArray
from credenet._checks import is_missing
from credenet._errors import CredenetError, Phrase, argument

_ADVICE_ON_COLUMNS = Phrase(" (classes= labels the columns of an array of probabilities.)", "")


def float_array(values: Any, name: str) -> FloatArray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise CredenetError(f"{name} must be a regular array of numbers: {error}") from None


def check_fraction(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise CredenetError(argument(name), f" must be a number from 0 to 1, not {value!r}.")
    return float(value)


def plain_labels(labels: Iterable[Any]) -> list[Any]:
    """The labels as Python's own types, which compare and print predictably."""
    return [label.item() if isinstance(label, np.generic) else label for label in labels]


def listing(labels: Sequence[Any]) -> str:
    """The first few labels, for a message."""
    return ", ".join(map(repr, labels[:12])) + (", ..." if len(labels) > 12 else "")


def find_label(label: Any, classes: Sequence[Any]) -> int | None:
    """The position of ``label`` among ``classes``, or None. The text "1" finds the number 1."""
    if label in classes:
        return classes.index(label)
    found = [i for i, known in enumerate(classes) if _spells(label, known) or _spells(known, label)]
    if len(found) > 1:
        raise CredenetError(
            f"The label {label!r} could mean any of {listing([classes[i] for i in found])}. "
            "Give it as text, spelled as the class is."
        )
    return found[0] if found else None


def _spells(text: Any, value: Any) -> bool:
    # Two texts never match loosely: "01" and "1" may well be different classes.
    if not isinstance(text, str) or isinstance(value, str):
        return False
    if text.strip().lower() == str(value).lower():
        return True
    for parse in (int, float):
        try:
            return isinstance(value, Real) and bool(parse(text) == value)
        except ValueError:
            continue
    return False


def class_positions(labels: Sequence[Any], classes: Sequence[Any], name: str) -> IntArray:
    """Each label's position among ``classes``. An unknown label is an error about ``name``."""
    positions = [find_label(label, classes) for label in labels]
    if None in positions:
        unlabelled = list(classes) == list(range(len(classes)))
        raise CredenetError(
            f"Unknown class {labels[positions.index(None)]!r} in {name}: "
            f"the classes are {listing(classes)}.",
            _ADVICE_ON_COLUMNS if unlabelled else "",
        )
    return np.array(positions, dtype=int)


def class_order(labels: Sequence[Any], classes: Sequence[Any], name: str) -> IntArray:
    """The indices that put ``labels``, which must name each class once, in the classes' order."""
    positions = class_positions(labels, classes, name)
    for label, count in zip(classes, np.bincount(positions, minlength=len(classes)), strict=True):
        if count != 1:
            fault = "is missing from" if count == 0 else "appears more than once in"
            raise CredenetError(f"Class {label!r} {fault} {name}. Give each class exactly once.")
    return np.argsort(positions)


def distinct_labels(y: Any, name: str) -> tuple[list[Any], IntArray]:
    """The distinct labels of ``y``, sorted with text last, and each row's position among them."""
    # NumPy would turn a list of numbers and text into text throughout.
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)) or len(values) == 0:
        raise CredenetError(f"{name} must hold one label a row, but has shape {values.shape}.")
    rows = values.ravel().tolist()
    labels = plain_labels(set(rows))
    if any(map(is_missing, labels)):
        row = next(i for i, label in enumerate(rows) if is_missing(label))
        raise CredenetError(f"{name} has no label (NaN) in row {row}. Leave such rows out.")
    labels.sort(key=lambda label: (isinstance(label, str), label))
    positions = {label: i for i, label in enumerate(labels)}
    return labels, np.array([positions[label] for label in rows])


def label_array(labels: Sequence[Any]) -> NDArray[Any]:
    """An array of the labels, of object type if NumPy would otherwise convert some of them."""
    return np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)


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


class Loss(NamedTuple):
    """``matrix[true class, action]``, and the label of each action."""

    matrix: FloatArray
    actions: tuple[Any, ...]


def read_loss(loss: Any, classes: Any) -> Loss:
    """Put the rows of ``loss`` in the order of ``classes``. Its columns keep their order.

    An action that names a class takes that class's own label. None means that every error costs 1.
    """
    classes = plain_labels(classes)
    if loss is None:
        return Loss(1 - np.eye(len(classes)), tuple(classes))
    frame = nw.from_native(loss, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        rows, actions, cells = _from_frame(frame, classes)
    elif isinstance(loss, Mapping):
        rows, actions, cells = _from_mapping(loss)
    else:
        rows, actions, cells = _from_array(loss, classes)
    matrix = float_array(cells, "loss")[class_order(rows, classes, "the rows of loss")]
    positions = [find_label(action, classes) for action in actions]
    actions = [a if i is None else classes[i] for a, i in zip(actions, positions, strict=True)]
    if not actions or len(set(actions)) != len(actions):
        raise CredenetError(f"loss needs one column for each action, but has [{listing(actions)}].")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise CredenetError(
            f"The loss of choosing {actions[column]!r} for true class {classes[row]!r} is NaN, "
            "empty or infinite. Give every cell a finite cost."
        )
    return Loss(matrix, tuple(actions))


def _from_array(loss: Any, classes: list[Any]) -> tuple[list[Any], list[Any], Any]:
    matrix = float_array(loss, "loss")
    if matrix.ndim != 2 or len(matrix) != len(classes):
        raise CredenetError(
            f"loss needs a row for each of the {len(classes)} true classes and a column for each "
            f"action, but has shape {matrix.shape}."
        )
    extras = [f"action_{column}" for column in range(len(classes), matrix.shape[1])]
    return classes, (classes + extras)[: matrix.shape[1]], matrix


def _from_mapping(loss: Mapping[Any, Any]) -> tuple[list[Any], list[Any], Any]:
    if not all(isinstance(costs, Mapping) for costs in loss.values()):
        raise CredenetError("A loss given as a mapping has the form {true class: {action: cost}}.")
    actions = list(dict.fromkeys(action for costs in loss.values() for action in costs))
    cells = [[costs.get(action, np.nan) for action in actions] for costs in loss.values()]
    return plain_labels(loss), plain_labels(actions), cells


def _from_frame(frame: nw.DataFrame[Any], classes: list[Any]) -> tuple[list[Any], list[Any], Any]:
    """The true classes are in the first column, as ``read_csv`` leaves them, or in an index."""
    names, rows = plain_labels(frame.columns), frame.rows()
    if not names:
        raise CredenetError("loss has no columns. Give it one for each action.")
    first, index = plain_labels(row[0] for row in rows), nw.maybe_get_index(frame)
    is_action = find_label(names[0], classes) is not None
    if index is not None and (is_action or _index_labels_rows(index, names[0], first, classes)):
        return plain_labels(index), names, rows
    if is_action:
        raise CredenetError(
            f"The first column of loss must hold the true classes, but it is the action "
            f"{names[0]!r}. Add a column of true classes before it."
        )
    return first, names[1:], [row[1:] for row in rows]


def _index_labels_rows(index: Any, name: Any, cells: list[Any], classes: list[Any]) -> bool:
    """pandas numbers the rows by default, and 0, 1, ... may well be the classes too."""

    def names_every_class(labels: Iterable[Any]) -> bool:
        return {find_label(label, classes) for label in labels} == set(range(len(classes)))

    if index.name is not None or list(index) != list(range(len(cells))):
        return True
    if any(isinstance(cell, str) for cell in cells) or not names_every_class(range(len(cells))):
        return False
    if names_every_class(cells):
        raise CredenetError(
            f"The first column of loss, {name!r}, could hold the true classes or an action's "
            f"costs. Say which, with loss.set_index({name!r}) or loss.rename_axis('true')."
        )
    return True
