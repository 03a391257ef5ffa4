"""The evidence engine: train from several starts, and keep the good ones as a committee."""

import functools

import numpy as np

from credenet._auto.evidence_plan import Start, plan_starts, step_work
from credenet._auto.options import Options
from credenet._auto.outcome import Outcome
from credenet._auto.priors import evidence_prior
from credenet._auto.problem import Problem
from credenet._data.encoding import Encoding
from credenet._errors import Notice, argument
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.posteriors.linearized import (
    LinearizedNetwork,
    LinearizedPosterior,
    pack_lower_triangle,
)
from credenet._inference.evidence.training import Mode, Objective, maximize_evidence
from credenet._inference.parallel import Progress, run_tasks
from credenet._model.model import Data, Model
from credenet._model.weight_groups import group_weights

# Smaller steps are spent in Python, where threads only get in each other's way.
_LEAST_PARALLEL_WORK = 3e6
_WILD_TARGET = 20.0
# With this many columns and so few values for each, some useless ones will fit by chance.
_MANY_COLUMNS = 20
_FEWEST_VALUES_PER_COLUMN = 3


def fit_evidence(problem: Problem, options: Options) -> Outcome:
    rows, likelihood = problem.rows, problem.likelihood
    encoding = Encoding.learn(
        problem.schema, rows.table, rows.weights, soften=not options.is_linear
    )
    data = problem.encode(encoding)
    starts = plan_starts(likelihood, data, options)
    objectives = []
    for model, _, _ in starts:
        grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
        prior = evidence_prior(model, grouping, options.prior_precision)
        objectives.append(Objective.build(likelihood, model, data, prior))
    is_worth_threads = len(starts) > 1 and step_work(starts[0].model, data) > _LEAST_PARALLEL_WORK
    task = functools.partial(_train, objectives, starts, options.seed)
    modes = run_tasks(
        task, len(starts), options.n_jobs if is_worth_threads else 1, options.progress
    )
    chosen = choose_committee(modes)
    committee = tuple(linearize(starts[index].model, modes[index]) for index in chosen)
    return Outcome(
        encoding,
        LinearizedPosterior(likelihood, committee),
        committee[0].network.hidden_layer_sizes,
        evidence=evidence_of(modes[chosen[0]]),
        notices=warn_of_wild_targets(problem, data) + warn_of_crowding(problem, data, options),
    )


def linearize(model: Model, mode: Mode) -> LinearizedNetwork:
    root = pack_lower_triangle(mode.covariance_root)
    return LinearizedNetwork(model.network, mode.state.weights, root, mode.state.noise_variance)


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
