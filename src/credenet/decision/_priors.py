"""Bayes' theorem on a classifier's outputs: new priors, and several sources of evidence."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import softmax

from credenet._arrays import FloatArray
from credenet._errors import CredenetError
from credenet.decision._checks import read_priors, read_proba
from credenet.decision._labels import class_order


def adjust_priors(
    proba: Any, train_priors: Any, new_priors: Any, *, classes: Any = None
) -> FloatArray:
    """Correct probabilities for class frequencies that differ from those in training.

    This is exact if each class looks as it did in training, and only its frequency has changed.

    Parameters
    ----------
    proba : array or data frame of shape (rows, classes)
    train_priors, new_priors : sequence in the order of the columns, or mapping by label
        Positive, and summing to 1 or to 100.
    classes : sequence, optional
        The label of each column. By default a frame's column names, or else 0, 1, 2, ...

    Returns
    -------
    array of shape (rows, classes)

    Examples
    --------
    >>> adjust_priors([[0.9, 0.1]], [0.5, 0.5], [10, 90])
    array([[0.5, 0.5]])
    """
    values, classes = read_proba(proba, classes)
    old = read_priors(train_priors, classes, "train_priors")
    new = read_priors(new_priors, classes, "new_priors")
    return np.asarray(softmax(_log(values) - np.log(old) + np.log(new), axis=1))


def combine(probas: Iterable[Any], priors: Any, *, classes: Any = None) -> FloatArray:
    """Combine classifiers whose inputs are independent given the class.

    Their outputs are multiplied, and the prior is divided out so that it counts once. Models that
    saw the same inputs are not independent: average those instead.

    Parameters
    ----------
    probas : sequence of arrays or data frames of shape (rows, classes)
        Frames are aligned by their column names.
    priors : sequence or mapping by label
        The class frequencies that every one of the classifiers was trained with.
    classes : sequence, optional
        As in :func:`adjust_priors`.

    Returns
    -------
    array of shape (rows, classes)
    """
    sources = list(probas)
    if not sources:
        raise CredenetError("probas is empty. Pass a list with each classifier's probabilities.")
    first, classes = read_proba(sources[0], classes, "probas[0]")
    log_joint = _log(first)
    log_priors = np.log(read_priors(priors, classes))
    for i, source in enumerate(sources[1:], start=1):
        values, names = read_proba(source, name=f"probas[{i}]")
        if values.shape != first.shape:
            raise CredenetError(
                f"probas[{i}] has shape {values.shape}, but probas[0] has shape {first.shape}."
            )
        if hasattr(source, "columns") and hasattr(sources[0], "columns"):
            values = values[:, class_order(names, list(sources[0].columns), f"probas[{i}]")]
        log_joint = log_joint + _log(values) - log_priors
    if (impossible := np.flatnonzero(np.isneginf(log_joint).all(axis=1))).size:
        raise CredenetError(
            f"The classifiers contradict each other in row {impossible[0]}: every class has "
            "probability 0 under one of them. Calibrate them, or clip their outputs away from 0."
        )
    return np.asarray(softmax(log_joint, axis=1))


def _log(proba: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.log(proba)
