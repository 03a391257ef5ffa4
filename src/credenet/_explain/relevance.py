"""How much each column matters, how sure that is, and which pairs of columns act together.

With x' for a row in which a column has taken another row's value, a column's effect is the mean of
``(f(x) - f(x'))²``. A pair's is the mean square of the mixed difference ``f(x) - f(x'ᵢ) - f(x'ⱼ) +
f(x'ᵢⱼ)``, which is zero if the two only add (Liu and Owen 2006).
"""

from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._explain.shapley import mean_and_draws
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._wording import text_table

_FEWEST_ROWS, _MOST_ROWS = 64, 500
_ROW_PASSES = 10_000
_MOST_NETWORKS = 96
_MOST_PAIRED_COLUMNS = 10


class Relevance:
    """Each column's share of the effect on the predictions for some rows. It prints as a table.

    Attributes
    ----------
    values : dict
        The shares by column, which sum to 1.
    by_output : dict
        For each target or class, such shares of the effect on it alone.
    interactions : dict
        By pair of the ten leading columns, strongest first: the variance that the two make
        together beyond their separate effects, as a share of the predictions' variance.
        Probabilities are compared as log odds, in which separate causes add.
    """

    def __init__(self, model: FittedModel, table: FloatArray) -> None:
        n_rows = np.clip(_ROW_PASSES // max(model.schema.n_used, 1), _FEWEST_ROWS, _MOST_ROWS)
        self._model = model.within_follow_up().thinned(_MOST_NETWORKS)
        self._rows = table[np.random.default_rng(0).permutation(len(table))[:n_rows]]

    def __repr__(self) -> str:
        bounds = self.interval()
        rows = [
            [name, f"{share:.1%}", "{:.1%} to {:.1%}".format(*bounds[name])]
            for name, share in sorted(self.values.items(), key=lambda item: -item[1])
        ]
        return "\n".join(text_table([["column", "share", "90% interval"], *rows], "<>>"))

    @property
    def values(self) -> dict[str, float]:
        return self._named(_shares(self._effects[0].sum(axis=0)))

    @property
    def by_output(self) -> dict[Any, dict[str, float]]:
        shares = map(self._named, _shares(self._effects[0]))
        return dict(zip(self._model.output_names, shares, strict=True))

    def interval(self, level: float = 0.9) -> dict[str, tuple[float, float]]:
        """Central credible bounds on each share, from those of functions from the posterior."""
        shares = _shares(self._effects.sum(axis=1))
        lower, upper = np.quantile(shares[1:], interval_levels(level), axis=0)
        # Effects of opposite signs cancel in the prediction, but not within one function.
        return self._named(np.c_[np.minimum(lower, shares[0]), np.maximum(upper, shares[0])])

    @cached_property
    @single_threaded_blas()
    def interactions(self) -> dict[tuple[str, str], float]:
        model, names = self._model, self._model.schema.names
        ranked = np.argsort(-model.relevance, kind="stable")
        leading = ranked[model.schema.is_used[ranked]][:_MOST_PAIRED_COLUMNS].tolist()

        def predict(*columns: int) -> FloatArray:
            predictions = model.predictions(self._swapped(*columns))
            if not model.is_classifier:
                return np.asarray(predictions / self._scale)
            return np.asarray(np.log(predictions) - np.log(predictions).mean(axis=0))

        plain, alone = predict(), {column: predict(column) for column in leading}
        variance = plain.var(axis=1).sum() or 1.0
        shares = {}
        for i, j in combinations(leading, 2):
            mixed = plain - alone[i] - alone[j] + predict(i, j)
            shares[names[i], names[j]] = float(np.mean(mixed**2, axis=1).sum() / 4 / variance)
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    @cached_property
    @single_threaded_blas()
    def _effects(self) -> FloatArray:
        """Of shape (1 + functions, outputs, columns), with the prediction's own first."""
        plain = mean_and_draws(self._model, self._rows)
        effects = np.zeros((*plain.shape[:2], self._rows.shape[1]))
        for column in np.flatnonzero(self._model.schema.is_used):
            changes = mean_and_draws(self._model, self._swapped(int(column))) - plain
            effects[..., column] = np.mean((changes / self._scale) ** 2, axis=-1)
        return effects

    @property
    def _scale(self) -> FloatArray:
        return np.ones(1) if self._model.scaling is None else self._model.scaling.scale[:, None]

    def _swapped(self, *columns: int) -> FloatArray:
        rows = self._rows.copy()
        rows[:, columns] = np.roll(rows[:, columns], 1, axis=0)
        return rows

    def _named(self, values: FloatArray) -> dict[str, Any]:
        plain = values.tolist() if values.ndim == 1 else map(tuple, values.tolist())
        return dict(zip(self._model.schema.names, plain, strict=True))


def _shares(effects: FloatArray) -> FloatArray:
    return np.asarray(effects / effects.sum(axis=-1, keepdims=True).clip(1e-300))
