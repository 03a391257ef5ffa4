"""What a run is worth, given whole functions drawn from the posterior and the runs before it.

Values have shape (functions, outputs, rows). Once a run is chosen, each function is taken to have
had its way there. So the next one is worth most where other functions put their hopes, and a batch
is varied without any rule that says so.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from scipy.special import entr, expit

from credenet._arrays import FloatArray, floats
from credenet._suggest.constraints import Constraint

Aim = str | float
"""``"max"``, ``"min"``, or a wanted value."""

N_FUNCTIONS = 256
# Kinks are rounded over this share of an output's spread, with tails that fade slowly. A search
# then has a slope to follow where no drawn function improves at all (Ament and others 2023).
_SOFTNESS = 1e-3
_WEIGHTS_PER_FUNCTION = 4
# A gain of more spreads than this counts only by its logarithm. Otherwise the few functions that
# soar in a far corner, as heavy-tailed priors allow, would decide every run.
_LEAP = 0.2
_APART = 0.2  # of a column's spread


class Acquisition(Protocol):
    def worth(self, table: FloatArray, values: FloatArray) -> FloatArray:
        """That of running each row next."""

    def choose(self, table: FloatArray, values: FloatArray) -> None:
        """Take these rows as run."""


class Limits:
    """Constraints that involve outputs, which hold under some functions and not under others."""

    def __init__(self, constraints: Sequence[Constraint], spreads: FloatArray) -> None:
        self.constraints, self.spreads = constraints, spreads

    def slack(self, table: FloatArray, values: FloatArray) -> FloatArray:
        """That of the tightest one, in spreads, of shape (functions, rows)."""
        slack = np.full(values[:, 0].shape, 1e6)
        for constraint in self.constraints:
            of_inputs, of_outputs = np.split(constraint.weights, [table.shape[1]])
            total = np.nan_to_num(table) @ of_inputs + of_outputs @ values
            slack = np.minimum(slack, (constraint.bound - total) / (abs(of_outputs) @ self.spreads))
        return slack

    def weight(self, table: FloatArray, values: FloatArray) -> FloatArray:
        """Nearly 1 where they hold, and nearly 0 where not."""
        z = self.slack(table, values) / _SOFTNESS
        return np.asarray(expit(z) + 0.1 / (1 + z * z))


class Improvement:
    """Noisy expected improvement (Letham and others 2019).

    The best so far is each function's own best at the rows run, and not a lucky measurement. With
    several aims, each function gets random Chebyshev weights, over which the mean improvement is
    that of the Pareto front's hypervolume (Golovin and Zhang 2020).
    """

    def __init__(
        self,
        rng: np.random.Generator,
        aims: Mapping[int, Aim],
        limits: Limits,
        table: FloatArray,
        values: FloatArray,
    ) -> None:
        self.aims, self.limits = aims, limits
        self.run, self.were_met = self._scores(values), limits.slack(table, values) >= 0
        usual = self.run.mean(axis=0)
        self.reference = (usual.min(axis=1) - 0.1 * np.ptp(usual, axis=1) - 0.1)[:, None]
        n_weights = _WEIGHTS_PER_FUNCTION if len(aims) > 1 else 1
        weights = abs(rng.normal(size=(n_weights, len(values), len(aims), 1)))
        self.weights = weights / np.linalg.norm(weights, axis=2, keepdims=True)
        self.best = np.zeros((n_weights, len(values), 1))
        self.choose(table, values)

    def worth(self, table: FloatArray, values: FloatArray) -> FloatArray:
        z = (self._utility(values) - self.best) / _SOFTNESS
        gains = np.logaddexp(0, z) + 0.1 / (1 + z * z)
        gains = _LEAP * np.arcsinh(gains * _SOFTNESS / _LEAP)
        return np.asarray(np.mean(gains * self.limits.weight(table, values), axis=(0, 1)))

    def choose(self, table: FloatArray, values: FloatArray) -> None:
        utility = self._utility(values) * (self.limits.slack(table, values) >= 0)
        self.best = np.maximum(self.best, utility.max(axis=2, keepdims=True))

    def chance(self, table: FloatArray, values: FloatArray) -> FloatArray:
        """That a row meets the limits, and no earlier run that does is as good in every aim."""
        is_beaten = [
            np.any(np.all(self.run >= scores[..., None], axis=1) & self.were_met, axis=1)
            for scores in np.moveaxis(self._scores(values), 2, 0)
        ]
        is_met = self.limits.slack(table, values) >= 0
        return floats(np.mean(is_met & ~np.transpose(is_beaten), axis=0))

    def _scores(self, values: FloatArray) -> FloatArray:
        """Higher is better, of shape (functions, aims, rows)."""
        scores = [
            values[:, at] * (1 if aim == "max" else -1)
            if isinstance(aim, str)
            else -abs(values[:, at] - aim)
            for at, aim in self.aims.items()
        ]
        return np.stack(scores, axis=1) / self.limits.spreads[list(self.aims), None]

    def _utility(self, values: FloatArray) -> FloatArray:
        reach = np.min((self._scores(values) - self.reference) / self.weights, axis=2)
        return np.asarray(np.sign(reach) * abs(reach) ** len(self.aims))


class Information:
    """What a run tells about the function (MacKay 1992), with the draws taken as Gaussian."""

    def __init__(self, limits: Limits, noise_variances: FloatArray | None) -> None:
        self.limits, self.noise_variances = limits, noise_variances
        self.left = np.tile(np.eye(N_FUNCTIONS) / N_FUNCTIONS, (len(limits.spreads), 1, 1))

    def worth(self, table: FloatArray, values: FloatArray) -> FloatArray:
        _, variances, noise = self._doubt(values)
        chances = self.limits.weight(table, values).mean(axis=0)
        return np.asarray(np.log1p(variances / noise).sum(axis=0) * chances)

    def choose(self, table: FloatArray, values: FloatArray) -> None:
        covariances, variances, noise = self._doubt(values)
        self.left -= covariances / (variances + noise)[:, None] @ covariances.mT

    def _doubt(self, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Covariances with the functions' shares, variances, and noise, each by output and row."""
        deviations = (values - values.mean(axis=0)).swapaxes(0, 1)
        covariances = self.left @ deviations
        noise = _as_noise(values) if self.noise_variances is None else self.noise_variances[:, None]
        return covariances, np.sum(deviations * covariances, axis=1).clip(0), noise + 1e-300


