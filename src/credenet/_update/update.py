"""Let a fitted model learn from new rows: some groups' own effects, or how the process has moved.

The old rows are gone, so the networks' weights stay as they are. What is learned is a few effects
on their outputs, of which each network gets a draw.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import Array, FloatArray, IntArray, single_threaded_blas
from credenet._data.encoding_parts import Gap, OneHot, Scaled, Spare
from credenet._data.groups import number_labels
from credenet._data.inputs import picked
from credenet._data.rows import Rows
from credenet._errors import CredenetError, Notice
from credenet._fitted.model import FittedModel
from credenet._fitted.origin import Update
from credenet._fitted.posteriors import SampledPosterior
from credenet._fitted.posteriors.group_effects import KnownGroups, Spread, variance_between
from credenet._fitted.posteriors.moves import FIRST_SLOPE, GAIN, Moves, along, directions
from credenet._fitted.posteriors.pooling import has_role, member_locations, role_mask
from credenet._fitted.posteriors.sampled import N_DRAWN, Networks
from credenet._inference.updating import known_groups
from credenet._inference.updating.process import MoveTerms, sample_moves
from credenet._inference.updating.score import score_and_information
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data
from credenet._problem.measurement import for_new_rows
from credenet._problem.options import Options
from credenet._problem.problem import Problem
from credenet._problem.weights import settle_weights
from credenet._update.findings import advise_refit, describe_moves

# The cost is cubic in the slopes. Those of the most relevant inputs may move.
_MOST_SLOPES = 40
_MOST_LEVELS = 10


def update_model(
    fitted: FittedModel, rows: Rows[FloatArray], groups: Any, options: Options
) -> tuple[FittedModel, tuple[Notice, ...]]:
    """The updated model, and any advice. Its baselines learn too, so that it has fair rivals."""
    rows, on_weights = settle_weights(rows)
    updated, advice = _update(fitted, rows, groups, options)
    advice = on_weights + advice
    if (origin := fitted.origin) is None:
        return updated, advice
    own = {name: _update(one, rows, groups, options)[0] for name, one in origin.baselines.items()}
    origin = replace(origin, linear_baseline=own.get("linear"), naive_baseline=own.get("naive"))
    return replace(updated, origin=origin), advice


def _update(
    fitted: FittedModel, rows: Rows[FloatArray], groups: Any, options: Options
) -> tuple[FittedModel, tuple[Notice, ...]]:
    likelihood, is_used = for_new_rows(fitted.likelihood, rows), rows.is_informative
    if not is_used.any():
        raise CredenetError("No row has both a target and a weight above zero. Give some that do.")
    problem = Problem(fitted.schema, rows.take(is_used), likelihood, fitted.scaling)
    posterior, rng = fitted.posterior.sampled(), np.random.default_rng(options.seed)
    # A few networks could not hold enough draws of the effects.
    n_copies = max(N_DRAWN // posterior.n_members, 1)
    posterior = posterior.only(np.arange(posterior.n_members).repeat(n_copies))
    if likelihood.is_shift_invariant and fitted.update is None:
        # What the logits have in common is arbitrary, and a gain on one class would bring it out.
        posterior = replace(posterior, chains=tuple(one.centered() for one in posterior.chains))
    fitted = replace(fitted, posterior=posterior)
    with single_threaded_blas(), np.errstate(over="ignore", under="ignore"):
        if groups is None:
            return _update_process(fitted, posterior, problem, options, rng)
        used = [labels.filter(is_used) for _, labels in fitted.read_groups(groups, len(rows))]
        return _update_groups(fitted, posterior, problem, used, rng), ()


def _update_groups(
    fitted: FittedModel,
    posterior: SampledPosterior,
    problem: Problem,
    labels: list[pl.Series],
    rng: np.random.Generator,
) -> FittedModel:
    assert fitted.groups is not None
    data, levels, numbers = problem.encode(fitted.encoding), [], []
    for level, column in zip(fitted.groups.levels, labels, strict=True):
        of_row, listed = number_labels(column, level.labels)
        levels.append(replace(level, labels=listed))
        numbers.append(of_row)
    counts = [len(level.labels) for level in levels]
    chains = tuple(
        _with_known_groups(chain, problem.likelihood, data, numbers, counts, rng)
        for chain in posterior.chains
    )
    groups = replace(fitted.groups, levels=tuple(levels))
    return replace(fitted, posterior=replace(posterior, chains=chains), groups=groups)


def _with_known_groups(
    chain: Networks,
    likelihood: Likelihood,
    data: Data,
    numbers: list[IntArray],
    counts: list[int],
    rng: np.random.Generator,
) -> Networks:
    """Numbers past the ``counts`` stand for rows without a label, whose effects are not kept."""
    outputs, loadings = chain.within_groups(data.inputs)
    between = variance_between(likelihood, loadings)
    beliefs = [
        _belief(spread, max(count, of_row.max() + 1), rng)
        for spread, count, of_row in zip(chain.spreads, counts, numbers, strict=True)
    ]
    beliefs = known_groups.condition(
        likelihood,
        lambda shifted, share: likelihood.doubted(shifted, share * between),
        outputs,
        list(map(known_groups.KnownLevel, numbers, loadings, beliefs)),
        data,
        rng,
    )
    spreads = []
    for index, (spread, count) in enumerate(zip(chain.spreads, counts, strict=True)):
        kept = (array[:, :count].astype(np.float32) for array in beliefs[index])
        known = KnownGroups(data.inputs.shape[0] + index, *kept) if count else None
        spreads.append(replace(spread, known=known))
    return replace(chain, spreads=tuple(spreads))


def _belief(spread: Spread, n_groups: int, rng: np.random.Generator) -> known_groups.Belief:
    """The prior, or for the first groups what earlier updates have found."""
    n_networks, n_axes, _ = spread.offsets.shape
    effects = known_groups.mirrored(rng, (n_networks, n_groups, n_axes))
    roots = np.tile(np.eye(n_axes), (n_networks, n_groups, 1, 1))
    if known := spread.known:
        n_known = known.effects.shape[1]
        effects[:, :n_known], roots[:, :n_known] = known.effects, known.roots
    return known_groups.Belief(effects, roots)


def _update_process(
    fitted: FittedModel,
    posterior: SampledPosterior,
    problem: Problem,
    options: Options,
    rng: np.random.Generator,
) -> tuple[FittedModel, tuple[Notice, ...]]:
    likelihood, data, chains = problem.likelihood, problem.encode(fitted.encoding), posterior.chains
    ties = directions(likelihood)
    sources = chains[0].moves.sources if chains[0].moves else _sources(fitted, len(ties), options)
    shape = len(ties), posterior.n_members, len(data.weights), FIRST_SLOPE + len(sources)
    earlier = [chain.moves.coefficients for chain in chains if chain.moves]
    coefficients = np.concatenate(earlier, axis=1) if earlier else np.zeros(shape)
    outputs, between, doubt = _as_fitted(fitted, chains, problem.rows.table, data.inputs)

    def changed_by(changes: Array) -> FloatArray:
        moved = outputs + changes
        if fitted.groups:
            moved = likelihood.widened(moved, between)
        return likelihood.doubted(moved, doubt)

    inputs, regressions = picked(data.inputs, sources), []
    for tie, draws in zip(ties, coefficients, strict=True):
        own = outputs[tie > 0].mean(axis=(0, 1))[:, None]
        terms = np.hstack([np.ones_like(own), own, np.tile(inputs, (len(own), 1, 1))])
        # The noise can move only in its level.
        n_terms = terms.shape[1] if tie @ has_role(likelihood, "location") else 1
        regressions.append(MoveTerms(terms[:, :n_terms], draws[..., :n_terms]))
    drawn = sample_moves(likelihood, lambda s: changed_by(along(ties.T, s)), regressions, data, rng)
    for draws, new in zip(coefficients, drawn, strict=True):
        draws[..., : new.shape[-1]] = new

    if options.monotonic:  # The function may fade, but not turn over.
        coefficients[..., GAIN] = np.maximum(coefficients[..., GAIN], -1)

    moves = Moves(sources, coefficients)
    parts = np.split(coefficients, np.cumsum([len(chain.weights) for chain in chains])[:-1], axis=1)
    moved = tuple(replace(c, moves=Moves(sources, p)) for c, p in zip(chains, parts, strict=True))
    updated = replace(fitted, posterior=replace(posterior, chains=moved))
    before, after = changed_by(0), changed_by(moves.changes(likelihood, outputs, data.inputs))
    n_rows = len(problem.rows) + (fitted.update.n_rows if fitted.update else 0)
    findings = describe_moves(
        fitted, likelihood.at_rows(data.targets), moves, inputs, before, after
    )
    targets = fitted.targets
    if fitted.is_classifier:  # New priors are applied relative to those that the model now has.
        shares = updated.probabilities(problem.rows.table).proba
        targets = replace(targets, class_prior=np.average(shares, 0, problem.rows.weights))
    score = score_and_information(likelihood, after, data)[0][has_role(likelihood, "location")]
    return replace(
        updated,
        targets=targets,
        update=Update(n_rows, findings),
        diagnostics=replace(fitted.diagnostics, leave_one_out=None),
    ), advise_refit(fitted, n_rows, inputs, score.mean(axis=1))


def _as_fitted(
    fitted: FittedModel, chains: tuple[Networks, ...], table: FloatArray, inputs: Array
) -> tuple[FloatArray, Array, Array]:
    """Outputs before any move, drawn in to their mean, the variance between groups, and the doubt.

    Each network has errors of its own on top of the mean's, which would pass for more noise.
    """
    likelihood = fitted.likelihood
    parts = [replace(chain, moves=None).within_groups(inputs) for chain in chains]
    outputs = np.concatenate([typical for typical, _ in parts], axis=1)
    between = fitted.groups and np.concatenate([variance_between(likelihood, p[1]) for p in parts])
    locations = member_locations(likelihood, outputs)
    strays = locations - locations.mean(axis=1, keepdims=True)
    outputs = outputs - role_mask(likelihood, "location", outputs) * strays
    doubt = np.mean((strays - likelihood.is_shift_invariant * strays.mean(axis=0)) ** 2, (0, 1))
    if fitted.extrapolation is not None:
        doubt = doubt + fitted.extrapolation.variance(table)
    return outputs, between, doubt


def _sources(fitted: FittedModel, n_directions: int, options: Options) -> tuple[int, ...]:
    """The inputs whose slopes may move: numbers, gaps, and a category's more frequent levels."""
    ranked = sorted(
        (pair for pair in fitted.encoding.places() if not isinstance(pair[0], Spare)),
        key=lambda pair: -fitted.relevance[pair[0].column],
    )
    places = [
        place
        for part, own in ranked
        if isinstance(part, Scaled | Gap | OneHot) and part.column not in options.monotonic
        for place in own[part.width == 2 : _MOST_LEVELS]
    ]
    return tuple(sorted(places[: 2 * _MOST_SLOPES // max(n_directions, 2)]))
