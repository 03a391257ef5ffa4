"""Finding the class probabilities in a file that any model may have written."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli.messages import note
from credenet._errors import CredenetError
from credenet._io.body import Expected
from credenet._io.conversion import convert
from credenet._io.formats import open_file
from credenet._io.names import quote_all, resolve_columns
from credenet._io.options import ReadOptions
from credenet.decision._checks import read_proba

_PREFIX = "p_"


def read_probabilities(
    path: str, options: ReadOptions, columns: Sequence[str], classes: Sequence[str]
) -> tuple[pl.DataFrame, FloatArray, list[str]]:
    """Return the file's own cells, probabilities of shape (rows, classes), and the classes."""
    # The header 0,1 looks just like a row of probabilities, so its presence is never guessed.
    options = replace(options, header=options.header is not False)
    [(layout, dialect)] = open_file(path, options, Expected())
    for notice in layout.guesses:
        note(notice.for_command())
    names = layout.cells.columns
    if any(name.replace(",", ".").startswith(("0.", "1.0")) for name in names):
        raise CredenetError(
            "The first row holds probabilities, not the names of classes. Add a header, or use "
            "--no-header."
        )

    def typed(wanted: Sequence[str], are_numbers: bool) -> pl.DataFrame:
        part = replace(layout, cells=pl.DataFrame(map(layout.cells.get_column, wanted)))
        return convert(
            part, dialect, options, dict.fromkeys(wanted if are_numbers else (), "numbers")
        )[0]

    chosen = resolve_columns(columns, names) or [n for n in names if n.startswith(_PREFIX)]
    chosen = chosen or [c.name for c in typed(names, False) if _could_be_probability(c)]
    if not chosen:
        raise CredenetError(
            "No column holds probabilities, from 0 to 1. Name them p_CLASS, or give --columns."
        )
    values = typed(chosen, True).cast(pl.Float64).to_numpy()
    if len(chosen) == 1:
        if len(classes) != 2:
            raise CredenetError(
                f"Only {quote_all(chosen)} holds probabilities. If there are two classes, give "
                "--classes A,B, where it is the probability of B."
            )
        values = np.column_stack([1 - values, values])
    labels = [name.removeprefix(_PREFIX if layout.has_header else "x") for name in chosen]
    try:
        proba, labels = read_proba(values, classes or labels, "the table")
    except CredenetError as error:
        raise CredenetError(
            f"Taking {quote_all(chosen)} as the probabilities (see --columns), with rows counted "
            f"from 0: {error}"
        ) from error
    note(f"Read the probabilities of {quote_all(labels)} from {quote_all(chosen)}.")
    return layout.cells, proba, labels


def _could_be_probability(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and column.count() > 0 and column.is_between(0, 1).all()
