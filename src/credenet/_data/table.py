"""A file as it was read: the typed columns, and an account of how they were arrived at."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from credenet._data.schema import Schema
from credenet._io.cells import is_censored, split_censored
from credenet._io.layout import Layout
from credenet._io.names import quote, suggest
from credenet._io.options import Conventions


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
