"""The answers that a report opens with: skill, trust, the inputs, and what else to worry about."""

from collections.abc import Callable, Iterator
from typing import get_args

import numpy as np
import polars as pl

from credenet._data.rows import some_rows
from credenet._data.suspicions import find_leaks
from credenet._errors import Notice, argument
from credenet._evaluation.forecasts import LEVEL, is_censored
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import FEWEST_UNITS, mean_and_error
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.model import NOVEL, are_too_many_novel
from credenet._report import judging
from credenet._report.parts import Answer, Finding, Tone
from credenet._report.subject import Subject
from credenet._report.vocabulary import listed, named, percent
from credenet._wording import class_name, count, figure
from credenet.plot._inputs import leading_columns

_MOST_TARGETS = 4
_NEGLIGIBLE_SHARE = 0.01
_ROUGH_COVERAGE = 0.78
_TOLERATED_RISK_GAP = 0.05
_FEW_ROWS = 30
_FEW_CLASS_ROWS = 10
_MOST_NOVELTY_ROWS = 5000


def write_verdict(subject: Subject) -> list[Answer]:
    fitted, validation = subject.fitted, subject.validation
    if validation is None:
        skill = [_estimated_skill(fitted)]
        trust = [Finding("caution", "Not checked", "That takes rows which it has not seen.")]
    else:
        skill = _each_target(validation, lambda target: judge_skill(fitted, validation, target))
        trust = _each_target(validation, lambda target: judge_trust(validation, target))

    if worries := list(dict.fromkeys(map(subject.word, _worries(subject)))):
        worry = Finding("caution", f"{count(len(worries), 'thing')} to look into", points=worries)
    elif validation is None:
        limit = "Without rows to score, little else could be checked."
        worry = Finding("neutral", "The fit's own checks found nothing", limit)
    else:
        limit = "No check can show that it will hold where conditions differ from these data."
        worry = Finding("good", "The checks found nothing else", limit)
    inputs = _inputs(fitted)
    if inputs.tone != "bad" and all(one.tone == "bad" for one in skill):
        doubt = "Since the model shows no skill, this means little."
        inputs = inputs._replace(detail=f"{inputs.detail} {doubt}".lstrip())
    uncertainty = "probabilities" if fitted.is_classifier else "error bars"
    return [
        Answer("How well does it predict?", skill),
        Answer(f"Can its {uncertainty} be trusted?", trust),
        Answer("Which inputs matter?", [inputs]),
        Answer("What else is there to worry about?", [worry]),
    ]


def _each_target(validation: Validation, judge: Callable[[int], Finding]) -> list[Finding]:
    names = validation.targets.names
    findings = [
        Finding("caution", "Not measured", "These rows have no value of it.")
        if np.isnan(validation.rows.y[:, target]).all()
        else judge(target)
        for target in range(len(names))
    ]
    if len(names) == 1:
        return findings
    if len(names) <= _MOST_TARGETS:
        return [_opening_with(f"{named(n)}:", one) for n, one in zip(names, findings, strict=True)]
    groups: dict[tuple[Tone, str], list[str]] = {}
    for name, one in zip(names, findings, strict=True):
        groups.setdefault((one.tone, one.headline), []).append(named(name))
    worst_first = sorted(groups, key=lambda key: _rank(key[0]))
    return [Finding(*key, f"For {listed(groups[key], 12)}.") for key in worst_first]


def judge_skill(fitted: FittedModel, validation: Validation, target: int) -> Finding:
    finding = _skill(fitted, validation, target)
    later = validation.forward
    if later is not None and any(notice.kind == "forward" for notice in validation.notices):
        ahead = f"Forward in time it does clearly worse. {_errors(fitted, later, target)}"
        finding = finding._replace(detail=f"{finding.detail} {ahead}")
    return _within_its_support(finding, validation, "unsupported", "forward")


