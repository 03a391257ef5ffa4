"""Group effects: how they enter a fit, and how a fit becomes one for new groups.

Each group shifts the biases of the first hidden layer, which bends the function its own way, and
those of the outputs. The shifts have Gaussian priors with learned scales. Once those are known the
groups themselves are forgotten, and a new group's shifts are drawn from the prior.
"""

from dataclasses import replace

import numpy as np

from credenet._arrays import Array, BoolArray, FloatArray
from credenet._auto.outcome import Outcome
from credenet._auto.problem import Problem
from credenet._data.inputs import GROUP
from credenet._data.rows import Rows
from credenet._fitted.posteriors.pooling import has_role, member_variances, normal_points
from credenet._fitted.posteriors.sampled import Networks, SampledPosterior
from credenet._model.likelihoods import NoiseModel
from credenet._model.weight_groups import outer_biases

# The new groups that each network is run for, where their spread can be pooled into its noise.
_N_NEW_GROUPS = 8


def with_group_column(rows: Rows[FloatArray]) -> Rows[FloatArray]:
    """To a sampler, the group is one more category."""
    if rows.groups is None:
        return rows
    return replace(rows, table=np.column_stack([rows.table, rows.groups]))


def for_new_groups(problem: Problem, outcome: Outcome, seed: int) -> Outcome:
    """Replace the sampled effects of the training groups by draws for new ones."""
    assert isinstance(outcome.posterior, SampledPosterior)
    assert problem.rows.groups is not None
    rng = np.random.default_rng(seed)
    is_group = outcome.encoding.input_columns == GROUP
    shares = np.bincount(problem.rows.groups, problem.rows.weights) / problem.rows.weights.sum()
    n_new = _N_NEW_GROUPS if has_role(problem.likelihood, "scale").any() else 1
    stripped = [_strip(chain, is_group, shares, rng) for chain in outcome.posterior.chains]

    encoding = outcome.encoding.without_groups()
    inputs = encoding.encode(problem.subsample(200, seed).rows.table)
    return outcome._replace(
        encoding=encoding,
        posterior=SampledPosterior(tuple(with_new_groups(*chain, n_new) for chain in stripped)),
        between_share=between_share(stripped, inputs),
    )


def with_new_groups(networks: Networks, stds: FloatArray, n_new: int) -> Networks:
    """Give each network new groups, from the shifts' scales ``stds``, (networks, biases).

    The draws are stratified: within each network or, if each has only one, across the networks.
    """
    if n_new == 1:
        points = normal_points(*stds.shape)[:, None]
    else:
        points = normal_points(n_new, stds.size).reshape(n_new, *stds.shape).swapaxes(0, 1)
    return replace(networks, group_offsets=(stds[:, None] * points).astype(np.float32))


def _strip(
    chain: Networks, is_group: BoolArray, shares: FloatArray, rng: np.random.Generator
) -> tuple[Networks, FloatArray]:
    """The networks without the groups' inputs, and a draw of the scale of each bias's shifts."""
    network = chain.model.network
    is_group = is_group[: network.n_inputs]
    smaller = replace(network, n_inputs=int(np.sum(~is_group)))
    weights = np.empty((len(chain.weights), smaller.n_weights), chain.weights.dtype)
    effects = []
    for index, (block, old, new) in enumerate(
        zip(network.blocks, network.matrices(chain.weights), smaller.matrices(weights), strict=True)
    ):
        dropped = np.flatnonzero(is_group & (index == 0 or block.kind == "direct"))
        new[:] = np.delete(old, dropped, axis=-1)
        if len(dropped):
            effects.append(old[..., dropped].astype(float))
    squares = [np.mean(effect**2, axis=-1) for effect in effects]
    if network.hidden_layer_sizes:  # The hidden units share one prior.
        squares[0][:] = squares[0].mean(axis=1, keepdims=True)
    # The indicators were centred, so a group of no effect is not at the biases.
    weights[:, outer_biases(smaller)] -= np.concatenate(effects, axis=1) @ shares
    # The conjugate draw of a variance, given its effects: few groups leave it uncertain.
    doubt = (len(shares) + 2) / rng.chisquare(len(shares) + 2, (len(weights), 1))
    stds = np.sqrt(np.concatenate(squares, axis=1) * doubt)
    return Networks(replace(chain.model, network=smaller), weights), stds


def between_share(chains: list[tuple[Networks, FloatArray]], inputs: Array) -> FloatArray:
    """The share of each target's unexplained variance that lies between groups."""
    likelihood = chains[0][0].model.likelihood
    few = (with_new_groups(*chain, 4 * _N_NEW_GROUPS).thinned(8) for chain in chains)
    variants = np.concatenate([networks.by_group(inputs) for networks in few], axis=2)
    means = likelihood.expectations(variants)
    if isinstance(likelihood, NoiseModel):
        between = means.var(axis=0).mean(axis=(0, 2))
        within = member_variances(likelihood, variants).mean(axis=(0, 1, 3))
    else:
        between, within = means.var(axis=0).mean()[None], np.mean(means * (1 - means))
    return np.asarray(between / (between + within))
