"""``credenet inspect``, ``fit``, ``compare`` and ``update``: from a table to a model."""

import re
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli import files
from credenet._cli.cluster import running_on
from credenet._cli.job import job_for_model, job_to_fit
from credenet._cli.messages import note, say, say_json, say_result, say_saved, say_table, warn
from credenet._cli.program import given_flags, typed_words
from credenet._cli.scoring import hand_on
from credenet._cli.usage import CompareFlags, FitFlags, InspectFlags, UpdateFlags
from credenet._cli.values import parse_widths
from credenet._data.reading import read_file
from credenet._data.schema import Column
from credenet._errors import CredenetError
from credenet._estimators.base import fitted_model, update_quietly
from credenet._estimators.comparison import rank_architectures
from credenet._evaluation.baselines import with_origin
from credenet._evaluation.rows import as_numbers, fit_rows
from credenet._fitted.model import FittedModel
from credenet._fitted.origin import Origin
from credenet._io.names import quote
from credenet._report.report import check_report_name
from credenet._report.vocabulary import coefficient_rows, describe_evidence, describe_model
from credenet._wording import count, figure

# These say where the work was done, and have no effect on the model.
_PLACES = ("-o", "--report", "--jobs", "--scheduler")
_OF_THE_REPORT = ("--cv", "--by")
_MOST_COEFFICIENTS = 40
_MOST_COLUMNS = 8
_BAR_WIDTH = 24
_EVIDENCE = (
    "The evidence is how probable the targets are under each model, so higher is better, and a "
    "lead below about 3 means little. The Occam factor is the part of it that a model pays for "
    "its flexibility."
)
_LEAVE_ONE_OUT = "NLL estimates minus the log probability of a new row, so lower is better."


def inspect(flags: InspectFlags) -> None:
    table = read_file(flags.table, flags.reading, targets=None)
    if flags.as_json:
        return say_json(table.summary())
    say(f"{count(table.frame.height, 'row')} and {count(table.frame.width, 'column')}.")
    say(f"Read as {table.dialect.describe()}.", "")
    rows = [["", "column", "kind", "gaps", "values"]]
    positions = {name: str(position) for position, name in enumerate(table.cells.columns)}
    for values, column in zip(table.frame, table.schema.columns, strict=True):
        gaps, sketch = f"{values.null_count():,}", _sketch(values.drop_nulls(), column)
        rows.append([positions[values.name], values.name, column.kind, gaps, sketch])
    say_table(rows, "><<><")
    if not table.schema.is_used.all():
        say("", "A fit leaves out identifier, key, text, constant and result columns.")
    files.pass_on_remarks(table)
    warn(*(notice for notice in table.schema.notices if notice.kind == "spellings"))


def _sketch(values: pl.Series, column: Column) -> str:
    """A column's range, or its commonest values as a model would count them."""
    if values.is_empty():
        return ""
    if column.kind in ("numeric", "date", "result") and not isinstance(values[0], str):
        ends = [values.min(), values.max()]
        return " to ".join(figure(end) if isinstance(end, float) else str(end) for end in ends)
    levels = column.levels or values.unique(maintain_order=True)
    shown = ", ".join(quote(value, limit=20) for value in levels[:3])
    return shown if len(levels) <= 3 else f"{shown} and {len(levels) - 3:,} more"


def fit(flags: FitFlags) -> None:
    output, report = flags.output or _usual_name(flags.table), flags.report
    files.check_model_output(output, [flags.table])
    if report is not None:
        files.check_output(report, [flags.table, output])
        check_report_name(report)
        if Path(report).resolve() == Path(output).resolve():
            raise CredenetError(f"-o and --report both name {output}. Give each its own file.")
    elif idle := given_flags(*_OF_THE_REPORT):
        raise CredenetError(
            f"{idle[0]} is for the report. Add --report, or use `credenet evaluate`."
        )
    job = job_to_fit(flags.settings, flags.table, flags.goal, flags.reading)
    targets, rows = job.read()

    with running_on(flags.scheduler), files.naming_lines(job.table):
        start = time.perf_counter()
        fit_rows(job.model, targets, rows)
        seconds = time.perf_counter() - start
    command = ("credenet", "fit", job.name, *typed_words(without=_PLACES + _OF_THE_REPORT))
    named = tuple((role, name) for role in job.roles if role != "by" for name in job.roles[role])
    origin: Origin[Any] = Origin(job.table.conventions, command, None, None, job.name, named)
    model = with_origin(job.model, targets, rows, origin).set_params(verbose=False, n_jobs=-1)
    model.save(output)

    _describe_fit(fitted_model(model), rows.y, seconds)
    say_saved("model", output)
    if report is not None:
        words = [*command[:3], *typed_words(without=_PLACES)]
        words += ["-o", Path(output).name, "--report", Path(report).name]
        with running_on(flags.scheduler):
            hand_on(report, model, output, [words], job, flags.n_folds, flags.settings["n_jobs"])


