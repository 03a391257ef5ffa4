"""Distributions of the targets given a network's outputs."""

from collections.abc import Callable
from pkgutil import resolve_name

from credenet._model.likelihoods.classes import ClassLikelihood, Logistic, Softmax
from credenet._model.likelihoods.gaussian import FixedGaussian
from credenet._model.likelihoods.interface import Likelihood, NoiseModel
from credenet._model.likelihoods.measured import Measured
from credenet._model.likelihoods.ordinal import Ordinal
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
    "ClassLikelihood",
    "FixedGaussian",
    "Likelihood",
    "Logistic",
    "Measured",
    "NoiseModel",
    "Ordinal",
    "Softmax",
]
