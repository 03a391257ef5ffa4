"""Matching class labels, which may be numbers in a model and text in a file."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credenet._arrays import IntArray
from credenet._checks import is_missing
from credenet._errors import CredenetError, Phrase

_ADVICE_ON_COLUMNS = Phrase(" (classes= labels the columns of an array of probabilities.)", "")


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
