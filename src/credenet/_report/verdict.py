"""The answers that a report opens with."""

from collections.abc import Callable
from typing import get_args

import numpy as np

from credenet._evaluation.evaluation import Evaluation
from credenet._fitted.model import FittedModel
from credenet._report import judging
from credenet._report.parts import Answer, Finding, Tone
from credenet._report.skill import estimated_skill, measured_skill
from credenet._report.subject import Subject
from credenet._report.trust import trust_in_error_bars, trust_in_probabilities
from credenet._report.vocabulary import listed, named
from credenet._report.worries import find_worries
from credenet._wording import count
from credenet.plot._inputs import leading_columns

_MOST_TARGETS = 4
_NEGLIGIBLE_SHARE = 0.01


def write_verdict(subject: Subject) -> list[Answer]:
    state, evaluation = subject.state, subject.evaluation
    has_classes = bool(state.targets.classes)
    if evaluation is None:
        skill = [estimated_skill(state)]
        trust = [Finding("caution", "Not checked", "That takes rows which it has not seen.")]
    else:
        skill = _each_target(evaluation, lambda target: measured_skill(state, evaluation, target))
        check = trust_in_probabilities if has_classes else trust_in_error_bars
        trust = _each_target(evaluation, lambda target: check(evaluation, target))
    if worries := find_worries(subject):
        worry = Finding("caution", f"{count(len(worries), 'thing')} to look into", points=worries)
    elif evaluation is None:
        limit = "Without rows to score, little else could be checked."
        worry = Finding("neutral", "The fit's own checks found nothing", limit)
    else:
        limit = "No check can show that it will hold where conditions differ from these data."
        worry = Finding("good", "The checks found nothing else", limit)
    inputs = _inputs(state)
    if inputs.tone != "bad" and all(one.tone == "bad" for one in skill):
        doubt = "Since the model shows no skill, this means little."
        inputs = inputs._replace(detail=f"{inputs.detail} {doubt}".lstrip())
    return [
        Answer("How well does it predict?", skill),
        Answer(f"Can its {'probabilities' if has_classes else 'error bars'} be trusted?", trust),
        Answer("Which inputs matter?", [inputs]),
        Answer("What else is there to worry about?", [worry]),
    ]


def _each_target(evaluation: Evaluation, judge: Callable[[int], Finding]) -> list[Finding]:
    names = evaluation.labelled.names
    findings = [
        judge(target)
        if len(judging.measured_rows(evaluation, target))
        else Finding("caution", "Not measured", "These rows have no value of it.")
        for target in range(len(names))
    ]
    if len(names) == 1:
        return findings
    if len(names) <= _MOST_TARGETS:
        return [
            one._replace(headline=f"{named(name)}: {one.headline[0].lower()}{one.headline[1:]}")
            for name, one in zip(names, findings, strict=True)
        ]
    groups: dict[tuple[Tone, str], list[str]] = {}
    for name, one in zip(names, findings, strict=True):
        groups.setdefault((one.tone, one.headline), []).append(named(name))
    worst_first = sorted(groups, key=lambda key: get_args(Tone).index(key[0]))
    return [Finding(*key, f"For {listed(groups[key], 12)}.") for key in worst_first]


def _inputs(state: FittedModel) -> Finding:
    names, shares, _ = leading_columns(state, len(state.relevance))
    if len(names) < 2:
        headline = f"It has only one, {named(names[0])}" if names else "No column could be used"
        return Finding("neutral" if names else "bad", headline)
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
