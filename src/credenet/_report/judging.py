"""The statistics behind the verdict. A difference counts only if it is clear and large enough."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binomtest, kstest

from credenet._arrays import FloatArray
from credenet._evaluation.evaluation import Evaluation
from credenet._evaluation.forecasts import LEVEL, ClassForecast
from credenet.metrics import reliability_curve
from credenet.metrics._inputs import forecast_event
from credenet.plot._classes import n_bins_for

FEWEST_ROWS = 30
_LEAST_LEAD = 0.01
_LEAST_ERROR_SHARE = 0.05
_TOLERATED_GAP = 0.03
_TOLERATED_GAP_AT_ANY_LEVEL = 0.1


class Lead(NamedTuple):
    """By how much the model's NLL is below a rival's, on the same rows."""

    size: float
    standard_error: float

    @property
    def sign(self) -> int:
        is_clear = abs(self.size) > max(2 * self.standard_error, _LEAST_LEAD)
        return int(np.sign(self.size)) if is_clear else 0


class Coverage(NamedTuple):
    """The share that the 90% intervals held, and Wilson's 95% interval for it."""

    share: float
    lower: float
    upper: float

    @property
    def sign(self) -> int:
        is_off = abs(self.share - LEVEL) > _TOLERATED_GAP and not self.lower <= LEVEL <= self.upper
        return int(np.sign(self.share - LEVEL)) if is_off else 0


class Calibration(NamedTuple):
    """The mean distance of frequency from probability, and the group of rows most at fault."""

    gap: float
    is_off: bool
    predicted: float
    observed: float


def measured_rows(evaluation: Evaluation, target: int) -> Any:
    return np.flatnonzero(~np.isnan(evaluation.labelled.truth[:, target]))


def surprises(evaluation: Evaluation, forecaster: str, target: int) -> FloatArray:
    """Each measured row's NLL."""
    forecast, rows = evaluation.forecasts[forecaster], measured_rows(evaluation, target)
    if isinstance(forecast, ClassForecast):
        return forecast.surprises(evaluation.labelled.truth[:, target].astype(int))
    return np.asarray(-forecast.log_density[rows, target])


def mean_and_error(values: FloatArray, weights: FloatArray) -> tuple[float, float]:
    """A row is one observation however much it weighs, which errs on the side of doubt."""
    shares = weights / weights.sum()
    mean = shares @ values
    correction = len(values) / max(len(values) - 1, 1)
    return float(mean), float(np.sqrt(correction * np.sum((shares * (values - mean)) ** 2)))


def lead_over(evaluation: Evaluation, rival: str, target: int) -> Lead:
    gains = surprises(evaluation, rival, target) - surprises(evaluation, "model", target)
    weights = evaluation.labelled.weights[measured_rows(evaluation, target)]
    return Lead(*mean_and_error(gains, weights))


def is_more_accurate(evaluation: Evaluation, rival: str, target: int) -> bool:
    """Whether the predictions themselves are clearly better. NLL also rewards the error bars."""
    rows = measured_rows(evaluation, target)
    truth, weights = evaluation.labelled.truth[rows, target], evaluation.labelled.weights[rows]
    own, other = (
        forecast.proba[rows].argmax(axis=1) != truth
        if isinstance(forecast, ClassForecast)
        else abs(forecast.mean[rows, target] - truth)
        for forecast in (evaluation.forecasts["model"], evaluation.forecasts[rival])
    )
    gain, error = mean_and_error(other.astype(float) - own, weights)
    return bool(gain > max(2 * error, _LEAST_ERROR_SHARE * np.average(other, weights=weights)))


def judge_coverage(pit: FloatArray) -> Coverage:
    test = binomtest(int(np.sum(abs(2 * pit - 1) <= LEVEL)), len(pit))
    return Coverage(test.statistic, *test.proportion_ci(0.95, method="wilson"))


def worst_level(pit: FloatArray) -> tuple[float, float] | None:
    """The level of interval that is most at fault and what it held, if any is clearly off."""
    distances = abs(2 * pit - 1)
    test = kstest(distances, "uniform")
    if test.pvalue > 0.01 or test.statistic < _TOLERATED_GAP_AT_ANY_LEVEL:
        return None
    level = float(np.clip(round(test.statistic_location, 1), 0.1, 0.9))
    return level, float(np.mean(distances <= level))


def judge_calibration(truth: Any, proba: FloatArray, positive: int | None) -> Calibration:
    """Test each group of rows, the overall level, and whether they are too bold or too timid."""
    classes, n_bins = range(proba.shape[1]), n_bins_for(len(truth))
    curve = reliability_curve(
        truth, proba, positive=positive, classes=classes, n_bins=n_bins, level=1 - 0.02 / n_bins
    )
    gaps = abs(curve.observed - curve.predicted)
    is_outside = (curve.predicted < curve.lower) | (curve.predicted > curve.upper)
    # Wilson's interval is too narrow for a group that expects hardly any event, and meets one.
    is_off = is_outside & (gaps > _TOLERATED_GAP) & (gaps * curve.n_rows > 2)

    happened, chance = forecast_event(truth, proba, positive, classes)
    directions = np.array([np.ones(len(chance)), 1 - 2 * chance])
    excess = abs(directions @ (happened - chance))
    spread = np.sqrt(directions**2 @ (chance * (1 - chance)))
    mean_gap = float(np.average(gaps, weights=curve.n_rows))
    is_biased = np.any(excess > np.maximum(2.5 * spread, 2)) and mean_gap > _TOLERATED_GAP
    worst = int(np.argmax(gaps + is_off))
    is_faulty = bool(is_off.any() or is_biased)
    return Calibration(mean_gap, is_faulty, curve.predicted[worst], curve.observed[worst])


def class_of_interest(class_prior: FloatArray) -> int:
    """The rarer of two classes is nearly always the one that is being looked for."""
    return int(class_prior[1] <= class_prior[0])


def positive_class(evaluation: Evaluation) -> int | None:
    """That class among the scored ones, or None if there are more than two."""
    naive: Any = evaluation.forecasts["naive"]
    if len(evaluation.labelled.classes) != 2:
        return None
    return class_of_interest(naive.proba.mean(axis=0).round(2))
