"""Distributions of the targets given a network's outputs, one to a file."""

from collections.abc import Callable
from pkgutil import resolve_name

from credenet._model.likelihoods.binomial import Binomial
from credenet._model.likelihoods.classes import ClassLikelihood, Logistic, Softmax
from credenet._model.likelihoods.count import Count
from credenet._model.likelihoods.gaussian import FixedGaussian, Gaussian
from credenet._model.likelihoods.interface import Likelihood, NoiseModel
from credenet._model.likelihoods.measured import Measured
from credenet._model.likelihoods.mixture import Mixture
from credenet._model.likelihoods.ordinal import Ordinal
from credenet._model.likelihoods.positive import Positive
from credenet._model.likelihoods.skewed import Skewed
from credenet._model.likelihoods.student import Student
from credenet._model.likelihoods.zero_inflated import ZeroInflated
from credenet._model.noise_models import SET_UPS
from credenet._model.scaling import TargetScaling

# From targets of shape (rows, targets), the rows' weights and perhaps their `SIZES`, to a noise
# model and its scaling.
SetUp = Callable[..., tuple[NoiseModel, TargetScaling]]

NOISE_MODELS: dict[str, SetUp] = {
    name: resolve_name(f"{__name__}.{address}") for name, address in SET_UPS.items()
}

__all__ = [
    "NOISE_MODELS",
    "Binomial",
    "ClassLikelihood",
    "Count",
    "FixedGaussian",
    "Gaussian",
    "Likelihood",
    "Logistic",
    "Measured",
    "Mixture",
    "NoiseModel",
    "Ordinal",
    "Positive",
    "Skewed",
    "Softmax",
    "Student",
    "ZeroInflated",
]
