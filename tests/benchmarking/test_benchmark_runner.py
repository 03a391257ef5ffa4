"""The benchmark's scores, its bookkeeping, and a run from end to end on a made-up table."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from benchmarks.averages import average
from benchmarks.markdown import fill_regions
from benchmarks.records import Job, latest_records
from benchmarks.scoring import Gaussians, classification_scores, is_integer_grid, piled_up_values
from benchmarks.summarize import all_tables


def test_mixture_scores_match_integration():
    mixture = Gaussians(np.array([[-1.0], [2.0]]), np.array([[0.5], [1.5]]))
    below = quad(lambda t: mixture.cdf(t)[0] ** 2, -20, 0.3)[0]
    above = quad(lambda t: (1 - mixture.cdf(t)[0]) ** 2, 0.3, 20)[0]
    assert_allclose(mixture.crps(0.3), below + above)
    assert_allclose(mixture.cdf(0.3), quad(lambda t: np.exp(mixture.logpdf(t)[0]), -20, 0.3)[0])


def test_probabilities_are_matched_to_labels():
    scores = classification_scores(np.array([[0.8, 0.2], [0.6, 0.4]]), ["b", "a"], ["b", "a"])
    assert scores == pytest.approx({"nll": -np.log(0.8 * 0.4) / 2, "error_rate": 0.5})


def test_a_cap_is_a_pile_and_a_grid_is_not(rng):
    values = rng.normal(size=5000)
    assert piled_up_values(np.minimum(values, 2.0)).tolist() == [2.0]
    assert piled_up_values(np.round(values, 1)).size == 0
    assert is_integer_grid(np.round(values))
    assert not is_integer_grid(100 * np.round(values))


def records_of(model, nlls, effort=None):
    shared = {"rmse": 1.0, "coverage": 0.9, "test_rows": 31, "peak_megabytes": 100.0}
    clocks = {"fit_wall_seconds": 2.0, "fit_cpu_seconds": 100.0}
    return {
        Job("yacht", split, model, effort): {"nll": nll, **shared, **clocks}
        for split, nll in enumerate(nlls)
    }


def test_averages_need_every_split():
    records = records_of("credenet", [1.0, 2.0]) | records_of("gp", [0.0, 0.0])
    row = average(records | records_of("mlp", [0.0]), {"yacht": (0, 1)})["yacht"]
    assert {label: row[label]["nll"] for label in row} == {"credenet": 1.5, "gp": 0.0}


def test_a_loss_to_the_best_peer_is_shown_and_other_runs_are_no_peers():
    records = records_of("credenet", [2.0] * 3) | records_of("credenet", [0.0] * 3, effort=10.0)
    records |= records_of("gp", [1.5] * 3) | records_of("mlp", [1.7] * 3)
    tables = all_tables(records | records_of("release", [1.0] * 3))
    assert "| yacht | 2.000 | **1.500** gp |" in tables["scores"]
    assert "| yacht | 1.00 | 100.0 (100.0) | 100 (100) | 2.000 (1.000) |" in tables["release"]


def test_only_the_named_regions_are_rewritten():
    kept = "text\n<!-- table:b -->kept<!-- /table -->"
    page = fill_regions(f"<!-- table:a -->old<!-- /table -->{kept}", {"a": r"new \1"})
    assert page == f"<!-- table:a -->\n\nnew \\1\n\n<!-- /table -->{kept}"


def test_runner_records_a_failure_carries_on_and_resumes(tmp_path, rng):
    folder, results = tmp_path / "regression", tmp_path / "scores.jsonl"
    folder.mkdir()
    x = rng.uniform(size=40)
    table = np.column_stack([x, 100 * x + rng.normal(size=40)])
    np.savetxt(folder / "yacht.csv", table, delimiter=",", header="x,y", comments="")
    (folder / "yacht.splits.json").write_text(json.dumps({"test": [list(range(10))]}))

    def run(*tables):
        command = [sys.executable, "-m", "benchmarks.run", tmp_path, "--results", results]
        command += ["--models", "gp", "--splits", "0", "--tables", *tables]
        return subprocess.run(command, cwd=Path(__file__).parents[2]).returncode

    assert run("energy", "yacht") == 1
    records = latest_records(results)
    assert "FileNotFoundError" in records[Job("energy", 0, "gp")]["failure"]
    assert 0.3 < records[Job("yacht", 0, "gp")]["rmse"] < 3
    assert run("yacht") == 0
    assert len(results.read_text().splitlines()) == 2
