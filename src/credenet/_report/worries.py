"""What a careful reader would want to be warned of, besides poor scores."""

from collections.abc import Iterator

import numpy as np

from credenet._data.rows import some_rows
from credenet._data.suspicions import find_giveaways
from credenet._report import judging
from credenet._report.conclusions import NOVEL, are_too_many_novel
from credenet._report.subject import GivenRows, Subject
from credenet._report.vocabulary import listed, named, percent
from credenet._wording import count, with_flags

_FEW_ROWS = 30
_FEW_CLASS_ROWS = 10
_MOST_NOVELTY_ROWS = 5000


def find_worries(subject: Subject) -> list[str]:
    worries = [*subject.cautions]
    if subject.rows is not None:
        worries += [*_of_overlap(subject, subject.rows), *_of_rows(subject, subject.rows)]
    if subject.evaluation is not None:
        worries += _without_repeats_by_fold(subject.evaluation.warnings)
    worries += [*subject.state.diagnostics.warnings, *_of_scarcity(subject)]
    return [with_flags(worry) for worry in dict.fromkeys(worries)]


def _of_overlap(subject: Subject, rows: GivenRows) -> Iterator[str]:
    """Only the whole training table can be recognised. These are the signs of a part of it."""
    evaluation, state = subject.evaluation, subject.state
    if evaluation is None or evaluation.n_folds is not None:
        return
    remedy = "If the model was trained on any of them, the scores flatter it: use --cv 5."
    estimate = state.diagnostics.leave_one_out
    if state.origin and rows.name in state.origin.command[2:3] and rows.name != "-":
        yield f"These rows come from a file with the same name as the training file. {remedy}"
    elif estimate is not None and len(state.targets.names) == 1:
        surprises = judging.surprises(evaluation, "model", 0)
        nll, error = judging.mean_and_error(surprises, evaluation.labelled.weights)
        if estimate.nll - nll > 3 * np.hypot(error, estimate.standard_error):
            yield (
                f"These rows score much better (NLL {nll:.2f}) than the fit expected of new ones "
                f"({estimate.nll:.2f}). {remedy}"
            )


def _of_rows(subject: Subject, rows: GivenRows) -> Iterator[str]:
    yield from rows.table.warnings
    for target in () if rows.y is None else rows.y:
        if target.count() > 1 and target.drop_nulls().n_unique() == 1:
            yield f"{named(target.name)} is the same in every row, so the scores say little."
        yield from find_giveaways(rows.X, target, bool(subject.state.targets.classes))
    if rows.are_training:
        return
    sample = subject.matrix[some_rows(len(subject.matrix), _MOST_NOVELTY_ROWS)]
    n_novel = int(np.sum(subject.state.novelty.score(sample) > NOVEL))
    if are_too_many_novel(n_novel, len(sample)):
        yield (
            f"{percent(n_novel / len(sample))} of these rows are unlike the training data, where "
            "1% is usual. Check for changed units, new categories or a new source."
        )


def _without_repeats_by_fold(warnings: tuple[str, ...]) -> list[str]:
    by_fold = [message for message in warnings if message.startswith("In fold ")]
    others = [message for message in warnings if message not in by_fold]
    if len(by_fold) > 1:
        by_fold = [f"{by_fold[0]} The folds gave {count(len(by_fold) - 1, 'more such warning')}."]
    return others + by_fold


def _of_scarcity(subject: Subject) -> Iterator[str]:
    state = subject.state
    n_used = state.schema.n_used
    if state.n_rows < max(_FEW_ROWS, 2 * n_used):
        yield (
            f"It learned from only {count(state.n_rows, 'row')}, with {count(n_used, 'input')}. "
            "Other rows could well give another picture of which inputs matter."
        )
    if (shares := state.targets.class_prior) is not None:
        pairs = zip(state.targets.classes, shares * state.n_rows, strict=True)
        if rare := [named(label) for label, n in pairs if round(n) < _FEW_CLASS_ROWS]:
            yield (
                f"It saw fewer than {_FEW_CLASS_ROWS} training rows of "
                f"{'each of ' * (len(rare) > 1)}{listed(rare)}, which is little to learn from."
            )
