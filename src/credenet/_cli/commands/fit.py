"""``credenet fit``"""

import time
from pathlib import Path

import click

from credenet._cli import options
from credenet._cli.invocation import typed_flags
from credenet._cli.messages import command_line, say
from credenet._errors import CredenetError
from credenet._io.options import Options

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".xls", ".xlsx", ".ods", ".parquet", ".gz")
# These say where the work was done, and have no effect on the model.
_UNRECORDED = ("table", "output", "report", "n_folds", "jobs", "scheduler")


@click.command()
@click.argument("table")
@options.target_options
@click.option(
    "-o", "--output", metavar="MODEL", help="Where to save. By default, TABLE's name + .credenet."
)
@click.option("--report", metavar="HTML", help="Also write a report, to hand on with the model.")
@options.report_folds_option
@options.model_options
@click.option("--scheduler", metavar="ADDRESS", help="Run the chains on this Dask cluster.")
@options.reader_options
def fit(
    table: str,
    goal: options.TargetFlags,
    output: str | None,
    report: str | None,
    n_folds: int | None,
    settings: options.ModelFlags,
    scheduler: str | None,
    reading: Options,
) -> None:
    """Learn to predict a column of a table from the others, and save the model.

    TABLE is delimited text, a workbook or Parquet, or - for standard input.
    """
    from credenet._cli.cluster import running_on
    from credenet._cli.files import check_output, check_report_name
    from credenet._cli.fit_summary import describe_fit
    from credenet._cli.job import prepare_job
    from credenet._estimators.base import fit_quietly
    from credenet._evaluation.baselines import with_origin

    output = output or _usual_name(table)
    check_output(output, [table])
    if output == "-" or output.lower().endswith(_TABLE_SUFFIXES):
        raise CredenetError(f"-o names the model file, not a table. Try -o {_usual_name(table)}.")
    if report is not None:
        check_report_name(report, [table, output])
        if Path(report).resolve() == Path(output).resolve():
            raise CredenetError(f"-o and --report both name {output}. Give each its own file.")
    elif n_folds is not None:
        raise CredenetError("--cv is for the report. Add --report, or use `credenet evaluate`.")
    job = prepare_job(table, reading, goal, settings.noise)
    X, y, weights = job.training_rows()
    with running_on(scheduler):
        start = time.perf_counter()
        model = fit_quietly(job.estimator(settings), X, y, weights, job.kinds)
        seconds = time.perf_counter() - start
    model.set_params(verbose=False, n_jobs=-1)
    command = ("credenet", "fit", Path(table).name, *typed_flags(_UNRECORDED))
    model = with_origin(model, X, y, weights, job.table.conventions, command)
    model.save(output)

    describe_fit(model, job, seconds)
    say()
    say(f"Saved the model as {output}. To use it:")
    words = ["credenet", "predict", output, "NEW_ROWS.csv", "-o", "predictions.csv"]
    say(f"  {command_line(words)}", wrap=False)
    if report is not None:
        from credenet._cli.reporting import write_report
        from credenet._report.subject import GivenRows

        rows = GivenRows(Path(table).name, job.table, job.X, job.y, job.weights, are_training=True)
        words = [*command, "-o", Path(output).name, "--report", Path(report).name]
        words += [] if n_folds is None else [f"--cv={n_folds}"]
        with running_on(scheduler):
            write_report(report, model, output, [command_line(words)], rows, n_folds, settings.jobs)


def _usual_name(table: str) -> str:
    name = Path(table).name
    for packing in (".gz", ".bz2", ".xz"):
        name = name.removesuffix(packing)
    return ("model" if table == "-" else Path(name).stem) + ".credenet"
