"""``noise="auto"``: choose a noise model from the residuals of one short, small pilot chain.

The pilot has Student noise of varying scale, which wild values cannot mislead. The residuals of
a sampled network are about as large as the noise itself, unlike those of a best fit, so rival
models can be scored on them with no rows held out. A richer model has to win clearly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.options import Options
from credenet._auto.problem import Problem
from credenet._auto.residuals import Residuals, gaussian_gain, mixture_gain
from credenet._auto.sampling import sample_pilot
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._model.likelihoods import NOISE_MODELS, Student

_FEWEST_ROWS = 30
_MOST_ROWS = 1000
_MOST_CELLS = 60_000
_N_NETWORKS = 5


class _Pilot(NamedTuple):
    """A few networks' views of the measured values, each of shape (networks, values)."""

    log_densities: FloatArray  # in the targets' own units
    outputs: FloatArray
    problem: Problem
    targets: FloatArray


def choose_noise(schema: Schema, rows: Rows[FloatArray], options: Options) -> str:
    if len(rows.y) < _FEWEST_ROWS:
        return "constant"
    student = _run_pilot("student", schema, rows, options)
    rng = np.random.default_rng(options.seed)
    gains = dict.fromkeys(("constant", "varying", "mixture"), 0.0)
    for residuals in _residuals(student):
        gains["constant"] += gaussian_gain(residuals, np.ones_like(residuals.scale))
        gains["varying"] += gaussian_gain(residuals, residuals.scale)
        gains["mixture"] += mixture_gain(rng, residuals)
    if _may_be_log_normal(rows.y, student):
        positive = _run_pilot("positive", schema, rows, options)
        gains["positive"] = (
            float(np.sum(positive.log_densities - student.log_densities)) / _N_NETWORKS
        )

    n_values = student.log_densities.shape[1]
    richer = max(("mixture", "positive"), key=lambda name: gains.get(name, -np.inf))
    # Where the noise is tiny, what the pilot has not fitted yet looks like uneven, lumpy noise.
    unevenness = max(max(gains["varying"], 0) - gains["constant"], 0)
    if gains[richer] > 3 + 0.04 * n_values + 0.1 * unevenness:
        return richer
    if unevenness < 8 + 0.015 * n_values:
        return "constant"
    # A scale that varies widely will be misjudged for some row. Heavy tails forgive that.
    tolerance = 3 + 0.01 * n_values if unevenness < 0.2 * n_values else 2
    return "varying" if gains["varying"] > -tolerance and unevenness < n_values else "student"


def _run_pilot(noise: str, schema: Schema, rows: Rows[FloatArray], options: Options) -> _Pilot:
    n_rows = min(_MOST_ROWS, max(_MOST_CELLS // len(schema.columns), 200))
    problem = Problem(schema, rows, *NOISE_MODELS[noise](rows.y, rows.weights))
    problem = problem.subsample(n_rows, options.seed)
    encoding, networks = sample_pilot(problem, options, n_rows, _N_NETWORKS)
    data = problem.encode(encoding)
    outputs = networks.outputs(data.inputs)
    assert problem.scaling is not None
    log_densities = problem.likelihood.log_density(np, outputs, data.targets)
    log_densities -= np.log(problem.scaling.scale)[:, None]
    return _Pilot(log_densities[:, data.weights > 0], outputs, problem, data.targets)


def _residuals(pilot: _Pilot) -> Iterator[Residuals]:
    likelihood = pilot.problem.likelihood
    assert isinstance(likelihood, Student)
    scale, freedom = likelihood.scale_and_freedom(pilot.outputs)
    for index, is_measured in enumerate(~np.isnan(pilot.problem.rows.y.T)):
        if is_measured.sum() >= _FEWEST_ROWS:
            location = pilot.outputs[0, :, index][:, is_measured]
            yield Residuals(
                pilot.targets[index, is_measured] - location,
                location,
                scale[:, index, is_measured],
                freedom[:, index],
                float(likelihood.floor[index, 0]),
            )


def _may_be_log_normal(y: FloatArray, pilot: _Pilot) -> bool:
    """Whether the targets are positive and skewed, and noisy enough for the noise to be too."""
    typical_noise = np.exp(-np.median(pilot.log_densities)) / 3
    if np.nanmin(y) <= 0 or typical_noise < 0.12 * np.nanmedian(y):
        return False
    low, middle, high = np.nanquantile(y, [0.05, 0.5, 0.95], axis=0)
    return bool(np.all(high - middle > 1.8 * (middle - low)))
