"""``credenet predict``"""

import click

from credenet._cli import options
from credenet._cli.invocation import given_flags
from credenet._cli.messages import note
from credenet._cli.values import LEVEL, Number
from credenet._errors import CredenetError
from credenet._io.options import Options


def _levels(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> tuple[float, ...]:
    parts = [part for text in texts for part in text.split(",")]
    return tuple(dict.fromkeys(LEVEL.convert(part, parameter, context) for part in parts))


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table")
@options.output_option
@click.option(
    "--level",
    type=LEVEL,
    default=0.9,
    show_default=True,
    help="The probability of the interval from lower to upper.",
)
@click.option(
    "--quantiles",
    multiple=True,
    callback=_levels,
    metavar="LEVELS",
    help="Add these quantiles, such as 0.1,0.5,0.9.",
)
@click.option(
    "--above",
    "limits",
    type=Number(),
    multiple=True,
    metavar="VALUE",
    help="Add the chance that the target exceeds this value.",
)
@options.decision_options
@options.defuse_option
@options.dialect_options
def predict(
    model_path: str,
    table: str,
    output: str | None,
    level: float,
    quantiles: tuple[float, ...],
    limits: tuple[float, ...],
    rules: options.DecisionFlags,
    defuse: bool,
    reading: Options,
) -> None:
    """Add predictions, their uncertainty and a novelty score to each row of a table.

    TABLE needs the columns that MODEL was trained on, in any order.
    """
    from credenet._cli import files, predictions
    from credenet._cli.decisions import Decider
    from credenet._data.reading import read_for_model
    from credenet._estimators.loading import load
    from credenet._io.writing import check_table_name

    files.check_output(output, [model_path, table, rules.loss])
    check_table_name(output)
    model = load(model_path)
    state = model._fitted
    is_class = bool(state.targets.classes)
    if unfit := given_flags(*(("quantiles", "limits") if is_class else rules._fields)):
        predicted = "a class" if is_class else "a number"
        raise CredenetError(f"This model predicts {predicted}, so leave out {' and '.join(unfit)}.")
    if is_class and given_flags("level"):
        note("--level has no effect here: this model predicts a class.")
    decider = Decider.read(rules, state.targets.classes)

    rows = read_for_model(table, reading, state.schema, state.origin and state.origin.conventions)
    files.pass_on_remarks(rows)
    if is_class:
        results = predictions.class_columns(model, rows.frame, decider)
    else:
        results = predictions.number_columns(model, rows.frame, level, quantiles, limits)
    files.write_results(rows.cells, results, output, defuse)
