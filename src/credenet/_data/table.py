"""A file as it was read: the typed columns, and an account of how they were arrived at."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from credenet._data.schema import Kind, Schema
from credenet._io.options import Conventions, Dialect


@dataclass(frozen=True)
class Table:
    """The result of reading a file.

    Attributes
    ----------
    frame
        The typed columns, with null for a gap.
    cells
        The same rows with every column of the file, unchanged: text, or Parquet's own types.
    skipped
        The reason why each line that is neither header nor data was left out, by line number.
    notes, warnings
        Sentences on guesses that were made, and on what the user should look into.
    """

    frame: pl.DataFrame
    cells: pl.DataFrame
    dialect: Dialect
    conventions: Conventions
    skipped: dict[int, str]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The kind that an estimator will give each column of ``frame``."""
        return {column.name: column.kind for column in Schema.learn(self.frame).columns}

    def summary(self) -> dict[str, Any]:
        """Describe the table in plain values that JSON can hold."""
        return {
            "rows": self.frame.height,
            "columns": [
                {"name": name, "kind": kind, "missing": self.frame[name].null_count()}
                for name, kind in self.kinds.items()
            ],
            "dialect": asdict(self.dialect),
            "skipped": [{"line": line, "reason": why} for line, why in self.skipped.items()],
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }
