from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from credenet import load


def test_an_update_removes_a_bias_and_leaves_the_model_alone(run, text_of):
    before, table = Path("level.credenet").read_bytes(), pl.read_csv("new.csv")
    table.with_columns(pl.col("level") + 5).write_csv("later.csv")
    said = " ".join(run("update level.credenet later.csv -o later.credenet").output.split())
    assert "'level' has moved by +" in said
    assert Path("level.credenet").read_bytes() == before
    assert load("later.credenet").predict(table).mean() == pytest.approx(
        table["level"].mean() + 5, abs=0.3
    )
    run("report later.credenet -o later.html")
    assert "It has seen 60 rows since the fit" in text_of(Path("later.html"))
    assert "This one has since been updated" in text_of(Path("later.html"))
    assert (
        "also an input" in run("update level.credenet later.csv -o level.credenet", status=2).output
    )
    assert "--group" in run("update level.credenet later.csv -o m --group site", status=2).output
    other = run("update level.credenet later.csv -o m --task classification", status=2)
    assert "task is regression" in other.output
    same = run("update level.credenet later.csv -o same.credenet --task regression --time dose")
    assert "--time has no effect" in same.output
    table.with_columns(state=pl.col("state").replace("ill", "dead")).write_csv("later.csv")
    assert "no class 'dead'" in run("update state.credenet later.csv -o m", status=2).output


def test_the_command_fits_levels_learns_groups_and_predicts_for_them(run, rng, text_of):
    batch = np.arange(120) // 4
    table = pl.DataFrame({"plant": batch // 3, "batch": [f"{one:03}" for one in batch]})
    x, effects = rng.normal(size=120), rng.normal(size=(2, 30))
    y = x + effects[0, batch] + effects[1, batch // 3] + rng.normal(0, 0.1, 120)
    (table := table.with_columns(x=x, y=y)).write_csv("lots.csv")
    fit = run("fit lots.csv -t y --group plant --group batch --method evidence --hidden none")
    assert "10 groups by 'plant'" in fit.output
    assert "30 groups by 'batch'" in fit.output
    listed = run("fit lots.csv -t y --group plant,batch --method evidence --hidden none")
    assert "30 groups by 'batch'" in listed.output
    run("report lots.credenet -o lots.html")
    assert text_of(Path("lots.html")).count("scatter between them (90% interval") == 2
    assert "knows 30 groups" in " ".join(run("update lots.credenet lots.csv -o m").output.split())
    run("predict m lots.csv -o out.csv")
    found = pl.read_csv("out.csv")["y_mean"]
    assert_allclose(
        found, load("m").predict(table, groups=table["plant", "batch"]), rtol=1e-4, atol=1e-4
    )
    assert np.std(found.to_numpy() - y) < 0.12
    table.drop("batch").write_csv("plants.csv")
    assert "--group" in run("predict m plants.csv", status=2).output
    run("predict m plants.csv --group plant -o out.csv")
    assert pl.read_csv("out.csv")["y_std"].min() > 0.5
