"""A posterior that is represented by sampled networks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray, floats, single_threaded_blas
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import pool, smoothed
from credenet._model.likelihoods import NoiseModel
from credenet._model.model import Model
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
            return self._run(inputs)
        return pool(self.model.likelihood, self.by_group(inputs))

    def by_group(self, inputs: Array) -> FloatArray:
        """The outputs in each new group, (parameters, new groups, networks, targets, rows)."""
        assert self.group_offsets is not None
        offsets = self.group_offsets.swapaxes(0, 1)[..., None].astype(inputs.dtype)
        return self._run(inputs, *np.split(offsets, [self.model.network.blocks[0].shape[0]], 2))

    def _run(self, inputs: Array, first: Array = None, last: Array = None) -> FloatArray:
        """Each new group adds ``first`` to the first layer's sums, and ``last`` to the outputs."""
        network, n_groups = self.model.network, 1 if first is None else len(first)
        n_cells = max(network.hidden_layer_sizes, default=1) * inputs.shape[1] * n_groups
        size, read, pieces = max(_BATCH_CELLS // n_cells, 1), inputs[: network.n_inputs], []
        for start in range(0, len(self.weights), size):
            weights = self.weights[start : start + size].astype(inputs.dtype)
            offsets = None if first is None else first[:, start : start + size]
            pieces.append(
                network.forward(np, weights, read, to_predict=True, offsets=offsets).outputs
            )
        outputs = np.concatenate(pieces, axis=-3)
        if last is not None:
            outputs = outputs + np.pad(
                last, [(0, 0), (0, 0), (0, outputs.shape[2] - last.shape[2]), (0, 0)]
            )
        return floats(self.model.arrange(np, outputs))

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
