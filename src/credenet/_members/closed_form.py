"""Members whose weights have a closed form: linear models, and very wide layers of fixed units.

Each fits the targets by Gaussian regression, whatever they are. A `head`, fitted to the exact
leave-one-out predictions, then turns its scores into the parameters of the real likelihood.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from credenet._arrays import FloatArray, IntArray, in_opposite_pairs
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Logarithm, Scaled
from credenet._fitted.posteriors.sampled import Networks
from credenet._fitted.relevance import swap_changes
from credenet._inference.conjugate import linear
from credenet._inference.conjugate.head import fit_head
from credenet._inference.conjugate.length_scales import learn_kernel
from credenet._inference.conjugate.regression import (
    N_LEFT_OUT,
    Cases,
    Regression,
    Solution,
    solve,
)
from credenet._inference.parallel import Progress
from credenet._members.member import Fit, Job
from credenet._model.cosine_layer import CosineLayer
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data, Model

_WILDEST = 6.0  # standard deviations, beyond which a target pulls least squares no harder
_SLOPE_STDS = (0.2, 3.0)  # A number's score is already on its scale, and a class's is not.
_UNITS_PER_ROW, _FEWEST_UNITS, _MOST_UNITS = 8, 512, 4096
_MOST_LOG_SCALE = 2.0  # from the median, in the weight of a row
_SMOOTH_UNITS, _SCALE_STRENGTH = 1024, 50.0
_SEARCH_ROWS, _SEARCH_UNITS, _SEARCH_TARGETS = 400, 1024, 6
_RELEVANCE_POWERS, _DISTANCES, _STRENGTHS = (0.25, 0.5), (0.3, 1.0, 3.0), (0.5, 3.0, 18.0)
_SWEEP_BUDGET = 3e10  # floating-point operations


class Task(NamedTuple):
    """What a recipe is given. ``cases`` has an entry for each target, on all of the rows."""

    rng: np.random.Generator
    inputs: FloatArray
    cases: list[Cases]
    encoding: Encoding
    job: Job
    effort: float


Solver = Callable[[np.random.Generator, FloatArray, Cases, int], Solution]
Recipe = Callable[[Task], tuple[CosineLayer | None, Solver]]
"""Chooses the features, which are a layer's units or else the plain inputs, and their prior."""


def dense_linear(task: Task) -> tuple[None, Solver]:
    return None, linear.ridge


def sparse_linear(task: Task) -> tuple[None, Solver]:
    n_inputs, n_rows = task.encoding.without_ramps().n_inputs, task.inputs.shape[1]
    affordable = _SWEEP_BUDGET / (min(n_inputs, n_rows) ** 2 * n_inputs)
    n_sweeps = int(np.clip(min(2 * n_inputs, affordable), 60, 240) * task.effort**0.3)
    return None, partial(linear.horseshoe, n_sweeps=n_sweeps)


def smooth_layer(task: Task) -> tuple[CosineLayer, Solver]:
    """A few dozen rows cannot teach a deep network where to bend. This has a bump everywhere."""
    plain = task.encoding.without_ramps()
    columns = np.unique(plain.input_columns, return_inverse=True)[1]
    inputs = task.inputs[: plain.n_inputs]
    kernels = [
        learn_kernel(inputs[:, one.weights > 0], columns, one.take(one.weights > 0))
        for one in task.cases[:_SEARCH_TARGETS]
    ]
    # The roughest serves every target. A compromise would fit some only by swinging wildly.
    scales, are_matern, strengths = zip(*kernels, strict=True)
    return _layer(task, np.max(scales, axis=0), any(are_matern), _SMOOTH_UNITS, sorted(strengths))


