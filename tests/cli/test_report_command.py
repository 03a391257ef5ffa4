import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from credenet import BayesianRBFRegressor, load, read_table, report
from credenet._report import parts

QUICK = "--method evidence --hidden 0 --effort 0.1"


@pytest.fixture(autouse=True)
def _without_rendering(monkeypatch):
    """The plots are still drawn. Laying them out is slow, and the browser tests cover it."""
    monkeypatch.setattr(parts.Figure, "savefig", lambda _, stream, **k: stream.write(b"<svg/>"))


def test_held_out_scores_are_those_of_evaluate(run, text_of):
    run("report level.credenet new.csv")
    scores = json.loads(run("evaluate level.credenet new.csv --json").stdout)["scores"]["level"]
    text = text_of(Path("level.html"))
    assert "Held-out rows. The scores come from 60 rows of new.csv" in text
    own, linear, naive = (f"{scores[name]['nll']:.3f}" for name in ("model", "linear", "naive"))
    assert re.search(rf"NLL {own} \S+ to \S+ {linear} {naive}", text)
    assert "no clear gain over a linear model" in text
    assert "Mostly dose" in text
    assert "P00" not in text


def test_copies_do_not_narrow_the_band_of_chance(run, text_of):
    pl.concat([pl.read_csv("new.csv")] * 5).write_csv("copies.csv")
    run("report level.credenet copies.csv")
    n_rows = re.search(r"amounts to (\d+) independent rows", text_of(Path("level.html")))[1]
    assert abs(int(n_rows) - 60) <= 2


def test_training_rows_are_cross_validated_or_not_scored(run, text_of):
    pl.read_csv("train.csv").reverse().write_csv("renamed.csv")
    assert "--cv 0" in run("report level.credenet renamed.csv --jobs 1").stderr
    scores = json.loads(run("evaluate level.credenet renamed.csv --cv 5 --json").stdout)["scores"]
    text = text_of(Path("level.html"))
    assert "Cross-validation. The 120 rows" in text
    assert f"NLL {scores['level']['model']['nll']:.3f} " in text
    run("report level.credenet renamed.csv --cv 0")
    text = text_of(Path("level.html"))
    assert "No scores." in text
    assert "NLL" not in text
    assert "What each input does" in text


def test_the_printed_command_makes_the_same_report(run, text_of):
    Path("out").mkdir()
    table = Path("train.csv").resolve()
    run(f"fit {table} -t state --drop level {QUICK} -o out/m.credenet --report out/r.html --cv 3")
    page = Path("out/r.html").read_text(encoding="utf-8")
    assert "at random into 3 folds" in page
    (command,) = re.findall(r"<code>credenet (.*?)</code>", page)
    run(re.sub("</?span>", "", command))
    assert Path("r.html").read_text(encoding="utf-8") == page


def test_a_policy_is_costed_at_the_new_priors(run, text_of):
    Path("loss.csv").write_text("truth,well,ill,refer\nwell,0,1,0.3\nill,6,0,0.3\n")
    flags = "--loss loss.csv --priors ill=10,well=90"
    run(f"predict state.credenet new.csv -o out.csv {flags}")
    run(f"report state.credenet new.csv {flags}")
    rows, text = pl.read_csv("out.csv"), text_of(Path("state.html"))
    cost = 0
    for truth, prior, costs in (("ill", 0.1, [6, 0, 0.3]), ("well", 0.9, [0, 1, 0.3])):
        actions = rows.filter(state=truth)["decision"]
        shares = np.array([(actions == action).mean() for action in ("well", "ill", "refer")])
        assert " ".join([truth, *(f"{1000 * prior * s:.1f}" if s else "0" for s in shares)]) in text
        cost += prior * shares @ costs
    assert f"mean cost of a case is {cost:.3g} " in text
    assert "0% to 5% → well 5% to 70% → refer 70% to 100% → ill" in text
    assert "refer for every case, at 0.3." in text


def test_trouble_is_put_in_the_verdict(run, text_of):
    Path("other").mkdir()
    # The bars widen beyond the training range, so it takes changed outcomes to escape them.
    changes = pl.col("dose") * 1.5, -pl.col("level")
    pl.read_csv("new.csv").with_columns(changes).write_csv("other/train.csv")
    run("report level.credenet other/train.csv")
    verdict = text_of(Path("level.html")).split("How the data were read")[0]
    for finding in ("too narrow", "Worse than ignoring", "unlike the training data", "same name"):
        assert finding in verdict


def test_rows_without_the_truth_are_not_scored(run, text_of):
    pl.read_csv("new.csv").drop("state").write_csv("bare.csv")
    assert "none is scored" in run("report state.credenet bare.csv --reject-below 0.8").stderr
    text = text_of(Path("state.html"))
    assert "No scores." in text
    assert "20% to 80% → rejection" in text
    assert "--target" in run("report state.credenet bare.csv --cv 3", 2).stderr


def test_a_table_too_small_to_cross_validate_still_gets_a_report(run, text_of):
    Path("t.csv").write_text("x,y\n1.5,a\n2.5,a\n3.5,a\n4.5,b\n")
    run(f"fit t.csv -t y {QUICK} --report r.html")
    text = text_of(Path("r.html"))
    assert "Cross-validation was not possible" in text
    assert "only 4 rows" in text


def test_a_model_from_python(run, text_of):
    table = pl.read_csv("train.csv")
    BayesianRBFRegressor(n_centers=5).fit(table[["dose"]], table["level"]).save("rbf.credenet")
    run("report rbf.credenet")
    text = text_of(Path("rbf.html"))
    assert repr(load("rbf.credenet")) in text
    assert "radial basis functions" in text
    assert f"around {table['dose'].mean():.4g}" in text


def test_python_writes_the_report_too(run, text_of):
    rows = read_table("new.csv")
    report(
        load("state.credenet"),
        rows,
        rows["state"],
        path="own.html",
        by=rows["site"],
        loss=[[0, 9], [1, 0]],
    )
    run("report state.credenet new.csv --by site")
    own, commands = (text_of(Path(name)) for name in ("own.html", "state.html"))
    assert re.search(r"AUC (\S+ ){6}", own)[0] == re.search(r"AUC (\S+ ){6}", commands)[0]
    assert "By subgroup" in own
    assert "mean cost of a case" in own


def test_the_cost_of_one_row_has_no_error_bar(run, text_of):
    pl.read_csv("new.csv")[:1].write_csv("one.csv")
    run("report state.credenet one.csv --reject-loss 1e-6")
    assert "case is 1e-06 (too few rows for an error bar)" in text_of(Path("state.html"))
