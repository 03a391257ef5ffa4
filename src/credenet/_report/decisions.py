"""The section on a decision policy: what it is, and what comes of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._evaluation.standard_errors import judge_share, mean_and_error
from credenet._report.parts import Block, Facts, Heading, Paragraph, Section, Tabular
from credenet._report.subject import Policy, Subject
from credenet._wording import class_name, count, listed, named, percent, rounded
from credenet.decision import adjust_priors
from credenet.decision._checks import read_loss

_CASES = 1000
_MOST_OPEN_CLASSES = 8


def decisions_section(subject: Subject, policy: Policy) -> Section:
    classes = list(subject.fitted.targets.classes)
    matrix, actions = read_loss(policy.loss, classes)
    names = [*(named(action, 30) for action in actions), "Rejected"]
    blocks: list[Block] = [Facts(list(_rules(policy, names)))]
    if policy.loss is not None:
        costs = [[f"{cost:,.10g}" for cost in row] for row in matrix]
        blocks += [Heading("The cost of each action"), _grid(classes, names[:-1], costs)]
    blocks += _outcomes(subject, policy, matrix, names)
    return Section("decisions", "The decision policy", blocks)


def _rules(policy: Policy, names: list[str]) -> Iterator[tuple[str, str]]:
    targets = policy.targets
    if policy.priors is None:
        yield "Class frequencies", "As in training"
    else:
        shares = [
            f"{named(label, 30)} ({percent(share)})"
            for label, share in zip(targets.classes, policy.priors, strict=True)
        ]
        source = "estimated from these rows" if policy.are_priors_estimated else "as stated"
        yield "Class frequencies", f"{listed(shares, 30)}, {source}. Only this section uses them."
    is_plain = policy.loss is None
    yield "Choice", "The most probable class" if is_plain else "The action of least expected cost"
    reasons = []
    if policy.reject_below is not None:
        reasons.append(f"no class has a probability of {100 * policy.reject_below:g}% or more")
    if policy.reject_loss is not None:
        reasons.append(f"every action is expected to cost more than {policy.reject_loss:,.10g}")
    if reasons:
        yield "Rejection", f"Where {', or '.join(reasons)}"
    if len(targets.classes) == 2:
        event = named(class_name(targets.classes[policy.event]))
        yield "In effect", f"The probability of {event}, at those frequencies, decides:"
        for low, high, choice in policy.stretches(policy.event):
            yield "", f"{100 * low:.4g}% to {100 * high:.4g}% → {_action(names, choice)}"


def _action(names: list[str], choice: int) -> str:
    return "rejection" if choice == len(names) - 1 else names[choice]


def _outcomes(
    subject: Subject, policy: Policy, matrix: FloatArray, names: list[str]
) -> Iterator[Block]:
    classes = list(subject.fitted.targets.classes)
    if (scored := _scored_rows(subject, policy)) is None:
        remedy = "What the policy costs is not measured. That takes unseen rows of every class."
        yield Paragraph(remedy, is_aside=True)
        return
    true, proba, weights, units = scored
    decision = policy.decide(proba)
    cases = np.zeros((len(classes), len(names)))
    np.add.at(cases, (true, decision.choice), _CASES * weights / weights.sum())
    n_shown = len(names) - (policy.reject_below is None and policy.reject_loss is None)
    cells = [[f"{n:,.1f}" if n else "0" for n in row[:n_shown]] for row in cases]
    reweighted = ", reweighted to those class frequencies" * (policy.priors is not None)
    yield Heading(f"What happens to {_CASES:,} cases")
    share = percent(cases[:, -1].sum() / _CASES)
    rejected = f" It rejects {share} of them." * (n_shown == len(names))
    yield Paragraph(f"From the {count(len(true), 'scored row')}{reweighted}.{rejected}")
    yield _grid(classes, names[:n_shown], cells)
    if len(classes) == 2:
        yield from _detection(policy, true, decision.choice, weights, units)

    if decision.rejected.any() and policy.reject_loss is None:
        yield Paragraph("Rejection has no stated cost, so there is no mean cost.", is_aside=True)
        return
    costs = np.column_stack([matrix, np.full(len(classes), policy.reject_loss or 0.0)])
    mean, error = mean_and_error(costs[true, decision.choice], weights, units)
    fixed = np.average(
        costs[true, : len(names) - (policy.reject_loss is None)], axis=0, weights=weights
    )
    cheapest = f"{_action(names, int(fixed.argmin()))} for every case, at {rounded(fixed.min())}"
    yield Paragraph(
        f"The mean cost of a case is {rounded(mean)} ± {rounded(error, 2)}"
        f"{', if each error costs 1' * (policy.loss is None)}. Without the model, the cheapest "
        f"course is {cheapest}."
    )


def _detection(
    policy: Policy, true: IntArray, choice: IntArray, weights: FloatArray, units: IntArray
) -> Iterator[Block]:
    """A row counts as flagged if it gets any action but the one for the lowest risks."""
    _, threshold, idle = next(policy.stretches(policy.event))
    is_event, is_flagged = true == policy.event, choice != idle
    measures = {
        "Sensitivity": (is_flagged, is_event),
        "Specificity": (~is_flagged, ~is_event),
        "Positive predictive value": (is_event, is_flagged),
        "Negative predictive value": (~is_event, ~is_flagged),
    }
    lines = []
    for name, (holds, among) in measures.items():
        if among.any():
            share, lower, upper = judge_share(holds[among], weights[among], units[among])
            lines.append([name, f"{share:.1%}", f"{lower:.1%} to {upper:.1%}"])
    event = named(class_name(policy.targets.classes[policy.event]))
    yield Tabular(
        [f"For {event}, flagged above {100 * threshold:.4g}%", "Share", "95% interval"],
        lines,
        "tnn",
    )


def _scored_rows(
    subject: Subject, policy: Policy
) -> tuple[IntArray, FloatArray, FloatArray, IntArray] | None:
    """True classes, probabilities, weights and units, under the policy's priors."""
    validation, classes = subject.validation, subject.fitted.targets.classes
    if validation is None or validation.targets.classes != classes:
        return None
    rows, true = validation.rows, validation.rows.y[:, 0].astype(int)
    proba, trained = (validation.forecasts[name].proba for name in ("model", "naive"))
    if policy.priors is None:
        return true, proba, rows.weights, validation.units
    totals = np.bincount(true, rows.weights, len(classes))
    if not totals.all():
        return None
    moved = adjust_priors(proba, trained.mean(axis=0), policy.priors)
    return true, moved, rows.weights * (policy.priors / totals)[true], validation.units


def _grid(classes: list[Any], actions: list[str], cells: list[list[str]]) -> Tabular:
    lines = [[named(label, 30), *row] for label, row in zip(classes, cells, strict=True)]
    is_large = max(len(classes), len(actions)) > _MOST_OPEN_CLASSES
    folded = f"The table of {len(classes):,} classes by {len(actions):,} actions" * is_large
    return Tabular(["True class ↓ Action →", *actions], lines, "t" + "n" * len(actions), folded)
