"""Ordered classes, by a cumulative link: the proportional odds model (McCullagh 1980)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._model.likelihoods.classes import ClassLikelihood
from credenet._model.likelihoods.interface import Parameter
from credenet._model.likelihoods.special import sigmoid
from credenet._records import record


@record("likelihood.ordinal")
@dataclass(frozen=True)
class Ordinal(ClassLikelihood):
    """A class is the interval, between two cut points, in which location plus logistic noise falls.

    Outputs: the location, then one constant for each inner class, whose softplus is that class's
    width. The cut points are centred on zero. For an interval from ``a`` to ``b``, the difference
    of CDFs factorises as ``sigmoid(b) sigmoid(-a) (1 - exp(a - b))``, in which nothing cancels,
    and the last factor is the sigmoid of the width's own output.
    """

    order: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.order) < 2 or sorted(self.order) != list(range(len(self.order))):
            raise ValueError("the order does not name each class once")

    @property
    def n_classes(self) -> int:  # type: ignore[override]
        return len(self.order)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        # Classes of equal shares span about six units of a logistic distribution together.
        width = Parameter("scale", varies=False, start=math.log(6 / self.n_classes))
        return Parameter("location", varies=True), *[width] * (self.n_classes - 2)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        rank, lower, upper = self._interval(outputs, targets)
        error = np.where(rank > 0, np.logaddexp(0.0, lower), 0.0)
        error = error + np.where(rank < self.n_classes - 1, np.logaddexp(0.0, -upper), 0.0)
        for inner in range(1, self.n_classes - 1):
            error = error + np.where(rank == inner, np.logaddexp(0.0, -outputs[inner]), 0.0)
        return -error

    def gradient(self, outputs: Array, targets: Array) -> Array:
        rank, lower, upper = self._interval(outputs, targets)
        below = np.where(rank > 0, sigmoid(lower), 0.0)
        above = np.where(rank < self.n_classes - 1, sigmoid(-upper), 0.0)
        slopes = [below - above]
        for inner in range(1, self.n_classes - 1):
            by_upper = np.where(rank >= inner, above, -above)
            by_width = by_upper - np.where(rank > inner, below, -below)
            own = np.where(rank == inner, sigmoid(-outputs[inner]), 0.0)
            slopes.append(0.5 * by_width * sigmoid(outputs[inner]) + own)
        return np.stack(slopes)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        return np.asarray(sum(root**2 for root in self._weighted_scores(outputs)))

    def fisher_roots(self, outputs: FloatArray) -> Iterator[FloatArray]:
        return self._weighted_scores(outputs[:, 0])

    def probabilities(self, outputs: FloatArray) -> FloatArray:
        location, *inner = outputs
        edges = list(accumulate((np.logaddexp(0.0, one) for one in inner), initial=0.0))
        cuts = [edge - edges[-1] / 2 - location for edge in edges]
        between = (
            sigmoid(-lower) * sigmoid(upper) * sigmoid(width)
            for (lower, upper), width in zip(pairwise(cuts), inner, strict=True)
        )
        by_rank = [sigmoid(cuts[0]), *between, sigmoid(-cuts[-1])]
        return np.stack([by_rank[rank] for rank in np.argsort(self.order)])

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """The location and the widths shrink alike."""
        lengths = np.concatenate([outputs[:1], np.logaddexp(0.0, outputs[1:])])
        location, *widths = super().widened(lengths, variance)
        inner = (one + np.log(np.maximum(-np.expm1(-one), 1e-30)) for one in widths)
        return np.stack([location, *inner])

    def _weighted_scores(self, outputs: FloatArray) -> Iterator[FloatArray]:
        """Each class's gradient times the root of its probability."""
        for index, probability in enumerate(self.probabilities(outputs)):
            yield np.sqrt(probability) * self.gradient(outputs, np.full(1, index))

    def _interval(self, outputs: Array, targets: Array) -> tuple[Array, Array, Array]:
        """The class's rank, and its lower and upper cut points less the location."""
        rank = sum(np.where(targets == index, float(r), 0.0) for r, index in enumerate(self.order))
        lower = upper = -outputs[0]
        for inner in range(1, self.n_classes - 1):
            half = 0.5 * np.logaddexp(0.0, outputs[inner])
            lower = lower + np.where(rank > inner, half, -half)
            upper = upper + np.where(rank >= inner, half, -half)
        return rank, lower, upper
