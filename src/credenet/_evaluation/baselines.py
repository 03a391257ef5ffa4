"""The simple models that a network has to beat, fitted to the network's own training rows."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

from credenet._data.rows import some_rows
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


def fit_baselines(
    model: BayesianEstimator, targets: Targets, rows: FrameRows, but: Container[str] = ()
) -> dict[str, FittedModel]:
    """Fit the ``"linear"`` and ``"naive"`` counterparts of a fitted model, unless they are refused.

    Targets are qualified if they are anything but plain numbers or unordered classes. The linear
    model then has the model's own likelihood. The naive one is that without any column, and needs
    a fit only for qualified numbers, whose mean and spread would mislead.
    """
    fitted, given = fitted_model(model), model.get_params()
    scale = {name: given[name] for name in ("bounds", "order") if given.get(name) is not None}
    is_qualified = bool(rows.fields or scale)
    noise = str(fitted.noise) if is_qualified else "constant"
    linear = BayesianMLPClassifier() if fitted.is_classifier else BayesianMLPRegressor(noise=noise)
    settings = {"effort": _EFFORT} if is_qualified else {"method": "evidence"}
    linear.set_params(hidden_layer_sizes=(), n_jobs=1, **settings, **scale)
    kinds = {"linear": fitted.schema.kinds}
    if is_qualified and not fitted.is_classifier:
        kinds["naive"] = dict.fromkeys(fitted.schema.names, "constant")
    baselines = {}
    for name in (name for name in kinds if name not in but):
        with suppress(CredenetError):
            fit_rows(linear, targets, rows.take(some_rows(len(rows), _MOST_ROWS)), kinds[name])
            # One that is given the model's noise shares the model's doubt about that noise.
            doubt = fitted.stray_chance * is_qualified
            baselines[name] = replace(fitted_model(linear), stray_chance=doubt)
    return baselines


def with_origin(
    model: Estimator, targets: Targets, rows: FrameRows, origin: Origin[FittedModel]
) -> Estimator:
    """A copy of a model, just fitted to these rows, that holds its origin and its baselines."""
    # A baseline is never asked for novelty, whose model can outweigh all the rest.
    bare = {
        name: replace(fitted, novelty=replace(fitted.novelty, density=None))
        for name, fitted in fit_baselines(model, targets, rows).items()
    }
    origin = replace(origin, linear_baseline=bare.get("linear"), naive_baseline=bare.get("naive"))
    return with_fitted_model(model, replace(fitted_model(model), origin=origin))
