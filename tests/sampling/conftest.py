from typing import NamedTuple

import numpy as np
import pytest

from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._inference.sampling.chain import Target
from credenet._members.sampling import Design, build_target, learn_encoding
from credenet._model.likelihoods import FixedGaussian
from credenet._model.scaling import plain_scaling
from credenet._problem.options import Options
from credenet._problem.problem import Problem

NOISE_STD = 0.5


class Conjugate(NamedTuple):
    """A linear model with fixed precisions, and its exact posterior."""

    target: Target
    mean: np.ndarray
    precision: np.ndarray

    def whiten(self, draws):
        """Map draws to where the exact posterior is standard normal."""
        return (draws - self.mean) @ np.linalg.cholesky(self.precision)


@pytest.fixture(scope="session")
def conjugate():
    def build(n_rows=60):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_rows, 4))
        X[:, 1] = 0.9 * X[:, 0] + 0.3 * X[:, 1]
        y = X @ [[1.0], [-0.5], [0.3], [0.0]] + 0.4 * rng.normal(size=(n_rows, 1))
        schema, ones = Schema.learn(X, None), np.ones(n_rows)
        likelihood = FixedGaussian(np.full((1, 1), NOISE_STD))
        problem = Problem(schema, Rows(X, y, ones), likelihood, plain_scaling(y, ones))
        options = Options(hidden_layer_sizes=(), prior_precision=3.0)
        encoding = learn_encoding(problem, options, n_ramps=0)
        target = build_target(problem, Design(encoding, ()), options)

        design = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), ones])
        precision = design.T @ design / NOISE_STD**2 + np.diag([3.0, 3.0, 3.0, 3.0, 0.01])
        standard = (y[:, 0] - y.mean()) / y.std()
        mean = np.linalg.solve(precision, design.T @ standard / NOISE_STD**2)
        return Conjugate(target, mean, precision)

    return build
