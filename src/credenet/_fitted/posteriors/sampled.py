"""A posterior that is represented by sampled networks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray, single_threaded_blas
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import pool, smoothed
from credenet._model.likelihoods import NoiseModel
from credenet._model.model import Model
from credenet._model.weight_groups import outer_biases
from credenet._records import record

# Units times rows of the networks that are run together: more would spill out of the cache.
_BATCH_CELLS = 2**15


@record("posterior.networks")
@dataclass(frozen=True)
class Networks:
    """Networks of one shape, with ``weights`` of shape (networks, weights).

    After a fit to groups of rows, ``group_offsets``, of shape (networks, new groups, biases), holds
    what some groups drawn from the prior add to each network's `outer_biases`.
    """

    model: Model
    weights: FloatArray
    group_offsets: FloatArray | None = None

    def __post_init__(self) -> None:
        if self.weights.shape[1:] != (self.model.network.n_weights,) or not len(self.weights):
            raise ValueError("the weights do not fit the network")

    def outputs(self, inputs: Array) -> FloatArray:
        """The outputs, (parameters, networks, targets, rows). Surplus inputs are not read."""
        if self.group_offsets is None:
            return self._run(self.weights, inputs)
        return pool(self.model.likelihood, self.by_group(inputs))

    def by_group(self, inputs: Array) -> FloatArray:
        """The outputs in each new group, (parameters, new groups, networks, targets, rows)."""
        assert self.group_offsets is not None
        shifted = np.repeat(self.weights[None], self.group_offsets.shape[1], axis=0)
        shifted[..., outer_biases(self.model.network)] += self.group_offsets.swapaxes(0, 1)
        return np.stack([self._run(weights, inputs) for weights in shifted], axis=1)

    def _run(self, weights: FloatArray, inputs: Array) -> FloatArray:
        network = self.model.network
        n_cells = max(network.hidden_layer_sizes, default=1) * inputs.shape[1]
        size = max(_BATCH_CELLS // n_cells, 1)
        read = inputs[: network.n_inputs]
        batches = (weights[first : first + size] for first in range(0, len(weights), size))
        outputs = [self.model.outputs(np, batch.astype(inputs.dtype), read) for batch in batches]
        return np.concatenate(outputs, axis=1)

    def take(self, networks: IntArray) -> Self:
        offsets = None if self.group_offsets is None else self.group_offsets[networks]
        return replace(self, weights=self.weights[networks], group_offsets=offsets)

    def thinned(self, n_networks: int) -> Self:
        return self.take(_evenly_spaced(len(self.weights), n_networks))


@record("posterior.sampled")
@dataclass(frozen=True)
class SampledPosterior:
    """The networks that each chain kept. All are equally probable.

    ``smoothing`` is the share by which a regression's members are `smoothed`.
    """

    chains: tuple[Networks, ...]
    smoothing: float = 0.0

    @property
    def n_members(self) -> int:
        return sum(len(chain.weights) for chain in self.chains)

    def ensemble(self, inputs: FloatArray) -> Ensemble:
        outputs, likelihood = self._outputs(inputs), self.chains[0].model.likelihood
        if self.smoothing and isinstance(likelihood, NoiseModel):
            return Ensemble(*smoothed(likelihood, outputs, self.smoothing))
        return Ensemble(outputs)

    def central_outputs(self, inputs: FloatArray) -> FloatArray:
        likelihood = self.chains[0].model.likelihood
        if np.isfinite(likelihood.support).any():  # Smoothing moves such a mean.
            return self.ensemble(inputs).outputs
        return self._outputs(inputs)

    def _outputs(self, inputs: FloatArray) -> FloatArray:
        with single_threaded_blas():
            return np.concatenate([chain.outputs(inputs) for chain in self.chains], axis=1)

    def draw_outputs(self, inputs: FloatArray, n_draws: int, seed: int) -> FloatArray:
        chosen = np.random.default_rng(seed).integers(self.n_members, size=n_draws)
        distinct, positions = np.unique(chosen, return_inverse=True)
        return self.only(distinct)._outputs(inputs)[:, positions]

    def thinned(self, n_networks: int) -> Self:
        return self.only(_evenly_spaced(self.n_members, n_networks))

    def only(self, members: IntArray) -> Self:
        chains = []
        for chain in self.chains:
            own = members[(members >= 0) & (members < len(chain.weights))]
            if len(own):
                chains.append(chain.take(own))
            members = members - len(chain.weights)
        return replace(self, chains=tuple(chains))


def _evenly_spaced(n_all: int, n_wanted: int) -> IntArray:
    count = min(n_wanted, n_all)
    return np.arange(1, count + 1) * n_all // count - 1
