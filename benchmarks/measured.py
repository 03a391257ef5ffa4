"""Censored and ordered targets, cross-validated beside the classical models."""

import lifelines
import numpy as np
import pandas as pd
from lifelines.utils import concordance_index
from sklearn.model_selection import KFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv
from statsmodels.miscmodels.ordinal_model import OrderedModel

from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPClassifier, BayesianMLPRegressor

FOLDS = KFold(5, shuffle=True, random_state=0)
FIVE_YEARS = 1826


def survival(table):
    table = table.drop(columns="pid")
    X, days, seen = table.drop(columns=["rfstime", "status"]), table["rfstime"], table["status"]
    families = (
        lifelines.LogNormalAFTFitter,
        lifelines.WeibullAFTFitter,
        lifelines.LogLogisticAFTFitter,
    )
    (nll, risk, forest), theirs = np.zeros((3, len(X))), np.zeros(len(families))
    for train, test in FOLDS.split(X):
        model = BayesianMLPRegressor().fit(X.iloc[train], days[train], censored=1 - seen[train])
        belief, at = model.predict_distribution(X.iloc[test]), days[test]
        nll[test] = -np.where(seen[test], belief.logpdf(at), np.log(belief.survival(at)))
        risk[test] = belief.cdf(FIVE_YEARS)
        for index, family in enumerate(families):
            fit = family().fit(table.iloc[train], "rfstime", "status")
            theirs[index] -= fit.score(table.iloc[test]) * len(test) / len(X)
        trees = RandomSurvivalForest(300, min_samples_leaf=15, random_state=0)
        trees.fit(X.iloc[train], Surv.from_arrays(seen[train], days[train]))
        forest[test] = trees.predict(X.iloc[test])
    observed = 1 - lifelines.KaplanMeierFitter().fit(days, seen).predict(FIVE_YEARS)
    ours, peer = (concordance_index(days, -one, seen) for one in (risk, forest))
    return [
        [
            "gbsg",
            "Censored NLL",
            f"{nll.mean():.3f}",
            f"{theirs.min():.3f}, lifelines' best AFT model",
        ],
        ["gbsg", "Concordance", f"{ours:.3f}", f"{peer:.3f}, random survival forest"],
        ["gbsg", "Mean five-year risk", f"{risk.mean():.1%}", f"{observed:.1%}, Kaplan-Meier"],
    ]


def opinions(X):
    order, y = ["Too Little", "About Right", "Too Much"], X.pop("poverty").to_numpy(str)
    ranks, dummies = (
        np.array([order.index(one) for one in y]),
        pd.get_dummies(X, drop_first=True, dtype=float),
    )
    ours, theirs = np.zeros((2, len(y)))
    for train, test in FOLDS.split(X):
        model = BayesianMLPClassifier(order=order).fit(X.iloc[train], y[train])
        ours[test] = model.predict_proba(X.iloc[test])[y[test, None] == model.classes_]
        fit = OrderedModel(ranks[train], dummies.iloc[train], distr="logit").fit(
            method="bfgs", disp=False
        )
        theirs[test] = fit.predict(dummies.iloc[test]).to_numpy()[np.arange(len(test)), ranks[test]]
    ours, theirs = -np.log([ours, theirs]).mean(axis=1)
    return [["poverty_opinion", "NLL", f"{ours:.3f}", f"{theirs:.3f}, ordered logit"]]


def detection(X):
    cells = X.pop("ppm")
    is_under, y = cells.str.startswith("<").to_numpy(bool), cells.str.lstrip("<").astype(float)
    chances = np.zeros(len(y))
    for train, test in FOLDS.split(X):
        model = BayesianMLPRegressor().fit(X.iloc[train], y[train], censored=-1 * is_under[train])
        chances[test] = model.predict_distribution(X.iloc[test]).cdf(y[is_under].max())
    measure = "Mean chance of being under the limit"
    return [
        ["detection_limit", measure, f"{chances.mean():.1%}", f"{is_under.mean():.1%}, observed"]
    ]


def main():
    options, rows = parse_options(__doc__), []
    for name, measure in (
        ("gbsg", survival),
        ("poverty_opinion", opinions),
        ("detection_limit", detection),
    ):
        rows += measure(pd.read_csv(options.folder / "structured" / f"{name}.csv"))
    publish(
        "measured",
        markdown_table(["Table", "Measure", "credenet", "Beside"], rows),
        options.write_docs,
    )


if __name__ == "__main__":
    main()
