"""`credenet.evaluate`, and what it returns."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from credenet._data.rows import misaligned
from credenet._errors import warn
from credenet._evaluation.rows import read_rows
from credenet._evaluation.scores import Validation
from credenet._evaluation.tables import describe
from credenet._evaluation.validation import validate
from credenet._evaluation.verdict import describe_outcome, judge_skill, judge_trust
from credenet._row_fields import given_fields, takes_fields
from credenet._wording import in_quotes


@takes_fields()
def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    sample_weight: Any = None,
    **fields: Any,
) -> "Evaluation":
    """Score a model on rows that it has not seen, beside a linear and a naive baseline.

    Parameters
    ----------
    model : estimator
        It is left unchanged, and need not be fitted if ``cv`` is given.
    X, y, sample_weight, **fields
        As for ``fit``: ``censored``, ``exposure`` and so on.
    cv : None, int or scikit-learn splitter
        None scores the model as it is. Otherwise clones are refitted, as parallel tasks on the
        model's ``n_jobs``. A number of folds keeps copies, replicates and rows that share a key
        together, and adds a check forward in time if ``X`` has dates.
    groups : array of shape (rows,), optional
        Rows with the same label are held out together, and count once in the intervals.
    time : array of shape (rows,), optional
        Dates or numbers. With a number of folds, the later half of the rows is cut into that
        many periods, each predicted from earlier rows. A splitter gets the rows in this order.
    by : array of shape (rows,), optional
        Labels of subgroups to score separately. A measurement is cut at its quartiles.

    Returns
    -------
    Evaluation
        Prints as a table, with a verdict and any warnings. ``to_dict()`` gives the same in plain
        values.

    Examples
    --------
    >>> from credenet import BayesianMLPRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 1))
    >>> y = 2 * X[:, 0] + rng.normal(scale=0.2, size=60)
    >>> model = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=())
    >>> scores = evaluate(model, X, y, cv=3).to_dict()["scores"]["y"]
    >>> round(scores["model"]["rmse"], 1), scores["naive"]["rmse"] > 1.5
    (0.2, True)
    """
    per_row = {"sample_weight": sample_weight, "groups": groups, "time": time, "by": by}
    per_row |= given_fields(fields)
    targets, rows = read_rows(model, X, y, **per_row)
    warn(*misaligned(X, y=y, **per_row))
    return Evaluation(validate(model, targets, rows, cv=cv))


class Evaluation:
    """A model's scores beside those of the baselines. `evaluate` returns it."""

    def __init__(self, validation: Validation) -> None:
        self._validation = validation

    def to_dict(self) -> dict[str, Any]:
        """The scores by target and forecaster, and how they were got, in values that JSON holds."""
        return copy.deepcopy(self._summary)

    def __repr__(self) -> str:
        warnings = (f"Warning: {text}" for text in self._summary["warnings"])
        return "\n".join([*describe(self._summary), *warnings])

    @cached_property
    def _summary(self) -> dict[str, Any]:
        result = self._validation
        classes, forward = result.targets.classes, result.forward
        return {
            "task": "classification" if classes else "regression",
            "rows": len(result.rows),
            "rows_without_target": result.n_unlabelled,
            "folds": result.n_folds,
            "on_training_rows": result.scheme == "training",
            "scheme": result.scheme,
            "independent_units": result.n_units,
            "classes": list(classes) or None,
            "positive_class": None if result.positive is None else classes[result.positive],
            "scores": result.scores,
            "verdict": {name: _verdict(result, at) for at, name in enumerate(result.targets.names)},
            "survival_calibration": {
                name: {key: np.asarray(value).tolist() for key, value in found._asdict().items()}
                for target, name in enumerate(result.targets.names)
                if (found := result.risks[target])
            },
            "subgroups": {label: part.brief for label, part in result.subgroups().items()},
            "forward": forward and {"column": result.date_column, **forward.brief},
            "sources": result.sources,
            "warnings": [str(notice) for notice in result.notices],
        }


def _verdict(result: Validation, target: int) -> list[str]:
    """What the report opens with: what happens, how that compares, and whether its doubt holds."""
    if not len(result.measured(target).rows) or result.scheme == "training":
        return []
    doubt = "Its probabilities:" if result.targets.classes else "Its error bars:"
    findings = (
        describe_outcome(result, target),
        judge_skill(result, target),
        judge_trust(result, target).opening_with(doubt),
    )
    return [in_quotes(f"{one.headline}. {one.detail}".rstrip()) for one in findings]
