"""Gaussian bumps of one radius, as the inputs of a linear model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from credenet._arrays import FloatArray, floats
from credenet._records import record
from credenet._tracing import is_traced


@record("radial_basis")
@dataclass(frozen=True)
class RadialBasis:
    """The functions ``exp(-|x - center|² / (2 radius²))``, and one more for where they end.

    Bumps fade away from their centres, and the error bars would fade with them. The last
    function makes up for that. It is zero on every training row, so its weight keeps its prior
    and the evidence is unchanged, and it rises wherever the bumps cover less than they did there.

    Attributes
    ----------
    centers : array of shape (centres, inputs)
    radius : float
    least_cover, usual_cover : float
        The least and the mean sum of the squared bumps over the training rows.
    """

    centers: FloatArray
    radius: float
    least_cover: float
    usual_cover: float

    def __post_init__(self) -> None:
        if self.centers.ndim != 2 or not (self.radius > 0 and self.least_cover > 0):
            raise ValueError("the basis needs a matrix of centres, a radius and a cover")

    @classmethod
    def covering(cls, inputs: FloatArray, centers: FloatArray, radius: float) -> Self:
        """The basis for training ``inputs`` of shape (inputs, rows)."""
        cover = np.sum(_bumps(centers, radius, inputs) ** 2, axis=0)
        return cls(centers, radius, max(float(cover.min()), 1e-300), float(cover.mean()))

    def __call__(self, inputs: FloatArray) -> FloatArray:
        """Turn inputs of shape (inputs, rows) into features of shape (centres + 1, rows)."""
        bumps = _bumps(self.centers, self.radius, inputs[: self.centers.shape[1]])
        cover = np.minimum(np.sum(bumps**2, axis=0), self.least_cover)
        last = np.sqrt(self.usual_cover) * (1 - cover / self.least_cover) ** 2
        return np.concatenate([bumps, last[None]])


def _bumps(centers: FloatArray, radius: float, inputs: FloatArray) -> FloatArray:
    if is_traced(inputs):
        squares = ((centers[..., None] - inputs) ** 2).sum(axis=1)
    else:
        squares = cdist(centers, np.asarray(inputs).T, "sqeuclidean")
    with np.errstate(over="ignore"):
        exponents = squares / (2 * radius) / radius
    # The cap avoids subnormal numbers, which slow matrix products a hundredfold.
    return floats(np.exp(-np.minimum(exponents, 150.0)))
