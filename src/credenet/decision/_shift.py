"""Estimating the class frequencies among unlabelled rows (Saerens, Latinne and Decaestecker 2002).

The assumption is that the inputs within each class are as they were in training. A row's density
is then proportional to sum_k prior_k * proba_k / train_prior_k: a mixture with unknown weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, ndtri

from credenet._arrays import FloatArray
from credenet._errors import CredenetError, Notice, warn
from credenet.decision._checks import read_priors, read_proba

# The chance of wrongly rejecting the assumption.
SHIFT_TEST_LEVEL = 0.01
_INTERVAL_LEVEL = 0.95
# An estimate stays positive, so that it can always be passed on as a prior.
_SMALLEST_PRIOR = 1e-9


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


def prior_shift(proba: Any, train_priors: Any, *, classes: Any = None) -> PriorShift:
    """As `estimate_priors`, but with an interval, and an error in place of the warning.

    Examples
    --------
    >>> prior_shift([[1, 0]] * 80 + [[0, 1]] * 20, [0.5, 0.5])
    Estimated priors, with 95% intervals: 0 80.0% (71.4% to 86.9%), 1 20.0% (13.1% to 28.6%).
    """
    likelihoods, old, classes = read_likelihoods(proba, train_priors, classes)
    for doubt in _doubts(likelihoods, old, classes):
        raise refusal(doubt)
    return estimate_with_interval(likelihoods, old, classes, len(likelihoods))


def estimate_priors(proba: Any, train_priors: Any, *, classes: Any = None) -> FloatArray:
    """Estimate the class frequencies among unlabelled rows, by maximum likelihood.

    The arguments are those of :func:`adjust_priors`, and ``proba`` must not have been adjusted.
    The estimate is only as good as the probabilities' calibration.

    It assumes that each class looks as it did in training, and warns if the probabilities are
    more extreme than any mix of the classes explains. Lesser changes do not show in them. The
    ``estimate_priors`` method of credenet's classifier tests the inputs, and gives an interval.
    """
    likelihoods, old, classes = read_likelihoods(proba, train_priors, classes)
    for doubt in _doubts(likelihoods, old, classes):
        warn(Notice.of(doubt, " The estimated priors should not be trusted.", kind="priors"))
    return mixture_weights(likelihoods, old)


def doubt_shift(proba: Any, train_priors: Any, classes: Any = None) -> tuple[Notice, ...]:
    """The warning for given priors, by the test of :func:`prior_shift`."""
    if not len(proba):
        return ()
    return tuple(map(priors_warning, _doubts(*read_likelihoods(proba, train_priors, classes))))


def refusal(doubt: str) -> CredenetError:
    return CredenetError(
        f"The priors cannot be estimated. {doubt} If the rows are a subgroup chosen by their "
        "inputs, the probabilities need no correction. Otherwise label a sample of them."
    )


def priors_warning(doubt: str) -> Notice:
    return Notice.of(
        f"{doubt} New priors assume that only the classes' frequencies have changed, so the "
        "corrected probabilities may count the change twice. Check them against labelled rows.",
        kind="priors",
    )


def read_likelihoods(
    proba: Any, train_priors: Any, classes: Any
) -> tuple[FloatArray, FloatArray, list[Any]]:
    """Each row's density in each class, up to a factor for the row; the priors; the classes."""
    values, classes = read_proba(proba, classes)
    if len(values) == 0:
        raise CredenetError("There are no rows to estimate the priors from.")
    old = read_priors(train_priors, classes, "train_priors")
    return values / old, old, classes


def mixture_weights(
    likelihoods: FloatArray, start: FloatArray, counts: FloatArray | None = None
) -> FloatArray:
    """The weights that maximise sum_i counts_i log(likelihoods_i @ weights), nearest ``start``.

    The usual EM iteration reaches the same maximum, but crawls when the components overlap.
    """
    shares = np.full(len(likelihoods), 1 / len(likelihoods))
    shares = shares if counts is None else counts / counts.sum()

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


def estimate_with_interval(
    likelihoods: FloatArray, old: FloatArray, classes: list[Any], size: float
) -> PriorShift:
    """Estimate from rows that are worth ``size`` independent ones.

    Half a row of each class is added for the interval, which is that of a beta distribution with
    the posterior's mode as its mean, and the variance that the curvature there implies. For
    classes that never overlap this is close to Jeffreys' interval.
    """
    n_rows, n_classes = likelihoods.shape
    padded = np.vstack([likelihoods, np.eye(n_classes)])
    counts = np.r_[np.full(n_rows, size / n_rows), np.full(n_classes, 0.5)]
    mode = mixture_weights(padded, old, counts)
    slopes = padded / (padded @ mode)[:, None]
    free = np.linalg.inv(slopes.T @ (counts[:, None] * slopes))
    # Conditioning on the sum of the frequencies, which is 1.
    variances = np.diag(free) - free.sum(axis=1) ** 2 / free.sum()
    strength = mode * (1 - mode) / variances.clip(1e-300)
    tails = np.array([[1 - _INTERVAL_LEVEL], [1 + _INTERVAL_LEVEL]]) / 2
    lower, upper = betaincinv(strength * mode, strength * (1 - mode), tails)
    priors = mixture_weights(likelihoods, old)
    return PriorShift(tuple(classes), priors, np.fmin(lower, priors), np.fmax(upper, priors))


def _doubts(likelihoods: FloatArray, old: FloatArray, classes: list[Any]) -> list[str]:
    """Why the assumption seems not to hold, if it does not, judging by the probabilities alone.

    Under it, likelihood_k / density has mean 1 for every class k. An estimate makes that so,
    unless it would take a negative frequency to. A class that is absent and easy to tell from the
    rest can fail the test too, since the rare rows that would bring the mean up to 1 are not met.
    """
    ratios = likelihoods / (likelihoods @ mixture_weights(likelihoods, old))[:, None]
    # The 1 is the variance that one such unmet row in the batch would add.
    errors = np.sqrt((ratios.var(axis=0) + 1) / len(ratios))
    deviations = (ratios.mean(axis=0) - 1) / errors
    if deviations.min() > ndtri(SHIFT_TEST_LEVEL / len(classes)):
        return []
    return [
        "These rows look less like class "
        f"{classes[deviations.argmin()]!r} than any mix of the training classes would, so either "
        "it is wholly absent or the inputs within each class have changed."
    ]
