"""How far the training rows were followed. Beyond that, a prediction is only the noise's shape.

Tails that agree on every recorded value can give means that differ twentyfold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._data.rows import Rows
from credenet._errors import Notice, Phrase
from credenet._io.names import quote
from credenet._model.likelihoods import Likelihood
from credenet._model.likelihoods.measured import Measured
from credenet._model.scaling import TargetScaling
from credenet._records import record
from credenet._wording import count, figure

# A mean rests on the tail if its 90% interval reaches into it.
_MOST_BEYOND = 0.05


@record("follow_up")
@dataclass(frozen=True)
class FollowUp:
    """Each target's extreme recorded values, on the sides where censoring hides what lies beyond.

    ``low`` and ``high`` have shape (targets,), and are infinite on any other side.
    """

    low: FloatArray
    high: FloatArray

    @classmethod
    def of(cls, rows: Rows[FloatArray], support: tuple[float, float]) -> Self | None:
        """A tail that the ``support`` ends, as zero does below a detection limit, is harmless."""
        sides = rows.limits.get("censored", np.zeros_like(rows.y)) * (rows.weights > 0)[:, None]
        is_open = np.isinf(support)[:, None] & [(sides < 0).any(axis=0), (sides > 0).any(axis=0)]
        tops = rows.limits.get("y_upper", rows.y)
        ends = np.array([np.nanmin(rows.y, axis=0), np.nanmax(tops, axis=0)])
        if rows.entry is not None:  # Nothing is known of what happens before anyone has entered.
            first = np.where(np.isnan(rows.y), np.inf, rows.entry).min(axis=0)
            ends[0] = np.where(first > support[0], first, ends[0])
            is_open[0] |= first > support[0]
        return cls(*np.where(is_open, ends, [[-np.inf], [np.inf]])) if is_open.any() else None

    def restrict(self, likelihood: Likelihood, scaling: TargetScaling | None) -> Likelihood:
        """Stop every value at the follow-up. Its mean is then the restricted mean."""
        assert scaling is not None
        least, most = likelihood.bounds or (-np.inf, np.inf)
        ends = np.clip([self.low, self.high], least, most)
        standard = scaling.standardize(ends).T[..., None]
        noise = likelihood.as_noise().plain
        return Measured(noise, (ends.min(), ends.max()), standard, likelihood.fields)

    def chance_beyond(self, distribution: Any) -> FloatArray:
        """For each row and target, the probability of a value beyond the follow-up."""
        low, high = (np.broadcast_to(end, distribution._shape) for end in (self.low, self.high))
        return np.asarray(distribution._latent_cdf(low) + distribution._latent_survival(high))

    def is_beyond(self, values: FloatArray) -> BoolArray:
        """For ``values`` of shape (..., rows, targets): whether any of a row's and target's is."""
        is_beyond = np.isfinite(values) & ((values < self.low) | (values > self.high))
        return np.asarray(is_beyond.any(axis=tuple(range(values.ndim - 2))))

    def sentence(self, target: int, name: str) -> str:
        sides = zip(("below", "above"), (self.low[target], self.high[target]), strict=True)
        beyond = " or ".join(f"{side} {figure(end)}" for side, end in sides if np.isfinite(end))
        return (
            f"No value of {name} {beyond} was seen in training, so the tail beyond that follow-up "
            "is an assumed shape. A mean or quantile that rests on it can be many times off."
        )

    def restriction(self, target: int) -> str:
        """What to say after the name of a restricted mean."""
        sides = zip(("from", "up to"), (self.low[target], self.high[target]), strict=True)
        words = " ".join(f"{side} {figure(end)}" for side, end in sides if np.isfinite(end))
        return words and f" ({words})"

    def notices(self, what: str, rests: BoolArray, names: Sequence[str]) -> Iterator[Notice]:
        """``rests``, of shape (rows, targets), says where ``what`` depends on the tail."""
        for target in np.flatnonzero(rests.any(axis=0)).tolist():
            yield Notice.of(
                f"In {rests[:, target].sum():,} of {count(len(rests), 'row')}, {what} rests on the "
                f"tail. {self.sentence(target, quote(names[target]))} Rely on the chance of "
                "passing a value within the follow-up, from ",
                Phrase("survival or survival_curves", "--above or --survival"),
                ".",
                kind="follow_up",
            )

    def notices_of_mean(self, chance_beyond: FloatArray, names: Sequence[str]) -> Iterator[Notice]:
        return self.notices("the predicted mean", chance_beyond > _MOST_BEYOND, names)
