"""Round the loop of fit, suggest, measure and refit, from a spreadsheet of 30 runs.

The reaction is simulated. Its yield peaks at 92%, and is measured to about 1 point.
Run as: python experiments.py [FOLDER]
"""

import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from credenet import BayesianMLPRegressor, read_table, suggest

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

RANGES = {"temperature": (40, 140, 1), "minutes": (10, 120, 5), "catalyst": (0.5, 5, 0.1)}
rng = np.random.default_rng(0)


def true_yield(runs):
    distances = (runs[list(RANGES)].to_numpy() - [112, 45, 3.4]) / [25, 40, 1.5]
    return 92 * np.exp(-np.sum(distances**2, axis=1) / 2)


def measured(runs):
    return runs.with_columns(pl.Series("yield", true_yield(runs) + rng.normal(size=len(runs))))


with tempfile.TemporaryDirectory() as bench:
    sheet = Path(bench, "runs.csv")
    measured(suggest(n=30, ranges=RANGES)).write_csv(sheet)
    for _ in range(3):
        runs = read_table(sheet)
        X = runs.drop("yield")
        model = BayesianMLPRegressor(effort=0.2).fit(X, runs["yield"])
        batch = suggest(model, X, 4, ranges=RANGES)
        print(f"Best of {len(runs)} runs: {runs['yield'].max():.1f}. Next:\n{batch}")
        runs = pl.concat([runs, measured(batch[X.columns])], how="vertical_relaxed")
        runs.write_csv(sheet)

figure, ax = plt.subplots(figsize=(7, 3.8), layout="constrained")
ax.plot(range(1, 31), runs["yield"][:30], "o", color="gray", label="spread evenly")
ax.plot(range(31, len(runs) + 1), runs["yield"][30:], "o", label="suggested")
ax.set(xlabel="run", ylabel="yield, %")
ax.legend()
figure.savefig(folder / "experiments.png", dpi=130)
