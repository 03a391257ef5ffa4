"""The length scales of a smooth Gaussian process, from its evidence (MacKay 1998)."""

import numpy as np
from scipy import linalg, optimize

from credenet._arrays import FloatArray, IntArray
from credenet._inference.conjugate.regression import Cases

# The means and standard deviations of the priors on the logarithms, for standardised inputs.
# Only the most probable lengths are used. Under a vaguer prior a few rows would rule columns out,
# and a search for the best run would then send those columns to their ends.
_LENGTH, _STRENGTH = (-0.3, 1.0), (6.0, 5.0)
_MOST_LOG_STRENGTH = 17.0
_MOST_EVALUATIONS = 30
_GAUSSIAN_TOLL = 2.0  # nats. Where that kernel is wrong, it is far too sure between the rows.


def log_evidence(
    logs: FloatArray, inputs: FloatArray, columns: IntArray, cases: Cases, is_matern: bool
) -> tuple[float, FloatArray]:
    """That of a Matérn 5/2 or a Gaussian kernel, up to a constant, and its gradient in ``logs``.

    Those are the logarithms of each column's length scale, and lastly of the signal's variance
    over the noise's. ``columns`` says which column each input belongs to.
    """
    scaled = inputs * np.exp(-logs[columns, None])
    norms = np.sum(scaled**2, axis=0)
    squared = np.maximum(norms + norms[:, None] - 2 * scaled.T @ scaled, 0.0)
    if is_matern:
        r = np.sqrt(5 * squared)
        decay = np.exp(logs[-1] - np.minimum(r, 100.0))
        signal, by_distance = (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay
    else:
        signal = by_distance = np.exp(logs[-1] - np.minimum(squared / 2, 100.0))
    root = np.linalg.cholesky(cases.whiten(cases.whiten(signal).T) + np.eye(len(signal)))
    inverse = linalg.cho_solve((root, True), np.eye(len(root)), check_finite=False)

    responses = cases.whiten(cases.responses)
    pulls = responses @ inverse
    squares = np.sum(pulls * responses, axis=1).clip(1e-12)
    volume = np.log(root.diagonal()).sum()
    value = -len(responses) * volume - cases.n_free / 2 * np.log(squares).sum()

    whitening = cases.whiten(np.eye(len(root)))
    slopes = ((pulls.T * cases.n_free / squares) @ pulls - len(responses) * inverse) / 2
    slopes = whitening @ slopes @ whitening.T  # in each element of the signal's covariance
    pairs = -slopes * by_distance
    by_input = 2 * np.sum(scaled * (scaled @ pairs - scaled * pairs.sum(axis=0)), axis=1)
    return float(value), np.append(np.bincount(columns, by_input), np.sum(slopes * signal))


def learn_kernel(
    inputs: FloatArray, columns: IntArray, cases: Cases
) -> tuple[FloatArray, bool, float]:
    """The most probable: 1 / each input's length scale, whether it is Matérn's, its strength."""
    n_columns = columns.max() + 1
    # The distance between two rows grows as the root of the number of columns.
    length = _LENGTH[0] + np.log(n_columns) / 2, _LENGTH[1]
    means, stds = np.array([*[length] * n_columns, _STRENGTH]).T

    def objective(standard: FloatArray, is_matern: bool) -> tuple[float, FloatArray]:
        value, gradient = log_evidence(means + stds * standard, inputs, columns, cases, is_matern)
        return float(standard @ standard / 2 - value), standard - stds * gradient

    bounds = [(-4, 4)] * n_columns + [(-4, (_MOST_LOG_STRENGTH - means[-1]) / stds[-1])]
    options = {"maxfun": _MOST_EVALUATIONS, "ftol": 1e-4}
    gaussian, matern = (
        optimize.minimize(objective, 0 * means, (kind,), jac=True, bounds=bounds, options=options)
        for kind in (False, True)
    )
    is_matern = bool(matern.fun < gaussian.fun + _GAUSSIAN_TOLL)
    logs = means + stds * (matern if is_matern else gaussian).x
    return np.exp(-logs[columns]), is_matern, float(np.exp(logs[-1]))
