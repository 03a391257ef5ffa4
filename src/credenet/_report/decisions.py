"""The section on a decision policy: what it is, and what comes of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray, IntArray
from credenet._evaluation.judging import class_of_interest
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import judge_share, mean_and_error
from credenet._report.parts import Blocks, Facts, Heading, Paragraph, Tabular
from credenet._report.subject import Policy, Subject
from credenet._wording import class_name, count, listed, named, percent, rounded
from credenet.decision import adjust_priors
from credenet.decision._checks import read_loss

_CASES = 1000
_MOST_OPEN_CLASSES = 8


class _Cases(NamedTuple):
    """The scored rows' classes and actions, with weights that give them the policy's priors."""

    true: IntArray
    choice: IntArray
    weights: FloatArray
    units: IntArray


def section(subject: Subject) -> Blocks:
    if (policy := subject.policy) is None:
        return
    matrix, actions = read_loss(policy.loss, policy.classes)
    names = [named(action, 30) for action in actions]
    shares: Any = subject.fitted.targets.class_prior if policy.priors is None else policy.priors
    event = class_of_interest(shares) if len(shares) == 2 else None
    yield Facts(_rules(policy, [*names, "rejection"], event))
    if policy.loss is not None:
        yield Heading("The cost of each action")
        yield _grid(policy, names, [[f"{cost:,.10g}" for cost in row] for row in matrix])
    if (cases := _decide(policy, subject.validation)) is None:
        remedy = "What the policy costs is not measured. That takes unseen rows of every class."
        yield Paragraph(remedy, is_aside=True)
        return
    yield from _outcomes(policy, cases, names + ["Rejected"] * policy.rejects)
    if event is not None:
        yield _detection(policy, cases, event)
    if policy.reject_loss is not None:
        matrix = np.column_stack([matrix, np.full(len(matrix), policy.reject_loss)])
    yield _mean_cost(policy, cases, matrix, [*names, "rejection"])


def _rules(policy: Policy, actions: list[str], event: int | None) -> Iterator[tuple[str, str]]:
    if policy.priors is None:
        yield "Class frequencies", "As in training"
    else:
        pairs = zip(policy.classes, policy.priors, strict=True)
        shares = [f"{named(label, 30)} ({percent(share)})" for label, share in pairs]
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
    if event is not None:
        name = named(class_name(policy.classes[event]))
        yield "In effect", f"The probability of {name}, at those frequencies, decides:"
        for low, high, choice in policy.stretches(event):
            yield "", f"{100 * low:.4g}% to {100 * high:.4g}% → {actions[choice]}"


def _decide(policy: Policy, validation: Validation | None) -> _Cases | None:
    if validation is None or validation.targets.classes != policy.classes:
        return None
    true, weights = validation.rows.y[:, 0].astype(int), validation.rows.weights
    proba, trained = (validation.forecasts[name].proba for name in ("model", "naive"))
    if policy.priors is not None:
        if not (totals := np.bincount(true, weights, len(policy.classes))).all():
            return None
        proba = adjust_priors(proba, trained.mean(axis=0), policy.priors)
        weights = weights * (policy.priors / totals)[true]
    return _Cases(true, policy.decide(proba).choice, weights, validation.units)


def _outcomes(policy: Policy, cases: _Cases, actions: list[str]) -> Blocks:
    counts = np.zeros((len(policy.classes), len(actions)))
    np.add.at(counts, (cases.true, cases.choice), _CASES * cases.weights / cases.weights.sum())
    reweighted = ", reweighted to those class frequencies" * (policy.priors is not None)
    rejected = f" It rejects {percent(counts[:, -1].sum() / _CASES)} of them." * policy.rejects
    yield Heading(f"What happens to {_CASES:,} cases")
    yield Paragraph(f"From the {count(len(cases.true), 'scored row')}{reweighted}.{rejected}")
    yield _grid(policy, actions, [[f"{n:,.1f}" if n else "0" for n in row] for row in counts])


def _detection(policy: Policy, cases: _Cases, event: int) -> Tabular:
    """A row counts as flagged if it gets any action but the one for the lowest risks."""
    _, threshold, idle = next(policy.stretches(event))
    is_event, is_flagged = cases.true == event, cases.choice != idle
    measures = {
        "Sensitivity": (is_flagged, is_event),
        "Specificity": (~is_flagged, ~is_event),
        "Positive predictive value": (is_event, is_flagged),
        "Negative predictive value": (~is_event, ~is_flagged),
    }
    lines = []
    for name, (holds, among) in measures.items():
        if among.any():
            share, lower, upper = judge_share(
                holds[among], cases.weights[among], cases.units[among]
            )
            lines.append([name, f"{share:.1%}", f"{lower:.1%} to {upper:.1%}"])
    name = named(class_name(policy.classes[event]))
    title = f"For {name}, flagged above {100 * threshold:.4g}%"
    return Tabular([title, "Share", "95% interval"], lines)


def _mean_cost(policy: Policy, cases: _Cases, costs: FloatArray, actions: list[str]) -> Paragraph:
    """``costs`` has a column for rejection only if that has a stated cost."""
    if cases.choice.max() >= costs.shape[1]:
        return Paragraph("Rejection has no stated cost, so there is no mean cost.", is_aside=True)
    mean, error = mean_and_error(costs[cases.true, cases.choice], cases.weights, cases.units)
    fixed = np.average(costs[cases.true], axis=0, weights=cases.weights)
    doubt = f" ± {rounded(error, 2)}" if np.isfinite(error) else " (too few rows for an error bar)"
    return Paragraph(
        f"The mean cost of a case is {rounded(mean)}{doubt}"
        f"{', if each error costs 1' * (policy.loss is None)}. Without the model, the cheapest "
        f"course is {actions[fixed.argmin()]} for every case, at {rounded(fixed.min())}."
    )


def _grid(policy: Policy, actions: list[str], cells: list[list[str]]) -> Tabular:
    lines = [[named(label, 30), *row] for label, row in zip(policy.classes, cells, strict=True)]
    is_large = max(len(lines), len(actions)) > _MOST_OPEN_CLASSES
    folded = f"The table of {len(lines):,} classes by {len(actions):,} actions" * is_large
    return Tabular(["True class ↓ Action →", *actions], lines, folded=folded)
