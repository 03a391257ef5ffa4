"""Whether a fit's residuals shift along the order of the rows, or along a column of dates.

Rows from before and after a change, fitted as one table, give a model that suits neither. It takes
the change for noise, and so passes every other check.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._data.rows import Rows
from credenet._data.schema import Column
from credenet._errors import Notice, Phrase
from credenet._fitted.model import FittedModel
from credenet._io.names import quote
from credenet._wording import count, rounded

_MOST_ROWS = 1500
_NETWORKS = 16
_FEWEST_ON_A_SIDE = 10
# The largest of all the cuts' t statistics passes this by chance in under one table of a thousand.
_LEAST_T = 5.0
_LEAST_STEP = 0.4  # of the scores' own scatter
# A sorted column turns back less than this share as often as a shuffled one.
_SORTED_TURNS = 0.4


def with_shift_notice(fitted: FittedModel, rows: Rows[FloatArray]) -> FittedModel:
    """``rows`` are the training rows in their given order."""
    rows = rows.take(rows.is_informative)
    rows = rows.take(np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int))
    notice = next(_shifts(fitted, rows), None)
    if notice is None:
        return fitted
    diagnostics = replace(fitted.diagnostics, _notices=(*fitted.notices, notice))
    return replace(fitted, diagnostics=diagnostics)


def find_step(scores: FloatArray, is_cut: np.ndarray) -> tuple[int, float] | None:
    """How many scores come before their clearest step, and its size, unless that may be chance.

    ``is_cut`` says between which neighbours a step may lie. Each cut gets Welch's t statistic,
    shrunk as for an autoregression if neighbours are alike even apart from the step.
    """
    n, before = len(scores), np.arange(1, len(scores))
    is_cut = is_cut & (np.minimum(before, n - before) >= _FEWEST_ON_A_SIDE)
    if not is_cut.any() or not scores.std():
        return None
    scores = (scores - scores.mean()) / scores.std()
    sums, squares = np.cumsum(scores)[:-1], np.cumsum(scores**2)[:-1]
    sizes = np.array([before, n - before])
    means = np.array([sums, -sums]) / sizes
    variances = np.array([squares, n - squares]) / sizes - means**2
    # A few scores may happen to lie close together, as those of a common class do.
    variances = np.maximum(variances, np.sum(sizes * variances, axis=0) / n).clip(1e-12)
    steps = means[1] - means[0]
    t = is_cut * abs(steps) / np.sqrt(np.sum(variances / sizes, axis=0))
    at = int(t.argmax())
    rest = scores - np.repeat(means[:, at], sizes[:, at])
    likeness = np.clip(rest[1:] @ rest[:-1] / max(rest @ rest, 1e-12), 0, 1)
    is_clear = t[at] * np.sqrt((1 - likeness) / (1 + likeness)) > _LEAST_T
    return (at + 1, float(steps[at])) if is_clear and abs(steps[at]) > _LEAST_STEP else None


def is_sorted(values: FloatArray) -> bool:
    """Whether the values mostly go one way. Blocks that are each sorted count too."""
    values = values[~np.isnan(values)]
    _, counts = np.unique(values, return_counts=True)
    if_shuffled = (len(values) - counts @ counts / max(len(values), 1)) / 2
    turns = min(np.sum(np.diff(values) > 0), np.sum(np.diff(values) < 0))
    return bool(if_shuffled >= 3 and turns < _SORTED_TURNS * if_shuffled)


def _shifts(fitted: FittedModel, rows: Rows[FloatArray]) -> Iterator[Notice]:
    columns = enumerate(fitted.schema.columns)
    # A time of day is a fraction of day 0, and is in no order from one day to the next.
    dates = [(c, rows.table[:, i]) for i, c in columns if c.kind == "date"]
    orders: list[tuple[Column | None, FloatArray]]
    orders = [(column, days) for column, days in dates if np.any(abs(days) > 1)]
    # In a table sorted by a target or by its counts, the residuals are bound to follow the rows.
    if not any(map(is_sorted, (*rows.y.T, *rows.table.T, rows.weights))):
        orders.append((None, np.arange(len(rows), dtype=float)))
    if not orders or len(rows) < 2 * _FEWEST_ON_A_SIDE:
        return
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    for words, scores, errors in _scores(fitted.thinned(_NETWORKS), rows):
        for column, places in orders:
            # Related rows count once, and no order of rows that share a date means anything.
            known = ~np.isnan(scores + places)
            moments, means = _by_unit(
                units[known], rows.weights[known], places[known], scores[known]
            )
            order = np.lexsort([np.random.default_rng(0).random(len(means)), moments])
            if (step := find_step(means[order], np.diff(moments[order]) > 0)) is None:
                continue
            if not words[step[1] > 0]:  # Later rows that scatter less are no cause for alarm.
                continue
            start = moments[order][step[0]]
            is_later = places >= start
            if column is None:
                where = f"along the order of the rows: in about the last {is_later.mean():.0%}"
            else:
                where = f"along {quote(column.name)}: from about {column.spell(start)}"
            size = abs(np.nanmean(errors[is_later]) - np.nanmean(errors[~is_later]))
            change = words[step[1] > 0] + (f", by {rounded(size)}" if size > 0 else "")
            yield Notice.of(
                f"The residuals shift {where}, {change}. If the process has moved, this fit to its "
                f"{count(fitted.n_rows, 'row')} suits neither part. Fit the earlier rows and give "
                "the later ones to ",
                Phrase("update", "`credenet update`"),
                ", or add a column that tells them apart.",
                kind="shift",
            )


def _scores(
    fitted: FittedModel, rows: Rows[FloatArray]
) -> Iterator[tuple[tuple[str, str], FloatArray, FloatArray]]:
    """Words for a fall and for a rise, each row's score, and its error in the user's units."""
    nothing = np.zeros(len(rows))
    if fitted.is_classifier:
        proba = fitted.predictions(rows.table)
        for index, label in reversed(list(enumerate(map(quote, fitted.targets.classes)))):
            words = f"class {label} is rarer", f"class {label} is commoner"
            yield words, (rows.y[:, 0] == index) - proba[index], nothing
        return
    # A value's rank within its own forecast means the same under any noise and any censoring.
    belief = fitted.numbers(rows.table, **rows.conditions)
    ranks = np.mean(belief._cdf_interval(rows.y, **rows.limits), axis=0).reshape(rows.y.shape)
    errors = (rows.y - belief.mean.reshape(rows.y.shape)) * (not rows.limits)
    for name, rank, error in zip(map(quote, fitted.targets.names), ranks.T, errors.T, strict=True):
        yield (f"{name} is lower", f"{name} is higher"), rank, error
        yield ("", f"{name} scatters more"), abs(rank - 0.5), nothing


def _by_unit(units: IntArray, weights: FloatArray, *arrays: FloatArray) -> list[FloatArray]:
    numbers = np.unique(units, return_inverse=True)[1]
    return [np.bincount(numbers, weights * one) / np.bincount(numbers, weights) for one in arrays]
