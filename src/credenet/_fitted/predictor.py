"""From the rows of a table to the posterior's outputs, allowing for what training did not show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray, floats
from credenet._fitted.extrapolation import Extrapolation
from credenet._fitted.posteriors.interface import Ensemble, Posterior
from credenet._fitted.posteriors.pooling import has_role, member_variances, normal_points, pool
from credenet._fitted.unknown_cells import StandIns
from credenet._model.likelihoods import Likelihood, NoiseModel

# Rows times members in one chunk: small enough for the processor's cache, and memory stays flat.
_CHUNK_CELLS = 2**17


class Encodes(Protocol):
    def encode(self, table: FloatArray) -> Array:
        """Turn a table of shape (rows, columns) into inputs of shape (inputs, rows)."""


@dataclass(frozen=True)
class Predictor:
    """The methods of a `Posterior`, for tables of shape (rows, columns) and not for inputs."""

    encoding: Encodes
    posterior: Posterior
    likelihood: Likelihood
    stand_ins: StandIns | None = None
    extrapolation: Extrapolation | None = None

    def batches(self, table: FloatArray) -> Iterator[slice]:
        """Consecutive ranges of the rows, each small enough for one call."""
        size = min(max(_CHUNK_CELLS // self.posterior.n_members, 64), 2048)
        return (slice(first, min(first + size, len(table))) for first in range(0, len(table), size))

    def ensemble(self, table: FloatArray) -> Ensemble:
        return self._averaged(table, self.posterior.ensemble)

    def central_outputs(self, table: FloatArray) -> FloatArray:
        central = self._averaged(table, lambda x: Ensemble(self.posterior.central_outputs(x)))
        return central.outputs

    def draw_outputs(self, table: FloatArray, n_draws: int, seed: int) -> FloatArray:
        """Each function has its own stand-ins, and its own course beyond the training range."""
        rng = np.random.default_rng((seed, 1))
        picks = rng.permutation(n_draws)

        def draw(inputs: Array) -> Ensemble:
            return Ensemble(self.posterior.draw_outputs(inputs, n_draws, seed))

        outputs = draw(self.encoding.encode(table)).outputs
        if len(unknown := self._unknown_rows(table)):
            outputs[..., unknown] = _picked(self._variants(table[unknown], draw).outputs, picks)
        if self.extrapolation is not None:
            points = rng.standard_normal((n_draws, self._n_outputs))
            outputs = self._shifted(outputs, self.extrapolation.variance(table), points)
        return outputs

    def pooled(self, variants: Ensemble) -> tuple[FloatArray, Array]:
        """One ensemble from those of the stand-ins, and the part of its variance that is doubt.

        A number's members get wider. Class probabilities cannot, so their members move apart.
        """
        outputs, spreads = variants
        if not isinstance(self.likelihood, NoiseModel):
            return _picked(outputs, normal_points(outputs.shape[2], 1)[:, 0].argsort()), 0.0
        between = self.likelihood.mean(outputs).var(axis=0)
        within = 0.0 if spreads is None else spreads.mean(axis=0)
        return pool(self.likelihood, outputs), between + within

    def extrapolated(self, outputs: FloatArray, variance: FloatArray) -> tuple[FloatArray, Array]:
        """The same for more ``variance``, (targets, rows), in the locations."""
        if isinstance(self.likelihood, NoiseModel):
            return _widened(self.likelihood, outputs, variance)
        points = normal_points(outputs.shape[1], self._n_outputs + 1)[:, 1:]
        return self._shifted(outputs, variance, points), 0.0

    def _averaged(self, table: FloatArray, run: Callable[[Array], Ensemble]) -> Ensemble:
        outputs, spread = run(self.encoding.encode(table))
        unknown = self._unknown_rows(table)
        variance = np.zeros(1) if self.extrapolation is None else self.extrapolation.variance(table)
        if not len(unknown) and not variance.any():
            return Ensemble(outputs, spread)
        spread = np.zeros(outputs.shape[1:]) if spread is None else spread
        if len(unknown):
            outputs[..., unknown], spread[..., unknown] = self.pooled(
                self._variants(table[unknown], run)
            )
        if len(beyond := np.flatnonzero(variance.any(axis=0))):
            outputs[..., beyond], added = self.extrapolated(
                outputs[..., beyond], variance[:, beyond]
            )
            spread[..., beyond] += added
        return Ensemble(outputs, spread)

    def _unknown_rows(self, table: FloatArray) -> IntArray:
        if self.stand_ins is None:
            return np.zeros(0, int)
        return np.flatnonzero(self.stand_ins.is_unknown(table).any(axis=1))

    def _variants(self, table: FloatArray, run: Callable[[Array], Ensemble]) -> Ensemble:
        """The ensemble for each set of stand-ins, along a new axis before that of the members."""
        assert self.stand_ins is not None
        outputs, spreads = zip(
            *(run(self.encoding.encode(filled)) for filled in self.stand_ins.fill(table)),
            strict=True,
        )
        return Ensemble(np.stack(outputs, 1), None if spreads[0] is None else np.stack(spreads))

    @property
    def _n_outputs(self) -> int:
        n_targets = 1 if self.extrapolation is None else len(self.extrapolation.swap_changes)
        return len(self.likelihood.parameters) * n_targets

    def _shifted(self, outputs: FloatArray, variance: FloatArray, points: FloatArray) -> FloatArray:
        """Move each member's locations by its standard normal ``points``, (members, outputs)."""
        by_output = points.reshape(len(points), len(outputs), -1, 1).swapaxes(0, 1)
        is_location = has_role(self.likelihood, "location")[:, None, None, None]
        return floats(outputs + is_location * by_output * np.sqrt(variance))


def _picked(variants: FloatArray, picks: IntArray) -> FloatArray:
    """Give each member one of the variants, of shape (parameters, variants, members, ...)."""
    n_parameters, n_variants, n_members, *rest = variants.shape
    places = picks % n_variants * n_members + np.arange(n_members)
    return variants.reshape(n_parameters, -1, *rest)[:, places]


def _widened(
    noise_model: NoiseModel, outputs: FloatArray, variance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Outputs with more variance in their locations, and what that adds to the target's own."""
    if not has_role(noise_model, "scale").any():
        return outputs, variance
    widened = noise_model.doubted(outputs, np.broadcast_to(variance, outputs.shape[1:]))
    added = member_variances(noise_model, widened) - member_variances(noise_model, outputs)
    return widened, np.maximum(added, 0.0)
