"""Score both engines on the classic problems, beside the published results."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import make_friedman1

from benchmarks.markdown import markdown_table, publish
from benchmarks.tables import read_xy
from credenet import BayesianMLPClassifier, BayesianMLPRegressor
from credenet.datasets import make_robot_arm

ENGINES = ("evidence", "hmc")
TRAINING_SEEDS = range(5)
TEST_SEED = 1000
TEST_ROWS = 10_000


class Outcome(NamedTuple):
    """A score, with the relevance of the inputs where some of them are useless."""

    score: float
    relevance: str = ""


def _outcome(scores: list[float], models: list[Any], n_useless: int) -> Outcome:
    """Average over training sets; the last ``n_useless`` inputs ought to rank last."""
    if not n_useless:
        return Outcome(float(np.mean(scores)))
    shares = np.array([model.feature_importances_ for model in models])
    last = shares[:, -n_useless:].max(axis=1) < shares[:, :-n_useless].min(axis=1)
    note = f"{last.sum()} of {len(last)} fits"
    return Outcome(float(np.mean(scores)), note)


def robot_arm(engine: str, folder: Path, n_inputs: int) -> Outcome:
    """Measure the summed squared error per 200 test cases; the noise alone gives 1."""
    problem = partial(make_robot_arm, n_inputs=n_inputs, noise=0.05)
    X_test, y_test = problem(TEST_ROWS, random_state=TEST_SEED)
    models = [
        BayesianMLPRegressor(method=engine).fit(*problem(200, random_state=seed))
        for seed in TRAINING_SEEDS
    ]
    scores = [200 * np.sum((model.predict(X_test) - y_test) ** 2) / TEST_ROWS for model in models]
    return _outcome(scores, models, n_useless=2 if n_inputs == 6 else 0)


def friedman(engine: str, folder: Path) -> Outcome:
    """Measure the mean squared error against the noise-free function."""
    X_test, truth = make_friedman1(TEST_ROWS, noise=0.0, random_state=TEST_SEED)
    models = [
        BayesianMLPRegressor(method=engine).fit(*make_friedman1(240, noise=1.0, random_state=seed))
        for seed in TRAINING_SEEDS
    ]
    scores = [np.mean((model.predict(X_test) - truth) ** 2) for model in models]
    return _outcome(scores, models, n_useless=5)


def ripley(engine: str, folder: Path, name: str) -> Outcome:
    """Measure the percentage of errors on Ripley's own test set."""
    X, y = read_xy(folder / "classic" / f"{name}_train.csv")
    X_test, y_test = read_xy(folder / "classic" / f"{name}_test.csv")
    model = BayesianMLPClassifier(method=engine).fit(X, y)
    return Outcome(100 * float(np.mean(model.predict(X_test) != y_test.to_numpy())))


class Problem(NamedTuple):
    """How to score an engine, and what others published."""

    measure: Callable[[str, Path], Outcome]
    published: str


PROBLEMS = {
    "robot-arm": Problem(partial(robot_arm, n_inputs=2), "1.146 evidence, 1.094 HMC"),
    "robot-arm-6": Problem(partial(robot_arm, n_inputs=6), "1.098 HMC"),
    "friedman": Problem(friedman, "0.27"),
    "synth": Problem(partial(ripley, name="synth"), "9.3"),
    "pima": Problem(partial(ripley, name="pima"), "19.6"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.classic", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    if not (options.folder / "classic").is_dir():
        parser.error(f"{options.folder} has no folder named classic")

    rows = []
    for name in options.problems:
        measure, published = PROBLEMS[name]
        for engine in options.engines:
            score, relevance = measure(engine, options.folder)
            rows.append([name, engine, f"{score:#.4g}", published, relevance])
    header = ["Problem", "Engine", "Score", "Published", "Useless inputs rank last in"]
    publish("classic", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
