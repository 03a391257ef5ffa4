"""The rows to fit, together with the likelihood of their targets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from credenet._arrays import FloatArray
from credenet._data.encoding import Encoding
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data
from credenet._model.scaling import TargetScaling

# The square of a standardised target has to fit in single precision.
_WILDEST = 1e12


class Problem(NamedTuple):
    """The rows and how to model their targets. Classes have no ``scaling``."""

    schema: Schema
    rows: Rows[FloatArray]
    likelihood: Likelihood
    scaling: TargetScaling | None

    @property
    def n_numeric(self) -> int:
        return sum(column.kind in ("numeric", "date") for column in self.schema.columns)

    def subsample(self, most_rows: int, seed: int) -> "Problem":
        """The same problem on at most this many of the rows, in random order."""
        n_rows = len(self.rows.y)
        chosen = np.random.default_rng(seed).choice(n_rows, min(n_rows, most_rows), replace=False)
        return self._replace(rows=self.rows.take(chosen))

    def log_likelihoods(self, outputs: FloatArray, data: Data) -> FloatArray:
        """Each value's log likelihood in the targets' own units, (..., targets, rows)."""
        log_densities = self.likelihood.log_density(outputs, data.targets)
        if self.scaling is None:
            return np.asarray(log_densities)
        # The probability of passing a limit, unlike a density, has no unit.
        jacobian = self.likelihood.is_exact(data.targets) * np.log(self.scaling.scale)[:, None]
        return np.asarray(log_densities - jacobian)

    def encode(
        self, encoding: Encoding, dtype: DTypeLike = np.float64, sparse: bool = False
    ) -> Data:
        inputs = (encoding.sparse if sparse else encoding.encode)(self.rows.table, dtype)
        return self.observe(dtype)._replace(inputs=inputs)

    def observe(self, dtype: DTypeLike = np.float64) -> Data:
        """The targets and their weights, with no inputs."""
        is_measured = ~np.isnan(self.rows.y.T)
        targets = self.likelihood.observations(self.scaling, self.rows.y, self.rows.fields)
        # An unmeasured value has no weight, and every likelihood is finite at its stand-in of 1.
        targets = np.nan_to_num(targets, nan=1.0).clip(-_WILDEST, _WILDEST)
        return Data(
            np.empty((0, len(self.rows))),
            targets.astype(dtype, order="C"),
            (is_measured * self.rows.weights).astype(dtype, order="C"),
        )
