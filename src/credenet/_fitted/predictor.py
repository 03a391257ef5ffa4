"""From the rows of a table to the posterior's outputs, allowing for what training did not show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray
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

    def _averaged(self, table: FloatArray, run: Callable[[Array], Ensemble]) -> Ensemble:
        """A number's members get wider. Class probabilities cannot, so their members move apart."""
        outputs, spread = run(self.encoding.encode(table))
        likelihood, n_members = self.likelihood, outputs.shape[1]
        unknown = self._unknown_rows(table)
        variance = np.zeros(1) if self.extrapolation is None else self.extrapolation.variance(table)
        if not len(unknown) and not variance.any():
            return Ensemble(outputs, spread)

        if not isinstance(likelihood, NoiseModel):
            if len(unknown):
                picks = normal_points(n_members, 1)[:, 0].argsort()
                outputs[..., unknown] = _picked(self._variants(table[unknown], run).outputs, picks)
            points = normal_points(n_members, self._n_outputs + 1)[:, 1:]
            return Ensemble(self._shifted(outputs, variance, points))

        spread = np.zeros(outputs.shape[1:]) if spread is None else spread
        if len(unknown):
            variants, spreads = self._variants(table[unknown], run)
            outputs[..., unknown] = pool(likelihood, variants)
            spread[..., unknown] = likelihood.mean(variants).var(axis=0)
            spread[..., unknown] += 0 if spreads is None else spreads.mean(axis=0)
        if len(beyond := np.flatnonzero(variance.any(axis=0))):
            outputs[..., beyond], added = _widened(
                likelihood, outputs[..., beyond], variance[:, beyond]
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
        return np.asarray(outputs + is_location * by_output * np.sqrt(variance))


def _picked(variants: FloatArray, picks: IntArray) -> FloatArray:
    """Give each member one of the variants, of shape (parameters, variants, members, ...)."""
    return variants[:, picks % variants.shape[1], np.arange(len(picks))]


def _widened(
    noise_model: NoiseModel, outputs: FloatArray, variance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Outputs with more variance in their locations, and what that adds to the target's own."""
    if not has_role(noise_model, "scale").any():
        return outputs, variance
    widened = noise_model.widened(outputs, np.broadcast_to(variance, outputs.shape[1:]))
    if noise_model.support == (0, np.inf):
        # The mean is exponential in the location. Doubt about it should not inflate it.
        step = 1e-3 * has_role(noise_model, "location")[:, None, None, None]
        before, stepped, after = (
            np.log(noise_model.mean(each)) for each in (outputs, outputs + step, widened)
        )
        widened -= step * (after - before) / np.maximum(stepped - before, 1e-12)
    added = member_variances(noise_model, widened) - member_variances(noise_model, outputs)
    return widened, np.maximum(added, 0.0)
