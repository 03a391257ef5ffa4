"""The predictive distribution of a classifier."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._checks import whole_number
from credenet._fitted.distributions import arguments
from credenet._fitted.posteriors.pooling import over_points
from credenet._fitted.predictor import FEWEST_FUNCTIONS, Predictor
from credenet._model.likelihoods import Likelihood
from credenet.decision import Decision, adjust_priors, decide
from credenet.decision._checks import check_fraction, read_loss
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
        likelihood: Likelihood,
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
        self._priors = None if priors is None else (np.array(train_priors), np.array(priors))
        # Unusable priors should be refused now, not when a result is first read.
        self._adjusted(np.full((self._shape[1], 1), 1 / self._shape[1]))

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
        lower, upper = self._over_draws(
            lambda draws: np.quantile(self._adjusted(draws), levels, axis=0), 2, self._shape[1]
        ).mT
        return lower, upper

    def sample(self, n: int, *, joint: bool = False, random_state: Any = None) -> FloatArray:
        """Draw the probabilities that plausible networks give, of shape (draws, rows, classes).

        With ``joint`` each draw uses one network for all rows, as an average or a difference over
        rows needs. Otherwise rows are independent.
        """
        n = whole_number("The number of draws", n)
        rng = np.random.default_rng(random_state)
        seed, n_functions = int(rng.integers(2**31)), n if joint else max(n, FEWEST_FUNCTIONS)

        def of_batch(rows: slice) -> Array:
            predictor = self._predictor.with_own_gaps(rows)
            outputs = predictor.draw_outputs(self._table[rows], n_functions, seed)
            draws = self._adjusted(self._probabilities(outputs))
            own = np.random.default_rng((seed, 3, rows.start))  # Batches may run in any order.
            picks = own.integers(n_functions, size=(n, 1, draws.shape[-1]))
            return draws if joint else np.take_along_axis(draws, picks, axis=0)

        return floats(self._predictor.map(of_batch, self._table, n, self._shape[1]).mT)

    def agreement(self, loss: Any = None) -> FloatArray:
        """The share of the plausible networks whose best action is the one chosen, (rows,).

        ``loss`` is as in `credenet.decision.decide`. Where the share is low, more training rows
        could well change the decision.
        """
        matrix = read_loss(loss, self._classes).matrix

        def of_batch(draws: FloatArray) -> Array:
            chosen = (matrix.T @ self._adjusted(draws.mean(axis=0))).argmin(axis=-2)
            return np.mean((matrix.T @ self._adjusted(draws)).argmin(axis=-2) == chosen, axis=0)

        return floats(self._over_draws(of_batch))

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
        means = self._over_draws(lambda draws: self._adjusted(draws.mean(axis=0)), self._shape[1])
        return floats(means.mT)

    @cached_property
    def _model_uncertainty(self) -> FloatArray:
        def of_batch(draws: FloatArray) -> Array:
            moved = self._adjusted(draws)
            return _bits(moved.mean(axis=0)) - _bits(moved).mean(axis=0)

        return floats(np.maximum(self._over_draws(of_batch), 0.0))

    def _over_draws(self, function: Callable[[FloatArray], Array], *leading: int) -> Array:
        """Join what ``function`` makes of each batch, which has shape (*leading, rows).

        It gets each member's probabilities under the training priors, (members, classes, rows).
        """

        def of_batch(rows: slice) -> Array:
            ensemble = self._predictor.ensemble(self._table[rows])
            return function(self._probabilities(ensemble.outputs))

        return self._predictor.map(of_batch, self._table, *leading)

    def _probabilities(self, outputs: FloatArray) -> Array:
        each = self._likelihood.expectations(outputs)
        rest = 1 - self._shape[1] * LEAST_PROBABILITY
        return LEAST_PROBABILITY + rest * over_points(each, self._predictor.n_points)

    def _adjusted(self, proba: FloatArray) -> FloatArray:
        """Move probabilities of shape (..., classes, rows) to the new priors, if there are any."""
        if self._priors is None:
            return proba
        moved = adjust_priors(proba.mT.reshape(-1, self._shape[1]), *self._priors)
        return np.minimum(moved, np.nextafter(1, 0)).reshape(proba.mT.shape).mT


def _bits(proba: FloatArray) -> Array:
    return special.entr(proba).sum(axis=-2) / np.log(2)
