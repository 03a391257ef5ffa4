"""What all the estimators share, and how the layers above reach their fitted models."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._auto.options import Options
from credenet._checks import whole_number
from credenet._data.rows import Rows
from credenet._data.schema import Kind, Schema
from credenet._data.targets import Targets, read_weights
from credenet._errors import CredenetError, warn
from credenet._estimators.arguments import draw_seed
from credenet._estimators.progress import progress_bar
from credenet._fitted.model import FittedModel
from credenet._store.model_file import Contents, write_model_file

FEWEST_ROWS = 2


class BayesianEstimator(BaseEstimator):
    """A subclass says how to read its targets and its arguments; the rest follows here."""

    random_state: Any
    verbose: bool
    _fitted: FittedModel
    _file_tag: ClassVar[str]  # what a model file calls this estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Infer the posterior from a table.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            Numbers, categories, dates and gaps are all fine.
        y : array, series or data frame of shape (rows,) or (rows, targets)
            NaN marks a value that was not measured.
        sample_weight : array of shape (rows,), optional
            How many times each row counts.
        """
        return self._fit_and_warn(X, y, sample_weight=sample_weight)

    def novelty(self, X: Any) -> FloatArray:
        """For each row, the share of training rows that are more typical than it, from 0 to 1.

        About 1% of new rows from the training source score above 0.99.
        """
        table = self._read(X)
        return self._fitted.novelty.score(table)

    def input_gradients(self, X: Any) -> FloatArray:
        """The slope of the predicted mean, or of each probability, in the user's units.

        Returns
        -------
        array of shape (rows, columns) or (rows, targets or classes, columns)
            Zero for a column that was left out, and NaN for a category, a date or a gap.
        """
        table = self._read(X)
        return self._fitted.input_gradients(table)

    def thin(self, n_networks: int) -> Self:
        """Return a copy that keeps at most this many networks, for speed and a smaller file."""
        n_networks = whole_number("n_networks", n_networks)
        return with_fitted_model(self, fitted_model(self).thinned(n_networks))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `credenet.load` opens. It holds no training rows."""
        if "_file_tag" not in vars(type(self)):
            raise CredenetError(
                f"A model file holds only credenet's own estimators, not {type(self).__name__}. "
                "Use pickle for a subclass."
            )
        contents = Contents(self._file_tag, self.get_params(deep=False), fitted_model(self))
        write_model_file(path, contents)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _options(self) -> Options:
        """Check the estimator's arguments."""
        raise NotImplementedError

    def _read_targets(
        self, table: FloatArray, y: Any, weights: FloatArray, **measurement: Any
    ) -> tuple[Targets, Rows[FloatArray]]:
        """Bundle the rows. ``measurement`` holds the arguments of ``fit`` that qualify ``y``."""
        raise NotImplementedError

    def _train(
        self, schema: Schema, rows: Rows[FloatArray], targets: Targets, options: Options
    ) -> FittedModel:
        # Loading a model and predicting with it have no use for the engines.
        from credenet._auto.fit import fit_model

        return fit_model(schema, rows, targets, options)

    def _fit_and_warn(self, X: Any, y: Any, **per_row: Any) -> Self:
        fitted = fit_quietly(self, X, y, **per_row)._fitted
        warn(*fitted.schema.notices, *fitted.notices, stacklevel=3)
        return self

    def _adopt(self, fitted: FittedModel) -> None:
        """Become the estimator of this model, whatever was fitted before."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._fitted = fitted
        self.n_features_in_ = len(fitted.schema.columns)
        if fitted.schema.has_names:
            self.feature_names_in_ = np.array(fitted.schema.names, dtype=object)
        self.method_ = fitted.method
        self.feature_importances_ = fitted.relevance.copy()
        self.relevance_ = dict(zip(fitted.schema.names, fitted.relevance.tolist(), strict=True))
        self.diagnostics_ = fitted.diagnostics
        if fitted.evidence is not None:
            self.log_evidence_ = fitted.evidence.log_evidence
            self.effective_parameters_ = fitted.evidence.effective_parameters

    def _read(self, X: Any, *, to_keep: bool = False) -> FloatArray:
        return fitted_model(self).read(X, type(self).__name__, to_keep=to_keep)


Estimator = TypeVar("Estimator", bound=BayesianEstimator)


def fitted_model(estimator: BayesianEstimator) -> FittedModel:
    check_is_fitted(estimator)
    return estimator._fitted


def with_fitted_model(estimator: Estimator, fitted: FittedModel) -> Estimator:
    """A copy of an estimator that has been given this fitted model."""
    result = copy.copy(estimator)
    result._adopt(fitted)
    return result


def fit_quietly(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    kinds: Mapping[str, Kind] | None = None,
    **per_row: Any,
) -> Estimator:
    """Like ``fit``, but with no warnings, and with the columns' ``kinds`` dictated if need be."""
    options = estimator._options()
    schema, rows, targets = read_training_rows(estimator, X, y, sample_weight, kinds, **per_row)
    with progress_bar(estimator.verbose) as progress, single_threaded_blas():
        options = replace(options, seed=draw_seed(estimator.random_state), progress=progress)
        estimator._adopt(estimator._train(schema, rows, targets, options))
    return estimator


def read_training_rows(
    estimator: BayesianEstimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    kinds: Mapping[str, Kind] | None = None,
    **measurement: Any,
) -> tuple[Schema, Rows[FloatArray], Targets]:
    schema = Schema.learn(X, kinds)
    table = schema.zero_unused(schema.read(X))
    weights = read_weights(sample_weight, len(table))
    targets, rows = estimator._read_targets(table, y, weights, **measurement)
    n_rows = rows.is_informative.sum()
    if n_rows < FEWEST_ROWS:
        found = "only 1 sample" if n_rows else "none with a weight above zero"
        raise CredenetError(
            f"A fit needs at least {FEWEST_ROWS} rows with a target, and there is {found}. "
            "Add more rows."
        )
    return schema, rows, targets
