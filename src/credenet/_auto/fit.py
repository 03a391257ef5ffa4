"""The course of a fit: from rows, through a likelihood and an engine, to a fitted model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.diagnostics import diagnose
from credenet._auto.evidence import fit_evidence
from credenet._auto.likelihood import pose_problem
from credenet._auto.options import Options
from credenet._auto.outcome import Outcome
from credenet._auto.problem import Problem
from credenet._auto.related_rows import discount_copies
from credenet._auto.sampling import sample_posterior
from credenet._data.rows import Rows, merge_repeats
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.model import NoveltyModel
from credenet._fitted.relevance import column_relevance
from credenet._fitted.summaries import expectations
from credenet._fitted.training_summary import TrainingSummary
from credenet._model.model import Data

# Beyond this, a pass over all the rows for every step costs more than exact sampling is worth.
_MOST_HMC_ROWS = 12_000
# Diagnostics and relevance are averages over rows, which a sample gives well enough.
_MOST_SAMPLED_ROWS = 1000
_RELEVANCE_ROW_PASSES = 10_000
_RELEVANCE_NETWORKS = 24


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
    n_rows = int(rows.is_informative.sum())
    rows = merge_repeats(rows)
    # Neither a linear model nor a given noise level can mistake copies for a lack of noise.
    if not options.is_linear and options.noise_precision is None:
        rows = discount_copies(rows)
    if options.method == "auto":
        options = replace(options, method="hmc" if len(rows) <= _MOST_HMC_ROWS else "minibatch")
    problem, noise = pose_problem(schema, rows, targets, options)
    outcome = (engine or _fit_perceptron)(problem, options)
    sample = problem.subsample(_MOST_SAMPLED_ROWS, options.seed).encode(outcome.encoding)
    return FittedModel(
        schema=schema,
        targets=targets,
        encoding=outcome.encoding,
        posterior=outcome.posterior,
        likelihood=problem.likelihood,
        scaling=problem.scaling,
        novelty=NoveltyModel.fit(rows.table, schema, options.seed, rows.weights),
        relevance=_relevance(problem, outcome, sample),
        diagnostics=diagnose(problem, outcome, sample),
        evidence=_evidence(problem, outcome),
        method=options.method,
        noise=noise,
        hidden_layer_sizes=outcome.hidden_layer_sizes,
        n_rows=n_rows,
        summary=TrainingSummary.of(rows),
    )


def _fit_perceptron(problem: Problem, options: Options) -> Outcome:
    if options.method == "evidence":
        return fit_evidence(problem, options)
    return sample_posterior(problem, options.method, options)


def _relevance(problem: Problem, outcome: Outcome, sample: Data) -> FloatArray:
    posterior = outcome.posterior.thinned(_RELEVANCE_NETWORKS)
    n_columns = len(problem.schema.columns)

    def predict(inputs: FloatArray) -> FloatArray:
        outputs = posterior.central_outputs(inputs)
        return np.asarray(expectations(problem.likelihood, outputs).mean(axis=0))

    inputs = sample.inputs[:, : max(_RELEVANCE_ROW_PASSES // n_columns, 64)]
    return column_relevance(predict, inputs, outcome.encoding.input_columns, n_columns)


def _evidence(problem: Problem, outcome: Outcome) -> Evidence | None:
    """The evidence for the targets in their own units, in which all models can be compared."""
    evidence = outcome.evidence
    if evidence is None or problem.scaling is None:
        return evidence
    n_measured = problem.rows.weights @ ~np.isnan(problem.rows.y)
    log_jacobian = float(n_measured @ np.log(problem.scaling.scale))
    return replace(evidence, log_evidence=evidence.log_evidence - log_jacobian)
