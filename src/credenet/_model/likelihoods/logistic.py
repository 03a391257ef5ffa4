"""Two classes, from one output: the log odds of the second."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._model.likelihoods.interface import ClassLikelihood, Parameter
from credenet._model.likelihoods.special import sigmoid
from credenet._records import record


@record("likelihood.logistic")
@dataclass(frozen=True)
class Logistic(ClassLikelihood):
    """The Bernoulli likelihood."""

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
