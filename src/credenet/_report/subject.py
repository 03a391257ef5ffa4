"""What a report is about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from credenet._arrays import FloatArray
from credenet._data.table import Table
from credenet._evaluation.evaluation import Evaluation
from credenet._fitted.model import FittedModel


class GivenRows(NamedTuple):
    """A file's rows. ``y`` is None if it has no true values."""

    name: str
    table: Table
    X: pl.DataFrame
    y: pl.DataFrame | None
    weights: FloatArray | None
    are_training: bool = False


class Policy(NamedTuple):
    """How probabilities become actions. ``priors`` is in the order of the model's classes."""

    priors: FloatArray | None
    are_priors_estimated: bool
    loss: pl.DataFrame | None
    reject_below: float | None
    reject_loss: float | None


@dataclass(frozen=True)
class Subject:
    """A model, with whatever else there is to go on.

    ``commands`` would make the report again, and ``cautions`` arose while the rest was gathered.
    """

    model: Any
    name: str
    commands: tuple[str, ...]
    rows: GivenRows | None = None
    evaluation: Evaluation | None = None
    policy: Policy | None = None
    cautions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.evaluation is not None and self.evaluation.on_training_rows:
            raise ValueError("A report never scores a model on its own training rows.")

    @property
    def state(self) -> FittedModel:
        return self.model._fitted  # type: ignore[no-any-return]

    @cached_property
    def matrix(self) -> FloatArray:
        """The given rows, as the model reads them."""
        assert self.rows is not None
        return self.state.schema.read(self.rows.X)
