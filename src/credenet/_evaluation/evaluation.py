"""Scoring a model on rows that it has not seen, beside a naive and a linear baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone, is_classifier

from credenet._arrays import FloatArray, IntArray
from credenet._data.rows import Rows
from credenet._data.schema import Kind
from credenet._errors import CredenetError, notice_of
from credenet._estimators.base import fit_quietly
from credenet._evaluation import baselines
from credenet._evaluation.forecasts import ClassForecast, NumberForecast, join
from credenet._evaluation.labelled import Labelled, read_labelled
from credenet._fitted.training_summary import digest
from credenet._io.names import quote_all
from credenet.metrics import prior_check

_BASELINE_FOLDS = 5
_FEWEST_BASELINE_ROWS = 20
_FROM_TRAINING = "fitted to the training rows"


@dataclass(frozen=True)
class Evaluation:
    """Forecasts for the labelled rows, by the ``"model"`` and the ``"linear"`` and ``"naive"``.

    Attributes
    ----------
    labelled
        The rows that were scored, with their ``truth``.
    forecasts
        By forecaster. The linear one is absent if it could not be fitted.
    sources
        For each forecaster, a phrase that says which rows it learned from.
    n_folds
        None if a fitted model was scored.
    on_training_rows
        Whether those were its own training rows, so that the scores flatter it.
    """

    labelled: Labelled
    forecasts: dict[str, NumberForecast | ClassForecast]
    sources: dict[str, str]
    n_folds: int | None
    on_training_rows: bool
    warnings: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """The scores, by target and then by forecaster, in plain values."""
        rows = self.labelled
        return {
            "task": "classification" if rows.classes else "regression",
            "rows": len(rows.truth),
            "rows_without_target": rows.n_unlabelled,
            "folds": self.n_folds,
            "on_training_rows": self.on_training_rows,
            "classes": list(rows.classes) or None,
            "scores": {
                name: {
                    forecaster: forecast.scores(rows.truth, rows.weights, target)
                    for forecaster, forecast in self.forecasts.items()
                }
                for target, name in enumerate(rows.names)
            },
            "sources": self.sources,
            "warnings": list(self.warnings),
        }


def evaluate(
    model: Any, X: pl.DataFrame, y: pl.DataFrame, weights: FloatArray | None = None
) -> Evaluation:
    """Score a fitted model. ``y`` has a column for each target, with null where it is unknown."""
    rows = read_labelled(X, y, weights, is_classifier(model), model._fitted.targets.classes)
    forecasts = {"model": _forecast(model, rows), "naive": _naive(model, rows)}
    sources = dict.fromkeys(forecasts, _FROM_TRAINING)
    if (linear := baselines.stored_baseline(model)) is not None:
        forecasts["linear"], sources["linear"] = _forecast(linear, rows), _FROM_TRAINING
        if linear._fitted.n_rows < model._fitted.n_rows:
            sources["linear"] = f"fitted to {linear._fitted.n_rows:,} of the training rows"
    elif len(rows.truth) >= _FEWEST_BASELINE_ROWS:
        folds = _split(rows, _BASELINE_FOLDS, seed=0)
        if forecast := _cross_validate_linear(model, rows, folds, baselines.kinds_of(model)):
            forecasts["linear"] = forecast
            sources["linear"] = (
                f"{_BASELINE_FOLDS}-fold cross-validation on the scored rows, since the model "
                "file holds none; it has learned from other rows than the model"
            )

    is_training = are_training_rows(model, rows)
    warnings = _warn_of_classes(forecasts["model"], rows)
    if is_training:
        warnings.append(
            "These are the very rows that the model was trained on, so the scores flatter it and "
            "say little about new rows. Use other rows, or cross-validate with --cv 5."
        )
    return Evaluation(rows, forecasts, sources, None, is_training, tuple(warnings))


def cross_validate(
    estimator: Any,
    X: pl.DataFrame,
    y: pl.DataFrame,
    weights: FloatArray | None = None,
    *,
    n_folds: int = 5,
    kinds: Mapping[str, Kind] | None = None,
    seed: int = 0,
) -> Evaluation:
    """Refit copies of ``estimator``, and forecast each row by the one that did not see it."""
    rows = read_labelled(X, y, weights, is_classifier(estimator))
    if not 2 <= n_folds <= len(rows.truth):
        raise CredenetError(
            f"Cannot split {len(rows.truth)} labelled rows into {n_folds} folds. Give --cv a "
            "number from 2 up to the number of rows."
        )
    folds = _split(rows, n_folds, seed)
    own, naive, warnings = [], [], []
    for number, held_out in enumerate(folds, start=1):
        try:
            model = fit_quietly(clone(estimator), *rows.without(held_out), kinds)
        except CredenetError as error:
            raise CredenetError(f"Without the rows of fold {number}: ", notice_of(error)) from error
        own.append(_forecast(model, rows.take(held_out)))
        naive.append(_naive(model, rows.take(held_out)))
        warnings += [f"In fold {number}: {message}" for message in model.diagnostics_.warnings]
    order = np.concatenate(folds)
    forecasts = {"model": join(own, order), "naive": join(naive, order)}
    if linear := _cross_validate_linear(estimator, rows, folds, kinds):
        forecasts["linear"] = linear
    sources = dict.fromkeys(forecasts, f"{n_folds}-fold cross-validation, on the same folds")
    warnings += _warn_of_classes(forecasts["model"], rows)
    return Evaluation(rows, forecasts, sources, n_folds, False, tuple(warnings))


def _split(rows: Labelled, n_folds: int, seed: int) -> list[IntArray]:
    """Deal the rows out class by class. Unlike StratifiedKFold, this accepts any rare class."""
    order = np.random.default_rng(seed).permutation(len(rows.truth))
    if rows.classes:
        order = order[np.argsort(rows.truth[order, 0], kind="stable")]
    return [np.sort(order[fold::n_folds]) for fold in range(n_folds)]


def _cross_validate_linear(
    model: Any, rows: Labelled, folds: Sequence[IntArray], kinds: Mapping[str, Kind] | None
) -> Any:
    forecasts = []
    for held_out in folds:
        linear = baselines.fit_linear_baseline(model, *rows.without(held_out), kinds)
        if linear is None:
            return None
        forecasts.append(_forecast(linear, rows.take(held_out)))
    return join(forecasts, np.concatenate(folds))


def _forecast(model: Any, rows: Labelled) -> Any:
    if not rows.classes:
        return NumberForecast.of(model, rows.X, rows.truth)
    return ClassForecast.spread(model.predict_proba(rows.X), model.classes_.tolist(), rows.classes)


def _naive(model: Any, rows: Labelled) -> Any:
    """What the training targets say on their own: class shares, or a mean and a spread."""
    if not rows.classes:
        summary = model._fitted.summary
        return NumberForecast.normal(summary.means, summary.stds, rows.truth)
    shares = np.tile(model.class_prior_, (len(rows.truth), 1))
    return ClassForecast.spread(shares, model.classes_.tolist(), rows.classes)


def are_training_rows(model: Any, rows: Labelled) -> bool:
    state = model._fitted
    # In a table of few categories, other rows may well show the same distinct combinations.
    if len(rows.truth) != state.n_rows:
        return False
    table = state.schema.zero_unused(state.read(rows.X))
    return bool(digest(Rows(table, rows.truth, rows.weights)) == state.summary.digest)


def _warn_of_classes(forecast: Any, rows: Labelled) -> list[str]:
    if not rows.classes:
        return []
    true = rows.truth[:, 0].astype(int)
    is_unknown = forecast.proba[np.arange(len(true)), true] == 0
    if is_unknown.any():
        labels = [rows.classes[index] for index in np.unique(true[is_unknown])]
        return [
            f"{is_unknown.sum()} row(s) have a class that was absent from training "
            f"({quote_all(labels)}). Each counts as an error and costs 36 nats of NLL. Check the "
            "spelling, or merge rare classes."
        ]
    check = prior_check(true, forecast.proba, classes=range(len(rows.classes)))
    if check.p_value > 1e-3 or np.ptp(rows.weights) > 0:
        return []
    worst = int(np.argmax(abs(check.mean_output - check.class_fraction)))
    return [
        f"Class {quote_all([rows.classes[worst]])} makes up {check.class_fraction[worst]:.1%} of "
        f"these rows, but the model expects {check.mean_output[worst]:.1%}. If the classes' "
        "frequencies have changed since training, predict with --priors."
    ]