def judge_trust(validation: Validation, target: int) -> Finding:
    """The worse of the verdicts in the folds and, if there are dates, forward in time."""
    check = _trust_in_probabilities if validation.targets.classes else _trust_in_error_bars
    finding, later = check(validation.measured(target), target), validation.forward
    if later is not None and len((later := later.measured(target)).rows):
        ahead = check(later, target)
        if _rank(ahead.tone) < _rank(finding.tone):
            verdict = f"In random folds: {finding.headline.lower()}."
            return _opening_with(
                "Forward in time:", ahead._replace(detail=f"{ahead.detail} {verdict}")
            )
    return _within_its_support(finding, validation, "unsupported")


def _within_its_support(finding: Finding, validation: Validation, *kinds: str) -> Finding:
    """No tick for what folds have shown that may not stand for the rows to come."""
    if finding.tone == "good" and any(notice.kind in kinds for notice in validation.notices):
        return Finding("caution", f"{finding.headline}, but only in these folds", finding.detail)
    return finding


def _rank(tone: Tone) -> int:
    return get_args(Tone).index(tone)


def _opening_with(words: str, finding: Finding) -> Finding:
    return finding._replace(headline=f"{words} {finding.headline[0].lower()}{finding.headline[1:]}")


# How well it predicts.


def _skill(fitted: FittedModel, validation: Validation, target: int) -> Finding:
    part, detail = validation.measured(target), _errors(fitted, validation, target)
    if len(part.rows) < judging.FEWEST_ROWS or part.n_units < FEWEST_UNITS:
        return Finding("caution", "Too few rows to judge", detail)
    over_naive = judging.lead_over(part, "naive", target)
    if over_naive.sign < 1:
        degree = "Worse" if over_naive.sign else "Not clearly better"
        tone: Tone = "caution" if over_naive.size > over_naive.standard_error else "bad"
        return Finding(tone, f"{degree} than ignoring the inputs", detail)
    if not fitted.is_classifier and not judging.is_more_accurate(part, "naive", target):
        headline = "Not clearly more accurate than ignoring the inputs"
        return Finding("caution", headline, f"{detail} Its gain is in the error bars.")
    if "linear" not in part.forecasts or fitted.is_linear:
        return Finding("good", "Clearly better than ignoring the inputs", detail)

    doubt = "probabilities" if fitted.is_classifier else "error bars"
    over_linear = judging.lead_over(part, "linear", target).sign
    if over_linear < 0:
        detail += f" The linear model's NLL, which judges the {doubt} too, is clearly lower."
        return Finding("caution", "Better than guessing, but worse than a linear model", detail)
    if over_linear == 0:
        return Finding("neutral", "Better than guessing; no clear gain over a linear model", detail)
    if judging.is_more_accurate(part, "linear", target):
        return Finding("good", "Clearly better than a linear model", detail)
    return Finding("good", f"Better {doubt} than a linear model; no clear gain in accuracy", detail)


def _errors(fitted: FittedModel, validation: Validation, target: int) -> str:
    """The leading score, beside the baselines'. For a risk that is its discrimination."""
    scores = validation.scores()[validation.targets.names[target]]
    openings: dict[str, tuple[str, Callable[[float], str]]] = {
        "auc": ("Its discrimination (AUC) is {}", "{:.2f}".format),
        "concordance": ("Its concordance is {}", "{:.2f}".format),
        "rmse": ("Its typical error (RMSE) is {}", figure),
        "error_rate": ("It chooses the wrong class for {} of rows", "{:.1%}".format),
        "nll": ("Its NLL is {}", "{:.2f}".format),
    }
    key = next((key for key in openings if key in scores["model"]), None)
    if key is None:
        return ""
    opening, spell = openings[key]
    value, is_ranking = spell(scores["model"][key]), key in ("auc", "concordance")
    if is_ranking and (ends := scores["model"]["intervals"].get(key)):
        value += " (95% interval {} to {})".format(*map(spell, ends))
    has_rival = key in scores.get("linear", ()) and not fitted.is_linear
    rivals = [f"{spell(scores['linear'][key])} for a linear model"] if has_rival else []
    rivals.append(f"{spell(0.5 if is_ranking else scores['naive'][key])} for ignoring the inputs")
    return f"{opening.format(value)}, against {listed(rivals)}."


