"""Flags that several commands share, and which of them the user typed.

Each group of flags reaches its command as one named tuple.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from credenet._cli import values
from credenet._errors import CredenetError, argument
from credenet._io.options import ReadOptions
from credenet._model.noise_models import SET_UPS
from credenet._problem.options import METHODS
from credenet._row_fields import CONDITIONS, FIELDS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
RoleFlags = dict[str, Any]
"""The column or columns that each flag named, by the name of Python's argument."""


class TargetFlags(NamedTuple):
    targets: tuple[str, ...]
    task: str | None
    weight: str | None


class ModelFlags(NamedTuple):
    method: str
    noise: str
    hidden: str | None
    effort: float
    seed: int
    jobs: int
    bounds: tuple[float | None, float | None] | None = None
    order: str | None = None
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()


class DecisionFlags(NamedTuple):
    priors: tuple[str, ...]
    loss: str | None
    reject_below: float | None
    reject_loss: float | None

    @property
    def is_wanted(self) -> bool:
        return any(value not in (None, ()) for value in self)


def _group(name: str, bundle: Callable[..., Any], *options: click.Option) -> Decorator:
    """Add ``options`` to a command, which receives them together as the argument ``name``."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**given: Any) -> Any:
            members = {str(option.name): given.pop(str(option.name)) for option in options}
            return command(**given, **{name: bundle(**members)})

        earlier = getattr(command, "__click_params__", [])
        gathered.__dict__["__click_params__"] = [*earlier, *reversed(options)]
        return gathered

    return decorate


def _option(declarations: str, help: str, **settings: Any) -> click.Option:
    return click.Option(declarations.split(), help=help, **settings)


_DIALECT = (
    _option("--sheet", "A workbook's sheet, by name or position from 0.", metavar="NAME"),
    _option("--separator", "One character, or tab, or space.", metavar="CHAR"),
    _option("--decimal", "The decimal mark: a point or a comma.", metavar="MARK"),
    _option("--encoding", "The text's encoding, such as cp1252.", metavar="NAME"),
    _option("--header/--no-header", "Whether a row names the columns.", default=None),
    _option(
        "--header-line",
        "The line that names the columns, from 1.",
        type=click.IntRange(1),
        metavar="N",
    ),
    _option(
        "--skip",
        "Lines to pass over: at the top, or with --header-line after the names.",
        type=click.IntRange(0),
        metavar="N",
    ),
    _option("--day-first/--month-first", "How to read 01/02/2024.", default=None),
    _option("--missing", "Another mark of a gap, as in --missing=-200.", multiple=True),
)
_COLUMNS = (
    _option("--categorical", "Columns to read as categories.", multiple=True, metavar="COLS"),
    _option("--drop", "Columns to leave out.", multiple=True, metavar="COLS"),
)
dialect_options = _group("reading", ReadOptions, *_DIALECT)
reader_options = _group("reading", ReadOptions, *_COLUMNS, *_DIALECT)

_WEIGHT = _option("--weight", "A column that says how many times each row counts.", metavar="COL")
target_options = _group(
    "goal",
    TargetFlags,
    _option(
        "--target -t targets",
        "The column to predict, by name or position from 0. Repeat it for several numbers.",
        multiple=True,
        metavar="COL",
    ),
    _option(
        "--task",
        "Predict a number or a class. By default the target's values decide.",
        type=click.Choice(["regression", "classification"]),
    ),
    _WEIGHT,
)
truth_options = _group(
    "goal",
    lambda targets, weight: TargetFlags(targets, None, weight),
    _option("--target -t targets", "If not named as in training.", multiple=True, metavar="COL"),
    _WEIGHT,
)


def _field_option(name: str) -> click.Option:
    field, flag = FIELDS[name], argument(name).command
    return _option(flag, field.help, metavar="COL", multiple=field.is_per_target)


role_options = _group(
    "roles",
    dict,
    _option(
        "--group groups",
        "Rows with the same value here are related. Repeat it for each level.",
        metavar="COL",
        multiple=True,
    ),
    _option("--time", "Validate forward in the order of this column.", metavar="COL"),
    _option(
        "--event",
        "1 where the event was seen, 0 where it was yet to come.",
        metavar="COL",
        multiple=True,
    ),
    *map(_field_option, FIELDS),
)
condition_options = _group("conditions", dict, *map(_field_option, CONDITIONS))
by_option = click.option("--by", metavar="COL", help="Also score each subgroup of this column.")

_SEED = _option("--seed", "Fixes the randomness.", type=click.IntRange(0), default=0, metavar="N")
_JOBS = _option("--jobs", "How many cores to use. By default all.", type=values.JOBS, default=-1)
_EFFORT = _option(
    "--effort", "0.1 for a first look, 10 for a final fit.", type=values.POSITIVE, default=1.0
)
model_options = _group(
    "settings",
    ModelFlags,
    _option(
        "--method",
        "auto blends kinds of model, hmc and minibatch sample networks, evidence is quickest.",
        type=click.Choice(METHODS),
        default="auto",
    ),
    _option(
        "--noise",
        "How a number scatters around its prediction.",
        type=click.Choice(["auto", *SET_UPS]),
        default="auto",
    ),
    _option(
        "--bounds",
        "What the target cannot pass, as 0,100. Either may be left empty.",
        metavar="LOW,HIGH",
        callback=lambda _, __, text: None if text is None else values.read_ends(text, ","),
    ),
    _option("--order", "The classes from lowest to highest, as low,mid,high.", metavar="LABELS"),
    _option("--increasing", "Columns that never lower the target.", multiple=True, metavar="COLS"),
    _option("--decreasing", "Columns that never raise it.", multiple=True, metavar="COLS"),
    _option("--hidden", "Hidden layers, such as 16,16, or 0 for none.", metavar="WIDTHS"),
    _EFFORT,
    _SEED,
    _JOBS,
)
comparison_options = _group(
    "contest",
    dict,
    _option(
        "--method",
        "evidence (the default) ranks by evidence, the others by leave-one-out score.",
        type=click.Choice(["evidence", "hmc", "minibatch"]),
        default="evidence",
    ),
    _option(
        "--hidden candidates",
        "One candidate's hidden layers, such as 8,8, or 0 for none. Repeat it for each.",
        multiple=True,
        metavar="WIDTHS",
    ),
    _EFFORT,
    _SEED,
    _JOBS,
)

decision_options = _group(
    "rules",
    DecisionFlags,
    _option(
        "--priors",
        "The classes' frequencies where the model is used, as ill=1%,well=99%. Or the word "
        "estimate, to infer them from these rows.",
        multiple=True,
        metavar="PAIRS",
    ),
    _option(
        "--loss",
        "A table of costs: a row for each true class, a column for each action.",
        metavar="FILE",
    ),
    _option(
        "--reject-below",
        "Reject a row whose largest probability is below this.",
        type=values.PROBABILITY,
        metavar="P",
    ),
    _option("--reject-loss", "Reject a row when this cost is the least.", type=values.Number()),
)

output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="A .csv, .tsv, .csv.gz, .jsonl, .parquet or .xlsx file. By default, CSV on the screen.",
)
defuse_option = click.option(
    "--defuse/--no-defuse",
    default=True,
    help="Put an apostrophe before text that a spreadsheet would run as a formula (the default).",
)
report_folds_option = click.option(
    "--cv",
    "n_folds",
    type=values.FOLDS,
    metavar="FOLDS",
    help="Refit this many times for the report's scores: 5 for training rows, or 0 to skip it.",
)
jobs_option = _group("jobs", lambda jobs: jobs, _JOBS)
seed_option = _group("seed", lambda seed: seed, _SEED)
within_option = click.option(
    "--within",
    multiple=True,
    callback=values.read_pairs(values.read_ends),
    metavar="TARGET=LOW:HIGH",
    help="A target's limits, for the chance of meeting them all. Either may be left empty.",
)
x_std_option = click.option(
    "--x-std",
    multiple=True,
    callback=values.read_pairs(values.Number()),
    metavar="COL=SD",
    help="How far an input scatters about its setting, as a standard deviation.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for a program.")


def given_flags(*names: str) -> list[str]:
    """Those of the running command's named parameters that the user typed, as flags."""
    context = click.get_current_context()
    return [
        parameter.opts[0]
        for parameter in context.command.params
        if parameter.name in names
        and context.get_parameter_source(parameter.name) is ParameterSource.COMMANDLINE
    ]


def refuse_other_task(is_classifier: bool, of_numbers: tuple[str, ...] = ()) -> None:
    of_classes = (*DecisionFlags._fields, "refer_below")
    if unfit := given_flags(*(of_numbers if is_classifier else of_classes)):
        predicted = "a class" if is_classifier else "a number"
        raise CredenetError(f"This model predicts {predicted}, so leave out {' and '.join(unfit)}.")


def typed_flags(without: tuple[str, ...]) -> list[str]:
    """The other flags that the user typed, with their values but with no trace of folders."""
    context = click.get_current_context()
    words = []
    for parameter in context.command.params:
        name = str(parameter.name)
        if name in without or not given_flags(name):
            continue
        value = context.params[name]
        if isinstance(value, bool):
            words.append(parameter.opts[0] if value else parameter.secondary_opts[0])
        else:
            value = Path(value).name if name == "loss" else value
            if name == "bounds":
                value = ",".join("" if end is None else f"{end:.15g}" for end in value)
            values = value if parameter.multiple else [value]
            words.extend(f"{parameter.opts[0]}={one}" for one in values)
    return words
