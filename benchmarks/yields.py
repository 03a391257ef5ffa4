"""The share of parts within two limits, when their errors are correlated and an input scatters."""

import warnings

import numpy as np
from scipy import stats

from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPRegressor, CredenetWarning

N_TABLES, N_ROWS, N_SETTINGS, N_PARTS, X_STD, EFFORT = 10, 300, 20, 4000, 0.3, 0.1
NOISES = {
    "bell": stats.norm(0, 0.3),
    "heavy": stats.t(4, 0, 0.2),
    "skewed": stats.gamma(2, -0.4, 0.2),
}
KINDS = {
    "Correlation -0.9": (-0.9, "bell", ""),
    "Correlation 0": (0.0, "bell", ""),
    "Correlation 0.7, heavy tails": (0.7, "heavy", ""),
    "Correlation -0.9, skewed": (-0.9, "skewed", ""),
    "Correlation -0.9, 30% unmeasured": (-0.9, "bell", "unmeasured"),
    "Correlation -0.9, 30% censored": (-0.9, "bell", "censored"),
}


def means(X):
    return np.stack([np.sin(X[..., 0]) + X[..., 1] / 2, X[..., 0] ** 2 / 3 - X[..., 1]], axis=-1)


def make(X, correlation, noise, rng):
    scores = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], X.shape[:-1])
    return means(X) + NOISES[noise].ppf(stats.norm.cdf(scores))


def scores(correlation, noise, hidden, rng):
    X, settings = rng.uniform(-2, 2, (N_ROWS, 3)), rng.uniform(-1.2, 1.2, (N_SETTINGS, 3))
    y, censored = make(X, correlation, noise, rng), None
    if hidden == "unmeasured":
        y[rng.random(y.shape) < 0.3] = np.nan
    if hidden == "censored":
        floor = np.quantile(y, 0.3, axis=0)
        y, censored = np.maximum(y, floor), -1.0 * (y < floor)
    model = BayesianMLPRegressor(effort=EFFORT, n_jobs=1).fit(X, y, censored=censored)

    repeated, limits = np.tile(settings, (N_PARTS, 1, 1)), means(settings) + 0.15
    parts = make(repeated, correlation, noise, rng)
    scattered = make(
        repeated + rng.normal(0, [X_STD, 0, 0], repeated.shape), correlation, noise, rng
    )
    truth, scattered_truth = (
        (own <= limits).all(axis=2).mean(axis=0) for own in (parts, scattered)
    )
    belief = model.predict_distribution(settings)
    lower, upper = np.quantile(belief.sample(500, random_state=0).sum(axis=2), [0.05, 0.95], axis=0)
    with_scatter = model.predict_distribution(settings, x_std={0: X_STD})
    return [
        model.noise_correlation_[0, 1],
        truth.mean(),
        belief.probability(upper=limits).mean(),
        belief.cdf(limits).prod(axis=1).mean(),
        scattered_truth.mean(),
        with_scatter.probability(upper=limits).mean(),
        np.mean((lower < parts.sum(axis=2)) & (parts.sum(axis=2) < upper)),
    ]


def main():
    options, rows = parse_options(__doc__, has_folder=False), []
    warnings.simplefilter("ignore", CredenetWarning)
    for kind, (name, settings) in enumerate(KINDS.items()):
        found = [scores(*settings, np.random.default_rng((kind, n))) for n in range(N_TABLES)]
        *figures, coverage = np.mean(found, axis=0)
        rows.append([name, *map("{:.2f}".format, figures), f"{coverage:.0%}"])
    header = ["Tables", "Learned", "True yield", "`probability`", "If independent"]
    header += ["True, with scatter", "With `x_std`", "Coverage of the sum"]
    publish("yields", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
