"""scikit-learn's Gaussian process, trees, multilayer perceptron and logistic regression."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

from benchmarks.models.preparation import Predictor, Standardised, encoder, hold_out
from benchmarks.records import Job
from benchmarks.scoring import Floats, Gaussians
from benchmarks.tables import TABLES


def train_gp(X: Floats, y: Floats) -> Predictor:
    kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, random_state=0).fit(X, y)
    return lambda X: Gaussians.single(*model.predict(X, return_std=True))


def with_constant_noise(regressor: Any, X: Floats, y: Floats) -> Predictor:
    """Give a regressor that has no error bar the size of its errors on held-out rows."""
    X_fit, X_held, y_fit, y_held = hold_out(X, y)
    noise = root_mean_squared_error(y_held, regressor.fit(X_fit, y_fit).predict(X_held))
    regressor.fit(X, y)
    return lambda X: Gaussians.single(regressor.predict(X), noise)


REGRESSORS = {
    "mlp": MLPRegressor(random_state=0),
    "extra-trees": ExtraTreesRegressor(200, max_features=0.6, random_state=0),
    "hist-boosting": HistGradientBoostingRegressor(
        max_iter=1000, early_stopping=True, random_state=0
    ),
}


def build(job: Job) -> Any:
    if job.model == "gp":
        return Standardised(train_gp)
    if job.model == "logistic":
        return make_pipeline(encoder(), LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000))
    if TABLES[job.table].regression:
        return Standardised(partial(with_constant_noise, REGRESSORS[job.model]))
    if job.model == "hist-boosting":
        settings = {"max_iter": 1000, "early_stopping": True, "random_state": 0}
        return make_pipeline(encoder(), HistGradientBoostingClassifier(**settings))
    return make_pipeline(encoder(), MLPClassifier(random_state=0))
