"""``credenet suggest``"""

from typing import Any

import click

from credenet._cli import options
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table")
@options.output_option
@click.option(
    "-n", "n_runs", type=click.IntRange(1), default=8, show_default=True, help="How many."
)
@click.option(
    "--goal",
    "goals",
    multiple=True,
    metavar="GOAL",
    help="max (the default), min, learn or a wanted value. For one of several outputs, NAME=GOAL.",
)
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="COL=VALUES",
    help="LOW:HIGH, LOW:HIGH:STEP, one value, or a list as a,b,c. By default as in TABLE.",
)
@click.option("--candidates", metavar="FILE", help="Choose only among this table's rows.")
@click.option(
    "--constraint",
    "constraints",
    multiple=True,
    metavar="TEXT",
    help='A linear comparison of inputs or outputs, as "a + b + c = 100".',
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Fixes the randomness."
)
@options.defuse_option
@options.dialect_options
def suggest(
    model_path: str,
    table: str,
    output: str | None,
    n_runs: int,
    goals: tuple[str, ...],
    ranges: tuple[str, ...],
    candidates: str | None,
    constraints: tuple[str, ...],
    seed: int,
    defuse: bool,
    reading: ReadOptions,
) -> None:
    """Choose the next experiments, given the TABLE of those run so far."""
    from credenet._cli import files
    from credenet._data.reading import read_for_model
    from credenet._estimators.base import fitted_model
    from credenet._estimators.loading import load
    from credenet._io.writing import append_columns, check_table_name
    from credenet._suggest.suggest import suggest

    files.check_output(output, [model_path, table, candidates])
    check_table_name(output)
    fitted = fitted_model(model := load(model_path))

    def read(path: str, with_all_columns: bool) -> Any:
        """The model's columns as it reads them, and the file's other cells as they are."""
        found = read_for_model(path, reading, fitted.schema, fitted.conventions)
        files.pass_on_remarks(found)
        cells = found.cells.to_dict()
        own = [
            found.frame[column.name]
            if column.is_used
            else cells.get(column.name, found.frame[column.name])
            for column in fitted.schema.columns
        ]
        others = [cells[name] for name in cells if name not in fitted.schema.names]
        keeps_others = with_all_columns and fitted.schema.has_names and found.dialect.header
        return append_columns(found.frame.select(), own + (others if keeps_others else []))

    limits = dict(_read_range(text, fitted.schema) for text in ranges)
    if len(limits) < len(ranges):
        raise CredenetError("Two --range flags name the same column. Give one for each.")
    runs = suggest(
        model,
        read(table, with_all_columns=False),
        n_runs,
        goal=_read_goals(goals),
        ranges=limits,
        candidates=None if candidates is None else read(candidates, with_all_columns=True),
        constraints=constraints,
        random_state=seed,
    )
    files.write_results([(runs, [])], output, defuse)


def _read_goals(texts: tuple[str, ...]) -> Any:
    goals: dict[str, Any] = {}
    for name, _, aim in (text.rpartition("=") for text in texts):
        try:
            goals[name] = float(aim)
        except ValueError:
            goals[name] = aim.strip()
    if len(goals) < len(texts) or ("" in goals and len(goals) > 1):
        raise CredenetError("Give one --goal, or one for each output as --goal NAME=max.")
    return goals.get("", goals or "max")


def _read_range(text: str, schema: Any) -> tuple[str, Any]:
    from credenet._io.names import quote, resolve_column

    own = [name for name in schema.names if text.startswith(f"{name}=")]
    typed = max(own, key=len, default=text.partition("=")[0])
    if not (values := text[len(typed) + 1 :].strip()):
        raise CredenetError(f"--range {quote(text)} has no values. Write it as COL=LOW:HIGH.")
    column = schema.columns[schema.names.index(resolve_column(typed, schema.names))]
    if values in column.levels:
        return column.name, values
    if column.kind != "category" and ":" in values:
        if values.count(":") > 2:
            raise CredenetError(f"--range {quote(text)} has too many parts. Write LOW:HIGH:STEP.")
        return column.name, tuple(values.split(":"))
    return column.name, {value.strip() for value in values.split(",")}