def _usual_name(table: str) -> str:
    name = re.sub(r"\.(gz|bz2|xz)$", "", Path(table).name)
    return ("model" if table == "-" else Path(name).stem) + ".credenet"


def _describe_fit(fitted: FittedModel, y: FloatArray, seconds: float) -> None:
    """What a fit found, in words for someone who is not a statistician."""
    say("", f"Fitted {count(fitted.n_rows, 'row')} in {seconds:.1f} s.")
    say_table(list(describe_model(fitted)), "<<")
    _describe_relevance(fitted)
    if rows := coefficient_rows(fitted):
        say("")
        say_table([["coefficient", "mean", "90% interval"], *rows[:_MOST_COEFFICIENTS]], "<>>")
        if len(rows) > _MOST_COEFFICIENTS:
            say(f"The report has all {len(rows):,} coefficients.")
    say("")
    if fitted.evidence is not None:
        say(f"Log evidence {describe_evidence(fitted.evidence)}.")
    advice = "To see how well it predicts new rows, use `credenet evaluate`."
    say(fitted.own_estimate._notice.for_command() if fitted.own_estimate else advice)
    warn(*fitted.notices)
    if fitted.diagnostics.ok:
        say(fitted.diagnostics.summary)
    noise, could_be_count = fitted.likelihood.plain, not np.any((y < 0) | (np.floor(y) < y))
    if could_be_count and noise and noise.support[0] < 0:
        note("The target is whole numbers from zero up. If it counts things, try --noise count.")
    say("")


def _describe_relevance(fitted: FittedModel) -> None:
    pairs = zip(fitted.schema.names, fitted.relevance.tolist(), strict=True)
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    rows = [
        [quote(name)[1:-1], f"{share:.0%}", "#" * round(_BAR_WIDTH * share / ranked[0][1])]
        for name, share in ranked[:_MOST_COLUMNS]
        if share >= 0.005
    ]
    if not rows:
        return
    if rest := ranked[len(rows) :]:
        rows.append([f"({len(rest)} more)", f"{sum(share for _, share in rest):.0%}", ""])
    say("", "The columns that move the predictions most:")
    say_table(rows, "<><")


def compare(flags: CompareFlags) -> None:
    sizes, method = [parse_widths(text) for text in flags.candidates] or None, flags.method
    job = job_to_fit(flags.settings | {"method": method}, flags.table, flags.goal, flags.reading)
    ranking = rank_architectures(job.model, job.X, job.y, sizes, job.read()[1].weights)
    widths = ",".join(map(str, ranking.best.hidden_layer_sizes)) or "0"
    lines = [
        *("", *str(ranking).splitlines()[: 1 + len(ranking)], ""),
        _EVIDENCE if method == "evidence" else _LEAVE_ONE_OUT,
        f"To fit the first, give `credenet fit` the flags --method {method} --hidden {widths}",
    ]
    document = {"task": ranking.task, "models": [_plain(candidate) for candidate in ranking]}
    say_result(flags.as_json, document, lines, ranking._notices)


def _plain(candidate: Any) -> dict[str, Any]:
    figures = {name: value for name, value in vars(candidate).items() if name != "model"}
    score = candidate.leave_one_out
    names = "nll", "standard_error", "unreliable_share", "baseline_nll", "is_reliable"
    figures["leave_one_out"] = score and {name: getattr(score, name) for name in names}
    return {"name": candidate.name, **figures}


def update(flags: UpdateFlags) -> None:
    files.check_model_output(flags.output, [flags.model, flags.table])
    model, fitted = files.open_model(flags.model)
    task = "classification" if fitted.is_classifier else "regression"
    if flags.goal.task not in (None, task):
        raise CredenetError(f"This model's task is {task}. Leave out --task, or fit again.")
    if "time" in flags.goal.roles:
        warn("--time has no effect on an update, which takes all its rows for the present.")
    job = job_for_model(model, flags.table, flags.goal, flags.reading)
    targets, rows = job.read()
    for label in targets.classes[len(fitted.targets.classes) :]:
        raise CredenetError(f"The model has no class {quote(label)}. To learn it, fit again.")
    groups = job.table.frame.select(job.roles["groups"]) if "groups" in job.roles else None
    with files.naming_lines(job.table):
        updated, advice = update_quietly(model, as_numbers(fitted.schema, rows), groups)
    updated.save(flags.output)

    summary = groups is not None and fitted_model(updated).groups
    say(" ".join(summary.sentences()) if summary else updated.changes_)
    warn(*advice)
    say_saved("updated model", flags.output)
