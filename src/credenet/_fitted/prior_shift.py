"""New class priors for a fitted classifier, whose assumption is tested on the inputs themselves.

If only the classes' frequencies have changed, each column's histogram in a batch is a mixture of
its histograms in the training classes, with the same weights for every column.
"""

import numpy as np

from credenet._arrays import FloatArray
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
    mix, doubts = _closest_mix(model, marginals, batch)
    # The model's picture of each class has the sampling error of that class's training rows.
    variance = marginals.rows_per_case / len(proba) + np.sum(mix**2 / marginals.sizes)
    return rows.shift(doubts, float(1 / variance))


def doubt_priors(model: FittedModel, batch: Batch) -> tuple[Notice, ...]:
    """The warning for given priors. A file of format 1 holds nothing to test them against."""
    if batch.marginals is None:
        return ()
    return tuple(map(_priors.priors_warning, _closest_mix(model, batch.marginals, batch)[1]))


def _closest_mix(
    model: FittedModel, marginals: Marginals, batch: Batch
) -> tuple[FloatArray, list[str]]:
    """The mix of training strata whose histograms best match the batch's, and doubts about it."""
    columns = model.schema.is_used & (model.relevance >= _LEAST_RELEVANCE * model.relevance.max())
    mix, counts = marginals.weights, batch.counts[columns, :OTHER].ravel()
    if counts.any():
        # Half a row in each cell keeps an empty one from ruling a stratum out.
        shares = marginals.shares[:, columns, :OTHER].reshape(len(marginals.sizes), -1).T
        mix = _priors.mixture_weights(shares + 0.5 / marginals.sizes.sum(), mix, counts)
    _, findings = batch.compare(mix, columns, _priors.SHIFT_TEST_LEVEL, _TOLERANCE)
    doubt = (
        "The inputs within each class have changed, since no mix of the training classes looks "
        f"like these rows. Compared with the closest, {listed(list(findings.values()))}."
    )
    return mix, [doubt] if findings else []
