"""``credenet suggest``"""

from functools import reduce
from operator import and_, or_
from typing import Any

import polars as pl

from credenet._cli import files
from credenet._cli.messages import note
from credenet._cli.usage import SuggestFlags
from credenet._data.schema import Column, Schema
from credenet._errors import CredenetError
from credenet._fitted.model import FittedModel
from credenet._io.cells import is_failure
from credenet._io.names import match_names, quote, resolve_column
from credenet._io.numbers import is_gap
from credenet._io.options import ReadOptions
from credenet._io.writing import append_columns
from credenet._suggest.suggest import suggest as choose_runs
from credenet._wording import count


def suggest(flags: SuggestFlags) -> None:
    files.check_table_output(flags.output, [flags.model, flags.table, flags.candidates])
    model = schema = runs = failed = None
    pool: Any = flags.candidates
    if flags.model is not None:
        model, fitted = files.open_model(flags.model)
        schema = fitted.schema
        if flags.table is not None:
            runs, failed = _read_runs(fitted, flags.table, flags.reading, are_candidates=False)
        if flags.candidates is not None:
            pool, _ = _read_runs(fitted, flags.candidates, flags.reading, are_candidates=True)
    ranges = dict(_read_range(text, schema) for text in flags.ranges)
    if len(ranges) < len(flags.ranges):
        raise CredenetError("Two --range flags name the same column. Give one for each.")
    read = {"goal": _read_goals(flags.goals), "ranges": ranges, "candidates": pool}
    batch = choose_runs(model, runs, flags.n_runs, failed=failed, **read, **flags.as_in_python)
    files.write_results([(batch, [])], flags.output, flags.defuse)


def _read_runs(
    fitted: FittedModel, path: str, reading: ReadOptions, are_candidates: bool
) -> tuple[pl.DataFrame, pl.Series | None]:
    """The model's columns as it reads them, with candidates' other cells; and which runs failed."""
    schema, found = fitted.schema, files.read_inputs(fitted, path, reading)
    cells, typed = found.cells.to_dict(), found.frame.to_dict()
    as_written = typed | cells
    own = [(typed if one.is_used else as_written)[one.name] for one in schema.columns]
    if are_candidates and schema.has_names and found.dialect.header:
        own += [cells[name] for name in cells if name not in schema.names]
    runs = append_columns(found.frame.select(), own)
    places = match_names(fitted.targets.names, found.cells.columns)
    results = [found.cells[:, at].cast(str) for at in places if at is not None]
    if are_candidates or fitted.is_classifier or not results:
        return runs, None
    failed = reduce(or_, map(is_failure, results))
    if failed.any():
        note(f"Keeping away from {count(int(failed.sum()), 'run')} that failed.")
    if n_open := int(reduce(and_, map(is_gap, results)).sum()):
        note(
            f"Took {count(n_open, 'run')} without a result to be under way. If one has failed, "
            "write failed as its result, and new runs will keep away from it."
        )
    return runs, failed


def _read_goals(texts: tuple[str, ...]) -> Any:
    goals: dict[str, Any] = {}
    for name, _, aim in (text.rpartition("=") for text in texts):
        try:
            goals[name] = float(aim)
        except ValueError:
            goals[name] = aim.strip()
    if len(goals) < len(texts) or ("" in goals and len(goals) > 1):
        raise CredenetError("Give one --goal, or one for each output as --goal NAME=max.")
    return goals.get("", goals or "max")


def _read_range(text: str, schema: Schema | None) -> tuple[str, Any]:
    """There is no ``schema`` before the first batch."""
    names = schema.names if schema else []
    own = [name for name in names if text.startswith(f"{name}=")]
    typed = max(own, key=len, default=text.partition("=")[0])
    if not (values := text[len(typed) + 1 :].strip()):
        raise CredenetError(f"--range {quote(text)} has no values. Write it as COL=LOW:HIGH.")
    column = Column(typed.strip(), "numeric")
    if schema:
        column = schema.columns[names.index(resolve_column(typed, names))]
    if values in column.levels:
        return column.name, values
    if column.kind != "category" and ":" in values:
        if values.count(":") > 2:
            raise CredenetError(f"--range {quote(text)} has too many parts. Write LOW:HIGH:STEP.")
        return column.name, tuple(values.split(":"))
    return column.name, {value.strip() for value in values.split(",")}
