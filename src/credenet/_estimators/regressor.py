"""The regressors: what they share, the multilayer perceptron, and radial basis functions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from credenet._arrays import FloatArray
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._data.targets import Targets, read_weights
from credenet._errors import CredenetError
from credenet._estimators.arguments import COUNT_OR_AUTO, POSITIVE_OR_NONE
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._estimators.reading import read_known_numbers
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._fitted.model import FittedModel
from credenet._problem.options import Options
from credenet._row_fields import CONDITIONS, FIELDS, SIZES, given_fields, takes_fields
from credenet.metrics._scores import concordance, warn_of_absent_fields


class BayesianRegressor(RegressorMixin, BayesianEstimator):
    # A field that is given is always meant for the model, so routing needs no request for it.
    __metadata_request__score = dict.fromkeys(FIELDS, True)

    @takes_fields(SIZES)
    def predict(self, X: Any, return_std: bool = False, *, groups: Any = None, **sizes: Any) -> Any:
        """The predictive mean, and with ``return_std`` its standard deviation, noise included.

        A count is predicted for each row's ``exposure`` or ``trials``. Without them it is a rate,
        or the chance of a success. ``groups`` names the rows' groups, for a model that has come to
        know some by `update`. Any other label is a new group.
        """
        fitted, table = self._read_in_groups(X, groups)
        sizes = given_fields(sizes, SIZES)
        distribution = fitted.watch_tail(fitted.numbers(table, n_jobs=self._n_jobs, **sizes))
        return (distribution.mean, distribution.std) if return_std else distribution.mean

    @takes_fields(CONDITIONS)
    def predict_distribution(
        self, X: Any, *, groups: Any = None, x_std: Any = None, **conditions: Any
    ) -> RegressionDistribution:
        """Each row's whole predictive distribution. Its parts are computed when asked for.

        ``groups``, ``exposure`` and ``trials`` are as in `predict`. With ``y_std`` it is that of a
        measurement with this known error, and without it that of one with none.

        ``x_std`` maps columns to the standard deviation with which they scatter about the settings
        in ``X``. What that does to the target counts as noise, and ``probability`` gives the yield.
        """
        fitted, table = self._read_in_groups(X, groups, to_keep=True)
        conditions = given_fields(conditions, CONDITIONS)
        distribution = fitted.numbers(table, x_std=x_std, n_jobs=self._n_jobs, **conditions)
        if groups is not None:
            numbers = fitted.number_groups(groups, len(table))
            drawn = partial(fitted_model(self).numbers_in_drawn_groups, table, numbers)
            distribution._in_drawn_groups = partial(drawn, x_std=x_std, **conditions)
        return fitted.watch_tail(distribution)

    @takes_fields()
    def score(self, X: Any, y: Any, sample_weight: Any = None, **fields: Any) -> float:
        """R², the share of the variance of ``y`` that `predict` accounts for.

        The arguments are those of ``fit``. Gaps in ``y`` are skipped, and several targets are
        averaged. A censored value has no error, so with ``censored`` or ``y_upper`` the score is
        the concordance. That judges only the order: to choose a model, use ``nll_scorer``.
        """
        fitted, fields = fitted_model(self), given_fields(fields)
        rows = self._rows_to_score(X, y, sample_weight, fields)
        # A fold may happen to hold no censored row, and must still get the same kind of score.
        in_use = rows.fields.keys() | fields.keys() & fitted.likelihood.fields
        is_ranked = bool(in_use & {"censored", "y_upper"})
        belief = fitted.numbers(rows.table, **rows.conditions)
        guesses = (belief.quantile(0.5) if is_ranked else belief.mean).reshape(rows.y.shape)
        scores = []
        for target in np.flatnonzero(~np.isnan(rows.y).all(axis=0)):
            known = ~np.isnan(rows.y[:, target]) & (rows.weights > 0), target
            seen = {name: own[known] for name, own in rows.limits.items()}
            guess, truth, weights = guesses[known], rows.y[known], rows.weights[known[0]]
            scores.append(
                concordance(guess, truth, **seen)(weights)
                if is_ranked
                else r2_score(truth, guess, sample_weight=weights)
            )
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _rows_to_score(
        self, X: Any, y: Any, sample_weight: Any, fields: dict[str, Any]
    ) -> Rows[FloatArray]:
        """For `score` and the scorers, which thus take whatever ``fit`` does."""
        fitted, table = fitted_model(self), self._read(X)
        weights = read_weights(sample_weight, len(table))
        _, rows = read_known_numbers(fitted.targets, table, y, weights, **fields)
        if not rows.is_informative.any():
            raise CredenetError("No row with a value of y has a weight. Give some rows both.")
        warn_of_absent_fields(fitted.likelihood.fields, [*fields, *rows.fields])
        return rows

    def _adopt(self, fitted: FittedModel) -> None:
        super()._adopt(fitted)
        self.noise_ = fitted.noise
        if fitted.correlation is not None:
            self.noise_correlation_ = fitted.correlation.copy()


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianMLPRegressor(BayesianRegressor):
    """A Bayesian multilayer perceptron that predicts numbers, with error bars.

    Parameters
    ----------
    method : {"auto", "hmc", "evidence", "minibatch"}
        "auto" blends sampled networks, linear models and wide layers, by how they predict held-out
        rows. The others fit networks alone: by Hamiltonian Monte Carlo, by MacKay's Gaussian
        approximation, or by Langevin dynamics on batches of rows.
    hidden_layer_sizes : "auto" or tuple of int
        ``()`` gives a model that is linear in the columns.
    activation : {"auto", "tanh", "silu", "relu", "logistic"}
    noise : str
        "auto", "constant", "varying", "student", "skewed", "mixture", "positive", "count",
        "zero_inflated", or with ``trials`` "binomial".
        "auto" chooses on held-out rows, among those that could have made the targets.
    bounds : (low, high), optional
        What the target cannot pass. Either may be None. A value on a bound has a probability of
        its own.
    monotonic_cst : dict by column name, or array of shape (columns,), optional
        1 where the prediction may only rise with a column, -1 where it may only fall, or else 0.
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
    members_ : dict
        The weight of each kind of model in the blend, the heaviest first.
    method_, noise_ : str
        What was used.
    variance_components_ : dict
        With ``groups``, the variance between the groups of each level, and the ``"residual"``.
    noise_correlation_ : array of shape (targets, targets)
        With several targets, how their errors go together.
    log_evidence_, effective_parameters_ : float
        Only with ``method="evidence"``.
    """

    _file_tag = "mlp_regressor"
    __metadata_request__fit = dict.fromkeys(FIELDS, True)

    method: str = "auto"
    hidden_layer_sizes: str | tuple[int, ...] = "auto"
    activation: str = "auto"
    noise: str = "auto"
    bounds: tuple[float | None, float | None] | None = None
    monotonic_cst: Any = None
    ard: bool = True
    prior_precision: float | None = None
    noise_precision: float | None = None
    effort: float = 1.0
    n_jobs: int | None = -1
    random_state: Any = 0
    verbose: bool = False

    @takes_fields()
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fields: Any
    ) -> Self:
        """Infer the posterior from a table.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for every estimator here: gaps are fine, a weight counts repeats of its row, and
            rows with the same group label are related.
        censored : array shaped like ``y``, optional
            -1 where the truth is below ``y``, 1 where it is above, and 0 where ``y`` was measured.
        y_upper : array shaped like ``y``, optional
            The truth lies between ``y`` and this. Infinity is the same as ``censored=1``.
        entry : array shaped like ``y``, optional
            The row is in the table only because its value passed this one, as a resident's age
            at death passed that on moving in. Predictions are for the whole population.
        y_std : array shaped like ``y``, optional
            Each value's known measurement error, which adds in variance to the learned noise.
        exposure : array of shape (rows,), optional
            For counts: the time or size to which each row's mean is proportional.
        trials : array of shape (rows,), optional
            ``y`` counts successes out of this many. Scatter beyond a binomial's is learned.
        """
        fields = given_fields(fields)
        return self._fit_and_warn(X, y, sample_weight=sample_weight, groups=groups, **fields)


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianRBFRegressor(BayesianRegressor):
    """A weighted sum of Gaussian bumps, whose radius and regularisation the evidence picks.

    One radius serves all the columns, so it suits smooth functions of a few relevant ones.

    Parameters
    ----------
    n_centers : "auto" or int
        The number of bumps. "auto" takes one for every two rows, up to 200. There are never more
        than there are distinct rows.
    radius : float, optional
        The bumps' standard deviation, for standardised columns. None infers it.
    random_state : int, NumPy generator or None
        Places the centres.
    prior_precision, noise_precision, verbose
        As for `BayesianMLPRegressor`.

    Attributes
    ----------
    radius_ : float
        The radius that was used.
    log_evidence_, effective_parameters_, relevance_, feature_importances_, diagnostics_
        As for `BayesianMLPRegressor`.
    """

    _file_tag = "rbf_regressor"

    n_centers: str | int = "auto"
    radius: float | None = None
    prior_precision: float | None = None
    noise_precision: float | None = None
    random_state: Any = 0
    verbose: bool = False

    def _options(self) -> Options:
        return replace(super()._options(), method="evidence")

    def _train(
        self, schema: Schema, rows: Rows[FloatArray], targets: Targets, options: Options
    ) -> FittedModel:
        from credenet._auto.fit import fit_model
        from credenet._members.radial_basis import fit_radial_basis

        engine = partial(
            fit_radial_basis,
            n_centers=COUNT_OR_AUTO.check("n_centers", self.n_centers),
            radius=POSITIVE_OR_NONE.check("radius", self.radius),
        )
        return fit_model(schema, rows, targets, options, engine)

    def _adopt(self, fitted: FittedModel) -> None:
        if (basis := fitted.radial_basis) is None:
            raise ValueError("the posterior is not that of a radial basis function model")
        super()._adopt(fitted)
        self.radius_ = basis.radius
