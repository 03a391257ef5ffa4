"""The beta-binomial distribution, for successes out of trials that are not quite independent."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special

from credenet._arrays import Array, FloatArray, floats
from credenet._errors import CredenetError, argument
from credenet._model.likelihoods.components import Components, CountComponents
from credenet._model.likelihoods.count import REACH, log_probability, size_and_slope, slope_in_size
from credenet._model.likelihoods.interface import InUnits, NoiseModel, Parameter
from credenet._model.likelihoods.special import capped_exp, sigmoid
from credenet._model.scaling import TargetScaling
from credenet._records import record

# Stirling's remainder overflows single precision for a smaller shape.
_LEAST_SHAPE = 1e-6
# Up to this many trials, summing the probabilities is quicker than integrating.
_MOST_SUMMED = 500
_GAUSS_HERMITE = hermegauss(8)
# In standard deviations. They spread out, to follow tails that may be exponential.
_NODES = 1.5 * np.sinh(np.linspace(-3.4, 3.4, 35))


@record("likelihood.binomial")
@dataclass(frozen=True)
class Binomial(NoiseModel):
    """Each row draws its own chance from a beta distribution. Outputs: location, and one scale.

    Targets are the successes as they are. The log odds of the mean chance are ``center + spread *
    location``. Near the centre, a row's own log odds scatter by ``spread * exp(scale)``.

    Attributes
    ----------
    center, spread : arrays of shape (targets, 1)
        The mean and the standard deviation of the training rows' log odds.
    trials : array that broadcasts to (targets, rows)
        One, until each row's own are `given`.
    """

    center: FloatArray
    spread: FloatArray
    trials: FloatArray

    name = "binomial"
    description = "for successes out of trials, with any extra scatter learned"
    parameters = Parameter("location", varies=True), Parameter("scale", varies=False)
    takes = ("trials",)
    support = (0.0, math.inf)
    is_discrete = True
    is_mean_linear = False

    @classmethod
    def set_up(
        cls, y: FloatArray, weights: FloatArray | None, sizes: FloatArray | None = None
    ) -> tuple[Self, TargetScaling]:
        if sizes is None:
            raise CredenetError(
                argument("noise", cls.name), " needs each row's ", argument("trials"), " too."
            )
        counts = ~np.isnan(y) * (np.ones(len(y)) if weights is None else weights)[:, None]
        y = np.where(counts > 0, y, 0.0)
        # Half a success and half a failure keep the log odds finite.
        successes, failures = y + 0.5, np.maximum(sizes[:, None] - y, 0) + 0.5
        odds = np.log(successes / failures)
        center = np.average(odds, axis=0, weights=counts)
        variance = np.average((odds - center) ** 2, axis=0, weights=counts)
        by_chance = np.average(1 / successes + 1 / failures, axis=0, weights=counts)
        spread = np.sqrt(np.maximum(variance, by_chance))
        return cls(center[:, None], spread[:, None], np.ones((1, 1))), TargetScaling.identity(y)

    def log_density(self, outputs: Array, targets: Array) -> Array:
        (chance, miss), (size, _) = self._chances(outputs[0]), self._size(outputs)
        return _log_probability(targets, self.trials, size * chance, size * miss)

    def gradient(self, outputs: Array, targets: Array) -> Array:
        (chance, miss), (size, size_slope) = self._chances(outputs[0]), self._size(outputs)
        counts = _as_counts(targets, self.trials, size * chance, size * miss)
        (of_a, excess_a), (of_b, excess_b), (of_all, _) = (slope_in_size(*c) for c in counts)
        by_odds = size * chance * miss * (of_a - of_b + excess_a - excess_b)
        by_size = chance * of_a + miss * of_b - of_all
        within_reach = np.abs(self.center + self.spread * outputs[0]) < REACH
        return np.stack([np.where(within_reach, self.spread * by_odds, 0.0), by_size * size_slope])

    def given(self, conditions: Mapping[str, Array]) -> Self:
        return replace(self, trials=conditions.get("trials", self.trials))

    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The quasi-likelihood's for the location, and for the scale much as a count's."""
        (chance, miss), (size, size_slope) = self._chances(outputs[0]), self._size(outputs)
        n = self.trials
        by_location = self.spread**2 * n * chance * miss * ((size + 1) / (size + n))
        return np.stack([by_location, 0.5 * (size_slope / size * (n - 1) / (size + n)) ** 2])

    def expectations(self, outputs: FloatArray) -> FloatArray:
        return floats(self.trials * self._chances(outputs[0])[0])

    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        (chance, miss), (size, _) = self._chances(outputs[:1]), self._size(outputs)
        return BetaBinomial(self.trials, size * chance, size * miss), np.ones(1)

    def linear_predictor(self, locations: FloatArray, in_units: InUnits) -> FloatArray:
        return np.asarray(self.center + self.spread * locations)

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """The beta distribution with the mean and the variance that the chance then has."""
        nodes, weights = (a.reshape(-1, *[1] * (outputs.ndim - 1)) for a in _GAUSS_HERMITE)
        weights = weights / weights.sum()
        outputs = outputs.astype(float)
        chances, misses = self._chances(outputs[0] + nodes * np.sqrt(variance))
        chance, miss = (np.sum(weights * each, axis=0) for each in (chances, misses))
        between = np.sum(weights * (chances - chance) ** 2, axis=0)
        within = np.sum(weights * chances * misses, axis=0)
        dispersion = self._unit * capped_exp(2 * outputs[1])
        dispersion = dispersion + (1 + dispersion) * between / within
        location = (np.log(chance / miss) - self.center) / self.spread
        return np.stack([location, np.log(dispersion / self._unit + 1e-300) / 2])

    def doubted(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        return np.stack([outputs[0], self.widened(outputs, variance)[1]])

    @property
    def _unit(self) -> Array:
        """The dispersion, one over the sum of the beta's shapes, at a scale output of zero."""
        return self.spread**2 / (2 + 2 * np.cosh(self.center))

    def _size(self, outputs: Array) -> tuple[Array, Array]:
        return size_and_slope(self._unit, outputs[1])

    def _chances(self, location: Array) -> tuple[Array, Array]:
        """The mean chances of a success and of a failure."""
        odds = np.clip(self.center + self.spread * location, -REACH, REACH)
        return sigmoid(odds), sigmoid(-odds)


@dataclass(frozen=True)
class BetaBinomial(CountComponents):
    """The successes in so many ``trials``, whose chance is drawn from a Beta(a, b)."""

    trials: FloatArray
    a: FloatArray
    b: FloatArray

    def moments(self) -> tuple[Array, Array]:
        size = self.a + self.b
        mean = self.trials * (self.a / size)
        return mean, mean * (self.b / size) * ((size + self.trials) / (size + 1))

    def latent_moments(self) -> tuple[Array, Array]:
        mean, size = self.moments()[0], self.a + self.b
        return mean, mean * self.trials * (self.b / size) / (size + 1)

    def mode(self) -> Array:
        n, a, b = self.trials, self.a, self.b
        peak = np.clip(np.floor((n + 1) * (a - 1) / np.maximum(a + b - 2, 1e-9)), 0, n)
        return np.where(a + b > 2, peak, n * (a > b))

    def log_density(self, x: Array) -> Array:
        counts, n = np.clip(np.floor(x), 0, self.trials), np.maximum(self.trials, 1)
        value = (self.trials > 0) * _log_probability(counts, n, self.a, self.b)
        return np.where(counts == x, value, -np.inf)

    def largest(self) -> Array:
        return self.trials

    def ratio(self, count: Array) -> Array:
        left = np.maximum(self.trials - count, 0)
        return left / (count + 1) * (count + self.a) / (np.maximum(left - 1, 0) + self.b)

    def survival(self, x: Array) -> Array:
        return BetaBinomial(self.trials, self.b, self.a).cdf(self.trials - np.floor(x) - 1)

    def cdf(self, x: Array) -> Array:
        if self.trials.max() > _MOST_SUMMED:
            return self.smooth_cdf(np.floor(x) + 0.5)
        # Counted from the likelier end, no probability is more than 2**trials times the first.
        is_flipped = self.a > self.b
        rarer = BetaBinomial(self.trials, np.minimum(self.a, self.b), np.maximum(self.a, self.b))
        limit = np.where(is_flipped, self.trials - np.floor(x) - 1, np.floor(x))
        term, up_to, beyond = 1.0, 0.0, 0.0
        for count in range(int(self.trials.max()) + 1):
            own = term * (limit >= count)
            term, up_to, beyond = term * rarer.ratio(count), up_to + own, beyond + (term - own)
        return np.where(is_flipped, beyond, up_to) / (up_to + beyond)

    def smooth_cdf(self, x: Array) -> Array:
        """There are at most k successes if the chance is below a Beta(k + 1, n - k) variable.

        So the CDF of the wider of the two is averaged over the log odds of the narrower.
        """
        below, above = np.maximum(x + 0.5, 0.5), np.maximum(self.trials - x + 0.5, 0.5)
        is_narrower = 1 / below + 1 / above < 1 / self.a + 1 / self.b
        a, b, *wider = (
            np.where(is_narrower, *pair)
            for pair in ((below, self.b), (above, self.a), (self.a, above), (self.b, below))
        )
        peak, std = np.log(a / b), np.sqrt(1 / a + 1 / b)
        total = passed = 0.0
        for node in _NODES:
            odds = peak + std * node
            fall = a * (special.log_expit(odds) - special.log_expit(peak))
            fall += b * (special.log_expit(-odds) - special.log_expit(-peak))
            weight = np.exp(fall) * math.hypot(1.5, node)
            total += weight
            passed += weight * special.betainc(*wider, special.expit(odds))
        return np.where(x < 0, 0.0, np.where(x > self.trials, 1.0, passed / total))

    def draw(self, rng: np.random.Generator) -> Array:
        return rng.binomial(self.trials.astype(np.int64), rng.beta(self.a, self.b))


def _as_counts(successes: Array, n: Array, a: Array, b: Array) -> list[tuple[Array, Array, Array]]:
    """The successes, the failures and their sum as negative binomials: count, mean and size.

    Given their sum, two such counts with the same ratio of mean to size are beta-binomial.
    """
    a, b = np.maximum(a, _LEAST_SHAPE), np.maximum(b, _LEAST_SHAPE)
    failures, ratio = np.maximum(n - successes, 0.0), n / (a + b)
    return [(successes, ratio * a, a), (failures, ratio * b, b), (n, n, a + b)]


def _log_probability(successes: Array, n: Array, a: Array, b: Array) -> Array:
    first, second, both = (log_probability(*c) for c in _as_counts(successes, n, a, b))
    return first + second - both
