"""Classes that have no order: the logistic function for two, and the softmax for any number."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._model.likelihoods.interface import Likelihood, Parameter
from credenet._model.likelihoods.special import log_sum_exp, sigmoid, softmax
from credenet._records import record


class ClassLikelihood(Likelihood):
    """A likelihood for ``n_classes`` classes. Targets, (1, rows), hold the class's index."""

    support = (0.0, 1.0)

    @abstractmethod
    def probabilities(self, outputs: FloatArray) -> FloatArray:
        """Turn outputs of shape (parameters, ...) into probabilities of shape (classes, ...)."""

    def expectations(self, outputs: FloatArray) -> FloatArray:
        return np.moveaxis(self.probabilities(outputs)[..., 0, :], 0, -2)

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """Scatter in the log odds flattens them (Zeger, Liang and Albert 1988).

        This is approximate: it makes a rare class a little less rare than it is.
        """
        if self.is_shift_invariant:  # From the logits about their mean, to a pair's difference.
            variance = variance * 2 * self.n_classes / (self.n_classes - 1)
        return floats(outputs / np.sqrt(1 + (16 * math.sqrt(3) / (15 * math.pi)) ** 2 * variance))

    def for_evidence(self) -> Likelihood | None:
        return self


@record("likelihood.logistic")
@dataclass(frozen=True)
class Logistic(ClassLikelihood):
    """The Bernoulli likelihood. Its one output is the log odds of the second class."""

    n_classes = 2
    parameters = (Parameter("location", varies=True),)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        return -np.logaddexp(0.0, (1 - 2 * targets) * outputs[0])

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return targets - sigmoid(outputs)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        return np.asarray(special.expit(outputs) * special.expit(-outputs))

    def probabilities(self, outputs: FloatArray) -> FloatArray:
        return floats(special.expit(np.concatenate([-outputs, outputs])))


@record("likelihood.softmax")
@dataclass(frozen=True)
class Softmax(ClassLikelihood):
    """The categorical likelihood, with one output for each class."""

    n_classes: int = field()  # which has no default

    is_shift_invariant = True

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (Parameter("location", varies=True),) * self.n_classes

    def log_density(self, outputs: Array, targets: Array) -> Array:
        chosen = np.sum(self._one_hot(outputs, targets) * outputs, axis=0)
        return chosen - log_sum_exp(outputs)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        return self._one_hot(outputs, targets) - softmax(outputs)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        probabilities = self.probabilities(outputs)
        return probabilities * (1 - probabilities)

    def fisher_roots(self, outputs: FloatArray) -> Iterator[FloatArray]:
        # diag(p) - p pᵀ is the covariance of the class indicators: the sum of p_k (e_k - p)².
        probabilities = self.probabilities(outputs[:, 0])
        for indicator, probability in zip(np.eye(len(outputs)), probabilities, strict=True):
            yield np.sqrt(probability) * (indicator[:, None] - probabilities)

    def probabilities(self, outputs: FloatArray) -> FloatArray:
        return floats(softmax(outputs))

    def _one_hot(self, outputs: Array, targets: Array) -> Array:
        classes = np.arange(self.n_classes, dtype=outputs.dtype)
        return (classes.reshape(-1, *[1] * (outputs.ndim - 1)) == targets).astype(outputs.dtype)
