"""``credenet report``"""

from pathlib import Path
from typing import Any

import click

from credenet._cli import options
from credenet._cli.messages import command_line, note
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table", required=False)
@click.option(
    "-o", "--output", metavar="HTML", help="Where to write. By default, MODEL's name + .html."
)
@options.report_folds_option
@options.truth_options
@options.role_options
@options.by_option
@options.jobs_option
@options.decision_options
@options.dialect_options
def report(
    model_path: str,
    table: str | None,
    output: str | None,
    n_folds: int | None,
    goal: options.TargetFlags,
    roles: options.RoleFlags,
    by: str | None,
    jobs: int,
    rules: options.DecisionFlags,
    reading: ReadOptions,
) -> None:
    """Write one HTML file that says how good a model is, what it relies on, and what to watch.

    TABLE holds labelled rows that MODEL has not seen, or its training rows, which are then
    cross-validated. Without it, the report has only what the model file remembers.
    """
    from credenet._cli.decisions import Decider
    from credenet._cli.files import open_model
    from credenet._cli.job import job_for_model, named_roles

    output = output or Path(model_path).stem + ".html"
    check_report(output, [model_path, table, rules.loss])
    idle = options.given_flags("targets", "weight", "by", *roles, *ReadOptions.__dataclass_fields__)
    idle += ["--cv"] * bool(n_folds) + ["--priors estimate"] * (rules.priors == ("estimate",))
    if table is None and idle:
        raise CredenetError(f"Give a TABLE after the model, or leave out {' and '.join(idle)}.")
    model, fitted = open_model(model_path)
    options.refuse_other_task(fitted.is_classifier)
    decider = Decider(rules, fitted.targets.classes) if rules.is_wanted else None

    job = None
    if table is not None:
        named = named_roles(goal.weight, roles, by)
        job = job_for_model(fitted, table, reading, goal.targets, named, needs_truth=bool(n_folds))
    name = Path(model_path).name
    files = [name, *([job.name] if job else []), "-o", Path(output).name]
    flags = options.typed_flags(without=("model_path", "table", "output", "jobs"))
    commands = [[*fitted.origin.command, "-o", name]] if fitted.origin else []
    commands.append(["credenet", "report", *files, *flags])
    write(output, model, model_path, commands, job, n_folds, jobs, decider)


def check_report(path: str, inputs: list[str | None]) -> None:
    from credenet._cli.files import check_output
    from credenet._report.report import check_report_name

    check_output(path, inputs)
    check_report_name(path)


def write(
    path: str,
    model: Any,
    model_path: str,
    commands: list[list[str]],
    job: Any,
    n_folds: int | None,
    n_jobs: int,
    decider: Any = None,
) -> None:
    from credenet._cli.job import for_refits
    from credenet._estimators.base import fitted_model
    from credenet._report.report import settle_policy, write_report
    from credenet._report.subject import Files

    def announce(n_folds: int) -> None:
        note(
            "Scores on its training rows would flatter the model, so the report refits it "
            f"{n_folds} times to cross-validate. To skip that, use --cv 0."
        )

    fitted = fitted_model(model)
    targets, rows = job.rows(model) if job else (fitted.targets, None)
    files = Files(
        model_path, tuple(map(command_line, commands)), *((job.name, job.table) if job else ())
    )
    policy = decider and settle_policy(fitted, rows, *decider.rules)
    write_report(path, for_refits(model, n_jobs), targets, rows, n_folds, policy, files, announce)
    note(f"Wrote the report to {path}.")
