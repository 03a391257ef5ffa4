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
def partial_dependence(fitted: FittedModel, table: FloatArray, index: int) -> Response:
    """Set one column of some rows to each value in turn, and average the predictions.

    For a censored target they are restricted means, which do not rest on the unseen tail.
    """
    fitted = fitted.within_follow_up()
    grid = _grid(fitted, table, index)
    many = table[some_rows(len(table), _AVERAGED_ROWS)]
    # Whole functions are costly, and more so with many outputs, so they run on a few rows only.
    n_outputs = len(fitted.output_names)
    few = some_rows(len(many), max(2 * _BAND_ROWS // max(n_outputs, 2), 16))
    curves = sweep(fitted, many[few], index, grid, _N_FUNCTIONS)
    # A few networks on all the rows then show how far those rows are from typical.
    rough = _rough_curves(fitted, many, index, grid)
    shift = rough.mean(axis=-1) - rough[..., few].mean(axis=-1)
    mean, lower, upper = np.clip(curves + shift, *fitted.likelihood.support)
    marks = np.nanquantile(table[:, index], np.arange(1, 20) / 20, method="nearest")
    return Response(fitted.schema.columns[index], grid, mean, lower, upper, marks)


@single_threaded_blas()
def joint_dependence(
    fitted: FittedModel, table: FloatArray, first: int, second: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The grids of two columns, and the mean prediction over them, (outputs, first, second)."""
    fitted, rows = fitted.within_follow_up(), table[some_rows(len(table), _BAND_ROWS)]
    across, up = _grid(fitted, table, first), _grid(fitted, table, second)
    slices = []
    for value in across:
        rows[:, first] = value
        slices.append(_rough_curves(fitted, rows, second, up).mean(axis=-1))
    return across, up, np.stack(slices, axis=1)


def _grid(fitted: FittedModel, table: FloatArray, index: int) -> FloatArray:
    values = known_values(column := fitted.schema.columns[index], table[:, index])
    if column.kind == "category":
        return np.arange(min(len(column.levels), _MOST_LEVELS), dtype=float)
    if len(grid := np.unique(values)) <= _GRID_POINTS:
        return grid
    # Only an end that is rare both among the rows and among the distinct values is cut off.
    ends = [np.quantile(one, [0.01, 0.99], method="nearest") for one in (values, grid)]
    return np.linspace(np.min(ends), np.max(ends), _GRID_POINTS)


def _rough_curves(
    fitted: FittedModel, table: FloatArray, index: int, grid: FloatArray
) -> FloatArray:
    """Each row's prediction at each value, of shape (outputs, points, rows)."""
    predictor, rows = fitted.thinned(_ROUGH_NETWORKS).predictor, _at_each(table, index, grid)
    outputs = (predictor.central_outputs(rows[part]) for part in predictor.batches(rows))
    means = np.hstack([fitted.likelihood.expectations(one).mean(axis=0) for one in outputs])
    return fitted.in_units(means).reshape(-1, len(grid), len(table))


def _at_each(table: FloatArray, index: int, grid: FloatArray) -> FloatArray:
    rows = np.tile(table, (len(grid), 1))
    rows[:, index] = grid.repeat(len(table))
    return rows


def sweep(
    fitted: FittedModel, background: FloatArray, index: int, grid: FloatArray, n_functions: int
) -> FloatArray:
    """The mean and its band, of shape (3, outputs, points).

    Whole functions from the posterior are averaged, so that the band is that of the average.
    """
    draws = fitted.functions(_at_each(background, index, grid), n_functions)
    curves = draws.reshape(n_functions, -1, len(grid), len(background)).mean(axis=-1, dtype=float)
    return np.stack([curves.mean(axis=0), *np.quantile(curves, [0.05, 0.95], axis=0)])


def known_values(column: Column, values: FloatArray) -> FloatArray:
    if not column.is_used:
        raise CredenetError(
            f"The model leaves out {quote(column.name)} ({column.kind}). Choose another column."
        )
    if np.isnan(values).all():
        raise CredenetError(f"{quote(column.name)} is empty in X. Give rows that have values.")
    return values[~np.isnan(values)]
