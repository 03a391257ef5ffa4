"""The evidence engine: train from several starts, and keep the good ones as a committee."""

import functools

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.evidence_plan import Start, plan_starts, step_work
from credenet._auto.groups import between_share
from credenet._auto.options import Options
from credenet._auto.outcome import Outcome
from credenet._auto.priors import evidence_prior
from credenet._auto.problem import Problem
from credenet._data.encoding import Encoding
from credenet._data.rows import fingerprints, some_rows
from credenet._errors import Notice, argument
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.posteriors.linearized import (
    LinearizedNetwork,
    LinearizedPosterior,
    pack_lower_triangle,
)
from credenet._fitted.posteriors.sampled import Networks
from credenet._inference.evidence.group_effects import GroupEffects
from credenet._inference.evidence.training import Mode, Objective, maximize_evidence
from credenet._inference.parallel import Progress, run_tasks
from credenet._io.names import quote
from credenet._model.model import Data, Model
from credenet._model.weight_groups import Grouping, group_weights, outer_biases

# Smaller steps are spent in Python, where threads only get in each other's way.
_LEAST_PARALLEL_WORK = 3e6
# Every level is a dense input with weights of its own, and the cost is cubic in the weights.
_MOST_LEVELS, _MOST_LEVELS_IF_LINEAR = 65, 300
# Shifts of the hidden units are told apart only by several rows, and each needs a row of memory.
_FEWEST_ROWS_TO_BEND = 4
_MOST_COUPLING_CELLS = 2e7
_WILD_TARGET = 20.0
# With this many columns and so few values for each, some useless ones will fit by chance.
_MANY_COLUMNS = 20
_FEWEST_VALUES_PER_COLUMN = 3


def fit_evidence(problem: Problem, options: Options) -> Outcome:
    likelihood = problem.likelihood
    encoding, data, notices = encode_densely(problem, soften=not options.is_linear)
    starts = plan_starts(likelihood, data, options)
    objectives = []
    for model, _, _ in starts:
        grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
        objectives.append(build_objective(problem, model, data, grouping, options))
    is_worth_threads = len(starts) > 1 and step_work(starts[0].model, data) > _LEAST_PARALLEL_WORK
    task = functools.partial(_train, objectives, starts, options.seed)
    modes = run_tasks(
        task, len(starts), options.n_jobs if is_worth_threads else 1, options.progress
    )
    chosen = choose_committee(modes)
    committee = tuple(linearize(objectives[index], modes[index]) for index in chosen)
    return Outcome(
        encoding,
        LinearizedPosterior(likelihood, committee),
        committee[0].network.hidden_layer_sizes,
        evidence=evidence_of(modes[chosen[0]]),
        between_share=group_share(objectives[chosen[0]], modes[chosen[0]]),
        notices=notices
        + warn_of_wild_targets(problem, data)
        + warn_of_crowding(problem, data, options),
    )


def encode_densely(problem: Problem, soften: bool) -> tuple[Encoding, Data, tuple[Notice, ...]]:
    """Encode the rows with no input for their groups, and with the rarest levels pooled."""
    schema, rows = problem.schema, problem.rows
    most = _MOST_LEVELS if soften else _MOST_LEVELS_IF_LINEAR
    encoding = Encoding.learn(schema, rows.table, rows.weights, soften=soften, most_levels=most)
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
    encoding = encoding.without_groups()
    data = problem.encode(encoding)
    return encoding, data._replace(inputs=np.asarray(data.inputs)), notices


def build_objective(
    problem: Problem, model: Model, data: Data, grouping: Grouping, options: Options
) -> Objective:
    groups, network, effects = problem.rows.groups, model.network, None
    if groups is not None:
        n_groups = groups.max() + 1
        n_cells = n_groups * len(outer_biases(network)) * network.n_weights
        n_points = len(np.unique(fingerprints(problem.rows.table)))
        bends = n_points >= _FEWEST_ROWS_TO_BEND * n_groups and n_cells <= _MOST_COUPLING_CELLS
        effects = GroupEffects.build(network, groups, in_hidden_layer=bends)
        grouping = effects.extend(grouping)
    prior = evidence_prior(model, grouping, options.prior_precision)
    return Objective.build(problem.likelihood, model, data, prior, effects)


def linearize(objective: Objective, mode: Mode) -> LinearizedNetwork:
    """The Gaussian at a mode. With groups of rows, it is that for a new group."""
    network, root, noise = objective.model.network, mode.covariance_root, mode.state.noise_variance
    if objective.effects is not None:
        variances = _shift_variances(objective, mode)
        if noise is not None:  # The outputs' shifts are noise, which more rows would not remove.
            noise = noise + variances[-len(noise) :, None]
            variances[-len(noise) :] = 0
        # Add the variances to those of the biases. QR keeps the root triangular.
        shifts = np.sqrt(variances)[:, None] * np.eye(len(root))[outer_biases(network)]
        root = np.asarray(np.linalg.qr(np.vstack([root, shifts])[:, ::-1], mode="r"))[::-1, ::-1]
    center = mode.state.weights[: network.n_weights]
    return LinearizedNetwork(network, center, pack_lower_triangle(root), noise)


def group_share(objective: Objective, mode: Mode) -> FloatArray | None:
    if objective.effects is None:
        return None
    model = objective.model_at(mode.state)
    at_mode = Networks(model, mode.state.weights[None, : model.network.n_weights])
    inputs = objective.data.inputs[:, some_rows(objective.data.n_rows, 200)]
    return between_share([(at_mode, np.sqrt(_shift_variances(objective, mode))[None])], inputs)


def _shift_variances(objective: Objective, mode: Mode) -> FloatArray:
    """The variance between groups of each of the `outer_biases`."""
    assert objective.effects is not None
    learned = 1 / objective.weight_precisions(mode.state)[-len(objective.effects.biases) :]
    return np.pad(learned, (len(outer_biases(objective.model.network)) - len(learned), 0))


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