def rough_layer(task: Task) -> tuple[CosineLayer, Solver]:
    """For jagged functions, and tables on which a row's near neighbours say the most about it."""
    encoding, cases = task.encoding, _pooled(task.cases).take(slice(_SEARCH_ROWS))
    inputs, columns = task.inputs[:, :_SEARCH_ROWS].astype(np.float32), encoding.input_columns
    are_numbers = [isinstance(part, Scaled | Logarithm) for part in encoding.parts]
    is_number = np.repeat(are_numbers, [part.width for part in encoding.parts])
    is_read = ~(is_number & np.isin(columns, columns[encoding.is_ramp]))
    relevance = _relevance(task.job.guides, inputs, columns)[columns]

    best = np.inf, np.ones(len(inputs)), 1.0
    for power in _RELEVANCE_POWERS:
        rates = is_read * np.where(is_number | encoding.is_ramp, 0.5, 1.0) * relevance**power
        rates /= rates @ inputs.var(axis=1) + 1e-12
        layer = CosineLayer(np.sqrt(rates), False, 0, np.empty((0, _SEARCH_UNITS)))
        for distance in _DISTANCES:
            units = layer.units(inputs * distance**0.5)
            error, regression = cases.best(
                Regression(cases.whiten(units), _STRENGTHS[0]), _STRENGTHS
            )
            if error < best[0]:
                best = error, np.sqrt(distance * rates), regression.strength
    n_units = np.clip(_UNITS_PER_ROW * task.inputs.shape[1], _FEWEST_UNITS, _MOST_UNITS)
    # A fit to a fold only has to show what the member is worth, and gets half as many.
    n_pairs = int(n_units * min(task.effort, 2) ** 0.5 / (2 if task.job.fold is None else 4))
    # More rows and more units than the search had may bear a stronger prior.
    return _layer(task, best[1], False, 2 * n_pairs, [best[2] * step for step in (0.5, 1.5, 4.5)])


def _layer(
    task: Task, scales: FloatArray, is_matern: bool, n_units: int, strengths: list[float]
) -> tuple[CosineLayer, Solver]:
    layer = CosineLayer(scales, is_matern, int(task.rng.integers(2**31)), np.empty((0, n_units)))
    return layer, partial(_solve_layer, strengths)


def _solve_layer(
    strengths: list[float], rng: np.random.Generator, units: FloatArray, cases: Cases, count: int
) -> Solution:
    # Single precision is twice as quick, and enough for a weak prior.
    units = cases.whiten(units.astype(np.float32 if strengths[-1] < 100 else float, copy=False))
    return solve(rng, cases.best(Regression(units, strengths[0]), strengths)[1], cases, count)


def _pooled(cases: list[Cases]) -> Cases:
    """All the targets as one set of responses. An unmeasured value stands at the mean."""
    filled = [np.where(c.weights > 0, c.responses, c.center(c.responses)[:, None]) for c in cases]
    return Cases(np.vstack(filled), np.max([c.weights for c in cases], axis=0), cases[0].repeats)


