"""SciPy's special functions in elementary operations, which the samplers' tails already are."""

import numpy as np

from credenet._arrays import Array
from credenet._model.likelihoods.special import LOG_TWO_PI, stirling_error
from credenet._model.likelihoods.tails import beta_tail, normal_tail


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
    return np.exp(beta_tail(a, b, x / (1 - x), log_density, -1.0).log_probability)
