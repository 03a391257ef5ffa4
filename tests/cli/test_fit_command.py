import json
import socket
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from credenet import BayesianMLPRegressor, CredenetWarning, load, read_table
from credenet._cli import cluster
from credenet._report.vocabulary import MEMBERS

QUICK = "--method evidence --hidden 0"


def test_fit_explains_itself_and_remembers_no_folders(run, tmp_path):
    frame = pl.read_csv("train.csv", infer_schema=False).with_columns(leak=pl.col("level"))
    frame[0, "level"], frame[1, "dose"] = None, "-999"
    frame.write_csv("my data.csv")
    result = run(f"fit '{tmp_path}/my data.csv' --target ' LEVEL' {QUICK}")
    for phrase in [
        "Task: regression",
        "--task classification",
        "Left out 'id'",
        "Left out 1 row without a target",
        "--missing=-999",
        "'leak' alone gives 'level' away",
    ]:
        assert phrase in result.stderr
    assert "Fitted 119 rows" in result.stdout
    assert "credenet predict 'my data.credenet'" in result.stdout
    assert str(tmp_path).encode() not in Path("my data.credenet").read_bytes()
    command = load("my data.credenet")._fitted.origin.command
    assert command[2:] == ("my data.csv", "--target= LEVEL", "--method=evidence", "--hidden=0")


@pytest.mark.parametrize(
    ("values", "flags", "classes"),
    [
        (["1", "2", ""], "", [1, 2]),
        (["2", "10", "1"], "", [1, 2, 10]),
        (["3", "4", "5", "6", "7", "8"], "", None),
        (["0", "1"], "--task regression", None),
        (["0.5", "1.5"], "--task classification", ["0.5", "1.5"]),
        (["1e30", "2e30"], "", ["1e+30", "2e+30"]),
        (["b", "a"], "", ["a", "b"]),
    ],
)
def test_the_task_follows_from_the_target(run, values, flags, classes):
    Path("t.csv").write_text("x,t\n" + "".join(f"{i / 7},{t}\n" for i, t in enumerate(values * 6)))
    result = run(f"fit t.csv --target t {QUICK} {flags}")
    found = getattr(load("t.credenet"), "classes_", None)
    assert repr(None if found is None else found.tolist()) == repr(classes)
    assert ("--noise count" in result.stderr) == (classes is None)


def test_a_weight_is_a_repeat_and_not_an_input(run):
    frame = pl.read_csv("train.csv")["dose", "level"][:20]
    frame.with_columns(n=pl.Series([3] + [1] * 19)).write_csv("weighted.csv")
    pl.concat([frame, frame[[0, 0]]]).write_csv("repeated.csv")
    run(f"fit weighted.csv --target level --weight n {QUICK}")
    run(f"fit repeated.csv --target level {QUICK}")
    assert_array_equal(*(load(f"{n}.credenet").predict(frame) for n in ("weighted", "repeated")))


@pytest.mark.parametrize(
    ("weights", "message"),
    [([0, 0, 0], "'n' is zero in every row"), ([1, None, 2], "'n' is missing in line 3")],
)
def test_unusable_weights_are_called_by_their_column(run, weights, message):
    pl.DataFrame({"x": [1, 3, 4], "t": [0.5, 0.2, 0.9], "n": weights}).write_csv("t.csv")
    assert message in run(f"fit t.csv --target t --weight n {QUICK}", 2).stderr


def test_the_advice_of_a_fit_can_be_followed_with_flags(run):
    table = np.random.default_rng(0).normal(size=(40, 21))
    table[0, -1] = 1000
    pl.DataFrame(table).write_csv("wide.csv")
    warnings = run(f"fit wide.csv --target 20 {QUICK}").stderr
    assert "too narrow. Use --method hmc, or leave out" in warnings
    assert "fit again with --method hmc and --noise student" in warnings
    for line in (f"compare wide.csv {QUICK}", f"evaluate wide.csv {QUICK} --cv 2"):
        warnings = " ".join(json.loads(run(f"{line} --target 20 --json").stdout)["warnings"])
        assert "--method hmc" in warnings
        assert "=" not in warnings


