"""The predictive distribution of a regression."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from credenet._arrays import FloatArray, IntArray
from credenet._checks import whole_number
from credenet._data.measurement import read_exposure, read_y_std
from credenet._fitted.distributions import arguments
from credenet._fitted.distributions.crps import crps
from credenet._fitted.distributions.members import Members
from credenet._fitted.distributions.mixture import PredictiveMixture
from credenet._fitted.distributions.mode import mode
from credenet._fitted.distributions.quantiles import quantile
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.predictor import Predictor
from credenet._model.likelihoods import NoiseModel
from credenet._model.scaling import TargetScaling

# Standardised targets are held within this, where every tail has ended and squares are finite.
_FARTHEST = 1e120
# Rows that are drawn independently, without noise, each pick from at least this many functions.
_FEWEST_FUNCTIONS = 256


class RegressionDistribution:
    """What a model believes about the targets of some rows. `predict_distribution` returns it.

    It is the exact mixture over the posterior's members. Nothing is computed until it is asked
    for. Results are in the targets' own units, and have shape (rows,), or (rows, targets) if the
    model was fitted to a table of targets.

    An argument ``y`` has that same shape, or is one number for all rows. NaN gives NaN. Each
    target is treated alone: the joint log density is not the sum of the targets' own.

    Under ``bounds``, whatever the noise would carry past a bound lies exactly on it.
    """

    def __init__(
        self,
        predictor: Predictor,
        noise_model: NoiseModel,
        scaling: TargetScaling,
        table: FloatArray,
        squeeze: bool,
        exposure: ArrayLike | None = None,
        y_std: ArrayLike | None = None,
    ) -> None:
        self._predictor = predictor
        self._noise_model = noise_model
        self._scaling = scaling
        self._table = table
        self._squeeze = squeeze
        self._shape = len(table), len(scaling.scale)
        self._bounds = noise_model.bounds or (-np.inf, np.inf)
        every = np.ones(self._shape, bool)
        self._exposure = None if exposure is None else read_exposure(exposure, every[:, 0])
        self._y_std = None if y_std is None else read_y_std(y_std, every) / scaling.scale
        self._noise_at(slice(0))  # What does not suit the noise model is refused now.

    def __repr__(self) -> str:
        return "RegressionDistribution(rows={}, targets={})".format(*self._shape)

    @property
    def mean(self) -> FloatArray:
        """The expected value, which is the best prediction under squared error."""
        return self._as_values(self._mean)

    @property
    def std(self) -> FloatArray:
        """The standard deviation: ``noise_std`` and ``model_std`` added in quadrature."""
        return self._as_distances(np.sqrt(self._variances.sum(axis=0)))

    @property
    def noise_std(self) -> FloatArray:
        """The part of ``std`` that more training rows would not remove."""
        return self._as_distances(np.sqrt(self._variances[0]))

    @property
    def model_std(self) -> FloatArray:
        """The uncertainty of the mean, which grows away from the training rows."""
        return self._as_distances(np.sqrt(self._variances[1]))

    @property
    def mode(self) -> FloatArray:
        """The most probable value. Use it where the mean may fall between several answers."""
        return self._as_values(self._mode)

    def logpdf(self, y: ArrayLike) -> FloatArray:
        """The log density at ``y``. For counts, and on a bound, it is the log probability."""
        return self._log_likelihood(y)

    def cdf(self, y: ArrayLike) -> FloatArray:
        """The probability that the target is at most ``y``."""
        return self._shaped(self._latent_cdf(self._unbounded(y)))

    def survival(self, y: ArrayLike) -> FloatArray:
        """The probability that the target exceeds ``y``, with its digits kept in the far tail."""
        return self._shaped(self._latent_survival(self._unbounded(y)))

    def crps(self, y: ArrayLike) -> FloatArray:
        """The continuous ranked probability score: like an absolute error, for a distribution."""
        values = arguments.read_targets(y, *self._shape)
        scores = np.where(np.isinf(values), np.inf, np.nan)
        limits = self._scaling.standardize(np.array(self._bounds)[:, None])
        for cells, mixture, x in self._cells(values):
            scores[cells] = crps(mixture, x, *limits[cells[1]])
        return self._as_distances(scores)

    def quantile(self, level: ArrayLike) -> FloatArray:
        """The least value whose `cdf` reaches ``level``.

        Parameters
        ----------
        level : float or array of shape (levels,)
            Strictly between 0 and 1. Several levels add a first axis to the result.
        """
        levels = arguments.read_levels(level)
        result = np.empty((levels.size, *self._shape))
        for rows, target, mixture in self._mixtures():
            for index, one in enumerate(levels.flat):
                result[index, rows, target] = quantile(mixture, float(one))
        return self._as_values(result if levels.ndim else result[0])

    def interval(self, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """The lower and upper ends of the central interval that has probability ``level``."""
        lower, upper = self.quantile(arguments.interval_levels(level))
        return lower, upper

    def sample(
        self,
        n: int,
        *,
        joint: bool = False,
        noise: bool = True,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> FloatArray:
        """Draw targets. The draws are the first axis of the result.

        Parameters
        ----------
        n : int
            The number of draws.
        joint : bool
            If true, each draw uses one function for all rows, so the model's errors are
            correlated as they should be in a total or a difference. Otherwise rows are
            independent.
        noise : bool
            If false, a draw is the mean under one plausible function, so the draws scatter by
            ``model_std`` alone.
        random_state : int, Generator, RandomState or None
        """
        n = whole_number("The number of draws", n)
        rng = np.random.default_rng(random_state)
        seed = int(rng.integers(2**31))
        n_functions = n if joint else max(n, _FEWEST_FUNCTIONS)
        result = np.empty((n, *self._shape))
        for rows in self._predictor.batches(self._table):
            table = self._table[rows]
            if joint or not noise:
                ensemble = Ensemble(self._predictor.draw_outputs(table, n_functions, seed))
            else:
                ensemble = self._predictor.ensemble(table)
            _, n_members, _, n_rows = ensemble.outputs.shape
            chosen = np.arange(n)[:, None] if joint else rng.integers(n_members, size=(n, n_rows))
            if noise:
                draws = Members(self._noise_at(rows), ensemble).draw(chosen, rng)
            else:
                means = self._noise_at(rows).mean(np.asarray(ensemble.outputs, dtype=float))
                draws = np.take_along_axis(means, chosen[:, None], axis=0)
            result[:, rows] = draws.swapaxes(1, 2)
        return self._as_values(result)

    def _log_likelihood(self, y: ArrayLike, censored: ArrayLike | None = None) -> FloatArray:
        """`logpdf`, or for a censored value the log probability of lying beyond it."""
        values = arguments.read_targets(y, *self._shape)
        limits, sides = self._limits(values, censored)
        result = np.where(np.isnan(values), np.nan, -np.inf)
        for cells, mixture, x in self._cells(np.where(sides == 0, limits, np.nan)):
            result[cells] = mixture.log_density(x) - np.log(self._scaling.scale[cells[1]])
        below, above = self._tails(limits, sides)
        tails = np.log(np.maximum(np.where(sides < 0, below, above), np.finfo(float).tiny))
        result = np.where(sides == 0, result, tails)
        is_impossible = (values < self._bounds[0]) | (values > self._bounds[1]) | np.isinf(values)
        return self._shaped(np.where(is_impossible, -np.inf, result))

    def _cdf_interval(
        self, y: ArrayLike, censored: ArrayLike | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """The probability of less than an observation, and of no more than it.

        The two differ for a count, for a value on a bound, and for a censored value.
        """
        values = arguments.read_targets(y, *self._shape)
        limits, sides = self._limits(values, censored)
        exact = np.where(sides == 0, limits, np.nan)
        at_most = self._latent_cdf(exact)
        less = self._latent_cdf(np.ceil(exact) - 1) if self._noise_model.is_discrete else at_most
        below, above = self._tails(limits, sides)
        less = np.select([sides < 0, sides > 0], [0 * below, 1 - above], less)
        at_most = np.select([sides < 0, sides > 0], [below, 1 + 0 * above], at_most)
        outside = [values < self._bounds[0], values > self._bounds[1]]
        less, at_most = (self._shaped(np.select(outside, [0.0, 1.0], p)) for p in (less, at_most))
        return less, at_most

    @cached_property
    def _mean(self) -> FloatArray:
        result = np.empty(self._shape)
        for rows in self._predictor.batches(self._table):
            outputs = np.asarray(self._predictor.central_outputs(self._table[rows]), dtype=float)
            result[rows] = self._noise_at(rows).mean(outputs).mean(axis=0).T
        return result

    @cached_property
    def _variances(self) -> FloatArray:
        """The noise's and the model's, of shape (2, rows, targets)."""
        result = np.empty((2, *self._shape))
        for rows, members in self._members():
            result[:, rows] = members.variances().swapaxes(1, 2)
        return result

    @cached_property
    def _mode(self) -> FloatArray:
        result = np.empty(self._shape)
        for rows, target, mixture in self._mixtures():
            result[rows, target] = mode(mixture)
        return result

    def _noise_at(self, rows: slice) -> NoiseModel:
        noise_model = self._noise_model
        if self._y_std is not None:
            noise_model = noise_model.with_y_std(np, self._y_std[rows].T)
        if self._exposure is not None:
            noise_model = noise_model.with_exposure(self._exposure[rows])
        return noise_model

    def _members(self) -> Iterator[tuple[slice, Members]]:
        for rows in self._predictor.batches(self._table):
            yield rows, Members(self._noise_at(rows), self._predictor.ensemble(self._table[rows]))

    def _mixtures(self) -> Iterator[tuple[slice, int, PredictiveMixture]]:
        for rows, members in self._members():
            for target in range(self._shape[1]):
                for part, mixture in members.mixtures(target):
                    yield slice(rows.start + part.start, rows.start + part.stop), target, mixture

    def _cells(
        self, values: FloatArray
    ) -> Iterator[tuple[tuple[IntArray, int], PredictiveMixture, FloatArray]]:
        """The finite ``values``, (rows, targets): where they are, their mixture, standardised."""
        if not np.isfinite(values).any():
            return
        standardized = np.clip(self._scaling.standardize(values).T, -_FARTHEST, _FARTHEST)
        for rows, target, mixture in self._mixtures():
            finite = np.flatnonzero(np.isfinite(values[rows, target]))
            if len(finite):
                cells = rows.start + finite, target
                yield cells, mixture.take(finite), standardized[cells]

    def _limits(
        self, values: FloatArray, censored: ArrayLike | None
    ) -> tuple[FloatArray, FloatArray]:
        sides = None if censored is None else arguments.read_targets(censored, *self._shape)
        return self._noise_model.as_limits(values, sides)

    def _unbounded(self, y: ArrayLike) -> FloatArray:
        """Where the CDF without bounds equals the CDF with them at ``y``."""
        values, (low, high) = arguments.read_targets(y, *self._shape), self._bounds
        return np.select([values < low, values >= high], [-np.inf, np.inf], values)

    # These three describe the latent value, before any bound stops it.
    def _latent_cdf(self, values: FloatArray) -> FloatArray:
        result = np.select([values < 0, values > 0], [0.0, 1.0], np.nan)
        for cells, mixture, x in self._cells(values):
            result[cells] = mixture.cdf(x)
        return result

    def _latent_survival(self, values: FloatArray) -> FloatArray:
        result = np.select([values < 0, values > 0], [1.0, 0.0], np.nan)
        for cells, mixture, x in self._cells(values):
            result[cells] = mixture.survival(x)
        return result

    def _tails(self, limits: FloatArray, sides: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The chance of at most the limit where the side is -1, and of at least it where 1."""
        below = self._latent_cdf(np.where(sides < 0, limits, np.nan))
        step = self._noise_model.is_discrete
        return below, self._latent_survival(np.where(sides > 0, limits - step, np.nan))

    # These two build new arrays, so that nothing a user does to a result can reach the cache.
    def _as_values(self, standardized: FloatArray) -> FloatArray:
        values = self._scaling.center + self._scaling.scale * standardized
        return self._shaped(np.clip(values, *self._bounds))

    def _as_distances(self, standardized: FloatArray) -> FloatArray:
        return self._shaped(self._scaling.scale * standardized)

    def _shaped(self, result: FloatArray) -> FloatArray:
        return result[..., 0] if self._squeeze else result
