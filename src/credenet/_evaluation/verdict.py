"""The verdict in words: a model's skill, its uncertainty, and what happens when it is used.

Each finding quotes the figure that it rests on.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from credenet._evaluation import judging
from credenet._evaluation.forecasts import LEVEL, RANKINGS, is_censored
from credenet._evaluation.scores import Validation
from credenet._evaluation.standard_errors import FEWEST_UNITS, judge_share
from credenet._evaluation.tables import spell
from credenet._wording import class_name, count, figure, listed, named, percent, rounded

Tone = Literal["bad", "caution", "neutral", "good"]

_USUALLY = 0.8
_ROUGH_COVERAGE = 0.78
# The first of these that applies is the leading score.
_OPENINGS = {
    "auc": "Its AUC, the chance that it ranks a case above a non-case, is",
    "concordance": "Its concordance, the share of pairs that it puts in the right order, is",
    "rmse": "Its typical error (RMSE) is",
    "error_rate": "Its share of wrong choices is",
    "nll": "Its NLL, a penalty for being wrong or too sure, is",
}
_RIVALS = {
    "linear": "a linear model (a weighted sum of the inputs)",
    "naive": "ignoring the inputs",
}


class Finding(NamedTuple):
    tone: Tone
    headline: str
    detail: str = ""
    points: Sequence[str] = ()

    @property
    def rank(self) -> int:
        """Lower is worse."""
        return get_args(Tone).index(self.tone)

    def opening_with(self, words: str) -> Self:
        return self._replace(headline=f"{words} {self.headline[0].lower()}{self.headline[1:]}")

    def adding(self, words: str) -> Self:
        return self._replace(detail=f"{self.detail} {words}".lstrip())


def judge_skill(validation: Validation, target: int) -> Finding:
    finding, later = _skill(validation, target), validation.forward
    if later is not None and any(notice.kind == "forward" for notice in validation.notices):
        finding = finding.adding(f"Forward in time it does clearly worse. {_quote(later, target)}")
    return _within_its_support(finding, validation, "unsupported", "forward")


def judge_trust(validation: Validation, target: int) -> Finding:
    """The worse of the verdicts in the folds and, if there are dates, forward in time."""
    check = _trust_in_probabilities if validation.targets.classes else _trust_in_error_bars
    finding, later = check(validation.measured(target), target), validation.forward
    if later is not None and len((later := later.measured(target)).rows):
        ahead = check(later, target)
        if ahead.rank < finding.rank:
            in_folds = f"In random folds: {finding.headline.lower()}."
            return ahead.adding(in_folds).opening_with("Forward in time:")
    return _within_its_support(finding, validation, "unsupported")


def _within_its_support(finding: Finding, validation: Validation, *kinds: str) -> Finding:
    """No tick for what folds have shown that may not stand for the rows to come."""
    if finding.tone == "good" and any(notice.kind in kinds for notice in validation.notices):
        return Finding("caution", f"{finding.headline}, but only in these folds", finding.detail)
    return finding


def _skill(validation: Validation, target: int) -> Finding:
    """Go by the leading score. NLL, which judges the uncertainty too, is quoted where it counts."""
    part, score = validation.measured(target), _leading_score(validation, target)
    detail = _quote(validation, target)
    with_nll = f"{detail} {_quote(validation, target, 'nll')}"
    doubt = "probabilities" if part.targets.classes else "error bars"
    if len(part.rows) < judging.FEWEST_ROWS or part.n_units < FEWEST_UNITS or score is None:
        return Finding("caution", "Too few rows to judge", detail)

    lead, in_nll = (judging.lead_over(part, "naive", target, one) for one in (score, "nll"))
    if lead.sign < 0:
        return Finding("bad", "Worse than ignoring the inputs", detail)
    if lead.sign == 0 and in_nll.sign > 0:
        headline = "Not clearly more accurate than ignoring the inputs"
        return Finding("caution", headline, f"{with_nll} Its gain is in the {doubt}.")
    if lead.sign == 0:
        tone: Tone = "caution" if lead.size > (lead.upper - lead.lower) / 4 else "bad"
        return Finding(tone, "Not clearly better than ignoring the inputs", detail)
    if in_nll.sign < 0:
        headline = f"More accurate than ignoring the inputs, but with worse {doubt}"
        return Finding("caution", headline, with_nll)
    if "linear" not in part.forecasts or part.is_linear:
        return Finding("good", "Clearly better than ignoring the inputs", detail)

    lead, in_nll = (judging.lead_over(part, "linear", target, one) for one in (score, "nll"))
    if lead.sign < 0:
        return Finding("caution", "Better than guessing, but worse than a linear model", detail)
    if in_nll.sign < 0:
        headline = f"Better than guessing, but with worse {doubt} than a linear model"
        return Finding("caution", headline, with_nll)
    if lead.sign > 0:
        return Finding("good", "Clearly better than a linear model", detail)
    if in_nll.sign > 0:
        headline = f"Better {doubt} than a linear model; no clear gain in accuracy"
        return Finding("good", headline, with_nll)
    return Finding("neutral", "Better than guessing; no clear gain over a linear model", detail)


def _leading_score(validation: Validation, target: int) -> str | None:
    scores = validation.scores[validation.targets.names[target]]["model"]
    return next((name for name in _OPENINGS if name in scores), None)


def _quote(validation: Validation, target: int, score: str | None = None) -> str:
    """A score, by default the leading one, beside the baselines' and spelled as in the table."""
    scores = validation.scores[validation.targets.names[target]]
    score = score or _leading_score(validation, target)
    if score is None or score not in scores["model"]:
        return ""
    value = spell(score, scores["model"][score])
    if score in RANKINGS and (ends := scores["model"]["intervals"].get(score)):
        value += f" (95% interval {spell(score, ends[0])} to {spell(score, ends[1])})"
    rivals = [
        f"{spell(score, scores[rival][score])} for {words}"
        for rival, words in _RIVALS.items()
        if score in scores.get(rival, ()) and not (rival == "linear" and validation.is_linear)
    ]
    return f"{_OPENINGS[score]} {value}, against {listed(rivals)}."


