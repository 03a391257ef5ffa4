"""Time, memory and accuracy on long and wide versions of Friedman #1, beside boosted trees."""

import argparse
import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.markdown import markdown_table, publish
from credenet import BayesianMLPRegressor

SHAPES = ((10_000, 20), (1_000_000, 20), (100_000, 200))
HEADER = [
    *("Rows", "Columns", "Engine", "Fit, s", "Peak, MiB", "Predict as many, s", "It adds, MiB"),
    *("RMSE", "Boosting's RMSE", "Boosting's fit, s"),
]


def megabytes(field: str) -> float:
    """The process's present (``VmRSS``) or peak (``VmHWM``) resident memory."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(n_rows: int, n_columns: int) -> list[str]:
    X, y = make_friedman1(n_rows, n_features=n_columns, noise=1.0, random_state=0)
    X_test, truth = make_friedman1(10_000, n_features=n_columns, random_state=1)
    start = time.perf_counter()
    model = BayesianMLPRegressor().fit(X, y)
    fit_seconds, fit_peak = time.perf_counter() - start, megabytes("VmHWM")

    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    start, before = time.perf_counter(), megabytes("VmRSS")
    model.predict(X)
    predict_seconds, added = time.perf_counter() - start, megabytes("VmHWM") - before

    start = time.perf_counter()
    trees = HistGradientBoostingRegressor(max_iter=1000, early_stopping=True, random_state=0)
    trees.fit(X, y)
    tree_seconds = time.perf_counter() - start
    errors = [np.sqrt(np.mean((each.predict(X_test) - truth) ** 2)) for each in (model, trees)]
    return [
        *(f"{n_rows:,}", str(n_columns), model.method_, f"{fit_seconds:.0f}", f"{fit_peak:,.0f}"),
        *(f"{predict_seconds:.1f}", f"{added:z.0f}", *(f"{error:.3f}" for error in errors)),
        f"{tree_seconds:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--shape", nargs=2, type=int, metavar=("ROWS", "COLUMNS"))
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    # A fresh process for each shape, so that its peak memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.starmap(measure, [options.shape] if options.shape else SHAPES, chunksize=1)
    publish("scale", markdown_table(HEADER, rows), options.write_docs)


if __name__ == "__main__":
    main()
