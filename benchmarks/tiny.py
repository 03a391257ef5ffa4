"""From 15 to 100 rows of a smooth or peaked function, beside a Matérn Gaussian process."""

import numpy as np
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks.functions import FUNCTIONS
from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPRegressor

N_SEEDS, N_TEST_ROWS, NOISE = 5, 500, 0.01


def scores(function, n_columns, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((N_TEST_ROWS + n_rows, n_columns))
    y = function(X) / function(X[:N_TEST_ROWS]).std() + rng.normal(0, NOISE, len(X))
    (new, X), (truth, y) = np.split(X, [N_TEST_ROWS]), np.split(y, [N_TEST_ROWS])
    ours = BayesianMLPRegressor().fit(X, y).predict_distribution(new)
    kernel = ConstantKernel() * Matern(np.ones(n_columns), nu=2.5) + WhiteKernel(0.01, (1e-8, 10))
    peer = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=2, random_state=0
    )
    theirs = norm(*peer.fit(X, y).predict(new, return_std=True))
    return [
        *(-belief.logpdf(truth).mean() for belief in (ours, theirs)),
        *(np.sqrt(np.mean((mean - truth) ** 2)) for mean in (ours.mean, theirs.mean())),
    ]


def main():
    options, rows = parse_options(__doc__, has_folder=False), []
    for name, problem in FUNCTIONS.items():
        for n_rows in (15, 40, 100):
            means = np.mean([scores(*problem, n_rows, seed) for seed in range(N_SEEDS)], axis=0)
            rows.append(
                [
                    name,
                    str(n_rows),
                    *map("{:.2f}".format, means[:2]),
                    *map("{:.3f}".format, means[2:]),
                ]
            )
    header = ["Function", "Rows", "NLL", "The process's", "RMSE", "The process's"]
    publish("tiny", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
