"""``noise="auto"``: choose a noise model from the residuals of one short, small pilot chain.

The pilot has Student noise of varying scale, which wild values cannot mislead. The residuals of
a sampled network are about as large as the noise itself, unlike those of a best fit, so rival
models can be scored on them with no rows held out. A richer model has to win clearly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.measurement import set_up_noise
from credenet._auto.options import Options
from credenet._auto.problem import Problem
from credenet._auto.residuals import (
    WILD,
    Residuals,
    bias,
    gaussian_gain,
    lopsidedness,
    mixture_gain,
)
from credenet._auto.sampling import sample_pilot
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._model.likelihoods import Measured, Student
from credenet._model.likelihoods.measured import SIDE
from credenet._model.model import Data

_FEWEST_ROWS = 30
_MOST_ROWS = 1000
_MOST_CELLS = 60_000
_N_NETWORKS = 5
# Standard errors of skewness, from which a second pilot is worth its time.
_LOPSIDED = 3.0
_BIASED = 5.0  # standard errors of the mean residual


class _Pilot(NamedTuple):
    """A few networks' views of some of the rows."""

    problem: Problem
    data: Data
    outputs: FloatArray
    log_likelihoods: FloatArray  # (networks, measured values), in the targets' own units


def choose_noise(schema: Schema, rows: Rows[FloatArray], options: Options) -> str:
    # Times and concentrations are what gets censored, and no prediction of them should be negative.
    is_amount = rows.censored is not None and np.nanmin(rows.y) > 0
    if len(rows.y) < _FEWEST_ROWS:
        return "positive" if is_amount else "constant"
    student = _run_pilot("student", schema, rows, options)
    n_values = student.log_likelihoods.shape[1]

    def pilot_gain(noise: str) -> float:
        rival = _run_pilot(noise, schema, rows, options)
        return float(np.sum(rival.log_likelihoods - student.log_likelihoods)) / _N_NETWORKS

    rng = np.random.default_rng(options.seed)
    gains = dict.fromkeys(("constant", "varying", "mixture"), 0.0)
    is_lopsided = is_biased = is_wild = False
    for residuals in _residuals(student):
        standard = residuals.standardized(rng)
        gains["constant"] += gaussian_gain(residuals, varies=False)
        gains["varying"] += gaussian_gain(residuals, varies=True)
        gains["mixture"] += mixture_gain(residuals, standard)
        is_lopsided |= lopsidedness(standard) > _LOPSIDED
        is_biased |= bias(residuals) > _BIASED
        is_wild |= bool(np.any(abs(residuals.value.mean(axis=0)) > WILD))
    if is_lopsided:
        gains["skewed"] = pilot_gain("skewed")
    if is_amount or _may_be_log_normal(rows.y, student):
        gains["positive"] = pilot_gain("positive")
    if is_amount and gains["positive"] > max(gains.values()) - 3 - 0.04 * n_values:
        return "positive"

    richer = max(("mixture", "skewed", "positive"), key=lambda name: gains.get(name, -np.inf))
    # Where the noise is tiny, what the pilot has not fitted yet looks like uneven, lumpy noise.
    unevenness = max(max(gains["varying"], 0) - gains["constant"], 0)
    if gains[richer] > 3 + 0.04 * n_values + 0.1 * unevenness:
        return richer
    if unevenness < 8 + 0.015 * n_values:
        return "constant"
    # A scale that varies widely will be misjudged for some row. Heavy tails forgive that.
    tolerance = 3 + 0.01 * n_values if unevenness < 0.2 * n_values else 2
    if gains["varying"] > -tolerance and unevenness < n_values:
        return "varying"
    # However well it scores, symmetric noise that ignores one long tail gets the mean wrong.
    # A mixture follows any such tail, but would follow wild values too.
    if is_lopsided and is_biased:
        return "skewed" if is_wild else "mixture"
    return "student"


def _run_pilot(noise: str, schema: Schema, rows: Rows[FloatArray], options: Options) -> _Pilot:
    n_rows = min(_MOST_ROWS, max(_MOST_CELLS // len(schema.columns), 200))
    problem = Problem(schema, rows, *set_up_noise(noise, rows, options))
    problem = problem.subsample(n_rows, options.seed)
    encoding, networks = sample_pilot(problem, options, n_rows, _N_NETWORKS)
    data = problem.encode(encoding)
    outputs = networks.outputs(data.inputs)
    return _Pilot(
        problem, data, outputs, problem.log_likelihoods(outputs, data)[:, data.weights > 0]
    )


def _residuals(pilot: _Pilot) -> Iterator[Residuals]:
    likelihood, targets = pilot.problem.likelihood, pilot.data.targets
    plain, at_rows, sides = likelihood, likelihood, np.zeros_like(pilot.data.weights)
    if isinstance(likelihood, Measured):
        plain, at_rows = likelihood.noise, likelihood.at_rows(np, targets).noise
        sides = targets[SIDE]
    assert isinstance(plain, Student)
    assert isinstance(at_rows, Student)
    scale, freedom = at_rows.scale_and_freedom(pilot.outputs)
    known = np.broadcast_to(at_rows.floor, sides.shape)
    location = pilot.outputs[0]
    values = likelihood.values(targets) - location
    by_network = values, location, scale, likelihood.log_density(np, pilot.outputs, targets)
    for index, is_measured in enumerate(pilot.data.weights > 0):
        if is_measured.sum() >= _FEWEST_ROWS:
            value, location, scale, density = (array[:, index, is_measured] for array in by_network)
            by_row = sides[index, is_measured], known[index, is_measured]
            floor = float(plain.floor[index, 0])
            yield Residuals(value, location, scale, density, freedom[:, index], *by_row, floor)


def _may_be_log_normal(y: FloatArray, pilot: _Pilot) -> bool:
    """Whether the targets are positive and skewed, and noisy enough for the noise to be too."""
    typical_noise = np.exp(-np.median(pilot.log_likelihoods)) / 3
    if np.nanmin(y) <= 0 or typical_noise < 0.12 * np.nanmedian(y):
        return False
    low, middle, high = np.nanquantile(y, [0.05, 0.5, 0.95], axis=0)
    return bool(np.all(high - middle > 1.8 * (middle - low)))
