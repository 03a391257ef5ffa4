"""From a file and the flags to the arguments of `fit` and `evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli.files import naming_lines, pass_on_remarks, read_inputs
from credenet._cli.messages import note, warn
from credenet._cli.options import Roles, TargetFlags
from credenet._cli.values import parse_widths
from credenet._data.reading import Table, read_file
from credenet._data.schema import WORRIES, Kind, Schema, doubt_spellings
from credenet._data.suspicions import find_leaks, refuse_identifier
from credenet._data.targets import Targets, as_classes, guess_task
from credenet._errors import CredenetError, argument, row_at
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._evaluation.rows import FrameRows, read_rows
from credenet._fitted.model import FittedModel
from credenet._io.cells import is_censored, split_censored
from credenet._io.names import quote, quote_all, resolve_column, resolve_columns
from credenet._io.options import ReadOptions
from credenet._io.sources import as_labels
from credenet._row_fields import FIELDS
from credenet._wording import count

_FLAGS = {"sample_weight": "--weight", "groups": "--group"}
_DIRECTIONS = ("increasing", "decreasing")
_MAY_BE_INPUTS = ("time", "by")
_ONE_FOR_EACH_TARGET = ("event", *(name for name, field in FIELDS.items() if field.is_per_target))
_NUMBERS = ("sample_weight", *FIELDS)
_EVENTS = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0}


class Assignment(NamedTuple):
    """A model, fitted or not, and a file's rows. ``y`` is shaped as for ``fit``, or is None."""

    model: BayesianEstimator
    name: str
    table: Table
    X: pl.DataFrame
    y: pl.Series | pl.DataFrame | None
    roles: Roles

    def read(self) -> tuple[Targets, FrameRows]:
        with naming_lines(self.table):
            per_row = _per_row(self.table.frame, self.roles, self.y)
            return read_rows(self.model, self.X, self.y, lines=self.table.lines, **per_row)


def inputs_of(fitted: FittedModel, table: Table) -> pl.DataFrame:
    return pl.DataFrame(map(table.frame.get_column, fitted.schema.names))


def split_by_target(named: Roles, n_targets: int) -> Roles:
    """A flag that takes a column for each of several targets may list them with commas."""
    return {
        role: ",".join(own).split(",") if role in _ONE_FOR_EACH_TARGET and n_targets > 1 else own
        for role, own in named.items()
    }


def job_to_fit(
    settings: dict[str, Any], path: str, goal: TargetFlags, reading: ReadOptions
) -> Assignment:
    """Read a table to train on, and tell the user what was assumed about it."""
    task = _dictated_task(goal, settings)
    table = read_file(path, _with_limits(reading, goal.roles), goal.targets)
    pass_on_remarks(table)
    columns = table.cells.columns
    if not goal.targets:
        raise CredenetError(
            f"Name the column to predict with --target. The columns are {quote_all(columns, 20)}."
        )
    names = resolve_columns(goal.targets, columns)
    roles: Roles = {
        role: resolve_columns(own, columns)
        if role in ("groups", *_ONE_FOR_EACH_TARGET)
        else [resolve_column(name, columns) for name in own]
        for role, own in goal.roles.items()
    }
    set_aside = names + [n for role in roles if role not in _MAY_BE_INPUTS for n in roles[role]]
    for role, own in (("target", names), *roles.items()):
        for name in own:
            is_taken = role not in _MAY_BE_INPUTS and set_aside.count(name) > 1
            if is_taken or name not in table.frame.columns:
                raise CredenetError(
                    f"{quote(name)} is named by {_flag(role)}, and also by --drop or another "
                    "flag. Give it one part."
                )
    X = pl.DataFrame([column for column in table.frame if column.name not in set_aside])
    if not X.width:
        raise CredenetError(
            f"The table has no column to predict {quote_all(names)} from. If it should have, "
            "check how it was split with `credenet inspect`."
        )
    targets = [table.frame.get_column(name) for name in names]
    is_class = _settle_task(targets, task) == "classification"
    y = pl.DataFrame([as_classes(column) if is_class else column for column in targets])
    _describe_inputs(X, "groups" in roles)
    for target in y:
        values = split_censored(target)[0] if not is_class and is_censored(target) else target
        warn(*find_leaks(X, values, is_class))
        if is_class:
            warn(*doubt_spellings(target.name, target.drop_nulls().unique()))
    model = _estimator(settings, X.columns, is_class)
    return Assignment(model, Path(path).name, table, X, _as_for_fit(y), roles)


