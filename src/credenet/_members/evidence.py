"""The evidence engine: train from several starts, and keep the good ones as a committee."""

import functools
from dataclasses import replace

import numpy as np

from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import GroupEffect
from credenet._data.rows import fingerprints, some_rows
from credenet._errors import CredenetError, Notice, argument
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.posteriors import Posterior
from credenet._fitted.posteriors.group_effects import Spread
from credenet._fitted.posteriors.linearized import (
    LinearizedNetwork,
    LinearizedPosterior,
    pack_lower_triangle,
)
from credenet._fitted.posteriors.pooling import can_widen
from credenet._inference.evidence.group_effects import GroupEffects, Level
from credenet._inference.evidence.training import Mode, Objective, maximize_evidence
from credenet._inference.parallel import Progress, run_tasks
from credenet._io.names import quote
from credenet._members.evidence_plan import Start, plan_starts, step_work
from credenet._members.groups import plan_effects, sources_of, spread_of
from credenet._members.outcome import Outcome
from credenet._members.priors import evidence_prior
from credenet._model.model import Data, Model
from credenet._model.network import Network
from credenet._model.weight_groups import Grouping, group_weights, outer_biases
from credenet._problem.options import Options
from credenet._problem.problem import Problem

# Smaller steps are spent in Python, where threads only get in each other's way.
_LEAST_PARALLEL_WORK = 3e6
# Every level is a dense input with weights of its own, and the cost is cubic in the weights.
_MOST_LEVELS, _MOST_LEVELS_IF_LINEAR = 65, 300
# Shifts of the hidden units are told apart only by several rows, and each needs a row of memory.
_FEWEST_ROWS_TO_BEND = 4
_MOST_COUPLING_CELLS = 2e7
# The offsets of all levels but the largest are dense unknowns, at a cubic cost.
_MOST_DENSE_OFFSETS = 1000
_WILD_TARGET = 20.0
# With this many columns and so few values for each, some useless ones will fit by chance.
_MANY_COLUMNS = 20
_FEWEST_VALUES_PER_COLUMN = 3


def fit_evidence(problem: Problem, options: Options) -> Outcome:
    likelihood = problem.likelihood
    encoding, data, notices = encode_densely(problem, soften=not options.is_linear)
    starts = plan_starts(likelihood, data, options)
    effects, objectives = plan_effects(problem, encoding, options), []
    for model, _, _ in starts:
        grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
        objectives.append(build_objective(problem, model, data, grouping, effects, options))
    is_worth_threads = len(starts) > 1 and step_work(starts[0].model, data) > _LEAST_PARALLEL_WORK
    task = functools.partial(_train, objectives, starts, options.seed)
    modes = run_tasks(
        task, len(starts), options.n_jobs if is_worth_threads else 1, options.progress
    )
    chosen = choose_committee(modes)
    committee = tuple(linearize(objectives[index], modes[index], effects) for index in chosen)
    return Outcome(
        encoding,
        with_room_for_groups(LinearizedPosterior(likelihood, committee), problem),
        committee[0].network.hidden_layer_sizes,
        evidence=evidence_of(modes[chosen[0]]),
        notices=notices
        + warn_of_wild_targets(problem, data)
        + warn_of_crowding(problem, data, options),
    )


def encode_densely(problem: Problem, soften: bool) -> tuple[Encoding, Data, tuple[Notice, ...]]:
    """Encode the rows with no input for their groups, and with the rarest levels pooled."""
    schema, rows = problem.schema, problem.rows
    most = _MOST_LEVELS if soften else _MOST_LEVELS_IF_LINEAR
    encoding = Encoding.learn(
        schema, rows.table, rows.weights, soften=soften, most_levels=most, targets=rows.y
    )
    notices = tuple(
        Notice.of(
            f"The evidence method pooled all but the {most - 1} most frequent values of "
            f"{quote(column.name)}, which affects {np.sum(rows.table[:, index] >= most - 1):,} of "
            f"{len(rows):,} rows. To keep them all, use ",
            argument("method", "hmc"),
            ".",
            kind="pooled",
        )
        for index, column in enumerate(schema.columns)
        if len(column.levels) > most
    )
    data = problem.encode(encoding)
    return encoding, data._replace(inputs=np.asarray(data.inputs)), notices


def build_objective(
    problem: Problem,
    model: Model,
    data: Data,
    grouping: Grouping,
    effects: list[GroupEffect],
    options: Options,
) -> Objective:
    offsets = None
    if effects:
        offsets = GroupEffects(model.network, _levels(problem, model.network, data, effects))
        grouping = offsets.extend(grouping)
    prior = evidence_prior(model, grouping, options.prior_precision)
    return Objective(problem.likelihood, model, data, prior, offsets)


def _levels(
    problem: Problem, network: Network, data: Data, effects: list[GroupEffect]
) -> tuple[Level, ...]:
    """Every effect shifts the outputs. The largest level's constant may shift hidden units too."""
    table, levels, n_biases = problem.rows.table, [], len(outer_biases(network))
    n_points = len(np.unique(fingerprints(table[:, : len(problem.schema.columns)])))
    for constant in (constants := _constants(effects)):
        n_groups, sources = len(constant.shares), list(sources_of(effects, constant.column))
        is_shifted = np.zeros((1 + len(sources), n_biases), bool)
        is_shifted[:, -network.n_outputs :] = True
        is_shifted[0] |= (
            constant is constants[-1]
            and n_points >= _FEWEST_ROWS_TO_BEND * n_groups
            and n_groups * n_biases * network.n_weights <= _MOST_COUPLING_CELLS
        )
        factors = np.vstack([np.ones(data.n_rows), data.inputs[sources]])
        of_row = table[:, constant.column].astype(int)
        levels.append(Level(of_row, n_groups, factors, *np.nonzero(is_shifted)))
    if (n_dense := sum(level.size for level in levels[:-1])) > _MOST_DENSE_OFFSETS:
        raise CredenetError(
            f"The evidence method takes up to {_MOST_DENSE_OFFSETS:,} group effects besides those "
            f"of the largest level, and there are {n_dense:,}. Use ",
            argument("method", "hmc"),
            ".",
        )
    return tuple(levels)