def _relevance(guides: tuple[Networks, ...], inputs: FloatArray, columns: IntArray) -> FloatArray:
    n_columns = max(columns.max() + 1, 1)
    if not guides:
        return np.ones(n_columns)

    def predict(inputs: FloatArray) -> FloatArray:
        each = [one.model.likelihood.expectations(one.outputs(inputs)) for one in guides]
        return np.asarray(np.concatenate(each).mean(axis=0, dtype=float))

    n_rows = np.clip(10_000 // n_columns, 32, 200)
    changes = np.nan_to_num(swap_changes(predict, inputs[:, :n_rows], columns, n_columns).sum(0))
    return np.asarray(changes / (changes.max() or 1.0) + 1e-4)


@dataclass(frozen=True)
class ClosedForm:
    """``data`` holds the table's ``rows``, in random order, each of ``repeats`` cases."""

    name: str
    prior: float
    recipe: Recipe
    likelihood: Likelihood
    encoding: Encoding
    data: Data
    rows: IntArray
    repeats: IntArray
    effort: float

    is_sampled = False

    def fit(self, job: Job, tick: Progress) -> Fit:
        kept = np.ones(len(self.rows)) if job.fold is None else 1 - job.fold[self.rows]
        data = self.data._replace(weights=self.data.weights * kept).take(np.flatnonzero(kept))
        rng, inputs = np.random.default_rng(job.seed), np.asarray(data.inputs)
        cases, scale_cases = self._cases(data, (self.repeats * kept)[kept > 0], job.guides)
        front, solver = self.recipe(Task(rng, inputs, cases, self.encoding, job, self.effort))
        plain = inputs[: self.encoding.without_ramps().n_inputs]
        features = front.units(inputs.astype(np.float32)) if front else plain
        tick(0.5)

        # A layer that followed the log of the noise closely would run wild just past the rows.
        gentle = partial(_solve_layer, [_SCALE_STRENGTH]) if front else solver
        tasks = [(solver, one) for one in cases] + [(gentle, one) for one in scale_cases]
        solution, centers = _solve_each(rng, tasks, features, job.n_networks)
        seen = data.take(np.arange(solution.means.shape[1]))._replace(inputs=solution.means)
        slopes, intercepts = self._draw_head(rng, seen, solution.variances, job.n_networks)
        intercepts -= np.einsum("os,nsd,sd->no", slopes, solution.mixing, centers, optimize=True)
        if front is None:
            matrices = slopes @ (solution.mixing @ solution.basis)
        else:
            matrices = slopes @ solution.mixing
            front = replace(front, readout=solution.basis.astype(np.float32))
        model = Model.build(self.likelihood, matrices.shape[2], len(cases), (), "silu")
        n_varying = model.network.n_outputs
        varying = np.concatenate([matrices, intercepts[..., None]], axis=2)[:, :n_varying]
        weights = np.hstack([varying.reshape(len(varying), -1), intercepts[:, n_varying:]])
        tick(0.5)
        return Fit(Networks(model, weights.astype(np.float32), front=front))

    def _cases(
        self, data: Data, repeats: FloatArray, guides: tuple[Networks, ...]
    ) -> tuple[list[Cases], list[Cases]]:
        """What to regress on for each target, and for the log of its noise if that varies.

        Least squares cannot learn how the noise varies, so it takes the guides' word for it.
        """
        likelihood, n_targets = self.likelihood, len(data.weights)
        responses = np.split(
            likelihood.as_locations(data.targets).clip(-_WILDEST, _WILDEST), n_targets
        )
        # A target that the fold leaves no value of is as good as constant.
        weights = data.weights + ~data.weights.any(axis=1, keepdims=True)
        is_scale = [one.role == "scale" and one.varies for one in likelihood.parameters]
        scales = []
        if guides and sum(is_scale) == 1:
            outputs = np.hstack([guide.outputs(data.inputs)[is_scale] for guide in guides])
            logs = np.median(outputs[0], axis=0)
            few = weights * (np.arange(data.n_rows) < N_LEFT_OUT)  # It has no noise of its own.
            scales = [Cases(own[None], w, repeats) for own, w in zip(logs, few, strict=True)]
            centred = logs - np.median(logs, axis=1, keepdims=True)
            weights = weights * np.exp(-2 * centred.clip(-_MOST_LOG_SCALE, _MOST_LOG_SCALE))
        return [Cases(own, w, repeats) for own, w in zip(responses, weights, strict=True)], scales

    def _draw_head(
        self, rng: np.random.Generator, seen: Data, variances: FloatArray, n_draws: int
    ) -> tuple[FloatArray, FloatArray]:
        """Its slopes, (outputs, scores), and draws of its intercepts, (draws, outputs)."""
        likelihood = self.likelihood
        is_number = likelihood.is_numeric
        doubt = variances[: len(seen.weights)] if is_number and not likelihood.is_discrete else None
        head = fit_head(likelihood, seen, doubt, _SLOPE_STDS[not is_number])
        normals = rng.normal(size=((n_draws + 1) // 2, head.intercepts.size))
        errors = in_opposite_pairs(normals)[:n_draws] * head.intercept_errors.ravel().clip(max=0.5)
        return head.slopes.reshape(errors.shape[1], -1), head.intercepts.ravel() + errors


def _solve_each(
    rng: np.random.Generator, tasks: list[tuple[Solver, Cases]], features: FloatArray, count: int
) -> tuple[Solution, FloatArray]:
    """One solution for all targets with centred scores, and their centres (scores, directions)."""
    bases, mixings, means, variances, centers = [], [], [], [], []
    for solver, one in tasks:
        is_measured = one.weights > 0
        own = one.take(is_measured)
        read = features if is_measured.all() else features[:, is_measured]
        basis, mixing, *left_out = solver(rng, read, own, count)
        center = own.center(read)
        # The other targets' heads also read this score on rows where it was not measured.
        scores = mixing.mean(axis=0) @ basis @ (features[:, :N_LEFT_OUT] - center[:, None])
        doubt, rows = np.zeros(scores.shape), np.flatnonzero(is_measured[:N_LEFT_OUT])
        scores[:, rows] = left_out[0][:, : len(rows)] - own.center(own.responses)[:, None]
        doubt[:, rows] = left_out[1][:, : len(rows)]
        bases.append(basis)
        mixings.append(mixing)
        means.append(scores)
        variances.append(doubt)
        centers.append(np.tile(basis @ center, (len(scores), 1)))
    mixing = np.array([linalg.block_diag(*draw) for draw in zip(*mixings, strict=True)])
    solution = Solution(np.vstack(bases), mixing, np.vstack(means), np.vstack(variances))
    return solution, linalg.block_diag(*centers)
