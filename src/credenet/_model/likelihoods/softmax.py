"""Any number of classes, with one output for each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from credenet._arrays import Array, FloatArray, floats
from credenet._model.likelihoods.interface import ClassLikelihood, Parameter
from credenet._model.likelihoods.special import log_sum_exp, softmax
from credenet._records import record


@record("likelihood.softmax")
@dataclass(frozen=True)
class Softmax(ClassLikelihood):
    """The categorical likelihood."""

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
