"""Time, memory and accuracy on long and wide tables and many classes, beside boosted trees."""

import argparse
import multiprocessing
import resource
import time

import numpy as np
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from benchmarks.markdown import markdown_table, publish
from credenet import BayesianMLPClassifier, BayesianMLPRegressor

SHAPES = ((1_000_000, 20, 0), (100_000, 200, 0), (2_400, 20, 200))  # rows, columns and classes
BOOSTING = {"max_iter": 1000, "early_stopping": True, "random_state": 0}
HEADER = ["Table", "Error", "Boosting's", "Coverage", "Fit, CPU seconds", "Boosting's", "Peak, MiB"]


def seconds_to_fit(model, X, y) -> str:
    start = time.process_time()
    model.fit(X, y)
    return f"{time.process_time() - start:.0f}"


def measure(n_rows: int, n_columns: int, n_classes: int) -> list[str]:
    name, coverage = f"{n_rows:,} rows, {n_columns} columns", ""
    if n_classes:
        X, y = make_blobs(2 * n_rows, n_columns, centers=n_classes, cluster_std=5, random_state=0)
        X, y, X_test, y_test = X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]
        models = BayesianMLPClassifier(), HistGradientBoostingClassifier(**BOOSTING)
    else:
        X, y = make_friedman1(n_rows, n_features=n_columns, noise=1.0, random_state=0)
        X_test, truth = make_friedman1(10_000, n_features=n_columns, random_state=1)
        models = BayesianMLPRegressor(), HistGradientBoostingRegressor(**BOOSTING)
    seconds = [seconds_to_fit(models[0], X, y)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    seconds.append(seconds_to_fit(models[1], X, y))
    if n_classes:
        name += f", {n_classes} classes"
        errors = [log_loss(y_test, model.predict_proba(X_test)) for model in models]
    else:
        errors = [np.sqrt(np.mean((model.predict(X_test) - truth) ** 2)) for model in models]
        belief, noise = models[0].predict_distribution(X_test), np.random.default_rng(0).normal
        of_values = np.abs(belief.cdf(noise(truth)) - 0.5) <= 0.45
        of_truth = np.abs(belief.mean - truth) <= 1.645 * belief.model_std
        coverage = f"{of_values.mean():.0%} ({of_truth.mean():.0%})"
    return [name, *(f"{error:.3f}" for error in errors), coverage, *seconds, f"{peak:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--shape", nargs=3, type=int, metavar=("ROWS", "COLUMNS", "CLASSES"))
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    # A fresh process for each shape, so that its peak memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.starmap(measure, [options.shape] if options.shape else SHAPES, chunksize=1)
    publish("scale", markdown_table(HEADER, rows), options.write_docs)


if __name__ == "__main__":
    main()
