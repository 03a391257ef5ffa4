"""An estimate of test performance from one fit, by importance sampling.

A case multiplies the posterior by its density under each network. So weighting each sampled
network by one over that density undoes the case's influence (Gelfand, Dey and Chang 1992).

Chains that stay in separate modes would stay there without the row too. The weights are therefore
normalised within each chain, and the chains' predictions averaged (Yao, Vehtari and Gelman 2022).
That errs on the hopeful side, since a chain sees only part of what a row has done to it. Weights
normalised over all the chains err on the gloomy side, since the worst chain decides each row.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, logsumexp

from credenet._arrays import Array, FloatArray
from credenet._fitted.diagnostics import LeaveOneOut
from credenet._model.model import Data
from credenet._model.scaling import plain_scaling
from credenet._problem.problem import Problem

_FEWEST_NETWORKS = 30
# A value whose log weight varies more than this within a chain sways the fit too much to be left
# out by reweighting. The bound is that of Vehtari, Gelman and Gabry (2017) for WAIC.
_MOST_VARIANCE = 0.4
_MOST_DONOR_ROWS = 128


def leave_one_out(
    chains: Sequence[FloatArray],
    weights: FloatArray,
    baseline: FloatArray | None = None,
    repeats: Array = 1,
) -> LeaveOneOut | None:
    """Estimate from each chain's log densities, (draws, values). Too few networks give None.

    A value stands for ``repeats`` cases, which share its weight and are left out one at a time.
    ``baseline`` holds the same values' log densities under a model that ignores the inputs.
    """
    pooled, powers = np.concatenate(chains), weights / repeats
    if len(pooled) < _FEWEST_NETWORKS:
        return None
    shares = np.array([len(chain) for chain in chains]) / len(pooled)
    each = [_importance_sample(chain, powers) for chain in chains]
    variances = shares @ [np.var(powers * chain, axis=0) for chain in chains]
    gloomy = summarize(_importance_sample(pooled, powers), weights, None, repeats)
    return replace(
        summarize(logsumexp(each, axis=0, b=shares[:, None]), weights, baseline, repeats),
        unreliable_share=float(np.average(variances > _MOST_VARIANCE, weights=weights)),
        _pooled_nll=gloomy.nll,
    )


def _importance_sample(log_densities: FloatArray, powers: FloatArray) -> FloatArray:
    """Each value's log density under the posterior without one of its cases."""
    return np.asarray(logsumexp(log_softmax(-powers * log_densities, 0) + log_densities, axis=0))


def summarize(
    scores: FloatArray, weights: FloatArray, baseline: FloatArray | None, repeats: Array
) -> LeaveOneOut:
    """The estimate, from the log densities of values that the fit had not seen."""
    shares = weights / weights.sum()

    def mean_and_error(values: FloatArray) -> tuple[float, float]:
        mean = shares @ values
        return float(mean), float(np.linalg.norm(shares * (values - mean) / np.sqrt(repeats)))

    estimate = LeaveOneOut(*mean_and_error(-scores), unreliable_share=0.0)
    if baseline is None:
        return estimate
    gain, gain_error = mean_and_error(scores - baseline)
    return replace(estimate, baseline_nll=estimate.nll + gain, _gain_error=gain_error)


def baseline_log_densities(
    problem: Problem, sample: Problem, data: Data, outputs: FloatArray
) -> FloatArray:
    """Those of the sample's values, (targets, rows), for a forecaster who ignores the inputs.

    For classes that is their shares of the training rows. For numbers it is the better of a
    Gaussian and the model's own predictions for other rows, pooled. Against a Gaussian alone, a
    skewed target would look predictable from inputs that say nothing.
    """
    likelihood, y, weights = problem.likelihood, problem.rows.y, problem.rows.weights
    if likelihood.n_classes:
        shares = np.bincount(y[:, 0].astype(int), weights) / weights.sum()
        return np.asarray(np.log(shares[sample.rows.y.T.astype(int)]))

    donors = np.arange(min(data.n_rows, _MOST_DONOR_ROWS))
    donated = np.moveaxis(outputs[:, donors % outputs.shape[1], :, donors], 0, 1)
    donated = np.broadcast_to(donated[..., None], (*donated.shape, data.n_rows))
    shares = sample.rows.weights[donors, None, None] * (donors[:, None, None] != range(data.n_rows))
    pooled = logsumexp(sample.log_likelihoods(donated, data), axis=0, b=shares / shares.sum(axis=0))
    if likelihood.is_discrete or likelihood.is_censored or likelihood.bounds:
        return np.asarray(pooled)  # Probabilities do not compare with a Gaussian's density.

    scaling = plain_scaling(y, weights)
    squares = np.nan_to_num(scaling.standardize(sample.rows.y)) ** 2
    gaussian = -(squares + np.log(2 * np.pi)) / 2 - np.log(scaling.scale)[:, None]
    is_better = np.sum(data.weights * (pooled - gaussian), axis=1, keepdims=True) > 0
    return np.asarray(np.where(is_better, pooled, gaussian))
