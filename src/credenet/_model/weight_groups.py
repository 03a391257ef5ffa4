"""Which weights share a prior precision."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from credenet._arrays import BoolArray, IntArray
from credenet._data.inputs import SPARE
from credenet._model.model import Model
from credenet._model.network import Block, Network

GroupKind = Literal[
    "input", "ramp", "spare", "group_effect", "bias", "hidden", "output", "intercept"
]


class WeightGroup(NamedTuple):
    """Weights that share one precision.

    ``kind`` says where they start: at a column's plain inputs, its ramps or a spare input; at the
    indicator of a group of rows; at the constant 1 (a hidden unit's ``bias`` or an output's
    ``intercept``); or at hidden units, on the way to more of them (``hidden``) or to an ``output``.
    ``role`` is that of the output which they feed, or None if they feed a hidden unit. ``effect``
    tells group effects apart.
    """

    kind: GroupKind
    block: int
    role: str | None = None
    column: int | None = None
    target: int | None = None
    effect: Hashable = None


class Grouping(NamedTuple):
    groups: tuple[WeightGroup, ...]
    of_weight: IntArray  # each weight's position in ``groups``

    @property
    def sizes(self) -> IntArray:
        return np.bincount(self.of_weight, minlength=len(self.groups))


def group_weights(
    model: Model, input_columns: IntArray, is_ramp: BoolArray, *, ard: bool
) -> Grouping:
    """Group by layer and, with ``ard``, by the column behind each input.

    A precision of its own lets the data shrink all the weights of a useless column together,
    which is automatic relevance determination (MacKay 1994, Neal 1996).
    """
    inputs = [
        WeightGroup("ramp" if ramp else "input", 0, column=column if ard else None)
        if column >= 0
        else WeightGroup("spare" if column == SPARE else "group_effect", 0, effect=column)
        for column, ramp in zip(input_columns.tolist(), is_ramp.tolist(), strict=True)
    ]
    positions: dict[WeightGroup, int] = {}
    of_weight = []
    for index, block in enumerate(model.network.blocks):
        sources = _sources(block, inputs if block.reads_inputs else None)
        rows: dict[Hashable, list[int]] = {}
        for role, target in _destinations(model, block, ard):
            if (role, target) not in rows:
                groups = [one._replace(block=index, role=role, target=target) for one in sources]
                rows[role, target] = [positions.setdefault(g, len(positions)) for g in groups]
            of_weight.append(rows[role, target])
    return Grouping(tuple(positions), np.concatenate(of_weight))


def _sources(block: Block, inputs: list[WeightGroup] | None) -> list[WeightGroup]:
    feeds_hidden = block.kind == "hidden"
    unit = WeightGroup("hidden" if feeds_hidden else "output", 0)
    bias = WeightGroup("bias" if feeds_hidden else "intercept", 0)
    sources = inputs or [unit] * (block.shape[1] - block.has_bias)
    return [*sources, bias] if block.has_bias else sources


def _destinations(model: Model, block: Block, ard: bool) -> list[tuple[str | None, int | None]]:
    if block.kind == "hidden":
        return [(None, None)] * block.shape[0]
    return [
        (parameter.role, target if ard else None)
        for parameter in model.likelihood.parameters
        if parameter.varies == (block.kind != "constant")
        for target in range(model.n_targets)
    ]


def outer_biases(network: Network) -> IntArray:
    """Where the biases that a group of rows may shift lie: the first layer's and the outputs'."""
    matrices = network.matrices(np.arange(network.n_weights))
    layers = sorted({0, len(network.hidden_layer_sizes)})
    return np.concatenate([matrices[layer][:, -1] for layer in layers])


def input_weights(network: Network) -> IntArray:
    """Where the weights from the inputs to those same units lie, of shape (units, inputs)."""
    blocks = zip(network.blocks, network.matrices(np.arange(network.n_weights)), strict=True)
    return np.vstack([one[:, : network.n_inputs] for block, one in blocks if block.reads_inputs])
