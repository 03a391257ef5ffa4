"""From a few scores for each row to the parameters of any likelihood, by a linear map.

A closed form needs Gaussian noise, and the targets may be classes, counts or censored. So a model
first gives scores, and this small map is fitted to the scores of rows that the model has not seen.
For two classes that is Platt's scaling. For numbers it learns the size and the shape of the noise.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from credenet._arrays import FloatArray
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data

_INTERCEPT_STD = 5.0
_SHAPE_STD = 1.5  # Nothing but its prior holds an unused component's share, or a Gaussian's tail.
_MOST_ROUNDS, _ROUND_EVALUATIONS = 4, 40


class Head(NamedTuple):
    """``slopes`` has shape (parameters, targets, scores), and the others (parameters, targets)."""

    slopes: FloatArray
    intercepts: FloatArray  # less the parameters' starts, as a network holds them
    intercept_errors: FloatArray
    outputs: FloatArray  # for the rows that it was fitted to, with their doubt


def fit_head(
    likelihood: Likelihood, data: Data, doubt: FloatArray | None, slope_std: float
) -> Head:
    """The most probable map from ``data.inputs``, the scores.

    Those are guesses of the location outputs, and perhaps then of the scale outputs, from which the
    slopes may depart by about ``slope_std``. ``doubt``, (targets, rows), is the variance of the
    locations' guesses. It accounts for that much of the scatter, and leaves the rest to the noise.
    """
    roles, varies, starts = (np.array(each) for each in zip(*likelihood.parameters, strict=True))
    n_targets, n_scores = len(data.weights), len(data.inputs)
    sources = np.vstack([data.inputs, np.ones(data.n_rows)])
    is_scale = (roles == "scale")[:, None, None]
    guesses = likelihood.as_locations(data.targets)

    means = np.zeros((len(roles), n_targets, n_scores + 1))
    own = np.eye(len(guesses), n_scores + 1)
    means[roles == "location"] = own.reshape(-1, n_targets, n_scores + 1)
    if n_scores == 2 * n_targets and likelihood.is_numeric:
        means[(roles == "scale") & varies] = np.eye(n_targets, n_scores + 1, n_targets)
    stds = np.zeros_like(means) + slope_std * varies[:, None, None]
    is_free = np.isin(roles, ["location", "scale"])  # A rare component lies far from the rest.
    stds[..., -1] = np.where(is_free, _INTERCEPT_STD, _SHAPE_STD)[:, None]
    first = means.copy()
    misses = np.where(data.weights > 0, guesses - data.inputs[: len(guesses)], np.nan)
    misses[np.isnan(misses).all(axis=1)] = 0
    level = (np.nanmedian if likelihood.is_numeric else np.nanmean)(misses, axis=1, keepdims=True)
    first[roles == "location", :, -1] = level.reshape(-1, n_targets)
    if likelihood.is_numeric:
        squares = (misses - level) ** 2 + 1e-10
        scatter, scales = np.sqrt(np.nanmean(squares, axis=1)), np.flatnonzero(roles == "scale")
        first[roles == "location", :, -1] += starts[roles == "location", None] * (scatter - 1)
        first[scales, :, -1] = np.log(scatter)
        if likelihood.is_multimodal:  # One component starts as narrow as the bulk of the errors.
            first[scales[len(scales) // 2], :, -1] = np.log(np.nanmedian(squares, axis=1)) / 2
        first[scales, :, -1] -= starts[scales, None]

    def outputs_at(weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The outputs with the doubt in their scales, and their slopes in those without."""
        plain = weights @ sources + starts[:, None, None]
        if doubt is None:
            return plain, np.ones(1)
        wide = np.where(is_scale, np.logaddexp(2 * plain, np.log(doubt + 1e-300)) / 2, plain)
        return wide, np.exp(2 * (plain - wide))

    def errors_at(weights: FloatArray) -> FloatArray:
        curvatures = likelihood.at_rows(data.targets).curvature(outputs_at(weights)[0])
        information = (data.weights * curvatures) @ sources.T**2
        return np.asarray(stds / np.sqrt(1 + stds**2 * information))

    def objective(moves: FloatArray, at: FloatArray, steps: FloatArray) -> tuple[float, FloatArray]:
        weights = at + steps * moves.reshape(at.shape)
        (outputs, shares), standard = outputs_at(weights), (weights - means) / (stds + 1e-300)
        fit = np.sum(data.weights * likelihood.log_density(outputs, data.targets))
        pulls = (data.weights * shares * likelihood.gradient(outputs, data.targets)) @ sources.T
        value = np.sum(standard**2) / 2 - fit
        gradient = (steps * (standard / (stds + 1e-300) - pulls)).ravel()
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (1e30, moves)

    # Measured in their standard errors, all the weights are about equally well known. Those errors
    # change as a component narrows to a spike, and the search would stall without fresh ones.
    best, options = first, {"maxfun": _ROUND_EVALUATIONS, "gtol": 0.1, "ftol": 0}
    for _ in range(_MOST_ROUNDS):
        with np.errstate(all="ignore"):
            steps, still = errors_at(best), np.zeros(best.size)
            found = optimize.minimize(
                objective, still, (best, steps), "L-BFGS-B", True, options=options
            )
        best = best + steps * found.x.reshape(best.shape)
        if found.success:
            break
    return Head(best[..., :-1], best[..., -1], errors_at(best)[..., -1], outputs_at(best)[0])
