"""The verdict on whether a model's uncertainty can be taken at face value."""

from typing import Any

import numpy as np

from credenet._evaluation.evaluation import Evaluation
from credenet._report import judging
from credenet._report.parts import Finding
from credenet._report.vocabulary import named, percent
from credenet._wording import class_name, count

_ROUGH_GAP = 0.06
_ROUGH_COVERAGE = 0.78


def trust_in_error_bars(evaluation: Evaluation, target: int) -> Finding:
    forecast: Any = evaluation.forecasts["model"]
    pit = forecast.pit[judging.measured_rows(evaluation, target), target]
    held = judging.judge_coverage(pit)
    detail = (
        f"Its 90% intervals held {held.share:.0%} of {count(len(pit), 'true value')}. On that "
        f"evidence they hold between {held.lower:.0%} and {held.upper:.0%}."
    )
    if np.any(forecast.at_most > forecast.below):
        detail += " A count at the end of an interval is counted as partly inside."
    if held.sign < 0:
        return Finding("bad" if held.share < 0.8 else "caution", "They are too narrow", detail)
    if held.sign > 0:
        return Finding("neutral", "They are wider than they need be", detail)
    if len(pit) < judging.FEWEST_ROWS:
        return Finding("caution", "Too few rows to judge", detail)
    if worst := judging.worst_level(pit):
        detail += " But its {:.0%} intervals held {:.0%}. Another --noise may suit.".format(*worst)
        return Finding("caution", "They hold at 90%, but not at every level", detail)
    if held.lower < _ROUGH_COVERAGE:
        return Finding("neutral", "No clear fault, on a rough check", detail)
    return Finding("good", "They hold about as often as they claim", detail)


def trust_in_probabilities(evaluation: Evaluation, target: int) -> Finding:
    rows, positive = evaluation.labelled, judging.positive_class(evaluation)
    forecast: Any = evaluation.forecasts["model"]
    result = judging.judge_calibration(rows.truth[:, 0].astype(int), forecast.proba, positive)
    event = "the chosen class" if positive is None else named(class_name(rows.classes[positive]))
    detail = (
        f"In groups of rows, the probability of {event} is on average {100 * result.gap:.1f} "
        "percentage points from how often that was the truth."
    )
    if result.is_off:
        detail += (
            f" That is more than chance. At worst, it said {percent(result.predicted)} where the "
            f"truth was {percent(result.observed)}."
        )
        return Finding("bad" if result.gap > 0.1 else "caution", "Not at face value", detail)
    if len(rows.truth) < 2 * judging.FEWEST_ROWS:
        return Finding("caution", "Too few rows to judge", detail)
    if result.gap > _ROUGH_GAP:
        detail += " With so few rows, chance can do that."
        return Finding("neutral", "No clear fault, on a rough check", detail)
    return Finding("good", "They agree with what happened", detail)
