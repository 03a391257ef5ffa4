"""A posterior that is represented by sampled networks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray, chunks, floats, single_threaded_blas
from credenet._data.inputs import Inputs
from credenet._fitted.posteriors.group_effects import Spread, in_groups, loadings_of
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.moves import Moves
from credenet._fitted.posteriors.pooling import averaged, smoothed
from credenet._model.activations import ACTIVATIONS
from credenet._model.cosine_layer import CosineLayer
from credenet._model.model import Model
from credenet._model.radial_basis import RadialBasis
from credenet._records import record

# Units times rows of the networks that are run together: more would spill out of the cache.
_BATCH_CELLS = 2**15
# A tangent is a central difference over this share of the way, which single precision resolves.
_TANGENT_STEP = 1e-3
N_DRAWN = 128
"""How many networks stand for a posterior that was not sampled."""


@record("posterior.networks")
@dataclass(frozen=True)
class Networks:
    """Networks of one shape, with ``weights`` of shape (networks, weights).

    Attributes
    ----------
    spreads
        After a fit to groups of rows, how the groups of each level differ.
    moves
        After an update, how the process has moved.
    front
        A fixed layer, which the networks read in place of the inputs.
    tangent_at
        Weights at which the networks are linearised, if they were drawn from a Laplace posterior.
    """

    model: Model
    weights: FloatArray
    spreads: tuple[Spread, ...] = ()
    moves: Moves | None = None
    front: RadialBasis | CosineLayer | None = None
    tangent_at: FloatArray | None = None

    def __post_init__(self) -> None:
        if self.weights.shape[1:] != (self.model.network.n_weights,) or not len(self.weights):
            raise ValueError("the weights do not fit the network")

    def outputs(self, inputs: Array) -> FloatArray:
        """The outputs, (parameters, networks, targets, rows). Surplus inputs are not read."""
        outputs, loadings = self.within_groups(inputs)
        if not loadings:
            return outputs
        levels = list(zip(self.spreads, loadings, strict=True))
        return in_groups(self.model.likelihood, outputs, levels, inputs)

    def within_groups(self, inputs: Array) -> tuple[FloatArray, list[FloatArray]]:
        """The outputs in a typical group, and each level's loadings. The levels' effects add up."""
        likelihood = self.model.likelihood
        variants = [self.shifted(inputs, spread) for spread in self.spreads]
        parts = [averaged(likelihood, each) for each in variants]
        outputs = parts[0] if len(parts) == 1 else self.shifted(inputs)
        if len(parts) > 1:
            outputs = outputs + sum(part - outputs for part in parts)
        if self.moves is not None:
            outputs = outputs + self.moves.changes(likelihood, outputs, inputs)
        return outputs, [loadings_of(likelihood, each) for each in variants]

    def shifted(self, inputs: Array, spread: Spread | None = None) -> FloatArray:
        """The plain outputs, or those in made-up groups: (parameters, groups, networks, ...)."""
        shifts: Array = spread and spread.shifts(inputs)
        read: Array = self.front(inputs) if self.front else inputs[: self.model.network.n_inputs]
        if spread is None and self._suits_machine_code(read):
            # Loading a model imports no compiler, and nor does predicting a short table.
            from credenet._inference.compiled.model import predict

            return predict(self.model, self.weights, read)
        if self.tangent_at is None:
            return floats(self.model.arrange(self._run(self.weights, read, shifts)))
        at = self.tangent_at[None]
        ahead, behind = (
            self._run(at + step * (self.weights - at), read, spread and step * shifts)
            for step in (_TANGENT_STEP, -_TANGENT_STEP)
        )
        outputs = self._run(at, read, None) + (ahead - behind) / (2 * _TANGENT_STEP)
        return floats(self.model.arrange(outputs))

    def _suits_machine_code(self, inputs: Array) -> bool:
        """The samplers' forward pass takes inputs as the samplers have them."""
        is_known = self.tangent_at is None and self.model.network.activation in ACTIVATIONS
        return is_known and isinstance(inputs, Inputs) and inputs.dtype == np.float32

    def _run(self, weights: FloatArray, inputs: Array, shifts: Array) -> Array:
        """Each group's ``shifts`` go to the first layer's sums, and then to the outputs."""
        network, n_groups = self.model.network, 1 if shifts is None else len(shifts)
        n_first = network.blocks[0].shape[0]
        n_cells = max(network.hidden_layer_sizes, default=1) * inputs.shape[1] * n_groups
        # Megabytes of copied weights would be fresh pages every time, which cost more than a row.
        size, pieces = max(_BATCH_CELLS // max(n_cells, network.n_weights // 6), 1), []
        for some in chunks(len(weights), size):
            batch = weights[some].astype(inputs.dtype)
            offsets = None if shifts is None else shifts[:, some, :n_first]
            pieces.append(network.forward(batch, inputs, to_predict=True, offsets=offsets).outputs)
        outputs = np.concatenate(pieces, axis=-3)
        if shifts is None or not network.hidden_layer_sizes:
            return outputs
        places = np.eye(outputs.shape[2], network.n_outputs, dtype=inputs.dtype)
        return outputs + places @ shifts[:, :, n_first:]

    def centered(self) -> Self:
        """The same networks, with each one's mean over its outputs taken off them all."""
        network = self.model.network

        def center(weights: FloatArray) -> FloatArray:
            weights = weights.copy()
            for block, matrix in zip(network.blocks, network.matrices(weights), strict=True):
                if block.kind != "hidden":
                    matrix -= matrix.mean(axis=-2, keepdims=True)
            return weights

        tangent_at = None if self.tangent_at is None else center(self.tangent_at)
        return replace(self, weights=center(self.weights), tangent_at=tangent_at)

    def take(self, networks: IntArray) -> Self:
        spreads = tuple(spread.take(networks) for spread in self.spreads)
        moves = self.moves and self.moves.take(networks)
        return replace(self, weights=self.weights[networks], spreads=spreads, moves=moves)

    def thinned(self, n_networks: int) -> Self:
        return self.take(_evenly_spaced(len(self.weights), n_networks))


def joined(chains: list[Networks]) -> list[Networks]:
    """One model's chains as a single set if they can be, since a row pays an overhead for each."""
    if any(chain.spreads or chain.front for chain in chains):
        return chains
    return [replace(chains[0], weights=np.concatenate([chain.weights for chain in chains]))]


@record("posterior.sampled")
@dataclass(frozen=True)
class SampledPosterior:
    """The networks that the chains kept. All are equally probable.

    ``smoothing`` is the share by which a regression's members are `smoothed`.
    """

    chains: tuple[Networks, ...]
    smoothing: float = 0.0

    @property
    def n_members(self) -> int:
        return sum(len(chain.weights) for chain in self.chains)

    def ensemble(self, inputs: FloatArray) -> Ensemble:
        outputs, likelihood = self._outputs(inputs), self.chains[0].model.likelihood
        if self.smoothing and (noise := likelihood.plain):
            return Ensemble(*smoothed(noise, outputs, self.smoothing))
        return Ensemble(outputs)

    def central_outputs(self, inputs: FloatArray) -> FloatArray:
        if not self.chains[0].model.likelihood.is_mean_linear:  # Smoothing moves such a mean.
            return self.ensemble(inputs).outputs
        return self._outputs(inputs)

    def _outputs(self, inputs: FloatArray) -> FloatArray:
        with single_threaded_blas():
            outputs = np.concatenate([chain.outputs(inputs) for chain in self.chains], axis=1)
        return outputs.astype(float, copy=False)

    def draw_outputs(self, inputs: FloatArray, n_draws: int, seed: int) -> FloatArray:
        chosen = np.random.default_rng(seed).integers(self.n_members, size=n_draws)
        distinct, positions = np.unique(chosen, return_inverse=True)
        return self.only(distinct)._outputs(inputs)[:, positions]

    def sampled(self) -> Self:
        return self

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
