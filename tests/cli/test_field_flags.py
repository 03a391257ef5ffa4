"""The flags of the row fields, from a file to predictions, scores and a report."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from credenet import load

QUICK = "--hidden 0 --effort 0.05 --jobs 1"


def test_trials_are_remembered_and_may_be_named_anew(run, rng):
    dose, n = rng.uniform(-2, 2, 60), rng.integers(1, 30, 60)
    table = pl.DataFrame({"dose": dose, "n": n, "dead": rng.binomial(n, 1 / (1 + np.exp(-dose)))})
    table.write_csv("beetles.csv")
    run(f"fit beetles.csv -t dead --trials n {QUICK}")
    chances = load("beetles.credenet").predict(table.select("dose"))
    table.rename({"n": "batch"}).write_csv("next.csv")
    for flags in ("beetles.csv", "next.csv --trials batch"):
        run(f"predict beetles.credenet {flags} -o out.csv")
        assert_allclose(pl.read_csv("out.csv")["dead_mean"], n * chances, rtol=1e-4)
    assert "Name it with --trials" in run("predict beetles.credenet next.csv", 2).output
    table.with_columns(n=1).write_csv("few.csv")
    assert "--trials is 1 in line" in run("fit few.csv -t dead --trials n", 2).output


def test_intervals_and_entry_reach_the_scores_and_the_report(run, rng, text_of):
    def write(path):
        load = rng.normal(size=150)
        life, start = np.exp(3 - load + rng.normal(0, 0.4, 150)), rng.choice([0, 10], 150)
        good = np.minimum(life // 10 * 10, 50)
        broken = np.where(good < 50, good + 10, np.inf)
        table = pl.DataFrame({"load": load, "start": start, "good": good, "broken": broken})
        table.filter(life > start).write_csv(path)

    write("parts.csv"), write("more.csv")
    run(f"fit parts.csv -t good --y-upper broken --entry start --noise positive {QUICK}")
    assert_allclose(load("parts.credenet").coef_, [-1], atol=0.2)
    found = json.loads(run("evaluate parts.credenet more.csv --json").stdout)
    assert found["scores"]["good"]["model"]["concordance"] > 0.8
    run("report parts.credenet more.csv -o parts.html")
    text = text_of(Path("parts.html"))
    assert "some values are intervals; rows were seen only after their entry" in text
    assert "A row counts only from its entry on" in text
