"""The section on how well the model predicts rows that it has not seen."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet import plot
from credenet._evaluation import judging
from credenet._evaluation.forecasts import is_censored
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import effective_size
from credenet._evaluation.survival import Lifetimes, kaplan_meier, mean_curve
from credenet._evaluation.tables import FORECASTERS, score_rows, subgroup_rows
from credenet._report.parts import Blocks, Gallery, Heading, Paragraph, Picture, Tabular, picture
from credenet._report.subject import Policy, Subject
from credenet._wording import count, figure, listed, named, percent
from credenet.decision._checks import label_array
from credenet.metrics import net_benefit
from credenet.plot import _numbers as numbers
from credenet.plot._classes import draw_net_benefit

_TITLES = {"model": "This model", "linear": "Linear model", "naive": "No inputs"}
_RIVALS = {"linear": "the linear model's", "naive": "that of ignoring the inputs"}
_MOST_PLOTTED_TARGETS = 6
_MOST_OPEN_CLASSES = 12
_N_WORST_ROWS = 8


def section(subject: Subject, basis: str) -> Blocks:
    if (validation := subject.validation) is None:
        return
    names, forward = validation.targets.names, validation.forward
    subgroups = {named(label, 40): part.brief for label, part in validation.subgroups().items()}
    yield Paragraph(_describe_rivals(validation))
    for target, name in enumerate(names):
        if len(names) > 1:
            yield Heading(named(name))
        if not len((part := validation.measured(target)).rows):
            yield Paragraph("These rows have no value of it.")
            continue
        yield _score_grid(validation, name, basis)
        yield Paragraph(_describe_leads(part, target), is_aside=True)
        if validation.targets.classes:
            yield from _class_blocks(part, subject.policy)
        elif target < _MOST_PLOTTED_TARGETS:
            yield from (Gallery(list(_number_pictures(part, target))), _worst_rows(part, target))
            if (follow_up := subject.fitted.follow_up) and follow_up.restriction(target):
                yield Paragraph(follow_up.sentence(target, named(name)), is_aside=True)
        if subgroups:
            header, *lines = subgroup_rows(subgroups, name)
            yield Heading("By subgroup, with 95% intervals")
            yield Tabular(["Subgroup", "Rows", *header[2:]], lines)
        if forward is not None and forward.scores[name]["model"]:
            yield Heading(f"Forward in time by {named(validation.date_column)}")
            yield _score_grid(forward, name, count(len(forward.rows), "later row"))


def _score_grid(validation: Validation, name: str, basis: str) -> Tabular:
    shown = [one for one in FORECASTERS if one in validation.forecasts]
    lines = score_rows([validation.scores[name][one] for one in shown])
    first, *rest = (_TITLES[one] for one in shown)
    header = [basis, first, "95% interval", *rest, "Meaning"]
    return Tabular(header, lines, f"tn{'n' * len(shown)}a")


def _describe_rivals(validation: Validation) -> str:
    has_classes = bool(validation.targets.classes)
    naive = "the class shares" if has_classes else "the target's own distribution"
    source = validation.sources.get("linear")
    text = f"Two baselines stand beside the model. “No inputs” knows only {naive}. "
    if source is None:
        text += "A linear model could not be fitted for comparison."
    else:
        kind = "logistic" if has_classes else "linear"
        text += f"The linear model is a Bayesian {kind} regression ({source})."
    if np.ptp(validation.rows.weights) > 0:
        text += " The scores and checks use the rows' weights. Most plots count each row once."
    if validation.n_units < len(validation.rows):
        text += f" Related rows count once, so intervals rest on {validation.n_units:,} units."
    return text


def _describe_leads(part: Validation, target: int) -> str:
    phrases = []
    for rival, name in _RIVALS.items():
        if rival in part.forecasts:
            size, lower, upper, _ = judging.lead_over(part, rival, target, "nll")
            if rival == "linear" and not size:
                continue  # The model is that very one.
            ends = " ({:.3f} to {:.3f})".format(*sorted(np.sign(size) * np.array([lower, upper])))
            side = "below" if size > 0 else "above"
            phrases.append(f"{abs(size):.3f}{ends * (lower < upper)} {side} {name}")
    text = (
        "NLL rewards being right, and knowing when one may not be. This model's is "
        f"{listed(phrases)}. A difference is clear if its 95% interval leaves out zero."
    )
    forecast = part.forecasts["model"]
    is_exact = not part.targets.classes and not is_censored(part.rows, target)
    if is_exact and np.any(forecast.at_most > forecast.below):
        text += " Intervals include both ends, and so hold more than their level where values tie."
    return text


def _number_pictures(part: Validation, target: int) -> Iterator[Picture]:
    forecast, rows, name = part.forecasts["model"], part.rows, part.targets.names[target]
    size = effective_size(forecast.inside(0.5)[:, target], rows.weights, part.units)
    n_rows = max(round(size), 1)
    coverage = picture(
        "Do the intervals hold?",
        lambda ax: numbers.draw_coverage(ax, forecast, target, rows.weights, n_rows),
        "Honest error bars of every width keep close to the diagonal. The shaded band shows how "
        f"far chance alone takes them, in what amounts to {count(n_rows, 'independent row')}.",
    )
    if is_censored(rows, target):
        yield from (_survival_picture(part, target), coverage)
        return
    sampled = f" It shows {numbers.MOST_POINTS} random rows." * (len(rows) > numbers.MOST_POINTS)
    yield picture(
        "Observed against predicted",
        lambda ax: numbers.draw_predictions(ax, name, forecast, rows.y, target),
        "Each row is a point, with its interval as a line. A perfect prediction lies on the "
        f"diagonal, and about one row in ten should fall outside its interval.{sampled}",
    )
    yield coverage
    mean, residuals = forecast.mean[:, target], (rows.y - forecast.mean)[:, target]
    yield picture(
        "Residuals against the prediction",
        lambda ax: numbers.draw_residuals(ax, residuals, f"Predicted {name}", mean),
        "The local mean should stay near zero. A slope or a bend is a bias.",
    )
    yield picture(
        "Residuals in the order of the rows",
        lambda ax: numbers.draw_residuals(ax, residuals, *_places(part)),
        "A drift or a step suggests that rows are related, by time or by batch.",
    )


def _survival_picture(part: Validation, target: int) -> Picture:
    assert part.times is not None
    curves, times = part.forecasts["model"].survival[:, target], part.times[:, target]
    seen, weights = Lifetimes.of(part.rows, target), part.rows.weights
    # Few rows are still at risk at the last times.
    is_known = times <= np.quantile(seen.y_upper, 0.95)
    is_known &= times >= seen.y[seen.censored < 0].max(initial=-np.inf)
    ranked = np.argsort(part.forecasts["model"].median[:, target], kind="stable")
    labels = ("Lowest third", "Middle", "Highest") if len(ranked) >= 60 else ("All rows",)
    groups = {
        label: (
            mean_curve(curves[rows], seen.take(rows), weights[rows], times)[is_known],
            kaplan_meier(seen.take(rows), weights[rows], times[is_known]),
        )
        for label, rows in zip(labels, np.array_split(ranked, len(labels)), strict=True)
    }
    late = " A row counts only from its entry on." * (part.rows.entry is not None)
    return picture(
        "Do the survival curves hold?",
        lambda ax: numbers.draw_survival(ax, part.targets.names[target], times[is_known], groups),
        "Rows are grouped by their predicted median. Each line is a group's mean predicted curve, "
        f"and should pass near its dots, which are the Kaplan-Meier estimate.{late}",
    )


def _worst_rows(part: Validation, target: int) -> Tabular:
    forecast, rows, (kind, places) = part.forecasts["model"], part.rows, _places(part)
    tails = np.minimum(forecast.at_most[:, target], 1 - forecast.below[:, target])
    lines, worst_first = [], np.argsort(tails, kind="stable")
    firsts = np.unique(places[worst_first], return_index=True)[1]  # A count has many cases.
    for row in worst_first[np.sort(firsts)[:_N_WORST_ROWS]]:
        sign = "" if rows.censored is None else ("", ">", "<")[int(rows.censored[row, target])]
        truth, mean, lower, upper = (
            figure(one[row, target])
            for one in (rows.y, forecast.mean, forecast.lower, forecast.upper)
        )
        if rows.y_upper is not None and rows.y_upper[row, target] > rows.y[row, target]:
            truth += f" to {figure(rows.y_upper[row, target])}"
        chance = f"{min(2 * tails[row], 1):.1%}" if tails[row] >= 5e-4 else "under 0.1%"
        lines.append([f"{places[row]:,}", sign + truth, mean, f"{lower} to {upper}", chance])
    header = [kind, "Observed", "Predicted", "90% interval", "Chance of such a miss"]
    return Tabular(header, lines, folded="The worst-predicted rows")


def _places(part: Validation) -> tuple[str, Any]:
    """How the user can find each row again."""
    lines = part.rows.lines
    return ("Row, from 0", part.positions) if lines is None else ("Line of the file", lines)


def _class_blocks(part: Validation, policy: Policy | None) -> Blocks:
    classes, proba, position = part.targets.classes, part.forecasts["model"].proba, part.positive
    true, chosen, labels = part.rows.y[:, 0].astype(int), proba.argmax(axis=1), label_array(classes)
    event = {"positive": None if position is None else classes[position], "classes": classes}
    calibration = picture(
        "Do the probabilities hold?",
        lambda ax: plot.calibration(labels[true], proba, ax=ax, **event),
        "Rows are grouped by their probability. Each bar spans what chance allows, and about nine "
        "in ten should touch the diagonal. The histogram shows where the probabilities lie.",
    )
    rejection = picture(
        "Does it know when it is unsure?",
        lambda ax: plot.error_reject(labels[true], proba, classes=classes, ax=ax),
        "If so, errors fall as the most doubtful rows are rejected, which means passed to a person "
        "or a further test.",
    )
    is_brief = len(classes) <= 3 and all(len(str(label)) <= 10 for label in classes)
    confusion = picture(
        "Which classes are confused",
        lambda ax: plot.confusion(labels[true], labels[chosen], ax=ax),
        "Rows by their true class and the most probable one, shaded by their share of the true "
        "class. The bits say how much the choice tells of the truth.",
        size=(4.3, 2.6 if is_brief else 3.8) if len(classes) <= 8 else (7, 6.4),
    )
    if position is not None and np.any(true == position):
        worth = picture(
            "Is it worth acting on?",
            lambda ax: _draw_decision_curve(ax, part, position, policy),
            "The decision curve. Wherever you would set the threshold, the model is of use if its "
            "line is above both simple rules. Net benefit is true cases found, per row, less the "
            "false alarms at the price that the threshold implies.",
        )
        yield Gallery([calibration, worth, rejection, confusion])
    else:
        yield Gallery([calibration, rejection])
        yield Gallery([confusion], 2 if len(classes) <= 8 else 1)

    lines = [_class_line(classes, true, chosen, index) for index in np.unique(true)]
    rates = ["Found as the most probable", "Right when chosen"]
    folded = f"Each of the {len(lines):,} classes" if len(lines) > _MOST_OPEN_CLASSES else ""
    yield Tabular(["True class", "Rows", *rates, "Most often taken for"], lines, "tnnnt", folded)


def _draw_decision_curve(ax: Axes, part: Validation, position: int, policy: Policy | None) -> None:
    true, marks = part.rows.y[:, 0].astype(int), []
    if policy is not None and policy.priors is None and len(policy.classes) == 2:
        marks = [low for low, _, _ in policy.stretches(position)][1:]
    highest = np.quantile(part.forecasts["model"].proba[:, position], 0.99)
    thresholds = np.linspace(0, min(max(highest, 0.01, *(1.2 * mark for mark in marks)), 0.95), 100)
    curves = {
        _TITLES[name]: net_benefit(
            true, part.forecasts[name].proba, thresholds, positive=position, classes=[0, 1]
        )
        for name in ("model", "linear")
        if name in part.forecasts
    }
    draw_net_benefit(ax, curves, marks)


def _class_line(classes: tuple[Any, ...], true: Any, chosen: Any, index: int) -> list[str]:
    taken_for = np.bincount(chosen[true == index], minlength=len(classes))
    n_rows, n_found, n_chosen = taken_for.sum(), taken_for[index], np.sum(chosen == index)
    taken_for[index] = 0
    other = int(taken_for.argmax())
    return [
        named(classes[index]),
        f"{n_rows:,}",
        percent(n_found / n_rows),
        percent(n_found / n_chosen) if n_chosen else "never chosen",
        f"{named(classes[other], 40)} ({count(taken_for[other], 'row')})" * bool(taken_for[other]),
    ]
