"""The statistics behind the verdict. A difference counts only if it is clear and large enough.

Every function takes the rows in which one target was measured. Related rows count as one.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._evaluation.forecasts import LEVEL, ClassForecast, is_censored
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import design_effect, mean_and_error
from credenet.metrics._calibration import fit_calibration

FEWEST_ROWS = 30
_LEAST_LEAD = 0.01
_LEAST_ERROR_SHARE = 0.05
_TOLERATED_GAP = 0.03
_TOLERATED_GAP_AT_ANY_LEVEL = 0.1
# Calibration is judged on the odds scale, where 3% for 1.5% is as wrong as 67% for 50%.
_TOLERATED_LOG_ODDS = 0.25
_TOLERATED_LOG_ODDS_IN_A_BIN = 0.6
_TWOFOLD = np.log(2)
_FALSE_ALARM_RATE = 0.0125  # of each of the three tests of calibration
_MOST_BINS = 5


class Lead(NamedTuple):
    """By how much the model's NLL is below a rival's, on the same rows."""

    size: float
    standard_error: float
    n_units: int

    @property
    def sign(self) -> int:
        is_clear = abs(self.size) > max(reach(self.n_units) * self.standard_error, _LEAST_LEAD)
        return int(np.sign(self.size)) if is_clear else 0


class Share(NamedTuple):
    """A share of the rows, and Wilson's 95% interval for it."""

    share: float
    lower: float
    upper: float

    def against(self, level: float) -> int:
        is_off = abs(self.share - level) > _TOLERATED_GAP and not self.lower <= level <= self.upper
        return int(np.sign(self.share - level)) if is_off else 0


class Calibration(NamedTuple):
    """What was ``predicted`` and ``observed`` in the rows most at fault, or else in all of them.

    ``fault`` is "level", "slope", "bin" or empty. ``is_precise`` says that the rows rule out an
    error of a factor of two, in the odds overall and in the slope.
    """

    fault: str
    predicted: float
    observed: float
    slope: float
    is_precise: bool

    @property
    def is_gross(self) -> bool:
        in_odds = abs(special.logit(self.observed) - special.logit(self.predicted))
        return bool(in_odds > 0.9 * _TWOFOLD and self.fault == "level") or abs(self.slope - 1) > 0.5


def reach(n_units: int) -> float:
    """How many standard errors make a difference clear."""
    return max(float(stats.t.ppf(0.975, max(n_units - 1, 1))), 2.0)


def lead_over(part: Validation, rival: str, target: int) -> Lead:
    own, other = (part.forecasts[name].nll(part.rows, target) for name in ("model", rival))
    return Lead(*mean_and_error(other - own, part.rows.weights, part.units), part.n_units)


def is_more_accurate(part: Validation, rival: str, target: int) -> bool:
    """Whether the predictions themselves are clearly better. NLL also rewards the error bars."""
    truth, weights = part.rows.y[:, target], part.rows.weights
    if is_censored(part.rows, target):  # Such a value has no error.
        return lead_over(part, rival, target).sign > 0
    own, other = (
        forecast.squared_errors(part.rows)
        if isinstance(forecast, ClassForecast)
        else abs(forecast.mean[:, target] - truth)
        for forecast in (part.forecasts["model"], part.forecasts[rival])
    )
    gain, error = mean_and_error(other - own, weights, part.units)
    least = _LEAST_ERROR_SHARE * np.average(other, weights=weights)
    # Absolute errors give the steadier test, but the verdict quotes the RMSE.
    has_larger_rmse = not part.targets.classes and weights @ own**2 >= weights @ other**2
    return bool(gain > max(reach(part.n_units) * error, least) and not has_larger_rmse)


def judge_share(holds: BoolArray, weights: FloatArray, units: IntArray) -> Share:
    share, size = float(np.average(holds, weights=weights)), _effective_size(holds, weights, units)
    pull = reach(len(np.unique(units))) ** 2 / size
    half = np.sqrt(pull * (share * (1 - share) + pull / 4))
    return Share(share, *((share + pull / 2 + side * half) / (1 + pull) for side in (-1, 1)))


def judge_coverage(pit: FloatArray, weights: FloatArray, units: IntArray) -> Share:
    return judge_share(abs(2 * pit - 1) <= LEVEL, weights, units)


