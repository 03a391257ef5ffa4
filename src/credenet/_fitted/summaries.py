"""Point summaries of likelihood parameters, alike for numbers and classes."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._model.likelihoods import Likelihood, Logistic, NoiseModel, Softmax


def expectations(likelihood: Likelihood, outputs: FloatArray) -> FloatArray:
    """Each network's means or class probabilities, (networks, targets or classes, rows)."""
    if isinstance(likelihood, Logistic | Softmax):
        return np.moveaxis(likelihood.probabilities(outputs)[:, :, 0], 0, 1)
    assert isinstance(likelihood, NoiseModel)
    return likelihood.mean(outputs)
