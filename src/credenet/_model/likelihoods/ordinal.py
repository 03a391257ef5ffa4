"""Ordered classes, by a cumulative link: the proportional odds model (McCullagh 1980)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from credenet._arrays import Array, FloatArray, Namespace
from credenet._model.likelihoods.interface import ClassLikelihood, Parameter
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

    def log_density(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        rank, lower, upper = self._interval(xp, outputs, targets)
        error = xp.where(rank > 0, xp.logaddexp(0.0, lower), 0.0)
        error = error + xp.where(rank < self.n_classes - 1, xp.logaddexp(0.0, -upper), 0.0)
        for inner in range(1, self.n_classes - 1):
            error = error + xp.where(rank == inner, xp.logaddexp(0.0, -outputs[inner]), 0.0)
        return -error

    def gradient(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        rank, lower, upper = self._interval(xp, outputs, targets)
        below = xp.where(rank > 0, sigmoid(xp, lower), 0.0)
        above = xp.where(rank < self.n_classes - 1, sigmoid(xp, -upper), 0.0)
        slopes = [below - above]
        for inner in range(1, self.n_classes - 1):
            by_upper = xp.where(rank >= inner, above, -above)
            by_width = by_upper - xp.where(rank > inner, below, -below)
            own = xp.where(rank == inner, sigmoid(xp, -outputs[inner]), 0.0)
            slopes.append(0.5 * by_width * sigmoid(xp, outputs[inner]) + own)
        return xp.stack(slopes)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        return np.asarray(sum(root**2 for root in self._weighted_scores(outputs)))

    def fisher_roots(self, outputs: FloatArray) -> Iterator[FloatArray]:
        return self._weighted_scores(outputs[:, 0])

    def probabilities(self, outputs: FloatArray) -> FloatArray:
        location, *inner = outputs
        edges = list(accumulate((np.logaddexp(0.0, one) for one in inner), initial=0.0))
        cuts = [edge - edges[-1] / 2 - location for edge in edges]
        between = (
            sigmoid(np, -lower) * sigmoid(np, upper) * sigmoid(np, width)
            for (lower, upper), width in zip(pairwise(cuts), inner, strict=True)
        )
        by_rank = [sigmoid(np, cuts[0]), *between, sigmoid(np, -cuts[-1])]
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
            yield np.sqrt(probability) * self.gradient(np, outputs, np.full(1, index))

    def _interval(
        self, xp: Namespace, outputs: Array, targets: Array
    ) -> tuple[Array, Array, Array]:
        """The class's rank, and its lower and upper cut points less the location."""
        rank = sum(xp.where(targets == index, float(r), 0.0) for r, index in enumerate(self.order))
        lower = upper = -outputs[0]
        for inner in range(1, self.n_classes - 1):
            half = 0.5 * xp.logaddexp(0.0, outputs[inner])
            lower = lower + xp.where(rank > inner, half, -half)
            upper = upper + xp.where(rank >= inner, half, -half)
        return rank, lower, upper
