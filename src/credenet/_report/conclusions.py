"""What the report and the commands both conclude about a model."""

import math

import numpy as np

from credenet._fitted.diagnostics import LeaveOneOut
from credenet._fitted.model import FittedModel

NOVEL = 0.99


def are_too_many_novel(n_novel: int, n_rows: int) -> bool:
    expected = (1 - NOVEL) * n_rows
    return bool(n_novel > expected + 3 * expected**0.5)


def naive_nll(state: FittedModel) -> float:
    """The entropy of the class shares, or of a Gaussian with the target's spread."""
    if (shares := state.targets.class_prior) is not None:
        return float(-shares @ np.log(shares))
    return float(np.log(state.summary.stds).mean()) + math.log(2 * math.pi * math.e) / 2


def own_estimate(state: FittedModel) -> LeaveOneOut | None:
    estimate = state.diagnostics.leave_one_out
    return estimate if estimate is not None and math.isfinite(estimate.nll) else None


def is_linear(state: FittedModel) -> bool:
    return not state.hidden_layer_sizes
