"""Checking that the parts of a loaded model fit together, so that none fails later in use."""

import numpy as np

from credenet._data.encoding_parts import Spare
from credenet._fitted.model import FittedModel
from credenet._store.codec import LARGEST_SIZE


def try_out(model: FittedModel) -> None:
    """Predict a row of zeros and a row of gaps. Any exception means that the model is unsound."""
    n_columns, targets = len(model.schema.columns), model.targets
    _require(model.relevance.shape == (n_columns,), "relevance")
    _require(len(targets.names) == 1 or not targets.is_flat, "targets")
    _require(model.summary.means.shape == (len(targets.names),), "training summary")
    parts = [part for part in model.encoding.parts if not isinstance(part, Spare)]
    _require(all(0 <= part.column < n_columns for part in parts), "encoding")
    _require(model.encoding.n_inputs <= LARGEST_SIZE, "encoding")

    table = np.array([[0.0], [np.nan]]).repeat(n_columns, axis=1)
    outputs = model.predictor.ensemble(table).outputs
    expected = (len(model.likelihood.parameters), model.posterior.n_members, len(targets.names), 2)
    _require(outputs.shape == expected and not np.isnan(outputs).any(), "posterior")
    _require(not np.isnan(model.novelty.score(table)).any(), "novelty model")
    if targets.classes:
        _try_classes(model, table)
    else:
        _try_numbers(model, table)
    for baseline in model.origin.baselines.values() if model.origin else ():
        _require(baseline.schema.names == model.schema.names, "baseline")
        _require(baseline.targets.names == targets.names, "baseline")
        _require(baseline.is_classifier == model.is_classifier, "baseline")
        try_out(baseline)


def _try_classes(model: FittedModel, table: np.ndarray) -> None:
    targets, likelihood = model.targets, model.likelihood
    n_classes = len(set(targets.classes))
    if likelihood.is_numeric or targets.class_prior is None:
        raise ValueError("a classifier's parts are missing")
    _require(targets.class_prior.shape == (len(targets.classes),), "class priors")
    _require(bool(np.all(targets.class_prior > 0)), "class priors")
    # A label type such as U1000000000 would otherwise be allocated.
    _require(np.dtype(targets.class_dtype).itemsize <= 2**19, "labels")
    _require(tuple(model.classes.tolist()) == targets.classes, "labels")
    proba = model.probabilities(table).proba
    _require(proba.shape == (2, n_classes), "likelihood")


def _try_numbers(model: FittedModel, table: np.ndarray) -> None:
    if not model.likelihood.is_numeric or model.scaling is None:
        raise ValueError("a regressor's parts are missing")
    _require(len(model.scaling.scale) == len(model.targets.names), "target scaling")
    if (correlation := model.correlation) is not None:
        _require(correlation.shape == (len(model.targets.names),) * 2, "correlations")
        _require(np.allclose(np.sum(np.linalg.cholesky(correlation) ** 2, 1), 1), "correlations")
    distribution = model.numbers(table)
    _require(not np.isnan(distribution.mean + distribution.std).any(), "likelihood")


def _require(condition: bool, part: str) -> None:
    if not condition:
        raise ValueError(f"a mismatch in its {part}")
