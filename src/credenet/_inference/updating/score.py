"""The slope and the curvature of new rows' log likelihood, for many networks at once."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data

_STEP = 1e-5


def score_and_information(
    likelihood: Likelihood, outputs: FloatArray, data: Data
) -> tuple[FloatArray, FloatArray]:
    """Both are weighted, and shaped like the outputs: (parameters, networks, targets, rows)."""
    # A likelihood reads a constant parameter from its first row, but widening varies it by row.
    # So each row is passed as a table of its own.
    by_row, targets = outputs.mT[..., None], data.targets.mT[..., None]
    score = likelihood.gradient(by_row, targets)
    information = likelihood.at_rows(targets).curvature(by_row)
    if not (is_exact := likelihood.is_exact(targets)).all():
        # A limit says less than a value would, by as much as its curvature in the location shows.
        is_location = np.array([one.role == "location" for one in likelihood.parameters])
        moved = likelihood.gradient((by_row.T + _STEP * is_location).T, targets)
        observed = (score - moved)[is_location].sum(axis=0) / _STEP
        share = np.clip(observed / (information[is_location].sum(axis=0) + 1e-300), 0, 1)
        information = information * np.where(is_exact, 1, share)
    return data.weights * score[..., 0].mT, data.weights * information[..., 0].mT


def trusted(step: FloatArray, size: FloatArray, so_far: FloatArray) -> FloatArray:
    """Cut a Newton step of some ``size`` to one unit more than the way come ``so_far``.

    A quadratic holds only nearby, yet a distant answer is still reached in a few doublings.
    """
    return np.asarray(step / np.maximum(size / (1 + so_far), 1))
