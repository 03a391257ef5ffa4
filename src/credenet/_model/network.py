"""The multilayer perceptron, with backpropagation.

Arrays hold one row of the table in each *column*: inputs are (inputs, rows) and activations
(units, rows). With few units and many rows, that keeps the processor's vector lanes full.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from credenet._arrays import Array
from credenet._model.activations import ACTIVATIONS, VALUES_ONLY
from credenet._records import record


class Block(NamedTuple):
    """One matrix within the flat weight vector, of shape (units fed, sources read)."""

    kind: Literal["hidden", "output", "direct", "constant"]
    start: int
    shape: tuple[int, int]

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))

    @property
    def has_bias(self) -> bool:
        """If so, the biases are the last column."""
        return self.kind != "direct"

    @property
    def reads_inputs(self) -> bool:
        return self.start == 0 or self.kind == "direct"


class Pass(NamedTuple):
    """What a forward pass computed, as backpropagation needs it."""

    outputs: Array  # (n_outputs + n_constants, rows)
    sources: list[Array]  # what each block read, without the ones for its bias
    slopes: list[Array]  # of each hidden layer's activation


@record("network")
@dataclass(frozen=True)
class Network:
    """The shape of a network. Its weights live elsewhere, in one flat vector.

    With ``has_direct_path``, the inputs also reach the outputs linearly, around the hidden
    layers. After the ``n_outputs`` that depend on the inputs come ``n_constants`` that do not,
    such as a constant noise level.
    """

    n_inputs: int
    hidden_layer_sizes: tuple[int, ...]
    activation: str
    n_outputs: int
    n_constants: int = 0
    has_direct_path: bool = False

    @cached_property
    def blocks(self) -> list[Block]:
        """The layers from first to last, then the direct path and the constants, if any."""
        blocks: list[Block] = []
        start = 0
        for fan_in, fan_out in pairwise((self.n_inputs, *self.hidden_layer_sizes, self.n_outputs)):
            is_hidden = len(blocks) < len(self.hidden_layer_sizes)
            blocks.append(Block("hidden" if is_hidden else "output", start, (fan_out, fan_in + 1)))
            start = blocks[-1].span.stop
        if self.has_direct_path:
            blocks.append(Block("direct", start, (self.n_outputs, self.n_inputs)))
        if self.n_constants:
            blocks.append(Block("constant", blocks[-1].span.stop, (self.n_constants, 1)))
        return blocks

    @property
    def n_weights(self) -> int:
        return int(self.blocks[-1].span.stop)

    def matrices(self, weights: Array) -> list[Array]:
        """Views of a flat vector, one for each block. Leading axes are kept."""
        return [
            weights[..., block.span].reshape(*weights.shape[:-1], *block.shape)
            for block in self.blocks
        ]

    def forward(
        self, weights: Array, inputs: Array, *, to_predict: bool = False, offsets: Array = None
    ) -> Pass:
        """Run the network. Leading axes of ``weights`` run several networks at once.

        A pass made only ``to_predict`` is quicker, but cannot be backpropagated. ``offsets``, of
        shape (units, rows), are added to the summed inputs of the first layer.
        """
        activate = (VALUES_ONLY if to_predict else ACTIVATIONS)[self.activation]
        matrices = self.matrices(weights)
        depth = len(self.hidden_layer_sizes)
        # Reading the inputs is the costliest step, so one product serves both paths from them.
        n_first, readers = matrices[0].shape[-2], matrices[0][..., :-1]
        if self.has_direct_path:
            readers = np.concatenate([readers, matrices[depth + 1]], axis=-2)
        readings = readers @ inputs

        drive = readings[..., :n_first, :] + matrices[0][..., -1:]
        if offsets is not None:
            drive = drive + offsets
        sources, slopes = [inputs], []
        for matrix in matrices[1 : depth + 1]:
            value, slope = activate(drive)
            sources.append(value)
            slopes.append(slope)
            drive = matrix[..., :-1] @ value + matrix[..., -1:]

        outputs = drive
        if self.has_direct_path:
            sources.append(inputs)
            outputs = outputs + readings[..., n_first:, :]
        if self.n_constants:
            sources.append(np.zeros((0, inputs.shape[1]), outputs.dtype))
            shape = (*outputs.shape[:-2], self.n_constants, inputs.shape[1])
            constants = np.broadcast_to(matrices[-1], shape)
            outputs = np.concatenate([outputs, constants], axis=-2)
        return Pass(outputs, sources, slopes)

    def deltas(self, weights: Array, forward: Pass, output_gradient: Array) -> list[Array]:
        """Backpropagate: each row's derivative in the summed input of every unit, by block."""
        varying = output_gradient[: self.n_outputs]
        matrices = self.matrices(weights)
        deltas = [varying]
        for layer in reversed(range(len(self.hidden_layer_sizes))):
            onward = matrices[layer + 1].T[:-1]
            deltas.insert(0, (onward @ deltas[0]) * forward.slopes[layer])
        if self.has_direct_path:
            deltas.append(varying)
        if self.n_constants:
            deltas.append(output_gradient[self.n_outputs :])
        return deltas

    def gradient(self, weights: Array, forward: Pass, output_gradient: Array) -> Array:
        """The derivative in the weights of a sum over rows, from its derivative in the outputs.

        For each weight that is the delta of the unit it feeds times the source it reads.
        """
        deltas, pieces = self.deltas(weights, forward, output_gradient), []
        for block, delta, source in zip(self.blocks, deltas, forward.sources, strict=True):
            of_bias = [delta.sum(axis=1, keepdims=True)] if block.has_bias else []
            pieces.append(np.hstack([delta @ source.T, *of_bias]))
        return np.concatenate(pieces, axis=None)
