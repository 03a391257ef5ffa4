"""The predictive distribution of a classifier."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._fitted.distributions import arguments
from credenet._fitted.predictor import Predictor
from credenet._model.likelihoods import ClassLikelihood
from credenet.decision import Decision, adjust_priors, decide
from credenet.decision._checks import check_fraction
from credenet.decision._loss import read_loss
from credenet.decision._rules import rejecting

# No finite training set justifies certainty, and the log loss of a mistake should be finite.
LEAST_PROBABILITY = 1e-12


class ClassDistribution:
    """What a model believes about the classes of some rows. `predict_distribution` returns it.

    Nothing is computed until it is asked for. Columns follow the model's ``classes_``.
    """

    def __init__(
        self,
        predictor: Predictor,
        likelihood: ClassLikelihood,
        table: FloatArray,
        train_priors: FloatArray | None = None,
        priors: FloatArray | None = None,
        classes: Sequence[Any] | None = None,
    ) -> None:
        self._predictor = predictor
        self._likelihood = likelihood
        self._table = table
        self._shape = len(table), likelihood.n_classes
        self._classes = classes or range(likelihood.n_classes)
        self._priors = None
        if priors is not None:
            if train_priors is None:
                raise TypeError("New priors need the training priors that they replace.")
            self._priors = np.array(train_priors), np.array(priors)
            # Unusable priors should be refused now, not when a result is first read.
            self._adjusted(np.full((1, self._shape[1]), 1 / self._shape[1]))

    def __repr__(self) -> str:
        return "ClassDistribution(rows={}, classes={})".format(*self._shape)

    @property
    def proba(self) -> FloatArray:
        """Class probabilities averaged over the posterior, of shape (rows, classes)."""
        return self._proba.copy()

    @property
    def model_uncertainty(self) -> FloatArray:
        """How much the plausible networks disagree, in bits, of shape (rows,).

        This is the mutual information between the class and the weights. It is near zero where
        the networks agree, even if what they agree on is a toss-up.
        """
        return self._model_uncertainty.copy()

    def interval(self, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """Central credible bounds on each probability: lower and upper, each (rows, classes)."""
        levels = arguments.interval_levels(level)
        bounds = np.empty((2, *self._shape))
        for rows, draws in self._draws():
            bounds[:, rows] = np.quantile(self._adjusted(draws), levels, axis=0)
        return bounds[0], bounds[1]

    def agreement(self, loss: Any = None) -> FloatArray:
        """The share of the plausible networks whose best action is the one chosen, (rows,).

        ``loss`` is as in `credenet.decision.decide`. Where the share is low, more training rows
        could well change the decision.
        """
        matrix = read_loss(loss, self._classes).matrix
        result = np.empty(len(self._table))
        for rows, draws in self._draws():
            chosen = (self._adjusted(draws.mean(axis=0)) @ matrix).argmin(axis=-1)
            result[rows] = np.mean((self._adjusted(draws) @ matrix).argmin(axis=-1) == chosen, 0)
        return result

    def decide(
        self,
        loss: Any = None,
        reject_below: float | None = None,
        reject_loss: float | None = None,
        refer_below: float | None = None,
    ) -> Decision:
        """As `credenet.decision.decide`, and also reject rows of `agreement` under ``refer_below``.

        With unequal costs the doubtful rows lie near the probability at which the best action
        changes, and not near a half, where ``reject_below`` looks.
        """
        decision = decide(self._proba, loss, reject_below, reject_loss, classes=self._classes)
        if refer_below is None:
            return decision
        least = check_fraction(refer_below, "refer_below")
        return rejecting(decision, self.agreement(loss) < least, reject_loss)

    @cached_property
    def _proba(self) -> FloatArray:
        result = np.empty(self._shape)
        for rows, draws in self._draws():
            result[rows] = self._adjusted(draws.mean(axis=0))
        return result

    @cached_property
    def _model_uncertainty(self) -> FloatArray:
        result = np.empty(len(self._table))
        for rows, draws in self._draws():
            moved = self._adjusted(draws)
            result[rows] = _bits(moved.mean(axis=0)) - _bits(moved).mean(axis=0)
        return np.maximum(result, 0.0)

    def _draws(self) -> Iterator[tuple[slice, FloatArray]]:
        """Each member's probabilities under the training priors, (members, rows, classes)."""
        rest = 1 - self._shape[1] * LEAST_PROBABILITY
        for rows in self._predictor.batches(self._table):
            outputs = self._predictor.ensemble(self._table[rows]).outputs[:, :, 0]
            probabilities = self._likelihood.probabilities(np.asarray(outputs, dtype=float))
            yield rows, np.moveaxis(LEAST_PROBABILITY + rest * probabilities, 0, -1)

    def _adjusted(self, proba: FloatArray) -> FloatArray:
        """Move probabilities of shape (..., classes) to the new priors, if there are any."""
        if self._priors is None:
            return proba
        moved = adjust_priors(proba.reshape(-1, self._shape[1]), *self._priors)
        return np.minimum(moved, np.nextafter(1, 0)).reshape(proba.shape)


def _bits(proba: FloatArray) -> Array:
    return special.entr(proba).sum(axis=-1) / np.log(2)
