"""Former names of what `credenet._model.scaling` and `NOISE_MODELS` hold."""

from credenet._arrays import FloatArray
from credenet._model.likelihoods import NOISE_MODELS, NoiseModel
from credenet._model.scaling import TargetScaling, plain_scaling

__all__ = ["NOISE_NAMES", "TargetScaling", "noise_model_for", "plain_scaling"]

NOISE_NAMES = tuple(NOISE_MODELS)


def noise_model_for(
    name: str, y: FloatArray, row_weights: FloatArray | None = None
) -> tuple[NoiseModel, TargetScaling]:
    return NOISE_MODELS[name](y, row_weights)
