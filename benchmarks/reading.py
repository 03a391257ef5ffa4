"""Time ``read_table`` against ``pandas.read_csv``, with quotations, and at ten times the rows."""

import argparse
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.markdown import markdown_table, publish
from credenet import read_table


def make_table(rows):
    """Return 20 columns: 14 measurements with 1% gaps, 3 counts, 2 categories and a date."""
    rng = np.random.default_rng(0)
    measurements = rng.normal(100, 30, (14, rows)).round(4)
    measurements[rng.random(measurements.shape) < 0.01] = np.nan
    columns = {f"measurement_{i}": values for i, values in enumerate(measurements)}
    columns |= {f"count_{i}": rng.poisson(50, rows) for i in range(3)}
    columns |= {f"category_{i}": rng.choice(["north", "south", "east"], rows) for i in range(2)}
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, rows)
    return pl.DataFrame(columns, nan_to_null=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        short = options.rows // 10
        for size, quoting in (short, "never"), (short, "non_numeric"), (options.rows, "never"):
            make_table(size).write_csv(path, quote_style=quoting)
            ours, theirs = (
                min(timeit.repeat(partial(read, path), timer=time.process_time, number=1, repeat=3))
                for read in (read_table, pd.read_csv)
            )
            label = f"{size:,}" + ("" if quoting == "never" else ", text in quotation marks")
            rows.append([label, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"])
    header = ["Rows", "`read_table`, CPU s", "`pandas.read_csv`, CPU s", "Ratio"]
    publish("reading", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
