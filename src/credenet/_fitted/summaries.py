"""Point summaries of likelihood parameters, alike for numbers and classes."""

from credenet._arrays import FloatArray
from credenet._model.likelihoods import Likelihood


def expectations(likelihood: Likelihood, outputs: FloatArray) -> FloatArray:
    return likelihood.expectations(outputs)