def _as_noise(chances: FloatArray) -> FloatArray:
    """The variance of a Gaussian measurement that tells as much as seeing a class does.

    The usual p (1 - p) is far too small for a nearly certain class that a few functions dispute.
    """
    both = np.stack([chances, 1 - chances]).clip(0)
    information = np.sum(entr(both.mean(axis=1)) - entr(both).mean(axis=1), axis=0)
    return np.asarray(chances.var(axis=0) / np.expm1(2 * information.clip(1e-12)))


class Yield:
    """The chance of meeting a specification, which is the one value of each row.

    This seeks settings to produce with, so doubt is a drawback here and no hope. A chosen run
    repels the next, or the batch would be one optimum many times over.
    """

    def __init__(self, run: FloatArray) -> None:
        self.reach = _APART * np.ma.masked_invalid(run).std(axis=0).filled(0.0)
        self.chosen = run[:0]

    def worth(self, table: FloatArray, values: FloatArray) -> FloatArray:
        gaps = np.nan_to_num(table[:, None] - self.chosen) / np.where(self.reach, self.reach, 1)
        return np.asarray(values[0, 0] * np.prod(-np.expm1(-np.sum(gaps**2, axis=2)), axis=1))

    def choose(self, table: FloatArray, values: FloatArray) -> None:
        self.chosen = np.vstack([self.chosen, table])
