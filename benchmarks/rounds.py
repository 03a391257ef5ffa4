"""The longest chain of dependent work in a default fit, which no number of cores can shorten."""

import time
from unittest.mock import patch

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import TABLES, load_split
from credenet import BayesianMLPClassifier, BayesianMLPRegressor
from credenet._inference import parallel


def longest_share(model, X, y):
    """Each round of tasks takes as long as its slowest, and the rest of the fit is serial."""
    rounds, run = [], parallel._run

    def timed(task, index, *arguments):
        rounds.extend([[]] * (index == 0))
        start, result = time.process_time(), run(task, index, *arguments)
        rounds[-1].append(time.process_time() - start)
        return result

    with patch.object(parallel, "_run", timed):
        start = time.process_time()
        model.fit(X, y)
        total = time.process_time() - start
    return 1 - sum(sum(tasks) - max(tasks) for tasks in rounds) / total


def main():
    options, rows = parse_options(__doc__), []
    for name in ("concrete", "german_credit", "phoneme"):
        estimator = BayesianMLPRegressor if TABLES[name].regression else BayesianMLPClassifier
        X, y, *_ = load_split(options.folder, name, 0)
        rows.append([name, f"{longest_share(estimator(n_jobs=1), X, y):.0%}"])
    publish("rounds", markdown_table(["Table", "Share of the work"], rows), options.write_docs)


if __name__ == "__main__":
    main()
