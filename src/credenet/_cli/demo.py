"""``credenet demo``"""

import click
import numpy as np
import polars as pl
from sklearn.datasets import load_diabetes

from credenet._cli.messages import command_line, say, say_table
from credenet._cli.usage import DemoFlags
from credenet._errors import CredenetError
from credenet._io.writing import write_table

_TARGET = "progression"
# scikit-learn calls these six s1 to s6.
_BLOOD = ("cholesterol", "ldl", "hdl", "cholesterol_ratio", "log_triglycerides", "blood_sugar")
_COLUMNS = ("age", "sex", "bmi", "blood_pressure", *_BLOOD)
_N_HELD_OUT = 100


def demo(flags: DemoFlags) -> None:
    folder = flags.folder
    if folder.exists() and not folder.is_dir():
        raise CredenetError(f"{folder} is a file. Give the name of a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    training, new, model, predictions, report = (
        str(folder / f"diabetes{ending}")
        for ending in ("-training.csv", "-new.csv", ".credenet", "-predictions.csv", ".html")
    )
    say(
        "The table holds ten measurements of 442 people with diabetes, and how far the disease "
        f"had progressed a year later. {_N_HELD_OUT} of them are kept from the fit, as new rows."
    )
    _write_tables(training, new)
    _run("fit", training, "--target", _TARGET, "-o", model)
    _run("predict", model, new, "-o", predictions)
    _show_first_rows(predictions)
    _run("evaluate", model, new)
    _run("report", model, new, "-o", report)
    _run("export", model, "-o", calculator := str(folder / "diabetes-calculator.html"))
    say("", f"Open {report} and {calculator} in a browser. Then try a table of your own:")
    say("  credenet fit TABLE --target COLUMN --report report.html")


def _run(name: str, *arguments: str) -> None:
    say("", f"$ {command_line(['credenet', name, *arguments])}")
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    command = root.command.commands[name]
    with command.make_context(name, list(arguments), parent=root) as context:
        command.invoke(context)


def _write_tables(training: str, new: str) -> None:
    X, y = load_diabetes(return_X_y=True, scaled=False)
    table = pl.DataFrame({**dict(zip(_COLUMNS, X.T, strict=True)), _TARGET: y})
    order = np.random.default_rng(0).permutation(len(y))
    write_table(table[order[_N_HELD_OUT:]], training)
    write_table(table[order[:_N_HELD_OUT]], new)


def _show_first_rows(path: str) -> None:
    suffixes = ("", "_mean", "_lower", "_upper")
    table = pl.read_csv(path, n_rows=5)[[*(_TARGET + suffix for suffix in suffixes), "novelty"]]
    say("The first rows, with the truth that the model never saw:")
    rows = [
        [f"{truth:.0f}", f"{mean:.0f}", f"{lower:.0f} to {upper:.0f}", f"{novelty:.2f}"]
        for truth, mean, lower, upper, novelty in table.rows()
    ]
    say_table([["truth", "predicted", "90% interval", "novelty"], *rows], ">>>>")
