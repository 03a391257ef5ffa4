"""The course of a fit: from rows, through a likelihood and an engine, to a fitted model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.column_effects import column_effects
from credenet._auto.correlation import with_correlation
from credenet._auto.likelihood import pose_problem, stray_chance
from credenet._auto.stack import fit_stack
from credenet._data.rows import Rows, merge_repeats
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._diagnosis.diagnostics import diagnose
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.follow_up import FollowUp
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.marginals import Marginals
from credenet._fitted.novelty.model import NoveltyModel
from credenet._fitted.training_summary import TrainingSummary
from credenet._fitted.unknown_cells import StandIns
from credenet._members.evidence import fit_evidence
from credenet._members.groups import summarize_groups, with_group_column
from credenet._members.monotone import doubt_constraints
from credenet._members.outcome import Outcome
from credenet._problem.measurement import suggest_bounds
from credenet._problem.options import Options
from credenet._problem.problem import Problem
from credenet._problem.related_rows import discount_copies, settle_groups
from credenet._problem.weights import settle_weights

# Beyond this, a pass over all the rows for every step costs more than exact sampling is worth.
_MOST_HMC_ROWS = 12_000

Engine = Callable[[Problem, Options], Outcome]


def fit_model(
    schema: Schema,
    rows: Rows[FloatArray],
    targets: Targets,
    options: Options,
    engine: Engine | None = None,
) -> FittedModel:
    """Infer a posterior, and draw from the rows all that will be wanted once they are gone.

    Without an ``engine`` the model is a perceptron, fitted by the method of the ``options``.
    """
    given, on_weights = settle_weights(rows)
    rows = merged = merge_repeats(given)
    # Neither a linear model nor a given noise level can mistake copies for a lack of noise.
    if not options.is_linear and options.noise_precision is None:
        rows = discount_copies(rows)
    takes_copies = options.is_linear and options.noise_precision is None
    summary, are_replicates = TrainingSummary.of(rows), rows.groups is None
    rows, notices = settle_groups(schema, rows)
    if options.method == "auto":
        named = options.hidden_layer_sizes, options.activation, options.prior_precision
        is_open = options.ard and all(one is None for one in (*named, options.noise_precision))
        method = "hmc" if len(rows) <= _MOST_HMC_ROWS else "minibatch"
        options = replace(options, method=method, is_open=is_open)

    problem, noise = pose_problem(schema, with_group_column(rows), targets, options)
    outcome = (engine or _fit_perceptron)(problem, options)
    evidence = _evidence(problem, outcome)
    if evidence and takes_copies and (once := discount_copies(merged)) is not merged:
        # Evidence compares models of the same rows only, and a network counts copies once.
        rival, _ = pose_problem(
            schema, with_group_column(settle_groups(schema, once)[0]), targets, options
        )
        evidence = _evidence(rival, fit_evidence(rival, replace(options, progress=None)))
    problem = problem._replace(rows=rows)
    outcome = outcome._replace(notices=on_weights + notices + outcome.notices)

    groups = summarize_groups(problem, outcome.encoding, outcome.posterior, are_replicates)
    outcome = outcome._replace(notices=outcome.notices + suggest_bounds(problem.likelihood, rows))
    doubts = doubt_constraints(problem, outcome.encoding, outcome.posterior, options)
    outcome = outcome._replace(notices=(*outcome.notices, *doubts))
    # The checks count cases. Rows that coincide by chance are several, and copies are one.
    are_related = rows.groups is not None or discount_copies(merged) is not merged
    cases = rows if are_related else given.take(given.is_informative)
    marginals = Marginals.fit(cases, schema, bool(targets.classes))
    relevance, extrapolation = column_effects(problem, outcome, marginals, options)
    fitted = FittedModel(
        schema=schema,
        targets=targets,
        encoding=outcome.encoding,
        posterior=outcome.posterior,
        likelihood=problem.likelihood,
        scaling=problem.scaling,
        novelty=NoveltyModel.fit(rows.table, schema, options.seed, rows.weights, marginals),
        relevance=relevance,
        diagnostics=diagnose(problem._replace(rows=cases), outcome, targets, options.seed),
        evidence=evidence,
        method=options.method,
        noise=noise,
        hidden_layer_sizes=outcome.hidden_layer_sizes,
        n_rows=int(given.is_informative.sum()),
        summary=summary,
        stray_chance=stray_chance(problem, options),
        is_monotone=bool(options.monotonic),
        follow_up=FollowUp.of(rows, problem.likelihood.support),
        groups=groups,
        members=outcome.members,
        stand_ins=StandIns.learn(schema, rows, np.random.default_rng(options.seed)),
        extrapolation=extrapolation,
    )
    return with_correlation(fitted, rows, options.seed)


def _fit_perceptron(problem: Problem, options: Options) -> Outcome:
    if options.method == "evidence":
        return fit_evidence(problem, options)
    return fit_stack(problem, options)


def _evidence(problem: Problem, outcome: Outcome) -> Evidence | None:
    """The evidence for the targets in their own units, in which all models can be compared."""
    evidence = outcome.evidence
    if evidence is None or problem.scaling is None:
        return evidence
    n_measured = problem.rows.weights @ ~np.isnan(problem.rows.y)
    log_jacobian = float(n_measured @ np.log(problem.scaling.scale))
    return replace(evidence, log_evidence=evidence.log_evidence - log_jacobian)
