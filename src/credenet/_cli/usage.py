"""Each command's help and its flags, declared as the record that its function is given."""

from pathlib import Path
from typing import Any, NamedTuple

from click import Choice, IntRange

from credenet._cli import options
from credenet._cli.options import DecisionFlags, TargetFlags
from credenet._cli.program import flag, group, operand
from credenet._cli.values import LEVEL, NUMBER, PROBABILITY, read_labels, read_list
from credenet._io.options import ReadOptions


class DemoFlags(NamedTuple):
    """Do the whole job on a real table, showing each command. It needs no download.

    The files go into DIR, by default credenet-demo.
    """

    folder: Path = operand("[DIR]", default="credenet-demo", type=Path)


class InspectFlags(NamedTuple):
    """Show how a file is read: its dialect, the kinds of its columns, and its gaps.

    TABLE is delimited text, a workbook or Parquet, or - for standard input.
    """

    table: str = options.TABLE
    as_json: bool = options.JSON
    reading: ReadOptions = options.READING


class FitFlags(NamedTuple):
    """Learn to predict a column of a table from the others, and save the model.

    TABLE is delimited text, a workbook or Parquet, or - for standard input.
    """

    table: str = options.TABLE
    goal: TargetFlags = options.GOAL
    output: str | None = flag(
        "-o --output MODEL", "Where to save. By default, TABLE's name + .credenet."
    )
    report: str | None = flag("--report HTML", "Also write a report, to hand on with the model.")
    n_folds: int | None = options.REPORT_FOLDS
    settings: dict[str, Any] = options.SETTINGS
    scheduler: str | None = flag("--scheduler ADDRESS", "Run the chains on this Dask cluster.")
    reading: ReadOptions = options.READING


class PredictFlags(NamedTuple):
    """Add predictions, their uncertainty and a novelty score to each row of a table.

    TABLE needs the columns that MODEL was trained on, in any order.
    """

    model: str = options.MODEL
    table: str = options.TABLE
    output: str | None = options.OUTPUT
    level: float = options.level_flag(
        "The probability of the interval from lower to upper. Give it to get one for classes."
    )
    quantiles: tuple[float, ...] = flag(
        "--quantiles LEVELS...",
        "Add these quantiles, such as 0.1,0.5,0.9.",
        callback=read_list(LEVEL),
    )
    above: tuple[float, ...] = flag(
        "--above VALUE...", "Add the chance that the target exceeds this value.", NUMBER
    )
    below: tuple[float, ...] = flag(
        "--below VALUE...", "Add the chance that the target is less than this value.", NUMBER
    )
    survival: tuple[float, ...] = flag(
        "--survival TIMES...",
        "Add the chance of passing each of these, such as 30,90,365, with the model's doubt.",
        callback=read_list(NUMBER),
    )
    within: dict[str, Any] = options.WITHIN
    x_std: dict[str, float] = options.X_STD
    conditions: TargetFlags = options.CONDITIONS_GIVEN
    groups: tuple[str, ...] = flag(
        "--group COL...",
        "Each row's group, for a model that knows some by `update`, if not named as there.",
    )
    background: str | None = flag(
        "--explain TABLE",
        "Add each column's contribution, measured from the mean over this table's rows.",
    )
    rules: DecisionFlags = options.RULES
    refer_below: float | None = flag(
        "--refer-below SHARE",
        "Reject a row if less than this share of the networks agree on its best action.",
        PROBABILITY,
    )
    defuse: bool = options.DEFUSE
    reading: ReadOptions = options.DIALECT


class EvaluateFlags(NamedTuple):
    """Score predictions against the truth, beside a linear and a naive baseline.

    With MODEL, TABLE holds labelled rows that it was not trained on. Without, TABLE is
    cross-validated, and the flags are those of `credenet fit`.
    """

    paths: tuple[str, ...] = operand("PATHS", nargs=-1, metavar="[MODEL] TABLE")
    n_folds: int | None = flag(
        "--cv FOLDS",
        "Refit this many times, each time holding out other rows. Without MODEL, 5 by default.",
        IntRange(2),
    )
    as_json: bool = options.JSON
    goal: TargetFlags = options.GOAL
    settings: dict[str, Any] = options.SETTINGS
    reading: ReadOptions = options.READING


class UpdateFlags(NamedTuple):
    """Save a copy of a model that has also seen the labelled rows of a table.

    It learns how the process has moved in level, slopes and noise. If MODEL was fitted with --group
    and TABLE has that column, it learns those groups' own effects instead.
    """

    model: str = options.MODEL
    table: str = options.TABLE
    output: str = flag("-o --output NEW_MODEL", "Where to save the copy.", required=True)
    goal: TargetFlags = group(TargetFlags.of, **options.TARGETS, **options.ROLES)
    reading: ReadOptions = options.DIALECT


class ReportFlags(NamedTuple):
    """Write one HTML file that says how good a model is, what it relies on, and what to watch.

    TABLE holds labelled rows that MODEL has not seen, or its training rows, which are then
    cross-validated. Without it, the report has only what the model file remembers.
    """

    model: str = options.MODEL
    table: str | None = options.OPTIONAL_TABLE
    output: str | None = flag(
        "-o --output HTML", "Where to write. By default, MODEL's name + .html."
    )
    n_folds: int | None = options.REPORT_FOLDS
    goal: TargetFlags = options.KNOWN_GOAL
    n_jobs: int = options.JOBS
    rules: DecisionFlags = options.RULES
    reading: ReadOptions = options.DIALECT


