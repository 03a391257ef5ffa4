"""Group effects: which ones a fit gets, and how the fit becomes one for new groups.

The effects are a list. Each level of groups has one for the constant, and one for each input whose
slope seems to differ. All have Gaussian priors with learned scales. After the fit the groups
themselves are forgotten, and only their `Spread` is kept.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from credenet._arrays import Array, FloatArray, IntArray
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import GroupEffect, OneHot, Scaled
from credenet._data.inputs import picked
from credenet._data.rows import Rows
from credenet._fitted.groups import GroupSummary, LevelSummary
from credenet._fitted.posteriors import Posterior
from credenet._fitted.posteriors.group_effects import Spread, variance_between
from credenet._fitted.posteriors.pooling import balanced_points, member_variances
from credenet._fitted.posteriors.sampled import Networks
from credenet._model.weight_groups import input_weights, outer_biases
from credenet._problem.options import Options
from credenet._problem.problem import Problem
from credenet._problem.related_rows import MOST_GROUPS

# Each costs every group as many weights as its constant does.
_MOST_SLOPES = 3
# A category such as a treatment can have effects that differ by group, if it has this few levels.
_MOST_SLOPED_LEVELS = 4
# A power of two. Every prediction runs each network once for each of them.
_MOST_MADE_UP_GROUPS = 4
_CLEAR_BENDS = 3.0  # as a normal score
_PROBED_ROWS = 100


def with_group_column(rows: Rows[FloatArray]) -> Rows[FloatArray]:
    """The groups' numbers follow the table's own columns, in a column for each level."""
    if rows.groups is None:
        return rows
    return replace(rows, table=np.column_stack([rows.table, *rows.level_numbers.values()]))


def plan_effects(problem: Problem, encoding: Encoding, options: Options) -> list[GroupEffect]:
    """Level by level, the constant's effect and then any slopes'."""
    rows, effects = problem.rows, []
    if rows.groups is None:
        return []
    candidates = [
        place
        for part, places in encoding.places()
        if isinstance(part, Scaled | OneHot) and part.width <= _MOST_SLOPED_LEVELS
        if part.column not in options.monotonic  # A group's own slope could go the other way.
        for place in places[isinstance(part, OneHot) :]
    ]
    inputs = picked(encoding.sparse(rows.table), candidates)
    y = np.where(np.isnan(rows.y), np.nanmean(rows.y, axis=0), rows.y).T
    for column, numbers in enumerate(rows.level_numbers.values(), len(problem.schema.columns)):
        shares = np.bincount(numbers, rows.weights) / rows.weights.sum()
        scores, of_bends = _slope_scores(numbers, inputs, y)
        if not options.is_linear:
            # Shifted hidden units follow curves that differ. Given a straight line to use instead,
            # a chain takes that, and calls the rest noise.
            scores[of_bends > _CLEAR_BENDS] = -np.inf
        best = np.argsort(-scores)[: min(_MOST_SLOPES, MOST_GROUPS // len(shares) - 1)]
        # Chance alone lifts the best of so many scores about this far.
        slopes = [candidates[at] for at in best if scores[at] > np.sqrt(2 * np.log(len(scores)))]
        effects += [GroupEffect(column, shares, source) for source in (None, *sorted(slopes))]
    return effects


def with_group_effects(encoding: Encoding, problem: Problem, options: Options) -> Encoding:
    """To a sampler, each effect is a run of inputs, with one for each group."""
    plain = encoding.without_ramps().parts
    effects = plan_effects(problem, encoding, options)
    return Encoding((*plain, *effects, *encoding.parts[len(plain) :]))


def for_new_groups(chain: Networks, encoding: Encoding, problem: Problem, seed: int) -> Networks:
    """Replace the sampled effects of the groups by the spread of those in the problem's rows.

    A group that was held out has drawn its effects from the prior, in which none go together.
    """
    runs = [(part, at) for part, at in encoding.places() if isinstance(part, GroupEffect)]
    if not runs:
        return chain
    rng, network = np.random.default_rng(seed), chain.model.network
    weights, dropped = chain.weights.astype(float), np.concatenate([at for _, at in runs])
    readers = input_weights(network)
    roots: dict[int, list[FloatArray]] = {}
    for effect, places in runs:
        own = weights[:, readers[:, places]]  # (networks, biases, groups)
        seen = own[..., np.unique(problem.rows.table[:, effect.column]).astype(int)]
        if effect.source is None:
            shared, n_seen = outer_biases(network), seen.shape[2]
            weights[:, shared] -= own @ effect.shares  # The indicators were centred.
            # The conjugate draw of a covariance's size, which a few groups leave uncertain.
            degrees = rng.chisquare(n_seen, (len(weights), 1, 1))
            doubt = rng.standard_normal((len(weights), n_seen)) / np.sqrt(n_seen)
        else:
            shared = readers[:, effect.source]
        # The rows tell only the sum of the shared weight and a group's own, so the chain is slow
        # to move between the two. Given those sums, the shared one is near their mean.
        root = (seen - seen.mean(axis=2, keepdims=True)) / np.sqrt(degrees)
        weights[:, shared] += seen.mean(axis=2) + np.matvec(root, doubt)
        roots.setdefault(effect.column, []).append(root)

    smaller = replace(network, n_inputs=network.n_inputs - len(dropped))
    weights = np.delete(weights, readers[:, dropped], axis=1).astype(chain.weights.dtype)
    plain = Networks(replace(chain.model, network=smaller), weights)
    inputs = _probe(problem, encoding.without_groups())
    spreads = (
        spread_of(plain, np.hstack(own).mT, sources_of([part for part, _ in runs], column), inputs)
        for column, own in roots.items()
    )
    return replace(plain, spreads=tuple(spreads))


def sources_of(effects: list[GroupEffect], column: int) -> tuple[int, ...]:
    """The inputs whose slopes differ between the groups that this column numbers."""
    return tuple(one.source for one in effects if one.column == column and one.source is not None)


def spread_of(
    networks: Networks, root: FloatArray, sources: tuple[int, ...], inputs: Array
) -> Spread:
    """Made-up groups whose offsets have covariance ``rootᵀ root``, as far as the outputs can tell.

    The offsets go together, as when all groups start alike and then grow apart. Their principal
    axes are found among the outputs, and each made-up group lies one standard deviation along every
    axis, with the signs of a Hadamard matrix. Minor axes share the signs of major ones.
    """
    root = np.linalg.qr(root).R
    outputs = networks.outputs(inputs)
    changes = networks.shifted(inputs, Spread(root, sources)) - outputs[:, None]
    changes = changes * np.sqrt(networks.model.likelihood.curvature(outputs))[:, None]
    changes = np.moveaxis(changes, (2, 1), (0, 1)).reshape(*root.shape[:2], -1)
    turns = np.linalg.eigh(np.nan_to_num(changes @ changes.mT)).eigenvectors.mT[:, ::-1]
    turns = turns * np.where((turns @ changes).sum(axis=2, keepdims=True) < 0, -1, 1)

    likelihood = networks.model.likelihood
    n_free = networks.model.n_targets if likelihood.is_numeric else len(likelihood.parameters)
    n_groups = min(2 ** root.shape[1].bit_length(), _MOST_MADE_UP_GROUPS * n_free)
    n_groups = min(2 ** (n_groups.bit_length() - 1), 4 * _MOST_MADE_UP_GROUPS)
    signs = linalg.hadamard(n_groups)[:, 1 + np.arange(root.shape[1]) % (n_groups - 1)]
    # What a shared sign adds to the covariance then cancels among the networks.
    flips = np.random.default_rng(0).choice([-1, 1], root.shape[:2])[..., None]
    flips[:, : n_groups - 1] = 1
    return Spread((signs @ (flips * turns @ root)).astype(np.float32), sources)


def summarize_groups(
    problem: Problem, encoding: Encoding, posterior: Posterior, are_replicates: bool
) -> GroupSummary | None:
    """The variance components, in the targets' units. Medians, since few groups give long tails."""
    if problem.rows.groups is None:
        return None
    chains, inputs = posterior.sampled().chains, _probe(problem, encoding)
    variances = np.concatenate([_variances(chain, inputs) for chain in chains], axis=1)
    shares = np.quantile((variances / variances.sum(axis=0)).mean(axis=2), [0.5, 0.05, 0.95], 1)
    *between, residual = np.median(variances, axis=1) * getattr(problem.scaling, "scale", 1) ** 2
    names, levels = np.array(problem.schema.names), []
    for index, (name, numbers) in enumerate(problem.rows.level_numbers.items()):
        sloped = names[encoding.input_columns[list(chains[0].spreads[index].sources)]].tolist()
        share, slopes = tuple(shares[:, index].tolist()), tuple(dict.fromkeys(sloped))
        levels.append(LevelSummary(name, int(numbers.max()) + 1, between[index], share, slopes))
    n_groups = int(problem.rows.groups.max()) + 1
    return GroupSummary(n_groups, 1 - shares[0, -1], are_replicates, tuple(levels), residual)


