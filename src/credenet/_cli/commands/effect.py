"""``credenet effect``"""

import click

from credenet._cli import options
from credenet._cli.messages import say_result
from credenet._cli.values import LEVEL
from credenet._io.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table")
@click.option("--of", "column", required=True, metavar="COL", help="The column that is changed.")
@click.option(
    "--values",
    nargs=2,
    metavar="OLD NEW",
    help="The two values to compare. By default a column's only two, or else one more unit.",
)
@click.option("--level", type=LEVEL, default=0.9, help="The interval's, by default 0.9.")
@options.truth_options
@click.option("--group", multiple=True, metavar="COL", help="Rows with one value are related.")
@options.condition_options
@options.json_option
@options.dialect_options
def effect(
    model_path: str,
    table: str,
    column: str,
    values: tuple[str, str] | None,
    level: float,
    goal: options.TargetFlags,
    group: tuple[str, ...],
    conditions: options.RoleFlags,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Estimate the average effect of one column on the target, allowing for the other columns.

    TABLE holds rows with their targets, and is usually the one that MODEL was trained on.
    """
    import numpy as np

    from credenet._cli.files import open_model
    from credenet._cli.job import job_for_model, named_roles
    from credenet._effect.average import estimate_effect

    model, fitted = open_model(model_path)
    # The effect is that over the population which the model was fitted for.
    trained_with = fitted.origin.roles.get("sample_weight", ()) if fitted.origin else ()
    weight = goal.weight or next(iter(trained_with), None)
    named = named_roles(weight, {"groups": group, **conditions})
    _, rows = job_for_model(fitted, table, reading, goal.targets, named).rows(model)
    found, notices = estimate_effect(fitted, rows, column, values)
    figures = np.column_stack([found.estimate, *found.interval(level)]).tolist()
    effects = {
        str(name): dict(zip(("estimate", "lower", "upper"), own, strict=True))
        for name, own in zip(fitted.output_names[-len(figures) :], figures, strict=True)
    }
    say_result(as_json, {"level": level, "effects": effects}, found._sentences(level), notices)
