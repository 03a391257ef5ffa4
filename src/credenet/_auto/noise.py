"""``noise="auto"``: the noise model that best describes the errors on held-out rows.

Short chains of a small network predict a location and a scale for rows that they have not seen.
Their noise is Student's, which wild values cannot mislead. Each candidate is then given the same
predictions, through a `head` of its own, so that the scores differ by the noise alone.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.stacking import HeldOut
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._errors import CredenetError
from credenet._fitted.posteriors.pooling import has_role
from credenet._inference.conjugate.head import fit_head
from credenet._inference.sampling.hmc import HMC
from credenet._members.member import Job, run_jobs
from credenet._members.sampling import (
    Design,
    Sampled,
    build_target,
    learn_encoding,
    principal_components,
    row_order,
)
from credenet._members.sampling_plan import plan_sampling
from credenet._model.likelihoods import NOISE_MODELS
from credenet._problem.folds import count_cases, deal_folds, held_out_rows
from credenet._problem.measurement import set_up_noise
from credenet._problem.options import Options
from credenet._problem.problem import Problem

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 12, 1000, 60_000
_N_FOLDS = 4
_WILD = 2.5  # standard deviations of the target, from the prediction
# Most of a pilot is the start of a long chain, in which no row may pass for an outlier yet.
_PILOT_GRADIENTS, _PILOT_SHARE = 4000, 0.55
_N_NETWORKS, _MOST_RAMPS = 6, 8
# What a richer model must gain, in nats: against chance, for the root of its further coefficients,
# and for each of them, against their fit to the rows and to what the pilot has not learned yet.
_TOLL, _OPTIMISM, _PER_VALUE = 1.5, 0.75, 0.002
_LINK = 3  # further coefficients that it counts as to tie the mean to the scale


def choose_noise(schema: Schema, rows: Rows[FloatArray], options: Options) -> str:
    n_rows = int(np.clip(_MOST_CELLS // len(schema.columns), 200, _MOST_ROWS))
    candidates = {}
    for name in NOISE_MODELS:
        with suppress(CredenetError):  # It could not have made these rows.
            problem = Problem(schema, rows, *set_up_noise(name, rows, options))
            candidates[name] = problem.subsample(n_rows, options.seed)
    # Times and concentrations are what gets censored, and no prediction of them should be negative.
    is_amount = rows.is_lifetime and "positive" in candidates
    if rows.entry is not None:
        # No row is seen below its entry. A component could hide there, or negative amounts.
        candidates = {
            name: one
            for name, one in candidates.items()
            if not one.likelihood.is_multimodal
            if not (is_amount and one.likelihood.as_noise().plain.support[0] < 0)
        }
    usual = "positive" if is_amount else "constant" if rows.exposure is None else "count"
    if count_cases(rows).sum() < _FEWEST_ROWS or usual not in candidates or len(candidates) == 1:
        return usual

    scores = _score_heads(candidates, usual, options, is_thorough=False)
    best = candidates[max(scores, key=scores.__getitem__)].likelihood
    if best.is_multimodal or has_role(best, "skew").any():
        # What a pilot has not fitted yet looks like lumpy or lopsided noise. So a longer one
        # decides if it is the better, and has an equal say if not.
        again = _score_heads(candidates, usual, options, is_thorough=True)
        is_better = max(again.values()) > max(scores.values())
        scores = again if is_better else {name: scores[name] + again[name] for name in scores}
    return max(scores, key=scores.__getitem__)


def _score_heads(
    candidates: dict[str, Problem], usual: str, options: Options, *, is_thorough: bool
) -> dict[str, float]:
    """Each candidate's log score in nats, less a toll for being richer than the ``usual`` one."""
    pilot = "student" if "student" in candidates else usual
    held, means, scales = _predict_held_out(candidates[pilot], options, is_thorough)
    are_whole = any(problem.likelihood.is_discrete for problem in candidates.values())
    scaling = candidates[pilot].scaling
    assert scaling is not None
    described = {
        name: _describe(problem._replace(rows=held), means, scales, are_whole, scaling.scale)
        for name, problem in candidates.items()
    }
    # A wild value is for a tail to absorb. A component of its own would drag the mean along.
    misses = abs(held.plausible_y - means.mean(axis=0)) / scaling.scale
    is_wild = (misses.T > _WILD) & (not candidates[pilot].likelihood.is_discrete)
    most = np.where(is_wild, described[pilot].log_densities, np.inf)

    n_targets = held.y.shape[1]  # Each has its coefficients, which read the scores of them all.
    optimism = _OPTIMISM * n_targets * (2 * n_targets + 1) / 3

    def score(name: str) -> float:
        one, noise = described[name], candidates[name].likelihood
        n_more = max(sum(1 + 2 * parameter.varies for parameter in noise.parameters) - 4, 2)
        is_tied = has_role(noise, "skew").any() or not noise.as_noise().plain.is_mean_linear
        n_more += _LINK * (is_tied and not noise.is_discrete)
        n_more *= name != usual
        toll = _TOLL * math.sqrt(n_more) + n_more * (optimism + _PER_VALUE * one.weights.sum())
        # A worse mean is a fault of the noise. A better one only mends the pilot, as the final
        # networks will under any noise, so the density that it brings is taken off again.
        change = one.score_of_mean(np.ones(1))[0] - described[usual].score_of_mean(np.ones(1))[0]
        return float(np.sum(one.weights * np.minimum(one.log_densities, most)) - abs(change) - toll)

    return {name: score(name) for name in candidates}