def _estimated_skill(fitted: FittedModel) -> Finding:
    estimate = fitted.own_estimate
    if estimate is None:
        return Finding("caution", "Not measured", "This fit gives no estimate of its own.")
    detail = (
        "By the leave-one-out estimate, its NLL (minus the log probability of a new row; lower is "
        f"better) is {estimate.nll:.2f} ± {estimate.standard_error:.2f}"
    )
    if estimate.baseline_nll is None:
        return Finding("caution", "Estimated, with nothing to compare it to", f"{detail}.")
    detail += f", against {estimate.baseline_nll:.2f} for ignoring the inputs."
    if not estimate.is_reliable:
        detail += " The estimate is unreliable for this fit, and probably too hopeful."
    if not estimate._beats_baseline:
        return Finding("bad", "Estimated to be no better than ignoring the inputs", detail)
    tone: Tone = "neutral" if estimate.is_reliable else "caution"
    return Finding(tone, "Estimated to be better than ignoring the inputs", detail)


# Whether its uncertainty can be taken at face value.


def _trust_in_error_bars(part: Validation, target: int) -> Finding:
    forecast, weights = part.forecasts["model"], part.rows.weights
    pit = forecast.pit[:, target]
    held = judging.judge_coverage(pit, weights, part.units)
    detail = (
        f"Its 90% intervals held {held.share:.0%} of {count(len(pit), 'true value')}. On that "
        f"evidence they hold between {held.lower:.0%} and {held.upper:.0%}."
    )
    if is_censored(part.rows, target):
        detail += " A censored value counts by its chance of being inside."
    elif np.any(forecast.at_most > forecast.below):
        detail += " A value at the end of an interval is counted as partly inside."
    if held.against(LEVEL) < 0:
        return Finding("bad" if held.share < 0.8 else "caution", "They are too narrow", detail)
    if risks := part.survival_calibration(target):
        said, seen = risks.predicted[0], risks.observed[0]
        detail += (
            f" It gives a value up to {figure(risks.horizon)} a chance of {percent(said)}, and "
            f"Kaplan-Meier gives {percent(seen)}."
        )
        if abs(said - seen) > _TOLERATED_RISK_GAP and not risks.lower[0] <= said <= risks.upper[0]:
            return Finding("caution", "Its risks differ from what happened", detail)
    if held.against(LEVEL) > 0:
        return Finding("neutral", "They are wider than they need be", detail)
    if len(pit) < judging.FEWEST_ROWS or part.n_units < FEWEST_UNITS:
        return Finding("caution", "Too few rows to judge", detail)
    if worst := judging.worst_level(pit, weights, part.units):
        detail += " But its {:.0%} intervals held {:.0%}. Other noise may suit.".format(*worst)
        return Finding("caution", "They hold at 90%, but not at every level", detail)
    if held.lower < _ROUGH_COVERAGE:
        return Finding("neutral", "No clear fault, on a rough check", detail)
    return Finding("good", "They hold about as often as they claim", detail)


