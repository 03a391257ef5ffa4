"""``credenet compare``"""

from typing import Any

import click

from credenet._cli import options
from credenet._cli.messages import say_result
from credenet._cli.values import parse_widths
from credenet._io.options import ReadOptions

_EVIDENCE = (
    "The evidence is how probable the targets are under each model, so higher is better, and a "
    "lead below about 3 means little. The Occam factor is the part of it that a model pays for "
    "its flexibility."
)
_LEAVE_ONE_OUT = "NLL estimates minus the log probability of a new row, so lower is better."


@click.command()
@click.argument("table")
@options.target_options
@options.comparison_options
@options.json_option
@options.reader_options
def compare(
    table: str,
    goal: options.TargetFlags,
    contest: dict[str, Any],
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Rank networks of several sizes, and the linear model, with no rows held out."""
    from credenet._cli.job import job_to_fit, named_roles
    from credenet._estimators.comparison import rank_architectures

    sizes = [parse_widths(text) for text in contest.pop("candidates")] or None
    settings = options.ModelFlags(noise="auto", hidden=None, **contest)
    method = settings.method
    job = job_to_fit(table, reading, goal, named_roles(goal.weight, {}), settings)
    template = job.estimator(settings)
    assert job.y is not None
    y = job.y if job.y.width > 1 else job.y.to_series()
    ranking = rank_architectures(template, job.X, y, sizes, job.rows(template)[1].weights)
    widths = ",".join(map(str, ranking.best.hidden_layer_sizes)) or "0"
    lines = [
        *("", *str(ranking).splitlines()[: 1 + len(ranking)], ""),
        _EVIDENCE if method == "evidence" else _LEAVE_ONE_OUT,
        f"To fit the first, give `credenet fit` the flags --method {method} --hidden {widths}",
    ]
    document = {"task": ranking.task, "models": [_plain(candidate) for candidate in ranking]}
    say_result(as_json, document, lines, ranking._notices)


def _plain(candidate: Any) -> dict[str, Any]:
    figures = {name: value for name, value in vars(candidate).items() if name != "model"}
    score = candidate.leave_one_out
    names = "nll", "standard_error", "unreliable_share", "baseline_nll", "is_reliable"
    figures["leave_one_out"] = score and {name: getattr(score, name) for name in names}
    return {"name": candidate.name, **figures}
