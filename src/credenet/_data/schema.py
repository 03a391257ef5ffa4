"""The columns that a model was trained on, and the reading of any table in their terms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

import numpy as np
import polars as pl

from credenet._arrays import BoolArray, FloatArray
from credenet._errors import CredenetError, Notice, Phrase, argument, row_at
from credenet._io import cells, dates
from credenet._io.kinds import Kind, as_floats, find_results, guess_kind, is_constant
from credenet._io.names import fold, match_names, quote, quote_all, resolve_column, suggest
from credenet._io.numbers import GAP_MARKERS
from credenet._io.sources import FORMULA_START, as_labels, open_source
from credenet._records import record
from credenet._wording import count

__all__ = ["MAX_LEVELS", "UNSEEN", "WORRIES", "Column", "Kind", "Schema", "doubt_spellings"]

UNSEEN = -1.0
"""A category that training never met has a code from here down, which tells its label apart."""

MAX_LEVELS = 20_000

WORRIES = ("repeated_key", "spellings")
"""The kinds of a schema's notices that call for the user to act. The others only inform."""

# The kinds that a model uses, and what a column of text must hold to be read as each.
CONTENTS: dict[Kind | None, cells.Content] = {
    "numeric": "numbers",
    "date": "dates",
    "category": "words",
}

_WHY_LEFT_OUT = {
    "constant": "empty or the same in every row",
    "identifier": "an identifier, which names rows and does not describe them",
    "text": "free text",
    "result": "what an earlier model predicted, pasted back with its rows",
}


