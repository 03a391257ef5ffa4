"""Bayes' theorem on a classifier's outputs: new priors, their estimate, and joint evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, ndtri, softmax

from credenet._arrays import FloatArray
from credenet._errors import CredenetError, Notice, warn
from credenet.decision._checks import class_order, read_priors, read_proba

# The chance of wrongly rejecting the assumption.
SHIFT_TEST_LEVEL = 0.01
_INTERVAL_LEVEL = 0.95
# An estimate stays positive, so that it can always be passed on as a prior.
_SMALLEST_PRIOR = 1e-9


def adjust_priors(
    proba: Any, train_priors: Any, new_priors: Any, *, classes: Any = None
) -> FloatArray:
    """Correct probabilities for class frequencies that differ from those in training.

    This is exact if each class looks as it did in training, and only its frequency has changed.

    Parameters
    ----------
    proba : array or data frame of shape (rows, classes)
    train_priors, new_priors : sequence in the order of the columns, or mapping by label
        Positive, and summing to 1 or to 100.
    classes : sequence, optional
        The label of each column. By default a frame's column names, or else 0, 1, 2, ...

    Returns
    -------
    array of shape (rows, classes)

    Examples
    --------
    >>> adjust_priors([[0.9, 0.1]], [0.5, 0.5], [10, 90])
    array([[0.5, 0.5]])
    """
    values, classes = read_proba(proba, classes)
    old = read_priors(train_priors, classes, "train_priors")
    new = read_priors(new_priors, classes, "new_priors")
    return np.asarray(softmax(_log(values) - np.log(old) + np.log(new), axis=1))


def combine(probas: Iterable[Any], priors: Any, *, classes: Any = None) -> FloatArray:
    """Combine classifiers whose inputs are independent given the class.

    Their outputs are multiplied, and the prior is divided out so that it counts once. Models that
    saw the same inputs are not independent: average those instead.

    Parameters
    ----------
    probas : sequence of arrays or data frames of shape (rows, classes)
        Frames are aligned by their column names.
    priors : sequence or mapping by label
        The class frequencies that every one of the classifiers was trained with.
    classes : sequence, optional
        As in :func:`adjust_priors`.

    Returns
    -------
    array of shape (rows, classes)
    """
    sources = list(probas)
    if not sources:
        raise CredenetError("probas is empty. Pass a list with each classifier's probabilities.")
    first, classes = read_proba(sources[0], classes, "probas[0]")
    log_joint = _log(first)
    log_priors = np.log(read_priors(priors, classes))
    for i, source in enumerate(sources[1:], start=1):
        values, names = read_proba(source, name=f"probas[{i}]")
        if values.shape != first.shape:
            raise CredenetError(
                f"probas[{i}] has shape {values.shape}, but probas[0] has shape {first.shape}."
            )
        if hasattr(source, "columns") and hasattr(sources[0], "columns"):
            values = values[:, class_order(names, list(sources[0].columns), f"probas[{i}]")]
        log_joint = log_joint + _log(values) - log_priors
    if (impossible := np.flatnonzero(np.isneginf(log_joint).all(axis=1))).size:
        raise CredenetError(
            f"The classifiers contradict each other in row {impossible[0]}: every class has "
            "probability 0 under one of them. Calibrate them, or clip their outputs away from 0."
        )
    return np.asarray(softmax(log_joint, axis=1))


def _log(proba: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.log(proba)


@dataclass(frozen=True, eq=False, repr=False)
class PriorShift:
    """Estimated class frequencies. It prints as a sentence.

    Attributes
    ----------
    classes : tuple
    priors, lower, upper : arrays of shape (classes,)
        The frequencies of greatest likelihood, and a 95% interval for each.
    """

    classes: tuple[Any, ...]
    priors: FloatArray
    lower: FloatArray
    upper: FloatArray

    def __repr__(self) -> str:
        figures = zip(self.classes, self.priors, self.lower, self.upper, strict=True)
        shares = [f"{c!r} {p:.1%} ({low:.1%} to {high:.1%})" for c, p, low, high in figures]
        return f"Estimated priors, with {_INTERVAL_LEVEL:.0%} intervals: {', '.join(shares)}."


def estimate_priors(proba: Any, train_priors: Any, *, classes: Any = None) -> FloatArray:
    """Estimate the class frequencies among unlabelled rows, by maximum likelihood.

    The arguments are those of :func:`adjust_priors`, and ``proba`` must not have been adjusted.
    The estimate is only as good as the probabilities' calibration.

    It assumes that each class looks as it did in training, and warns if the probabilities are
    more extreme than any mix of the classes explains. Lesser changes do not show in them. The
    ``estimate_priors`` method of credenet's classifier tests the inputs, and gives an interval.
    """
    rows = Unlabelled(proba, train_priors, classes)
    for doubt in rows.doubts():
        warn(Notice.of(doubt, " The estimated priors should not be trusted.", kind="priors"))
    return rows.priors


def prior_shift(proba: Any, train_priors: Any, *, classes: Any = None) -> PriorShift:
    """As `estimate_priors`, but with an interval, and an error in place of the warning.

    Examples
    --------
    >>> prior_shift([[1, 0]] * 80 + [[0, 1]] * 20, [0.5, 0.5])
    Estimated priors, with 95% intervals: 0 80.0% (71.4% to 86.9%), 1 20.0% (13.1% to 28.6%).
    """
    rows = Unlabelled(proba, train_priors, classes)
    return rows.shift(rows.doubts(), len(rows.likelihoods))


def doubt_shift(proba: Any, train_priors: Any, classes: Any = None) -> tuple[Notice, ...]:
    """The warning for given priors, by the test of :func:`prior_shift`."""
    doubts = Unlabelled(proba, train_priors, classes).doubts() if len(proba) else []
    return tuple(map(priors_warning, doubts))


def priors_warning(doubt: str) -> Notice:
    return Notice.of(
        f"{doubt} New priors assume that only the classes' frequencies have changed, so the "
        "corrected probabilities may count the change twice. Check them against labelled rows.",
        kind="priors",
    )


class Unlabelled:
    """Rows whose class frequencies are to be estimated (Saerens, Latinne and Decaestecker 2002).

    The assumption is that the inputs within each class are as they were in training. A row's
    density is then proportional to sum_k prior_k * proba_k / train_prior_k: a mixture of the
    ``likelihoods``, whose most likely weights are the ``priors``.
    """

    def __init__(self, proba: Any, train_priors: Any, classes: Any) -> None:
        values, self.classes = read_proba(proba, classes)
        if len(values) == 0:
            raise CredenetError("There are no rows to estimate the priors from.")
        self.train_priors = read_priors(train_priors, self.classes, "train_priors")
        self.likelihoods = values / self.train_priors
        self.priors = mixture_weights(self.likelihoods, self.train_priors, np.ones(len(values)))

    def doubts(self) -> list[str]:
        """Why the assumption seems not to hold, if it does not, judging by the probabilities alone.

        Under it, likelihood_k / density has mean 1 for every class k. An estimate makes that so,
        unless it would take a negative frequency to. A class that is absent and easy to tell from
        the rest can fail too, since the rare rows that would bring the mean up to 1 are not met.
        """
        ratios = self.likelihoods / (self.likelihoods @ self.priors)[:, None]
        # The 1 is the variance that one such unmet row in the batch would add.
        deviations = (ratios.mean(axis=0) - 1) / np.sqrt((ratios.var(axis=0) + 1) / len(ratios))
        if deviations.min() > ndtri(SHIFT_TEST_LEVEL / len(self.classes)):
            return []
        return [
            f"These rows look less like class {self.classes[deviations.argmin()]!r} than any mix "
            "of the training classes would, so either it is wholly absent or the inputs within "
            "each class have changed."
        ]

    def shift(self, doubts: list[str], size: float) -> PriorShift:
        """The estimate if there are no ``doubts``, from rows worth ``size`` independent ones.

        Half a row of each class is added for the interval, which is that of a beta distribution
        with the posterior's mode as its mean, and the variance that the curvature there implies.
        For classes that never overlap this is close to Jeffreys' interval.
        """
        if doubts:
            raise CredenetError(
                f"The priors cannot be estimated. {doubts[0]} If the rows are a subgroup chosen by "
                "their inputs, the probabilities need no correction. Otherwise label a sample of "
                "them."
            )
        priors, (n_rows, n_classes) = self.priors, self.likelihoods.shape
        padded = np.vstack([self.likelihoods, np.eye(n_classes)])
        counts = np.r_[np.full(n_rows, size / n_rows), np.full(n_classes, 0.5)]
        mode = mixture_weights(padded, self.train_priors, counts)
        slopes = padded / (padded @ mode)[:, None]
        free = np.linalg.inv(slopes.T @ (counts[:, None] * slopes))
        # Conditioning on the sum of the frequencies, which is 1.
        variances = np.diag(free) - free.sum(axis=1) ** 2 / free.sum()
        strength = mode * (1 - mode) / variances.clip(1e-300)
        tails = np.array([[1 - _INTERVAL_LEVEL], [1 + _INTERVAL_LEVEL]]) / 2
        low, high = betaincinv(strength * mode, strength * (1 - mode), tails)
        return PriorShift(tuple(self.classes), priors, np.fmin(low, priors), np.fmax(high, priors))


def mixture_weights(likelihoods: FloatArray, start: FloatArray, counts: FloatArray) -> FloatArray:
    """The weights that maximise sum_i counts_i log(likelihoods_i @ weights), nearest ``start``.

    The usual EM iteration reaches the same maximum, but crawls when the components overlap.
    """
    shares = counts / counts.sum()

    # The term sum(weights) is the Lagrangian's: at the optimum they sum to 1 unconstrained.
    def objective(weights: FloatArray) -> tuple[float, FloatArray]:
        density = likelihoods @ weights
        return float(weights.sum() - shares @ np.log(density)), 1 - (shares / density) @ likelihoods

    result = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(_SMALLEST_PRIOR, None)] * len(start),
        options={"ftol": 1e-15, "gtol": 1e-10, "maxls": 60},
    )
    return np.asarray(result.x / result.x.sum())
