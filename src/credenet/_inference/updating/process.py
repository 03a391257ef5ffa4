"""Draw how a process has moved: a small regression on the outputs, in which most terms are zero.

Each coefficient has a spike-and-slab prior (Mitchell and Beauchamp 1988): it is what it was, or has
moved by a Gaussian amount of one of a few sizes. Every network runs a Gibbs sampler of its own. A
sweep expands the likelihood to second order, draws each term's size with the coefficients
integrated out, and then draws the coefficients. That is exact for a Gaussian's location.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._inference.updating.score import score_and_information, trusted
from credenet._model.jacobian import row_chunks
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data

# The slab, for standardised outputs and inputs. Its last sizes are for a change of units or worse.
# Rows can overrule their rarity, but they must not be drawn where rows say nothing.
_VARIANCES = np.array([0.0, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0]) ** 2
_SLAB = np.array([0.1, 0.25, 0.4, 0.25, 1e-3, 1e-5, 1e-8])
# The prior chances that the level and the gain have moved. The slopes share one that is learned.
_CHANCES = (0.5, 0.25)
# Things tend to move together or not at all, so the first move is this much less likely.
_INERTIA = 8.0
# The noise waits for the first sweeps, or it would explain a large move before that is reached.
_N_SWEEPS, _N_EARLY_SWEEPS = 28, 9
_STEP = 1e-5


class MoveTerms(NamedTuple):
    """The terms of one kind of move, and what earlier updates found of their coefficients.

    ``terms``, of shape (targets, terms, rows), starts with the level and the gain. The noise has
    only a level. ``earlier`` holds draws, (networks, targets, terms), which are zero at first.
    """

    terms: FloatArray
    earlier: FloatArray


def sample_moves(
    likelihood: Likelihood,
    outputs_after: Callable[[FloatArray], FloatArray],
    regressions: list[MoveTerms],
    data: Data,
    rng: np.random.Generator,
) -> list[FloatArray]:
    """One draw for each network of each regression's coefficients, shaped like ``earlier``.

    ``outputs_after`` gives the likelihood's parameters from the sums of the terms, which have
    shape (regressions, networks, targets, rows).
    """
    draws = [one.earlier.copy() for one in regressions]
    variances = [np.zeros_like(draw) for draw in draws]
    sums = np.stack([_summed(one.earlier, one.terms) for one in regressions])
    for sweep in range(_N_SWEEPS):
        for index, (terms, earlier) in enumerate(regressions):
            if sweep < _N_EARLY_SWEEPS and terms.shape[1] == 1:
                continue
            outputs = outputs_after(sums)
            nudge = _STEP * np.eye(len(sums))[index, :, None, None, None]
            response = (outputs_after(sums + nudge) - outputs) / _STEP
            score, information = score_and_information(likelihood, outputs, data)
            score, information = (response * score).sum(0), (response**2 * information).sum(0)

            from_earlier = sums[index] - _summed(earlier.mean(axis=0)[None], terms)
            pull = _projected(score + information * from_earlier, terms)
            curvature = _curvature(information, terms)
            doubt = (earlier - earlier.mean(axis=0)).transpose(1, 2, 0) / np.sqrt(len(earlier))
            noise = _projected(np.sqrt(information) * rng.standard_normal(score.shape), terms)
            change = _sweep(curvature, pull, noise, doubt, variances[index], rng)

            step = earlier.mean(axis=0) + change - draws[index]
            draws[index] += trusted(step, _size(_summed(step, terms)), _size(sums[index]))
            sums[index] = _summed(draws[index], terms)
    return draws


def _sweep(
    curvature: FloatArray,
    pull: FloatArray,
    noise: FloatArray,
    doubt: FloatArray,
    variances: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Redraw the ``variances`` in place, and then draw changes c of the coefficients.

    The log likelihood is ``pull c - c curvature c / 2``, and ``noise`` is a draw whose covariance
    is that curvature. The prior's is ``doubt doubtᵀ + diag(variances)``.
    """
    identity = np.eye(n_terms := pull.shape[-1])
    prior = doubt @ doubt.mT + variances[..., None] * identity
    # The likelihood that is left for a further change, once those of the prior are integrated out.
    left = np.linalg.solve(identity + curvature @ prior, np.block([curvature, pull[..., None]]))
    for term in rng.permutation(n_terms):
        own = variances[..., term]
        share = np.maximum(1 - own * left[..., term, term], 1e-12)  # Undoes the term's own prior.
        precision = np.maximum(left[..., term, term] / share, 0)[..., None]
        drive = (left[..., term, -1] / share)[..., None]
        shrinkage = 1 + _VARIANCES * precision
        log_odds = (drive**2 * _VARIANCES / shrinkage - np.log(shrinkage)) / 2
        log_odds += _log_prior(variances, term) + rng.gumbel(size=log_odds.shape)
        new = _VARIANCES[log_odds.argmax(axis=-1)]

        at = np.nonzero(new != own)  # Sherman and Morrison's formula serves those that changed.
        gain = (new - own)[at] / (share * (1 + new * precision[..., 0]))[at]
        changed = left[at]
        left[at] = changed - gain[:, None, None] * changed[..., term, None] * changed[:, None, term]
        variances[..., term] = new

    # A draw from the prior, corrected by the misfit of perturbed data, is one from the posterior.
    prior = doubt @ doubt.mT + variances[..., None] * identity
    draw = np.matvec(doubt, rng.standard_normal((*pull.shape[:-1], doubt.shape[-1])))
    draw += np.sqrt(variances) * rng.standard_normal(pull.shape)
    misfit = (pull + noise - np.matvec(curvature, draw))[..., None]
    correction = prior @ np.linalg.solve(identity + curvature @ prior, misfit)
    return np.asarray(draw + correction[..., 0])


def _log_prior(variances: FloatArray, term: int) -> Array:
    """That of each of the `_VARIANCES`. The D slopes' chance of a move has a Beta(1, D) prior."""
    others = (variances > 0) & (np.arange(variances.shape[-1]) != term)
    slopes = others[..., len(_CHANCES) :]
    if term < len(_CHANCES):
        chance = np.full(others.shape[:-1], _CHANCES[term])
    else:
        chance = (slopes.sum(axis=-1) + 1) / (2 * slopes.shape[-1])
    staying = (1 - chance) * np.where(others.any(axis=-1), 1, _INERTIA)
    return np.log(np.block([staying[..., None], chance[..., None] * _SLAB]))


def _curvature(information: FloatArray, terms: FloatArray) -> FloatArray:
    """The sum over the rows of information times each product of two terms."""
    n_targets, n_terms, n_rows = terms.shape
    total = np.zeros((n_targets, len(information), n_terms**2))
    for rows in row_chunks(n_rows, n_targets * n_terms**2):
        products = terms[:, None, :, rows] * terms[:, :, None, rows]
        flat = products.reshape(n_targets, n_terms**2, -1)
        total += information[..., rows].swapaxes(0, 1) @ flat.mT
    return total.swapaxes(0, 1).reshape(-1, n_targets, n_terms, n_terms)


def _summed(coefficients: FloatArray, terms: FloatArray) -> FloatArray:
    return (coefficients.swapaxes(0, 1) @ terms).swapaxes(0, 1)


def _projected(by_row: FloatArray, terms: FloatArray) -> FloatArray:
    return _summed(by_row, terms.mT)


def _size(by_row: FloatArray) -> Array:
    return np.sqrt(np.mean(by_row**2, axis=-1, keepdims=True))
