"""Special functions from elementary operations, in forms that stay accurate in single precision."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np

from credenet._arrays import Array

LOG_TWO_PI = math.log(2 * math.pi)

# For arguments from this one up, the two asymptotic series are good to about 1e-11.
_SHIFT = 6
_STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
_DIGAMMA_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132)


def capped_exp(x: Array) -> Array:
    """The exponential, held constant where it would come close to overflowing float32."""
    return np.exp(np.minimum(x, 64.0))


def sigmoid(x: Array) -> Array:
    return 1 / (1 + capped_exp(-x))


def log_sum_exp(x: Array) -> Array:
    """``log(sum(exp(x)))`` over the first axis."""
    largest = np.max(x, axis=0)
    return largest + np.log(np.sum(np.exp(x - largest), axis=0))


def softmax(x: Array) -> Array:
    """``exp(x)``, normalised over the first axis."""
    powers = np.exp(x - np.max(x, axis=0))
    return powers / np.sum(powers, axis=0)


def log_below_tangent(ratio: Array, excess: Array) -> Array:
    """``log(ratio) - excess``, where the caller has formed ``excess = ratio - 1`` accurately."""
    small = np.clip(excess, -0.1, 0.1)
    u = small / (2 + small)  # log(ratio) = 2 atanh(u)
    square = u * u
    higher_terms = 2 * square * polynomial(square, (1 / 3, 1 / 5, 1 / 7, 1 / 9))
    return np.where(np.abs(excess) < 0.1, u * (higher_terms - small), np.log(ratio) - excess)


def stirling_error(x: Array) -> Array:
    """What ``log Γ(x)`` adds to ``(x - 1/2) log x - x + log(2π) / 2``.

    Differences of log-gamma functions lose all their digits for large arguments. Written with
    this remainder, the large terms can be cancelled on paper. It is Stirling's series at a
    larger argument, brought back by ``Γ(x + 1) = x Γ(x)``.
    """
    inverse, shifted = 1 / x, 1 / (x + _SHIFT)
    series = shifted * polynomial(shifted * shifted, _STIRLING_SERIES)
    product = math.prod(1 + step * inverse for step in range(1, _SHIFT))
    return series + (x + (_SHIFT - 0.5)) * np.log1p(_SHIFT * inverse) - _SHIFT - np.log(product)


def digamma_minus_log(x: Array) -> Array:
    """``ψ(x) - log x``, which is to the digamma function what `stirling_error` is to log Γ."""
    shifted = 1 / (x + _SHIFT)
    square = shifted * shifted
    series = -shifted / 2 - square * polynomial(square, _DIGAMMA_SERIES)
    return series + np.log1p(_SHIFT / x) - sum(1 / (x + step) for step in range(_SHIFT))


def polynomial(x: Array, coefficients: Iterable[float]) -> Array:
    """Horner's rule. Plain floats as coefficients leave the precision of ``x`` as it is."""
    return reduce(lambda value, term: value * x + term, reversed([*coefficients]))