def _trust_in_error_bars(part: Validation, target: int) -> Finding:
    forecast, n_rows = part.forecasts["model"], len(part.rows)
    held = judge_share(forecast.inside(LEVEL)[:, target], part.rows.weights, part.units)
    tabled = f"{forecast.coverage(part.rows, target)[str(LEVEL)]:.0%}"
    detail = f"Its 90% intervals held {tabled} of {count(n_rows, 'true value')}."
    if is_censored(part.rows, target):
        detail += " A censored value counts by its chance of being inside."
    if tabled != f"{held.share:.0%}":
        detail += f" With values on an interval's end counted in part, that is {held.share:.0%}."
    detail += f" On that evidence they hold between {held.lower:.0%} and {held.upper:.0%}."
    if (side := judging.against_level(held)) < 0:
        return Finding("bad" if held.share < 0.8 else "caution", "They are too narrow", detail)
    if risks := part.risks[target]:
        detail += (
            f" It gives a value up to {figure(risks.horizon)} a chance of "
            f"{percent(risks.predicted[0])}, and the rows themselves (by Kaplan-Meier) give "
            f"{percent(risks.observed[0])}."
        )
        if judging.clear_bias(part, target):
            return Finding("caution", "Its risks differ from what happened", detail)
    if side > 0:
        return Finding("neutral", "They are wider than they need be", detail)
    if n_rows < judging.FEWEST_ROWS or part.n_units < FEWEST_UNITS:
        return Finding("caution", "Too few rows to judge", detail)
    if worst := judging.worst_level(part, target):
        detail += " But its {:.0%} intervals held {:.0%}. Other noise may suit.".format(*worst)
        return Finding("caution", "They hold at 90%, but not at every level", detail)
    if held.lower < _ROUGH_COVERAGE:
        return Finding("neutral", "No clear fault, on a rough check", detail)
    return Finding("good", "They hold about as often as they claim", detail)


def _trust_in_probabilities(part: Validation, target: int) -> Finding:
    """Of several classes, the one most at fault is named, or else the chosen one."""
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
    faults = {name: (one.is_gross, one.gap) for name, one in results.items() if one.fault}
    event = max(faults, key=lambda name: faults[name], default=events[0][0])
    result = results[event]
    where = "In the group of rows most at fault," if result.fault in ("slope", "bin") else "Overall"
    detail = (
        f"{where} it gave {event} a probability of {result.predicted:.1%}, and that was the truth "
        f"in {result.observed:.1%}."
    )
    if np.isfinite(result.slope):
        detail += f" The calibration slope is {result.slope:.3f}, where 1 is ideal."
    if result.fault:
        detail += " That is more than chance."
        return Finding("bad" if result.is_gross else "caution", "Not at face value", detail)
    if len(true) < 2 * judging.FEWEST_ROWS:
        return Finding("caution", "Too few rows to judge", detail)
    if not result.is_precise:
        detail += " These rows are too few to rule out a twofold error."
        return Finding("neutral", "No clear fault, on a rough check", detail)
    return Finding("good", "They agree with what happened", detail)