def _variances(chain: Networks, inputs: Array) -> Array:
    """Between the groups of each level and then within them, (levels + 1, networks, targets)."""
    likelihood, (outputs, loadings) = chain.model.likelihood, chain.within_groups(inputs)
    if (noise := likelihood.plain) is None:
        # A class is a threshold on log odds with logistic noise.
        between = [variance_between(likelihood, [one]) for one in loadings]
        return np.mean([*between, np.full_like(between[0], np.pi**2 / 3)], axis=-1)
    moves = (
        np.einsum("ga,pantr->pgntr", balanced_points(32, len(one[0])), one) for one in loadings
    )
    between = [likelihood.expectations(outputs[:, None] + one).var(axis=0) for one in moves]
    return np.mean([*between, member_variances(noise, outputs)], axis=-1)


def _slope_scores(numbers: IntArray, inputs: FloatArray, y: FloatArray) -> FloatArray:
    """F tests as normal scores, (2, inputs): of a slope for each group, and then of a bend too."""

    def own_fit(values: FloatArray, x: FloatArray) -> tuple[FloatArray, int]:
        """Each group's multiple of ``x`` that is closest to the values, and how many there are."""
        squares = np.bincount(numbers, x * x)
        sums = np.array([np.bincount(numbers, one * x) for one in values]).reshape(-1, len(squares))
        slopes = np.divide(sums, squares, out=np.zeros_like(sums), where=squares > 1e-6)
        return slopes[:, numbers] * x, int(np.sum(squares > 1e-6))

    ones, scores = np.ones(len(numbers)), np.full((2, len(inputs)), -np.inf)
    x, squares, y = (values - own_fit(values, ones)[0] for values in (inputs, inputs**2, y))
    coefficients, _, rank, _ = np.linalg.lstsq(x.T, y.T, rcond=1e-6)
    residuals = y - coefficients.T @ x
    for index, slope in enumerate(x):
        left, n_left = residuals, len(numbers) - numbers.max() - 1 - rank
        bend = squares[index] - own_fit(squares[index, None], slope)[0][0]
        for order, term in enumerate([slope, bend]):
            left = left - np.outer(left @ term, term) / (term @ term + 1e-12)
            explained, n_own = own_fit(left, term)
            if n_own > 1 and (n_left := n_left - n_own + 1) > 0:
                share = np.max(np.sum(explained**2, axis=1) / (np.sum(left**2, axis=1) + 1e-300))
                chance = special.betaincc((n_own - 1) / 2, n_left / 2, min(share, 1))
                scores[order, index] = -special.ndtri(chance)
            left = left - explained
    return scores


def _probe(problem: Problem, encoding: Encoding) -> Array:
    return encoding.encode(problem.subsample(_PROBED_ROWS, 0).rows.table)
