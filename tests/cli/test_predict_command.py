import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from credenet import load, read_table
from credenet._cli import predicting
from credenet._evaluation import validation


def frame_of(result):
    return pl.read_csv(io.StringIO(result.stdout))


def test_the_columns_are_the_librarys_figures(run, monkeypatch):
    monkeypatch.setattr(predicting, "_CHUNK_ROWS", 7)
    rows = frame_of(
        run("predict level.credenet new.csv --level 0.8 --quantiles 0.25,0.5 --above 15")
    )
    model, X = load("level.credenet"), read_table("new.csv")
    belief = model.predict_distribution(X)
    expected = {
        "level_mean": belief.mean,
        "level_std": belief.std,
        "level_noise_std": belief.noise_std,
        "level_model_std": belief.model_std,
        "level_lower": belief.quantile(0.1),
        "level_upper": belief.quantile(0.9),
        "level_q0.25": belief.quantile(0.25),
        "level_q0.5": belief.quantile(0.5),
        "level_above_15": 1 - belief.cdf(15),
        "novelty": model.novelty(X),
    }
    assert rows.columns == [*X.columns, *expected]
    for name, values in expected.items():
        assert_allclose(rows[name], values, atol=1e-9, err_msg=name)


def test_input_cells_pass_through_and_are_never_overwritten(run):
    Path("odd.csv").write_text("novelty;SITE;code;Dose\n=1+1;west;007;90,50\n")
    result = run("predict level.credenet odd.csv")
    header, row = result.stdout.splitlines()
    assert header.startswith("novelty,SITE,code,Dose,level_mean")
    assert header.endswith(",novelty_2")
    assert row.startswith('\'=1+1,west,007,"90,50",')
    assert "Warning: 1 of 1 row is unlike" in result.stderr
    assert "\n=1+1," in run("predict level.credenet odd.csv --no-defuse").stdout


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_the_name_chooses_the_format(run, name):
    assert run(f"predict state.credenet new.csv -o {name}").stdout == ""
    rows = read_table(name)
    assert rows.columns[5:] == ["state_predicted", "p_ill", "p_well", "novelty"]
    assert ((rows["state_predicted"] == "ill") == (rows["p_ill"] > 0.5)).all()


def test_priors_are_applied_once_and_costs_are_matched_by_label(run):
    Path("loss.csv").write_text("truth,well,refer,ill\nwell,0,0.5,1\nill,20,0.5,0\n")
    flags = "--priors well=90%,ill=10% --loss loss.csv"
    run("predict state.credenet new.csv -o plain.csv")
    plain, rows = pl.read_csv("plain.csv"), frame_of(run(f"predict state.credenet new.csv {flags}"))
    ill, well = load("state.credenet").class_prior_
    odds = (plain["p_ill"] / plain["p_well"] * well / ill / 9).to_numpy()
    p = odds / (1 + odds)
    risks = np.array([20 * p, 0.5 + 0 * p, 1 - p])
    assert_allclose(rows["p_ill"], p)
    assert_allclose(rows["expected_loss"], risks.min(axis=0))
    assert rows["decision"].to_list() == [["well", "refer", "ill"][i] for i in risks.argmin(axis=0)]

    decided = frame_of(run(f"decide plain.csv {flags} --train-priors ill={ill},well={well}"))
    assert decided["decision"].equals(rows["decision"])
    assert_allclose(decided["adjusted_p_ill"], p)
    assert "Estimated priors" in run("predict state.credenet new.csv --priors estimate").stderr


@pytest.mark.parametrize(
    ("text", "flags", "decisions"),
    [
        ("0,1\n0.8,0.2\n0.4,0.6\n0.7,0.3\n", "--reject-below 0.7", ["0", "reject", "0"]),
        ("0,1\n0.9,0.1\n0.7,0.3\n", "--loss loss.csv", ["0", "1"]),
        ("name;cat;dog\nrex;0,1;0,9\n", "", ["dog"]),
        ("0.1,0.9\n0.6,0.4\n", "--no-header", ["1", "0"]),
        ("age,score\n50,0.9\n60,0.2\n", "--classes no,yes", ["yes", "no"]),
        ("reject,keep\n0.9,0.1\n0.5,0.5\n", "--reject-loss 0.3", ["reject", "(reject)"]),
        ("<=5,>5\n0.6,0.4\n", "--priors <=5=1,>5=99 --train-priors <=5=.5,>5=.5", [">5"]),
    ],
)
def test_decide_reads_any_models_output(run, text, flags, decisions):
    Path("loss.csv").write_text(",1,0\n1,0,5\n0,1,0\n")
    rows = frame_of(run(f"decide - {flags}", stdin=text))
    assert rows["decision"].cast(pl.String).to_list() == decisions


def test_decide_estimates_priors(run):
    # A test that is right nine times in ten is positive 26% of the time at 20% prevalence.
    text = "p_a,p_b\n" + "0.9,0.1\n" * 26 + "0.1,0.9\n" * 74
    result = run("decide - --priors estimate --train-priors a=50,b=50", stdin=text)
    assert "'a' 20.0% (11.1% to 32.0%), 'b' 80.0%" in result.stderr


