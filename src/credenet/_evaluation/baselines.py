"""The simple models that a network has to beat, fitted to the network's own training rows."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier

from credenet._data.rows import some_rows
from credenet._data.schema import Kind
from credenet._data.targets import Targets
from credenet._errors import CredenetError
from credenet._estimators.base import BayesianEstimator, Estimator, fitted_model, with_fitted_model
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._evaluation.rows import FrameRows, fit_rows
from credenet._fitted.model import FittedModel
from credenet._fitted.origin import Origin

# A linear model learns next to nothing from further rows.
_MOST_ROWS = 20_000
# Its posterior is nearly Gaussian, so a short run of the sampler is enough.
_EFFORT = 0.2


def baselines_wanted(model: BayesianEstimator, rows: FrameRows) -> tuple[str, ...]:
    """The naive baseline needs a fit only where the targets' mean and spread would mislead."""
    is_plain = is_classifier(model) or not _is_qualified(model, rows)
    return ("linear",) if is_plain else ("linear", "naive")


def fit_baselines(
    model: BayesianEstimator, targets: Targets, rows: FrameRows, names: tuple[str, ...]
) -> dict[str, FittedModel]:
    """Fit the ``"linear"`` or ``"naive"`` counterparts of a fitted model, unless they are refused.

    The naive one is the linear one without any column.
    """
    rows = rows.take(some_rows(len(rows), _MOST_ROWS))
    kinds = fitted_model(model).schema.kinds
    baselines = {}
    for name in names:
        used: dict[str, Kind] = kinds if name == "linear" else dict.fromkeys(kinds, "constant")
        with suppress(CredenetError):
            fitted = fitted_model(fit_rows(_linear(model, rows), targets, rows, used))
            # One that is given the model's noise shares the model's doubt about that noise.
            doubt = fitted_model(model).stray_chance * _is_qualified(model, rows)
            baselines[name] = replace(fitted, stray_chance=doubt)
    return baselines


def with_origin(
    model: Estimator, targets: Targets, rows: FrameRows, origin: Origin[FittedModel]
) -> Estimator:
    """A copy of a model, just fitted to these rows, that holds its origin and its baselines."""
    baselines = fit_baselines(model, targets, rows, baselines_wanted(model, rows))
    # A baseline is never asked for novelty, whose model can outweigh all the rest.
    bare = {
        name: replace(fitted, novelty=replace(fitted.novelty, density=None))
        for name, fitted in baselines.items()
    }
    origin = replace(origin, linear_baseline=bare.get("linear"), naive_baseline=bare.get("naive"))
    return with_fitted_model(model, replace(fitted_model(model), origin=origin))


def _is_qualified(model: BayesianEstimator, rows: FrameRows) -> bool:
    """Whether the targets are anything but plain numbers or unordered classes."""
    return bool(rows.extras.keys() - {"groups"} or _scale_of(model))


def _scale_of(model: BayesianEstimator) -> dict[str, Any]:
    arguments = model.get_params()
    return {
        name: arguments[name] for name in ("bounds", "order") if arguments.get(name) is not None
    }


def _linear(model: BayesianEstimator, rows: FrameRows) -> BayesianEstimator:
    """Linear or logistic regression. For qualified targets, it has the model's own likelihood."""
    is_qualified = _is_qualified(model, rows)
    settings = {"effort": _EFFORT} if is_qualified else {"method": "evidence"}
    arguments = {"hidden_layer_sizes": (), "n_jobs": 1, **settings, **_scale_of(model)}
    if is_classifier(model):
        return BayesianMLPClassifier(**arguments)
    noise = fitted_model(model).noise if is_qualified else "constant"
    return BayesianMLPRegressor(noise=str(noise), **arguments)
