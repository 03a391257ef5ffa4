"""From a file and the flags to what a fit needs: inputs, targets, weights and the task."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli.files import pass_on_remarks
from credenet._cli.messages import note, warn
from credenet._cli.options import ModelFlags, TargetFlags
from credenet._cli.task import as_classes, settle_task
from credenet._cli.values import parse_widths
from credenet._data.reading import read_file
from credenet._data.schema import Kind, Schema, describe_left_out
from credenet._data.suspicions import find_giveaways
from credenet._data.table import Table
from credenet._errors import CredenetError
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._io.names import quote, quote_all, resolve_column, resolve_columns
from credenet._io.options import Options
from credenet._wording import count


class Job(NamedTuple):
    """``y`` has a column for each target, with null where it is unknown."""

    X: pl.DataFrame
    y: pl.DataFrame
    weights: FloatArray | None
    kinds: dict[str, Kind]
    is_class: bool
    table: Table

    def training_rows(self) -> tuple[pl.DataFrame, Any, FloatArray | None]:
        """The arguments of ``fit``."""
        if not self.is_class:
            return self.X, self.y.to_series() if self.y.width == 1 else self.y, self.weights
        # A gap among whole-number labels would turn them into floats.
        kept = self.y.to_series().is_not_null()
        weights = None if self.weights is None else self.weights[kept.to_numpy()]
        return self.X.filter(kept), self.y.to_series().filter(kept), weights

    def estimator(self, settings: ModelFlags) -> BayesianMLPClassifier | BayesianMLPRegressor:
        arguments: dict[str, Any] = {
            "method": settings.method,
            "hidden_layer_sizes": parse_widths(settings.hidden) if settings.hidden else "auto",
            "effort": settings.effort,
            "n_jobs": settings.jobs,
            "random_state": settings.seed,
            "verbose": True,
        }
        return (
            BayesianMLPClassifier(**arguments)
            if self.is_class
            else BayesianMLPRegressor(noise=settings.noise, **arguments)
        )


def prepare_job(path: str, reading: Options, goal: TargetFlags, noise: str = "auto") -> Job:
    """Read a table to train on, and tell the user what was assumed about it."""
    if goal.task == "classification" and noise != "auto":
        raise CredenetError("--noise describes a number, not a class. Leave it out.")
    table = read_file(path, reading)
    pass_on_remarks(table)
    columns = table.cells.columns
    if not goal.targets:
        raise CredenetError(
            f"Name the column to predict with --target. The columns are {quote_all(columns, 20)}."
        )
    names = resolve_columns(goal.targets, columns)
    set_aside = names + ([resolve_column(goal.weight, columns)] if goal.weight else [])
    for name in set_aside:
        if name not in table.frame.columns or set_aside.count(name) > 1:
            raise CredenetError(
                f"{quote(name)} is named by more than one of --target, --weight and --drop. "
                "Give it one part."
            )
    X = pl.DataFrame([column for column in table.frame if column.name not in set_aside])
    if not X.width:
        raise CredenetError(
            f"The table has no column to predict {quote_all(names)} from. If it should have, "
            "check how it was split with `credenet inspect`."
        )
    targets = [table.frame.get_column(name) for name in names]
    task = goal.task or ("regression" if noise != "auto" or len(names) > 1 else None)
    is_class = settle_task(targets, task)
    y = pl.DataFrame([as_classes(column) if is_class else column for column in targets])
    weights = read_weight_column(table.frame.get_column(set_aside[-1])) if goal.weight else None

    schema = Schema.learn(X)
    _describe_inputs(schema, X, y)
    for target in y:
        for sentence in find_giveaways(X, target, is_class):
            warn(sentence)
    kinds = {column.name: column.kind for column in schema.columns}
    return Job(X, y, weights, kinds, is_class, table)


def read_weight_column(column: pl.Series) -> FloatArray:
    weights = column.cast(pl.Float64).to_numpy() if column.dtype.is_numeric() else np.array([-1.0])
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        cell = column[int(row)]
        raise CredenetError(
            f"The weight {quote(column.name)} is {'missing' if cell is None else quote(cell)} in "
            f"data row {row + 1}. Give every row a number from zero up."
        )
    if not weights.any():
        raise CredenetError(
            f"The weight {quote(column.name)} is zero in every row. Give some rows more, or leave "
            "out --weight."
        )
    return weights


def _describe_inputs(schema: Schema, X: pl.DataFrame, y: pl.DataFrame) -> None:
    kinds = [column.kind for column in schema.columns if column.is_used]
    if not kinds:
        warn("No column can be used, so every row will get the same prediction.")
    tally = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
    n_gaps = sum(X.get_column(c.name).null_count() for c in schema.columns if c.is_used)
    note(
        f"Read {count(X.height, 'row')}. Using {count(len(kinds), 'input column')}"
        + (f" ({tally})" if tally else "")
        + (f", with {count(n_gaps, 'gap')}." if n_gaps else ".")
    )
    for sentence in describe_left_out(schema):
        note(sentence)
    if n_unlabelled := int(np.all([column.is_null() for column in y], axis=0).sum()):
        note(f"Left out {count(n_unlabelled, 'row')} without a target.")
