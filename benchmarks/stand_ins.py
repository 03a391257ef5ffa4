"""How closely the exported C file follows a default model on held-out rows.

The workbook and the equation hold the same stand-in.
"""

import ctypes
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import TABLES, load_split
from credenet import BayesianMLPClassifier, BayesianMLPRegressor, export

NAMES = ("yacht", "energy", "concrete", "wine", "power", "glass", "german_credit", "vehicle")


def in_c(model, given, new, n_answers):
    """The compiled export's answers, (answers, rows), its size in kB, and whether it warned."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        export(model, source := Path(folder, "m.c"), given)
        subprocess.run(
            ["cc", "-shared", "-fPIC", "m.c", "-lm", "-o", "m.so"], cwd=folder, check=True
        )
        predict, size = ctypes.CDLL(str(Path(folder, "m.so"))).predict_m, source.stat().st_size
    answers = np.empty((len(new), n_answers))
    for row, own in zip(np.ascontiguousarray(model._read(new)), answers, strict=True):
        predict(row.ctypes, own.ctypes)
    return answers.T, size / 1000, any("poor" in str(one.message) for one in warned)


def rmse(predictions, truth):
    return np.sqrt(np.mean((predictions - truth) ** 2))


def main():
    options, rows = parse_options(__doc__), []
    for name in NAMES:
        X, y, new, truth = load_split(options.folder, name, 0)
        is_regression, truth = TABLES[name].regression, truth.to_numpy()
        model = (BayesianMLPRegressor if is_regression else BayesianMLPClassifier)().fit(X, y)
        belief = model.predict_distribution(new)
        whole = np.array([belief.mean, *belief.interval()]) if is_regression else belief.proba.T
        for given in X, None:
            answers, size, is_poor = in_c(model, given, new, len(whole))
            if is_regression:
                own, usual = answers[0], whole[0]
                held = (
                    np.mean((low <= truth) & (truth <= high)) for _, low, high in (whole, answers)
                )
                target, coverage = truth, "{:.1%} → {:.1%}".format(*held)
            else:
                own, usual, target, coverage = answers, whole, model.classes_[:, None] == truth, ""
            error = rmse(usual, target)
            figures = f"{rmse(own, target) / error - 1:+.1%}", f"{rmse(own, usual) / error:.2f}"
            label = "no" if given is None else "yes"
            rows.append(
                [
                    name,
                    label,
                    str(len(new)),
                    f"{error:.3g}",
                    *figures,
                    coverage,
                    f"{size:.0f}",
                    "yes" * is_poor,
                ]
            )
            print(rows[-1], flush=True)
    header = [
        "Table",
        "`X` given",
        "Test rows",
        "Model's RMSE",
        "Change",
        "Departure / RMSE",
        "Coverage",
        "kB",
        "Warned",
    ]
    publish("stand-ins", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
