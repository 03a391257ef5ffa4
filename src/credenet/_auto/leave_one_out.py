"""An estimate of test performance from one fit, by importance sampling.

A row of weight w multiplies the posterior by p ** w, where p is its density under a network. So
weighting each sampled network by p ** -w undoes that row's influence (Gelfand, Dey and Chang 1992).

Chains that stay in separate modes would stay there without the row too. The weights are therefore
normalised within each chain, and the chains' predictions averaged (Yao, Vehtari and Gelman 2022).
That errs on the hopeful side, since a chain sees only part of what a row has done to it. Weights
normalised over all the chains err on the gloomy side, since the worst chain decides each row.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, logsumexp

from credenet._arrays import FloatArray
from credenet._auto.problem import Problem
from credenet._fitted.diagnostics import LeaveOneOut
from credenet._model.likelihoods import NoiseModel
from credenet._model.model import Data
from credenet._model.scaling import plain_scaling

_FEWEST_NETWORKS = 30
# A value whose log weight varies more than this within a chain sways the fit too much to be left
# out by reweighting. The bound is that of Vehtari, Gelman and Gabry (2017) for WAIC.
_MOST_VARIANCE = 0.4
_MOST_DONOR_ROWS = 128


def leave_one_out(
    log_densities: FloatArray, weights: FloatArray, baseline: FloatArray | None = None
) -> LeaveOneOut | None:
    """Estimate from log densities of shape (chains, draws, values). Too few networks give None.

    ``baseline`` holds the same values' log densities under a model that ignores the inputs.
    """
    n_chains, n_draws, n_values = log_densities.shape
    if n_chains * n_draws < _FEWEST_NETWORKS:
        return None
    scores = _importance_sample(log_densities, weights)
    variances = np.var(weights * log_densities, axis=1).mean(axis=0)
    pooled = _importance_sample(log_densities.reshape(1, -1, n_values), weights)
    nll, standard_error = _mean_and_error(-scores, weights)
    estimate = LeaveOneOut(
        nll,
        standard_error,
        float(np.average(variances > _MOST_VARIANCE, weights=weights)),
        _pooled_nll=_mean_and_error(-pooled, weights)[0],
    )
    if baseline is None:
        return estimate
    gain, gain_error = _mean_and_error(scores - baseline, weights)
    return replace(estimate, baseline_nll=nll + gain, _gain_error=gain_error)


def _importance_sample(log_densities: FloatArray, weights: FloatArray) -> FloatArray:
    """Each value's log density under the posterior without it."""
    log_ratios = log_softmax(-weights * log_densities, axis=1) - np.log(len(log_densities))
    return np.asarray(logsumexp(log_ratios + log_densities, axis=(0, 1)))


def _mean_and_error(values: FloatArray, weights: FloatArray) -> tuple[float, float]:
    shares = weights / weights.sum()
    mean = shares @ values
    return float(mean), float(np.linalg.norm(shares * (values - mean)))


def baseline_log_densities(
    problem: Problem, sample: Problem, data: Data, outputs: FloatArray
) -> FloatArray:
    """Those of the sample's values, (targets, rows), for a forecaster who ignores the inputs.

    For classes that is their shares of the training rows. For numbers it is the better of a
    Gaussian and the model's own predictions for other rows, pooled. Against a Gaussian alone, a
    skewed target would look predictable from inputs that say nothing.
    """
    likelihood, y, weights = problem.likelihood, problem.rows.y, problem.rows.weights
    if not isinstance(likelihood, NoiseModel):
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