def worst_level(
    pit: FloatArray, weights: FloatArray, units: IntArray
) -> tuple[float, float] | None:
    """The level of interval that is most at fault and what it held, if any is clearly off.

    This is the Kolmogorov-Smirnov test at 1%, on the effective number of rows.
    """
    levels = np.arange(1, 10) / 10
    holds = abs(2 * pit - 1) <= levels[:, None]
    held = np.average(holds, axis=1, weights=weights)
    worst = int(np.argmax(abs(held - levels)))
    by_chance = stats.kstwobign.isf(0.01) / np.sqrt(_effective_size(holds[worst], weights, units))
    is_off = abs(held - levels)[worst] > max(by_chance, _TOLERATED_GAP_AT_ANY_LEVEL)
    return (float(levels[worst]), float(held[worst])) if is_off else None


def judge_calibration(
    happened: BoolArray, chance: FloatArray, weights: FloatArray, units: IntArray, n_events: int = 1
) -> Calibration:
    """Score tests of the overall level, of the slope, and of each group of like probabilities.

    ``n_events`` is how many events are being judged, which share the chance of a false alarm.
    """
    weights, chance = weights / weights.mean(), chance.clip(1e-9, 1 - 1e-9)
    residuals, variances, log_odds = happened - chance, chance * (1 - chance), special.logit(chance)
    inflation = design_effect(residuals, weights, units)

    def error(direction: FloatArray) -> float:
        """The standard error of a move of the log odds in this direction."""
        information = weights @ (direction**2 * variances)
        return float(np.sqrt(inflation * weights**2 @ (direction**2 * variances)) / information)

    def is_clear(direction: FloatArray, n_tests: int = 1) -> bool:
        excess = abs(weights @ (direction * residuals))
        spread = np.sqrt(inflation * weights**2 @ (direction**2 * variances))
        bound = stats.norm.isf(_FALSE_ALARM_RATE / 2 / n_tests / n_events)
        # The normal curve is no guide where one or two events would make the difference.
        return bool(excess > max(bound * spread, 2 * abs(direction).max()))

    def shares(rows: FloatArray) -> tuple[float, float]:
        predicted, observed = (
            np.average(one, weights=weights * rows) for one in (chance, happened)
        )
        return float(predicted), float(observed)

    slope, intercept = fit_calibration(happened, chance, weights)
    level, tilt = np.ones(len(chance)), log_odds - np.average(log_odds, weights=weights * variances)
    if is_clear(level) and not abs(intercept) < _TOLERATED_LOG_ODDS:
        return Calibration("level", *shares(level), slope, False)

    n_bins = int(np.clip(len(chance) // 40, 2, _MOST_BINS))
    bins = np.searchsorted(np.quantile(chance, np.arange(1, n_bins) / n_bins), chance)
    groups = [(bins == number).astype(float) for number in np.unique(bins)]
    groups.sort(key=lambda rows: -abs(weights @ (rows * residuals)) * error(rows))
    if is_clear(tilt) and not abs(np.log(max(slope, 1e-9))) < np.log(1 + _TOLERATED_LOG_ODDS):
        return Calibration("slope", *shares(groups[0]), slope, False)
    for rows in groups:
        gap = abs(np.diff(special.logit(shares(rows))))[0]
        if is_clear(rows, n_bins) and gap > _TOLERATED_LOG_ODDS_IN_A_BIN:
            return Calibration("bin", *shares(rows), slope, False)

    is_precise = abs(intercept) + 2 * error(level) < _TWOFOLD
    is_precise &= bool(np.ptp(tilt) > 0 and 0.5 + 2 * error(tilt) < slope < 2 - 2 * error(tilt))
    return Calibration("", *shares(level), slope, bool(is_precise))


def class_of_interest(class_prior: FloatArray) -> int:
    """The rarer of two classes is nearly always the one that is being looked for."""
    return int(class_prior[1] <= class_prior[0])


def _effective_size(values: BoolArray, weights: FloatArray, units: IntArray) -> float:
    """Kish's number of rows, divided by the design effect of the related ones."""
    kish = weights.sum() ** 2 / (weights @ weights)
    if values.all() or not values.any():  # Nothing shows how alike the related rows are.
        return float(min(kish, len(np.unique(units))))
    return float(kish / design_effect(values.astype(float), weights, units))
