"""Scores on new specimens, subjects and days, beside a linear mixed model and GPBoost."""

import gpboost
import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.model_selection import GroupKFold
from statsmodels.regression.mixed_linear_model import MixedLM

from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPClassifier, BayesianMLPRegressor, evaluate


def ours(is_told=True, **arguments):
    def predict(X, y, groups, new):
        model = BayesianMLPRegressor(**arguments).fit(X, y, groups=groups if is_told else None)
        belief = model.predict_distribution(new)
        return belief.mean, belief

    return predict


def mixed_model(X, y, groups, new):
    X, new = (np.c_[np.ones(len(rows)), rows] for rows in (X, new))
    fit = MixedLM(y.to_numpy(), X, groups).fit()
    doubt = np.einsum("ri,ij,rj->r", new, fit.cov_params()[:-1, :-1], new)
    mean = new @ fit.fe_params
    return mean, norm(mean, np.sqrt(fit.scale + fit.cov_re[0, 0] + doubt))


def boosted(X, y, groups, new):
    settings = {"learning_rate": 0.05, "max_depth": 3, "min_data_in_leaf": 5, "verbose": -1}
    effects = gpboost.GPModel(group_data=groups)
    booster = gpboost.train(settings, gpboost.Dataset(X, y), gp_model=effects, num_boost_round=100)
    found = booster.predict(new, group_data_pred=-1 - np.arange(len(new)), predict_var=True)
    return found["response_mean"], norm(found["response_mean"], np.sqrt(found["response_var"]))


def cells(predict, splits):
    scores = []
    for X, y, groups, new, truth in splits:
        mean, belief = predict(X, y, groups, new)
        covers = abs(belief.cdf(truth) - 0.5) <= 0.45
        scores.append([-belief.logpdf(truth), (mean - truth) ** 2, covers])
    nll, squares, coverage = np.hstack(scores).mean(axis=1)
    return [f"{nll:.2f}", f"{squares**0.5:,.2f}", f"{coverage:.0%}"]


def main():
    options, rows = parse_options(__doc__), []

    def read(name, target, **settings):
        X = pd.read_csv(options.folder / "structured" / f"{name}.csv", **settings)
        return X, X.pop(target)

    peers = {"linear mixed model": mixed_model, "GPBoost": boosted}
    X, y = read("triplicates", "y")
    splits = [(X, y, X.groupby(list(X)).ngroup().to_numpy(), *read("triplicates_new", "y"))]
    for method in ("hmc", "evidence"):
        own = evaluate(BayesianMLPRegressor(method=method), X, y, cv=5).to_dict()["scores"]
        label = f"credenet, {method}, not told (expects RMSE {own['y']['model']['rmse']:.2f})"
        rows.append(["triplicates", label, *cells(ours(False, method=method), splits)])
    rows += [["triplicates", name, *cells(peer, splits)] for name, peer in peers.items()]

    for table, target, key in (("theoph", "conc", "Subject"), ("chick_weight", "weight", "Chick")):
        X, y = read(table, target)
        groups = X.pop(key).to_numpy()
        folds = GroupKFold(5, shuffle=True, random_state=0).split(X, y, groups)
        splits = [(X.iloc[a], y.iloc[a], groups[a], X.iloc[b], y.iloc[b]) for a, b in folds]
        models = {"credenet": ours(), "credenet, not told": ours(False), **peers}
        rows += [[table, name, *cells(model, splits)] for name, model in models.items()]

    past, future = (
        read(f"bike_days_{part}", "n", parse_dates=["Date"]) for part in ("past", "next")
    )
    rows.append(["bike days", "credenet, not told", *cells(ours(), [(*past, None, *future)])])

    X, y = read("colon", "status")
    groups = X.pop("id")
    [scores] = (
        evaluate(BayesianMLPClassifier(), X, y, cv=5, groups=groups).to_dict()["scores"].values()
    )
    for name, label in ("model", "credenet"), ("linear", "credenet, linear"):
        slope = scores[name]["calibration_slope"]
        rows.append(
            [
                "colon",
                f"{label} (calibration slope {slope:.2f})",
                f"{scores[name]['nll']:.3f}",
                "",
                "",
            ]
        )
    header = ["Table", "Model", "NLL", "RMSE", "Coverage"]
    publish("related", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
