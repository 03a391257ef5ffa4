"""Gathering what a report needs, and writing it."""

from pathlib import Path
from typing import Any

from credenet._arrays import single_threaded_blas
from credenet._cli.messages import note, warn
from credenet._cli.options import USUAL_FOLDS
from credenet._cli.scoring import cross_validate_like
from credenet._errors import CredenetError
from credenet._evaluation.evaluation import Evaluation, evaluate
from credenet._files import atomic_write
from credenet._report.html import render
from credenet._report.subject import GivenRows, Policy, Subject
from credenet._report.summary import summarize


@single_threaded_blas()
def write_report(
    path: str,
    model: Any,
    model_path: str,
    commands: list[str],
    rows: GivenRows | None,
    n_folds: int | None,
    n_jobs: int,
    policy: Policy | None = None,
) -> None:
    """``n_folds`` is 0 for no refits, and None to refit only if ``rows`` are the training rows."""
    evaluation, cautions = None, []
    if rows is not None and rows.y is not None:
        try:
            evaluation = _score(model, rows, n_folds, n_jobs)
        except CredenetError as error:
            if n_folds or not rows.are_training:
                raise
            cautions.append(f"Cross-validation was not possible. {error}")
    origin = model._fitted.origin
    is_weighted = origin and any(word.startswith("--weight=") for word in origin.command)
    if is_weighted and evaluation and rows and rows.weights is None:
        cautions.append("The fit used weights, but these scores do not. Name them with --weight.")
    for message in cautions:
        warn(message)
    name = Path(model_path).name
    subject = Subject(model, name, tuple(commands), rows, evaluation, policy, tuple(cautions))
    page = render(summarize(subject))
    with atomic_write(path) as stream:
        stream.write(page)
    note(f"Wrote the report to {path}.")


def _score(model: Any, rows: GivenRows, n_folds: int | None, n_jobs: int) -> Evaluation | None:
    assert rows.y is not None
    if not n_folds and not rows.are_training:
        return evaluate(model, rows.X, rows.y, rows.weights)
    if n_folds == 0:
        return None
    if n_folds is None:
        n_folds = min(USUAL_FOLDS, model._fitted.n_rows)
        note(
            f"Scores on its training rows would flatter the model, so the report refits it "
            f"{n_folds} times to cross-validate. To skip that, use --cv 0."
        )
    return cross_validate_like(model, rows, n_folds, n_jobs)
