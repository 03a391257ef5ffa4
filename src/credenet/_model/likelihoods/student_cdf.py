"""The CDF of Student's t, fast for many values that share a few degrees of freedom.

Every prediction interval evaluates it several times for each member and row, and SciPy's
incomplete beta function would take most of the time. In terms of the nearly Gaussian depth
``w = sqrt(freedom * log(1 + t² / freedom))``, the tail is ``exp(-w² / 2)`` times a gentle curve.
That curve is interpolated, once for each number of degrees of freedom, from SciPy's values.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from credenet._arrays import Array, FloatArray
from credenet._tracing import is_traced

# Depths from 0 to _DEEPEST map to positions from -1 to 1, more finely at the shallow end.
_DEEPEST, _KNEE = 6.5, 16.0
_STRETCH = 2 * (_DEEPEST + _KNEE) / _DEEPEST
# With this many nodes the relative error of a tail probability is below 1e-9.
_NODES = chebyshev.chebpts2(25)


def student_cdf(freedom: FloatArray, t: Array) -> Array:
    """Like ``scipy.special.stdtr``, for ``freedom`` from 2 up that broadcasts to ``t``."""
    if is_traced(t):  # An export has a rule for SciPy's function.
        return special.stdtr(freedom, t)
    squared_depth = freedom * np.log1p(t * t / freedom)
    depth = np.minimum(np.sqrt(squared_depth), _DEEPEST)
    position = _STRETCH * depth / (depth + _KNEE) - 1

    coefficients = _coefficients(freedom.astype(float).tobytes()).reshape(-1, *freedom.shape)
    tail = coefficients[-1] * position
    for coefficient in coefficients[-2:0:-1]:  # Horner's rule, in place
        tail += coefficient
        tail *= position
    tail += coefficients[0]
    tail *= np.exp(-0.5 * squared_depth)

    cdf = np.where(t > 0, 1 - tail, tail)
    # Beyond the last node the tail is under 1e-10, which matters only when it stands alone.
    far = (depth == _DEEPEST) & (t < 0)
    if far.any():
        cdf[far] = special.stdtr(np.broadcast_to(freedom, t.shape)[far], t[far])
    return cdf


@lru_cache(maxsize=16)
def _coefficients(packed_freedom: bytes) -> FloatArray:
    """The gentle curve's coefficients, (powers, freedoms). Bytes serve as the cache's key."""
    freedom = np.frombuffer(packed_freedom)
    depth = (_KNEE * (_NODES + 1) / (_STRETCH - _NODES - 1))[:, None]
    t = np.sqrt(freedom * np.expm1(depth**2 / freedom))
    curve = special.stdtr(freedom, -t) * np.exp(depth**2 / 2)
    return np.linalg.solve(polynomial.polyvander(_NODES, len(_NODES) - 1), curve)
