"""Monotone columns: the prior that keeps a fit to them, and a check of whether the rows agree."""

from collections.abc import Iterator

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._auto.options import Options
from credenet._auto.problem import Problem
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Gap, Logarithm, Ramps, Scaled
from credenet._errors import Notice, Phrase, argument
from credenet._fitted.posteriors.interface import Posterior
from credenet._fitted.posteriors.pooling import has_role
from credenet._io.names import quote
from credenet._model.model import Model
from credenet._model.monotone import weight_signs, with_signs
from credenet._model.priors import Prior

_MOST_CHECKED_ROWS = 3000
_CHECKED_NETWORKS = 32
_CUTS = np.linspace(0.1, 0.9, 9)  # quantiles of a column
_CLEAR = 3.5  # standard errors, which chance passes at one of the cuts about once in a thousand
_LEAST_NOISE_STEP = 0.5  # in the variance, as a share of it. Less hardly moves the coverage.


def monotone_prior(prior: Prior, model: Model, encoding: Encoding, options: Options) -> Prior:
    """The prior under which every network obeys ``options.monotonic``."""
    if not options.monotonic:
        return prior
    trends = []
    for part in encoding.parts:
        direction = 0 if isinstance(part, Gap) else options.monotonic.get(part.column, 0)
        # A date's seasons go both up and down.
        is_cyclic = direction and not isinstance(part, Scaled | Logarithm | Ramps)
        trends += [np.nan if is_cyclic else direction] * part.width
    return with_signs(prior, weight_signs(model, np.array(trends, float)))


def doubt_constraints(
    problem: Problem, encoding: Encoding, posterior: Posterior, options: Options
) -> Iterator[Notice]:
    """Score tests of what the constraints forbid: a step the other way, and one in the noise."""
    if not options.monotonic:
        return
    problem, likelihood = problem.subsample(_MOST_CHECKED_ROWS, options.seed), problem.likelihood
    data, rows = problem.encode(encoding), problem.rows
    outputs = posterior.thinned(_CHECKED_NETWORKS).central_outputs(data.inputs)
    scores = likelihood.gradient(np, outputs, data.targets).mean(axis=1) * data.weights
    clusters = np.arange(len(rows.y)) if rows.groups is None else rows.groups
    plain = encoding.without_ramps()
    for column, direction in options.monotonic.items():
        name, values = quote(problem.schema.names[column]), rows.table[:, column]
        if np.isnan(values).all():
            continue
        steps = _steps(values, np.asarray(plain.encode(rows.table))[plain.input_columns != column])
        locations, scales = (
            _pulls(steps, scores[has_role(likelihood, role)].sum(axis=0), data.weights, clusters)
            for role in ("location", "scale")
        )
        if np.any(direction * locations < 0):
            yield Notice.of(
                f"The rows clearly contradict the constraint on {name}: over part of its range "
                "the target moves the other way, and predictions there are biased. Check its "
                "direction in ",
                Phrase("monotonic_cst", "--increasing or --decreasing"),
                ", or leave it free.",
                kind="contradicted_constraint",
            )
        elif likelihood.is_numeric and np.abs(scales).max() > _LEAST_NOISE_STEP:
            yield Notice.of(
                f"The noise changes with {name}, which it may not in a fit that is monotone in "
                "that column. So intervals are too narrow at one end of it and too wide at the "
                "other. If the noise grows with the target, try ",
                argument("noise", "positive"),
                ", and otherwise leave the column free.",
                kind="constrained_noise",
            )


def _steps(values: FloatArray, others: FloatArray) -> FloatArray:
    """A step up at each cut, (cuts, rows), less what the other inputs could imitate."""
    steps = values > np.nanquantile(values, _CUTS)[:, None]
    design = np.vstack([np.ones(len(values)), *others[: len(values) // 2]])
    return np.asarray(steps - np.linalg.lstsq(design.T, steps.T)[0].T @ design)


def _pulls(
    steps: FloatArray, scores: FloatArray, weights: FloatArray, clusters: IntArray
) -> FloatArray:
    """Each target's mean change in its ``scores`` at each step, or 0 where chance explains it."""
    terms = (steps[:, None] * scores).reshape(-1, len(clusters))
    sums = np.array([np.bincount(clusters, term) for term in terms])
    # Related rows raise the variance. A few quiet ones must not lower it.
    pooled = np.outer(np.sum(steps**2, axis=1), np.mean(scores**2, axis=1)).ravel()
    variances, totals = np.maximum(np.sum(sums**2, axis=1), pooled), sums.sum(axis=1)
    sizes = (steps**2 @ weights.T).ravel() + 1e-9
    return np.where(totals**2 > _CLEAR**2 * variances + 1e-9, totals / sizes, 0.0)
