"""How the groups of one level differ, once the training groups themselves are forgotten.

A group shifts the biases of the first hidden layer, which bends the function its own way, and those
of the outputs. A shift may be proportional to an input, which gives the group a slope of its own.

Each network keeps a few made-up groups, whose shifts have the mean and the covariance of real ones.
Their outputs' deviations from the mean, over the root of their number, are the *loadings*: any
group's outputs are the mean plus the loadings times standard normal *effects*. For a new group the
effects are averaged over, and for a known one each network has a draw of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from credenet._arrays import Array, FloatArray, IntArray, floats
from credenet._data.inputs import picked
from credenet._fitted.posteriors.pooling import can_widen, has_role, normal_points, role_mask
from credenet._model.likelihoods import Likelihood
from credenet._records import record


@record("posterior.known_groups")
@dataclass(frozen=True)
class KnownGroups:
    """Draws of ``effects``, (networks, groups, axes), and the roots of their precisions.

    If the inputs reach as far as ``place``, that one numbers each row's group, or is -1.
    """

    place: int
    effects: FloatArray
    roots: FloatArray

    def __post_init__(self) -> None:
        if self.effects.ndim != 3 or self.roots.shape[:-1] != self.effects.shape:
            raise ValueError("the groups' effects do not fit their precisions")


@record("posterior.spread")
@dataclass(frozen=True)
class Spread:
    """The made-up groups of one level.

    Attributes
    ----------
    offsets : array of shape (networks, made-up groups, (1 + sources) * biases)
        What each adds to the `outer_biases`: a constant, and so much for a unit of each source.
    sources : tuple of int
        The inputs whose slopes differ by group.
    n_groups, reliability
        Only where the size of the spread is a point estimate: the groups that it rests on, and the
        share of the variance of their means that was not noise.
    """

    offsets: FloatArray
    sources: tuple[int, ...] = ()
    n_groups: int | None = None
    reliability: float | None = None
    known: KnownGroups | None = None

    def __post_init__(self) -> None:
        if self.known and self.known.effects.shape[::2] != self.offsets.shape[:2]:
            raise ValueError("the known groups do not fit the networks")

    def shifts(self, inputs: Array) -> Array:
        """What is added to the biases, of shape (made-up groups, networks, biases, rows or 1)."""
        by_term = self.offsets.reshape(*self.offsets.shape[:2], 1 + len(self.sources), -1)
        by_term = by_term.transpose(1, 0, 3, 2).astype(inputs.dtype)
        if not self.sources:
            return by_term
        return by_term[..., :1] + by_term[..., 1:] @ picked(inputs, self.sources)

    def take(self, networks: IntArray) -> Self:
        known = self.known and replace(
            self.known, effects=self.known.effects[networks], roots=self.known.roots[networks]
        )
        return replace(self, offsets=self.offsets[networks], known=known)

    def with_new_groups(self, place: int, n_groups: int, rng: np.random.Generator) -> Self:
        """As if so many groups were known. Those that are not have effects from the prior."""
        n_networks, n_axes, _ = self.offsets.shape
        effects = rng.standard_normal((n_networks, n_groups, n_axes), np.float32)
        if self.known:
            effects[:, : self.known.effects.shape[1]] = self.known.effects
        roots = np.broadcast_to(np.eye(n_axes), (*effects.shape, n_axes))
        return replace(self, known=KnownGroups(place, effects, roots) if n_groups else None)

    def drawn(self, n_pairs: int, level: int) -> "Spread":
        """Sizes for pairs of networks, in place of a point estimate, as one-way ANOVA has them.

        Each ``level`` has draws of its own, or the doubt would cancel from the levels' shares.
        """
        assert self.n_groups
        assert self.reliability
        chances = special.ndtr(normal_points(n_pairs, level + 1)[:, level]).repeat(2)
        of_means = (self.n_groups - 1) / special.chdtri(self.n_groups, chances)
        factors = np.sqrt(np.maximum(1 + (of_means - 1) / self.reliability, 0))
        return Spread(factors[:, None, None] * self.offsets, self.sources)


def loadings_of(likelihood: Likelihood, variants: FloatArray) -> FloatArray:
    """From the made-up groups' outputs, (parameters, groups, ...). Only locations have any."""
    deviations = (variants - variants.mean(axis=1)[:, None]) / np.sqrt(variants.shape[1])
    if likelihood.is_shift_invariant:
        deviations = deviations - deviations.mean(axis=0)
    return floats(role_mask(likelihood, "location", variants) * deviations)


def variance_between(likelihood: Likelihood, loadings: Sequence[FloatArray]) -> Array:
    """That of the locations, summed over the levels, of shape (networks, targets, rows)."""
    n_locations = has_role(likelihood, "location").sum()
    return sum((one * one).sum(axis=1).sum(axis=0) for one in loadings) / n_locations


def in_groups(
    likelihood: Likelihood,
    outputs: FloatArray,
    levels: Sequence[tuple[Spread, FloatArray]],
    inputs: Array,
) -> FloatArray:
    """A typical group's outputs, moved to each row's known groups and widened for its new ones."""
    unknown = []
    for spread, loadings in levels:
        if (known := spread.known) and inputs.shape[0] > known.place:
            numbers = picked(inputs, [known.place])[0].astype(int)
            effects = (known.effects[:, numbers] * (numbers >= 0)[:, None]).transpose(2, 0, 1)
            outputs = outputs + (loadings * effects[:, :, None]).sum(axis=1)
            loadings = loadings * (numbers < 0)
        unknown.append(loadings)
    if can_widen(likelihood):
        return likelihood.widened(outputs, variance_between(likelihood, unknown))
    # Noise of a given size has no room for the groups, so each network predicts one of them.
    every = np.concatenate(unknown, axis=1)
    points = normal_points(every.shape[2], every.shape[1]).T[..., None, None]
    return floats(outputs + (every * points).sum(axis=1))
