"""The chance that a run will give a result, judged by its distances from those that did not.

A failure has no value for a model to learn from, and one or two are too few for a classifier. But
a run that is nearer to a failure than to any success will probably fail too. Which columns count
towards "near" is unknown, so many weightings are tried, and those are kept under which each run so
far is best foretold by the others.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from credenet._arrays import BoolArray, FloatArray
from credenet._data.schema import Schema
from credenet._suggest.acquisition import Acquisition

_N_TRIED, _N_KEPT = 200, 12
_MOST_RUNS = 150  # of each outcome, the latest
# The odds of success are this power of the ratio of the distances.
_SHARPNESS = 8
_SAFE = 0.95  # a chance of a result


class Wary:
    """Another acquisition, times the chance that the run gives a result at all."""

    def __init__(
        self,
        rng: np.random.Generator,
        inner: Acquisition,
        schema: Schema,
        run: FloatArray,
        failed: BoolArray,
    ) -> None:
        self.inner, self.schema, known = inner, schema, np.ma.masked_invalid(run)
        self.centres = known.mean(axis=0).filled(0.0)
        self.spreads = np.ma.masked_equal(known.std(axis=0), 0).filled(np.inf)
        points, columns = self._place(run)
        self.bad, self.good = points[failed][-_MOST_RUNS:], points[~failed][-_MOST_RUNS:]
        # Most of the weight usually falls on a column or two, as the cause of failure does.
        shares = rng.dirichlet(np.full(schema.n_used, 1 / schema.n_used), _N_TRIED)
        tried = 0.01 + shares[:, columns]
        fits = [self._log_likelihood(weights) for weights in tried]
        self.weightings = tried[rng.choice(_N_TRIED, _N_KEPT, p=softmax(fits))]

    def worth(self, table: FloatArray, values: FloatArray) -> FloatArray:
        chance = self._chance_of_result(table)
        # Where runs fail, nothing corrects the model's hopes, which would outweigh any mere odds.
        return self.inner.worth(table, values) * chance * np.where(chance > 0.5, 1, 1e-30)

    def choose(self, table: FloatArray, values: FloatArray) -> None:
        """A risky run is taken to fail, so the next ones step back and bracket the brink."""
        if self._chance_of_result(table).min() < _SAFE:
            self.bad = np.vstack([self.bad, self._place(table)[0]])
        else:
            self.inner.choose(table, values)

    def _chance_of_result(self, table: FloatArray) -> FloatArray:
        """The least under any kept weighting: a run must look safe however near is measured."""
        points = self._place(table)[0]
        log_odds = [
            _log_odds(cdist(points, self.bad, w=w), cdist(points, self.good, w=w))
            for w in self.weightings
        ]
        return np.asarray(expit(np.min(log_odds, axis=0)))

    def _log_likelihood(self, weights: FloatArray) -> float:
        total = 0.0
        for own, other in (self.bad, self.good), (self.good, self.bad):
            if len(own) > 1:
                within = cdist(own, own, w=weights) + np.diag(np.full(len(own), np.inf))
                log_odds = _log_odds(cdist(own, other, w=weights), within)
                total += np.log(0.02 + expit(log_odds / 2)).sum()  # Some failures are accidents.
        return total

    def _place(self, table: FloatArray) -> tuple[FloatArray, list[int]]:
        """Standard scores and indicators, and the number of the used column behind each."""
        blocks = [
            table[:, [at]] == np.arange(len(column.levels))
            if column.kind == "category"
            else np.nan_to_num((table[:, [at]] - self.centres[at]) / self.spreads[at])
            for at, column in enumerate(self.schema.columns)
            if column.is_used
        ]
        return np.hstack(blocks), [n for n, block in enumerate(blocks) for _ in block.T]


def _log_odds(to_others: FloatArray, to_own: FloatArray) -> FloatArray:
    """That each point is of the kind whose distances are ``to_own``, both (points, runs)."""
    far, near = (d.min(axis=1, initial=1e6) + 1e-3 for d in (to_others, to_own))
    return np.asarray(_SHARPNESS * np.log(far / near))
