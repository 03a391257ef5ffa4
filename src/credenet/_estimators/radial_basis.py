"""Regression on radial basis functions."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from credenet._arrays import FloatArray
from credenet._checks import is_whole
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._errors import CredenetError
from credenet._estimators.arguments import positive_or_none
from credenet._estimators.regressor import BayesianRegressor
from credenet._fitted.model import FittedModel
from credenet._problem.options import Options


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
        return Options(
            method="evidence",
            prior_precision=positive_or_none("prior_precision", self.prior_precision),
            noise_precision=positive_or_none("noise_precision", self.noise_precision),
        )

    def _train(
        self, schema: Schema, rows: Rows[FloatArray], targets: Targets, options: Options
    ) -> FittedModel:
        from credenet._auto.fit import fit_model
        from credenet._members.radial_basis import fit_radial_basis

        engine = partial(
            fit_radial_basis,
            n_centers=_count_of_centers(self.n_centers),
            radius=positive_or_none("radius", self.radius),
        )
        return fit_model(schema, rows, targets, options, engine)

    def _adopt(self, fitted: FittedModel) -> None:
        if (basis := fitted.radial_basis) is None:
            raise ValueError("the posterior is not that of a radial basis function model")
        super()._adopt(fitted)
        self.radius_ = basis.radius


def _count_of_centers(value: Any) -> int | None:
    if isinstance(value, str) and value == "auto":
        return None
    if not is_whole(value) or value < 1:
        raise CredenetError(f'n_centers is {value!r}. Give "auto" or a whole number from 1 up.')
    return int(value)
