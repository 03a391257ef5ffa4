"""Counts with more zeros than their scatter accounts for (Lambert 1992)."""

from dataclasses import dataclass

import numpy as np

from credenet._arrays import Array, FloatArray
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

    def log_density(self, outputs: Array, targets: Array) -> Array:
        count = super().log_density(self._of_count(outputs), targets)
        return _with_zeros(outputs[1], count, targets == 0)[0]

    def gradient(self, outputs: Array, targets: Array) -> Array:
        own = self._of_count(outputs), targets
        count = Tail(super().log_density(*own), super().gradient(*own))
        return self._mix(outputs, count, targets == 0).slope

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        count = super().log_tail(self._of_count(outputs), limits, side)
        return self._mix(outputs, count, side < 0)

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The information if it were known which zeros are extra, which is the greater."""
        share, rest = sigmoid(outputs[1]), sigmoid(-outputs[1])
        location, scale = rest * super().curvature(self._of_count(outputs))
        return np.stack([location, share * rest + (share / self.spread) ** 2 * location, scale])

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        rest = sigmoid(-outputs[1])
        mean = np.maximum(self.expectations(outputs) / rest, NO_MEAN)
        means = np.stack([mean, 0 * mean + NO_MEAN])
        size, _ = self._size(outputs)
        return NegativeBinomial(means, size), np.stack([rest, sigmoid(outputs[1])])

    def _of_count(self, outputs: Array) -> Array:
        """The outputs for the other rows, whose mean is greater by 1 / (1 - share)."""
        return np.stack([outputs[0] + np.logaddexp(0.0, outputs[1]) / self.spread, outputs[2]])

    def _mix(self, outputs: Array, count: Tail, holds_zero: Array) -> Tail:
        value, responsibility = _with_zeros(outputs[1], count.log_probability, holds_zero)
        by_location, by_scale = responsibility * count.slope
        share = sigmoid(outputs[1])
        by_logit = 1 - responsibility - share + by_location * share / self.spread
        return Tail(value, np.stack([by_location, by_logit, by_scale]))


def _with_zeros(logit: Array, count: Array, holds_zero: Array) -> tuple[Array, Array]:
    """An event's log probability from that under the count, and the count's responsibility."""
    joint = np.where(holds_zero, np.logaddexp(logit, count), count)
    return joint - np.logaddexp(0.0, logit), np.exp(count - joint)
