"""Undo the bias that a prior puts into an average effect.

A prior shrinks the confounders' effects, and the treatment is credited with what they leave
unexplained. That serves prediction, and misleads about cause (Hahn, Carvalho, Puelz and He 2018).
So the model's residuals are regressed on the part of the treatment that the confounders do not
predict, and that slope is added to the model's own average effect. This is the one-step
correction of a posterior (Yiu, Fong, Holmes and Rousseau 2025). What bias remains is the product
of two errors: that in predicting the target, and that in predicting the treatment.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from credenet._arrays import FloatArray, IntArray

# Comparing rows within their groups may double the interval, but no more.
_LEAST_SHARE_WITHIN = 0.25


class Estimate(NamedTuple):
    """Student's t distribution for an effect."""

    mean: float
    standard_error: float
    freedom: float


class Units(NamedTuple):
    """The independent unit that each row belongs to, and how many cases each unit stands for."""

    of_row: IntArray
    n_cases: FloatArray


def slope_weights(
    treatment: FloatArray, controls: FloatArray, weights: FloatArray, groups: IntArray | None
) -> FloatArray:
    """What least squares multiplies each row's target by, to get the treatment's coefficient.

    They are proportional to what the ``controls``, (rows, controls), leave unexplained of the
    treatment (Frisch and Waugh 1933). Where it varies within groups, each group is a control too.
    """
    shares, design = weights / weights.sum(), np.column_stack([treatment, controls])
    design -= shares @ design
    spreads = np.sqrt(shares @ design**2)
    design /= np.where(spreads > 0, spreads, 1.0)
    if groups is not None:
        members = sparse.csr_array((shares, (groups, np.arange(len(groups)))))
        totals = np.maximum(members.sum(axis=1), np.finfo(float).tiny)
        within = design - (members @ design / totals[:, None])[groups]
        if shares @ within[:, 0] ** 2 >= _LEAST_SHARE_WITHIN:
            design = within
    products = (design.T * shares) @ design
    # One row's worth of ridge lets there be more controls than rows, and shrinks next to nothing.
    ridge = np.eye(controls.shape[1]) / np.count_nonzero(weights)
    explained = design[:, 1:] @ np.linalg.solve(products[1:, 1:] + ridge, products[1:, 0])
    pulls = shares * (design[:, 0] - explained)
    return np.asarray(pulls / (pulls @ design[:, 0] * spreads[0]))


def corrected_average(
    effects: FloatArray, residuals: FloatArray, shares: FloatArray, pulls: FloatArray, units: Units
) -> Estimate:
    """From each function's ``effects`` and ``residuals``, both of shape (functions, rows).

    ``shares`` weigh the rows in the average, and ``pulls`` are their `slope_weights`.
    """
    # In units of their own, no square can overflow.
    most_residual, most_pull = abs(residuals).max() or 1.0, abs(pulls).max()
    unit = most_residual * most_pull
    effects, residuals, pulls = effects / unit, residuals / most_residual, pulls / most_pull
    own_effects, misses = effects.mean(axis=0), residuals.mean(axis=0)
    # A model lies closer to its own rows than the truth does, which hides part of its bias too. One
    # function misses them by the full size of the noise, so the misses are scaled up to that.
    misses *= np.sqrt(np.mean(residuals**2 @ pulls**2) / (misses**2 @ pulls**2 or np.inf))
    plain = shares @ own_effects
    influence = pulls * misses + shares * (own_effects - plain)
    sandwich = np.sum(np.bincount(units.of_row, influence) ** 2 / units.n_cases)
    # Where a few units have most of the say, that variance is itself in doubt (Satterthwaite 1946).
    say = np.bincount(units.of_row, pulls**2) / units.n_cases
    say /= say.sum()
    freedom = max(1 / np.sum(say**2 / units.n_cases) - 1, 1.0)
    variance = sandwich * (freedom + 1) / freedom + np.var(effects @ shares + residuals @ pulls)
    return Estimate(
        float(unit * (plain + pulls @ misses)), float(unit * np.sqrt(variance)), float(freedom)
    )
