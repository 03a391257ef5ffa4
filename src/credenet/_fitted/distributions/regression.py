"""The predictive distribution of a regression."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from credenet._arrays import Array, FloatArray
from credenet._checks import whole_number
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


class RegressionDistribution:
    """What a model believes about the targets of some rows. `predict_distribution` returns it.

    It is the exact mixture over the posterior's members. Nothing is computed until it is asked
    for. Results are in the targets' own units, and have shape (rows,), or (rows, targets) if the
    model was fitted to a table of targets.

    An argument ``y`` has that same shape, or is one number for all rows. NaN gives NaN. Each
    target is treated alone: the joint log density is not the sum of the targets' own.
    """

    def __init__(
        self,
        predictor: Predictor,
        noise_model: NoiseModel,
        scaling: TargetScaling,
        table: FloatArray,
        squeeze: bool,
    ) -> None:
        self._predictor = predictor
        self._noise_model = noise_model
        self._scaling = scaling
        self._table = table
        self._squeeze = squeeze
        self._shape = len(table), len(scaling.scale)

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
        """The log density at ``y``. For counts it is the log probability."""
        density = self._at(y, PredictiveMixture.log_density, at_infinity=(-np.inf, -np.inf))
        return self._shaped(density - np.log(self._scaling.scale))

    def cdf(self, y: ArrayLike) -> FloatArray:
        """The probability that the target is at most ``y``."""
        return self._shaped(self._at(y, PredictiveMixture.cdf, at_infinity=(0.0, 1.0)))

    def survival(self, y: ArrayLike) -> FloatArray:
        """The probability that the target exceeds ``y``, with its digits kept in the far tail."""
        return self._shaped(self._at(y, PredictiveMixture.survival, at_infinity=(1.0, 0.0)))

    _survival = survival

    def crps(self, y: ArrayLike) -> FloatArray:
        """The continuous ranked probability score: like an absolute error, for a distribution."""
        return self._as_distances(self._at(y, crps, at_infinity=(np.inf, np.inf)))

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
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> FloatArray:
        """Draw targets, noise included. The draws are the first axis of the result.

        Parameters
        ----------
        n : int
            The number of draws.
        joint : bool
            If true, each draw uses one function for all rows, so the model's errors are
            correlated as they should be in a total or a difference. Otherwise rows are
            independent.
        random_state : int, Generator, RandomState or None
        """
        n = whole_number("The number of draws", n)
        rng = np.random.default_rng(random_state)
        seed = int(rng.integers(2**31))
        result = np.empty((n, *self._shape))
        for rows in self._predictor.batches(self._table):
            table = self._table[rows]
            if joint:
                ensemble = Ensemble(self._predictor.draw_outputs(table, n, seed))
                chosen = np.arange(n)[:, None]
            else:
                ensemble = self._predictor.ensemble(table)
                chosen = rng.integers(ensemble.outputs.shape[1], size=(n, len(table)))
            result[:, rows] = Members(self._noise_model, ensemble).draw(chosen, rng).swapaxes(1, 2)
        return self._as_values(result)

    @cached_property
    def _mean(self) -> FloatArray:
        result = np.empty(self._shape)
        for rows in self._predictor.batches(self._table):
            outputs = np.asarray(self._predictor.central_outputs(self._table[rows]), dtype=float)
            result[rows] = self._noise_model.mean(outputs).mean(axis=0).T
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

    def _members(self) -> Iterator[tuple[slice, Members]]:
        for rows in self._predictor.batches(self._table):
            yield rows, Members(self._noise_model, self._predictor.ensemble(self._table[rows]))

    def _mixtures(self) -> Iterator[tuple[slice, int, PredictiveMixture]]:
        for rows, members in self._members():
            for target in range(self._shape[1]):
                for part, mixture in members.mixtures(target):
                    yield slice(rows.start + part.start, rows.start + part.stop), target, mixture

    def _at(
        self,
        y: ArrayLike,
        function: Callable[[PredictiveMixture, FloatArray], Array],
        at_infinity: tuple[float, float],
    ) -> FloatArray:
        """Evaluate a function of standardised targets, given its limits on either side."""
        targets = self._scaling.standardize(arguments.read_targets(y, *self._shape)).T
        result = np.select([targets < 0, targets > 0], at_infinity, default=np.nan)
        for rows, target, mixture in self._mixtures():
            values = targets[rows, target]
            finite = np.isfinite(values)
            if finite.any():
                within = np.clip(values[finite], -_FARTHEST, _FARTHEST)
                result[rows, target][finite] = function(mixture.take(finite), within)
        return result

    # These two build new arrays, so that nothing a user does to a result can reach the cache.
    def _as_values(self, standardized: FloatArray) -> FloatArray:
        return self._shaped(self._scaling.center + self._scaling.scale * standardized)

    def _as_distances(self, standardized: FloatArray) -> FloatArray:
        return self._shaped(self._scaling.scale * standardized)

    def _shaped(self, result: FloatArray) -> FloatArray:
        return result[..., 0] if self._squeeze else result
