"""What lets an export record the code that predicts, so that nothing is written twice.

An export runs that code on stand-ins for arrays, `credenet._export.graph.Node`, which hold no
values. So on the way from a table to a mean, a spread, a tail or a quantile:

- Rows stay on the last axis. Only a table, on its way in, and a result, on its way out, have them
  on the last but one, and those take nothing but indexing and elementwise arithmetic.
- Results are joined, never assigned into an array, and nothing calls ``np.asarray``.
- No branch depends on a value. ``mask.any()`` may guard a shortcut: it is true for a stand-in. Work
  that only some rows need, or that takes each row its own number of rounds, is for `repeat_by_row`.
- A gap is found by ``np.isnan`` of the column itself, as runtimes differ on how NaN spreads.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from credenet._arrays import Array

Round = Callable[..., Sequence[Array]]


def is_traced(array: Any) -> bool:
    """Whether this is an export's stand-in, which cannot enter compiled code."""
    return hasattr(array, "is_stand_in")


def repeat_by_row(
    step: Round, is_needed: Array, state: Sequence[Array], given: Sequence[Any] = (), most: int = 1
) -> list[Array]:
    """Repeat ``is_needed, *state = step(*given, *state)`` where it is needed, up to ``most`` times.

    Everything has rows on its last axis. A row drops out once none of its elements is needed, so
    it costs no more, and gets no other answer, for the rows that it came with.
    """
    if is_traced(is_needed):
        return list(is_needed.repeat_by_row(step, state, given, most))
    if not is_needed.any():
        return list(state)
    results = [np.array(part, dtype=float) for part in state]
    rows = np.arange(is_needed.shape[-1])
    for _ in range(most):
        if not (going := is_needed.reshape(-1, len(rows)).any(axis=0)).all():
            rows, is_needed = rows[going], is_needed[..., going]
            state, given = ([part[..., going] for part in parts] for parts in (state, given))
        again, *new = step(*given, *state)
        state = [np.where(is_needed, *pair) for pair in zip(new, state, strict=True)]
        is_needed = is_needed & again
        for result, part in zip(results, state, strict=True):
            result[..., rows] = part
        if not is_needed.any():
            break
    return results
