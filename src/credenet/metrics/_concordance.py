"""How well forecasts put censored values in order."""

from collections.abc import Callable

import numpy as np

from credenet._arrays import FloatArray

# Every pair of rows is looked at.
_MOST_PAIRED_ROWS = 3000


def concordance(
    medians: FloatArray,
    y: FloatArray,
    censored: FloatArray | float = 0.0,
    y_upper: FloatArray | None = None,
    entry: FloatArray | None = None,
) -> Callable[[FloatArray], float]:
    """Harrell's C: of the pairs whose order is known, the share that the forecasts get right.

    It is returned as a function of the rows' weights, which makes resampling cheap.
    """
    low = np.where(censored < 0, -np.inf, y)
    high = np.where(censored > 0, np.inf, y if y_upper is None else y_upper)
    kept = np.lexsort([medians, high, low])[:: -(-len(y) // _MOST_PAIRED_ROWS)]
    medians, low, high = medians[kept], low[kept], high[kept]
    # A censored value lies just beyond its limit, which settles its order with a tie.
    is_range = low < high
    is_less = (high[:, None] < low) | (high[:, None] == low) & (is_range[:, None] | is_range)
    if entry is not None:  # A row that entered later was bound to outlast the other.
        is_less &= high[:, None] > entry[kept]
    known = is_less.astype(np.float32)
    right = known * (1 + np.sign(medians - medians[:, None], dtype=np.float32)) / 2

    def measure(weights: FloatArray) -> float:
        w = weights[kept].astype(np.float32)
        return float(w @ right @ w / (w @ known @ w))

    return measure
