"""Reading labelled rows for a saved model, and scoring it on them."""

from pathlib import Path
from typing import Any

import polars as pl
from sklearn.base import clone

from credenet._arrays import single_threaded_blas
from credenet._cli.files import pass_on_remarks
from credenet._cli.job import read_weight_column
from credenet._cli.messages import note, warn
from credenet._cli.options import TargetFlags
from credenet._data.reading import read_for_model
from credenet._data.schema import Kind
from credenet._errors import CredenetError
from credenet._evaluation.baselines import kinds_of
from credenet._evaluation.evaluation import Evaluation, are_training_rows, cross_validate, evaluate
from credenet._evaluation.labelled import read_labelled
from credenet._io.names import quote_all
from credenet._io.options import Options
from credenet._report.subject import GivenRows
from credenet._wording import count


@single_threaded_blas()
def score_saved_model(
    model: Any,
    path: str,
    reading: Options,
    goal: TargetFlags,
    n_folds: int | None,
    n_jobs: int,
) -> Evaluation:
    """Score ``model`` on a file, or with ``n_folds`` refit its like there."""
    rows = read_given_rows(model, path, reading, goal.targets, goal.weight)
    assert rows.y is not None
    if n_folds is None:
        return evaluate(model, rows.X, rows.y, rows.weights)
    return cross_validate_like(model, rows, n_folds, n_jobs)


def cross_validate_like(model: Any, rows: GivenRows, n_folds: int, n_jobs: int) -> Evaluation:
    """Refit with a saved model's arguments, and with the kinds that it gave the columns."""
    assert rows.y is not None
    settings = {"verbose": True} | ({"n_jobs": n_jobs} if "n_jobs" in model.get_params() else {})
    estimator = clone(model).set_params(**settings)
    return cross_validate(
        estimator, rows.X, rows.y, rows.weights, n_folds=n_folds, kinds=kinds_of(model)
    )


def read_given_rows(
    model: Any,
    path: str,
    reading: Options,
    targets: tuple[str, ...] = (),
    weight: str | None = None,
    needs_truth: bool = True,
) -> GivenRows:
    """``targets`` names the columns of true values, if they are not called as in training."""
    state = model._fitted
    names = list(targets or state.targets.names)
    extra = names + ([weight] if weight else [])
    if len(names) != len(state.targets.names) or len({*extra} - {*state.schema.names}) < len(extra):
        raise CredenetError(
            f"The model predicts {quote_all(state.targets.names)}. Give one --target for each, "
            "and none that is also an input or the weight."
        )
    are_words = any(isinstance(label, str | bool) for label in state.targets.classes)
    kinds: dict[str, Kind] = dict.fromkeys(extra, "numeric")
    kinds |= dict.fromkeys(names if are_words else (), "category")
    conventions = state.origin and state.origin.conventions
    remedy = "Name the column of true values with --target."
    try:
        table = read_for_model(path, reading, state.schema, conventions, kinds)
    except CredenetError as error:
        if targets or not str(error).startswith(f"The table lacks {quote_all(names[:1])}. "):
            raise
        # Standard input cannot be read a second time.
        if needs_truth or path == "-":
            raise CredenetError(f"{error} {remedy}") from error
        table, names, weight = read_for_model(path, reading, state.schema, conventions), [], None
    pass_on_remarks(table)
    X, y = (pl.DataFrame(map(table.frame.get_column, part)) for part in (state.schema.names, names))
    weights = read_weight_column(table.frame.get_column(weight)) if weight else None
    if not needs_truth and not any(column.count() for column in y):
        warn(f"No row has a value of {quote_all(state.targets.names)}, so none is scored. {remedy}")
        return GivenRows(Path(path).name, table, X, None, None)
    labelled = read_labelled(X, y, weights, bool(state.targets.classes), state.targets.classes)
    if labelled.n_unlabelled:
        note(f"Left out {count(labelled.n_unlabelled, 'row')} without a target.")
    return GivenRows(Path(path).name, table, X, y, weights, are_training_rows(model, labelled))
