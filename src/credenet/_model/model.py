"""A network whose outputs are the parameters of a likelihood."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from credenet._arrays import Array
from credenet._data.inputs import Inputs
from credenet._model.likelihoods.interface import Likelihood
from credenet._model.network import Network
from credenet._records import record


class Data(NamedTuple):
    """Encoded training rows. A weight counts repeats, and is zero where a target is unmeasured."""

    inputs: Array  # (inputs, rows), or an `Inputs` that stands for such an array
    targets: Array  # ([fields,] targets, rows), standardised and free of NaN
    weights: Array  # (targets, rows)

    @property
    def n_rows(self) -> int:
        return int(self.inputs.shape[-1])

    def take(self, rows: Array) -> "Data":
        inputs = self.inputs.take(rows) if isinstance(self.inputs, Inputs) else self.inputs[:, rows]
        return Data(inputs, self.targets[..., rows], self.weights[..., rows])


@record("model")
@dataclass(frozen=True)
class Model:
    network: Network
    likelihood: Likelihood

    @classmethod
    def build(
        cls,
        likelihood: Likelihood,
        n_inputs: int,
        n_targets: int,
        hidden_layer_sizes: tuple[int, ...],
        activation: str,
        *,
        direct_path: bool = False,
    ) -> Self:
        """Give a network one output for each parameter of each target."""
        n_varying = sum(parameter.varies for parameter in likelihood.parameters)
        network = Network(
            n_inputs,
            hidden_layer_sizes,
            activation,
            n_outputs=n_varying * n_targets,
            n_constants=(len(likelihood.parameters) - n_varying) * n_targets,
            has_direct_path=direct_path and bool(hidden_layer_sizes),
        )
        return cls(network, likelihood)

    @property
    def n_targets(self) -> int:
        n_outputs = self.network.n_outputs + self.network.n_constants
        return n_outputs // len(self.likelihood.parameters)

    def arrange(self, outputs: Array) -> Array:
        """From a network's (..., outputs, rows) to (parameters, ..., targets, rows)."""
        starts = np.array([parameter.start for parameter in self.likelihood.parameters])
        outputs = outputs.reshape(*outputs.shape[:-2], len(starts), -1, outputs.shape[-1])
        return np.moveaxis(outputs + starts.astype(outputs.dtype)[:, None, None], -3, 0)

    def outputs(self, weights: Array, inputs: Array) -> Array:
        """The likelihood's parameters, of shape (parameters, ..., targets, rows)."""
        return self.arrange(self.network.forward(weights, inputs, to_predict=True).outputs)

    def error_and_gradient(self, weights: Array, data: Data) -> tuple[Array, Array]:
        """The negative log likelihood of the data, and its gradient in the weights."""
        forward = self.network.forward(weights, data.inputs)
        outputs = self.arrange(forward.outputs)
        error = -np.sum(data.weights * self.likelihood.log_density(outputs, data.targets))
        slope = -data.weights * self.likelihood.gradient(outputs, data.targets)
        return error, self.network.gradient(weights, forward, slope.reshape(forward.outputs.shape))
