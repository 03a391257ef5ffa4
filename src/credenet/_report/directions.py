"""Which way each main input pushes the prediction, in a sentence."""

from collections.abc import Iterator

import numpy as np

from credenet._evaluation.judging import class_of_interest
from credenet._report.subject import Subject
from credenet._wording import class_name, named, percent, rounded
from credenet.plot._inputs import effect_label
from credenet.plot._response import Response

_MOST_INPUTS = 4
_MOST_TARGETS = 3
_LEAST_SHARE = 0.05
# A curve goes one way if it turns back by less than this share of its whole range.
_TOLERATED_TURN = 0.2


def directions(subject: Subject) -> Iterator[str]:
    fitted, prior = subject.fitted, subject.fitted.targets.class_prior
    for index in subject.leading_inputs[:_MOST_INPUTS]:
        if fitted.relevance[index] < _LEAST_SHARE:
            return
        response = subject.response(index)
        if prior is None:
            effects = [
                _effect(response, target, named(effect_label(fitted, target)), is_chance=False)
                for target in range(min(len(fitted.targets.names), _MOST_TARGETS))
            ]
        else:
            liveliest = int(np.ptp(response.mean, axis=1).argmax())
            shown = class_of_interest(prior) if len(prior) == 2 else liveliest
            chance = f"the chance of {named(class_name(fitted.targets.classes[shown]))}"
            effects = [_effect(response, shown, chance, is_chance=True)]
        if len(grid := response.grid) < 2:
            continue
        column, ends = response.column, (named(response.column.spell(grid[at])) for at in (0, -1))
        course = "By {}" if column.kind == "category" else "As {} goes from {} to {}"
        yield f"{course.format(named(column.name), *ends)}, {'; '.join(effects)}."


def _effect(response: Response, output: int, what: str, is_chance: bool) -> str:
    mean, column = response.mean[output], response.column
    low, high = int(mean.argmin()), int(mean.argmax())

    def value(at: int) -> str:
        return percent(mean[at]) if is_chance else rounded(mean[at])

    def place(at: int) -> str:
        return f"{named(column.spell(response.grid[at]), 40)} ({value(at)})"

    if np.ptp(mean) <= np.median(response.upper[output] - response.lower[output]) / 2:
        return f"{what} shows no clear change"
    if column.kind == "category":
        return f"{what} is highest for {place(high)} and lowest for {place(low)}"
    for verb, curve in (("rises", mean), ("falls", -mean)):
        if np.max(np.maximum.accumulate(curve) - curve) < _TOLERATED_TURN * np.ptp(mean):
            return f"{what} {verb} from {value(0)} to {value(-1)}"
    return f"{what} goes both ways, and is highest at {place(high)} and lowest at {place(low)}"
