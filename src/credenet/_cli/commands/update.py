"""``credenet update``"""

import click

from credenet._cli import options
from credenet._cli.messages import say, say_saved, warn
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table")
@click.option("-o", "--output", metavar="NEW_MODEL", required=True, help="Where to save the copy.")
@options.target_options
@options.role_options
@options.dialect_options
def update(
    model_path: str,
    table: str,
    output: str,
    goal: options.TargetFlags,
    roles: options.RoleFlags,
    reading: ReadOptions,
) -> None:
    """Save a copy of a model that has also seen the labelled rows of a table.

    It learns how the process has moved in level, slopes and noise. If MODEL was fitted with --group
    and TABLE has that column, it learns those groups' own effects instead.
    """
    from credenet._cli.files import check_model_output, naming_lines, open_model
    from credenet._cli.job import job_for_model, named_roles
    from credenet._estimators.base import fitted_model, update_quietly
    from credenet._evaluation.rows import as_numbers
    from credenet._io.names import quote

    check_model_output(output, [model_path, table])
    model, fitted = open_model(model_path)
    job = job_for_model(fitted, table, reading, goal.targets, named_roles(goal.weight, roles))
    targets, rows = job.rows(model)
    for label in targets.classes[len(fitted.targets.classes) :]:
        raise CredenetError(f"The model has no class {quote(label)}. To learn it, fit again.")
    groups = job.table.frame.select(job.roles["groups"]) if "groups" in job.roles else None
    with naming_lines(job.table):
        updated, advice = update_quietly(model, as_numbers(fitted.schema, rows), groups)
    updated.save(output)

    if groups is not None and (summary := fitted_model(updated).groups):
        say(" ".join(summary.sentences()))
    else:
        say(updated.changes_)
    warn(*advice)
    say_saved("updated model", output)