def test_evaluate(run):
    summary = json.loads(run("evaluate level.credenet new.csv --json").stdout)
    scores, rows = summary["scores"]["level"], frame_of(run("predict level.credenet new.csv"))
    assert_allclose(scores["model"]["mae"], (rows["level"] - rows["level_mean"]).abs().mean())
    assert scores["linear"]["rmse"] < scores["naive"]["rmse"] / 2
    assert summary["sources"]["linear"] == "fitted to the training rows"
    assert not summary["on_training_rows"]
    for model in ("level", "state"):
        assert "own 120 training rows" in run(f"evaluate {model}.credenet train.csv").stdout
    refitted = run("evaluate train.csv --target state --cv 2 --method evidence --hidden 0").stdout
    assert "Error rate" in refitted
    assert "2-fold cross-validation" in refitted
    assert json.loads(run("evaluate level.credenet new.csv --cv 2 --json").stdout)["folds"] == 2


def test_the_refits_of_a_saved_model_keep_to_the_cores_given(run, monkeypatch):
    asked = []

    def run_tasks(task, n_tasks, n_jobs, *arguments):
        asked.append(n_jobs)
        return run_tasks_as_usual(task, n_tasks, n_jobs, *arguments)

    run_tasks_as_usual = validation.run_tasks
    monkeypatch.setattr(validation, "run_tasks", run_tasks)
    summary = json.loads(run("evaluate level.credenet new.csv --cv 2 --jobs 1 --json").stdout)
    assert (summary["folds"], set(asked)) == (2, {1})


def test_a_model_fitted_to_arrays_in_python(run):
    rows = read_table("train.csv")["dose", "level"]
    model = load("level.credenet").fit(rows.to_numpy()[:60, :1], rows.to_numpy()[:60, 1])
    model.save("plain.credenet")
    rows[60:, :1].write_csv("inputs.csv")
    rows[60:].write_csv("labelled.csv")
    predicted = frame_of(run("predict plain.credenet inputs.csv"))["y_mean"]
    assert_allclose(predicted, model.predict(rows.to_numpy()[60:, :1]))
    assert "file holds none" in run("evaluate plain.credenet labelled.csv").stdout


def test_chances_intervals_and_contributions_are_the_librarys(run):
    X, background = read_table("new.csv"), read_table("train.csv")[:20]
    background.write_csv("typical.csv")
    rows = frame_of(run("predict level.credenet new.csv --below 12 --explain typical.csv"))
    model = load("level.credenet")
    assert_allclose(rows["level_below_12"], model.predict_distribution(X).cdf(12), atol=1e-9)
    why = model.explain(X, background)
    assert_allclose(rows["level_from_dose"], why.values[:, why.feature_names.index("dose")])

    Path("loss.csv").write_text("truth,well,ill\nwell,0,1\nill,15,0\n")
    run("predict state.credenet new.csv --level 0.8 --loss loss.csv --refer-below 0.99 -o o.jsonl")
    rows, belief = pl.read_ndjson("o.jsonl"), load("state.credenet").predict_distribution(X)
    assert_allclose(rows["p_ill_upper"], belief.interval(0.8)[1][:, 0])
    assert_allclose(rows["agreement"], belief.agreement([[0, 15], [1, 0]]))
    assert (rows["decision"] == "reject").equals(rows["agreement"] < 0.99)


def test_the_yield_is_the_librarys(run):
    rows = frame_of(run("predict level.credenet new.csv --within level=12: --x-std dose=0.5"))
    belief = load("level.credenet").predict_distribution(read_table("new.csv"), x_std={"dose": 0.5})
    assert_allclose(rows["p_within"], belief.survival(12), atol=1e-9)
    assert_allclose(rows["level_std"], belief.std)
    for flags, words in [
        ("--within level=12", "give two ends"),
        ("--x-std dose=1 --x-std dose=2", "only once"),
        ("--within dose=1:2", "no column 'dose'"),
        ("--x-std site=1", "--x-std is for numeric"),
    ]:
        assert words in run(f"predict level.credenet new.csv {flags}", 2).stderr


def test_a_result_never_takes_the_place_of_another(run, rng):
    x, x_lower = rng.normal(size=(2, 30))
    pl.DataFrame({"x": x, "x_lower": x_lower, "y": x + 5 * x_lower}).write_csv("t.csv")
    run("fit t.csv -t y --method evidence --hidden 0")
    result = run("predict t.credenet t.csv --explain t.csv")
    rows = frame_of(result)
    assert "gained a number: 'y_from_x_lower_2'" in result.stderr
    assert_allclose(rows["y_from_x_lower"], x - x.mean(), atol=0.1)
    assert_allclose(rows["y_from_x_lower_2"], 5 * (x_lower - x_lower.mean()), atol=0.1)


def test_a_group_that_is_named_twice_counts_once(run):
    line = "evaluate level.credenet new.csv --json --group site"
    assert run(f"{line} --group site").stdout == run(line).stdout


def test_evaluate_shows_its_usage_if_given_neither_a_model_nor_a_target(run):
    assert "evaluate [OPTIONS] [MODEL] TABLE" in run("evaluate train.csv", status=2).stderr