def test_several_targets_from_standard_input(run):
    run(
        f"fit - --target level --target dose --drop id,state {QUICK}",
        stdin=Path("train.csv").read_text(),
    )
    header = run("predict model.credenet new.csv").stdout.splitlines()[0].split(",")
    assert (header[5], header[11], header[-1]) == ("level_mean", "dose_mean", "novelty")
    scores = json.loads(run("evaluate model.credenet new.csv --json").stdout)["scores"]
    assert list(scores) == ["level", "dose"]


def test_inspect(run):
    Path("t.csv").write_text("day;CO;site\n30/03/2004;2,6;a\n31/03/2004;-200;a\n01/04/2004;1,5;a\n")
    summary = json.loads(run("inspect t.csv --json --missing=-200").stdout)
    assert summary["rows"] == 3
    assert summary["columns"] == [
        {"name": "day", "kind": "date", "missing": 0},
        {"name": "CO", "kind": "numeric", "missing": 1},
        {"name": "site", "kind": "constant", "missing": 0},
    ]
    assert "separator ';', decimal mark ','" in run("inspect t.csv").stdout


def test_compare_finds_that_a_line_is_enough_or_not(run):
    frame = pl.read_csv("train.csv")["dose", "level"]
    frame.with_columns(pl.col("level") + 3 * (pl.col("dose") - 2) ** 2).write_csv("bent.csv")
    flags = "--target level --hidden 0 --hidden 3 --effort 0.1"
    models = json.loads(run(f"compare bent.csv {flags} --json").stdout)["models"]
    assert [model["hidden_layer_sizes"] for model in models] == [[3], []]
    assert models[0]["probability"] > 0.99
    assert run(f"compare train.csv --drop state {flags}").stdout.endswith("--hidden 0\n")


def test_the_demo_does_the_whole_job(run, text_of):
    output = run("demo tour").stdout
    commands = [line.split()[2] for line in output.splitlines() if line.startswith("$ credenet")]
    assert commands == ["fit", "predict", "evaluate", "report", "export"]
    assert "Held-out rows. The scores come from 100" in text_of(Path("tour/diabetes.html"))
    assert "Expected on new rows, by " in output
    rows = pl.read_csv("tour/diabetes-predictions.csv")
    assert (
        rows["progression"].is_between(rows["progression_lower"], rows["progression_upper"]).mean()
        > 0.8
    )
    assert (rows["progression"] - rows["progression_mean"]).std() < 0.8 * rows["progression"].std()


def test_a_cluster_gives_the_same_model(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1.0)
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    fit = "fit train.csv --target level --drop state --method evidence --hidden 2 --effort 0.1"
    with distributed.LocalCluster(n_workers=2, processes=False, **settings) as local:
        run(f"{fit} --scheduler {local.scheduler_address}")
        assert sum(worker.state.executed_count for worker in local.workers.values()) > 1
    X = read_table("new.csv")
    assert_array_equal(load("train.credenet").predict(X), load("level.credenet").predict(X))


