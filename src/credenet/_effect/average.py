"""`credenet.average_effect`, and what it returns."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._data.encoding import Encoding
from credenet._data.groups import GROUPS
from credenet._data.rows import merge_repeats, misaligned
from credenet._data.schema import Column, Schema
from credenet._effect.contrast import read_contrast
from credenet._effect.correction import Estimate, Units, corrected_average, slope_weights
from credenet._effect.propensity import doubt_overlap, fit_propensity
from credenet._errors import CredenetError, Notice, argument, warn
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._evaluation.folds import find_relations
from credenet._evaluation.rows import FrameRows, as_numbers, is_fitted, read_rows
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._io.names import quote, resolve_column
from credenet._problem.related_rows import are_copies
from credenet._row_fields import FIELDS, SIZES, takes_fields
from credenet._wording import figure

_MOST_FUNCTIONS, _FEWEST_FUNCTIONS, _MOST_CELLS = 256, 16, 20_000_000
_MOST_LEVELS = 200


@takes_fields()
def average_effect(
    model: Any,
    X: Any,
    y: Any,
    column: str | int,
    *,
    values: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    **fields: Any,
) -> "AverageEffect":
    """Estimate how much changing one column changes the target, on average over the rows.

    This is a cause's effect only if all that sways both the column and the target is among the
    other columns, and none of those is itself changed by this one.

    Parameters
    ----------
    model : fitted estimator
    X, y, sample_weight, groups, exposure, trials
        As for ``fit``, and usually the very rows that it was given.
    column : str or int
        By name, or by position from 0. Rows in which it is missing are left out.
    values : (old, new), optional
        By default a column of two values goes from the lower to the higher, or in alphabetical
        order. For any other number the effect is the average slope: that of one more unit.

    Returns
    -------
    AverageEffect
        It has ``estimate`` and ``interval(level)``, and prints as a sentence.
    """
    if not isinstance(model, BayesianEstimator) or not is_fitted(model):
        raise CredenetError("An average effect needs one of credenet's own models, fitted.")
    _, rows = read_rows(model, X, y, sample_weight=sample_weight, groups=groups, **fields)
    effect, notices = estimate_effect(fitted_model(model), rows, column, values)
    warn(*misaligned(X, y=y, groups=groups, sample_weight=sample_weight), *notices)
    return effect


class AverageEffect:
    """The average change in a target, or in the probability of the second of two classes.

    For a table of targets, or for more classes, the figures are arrays with an entry for each.
    """

    def __init__(self, change: str, estimates: dict[str, Estimate], is_single: bool) -> None:
        self._change, self._outcomes, self._is_single = change, list(estimates), is_single
        self._means, self._errors, self._freedom = np.transpose(list(estimates.values()))

    @property
    def estimate(self) -> Any:
        return self._shaped(self._means)

    def interval(self, level: float = 0.9) -> tuple[Any, Any]:
        """The lower and upper ends of the central interval that has probability ``level``."""
        scores = special.stdtrit(self._freedom, interval_levels(level)[:, None])
        lower, upper = map(self._shaped, self._means + self._errors * scores)
        return lower, upper

    def __repr__(self) -> str:
        return " ".join(self._sentences(0.9))

    def _sentences(self, level: float) -> list[str]:
        found = zip(self._outcomes, self._means, *np.atleast_1d(*self.interval(level)), strict=True)
        sentences = [
            f"{self._change} {'lowers' if mean < 0 else 'raises'} {outcome} by {figure(abs(mean))} "
            f"on average ({100 * level:.10g}% interval for the change: {figure(lower)} to "
            f"{figure(upper)})."
            for outcome, mean, lower, upper in found
        ]
        return [*sentences, "Only measured confounders are allowed for: the model's other columns."]

    def _shaped(self, figures: FloatArray) -> Any:
        return float(figures[0]) if self._is_single else figures.copy()


class _Outcomes(NamedTuple):
    """What the model's means are means of, (outcomes, rows), with NaN where it was not measured."""

    names: list[str]
    values: FloatArray
    sizes: FloatArray | float = 1.0


