"""Logarithms of tail probabilities, which are the likelihoods of censored values.

A difference of CDFs such as ``1 - F(y)`` is zero in single precision from five standard deviations
on. So the smaller tail is always computed as the density times a moderate ratio, and the larger
one as its complement. The same ratio gives the gradient. Only elementary operations are used, in
loops of fixed length, so that the samplers can compile these functions.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._model.likelihoods.special import LOG_TWO_PI, polynomial

_DEPTH = 11  # pairs of terms in the continued fraction
# That is too few near the centre of a beta distribution with two large shapes, which is all but
# normal there. Between them, the two ways give a log tail to within 1e-4.
_LARGE_SHAPE, _CENTRAL_SCORE = 40.0, 2.0
_RELATIVE_STEP = 0.01


class Tail(NamedTuple):
    """A log probability and its derivative, in whatever the function that returns it names."""

    log_probability: Array
    slope: Array


def _mills_curve(position: FloatArray) -> FloatArray:
    """``log(R(z) / t)`` for Mills' ratio R, with ``t = 1 / (1 + z / 3) = (position + 1) / 2``."""
    t = (position + 1) / 2
    return np.asarray(np.log(math.sqrt(math.pi / 2) * special.erfcx(3 * (1 / t - 1) / 2**0.5) / t))


# The curve is so gentle that this polynomial is within 1e-8 of it for every z from zero up.
_MILLS = tuple(
    np.real(Chebyshev.interpolate(_mills_curve, 12).convert(kind=Polynomial).coef).tolist()
)


def normal_tail(z: Array) -> Tail:
    """``log P(Z > z)`` for a standard normal ``Z``, and its derivative in ``-z``."""
    t = 1 / (1 + np.abs(z) / 3)
    log_ratio = np.log(t) + polynomial(2 * t - 1, _MILLS)
    return _from_smaller_tail(z > 0, -0.5 * (z * z + LOG_TWO_PI), log_ratio)


def gaussian_tail(residual: Array, variance: Array, side: Array) -> tuple[Array, Array, Array]:
    """The log probability beyond ``residual``, and its slopes in the mean and in the log std."""
    std = np.sqrt(variance)
    z = side * residual / std
    log_probability, slope = normal_tail(z)
    return log_probability, side * slope / std, slope * z


def beta_tail(a: Array, b: Array, odds: Array, log_density: Array, side: Array) -> Tail:
    """The log probability that the odds of a Beta(a, b) variable lie beyond ``odds``.

    ``log_density`` is that of the log odds, ``a log x + b log(1 - x) - log B(a, b)``, which the
    caller can form without cancellation. The slope is in ``-side * log(odds)``.
    """
    is_low = odds * (b + 1) < a + 1
    a, b, odds = np.where(is_low, a, b), np.where(is_low, b, a), np.where(is_low, odds, 1 / odds)
    # Gauss's continued fraction for 2F1(1 - b, 1; a + 1; -odds), from its last term to its first.
    fraction = 1.0
    for m in reversed(range(_DEPTH)):
        shared = odds / (a + (2 * m + 1))
        fraction = 1 + shared * (m + 1) * ((a + b + m) / (a + (2 * m + 2))) / fraction
        fraction = 1 - shared * (b - (m + 1)) * ((a + m) / (a + 2 * m)) / fraction
    log_ratio = np.log((1 + odds) / (a * np.maximum(fraction, 1e-20)))
    score = np.clip(_normal_score(a, b, odds), -_CENTRAL_SCORE, _CENTRAL_SCORE)
    is_central = (np.minimum(a, b) > _LARGE_SHAPE) & (score > -_CENTRAL_SCORE)
    log_ratio = np.where(is_central, normal_tail(-score).log_probability - log_density, log_ratio)
    return _from_smaller_tail(np.where(is_low, -side, side) > 0, log_density, log_ratio)


def _normal_score(a: Array, b: Array, odds: Array) -> Array:
    """The z with about the same CDF as a Beta(a, b) variable has there (Peizer and Pratt 1968).

    Their deviance over the squared excess is 0 / 0 at the centre, so it is a series here.
    """
    x, s, t = odds / (1 + odds), np.maximum(b, 1.0) - 0.5, np.maximum(a, 1.0) - 0.5
    excess = (s * odds - t) / (1 + odds)  # (s + t) x - t, which would lose its digits
    series = [2 / (power + 2) for power in range(9)]
    precision = sum(
        polynomial(np.clip(change / size, -0.5, 0.5), series) / size
        for change, size in ((excess, s), (-excess, t))
    )
    lean = (x - 0.5) / 3 + 0.02 * (x / b - (1 - x) / a + (x - 0.5) / (a + b))
    return (excess + lean) * np.sqrt(precision / (1 + 1 / (6 * (s + t))))


def slope_in_shape(tail_at: Callable[[Array], Tail], shape: Array) -> Array:
    """The derivative of a log tail in a positive ``shape``, by central differences.

    The beta function's has no closed form. A sampler stays exact under a force that is slightly
    off, since it accepts or rejects by the log probability itself.
    """
    up, down = (tail_at(shape * (1 + sign * _RELATIVE_STEP)).log_probability for sign in (1, -1))
    return (up - down) / (2 * _RELATIVE_STEP * shape)


def _from_smaller_tail(is_wanted: Array, log_density: Array, log_ratio: Array) -> Tail:
    """The tail ``density * ratio`` where that ``is_wanted``, and elsewhere its complement."""
    smaller = np.minimum(log_density + log_ratio, -1e-6)
    larger = np.log1p(-np.exp(smaller))
    return Tail(
        np.where(is_wanted, smaller, larger),
        np.exp(np.where(is_wanted, -log_ratio, log_density - larger)),
    )
