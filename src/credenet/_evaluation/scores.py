"""Forecasts of rows that a model had not seen, beside the truth, and their scores."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._data.targets import Targets
from credenet._errors import Notice
from credenet._evaluation.forecasts import RANKINGS, ClassForecast, is_censored, take
from credenet._evaluation.rows import FrameRows
from credenet._evaluation.standard_errors import Measure, bootstrap_intervals, judge_share
from credenet._evaluation.survival import Lifetimes, SurvivalCalibration, calibrate_survival

Scheme = Literal["held-out", "training", "random", "groups", "forward", "splitter"]


@dataclass(frozen=True, eq=False)
class Validation:
    """Forecasts by the ``"model"`` and by the ``"linear"`` and ``"naive"`` baselines.

    Attributes
    ----------
    rows, positions
        The rows that were scored, in an order that depends only on their contents, and where each
        stood among those given.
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
    is_linear
        Whether the model was itself asked to be linear.
    forward, date_column
        The further check forward in time, if it could be made, and the dates that prompted it.
    notices
        Of the kinds "training", "classes", "fold" (from a refit), "unsupported" (related rows
        may flatter the scores), "forward" (that check was clearly worse) and "moved".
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
    is_linear: bool = False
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
        is_known = ~np.isnan(self.rows.y[:, target])
        return self if is_known.all() else self.take(is_known)

    def subgroups(self) -> dict[str, Self]:
        by = self.rows.by
        labels = [] if by is None else sorted(set(by), key=_natural_order)
        return {label: self.take(np.asarray(by == label)) for label in labels}

    def measures(self, forecaster: str, target: int) -> dict[str, Measure]:
        """The scores as functions of the rows' weights. The target must be known in every row."""
        about = self.positive if self.targets.classes else target
        measures: dict[str, Measure] = self.forecasts[forecaster].measures(self.rows, about)
        if forecaster == "naive":  # It ranks no rows: it differs only from one fold to the next.
            measures.pop("calibration_slope", None)
            measures |= {name: lambda _: 0.5 for name in RANKINGS if name in measures}
        return measures

    @property
    def brief(self) -> dict[str, Any]:
        return {"rows": len(self.rows), "scores": self.scores}

    @cached_property
    def risks(self) -> list[SurvivalCalibration | None]:
        """For each censored target, the model's risks against Kaplan-Meier at the median value."""
        return [self._calibrate_survival(target) for target in range(len(self.targets.names))]

    def _calibrate_survival(self, target: int) -> SurvivalCalibration | None:
        if self.times is None or not is_censored(self.rows, target):
            return None
        part, middle = self.measured(target), len(self.times) // 2
        forecast = part.forecasts["model"]
        curves = forecast.survival[:, target, : middle + 1]
        return calibrate_survival(
            curves,
            # A late entrant's own risk is low for that reason alone.
            -curves[:, -1] if part.rows.entry is None else -forecast.median[:, target],
            self.times[: middle + 1, target],
            Lifetimes.of(part.rows, target),
            part.rows.weights,
            part.units,
        )

    @cached_property
    def scores(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By target and then by forecaster, in plain values. The model's have ``intervals``."""
        parts = [self.measured(target) for target in range(len(self.targets.names))]
        return {
            name: {who: part._score(who, target) for who in self.forecasts}
            for target, (name, part) in enumerate(zip(self.targets.names, parts, strict=True))
        }

    def _score(self, forecaster: str, target: int) -> dict[str, Any]:
        forecast, rows = self.forecasts[forecaster], self.rows
        if not len(rows):
            return {}
        measures = self.measures(forecaster, target)
        if isinstance(forecast, ClassForecast):
            bits = 0.0 if forecaster == "naive" else forecast.information(rows)
            others: dict[str, Any] = {"information_bits": bits}
        else:
            others = {"coverage": forecast.coverage(rows, target)}
        with np.errstate(invalid="ignore", divide="ignore"):
            values = {name: measure(rows.weights) for name, measure in measures.items()}
        scores = {name: value for name, value in values.items() if not np.isnan(value)}
        if abs(scores.get("bias", np.inf)) < 1e-9 * scores.get("rmse", 0):
            scores["bias"] = 0.0  # The folds' errors cancel, all but their rounding.
        if forecaster == "model":
            defined = {name: measures[name] for name in scores}
            others["intervals"] = bootstrap_intervals(defined, rows.weights, self.units)
            for name in others["intervals"].keys() & {"error_rate", *RANKINGS}:
                if np.isclose(scores[name], [0, 1]).any():
                    others["intervals"][name] = self._flawless_interval(name, scores[name], target)
        return scores | others

    def _flawless_interval(self, name: str, score: float, target: int) -> list[float]:
        """Every resample of a flawless score is flawless. A ranking rests on its events alone."""
        rows, counts = self.rows, np.ones(len(self.rows), bool)
        if name == "auc":
            counts = min(rows.y[:, 0] == self.positive, rows.y[:, 0] != self.positive, key=np.sum)
        elif name == "concordance" and rows.censored is not None:
            counts = rows.censored[:, target] <= 0
        return [*judge_share(counts[counts], rows.weights[counts], self.units[counts], score)[1:]]


def _natural_order(label: str) -> tuple[float, str]:
    """Labels that start with a number come first, in the order of those numbers."""
    with suppress(ValueError):
        if not np.isnan(number := float(label.split()[0].replace(",", ""))):
            return number, label
    return np.inf, label