@single_threaded_blas()
def estimate_effect(
    fitted: FittedModel, rows: FrameRows, name: str | int, values: Any
) -> tuple[AverageEffect, list[Notice]]:
    """The effect and any doubts about it, for rows that `read_rows` has bundled."""
    index = fitted.schema.names.index(resolve_column(name, fitted.schema.names))
    column, table = fitted.schema.columns[index], fitted.read(rows.table)
    seen = table[:, index]
    is_kept = (rows.weights > 0) & (seen >= 0 if column.kind == "category" else ~np.isnan(seen))
    rows, table = rows.take(is_kept), table[is_kept]
    contrast = read_contrast(column, seen[is_kept], values)
    names, outcomes, sizes = (
        _classes(fitted, rows) if fitted.is_classifier else _numbers(fitted, rows)
    )
    weights = rows.weights * sizes * contrast.is_compared * ~np.isnan(outcomes)
    for outcome, own in zip(names, weights, strict=True):
        if len(np.unique(contrast.seen[own > 0])) < 2:
            raise CredenetError(
                f"These rows do not give {outcome} at two values of {quote(column.name)}. Add rows "
                "in which it was measured."
            )

    others = list(fitted.schema.columns)
    others[index] = Column(column.name, "constant")
    confounders, units = replace(fitted.schema, columns=tuple(others)), _units(fitted.schema, rows)
    expected, unmatched = fit_propensity(confounders, rows, contrast)
    encoding = Encoding.learn(
        confounders, table, rows.weights, soften=False, most_levels=_MOST_LEVELS
    )
    controls = np.column_stack([np.transpose(encoding.encode(table)), expected])
    n_functions = np.clip(_MOST_CELLS // outcomes.size, _FEWEST_FUNCTIONS, _MOST_FUNCTIONS)

    def means_at(value: FloatArray) -> FloatArray:
        changed = table.copy()
        changed[:, index] = value
        return fitted.functions(changed, n_functions)[:, -len(names) :]

    low, high, width = contrast.ends
    effects, shares = (means_at(high) - means_at(low)) / width, rows.weights / rows.weights.sum()
    residuals, estimates = np.nan_to_num(outcomes - means_at(contrast.seen)), {}
    for at, outcome in enumerate(names):
        pulls = slope_weights(contrast.treatment, controls, weights[at], rows.groups)
        estimates[outcome] = corrected_average(
            effects[:, at], residuals[:, at], shares, pulls, units
        )

    notices = doubt_overlap(contrast, unmatched)
    if fitted.groups and not fitted.groups.are_replicates and rows.groups is None:
        text = "The model was fitted to groups of rows, and the interval may be too narrow without "
        notices.append(Notice.of(text, GROUPS, ".", kind="ungrouped"))
    is_single = fitted.has_one_output or len(fitted.targets.classes) == 2
    return AverageEffect(str(contrast), estimates, is_single), notices


def _classes(fitted: FittedModel, rows: FrameRows) -> _Outcomes:
    classes = fitted.targets.classes
    shown = np.arange(len(classes) == 2, len(classes))
    is_class = np.where(np.isnan(rows.y), np.nan, rows.y == shown).T
    return _Outcomes([f"the probability of {classes[at]!r}" for at in shown], is_class)


def _numbers(fitted: FittedModel, rows: FrameRows) -> _Outcomes:
    """A count is taken for a size of one, and has the more say the larger its row is."""
    sizes: FloatArray = np.ones(len(rows))
    unit = ""
    for name in dict.fromkeys([*rows.fields, *sorted(fitted.likelihood.fields)]):
        if not FIELDS[name].is_condition:
            raise CredenetError(
                "An average effect does not go with ",
                argument(name),
                ", since the mean then rests on values that were never seen. Fit a classifier to "
                "whether the target passed some value, and ask for the effect on that.",
            )
        if name in SIZES:
            if name not in rows.fields or name not in fitted.likelihood.fields:
                raise CredenetError(
                    "Give ", argument(name), " here if, and only if, the fit had it."
                )
            sizes, unit = rows.fields[name], f", for {FIELDS[name].unit},"
    names = [f"{name!r}{unit}" for name in fitted.targets.names]
    return _Outcomes(names, rows.y.T / np.where(sizes > 0, sizes, np.nan), sizes)


def _units(schema: Schema, rows: FrameRows) -> Units:
    """Related rows are one case, and so is a weighted row, unless it tallies like cases."""
    sets = find_relations(schema, rows).sets
    n_units = sets.max() + 1
    if n_units < 2:
        raise CredenetError("All the rows are related, so no interval can be given. Add others.")
    if n_units < len(rows) or are_copies(merge_repeats(as_numbers(schema, rows))):
        return Units(sets, np.ones(n_units))
    return Units(sets, np.maximum(np.bincount(sets, rows.weights), 1.0))
