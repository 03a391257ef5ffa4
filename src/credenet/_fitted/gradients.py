"""How the prediction changes with each numeric column."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._fitted.predictor import Predictor
from credenet._fitted.summaries import expectations
from credenet._model.likelihoods import Likelihood, Logistic, Softmax

_RELATIVE_STEP = 1e-5


def input_gradients(
    predictor: Predictor, likelihood: Likelihood, table: FloatArray, column: int, scale: float
) -> FloatArray:
    """The slope of the standardised mean or of the probabilities, (rows, targets or classes).

    Central differences pass through any encoding and any posterior, and at a kink between two
    ramps they give the average of the slopes on both sides.
    """
    values = table[:, column]
    step = np.maximum(_RELATIVE_STEP * scale, 4 * np.spacing(np.abs(values)))
    low, high = values - step, values + step
    moved = table.copy()

    def prediction_at(position: FloatArray) -> FloatArray:
        moved[:, column] = position
        pieces = []
        for _, inputs in predictor.chunks(moved):
            if isinstance(likelihood, Logistic | Softmax):
                outputs = predictor.posterior.ensemble(inputs).outputs
            else:
                outputs = predictor.posterior.central_outputs(inputs)
            pieces.append(expectations(likelihood, outputs).mean(axis=0).T)
        return np.concatenate(pieces)

    return np.asarray((prediction_at(high) - prediction_at(low)) / (high - low)[:, None])
