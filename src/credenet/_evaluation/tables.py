"""Scores laid out for reading."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from credenet._io.names import quote
from credenet._wording import count, figure, text_table

FORECASTERS = ("model", "linear", "naive")

_SCORES = {
    "auc": ("AUC", "1 ranks the rows perfectly, 0.5 by chance"),
    "calibration_slope": ("Calibration slope", "below 1, the probabilities are too extreme"),
    "calibration_intercept": ("Calibration intercept", "above 0, the probabilities are too low"),
    "concordance": ("Concordance", "1 orders the rows perfectly, 0.5 by chance"),
    "rmse": ("RMSE", "the typical error, in the target's units"),
    "mae": ("MAE", "the mean size of an error"),
    "bias": ("Bias", "the mean error; above 0, the predictions are too high"),
    "crps": ("CRPS", "like MAE, but it judges the error bars too"),
    "r2": ("R²", "the share of the variance that is explained"),
    "nll": ("NLL", "minus the log probability of the truth; lower is better"),
    "brier": ("Brier score", "the probabilities' squared error, summed over classes"),
    "error_rate": ("Error rate", "how often the most probable class is wrong"),
    "information_bits": ("Information", "bits that the chosen class tells of the true one"),
}
_SPELLINGS: dict[str, Callable[[float], str]] = {
    "error_rate": "{:.1%}".format,
    "rmse": figure,
    "mae": figure,
    "bias": figure,
    "crps": figure,
}
_SUBGROUP_SCORES = ("auc", "calibration_intercept", "concordance", "rmse", "nll")

Scores = dict[str, Any]


def score_rows(scores: Sequence[Scores]) -> list[list[str]]:
    """A row for each measure: its name, its value for each forecaster, and what it means.

    The first forecaster's 95% interval follows its value.
    """
    rows = []
    for key, (label, meaning) in _SCORES.items():
        if key in scores[0]:
            first, *rest = (spell(key, one.get(key)) for one in scores)
            rows.append([label, first, _interval(key, scores[0]), *rest, meaning])
    for level in scores[0].get("coverage", ()):
        first, *rest = (f"{one['coverage'][level]:.1%}" for one in scores)
        share = f"{float(level):.0%}"
        label, meaning = f"Inside the {share} interval", f"should be near {share}"
        rows.append([label, first, "", *rest, meaning])
    return rows


def subgroup_rows(subgroups: dict[str, Any], target: str) -> list[list[str]]:
    """A header, and for each subgroup its size and the model's main scores with their intervals."""
    scores = {label: part["scores"][target]["model"] for label, part in subgroups.items()}
    keys = [key for key in _SUBGROUP_SCORES if any(key in one for one in scores.values())]
    has_coverage = any("coverage" in one for one in scores.values())
    rows = [["", "rows", *(_SCORES[key][0] for key in keys), *["Inside 90%"] * has_coverage]]
    for label, one in scores.items():
        cells = [f"{spell(key, one.get(key))} ({_interval(key, one)})" for key in keys]
        cells += [f"{one['coverage']['0.9']:.1%}" if one else ""] if has_coverage else []
        rows.append(
            [label, f"{subgroups[label]['rows']:,}", *(c.removesuffix(" ()") for c in cells)]
        )
    return rows


def describe(summary: dict[str, Any]) -> Iterator[str]:
    """The lines of text for what `Evaluation.to_dict` returns, less its warnings."""
    rows = count(summary["rows"], "row")
    if summary["on_training_rows"]:
        rows = f"its own {summary['rows']:,} training rows, which flatters the model"
    for target, scores in summary["scores"].items():
        if not scores["model"]:
            yield from (f"{quote(target)} has no value in these rows.", "")
            continue
        yield f"Scores for {quote(target)} on {rows}:"
        yield from _scores_table(scores)
        if verdict := summary["verdict"][target]:
            yield from ("Verdict:", *(f"- {line}" for line in verdict), "")
        if calibration := summary["survival_calibration"].get(target):
            yield from _survival_table(calibration, target)
        if summary["subgroups"]:
            yield "By subgroup, with 95% intervals:"
            table = subgroup_rows(summary["subgroups"], target)
            yield from (*text_table(table, "<" + ">" * (len(table[0]) - 1)), "")
        if (forward := summary["forward"]) and forward["scores"][target]["model"]:
            later = count(forward["rows"], "later row")
            yield f"Forward in time by {quote(forward['column'])}, on {later}:"
            yield from _scores_table(forward["scores"][target])
    yield from _legend(summary)


def _legend(summary: dict[str, Any]) -> Iterator[str]:
    naive = "the class shares" if summary["classes"] else "the target's own distribution"
    natures = {"model": "this model", "linear": "a linear model", "naive": f"only {naive}"}
    for name in FORECASTERS:
        source = summary["sources"].get(name, "could not be fitted to these rows")
        yield f"{name}: {natures[name]}, {source}."
    if summary["positive_class"] is not None:
        yield f"The calibration is that of the probability of {quote(summary['positive_class'])}."
    if summary["independent_units"] < summary["rows"]:
        n_units = count(summary["independent_units"], "independent unit")
        yield f"Related rows count once, so the 95% intervals rest on {n_units}."


def _scores_table(scores: dict[str, Scores]) -> list[str]:
    names = [name for name in FORECASTERS if name in scores]
    header = ["", names[0], "95% interval", *names[1:], ""]
    body = score_rows([scores[name] for name in names])
    return [*text_table([header, *body], "<" + ">" * (len(names) + 1) + "<"), ""]


def _survival_table(calibration: dict[str, Any], target: str) -> list[str]:
    rows = [["", "rows", "predicted", "Kaplan-Meier", "95% interval"]]
    columns = (calibration[key] for key in ("n_rows", "predicted", "observed", "lower", "upper"))
    for rank, (n_rows, *shares) in enumerate(zip(*columns, strict=True)):
        predicted, observed, lower, upper = (f"{share:.1%}" for share in shares)
        label = f"Risk group {rank}" if rank else "All"
        rows.append([label, f"{n_rows:,}", predicted, observed, f"{lower} to {upper}"])
    title = f"The chance that {quote(target)} is at most {figure(calibration['horizon'])}:"
    return [title, *text_table(rows, "<>>>>"), ""]


def spell(key: str, value: float | None) -> str:
    return "" if value is None else _SPELLINGS.get(key, "{:z.3f}".format)(value)


def _interval(key: str, scores: Scores) -> str:
    return " to ".join(spell(key, end) for end in scores.get("intervals", {}).get(key, ()))
