"""TabArena's tables on its first split, beside the errors that it publishes."""

import json
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import read_xy
from credenet import BayesianMLPClassifier, BayesianMLPRegressor

PEERS = {
    "CatBoost, tuned": "CAT (tuned + ensemble)",
    "RealMLP, tuned": "REALMLP_GPU (tuned + ensemble)",
    "TabPFN-3": "TA-TABPFN-3 (default)",
}
FULL_OF_COPIES = "maternal_health_risk"


def error(model, X, y):
    """TabArena's: RMSE, 1 - AUC for two classes, and log loss for more."""
    if not hasattr(model, "classes_"):
        return root_mean_squared_error(y, model.predict(X))
    proba = model.predict_proba(X)
    if len(model.classes_) == 2:
        return 1 - roc_auc_score(y == model.classes_[1], proba[:, 1])
    return log_loss(y, proba, labels=model.classes_)


def main():
    options = parse_options(__doc__)
    folder = options.folder / "arena"
    published = pd.read_csv(folder / "published-errors.csv", index_col="table")
    rows, ratios = [], {}
    for name, about in sorted(json.loads((folder / "index.json").read_text()).items()):
        X, y = read_xy(folder / f"{name}.csv.gz")
        is_test = (pd.read_csv(folder / f"{name}.folds.csv.gz")["repeat0"] == 0).to_numpy()
        estimator = BayesianMLPRegressor if about["task"] == "regression" else BayesianMLPClassifier
        model = estimator().fit(X[~is_test], y[~is_test])
        keys = pd.util.hash_pandas_object(X, index=False)
        is_alone = is_test & ~keys.isin(keys[~is_test]).to_numpy()
        ours, alone = (error(model, X[chosen], y[chosen]) for chosen in (is_test, is_alone))
        errors = np.array([ours, *published.loc[name, list(PEERS.values())]])
        relative = errors / published.loc[name, "CAT (default)"]
        twins = 1 - is_alone.sum() / is_test.sum()
        without = f"{alone:.4g} ({twins:.0%} have one)" if twins >= 0.01 else ""
        rows.append([name, f"{ours:.4g}", without, *(f"{one:.2f}" for one in relative)])
        print(rows[-1], flush=True)
        ratios[name] = relative
    means = []
    for title, left_out in (
        (f"All {len(ratios)}", None),
        (f"Without {FULL_OF_COPIES}", FULL_OF_COPIES),
    ):
        kept = np.array([one for name, one in ratios.items() if name != left_out])
        means.append([title, *(f"{geometric_mean(column):.3f}" for column in kept.T)])
    rows += [[f"Geometric mean: {title.lower()}", "", "", *figures] for title, *figures in means]
    header = ["Table", "Error", "On rows with no twin", "credenet", *PEERS]
    publish("arena", markdown_table(header, rows), options.write_docs)
    publish("headline-arena", markdown_table(["Tables", *header[3:]], means), options.write_docs)


if __name__ == "__main__":
    main()
