"""Which inputs matter, and what each does: in pictures for a section, and in words."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet import plot
from credenet._evaluation.judging import FEWEST_ROWS, class_of_interest
from credenet._evaluation.rows import FrameRows
from credenet._evaluation.verdict import Finding
from credenet._explain.relevance import Relevance
from credenet._fitted.model import FittedModel
from credenet._report.parts import (
    THIRD,
    Bars,
    Blocks,
    Gallery,
    Heading,
    Paragraph,
    Tabular,
    picture,
)
from credenet._report.subject import Subject
from credenet._row_fields import FIELDS, SIZES
from credenet._wording import class_name, listed, named, percent, rounded
from credenet.plot._arguments import Output, only_input
from credenet.plot._inputs import draw_effect, leading_columns, liveliest_outputs
from credenet.plot._response import Response

_MOST_BARS = 12
_FEWEST_EFFECTS, _MOST_EFFECTS = 6, 30
_NEGLIGIBLE_SHARE = 0.01
_MOST_PAIRS = 5
_MOST_TARGETS = 6
_MOST_WORDED_INPUTS, _MOST_WORDED_TARGETS, _LEAST_WORDED_SHARE = 4, 3, 0.05
# A curve goes one way if it turns back by less than this share of its whole range.
_TOLERATED_TURN = 0.2
_MEANING_OF_A_SHARE = (
    "Each input's share of the change in the predictions when its values are swapped between "
    "training rows. This is what the model relies on, not what causes what: inputs that carry the "
    "same information split a share, or one takes it all."
)


def section(subject: Subject) -> Blocks:
    fitted, rows = subject.fitted, subject.rows
    names, shares, n_others = leading_columns(fitted, _MOST_BARS)
    if not names:
        return
    relevance, unpooled = None, names[: len(names) - bool(n_others)]
    if len(names) > 1 and any(shares):
        if rows is not None and len(rows) >= FEWEST_ROWS:
            relevance = Relevance(fitted, subject.matrix)
        bounds = list(_bounds(relevance, unpooled, shares)) if relevance else []
        yield Paragraph(_MEANING_OF_A_SHARE + " Each line is a 90% interval." * bool(bounds))
        yield Bars([named(name) for name in names], shares, bool(n_others), bounds)
    if rows is None:
        remedy = "To see what each input does, give the report a table of rows to average over."
        yield Paragraph(remedy, is_aside=True)
        return
    is_whole = only_input(fitted) in subject.leading_inputs
    yield from _whole_fit(subject, rows) if is_whole else _effects(subject)
    if relevance is not None:
        yield from _by_output(relevance, unpooled)
        if not fitted.is_linear:
            yield from _pairs(subject, rows, relevance)


def _bounds(relevance: Relevance, names: list[str], shares: list[float]) -> Iterator[Any]:
    """The intervals come from the given rows, and are moved onto the training rows' shares."""
    values, ends = relevance.values, relevance.interval()
    for name, share in zip(names, shares, strict=False):
        yield np.clip(np.add(ends[name], share - values[name]), 0, 1).tolist()


def _by_output(relevance: Relevance, names: list[str]) -> Blocks:
    by_output = list(relevance.by_output.items())[:_MOST_TARGETS]
    if len(by_output) > 1 + relevance._model.is_classifier:  # Two classes have the same shares.
        header = ["Input", *(named(output, 20) for output, _ in by_output)]
        lines = [[named(name), *(f"{one[name]:.0%}" for _, one in by_output)] for name in names]
        yield Tabular(header, lines, folded="The shares for each output")


def _pairs(subject: Subject, rows: FrameRows, relevance: Relevance) -> Blocks:
    ranked = list(relevance.interactions.items())[:_MOST_PAIRS]
    pairs = [(pair, share) for pair, share in ranked if share >= _NEGLIGIBLE_SHARE]
    yield Heading("Which inputs act together")
    if not pairs:
        yield Paragraph("No pair of the leading inputs does much more than add its two effects.")
        return
    (first, second), _ = pairs[0]
    targets = subject.fitted.targets
    target = 0 if targets.class_prior is None else targets.classes[targets.class_prior.argmin()]
    strengths = [f"{named(a, 30)} with {named(b, 30)} ({share:.0%})" for (a, b), share in pairs]
    surface = picture(
        f"{named(first, 30)} with {named(second, 30)}",
        partial(plot.interaction, subject.model, rows.table, first, second, target=target),
        "The effect of each depends on the other. Away from the rows, the surface is a guess. "
        f"By share of the predictions' variance, the strongest pairs are {listed(strengths, 5)}.",
    )
    yield Gallery([surface])


def _whole_fit(subject: Subject, rows: FrameRows) -> Blocks:
    fitted = subject.fitted
    targets: Sequence[Any] = fitted.targets.names[:_MOST_TARGETS]
    if (shares := fitted.targets.class_prior) is not None:
        chosen = [class_of_interest(shares)] if len(shares) == 2 else np.argsort(-shares)[:4]
        targets = [fitted.targets.classes[index] for index in chosen]
    # The curve is for a size of one, and an interval is no point.
    is_plain = rows.fields.keys().isdisjoint({*SIZES, "y_upper"})
    has_points = shares is None and not np.isnan(rows.y).all(axis=0).any() and is_plain
    caption = "The inner band is the model's doubt about the curve; the outer one adds the noise."
    if shares is not None:
        caption = "The band is the model's doubt about the probability."
    elif has_points and subject.are_training_rows:
        caption += " The points are the training rows, so their closeness is no test."
    arguments, pictures = (subject.model, rows.table, rows.y if has_points else None), []
    for target in targets:
        draw = partial(plot.fit, *arguments, target=target)
        pictures.append(picture(f"The fit for {named(target)}", draw, caption))
        if fitted.likelihood.is_multimodal:
            draw = partial(plot.density, *arguments, target=target)
            meaning = "Darker is more probable. Separate ridges are separate answers for one input."
            pictures.append(picture(f"The density of {named(target)}", draw, meaning))
    yield Gallery(pictures)


