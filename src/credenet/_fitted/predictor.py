"""From the rows of a table to the posterior's outputs, allowing for what training did not show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from joblib import Parallel, delayed

from credenet._arrays import Array, FloatArray, chunks, floats, single_threaded_blas
from credenet._data.encoding import Encoding
from credenet._fitted.extrapolation import Extrapolation
from credenet._fitted.posteriors.interface import Ensemble, Posterior
from credenet._fitted.posteriors.pooling import (
    added_variance,
    can_widen,
    has_role,
    normal_points,
    pool,
)
from credenet._fitted.posteriors.sampled import SampledPosterior
from credenet._fitted.unknown_cells import StandIns
from credenet._model.likelihoods import Likelihood
from credenet._tracing import repeat_by_row

# Rows times members in one chunk: small enough for the processor's cache, and memory stays flat.
_CHUNK_CELLS = 2**17
# From this many rows on, compiling the networks costs less than it saves.
_LONG_TABLE = 2**14
# Compiled code sets up each network anew for every chunk, which needs more rows to pay for it.
_LONG_CHUNK_OUTPUTS = 2**20
# Rows whose means are drawn independently each pick from at least this many functions.
FEWEST_FUNCTIONS = 256


@dataclass(frozen=True)
class Predictor:
    """The methods of a `Posterior`, for tables of shape (rows, columns) and not for inputs."""

    encoding: Encoding
    posterior: Posterior
    likelihood: Likelihood
    stand_ins: StandIns | None = None
    extrapolation: Extrapolation | None = None
    first_row: int | None = None  # See `with_own_gaps`.
    is_long: bool = False  # These two are set by `suited_to`.
    n_jobs: int | None = 1

    n_points = 1  # The members that each function gives. There are more if the inputs scatter.

    def suited_to(self, table: FloatArray, n_jobs: int | None, may_round: bool) -> Self:
        """A long table goes through sampled networks in machine code, in ``n_jobs`` threads.

        That is in single precision, as the networks were sampled, and so moves an answer by about
        a millionth of the target's spread.
        """
        if len(table) < _LONG_TABLE:
            return self
        is_long = isinstance(self.posterior, SampledPosterior) and all(
            not chain.spreads and chain.tangent_at is None for chain in self.posterior.chains
        )
        return replace(self, is_long=is_long and may_round, n_jobs=n_jobs)

    @property
    def means_cost_a_whole_pass(self) -> bool:
        """Whether `central_outputs` saves next to nothing on `ensemble`."""
        return isinstance(self.posterior, SampledPosterior)

    def batches(self, table: FloatArray) -> Iterator[slice]:
        """Consecutive ranges of the rows, each small enough for one call."""
        size = min(max(_CHUNK_CELLS // self.posterior.n_members, 64), 2048)
        if self.is_long:
            n_outputs = self.posterior.n_members * self._n_outputs
            most = min(max(len(table) // 64, 2048), 8192)  # Enough chunks remain to share out.
            size = min(max(_LONG_CHUNK_OUTPUTS // n_outputs, 256), most)
        return chunks(len(table), size)

    def map(self, function: Callable[[slice], Array], table: FloatArray, *leading: int) -> Array:
        """Join what ``function`` gives for each of the `batches`, of shape (*leading, rows)."""
        if self.n_jobs == 1:
            pieces = list(map(function, self.batches(table)))
        else:
            with single_threaded_blas():
                threads = Parallel(self.n_jobs, require="sharedmem")
                pieces = threads(map(delayed(function), self.batches(table)))
        return np.concatenate([np.empty((*leading, 0)), *pieces], axis=-1)

    def ensemble(self, table: FloatArray) -> Ensemble:
        return self._averaged(table, self.posterior.ensemble)

    def central_outputs(self, table: FloatArray) -> FloatArray:
        central = self._averaged(table, lambda x: Ensemble(self.posterior.central_outputs(x)))
        return central.outputs

    def draw_outputs(self, table: FloatArray, n_draws: int, seed: int) -> FloatArray:
        """Each function has its own stand-ins, and its own course beyond the training range."""

        def draw(table: FloatArray) -> FloatArray:
            return self.posterior.draw_outputs(self.encoding.encode(table), n_draws, seed)

        if self.stand_ins is None:
            outputs = draw(table)
        else:
            outputs = self.stand_ins.drawn(draw, table, seed, self.first_row)
        if self.extrapolation is not None:
            points = np.random.default_rng((seed, 1)).standard_normal((n_draws, self._n_outputs))
            outputs = self._shifted(outputs, self.extrapolation.variance(table), points)
        return outputs

    def with_own_gaps(self, rows: slice) -> Self:
        """For drawing a batch of separate cases, whose gaps hide separate values.

        Otherwise rows are taken for variations on one case, and a function fills their gaps alike.
        """
        return replace(self, first_row=rows.start)

    def _averaged(self, table: FloatArray, run: Callable[[Array], Ensemble]) -> Ensemble:
        outputs, spread = run(self._encoded(table))
        has_unknown, variance = np.zeros(len(table), bool), floats(np.zeros((1, len(table))))
        if self.stand_ins is not None:
            has_unknown = self.stand_ins.is_unknown(table.T).any(axis=0)
        if self.extrapolation is not None and len(self.extrapolation.columns):
            variance = self.extrapolation.variance(table)
        is_beyond = (variance > 0).any(axis=0)
        if not has_unknown.any() and not is_beyond.any():
            return Ensemble(outputs, spread)

        def pooled(columns: FloatArray, *_: Array) -> list[Array]:
            # The stand-ins multiply the rows, so fewer go at a time.
            parts = (columns[:, rows] for rows in chunks(columns.shape[1], 128))
            pieces = (self._pooled(part, run) for part in parts)
            return [False, *(np.concatenate(each, axis=-1) for each in zip(*pieces, strict=True))]

        state = [outputs, np.zeros(outputs.shape[1:]) if spread is None else spread]
        state = repeat_by_row(pooled, has_unknown, state, [table.T])
        return Ensemble(*repeat_by_row(self._extrapolated, is_beyond, state, [variance]))

    def _encoded(self, table: FloatArray) -> Array:
        if self.is_long:
            return self.encoding.sparse(table, np.float32)
        return self.encoding.encode(table)

    def _pooled(self, columns: FloatArray, run: Callable[[Array], Ensemble]) -> list[Array]:
        """One ensemble from those of all the stand-ins, and the part of its variance that is doubt.

        A number's members get wider. Class probabilities cannot, so each member takes one stand-in.
        """
        assert self.stand_ins is not None
        filled = self.stand_ins.fill(columns)
        variants, spreads = run(self._encoded(filled.reshape(len(filled), -1).T))

        def unfolded(array: FloatArray) -> FloatArray:
            """From among the rows, the stand-ins move to an axis before that of the members."""
            return np.moveaxis(array.reshape(*array.shape[:-1], filled.shape[1], -1), -2, -4)

        outputs = unfolded(variants)
        n_parameters, n_stand_ins, n_members, *rest = outputs.shape
        if not self.likelihood.is_numeric:
            picks = normal_points(n_members, 1)[:, 0].argsort() % n_stand_ins
            every = outputs.reshape(n_parameters, -1, *rest)
            return [every[:, picks * n_members + np.arange(n_members)], np.zeros(outputs.shape[2:])]
        between = self.likelihood.expectations(outputs).var(axis=0)
        within = 0.0 if spreads is None else unfolded(spreads).mean(axis=0)
        return [pool(self.likelihood, outputs), between + within]

    def _extrapolated(self, variance: FloatArray, outputs: Array, spread: Array) -> list[Array]:
        """The same for more ``variance``, (targets, rows), in the locations, as a single round."""
        if (noise := self.likelihood.plain) is None:
            points = normal_points(outputs.shape[1], self._n_outputs + 1)[:, 1:]
            return [False, self._shifted(outputs, variance, points), spread]
        if not can_widen(noise):
            return [False, outputs, spread + variance]
        widened = noise.doubted(outputs, np.broadcast_to(variance, outputs.shape[1:]))
        return [False, widened, spread + added_variance(noise, outputs, widened)]

    @property
    def _n_outputs(self) -> int:
        n_targets = 1 if self.extrapolation is None else len(self.extrapolation.swap_changes)
        return len(self.likelihood.parameters) * n_targets

    def _shifted(self, outputs: FloatArray, variance: FloatArray, points: FloatArray) -> FloatArray:
        """Move each member's locations by its standard normal ``points``, (members, outputs)."""
        by_output = points.reshape(len(points), len(outputs), -1, 1).swapaxes(0, 1)
        is_location = has_role(self.likelihood, "location")[:, None, None, None]
        return floats(outputs + is_location * by_output * np.sqrt(variance))
