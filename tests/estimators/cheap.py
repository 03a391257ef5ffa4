"""Small tables, and settings that fit them in a fraction of a second."""

import numpy as np
from scipy import stats

LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}
EVIDENCE = {"method": "evidence", "hidden_layer_sizes": (3,), "effort": 0.1, "n_jobs": 1}
# Very short chains find a gentle curve more surely with a few tanh units than with the default.
SAMPLER = {
    "method": "hmc",
    "hidden_layer_sizes": (4,),
    "activation": "tanh",
    "effort": 0.05,
    "n_jobs": 1,
}

NOISE = 0.2


def curve(X):
    return np.sin(X[:, 0]) + 0.5 * X[:, 1]


def make_curve(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, 2))
    return X, curve(X) + NOISE * rng.normal(size=n_rows)


def even_levels(rng, n_columns, n_rows):
    """Like independent uniform columns, (columns, rows), but with no clumps or chance trends."""
    points = rng.permutation(stats.qmc.Halton(n_columns, rng=rng).random(n_rows))
    return (stats.rankdata(points.T, axis=1) - 0.5) / n_rows


def rms(values):
    return np.sqrt(np.mean(np.square(values), axis=0))
