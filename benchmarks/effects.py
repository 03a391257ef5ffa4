"""Average effects planted under confounding, beside the plain average and least squares."""

import warnings

import numpy as np
from scipy import special, stats

from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetWarning, average_effect

N_TABLES, N_ROWS, N_COLUMNS, EFFECT, EFFORT = 40, 250, 8, 0.4, 0.1
KINDS = {
    "Linear, two values": {},
    "Linear, a dose": {"is_binary": False},
    "Curved, two values": {"is_linear": False},
    "Curved, a dose": {"is_binary": False, "is_linear": False},
    "Linear, 25 groups, treated whole": {"group_size": 10},
    "Two classes, logistic": {"has_classes": True},
}


def planted(rng, is_binary=True, is_linear=True, group_size=1, has_classes=False):
    """A table whose first column is the treatment, its target, its groups and the true effect."""
    groups = np.arange(N_ROWS) // group_size
    X = rng.normal(size=(N_ROWS, N_COLUMNS))
    if is_linear:
        leaning = 0.7 * X[:, :5].sum(axis=1)
        outcome, effects = -X[:, :5] @ [1.0, 0.6, 0.4, 0.3, 0.2], EFFECT
    else:
        leaning = X[:, 0] + 1.5 * (abs(X[:, 1]) - 0.8) + 0.5 * X[:, 2] * X[:, 3]
        outcome = -np.sin(1.5 * X[:, 0]) - 0.5 * X[:, 1] ** 2 - 0.4 * X[:, 2] * X[:, 3]
        effects = EFFECT + 0.2 * X[:, 4]
    if is_binary:
        leaning = (np.bincount(groups, leaning) / np.sqrt(group_size))[groups]
        dose = leaning > rng.logistic(size=N_ROWS)[groups]
    else:
        dose = 0.5 * (leaning + rng.normal(size=N_ROWS))
    if has_classes:
        truth = np.mean(special.expit(outcome + 1) - special.expit(outcome))
        return np.c_[dose, X], outcome + dose > rng.logistic(size=N_ROWS), None, truth
    y = outcome + effects * dose + rng.normal(0, 0.7, N_ROWS)
    if group_size == 1:
        return np.c_[dose, X], y, None, EFFECT
    return np.c_[dose, X], y + rng.normal(0, 0.3, N_ROWS)[groups], groups, EFFECT


def least_squares(X, y):
    design = np.c_[X, np.ones(len(y))]
    coefficients, squares = np.linalg.lstsq(design, y.astype(float))[:2]
    freedom = len(y) - design.shape[1]
    error = np.sqrt(squares[0] / freedom * np.linalg.inv(design.T @ design)[0, 0])
    return coefficients[0], *stats.t.interval(0.9, freedom, coefficients[0], error)


def plain_average(model, X):
    """The posterior of the model's own contrast, with no correction."""
    ends = [0, 1] if len(set(X[:, 0])) == 2 else [X[:, 0] - 0.5, X[:, 0] + 0.5]
    both = np.concatenate([np.c_[end + np.zeros(len(X)), X[:, 1:]] for end in ends])
    belief = model.predict_distribution(both)
    if hasattr(model, "classes_"):
        draws = belief.sample(200, joint=True, random_state=0)[..., 1]
    else:
        draws = belief.sample(200, joint=True, noise=False, random_state=0)
    effects = np.mean(draws[:, len(X) :] - draws[:, : len(X)], axis=1)
    return effects.mean(), *np.quantile(effects, [0.05, 0.95])


def estimates(X, y, groups, truth):
    """Each method's estimate and the ends of its interval, as multiples of the truth."""
    estimator = BayesianMLPClassifier if y.dtype == bool else BayesianMLPRegressor
    model = estimator(effort=EFFORT, n_jobs=1).fit(X, y, groups=groups)
    effect = average_effect(model, X, y, 0, groups=groups)
    found = [(effect.estimate, *effect.interval(0.9)), plain_average(model, X), least_squares(X, y)]
    return np.divide(found, truth)


def summary(name, found):
    middle, lower, upper = np.moveaxis(found, -1, 0)
    errors, widths = middle.std(axis=0) / np.sqrt(len(found)), np.mean(upper - lower, axis=0)
    coverage = np.mean((lower < 1) & (upper > 1), axis=0)
    bias = [f"{mean - 1:+.0%}" for mean in middle.mean(axis=0)]
    bias[0] += f" ± {errors[0]:.0%}"
    pairs = (f"{own}; {share:.0%}" for own, share in zip(bias, coverage, strict=True))
    return [name, *pairs, f"{widths[0] / widths[2]:.2f}"]


def main():
    options, found = parse_options(__doc__, has_folder=False), {}
    warnings.simplefilter("ignore", CredenetWarning)
    for kind, (name, settings) in enumerate(KINDS.items()):
        tables = (planted(np.random.default_rng((kind, n)), **settings) for n in range(N_TABLES))
        found[name] = np.array([estimates(*table) for table in tables])
    found["All"] = np.concatenate(list(found.values()))
    header = ["Tables", "`average_effect`", "Plain average", "Least squares", "Width"]
    rows = [summary(*pair) for pair in found.items()]
    publish("effects", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
