"""Monotone columns: the prior that keeps a fit to them, and a check of whether the rows agree."""

from collections.abc import Iterator

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Gap, Logarithm, Ramps, Scaled
from credenet._errors import Notice, Phrase, argument
from credenet._fitted.posteriors.interface import Posterior
from credenet._fitted.posteriors.pooling import has_role
from credenet._io.names import quote
from credenet._model.model import Model
from credenet._model.monotone import weight_signs, with_signs
from credenet._model.priors import Prior
from credenet._problem.options import Options
from credenet._problem.problem import Problem

_MOST_CHECKED_ROWS = 3000
_N_NETWORKS = 32
# Quantiles of a column: the rows from the first to the second are compared with those up to the
# third. Near rows show a dip, and all of them a trend.
_WINDOWS = np.clip(
    [(at - far, at, at + far) for at in np.arange(1, 10) / 10 for far in (0.2, 1)], 0, 1
)
_CLEAR = 3.5  # standard errors, which chance passes in one of the windows a few times in a thousand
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
    return with_signs(prior, model.network, weight_signs(model, np.array(trends, float)))


def doubt_constraints(
    problem: Problem, encoding: Encoding, posterior: Posterior, options: Options
) -> Iterator[Notice]:
    """Score tests of what the constraints forbid: a step the other way, and one in the noise."""
    if not options.monotonic:
        return
    problem = problem.subsample(_MOST_CHECKED_ROWS, options.seed)
    data, rows, posterior = problem.encode(encoding), problem.rows, posterior.thinned(_N_NETWORKS)
    likelihood, outputs = problem.likelihood, posterior.central_outputs(data.inputs)
    scores = likelihood.gradient(outputs, data.targets).mean(axis=1) * data.weights
    information = likelihood.at_rows(data.targets).curvature(outputs) * data.weights
    is_location, is_scale = (has_role(likelihood, role) for role in ("location", "scale"))
    clusters = np.arange(len(rows.y)) if rows.groups is None else rows.groups
    plain = encoding.without_ramps()
    inputs = np.asarray(plain.encode(rows.table))
    for column, direction in options.monotonic.items():
        name, values = quote(problem.schema.names[column]), rows.table[:, column]
        if np.isnan(values).all():
            continue
        steps = _steps(values)
        own_steps = _unexplained(steps, inputs[plain.input_columns != column])
        pulls, errors = _pulls(own_steps, scores[is_location].sum(axis=0), clusters)
        # A fit that rises too steeply is pulled down too. Only a pull beyond its rise is a fall.
        levelled = np.where(
            np.arange(rows.table.shape[1]) == column, np.nanmedian(values), rows.table
        )
        effects = outputs - posterior.central_outputs(encoding.encode(levelled))
        rises = steps @ (information * effects)[is_location].mean(axis=1).sum(axis=0).T
        is_contradicted = direction * pulls + np.maximum(direction * rises, 0) < -_CLEAR * errors
        pulls, errors = _pulls(own_steps, scores[is_scale].sum(axis=0), clusters)
        least = np.maximum(_CLEAR * errors, _LEAST_NOISE_STEP * own_steps**2 @ data.weights.T)
        if is_contradicted.any():
            yield Notice.of(
                f"The rows clearly contradict the constraint on {name}: over part of its range "
                "the target moves the other way, and predictions there are biased. Check its "
                "direction in ",
                Phrase("monotonic_cst", "--increasing or --decreasing"),
                ", or leave it free.",
                kind="contradicted_constraint",
            )
        elif likelihood.is_numeric and np.any(np.abs(pulls) > least):
            yield Notice.of(
                f"The noise changes with {name}, which it may not in a fit that is monotone in "
                "that column. So intervals are too narrow at one end of it and too wide at the "
                "other. If the noise grows with the target, try ",
                argument("noise", "positive"),
                ", and otherwise leave the column free.",
                kind="constrained_noise",
            )


def _steps(values: FloatArray) -> FloatArray:
    """For each window, a centred step up by one between its two parts, (windows, rows)."""
    low, middle, high = np.nanquantile(values, _WINDOWS).T[..., None]
    is_inside = (values >= low) & (values <= high)
    is_upper = is_inside & (values > middle)
    return np.asarray(is_upper - is_inside * (is_upper.sum(1) / is_inside.sum(1).clip(1))[:, None])


def _unexplained(steps: FloatArray, others: FloatArray) -> FloatArray:
    """What the other inputs cannot imitate, and so cannot have made up for in the fit."""
    design = np.vstack([np.ones(steps.shape[1]), *others[: steps.shape[1] // 2]])
    return np.asarray(steps - np.linalg.lstsq(design.T, steps.T)[0].T @ design)


def _pulls(
    steps: FloatArray, scores: FloatArray, clusters: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The slope of the log likelihood in each step, (steps, targets), and its standard error."""
    sums = np.array([[np.bincount(clusters, step * own) for own in scores] for step in steps])
    # A pull that all groups share is no scatter, or a dozen of them could never be clear.
    sizes = np.array([[np.bincount(clusters, step**2)] for step in steps]) + 1e-200
    strays = sums - sums.sum(axis=2, keepdims=True) * sizes / sizes.sum(axis=2, keepdims=True)
    # Related rows raise the variance. A few quiet ones must not lower it.
    pooled = np.outer(np.sum(steps**2, axis=1), np.mean(scores**2, axis=1))
    return sums.sum(axis=2), np.sqrt(np.maximum(np.sum(strays**2, axis=2), pooled)) + 1e-6
