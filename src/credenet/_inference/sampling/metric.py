"""The mass matrix, which lets every direction move at the pace that its curvature allows.

Neighbouring ramps and related columns are strongly correlated, so the posterior of the weights
that read them is a narrow ridge. Those weights therefore move in the eigenbasis of their inputs'
covariance. Within that basis the mass is diagonal: prior precision plus Fisher information.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray, Namespace
from credenet._inference.sampling.target import Target
from credenet._model.network import Network

Bases = tuple[FloatArray | None, ...]
"""For each block, a matrix B such that its weights are ``coordinates @ B.T``, or None."""

_SAMPLED_ROWS = 2000
# Beyond this many inputs, changing basis costs more than the gradient does.
_MOST_ROTATED_INPUTS = 600


def to_basis(xp: Namespace, network: Network, bases: Bases, gradient: Array) -> Array:
    """Express a gradient in the weights as a gradient in the coordinates."""
    pairs = zip(network.matrices(gradient), bases, strict=True)
    return xp.concatenate([(m if basis is None else m @ basis).ravel() for m, basis in pairs])


def from_basis(xp: Namespace, network: Network, bases: Bases, velocity: Array) -> Array:
    """Express a velocity of the coordinates as a velocity of the weights."""
    return to_basis(xp, network, tuple(None if b is None else b.T for b in bases), velocity)


@dataclass(frozen=True)
class Metric:
    bases: Bases
    fisher: FloatArray  # the diagonal of the Fisher information, in the bases

    @classmethod
    def estimate(
        cls, rng: np.random.Generator, target: Target, weights: FloatArray, precision: FloatArray
    ) -> Self:
        """Choose new bases at these weights."""
        network = target.model.network
        deltas, sources = _sensitivities(rng, target, weights)
        bases = tuple(
            _eigenbasis(deltas[index], sources[index], precisions.min(axis=0))
            if (index == 0 or block.kind == "direct") and block.shape[1] <= _MOST_ROTATED_INPUTS
            else None
            for index, (block, precisions) in enumerate(
                zip(network.blocks, network.matrices(precision), strict=True)
            )
        )
        return cls(bases, _fisher_diagonal(deltas, sources, bases))

    def updated(
        self, rng: np.random.Generator, target: Target, weights: FloatArray, gain: float
    ) -> Self:
        """Move the Fisher information a share ``gain`` of the way to its value at these weights."""
        fisher = _fisher_diagonal(*_sensitivities(rng, target, weights), self.bases)
        return self.moved_towards(fisher, gain)

    def moved_towards(self, fisher: FloatArray, gain: float) -> Self:
        return replace(self, fisher=self.fisher + gain * (fisher - self.fisher))

    def mass(self, network: Network, precision: FloatArray) -> FloatArray:
        squared = tuple(None if basis is None else basis * basis for basis in self.bases)
        return np.asarray(self.fisher + to_basis(np, network, squared, precision), np.float32)


def _sensitivities(
    rng: np.random.Generator, target: Target, weights: FloatArray
) -> tuple[list[FloatArray], list[FloatArray]]:
    """Each block's deltas and sources, for output gradients whose covariance is the curvature.

    Random signs make the outputs' cross terms cancel, so one backward pass serves them all.
    """
    model, rows = target.model, target.sample_rows(rng, _SAMPLED_ROWS)
    forward = model.network.forward(np, weights, rows.inputs)
    curvature = model.likelihood.at_rows(np, rows.targets).curvature(
        model.arrange(np, forward.outputs)
    )
    probe = np.sqrt(curvature * rows.weights) * rng.choice([-1, 1], curvature.shape)
    deltas = model.network.deltas(
        weights, forward, probe.reshape(forward.outputs.shape).astype(np.float32)
    )
    ones = np.ones((1, rows.n_rows), np.float32)
    return deltas, [
        np.concatenate([source, ones]) if block.has_bias else source
        for source, block in zip(forward.sources, model.network.blocks, strict=True)
    ]


def _eigenbasis(delta: FloatArray, source: FloatArray, precision: FloatArray) -> FloatArray:
    """The basis in which the prior is round and the sources, weighted by row, are uncorrelated."""
    prior_std = precision[:, None] ** -0.5
    scaled = source * prior_std * np.linalg.norm(delta, axis=0)
    covariance = np.nan_to_num((scaled @ scaled.T).astype(float), posinf=1e38, neginf=-1e38)
    return np.asarray(prior_std * np.linalg.eigh(covariance).eigenvectors, np.float32)


def _fisher_diagonal(
    deltas: list[FloatArray], sources: list[FloatArray], bases: Bases
) -> FloatArray:
    return np.concatenate(
        [
            (delta**2 @ (source if basis is None else basis.T @ source).T ** 2).ravel()
            for delta, source, basis in zip(deltas, sources, bases, strict=True)
        ]
    )
