"""Reading a file to train on, or to predict in the terms of a trained model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from credenet._data.schema import CONTENTS, Kind, Schema
from credenet._data.suspicions import find_suspect_values
from credenet._errors import CredenetError, argument, warn
from credenet._io.cells import Content, is_censored, split_censored
from credenet._io.conversion import convert
from credenet._io.formats import open_file
from credenet._io.grid import is_blank
from credenet._io.layout import Layout
from credenet._io.names import match_names, quote, resolve_columns, suggest
from credenet._io.options import Conventions, ReadOptions
from credenet._io.sources import as_labels


@dataclass(frozen=True, kw_only=True)
class Table(Layout):
    """The result of reading a file.

    ``frame`` has the typed columns, with null for a gap. ``cells`` has the same rows with every
    column of the file, unchanged: text, or Parquet's own types.
    """

    frame: pl.DataFrame
    conventions: Conventions

    @cached_property
    def schema(self) -> Schema:
        """The columns of ``frame`` as an estimator will see them, with <0.6 as a number."""
        numbers = (split_censored(column)[0] for column in self.frame if is_censored(column))
        return Schema.learn(self.frame.with_columns(numbers))

    def lacks(self, name: str) -> str:
        return f"The table lacks {quote(name)}. {suggest(name, self.cells.columns)}"

    def summary(self) -> dict[str, Any]:
        """Describe the table in plain values that JSON can hold."""
        return {
            "rows": self.frame.height,
            "columns": [
                {"name": name, "kind": kind, "missing": self.frame[name].null_count()}
                for name, kind in self.schema.kinds.items()
            ],
            "dialect": asdict(self.dialect),
            "skipped": [{"line": line, "reason": why} for line, why in self.skipped.items()],
            "notes": [notice.for_command() for notice in self.guesses],
            "warnings": [notice.for_command() for notice in self.warnings],
        }


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    header_line: int | None = None,
    skip: int | None = None,
    day_first: bool | None = None,
    missing: str | float | Sequence[str | float] = (),
    categorical: str | int | Sequence[str | int] = (),
    drop: str | int | Sequence[str | int] = (),
) -> pl.DataFrame:
    """Read delimited text, a workbook, Parquet, or a statistics file, as the command does.

    Whatever is left at None is worked out from the file. Where the file is ambiguous, a
    ``ValueError`` names the argument that settles it.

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
    header_line
        The line of the file that names the columns, counted from 1.
    skip
        How many lines to pass over: at the top, or with ``header_line`` between the names and
        the data.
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
    options = ReadOptions(
        sheet=sheet,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        header_line=header_line,
        skip=skip,
        day_first=day_first,
        missing=_as_tuple(missing),
        categorical=_as_tuple(categorical),
        drop=_as_tuple(drop),
    )
    table = read_file(path, options, targets=None)
    warn(*(one for one in table.guesses if one.kind in ("encoding", "skipped")), *table.warnings)
    return table.frame


