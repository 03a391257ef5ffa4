"""How the process has moved since the fit, as a correction to each network's outputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from credenet._arrays import Array, FloatArray, IntArray, floats
from credenet._data.inputs import picked
from credenet._fitted.posteriors.pooling import has_role
from credenet._model.likelihoods import Likelihood
from credenet._records import record

LEVEL, GAIN, FIRST_SLOPE = range(3)


def directions(likelihood: Likelihood) -> FloatArray:
    """Which parameters move together, of shape (directions, parameters).

    A number has its location and its noise, however many components those have. Classes are free.
    """
    if not likelihood.is_numeric:
        return np.eye(len(likelihood.parameters))
    roles = np.array([has_role(likelihood, role) for role in ("location", "scale")], float)
    return np.asarray(roles[roles.any(axis=1)])


@record("posterior.moves")
@dataclass(frozen=True)
class Moves:
    """Each of the `directions` moves by ``level + gain * its output + slopes @ sources``.

    ``coefficients`` holds those in that order, in shape (directions, networks, targets, terms).
    The gain scales the whole function: for a classifier, it is the calibration slope less one.
    """

    sources: tuple[int, ...]
    coefficients: FloatArray

    def changes(self, likelihood: Likelihood, outputs: FloatArray, inputs: Array) -> FloatArray:
        """What to add to the outputs, (parameters, networks, targets, rows)."""
        ties, terms = directions(likelihood), self.coefficients
        own = along(ties / ties.sum(axis=1, keepdims=True), outputs)
        sums = terms[..., LEVEL, None] + terms[..., GAIN, None] * own
        if self.sources:
            sums = sums + terms[..., FIRST_SLOPE:] @ picked(inputs, self.sources)
        return along(ties.T, sums)

    def take(self, networks: IntArray) -> Self:
        return replace(self, coefficients=self.coefficients[:, networks])


def along(matrix: FloatArray, values: FloatArray) -> FloatArray:
    """Apply a matrix to the first axis of ``values``."""
    return floats(np.moveaxis(matrix @ np.moveaxis(values, 0, -2), -2, 0))
