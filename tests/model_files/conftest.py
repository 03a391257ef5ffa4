import numpy as np
import polars as pl
import pytest

from credenet import BayesianMLPRegressor
from credenet._estimators.base import fit_quietly


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(1)
    X = pl.DataFrame(
        {
            "id": [f"patient-{number}" for number in range(120)],
            "dose": rng.normal(size=120),
            "weight": rng.normal(70, 10, size=120),
            "site": rng.choice(["north", "south"], 120),
        }
    )
    return X, np.sin(X["dose"].to_numpy()) + 0.1 * rng.normal(size=120)


@pytest.fixture(scope="session")
def model(table):
    estimator = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=(2,), effort=0.1)
    return fit_quietly(estimator, *table)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.credenet")
    return tmp_path / "model.credenet"
