"""The Gaussian approximation to the posterior, and the evidence that follows from it."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from credenet._arrays import FloatArray
from credenet._errors import CredenetError, Notice, Phrase
from credenet._model.network import Network

# A unit is active if the data determine this many of its incoming weights.
_LEAST_ACTIVE = 0.5
_TWIN_DISTANCE = 0.1  # as a share of the size of the two units' weights

OVERFLOW = Notice.of(
    "The fit ran out of floating-point range. Bring the rows' weights",
    Phrase(", prior_precision and noise_precision", ""),
    " nearer to 1, or leave them out.",
)


def cholesky(curvature: FloatArray, diagonal: FloatArray) -> FloatArray:
    """The lower triangle L with L Lᵀ = curvature + diag(diagonal).

    Where the data are far sharper than the prior, rounding can make that sum singular. The
    diagonal is then raised by a small share of itself, as little as will do.
    """
    full_diagonal = curvature.diagonal() + diagonal
    for share in (0.0, *np.logspace(-14, 0, 8)):
        matrix = curvature.copy().T  # Symmetric, and now in LAPACK's order.
        np.fill_diagonal(matrix, full_diagonal * (1 + share))
        factor, failure = lapack.dpotrf(matrix, lower=1, overwrite_a=1)
        if not failure:
            return np.asarray(factor)
    raise CredenetError(OVERFLOW)


def cholesky_solve(curvature: FloatArray, diagonal: FloatArray, vector: FloatArray) -> FloatArray:
    return np.asarray(lapack.dpotrs(cholesky(curvature, diagonal), vector, lower=1)[0])


class Laplace(NamedTuple):
    """A Gaussian whose precision A is the data's curvature plus the prior's precision."""

    root: FloatArray  # lower triangular, with rootᵀ root the covariance of the network's weights
    prior_precisions: FloatArray  # one for each weight
    variances: FloatArray  # the diagonal of A⁻¹
    log_volume: float  # -log det(A) / 2

    @classmethod
    def build(cls, curvature: FloatArray, prior_precisions: FloatArray) -> Self:
        root = lapack.dtrtri(cholesky(curvature, prior_precisions), lower=1, overwrite_c=1)[0]
        variances = np.einsum("ij,ij->j", root, root)
        return cls(root, prior_precisions, variances, float(np.log(root.diagonal()).sum()))

    def determined(self) -> FloatArray:
        """How far the data, and not the prior, pin down each weight, from 0 to 1.

        Summed over a group of weights, this is MacKay's gamma.
        """
        return np.asarray(np.clip(1 - self.prior_precisions * self.variances, 0.0, 1.0))

    def log_occam_factor(self, weights: FloatArray) -> float:
        """The log of the prior's density at ``weights`` times the posterior's volume.

        Adding the log likelihood gives the log evidence. The factors of 2π cancel.
        """
        log_prior = 0.5 * np.sum(np.log(self.prior_precisions) - self.prior_precisions * weights**2)
        return float(log_prior + self.log_volume)


def log_equivalent_modes(network: Network, weights: FloatArray, laplace: Laplace) -> float:
    """The log of the number of modes that give the same function as this one.

    A layer's H units can be put in H! orders, and an S-shaped unit can have its sign flipped.
    Swapping units that the prior has switched off, or twins that share one job, leads to no new
    mode. Counting them would flatter wide networks.
    """
    log_flips = math.log(2) if network.activation in ("tanh", "logistic") else 0.0
    depth = len(network.hidden_layer_sizes)
    in_prior_units = network.matrices(weights * np.sqrt(laplace.prior_precisions))
    is_active = [one.sum(axis=1) > _LEAST_ACTIVE for one in network.matrices(laplace.determined())]
    counts = [_count_distinct(in_prior_units[layer][is_active[layer]]) for layer in range(depth)]
    return sum(math.lgamma(count + 1) + count * log_flips for count in counts)


def _count_distinct(units: FloatArray) -> int:
    """Count the rows that are not close to zero, an earlier row or its negative."""
    products = units @ units.T
    squares = products.diagonal()
    sizes = squares[:, None] + squares
    is_twin = sizes - 2 * np.abs(products) < _TWIN_DISTANCE**2 * sizes
    return int(np.sum(~np.tril(is_twin, -1).any(axis=1) & (squares > _LEAST_ACTIVE / 2)))
