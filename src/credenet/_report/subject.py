"""What a report is about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from credenet._arrays import FloatArray
from credenet._data.table import Table
from credenet._errors import Notice
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._evaluation.rows import FrameRows
from credenet._evaluation.scores import Validation
from credenet._fitted.model import FittedModel


class Policy(NamedTuple):
    """How probabilities become actions. ``priors`` is in the order of the model's classes."""

    priors: FloatArray | None
    are_priors_estimated: bool
    loss: Any
    reject_below: float | None
    reject_loss: float | None


class Files(NamedTuple):
    """What the command knows and Python does not. ``commands`` would make the report again."""

    model_path: str
    commands: tuple[str, ...]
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
        """The given rows, as the model reads them."""
        assert self.rows is not None
        return self.fitted.read(self.rows.table)

    def word(self, notice: Notice) -> str:
        """With its remedy in the terms of whoever asked for the report."""
        return notice.for_command() if self.files else str(notice)
