"""Bayesian linear regression, solved among the weights or among the rows, whichever are fewer.

    weights  ~ Normal(0, strength * noise variance)
    response ~ Normal(weights @ features, noise variance)

Features and responses are centred, and have shape (features or responses, rows). Scaling a feature
gives it a prior of its own, and scaling a row gives it a weight.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from credenet._arrays import BoolArray, FloatArray, in_opposite_pairs

N_LEFT_OUT = 1000  # rows, which are enough to judge by
# With more cases, rounding in the sums of their products would outweigh the prior.
_MOST_SINGLE_PRECISION_CASES = 12_000


class Regression:
    """The posterior of the weights, for any number of responses."""

    def __init__(
        self, features: FloatArray, strength: float, gram: FloatArray | None = None
    ) -> None:
        self.features, self.strength = features, strength
        self.is_dual = features.shape[1] <= len(features)
        if gram is None:
            gram = features.T @ features if self.is_dual else features @ features.T
        self.gram, ridged = gram, gram.copy()
        ridged.flat[:: len(gram) + 1] += 1 / strength
        self.root = linalg.cholesky(ridged.T, lower=True, overwrite_a=True, check_finite=False)

    def at(self, strength: float) -> "Regression":
        """The same under a prior of another strength."""
        return self if strength == self.strength else Regression(self.features, strength, self.gram)

    def mean(self, responses: FloatArray) -> FloatArray:
        """The weights' posterior mean, (responses, features)."""
        responses = responses.astype(self.features.dtype)
        if self.is_dual:
            return np.asarray(self._solve(responses) @ self.features.T)
        return self._solve(responses @ self.features.T)

    def squares(self, responses: FloatArray) -> FloatArray:
        """Each response's squared length under the prior, (responses, 1), for unit noise.

        Divided by the number of cases, that is the noise variance with the greatest evidence.
        """
        residuals = responses - self.mean(responses) @ self.features
        return np.asarray(np.sum(responses * residuals, axis=1, keepdims=True).clip(1e-12))

    def log_evidence(self, responses: FloatArray, n_cases: float) -> float:
        """Up to a constant, with each response's noise variance integrated out."""
        volume = np.log(self.root.diagonal() * self.strength**0.5).sum()
        return float(-len(responses) * volume - n_cases / 2 * np.log(self.squares(responses)).sum())

    def deviations(self, rng: np.random.Generator, n_draws: int) -> FloatArray:
        """Draws of the weights less their mean, (draws, features), for unit noise.

        This is Matheron's rule: a draw from the prior, corrected for what it makes of the rows.
        """
        n_features, n_rows = self.features.shape
        normals = rng.standard_normal((n_draws, n_features), self.features.dtype)
        weights = normals * float(self.strength) ** 0.5
        made_up = weights @ self.features + rng.standard_normal((n_draws, n_rows))
        return np.asarray(weights - self.mean(made_up))

    def leverages(self, n_rows: int) -> FloatArray:
        """How far the fitted value of each of the first rows follows that row's own response."""
        probes = self.features[:, :n_rows]
        if self.is_dual:
            probes = np.eye(len(self.root), probes.shape[1], dtype=probes.dtype)
        solved = linalg.solve_triangular(self.root, probes, lower=True, check_finite=False)
        squares = np.sum(solved**2, axis=0, dtype=float)
        return np.asarray(1 - squares / self.strength if self.is_dual else squares)

    def _solve(self, vectors: FloatArray) -> FloatArray:
        return np.asarray(linalg.cho_solve((self.root, True), vectors.T, check_finite=False).T)


class Cases(NamedTuple):
    """Rows in random order. Each stands for ``repeats`` cases, which share its ``weights``."""

    responses: FloatArray
    weights: FloatArray
    repeats: FloatArray

    @property
    def n_free(self) -> float:
        """The number of cases, less the one that goes to the intercept."""
        return max(float(self.repeats.sum()) - 1, 1.0)

    def take(self, rows: slice | BoolArray) -> "Cases":
        return Cases(*(array[..., rows] for array in self))

    def center(self, values: FloatArray) -> FloatArray:
        return np.asarray(values @ (self.weights / self.weights.sum()).astype(values.dtype))

    def whiten(self, values: FloatArray) -> FloatArray:
        """Centre features or responses, and scale each row so that its noise is that of a case."""
        if self.repeats.sum() > max(_MOST_SINGLE_PRECISION_CASES, len(self.repeats)):
            values = values.astype(float)
        whitened = values - self.center(values)[:, None]
        whitened *= np.sqrt(self._precisions).astype(values.dtype)
        return whitened

    def left_out(self, regression: Regression, n_rows: int) -> tuple[FloatArray, FloatArray]:
        """For a case of each of the first rows, the mean and variance of the function without it.

        A residual grows by 1 / (1 - leverage) when its case is left out. Both have shape
        (responses, first rows).
        """
        responses, precisions = self.whiten(self.responses), self._precisions[:n_rows]
        residuals = responses - regression.mean(responses) @ regression.features
        leverages = regression.leverages(n_rows) + precisions / self.repeats.sum()
        rests = (1 - leverages / self.repeats[:n_rows]).clip(1e-9, 1)
        means = self.responses[:, :n_rows] - residuals[:, :n_rows] / np.sqrt(precisions) / rests
        noise = regression.squares(responses) / self.n_free
        return means, noise * leverages.clip(0) / precisions / rests

    def best(self, regression: Regression, strengths: Sequence[float]) -> tuple[float, Regression]:
        """The least squared error by leave-one-out as the strength rises, and which has it."""
        first, least = self.take(slice(N_LEFT_OUT)), np.inf
        for candidate in map(regression.at, strengths):
            misses = self.left_out(candidate, N_LEFT_OUT)[0] - first.responses
            if (error := float(np.sum(first.weights * misses**2))) > least:
                break
            least, regression = error, candidate
        return least, regression

    @property
    def _precisions(self) -> FloatArray:
        return np.asarray(self.weights * self.repeats.sum() / self.weights.sum())


class Solution(NamedTuple):
    """Draws of the weights, which are ``mixing @ basis``, and the first rows' `Cases.left_out`."""

    basis: FloatArray  # (directions, features)
    mixing: FloatArray  # (draws, responses, directions)
    means: FloatArray
    variances: FloatArray


# The doubt of every response is drawn from within the span of this many draws.
_N_DIRECTIONS = 32


def solve(rng: np.random.Generator, regression: Regression, cases: Cases, n_draws: int) -> Solution:
    """Draws from a Gaussian posterior, in opposite pairs so that their mean is exact."""
    responses = cases.whiten(cases.responses)
    n_responses, n_pairs = len(responses), (n_draws + 1) // 2
    normals = rng.normal(size=(n_pairs, n_responses, _N_DIRECTIONS)) / _N_DIRECTIONS**0.5
    normals *= np.sqrt(regression.squares(responses) / cases.n_free)
    normals = in_opposite_pairs(normals)[:n_draws]
    means = np.broadcast_to(np.eye(n_responses), (n_draws, n_responses, n_responses))
    return Solution(
        np.vstack([regression.mean(responses), regression.deviations(rng, _N_DIRECTIONS)]),
        np.concatenate([means, normals], axis=2),
        *cases.left_out(regression, N_LEFT_OUT),
    )
