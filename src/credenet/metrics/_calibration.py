"""Whether probabilities mean what they say, and what acting on them is worth."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr
from scipy.stats import binomtest

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._checks import whole_number
from credenet._errors import CredenetError, Notice, warn
from credenet.decision._checks import float_array, read_labelled
from credenet.metrics._rates import forecast_event


class PriorCheck(NamedTuple):
    classes: list[Any]
    mean_output: FloatArray
    class_fraction: FloatArray
    standard_error: FloatArray
    p_value: float


class ReliabilityCurve(NamedTuple):
    predicted: FloatArray
    observed: FloatArray
    lower: FloatArray
    upper: FloatArray
    n_rows: IntArray


class CalibrationLine(NamedTuple):
    slope: float
    intercept: float


class NetBenefit(NamedTuple):
    thresholds: FloatArray
    model: FloatArray
    treat_all: FloatArray


def prior_check(y_true: Any, proba: Any, *, classes: Any = None) -> PriorCheck:
    """Compare each output, averaged over the rows, with the fraction of rows in its class.

    A mismatch on the training rows shows a poor fit; on new rows, that the priors have changed.

    Returns
    -------
    named tuple
        ``classes``, and for each its ``mean_output``, ``class_fraction``, and the
        ``standard_error`` of their difference if the probabilities are right. ``p_value`` is the
        chance of so large a difference in any class (normal approximation, Bonferroni's bound).
    """
    truth, values, classes = read_labelled(y_true, proba, classes)
    mean_output = values.mean(axis=0)
    fraction = np.bincount(truth, minlength=len(classes)) / len(truth)
    standard_error = np.sqrt((values * abs(1 - values)).sum(axis=0)) / len(truth)
    worst = np.max(abs(mean_output - fraction) / standard_error.clip(1e-12))
    # With two classes the two differences are one and the same.
    n_tests = len(classes) if len(classes) > 2 else 1
    p_value = min(float(2 * n_tests * ndtr(-worst)), 1.0)
    return PriorCheck(classes, mean_output, fraction, standard_error, p_value)


def reliability_curve(
    y_true: Any,
    proba: Any,
    *,
    positive: Any = None,
    n_bins: int = 10,
    level: float = 0.9,
    classes: Any = None,
) -> ReliabilityCurve:
    """Observed frequency against predicted probability, in bins of about equally many rows.

    The event is the class ``positive``. By default that is the later of two classes, and with more
    the event is that the most probable class is right.

    Returns
    -------
    named tuple of arrays with an entry for each bin that has rows
        The mean ``predicted`` probability, the ``observed`` frequency, ``lower`` and ``upper``
        (Wilson's interval for it at ``level``), and ``n_rows``.
    """
    n_bins = whole_number("n_bins", n_bins)
    if not 0 < level < 1:
        raise CredenetError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    happened, probability = forecast_event(y_true, proba, positive, classes)
    # scikit-learn's calibration_curve bins alike, but keeps back the counts that the bands need.
    edges = np.quantile(probability, np.arange(1, n_bins) / n_bins)
    _, bins = np.unique(np.searchsorted(edges, probability), return_inverse=True)
    n_rows, n_events = np.bincount(bins), np.bincount(bins, happened).astype(int)
    tests = [binomtest(k, n) for k, n in zip(n_events, n_rows, strict=True)]
    lower, upper = np.transpose([test.proportion_ci(level, method="wilson") for test in tests])
    predicted = np.bincount(bins, probability) / n_rows
    return ReliabilityCurve(predicted, n_events / n_rows, lower, upper, n_rows)


def calibration_line(
    y_true: Any, proba: Any, *, positive: Any = None, classes: Any = None
) -> CalibrationLine:
    """The calibration slope and intercept, for the event of :func:`reliability_curve`.

    Returns
    -------
    named tuple
        ``slope`` is that of a logistic regression of the event on the predicted log odds: below 1,
        the probabilities are too extreme. ``intercept`` is the shift of the log odds, at slope 1,
        that matches the event's frequency: below 0, they are too high. Either is NaN, with a
        warning, when these rows do not determine it.
    """
    happened, probability = forecast_event(y_true, proba, positive, classes)
    line = fit_calibration(happened, probability, np.ones(len(happened)))
    if np.isnan(line.slope):
        warn(
            Notice.of(
                "The calibration slope is undefined: the probabilities are all equal, or separate "
                "the outcomes perfectly. Judge calibration on more rows."
            )
        )
    return line


def fit_calibration(
    happened: BoolArray, probability: FloatArray, weights: FloatArray
) -> CalibrationLine:
    """The line of `calibration_line` for weighted rows, with NaN for what they do not determine."""
    counts = weights > 0
    happened, shares = happened[counts], weights[counts] / weights.sum()
    log_odds = logit(probability[counts].clip(1e-12, 1 - 1e-12))
    events, others = log_odds[happened], log_odds[~happened]
    slope = intercept = np.nan
    if len(events) and len(others):
        intercept = brentq(lambda shift: shares @ (expit(log_odds + shift) - happened), -60, 60)
        if events.min() < others.max() and others.min() < events.max():
            slope = _logistic_slope(log_odds, happened, shares)
    return CalibrationLine(float(slope), float(intercept))


def _logistic_slope(x: FloatArray, happened: BoolArray, shares: FloatArray) -> float:
    """By Newton's method, which is quick enough to be bootstrapped."""
    design = np.array([(x - x.mean()) / x.std(), np.ones(len(x))])
    line = np.zeros(2)
    for _ in range(100):
        fitted = expit(line @ design)
        curvature = (design * (shares * fitted * (1 - fitted))) @ design.T
        step = np.linalg.lstsq(curvature, design @ (shares * (happened - fitted)))[0]
        line += step
        if abs(step).max() < 1e-9:
            break
    return float(line[0] / x.std())


def net_benefit(
    y_true: Any, proba: Any, thresholds: Any = None, *, positive: Any = None, classes: Any = None
) -> NetBenefit:
    """The decision curve: the worth of treating the rows whose probability reaches a threshold.

    Someone who would act at probability t values a false positive at t / (1 - t) of a true one.
    The net benefit is true positives less false positives at that rate, per row.

    Returns
    -------
    named tuple of arrays
        ``thresholds`` (by default 0.01 to 0.99), and the net benefit of following the ``model``
        and of ``treat_all``. That of treating nobody is zero.
    """
    happened, probability = forecast_event(y_true, proba, positive, classes, needs_class=True)
    cuts = float_array(np.arange(1, 100) / 100 if thresholds is None else thresholds, "thresholds")
    cuts = cuts.ravel()
    if not np.all((cuts >= 0) & (cuts < 1)):
        raise CredenetError("thresholds must be probabilities, at least 0 and below 1.")
    true, false = (
        (rows.sum() - np.searchsorted(np.sort(probability[rows]), cuts)) / len(rows)
        for rows in (happened, ~happened)
    )
    odds, prevalence = cuts / (1 - cuts), happened.mean()
    return NetBenefit(cuts, true - odds * false, prevalence - odds * (1 - prevalence))
