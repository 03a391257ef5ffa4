"""Write small model files in the current format, with the predictions that they must keep giving.

Run it once for each new version of the format. The files of earlier versions stay as they are.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, BayesianRBFRegressor
from credenet._evaluation.baselines import with_origin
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


def fit_models():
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

    noises = ("varying", "student", "mixture", "positive")
    models = {noise: regressor(y, noise=noise) for noise in noises}
    models["count"] = regressor(rng.poisson(3 * y), noise="count")
    models["fixed_noise"] = regressor(np.column_stack([y, -y]), noise_precision=4.0)
    models["two_classes"] = classifier(y > 1)
    models["three_classes"] = classifier(np.array(["s", "m", "l"])[np.digitize(y, [0.8, 1.2])])
    models["evidence"] = regressor(y, method="evidence")
    models["evidence_classes"] = classifier(y > 1, method="evidence")
    models["radial_basis"] = BayesianRBFRegressor(n_centers=5).fit(X, y)
    models["from_command"] = with_origin(
        models["varying"], X, y, None, Conventions(columns=(*X.columns, "y")), ("credenet", "fit")
    )
    return models


if __name__ == "__main__":
    folder = SAMPLES / f"format-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in fit_models().items():
        model.save(folder / f"{name}.credenet")
        (folder / f"{name}.json").write_text(json.dumps(answers(model)) + "\n")
