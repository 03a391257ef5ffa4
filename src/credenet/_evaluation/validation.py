"""Forecasting rows with a model that has not seen them: as it is, or by refitting it in folds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone

from credenet._arrays import FloatArray, IntArray, single_threaded_blas
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._errors import CredenetError, Notice, RowPhrase, argument, notice_of
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._estimators.progress import progress_bar
from credenet._estimators.reading import refuse_impossible
from credenet._evaluation import caveats
from credenet._evaluation.baselines import fit_baselines
from credenet._evaluation.folds import (
    USUAL_FOLDS,
    Fold,
    Relations,
    find_relations,
    forward_folds,
    order_by_contents,
    periods,
    random_folds,
    splitter_folds,
    write_out_counts,
)
from credenet._evaluation.forecasts import forecast_naively, forecast_rows, join, take
from credenet._evaluation.judging import class_of_interest
from credenet._evaluation.rows import FrameRows, are_training_rows, fit_rows, is_fitted
from credenet._evaluation.scores import Scheme, Validation
from credenet._evaluation.survival import curve_times
from credenet._fitted.model import FittedModel
from credenet._inference.parallel import Progress, run_tasks, share
from credenet._io.names import quote_all
from credenet._row_fields import SIZES

_FEWEST_BASELINE_ROWS = 20
# The check that nobody asked for is kept cheap: together its refits cost about two fits.
_FORWARD_CHECK_FOLDS = 3
_FEWEST_FORWARD_ROWS = 40
_OF_THE_WHOLE_TABLE = ("replicates", "bounds", "shift")

Forecasts = dict[str, Any]


@single_threaded_blas()
def validate(
    model: BayesianEstimator, targets: Targets, rows: FrameRows, *, cv: Any = None
) -> Validation:
    """Score a fitted model, or with ``cv`` refit its like. The rows come from `read_rows`."""
    positions = np.flatnonzero(rows.is_informative)
    if not len(positions):
        raise CredenetError(
            f"No row has a value of {quote_all(targets.names)}, so there is nothing to score. "
            "Give rows whose true values are known."
        )
    if cv is None and not is_fitted(model):
        raise CredenetError("The model is not fitted. Fit it first, or cross-validate with cv=5.")
    if cv is not None and not targets.classes:
        refuse_impossible(rows, model._options())
    schema = fitted_model(model).schema if is_fitted(model) else Schema.learn(rows.table)
    # Folds, refits and resamples all go by position, so the given order is set aside.
    positions = positions[order_by_contents(schema, rows.take(positions))]
    scored = rows.take(positions)
    if cv is None or isinstance(cv, Integral):  # A splitter goes by the rows as they were given.
        cells, scored = write_out_counts(schema, scored)
        positions = positions[cells]
    study = _Study(model, schema, targets, scored, positions, find_relations(schema, scored))
    if cv is None:
        result = study.score_as_fitted("training" if are_training_rows(model, rows) else "held-out")
    elif isinstance(cv, Integral):
        result = study.cross_validate(int(cv))
    elif folds := list(splitter_folds(cv, rows, positions)):
        result = study.refit(folds, "splitter", f"the splitter's {len(folds)} folds", scored.time)
    else:
        raise CredenetError("The splitter holds out no labelled row. Give another cv.")
    n_unlabelled = int(np.isnan(rows.y).all(axis=1).sum())
    return replace(result, n_unlabelled=n_unlabelled, notices=tuple(caveats.of_result(result)))


@dataclass(frozen=True)
class _Study:
    """A model and the rows to score it on. All its refits give the columns the same kinds."""

    model: BayesianEstimator
    schema: Schema
    targets: Targets
    rows: FrameRows
    positions: IntArray
    relations: Relations

    def score_as_fitted(self, scheme: Scheme) -> Validation:
        fitted, rows = fitted_model(self.model), self.rows
        stored = fitted.origin.baselines if fitted.origin else {}
        for name in set(SIZES).intersection(fitted.likelihood.fields) - rows.fields.keys():
            raise CredenetError(
                "The model predicts a rate, so the counts need their ", argument(name), " too."
            )
        forecasts = self.forecasts({"model": fitted, **stored}, rows)
        sources = dict.fromkeys(forecasts, "fitted to the training rows")
        for name, baseline in stored.items():
            if baseline.n_rows < fitted.n_rows:
                sources[name] = f"fitted to {baseline.n_rows:,} of the training rows"
        if len(rows) >= _FEWEST_BASELINE_ROWS and self.relations.sets.any():
            folds = self._random_folds(USUAL_FOLDS, seed=0)
            by_fold = [
                self.forecasts(fit_baselines(self.model, self.targets, training, stored), held_out)
                for training, held_out in (map(rows.take, fold) for fold in folds)
            ]
            for name, forecast in _gather(by_fold, folds).items():
                forecasts[name] = forecast
                sources[name] = (
                    f"{len(folds)}-fold cross-validation on the scored rows, since the model file "
                    "holds none; it has learned from other rows than the model"
                )
        return self._result(np.arange(len(rows)), forecasts, sources, scheme, rows.time)

    def cross_validate(self, n_folds: int) -> Validation:
        if not 2 <= n_folds <= len(self.rows):
            raise CredenetError(
                f"Cannot split {len(self.rows)} labelled rows into {n_folds} folds. Give ",
                argument("cv"),
                " a number from 2 up to the number of rows.",
            )
        if self.rows.time is not None:
            return self._go_forward(self.rows.time, n_folds)
        seed = self.model.random_state
        folds = self._random_folds(n_folds, int(seed) if isinstance(seed, Integral) else 0)
        related = self.relations.name
        how = f", holding out whole {related}" if related else ""
        source = f"{len(folds)}-fold cross-validation{how}, on the same folds"
        result = self.refit(folds, "groups" if related else "random", source)
        return self._with_forward_check(result)

    def _go_forward(self, times: FloatArray, n_folds: int) -> Validation:
        folds = forward_folds(times, self.relations.sets, n_folds)
        if not folds:
            raise CredenetError(
                "No period has earlier rows to learn from. Give ",
                argument("time"),
                " more different values, or leave it out.",
            )
        related = self.relations.name
        source = f"{len(folds)} periods forward in time, each predicted from earlier rows"
        source += f" of other {related}" if related else ""
        return self.refit(folds, "forward", source, times)

    def _with_forward_check(self, result: Validation) -> Validation:
        """Random folds only interpolate between dates, which says little about later ones."""
        dates = {
            column.name: column.read(self.rows.table.get_column(column.name))
            for column in self.schema.columns
            if column.kind == "date"
        }
        # A time of day is a fraction of day 0, and is in no order from one day to the next.
        usable = [
            name for name, days in dates.items() if np.sum(abs(days) > 1) >= _FEWEST_FORWARD_ROWS
        ]
        if not usable:
            return result
        # Of several columns, such as birth and visit, the latest is when the row was recorded.
        name = max(usable, key=lambda name: np.nanmedian(dates[name]))
        with suppress(CredenetError):
            result = replace(result, forward=self._go_forward(dates[name], _FORWARD_CHECK_FOLDS))
        return replace(result, date_column=name)

    def _random_folds(self, n_folds: int, seed: int) -> list[Fold]:
        classes = self.rows.y[:, 0] if self.targets.classes else None
        return random_folds(self.relations.sets, classes, n_folds, seed)

    def refit(
        self, folds: Sequence[Fold], scheme: Scheme, source: str, times: FloatArray | None = None
    ) -> Validation:
        """Each fold is a task, and gets an equal share of the cores for its own chains."""
        n_jobs = self.model._n_jobs
        cores = max(effective_n_jobs(n_jobs) // len(folds), 1)
        with progress_bar(self.model.verbose, "Refitting") as progress:
            task = partial(_run_fold, folds, cores)
            results = run_tasks(task, len(folds), n_jobs, progress, share(self))
        forecasts, notices = zip(*results, strict=True)
        gathered = _gather(forecasts, folds)
        scored = np.sort(np.concatenate([fold.held_out for fold in folds]))
        result = self._result(scored, gathered, dict.fromkeys(gathered, source), scheme, times)
        unsupported = caveats.of_related_rows(self.model, self.rows, self.relations, folds)
        by_fold = (notice for own in notices for notice in own)
        return replace(result, n_folds=len(folds), notices=(*unsupported, *by_fold))

    def forecasts(self, models: dict[str, FittedModel], rows: FrameRows) -> Forecasts:
        """What each says of the rows. The model stands in for an absent naive baseline."""
        about = rows, self.targets.classes, curve_times(self.rows)
        made = {name: forecast_rows(fitted, *about) for name, fitted in models.items()}
        if "model" in models and "naive" not in models:
            made["naive"] = forecast_naively(models["model"], *about)
        return made

    def _result(
        self,
        scored: IntArray,
        forecasts: Forecasts,
        sources: dict[str, str],
        scheme: Scheme,
        times: FloatArray | None,
    ) -> Validation:
        units = self.relations.sets[scored]
        if times is not None:
            by_period = periods(times[scored])
            units = min(units, by_period, key=lambda numbers: len(np.unique(numbers)))
        positive = None
        if len(self.targets.classes) == 2:
            positive = class_of_interest(forecasts["naive"].proba.mean(axis=0).round(2))
        return Validation(
            self.targets,
            self.rows.take(scored),
            self.positions[scored],
            forecasts,
            sources,
            scheme,
            units,
            related=self.relations.name,
            times=curve_times(self.rows),
            positive=positive,
            is_linear=self.model._options().is_linear,
        )


def _run_fold(
    folds: Sequence[Fold], n_jobs: int, index: int, tick: Progress, study: _Study
) -> tuple[Forecasts, list[Notice]]:
    training, held_out = map(study.rows.take, folds[index])
    # Counts that were written out go to the refit as counts again.
    starts = np.flatnonzero(np.diff(study.positions[folds[index].training], prepend=-1))
    training = replace(training.take(starts), weights=np.add.reduceat(training.weights, starts))
    model = clone(study.model).set_params(verbose=False)
    if hasattr(model, "n_jobs"):
        model.set_params(n_jobs=n_jobs)
    try:
        fit_rows(model, study.targets, training, study.schema.kinds, progress=tick)
    except CredenetError as error:
        where = f"Without the rows of fold {index + 1}: "
        notice = notice_of(error)  # A row's position among the fold's would mislead.
        parts = ("one row" if isinstance(one, RowPhrase) else one for one in notice.parts)
        raise CredenetError(where, *parts) from error
    models = {"model": fitted_model(model), **fit_baselines(model, study.targets, training)}
    notices = [
        Notice.of(f"In fold {index + 1}: ", notice, kind="fold")
        for notice in fitted_model(model).notices
        if notice.kind not in _OF_THE_WHOLE_TABLE
    ]
    return study.forecasts(models, held_out), notices


def _gather(by_fold: Sequence[Forecasts], folds: Sequence[Fold]) -> Forecasts:
    """Put the folds' forecasts in the order of the rows, for the forecasters that all have."""
    order = np.argsort(np.concatenate([fold.held_out for fold in folds]), kind="stable")
    return {
        name: take(join([forecasts[name] for forecasts in by_fold]), order)
        for name in by_fold[0]
        if all(name in forecasts for forecasts in by_fold)
    }
