"""The multilayer perceptron for classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from credenet._arrays import FloatArray
from credenet._errors import warn
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.distributions.classification import ClassDistribution
from credenet._fitted.model import FittedModel
from credenet._fitted.prior_shift import doubt_priors, estimate_shift
from credenet.decision._priors import PriorShift
from credenet.metrics._scores import without_gaps


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianMLPClassifier(ClassifierMixin, BayesianEstimator):
    """A Bayesian multilayer perceptron that predicts the probability of each class.

    The parameters and attributes are those of `BayesianMLPRegressor`, less those about noise and
    bounds, and with these besides.

    Parameters
    ----------
    order : list of labels, optional
        The classes from lowest to highest, if they are steps on one scale. An ordered pandas
        categorical ``y`` brings its own order.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels as they were given, sorted.
    class_prior_ : array of shape (classes,)
        Their shares of the training rows, which the probabilities take as the priors.
    """

    _file_tag = "mlp_classifier"

    method: str = "auto"
    hidden_layer_sizes: str | tuple[int, ...] = "auto"
    activation: str = "auto"
    order: Sequence[Any] | None = None
    monotonic_cst: Any = None
    ard: bool = True
    prior_precision: float | None = None
    effort: float = 1.0
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool = False

    def predict(self, X: Any, *, groups: Any = None) -> np.ndarray:
        """The most probable class. `credenet.decision` takes costs and priors into account."""
        most_probable = self.predict_proba(X, groups=groups).argmax(axis=1)
        return np.asarray(self.classes_[most_probable])

    def predict_proba(self, X: Any, *, groups: Any = None) -> FloatArray:
        """Probabilities of shape (rows, classes), averaged over the posterior.

        ``groups`` names the rows' groups, for a model that has come to know some by `update`.
        """
        fitted, table = self._read_in_groups(X, groups)
        return fitted.probabilities(table, n_jobs=self._n_jobs).proba

    def predict_distribution(
        self, X: Any, priors: Any = None, *, groups: Any = None, x_std: Any = None
    ) -> ClassDistribution:
        """The probabilities together with their uncertainty.

        ``priors`` gives the classes' frequencies where the model is used, if they differ from
        those in training: an array in the order of ``classes_``, or a mapping by label. There
        is a warning if the inputs within each class are not as in training, which that assumes.
        ``x_std`` maps columns to the standard deviation with which they scatter about ``X``.
        """
        fitted, table = self._read_in_groups(X, groups, to_keep=True)
        distribution = fitted.probabilities(table, priors, x_std=x_std, n_jobs=self._n_jobs)
        if priors is not None:
            warn(*doubt_priors(fitted, fitted.batch().add(table[:, : self.n_features_in_])))
        return distribution

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose most probable class is the true one. Gaps are skipped."""
        y, chosen, weights = without_gaps(y, self.predict(X), sample_weight)
        return float(accuracy_score(y, chosen, sample_weight=weights))

    def estimate_priors(self, X: Any) -> PriorShift:
        """Estimate the classes' frequencies among unlabelled rows, with an interval.

        This raises an error if the inputs within each class are not as in training, as when the
        rows are a subgroup chosen by their inputs. Pass its ``priors`` to `predict_distribution`.
        """
        fitted, table = fitted_model(self), self._read(X)
        return estimate_shift(fitted, fitted.probabilities(table).proba, fitted.batch().add(table))

    def _adopt(self, fitted: FittedModel) -> None:
        super()._adopt(fitted)
        self.classes_ = fitted.classes
        self.class_prior_ = np.array(fitted.targets.class_prior)