def describe_outcome(validation: Validation, target: int) -> Finding:
    part, name = validation.measured(target), validation.targets.names[target]
    if part.targets.classes:
        finding = _of_choices(part)
    elif is_censored(part.rows, target):
        finding = _of_order(part, target, validation.scores[name]["model"].get("concordance"))
    else:
        finding = _of_errors(part, target)
    if bias := describe_bias(part, target):
        finding = finding.adding(bias)._replace(tone="caution")
    if len(part.rows) < judging.FEWEST_ROWS:
        finding = finding.adding(f"This rests on only {count(len(part.rows), 'row')}.")
    return finding


def _of_errors(part: Validation, target: int) -> Finding:
    def within(forecaster: str, share: float) -> str:
        errors = abs(part.forecasts[forecaster].mean - part.rows.y)[:, target]
        return rounded(np.quantile(errors, share, weights=part.rows.weights, method="inverted_cdf"))

    name = named(part.targets.names[target])
    return Finding(
        "neutral",
        f"Usually within {within('model', _USUALLY)} of the true {name}",
        f"That is so for {_of_100(_USUALLY)} rows, and half are within {within('model', 0.5)}. "
        f"A guess without the inputs is usually within {within('naive', _USUALLY)}.",
    )


def describe_bias(part: Validation, target: int) -> str:
    """Empty unless the predictions of a number are clearly off on the whole."""
    if part.targets.classes or not (bias := judging.clear_bias(part, target)):
        return ""
    name, side = named(part.targets.names[target]), "high" if bias > 0 else "low"
    if (risks := part.risks[target]) is None:
        return f"The predictions of {name} have a bias: on average {figure(abs(bias))} too {side}."
    return (
        f"The predictions of {name} have a bias, and are too {side}: it expects "
        f"{_of_100(risks.predicted[0])} values to be at most {figure(risks.horizon)}, and "
        f"{_of_100(risks.observed[0])} were."
    )


def _of_choices(part: Validation) -> Finding:
    true, weights, classes = part.rows.y[:, 0].astype(int), part.rows.weights, part.targets.classes
    is_wrong, is_wrong_blindly = (
        part.forecasts[name].proba.argmax(axis=1) != true for name in ("model", "naive")
    )
    present = np.unique(true)
    missed = {k: np.average(is_wrong[true == k], weights=weights[true == k]) for k in present}
    shown = max(missed, key=lambda k: (k == part.positive, missed[k]))
    label, name = named(classes[shown]), named(part.targets.names[0])
    detail = "That is when each row is given its most probable class."
    if part.positive is None:
        detail += " No other class is missed more often."
    elif len(present) == 2:
        detail += f" It wrongly says {label} for {_of_100(missed[1 - shown])} other rows."
    blindly = _of_100(np.average(is_wrong_blindly, weights=weights))
    return Finding(
        "neutral",
        f"Wrong on {_of_100(np.average(is_wrong, weights=weights))} rows; misses "
        f"{_of_100(missed[shown])} whose {name} is {label}",
        f"{detail} Always naming the commonest class would be wrong on {blindly}.",
    )


def _of_order(part: Validation, target: int, concordance: float | None) -> Finding:
    name, risks = named(part.targets.names[target]), part.risks[target]
    if concordance is None:
        return Finding("neutral", f"Too few values of {name} were seen to judge by")
    detail = "A coin would get 50 right."
    if risks is not None and len(risks.observed) > 1:
        detail += (
            f" A value up to {figure(risks.horizon)} came to {_of_100(risks.observed[-1])} of the "
            f"rows that it rated most at risk, and to {_of_100(risks.observed[1])} of those least."
        )
    headline = (
        f"Of two rows, it picks the one with the higher {name} in {_of_100(concordance)} tries"
    )
    return Finding("neutral", headline, detail)


def _of_100(share: float | np.floating) -> str:
    """Or of a larger number, so that a rare thing never reads as none, nor a usual one as all."""
    whole = 100
    while 0 < min(share, 1 - share) * whole < 1 - 1e-6 and whole < 10**6:
        whole *= 10
    return f"{share * whole:,.0f} of {whole:,}"
