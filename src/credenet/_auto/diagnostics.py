"""Whether a fit can be trusted, and what to do if not."""

import math
import warnings

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.leave_one_out import leave_one_out
from credenet._auto.outcome import ChainRecord, Outcome
from credenet._auto.problem import Problem
from credenet._errors import Notice, argument
from credenet._fitted.diagnostics import Diagnostics
from credenet._fitted.summaries import expectations
from credenet._model.likelihoods import Gaussian
from credenet._model.model import Data

_MOST_CONVERGENCE_ROWS = 48
_LEAST_MEAN_WEIGHT = 0.25


def diagnose(problem: Problem, outcome: Outcome, sample: Data) -> Diagnostics:
    """Judge a fit on a random ``sample`` of its training rows."""
    chains = outcome.chains
    messages = _advice_on_weights(problem.rows.weights) + outcome.notices
    if chains is None:
        return Diagnostics(messages)
    outputs = outcome.posterior.central_outputs(sample.inputs)
    log_densities = problem.likelihood.log_density(np, outputs, sample.targets)
    if problem.scaling is not None:
        log_densities -= np.log(problem.scaling.scale)[:, None]
    is_measured = sample.weights > 0

    predictions = expectations(problem.likelihood, outputs[..., :_MOST_CONVERGENCE_ROWS])
    by_chain = predictions.reshape(chains.n_chains, -1, predictions[0].size)
    r_hat, effective_size = convergence(by_chain)
    errors = -np.average(log_densities[:, is_measured], axis=1, weights=sample.weights[is_measured])
    return Diagnostics(
        messages + advice(chains, r_hat, isinstance(problem.likelihood, Gaussian)),
        chains.acceptance,
        chains.n_divergences,
        chains.n_trajectories,
        r_hat,
        effective_size,
        leave_one_out(log_densities[:, is_measured], sample.weights[is_measured]),
        errors.reshape(chains.n_chains, -1),
    )


def convergence(predictions: FloatArray) -> tuple[float | None, float | None]:
    """Median R-hat and effective sample size of predictions of shape (chains, draws, values)."""
    from arviz_stats.base import array_stats

    if len(predictions) == 1:  # A lone chain can still be held against itself.
        half = predictions.shape[1] // 2
        predictions = predictions[0, : 2 * half].reshape(2, half, predictions.shape[2])
    if predictions.shape[1] < 4:
        return None, None
    varying = predictions[..., np.ptp(predictions, axis=(0, 1)) > 0]
    if varying.size == 0:
        return None, None
    # The values come target by target, and every target should be heard.
    varying = varying[..., :: math.ceil(varying.shape[2] / _MOST_CONVERGENCE_ROWS)]
    with warnings.catch_warnings(action="ignore"):
        r_hats = array_stats.rhat(varying, chain_axis=0, draw_axis=1, method="split")
        sizes = array_stats.ess(varying, chain_axis=0, draw_axis=1, method="mean")
    return float(np.nanmedian(r_hats.clip(max=1e6))), float(np.nanmedian(sizes))


def advice(
    chains: ChainRecord, r_hat: float | None, is_gaussian: bool = False
) -> tuple[Notice, ...]:
    """Name only what harms predictions.

    The usual bound of 1.01 on R-hat would nearly always fire. Chains of a network settle in
    different modes, and pooling them is what makes the error bars honest.
    """
    notices = []

    def warn(*parts: str | Notice) -> None:
        notices.append(Notice.of(*parts))

    if chains.acceptance is not None and chains.acceptance < 0.3:
        warn(
            f"The sampler accepted only {chains.acceptance:.0%} of its moves, so the error bars "
            "may be too narrow. Fit again with more effort."
        )
    if chains.n_divergences > 0.4 * chains.n_trajectories:
        tails = Notice.of(" or with ", argument("noise", "student")) if is_gaussian else ""
        warn(
            f"{chains.n_divergences} of {chains.n_trajectories} trajectories blew up. Look for "
            "wild values in the table, or fit again with more effort",
            tails,
            ".",
        )
    if r_hat is not None and r_hat > 4:
        warn(
            f"The chains disagree about the predictions (R-hat {r_hat:.1f}). Their pooled answer "
            "is usable, but more effort should make it sharper."
        )
    return tuple(notices)


def _advice_on_weights(weights: FloatArray) -> tuple[Notice, ...]:
    """Weights that were scaled to add up to one would quietly leave little but the prior."""
    if weights.mean() >= _LEAST_MEAN_WEIGHT:
        return ()
    return (
        Notice.of(
            f"A weight counts repeats of its row, so these {len(weights):,} rows count as only "
            f"{weights.sum():.3g} and the fit learns little from them. If the weights are "
            "relative, divide them by their mean."
        ),
    )