def job_for_model(
    model: BayesianEstimator,
    path: str,
    goal: TargetFlags,
    reading: ReadOptions,
    needs_truth: bool = True,
) -> Assignment:
    """``goal.targets`` names the columns of true values, if they are not called as in training."""
    fitted = fitted_model(model)
    names = list(goal.targets or fitted.targets.names)
    roles = split_by_target(goal.roles, len(names))
    unclaimed = set(names).difference(fitted.schema.names, *roles.values())
    if len(unclaimed) != len(fitted.targets.names):
        raise CredenetError(
            f"The model predicts {quote_all(fitted.targets.names)}. Give one --target for each, "
            "and none that is also an input or is named by another flag."
        )
    # How the fit's rows were measured and related holds for these too. Their weights may not.
    settled = {"sample_weight", *roles}
    if settled & {"censored", "event"}:
        settled |= {"censored", "event"}
    usual = dict(fitted.origin.roles) if fitted.origin else {}
    if fitted.groups and fitted.groups.levels and not fitted.groups.are_replicates:
        usual.setdefault("groups", tuple(level.name for level in fitted.groups.levels))
    usual = {role: own for role, own in usual.items() if role not in settled}

    are_words = any(isinstance(label, str | bool) for label in fitted.targets.classes)
    truths: dict[str, Kind] = dict.fromkeys(names, "category" if are_words else "numeric")
    others: dict[str, Kind | None] = dict.fromkeys(fitted.schema.keys, "category")
    for role, own in (usual | roles).items():
        # A label is read as it is written, so that it is the same in every file.
        kind: Kind | None = "category" if role == "groups" else None
        others |= dict.fromkeys(own, "numeric" if role in _NUMBERS else kind)
    table = read_inputs(fitted, path, _with_limits(reading, usual | roles), truths, others)

    job = Assignment(model, Path(path).name, table, inputs_of(fitted, table), None, {})
    present = table.frame.columns
    remedy = "Name the column of true values with --target."
    absent = [name for name in names if name not in present]
    if absent and (needs_truth or goal.targets):
        raise CredenetError(f"{table.lacks(absent[0])} {remedy}")
    if absent or not (needs_truth or any(table.frame[name].count() for name in names)):
        warn(f"No row has a value of {quote_all(names)}, so none is scored. {remedy}")
        return job
    for role, own in (usual | roles).items():
        if not (lacking := [name for name in own if name not in present]):
            roles[role] = own
        elif role in roles or role not in ("groups", "time"):
            raise CredenetError(f"{table.lacks(lacking[0])} Name it with {_flag(role)}.")
    y = pl.DataFrame(map(table.frame.get_column, names))
    return job._replace(y=_as_for_fit(y), roles=roles)


def _estimator(settings: dict[str, Any], columns: list[str], is_class: bool) -> Any:
    up, down = (resolve_columns(settings.get(way, ()), columns) for way in _DIRECTIONS)
    if both := [name for name in up if name in down]:
        raise CredenetError(f"{quote(both[0])} is both --increasing and --decreasing. Pick one.")
    model = (BayesianMLPClassifier if is_class else BayesianMLPRegressor)(
        monotonic_cst=dict.fromkeys(up, 1) | dict.fromkeys(down, -1) or None,
        hidden_layer_sizes=parse_widths(text) if (text := settings.get("hidden")) else "auto",
        verbose=True,
    )
    given = [name for name in model.get_params() if settings.get(name) is not None]
    return model.set_params(**{name: settings[name] for name in given})


def _as_for_fit(y: pl.DataFrame) -> pl.Series | pl.DataFrame:
    if n_unlabelled := int(np.all([column.is_null() for column in y], axis=0).sum()):
        note(f"Left out {count(n_unlabelled, 'row')} without a target.")
    return y if y.width > 1 else y.to_series()


def _with_limits(reading: ReadOptions, roles: Roles) -> ReadOptions:
    """The row fields have their own checks, and some may be infinite."""
    return replace(reading, unbounded=[name for role in FIELDS for name in roles.get(role, ())])


def _flag(role: str) -> str:
    return _FLAGS.get(role, argument(role).command)


