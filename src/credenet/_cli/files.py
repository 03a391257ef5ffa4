"""A command's files: checking where a result will go, and accounting for what was read."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from credenet._cli.messages import note, warn
from credenet._data.reading import Table, read_for_model
from credenet._errors import CredenetError, Notice, RowPhrase, notice_of
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._estimators.loading import load
from credenet._files import check_destination
from credenet._fitted.model import FittedModel
from credenet._io.names import quote_all
from credenet._io.options import ReadOptions
from credenet._io.writing import append_columns, check_table_name, refuse_overwriting, write_table
from credenet._wording import count

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".xls", ".xlsx", ".ods", ".parquet", ".gz")


def check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse now a file that could not be written later, or that is one of the inputs."""
    if output is None or output == "-":
        return
    check_destination(output)
    refuse_overwriting(output, inputs)
    path, folder = Path(output), Path(output).resolve().parent
    if path.exists() and not path.is_file():
        return
    if not os.access(folder, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise CredenetError(f"Cannot write {output}: no permission. Choose another place with -o.")


def check_table_output(output: str | None, inputs: Iterable[str | None]) -> None:
    check_output(output, inputs)
    check_table_name(output)


def check_model_output(output: str, inputs: Iterable[str | None]) -> None:
    check_output(output, inputs)
    if output == "-" or output.lower().endswith(_TABLE_SUFFIXES):
        raise CredenetError("-o names the model file, not a table. End its name in .credenet.")


def open_model(path: str) -> tuple[BayesianEstimator, FittedModel]:
    model = load(path)
    return model, fitted_model(model)


def pass_on_remarks(table: Table, made: set[Notice] | None = None) -> None:
    """Of a table that is read in batches, ``made`` keeps track of what has been said already."""
    made = set() if made is None else made
    note(*(one for one in table.guesses if one not in made))
    warn(*(one for one in table.warnings if one not in made))
    made.update(table.guesses, table.warnings)


def read_inputs(fitted: FittedModel, path: str, reading: ReadOptions, *more: Any) -> Table:
    """A file's rows in a model's columns, and any ``more`` that `read_for_model` takes."""
    table = read_for_model(path, reading, fitted.schema, fitted.conventions, *more)
    pass_on_remarks(table)
    return table


@contextmanager
def naming_lines(table: Table) -> Iterator[None]:
    """Let an error about one of the table's rows name its line in the file."""
    try:
        yield
    except CredenetError as error:
        if table.lines is None:
            raise
        parts = (
            f"line {table.lines[part.position]}" if isinstance(part, RowPhrase) else part
            for part in notice_of(error).parts
        )
        raise CredenetError(*parts) from error


def write_results(
    batches: Iterable[tuple[pl.DataFrame, list[pl.Series]]], output: str | None, defuse: bool
) -> None:
    """Write each batch of the input's own cells, with the results after them."""
    n_rows = 0

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal n_rows
        for cells, results in batches:
            frame = append_columns(cells, results)
            pairs = zip(frame.columns[cells.width :], results, strict=True)
            if not n_rows and (renamed := [new for new, old in pairs if new != old.name]):
                note(f"Some names were taken, so these gained a number: {quote_all(renamed)}.")
            n_rows += frame.height
            yield frame

    write_table(frames(), output, defuse=defuse)
    if output not in (None, "-"):
        note(f"Wrote {count(n_rows, 'row')} to {output}.")
