"""The reasons why scores may not mean what they seem to, each as a notice with its remedy."""

from collections.abc import Iterator, Sequence

import numpy as np

from credenet._data.groups import GROUPS
from credenet._errors import Notice, Phrase, argument
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._evaluation.folds import Fold, Relations
from credenet._evaluation.rows import FrameRows, is_fitted
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import mean_and_error
from credenet._evaluation.verdict import describe_bias, judge_trust
from credenet._io.names import quote, quote_all
from credenet._wording import in_quotes
from credenet.metrics import prior_check

# Forward refits have fewer rows to learn from, which alone may cost a little: this many nats for
# numbers, and this share of the NLL for classes.
_TOLERATED_LOSS = 0.1

_UPDATE = Phrase("model.update(X, y)", "`credenet update`")
_TRAINING_ROWS = Notice.of(
    "These are the very rows that the model was trained on, so the scores flatter it and say "
    "little about new rows. Use other rows, or cross-validate with ",
    argument("cv", 5),
    ".",
    kind="training",
)


def of_result(result: Validation) -> Iterator[Notice]:
    """All the notices, around those that came up on the way to the result."""
    if result.scheme == "training":
        yield _TRAINING_ROWS
    yield from _of_forward_check(result)
    yield from result.notices
    yield from [*_of_classes(result)] or _of_moved_process(result)


def of_related_rows(
    model: BayesianEstimator, rows: FrameRows, relations: Relations, folds: Sequence[Fold]
) -> Iterator[Notice]:
    """Rows that are known to be related, but that the folds did not keep together."""
    sets = relations.sets
    if any(np.isin(sets[fold.held_out], sets[fold.training]).any() for fold in folds):
        yield Notice.of(
            f"The splitter puts related rows ({relations.name or 'rows'}) on both sides of a fold, "
            "so the scores flatter the model. Give cv a number, or a splitter such as GroupKFold.",
            kind="unsupported",
        )
    if rows.groups is not None:
        return
    fitted = fitted_model(model) if is_fitted(model) else None
    keys = fitted.schema.keys if fitted else ()
    absent = [key for key in keys if not rows.table.get_column(key).count()]
    if fitted and fitted.groups and not fitted.groups.are_replicates:
        reason = "The model was fitted with groups, but the folds were not told of them"
    elif unused := [*relations.unused_keys, *absent]:
        reason = f"Rows share values of {quote_all(unused)}, but the folds could not go by those"
    else:
        return
    yield Notice.of(
        f"{reason}, so the scores may flatter the model on new groups. Name the groups with ",
        GROUPS,
        ".",
        kind="unsupported",
    )


def _of_forward_check(result: Validation) -> Iterator[Notice]:
    """Compare the two forecasts of the later rows: from earlier rows only, and in random folds."""
    if result.forward is None:
        if result.date_column is not None:
            yield Notice.of(
                f"The model could not be checked forward in time by {quote(result.date_column)}, "
                "so the scores may not hold for later rows. Score it on rows from a later period.",
                kind="unsupported",
            )
        return
    later = result.take(np.isin(result.positions, result.forward.positions))
    for target, name in enumerate(result.targets.names):
        forward, mixed = result.forward.measured(target), later.measured(target)
        if not len(rows := forward.rows):
            continue
        ahead, within = (part.forecasts["model"].nll(rows, target) for part in (forward, mixed))
        loss, error = mean_and_error(ahead - within, rows.weights, forward.units)
        usual = float(np.average(within, weights=rows.weights))
        if loss > max(2 * error, _TOLERATED_LOSS * (usual if result.targets.classes else 1)):
            yield Notice.of(
                f"Forward in time by {quote(result.date_column)}, {quote(name)} is predicted "
                f"clearly worse: NLL {usual + loss:.2f}, against {usual:.2f} for the same rows in "
                "random folds. If the model is for later dates, judge it with ",
                Phrase("time=", argument("time", result.date_column).command),
                ".",
                kind="forward",
            )


def _of_moved_process(result: Validation) -> Iterator[Notice]:
    """Later rows may follow other rules while their inputs look just the same."""
    for target, name in enumerate(result.targets.names):
        part = result.measured(target)
        if result.scheme not in ("held-out", "forward") or not len(part.rows):
            continue
        fault = in_quotes(describe_bias(part, target))
        if not fault and judge_trust(part, target).tone == "bad":
            fault = f"On these rows, the model is surer of {quote(name)} than it should be."
            if result.targets.classes:  # Probabilities can also fail by being too timid.
                fault = f"On these rows, the probabilities of {quote(name)} are clearly off."
        if fault:
            yield Notice.of(
                f"{fault} The process may have moved since training, even if the inputs show no "
                "drift. To bring the model up to date, give these rows to ",
                _UPDATE,
                ".",
                kind="moved",
            )


def _of_classes(result: Validation) -> Iterator[Notice]:
    """Classes that training lacked, or that have become more or less frequent."""
    classes, rows = result.targets.classes, result.rows
    if not classes:
        return
    true, proba = rows.y[:, 0].astype(int), result.forecasts["model"].proba
    if (is_unknown := proba[np.arange(len(true)), true] == 0).any():
        labels = [classes[index] for index in np.unique(true[is_unknown])]
        yield Notice.of(
            f"{is_unknown.sum()} row(s) have a class that was absent from training "
            f"({quote_all(labels)}). Each counts as an error and costs 36 nats of "
            "NLL. Check the spelling, or merge rare classes.",
            kind="classes",
        )
        return
    check = prior_check(true, proba, classes=range(len(classes)))
    worst = int(np.argmax(abs(check.mean_output - check.class_fraction)))
    # That test takes every row for one independent case.
    excess, error = mean_and_error((true == worst) - proba[:, worst], rows.weights, result.units)
    if check.p_value <= 1e-3 and not np.ptp(rows.weights) and abs(excess) > 2 * error:
        yield Notice.of(
            f"Class {quote(classes[worst])} makes up {check.class_fraction[worst]:.1%} of these "
            f"rows, but the model expects {check.mean_output[worst]:.1%}. If the classes' "
            "frequencies have changed since training, predict with ",
            argument("priors"),
            ". If the process itself has moved, give these rows to ",
            _UPDATE,
            ".",
            kind="classes",
        )