def _per_row(frame: pl.DataFrame, roles: Roles, y: Any) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for role, names in roles.items():
        columns = [frame.get_column(name) for name in names]
        if role == "event":
            is_needed = np.any([target.is_not_null() for target in pl.DataFrame(y)], axis=0)
            arguments["censored"] = 1 - np.column_stack([_events(c, is_needed) for c in columns])
        elif role in _ONE_FOR_EACH_TARGET:
            arguments[role] = np.column_stack([column.to_numpy() for column in columns])
        elif role == "sample_weight":
            arguments[role] = _weights(columns[0])
        else:
            arguments[role] = columns[0] if len(columns) == 1 else pl.DataFrame(columns)
    return arguments


def _events(column: pl.Series, is_needed: Any) -> FloatArray:
    events = as_labels(column).str.to_lowercase().replace_strict(_EVENTS, default=None).to_numpy()
    for row in np.flatnonzero(np.isnan(events) & is_needed)[:1]:
        raise _bad_cell("event", column, row, "Give 1 where it was seen, and 0 where it was not.")
    return events


def _weights(column: pl.Series) -> FloatArray:
    weights = column.cast(pl.Float64).to_numpy() if column.dtype.is_numeric() else np.array([-1.0])
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        raise _bad_cell("weight", column, row, "Give every row a number from zero up.")
    if not weights.any():
        raise CredenetError(
            f"The weight {quote(column.name)} is zero in every row. Give some rows more, or leave "
            "out --weight."
        )
    return weights


def _bad_cell(what: str, column: pl.Series, row: Any, remedy: str) -> CredenetError:
    cell = "missing" if column[int(row)] is None else quote(column[int(row)])
    return CredenetError(
        f"The {what} {quote(column.name)} is {cell} in ", row_at(row), f". {remedy}"
    )


def _dictated_task(goal: TargetFlags, settings: dict[str, Any]) -> str | None:
    """Some flags suit only a number, and one only a class."""
    of_numbers = [name for name in ("noise", "bounds") if settings.get(name) not in (None, "auto")]
    of_numbers += [role for role in goal.roles if role in ("event", *FIELDS)]
    is_ordered = bool(settings.get("order"))
    if of_numbers and (is_ordered or goal.task == "classification"):
        raise CredenetError(
            f"{_flag(of_numbers[0])} describes a number, not a class. Leave it out."
        )
    if is_ordered and goal.task == "regression":
        raise CredenetError("--order describes classes, not a number. Leave it out.")
    return "regression" if of_numbers else "classification" if is_ordered else goal.task


def _settle_task(targets: list[pl.Series], task: str | None) -> str:
    """Refuse what cannot be a target, and tell the user which task it is and why."""
    task = task or ("regression" if len(targets) > 1 else None)
    for target in targets:
        name = quote(target.name)
        if not target.count():
            raise CredenetError(f"The target {name} is empty in every row. Choose another column.")
        if target.dtype.is_temporal():
            raise CredenetError(f"The target {name} holds dates. Turn it into a number of days.")
        if task == "regression" and not (target.dtype.is_numeric() or is_censored(target)):
            raise CredenetError(
                f"The target {name} holds labels such as {quote(target.drop_nulls()[0])}, not "
                "numbers. To predict a class, give one --target, without --noise or --task."
            )
        refuse_identifier(target)
    if task == "classification" and len(targets) > 1:
        raise CredenetError("A classifier has one target. Fit a model for each.")
    names, values = quote_all([target.name for target in targets]), targets[0].drop_nulls()
    if task is not None:
        note(f"Task: {task} of {names}.")
        return task
    guess = guess_task(values)
    is_text = guess.task == "classification" and not values.dtype.is_numeric()
    if is_text and values.n_unique() > max(0.5 * len(values), 20):
        raise CredenetError(
            f"The target {names} is text that differs in most rows, such as {quote(values[0])}. "
            "Make it numbers or a few labels, or insist with --task classification."
        )
    note(guess.reason)
    return guess.task


def _describe_inputs(X: pl.DataFrame, has_groups: bool) -> None:
    schema = Schema.learn(X)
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
    for notice in schema.notices:
        is_settled = has_groups and notice.kind == "repeated_key"
        (warn if notice.kind in WORRIES and not is_settled else note)(notice)
