"""Reading a file to train on, or to predict in the terms of a trained model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from credenet._data.schema import Kind, Schema
from credenet._data.suspicions import find_suspect_values
from credenet._data.table import Table
from credenet._errors import CredenetError, Notice, warn
from credenet._io.cells import Content
from credenet._io.conversion import convert
from credenet._io.formats import open_file
from credenet._io.grid import is_blank
from credenet._io.header import Expected
from credenet._io.layout import Layout
from credenet._io.names import match_names, quote, resolve_columns, suggest
from credenet._io.options import Conventions, Options
from credenet._io.sources import as_labels

_CONTENTS: dict[Kind, Content] = {"numeric": "numbers", "date": "dates", "category": "words"}


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    day_first: bool | None = None,
    missing: str | float | Sequence[str | float] = (),
    categorical: str | int | Sequence[str | int] = (),
    drop: str | int | Sequence[str | int] = (),
) -> pl.DataFrame:
    """Read delimited text, a workbook or Parquet, as the command line does.

    Whatever is left at None is worked out from the file. Where the file is ambiguous, a
    ``ValueError`` names the command-line flag that settles it, and so the argument here.

    Parameters
    ----------
    path
        The file, which may be compressed, or ``"-"`` for standard input.
    sheet
        A workbook's sheet, by name or by position from 0. By default, the first that is not
        much smaller than the largest.
    separator
        One character, ``"tab"``, or ``"space"`` for any run of spaces and tabs.
    decimal
        The decimal mark, ``"."`` or ``","``.
    encoding
        The name of a Python codec, such as ``"cp1252"``.
    header
        Whether a row names the columns. Without one they are ``x0``, ``x1`` and so on.
    day_first
        Whether 01/02/2024 is the first of February.
    missing
        Further values that mark a gap, such as -200.
    categorical, drop
        Columns to read as categories, and to leave out, by name or by position from 0.

    Returns
    -------
    polars.DataFrame
        Numbers, dates and text in their own types, with null for a gap.
    """
    options = Options(
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        day_first=day_first,
        missing=_as_tuple(missing),
        categorical=_as_tuple(categorical),
        drop=_as_tuple(drop),
    )
    table = read_file(path, options, targets=None)
    warn(*table.cautions)
    return table.frame


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | int | float) else tuple(given)


def read_file(
    path: str | os.PathLike[str], options: Options, targets: Sequence[str | int] | None = ()
) -> Table:
    """Read a file about which nothing is known.

    Only ``targets`` may hold limits such as <0.6. With None, any column may become a target.
    """
    layout, dialect, notes = open_file(path, options, Expected())
    if not layout.has_header:
        layout = replace(layout, cells=_without_empty_end(layout.cells))
    names = layout.cells.columns
    dropped = resolve_columns(options.drop, names)
    categorical = resolve_columns(options.categorical, names)
    kept = layout.cells.clone()
    for name in set(dropped):
        kept.drop_in_place(name)  # Unlike drop, this never takes a name for a pattern.
    if not kept.width:
        raise CredenetError("--drop leaves no columns. Keep at least one.")

    contents: dict[str, Content] = dict.fromkeys(categorical, "words")
    frame, dialect = convert(
        replace(layout, cells=kept),
        dialect,
        options,
        contents,
        None,
        None if targets is None else resolve_columns(targets, names),
    )
    frame = pl.DataFrame(
        {
            column.name: as_labels(column).cast(pl.Categorical)
            if column.name in contents
            else column
            for column in frame
        }
    )
    conventions = Conventions(
        missing=tuple(map(str, options.missing)),
        day_first=dialect.day_first,
        decimal=dialect.decimal,
        separator=dialect.separator,
        header=dialect.header,
        columns=tuple(names),
        dropped=tuple(dropped),
    )
    cautions = (*_warn_of_short_lines(layout), *find_suspect_values(frame))
    cautions = tuple(n for n in cautions if targets is None or n.kind != "limits")
    return Table(
        frame,
        layout.cells,
        dialect,
        conventions,
        layout.lines,
        layout.skipped,
        tuple(map(Notice.of, notes)),
        cautions,
    )


def read_for_model(
    path: str | os.PathLike[str],
    options: Options,
    schema: Schema,
    training: Conventions | None = None,
    targets: Mapping[str, Kind] | None = None,
    optional: Mapping[str, Kind] | None = None,
) -> Table:
    """Read a file with the kinds of a trained model, whatever its own dialect.

    The frame holds the schema's columns and then the ``targets``, under their training names.
    A column that the model does not use is not parsed, and is null there.
    """
    training, targets = training or Conventions(), targets or {}
    options = replace(options, missing=(*training.missing, *options.missing))
    wanted = {column.name: column.kind for column in schema.columns if column.is_used} | {**targets}
    layout, dialect, notes = open_file(path, options, Expected(list(wanted), training.header))

    names = _training_names(layout, options, schema, training, list(targets))
    found = zip((optional or {}).items(), match_names(list(optional or ()), names), strict=True)
    extras = {name: kind for (name, kind), position in found if position is not None}
    wanted = extras | wanted
    if schema.has_names:
        schema.locate(names, len(names))
    columns = {}
    for name, position in zip(wanted, match_names(list(wanted), names), strict=True):
        if position is None:
            raise CredenetError(f"The table lacks {quote(name)}. {suggest(name, names)}")
        columns[name] = layout.cells.to_series(position)

    contents = {name: _CONTENTS.get(kind, "words") for name, kind in wanted.items()}
    chosen = replace(layout, cells=pl.DataFrame(columns))
    typed, dialect = convert(chosen, dialect, options, contents, training, list(targets))
    unused = pl.Series(dtype=pl.Float64).extend_constant(None, typed.height)
    frame = pl.DataFrame(
        {
            name: typed.get_column(name, default=unused)
            for name in (*schema.names, *targets, *extras)
        }
    )
    cautions = (
        *_warn_of_short_lines(layout),
        *find_suspect_values(typed.select(pl.selectors.numeric())),
    )
    return Table(
        frame,
        layout.cells,
        dialect,
        training,
        layout.lines,
        layout.skipped,
        tuple(map(Notice.of, notes)),
        cautions,
    )


def batches_for_model(*arguments: Any, **keywords: Any) -> Iterator[Table]:
    yield read_for_model(*arguments, **keywords)


def _training_names(
    layout: Layout, options: Options, schema: Schema, training: Conventions, targets: list[str]
) -> Sequence[str]:
    """Name a file's columns as training did. Where either had no names, go by their number."""
    names = layout.cells.columns
    was_named = schema.has_names and training.header
    if layout.has_header and (was_named or None not in match_names(schema.names, names)):
        return names
    if was_named and options.header is None:
        raise CredenetError(
            "The file seems to have no header, but the model matches columns by name. Add one, "
            "or use --no-header if the columns are in the training order."
        )
    without_targets = [n for n in training.columns if n in (*schema.names, *training.dropped)]
    orders = [training.columns, without_targets, [*schema.names, *targets]]
    width = len(names)
    for order in orders:
        if len(order) == width:
            return order
    for order in orders:
        if len(order) == _without_empty_end(layout.cells).width:
            return order
    counts = " or ".join(map(str, sorted({len(order) for order in orders if order})))
    raise CredenetError(
        f"The file has {width} columns, but the model goes by position and expects {counts}. "
        "Give the training columns, in the same order."
    )


def _without_empty_end(cells: pl.DataFrame) -> pl.DataFrame:
    """Remove the empty columns that a separator at the end of each line leaves."""
    width = cells.width
    while width > 1 and is_blank(cells.to_series(width - 1).cast(pl.String)).all():
        width -= 1
    return cells[:, :width]


def _warn_of_short_lines(layout: Layout) -> list[Notice]:
    if not layout.short_lines:
        return []
    return [
        Notice.of(
            f"{len(layout.short_lines)} line(s), first of all line {layout.short_lines[0]}, have "
            "too few cells. The last columns are taken as gaps there: check that no cell has "
            "shifted."
        )
    ]
