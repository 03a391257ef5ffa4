"""Forecasts of rows that a model had not seen, beside the truth, and their scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._data.targets import Targets
from credenet._errors import Notice
from credenet._evaluation.forecasts import ClassForecast, is_censored, take
from credenet._evaluation.rows import FrameRows
from credenet._evaluation.standard_errors import Measure, bootstrap_intervals
from credenet._evaluation.survival import SurvivalCalibration, calibrate_survival

Scheme = Literal["held-out", "training", "random", "groups", "forward", "splitter"]


@dataclass(frozen=True, eq=False)
class Validation:
    """Forecasts by the ``"model"`` and by the ``"linear"`` and ``"naive"`` baselines.

    Attributes
    ----------
    rows, positions
        The rows that were scored, and where each stood among those given.
    forecasts, sources
        By forecaster, with a phrase that says which rows it learned from. The linear one is
        absent if it could not be fitted.
    scheme, n_folds
        The first two schemes score a fitted model, and have no folds. The rest refit it.
    units, related
        Rows with the same number in ``units`` count as one observation. ``related`` names the
        sets of rows that were kept together, or is empty.
    times
        Of shape (times, targets): where the forecasts' survival curves are given. None unless
        some rows are censored.
    positive
        The position of the rarer of two classes, which is nearly always the one looked for.
    forward, date_column
        The further check forward in time that a column of dates prompts.
    notices
        Of the kinds "training", "classes", "fold" (from a refit), "unsupported" (related rows
        may flatter the scores) and "forward" (that check was clearly worse).
    """

    targets: Targets
    rows: FrameRows
    positions: IntArray
    forecasts: dict[str, Any]
    sources: dict[str, str]
    scheme: Scheme
    units: IntArray
    n_folds: int | None = None
    related: str = ""
    times: FloatArray | None = None
    positive: int | None = None
    n_unlabelled: int = 0
    forward: "Validation | None" = None
    date_column: str | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def n_units(self) -> int:
        return len(np.unique(self.units))

    def take(self, is_kept: BoolArray) -> Self:
        kept = np.flatnonzero(is_kept)
        return replace(
            self,
            rows=self.rows.take(kept),
            positions=self.positions[kept],
            forecasts={name: take(forecast, kept) for name, forecast in self.forecasts.items()},
            units=self.units[kept],
        )

    def measured(self, target: int) -> Self:
        """Only the rows in which this target is known."""
        return self.take(~np.isnan(self.rows.y[:, target]))

    def subgroups(self) -> dict[str, Self]:
        labels = self.rows.by
        return {
            label: self.take(np.asarray(labels == label)) for label in _in_natural_order(labels)
        }

    def scores(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By target and then by forecaster, in plain values. The model's have ``intervals``."""
        return self._scores

    def survival_calibration(self, target: int) -> SurvivalCalibration | None:
        """The model's risks against Kaplan-Meier, at the median of the recorded values."""
        if self.times is None or not is_censored(self.rows, target):
            return None
        part, middle = self.measured(target), len(self.times) // 2
        assert part.rows.censored is not None
        return calibrate_survival(
            1 - part.forecasts["model"].survival[:, target, middle],
            float(self.times[middle, target]),
            part.rows.y[:, target],
            part.rows.censored[:, target],
            part.rows.weights,
            part.units,
        )

    @cached_property
    def _scores(self) -> dict[str, dict[str, dict[str, Any]]]:
        parts = [self.measured(target) for target in range(len(self.targets.names))]
        return {
            name: {who: part._score(who, target) for who in self.forecasts}
            for target, (name, part) in enumerate(zip(self.targets.names, parts, strict=True))
        }

    def _score(self, forecaster: str, target: int) -> dict[str, Any]:
        forecast, rows = self.forecasts[forecaster], self.rows
        if not len(rows):
            return {}
        measures: dict[str, Measure]
        if isinstance(forecast, ClassForecast):
            measures = forecast.measures(rows, self.positive)
            others: dict[str, Any] = {"information_bits": forecast.information(rows)}
        else:
            measures = forecast.measures(rows, target)
            others = {"coverage": forecast.coverage(rows, target)}
        if forecaster == "naive":  # Its probabilities differ only from one fold to the next.
            measures.pop("calibration_slope", None)
        with np.errstate(invalid="ignore", divide="ignore"):
            values = {name: measure(rows.weights) for name, measure in measures.items()}
        scores = {name: value for name, value in values.items() if not np.isnan(value)}
        if forecaster == "model":
            defined = {name: measures[name] for name in scores}
            others["intervals"] = bootstrap_intervals(defined, rows.weights, self.units)
        return scores | others


def _in_natural_order(labels: np.ndarray | None) -> list[str]:
    """Labels that start with a number come first, in the order of those numbers."""

    def key(label: str) -> tuple[float, str]:
        try:
            return float(label.split()[0].replace(",", "")), label
        except ValueError:
            return np.inf, label

    return [] if labels is None else sorted(set(labels), key=key)
