"""A weight counts repeats of its row. These are the weights that cannot be meant that way."""

from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.rows import Rows, merge_repeats
from credenet._errors import Notice
from credenet._problem.related_rows import look_like_counts

_LEAST_MEAN, _MOST_MEAN = 0.25, 5.0
_MOST_FRACTIONAL_MEAN = 1.5  # as inverse probabilities have


def settle_weights(rows: Rows[FloatArray]) -> tuple[Rows[FloatArray], tuple[Notice, ...]]:
    """Scale a survey's weights down to its effective size, and doubt others that are far from 1.

    A table of counts has whole numbers, and lists each cell once. A survey's weights say how many
    people a respondent stands for, and as repeats would make every interval far too narrow.
    """
    weights = rows.weights[rows.is_informative]
    are_whole = np.all(weights == np.rint(weights))
    most = _MOST_MEAN if are_whole else _MOST_FRACTIONAL_MEAN
    if not len(weights) or _LEAST_MEAN <= weights.mean() <= most:
        return rows, ()
    if weights.mean() < _LEAST_MEAN:
        text = (
            f"A weight counts repeats of its row, so these {len(weights):,} rows count as only "
            f"{weights.sum():.3g} and the fit learns little from them. If the weights are "
            "relative, divide them by their mean."
        )
    elif not are_whole and weights.mean() > _MOST_MEAN:
        shares = weights / weights.sum()
        size = 1 / (shares @ shares)  # Kish's
        rows = replace(rows, weights=rows.weights / weights.sum() * size)
        text = (
            "The weights are large and not whole numbers, so they were taken for a survey's, and "
            f"these {len(weights):,} rows count as {size:,.0f}. If they count repeats, round them."
        )
    elif not (
        are_whole
        and len(merge_repeats(rows)) == len(weights)
        and look_like_counts(rows.take(rows.is_informative))
    ):
        text = (
            f"A weight counts repeats of its row, so these {len(weights):,} rows may count as "
            f"{weights.sum():,.0f}. If they are a survey's weights, the intervals can then be far "
            "too narrow: divide the weights by their mean."
        )
    else:
        return rows, ()
    return rows, (Notice.of(text, kind="weights"),)
