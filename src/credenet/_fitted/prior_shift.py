"""New class priors for a fitted classifier, whose assumption is tested on the inputs themselves.

If only the classes' frequencies have changed, each column's histogram in a batch is a mixture of
its histograms in the training classes, with the same weights for every column.
"""

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._errors import Notice
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.drift import Batch, listed
from credenet._fitted.novelty.marginals import OTHER, Marginals
from credenet.decision import _priors

# A column that hardly moves the predictions can hardly bias them. This is relative to the column
# that moves them most.
_LEAST_RELEVANCE = 0.1
# No real batch matches exactly, and a long one would show it. Shares may differ by this much.
_TOLERANCE = 0.1


def estimate_shift(model: FittedModel, proba: FloatArray, batch: Batch) -> _priors.PriorShift:
    """Estimate from the unadjusted probabilities of the ``batch``, or refuse."""
    train_priors, marginals = model.targets.class_prior, batch.marginals
    if marginals is None:
        return _priors.prior_shift(proba, train_priors, classes=model.classes)
    rows = _priors.Unlabelled(proba, train_priors, model.classes)
    mix = _best_mix(model, marginals, batch)
    # The model's picture of each class has the sampling error of that class's training rows.
    variance = marginals.rows_per_case / len(proba) + np.sum(mix**2 / marginals.sizes)
    return rows.shift(_doubts(model, batch, mix), float(1 / variance))


def doubt_priors(model: FittedModel, batch: Batch) -> tuple[Notice, ...]:
    """The warning for given priors. A file of format 1 holds nothing to test them against."""
    if batch.marginals is None:
        return ()
    mix = _best_mix(model, batch.marginals, batch)
    return tuple(map(_priors.priors_warning, _doubts(model, batch, mix)))


def _relevant(model: FittedModel) -> BoolArray:
    is_relevant = model.relevance >= _LEAST_RELEVANCE * model.relevance.max()
    return np.asarray(model.schema.is_used & is_relevant)


def _best_mix(model: FittedModel, marginals: Marginals, batch: Batch) -> FloatArray:
    """The mixture of the training strata whose histograms are closest to those of the batch."""
    columns = _relevant(model)
    counts = batch.counts[columns, :OTHER].ravel()
    if not counts.any():
        return marginals.weights
    # Half a row in each cell keeps an empty one from ruling a stratum out.
    shares = marginals.shares[:, columns, :OTHER].reshape(len(marginals.sizes), -1).T
    return _priors.mixture_weights(shares + 0.5 / marginals.sizes.sum(), marginals.weights, counts)


def _doubts(model: FittedModel, batch: Batch, mix: FloatArray) -> list[str]:
    _, findings = batch.compare(mix, _relevant(model), _priors.SHIFT_TEST_LEVEL, _TOLERANCE)
    if not findings:
        return []
    return [
        "The inputs within each class have changed, since no mix of the training classes looks "
        f"like these rows. Compared with the closest, {listed(list(findings.values()))}."
    ]
