"""The weights of the blend that best predicts held-out cases (Yao, Vehtari, Simpson, Gelman 2018).

Members are not weighed by their evidence, which would pick the least wrong one, and which chains
in separate modes cannot estimate.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize, special

from credenet._arrays import FloatArray
from credenet._model.model import Data
from credenet._problem.problem import Problem

_FINEST = 0.01  # of a target's spread


class HeldOut(NamedTuple):
    """What some forecasters said of held-out values. The last two axes are (targets, rows).

    ``misses`` are their means' standardised errors, or zero where a value is a class or a limit.
    """

    log_densities: FloatArray
    misses: FloatArray
    weights: FloatArray

    @classmethod
    def of(cls, problem: Problem, outputs: FloatArray, data: Data) -> Self:
        """One forecaster, from the outputs of its networks. Densities are in the targets' units."""
        likelihood = problem.likelihood
        with np.errstate(all="ignore"):
            each = np.nan_to_num(problem.log_likelihoods(outputs, data), nan=-np.inf)
            log_densities = special.logsumexp(each, axis=0, b=1 / len(each)).clip(-1e6)
            misses = np.zeros_like(log_densities)
            if problem.scaling is not None and not likelihood.is_censored:
                means = likelihood.at_rows(data.targets).expectations(outputs).mean(axis=0)
                misses = likelihood.values(data.targets) - means
        misses = np.nan_to_num(misses, nan=np.inf).clip(-1e100, 1e100)
        return cls(log_densities[None], misses[None], data.weights)

    @classmethod
    def side_by_side(cls, forecasters: Sequence[Self]) -> Self:
        log_densities, misses, weights = zip(*forecasters, strict=True)
        return cls(np.concatenate(log_densities), np.concatenate(misses), weights[0])

    @classmethod
    def joined(cls, folds: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*folds, strict=True)))

    def balanced(self) -> Self:
        """Give less say to a target that some forecaster knows almost exactly, as it might a total.

        All targets share the members' weights, and its gain would outweigh any harm to the others.
        """
        squares = self.least_squares() + 1e-16
        says = squares / (squares + _FINEST**2)
        return self._replace(weights=self.weights * (says / says.max())[:, None])

    def least_squares(self) -> FloatArray:
        """Each target's mean squared miss, under the forecaster that knows it best."""
        squares = np.sum(self.weights * self.misses**2, axis=2).min(axis=0)
        return np.asarray(squares / (self.weights.sum(axis=1) + 1e-200))

    def blended(self, shares: FloatArray) -> FloatArray:
        return np.asarray(special.logsumexp(self.log_densities, 0, b=shares[:, None, None]))

    def score(self, shares: FloatArray) -> tuple[float, FloatArray]:
        """That of a blend, in nats, and its slope in the logarithm of each share.

        By its density alone, a blend would take in any broad member to cover its tails, whatever
        that did to its mean. So the mean is scored too, as if by a Gaussian around it.
        """
        blended = self.blended(shares)
        with np.errstate(divide="ignore"):
            responsibilities = np.exp(self.log_densities + np.log(shares)[:, None, None] - blended)
        value, slopes = self.score_of_mean(shares)
        slopes += np.sum(self.weights * responsibilities, axis=(1, 2))
        return value + float(np.sum(self.weights * blended)), slopes

    def score_of_mean(self, shares: FloatArray) -> tuple[float, FloatArray]:
        misses, counts = np.tensordot(shares, self.misses, 1), self.weights.sum(axis=1)
        squares = np.sum(self.weights * misses**2, axis=1) + 1e-200
        pulls = self.weights * misses * (counts / squares)[:, None]
        return float(-counts @ np.log(squares) / 2), -shares * np.sum(self.misses * pulls, (1, 2))


def stack(held_out: HeldOut, prior: FloatArray) -> FloatArray:
    """The members' most probable shares.

    It is as if each had been alone in explaining ``prior`` more values. Where the rows cannot
    tell, the shares then stay in that proportion, and do not chase the noise.
    """

    def objective(logits: FloatArray) -> tuple[float, FloatArray]:
        shares = special.softmax(logits)
        value, slopes = held_out.score(shares)
        slopes = slopes + prior
        return -value - prior @ special.log_softmax(logits), shares * slopes.sum() - slopes

    bounds, options = [(-15, 15)] * len(prior), {"ftol": 0, "gtol": 1e-3}
    best = optimize.minimize(objective, np.log(prior), jac=True, bounds=bounds, options=options)
    return np.asarray(special.softmax(best.x))


def cross_fitted(folds: list[HeldOut], prior: FloatArray) -> FloatArray:
    """Each fold's log densities under weights from the other folds, which cannot flatter it."""
    blends = []
    for index, fold in enumerate(folds):
        rest = folds[:index] + folds[index + 1 :]
        blends.append(
            fold.blended(stack(HeldOut.joined(rest), prior) if rest else prior / prior.sum())
        )
    return np.hstack(blends)
