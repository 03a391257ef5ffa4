"""SciPy's special functions in elementary operations, which the samplers' tails already are."""

import numpy as np

from credenet._arrays import Array
from credenet._model.likelihoods.special import LOG_TWO_PI, stirling_error
from credenet._model.likelihoods.tails import beta_tail, normal_tail

_LARGE_SHAPE = 200


def log_ndtr(x: Array) -> Array:
    return normal_tail(-np.clip(x, -1e30, 1e30)).log_probability


def betainc(a: Array, b: Array, x: Array) -> Array:
    x, total = np.clip(x, 1e-300, 1 - 1e-16), a + b
    log_density = (
        a * np.log(x * total / a)
        + b * np.log((1 - x) * total / b)
        + (np.log(a * b / total) - LOG_TWO_PI) / 2
        + (stirling_error(total) - stirling_error(a) - stirling_error(b))
    )
    fraction = beta_tail(a, b, x / (1 - x), log_density, -1.0).log_probability
    # With two large shapes the continued fraction is slow, and Peizer and Pratt's (1968) normal
    # approximation all but exact.
    n, s, t = total - 1, b - 0.5, a - 0.5
    deviance = s * np.log(s / (n * (1 - x))) + t * np.log(t / (n * x))
    lead = (s + 1 / 6 - (n + 1 / 3) * (1 - x)) / (abs(s - n * (1 - x)) + 1e-9)
    score = lead * np.sqrt(2 * abs(deviance) / (1 + 1 / (6 * n)))
    return np.exp(np.where(np.minimum(a, b) > _LARGE_SHAPE, log_ndtr(score), fraction))
