"""What all the estimators share, and how the layers above reach their fitted models."""

import copy
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._checks import whole_number
from credenet._data.measurement import refuse_measurement
from credenet._data.rows import Rows, fingerprints, misaligned
from credenet._data.schema import Kind, Schema
from credenet._data.suspicions import find_unread_numbers
from credenet._data.targets import Targets, read_known_classes, read_weights
from credenet._diagnosis.shifts import with_shift_notice
from credenet._errors import CredenetError, Notice, warn
from credenet._estimators.arguments import draw_seed, read_options, with_constraints
from credenet._estimators.progress import progress_bar
from credenet._estimators.reading import read_known_numbers, read_training_rows
from credenet._explain.relevance import Relevance
from credenet._explain.shapley import Explanation, explain
from credenet._fitted.coefficients import Coefficients, coefficients
from credenet._fitted.gradients import input_gradients
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.drift import Drift
from credenet._problem.options import Options
from credenet._row_fields import given_fields, takes_fields
from credenet._store.model_file import Contents, write_model_file


class BayesianEstimator(BaseEstimator):
    """A subclass declares its arguments and how it predicts; the rest follows here."""

    random_state: Any
    verbose: bool
    _fitted: FittedModel
    _file_tag: ClassVar[str]  # what a model file calls this estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Infer the posterior from a table.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            Numbers, categories, dates and gaps are all fine.
        y : array, series or data frame of shape (rows,) or (rows, targets)
            NaN marks a value that was not measured.
        sample_weight : array of shape (rows,), optional
            How many times each row counts.
        groups : array of shape (rows,), or a table with a column for each level, optional
            Rows with the same label are related, as those of one patient or one batch are.
            Predictions are then for a new group. The labels are not kept.
        """
        return self._fit_and_warn(X, y, sample_weight=sample_weight, groups=groups)

    @takes_fields()
    def update(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fields: Any
    ) -> Self:
        """Return a copy that has also seen these rows. The arguments are those of ``fit``.

        Without ``groups``, the rows come from the process as it is now, which may have moved in
        level, slopes or noise. The copy's ``changes_`` says what was found.

        With ``groups``, the copy learns those groups' own effects and nothing else, so it may be
        given training rows. It keeps their labels, and ``predict(..., groups=...)`` uses them.
        """
        fitted, table = fitted_model(self), self._read(X)
        weights = read_weights(sample_weight, len(table))
        if fitted.is_classifier:
            refuse_measurement(fields)
            rows = Rows(table, read_known_classes(y, fitted.targets, len(table)), weights)
        else:
            _, rows = read_known_numbers(fitted.targets, table, y, weights, **given_fields(fields))
        updated, advice = update_quietly(self, rows, groups)
        warn(*misaligned(X, y=y, sample_weight=sample_weight, groups=groups, **fields), *advice)
        return updated

    @property
    def coef_(self) -> FloatArray:
        """A linear model's coefficients in the columns' own units, shaped as in scikit-learn.

        ``coef_names_`` names them. Numeric columns have one each, as feature selectors expect, and
        a category has one for each level but its most frequent.
        """
        found = self._coefficients()
        means = found.mean[:, self._coef_places(found.terms)]
        return means[0] if self._fitted.has_one_output else means

    @property
    def coefficients_(self) -> dict[str, Any]:
        """Every term by name, with the intercept and what it adds for a column to be missing."""
        found = self._coefficients()
        means = found.mean[0].tolist() if len(found.mean) == 1 else found.mean.T
        return dict(zip(found.terms, means, strict=True))

    @property
    def intercept_(self) -> Any:
        means = self._coefficients().mean[:, 0]
        return float(means[0]) if self._fitted.has_one_output else means

    @property
    def coef_names_(self) -> list[str]:
        terms = self._coefficients().terms
        return [terms[at] for at in self._coef_places(terms)]

    def novelty(self, X: Any) -> FloatArray:
        """For each row, the share of training rows that are more typical than it, from 0 to 1.

        About 1% of new rows from the training source score above 0.99.
        """
        return fitted_model(self).novelty.score(self._read(X))

    def drift(self, X: Any) -> Drift:
        """Test, column by column, whether a batch has moved from the training rows.

        This finds what `novelty` cannot: rows that are each ordinary, but not as a batch. The
        result prints as sentences, is true if any column moved, and has ``moved``, ``p_values``
        and ``outside``. An unchanged batch raises a false alarm at most one time in twenty.
        """
        return fitted_model(self).batch().add(self._read(X)).drift()

    def input_gradients(self, X: Any) -> FloatArray:
        """The slope of the predicted mean, or of each probability, in the user's units.

        Returns
        -------
        array of shape (rows, columns) or (rows, targets or classes, columns)
            Zero for a column that was left out, and NaN for a category, a date or a gap.
        """
        fitted, table = fitted_model(self), self._read(X)
        warn(*fitted.tail_notices(table))
        return input_gradients(fitted, table)

    def explain(self, X: Any, background: Any) -> Explanation:
        """Split each row's prediction into Shapley contributions of the columns, with intervals.

        A contribution says how far a column's value moves the prediction from its mean over the
        ``background``, a table of typical rows such as 50 of the training rows. The time grows
        with their number, and of more than 1,000 a sample is used.

        Examples
        --------
        >>> from credenet import BayesianMLPRegressor
        >>> X = np.random.default_rng(0).normal(size=(100, 2))
        >>> model = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=())
        >>> model = model.fit(X, 3 * X[:, 0] - X[:, 1])
        >>> model.explain([[1, 2]], background=[[0, 0]]).values.round(2)
        array([[ 3., -2.]])
        """
        fitted, table = fitted_model(self), self._read(X)
        warn(*fitted.tail_notices(table))
        return explain(fitted, table, self._read(background), self._n_jobs)

    def relevance(self, X: Any) -> Relevance:
        """``relevance_`` on the rows of ``X``: with intervals, by output, and for pairs."""
        fitted, table = fitted_model(self), self._read(X)
        if len(np.unique(fingerprints(fitted.schema.zero_unused(table)))) < 2:
            words = (
                "Relevance swaps values between rows, and no two of these differ, so every share "
                "is zero. Give more rows, or for a single one use explain."
            )
            warn(Notice.of(words))
        return Relevance(fitted, table)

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
        write_model_file(path, file_contents(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _options(self) -> Options:
        return read_options(self)

    def _train(
        self, schema: Schema, rows: Rows[FloatArray], targets: Targets, options: Options
    ) -> FittedModel:
        # Loading a model and predicting with it have no use for the engines.
        from credenet._auto.fit import fit_model

        return fit_model(schema, rows, targets, options)

    def _options_for(self, schema: Schema, targets: Targets) -> Options:
        options = replace(self._options(), seed=draw_seed(self.random_state))
        return with_constraints(options, getattr(self, "monotonic_cst", None), schema, targets)

    def _fit_and_warn(self, X: Any, y: Any, **per_row: Any) -> Self:
        fitted = fit_quietly(self, X, y, **per_row)._fitted
        warn(*misaligned(X, y=y, **per_row), *find_unread_numbers(X, fitted.schema))
        warn(*fitted.column_notices, *fitted.notices)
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
        self.members_ = fitted.member_weights
        self.feature_importances_ = fitted.relevance.copy()
        self.relevance_ = dict(zip(fitted.schema.names, fitted.relevance.tolist(), strict=True))
        self.diagnostics_ = fitted.diagnostics
        if fitted.groups and (components := fitted.groups.components()):
            is_flat = fitted.targets.is_flat
            self.variance_components_ = {
                n: v.item() if is_flat else v.copy() for n, v in components.items()
            }
        if fitted.update:
            self.changes_ = str(fitted.update)
        if fitted.evidence is not None:
            self.log_evidence_ = fitted.evidence.log_evidence
            self.effective_parameters_ = fitted.evidence.effective_parameters

    def _coefficients(self) -> Coefficients:
        if (found := coefficients(fitted_model(self))) is None:
            raise AttributeError(
                "Only a linear model of up to 1,000 terms has coefficients. Fit with "
                "hidden_layer_sizes=(), or see relevance_ and explain."
            )
        return found

    def _coef_places(self, terms: tuple[str, ...]) -> list[int]:
        """The flags for gaps are left out if that leaves one term for each column."""
        names = self._fitted.schema.names
        flags = {f"{name} is missing" for name in names}.difference(names)
        places = [at for at in range(1, len(terms)) if terms[at] not in flags]
        return places if len(places) == len(names) else list(range(1, len(terms)))

    def _read_in_groups(
        self, X: Any, groups: Any, *, to_keep: bool = False
    ) -> tuple[FittedModel, FloatArray]:
        fitted, table = fitted_model(self), self._read(X, to_keep=to_keep)
        numbers = {} if groups is None else fitted.number_groups(groups, len(table))
        if numbers and not fitted.known_levels:
            words = "A fit keeps no labels, so every group is new. To learn some, call update."
            warn(Notice.of(words, kind="unknown_groups"))
        return fitted.in_groups(table, numbers)

    @property
    def _n_jobs(self) -> int | None:
        return getattr(self, "n_jobs", 1)

    def _read(self, X: Any, *, to_keep: bool = False) -> FloatArray:
        return fitted_model(self).read(X, type(self).__name__, to_keep=to_keep)


Estimator = TypeVar("Estimator", bound=BayesianEstimator)


def fitted_model(estimator: BayesianEstimator) -> FittedModel:
    check_is_fitted(estimator)
    return estimator._fitted


def file_contents(estimator: BayesianEstimator) -> Contents:
    return Contents(estimator._file_tag, estimator.get_params(deep=False), fitted_model(estimator))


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
    progress: Callable[[float], None] | None = None,
    **per_row: Any,
) -> Estimator:
    """Like ``fit``, but with no warnings, and with the columns' ``kinds`` dictated if need be.

    A given ``progress`` is told of each further share of the work, in the place of a bar.
    """
    schema, rows, targets = read_training_rows(estimator, X, y, sample_weight, kinds, **per_row)
    options = estimator._options_for(schema, targets)
    with progress_bar(estimator.verbose and not progress) as bar, single_threaded_blas():
        options = replace(options, progress=progress or bar)
        estimator._adopt(with_shift_notice(estimator._train(schema, rows, targets, options), rows))
    return estimator


def update_quietly(
    estimator: Estimator, rows: Rows[FloatArray], groups: Any
) -> tuple[Estimator, tuple[Notice, ...]]:
    """Like ``update`` for rows that have been read, with its advice returned and not issued."""
    # Loading a model and predicting with it have no use for this.
    from credenet._update.update import update_model

    fitted = fitted_model(estimator)
    options = estimator._options_for(fitted.schema, fitted.targets)
    updated, advice = update_model(fitted, rows, groups, options)
    return with_fitted_model(estimator, updated), advice
