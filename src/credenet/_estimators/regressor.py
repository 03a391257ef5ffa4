"""Regression: the part that all regressors share, and the multilayer perceptron."""

from dataclasses import replace
from typing import Any

from sklearn.base import RegressorMixin

from credenet._arrays import FloatArray
from credenet._auto.options import Options
from credenet._data.rows import Rows
from credenet._data.targets import Targets, read_numbers
from credenet._estimators.arguments import network_options, one_of, positive_or_none
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._fitted.model import FittedModel
from credenet._model.likelihoods import NOISE_MODELS


class BayesianRegressor(RegressorMixin, BayesianEstimator):
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive mean, and with ``return_std`` its standard deviation, noise included."""
        distribution = fitted_model(self).numbers(self._read(X))
        return (distribution.mean, distribution.std) if return_std else distribution.mean

    def predict_distribution(self, X: Any) -> RegressionDistribution:
        """Each row's whole predictive distribution. Its parts are computed when asked for."""
        return fitted_model(self).numbers(self._read(X, to_keep=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_targets(
        self, table: FloatArray, y: Any, weights: FloatArray, **measurement: Any
    ) -> tuple[Targets, Rows[FloatArray]]:
        targets, values = read_numbers(y, len(weights))
        return targets, Rows(table, values, weights)

    def _adopt(self, fitted: FittedModel) -> None:
        super()._adopt(fitted)
        self.noise_ = fitted.noise


class BayesianMLPRegressor(BayesianRegressor):
    """A Bayesian multilayer perceptron that predicts numbers, with error bars.

    Parameters
    ----------
    method : {"auto", "hmc", "evidence", "minibatch"}
        Hamiltonian Monte Carlo, MacKay's Gaussian approximation, or Langevin dynamics on batches
        of rows. "auto" takes the first, or the last for a long table.
    hidden_layer_sizes : "auto" or tuple of int
        ``()`` gives a model that is linear in the columns.
    activation : {"auto", "tanh", "silu", "relu", "logistic"}
    noise : {"auto", "constant", "varying", "student", "mixture", "positive", "count"}
        "auto" chooses among the continuous models from the training rows.
    ard : bool
        Whether each column gets a prior scale of its own.
    prior_precision, noise_precision : float, optional
        One over the variance of the weights and of the noise, for standardised data. None
        infers it.
    effort : float
        Scales the computation: 0.1 for a first look, 10 for a final fit.
    n_jobs : int, optional
        How many cores to use, or -1 for all. The result does not depend on it.
    random_state : int, NumPy generator or None
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    relevance_ : dict
        Each column's share of the effect on the predictions. ``feature_importances_`` holds the
        same as an array.
    diagnostics_ : object
        Whether the fit can be trusted (``ok``, ``warnings``), and the sampler's figures.
    method_, noise_ : str
        What was used.
    log_evidence_, effective_parameters_ : float
        Only with ``method="evidence"``.
    """

    _file_tag = "mlp_regressor"

    def __init__(
        self,
        *,
        method: str = "auto",
        hidden_layer_sizes: str | tuple[int, ...] = "auto",
        activation: str = "auto",
        noise: str = "auto",
        ard: bool = True,
        prior_precision: float | None = None,
        noise_precision: float | None = None,
        effort: float = 1.0,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.noise = noise
        self.ard = ard
        self.prior_precision = prior_precision
        self.noise_precision = noise_precision
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _options(self) -> Options:
        return replace(
            network_options(self),
            noise=one_of("noise", self.noise, ("auto", *NOISE_MODELS)),
            noise_precision=positive_or_none("noise_precision", self.noise_precision),
        )

    def _read_targets(
        self, table: FloatArray, y: Any, weights: FloatArray, **measurement: Any
    ) -> tuple[Targets, Rows[FloatArray]]:
        targets, rows = super()._read_targets(table, y, weights, **measurement)
        if self.noise in NOISE_MODELS:
            # An impossible value is refused now, while the rows still have the user's numbering.
            NOISE_MODELS[self.noise](rows.y, weights)
        return targets, rows
