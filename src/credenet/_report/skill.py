"""The verdict on how well a model predicts."""

from credenet._evaluation.evaluation import Evaluation
from credenet._fitted.model import FittedModel
from credenet._report import judging
from credenet._report.conclusions import is_linear, naive_nll, own_estimate
from credenet._report.parts import Finding, Tone
from credenet._report.vocabulary import listed, percent
from credenet._wording import figure


def measured_skill(state: FittedModel, evaluation: Evaluation, target: int) -> Finding:
    rows = evaluation.labelled
    key, spell, opening = (
        ("error_rate", "{:.1%}".format, "It chooses the wrong class for {} of rows")
        if rows.classes
        else ("rmse", figure, "Its typical error (RMSE) is {}")
    )
    errors = {
        name: spell(forecast.scores(rows.truth, rows.weights, target)[key])
        for name, forecast in evaluation.forecasts.items()
    }
    has_rival = "linear" in errors and not is_linear(state)
    rivals = [f"{errors['linear']} for a linear model"] if has_rival else []
    rivals.append(f"{errors['naive']} for ignoring the inputs")
    detail = f"{opening.format(errors['model'])}, against {listed(rivals)}."

    if len(judging.measured_rows(evaluation, target)) < judging.FEWEST_ROWS:
        return Finding("caution", "Too few rows to judge", detail)
    over_naive = judging.lead_over(evaluation, "naive", target)
    if over_naive.sign < 1:
        degree = "Worse" if over_naive.sign else "Not clearly better"
        tone: Tone = "caution" if over_naive.size > over_naive.standard_error else "bad"
        return Finding(tone, f"{degree} than ignoring the inputs", detail)
    if not rows.classes and not judging.is_more_accurate(evaluation, "naive", target):
        headline = "Not clearly more accurate than ignoring the inputs"
        return Finding("caution", headline, f"{detail} Its gain is in the error bars.")
    if not has_rival:
        return Finding("good", "Clearly better than ignoring the inputs", detail)
    doubt = "probabilities" if rows.classes else "error bars"
    over_linear = judging.lead_over(evaluation, "linear", target).sign
    if over_linear < 0:
        detail += f" The linear model's NLL, which judges the {doubt} too, is clearly lower."
        return Finding("caution", "Better than guessing, but worse than a linear model", detail)
    if over_linear == 0:
        return Finding("neutral", "Better than guessing; no clear gain over a linear model", detail)
    if judging.is_more_accurate(evaluation, "linear", target):
        return Finding("good", "Clearly better than a linear model", detail)
    return Finding("good", f"Better {doubt} than a linear model; no clear gain in accuracy", detail)


def estimated_skill(state: FittedModel) -> Finding:
    estimate = own_estimate(state)
    if estimate is None:
        return Finding("caution", "Not measured", "This fit gives no estimate of its own.")
    lead = judging.Lead(naive_nll(state) - estimate.nll, estimate.standard_error)
    rival = "ignoring the inputs" if state.targets.classes else "one bell curve for all rows"
    detail = (
        f"By the leave-one-out estimate, its NLL (its surprise at a new row; lower is better) is "
        f"{estimate.nll:.2f} ± {estimate.standard_error:.2f}, against about "
        f"{naive_nll(state):.2f} for {rival}."
    )
    if state.noise in ("student", "mixture", "positive", "count"):
        detail += " Some of any gain may come from the shape of the noise, and not the inputs."
    if not estimate.is_reliable:
        detail += (
            f" The estimate fails for {percent(estimate.unreliable_share)} of the rows, and so is "
            "probably too hopeful."
        )
    if lead.sign < 1:
        return Finding("bad", f"Estimated to be no better than {rival}", detail)
    tone: Tone = "neutral" if estimate.is_reliable else "caution"
    return Finding(tone, f"Estimated to be better than {rival}", detail)
