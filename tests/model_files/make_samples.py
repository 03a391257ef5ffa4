"""Write small model files in the current format, with the predictions that they must keep giving.

Run it for each new version of the format, and for each new sample. It overwrites no file.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, BayesianRBFRegressor
from credenet._evaluation.baselines import with_origin
from credenet._evaluation.rows import read_rows
from credenet._fitted.origin import Origin
from credenet._io.options import Conventions
from credenet._store.migrations import VERSION

SAMPLES = Path(__file__).parent / "samples"
QUERY = {
    "size": [0.3, None, 9.0],
    "colour": ["red", "blue", "mauve"],
    "day": ["2024-03-01", "2024-01-09", None],
}


def answers(model):
    """Everything that a model says about the query, as plain lists."""
    distribution = model.predict_distribution(QUERY)
    if hasattr(model, "classes_"):
        figures = {"proba": distribution.proba}
    else:
        figures = {"mean": distribution.mean, "std": distribution.std}
    figures |= {"interval": distribution.interval(0.8), "novelty": model.novelty(QUERY)}
    return {name: np.asarray(values).tolist() for name, values in figures.items()}


def recipes():
    rng = np.random.default_rng(0)
    size = rng.normal(size=60)
    X = pl.DataFrame(
        {
            "size": np.where(np.arange(60) % 10, size, np.nan),
            "colour": rng.choice(["red", "blue"], 60),
            "day": np.datetime64("2024-01-01") + rng.integers(90, size=60),
        }
    )
    y = np.exp(0.5 * size + 0.2 * rng.normal(size=60))
    small = {"hidden_layer_sizes": (2,), "effort": 0.1}

    def regressor(target, **arguments):
        return BayesianMLPRegressor(**small | arguments).fit(X, target).thin(4)

    def classifier(labels, **arguments):
        return BayesianMLPClassifier(**small | arguments).fit(X, labels).thin(4)

    levels = pl.DataFrame({"plant": np.arange(60) % 3, "lot": np.arange(60) % 6})
    sloped = y + 3 * size * (np.arange(60) % 3)

    def in_levels():
        return BayesianMLPRegressor(**small).fit(X, sloped, groups=levels).thin(4)

    noises = ("varying", "student", "mixture", "positive")
    return {noise: partial(regressor, y, noise=noise) for noise in noises} | {
        "count": partial(regressor, rng.poisson(3 * y), noise="count"),
        "fixed_noise": partial(regressor, np.column_stack([y, -y]), noise_precision=4.0),
        "two_classes": partial(classifier, y > 1),
        "three_classes": partial(classifier, np.array(["s", "m", "l"])[np.digitize(y, [0.8, 1.2])]),
        "evidence": partial(regressor, y, method="evidence"),
        "evidence_classes": partial(classifier, y > 1, method="evidence"),
        "radial_basis": lambda: BayesianRBFRegressor(n_centers=5).fit(X, y),
        "groups": lambda: BayesianMLPRegressor(**small).fit(X, y, groups=np.arange(60) % 6).thin(4),
        "decades_and_a_warning": lambda: BayesianMLPRegressor(**small, method="evidence").fit(
            X.with_columns(size=10 ** (2 * size)), np.r_[1e3, y[1:]]
        ),
        "from_command": lambda: with_origin(
            model := regressor(y),
            *read_rows(model, X, y),
            Origin(Conventions(columns=(*X.columns, "y")), ("credenet", "fit"), None),
        ),
        "wide_design": lambda: (
            BayesianMLPRegressor(effort=0.1).fit(X[:20], np.sin(3 * size[:20])).thin(4)
        ),
        "evidence_three_classes": partial(
            classifier, np.digitize(y, [0.8, 1.2]), method="evidence"
        ),
        "skewed": partial(regressor, y, noise="skewed"),
        "censored_and_bounded": lambda: (
            BayesianMLPRegressor(**small, bounds=(0, 2), noise="student")
            .fit(X, y.clip(0.6, 2), censored=-1 * (y < 0.6), y_std=0.1)
            .thin(4)
        ),
        "exposure": lambda: (
            BayesianMLPRegressor(**small).fit(X, rng.poisson(9 * y), exposure=2 + y).thin(4)
        ),
        "zero_inflated": partial(
            regressor, rng.poisson(3 * y) * (size > -0.5), noise="zero_inflated"
        ),
        "trials": lambda: (
            BayesianMLPRegressor(**small).fit(X, rng.binomial(20, y / (1 + y)), trials=20).thin(4)
        ),
        "intervals_and_entry": lambda: (
            BayesianMLPRegressor(**small, noise="positive")
            .fit(X, y // 0.5 * 0.5, y_upper=y // 0.5 * 0.5 + 0.5, entry=0.25 * (y > 1))
            .thin(4)
        ),
        "ordered": partial(classifier, np.digitize(y, [0.8, 1.2]), order=[2, 1, 0]),
        "stack": lambda: BayesianMLPRegressor(effort=0.1, noise="varying").fit(X, y).thin(12),
        "correlated": partial(regressor, np.column_stack([y, y + size]), noise="constant"),
        "monotone": partial(regressor, y, monotonic_cst={"size": 1}),
        "lifetimes": lambda: (
            BayesianMLPRegressor(**small).fit(X, y.clip(max=1.3), censored=y > 1.3).thin(4)
        ),
        "levels": in_levels,
        "known_groups": lambda: in_levels().update(X[:9], sloped[:9], groups=levels[:9]),
        "moved": lambda: regressor(y).update(X[:30], y[:30] + 1 + size[:30]),
    }


if __name__ == "__main__":
    folder = SAMPLES / f"format-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, fit in recipes().items():
        if not (path := folder / f"{name}.credenet").exists():
            (model := fit()).save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
