"""Fits that are told which way some columns push, beside free ones and monotone boosting."""

import warnings

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import TABLES, read_xy
from credenet import BayesianMLPRegressor

N_TABLES, EFFORT = 5, 0.3
HEADER = ["Table", "Model", "RMSE", "NLL", "Coverage", "Rows that turn back"]


def planted(rng, n_rows):
    """Rises in the first column, by how much depending on the third, and falls in the second."""
    X = rng.uniform(-1, 1, (n_rows + 500, 6))
    y = np.tanh(3 * X[:, 0]) * (2 + np.sin(2 * X[:, 2])) - np.exp(X[:, 1]) + X[:, 3] ** 2
    return X, y + (X[:, 4] > 0.3) + 0.4 * rng.normal(size=len(X)), [1, -1, 0, 0, 1, 0]


def turns_back(model, X, directions):
    """The share of rows whose prediction goes the wrong way somewhere along a column's range."""
    is_wrong = np.zeros(len(rows := X[:100]), bool)
    for column in np.flatnonzero(directions):
        grid = np.repeat(rows[:, None], 20, axis=1)
        grid[..., column] = np.linspace(X[:, column].min(), X[:, column].max(), 20)
        curves = model.predict(grid.reshape(-1, X.shape[1])).reshape(len(rows), -1)
        is_wrong |= np.any(directions[column] * np.diff(curves) < -1e-4, axis=1)
    return is_wrong.mean()


def scores(model, X, y, directions, n_rows):
    model.fit(X[:n_rows], y[:n_rows])
    X, y, nll, coverage = X[n_rows:], y[n_rows:], np.nan, np.nan
    if isinstance(model, BayesianMLPRegressor):
        distribution = model.predict_distribution(X)
        low, high = distribution.interval(0.9)
        nll, coverage = -distribution.logpdf(y).mean(), np.mean((low <= y) & (y <= high))
    rmse = np.sqrt(np.mean((model.predict(X) - y) ** 2))
    return rmse, nll, coverage, turns_back(model, X, directions)


def main():
    options, rows = parse_options(__doc__), []
    warnings.simplefilter("ignore")
    mixes, strength = read_xy(options.folder / TABLES["concrete"].path)

    def concrete(rng, n_rows):
        order, known = rng.permutation(len(mixes)), {"cement": 1, "water": -1, "age_days": 1}
        return mixes.to_numpy()[order], strength.to_numpy()[order], [known.get(c, 0) for c in mixes]

    for make, n_rows in (planted, 40), (planted, 300), (concrete, 50), (concrete, 500):
        results = {}
        for seed in range(N_TABLES):
            X, y, directions = make(np.random.default_rng(seed), n_rows)
            models = {
                "credenet, monotone": BayesianMLPRegressor(monotonic_cst=directions, effort=EFFORT),
                "credenet, free": BayesianMLPRegressor(effort=EFFORT),
                "Monotone boosting": HistGradientBoostingRegressor(
                    monotonic_cst=directions, min_samples_leaf=5
                ),
            }
            for name, model in models.items():
                results.setdefault(name, []).append(scores(model, X, y, directions, n_rows))
        for name, each in results.items():
            means = zip(np.mean(each, axis=0), (".2f", ".2f", ".0%", ".0%"), strict=True)
            cells = ["" if np.isnan(mean) else format(mean, form) for mean, form in means]
            rows.append([f"{make.__name__}, {n_rows} rows", name, *cells])
    publish("monotone", markdown_table(HEADER, rows), options.write_docs)


if __name__ == "__main__":
    main()
