"""What a model said about labelled rows, row by row, and the scores that follow from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet.metrics import mutual_information
from credenet.metrics._scores import SMALLEST_PROBABILITY

LEVEL = 0.9
COVERAGE_LEVELS = (0.5, 0.8, 0.9, 0.95)


class NumberForecast(NamedTuple):
    """Arrays of shape (rows, targets). Those that need the truth are NaN where it is unknown.

    ``lower`` and ``upper`` bound the 90% interval. ``below`` and ``at_most`` are the probabilities
    of a value below the true one, and of one not above it: they differ only for counts.
    """

    mean: FloatArray
    lower: FloatArray
    upper: FloatArray
    log_density: FloatArray
    crps: FloatArray
    below: FloatArray
    at_most: FloatArray

    @classmethod
    def of(cls, model: Any, X: Any, truth: FloatArray) -> "NumberForecast":
        distribution = model.predict_distribution(X)
        at_most = distribution.cdf(truth)
        parts = (
            distribution.mean,
            *distribution.interval(LEVEL),
            distribution.logpdf(truth),
            distribution.crps(truth),
            distribution.cdf(np.ceil(truth) - 1) if model.noise_ == "count" else at_most,
            at_most,
        )
        return cls(*(part.reshape(truth.shape) for part in parts))

    @classmethod
    def normal(cls, means: FloatArray, stds: FloatArray, truth: FloatArray) -> "NumberForecast":
        """The same Gaussian for every row."""
        normal = stats.norm(np.broadcast_to(means, truth.shape), stds)
        z = (truth - means) / stds
        crps = stds * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
        lower, upper = normal.interval(LEVEL)
        at_most = normal.cdf(truth)
        return cls(normal.mean(), lower, upper, normal.logpdf(truth), crps, at_most, at_most)

    @property
    def pit(self) -> FloatArray:
        """The probability integral transform, which is uniform if the forecasts are calibrated.

        That of a count is drawn from within its step of the distribution function.
        """
        shares = np.random.default_rng(0).random(self.below.shape)
        return np.asarray(self.below + shares * (self.at_most - self.below))

    def covers(self, level: float) -> BoolArray:
        """Whether the truth lies in the central interval, ends included."""
        return (self.at_most >= (1 - level) / 2) & (self.below < (1 + level) / 2)

    def scores(self, truth: FloatArray, weights: FloatArray, target: int) -> dict[str, Any]:
        is_measured = ~np.isnan(truth[:, target])
        if not is_measured.any():
            return {}

        def average(values: Any) -> float:
            return float(np.average(values[is_measured, target], weights=weights[is_measured]))

        return {
            "nll": -average(self.log_density),
            "rmse": average((truth - self.mean) ** 2) ** 0.5,
            "mae": average(abs(truth - self.mean)),
            "crps": average(self.crps),
            "coverage": {str(level): average(self.covers(level)) for level in COVERAGE_LEVELS},
        }


class ClassForecast(NamedTuple):
    """Probabilities of shape (rows, classes)."""

    proba: FloatArray

    @classmethod
    def spread(cls, proba: FloatArray, known: Sequence[Any], classes: Sequence[Any]) -> Any:
        """Lay probabilities out over all ``classes``, with zero for those not ``known``."""
        full = np.zeros((len(proba), len(classes)))
        full[:, [classes.index(label) for label in known]] = proba
        return cls(full)

    def surprises(self, true: IntArray) -> FloatArray:
        """Each row's NLL, given the position of its class."""
        given = self.proba[np.arange(len(true)), true]
        return np.asarray(-np.log(given.clip(SMALLEST_PROBABILITY)))

    def scores(self, truth: FloatArray, weights: FloatArray, target: int) -> dict[str, Any]:
        rows, true = np.arange(len(truth)), truth[:, target].astype(int)
        n_classes, chosen = self.proba.shape[1], self.proba.argmax(axis=1)
        joint = np.zeros((n_classes, n_classes))
        np.add.at(joint, (true, chosen), weights)
        given = self.proba[rows, true]
        by_row = {
            "nll": self.surprises(true),
            "error_rate": chosen != true,
            "brier": (self.proba**2).sum(axis=1) - 2 * given + 1,
        }
        scores = {name: float(np.average(cost, weights=weights)) for name, cost in by_row.items()}
        scores["information_bits"] = mutual_information(joint)
        if n_classes == 2 and len(set(true)) == 2:
            scores["auc"] = float(roc_auc_score(true, self.proba[:, 1], sample_weight=weights))
        return scores


Forecast = TypeVar("Forecast", bound=NumberForecast | ClassForecast)


def join(folds: Sequence[Forecast], rows: np.ndarray) -> Any:
    """Join forecasts of which row ``i``, counted through all folds, belongs at ``rows[i]``."""
    order = np.argsort(rows)
    return type(folds[0])(*(np.concatenate(parts)[order] for parts in zip(*folds, strict=True)))
