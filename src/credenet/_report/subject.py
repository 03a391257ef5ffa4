"""What a report is about."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.reading import Table
from credenet._data.rows import fingerprints
from credenet._errors import Notice
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._evaluation.rows import FrameRows
from credenet._evaluation.scores import Validation
from credenet._fitted.model import FittedModel
from credenet.decision import Decision, decide

if TYPE_CHECKING:
    from credenet.plot._response import Response


class Policy(NamedTuple):
    """How probabilities become actions. ``priors`` follows ``classes``, or is "estimate"."""

    classes: Sequence[Any]
    priors: Any
    loss: Any
    reject_below: float | None
    reject_loss: float | None
    are_priors_estimated: bool = False

    @property
    def is_given(self) -> bool:
        return self.rejects or self.priors is not None or self.loss is not None

    @property
    def rejects(self) -> bool:
        return self.reject_below is not None or self.reject_loss is not None

    @property
    def must_estimate(self) -> bool:
        return isinstance(self.priors, str) and self.priors == "estimate"

    def decide(self, proba: Any) -> Decision:
        return decide(proba, self.loss, self.reject_below, self.reject_loss, classes=self.classes)

    def stretches(self, index: int) -> Iterator[tuple[float, float, int]]:
        """The ranges of the probability of one of two classes, each with its action."""
        n_steps = 100_000
        chances = (np.arange(n_steps) + 0.5) / n_steps
        choices = self.decide(np.column_stack([chances, 1 - chances][:: -1 if index else 1])).choice
        for start, end in pairwise([0, *np.flatnonzero(np.diff(choices)) + 1, n_steps]):
            yield start / n_steps, end / n_steps, int(choices[start])


class Files(NamedTuple):
    """What the command knows and Python does not. ``commands`` would make the report again.

    ``on_refitting`` is told the number of folds, if the report decides on them by itself.
    """

    model_path: str
    commands: tuple[str, ...]
    on_refitting: Callable[[int], None]
    table_name: str = ""
    table: Table | None = None


@dataclass(frozen=True)
class Subject:
    """A model, with whatever else there is to go on. ``notices`` arose while that was gathered."""

    model: BayesianEstimator
    files: Files | None = None
    rows: FrameRows | None = None
    are_training_rows: bool = False
    validation: Validation | None = None
    policy: Policy | None = None
    notices: tuple[Notice, ...] = ()
    _responses: dict[int, "Response"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.validation is not None and self.validation.scheme == "training":
            raise ValueError("A report never scores a model on its own training rows.")

    @property
    def fitted(self) -> FittedModel:
        return fitted_model(self.model)

    @property
    def table(self) -> Table | None:
        return self.files.table if self.files else None

    @cached_property
    def matrix(self) -> FloatArray:
        """The inputs as the model reads them, in an order that depends only on their contents.

        Without rows they are the model's stand-ins, which are spread as the training rows were.
        """
        if self.rows is not None:
            table = self.fitted.read(self.rows.table)
            return table[np.argsort(fingerprints(table))]
        stand_ins = self.fitted.stand_ins
        return np.empty((0, len(self.fitted.relevance))) if stand_ins is None else stand_ins.values

    @cached_property
    def leading_inputs(self) -> list[int]:
        """The positions of the used columns that have values, the most relevant first."""
        is_shown = self.fitted.schema.is_used & ~np.isnan(self.matrix).all(axis=0)
        return [int(i) for i in np.argsort(-self.fitted.relevance, kind="stable") if is_shown[i]]

    def response(self, index: int) -> "Response":
        """A column's partial dependence, which the verdict words and the plots draw."""
        if index not in self._responses:
            from credenet.plot._response import partial_dependence  # It brings in Matplotlib.

            self._responses[index] = partial_dependence(self.fitted, self.matrix, index)
        return self._responses[index]

    def word(self, notice: Notice) -> str:
        """With its remedy in the terms of whoever asked for the report."""
        return notice.for_command() if self.files else str(notice)
