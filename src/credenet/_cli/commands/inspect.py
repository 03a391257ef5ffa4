"""``credenet inspect``"""

from typing import Any

import click

from credenet._cli.messages import say, say_json, say_table
from credenet._cli.options import json_option, reader_options
from credenet._io.options import ReadOptions
from credenet._wording import count, figure


@click.command()
@click.argument("table")
@json_option
@reader_options
def inspect(table: str, as_json: bool, reading: ReadOptions) -> None:
    """Show how a file is read: its dialect, the kinds of its columns, and its gaps.

    TABLE is delimited text, a workbook or Parquet, or - for standard input.
    """
    from credenet._cli.files import pass_on_remarks
    from credenet._data.reading import read_file

    result = read_file(table, reading, targets=None)
    if as_json:
        say_json(result.summary())
        return
    say(f"{count(result.frame.height, 'row')} and {count(result.frame.width, 'column')}.")
    say(f"Read as {result.dialect.describe()}.")
    say()
    rows = [["", "column", "kind", "gaps", "values"]]
    positions = {name: position for position, name in enumerate(result.cells.columns)}
    for column, learned in zip(result.frame, result.schema.columns, strict=True):
        position, n_gaps = positions[column.name], column.null_count()
        rows.append(
            [str(position), column.name, learned.kind, f"{n_gaps:,}", _sketch(column, learned)]
        )
    say_table(rows, "><<><")
    if not result.schema.is_used.all():
        say()
        say("A fit leaves out identifier, key, text, constant and result columns.")
    pass_on_remarks(result)


def _sketch(column: Any, learned: Any) -> str:
    """A column's range, or its commonest values as a model would count them."""
    from credenet._io.names import quote

    values = column.drop_nulls()
    if values.is_empty():
        return ""
    if learned.kind in ("numeric", "date", "result") and not isinstance(values[0], str):
        ends = [values.min(), values.max()]
        return " to ".join(figure(end) if isinstance(end, float) else str(end) for end in ends)
    levels = learned.levels or values.unique(maintain_order=True)
    shown = ", ".join(quote(value, limit=20) for value in levels[:3])
    return shown if len(levels) <= 3 else f"{shown} and {len(levels) - 3:,} more"
