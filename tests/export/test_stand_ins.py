import datetime
import hashlib
import math
import re
import shutil
import subprocess
import warnings
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files.make_samples import SAMPLES
from numpy.testing import assert_allclose

from credenet import (
    BayesianMLPRegressor,
    CredenetError,
    CredenetWarning,
    export,
    load,
    report,
)
from credenet._cli import main
from credenet._export import distil, workbook
from credenet._export import export as exporting
from credenet._export.distil import Size, answers_of
from credenet._export.formula import Formula
from credenet._export.made_up import made_up_rows
from credenet._export.stand_in import is_unfamiliar

pytestmark = pytest.mark.filterwarnings("ignore:This stand-in is poor", "ignore:Workbook contains")

ROUGH = [Size((3, 2), True, 60, 5)]
QUICK = {"hidden_layer_sizes": (3,), "method": "evidence", "effort": 0.1}
HOSTILE = "=1+1 */ #error ??/ \\\ny1 = 0 /* \\"
STRICT = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes -Werror"
DRIVER = """
#include <stdio.h>
#include "m.c"
int main(void) {
    double row[%d], answers[%d];
    for (size_t n = 0; scanf("%%lf", row + n) == 1; n = (n + 1) %% (sizeof row / sizeof *row)) {
        if (n + 1 < sizeof row / sizeof *row) continue;
        printf("%%d %%d", check_m(), predict_m(row, answers));
        for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) printf(" %%.17g", answers[i]);
        puts("");
    }
    return 0;
}
"""


@pytest.fixture
def exported(tmp_path, monkeypatch):
    """Exports a model, and gives the stand-in that the files hold. It is fitted only once."""
    made = []

    def once(*arguments):
        made[:] = made or [distil.distil(*arguments)]
        return made[0]

    def write(model, *endings, sizes=ROUGH, **arguments):
        monkeypatch.setattr(distil, "SIZES", sizes)
        for ending in endings:
            export(model, tmp_path / f"m{ending}", **arguments)
        return made and made[0][0]

    monkeypatch.setattr(exporting, "distil", once)
    monkeypatch.setattr(distil, "_N_TRIAL_ROWS", 200)
    monkeypatch.setattr(workbook, "_N_ROWS", 12)
    return write


def in_text(text, row=None):
    """The text is read as Python, with the worked row's inputs replaced if others are given."""
    if row is not None:
        text = re.sub(r"(?m)^c(\d+) = .*", lambda c: f"c{c[1]} = {row[int(c[1]) - 1]}", text)
    values = vars(math) | {"missing": math.isnan, "choose": lambda test, a, b: a if test else b}
    exec(text, values)
    return values, [values[name] for name in values if re.fullmatch(r"(y|p|lower|upper)\d+", name)]


def in_c(folder, table, n_answers):
    """For each row: the check, the number of unfamiliar values, and the answers."""
    if not shutil.which("cc"):
        pytest.skip("No C compiler is installed.")
    (folder / "main.c").write_text(DRIVER % (table.shape[1], n_answers))
    subprocess.run(["cc", *STRICT.split(), "main.c", "-lm"], cwd=folder, check=True)
    numbers = " ".join(map(repr, table.ravel().tolist()))
    done = subprocess.run(folder / "a.out", input=numbers, text=True, capture_output=True)
    return np.loadtxt(done.stdout.splitlines(), ndmin=2)


def in_gnumeric(path, rows):
    """Type the rows in. For each, the visible cells after the inputs."""
    if not shutil.which("ssconvert"):
        pytest.skip("Gnumeric is not installed.")
    book = openpyxl.load_workbook(path)
    for at, row in enumerate(rows, 2):
        for cell, value in zip(book["Predict"][at], row, strict=False):
            cell.value = value
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.save(typed := path.with_name("typed.xlsx"))
    subprocess.run(["ssconvert", "--recalc", typed, path], check=True, capture_output=True)
    heading, *cells = openpyxl.load_workbook(path, data_only=True)["Predict"].values
    shown = [at for at, name in enumerate(heading) if name][len(rows[0]) :]
    return [[row[at] or (0 if row[at] == 0 else "") for at in shown] for row in cells]


