"""Stata, SPSS and SAS files, through pyreadstat, with their value labels and missing codes."""

import re
from typing import Any, BinaryIO

import polars as pl

from credenet._errors import CredenetError
from credenet._io import limits
from credenet._io.sources import as_labels, named_frame

# Each package's signature, and the function that reads it.
_PACKAGES = {
    "Stata": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", "read_dta"),
    "SPSS": (rb"\$FL[23]@\(#\)", "read_sav"),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", "read_sas7bdat"),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", "read_xport"),
}


def package_of(start: bytes) -> str | None:
    return next((name for name, (mark, _) in _PACKAGES.items() if re.match(mark, start)), None)


def read(stream: BinaryIO, package: str, encoding: str | None) -> pl.DataFrame:
    """Declared missing codes become gaps, and a column whose values all have labels holds those."""
    try:
        import pyreadstat
    except ImportError:
        raise CredenetError(
            f"This is a {package} file. To read it, run: pip install 'credenet[stats]'"
        ) from None

    def parse(**settings: Any) -> Any:
        stream.seek(0)
        reader = getattr(pyreadstat, _PACKAGES[package][1])
        try:
            return reader(stream, output_format="polars", encoding=encoding, **settings)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise CredenetError(
                f"The {package} file is damaged or cut short ({error}). Get a fresh copy."
            ) from error

    _, about = parse(metadataonly=True)
    limits.check_width(about.number_columns)
    limits.check_cells(about.number_rows or 0, about.number_columns)
    frame, about = parse()
    if frame.is_empty():
        raise CredenetError("The file has no rows. Check that the table was saved in full.")
    columns = (_labelled(column, about.variable_value_labels.get(column.name)) for column in frame)
    return named_frame(frame.columns, columns)


def _labelled(column: pl.Series, labels: dict[Any, str] | None) -> pl.Series:
    """A scale with only its ends labelled, or an age with a label for 99, stays numbers."""
    values = column.drop_nulls().unique().to_list()
    if not labels or not values or not set(values) <= labels.keys():
        return column
    named = column.replace_strict(values, [labels[value] for value in values], default=None)
    return as_labels(named).cast(pl.Categorical)
