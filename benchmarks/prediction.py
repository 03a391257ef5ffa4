"""The time to predict a long table, beside boosted trees."""

import time

from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from benchmarks.markdown import markdown_table, parse_options, publish
from credenet import BayesianMLPRegressor

N_TRAINING_ROWS, N_ROWS, N_REPEATS = 20_000, 250_000, 2


def seconds_for_a_million(predict, X) -> float:
    start = time.process_time()
    predict(X)
    return (time.process_time() - start) * 1e6 / len(X)


def main() -> None:
    options = parse_options(__doc__, has_folder=False)
    X, y = make_friedman1(N_TRAINING_ROWS, n_features=20, noise=1.0, random_state=0)
    new, _ = make_friedman1(N_ROWS, n_features=20, random_state=1)
    with threadpool_limits(1):
        model = BayesianMLPRegressor(method="minibatch", n_jobs=1).fit(X, y)
        trees = HistGradientBoostingRegressor(early_stopping=False).fit(X, y)
        jobs = {
            f"Boosting's means, {trees.n_iter_} trees": trees.predict,
            "Means": model.predict,
            "90% intervals": lambda X: model.predict_distribution(X).interval(),
        }
        # They take turns, so that a busy spell falls on all alike.
        runs = [
            [seconds_for_a_million(job, new) for job in jobs.values()] for _ in range(N_REPEATS)
        ]
    seconds = [min(each) for each in zip(*runs, strict=True)]
    rows = [
        [name, f"{own:.1f}", f"{own / seconds[0]:.1f}"]
        for name, own in zip(jobs, seconds, strict=True)
    ]
    header = ["Prediction", "CPU seconds for a million rows", "Times boosting's"]
    publish("prediction", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