def _effects(subject: Subject) -> Blocks:
    fitted, order = subject.fitted, subject.leading_inputs
    n_shown = np.clip(np.sum(fitted.relevance >= _NEGLIGIBLE_SHARE), _FEWEST_EFFECTS, _MOST_EFFECTS)
    responses = [subject.response(index) for index in order[: int(n_shown)]]
    if not responses:
        return
    yield Heading("What each input does")
    text = (
        "The average prediction when one input is set to each value and the others are left as "
        "they are. The band is the model's doubt (90%), and the ticks show where the rows lie."
    )
    if len(order) > len(responses):
        largest = fitted.relevance[order[len(responses)]]
        text += f" Of the inputs left out, none has a share above {max(largest, 0.001):.1%}."
    if fitted.follow_up:
        text += " Values count only as far as the follow-up, so these are restricted means."
    if len(fitted.targets.classes) > 3:
        text += " Each shows the three classes that it moves most."
    yield Paragraph(text)
    if fitted.is_classifier:
        yield _gallery(fitted, [(one, _telling_classes(fitted, one, 3)) for one in responses])
    else:
        for target in range(min(len(fitted.targets.names), _MOST_TARGETS)):
            yield _gallery(fitted, [(one, [target]) for one in responses])


def _gallery(fitted: FittedModel, pairs: list[tuple[Response, list[int]]]) -> Gallery:
    """Each response's chosen outputs, all on one scale, so that a slight effect looks slight."""
    low = min(response.lower[shown].min() for response, shown in pairs)
    high = max(response.upper[shown].max() for response, shown in pairs)
    margin = 0.07 * (high - low)

    def draw(response: Response, shown: list[int], ax: Axes) -> None:
        draw_effect(ax, fitted, response, shown)
        is_category = response.column.kind == "category"
        (ax.yaxis if is_category else ax.xaxis).set_label_text("")  # The title names the column.
        if margin > 1e-12 * abs(high):
            (ax.set_xlim if is_category else ax.set_ylim)(low - margin, high + margin)

    size = THIRD if len(pairs[0][1]) == 1 else (THIRD[0], THIRD[1] + 0.4)
    pictures = [
        picture(named(response.column.name, 40), partial(draw, response, shown), size=size)
        for response, shown in pairs
    ]
    return Gallery(pictures, 3)


# The same in words, for the verdict.


def inputs_finding(fitted: FittedModel) -> Finding:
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


def directions(subject: Subject) -> Iterator[str]:
    fitted = subject.fitted
    for index in subject.leading_inputs[:_MOST_WORDED_INPUTS]:
        if fitted.relevance[index] < _LEAST_WORDED_SHARE:
            return
        response = subject.response(index)
        if fitted.is_classifier:
            [shown] = _telling_classes(fitted, response, 1)
            chance = f"the chance of {named(class_name(fitted.targets.classes[shown]))}"
            effects = [_course(response, shown, chance, percent)]
        else:
            targets = range(min(len(fitted.targets.names), _MOST_WORDED_TARGETS))
            names = [named(Output(fitted, target).effect_label) for target in targets]
            sizes = (FIELDS[size].unit for size in SIZES if size in fitted.likelihood.fields)
            names = [f"{name} for {unit}" for unit in sizes for name in names] or names
            effects = [_course(response, at, name, rounded) for at, name in enumerate(names)]
        if len(grid := response.grid) < 2:
            continue
        column, ends = response.column, (named(response.column.spell(grid[at])) for at in (0, -1))
        opening = "By {}" if column.kind == "category" else "As {} goes from {} to {}"
        yield f"{opening.format(named(column.name), *ends)}, {'; '.join(effects)}."


def _telling_classes(fitted: FittedModel, response: Response, most: int) -> list[int]:
    """The rarer of two classes, or else those that the input moves most."""
    shares: Any = fitted.targets.class_prior
    return [class_of_interest(shares)] if len(shares) == 2 else liveliest_outputs(response, most)


def _course(response: Response, output: int, what: str, spell: Callable[[float], str]) -> str:
    mean, column = response.mean[output], response.column
    low, high = int(mean.argmin()), int(mean.argmax())

    def place(at: int) -> str:
        return f"{named(column.spell(response.grid[at]), 40)} ({spell(mean[at])})"

    if np.ptp(mean) <= np.median(response.upper[output] - response.lower[output]) / 2:
        return f"{what} shows no clear change"
    if column.kind == "category":
        return f"{what} is highest for {place(high)} and lowest for {place(low)}"
    for verb, curve in (("rises", mean), ("falls", -mean)):
        if np.max(np.maximum.accumulate(curve) - curve) < _TOLERATED_TURN * np.ptp(mean):
            return f"{what} {verb} from {spell(mean[0])} to {spell(mean[-1])}"
    return f"{what} goes both ways, and is highest at {place(high)} and lowest at {place(low)}"
