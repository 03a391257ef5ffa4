"""What a model said about labelled rows, row by row, and the scores that follow from it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import stats

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._data.rows import Rows
from credenet._evaluation.standard_errors import Measure
from credenet._evaluation.survival import Lifetimes
from credenet._fitted.distributions.observed import ScoresObservations
from credenet._fitted.model import FittedModel
from credenet._model.likelihoods import FixedGaussian
from credenet.metrics import mutual_information
from credenet.metrics._calibration import fit_calibration
from credenet.metrics._scores import SMALLEST_PROBABILITY, concordance

LEVEL = 0.9
COVERAGE_LEVELS = (0.5, 0.8, 0.9, 0.95)
RANKINGS = ("auc", "concordance")


class NumberForecast(NamedTuple):
    """Arrays of shape (rows, targets). Those that need the truth are NaN where it is unknown.

    ``lower`` and ``upper`` bound the 90% interval. The truth lies between the ``below`` and
    ``at_most`` quantiles, which differ for a count, a value on a bound and a censored value. For
    the last, ``log_density`` is the log probability of that range. ``survival`` has a third axis,
    for the chance of exceeding each of some times, and is empty unless some rows are censored.
    Those that need the truth, and ``survival``, are given that a row reached its entry.
    """

    mean: FloatArray
    lower: FloatArray
    median: FloatArray
    upper: FloatArray
    log_density: FloatArray
    crps: FloatArray
    below: FloatArray
    at_most: FloatArray
    survival: FloatArray

    @classmethod
    def of(
        cls,
        distribution: Any,
        truth: FloatArray,
        times: FloatArray | None = None,
        **limits: FloatArray,
    ) -> Self:
        """From a `RegressionDistribution` or a `NaiveNormal`. ``times`` is (times, targets)."""

        def shaped(values: FloatArray) -> FloatArray:
            return np.reshape(values, truth.shape)

        below, at_most = map(shaped, distribution._cdf_interval(truth, **limits))
        log_density = shaped(distribution._log_likelihood(truth, **limits))
        survival = np.empty((*truth.shape, 0 if times is None else len(times)))
        for index, time in enumerate(() if times is None else times):
            passed = np.broadcast_to(np.maximum(time, limits.get("entry", -np.inf)), truth.shape)
            survival[..., index] = shaped(distribution.survival(passed))
        if "entry" in limits:
            survival /= shaped(distribution.survival(limits["entry"])).clip(1e-300)[..., None]
        levels = [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]
        lower, median, upper = map(shaped, distribution.quantile(levels))
        mean, crps = shaped(distribution.mean), shaped(distribution.crps(truth))
        return cls(mean, lower, median, upper, log_density, crps, below, at_most, survival)

    def inside(self, level: float) -> FloatArray:
        """How much of each true value lies in the central interval, whose mean should be ``level``.

        Where ``below`` and ``at_most`` differ, that is the share of their span which is inside:
        the non-randomised probability integral transform of Czado, Gneiting and Held (2009).
        """
        shares, span = self.covers(level).astype(float), self.at_most - self.below
        ends = np.clip([self.below, self.at_most], (1 - level) / 2, (1 + level) / 2)
        return np.asarray(np.divide(ends[1] - ends[0], span, out=shares, where=span > 0))

    def covers(self, level: float) -> BoolArray:
        """Whether the truth lies in the central interval, ends included."""
        return (self.at_most >= (1 - level) / 2) & (self.below < (1 + level) / 2)

    def coverage(self, rows: Rows[Any], target: int) -> dict[str, float]:
        """The share of true values inside each central interval.

        A censored value counts by the forecast's own chance that it is inside, given its range.
        """
        is_range = rows.is_range
        held = (np.where(is_range, self.inside(one), self.covers(one)) for one in COVERAGE_LEVELS)
        return {
            str(level): _mean_of(inside[:, target])(rows.weights)
            for level, inside in zip(COVERAGE_LEVELS, held, strict=True)
        }

    def nll(self, rows: Rows[Any], target: int) -> FloatArray:
        """Each row's negative log likelihood."""
        return -self.log_density[:, target]

    def measures(self, rows: Rows[Any], target: int) -> dict[str, Measure]:
        """The scores, for rows in which the target is known. Errors need a measured value."""
        y, nll = rows.y[:, target], _mean_of(self.nll(rows, target))
        if is_censored(rows, target):
            ranking = concordance(self.median[:, target], *Lifetimes.of(rows, target))
            return {"nll": nll, "concordance": ranking}
        errors = y - self.mean[:, target]
        mean_square = _mean_of(errors**2)

        def r2(weights: FloatArray) -> float:
            variance = _mean_of((y - _mean_of(y)(weights)) ** 2)(weights)
            return 1 - mean_square(weights) / variance if np.ptp(y[weights > 0]) else np.nan

        return {
            "nll": nll,
            "rmse": lambda weights: float(np.sqrt(mean_square(weights))),
            "mae": _mean_of(abs(errors)),
            "bias": _mean_of(-errors),
            "crps": _mean_of(self.crps[:, target]),
            "r2": r2,
        }


