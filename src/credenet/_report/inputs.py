"""The section on which inputs matter, and what each does."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from credenet import plot
from credenet._evaluation.judging import FEWEST_ROWS, class_of_interest
from credenet._explain.relevance import Relevance
from credenet._fitted.model import FittedModel
from credenet._report.parts import Bars, Block, Gallery, Heading, Paragraph, Section, Tabular
from credenet._report.pictures import THIRD, picture
from credenet._report.subject import Subject
from credenet._row_fields import SIZES
from credenet._wording import listed, named
from credenet.plot._arguments import only_input
from credenet.plot._inputs import draw_effect, leading_columns, liveliest_outputs
from credenet.plot._response import Response

_MOST_BARS = 12
_FEWEST_EFFECTS, _MOST_EFFECTS = 6, 30
_NEGLIGIBLE_SHARE = 0.01
_MOST_PAIRS = 5
_MOST_TARGETS = 6


def inputs_section(subject: Subject) -> Section | None:
    fitted = subject.fitted
    names, shares, n_others = leading_columns(fitted, _MOST_BARS)
    if not names:
        return None
    blocks: list[Block] = []
    relevance, unpooled = None, names[: len(names) - bool(n_others)]
    if len(names) > 1:
        meaning = (
            "Each input's share of the change in the predictions when its values are swapped "
            "between training rows. This is what the model relies on, not what causes what: "
            "inputs that carry the same information split a share, or one takes it all."
        )
        bounds = []
        if subject.rows is not None and len(subject.rows) >= FEWEST_ROWS and any(shares):
            relevance = Relevance(fitted, subject.matrix)
            bounds = _bounds(relevance, unpooled, shares)
            meaning += " Each line is a 90% interval."
        bars = Bars([named(name) for name in names], shares, bool(n_others), bounds)
        blocks += [Paragraph(meaning), bars] if any(shares) else []
    if subject.rows is None:
        remedy = "To see what each input does, give the report a table of rows to average over."
        blocks.append(Paragraph(remedy, is_aside=True))
    elif only_input(fitted) in subject.leading_inputs:
        blocks += _whole_fit(subject)
    else:
        blocks += _effects(subject)
    if relevance is not None:
        blocks += [*_by_output(relevance, unpooled), *_pairs(subject, relevance)]
    return Section("inputs", "Which inputs matter", blocks)


def _bounds(
    relevance: Relevance, names: list[str], shares: list[float]
) -> list[tuple[float, float]]:
    """The intervals come from the given rows, and are moved onto the training rows' shares."""
    values, ends = relevance.values, relevance.interval()
    moved = (
        np.clip(np.add(ends[n], s - values[n]), 0, 1) for n, s in zip(names, shares, strict=False)
    )
    return [(float(lower), float(upper)) for lower, upper in moved]


def _by_output(relevance: Relevance, names: list[str]) -> Iterator[Block]:
    by_output = list(relevance.by_output.items())[:_MOST_TARGETS]
    if len(by_output) > 1 + relevance._model.is_classifier:  # Two classes have the same shares.
        header = ["Input", *(named(output, 20) for output, _ in by_output)]
        lines = [[named(name), *(f"{one[name]:.0%}" for _, one in by_output)] for name in names]
        yield Tabular(header, lines, "t" + "n" * len(by_output), "The shares for each output")


def _pairs(subject: Subject, relevance: Relevance) -> Iterator[Block]:
    fitted, rows = subject.fitted, subject.rows
    if fitted.is_linear or rows is None:
        return
    ranked = list(relevance.interactions.items())[:_MOST_PAIRS]
    pairs = [(pair, share) for pair, share in ranked if share >= _NEGLIGIBLE_SHARE]
    yield Heading("Which inputs act together")
    if not pairs:
        yield Paragraph("No pair of the leading inputs does much more than add its two effects.")
        return
    (first, second), _ = pairs[0]
    prior = fitted.targets.class_prior
    target = 0 if prior is None else fitted.targets.classes[int(np.argmin(prior))]
    strengths = [f"{named(a, 30)} with {named(b, 30)} ({share:.0%})" for (a, b), share in pairs]
    surface = picture(
        f"{named(first, 30)} with {named(second, 30)}",
        partial(plot.interaction, subject.model, rows.table, first, second, target=target),
        "The effect of each depends on the other. Away from the rows, the surface is a guess. "
        f"By share of the predictions' variance, the strongest pairs are {listed(strengths, 5)}.",
    )
    yield Gallery([surface])


def _whole_fit(subject: Subject) -> Iterator[Block]:
    fitted, rows = subject.fitted, subject.rows
    assert rows is not None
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
    pictures = []
    for target in targets:
        arguments = subject.model, rows.table, rows.y if has_points else None
        draw = partial(plot.fit, *arguments, target=target)
        pictures.append(picture(f"The fit for {named(target)}", draw, caption))
        if fitted.likelihood.is_multimodal:
            draw = partial(plot.density, *arguments, target=target)
            meaning = "Darker is more probable. Separate ridges are separate answers for one input."
            pictures.append(picture(f"The density of {named(target)}", draw, meaning))
    yield Gallery(pictures)


def _effects(subject: Subject) -> Iterator[Block]:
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
    shares = fitted.targets.class_prior
    if shares is None:
        for target in range(min(len(fitted.targets.names), _MOST_TARGETS)):
            yield _gallery(fitted, responses, [[target]] * len(responses))
    elif len(shares) == 2:
        yield _gallery(fitted, responses, [[class_of_interest(shares)]] * len(responses))
    else:
        yield _gallery(fitted, responses, [liveliest_outputs(one) for one in responses])


def _gallery(fitted: FittedModel, responses: list[Response], outputs: list[list[int]]) -> Gallery:
    """All on one scale, so that a slight effect looks slight."""
    pairs = list(zip(responses, outputs, strict=True))
    low = min(response.lower[shown].min() for response, shown in pairs)
    high = max(response.upper[shown].max() for response, shown in pairs)
    margin = 0.07 * (high - low)

    def draw(response: Response, shown: list[int], ax: Axes) -> None:
        draw_effect(ax, fitted, response, shown)
        is_category = response.column.kind == "category"
        (ax.yaxis if is_category else ax.xaxis).set_label_text("")  # The title names the column.
        if margin > 1e-12 * abs(high):
            (ax.set_xlim if is_category else ax.set_ylim)(low - margin, high + margin)

    size = THIRD if len(outputs[0]) == 1 else (THIRD[0], THIRD[1] + 0.4)
    pictures = [
        picture(named(response.column.name, 40), partial(draw, response, shown), size=size)
        for response, shown in pairs
    ]
    return Gallery(pictures, 3)
