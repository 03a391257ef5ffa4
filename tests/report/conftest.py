"""Reports on awkward tables, each made once by the real commands."""

import functools
import shlex

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from credenet._cli import main

SCRIPT = "<script>window.hit=1</script>"
IMAGE = '"><img src=x onerror=window.hit=1>'
NAMES = [
    SCRIPT,
    "$x_1$",
    "温度と湿度",
    "العمر بالسنوات",
    "W" * 150,
    "bell\x07\u202e{{7*7}}$\\oops{$",
]


def run(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def hostile(rng, n_rows=240):
    X = rng.normal(size=(n_rows, len(NAMES)))
    labels = np.array([IMAGE, "$a^$", "مريض"])
    scores = 2 * (X[:, :3] + X[:, 3:]) + rng.gumbel(size=(n_rows, 3))
    table = dict(zip(NAMES, X.T, strict=True))
    table[SCRIPT] = np.where(X[:, 0] > 0, "</svg>" + SCRIPT, "_$低$")
    table = pl.DataFrame({"</title>" + SCRIPT: labels[scores.argmax(axis=1)], **table})
    costs = {"truth": labels, **dict(zip(labels, 5 - 5 * np.eye(3), strict=True)), SCRIPT: [1] * 3}
    pl.DataFrame(costs).write_csv("loss.csv")
    return (
        table,
        "--target 0 --hidden 0 --method evidence",
        "--loss loss.csv --reject-below 0.4 --priors estimate",
    )


def wide(rng):
    X = rng.normal(size=(240, 200))
    table = {f"a_long_name_that_many_sensors_share_{i:03}": x for i, x in enumerate(X.T)}
    table["y"] = X[:, :20].sum(axis=1) + rng.normal(size=240)
    return pl.DataFrame(table), "--target y --hidden 0 --method evidence", ""


def many_classes(rng):
    kind = rng.permutation(np.arange(480) % 30)
    table = {"u": kind % 6 + rng.normal(0, 0.4, 480), "v": kind // 6 + rng.normal(0, 0.4, 480)}
    table["species"] = [f"variety number {k}" for k in kind]
    return pl.DataFrame(table), "--target species --hidden 0 --method evidence", "--reject-loss 0.5"


def several_targets(rng):
    day, x = rng.integers(19_000, 19_700, 200), rng.uniform(-2, 2, 200)
    table = {
        "day": day.astype("datetime64[D]"),
        "x": x,
        "bent": 1e9 * (x**2 + rng.normal(0, 0.2, 200)),
        "random": np.where(rng.random(200) < 0.2, np.nan, rng.normal(size=200)),
    }
    return (
        pl.DataFrame(table).fill_nan(None),
        "--target bent,random --hidden 6 --method evidence",
        "",
    )


def counts(rng):
    x = rng.uniform(0, 3, 400)
    table = pl.DataFrame({"hours": x, "faults": rng.poisson(np.exp(x - 1))})
    return table, "--target faults --noise count --hidden 2 --method hmc", ""


CASES = {case.__name__: case for case in (hostile, wide, many_classes, several_targets, counts)}


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """The folder of a case, with train.csv, new.csv, train.credenet and report.html."""

    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp(name)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            table, fitting, reporting = CASES[name](np.random.default_rng(0))
            table[::2].write_csv("train.csv")
            table[1::2].write_csv("new.csv")
            # With less effort there are two starts, and both may flatten the curve into a line.
            effort = 0.3 if name == "several_targets" else 0.1
            run(f"fit train.csv --effort {effort} --jobs 1 {fitting}")
            run(f"report train.credenet new.csv -o report.html {reporting}")
        return folder

    return make


@pytest.fixture
def hostile_names():
    return [*NAMES[:4], IMAGE]
