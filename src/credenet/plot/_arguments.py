"""Checking what a plot is given."""

from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.targets import read_numbers
from credenet._errors import CredenetError
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.model import FittedModel
from credenet._io.names import match_names, quote_all, resolve_column
from credenet.decision._labels import class_positions, distinct_labels


def plotted_model(model: Any, *, numbers_only: bool = False) -> FittedModel:
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"This plot needs a fitted credenet model, not a {type(model).__name__}. From a "
            "pipeline or a search, pass the model inside it."
        )
    fitted = fitted_model(model)
    if numbers_only and fitted.is_classifier:
        raise CredenetError(
            "This plot is for a model that predicts numbers. For classes, see plot.calibration "
            "and plot.confusion."
        )
    return fitted


def output_position(fitted: FittedModel, target: Any) -> int:
    """Find a target by name or position, or a class by label. The default class is the last."""
    names, classes = fitted.targets.names, list(fitted.targets.classes)
    if classes:
        wanted = classes[-1] if target is None else target
        return int(class_positions([wanted], classes, "target")[0])
    if target is None and len(names) > 1:
        raise CredenetError(f"The model predicts {quote_all(names)}. Name one with target=.")
    return 0 if target is None else names.index(resolve_column(target, names))


def read_truth(fitted: FittedModel, y: Any, n_rows: int) -> FloatArray:
    """True values of shape (rows, targets), or indicators of shape (rows, classes)."""
    names, classes = fitted.targets.names, list(fitted.targets.classes)
    if classes:
        labels, codes = distinct_labels(y, "y")
        if len(codes) != n_rows:
            raise CredenetError(f"X has {n_rows} rows, but y has {len(codes)}.")
        return np.eye(len(classes))[class_positions(labels, classes, "y")[codes]]
    given, values = read_numbers(y, n_rows)
    if values.shape[1] != len(names):
        raise CredenetError(
            f"y has {values.shape[1]} column(s). Give one for each of {quote_all(names)}."
        )
    found = [position for position in match_names(names, given.names) if position is not None]
    return values[:, found] if len(found) == len(names) else values


def only_input(fitted: FittedModel) -> int | None:
    """The position of the one column that the model uses, if it is a number or a date."""
    used = [index for index, column in enumerate(fitted.schema.columns) if column.is_used]
    return used[0] if len(used) == 1 and fitted.schema.columns[used[0]].kind != "category" else None
