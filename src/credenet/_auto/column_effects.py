"""What each column does to the fitted function: its relevance, and the doubt past its range."""

import math

import numpy as np
from scipy import fft

from credenet._arrays import Array, FloatArray
from credenet._data.encoding_parts import Month, Season
from credenet._fitted.extrapolation import Extrapolation
from credenet._fitted.follow_up import FollowUp
from credenet._fitted.novelty.marginals import Marginals
from credenet._fitted.posteriors.pooling import has_role
from credenet._fitted.relevance import swap_changes
from credenet._members.outcome import Outcome
from credenet._problem.options import Options
from credenet._problem.problem import Problem

# The effects are averages over rows and networks, which samples give well enough.
_FEWEST_ROWS, _MOST_ROWS, _N_NETWORKS = 32, 1000, 24
_MOST_ROW_PASSES, _MOST_CELLS = 10_000, 4_000_000
_MOST_PERIODS = 64
_CYCLE_DOUBT = 0.05  # Weeks and seasons come round again, so little of their effect is in doubt.


def column_effects(
    problem: Problem, outcome: Outcome, marginals: Marginals, options: Options
) -> tuple[FloatArray, Extrapolation | None]:
    sample = problem.subsample(_MOST_ROWS, options.seed)
    outcome = outcome._replace(posterior=outcome.posterior.thinned(_N_NETWORKS))
    relevance, changes = _swap_effects(problem, sample, outcome)
    if options.is_linear:  # A line does not level off, so its own doubt keeps growing.
        return relevance, None
    # Doubt that grows in both directions would let a function turn back in a monotone column.
    is_free = [column not in options.monotonic for column in range(len(relevance))]
    columns = np.flatnonzero((marginals.high > marginals.low) & is_free)
    low, high, is_date = marginals.low, marginals.high, marginals.is_date
    for column in columns[is_date[columns]]:
        changes[:, column] *= _CYCLE_DOUBT
        changes[:, column] += _lasting_changes(sample, outcome, column)
    extrapolation = Extrapolation(
        columns, low[columns], high[columns], is_date[columns], changes[:, columns]
    )
    return relevance, extrapolation


def _swap_effects(
    problem: Problem, sample: Problem, outcome: Outcome
) -> tuple[FloatArray, FloatArray]:
    """Each column's relevance, and its `swap_changes` in the locations, (targets, columns)."""
    posterior, encoding, likelihood = outcome.posterior, outcome.encoding, problem.likelihood
    n_columns, n_targets = len(problem.schema.columns), problem.rows.y.shape[1]
    is_location = has_role(likelihood, "location")
    if follow_up := FollowUp.of(problem.rows, likelihood.support):  # Or the tail would decide.
        likelihood = follow_up.restrict(likelihood, problem.scaling)

    def predict(inputs: Array) -> FloatArray:
        outputs = posterior.central_outputs(inputs)
        locations = outputs[is_location].mean(axis=1).reshape(-1, inputs.shape[1])
        return np.concatenate([locations, likelihood.expectations(outputs).mean(axis=0)])

    # A very wide layer costs several times what the other networks do together.
    is_wide = any(chain.front for chain in getattr(posterior, "chains", ()))
    n_passes = _MOST_ROW_PASSES // (3 if is_wide else 1)
    n_rows = max(min(n_passes // n_columns, _MOST_CELLS // encoding.n_inputs), _FEWEST_ROWS)
    inputs = np.asarray(encoding.encode(sample.rows.table[:n_rows]), np.float32)
    changes = swap_changes(predict, inputs, encoding.input_columns, n_columns)
    of_locations, of_predictions = np.split(changes, [is_location.sum() * n_targets])
    # What moves the prediction of a constant is only the sampler's own scatter.
    is_constant = np.nanmin(problem.rows.y, axis=0) == np.nanmax(problem.rows.y, axis=0)
    effects = np.delete(of_predictions, np.flatnonzero(is_constant), axis=0).sum(axis=0)
    return effects / (effects.sum() or 1.0), of_locations.reshape(-1, n_targets, n_columns).mean(0)


def _lasting_changes(sample: Problem, outcome: Outcome, column: int) -> FloatArray:
    """For each target, a date's swap changes without its cycles: those of a trend and of a walk.

    A walk that happens to end near its start leaves a small trend, and a smooth fit takes most of
    its steps for noise. So its pace is read from the trend and the residuals together.
    """
    dates, likelihood = sample.rows.table[:, column], sample.likelihood
    order = np.argsort(dates)[: np.sum(~np.isnan(dates))]
    if not len(order):
        return np.zeros(1)
    data = sample._replace(rows=sample.rows.take(order)).encode(outcome.encoding)
    inputs = np.asarray(data.inputs)
    frozen = inputs.copy()
    for part, places in outcome.encoding.places():
        if part.column == column and not isinstance(part, Season | Month):
            frozen[places] = inputs[places, -1:]
    outputs, without = (outcome.posterior.central_outputs(x).mean(axis=1) for x in (inputs, frozen))

    is_location = has_role(likelihood, "location")
    trend = (outputs - without)[is_location]
    pulls = data.weights * likelihood.gradient(outputs, data.targets)[is_location]
    information = data.weights * likelihood.at_rows(data.targets).curvature(outputs)[is_location]
    starts = dates[order][:: math.ceil(len(order) / _MOST_PERIODS)]
    firsts = np.unique(np.searchsorted(dates[order], starts))
    trends, counts, pulls, information = (
        np.add.reduceat(each, firsts, axis=-1)
        for each in (trend, np.ones(len(order)), pulls, information)
    )
    # A period's residual is one step of Fisher's scoring, under a unit prior.
    levels = np.nan_to_num(trends / counts + pulls / (information + 1), posinf=0, neginf=0)
    return np.asarray(np.mean(2 * trend.var(axis=-1) + walk_variance(levels) / 3, axis=0))


def walk_variance(levels: FloatArray) -> FloatArray:
    """What a random walk gains over a series, (..., periods), that is the walk plus white noise.

    The cosine transform makes that model's n values independent: wave j has the noise's variance
    plus a step's over (2 sin(pi j / 2n))². Their ratio is the likeliest on a grid.
    """
    n = levels.shape[-1]
    if n < 2:
        return np.zeros(levels.shape[:-1])
    squares = np.asarray(fft.dct(levels, norm="ortho"))[..., None, 1:] ** 2 + 1e-300
    ratios = np.geomspace(0.1 / n**2, 100, 50)
    shapes = 1 + ratios[:, None] / (2 * np.sin(np.pi * np.arange(1, n) / (2 * n))) ** 2
    noises = np.mean(squares / shapes, axis=-1)
    best = np.argmin(np.log(noises) + np.log(shapes).mean(axis=-1), axis=-1, keepdims=True)
    return np.asarray(n * np.take_along_axis(noises * ratios, best, axis=-1)[..., 0])
