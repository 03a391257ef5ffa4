"""Distributions over functions, as each engine leaves them."""

from credenet._fitted.posteriors.interface import Posterior
from credenet._fitted.posteriors.linearized import LinearizedPosterior
from credenet._fitted.posteriors.sampled import SampledPosterior

__all__ = ["LinearizedPosterior", "Posterior", "SampledPosterior"]
