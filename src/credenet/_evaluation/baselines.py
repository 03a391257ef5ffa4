"""The simple models that a network has to beat, fitted to the network's own training rows."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl
from sklearn.base import is_classifier

from credenet._arrays import FloatArray
from credenet._data.rows import some_rows
from credenet._data.schema import Kind
from credenet._errors import CredenetError
from credenet._estimators.base import BayesianEstimator, fit_quietly
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._fitted.origin import Origin
from credenet._io.options import Conventions

Estimator = TypeVar("Estimator", bound=BayesianEstimator)

# A linear model learns next to nothing from further rows.
_MOST_ROWS = 20_000


def linear_counterpart(model: BayesianEstimator) -> BayesianEstimator:
    """An unfitted linear or logistic regression for the same task."""
    if is_classifier(model):
        return BayesianMLPClassifier(method="evidence", hidden_layer_sizes=(), n_jobs=1)
    return BayesianMLPRegressor(
        method="evidence", hidden_layer_sizes=(), noise="constant", n_jobs=1
    )


def kinds_of(model: BayesianEstimator) -> dict[str, Kind]:
    return {column.name: column.kind for column in model._fitted.schema.columns}


def fit_linear_baseline(
    model: BayesianEstimator,
    X: pl.DataFrame,
    y: Any,
    weights: FloatArray | None,
    kinds: Mapping[str, Kind] | None,
) -> BayesianEstimator | None:
    """Fit the linear counterpart of ``model``. None means that the evidence engine refused."""
    if len(X) > _MOST_ROWS:
        rows = some_rows(len(X), _MOST_ROWS)
        X, y, weights = X[rows], y[rows], None if weights is None else weights[rows]
    try:
        with warnings.catch_warnings(action="ignore"):
            return fit_quietly(linear_counterpart(model), X, y, weights, kinds)
    except CredenetError:
        return None


def with_origin(
    model: Estimator,
    X: pl.DataFrame,
    y: Any,
    weights: FloatArray | None,
    conventions: Conventions,
    command: tuple[str, ...],
) -> Estimator:
    """Return a copy of a model, just fitted to these rows, that remembers where it came from."""
    baseline = fit_linear_baseline(model, X, y, weights, kinds_of(model))
    # The baseline is never asked for novelty, whose model can outweigh all the rest.
    bare = baseline and replace(
        baseline._fitted,
        novelty=replace(baseline._fitted.novelty, density=None),
    )
    result = copy.copy(model)
    result._adopt(replace(model._fitted, origin=Origin(conventions, command, bare)))
    return result


def stored_baseline(model: BayesianEstimator) -> BayesianEstimator | None:
    origin = model._fitted.origin
    if origin is None or origin.linear_baseline is None:
        return None
    baseline = linear_counterpart(model)
    baseline._adopt(origin.linear_baseline)
    return baseline
