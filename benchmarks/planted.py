"""Made-up tables with a known truth: many levels, many decades, and more columns than rows."""

import time

import numpy as np
import pandas as pd

from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPRegressor


def problems(rng):
    """Each has a name, arguments, a table, its truth, its noise and its number of training rows."""
    levels = np.r_[np.arange(2000), rng.integers(2000, size=10_000)]
    X = pd.DataFrame({"level": pd.Categorical(levels), "x": rng.normal(size=len(levels))})
    truth = rng.normal(0, 2, 2000)[levels] + X["x"].to_numpy()
    yield "10,000 rows, a category of 2,000 levels", {}, X, truth, 0.3, 10_000
    X = np.c_[10 ** rng.uniform(0, 8, 900), rng.normal(size=(900, 70))]
    name, truth = "400 rows, a column over eight decades and {} useless ones", np.log10(X[:, 0])
    yield name.format(70), {}, X, truth, 0.1, 400
    yield name.format(2), {"method": "evidence"}, X[:, :3], truth, 0.1, 400
    X = rng.normal(size=(260, 5000))
    yield "60 rows, one useful column of 5,000", {"effort": 0.1}, X, 3 * X[:, 0], 0.3, 60


def main():
    options, rng, rows = parse_options(__doc__, has_folder=False), np.random.default_rng(0), []
    for name, arguments, X, truth, noise, n_rows in problems(rng):
        y, start = truth + rng.normal(0, noise, len(truth)), time.process_time()
        model = BayesianMLPRegressor(**arguments).fit(X[:n_rows], y[:n_rows])
        seconds, belief = time.process_time() - start, model.predict_distribution(X[n_rows:])
        rmse = np.sqrt(np.mean((belief.mean - y[n_rows:]) ** 2))
        coverage = np.mean(abs(belief.cdf(y[n_rows:]) - 0.5) <= 0.45)
        name += "".join(f", `{key}={value!r}`" for key, value in arguments.items())
        rows.append([name, str(noise), f"{rmse:.2f}", f"{coverage:.0%}", f"{seconds:.0f}"])
    header = ["Table", "Noise", "RMSE", "Coverage", "CPU seconds"]
    publish("planted", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
