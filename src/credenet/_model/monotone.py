"""Networks that are monotone in some inputs, whatever their weights' sizes.

Each input and unit has a *trend*: 1 if it rises with the constrained columns, -1 if it falls, and
0 if it does not depend on them. A weight from a source that has a trend must have the sign which
gives the unit its own trend, and is absent if the unit has none. All other weights are free, so the
other columns may have any effect, and may interact with the constrained ones. The activation must
never fall.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from credenet._arrays import FloatArray
from credenet._model.model import Model
from credenet._model.network import Network
from credenet._model.priors import Prior
from credenet._model.weight_groups import Grouping

# Weights of one sign add up where those of both would cancel, so they are typically smaller.
_SIGNED_PRECISION = 4.0


def weight_signs(model: Model, trends: FloatArray) -> FloatArray:
    """The `Prior.signs` that make the locations follow the inputs' ``trends``.

    An input whose trend is NaN is not read at all. The noise does not depend on the constrained
    inputs, since a mean or a median could otherwise fall as it widens.
    """
    network = model.network
    roles = [parameter.role for parameter in model.likelihood.parameters if parameter.varies]
    outputs = np.repeat(np.equal(roles, "location"), model.n_targets).astype(float)
    # Units both rise and fall, so that even convex ones can make any shape.
    pattern = [1.0, 0.0, -1.0, 0.0] if np.any(trends == 0) else [1.0, -1.0]
    layers = [trends, *(np.resize(pattern, size) for size in network.hidden_layer_sizes), outputs]
    links = [*pairwise(layers), *[(trends, outputs)] * network.has_direct_path]
    signs = np.zeros(network.n_weights, np.float32)
    for matrix, (sources, units) in zip(network.matrices(signs), links, strict=False):
        is_absent = (units[:, None] == 0) & (sources != 0)
        matrix[:, : len(sources)] = np.where(is_absent, np.nan, units[:, None] * sources)
    return signs


def with_signs(prior: Prior, network: Network, signs: FloatArray) -> Prior:
    """Give each group's free, signed and absent weights a family of their own.

    Weights of one sign and one scale would add up to nearly a straight line. So each source's get
    a precision of their own, and a few can make a step while the rest fade and leave a plateau.
    """
    sources = np.concatenate([np.indices(block.shape)[1] for block in network.blocks], axis=None)
    kinds = np.where(np.isnan(signs), 2, signs != 0)
    keys = [prior.grouping.of_weight, kinds, sources * (kinds == 1)]
    (old, kinds, _), of_weight = np.unique(keys, axis=1, return_inverse=True)
    is_learned = prior.is_learned[old] & (kinds < 2)
    return replace(
        prior,
        grouping=Grouping(tuple(prior.grouping.groups[group] for group in old), of_weight),
        typical=prior.typical[old] * np.where(is_learned & (kinds == 1), _SIGNED_PRECISION, 1),
        is_learned=is_learned,
        family=np.unique(3 * prior.family[old] + kinds, return_inverse=True)[1],
        signs=signs,
    )
