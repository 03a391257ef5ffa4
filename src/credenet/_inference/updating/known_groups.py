"""Draw the effects of particular groups, given some of their rows.

A group's outputs are a typical group's plus ``loadings @ effects``, and its effects are standard
normal before any of its rows is seen. With Gaussian noise this is the mixed model's conditioning
exactly, and otherwise Laplace's approximation to it. One sparse system holds every network and
every group of every level, so nested and crossed levels need no case of their own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from credenet._arrays import FloatArray, IntArray, in_opposite_pairs
from credenet._inference.updating.score import score_and_information, trusted
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data

# The shares of the variance between groups that widen the noise at first. Heavy-tailed noise would
# otherwise take all the rows of a distant group for outliers.
_COOLING = (1.0, 0.1, 1e-2, 1e-3, 1e-5)
_MOST_STEPS = 20
_TOLERANCE = 0.02  # in standard deviations of the noise


class Belief(NamedTuple):
    """A draw of one level's effects for each network, and the Cholesky factors of their precisions.

    Their shapes are (networks, groups, axes) and (networks, groups, axes, axes).
    """

    effects: FloatArray
    roots: FloatArray


class KnownLevel(NamedTuple):
    of_row: IntArray
    loadings: FloatArray  # (parameters, axes, networks, targets, rows)
    prior: Belief


def condition(
    likelihood: Likelihood,
    widened: Callable[[FloatArray, float], FloatArray],
    outputs: FloatArray,
    levels: list[KnownLevel],
    data: Data,
    rng: np.random.Generator,
) -> list[Belief]:
    """Each level's belief after the rows, whose typical ``outputs`` can be ``widened`` by a share.

    Starting from a draw of the prior, and perturbing the score by its own variance, turns the mode
    into a draw of the posterior (Papandreou and Yuille 2010). So draws can be conditioned again.
    """
    design = sparse.hstack([_design(level) for level in levels], format="csr")
    prior = sparse.block_diag([_precision(level.prior) for level in levels], format="csr")
    start = np.concatenate([level.prior.effects.ravel() for level in levels], dtype=float)
    effects = start.copy()
    shares = [*(() if likelihood.is_gaussian else _COOLING), *[0.0] * _MOST_STEPS]
    for index, share in enumerate(shares):
        shifted = widened(outputs + (design @ effects).reshape(outputs.shape), share)
        score, information = score_and_information(likelihood, shifted, data)
        precision = prior + design.T @ (sparse.diags_array(information.ravel()) @ design)
        solve = splu(precision.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}).solve
        step = solve(design.T @ score.ravel() - prior @ (effects - start))
        # The information is only a diagonal, under which whole steps can swing to and fro.
        effects += trusted(step, abs(step), abs(effects)) * (1.0 if index < 10 else 0.5)
        if not share and np.max(information.ravel() * (design @ step) ** 2) < _TOLERANCE**2:
            break
    noise = mirrored(rng, outputs.swapaxes(0, 1).shape).swapaxes(0, 1)
    effects += solve(design.T @ (np.sqrt(information) * noise).ravel())

    # Each group keeps its own block. Its links to other levels live on only in the draws.
    beliefs, first = [], 0
    for level in levels:
        places = first + np.arange(level.prior.effects.size).reshape(level.prior.effects.shape)
        rows, columns = np.broadcast_arrays(places[..., None], places[..., None, :])
        blocks = precision[rows.ravel(), columns.ravel()].reshape(rows.shape)
        beliefs.append(Belief(effects[places], np.linalg.cholesky(blocks)))
        first += places.size
    return beliefs


def mirrored(rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
    """Standard normal draws in opposite pairs along the first axis, whose errors mostly cancel."""
    return in_opposite_pairs(rng.standard_normal(((shape[0] + 1) // 2, *shape[1:])))[: shape[0]]


def _design(level: KnownLevel) -> sparse.csr_array:
    """From a level's flattened effects to the flattened outputs."""
    loadings, effects = np.moveaxis(level.loadings, 1, -1), level.prior.effects
    places = np.arange(effects.size).reshape(effects.shape)[:, None, level.of_row]
    starts = np.arange(0, loadings.size + 1, effects.shape[-1])
    entries = loadings.flatten(), np.broadcast_to(places, loadings.shape).flatten(), starts
    design = sparse.csr_array(entries, shape=(len(starts) - 1, effects.size), dtype=float)
    design.eliminate_zeros()
    return design


def _precision(belief: Belief) -> sparse.bsr_array:
    roots = belief.roots.reshape(-1, *belief.roots.shape[-2:]).astype(float)
    return sparse.bsr_array((roots @ roots.mT, np.arange(len(roots)), np.arange(len(roots) + 1)))
