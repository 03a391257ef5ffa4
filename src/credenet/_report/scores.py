"""The section on how well the model predicts rows that it has not seen."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from credenet import plot
from credenet._errors import CredenetWarning
from credenet._evaluation.evaluation import Evaluation
from credenet._evaluation.forecasts import NumberForecast
from credenet._report import judging
from credenet._report.parts import Block, Gallery, Grid, Heading, Paragraph, Section
from credenet._report.pictures import picture
from credenet._report.vocabulary import FORECASTERS, listed, named, percent, score_rows
from credenet._wording import count
from credenet.decision._labels import label_array
from credenet.metrics import calibration_line
from credenet.plot._numbers import MOST_POINTS, draw_coverage, draw_predictions

_TITLES = {"model": "This model", "linear": "Linear model", "naive": "No inputs"}
_RIVALS = {"linear": "the linear model's", "naive": "that of ignoring the inputs"}
_MOST_PLOTTED_TARGETS = 6
_MOST_OPEN_CLASSES = 12


def scores_section(evaluation: Evaluation, basis: str) -> Section:
    rows, summary = evaluation.labelled, evaluation.summary()
    shown = [name for name in FORECASTERS if name in evaluation.forecasts]
    blocks: list[Block] = [Paragraph(_describe_rivals(evaluation))]
    for target, (name, scores) in enumerate(summary["scores"].items()):
        if len(rows.names) > 1:
            blocks.append(Heading(named(name)))
        if not scores["model"]:
            blocks.append(Paragraph("These rows have no value of it."))
            continue
        header = [basis, *(_TITLES[one] for one in shown), "Meaning"]
        lines = score_rows([scores[one] for one in shown])
        blocks.append(Grid(header, lines, "t" + "n" * len(shown) + "a"))
        blocks.append(Paragraph(_describe_leads(evaluation, target), is_aside=True))
        if rows.classes:
            blocks += _class_blocks(evaluation)
        elif target < _MOST_PLOTTED_TARGETS:
            blocks.append(_number_pictures(evaluation, target))
    return Section("scores", "How well it predicts", blocks)


def _describe_rivals(evaluation: Evaluation) -> str:
    naive = "the class shares" if evaluation.labelled.classes else "the target's mean and spread"
    source = evaluation.sources.get("linear")
    text = f"Two baselines stand beside the model. “No inputs” knows only {naive}. "
    if source is None:
        text += "A linear model could not be fitted for comparison."
    else:
        kind = "logistic" if evaluation.labelled.classes else "linear"
        text += f"The linear model is a Bayesian {kind} regression ({source})."
    if np.ptp(evaluation.labelled.weights) > 0:
        text += " The scores use the rows' weights. Plots and checks count each row once."
    return text


def _describe_leads(evaluation: Evaluation, target: int) -> str:
    phrases = []
    for rival, name in _RIVALS.items():
        if rival in evaluation.forecasts:
            size, error = judging.lead_over(evaluation, rival, target)
            if rival == "linear" and not size:
                continue  # The model is that very one.
            phrases.append(
                f"{abs(size):.3f} ± {error:.3f} {'below' if size > 0 else 'above'} {name}"
            )
    forecast = evaluation.forecasts["model"]
    has_steps = isinstance(forecast, NumberForecast) and np.any(forecast.at_most > forecast.below)
    steps = " Intervals of counts include both ends, and so hold more than their level." * bool(
        has_steps
    )
    return (
        f"NLL rewards being right, and knowing when one may not be. This "
        f"model's is {listed(phrases)}. A difference is clear beyond twice its standard error (±)."
        + steps
    )


def _number_pictures(evaluation: Evaluation, target: int) -> Gallery:
    rows, measured = evaluation.labelled, judging.measured_rows(evaluation, target)
    forecast: Any = evaluation.forecasts["model"]
    sampled = f" It shows {MOST_POINTS} random rows." * (len(measured) > MOST_POINTS)
    against = picture(
        "Predicted against observed",
        lambda ax: draw_predictions(ax, rows.names[target], forecast, rows.truth, target),
        "Each row is a point, with its interval as a line. A perfect prediction lies on the "
        f"diagonal, and about one row in ten should fall outside its interval.{sampled}",
    )
    coverage = picture(
        "Do the intervals hold?",
        partial(draw_coverage, pit=forecast.pit[measured, target]),
        "Honest error bars of every width keep close to the diagonal. The shaded band shows how "
        "far chance alone takes them with this many rows.",
    )
    return Gallery([against, coverage])


def _class_blocks(evaluation: Evaluation) -> Iterator[Block]:
    forecast: Any = evaluation.forecasts["model"]
    classes, proba = evaluation.labelled.classes, forecast.proba
    true, chosen = evaluation.labelled.truth[:, 0].astype(int), proba.argmax(axis=1)
    labels, position = label_array(classes), judging.positive_class(evaluation)
    event = {"positive": None if position is None else classes[position], "classes": classes}
    with warnings.catch_warnings(action="ignore", category=CredenetWarning):
        slope, intercept = calibration_line(labels[true], proba, **event)
    line = f" Calibration slope {slope:.2f} (ideally 1), intercept {intercept:.2f} (ideally 0)."
    calibration = picture(
        "Do the probabilities hold?",
        lambda ax: plot.calibration(labels[true], proba, ax=ax, **event),
        "Rows are grouped by their probability. Each bar spans what chance allows, and about nine "
        "in ten should touch the diagonal." + line * bool(np.isfinite(slope)),
    )
    rejection = picture(
        "Does it know when it is unsure?",
        lambda ax: plot.error_reject(labels[true], proba, classes=classes, ax=ax),
        "If so, errors fall as the most doubtful rows are rejected, which means passed to a person "
        "or a further test.",
    )
    yield Gallery([calibration, rejection])
    is_brief = len(classes) <= 3 and all(len(str(label)) <= 10 for label in classes)
    confusion = picture(
        "Which classes are confused",
        lambda ax: plot.confusion(labels[true], labels[chosen], ax=ax),
        "Rows by their true class and the most probable one, shaded by their share of the true "
        "class. The bits say how much the choice tells of the truth.",
        size=(4.3, 2.6 if is_brief else 3.8) if len(classes) <= 8 else (7, 6.4),
    )
    yield Gallery([confusion], 2 if len(classes) <= 8 else 1)

    lines = [_class_line(classes, true, chosen, index) for index in np.unique(true)]
    header = [
        "True class",
        "Rows",
        "Found (sensitivity)",
        "Right when chosen (precision)",
        "Most often taken for",
    ]
    folded = f"Each of the {len(lines):,} classes" if len(lines) > _MOST_OPEN_CLASSES else ""
    yield Grid(header, lines, "tnnnt", folded)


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