def _constants(effects: list[GroupEffect]) -> list[GroupEffect]:
    """One effect for each level, from the fewest groups to the most."""
    return sorted((one for one in effects if one.source is None), key=lambda one: one.width)


def linearize(objective: Objective, mode: Mode, effects: list[GroupEffect]) -> LinearizedNetwork:
    """The Gaussian at a mode, with the groups' offsets integrated out and their spread kept."""
    network, root, noise = objective.model.network, mode.covariance_root, mode.state.noise_variance
    if len(root) > network.n_weights:  # QR keeps the root triangular.
        root = np.linalg.qr(root[:, : network.n_weights][:, ::-1]).R[::-1, ::-1]
    center = mode.state.weights[: network.n_weights]
    member = LinearizedNetwork(network, center, pack_lower_triangle(root), noise)
    if (fitted := objective.effects) is None:
        return member
    at_center = member.networks(objective.model_at(mode.state).likelihood)
    inputs = objective.data.inputs[:, some_rows(objective.data.n_rows, 100)]
    variances = fitted.split(1 / objective.weight_precisions(mode.state))
    spreads: dict[int, Spread] = {}
    for constant, level, offsets, (variance, *_) in zip(
        _constants(effects), fitted.levels, fitted.split(mode.state.weights), variances, strict=True
    ):
        # The estimates show how offsets go together. They are shrunk, and the rest is independent.
        seen = np.sum((shown := offsets / np.sqrt(max(len(offsets) - 1, 1))) ** 2, axis=0)
        unseen = np.diag(np.sqrt(np.maximum(variance - seen, 0)))
        own = np.zeros((len(offsets) + len(unseen), len(level.factors), len(outer_biases(network))))
        own[:, level.terms, level.units] = np.vstack([shown, unseen])
        sources = sources_of(effects, constant.column)
        spread = spread_of(at_center, own.reshape(1, len(own), -1), sources, inputs)
        # Each offset counts as far as it is seen, for that of an idle unit can have any variance.
        shares = np.clip(seen / variance, 1e-6, 1)
        reliability = float(np.average(shares, weights=shares))
        spreads[constant.column] = replace(spread, n_groups=level.n_groups, reliability=reliability)
    return replace(member, spreads=tuple(spreads[column] for column in sorted(spreads)))


def with_room_for_groups(posterior: Posterior, problem: Problem) -> Posterior:
    """Noise of a given size cannot take in the groups' spread, but drawn networks can."""
    is_full = problem.rows.groups is not None and not can_widen(problem.likelihood)
    return posterior.sampled() if is_full else posterior


def evidence_of(mode: Mode) -> Evidence:
    return Evidence(mode.log_evidence, mode.log_occam_factor, mode.effective_parameters)


def choose_committee(modes: list[Mode]) -> list[int]:
    """Rank the modes by evidence, and drop those that are clearly stuck.

    Weighting by the evidence would leave one member, and it is too rough an estimate for that.
    Equal shares predict better, among the modes that trail by less than a nat per parameter.
    """
    ranked = sorted(range(len(modes)), key=lambda index: -modes[index].log_evidence)
    best = modes[ranked[0]]

    def is_close(mode: Mode) -> bool:
        margin = 1 + (best.effective_parameters + mode.effective_parameters) / 2
        return mode.log_evidence >= best.log_evidence - margin

    return [index for index in ranked if is_close(modes[index])]


def _train(
    objectives: list[Objective], starts: list[Start], seed: int, index: int, tick: Progress
) -> Mode:
    objective, start = objectives[index], starts[index]
    state = objective.start(np.random.default_rng((seed, index)), start.looseness)
    return maximize_evidence(objective, state, start.schedule, tick)


def warn_of_wild_targets(
    problem: Problem, data: Data, remedy: str = "fit again"
) -> tuple[Notice, ...]:
    farthest = np.abs(data.targets).max()
    if problem.scaling is None or farthest < _WILD_TARGET:
        return ()
    return (
        Notice.of(
            f"A target value lies {farthest:,.0f} standard deviations from the rest, and Gaussian "
            f"noise lets it sway every prediction. Correct it, or {remedy} with ",
            argument("method", "hmc"),
            " and ",
            argument("noise", "student"),
            ".",
        ),
    )


def warn_of_crowding(problem: Problem, data: Data, options: Options) -> tuple[Notice, ...]:
    """The columns' precisions are optimised, and the error bars do not allow for that choice."""
    n_columns = problem.schema.n_used
    n_values = np.count_nonzero(data.weights)
    is_crowded = n_columns >= _MANY_COLUMNS and n_values < _FEWEST_VALUES_PER_COLUMN * n_columns
    if not (is_crowded and options.ard and options.prior_precision is None):
        return ()
    return (
        Notice.of(
            f"{n_values:,} target values are few for picking out which of {n_columns:,} columns "
            "matter, so the error bars may be too narrow. Use ",
            argument("method", "hmc"),
            ", or leave out the columns that you know beforehand to be of little use.",
        ),
    )
