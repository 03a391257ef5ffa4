"""What happens when a model is used, in the target's units and without a statistician's terms."""

import numpy as np

from credenet._evaluation.forecasts import is_censored
from credenet._evaluation.judging import FEWEST_ROWS, clear_bias
from credenet._evaluation.scores import Validation
from credenet._evaluation.verdict import Finding
from credenet._wording import count, figure, named, rounded

_USUALLY = 0.8


def describe_outcome(validation: Validation, target: int) -> Finding:
    part, name = validation.measured(target), validation.targets.names[target]
    if part.targets.classes:
        finding = _of_choices(part)
    elif is_censored(part.rows, target):
        finding = _of_order(part, target, validation.scores()[name]["model"].get("concordance"))
    else:
        finding = _of_errors(part, target)
    if bias := describe_bias(part, target):
        finding = finding.adding(bias)._replace(tone="caution")
    if len(part.rows) < FEWEST_ROWS:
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
    if part.targets.classes or not (bias := clear_bias(part, target)):
        return ""
    name, side = named(part.targets.names[target]), "high" if bias > 0 else "low"
    if (risks := part.survival_calibration(target)) is None:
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
    name, risks = named(part.targets.names[target]), part.survival_calibration(target)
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