def _as_tuple(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if np.iterable(given) and not isinstance(given, str) else (given,)


def read_file(
    path: str | os.PathLike[str], options: ReadOptions, targets: Sequence[str | int] | None = ()
) -> Table:
    """Read a file about which nothing is known.

    Only ``targets`` may hold limits such as <0.6. With None, any column may become a target.
    """
    [layout] = open_file(path, options)
    if not layout.dialect.header:
        layout = replace(layout, cells=_without_empty_end(layout.cells))
    names = layout.cells.columns
    dropped = resolve_columns(options.drop, names)
    categorical = resolve_columns(options.categorical, names)
    options = replace(options, unbounded=resolve_columns(options.unbounded, names))
    kept = pl.DataFrame({c.name: c for c in layout.cells if c.name not in dropped})
    if not kept.width:
        raise CredenetError(argument("drop"), " leaves no columns. Keep at least one.")

    contents: dict[str, Content] = dict.fromkeys(categorical, "words")
    wanted = None if targets is None else resolve_columns(targets, names)
    frame, dialect = convert(replace(layout, cells=kept), options, contents, wanted)
    frame = frame.with_columns(
        as_labels(frame[name], keep_zeros=True).cast(pl.Categorical)
        for name in contents.keys() - dropped
    )
    conventions = Conventions(
        missing=tuple(map(str, options.missing)),
        day_first=dialect.day_first,
        decimal=dialect.decimal,
        separator=dialect.separator,
        header=dialect.header,
        columns=tuple(names),
        dropped=tuple(dropped),
        encoding=dialect.encoding,
    )
    warnings = (*layout.warnings, *find_suspect_values(frame, layout.cells))
    warnings = tuple(n for n in warnings if targets is None or n.kind != "limits")
    layout = replace(layout, dialect=dialect, warnings=warnings)
    return Table(**vars(layout), frame=frame, conventions=conventions)


def read_for_model(
    path: str | os.PathLike[str],
    options: ReadOptions,
    schema: Schema,
    training: Conventions | None = None,
    targets: Mapping[str, Kind] | None = None,
    others: Mapping[str, Kind | None] | None = None,
) -> Table:
    """Read a file with the kinds of a trained model, whatever its own dialect.

    The frame holds the schema's columns, and then those of the ``targets`` and ``others`` that the
    file has, under their training names. A column that is not wanted is not parsed, and is null.
    """
    [table] = batches_for_model(path, options, schema, training, others or {}, targets, False)
    return table


def batches_for_model(
    path: str | os.PathLike[str],
    options: ReadOptions,
    schema: Schema,
    training: Conventions | None,
    others: Mapping[str, Kind | None],
    targets: Mapping[str, Kind] | None = None,
    in_batches: bool = True,
) -> Iterator[Table]:
    """The same a batch of rows at a time, so that memory does not grow with the file."""
    training, targets = training or Conventions(), targets or {}
    used = {column.name: column.kind for column in schema.columns if column.is_used}
    missing = (*training.missing, *options.missing)
    options = replace(options, missing=missing, inputs=list(used), training=training)
    kinds = {**others, **targets, **used}
    contents = {name: CONTENTS.get(kind, "words") for name, kind in kinds.items() if kind}
    for layout in open_file(path, options, in_batches):
        names = _training_names(layout, options, schema, list(targets))
        if schema.has_names:
            schema.locate(names, len(names))
        found = dict(zip(kinds, match_names(list(kinds), names), strict=True))
        for name in (name for name in used if found[name] is None):
            raise CredenetError(f"The table lacks {quote(name)}. {suggest(name, names)}")
        cells = pl.DataFrame(
            {n: layout.cells.to_series(at) for n, at in found.items() if at is not None}
        )
        typed, dialect = convert(replace(layout, cells=cells), options, contents, list(targets))
        unused = pl.Series(dtype=pl.Float64).extend_constant(None, layout.cells.height)
        columns = dict.fromkeys(schema.names, unused) | typed.to_dict()
        of_values = typed.select(pl.selectors.numeric() | pl.selectors.temporal())
        warnings = (*layout.warnings, *find_suspect_values(of_values, cells))
        layout = replace(layout, dialect=dialect, warnings=warnings)
        yield Table(**vars(layout), frame=pl.DataFrame(columns), conventions=training)
        # What one batch has shown holds for the later ones.
        options = replace(options, decimal=dialect.decimal, day_first=dialect.day_first)


def _training_names(
    layout: Layout, options: ReadOptions, schema: Schema, targets: list[str]
) -> Sequence[str]:
    """Name a file's columns as training did. Where either had no names, go by their number."""
    names, training = layout.cells.columns, options.training
    was_named = schema.has_names and training.header
    if layout.dialect.header and (was_named or None not in match_names(schema.names, names)):
        return names
    if was_named and options.header is None:
        raise CredenetError(
            "The file seems to have no header, but the model matches columns by name. Add one, "
            "or use --no-header if the columns are in the training order."
        )
    without_targets = [n for n in training.columns if n in (*schema.names, *training.dropped)]
    orders = [training.columns, without_targets, [*schema.names, *targets]]
    width = len(names)
    for own, order in product((width, _without_empty_end(layout.cells).width), orders):
        if len(order) == own:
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
