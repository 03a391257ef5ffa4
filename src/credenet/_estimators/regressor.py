"""Regression: the part that all regressors share, and the multilayer perceptron."""

from dataclasses import replace
from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from credenet._arrays import FloatArray
from credenet._auto.options import Options
from credenet._data.measurement import read_numeric_rows
from credenet._data.rows import Rows
from credenet._data.targets import Targets
from credenet._estimators.arguments import bounds_or_none, network_options, one_of, positive_or_none
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._fitted.model import FittedModel
from credenet._model.likelihoods import NOISE_MODELS
from credenet._row_fields import CONDITIONS, SIZES, given_fields, takes_fields


class BayesianRegressor(RegressorMixin, BayesianEstimator):
    @takes_fields(SIZES)
    def predict(self, X: Any, return_std: bool = False, **sizes: Any) -> Any:
        """The predictive mean, and with ``return_std`` its standard deviation, noise included.

        A count is predicted for each row's ``exposure``, or else for an exposure of one.
        """
        distribution = fitted_model(self).numbers(self._read(X), **given_fields(sizes, SIZES))
        return (distribution.mean, distribution.std) if return_std else distribution.mean

    @takes_fields(CONDITIONS)
    def predict_distribution(self, X: Any, **conditions: Any) -> RegressionDistribution:
        """Each row's whole predictive distribution. Its parts are computed when asked for.

        ``exposure`` is as in `predict`. With ``y_std`` the distribution is that of a measurement
        with this known error, and without it that of one with none.
        """
        table = self._read(X, to_keep=True)
        return fitted_model(self).numbers(table, **given_fields(conditions, CONDITIONS))

    @takes_fields(SIZES)
    def score(self, X: Any, y: Any, sample_weight: Any = None, **sizes: Any) -> float:
        """R², the share of the variance of ``y`` that `predict` accounts for."""
        return float(r2_score(y, self.predict(X, **sizes), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_targets(
        self, table: FloatArray, y: Any, weights: FloatArray, **measurement: Any
    ) -> tuple[Targets, Rows[FloatArray]]:
        return read_numeric_rows(table, y, weights, **measurement)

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
    noise : {"auto", "constant", "varying", "student", "skewed", "mixture", "positive", "count"}
        "auto" chooses among the continuous models from the training rows.
    bounds : (low, high), optional
        What the target cannot pass. Either may be None. A value on a bound has a probability of
        its own.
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
        bounds: tuple[float | None, float | None] | None = None,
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
        self.bounds = bounds
        self.ard = ard
        self.prior_precision = prior_precision
        self.noise_precision = noise_precision
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @takes_fields()
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fields: Any
    ) -> Self:
        """Infer the posterior from a table.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            Numbers, categories, dates and gaps are all fine.
        y : array, series or data frame of shape (rows,) or (rows, targets)
            NaN marks a value that was not measured.
        sample_weight : array of shape (rows,), optional
            How many times each row counts.
        groups : array of shape (rows,), optional
            Rows with the same label are related, as those of one patient or one batch are.
            Predictions are then for a new group. The labels are not kept.
        censored : array shaped like ``y``, optional
            -1 where the truth is below ``y``, 1 where it is above, and 0 where ``y`` was measured.
        y_std : array shaped like ``y``, optional
            Each value's known measurement error, which adds in variance to the learned noise.
        exposure : array of shape (rows,), optional
            For counts: the time or size to which each row's mean is proportional.
        """
        fields = given_fields(fields)
        return self._fit_and_warn(X, y, sample_weight=sample_weight, groups=groups, **fields)

    def _options(self) -> Options:
        return replace(
            network_options(self),
            noise=one_of("noise", self.noise, ("auto", *NOISE_MODELS)),
            noise_precision=positive_or_none("noise_precision", self.noise_precision),
            bounds=bounds_or_none(self.bounds),
        )

    def _read_targets(
        self, table: FloatArray, y: Any, weights: FloatArray, **measurement: Any
    ) -> tuple[Targets, Rows[FloatArray]]:
        # Loading a model and predicting with it have no use for these.
        from credenet._auto.likelihood import dictated_noise
        from credenet._auto.measurement import set_up_noise

        targets, rows = super()._read_targets(table, y, weights, **measurement)
        # An impossible value is refused now, while the rows still have the user's numbering.
        options = self._options()
        set_up_noise(dictated_noise(rows, options) or "constant", rows, options)
        return targets, rows
