"""``credenet report``"""

from pathlib import Path
from typing import Any

import click

from credenet._cli import options
from credenet._cli.invocation import given_flags, typed_flags
from credenet._cli.messages import command_line
from credenet._errors import CredenetError
from credenet._io.options import Options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table", required=False)
@click.option(
    "-o", "--output", metavar="HTML", help="Where to write. By default, MODEL's name + .html."
)
@options.report_folds_option
@click.option(
    "--target",
    "-t",
    "targets",
    multiple=True,
    metavar="COL",
    help="The column of true values, if it is not called as in training.",
)
@click.option("--weight", metavar="COL", help="A column that says how many times each row counts.")
@options.report_jobs_option
@options.decision_options
@options.dialect_options
def report(
    model_path: str,
    table: str | None,
    output: str | None,
    n_folds: int | None,
    targets: tuple[str, ...],
    weight: str | None,
    jobs: int,
    rules: options.DecisionFlags,
    reading: Options,
) -> None:
    """Write one HTML file that says how good a model is, what it relies on, and what to watch.

    TABLE holds labelled rows that MODEL has not seen, or its training rows, which are then
    cross-validated. Without it, the report has only what the model file remembers.
    """
    from credenet._cli.decisions import Decider
    from credenet._cli.files import check_report_name
    from credenet._cli.reporting import write_report
    from credenet._cli.scoring import read_given_rows
    from credenet._estimators.loading import load

    output = output or Path(model_path).stem + ".html"
    check_report_name(output, [model_path, table, rules.loss])
    idle = given_flags("targets", "weight", *Options.__dataclass_fields__)
    idle += ["--cv"] * bool(n_folds) + ["--priors estimate"] * (rules.priors == ("estimate",))
    if table is None and idle:
        raise CredenetError(f"Give a TABLE after the model, or leave out {' and '.join(idle)}.")
    model = load(model_path)
    classes = model._fitted.targets.classes
    if not classes and (unfit := given_flags(*rules._fields)):
        raise CredenetError(f"This model predicts a number, so leave out {' and '.join(unfit)}.")
    decider = Decider.read(rules, classes)

    rows = None
    if table is not None:
        rows = read_given_rows(model, table, reading, targets, weight, needs_truth=bool(n_folds))
    policy = decider.policy(model, rows and rows.X) if rules.is_wanted else None
    commands = _commands(model, model_path, table, output)
    write_report(output, model, model_path, commands, rows, n_folds, jobs, policy)


def _commands(model: Any, model_path: str, table: str | None, output: str) -> list[str]:
    name, origin = Path(model_path).name, model._fitted.origin
    files = [name, *([Path(table).name] if table else []), "-o", Path(output).name]
    flags = typed_flags(without=("model_path", "table", "output", "jobs"))
    fitting = [[*origin.command, "-o", name]] if origin else []
    return [command_line(words) for words in (*fitting, ["credenet", "report", *files, *flags])]