def test_a_cluster_that_is_not_there(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fit = f"fit train.csv --target level --scheduler tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "No Dask scheduler answers" in run(fit, 2).stderr
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "credenet[dask]" in run(fit, 2).stderr


@pytest.mark.parametrize(
    ("flags", "arguments", "per_row"),
    [
        ("--group g --drop e,s", {}, lambda t: {"groups": t["g"]}),
        ("--event e --drop g,s", {}, lambda t: {"censored": 1 - t["e"]}),
        ("--y-std s --bounds 0, --drop g,e", {"bounds": (0, None)}, lambda t: {"y_std": t["s"]}),
        ("--exposure s --drop g,e", {}, lambda t: {"exposure": t["s"]}),
    ],
)
def test_a_column_with_a_part_gives_the_librarys_model(run, rng, flags, arguments, per_row):
    x = rng.normal(size=60).round(3)
    table = pl.DataFrame({"x": x, "t": 1 + rng.poisson(np.exp(2 + x / 2)), "g": np.arange(60) // 5})
    table = table.with_columns(e=rng.integers(2, size=60), s=rng.uniform(1, 2, 60).round(2))
    table.write_csv("t.csv")
    noise = "auto" if "exposure" in flags else "constant"
    run(f"fit t.csv --target t --hidden 0 --effort 0.05 --noise {noise} {flags}")
    model = BayesianMLPRegressor(hidden_layer_sizes=(), effort=0.05, noise=noise, **arguments)
    model.fit(table[["x"]], table["t"], **per_row(table))
    assert_allclose(load("t.credenet").predict(table, True), model.predict(table, True))
    assert "NLL" in run("evaluate t.credenet t.csv --cv 2").stdout


def test_limits_in_the_target_are_censored_values(run, rng):
    x = rng.normal(size=150)
    ppm = np.exp(x + rng.normal(0, 0.3, 150))
    pl.DataFrame({"x": x, "ppm": np.where(ppm < 0.6, "<0.6", ppm.round(3).astype(str))}).write_csv(
        "t.csv"
    )
    run("fit t.csv --target ppm --hidden 0 --effort 0.1")
    chances = load("t.credenet").predict_distribution({"x": x}).cdf(0.6)
    assert chances.mean() == pytest.approx(np.mean(ppm < 0.6), abs=0.04)


def test_columns_can_be_held_to_one_direction(run):
    fit = "fit train.csv --target level --drop state --effort 0.05 --noise constant --jobs 1"
    output = run(f"{fit} --decreasing DOSE -o down.credenet").output
    assert load("down.credenet").monotonic_cst == {"dose": -1}
    assert "contradict" in output
    assert "Pick one" in run(f"{fit} --increasing dose --decreasing dose", status=2).output
    assert "is a category" in run(f"{fit} --increasing dose,site", status=2).output


def test_a_default_fit_says_which_models_it_blended(run, text_of):
    output = run("fit train.csv -t level --drop state --effort 0.1 --jobs 1 -o m.credenet").stdout
    run("report m.credenet")
    page, members = text_of(Path("m.html")), load("m.credenet").members_
    assert members.keys() <= MEMBERS.keys()
    for name, share in members.items():
        assert f"{share:.0%} {name}: {MEMBERS[name]}" in output
        assert f"{share:.0%} {name}: {MEMBERS[name]}" in page


def test_labels_that_differ_only_in_case_stay_apart_with_a_warning(run, text_of):
    frame = pl.read_csv("train.csv").drop("id", "level")
    frame[0, "site"], frame[1, "site"], frame[2, "site"] = "North", "SOUTH", " south "
    frame[3, "state"] = "Ill"
    frame.write_csv("t.csv")
    doubts = ["'site' holds 'North', 'north', which", "'state' holds 'Ill', 'ill', which"]
    said = run(f"fit t.csv -t state {QUICK} --report t.html --cv 0").stderr
    assert [said.count(f"Warning: Column {doubt}") for doubt in doubts] == [1, 1]
    assert "same goes for 1 more label" in said
    assert text_of(Path("t.html")).count("spell them alike") == 2
    assert run("inspect t.csv").stderr.count("spell them alike") == 2
    assert "spell them alike" not in run("inspect train.csv").stderr

    model = load("t.credenet")
    with pytest.warns(CredenetWarning) as warned:
        model.fit(frame.drop("state"), frame["state"])
    assert all(any(doubt in str(one.message) for one in warned) for doubt in doubts)
    assert model.classes_.tolist() == ["Ill", "ill", "well"]
