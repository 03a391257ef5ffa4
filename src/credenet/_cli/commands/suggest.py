"""``credenet suggest``"""

from functools import reduce
from operator import and_, or_
from typing import Any

import click

from credenet._cli import options
from credenet._cli.messages import note
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions
from credenet._wording import count


@click.command()
@click.argument("model_path", metavar="[MODEL]", required=False)
@click.argument("table", required=False)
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
@options.within_option
@options.x_std_option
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
    "--relations/--no-relations",
    default=True,
    help="Keep a sum or other linear relation that all the runs obey (the default).",
)
@options.seed_option
@options.defuse_option
@options.dialect_options
def suggest(
    model_path: str | None,
    table: str | None,
    output: str | None,
    n_runs: int,
    goals: tuple[str, ...],
    ranges: tuple[str, ...],
    candidates: str | None,
    seed: int,
    defuse: bool,
    reading: ReadOptions,
    **as_in_python: Any,
) -> None:
    """Choose the next experiments, given the TABLE of those run so far.

    With --within, they are the settings with the best chance of meeting those limits, allowing for
    any --x-std.

    A run with no result is taken to be under way. Write failed as the result of one that gave
    none, and new runs keep away from it. Without MODEL and TABLE, this spreads a first batch
    evenly over each --range.
    """
    from credenet._cli import files
    from credenet._suggest.suggest import suggest

    files.check_table_output(output, [model_path, table, candidates])
    model = schema = runs = failed = None
    pool: Any = candidates
    if model_path is not None:
        model, fitted = files.open_model(model_path)
        schema = fitted.schema
        if table is not None:
            runs, failed = _read_runs(fitted, table, reading, are_candidates=False)
        if candidates is not None:
            pool, _ = _read_runs(fitted, candidates, reading, are_candidates=True)
    limits = dict(_read_range(text, schema) for text in ranges)
    if len(limits) < len(ranges):
        raise CredenetError("Two --range flags name the same column. Give one for each.")
    batch = suggest(
        model,
        runs,
        n_runs,
        goal=_read_goals(goals),
        ranges=limits,
        candidates=pool,
        failed=failed,
        random_state=seed,
        **as_in_python,
    )
    files.write_results([(batch, [])], output, defuse)


def _read_runs(fitted: Any, path: str, reading: ReadOptions, are_candidates: bool) -> Any:
    """The model's columns as it reads them, with candidates' other cells; and which runs failed."""
    from credenet._cli.files import pass_on_remarks
    from credenet._data.reading import read_for_model
    from credenet._io.cells import is_failure
    from credenet._io.names import match_names
    from credenet._io.numbers import is_gap
    from credenet._io.writing import append_columns

    schema, found = fitted.schema, read_for_model(path, reading, fitted.schema, fitted.conventions)
    pass_on_remarks(found)
    cells = found.cells.to_dict()
    own = [
        found.frame[column.name]
        if column.is_used
        else cells.get(column.name, found.frame[column.name])
        for column in schema.columns
    ]
    if are_candidates and schema.has_names and found.dialect.header:
        own += [cells[name] for name in cells if name not in schema.names]
    runs = append_columns(found.frame.select(), own)
    places = match_names(fitted.targets.names, found.cells.columns)
    results = [found.cells[:, at].cast(str) for at in places if at is not None]
    if are_candidates or fitted.is_classifier or not results:
        return runs, None
    failed = reduce(or_, map(is_failure, results))
    if failed.any():
        note(f"Keeping away from {count(int(failed.sum()), 'run')} that failed.")
    if n_open := int(reduce(and_, map(is_gap, results)).sum()):
        note(
            f"Took {count(n_open, 'run')} without a result to be under way. If one has failed, "
            "write failed as its result, and new runs will keep away from it."
        )
    return runs, failed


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
    """There is no ``schema`` before the first batch."""
    from credenet._data.schema import Column
    from credenet._io.names import quote, resolve_column

    names = schema.names if schema else []
    own = [name for name in names if text.startswith(f"{name}=")]
    typed = max(own, key=len, default=text.partition("=")[0])
    if not (values := text[len(typed) + 1 :].strip()):
        raise CredenetError(f"--range {quote(text)} has no values. Write it as COL=LOW:HIGH.")
    column = Column(typed.strip(), "numeric")
    if schema:
        column = schema.columns[names.index(resolve_column(typed, names))]
    if values in column.levels:
        return column.name, values
    if column.kind != "category" and ":" in values:
        if values.count(":") > 2:
            raise CredenetError(f"--range {quote(text)} has too many parts. Write LOW:HIGH:STEP.")
        return column.name, tuple(values.split(":"))
    return column.name, {value.strip() for value in values.split(",")}
