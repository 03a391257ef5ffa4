"""Checking where a result will go before the work starts, and accounting for what was read."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from credenet._cli.messages import note, warn
from credenet._data.table import Table
from credenet._errors import CredenetError
from credenet._files import check_destination
from credenet._io.names import quote_all
from credenet._io.writing import append_columns, refuse_overwriting, write_table
from credenet._wording import count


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


def check_report_name(path: str, inputs: Iterable[str | None]) -> None:
    check_output(path, inputs)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise CredenetError(f"A report is a web page, so end its name in .html, unlike {path}.")


def pass_on_remarks(table: Table) -> None:
    for sentence in table.notes:
        note(sentence)
    for sentence in table.warnings:
        warn(sentence)


def write_results(
    cells: pl.DataFrame, results: Iterable[pl.Series], output: str | None, defuse: bool
) -> None:
    """Write the input's own cells, and the results after them."""
    results, frame = list(results), cells
    for column in results:
        frame = append_columns(frame, column.to_frame())
    written = frame.columns[cells.width :]
    if renamed := [new for new, old in zip(written, results, strict=True) if new != old.name]:
        note(f"Some names were taken, so these results gained a number: {quote_all(renamed)}.")
    write_table(frame, output, defuse=defuse)
    if output not in (None, "-"):
        note(f"Wrote {count(frame.height, 'row')} to {output}.")
