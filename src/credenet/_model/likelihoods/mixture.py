"""A mixture of Gaussians, for targets that can take several values (Bishop 1994)."""

from dataclasses import dataclass

import numpy as np

from credenet._arrays import Array, FloatArray, floats
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.gaussian import FlooredNoise, Normal, normal_log_density
from credenet._model.likelihoods.interface import Parameter
from credenet._model.likelihoods.special import log_sum_exp, softmax
from credenet._model.likelihoods.tails import Tail, gaussian_tail
from credenet._records import record


@record("likelihood.mixture")
@dataclass(frozen=True)
class Mixture(FlooredNoise):
    """A mixture density. Outputs: all locations, then all scales, then the proportions' logits."""

    n_components: int = 3

    name = "mixture"
    description = "a mixture, which allows several different answers for one row"
    is_multimodal = True

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        count = self.n_components
        # Components that start alike get alike gradients, so they start spread over the data.
        starts = [(2 * index + 1 - count) * 1.5 / count for index in range(count)]
        return (
            *(Parameter("location", varies=True, start=start) for start in starts),
            *[Parameter("scale", varies=True, start=-0.5)] * count,
            *[Parameter("proportion", varies=True)] * count,
        )

    def log_density(self, outputs: Array, targets: Array) -> Array:
        locations, scales, logits = self._split(outputs)
        variances, _ = self.floored_variance(scales)
        joint = logits + normal_log_density(targets - locations, variances)
        return log_sum_exp(joint) - log_sum_exp(logits)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        locations, scales, logits = self._split(outputs)
        variances, shares = self.floored_variance(scales)
        residuals = targets - locations
        pulls = residuals / variances
        squares = pulls * residuals
        # Dividing by the standard deviation outside the exponential saves a logarithm.
        exponents = logits - 0.5 * squares
        joint = np.exp(exponents - np.max(exponents, axis=0)) / np.sqrt(variances)
        responsibilities = joint / np.sum(joint, axis=0)
        return np.concatenate(
            [
                responsibilities * pulls,
                responsibilities * (squares - 1) * shares,
                responsibilities - softmax(logits),
            ]
        )

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        locations, scales, logits = self._split(outputs)
        variances, shares = self.floored_variance(scales)
        values, by_means, by_log_stds = gaussian_tail(limits - locations, variances, side)
        responsibilities = softmax(logits + values)
        slopes = [
            responsibilities * by_means,
            responsibilities * by_log_stds * shares,
            responsibilities - softmax(logits),
        ]
        value = log_sum_exp(logits + values) - log_sum_exp(logits)
        return Tail(value, np.concatenate(slopes))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The information if each row's component were known, which bounds the true one."""
        _, scales, logits = self._split(outputs)
        variances, shares = self.floored_variance(scales)
        proportions = softmax(logits)
        return np.concatenate(
            [proportions / variances, 2 * proportions * shares**2, proportions * (1 - proportions)]
        )

    def expectations(self, outputs: FloatArray) -> FloatArray:
        locations, _, logits = self._split(outputs)
        return floats(np.sum(softmax(logits) * locations, axis=0))

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        locations, scales, logits = self._split(outputs)
        variances, _ = self.floored_variance(scales)
        return Normal(locations, np.sqrt(variances)), softmax(logits)

    def _split(self, outputs: Array) -> tuple[Array, Array, Array]:
        count = self.n_components
        return outputs[:count], outputs[count : 2 * count], outputs[2 * count :]
