"""How the prediction changes with each numeric column."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Scaled
from credenet._fitted.model import FittedModel
from credenet._fitted.predictor import Predictor

_RELATIVE_STEP = 1e-5


def input_gradients(model: FittedModel, table: FloatArray) -> FloatArray:
    """The slopes of the means or probabilities, as the estimators' method describes them."""
    gradients = np.zeros((len(table), len(model.output_names), table.shape[1]))
    gradients[..., model.schema.is_used] = np.nan
    for part in model.encoding.parts:
        if isinstance(part, Scaled) and model.schema.columns[part.column].kind == "numeric":
            gradients[..., part.column] = _slopes(model.predictor, table, part)
    if model.scaling is not None:
        gradients *= model.scaling.scale[:, None]
    return gradients[:, 0] if model.has_one_output else gradients


def _slopes(predictor: Predictor, table: FloatArray, part: Scaled) -> FloatArray:
    """The slope of the standardised mean or of the probabilities, (rows, targets or classes).

    Central differences pass through any encoding and any posterior, and at a kink between two
    ramps they give the average of the slopes on both sides. A column that held only two values
    says nothing of the slope at either, so it gets that of the line between them.
    """
    values = table[:, part.column]
    step = np.maximum(_RELATIVE_STEP * part.scale, 4 * np.spacing(np.abs(values)))
    low, high = values - step, values + step
    if part.only_values is not None:
        low, high = (np.where(np.isnan(values), np.nan, end) for end in part.only_values)
    moved = table.copy()

    def prediction_at(position: FloatArray) -> FloatArray:
        moved[:, part.column] = position
        pieces = []
        for rows in predictor.batches(moved):
            if predictor.likelihood.is_numeric:
                outputs = predictor.central_outputs(moved[rows])
            else:
                outputs = predictor.ensemble(moved[rows]).outputs
            pieces.append(predictor.likelihood.expectations(outputs).mean(axis=0).T)
        return np.concatenate(pieces)

    return np.asarray((prediction_at(high) - prediction_at(low)) / (high - low)[:, None])
