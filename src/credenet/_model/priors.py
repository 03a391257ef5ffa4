"""Gaussian priors on groups of weights, whose precisions have Gamma priors of their own."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._model.weight_groups import Grouping, WeightGroup


class Precisions(NamedTuple):
    """Each group's precision, and the rate of each family's Gamma prior."""

    of_group: FloatArray
    rates: FloatArray


@dataclass(frozen=True)
class Prior:
    """The hierarchy over the weights of one network::

        weight    ~ Normal(0, 1 / precision of its group)
        precision ~ Gamma(shape, rate of its family)
        rate      ~ Gamma(parent_shape, parent_shape * typical precision / shape)

    The columns' plain inputs form one family and their ramps another, so a whole family can
    shrink when the data have no use for it. So do those on the direct path. Every other group is
    a family by itself.

    The samplers draw the precisions with `gibbs`. The evidence framework optimises them with
    `reestimate`.
    """

    grouping: Grouping
    typical: FloatArray  # each group's precision where the hierarchy is centred
    is_learned: BoolArray  # the other groups keep their typical precision
    family: IntArray
    shape: float
    parent_shape: float
    signs: FloatArray  # 1 or -1 for a weight that is half-normal, NaN if it is always 0, or else 0

    @classmethod
    def build(
        cls,
        grouping: Grouping,
        typical: FloatArray,
        fixed: float | None,
        shape: float = 1.0,
        parent_shape: float = 1.0,
    ) -> Self:
        """The hierarchy around ``typical``, or one ``fixed`` precision for all but intercepts."""
        groups = grouping.groups
        has_choice = np.array([group.kind not in ("intercept", "spare") for group in groups])
        is_learned = has_choice
        if fixed is not None:
            # The spread between groups of rows is no weight's prior, but a kind of noise.
            is_learned = np.array([group.kind == "group_effect" for group in groups])
            typical = np.where(has_choice & ~is_learned, fixed, typical)
        families: dict[WeightGroup, int] = {}
        family = [families.setdefault(g._replace(column=None), len(families)) for g in groups]
        signs = np.zeros(len(grouping.of_weight), np.float32)
        return cls(grouping, typical, is_learned, np.array(family), shape, parent_shape, signs)

    def start(self) -> Precisions:
        return Precisions(self.typical, self.shape / self._family_typical)

    def gibbs(self, rng: np.random.Generator, weights: FloatArray, old: Precisions) -> Precisions:
        """Draw the precisions given the weights, then the rates given the precisions.

        Both are conjugate. A group of k weights adds k / 2 to the shape of its Gamma
        distribution, and half their sum of squares to its rate.
        """
        squares = np.bincount(self.grouping.of_weight, weights.astype(float) ** 2)
        drawn = rng.gamma(self.shape + self.grouping.sizes / 2) / (
            old.rates[self.family] + squares / 2
        )
        return self.with_rates(rng, drawn)

    def with_rates(self, rng: np.random.Generator, precisions: FloatArray) -> Precisions:
        """The groups' precisions, and a draw of the families' rates given those."""
        shapes, rates = self._rate_posterior(precisions)
        of_group = np.where(self.is_learned, precisions, self.typical)
        return Precisions(of_group, rng.gamma(shapes) / rates)

    def log_density_of_scales(self, scales: FloatArray) -> tuple[float, FloatArray]:
        """That of the groups' log standard deviations, up to a constant, and its gradient.

        The families' rates are integrated out.
        """
        precisions = scales**-2.0
        shapes, rates = self._rate_posterior(precisions)
        value = self.shape * np.log(precisions).sum() - shapes @ np.log(rates)
        return float(value), 2 * (precisions * (shapes / rates)[self.family] - self.shape)

    def reestimate(
        self, precisions: FloatArray, weights: FloatArray, determined: FloatArray
    ) -> FloatArray:
        """MacKay's update ``precision = gamma / |w|²``, with the Gamma prior's terms added.

        ``determined`` says how far the data pin down each weight, and sums to a group's gamma.
        Each family's rate is set to its most probable value.
        """
        gammas = np.bincount(self.grouping.of_weight, determined)
        squares = np.bincount(self.grouping.of_weight, weights**2)
        shapes, parent_rates = self._rate_posterior(precisions)
        rates = (shapes / parent_rates)[self.family]
        new = (gammas + 2 * self.shape) / (squares + 2 * rates)
        return np.where(self.is_learned, new, self.typical)

    def _rate_posterior(self, precisions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The shape and the rate of the Gamma distribution of each family's rate."""
        shapes = self.parent_shape + self.shape * np.bincount(self.family)
        parent_rates = self.parent_shape * self._family_typical / self.shape
        return shapes, parent_rates + np.bincount(self.family, precisions)

    @cached_property
    def _family_typical(self) -> FloatArray:
        return np.asarray(np.bincount(self.family, self.typical) / np.bincount(self.family))
