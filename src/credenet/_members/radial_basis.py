"""Fit a radial basis function model, with the radius that has the most evidence.

Given the radius the model is linear in its weights, so the Gaussian approximation is exact.
"""

from collections.abc import Callable

import numpy as np
from scipy import optimize
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

from credenet._arrays import FloatArray, IntArray
from credenet._fitted.posteriors.linearized import LinearizedPosterior
from credenet._inference.evidence.training import Mode, Objective, build_model, maximize_evidence
from credenet._inference.parallel import Progress
from credenet._members.evidence import (
    build_objective,
    encode_densely,
    evidence_of,
    linearize,
    warn_of_wild_targets,
    with_room_for_groups,
)
from credenet._members.evidence_plan import MOST_WEIGHTS, linear_schedule, refuse_too_many_weights
from credenet._members.groups import plan_effects
from credenet._members.outcome import Outcome
from credenet._model.network import Network
from credenet._model.radial_basis import RadialBasis
from credenet._model.weight_groups import group_weights
from credenet._problem.options import Options
from credenet._problem.problem import Problem

_USUAL_WEIGHTS = 200
_FEWEST_ROWS_PER_CENTER = 3
# The centres and the radius are chosen on a sample of this size.
_MOST_SEARCHED_ROWS = 4000
# Radii to try first, as multiples of the distance from the mean to a typical row.
_RADII = np.geomspace(0.03, 8.0, 9)


def fit_radial_basis(
    problem: Problem, options: Options, n_centers: int | None, radius: float | None
) -> Outcome:
    encoding, data, notices = encode_densely(problem, soften=True)
    n_targets = len(data.weights)
    # The weights read no column itself, so there is no slope that could differ by group.
    effects = [one for one in plan_effects(problem, encoding, options) if one.source is None]
    if n_centers is None:
        affordable = max(_USUAL_WEIGHTS // n_targets, min(30, MOST_WEIGHTS // n_targets - 2))
        n_centers = max(min(data.n_rows // 2, affordable), 1)
    refuse_too_many_weights(
        Network(n_centers + 1, (), "tanh", n_targets), "Use fewer centres or targets."
    )
    rng = np.random.default_rng(options.seed)
    searched = rng.permutation(data.n_rows)[:_MOST_SEARCHED_ROWS]
    sample = data.take(searched)
    centers = place_centers(sample.inputs, n_centers, rng)

    def fit(rows: IntArray, radius: float, tolerance: float) -> tuple[RadialBasis, Objective, Mode]:
        part = data.take(rows)
        basis = RadialBasis.covering(part.inputs, centers, radius)
        part = part._replace(inputs=basis(part.inputs))
        model = build_model(problem.likelihood, part, (), "tanh")
        # All the basis functions count as one column, so each target has one precision.
        columns = np.zeros(len(part.inputs), int)
        grouping = group_weights(model, columns, columns.astype(bool), ard=True)
        own = problem._replace(rows=problem.rows.take(rows))
        objective = build_objective(own, model, part, grouping, effects, options)
        schedule = linear_schedule(model, part, tolerance)
        mode = maximize_evidence(objective, objective.start(rng), schedule, lambda _: None)
        return basis, objective, mode

    if radius is None:
        radius = _best_radius(
            lambda radius: fit(searched, radius, 0.02)[-1].log_evidence,
            float(np.sqrt(sample.inputs.var(axis=1).sum())) or 1.0,
            options.progress,
        )
    basis, objective, mode = fit(np.arange(data.n_rows), radius, 1e-5)
    linear = LinearizedPosterior(problem.likelihood, (linearize(objective, mode, effects),), basis)
    return Outcome(
        encoding,
        with_room_for_groups(linear, problem),
        (len(centers),),
        evidence=evidence_of(mode),
        notices=notices + warn_of_wild_targets(problem, data, "use BayesianMLPRegressor"),
    )


def place_centers(inputs: FloatArray, n_centers: int, rng: np.random.Generator) -> FloatArray:
    """Spread centres, of shape (centres, inputs), over the rows without copying any of them.

    Each is a random blend of the rows nearest to a k-means++ seed. Plain k-means would put a
    centre right on a lonely row, and that row would then travel with the model.
    """
    # Two neighbours often tie exactly as seeds, and the order of the rows must not break the tie.
    points = np.unique(inputs.T.round(7), axis=0)
    n_centers = min(n_centers, len(points))
    seeds, _ = kmeans_plusplus(points, n_centers, random_state=int(rng.integers(2**31)))
    n_blended = max(len(points) // n_centers, _FEWEST_ROWS_PER_CENTER)
    nearest = np.argsort(cdist(seeds, points), axis=1, kind="stable")[:, :n_blended]
    shares = rng.uniform(1, 2, nearest.shape)
    return np.asarray(
        np.einsum("cr,cri->ci", shares, points[nearest]) / shares.sum(axis=1)[:, None]
    )


def _best_radius(
    log_evidence: Callable[[float], float], spread: float, progress: Progress | None
) -> float:
    """Search a coarse grid, since there can be several modes, and then refine the best."""
    grid, scores = np.log(spread * _RADII), []
    for log_radius in grid:
        scores.append(log_evidence(np.exp(log_radius)))
        if progress is not None:
            progress(0.6 / len(grid))
    best = int(np.argmax(scores))
    refined = optimize.minimize_scalar(
        lambda log_radius: -log_evidence(np.exp(log_radius)),
        bounds=(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]),
        options={"xatol": 0.1},
    )
    if progress is not None:
        progress(0.4)
    return float(np.exp(refined.x if -refined.fun > scores[best] else grid[best]))