class ClassForecast(NamedTuple):
    """Probabilities of shape (rows, classes)."""

    proba: FloatArray

    def nll(self, rows: Rows[Any], target: int = 0) -> FloatArray:
        """Each row's negative log likelihood."""
        return np.asarray(-np.log(self._of_truth(rows).clip(SMALLEST_PROBABILITY)))

    def information(self, rows: Rows[Any]) -> float:
        """The mutual information between the true and the most probable class, in bits."""
        joint = np.zeros((self.proba.shape[1],) * 2)
        np.add.at(joint, (rows.y[:, 0].astype(int), self.proba.argmax(axis=1)), rows.weights)
        return mutual_information(joint)

    def measures(self, rows: Rows[Any], positive: int | None) -> dict[str, Measure]:
        """The scores. With two classes, the calibration is that of the ``positive`` one."""
        measures = {
            "nll": _mean_of(self.nll(rows)),
            "error_rate": _mean_of(self.proba.argmax(axis=1) != rows.y[:, 0]),
            "brier": _mean_of((self.proba**2).sum(axis=1) - 2 * self._of_truth(rows) + 1),
        }
        if positive is None:
            return measures
        happened, chance = rows.y[:, 0] == positive, self.proba[:, positive]
        # The slope and the intercept come from one fit to each resample.
        line = lru_cache(1)(lambda raw: fit_calibration(happened, chance, np.frombuffer(raw)))
        return measures | {
            "auc": _auc(happened, chance),
            "calibration_slope": lambda weights: line(weights.tobytes()).slope,
            "calibration_intercept": lambda weights: line(weights.tobytes()).intercept,
        }

    def _of_truth(self, rows: Rows[Any]) -> FloatArray:
        return np.asarray(self.proba[np.arange(len(rows)), rows.y[:, 0].astype(int)])


def forecast_rows(
    fitted: FittedModel, rows: Rows[Any], classes: Sequence[Any], times: FloatArray | None
) -> NumberForecast | ClassForecast:
    fitted, table = fitted.in_groups(fitted.read(rows.table), rows.level_numbers)
    if fitted.is_classifier:
        return _over_classes(fitted.probabilities(table).proba, fitted, classes)
    return NumberForecast.of(fitted.numbers(table, **rows.conditions), rows.y, times, **rows.limits)


def forecast_naively(
    fitted: FittedModel, rows: Rows[Any], classes: Sequence[Any], times: FloatArray | None
) -> NumberForecast | ClassForecast:
    """What the training targets say on their own: class shares, or a mean and a spread."""
    if (shares := fitted.targets.class_prior) is not None:
        return _over_classes(np.tile(shares, (len(rows), 1)), fitted, classes)
    normal = NaiveNormal(np.broadcast_to(fitted.summary.means, rows.y.shape), fitted.summary.stds)
    return NumberForecast.of(normal, rows.y, times, **rows.limits)


def _over_classes(proba: FloatArray, fitted: FittedModel, classes: Sequence[Any]) -> ClassForecast:
    """Lay probabilities out over all ``classes``, with zero for those that training lacked."""
    full = np.zeros((len(proba), len(classes)))
    full[:, [classes.index(label) for label in fitted.targets.classes]] = proba
    return ClassForecast(full)


def take(forecast: Any, rows: IntArray) -> Any:
    return type(forecast)(*(part[rows] for part in forecast))


def join(folds: Sequence[Any]) -> Any:
    return type(folds[0])(*map(np.concatenate, zip(*folds, strict=True)))


def is_censored(rows: Rows[Any], target: int) -> bool:
    """Whether limits hide some values or select them, so that errors would mislead."""
    return rows.entry is not None or bool(rows.is_range[:, target].any())


def _mean_of(values: np.ndarray) -> Measure:
    return lambda weights: float(weights @ values / weights.sum())


def _auc(happened: BoolArray, chance: FloatArray) -> Measure:
    """The chance that an event outranks a non-event. Sorting once makes resampling cheap."""
    rank = np.unique(chance, return_inverse=True)[1]

    def measure(weights: FloatArray) -> float:
        events, others = (np.bincount(rank, weights * side) for side in (happened, ~happened))
        return float(events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum()))

    return measure


class NaiveNormal(ScoresObservations):
    """Gaussians that answer as a predictive distribution does."""

    def __init__(self, mean: FloatArray, std: FloatArray) -> None:
        self.mean, self.std, self.normal = mean, std, stats.norm(mean, std)
        self._noise_model, self._shape = FixedGaussian(std), (len(mean), mean.shape[1])

    def _latent_log_density(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.normal.logpdf(values))

    def _latent_cdf(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.normal.cdf(values))

    def _latent_survival(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.normal.sf(values))

    survival = _latent_survival

    def quantile(self, levels: Sequence[float]) -> list[FloatArray]:
        return [self.normal.ppf(level) for level in levels]

    def crps(self, y: FloatArray) -> FloatArray:
        z = (y - self.mean) / self.std
        standard = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5
        return np.asarray(self.std * standard)
