"""Scores of predictive distributions, and scorers for cross-validation."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from credenet._arrays import BoolArray, FloatArray, in_order_of
from credenet._checks import is_missing
from credenet._errors import CredenetError, CredenetWarning, warn
from credenet._row_fields import CONDITIONS, given_fields, takes_fields
from credenet.decision._checks import (
    distinct_labels,
    find_label,
    float_array,
    listing,
    plain_labels,
)
from credenet.decision._wrappers import innermost

# The floor of scikit-learn's log_loss, so that the two agree: a row costs at most 36.04 nats.
SMALLEST_PROBABILITY = np.finfo(float).eps
# The concordance looks at every pair of rows.
_MOST_PAIRED_ROWS = 3000

Scorer = TypeVar("Scorer", bound=Callable[..., float])


class RegressionScores(NamedTuple):
    nll: Any
    crps: Any
    rmse: Any
    coverage: dict[float, Any]


def regression_scores(
    y_true: Any,
    distribution: Any,
    *,
    levels: Iterable[float] = (0.5, 0.8, 0.9, 0.95),
    sample_weight: Any = None,
) -> RegressionScores:
    """Score a predictive distribution against the truth.

    Parameters
    ----------
    y_true : array of shape (rows,) or (rows, outputs)
        NaN marks a value that was not measured, which is skipped.
    distribution : the result of ``model.predict_distribution(X)``
        Anything with ``mean``, ``logpdf(y)``, ``crps(y)`` and ``interval(level)`` will do.
    levels : sequence of float
        The central intervals whose coverage is wanted.
    sample_weight : array of shape (rows,), optional

    Returns
    -------
    named tuple
        ``nll`` in nats, ``crps`` and ``rmse`` in the target's units, and ``coverage``, which maps
        each level to the share of values inside its interval. Each figure is a float or, with
        several outputs, an array of shape (outputs,), NaN for an output never measured.
    """
    y, measured = _read_targets(y_true, distribution)

    def average(values: Any) -> Any:
        means = _average(values, measured, sample_weight, axis=0)
        return means if means.ndim else float(means)

    intervals = {level: distribution.interval(level) for level in levels}
    return RegressionScores(
        nll=-average(distribution.logpdf(y)),
        crps=average(distribution.crps(y)),
        rmse=average((y - distribution.mean) ** 2) ** 0.5,
        coverage={
            level: average((lower <= y) & (y <= upper))
            for level, (lower, upper) in intervals.items()
        },
    )


def concordance(
    medians: FloatArray,
    y: FloatArray,
    censored: FloatArray | float = 0.0,
    y_upper: FloatArray | None = None,
    entry: FloatArray | None = None,
) -> Callable[[FloatArray], float]:
    """Harrell's C: of the pairs whose order is known, the share that the forecasts get right.

    It is returned as a function of the rows' weights, which makes resampling cheap.
    """
    low = np.where(censored < 0, -np.inf, y)
    high = np.where(censored > 0, np.inf, y if y_upper is None else y_upper)
    kept = np.lexsort([medians, high, low])[:: -(-len(y) // _MOST_PAIRED_ROWS)]
    medians, low, high = medians[kept], low[kept], high[kept]
    # A censored value lies just beyond its limit, which settles its order with a tie.
    is_range = low < high
    is_less = (high[:, None] < low) | (high[:, None] == low) & (is_range[:, None] | is_range)
    if entry is not None:  # A row that entered later was bound to outlast the other.
        is_less &= high[:, None] > entry[kept]
    known = is_less.astype(np.float32)
    right = known * (1 + np.sign(medians - medians[:, None], dtype=np.float32)) / 2

    def measure(weights: FloatArray) -> float:
        w = weights[kept].astype(np.float32)
        return float(w @ right @ w / (w @ known @ w))

    return measure


def _requests_metadata(scorer: Scorer) -> Scorer:
    """Make scikit-learn route to a scorer whichever of its per-row arguments are given."""
    request = MetadataRequest(owner=scorer.__name__)

    def set_score_request(**aliases: bool | str | None) -> Scorer:
        for name, alias in aliases.items():
            request.score.add_request(param=name, alias=alias)
        return scorer

    set_score_request(**dict.fromkeys(list(inspect.signature(scorer).parameters)[3:], True))
    vars(scorer).update(
        get_metadata_routing=lambda: request,
        set_score_request=set_score_request,
        _accept_sample_weight=lambda: True,  # A search with several scorers asks, without routing.
    )
    return scorer


def warn_of_absent_fields(fitted_with: Iterable[str], given: Iterable[str]) -> None:
    """Without routing, scikit-learn hands ``params`` to ``fit`` alone, and says nothing."""
    given = set(given)
    if given & {"censored", "y_upper"}:  # Either can say what the other does.
        given |= {"censored", "y_upper"}
    if absent := " and ".join(name for name in fitted_with if name not in given):
        text = (
            f"The model was fitted with {absent}, but is scored without. If these rows have it "
            "too, the score is wrong and a search will pick a biased model. scikit-learn passes "
            "it to a scorer only with metadata routing, so call "
            "sklearn.set_config(enable_metadata_routing=True), or use credenet.evaluate."
        )
        warn(CredenetWarning(text))


@_requests_metadata
@takes_fields()
def nll_scorer(model: Any, X: Any, y: Any, sample_weight: Any = None, **fields: Any) -> float:
    """Minus the mean negative log likelihood, for ``scoring=``, where greater must be better.

    A regressor needs ``predict_distribution``, and is averaged over the measured values. A
    classifier needs ``predict_proba``. Probabilities are floored at 2.2e-16, which is also what a
    class missing from the training rows gets, so the score is always finite. The other arguments
    are those of ``fit``, for these rows.
    """
    if is_classifier(model):
        y, proba, sample_weight = without_gaps(y, np.asarray(model.predict_proba(X)), sample_weight)
        proba = _true_class_proba(model, proba.astype(float), y)
        return float(_average(np.log(proba.clip(SMALLEST_PROBABILITY)), True, sample_weight))
    distribution, y, seen = _predict_distribution(model, X, y, sample_weight, fields)
    targets, measured = _read_targets(y, distribution)
    scores = distribution._log_likelihood(targets, **seen) if seen else distribution.logpdf(targets)
    return float(_average(scores, measured, sample_weight))


@_requests_metadata
@takes_fields()
def crps_scorer(model: Any, X: Any, y: Any, sample_weight: Any = None, **fields: Any) -> float:
    """Minus a regressor's mean continuous ranked probability score, for ``scoring=``.

    The mean is over all measured values, each in its own output's units. The other arguments are
    those of ``fit``, for these rows.
    """
    if is_classifier(model):
        raise CredenetError("CRPS is for regression. Score a classifier with nll_scorer.")
    distribution, y, seen = _predict_distribution(model, X, y, sample_weight, fields)
    for name in (name for name, values in seen.items() if np.any(values)):
        raise CredenetError(f"CRPS takes exact values, and so no {name}. Use nll_scorer.")
    targets, measured = _read_targets(y, distribution)
    return -float(_average(distribution.crps(targets), measured, sample_weight))


def _average(
    values: FloatArray, measured: BoolArray | bool, sample_weight: Any, axis: int | None = None
) -> Any:
    """The weighted mean of the measured values, of shape (rows,) or (rows, outputs)."""
    weights: FloatArray = np.ones(len(values))
    if sample_weight is not None:
        weights = float_array(sample_weight, "sample_weight")
    if weights.shape != (len(values),) or not (0 < weights.sum() < np.inf and weights.min() >= 0):
        raise CredenetError(
            f"sample_weight needs a finite number for each of the {len(values)} rows, with none "
            "below zero and some above."
        )
    weights = (np.ones(np.shape(values)).T * weights).T * measured
    with np.errstate(invalid="ignore"):
        return np.sum(weights * values, axis, where=weights > 0) / weights.sum(axis)


def without_gaps(y: Any, results: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """Leave out the rows that have no label, as a fit does."""
    labels = np.asarray(y, object).ravel()
    weights = np.ones(len(results)) if sample_weight is None else np.ravel(sample_weight)
    kept = ~np.array([*map(is_missing, labels)], bool)
    if kept.all() or not len(labels) == len(results) == len(weights):
        return y, results, sample_weight
    if not kept.any():
        raise CredenetError("y has no labels to score.")
    return labels[kept].tolist(), results[kept], weights[kept]


def _true_class_proba(model: Any, proba: FloatArray, y: Any) -> FloatArray:
    labels, codes = distinct_labels(y, "y")
    if len(proba) != len(codes):
        raise CredenetError(f"y has {len(codes)} rows, but X has {len(proba)}.")
    found = [find_label(label, plain_labels(model.classes_)) for label in labels]
    if unknown := [label for label, i in zip(labels, found, strict=True) if i is None]:
        text = (
            f"The model was not trained on the classes {listing(unknown)}, so each of their rows "
            "costs 36 nats. Merge rare classes, or compare models on the same folds."
        )
        warn(CredenetWarning(text))
    columns = np.array([-1 if i is None else i for i in found])[codes]
    return np.where(columns >= 0, proba[np.arange(len(proba)), columns], 0.0)


def _predict_distribution(
    model: Any, X: Any, y: Any, sample_weight: Any, fields: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """The distribution, the targets, and the ``fields`` that a prediction does not take."""
    if not hasattr(model, "predict_distribution"):
        model, X = innermost(model, X)
    if not hasattr(model, "predict_distribution"):
        raise CredenetError(
            f"{type(model).__name__} has no predict_distribution, which this score needs. "
            "Score point predictions with sklearn.metrics."
        )
    seen = given_fields(fields)
    if hasattr(model, "_rows_to_score"):
        rows = model._rows_to_score(X, y, sample_weight, seen)
        y, seen = rows.y, rows.fields
    conditions = {name: seen.pop(name) for name in CONDITIONS if name in seen}
    return model.predict_distribution(X, **conditions), y, seen


def _read_targets(y_true: Any, distribution: Any) -> tuple[FloatArray, BoolArray]:
    """The targets shaped like the predictions, with gaps filled, and which were measured."""
    # The score of a gap takes no work, and unlike a mean it rests on no tail to warn of.
    like = distribution.logpdf(np.nan) if hasattr(distribution, "_watched") else distribution.mean
    y_true = in_order_of(getattr(distribution, "_names", ()), y_true)
    y, shape = float_array(y_true, "y"), np.shape(like)
    if y.shape != shape and (*y.shape, 1) != shape and y.shape != (*shape, 1):
        raise CredenetError(f"y has shape {y.shape}, but the predictions have shape {shape}.")
    y = y.reshape(shape)
    if np.isinf(y).any():
        row = np.argwhere(np.isinf(y))[0, 0]
        raise CredenetError(f"y is infinite in row {row}. Mark an unmeasured value with NaN.")
    measured = ~np.isnan(y)
    if not measured.any():
        raise CredenetError("y has no measured values to score.")
    # Any noise model can evaluate 1, whether it is for real numbers, positive ones or counts.
    return np.where(measured, y, 1.0), measured