@record("column")
@dataclass(frozen=True)
class Column:
    """One input column. ``levels`` names a category's values, the most frequent first.

    With ``has_rare_levels``, training met more values than are named, and any unnamed value
    takes the code ``len(levels)``, as ``pooled_rows`` rows did. ``decimal`` and ``day_first`` say
    how training spelled numbers and dates that came as text, which one new row may not show.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    has_rare_levels: bool = False
    decimal: str = "."
    day_first: bool | None = None
    pooled_rows: int | None = None

    @property
    def is_used(self) -> bool:
        return self.kind in CONTENTS

    @classmethod
    def learn(cls, values: pl.Series, kind: Kind | None = None) -> Self:
        """Describe one column, guessing its kind unless that is given."""
        decimal, day_first = ".", None
        if values.dtype == pl.String and (kind is None or kind in CONTENTS):
            spelling = cells.find_spelling(values, CONTENTS.get(kind))
            decimal, day_first = spelling.decimal or ".", spelling.day_first
            if spelling.content == "numbers":
                values = cells.to_numbers(values, decimal)
            elif spelling.content == "dates":
                values = cells.to_dates(values, day_first)

        guess = guess_kind(values)
        if kind is None or (guess == "constant" and kind in CONTENTS):
            kind = guess
        if kind != "category":
            return cls(values.name, kind, decimal=decimal, day_first=day_first)
        counts = as_labels(values, keep_zeros=True).drop_nulls().alias("label").value_counts()
        ranked = counts.sort("count", "label", descending=[True, False])
        pooled_rows = int(ranked["count"][MAX_LEVELS:].sum()) or None
        levels = tuple(ranked["label"].head(MAX_LEVELS))
        return cls(values.name, kind, levels, bool(pooled_rows), pooled_rows=pooled_rows)

    def read(self, values: pl.Series) -> FloatArray:
        """Turn this column of a table into floats, as ``Schema.read`` describes."""
        if self.kind == "category":
            return self._codes(as_labels(values, keep_zeros=True))
        if values.dtype in (pl.String, pl.Categorical, pl.Enum):
            text = values.cast(pl.String)
            if self.kind == "numeric":
                return as_floats(cells.to_numbers(text, self.decimal))
            evident = dates.evident_order(text)
            return as_floats(cells.to_dates(text, self.day_first if evident is None else evident))
        if values.count() and values.dtype.is_temporal() != (self.kind == "date"):
            expected = "dates" if self.kind == "date" else "numbers"
            raise CredenetError(
                f"Column {quote(self.name)} held {expected} in training, but now holds values "
                f"such as {values.drop_nulls()[0]}. Convert it to {expected}."
            )
        return as_floats(values)

    def spell(self, value: float) -> str:
        """A value that `read` gave, in a few characters."""
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.levels[int(value)] if 0 <= value < len(self.levels) else "another value"
        if self.kind == "date":
            return str(np.datetime64(int(np.floor(value)), "D"))
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"

    def _codes(self, labels: pl.Series) -> FloatArray:
        codes = {level: float(code) for code, level in enumerate(self.levels)}
        if new := set(labels.drop_nulls().unique()) - codes.keys():
            loose = dict.fromkeys(GAP_MARKERS, np.nan)
            loose |= {_loose_label(level): codes[level] for level in reversed(self.levels)}
            for label in new:
                key = _loose_label(label)
                unnamed = len(self.levels) if self.has_rare_levels else UNSEEN - crc32(key.encode())
                codes[label] = loose.get(key, float(unnamed))
        coded = labels.replace_strict(codes, default=None, return_dtype=pl.Float64)
        return coded.cast(pl.Float64).to_numpy()


def _loose_label(label: str) -> str:
    """Let labels agree that a spreadsheet may have changed: 007 and 7.0, or True and 1."""
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", fold(label).replace(",", "."))
    label = re.sub(rf"^'+({FORMULA_START})", r"\1", label)
    if label.isdecimal():
        return label.lstrip("0") or "0"
    return {"true": "1", "false": "0"}.get(label, label)


def doubt_spellings(name: str, labels: Iterable[Any]) -> list[Notice]:
    """Warn of labels such as yes and Yes. They stay apart, as the genotypes Aa and AA must."""
    spellings: dict[str, list[str]] = {}
    for label in map(str, labels):
        spellings.setdefault(fold(label), []).append(label)
    if not (alike := sorted(sorted(own) for own in spellings.values() if len(own) > 1)):
        return []
    others = f" The same goes for {count(len(alike) - 1, 'more label')}." * (len(alike) > 1)
    text = (
        f"Column {quote(name)} holds {quote_all(alike[0])}, which differ only in letter case or "
        f"spaces, and are kept apart.{others} If they mean the same, spell them alike."
    )
    return [Notice.of(text, kind="spellings")]


@record("schema")
@dataclass(frozen=True)
class Schema:
    """The input columns in order. Without ``has_names`` they are matched by position."""

    columns: tuple[Column, ...]
    has_names: bool

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.columns}

    @property
    def is_used(self) -> BoolArray:
        return np.array([column.is_used for column in self.columns], dtype=bool)

    @property
    def n_used(self) -> int:
        return int(self.is_used.sum())

    @property
    def keys(self) -> list[str]:
        """The columns that say which rows belong together, such as a patient's number."""
        return self._named("key")

    @property
    def notices(self) -> list[Notice]:
        """Which columns the model does not use in full, or perhaps not as they were meant."""
        notices = [
            Notice.of(f"Left out {quote_all(names)}: {reason}.", kind="left_out")
            for kind, reason in _WHY_LEFT_OUT.items()
            if (names := self._named(kind))
        ]
        notices += [
            Notice.of(
                f"Left out {quote(name)}: a key that repeats, so its rows are probably related. "
                "Name it with ",
                argument("groups", flag="--group"),
                ", or the error bars may be too narrow. If it is an input after all, ",
                Phrase("make it categorical.", "use --categorical."),
                kind="repeated_key",
            )
            for name in self.keys
        ]
        for column in self.columns:
            notices += doubt_spellings(column.name, column.levels)
            if column.has_rare_levels:
                text = f"Pooled all but the {len(column.levels):,} most frequent values of "
                n_rows = column.pooled_rows  # Older files do not say.
                end = f", which affects {count(n_rows, 'row')}." if n_rows else "."
                notices.append(Notice.of(text, quote(column.name), end, kind="pooled"))
        return notices

    def _named(self, kind: str) -> list[str]:
        return [column.name for column in self.columns if column.kind == kind]

    def zero_unused(self, table: FloatArray) -> FloatArray:
        """Clear what `read` leaves in unused columns, so that it cannot tell equal rows apart."""
        return table if self.is_used.all() else np.where(self.is_used, table, 0.0)

    @classmethod
    def learn(cls, table: Any, kinds: Mapping[str, Kind] | None = None) -> Self:
        """Work out each column's kind, except where ``kinds`` dictates it.

        A column that never varies is constant even if ``kinds`` asks to use it.
        """
        source = open_source(table)
        names = source.names or [f"x{position}" for position in range(source.shape[1])]
        dictated = {resolve_column(name, names): kind for name, kind in (kinds or {}).items()}
        results = find_results(names, lambda name: source.column(names.index(name), name))

        def learn_column(position: int, name: str) -> Column:
            if name in results and name not in dictated:
                return Column(name, "result")
            if source.matrix is None or name in dictated:
                return Column.learn(source.column(position, name), dictated.get(name))
            return Column(name, "constant" if is_constant(source.fetch(position)) else "numeric")

        return cls(tuple(map(learn_column, range(len(names)), names)), source.names is not None)

    def read(self, table: Any, owner: str = "the model") -> FloatArray:
        """Return a float64 matrix of shape (rows, columns), with NaN for a gap.

        A number stands for itself, a date is in days since 1970, and a category is its position
        in ``levels``, or at most ``UNSEEN``. What an unused column holds has no meaning. The result
        may be the caller's own array, so it must not be written to.
        """
        source = open_source(table)
        positions = self.locate(source.names, source.shape[1], owner)
        if source.matrix is not None and all(c.kind != "category" for c in self.columns):
            matrix = source.matrix
        else:
            matrix = np.zeros((source.shape[0], len(self.columns)), order="F")
            for index, (column, position) in enumerate(zip(self.columns, positions, strict=True)):
                if column.is_used and position is not None:
                    matrix[:, index] = column.read(source.column(position, column.name))

        is_infinite = np.isinf(matrix)
        if is_infinite.any():
            is_infinite &= self.is_used
            for row, index in np.argwhere(is_infinite)[:1]:
                raise cells.infinity_error(self.columns[index].name, row_at(row))
        return matrix

    def locate(
        self, names: Sequence[str] | None, width: int, owner: str = "the model"
    ) -> Sequence[int | None]:
        """Find each column in a table with these names. Only an unused one may be absent."""
        if names is None or not self.has_names:
            if width != len(self.columns):
                raise CredenetError(
                    f"X has {width} features, but {owner} is expecting {len(self.columns)} "
                    "features as input. Give the training columns, in the same order."
                )
            return range(width)

        positions = match_names(self.names, names)
        absent = [
            column.name
            for column, position in zip(self.columns, positions, strict=True)
            if column.is_used and position is None
        ]
        if absent:
            spare = [name for position, name in enumerate(names) if position not in positions]
            hint = suggest(absent[0], spare)
            raise CredenetError(
                f"The table lacks {quote_all(absent)}, which {owner} was trained on. "
                + (hint if hint.startswith("Did") else "Add it, with gaps where it is unknown.")
            )
        return positions
