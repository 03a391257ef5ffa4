"""Where each engine centres the hierarchy of priors."""

import numpy as np

from credenet._model.model import Model
from credenet._model.priors import Prior
from credenet._model.weight_groups import Grouping, WeightGroup

# Typical prior standard deviations, before dividing by the root of the number of sources.
_SCALES = {
    "input": 0.4,
    "ramp": 1.3,
    "direct input": 0.3,
    "direct ramp": 0.1,
    "hidden": 1.4,
    "output": 3.0,
}
# Shapes well below 1 give heavy tails, so a few columns can stand far out while the rest fade.
_SHAPE, _PARENT_SHAPE = 0.35, 0.5
_NOISE_FACTOR = 0.3
# Gentle units under large output weights suit a smooth function of several columns. A chain is
# slow to steepen them, so they start steeper where one column or one layer must make every bend,
# and between classes, whose borders are often sharp.
_STEEPNESS = 2.5
_STEEPNESS_OF_LONE_COLUMN = 10.0


def sampling_prior(
    model: Model, grouping: Grouping, n_columns: int, fixed: float | None, is_steep: bool = False
) -> Prior:
    groups = grouping.groups
    typical = np.array([_typical_std(model, group, n_columns) for group in groups]) ** -2.0
    is_reader = [group.kind == "input" and group.role is None for group in groups]
    # A date is many inputs, whose cycles make the bends.
    if n_columns == 1 and np.sum(grouping.sizes[is_reader]) <= 2 * model.network.blocks[0].shape[0]:
        typical[is_reader] /= _STEEPNESS_OF_LONE_COLUMN**2
    elif is_steep or len(model.network.hidden_layer_sizes) == 1 or not model.likelihood.is_numeric:
        typical[is_reader] /= _STEEPNESS**2
    return Prior.build(grouping, typical, fixed, _SHAPE, _PARENT_SHAPE)


def evidence_prior(model: Model, grouping: Grouping, fixed: float | None) -> Prior:
    """Precisions that give each unit a summed input of order one, under a weak hierarchy.

    MacKay's plain update overfits when there are many groups or few rows. A shape of 1/2 draws a
    family's columns towards each other, so that one needs some evidence to stand out. The rate's
    prior is nearly flat in its logarithm, which leaves a family of one with the plain update.
    """

    def typical(group: WeightGroup) -> float:
        if group.kind == "intercept":
            return _intercept_std(model, group.role) ** -2
        if group.kind == "group_effect":
            return _group_effect_std(model, group) ** -2
        if group.kind in ("bias", "spare"):
            return 1.0
        return float(model.network.blocks[group.block].shape[1])

    precisions = np.array([typical(group) for group in grouping.groups])
    return Prior.build(grouping, precisions, fixed, shape=0.5, parent_shape=1e-3)


def _intercept_std(model: Model, role: str | None) -> float:
    """The fixed prior standard deviation of an output's intercept, in standardised units."""
    # Nothing but the prior holds a mixture's unused component, or the tail of Gaussian data.
    if model.likelihood.is_multimodal or role in ("skew", "tail", "proportion"):
        return 1.5
    return 10.0 if role == "location" else 5.0


def _group_effect_std(model: Model, group: WeightGroup) -> float:
    """Generous for the outputs: a spread that starts too small lets a network learn the groups."""
    if group.role != "location":
        return 0.1
    return 0.7 if model.likelihood.is_numeric else 2.0


def _typical_std(model: Model, group: WeightGroup, n_columns: int) -> float:
    if group.kind == "intercept":
        return _intercept_std(model, group.role)
    if group.kind == "group_effect":
        return _group_effect_std(model, group)
    if group.kind in ("bias", "spare"):
        return 1.0
    block = model.network.blocks[group.block]
    n_sources = n_columns if group.kind in ("input", "ramp") else block.shape[1]
    scale = _SCALES[f"direct {group.kind}" if block.kind == "direct" else group.kind]
    if group.role in ("scale", "skew", "proportion"):
        scale *= _NOISE_FACTOR
    return float(scale / np.sqrt(n_sources))
