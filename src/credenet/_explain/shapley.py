"""Shapley contributions of a table's own columns to a prediction (Štrumbelj and Kononenko 2014).

The worth of a set of columns is the mean prediction when they take the row's values and the others
take those of a background row. A column's contribution is the worth that it adds, averaged over the
orders in which the columns could join. That is linear in the function, so each function from the
posterior has contributions of its own, and their spread gives the intervals.
"""

from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse, special

from credenet._arrays import BoolArray, FloatArray, IntArray, chunks, single_threaded_blas
from credenet._data.rows import some_rows
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors import SampledPosterior

_MOST_BACKGROUND_ROWS = 1000
# Every set of columns is tried if there are so few columns, or if it takes so few predictions.
_ALWAYS_EXACT_COLUMNS = 6
_MOST_EXACT_PREDICTIONS = 2**15
_FEWEST_ORDERS = 64
_N_FUNCTIONS = 200
_CHUNK_ROWS = 512


class Explanation:
    """Contributions that add up, with ``base_values``, to each row's prediction.

    Attributes
    ----------
    values : array of shape (rows, columns), or (rows, columns, targets or classes)
        In the target's units, or as probabilities. A column that the model leaves out has zero.
    base_values : array of shape (rows,), or (rows, targets or classes)
        The mean prediction over the background.
    feature_names : list of str
    is_exact : bool
        Whether every set of columns was tried. Otherwise orders were sampled, and the intervals
        do not include the small error of that.
    """

    def __init__(
        self,
        model: FittedModel,
        table: FloatArray,
        shares: FloatArray,
        base: FloatArray,
        exact: bool,
    ) -> None:
        self._model, self._table = model, table.copy()
        shares = shares[..., 0] if model.has_one_output else shares
        self.values, self._draws = shares[0], shares[1:].astype(np.float32)
        self.base_values = np.tile(base, (len(table), 1)).reshape(self.values[:, 0].shape)
        self.feature_names = model.schema.names
        self.is_exact = exact

    def __repr__(self) -> str:
        return "Explanation(rows={}, columns={})".format(*self.values.shape)

    def interval(self, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """Central credible bounds on each contribution: lower and upper, shaped like ``values``."""
        lower, upper = np.quantile(self._draws, interval_levels(level), axis=0).astype(float)
        return lower, upper


class _Plan(NamedTuple):
    """Blends of the row with background rows, and how their predictions combine."""

    is_own: BoolArray  # (blends, columns): which cells are the row's
    donors: IntArray  # (blends,): which background row gives the others
    coefficients: Any  # sparse, (blends, columns)


def explain(
    model: FittedModel, table: FloatArray, background: FloatArray, n_jobs: int | None
) -> Explanation:
    background = background[some_rows(len(background), _MOST_BACKGROUND_ROWS)]
    used, n_donors = np.flatnonzero(model.schema.is_used), len(background)
    is_exact = (
        len(used) <= _ALWAYS_EXACT_COLUMNS or n_donors << len(used) <= _MOST_EXACT_PREDICTIONS
    )
    plan = (_every_set if is_exact else _sampled_orders)(len(used), n_donors)

    def contributions(row: FloatArray) -> FloatArray:
        total: Any = 0.0
        for part in chunks(len(plan.donors), _CHUNK_ROWS):
            blends = background[plan.donors[part]]
            blends[:, used] = np.where(plan.is_own[part], row[used], blends[:, used])
            worths = mean_and_draws(model, blends)
            total = total + worths.reshape(-1, len(blends)) @ plan.coefficients[part]
        result = np.zeros((len(worths), len(row), worths.shape[1]))
        result[:, used] = total.reshape(*worths.shape[:2], len(used)).swapaxes(1, 2)
        return result

    with single_threaded_blas():
        shares = Parallel(n_jobs, require="sharedmem")(map(delayed(contributions), table))
    base = model.predictions(background).mean(axis=1)
    return Explanation(model, table, np.stack(shares, axis=1), base, is_exact)


def mean_and_draws(model: FittedModel, table: FloatArray) -> FloatArray:
    """The prediction and then some plausible functions, of shape (1 + functions, outputs, rows)."""
    if not isinstance(model.posterior, SampledPosterior):
        draws = model.functions(table, _N_FUNCTIONS)
        return np.concatenate([model.predictions(table)[None], draws])
    # Sampled networks are such functions already, and the prediction is their mean.
    draws = model.in_units(model.likelihood.expectations(model.predictor.central_outputs(table)))
    return np.concatenate([draws.mean(axis=0, keepdims=True), draws])


def _every_set(n_columns: int, n_donors: int) -> _Plan:
    """Of d columns, k given ones come just before another in k! (d - k - 1)! of the d! orders."""
    is_own = (np.arange(2**n_columns)[:, None] >> np.arange(n_columns) & 1).astype(bool)
    n_before = is_own.sum(axis=1, keepdims=True) - is_own
    weights = np.where(is_own, 1, -1) * special.beta(n_before + 1, n_columns - n_before) / n_donors
    return _Plan(
        np.tile(is_own, (n_donors, 1)),
        np.arange(n_donors).repeat(len(is_own)),
        sparse.csr_array(np.tile(weights, (n_donors, 1))),
    )


def _sampled_orders(n_columns: int, n_donors: int) -> _Plan:
    """Walk from each background row to the row, a column at a time, in random orders.

    The steps of a walk add up to the whole difference. Each order is also walked in reverse, which
    makes the result exact for interactions of two columns.
    """
    donors = np.tile(np.arange(n_donors), -(-_FEWEST_ORDERS // n_donors))
    places = np.random.default_rng(0).random((len(donors), n_columns)).argsort(axis=1)
    places = np.concatenate([places, n_columns - 1 - places])
    is_own = places[:, None] < np.arange(n_columns + 1)[:, None]
    before = (np.arange(len(places))[:, None] * (n_columns + 1) + places).ravel()
    cells = np.r_[before + 1, before], np.tile(np.arange(n_columns), 2 * len(places))
    signs = np.repeat([1, -1], len(before)) / len(places)
    return _Plan(
        is_own.reshape(-1, n_columns),
        np.tile(donors, 2).repeat(n_columns + 1),
        sparse.csr_array((signs, cells)),
    )
