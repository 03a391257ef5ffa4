"""The statistics behind the verdict. A difference counts only if it is clear and large enough.

Every function takes the rows in which one target was measured. Related rows count as one.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._evaluation.forecasts import LEVEL, RANKINGS
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import (
    Share,
    bootstrap_intervals,
    design_effect,
    effective_size,
    mean_and_error,
    reach,
)
from credenet.metrics._calibration import fit_calibration

FEWEST_ROWS = 30
_LEAST_NATS = 0.01
_LEAST_ERROR_SHARE = 0.02
_TOLERATED_BIAS = 0.25  # of the errors' own scatter
_BIAS_CONFIDENCE = 0.997
_TOLERATED_RISK_GAP = 0.05
_TOLERATED_GAP = 0.03
_TOLERATED_GAP_AT_ANY_LEVEL = 0.1
# Calibration is judged on the odds scale, where 3% for 1.5% is as wrong as 67% for 50%.
_TOLERATED_LOG_ODDS = 0.25
_TOLERATED_LOG_ODDS_IN_A_BIN = 0.6
_TWOFOLD = np.log(2)
_FALSE_ALARM_RATE = 0.0125  # of each of the three tests of calibration
_MOST_BINS = 5


class Lead(NamedTuple):
    """By how much a score is better than a rival's on the same rows, and its 95% interval.

    ``sign`` is zero unless the lead is both clear and large enough.
    """

    size: float
    lower: float
    upper: float
    sign: int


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
    def gap(self) -> float:
        """In log odds."""
        return float(abs(special.logit(self.observed) - special.logit(self.predicted)))

    @property
    def is_gross(self) -> bool:
        return (self.gap > 0.9 * _TWOFOLD and self.fault == "level") or abs(self.slope - 1) > 0.5


def lead_over(part: Validation, rival: str, target: int, score: str) -> Lead:
    """The two forecasters are resampled together, so that the comparison is a paired one."""
    own, other = (part.measures(name, target)[score] for name in ("model", rival))
    weights, better = part.rows.weights, 1 if score in RANKINGS else -1

    def lead(weights: FloatArray) -> float:
        return better * (own(weights) - other(weights))

    size = lead(weights)
    lower, upper = bootstrap_intervals({score: lead}, weights, part.units).get(score, (0.0, 0.0))
    error = 1 - other(weights) if score in RANKINGS else other(weights)
    least = _LEAST_NATS if score == "nll" else _LEAST_ERROR_SHARE * error
    is_clear = lower * upper > 0 and abs(size) > least
    return Lead(size, lower, upper, int(np.sign(size)) if is_clear else 0)


def clear_bias(part: Validation, target: int) -> float:
    """By how much the predictions are too high on average, or zero if that is slight or chance.

    For a censored target it is that of the chance of passing the median recorded value.
    """
    if risks := part.risks[target]:
        said, seen = risks.predicted[0], risks.observed[0]
        is_off = not risks.lower[0] <= said <= risks.upper[0]
        return float(seen - said) if is_off and abs(seen - said) > _TOLERATED_RISK_GAP else 0.0
    errors = part.forecasts["model"].mean[:, target] - part.rows.y[:, target]
    bias, error = mean_and_error(errors, part.rows.weights, part.units)
    scatter = np.sqrt(np.average((errors - bias) ** 2, weights=part.rows.weights))
    least = max(reach(part.n_units, _BIAS_CONFIDENCE) * error, _TOLERATED_BIAS * scatter)
    return bias if abs(bias) > least else 0.0


def against_level(held: Share) -> int:
    """Whether the 90% intervals clearly held too few values (-1) or too many (1)."""
    is_off = abs(held.share - LEVEL) > _TOLERATED_GAP and not held.lower <= LEVEL <= held.upper
    return int(np.sign(held.share - LEVEL)) if is_off else 0


def worst_level(part: Validation, target: int) -> tuple[float, float] | None:
    """The level of interval that is most at fault and what it held, if any is clearly off.

    This is the Kolmogorov-Smirnov test at 1%, on the effective number of rows.
    """
    levels, weights = np.arange(1, 10) / 10, part.rows.weights
    holds = np.array([part.forecasts["model"].inside(level)[:, target] for level in levels])
    held = np.average(holds, axis=1, weights=weights)
    worst = int(np.argmax(abs(held - levels)))
    size = effective_size(holds[worst], weights, part.units)
    by_chance = stats.kstwobign.isf(0.01) / np.sqrt(size)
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

    def spread(direction: FloatArray) -> float:
        """That of the score for a move of the log odds in this direction, by chance alone."""
        return float(np.sqrt(inflation * weights**2 @ (direction**2 * variances)))

    def error(direction: FloatArray) -> float:
        """The standard error of such a move."""
        return float(spread(direction) / (weights @ (direction**2 * variances)))

    def is_clear(direction: FloatArray, n_tests: int = 1) -> bool:
        bound = stats.norm.isf(_FALSE_ALARM_RATE / 2 / n_tests / n_events) * spread(direction)
        # The normal curve is no guide where one or two events would make the difference.
        return bool(abs(weights @ (direction * residuals)) > max(bound, 2 * abs(direction).max()))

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
    varies = np.ptp(tilt) > 0  # If not, the tilt is mere rounding error, and there is no slope.
    is_near_one = abs(np.log(max(slope, 1e-9))) < np.log(1 + _TOLERATED_LOG_ODDS)
    if varies and is_clear(tilt) and not is_near_one:
        return Calibration("slope", *shares(groups[0]), slope, False)
    for rows in groups:
        in_bin = Calibration("bin", *shares(rows), slope, False)
        if is_clear(rows, n_bins) and in_bin.gap > _TOLERATED_LOG_ODDS_IN_A_BIN:
            return in_bin

    is_precise = abs(intercept) + 2 * error(level) < _TWOFOLD
    is_precise &= bool(varies and 0.5 + 2 * error(tilt) < slope < 2 - 2 * error(tilt))
    return Calibration("", *shares(level), slope, bool(is_precise))


def class_of_interest(class_prior: FloatArray) -> int:
    """The rarer of two classes is nearly always the one that is being looked for."""
    return int(class_prior[1] <= class_prior[0])