class EffectFlags(NamedTuple):
    """Estimate the average effect of one column on the target, allowing for the other columns.

    TABLE holds rows with their targets, and is usually the one that MODEL was trained on.
    """

    model: str = options.MODEL
    table: str = options.TABLE
    column: str = flag("--of COL", "The column that is changed.", required=True)
    values: tuple[str, str] | None = flag(
        "--values OLD NEW",
        "The two values to compare. By default a column's only two, or else one more unit.",
        nargs=2,
    )
    level: float = options.level_flag("The probability of the interval.")
    goal: TargetFlags = group(
        TargetFlags.of,
        targets=options.TRUTH,
        sample_weight=options.WEIGHT,
        groups=options.ROLES["groups"],
        **options.CONDITIONS_GIVEN.members,
    )
    as_json: bool = options.JSON
    reading: ReadOptions = options.DIALECT


class CompareFlags(NamedTuple):
    """Rank networks of several sizes, and the linear model, with no rows held out."""

    table: str = options.TABLE
    goal: TargetFlags = group(TargetFlags.of, **options.TARGETS, sample_weight=options.WEIGHT)
    method: str = flag(
        "--method",
        "evidence (the default) ranks by evidence, the others by leave-one-out score.",
        Choice(["evidence", "hmc", "minibatch"]),
        default="evidence",
    )
    candidates: tuple[str, ...] = flag(
        "--hidden WIDTHS...",
        "One candidate's hidden layers, such as 8,8, or 0 for none. Repeat it for each.",
    )
    settings: dict[str, Any] = group(
        dict, effort=options.EFFORT, random_state=options.SEED, n_jobs=options.JOBS
    )
    as_json: bool = options.JSON
    reading: ReadOptions = options.READING


class DecideFlags(NamedTuple):
    """Turn any model's class probabilities into decisions, by priors, costs and rejection.

    PROBABILITIES is a table with a column for each class, named p_CLASS or just CLASS. Its other
    columns are passed through.
    """

    table: str = operand("PROBABILITIES")
    output: str | None = options.OUTPUT
    rules: DecisionFlags = options.RULES
    train_priors: tuple[str, ...] = flag(
        "--train-priors PAIRS...",
        "The classes' frequencies in the model's training rows, which --priors replaces.",
    )
    columns: tuple[str, ...] = flag("--columns COLS...", "Where the probabilities are.")
    classes: list[str] | None = flag(
        "--classes LABELS", "The class of each of those columns, as A,B.", read_labels
    )
    defuse: bool = options.DEFUSE
    reading: ReadOptions = options.DIALECT


class SuggestFlags(NamedTuple):
    """Choose the next experiments, given the TABLE of those run so far.

    With --within, they are the settings with the best chance of meeting those limits, allowing for
    any --x-std.

    A run with no result is taken to be under way. Write failed as the result of one that gave
    none, and new runs keep away from it. Without MODEL and TABLE, this spreads a first batch
    evenly over each --range.
    """

    model: str | None = operand("[MODEL]")
    table: str | None = options.OPTIONAL_TABLE
    output: str | None = options.OUTPUT
    n_runs: int = flag("-n", "How many.", IntRange(1), default=8, show_default=True)
    goals: tuple[str, ...] = flag(
        "--goal GOAL...",
        "max (the default), min, learn or a wanted value. For one of several outputs, NAME=GOAL.",
    )
    ranges: tuple[str, ...] = flag(
        "--range COL=VALUES...",
        "LOW:HIGH, LOW:HIGH:STEP, one value, or a list as a,b,c. By default as in TABLE.",
    )
    candidates: str | None = flag("--candidates FILE", "Choose only among this table's rows.")
    as_in_python: dict[str, Any] = group(
        dict,
        within=options.WITHIN,
        x_std=options.X_STD,
        constraints=flag(
            "--constraint TEXT...",
            'A linear comparison of inputs or outputs, as "a + b + c = 100".',
        ),
        relations=flag(
            "--relations/--no-relations",
            "Keep a sum or other linear relation that all the runs obey (the default).",
            default=True,
        ),
        random_state=options.SEED,
    )
    defuse: bool = options.DEFUSE
    reading: ReadOptions = options.DIALECT


class ExportFlags(NamedTuple):
    """Write a model in a form that predicts without Python.

    .html is a calculator that works offline, and .onnx a graph for other programs. .xlsx, .c and
    .txt hold a small stand-in for the model, as a workbook, a C function or an equation. TABLE
    holds rows on which it should be faithful, such as the training rows. None is written out.
    """

    model: str = options.MODEL
    table: str | None = options.OPTIONAL_TABLE
    output: str = flag("-o --output FILE", "A .html, .xlsx, .c, .txt or .onnx file.", required=True)
    level: float = options.level_flag("The probability of the interval.")
    reading: ReadOptions = options.DIALECT