def _trust_in_probabilities(part: Validation, target: int) -> Finding:
    """Of several classes, the chosen one is judged, and then each that is clearly at fault."""
    proba, true, classes = part.forecasts["model"].proba, part.rows.y[:, 0], part.targets.classes
    indices = range(len(classes)) if part.positive is None else [part.positive]
    events = [(named(class_name(classes[k])), true == k, proba[:, k]) for k in indices]
    if part.positive is None:
        events.insert(0, ("the chosen class", true == proba.argmax(axis=1), proba.max(axis=1)))
    results = {
        name: judging.judge_calibration(
            happened, chance, part.rows.weights, part.units, len(events)
        )
        for name, happened, chance in events
    }
    event = next((name for name in results if results[name].fault), events[0][0])
    result = results[event]
    where = "In the group of rows most at fault," if result.fault in ("slope", "bin") else "Overall"
    detail = (
        f"{where} it gave {event} a probability of {result.predicted:.1%}, and that was the truth "
        f"in {result.observed:.1%}."
    )
    if np.isfinite(result.slope):
        detail += f" The calibration slope is {result.slope:.2f}, where 1 is ideal."
    if result.fault:
        detail += " That is more than chance."
        return Finding("bad" if result.is_gross else "caution", "Not at face value", detail)
    if len(true) < 2 * judging.FEWEST_ROWS:
        return Finding("caution", "Too few rows to judge", detail)
    if not result.is_precise:
        detail += " These rows are too few to rule out a twofold error."
        return Finding("neutral", "No clear fault, on a rough check", detail)
    return Finding("good", "They agree with what happened", detail)


def _inputs(fitted: FittedModel) -> Finding:
    names, shares, _ = leading_columns(fitted, len(fitted.relevance))
    if len(names) < 2:
        headline = f"It has only one, {named(names[0])}" if names else "No column could be used"
        return Finding("neutral" if names else "bad", headline)
    if not any(shares):
        return Finding("neutral", "None, since the target is constant")
    n_leading = min(int(np.searchsorted(np.cumsum(shares), 0.8)) + 1, 3)
    if n_leading == len(names):
        return Finding("neutral", f"All of them: {listed([named(name) for name in names])}")
    leading, total = listed([named(name) for name in names[:n_leading]]), sum(shares[:n_leading])
    detail = (
        f"{'They account' if n_leading > 1 else 'It accounts'} for {total:.0%} of the effect on "
        "the predictions."
    )
    if n_idle := sum(share < _NEGLIGIBLE_SHARE for share in shares):
        verb = "has under 1%" if n_idle == 1 else "have under 1% each"
        detail += f" Of the {len(names):,} inputs, {n_idle:,} {verb}."
    return Finding(
        "neutral", f"Mostly {leading}" if total > 0.5 else f"Many, led by {leading}", detail
    )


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
    yield from (notice for notice in subject.fitted.column_notices if notice.kind == "repeated_key")
    yield from subject.fitted.notices
    yield from map(Notice.of, _of_scarcity(subject.fitted))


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
    sample = subject.matrix[some_rows(len(rows), _MOST_NOVELTY_ROWS)]
    n_novel = int(np.sum(fitted.novelty.score(sample) > NOVEL))
    if are_too_many_novel(n_novel, len(sample)):
        yield Notice.of(
            f"{percent(n_novel / len(sample))} of these rows are unlike the training data, where "
            "1% is usual. Check for changed units, new categories or a new source."
        )
    yield from (one for one in fitted.batch().add(subject.matrix).notices() if one.kind == "drift")


def _of_scarcity(fitted: FittedModel) -> Iterator[str]:
    n_used = fitted.schema.n_used
    if fitted.n_rows < max(_FEW_ROWS, 2 * n_used):
        yield (
            f"It learned from only {count(fitted.n_rows, 'row')}, with {count(n_used, 'input')}. "
            "Other rows could well give another picture of which inputs matter."
        )
    if (shares := fitted.targets.class_prior) is not None:
        pairs = zip(fitted.targets.classes, shares * fitted.n_rows, strict=True)
        if rare := [named(label) for label, n in pairs if round(n) < _FEW_CLASS_ROWS]:
            yield (
                f"It saw fewer than {_FEW_CLASS_ROWS} training rows of "
                f"{'each of ' * (len(rare) > 1)}{listed(rare)}, which is little to learn from."
            )
