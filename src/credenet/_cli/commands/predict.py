"""``credenet predict``"""

from typing import Any

import click

from credenet._cli import options
from credenet._cli.messages import note
from credenet._cli.values import LEVEL, PROBABILITY, Number, read_list
from credenet._io.options import ReadOptions
from credenet._row_fields import FIELDS, SIZES

_MOST_BACKGROUND_ROWS = 50


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table")
@options.output_option
@click.option(
    "--level",
    type=LEVEL,
    default=0.9,
    show_default=True,
    help="The probability of the interval from lower to upper. Give it to get one for classes.",
)
@click.option(
    "--quantiles",
    multiple=True,
    callback=read_list(LEVEL),
    metavar="LEVELS",
    help="Add these quantiles, such as 0.1,0.5,0.9.",
)
@click.option(
    "--above",
    type=Number(),
    multiple=True,
    metavar="VALUE",
    help="Add the chance that the target exceeds this value.",
)
@click.option(
    "--below",
    type=Number(),
    multiple=True,
    metavar="VALUE",
    help="Add the chance that the target is less than this value.",
)
@click.option(
    "--survival",
    multiple=True,
    callback=read_list(Number()),
    metavar="TIMES",
    help="Add the chance of passing each of these, such as 30,90,365, with the model's doubt.",
)
@options.within_option
@options.x_std_option
@options.condition_options
@click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="COL",
    help="Each row's group, for a model that knows some by `update`, if not named as there.",
)
@click.option(
    "--explain",
    "background",
    metavar="TABLE",
    help="Add each column's contribution, measured from the mean over this table's rows.",
)
@options.decision_options
@click.option(
    "--refer-below",
    type=PROBABILITY,
    metavar="SHARE",
    help="Reject a row if less than this share of the networks agree on its best action.",
)
@options.defuse_option
@options.dialect_options
def predict(
    model_path: str,
    table: str,
    output: str | None,
    conditions: options.RoleFlags,
    groups: tuple[str, ...],
    background: str | None,
    rules: options.DecisionFlags,
    defuse: bool,
    reading: ReadOptions,
    **wanted: Any,
) -> None:
    """Add predictions, their uncertainty and a novelty score to each row of a table.

    TABLE needs the columns that MODEL was trained on, in any order.
    """
    from credenet._cli import files
    from credenet._cli.decisions import Decider
    from credenet._cli.job import named_roles, split_by_target
    from credenet._cli.predictions import Predictions
    from credenet._data.reading import batches_for_model

    files.check_table_output(output, [model_path, table, rules.loss, background])
    _, fitted = files.open_model(model_path)
    of_numbers = ("quantiles", "above", "below", "survival", "within", *conditions)
    options.refuse_other_task(fitted.is_classifier, of_numbers)

    measurement = split_by_target(named_roles(None, conditions), len(fitted.targets.names))
    for size in set(SIZES).intersection(fitted.likelihood.fields) - measurement.keys():
        if fitted.origin and size in fitted.origin.roles:
            measurement[size] = fitted.origin.roles[size]
        else:
            note(f"The counts are for {FIELDS[size].unit}. To give each row's own, use --{size}.")
    groups = groups or fitted.known_levels
    typical = None if background is None else _read_background(fitted, background, reading)
    decider, has_level = Decider(rules, fitted.targets.classes), bool(options.given_flags("level"))
    request = Predictions(fitted, decider, has_level, measurement, typical, groups, **wanted)
    others: dict[str, Any] = {name: "numeric" for own in measurement.values() for name in own}
    others |= dict.fromkeys(groups, "category")
    batches = batches_for_model(table, reading, fitted.schema, fitted.conventions, others)
    files.write_results(request.answer(files.remarking(batches)), output, defuse)


def _read_background(fitted: Any, path: str, reading: ReadOptions) -> Any:
    from credenet._cli.files import read_inputs
    from credenet._data.rows import some_rows

    table = fitted.read(read_inputs(fitted, path, reading))
    if len(table) > _MOST_BACKGROUND_ROWS:
        note(f"Contributions are measured from {_MOST_BACKGROUND_ROWS} random rows of {path}.")
    return table[some_rows(len(table), _MOST_BACKGROUND_ROWS)]
