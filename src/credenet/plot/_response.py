"""How the prediction responds to one column: its partial dependence, with a credible band."""

from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._data.rows import some_rows
from credenet._data.schema import Column
from credenet._errors import CredenetError
from credenet._fitted.model import FittedModel
from credenet._io.names import quote

_GRID_POINTS = 25
_MOST_LEVELS = 8
_AVERAGED_ROWS = 1000
_ROUGH_NETWORKS = 8
_BAND_ROWS = 64
_N_FUNCTIONS = 200


class Response(NamedTuple):
    """``mean``, ``lower`` and ``upper`` have shape (targets or classes, points of the ``grid``).

    ``marks`` holds quantiles of the column, to show where its values lie.
    """

    column: Column
    grid: FloatArray
    mean: FloatArray
    lower: FloatArray
    upper: FloatArray
    marks: FloatArray


# The products are small, and on a busy machine BLAS threads spend far longer waiting than working.
@single_threaded_blas()
def partial_dependence(state: FittedModel, table: FloatArray, index: int) -> Response:
    """Set one column of some rows to each value in turn, and average the predictions."""
    column = state.schema.columns[index]
    values = known_values(column, table[:, index])
    if column.kind == "category":
        grid = np.arange(min(len(column.levels), _MOST_LEVELS), dtype=float)
    elif len(grid := np.unique(values)) > _GRID_POINTS:
        low, high = np.quantile(grid, [0.01, 0.99], method="nearest")
        grid = np.linspace(low, high, _GRID_POINTS)
    many = table[some_rows(len(table), _AVERAGED_ROWS)]
    # Whole functions are costly, and more so with many outputs, so they run on a few rows only.
    n_outputs = len(state.targets.classes or state.targets.names)
    few = some_rows(len(many), max(2 * _BAND_ROWS // max(n_outputs, 2), 16))
    response = sweep(state, many[few], index, grid, _N_FUNCTIONS)
    # A few networks on all the rows then show how far those rows are from typical.
    rough = _rough_curves(state, many, index, grid)
    shift = rough.mean(axis=-1) - rough[..., few].mean(axis=-1)
    if state.scaling is not None:
        shift *= state.scaling.scale[:, None]
    floor = 0 if state.noise in (None, "count", "positive") else -np.inf
    mean, lower, upper = (
        np.clip(curve + shift, floor, 1 if state.targets.classes else np.inf)
        for curve in (response.mean, response.lower, response.upper)
    )
    marks = np.quantile(values, np.arange(1, 20) / 20, method="nearest")
    return Response(column, grid, mean, lower, upper, marks)


def _rough_curves(
    state: FittedModel, table: FloatArray, index: int, grid: FloatArray
) -> FloatArray:
    """Each row's standardised prediction at each value, of shape (outputs, points, rows)."""
    encoding, posterior = state.encoding, state.posterior.thinned(_ROUGH_NETWORKS)
    rows = np.repeat(table[:1], len(grid), axis=0)
    rows[:, index] = grid
    inputs, is_own = encoding.encode(table), encoding.input_columns == index
    curves = []
    for own_inputs in encoding.encode(rows)[is_own].T:
        inputs[is_own] = own_inputs[:, None]
        curves.append(state.likelihood.expectations(posterior.central_outputs(inputs)).mean(axis=0))
    return np.stack(curves, axis=1, dtype=float)


def sweep(
    state: FittedModel, background: FloatArray, index: int, grid: FloatArray, n_functions: int
) -> Response:
    """Average whole functions from the posterior, so that the band is that of the average."""
    rows = np.repeat(background[None], len(grid), axis=0)
    rows[..., index] = grid[:, None]
    inputs = state.encoding.encode(rows.reshape(-1, rows.shape[-1]))
    draws = state.likelihood.expectations(state.posterior.draw_outputs(inputs, n_functions, 0))
    curves = draws.reshape(n_functions, -1, len(grid), len(background)).mean(axis=-1, dtype=float)
    if state.scaling is not None:
        curves = state.scaling.center[:, None] + state.scaling.scale[:, None] * curves
    lower, upper = np.quantile(curves, [0.05, 0.95], axis=0)
    return Response(state.schema.columns[index], grid, curves.mean(axis=0), lower, upper, grid[:0])


def known_values(column: Column, values: FloatArray) -> FloatArray:
    if not column.is_used:
        raise CredenetError(
            f"The model leaves out {quote(column.name)} ({column.kind}). Choose another column."
        )
    if np.isnan(values).all():
        raise CredenetError(f"{quote(column.name)} is empty in X. Give rows that have values.")
    return values[~np.isnan(values)]
