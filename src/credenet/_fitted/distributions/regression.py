"""The predictive distribution of a regression."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from credenet._arrays import Array, FloatArray, floats, in_order_of
from credenet._checks import whole_number
from credenet._data.measurement import read_fields
from credenet._errors import CredenetError, warn
from credenet._fitted.distributions import arguments
from credenet._fitted.distributions.crps import crps
from credenet._fitted.distributions.members import Members
from credenet._fitted.distributions.mixture import PredictiveMixture, mode, quantiles
from credenet._fitted.distributions.observed import ScoresObservations, WithStrays
from credenet._fitted.follow_up import FollowUp
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.pooling import over_points
from credenet._fitted.predictor import FEWEST_FUNCTIONS, Predictor
from credenet._model.likelihoods import NoiseModel
from credenet._model.scaling import TargetScaling
from credenet._row_fields import SIZES

# Standardised targets are held within this, where every tail has ended and squares are finite.
_FARTHEST = 1e120
_LEAST_VARIANCE = 1e-12  # Next to a bound, a variance can be lost to rounding.
_N_CURVES = 400  # The functions whose survival curves make the band.


class SurvivalCurves(NamedTuple):
    """The chance of exceeding each of ``times``, and the ends of its credible band.

    Those three have shape (rows, times), or (rows, times, targets) for a table of targets.
    """

    times: FloatArray
    survival: FloatArray
    lower: FloatArray
    upper: FloatArray


class RegressionDistribution(ScoresObservations):
    """What a model believes about the targets of some rows. `predict_distribution` returns it.

    It is the exact mixture over the posterior's members. Nothing is computed until it is asked
    for. Results are in the targets' own units, and have shape (rows,), or (rows, targets) if the
    model was fitted to a table of targets.

    An argument ``y`` has that same shape, or is one number for all rows. NaN gives NaN. A frame
    that names the targets goes by name. Only `probability` and `sample` take the targets together,
    and allow for their correlation.

    Under ``bounds``, whatever the noise would carry past a bound lies exactly on it.

    After a fit to censored rows, whatever rests on the tail beyond their follow-up gives a warning.
    """

    _watched: FollowUp | None = None  # Only one that goes to a user has it, and warns.
    # If the rows' groups were named, the same distribution with an effect drawn for each new one.
    _in_drawn_groups: Callable[[np.random.Generator], "RegressionDistribution"] | None = None

    def __init__(
        self,
        predictor: Predictor,
        noise_model: NoiseModel,
        scaling: TargetScaling,
        table: FloatArray,
        squeeze: bool,
        names: Sequence[str] = (),
        correlation: FloatArray | None = None,
        stray_chance: float = 0.0,
        **conditions: ArrayLike | None,
    ) -> None:
        self._predictor = predictor
        self._noise_model = noise_model
        self._scaling = scaling
        self._table = table
        self._squeeze = squeeze
        self._shape = len(table), len(scaling.scale)
        self._names = names or [str(target) for target in range(self._shape[1])]
        self._correlation = np.eye(self._shape[1]) if correlation is None else correlation
        self._stray_chance = stray_chance
        self._bounds = noise_model.bounds or (-np.inf, np.inf)
        conditions = {name: in_order_of(self._names, own) for name, own in conditions.items()}
        self._conditions = read_fields(conditions, np.ones(self._shape, bool))
        self._latest: tuple[slice, Members] | None = None
        noise_model.refuse_others(self._conditions)

    def __repr__(self) -> str:
        return "RegressionDistribution(rows={}, targets={})".format(*self._shape)

    @property
    def mean(self) -> FloatArray:
        """The expected value, which is the best prediction under squared error."""
        self._warn_of_tail()
        return self._as_values(self._mean)

    @property
    def std(self) -> FloatArray:
        """The standard deviation: ``noise_std`` and ``model_std`` added in quadrature."""
        self._warn_of_tail()
        return self._as_distances(np.sqrt(self._variances[0] + self._variances[1]))

    @property
    def noise_std(self) -> FloatArray:
        """The part of ``std`` that more training rows would not remove."""
        self._warn_of_tail()
        return self._as_distances(np.sqrt(self._variances[0]))

    @property
    def model_std(self) -> FloatArray:
        """The uncertainty of the mean, which grows away from the training rows."""
        self._warn_of_tail()
        return self._as_distances(np.sqrt(self._variances[1]))

    @property
    def mode(self) -> FloatArray:
        """The most probable value. Use it where the mean may fall between several answers."""
        return self._as_values(self._mode)

    def logpdf(self, y: ArrayLike) -> FloatArray:
        """The log density at ``y``. For counts, and on a bound, it is the log probability.

        If ``noise="auto"`` chose to rule out some values, such as those below zero, this allows
        for the chance that it was wrong, and is finite for them too.
        """
        return self._log_likelihood(self._read(y))

    def cdf(self, y: ArrayLike) -> FloatArray:
        """The probability that the target is at most ``y``."""
        self._warn_of_tail("the chance", values := self._unbounded(y))
        return self._shaped(self._latent_cdf(values))

    def survival(self, y: ArrayLike) -> FloatArray:
        """The probability that the target exceeds ``y``, with its digits kept in the far tail."""
        self._warn_of_tail("the chance", values := self._unbounded(y))
        return self._shaped(self._latent_survival(values))

    def survival_curves(
        self, times: ArrayLike, level: float = 0.9, *, average: bool = False
    ) -> SurvivalCurves:
        """Each row's `survival` at every one of ``times``, with a band for the model's doubt.

        The result has ``times``, and ``survival``, ``lower`` and ``upper`` of shape (rows, times).
        With ``average`` there is one row, for the share of all these rows that passes each time.
        """
        grid, levels = arguments.read_times(times), arguments.interval_levels(level)
        values = np.stack([self._unbounded(time) for time in grid])
        self._warn_of_tail("the curve", values)
        exact = np.stack([self._latent_survival(one) for one in values], axis=1)
        # Each function from the posterior gives its own curves, and the band is their scatter.
        ends, totals = np.empty((2, *exact.shape)), np.zeros((_N_CURVES, *exact.shape[1:]))
        for rows in self._predictor.batches(self._table):
            outputs = self._predictor.draw_outputs(self._table[rows], _N_CURVES, 0)
            components, weights = self._noise_at(rows).components(outputs)
            for index, x in enumerate(map(self._standardized, values[:, :1])):
                chances = np.sum(weights * components.survival(x), axis=0)
                chances = over_points(chances, self._predictor.n_points)
                ends[:, rows, index] = np.quantile(chances, levels, axis=0).mT
                totals[:, index] += chances.sum(axis=-1)
        if average:  # Within each function, as the model's errors do not cancel from row to row.
            exact = exact.mean(axis=0, keepdims=True)
            ends = np.quantile(totals / self._shape[0], levels, axis=0)[:, None]
        # Far in a tail, a few functions can hold the mean outside the others' range.
        parts = exact, np.minimum(ends[0], exact), np.maximum(ends[1], exact)
        return SurvivalCurves(grid, *map(self._shaped, parts))

    def probability(self, lower: Any = None, upper: Any = None) -> FloatArray:
        """The chance that every target is within its limits, or on one, of shape (rows,).

        Parameters
        ----------
        lower, upper : float, array or mapping, optional
            One number, one for each target, an array shaped like `mean`, or a mapping from some
            targets' names to their limits. None or NaN leaves an end open.
        """
        low = arguments.read_limits(lower, -np.inf, self._names, self._shape[0])
        high = arguments.read_limits(upper, np.inf, self._names, self._shape[0])
        for cell in map(tuple, np.argwhere(low > high)[:1]):
            raise CredenetError(
                f"The lower limit of {self._names[cell[1]]!r}, {low[cell]:g}, is above its upper "
                f"limit, {high[cell]:g}. Swap them."
            )
        low = np.select([low <= self._bounds[0], low > self._bounds[1]], [-np.inf, np.inf], low)
        low = np.ceil(low) - 1 if self._noise_model.is_discrete else low
        self._warn_of_tail("the chance", limits := np.stack([low, self._unbounded(high)]))
        with np.errstate(over="ignore"):
            ends = np.stack([*map(self._standardized, limits)])
        ends = np.where(abs(ends) < _FARTHEST, ends, np.copysign(np.inf, ends))

        def of_batch(rows: slice) -> Array:
            above, at_most = ends[..., rows]
            return self._members(rows).probability(above, at_most, self._correlation)

        return floats(self._predictor.map(of_batch, self._table))

    def crps(self, y: ArrayLike) -> FloatArray:
        """The continuous ranked probability score: like an absolute error, for a distribution."""
        values = self._read(y)
        limits = self._scaling.standardize(np.array(self._bounds)[:, None]).T[..., None]
        scores = self._at(values, crps, np.where(np.isinf(values), np.inf, np.nan), *limits)
        return self._as_distances(scores)

    def quantile(self, level: ArrayLike) -> FloatArray:
        """The least value whose `cdf` reaches ``level``.

        Parameters
        ----------
        level : float or array of shape (levels,)
            Strictly between 0 and 1. Several levels add a first axis to the result.
        """
        levels = arguments.read_levels(level)
        # An interval's two ends share the overhead of a search. More would spill out of the cache.
        pairs = np.split(levels.reshape(-1, 1), range(2, levels.size, 2))
        is_single = self._predictor.is_long
        result = self._over_mixtures(
            lambda mixture: np.concatenate([quantiles(mixture, pair, is_single) for pair in pairs]),
            leading=(levels.size,),
        )
        values = self._as_values(result if levels.ndim else result[0])
        self._warn_of_tail("a quantile", values[..., None] if self._squeeze else values)
        return values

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
            correlated as they should be in a total or a difference. Rows of one group also
            share that group's effect. Otherwise rows are independent.
        noise : bool
            If false, a draw is the mean under one plausible function, so the draws scatter by
            ``model_std`` alone.
        random_state : int, Generator, RandomState or None
        """
        n = whole_number("The number of draws", n)
        rng = np.random.default_rng(random_state)
        if joint and noise and self._in_drawn_groups:
            return self._in_drawn_groups(rng).sample(n, joint=True, random_state=rng)
        seed = int(rng.integers(2**31))
        n_functions = n if joint else max(n, FEWEST_FUNCTIONS)
        n_points, result = self._predictor.n_points, np.empty((n, *self._shape))
        for rows in self._predictor.batches(self._table):
            table, predictor = self._table[rows], self._predictor.with_own_gaps(rows)
            if joint or not noise:
                ensemble = Ensemble(predictor.draw_outputs(table, n_functions, seed))
            else:
                ensemble = predictor.ensemble(table)
            _, n_members, _, n_rows = ensemble.outputs.shape
            chosen = rng.integers(n_points if joint else n_members, size=(n, n_rows))
            chosen += joint * n_points * np.arange(n)[:, None]
            if noise:
                members = Members(self._noise_at(rows), ensemble, n_points)
                # Shared doubt cancels in a difference of rows, so noise cannot stand in for it.
                tied = self._correlation if joint else members.correlations(self._correlation)
                draws = members.draw(chosen, tied, rng)
            else:
                means = over_points(self._noise_at(rows).expectations(ensemble.outputs), n_points)
                draws = np.take_along_axis(means, chosen[:, None] // n_points, axis=0)
            result[:, rows] = draws.swapaxes(1, 2)
        return self._as_values(result)

    def _log_likelihood(
        self, y: ArrayLike, censored: ArrayLike | None = None, **limits: ArrayLike | None
    ) -> FloatArray:
        if not self._stray_chance:
            return super()._log_likelihood(y, censored, **limits)
        center = self._scaling.center + self._scaling.scale * self._mean
        width = self._scaling.scale * np.sqrt(self._variances.sum(axis=0) + _LEAST_VARIANCE)
        scorer = WithStrays(self, self._stray_chance, center, width)
        return scorer._log_likelihood(y, censored, **limits)

    @cached_property
    def _mean(self) -> Array:
        def of_batch(rows: slice) -> Array:
            # A lone row's cost is all overhead, so one pass serves its mean and its interval.
            if self._shape[0] == 1 and self._predictor.means_cost_a_whole_pass:
                outputs = self._members(rows).outputs
            else:
                outputs = self._predictor.central_outputs(self._table[rows])
            return self._noise_at(rows).expectations(outputs).mean(axis=0)

        return self._predictor.map(of_batch, self._table, self._shape[1]).mT

    @cached_property
    def _variances(self) -> Array:
        """The noise's and the model's, of shape (2, rows, targets)."""
        return self._predictor.map(
            lambda rows: self._members(rows).variances(), self._table, 2, self._shape[1]
        ).mT

    @cached_property
    def _mode(self) -> Array:
        return self._over_mixtures(mode)

    def _warn_of_tail(self, what: str = "", values: FloatArray | None = None) -> None:
        """Of ``values``, (..., rows, targets), or else of the mean."""
        follow_up, names = self._watched, self._names
        if follow_up is None:
            return
        if values is None:
            warn(*follow_up.notices_of_mean(follow_up.chance_beyond(self), names))
        else:
            warn(*follow_up.notices(what, follow_up.is_beyond(values), names))

    def _noise_at(self, rows: slice) -> NoiseModel:
        conditions = {name: values[rows] for name, values in self._conditions.items()}
        return self._noise_model.given(self._scaling.conditions(conditions))

    def _members(self, rows: slice) -> Members:
        """The latest batch's are kept, so a short table passes through the networks only once."""
        if (latest := self._latest) is None or latest[0] != rows:
            outputs, spread = self._predictor.ensemble(self._table[rows])
            for size in self._conditions.keys() & SIZES:  # The spread was that of a size of one.
                spread = None if spread is None else spread * self._conditions[size][rows] ** 2
            ensemble, n_points = Ensemble(outputs, spread), self._predictor.n_points
            latest = self._latest = rows, Members(self._noise_at(rows), ensemble, n_points)
        return latest[1]

    def _over_mixtures(
        self, function: Callable[..., Array], *given: Array, leading: tuple[int, ...] = ()
    ) -> Array:
        """``function(mixture, *given)`` for every target and row, as (*leading, rows, targets).

        Each of ``given`` broadcasts to (targets, rows).
        """
        arrays = [np.broadcast_to(array, self._shape[::-1]) for array in given]

        def of_batch(rows: slice) -> Array:
            return self._members(rows).over_mixtures(function, *(one[:, rows] for one in arrays))

        return self._predictor.map(of_batch, self._table, *leading, self._shape[1]).mT

    def _at(
        self, values: FloatArray, function: Callable[..., Array], otherwise: Array, *given: Array
    ) -> FloatArray:
        """``function(mixture, x, *given)`` at the finite ``values``, (rows, targets)."""
        is_finite = np.abs(values) < np.inf
        if not is_finite.any():
            return floats(otherwise)
        x = self._standardized(np.where(is_finite, values, self._scaling.center))
        return floats(np.where(is_finite, self._over_mixtures(function, x, *given), otherwise))

    def _read(self, y: ArrayLike) -> FloatArray:
        return arguments.read_targets(in_order_of(self._names, y), *self._shape)

    def _standardized(self, values: FloatArray) -> Array:
        return np.clip(self._scaling.standardize(values), -_FARTHEST, _FARTHEST)

    def _unbounded(self, y: ArrayLike) -> FloatArray:
        """Where the CDF without bounds equals the CDF with them at ``y``."""
        values, (low, high) = self._read(y), self._bounds
        return np.select([values < low, values >= high], [-np.inf, np.inf], values)

    # These three describe the latent value, before any bound stops it.
    def _latent_log_density(self, values: FloatArray) -> FloatArray:
        at_infinity = np.where(np.isnan(values), np.nan, -np.inf)
        standard = self._at(values, PredictiveMixture.log_density, at_infinity)
        return floats(standard - np.log(self._scaling.scale))

    def _latent_cdf(self, values: FloatArray) -> FloatArray:
        at_infinity = np.select([values < 0, values > 0], [0.0, 1.0], np.nan)
        return self._at(values, PredictiveMixture.cdf, at_infinity)

    def _latent_survival(self, values: FloatArray) -> FloatArray:
        at_infinity = np.select([values < 0, values > 0], [1.0, 0.0], np.nan)
        return self._at(values, PredictiveMixture.survival, at_infinity)

    # These two build new arrays, so that nothing a user does to a result can reach the cache.
    def _as_values(self, standardized: FloatArray) -> FloatArray:
        values = self._scaling.center + self._scaling.scale * standardized
        return self._shaped(np.clip(values, *self._bounds))

    def _as_distances(self, standardized: FloatArray) -> FloatArray:
        return self._shaped(self._scaling.scale * standardized)
