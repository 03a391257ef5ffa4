"""`credenet.report`: gather what there is to know about a model, and write the page."""

import os
from pathlib import Path
from typing import Any

from sklearn.base import clone

from credenet._arrays import single_threaded_blas
from credenet._data.targets import Targets
from credenet._errors import CredenetError, Notice, argument, notice_of, warn
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._evaluation.folds import USUAL_FOLDS
from credenet._evaluation.rows import FrameRows, are_training_rows, fit_rows, is_fitted, read_rows
from credenet._evaluation.validation import validate
from credenet._files import atomic_write, check_destination
from credenet._fitted.model import FittedModel
from credenet._fitted.prior_shift import doubt_priors, estimate_shift
from credenet._report.subject import Files, Policy, Subject
from credenet.decision._checks import read_priors


def report(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    path: str | os.PathLike[str],
    cv: Any = None,
    priors: Any = None,
    loss: Any = None,
    reject_below: float | None = None,
    reject_loss: float | None = None,
    **per_row: Any,
) -> None:
    """Write one HTML file that says how good a model is, what it relies on, and what to watch.

    Parameters
    ----------
    model : estimator
        If it is not fitted, a clone is fitted to the rows.
    X, y : optional
        Labelled rows that the model has not seen, or its training rows, which are then
        cross-validated. ``X`` alone gives the inputs' curves but no scores.
    path : str or path
        Must end in .html.
    cv : None, int or scikit-learn splitter
        As for `evaluate`. None means five folds for the training rows, and 0 means no refits.
    priors, loss, reject_below, reject_loss
        A classifier's policy, as in `credenet.decision`. ``priors`` may also be ``"estimate"``.
    **per_row
        ``groups``, ``time``, ``by``, ``sample_weight``, ``censored`` and the other row fields,
        as for `evaluate`.
    """
    check_report_name(path)
    if X is None:
        if y is not None or cv or per_row or isinstance(priors, str):
            raise CredenetError(
                "Give the rows as X, or leave out the arguments that are about them."
            )
        if not isinstance(model, BayesianEstimator) or not is_fitted(model):
            raise CredenetError("A report without rows needs one of credenet's models, fitted.")
    labelled = None if X is None else read_rows(model, X, y, **per_row)
    if labelled and not is_fitted(model):
        model = fit_rows(clone(model), *labelled)
        labelled = read_rows(model, X, y, **per_row)
    policy = Policy(fitted_model(model).targets.classes, priors, loss, reject_below, reject_loss)
    write_report(path, model, labelled, cv, policy)


def check_report_name(path: str | os.PathLike[str]) -> None:
    check_destination(path)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise CredenetError(f"A report is a web page, so end its name in .html, unlike {path}.")


@single_threaded_blas()
def write_report(
    path: str | os.PathLike[str],
    model: BayesianEstimator,
    labelled: tuple[Targets, FrameRows] | None,
    cv: Any,
    policy: Policy | None,
    files: Files | None = None,
) -> None:
    """``labelled`` comes from `read_rows`, and ``cv`` is as in `report`."""
    fitted, notices, validation = fitted_model(model), [], None
    targets, rows = labelled or (fitted.targets, None)
    policy = _settled(policy, fitted, rows) if policy and policy.is_given else None
    is_training = rows is not None and are_training_rows(model, rows)
    if rows is not None and (cv or (rows.is_informative.any() and not is_training)):
        validation = validate(model, targets, rows, cv=cv or None)
    elif rows is not None and is_training and cv is None:
        n_folds = min(USUAL_FOLDS, fitted.n_rows)
        if files is not None:
            files.on_refitting(n_folds)
        try:
            validation = validate(model, targets, rows, cv=n_folds)
        except CredenetError as error:
            notices.append(Notice.of("Cross-validation was not possible. ", notice_of(error)))

    was_weighted = fitted.origin is not None and "sample_weight" in fitted.origin.roles
    if was_weighted and validation and rows and (rows.weights == 1).all():
        text = "The fit used weights, but these scores do not. Name them with "
        notices.append(Notice.of(text, argument("sample_weight", flag="--weight"), "."))
    if rows is not None and policy is not None and policy.priors is not None:
        notices += doubt_priors(fitted, fitted.batch().add(fitted.read(rows.table)))
    warn(*notices)
    from credenet._report.page import render  # It brings in Matplotlib.

    page = render(Subject(model, files, rows, is_training, validation, policy, tuple(notices)))
    with atomic_write(path) as stream:
        stream.write(page)


def _settled(policy: Policy, fitted: FittedModel, rows: FrameRows | None) -> Policy:
    """Check the rules before any long work is done, and estimate the priors if that is asked."""
    if not fitted.is_classifier:
        raise CredenetError(
            "This model predicts a number, so it takes no priors, loss or rejection."
        )
    policy.decide([fitted.targets.class_prior])
    if policy.must_estimate and rows is not None:
        table = fitted.read(rows.table)
        shift = estimate_shift(fitted, fitted.predictions(table).T, fitted.batch().add(table))
        return policy._replace(priors=shift.priors, are_priors_estimated=True)
    priors = None if policy.priors is None else read_priors(policy.priors, fitted.classes)
    return policy._replace(priors=priors)
