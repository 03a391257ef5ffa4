"""The CDF of Student's t, fast for many values that share a few degrees of freedom.

Every prediction interval evaluates it several times for each member and row, and SciPy's
incomplete beta function would take most of the time. With ``q = 1 + t² / freedom``, the tail is
``q ** (-freedom / 2)`` times a gentle function of ``|t| / sqrt(q)`` and of ``1 / freedom``. A
polynomial in those two is fitted to SciPy's values, and is within 1e-9 of the tail however far out.
"""

import operator
from functools import cache
from itertools import accumulate

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from credenet._arrays import Array, FloatArray, floats

_DEGREE, _KNEE = 12, 4.5
_LEAST_LOG = -700.0  # A smaller tail is about to underflow.


def student_cdf(freedom: FloatArray, t: Array) -> Array:
    """Like ``scipy.special.stdtr``, for ``freedom`` from 2 up that broadcasts to ``t``."""
    factor, position = _factor_and_position(freedom, t)
    heaviness = (4 / freedom - 1).reshape(1, -1)
    ones = np.ones(heaviness.shape)
    powers = np.concatenate([*accumulate([heaviness] * _DEGREE, operator.mul, initial=ones)])
    coefficients = (_coefficients() @ powers).reshape(_DEGREE + 1, *freedom.shape[:-1], -1)
    tail = coefficients[_DEGREE] * position
    for power in reversed(range(1, _DEGREE)):  # Horner's rule, in place
        tail += coefficients[power]
        tail *= position
    tail += coefficients[0]
    tail *= factor
    return np.where(t > 0, 1 - tail, tail)


def _factor_and_position(freedom: FloatArray, t: Array) -> tuple[Array, Array]:
    """What the polynomial is multiplied by, and its first argument, which lies from -1 to 1."""
    excess = t * t / freedom
    nearness = _KNEE / (_KNEE + abs(t) / np.sqrt(1 + excess))
    return nearness * np.exp(-freedom / 2 * np.log1p(excess)), 2 * nearness - 1


@cache
def _coefficients() -> FloatArray:
    """By the powers of the position, and of the tail's heaviness."""
    heaviness, across = np.meshgrid(*[chebyshev.chebpts2(4 * _DEGREE)] * 2)
    freedom = 4 / (heaviness + 1 + 1e-12)
    least = _KNEE / (_KNEE + np.sqrt(-freedom * np.expm1(2 * _LEAST_LOG / freedom)))
    depth = _KNEE / (least + (1 - least) * (across + 1) / 2) - _KNEE
    t = depth / np.sqrt(np.maximum(1 - depth**2 / freedom, 1e-15))
    factor, position = _factor_and_position(freedom, t)
    values = (special.stdtr(freedom, -t) / factor).ravel()
    design = polynomial.polyvander2d(position.ravel(), heaviness.ravel(), [_DEGREE] * 2)
    return floats(np.linalg.lstsq(design, values, rcond=1e-13)[0].reshape(_DEGREE + 1, -1))
