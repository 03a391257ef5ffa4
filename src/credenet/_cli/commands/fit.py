"""``credenet fit``"""

import time
from pathlib import Path
from typing import Any

import click

from credenet._cli import options
from credenet._cli.commands.report import check_report, write
from credenet._cli.messages import say, say_saved
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions

# These say where the work was done, and have no effect on the model.
_UNRECORDED = ("table", "output", "report", "n_folds", "by", "jobs", "scheduler")


@click.command()
@click.argument("table")
@options.target_options
@options.role_options
@click.option(
    "-o", "--output", metavar="MODEL", help="Where to save. By default, TABLE's name + .credenet."
)
@click.option("--report", metavar="HTML", help="Also write a report, to hand on with the model.")
@options.report_folds_option
@options.by_option
@options.model_options
@click.option("--scheduler", metavar="ADDRESS", help="Run the chains on this Dask cluster.")
@options.reader_options
def fit(
    table: str,
    goal: options.TargetFlags,
    roles: options.RoleFlags,
    output: str | None,
    report: str | None,
    n_folds: int | None,
    by: str | None,
    settings: options.ModelFlags,
    scheduler: str | None,
    reading: ReadOptions,
) -> None:
    """Learn to predict a column of a table from the others, and save the model.

    TABLE is delimited text, a workbook or Parquet, or - for standard input.
    """
    from credenet._cli.cluster import running_on
    from credenet._cli.files import check_model_output, naming_lines
    from credenet._cli.fit_summary import describe_fit
    from credenet._cli.job import job_to_fit, named_roles
    from credenet._estimators.base import fitted_model
    from credenet._evaluation.baselines import with_origin
    from credenet._evaluation.rows import fit_rows
    from credenet._fitted.origin import Origin

    output = output or _usual_name(table)
    check_model_output(output, [table])
    if report is not None:
        check_report(report, [table, output])
        if Path(report).resolve() == Path(output).resolve():
            raise CredenetError(f"-o and --report both name {output}. Give each its own file.")
    elif n_folds is not None or by is not None:
        flag = "--cv" if by is None else "--by"
        raise CredenetError(f"{flag} is for the report. Add --report, or use `credenet evaluate`.")
    job = job_to_fit(table, reading, goal, named_roles(goal.weight, roles, by), settings)
    model = job.estimator(settings)
    targets, rows = job.rows(model)

    with running_on(scheduler), naming_lines(job.table):
        start = time.perf_counter()
        fit_rows(model, targets, rows)
        seconds = time.perf_counter() - start
    command = ("credenet", "fit", job.name, *options.typed_flags(_UNRECORDED))
    named = tuple((role, name) for role in job.roles if role != "by" for name in job.roles[role])
    origin: Origin[Any] = Origin(job.table.conventions, command, None, None, job.name, named)
    model = with_origin(model, targets, rows, origin).set_params(verbose=False, n_jobs=-1)
    model.save(output)

    describe_fit(fitted_model(model), rows.y, seconds)
    say()
    say_saved("model", output)
    if report is not None:
        words = [*command, "-o", Path(output).name, "--report", Path(report).name]
        given = {"--cv": n_folds, "--by": by}
        words += [f"{flag}={value}" for flag, value in given.items() if value is not None]
        with running_on(scheduler):
            write(report, model, output, [words], job, n_folds, settings.jobs)


def _usual_name(table: str) -> str:
    name = Path(table).name
    for packing in (".gz", ".bz2", ".xz"):
        name = name.removesuffix(packing)
    return ("model" if table == "-" else Path(name).stem) + ".credenet"
