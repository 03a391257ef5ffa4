"""Group effects: how they enter a fit, and how a fit becomes one for new groups.

Each group shifts the biases of the first hidden layer, which bends the function its own way, and
those of the outputs. The shifts have Gaussian priors with learned scales. Once those are known the
groups themselves are forgotten, and a new group's shifts are drawn from the prior.
"""

from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._auto.outcome import Outcome
from credenet._auto.problem import Problem
from credenet._data.inputs import GROUP
from credenet._data.rows import Rows
from credenet._fitted.posteriors.pooling import has_role, member_variances, normal_points
from credenet._fitted.posteriors.sampled import Networks, SampledPosterior
from credenet._fitted.summaries import expectations
from credenet._model.likelihoods import Likelihood, NoiseModel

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
    rng = np.random.default_rng(seed)
    is_group = outcome.encoding.input_columns == GROUP
    shares = np.bincount(problem.rows.groups, problem.rows.weights) / problem.rows.weights.sum()
    n_new = _N_NEW_GROUPS if has_role(problem.likelihood, "scale").any() else 1
    stripped = [_strip(chain, is_group, shares, rng) for chain in outcome.posterior.chains]

    def with_new_groups(n_each: int) -> SampledPosterior:
        chains = []
        for chain, stds in stripped:
            points = normal_points(n_each if n_each > 1 else len(stds), stds.size)
            if n_each == 1:  # One stratified sample across the chain's networks
                points = points[:, None, : stds.shape[1]]
            else:
                points = points.reshape(n_each, *stds.shape).swapaxes(0, 1)
            chains.append(replace(chain, group_offsets=(stds[:, None] * points).astype(np.float32)))
        return SampledPosterior(tuple(chains))

    encoding = outcome.encoding.without_groups()
    inputs = encoding.encode(problem.subsample(200, seed).rows.table)
    few = with_new_groups(_N_NEW_GROUPS).thinned(48).chains
    variants = np.concatenate([chain.variants(inputs) for chain in few], axis=2)
    return outcome._replace(
        encoding=encoding,
        posterior=with_new_groups(n_new),
        between_share=between_share(problem.likelihood, variants),
    )


def _strip(
    chain: Networks, is_group: IntArray, shares: FloatArray, rng: np.random.Generator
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
        dropped = np.flatnonzero(is_group) if index == 0 or block.kind == "direct" else []
        new[:] = np.delete(old, dropped, axis=-1)
        if len(dropped):
            effects.append(old[..., dropped].astype(float))
    squares = [np.mean(effect**2, axis=-1) for effect in effects]
    if network.hidden_layer_sizes:  # The hidden units share one prior.
        squares[0][:] = squares[0].mean(axis=1, keepdims=True)
    # The indicators were centred, so a group of no effect is not at the biases.
    weights[:, smaller.outer_biases] -= np.concatenate(effects, axis=1) @ shares
    # The conjugate draw of a variance, given its effects: few groups leave it uncertain.
    doubt = (len(shares) + 2) / rng.chisquare(len(shares) + 2, (len(weights), 1))
    stds = np.sqrt(np.concatenate(squares, axis=1) * doubt)
    return Networks(replace(chain.model, network=smaller), weights), stds


def between_share(likelihood: Likelihood, variants: FloatArray) -> FloatArray:
    """The share of each target's unexplained variance that lies between groups.

    ``variants`` holds outputs of shape (parameters, new groups, networks, targets, rows).
    """
    means = np.stack([expectations(likelihood, group) for group in variants.swapaxes(0, 1)])
    if isinstance(likelihood, NoiseModel):
        between = means.var(axis=0).mean(axis=(0, 2))
        within = member_variances(likelihood, variants).mean(axis=(0, 1, 3))
    else:
        between, within = means.var(axis=0).mean()[None], np.mean(means * (1 - means))
    return np.asarray(between / (between + within))
