"""``credenet evaluate``"""

import click

from credenet._cli import options
from credenet._cli.messages import say_result
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="[MODEL] TABLE")
@click.option(
    "--cv",
    "n_folds",
    type=click.IntRange(2),
    metavar="FOLDS",
    help="Refit this many times, each time holding out other rows. Without MODEL, 5 by default.",
)
@options.json_option
@options.target_options
@options.role_options
@options.by_option
@options.model_options
@options.reader_options
def evaluate(
    paths: tuple[str, ...],
    n_folds: int | None,
    as_json: bool,
    goal: options.TargetFlags,
    roles: options.RoleFlags,
    by: str | None,
    settings: options.ModelFlags,
    reading: ReadOptions,
) -> None:
    """Score predictions against the truth, beside a linear and a naive baseline.

    With MODEL, TABLE holds labelled rows that it was not trained on. Without, TABLE is
    cross-validated, and the flags are those of `credenet fit`.
    """
    from credenet._cli.files import naming_lines, open_model
    from credenet._cli.job import for_refits, job_for_model, job_to_fit, named_roles
    from credenet._evaluation.evaluate import Evaluation
    from credenet._evaluation.folds import USUAL_FOLDS
    from credenet._evaluation.tables import describe
    from credenet._evaluation.validation import validate

    named = named_roles(goal.weight, roles, by)
    if len(paths) == 2:
        of_the_model = (name for name in settings._fields if name != "jobs")
        if settled := options.given_flags(*of_the_model, "task", "drop", "categorical"):
            raise CredenetError(
                f"The model has already settled {' and '.join(settled)}. Leave out those flags, "
                "or leave out the model to cross-validate with them."
            )
        model, fitted = open_model(paths[0])
        model = for_refits(model, settings.jobs)
        job = job_for_model(fitted, paths[1], reading, goal.targets, named)
    elif len(paths) == 1 and goal.targets:
        job = job_to_fit(paths[0], reading, goal, named, settings)
        model, n_folds = job.estimator(settings), n_folds or USUAL_FOLDS
    else:
        raise click.UsageError("Give MODEL TABLE, or TABLE --target COL to cross-validate.")

    targets, rows = job.rows(model)
    with naming_lines(job.table):
        validation = validate(model, targets, rows, cv=n_folds)
    summary = Evaluation(validation).to_dict()
    say_result(as_json, summary, ["", *describe(summary)], validation.notices)
