"""The little that a model remembers of its training rows, for judging it fairly later."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.rows import Rows, fingerprints
from credenet._model.scaling import plain_scaling
from credenet._records import record


@record("training_summary")
@dataclass(frozen=True)
class TrainingSummary:
    """Each target's mean and standard deviation, and one hash of the table as a whole."""

    means: FloatArray
    stds: FloatArray
    digest: str

    def __post_init__(self) -> None:
        if self.means.shape != self.stds.shape or not np.all(self.stds > 0):
            raise ValueError("each target needs a mean and a spread")

    @classmethod
    def of(cls, rows: Rows[FloatArray]) -> Self:
        scaling = plain_scaling(rows.y, rows.weights)
        return cls(scaling.center, scaling.scale, digest(rows))


def digest(rows: Rows[FloatArray]) -> str:
    """A hash that depends on which rows there are, but not on their order or their repeats."""
    distinct = np.unique(fingerprints(rows.table, rows.y))
    return hashlib.sha256(distinct.astype("<u8").tobytes()).hexdigest()
