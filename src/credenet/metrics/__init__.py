"""The means to judge any model's predictions, beyond those in ``sklearn.metrics``.

As there, the truth comes first. Functions of ``proba``, of shape (rows, classes), take the label
of each column as ``classes``: by default a frame's column names, or else the sorted true labels.
"""

from credenet.metrics._calibration import (
    calibration_line,
    net_benefit,
    prior_check,
    reliability_curve,
)
from credenet.metrics._rates import (
    error_rates,
    error_reject_curve,
    error_tradeoff,
    information_score,
    mutual_information,
)
from credenet.metrics._scores import crps_scorer, nll_scorer, regression_scores

__all__ = [
    "calibration_line",
    "crps_scorer",
    "error_rates",
    "error_reject_curve",
    "error_tradeoff",
    "information_score",
    "mutual_information",
    "net_benefit",
    "nll_scorer",
    "prior_check",
    "regression_scores",
    "reliability_curve",
]
