"""Any number of classes, with one output for each."""

from dataclasses import dataclass

import numpy as np

from credenet._arrays import Array, FloatArray, Namespace
from credenet._model.likelihoods.interface import Likelihood, Parameter
from credenet._model.likelihoods.special import log_sum_exp, softmax
from credenet._records import record


@record("likelihood.softmax")
@dataclass(frozen=True)
class Softmax(Likelihood):
    """The categorical likelihood. Targets have shape (1, rows) and hold the class's index."""

    n_classes: int

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (Parameter("location", varies=True),) * self.n_classes

    def log_density(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        chosen = xp.sum(self._one_hot(xp, outputs, targets) * outputs, axis=0)
        return chosen - log_sum_exp(xp, outputs)

    def gradient(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        return self._one_hot(xp, outputs, targets) - softmax(xp, outputs)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        probabilities = self.probabilities(outputs)
        return probabilities * (1 - probabilities)

    def probabilities(self, outputs: FloatArray) -> FloatArray:
        """Turn outputs of shape (classes, ...) into class probabilities of the same shape."""
        return np.asarray(softmax(np, outputs))

    def _one_hot(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        classes = xp.arange(self.n_classes, dtype=outputs.dtype)
        return (classes.reshape(-1, *[1] * (outputs.ndim - 1)) == targets).astype(outputs.dtype)