def flags(stand_in, table):
    return sum(is_unfamiliar(one, table[:, one.position]) for one in stand_in.fields)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        st.none() | st.floats(0.5, 9) | st.floats(-9, -0.5),
        lambda side: st.tuples(st.sampled_from([np.add, np.subtract, np.multiply]), side, side),
        max_leaves=8,
    )
)
def test_a_formula_spells_what_it_computes(tree):
    def run(node, x):
        if isinstance(node, tuple):
            return node[0](run(node[1], x), run(node[2], x))
        return x if node is None else node

    formula = run(tree, x := Formula("x", -1.7, {})) / (2 * x)
    assert eval(formula.text, {"x": -1.7}) == formula.value == run(tree, -1.7) / -3.4


def test_the_command_takes_a_table_to_be_faithful_on(rng, monkeypatch, tmp_path):
    table = pl.DataFrame({"size": rng.normal(size=120), "colour": "red", "day": "2024-02-01"})
    table.write_csv(tmp_path / "rows.csv")
    source = SAMPLES / "format-2" / "evidence.credenet"
    monkeypatch.setattr(distil, "SIZES", ROUGH)
    words = ["export", source, tmp_path / "rows.csv", "-o", tmp_path / "m.txt"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    text = (tmp_path / "m.txt").read_text(encoding="utf-8").replace("\n# ", " ")
    assert "On 24 given rows" in text
    assert "evidence.credenet" in text
    assert hashlib.sha256(source.read_bytes()).hexdigest() in text


def test_the_equation_alone_gives_the_stand_ins_answers(model, rows, exported, tmp_path):
    stand_in, table = exported(model, ".txt"), model._read(rows[0])
    text = (tmp_path / "m.txt").read_text(encoding="utf-8")
    stated = re.findall(r"(?ms)^(\w+) = [^#]*?  # (\S+)$", text[text.index("# v:") :])
    assert len(stated) > 5
    worked = in_text(text)[0]
    assert_allclose([worked[name] for name, _ in stated], [float(v) for _, v in stated], rtol=1e-6)
    assert_allclose([in_text(text, row)[1] for row in table[1:4]], stand_in.predict(table[1:4]).T)


@pytest.mark.parametrize("name", ["count", "fixed_noise", "ordered", "censored_and_bounded"])
def test_c_and_the_workbook_give_the_stand_ins_answers(name, rows, exported, tmp_path):
    model = load(SAMPLES / "format-2" / f"{name}.credenet")
    stand_in, table = exported(model, ".c", ".xlsx"), model._read(rows[0])
    expected, n_flags = stand_in.predict(table).T, flags(stand_in, table)
    assert n_flags.tolist() == [0, 0, 3, 1, 1, 2]

    is_right, n_unfamiliar, *answers = in_c(tmp_path, table, expected.shape[1]).T
    assert_allclose(np.transpose(answers), expected, rtol=1e-9)
    assert is_right.all()
    assert n_unfamiliar.tolist() == n_flags.tolist()
    assert np.isfinite(in_c(tmp_path, np.array([[1e308, 1e308, -1e308]]), len(answers))).all()

    cells = in_gnumeric(tmp_path / "m.xlsx", rows[0].rows())
    assert_allclose([row[:-1] for row in cells[:6]], expected, rtol=1e-7)
    assert [row[-1].count("unlike training") for row in cells[:6]] == n_flags.tolist()
    assert set(cells[6]) == {""}


def test_text_stays_text_and_nothing_is_misread(rng, exported, tmp_path):
    levels = [HOSTILE, "a*", "A*", "007"]
    X = pl.DataFrame(
        {
            HOSTILE: 10 ** rng.uniform(-3, 3, 150),
            "http://kind": pl.Series(rng.choice(levels, 150), dtype=pl.Categorical),
            "at": [datetime.time(hour, 30) for hour in rng.integers(24, size=150)],
            "day": np.datetime64("2023-01-01") + rng.integers(400, size=150),
        }
    )
    y = pl.Series(HOSTILE + "!", rng.normal(size=150))
    model = BayesianMLPRegressor(**QUICK).fit(X, y)
    stand_in = exported(model, ".c", ".txt", ".xlsx", X=X)

    book = openpyxl.load_workbook(tmp_path / "m.xlsx")
    holders = [cell for sheet in book for row in sheet for cell in row if "1+1" in str(cell.value)]
    assert len(holders) > 5
    assert {cell.data_type for cell in holders} == {"s"}
    assert not book["Predict"]["B1"].hyperlink
    assert not [name for name in zipfile.ZipFile(tmp_path / "m.xlsx").namelist() if "vba" in name]

    table = model._read(X[:8])
    expected, text = stand_in.predict(table).T, (tmp_path / "m.txt").read_text(encoding="utf-8")
    assert_allclose(in_c(tmp_path, table, 3)[:, 2:], expected, rtol=1e-9)
    assert_allclose(in_text(text, table[0])[1], expected[0])
    for value in X[HOSTILE]:
        assert f"{value:.6g}"[:7] not in text.split("# v:")[0]

    six, day = datetime.time(6), datetime.date(2023, 3, 31)
    typed = [(2, level, six, day) for level in levels] + [(2, 7, "06:00", "2023-03-31")]
    typed += [("n/a", "abc", six, day), ("2,5", "a*", six, day), (2, "a*", six, "03/04/2023")]
    meant = {HOSTILE: [2] * 5 + [None], "http://kind": [*levels, "007", "abc"]}
    meant = pl.DataFrame(meant).with_columns(at=six, day=day)
    cells = in_gnumeric(tmp_path / "m.xlsx", typed)
    assert_allclose([row[:3] for row in cells[:6]], stand_in.predict(model._read(meant)).T, 1e-7)
    assert [row[3].count("unlike") for row in cells[:6]] == [0, 0, 0, 0, 0, 2]
    assert cells[6:8] == [["", "", "", f"{name} cannot be read. "] for name in (HOSTILE, "day")]


@pytest.mark.parametrize("name", ["positive", "count", "three_classes", "censored_and_bounded"])
def test_a_stand_in_is_close_and_says_how_close(name, exported, tmp_path):
    fitted = (model := load(SAMPLES / "format-2" / f"{name}.credenet"))._fitted
    stand_in = exported(model, ".txt", sizes=[Size((16, 16), True, 3000, 700)])
    table = made_up_rows(fitted, 500, np.random.default_rng(7))
    answers, wanted = stand_in.predict(table), answers_of(fitted, table, 0.9)
    if fitted.is_classifier:
        misses = answers - wanted
        assert np.mean(misses**2) < 0.2**2 * np.mean(wanted * (1 - wanted))
    else:
        belief, misses = fitted.numbers(table), answers[0] - wanted[0]
        assert np.mean(misses**2) < 0.2**2 * np.mean(belief.std**2)
        draws = belief.sample(100, random_state=0)
        own, whole = (
            np.mean((low <= draws) & (draws <= high)) for _, low, high in (answers, wanted)
        )
        assert own == pytest.approx(whole, abs=0.02)
    text = (tmp_path / "m.txt").read_text(encoding="utf-8").replace("\n# ", " ")
    typical, largest = map(float, re.search(r"by (\S+) and at most by ([\d.]+\d)", text).groups())
    assert 0.5 < typical / np.mean(misses**2) ** 0.5 < 2
    assert largest > np.quantile(abs(misses), 0.95)


def test_a_linear_model_is_its_coefficients(rng, tmp_path):
    X = {"a\ny1 = 0": rng.normal(1e6, 50, 60), "b": rng.normal(size=60)}
    y = 0.02 * X["a\ny1 = 0"] - X["b"] + rng.normal(0, 0.1, 60)
    model = BayesianMLPRegressor(hidden_layer_sizes=(), noise="constant", effort=0.2).fit(X, y)
    export(model, tmp_path / "m.txt", level=0.5)
    text, row = (tmp_path / "m.txt").read_text(encoding="utf-8"), [1e6 + 30, -1.0]
    mean, *ends = in_text(text, row)[1]
    assert mean == pytest.approx(model.intercept_ + model.coef_ @ row, abs=1e-4)
    assert_allclose(ends, np.ravel(model.predict_distribution([row]).interval(0.5)), 0, 0.005)
    assert "\ny1 = 0" not in text
    assert "90% intervals" in text.replace("\n# ", " ")
    assert text.count("\n") < 60


def test_a_poor_stand_in_draws_a_warning_and_widens_its_intervals(rng, exported, tmp_path):
    X = rng.uniform(-2, 2, (150, 1))
    model = BayesianMLPRegressor(**QUICK).fit(X, y := X[:, 0] ** 2 + rng.normal(0, 0.1, 150))
    with pytest.warns(CredenetWarning, match="poor.* On 30 given rows that it was not fitted to"):
        stand_in = exported(model, ".c", sizes=[Size((), False, 500, 300)], X=X)
    assert "This stand-in is poor" in (tmp_path / "m.c").read_text(encoding="utf-8")
    _, lower, upper = stand_in.predict(X)
    assert np.mean((lower < y) & (y < upper)) > 0.75


@pytest.mark.parametrize(
    ("departure", "is_given", "is_poor"),
    [(0.26, True, True), (0.15, True, False), (0.18, False, True), (0.07, False, False)],
)
@pytest.mark.filterwarnings("ignore:A weight counts repeats")
def test_the_warning_comes_once_accuracy_suffers(departure, is_given, is_poor, exported):
    """A straight line misses a parabola by a planted share of the noise, which is 1."""
    x = np.linspace(-2, 2, 200).repeat(2)
    y = departure * x**2 / np.std(x**2) + np.resize([-1, 1], len(x))
    model = BayesianMLPRegressor(**QUICK, noise="constant")
    model.fit(x[:, None], y, sample_weight=np.full(len(x), 20))
    X = x[:, None] if is_given else None
    with warnings.catch_warnings(record=True, action="always") as warned:
        stand_in = exported(model, ".txt", sizes=[Size((), False, 500, 300)], X=X)
    misses = stand_in.predict(x[:, None])[0] - model.predict(x[:, None])
    assert np.mean(misses**2) ** 0.5 == pytest.approx(departure, abs=0.02)
    assert any("poor" in str(one.message) for one in warned) == is_poor


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_warning_holds_in_any_unit(unit, rng, exported):
    X = rng.uniform(-2, 2, (60, 1))
    y = unit * (X[:, 0] ** 2 + rng.normal(0, 0.1, 60))
    model = BayesianMLPRegressor(**QUICK, noise="constant").fit(X, y)
    with pytest.warns(CredenetWarning, match=r"poor.* typically by [\d.]+e.(199|200|201) "):
        exported(model, ".txt", sizes=[Size((), False, 200, 100)])


def test_the_c_file_of_a_wide_table_stays_small(rng, exported, tmp_path):
    X = {f"a rather long name for column {at}": rng.normal(size=30) for at in range(200)}
    X["kind"] = pl.Series([f"k{at % 10}" for at in range(30)])
    model = BayesianMLPRegressor(hidden_layer_sizes=(), effort=0.1, noise="constant")
    model = model.fit(X, rng.normal(size=30)).thin(4)
    exported(model, ".c", sizes=[distil.SIZES[-1]._replace(n_rows=300, n_steps=30)])
    text = (tmp_path / "m.c").read_text(encoding="utf-8")
    assert len(text) < 200_000
    assert "120 most relevant of 201" in text.replace("\n * ", " ")


@pytest.mark.parametrize("ending", [".c", ".txt", ".xlsx", ".html", ".onnx"])
def test_only_an_earlier_export_is_replaced(ending, exported, tmp_path):
    model, path = load(SAMPLES / "format-2" / "evidence.credenet"), tmp_path / f"m{ending}"
    path.touch()
    exported(model, ending, ending)
    if ending == ".xlsx":
        openpyxl.Workbook().save(path)
    elif ending == ".html":
        path.unlink()
        report(model, path=path)
    else:
        path.write_text("/* My notes on credenet. */")
    before = path.read_bytes()
    with pytest.raises(CredenetError, match="not an earlier export"):
        exported(model, ending)
    assert path.read_bytes() == before
