"""``credenet evaluate``"""

import click

from credenet._cli import options
from credenet._cli.invocation import given_flags
from credenet._cli.messages import say_json, warn
from credenet._errors import CredenetError
from credenet._io.options import Options
from credenet._wording import with_flags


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
@options.model_options
@options.reader_options
def evaluate(
    paths: tuple[str, ...],
    n_folds: int | None,
    as_json: bool,
    goal: options.TargetFlags,
    settings: options.ModelFlags,
    reading: Options,
) -> None:
    """Score predictions against the truth, beside a linear and a naive baseline.

    With MODEL, TABLE holds labelled rows that it was not trained on. Without, TABLE is
    cross-validated, and the flags are those of `credenet fit`.
    """
    from credenet._cli.evaluation_summary import describe_evaluation
    from credenet._cli.job import prepare_job
    from credenet._cli.scoring import score_saved_model
    from credenet._estimators.loading import load
    from credenet._evaluation.evaluation import cross_validate

    if len(paths) == 2:
        of_the_model = (name for name in settings._fields if name != "jobs")
        if settled := given_flags(*of_the_model, "task", "drop", "categorical"):
            raise CredenetError(
                f"The model has already settled {' and '.join(settled)}. Leave out those flags, "
                "or leave out the model to cross-validate with them."
            )
        model, table = load(paths[0]), paths[1]
        result = score_saved_model(model, table, reading, goal, n_folds, settings.jobs)
    elif len(paths) == 1 and goal.targets:
        job = prepare_job(paths[0], reading, goal, settings.noise)
        result = cross_validate(
            job.estimator(settings),
            job.X,
            job.y,
            job.weights,
            n_folds=n_folds or options.USUAL_FOLDS,
            kinds=job.kinds,
            seed=settings.seed,
        )
    else:
        raise click.UsageError("Give MODEL TABLE, or TABLE --target COL to cross-validate.")

    summary = result.summary() | {"warnings": [with_flags(text) for text in result.warnings]}
    (say_json if as_json else describe_evaluation)(summary)
    for message in result.warnings:
        warn(message)
