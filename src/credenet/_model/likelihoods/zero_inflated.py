"""Counts with more zeros than their scatter accounts for (Lambert 1992)."""

from dataclasses import dataclass

import numpy as np

from credenet._arrays import Array, FloatArray, Namespace
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.count import NO_MEAN, Count, NegativeBinomial
from credenet._model.likelihoods.interface import Parameter
from credenet._model.likelihoods.special import sigmoid
from credenet._model.likelihoods.tails import Tail
from credenet._records import record


@record("likelihood.zero_inflated")
@dataclass(frozen=True)
class ZeroInflated(Count):
    """A share of the rows are zero outright, and the others are a `Count`.

    Outputs: location, the logit of that share, and the count's scale. The location stands for the
    mean of all rows, zeros included (Long and others 2014). So a coefficient means what it does
    for a plain count, and the share only decides how the mean is spread.
    """

    name = "zero_inflated"
    description = "for whole numbers from zero up, with a share of extra zeros"
    parameters = (
        Parameter("location", varies=True),
        Parameter("proportion", varies=True, start=-1.0),
        Parameter("scale", varies=False),
    )

    def log_density(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        count = super().log_density(xp, self._of_count(xp, outputs), targets)
        return _with_zeros(xp, outputs[1], count, targets == 0)[0]

    def gradient(self, xp: Namespace, outputs: Array, targets: Array) -> Array:
        own = xp, self._of_count(xp, outputs), targets
        count = Tail(super().log_density(*own), super().gradient(*own))
        return self._mix(xp, outputs, count, targets == 0).slope

    def log_tail(self, xp: Namespace, outputs: Array, limits: Array, side: Array) -> Tail:
        count = super().log_tail(xp, self._of_count(xp, outputs), limits, side)
        return self._mix(xp, outputs, count, side < 0)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The information if it were known which zeros are extra, which is the greater."""
        share, rest = sigmoid(np, outputs[1]), sigmoid(np, -outputs[1])
        location, scale = rest * super().curvature(self._of_count(np, outputs))
        return np.stack([location, share * rest + (share / self.spread) ** 2 * location, scale])

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        rest = sigmoid(np, -outputs[1])
        mean = np.maximum(self.mean(outputs) / rest, NO_MEAN)
        means = np.stack([mean, 0 * mean + NO_MEAN])
        size, _ = self._size(np, outputs)
        return NegativeBinomial(means, size), np.stack([rest, sigmoid(np, outputs[1])])

    def _of_count(self, xp: Namespace, outputs: Array) -> Array:
        """The outputs for the other rows, whose mean is greater by 1 / (1 - share)."""
        return xp.stack([outputs[0] + xp.logaddexp(0.0, outputs[1]) / self.spread, outputs[2]])

    def _mix(self, xp: Namespace, outputs: Array, count: Tail, holds_zero: Array) -> Tail:
        value, responsibility = _with_zeros(xp, outputs[1], count.log_probability, holds_zero)
        by_location, by_scale = responsibility * count.slope
        share = sigmoid(xp, outputs[1])
        by_logit = 1 - responsibility - share + by_location * share / self.spread
        return Tail(value, xp.stack([by_location, by_logit, by_scale]))


def _with_zeros(
    xp: Namespace, logit: Array, count: Array, holds_zero: Array
) -> tuple[Array, Array]:
    """An event's log probability from that under the count, and the count's responsibility."""
    joint = xp.where(holds_zero, xp.logaddexp(logit, count), count)
    return joint - xp.logaddexp(0.0, logit), xp.exp(count - joint)
