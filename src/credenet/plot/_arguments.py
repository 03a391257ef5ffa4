"""Checking what a plot is given, and finding the output that it is to show."""

import math
from typing import Any, NamedTuple

from credenet._arrays import FloatArray
from credenet._errors import CredenetError
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.model import FittedModel
from credenet._io.names import quote_all, resolve_column
from credenet._wording import class_name
from credenet.decision._checks import class_positions


class Output(NamedTuple):
    """One target or class of a model."""

    fitted: FittedModel
    position: int

    @property
    def label(self) -> str:
        name = self.fitted.output_names[self.position]
        return f"Probability of {class_name(name)}" if self.fitted.is_classifier else str(name)

    @property
    def effect_label(self) -> str:
        follow_up = self.fitted.follow_up
        return self.label + (follow_up.restriction(self.position) if follow_up else "")

    @property
    def end_of_follow_up(self) -> float:
        return self.fitted.follow_up.high[self.position] if self.fitted.follow_up else math.inf

    def of(self, results: FloatArray) -> FloatArray:
        """Its part of some results, whose last axis is that of the outputs if there is one."""
        return results if self.fitted.has_one_output else results[..., self.position]


def plotted_model(model: Any) -> FittedModel:
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"This plot needs a fitted credenet model, not a {type(model).__name__}. From a "
            "pipeline or a search, pass the model inside it."
        )
    return fitted_model(model)


def plotted_output(fitted: FittedModel, target: Any, *, numbers_only: bool = False) -> Output:
    """Find a target by name or position, or a class by label. The default class is the last."""
    names, classes = fitted.targets.names, list(fitted.targets.classes)
    if classes and numbers_only:
        raise CredenetError(
            "This plot is for a model that predicts numbers. For classes, see plot.calibration "
            "and plot.confusion."
        )
    if classes:
        wanted = classes[-1] if target is None else target
        return Output(fitted, int(class_positions([wanted], classes, "target")[0]))
    if target is None and len(names) > 1:
        raise CredenetError(f"The model predicts {quote_all(names)}. Name one with target=.")
    return Output(fitted, 0 if target is None else names.index(resolve_column(target, names)))


def only_input(fitted: FittedModel) -> int | None:
    """The position of the one column that the model uses, if it is a number or a date."""
    used = [index for index, column in enumerate(fitted.schema.columns) if column.is_used]
    return used[0] if len(used) == 1 and fitted.schema.columns[used[0]].kind != "category" else None
