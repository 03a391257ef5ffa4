"""Checking what a plot is given."""

from typing import Any

from credenet._errors import CredenetError
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.model import FittedModel
from credenet._io.names import quote_all, resolve_column
from credenet.decision._checks import class_positions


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


def only_input(fitted: FittedModel) -> int | None:
    """The position of the one column that the model uses, if it is a number or a date."""
    used = [index for index, column in enumerate(fitted.schema.columns) if column.is_used]
    return used[0] if len(used) == 1 and fitted.schema.columns[used[0]].kind != "category" else None
