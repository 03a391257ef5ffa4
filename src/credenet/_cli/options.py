"""The flags that several commands share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from click import Choice, IntRange

from credenet._cli import values
from credenet._cli.program import flag, given_flags, group, operand
from credenet._errors import CredenetError, argument
from credenet._io.options import ReadOptions
from credenet._model.noise_models import SET_UPS
from credenet._problem.options import METHODS
from credenet._row_fields import CONDITIONS, FIELDS

MODEL, TABLE, OPTIONAL_TABLE = operand("MODEL"), operand("TABLE"), operand("[TABLE]")

DIALECT = group(
    ReadOptions,
    sheet=flag("--sheet NAME", "A workbook's sheet, by name or position from 0."),
    separator=flag("--separator CHAR", "One character, or tab, or space."),
    decimal=flag("--decimal MARK", "The decimal mark: a point or a comma."),
    encoding=flag("--encoding NAME", "The text's encoding, such as cp1252."),
    header=flag("--header/--no-header", "Whether a row names the columns.", default=None),
    header_line=flag("--header-line N", "The line that names the columns, from 1.", IntRange(1)),
    skip=flag(
        "--skip N",
        "Lines to pass over: at the top, or with --header-line after the names.",
        IntRange(0),
    ),
    day_first=flag("--day-first/--month-first", "How to read 01/02/2024.", default=None),
    missing=flag("--missing TEXT...", "Another mark of a gap, as in --missing=-200."),
)
READING = group(
    ReadOptions,
    categorical=flag("--categorical COLS...", "Columns to read as categories."),
    drop=flag("--drop COLS...", "Columns to leave out."),
    **DIALECT.members,
)

Roles = dict[str, Sequence[str]]
"""The columns that were named for each of Python's per-row arguments, and for ``event``."""


class TargetFlags(NamedTuple):
    targets: Sequence[str]
    task: str | None
    roles: Roles

    @classmethod
    def of(cls, targets: Sequence[str] = (), task: str | None = None, **named: Any) -> Any:
        if named.get("censored") and named.get("event"):
            raise CredenetError(
                "--censored and --event say the same in two ways. Give one of them."
            )
        named["groups"] = tuple(dict.fromkeys(named.get("groups", ())))
        given = {role: own for role, own in named.items() if own not in (None, ())}
        roles = {role: [own] if isinstance(own, str) else own for role, own in given.items()}
        return cls(targets, task, roles)


TARGETS = {
    "targets": flag(
        "--target -t COL...",
        "The column to predict, by name or position from 0. Repeat it for several numbers.",
    ),
    "task": flag(
        "--task",
        "Predict a number or a class. By default the target's values decide.",
        Choice(["regression", "classification"]),
    ),
}
TRUTH = flag("--target -t COL...", "If not named as in training.")
WEIGHT = flag("--weight COL", "A column that says how many times each row counts.")
ROLES = {
    "sample_weight": WEIGHT,
    "groups": flag(
        "--group COL...", "Rows with the same value here are related. Repeat it for each level."
    ),
    "time": flag("--time COL", "Validate forward in the order of this column."),
    "event": flag("--event COL...", "1 where the event was seen, 0 where it was yet to come."),
    **{
        name: flag(f"{argument(name).command} COL{'...' * field.is_per_target}", field.help)
        for name, field in FIELDS.items()
    },
}
CONDITIONS_GIVEN = group(TargetFlags.of, **{name: ROLES[name] for name in CONDITIONS})
BY = flag("--by COL", "Also score each subgroup of this column.")
GOAL = group(TargetFlags.of, **TARGETS, **ROLES, by=BY)
KNOWN_GOAL = group(TargetFlags.of, targets=TRUTH, **ROLES, by=BY)

EFFORT = flag("--effort", "0.1 for a first look, 10 for a final fit.", values.POSITIVE, default=1.0)
SEED = flag("--seed N", "Fixes the randomness.", IntRange(0), default=0)
JOBS = flag("--jobs", "How many cores to use. By default all.", values.JOBS, default=-1)
# These are the estimators' own arguments, but for the three that `job_to_fit` has to translate.
SETTINGS = group(
    dict,
    method=flag(
        "--method",
        "auto blends kinds of model, hmc and minibatch sample networks, evidence is quickest.",
        Choice(METHODS),
    ),
    noise=flag(
        "--noise", "How a number scatters around its prediction.", Choice(["auto", *SET_UPS])
    ),
    bounds=flag(
        "--bounds LOW,HIGH",
        "What the target cannot pass, as 0,100. Either may be left empty.",
        lambda text: values.read_ends(text, ","),
    ),
    order=flag(
        "--order LABELS", "The classes from lowest to highest, as low,mid,high.", values.read_labels
    ),
    increasing=flag("--increasing COLS...", "Columns that never lower the target."),
    decreasing=flag("--decreasing COLS...", "Columns that never raise it."),
    hidden=flag("--hidden WIDTHS", "Hidden layers, such as 16,16, or 0 for none."),
    effort=EFFORT,
    random_state=SEED,
    n_jobs=JOBS,
)


class DecisionFlags(NamedTuple):
    priors: tuple[str, ...] = flag(
        "--priors PAIRS...",
        "The classes' frequencies where the model is used, as ill=1%,well=99%. Or the word "
        "estimate, to infer them from these rows.",
    )
    loss: str | None = flag(
        "--loss FILE", "A table of costs: a row for each true class, a column for each action."
    )
    reject_below: float | None = flag(
        "--reject-below P",
        "Reject a row whose largest probability is below this.",
        values.PROBABILITY,
    )
    reject_loss: float | None = flag(
        "--reject-loss", "Reject a row when this cost is the least.", values.NUMBER
    )


RULES = group(DecisionFlags)

OUTPUT = flag(
    "-o --output FILE",
    "A .csv, .tsv, .csv.gz, .jsonl, .parquet or .xlsx file. By default, CSV on the screen.",
)
DEFUSE = flag(
    "--defuse/--no-defuse",
    "Put an apostrophe before text that a spreadsheet would run as a formula (the default).",
    default=True,
)
REPORT_FOLDS = flag(
    "--cv FOLDS",
    "Refit this many times for the report's scores: 5 for training rows, or 0 to skip it.",
    values.FOLDS,
)
WITHIN = flag(
    "--within TARGET=LOW:HIGH...",
    "A target's limits, for the chance of meeting them all. Either may be left empty.",
    callback=values.read_pairs(values.read_ends),
)
X_STD = flag(
    "--x-std COL=SD...",
    "How far an input scatters about its setting, as a standard deviation.",
    callback=values.read_pairs(values.NUMBER),
)
JSON = flag("--json", "Print JSON for a program.", is_flag=True)


def level_flag(help: str) -> Any:
    return flag("--level", help, values.LEVEL, default=0.9, show_default=True)


def refuse_other_task(is_classifier: bool, *of_numbers: Any) -> None:
    if unfit := given_flags(*(of_numbers if is_classifier else (RULES, "--refer-below"))):
        predicted = "a class" if is_classifier else "a number"
        raise CredenetError(f"This model predicts {predicted}, so leave out {' and '.join(unfit)}.")
