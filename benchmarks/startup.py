"""What compiling adds to the first fit in a process: the same short fit to concrete, twice."""

import importlib
import time

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import load_split
from credenet import BayesianMLPRegressor


def main():
    options, seconds = parse_options(__doc__), []
    X, y, *_ = load_split(options.folder, "concrete", 0)
    importlib.import_module("credenet._auto.fit")  # No fit is timed on its imports.
    for _ in range(2):
        start = time.process_time()
        BayesianMLPRegressor(effort=0.1).fit(X, y)
        seconds.append(f"{time.process_time() - start:.1f}")
    header = ["First fit, CPU seconds", "The same again"]
    publish("startup", markdown_table(header, [seconds]), options.write_docs)


if __name__ == "__main__":
    main()
