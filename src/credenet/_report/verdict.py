"""The answers that a report opens with: skill, trust, the inputs, and what else to worry about."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from credenet._data.schema import WORRIES
from credenet._data.suspicions import find_leaks
from credenet._errors import Notice, argument
from credenet._evaluation.judging import FEWEST_ROWS
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import mean_and_error
from credenet._evaluation.verdict import Finding, Tone, describe_outcome, judge_skill, judge_trust
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.model import NOVEL, are_too_many_novel
from credenet._report.inputs import directions, inputs_finding
from credenet._report.subject import Subject
from credenet._wording import count, listed, named, percent

_MOST_TARGETS = 4
_FEW_CLASS_ROWS = 10
_MOST_CHECKED_ROWS = 5000


def write_verdict(subject: Subject) -> Iterator[tuple[str, list[Finding]]]:
    """Each question, with the findings that answer it."""
    fitted, validation = subject.fitted, subject.validation
    if validation is None:
        skill = [_estimated_skill(fitted)]
        trust = [Finding("caution", "Not checked", "That takes rows which it has not seen.")]
        yield "How well does it predict?", skill
    else:
        skill, trust = _each_target(validation, judge_skill), _each_target(validation, judge_trust)
        yield "How well does it predict?", _outcomes(validation)
        yield "Is that better than simpler ways?", skill
    yield f"Can its {'probabilities' if fitted.is_classifier else 'error bars'} be trusted?", trust

    inputs = inputs_finding(fitted)._replace(points=list(directions(subject)))
    if inputs.tone != "bad" and all(one.tone == "bad" for one in skill):
        inputs = inputs.adding("Since the model shows no skill, this means little.")
    yield "Which inputs matter?", [inputs]

    if worries := list(dict.fromkeys(map(subject.word, _worries(subject)))):
        worry = Finding("caution", f"{count(len(worries), 'thing')} to look into", points=worries)
    elif validation is None:
        limit = "Without rows to score, little else could be checked."
        worry = Finding("neutral", "The fit's own checks found nothing", limit)
    else:
        limit = "No check can show that it will hold where conditions differ from these data."
        worry = Finding("good", "The checks found nothing else", limit)
    yield "What else is there to worry about?", [worry]


def _outcomes(validation: Validation) -> list[Finding]:
    measured = np.flatnonzero(~np.isnan(validation.rows.y).all(axis=0))
    findings = [describe_outcome(validation, target) for target in measured.tolist()]
    if len(findings) <= _MOST_TARGETS:
        return findings
    points = [one.headline for one in findings]
    return [Finding("neutral", "It differs from target to target", points=points)]


def _each_target(
    validation: Validation, judge: Callable[[Validation, int], Finding]
) -> list[Finding]:
    names = validation.targets.names
    findings = [
        Finding("caution", "Not measured", "These rows have no value of it.")
        if np.isnan(validation.rows.y[:, target]).all()
        else judge(validation, target)
        for target in range(len(names))
    ]
    if len(names) == 1:
        return findings
    if len(names) <= _MOST_TARGETS:
        return [one.opening_with(f"{named(n)}:") for n, one in zip(names, findings, strict=True)]
    groups: dict[tuple[Tone, str], list[str]] = {}
    for name, one in zip(names, findings, strict=True):
        groups.setdefault((one.tone, one.headline), []).append(named(name))
    worst_first = sorted(groups, key=lambda key: Finding(*key).rank)
    return [Finding(*key, f"For {listed(groups[key], 12)}.") for key in worst_first]


def _estimated_skill(fitted: FittedModel) -> Finding:
    estimate = fitted.own_estimate
    if estimate is None:
        return Finding("caution", "Not measured", "This fit gives no estimate of its own.")
    detail = (
        "By the fit's own estimate, its NLL (minus the log probability of a new row; lower is "
        f"better) is {estimate.nll:.2f} ± {estimate.standard_error:.2f}"
    )
    if estimate.baseline_nll is None:
        return Finding("caution", "Estimated, with nothing to compare it to", f"{detail}.")
    detail += f", against {estimate.baseline_nll:.2f} for ignoring the inputs."
    if estimate._is_from_folds:
        detail += " That errs on the gloomy side, since the final fit saw more rows."
    elif not estimate.is_reliable:
        detail += " The estimate is unreliable for this fit, and probably too hopeful."
    if not estimate._beats_baseline:
        return Finding("bad", "Estimated to be no better than ignoring the inputs", detail)
    tone: Tone = "neutral" if estimate.is_reliable else "caution"
    return Finding(tone, "Estimated to be better than ignoring the inputs", detail)


# What a careful reader would want to be warned of, besides poor scores.


def _worries(subject: Subject) -> Iterator[Notice]:
    yield from subject.notices
    yield from _of_overlap(subject)
    yield from _of_rows(subject)
    notices = subject.validation.notices if subject.validation else ()
    yield from (notice for notice in notices if notice.kind != "fold")
    if by_fold := [notice for notice in notices if notice.kind == "fold"]:
        more = f" The folds gave {count(len(by_fold) - 1, 'more such warning')}."
        yield Notice.of(by_fold[0], more * (len(by_fold) > 1))
    yield from (notice for notice in subject.fitted.column_notices if notice.kind in WORRIES)
    yield from subject.fitted.notices
    if subject.rows:
        yield from subject.fitted.tail_notices(subject.matrix[:_MOST_CHECKED_ROWS])
    yield from map(Notice.of, _of_scarcity(subject))


def _of_overlap(subject: Subject) -> Iterator[Notice]:
    """Only the whole training table can be recognised. These are the signs of a part of it."""
    validation, fitted, files = subject.validation, subject.fitted, subject.files
    if validation is None or validation.n_folds is not None:
        return
    flattery = " If the model was trained on any of them, the scores flatter it: use "
    remedy = Notice.of(flattery, argument("cv", 5), ".")
    estimate = fitted.own_estimate
    if fitted.origin and files and files.table_name == fitted.origin.table_name != "-":
        yield Notice.of(
            "These rows come from a file with the same name as the training file.", remedy
        )
    elif estimate is not None and len(fitted.targets.names) == 1:
        nlls = validation.forecasts["model"].nll(validation.rows, 0)
        nll, error = mean_and_error(nlls, validation.rows.weights, validation.units)
        if estimate.nll - nll > 3 * np.hypot(error, estimate.standard_error):
            yield Notice.of(
                f"These rows score much better (NLL {nll:.2f}) than the fit expected of new ones "
                f"({estimate.nll:.2f}).",
                remedy,
            )


def _of_rows(subject: Subject) -> Iterator[Notice]:
    rows, fitted = subject.rows, subject.fitted
    if rows is None:
        return
    yield from subject.table.warnings if subject.table else ()
    for name, values in zip(fitted.targets.names, rows.y.T, strict=True):
        target = pl.Series(name, values, nan_to_null=True)
        if target.count() > 1 and target.drop_nulls().n_unique() == 1:
            yield Notice.of(f"{named(name)} is the same in every row, so the scores say little.")
        yield from find_leaks(rows.table, target, fitted.is_classifier)
    if subject.are_training_rows:
        return
    sample = subject.matrix[:_MOST_CHECKED_ROWS]
    n_novel = int(np.sum(fitted.novelty.score(sample) > NOVEL))
    if are_too_many_novel(n_novel, len(sample)):
        yield Notice.of(
            f"{percent(n_novel / len(sample))} of these rows are unlike the training data, where "
            "1% is usual. Check for changed units, new categories or a new source."
        )
    yield from (one for one in fitted.batch().add(subject.matrix).notices() if one.kind == "drift")


def _of_scarcity(subject: Subject) -> Iterator[str]:
    fitted = subject.fitted
    n_rows, n_used = fitted.n_rows, fitted.schema.n_used
    if subject.are_training_rows and subject.validation:  # It has a table of counts written out.
        n_rows = max(n_rows, len(subject.validation.rows))
    if n_rows < max(FEWEST_ROWS, 2 * n_used):
        yield (
            f"It learned from only {count(n_rows, 'row')}, with {count(n_used, 'input')}. "
            "Other rows could well give another picture of which inputs matter."
        )
    if (shares := fitted.targets.class_prior) is not None:
        pairs = zip(fitted.targets.classes, shares * n_rows, strict=True)
        if rare := [named(label) for label, n in pairs if round(n) < _FEW_CLASS_ROWS]:
            yield (
                f"It saw fewer than {_FEW_CLASS_ROWS} training rows of "
                f"{'each of ' * (len(rare) > 1)}{listed(rare)}, which is little to learn from."
            )