def _predict_held_out(
    problem: Problem, options: Options, is_thorough: bool
) -> tuple[Rows[FloatArray], FloatArray, FloatArray]:
    """Held-out rows, each network's means (networks, rows, targets), and the centred log scales.

    Noise is the scatter within a group or a period, so here those other rows may speak for a row.
    """
    n_ramps = plan_sampling(len(problem.rows), problem.n_numeric, options).n_ramps
    encoding = learn_encoding(problem, options, 0 if is_thorough else min(n_ramps, _MOST_RAMPS))
    projection = principal_components(problem, encoding.without_ramps(), options)
    read = encoding if projection is None else encoding.without_ramps()
    design = Design(read, () if options.is_linear else (16,) * (1 + is_thorough), projection)
    target = build_target(problem, design, replace(options, monotonic={}, activation=None))
    sampler = HMC(int(_PILOT_GRADIENTS * (1 + is_thorough) * min(options.effort, 4) ** 0.5))
    design = design._replace(encoding=read.without_groups())  # The effects then stay as drawn.
    member = Sampled("pilot", 1.0, design, sampler, target, row_order(problem, options), problem)
    folds = deal_folds(problem.schema, problem.rows, _N_FOLDS, options.seed, by_row=True)
    jobs = [
        Job(0, (options.seed, k, 1), _N_NETWORKS, fold, length=_PILOT_SHARE)
        for k, fold in enumerate(folds)
    ]
    fits = run_jobs([member], jobs, options, share=0.0)

    noise, data, means, scales = problem.likelihood.as_noise(), problem.encode(encoding), [], []
    assert problem.scaling is not None
    for fold, fit in zip(folds, fits, strict=True):
        held = data.take(np.flatnonzero(fold))
        outputs = fit.networks.thinned(_N_NETWORKS).outputs(held.inputs)
        means.append(noise.at_rows(held.targets).plain.expectations(outputs).swapaxes(1, 2))
        scales.append(outputs[1].mean(axis=0) - outputs[1].mean(axis=(0, 2))[:, None])
    in_units = np.hstack(means) * problem.scaling.scale + problem.scaling.center
    return held_out_rows(problem.rows, folds), in_units, np.hstack(scales)


def _describe(
    problem: Problem, means: FloatArray, scales: FloatArray, are_whole: bool, units: FloatArray
) -> HeldOut:
    """Fit the ``problem``'s noise around the pilot's predictions, and score it in common units."""
    noise, rows, data = problem.likelihood.as_noise(), problem.rows, problem.observe()
    assert problem.scaling is not None
    plain = noise.at_rows(data.targets).plain
    if np.isfinite(plain.support).any():
        # The pilot knows of no limit, and a logarithm would magnify its errors near one.
        least = np.nanquantile(rows.plausible_y, 0.1, axis=0)
        means = means.clip(least if rows.exposure is None else 0)
    locations = np.array([plain.as_locations(problem.scaling.standardize(one)) for one in means])
    data = data._replace(inputs=np.vstack([locations.mean(axis=0), scales]))
    starts = [(data, None if noise.is_discrete else locations.var(axis=0))]
    if noise.is_multimodal:  # Its components may also stay in their places, as a spike at 0 does.
        starts.append((data._replace(inputs=0 * data.inputs), None))
    outputs = max(
        (fit_head(noise, *start, slope_std=1.0).outputs[:, None] for start in starts),
        key=lambda outputs: np.sum(data.weights * problem.log_likelihoods(outputs, data)),
    )
    held_out = HeldOut.of(problem, outputs, data)
    held_out = held_out._replace(misses=held_out.misses * (problem.scaling.scale / units)[:, None])
    if not are_whole or noise.is_discrete:
        return held_out

    # To compare with the probability of a whole number, a density is averaged over its cell.
    def moved(step: float) -> HeldOut:
        y = rows.y + noise.is_exact(data.targets).T * step
        return HeldOut.of(problem, outputs, problem._replace(rows=replace(rows, y=y)).observe())

    cell = HeldOut.side_by_side([moved(step) for step in np.linspace(-0.4, 0.4, 5)])
    return held_out._replace(log_densities=cell.blended(np.full(5, 0.2))[None])
