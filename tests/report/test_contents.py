"""What the reports on awkward tables say."""

import re

import numpy as np
import polars as pl
from click.testing import CliRunner

from credenet import load
from credenet._cli import main


def test_each_target_gets_its_own_verdict(made, text_of):
    text = text_of(made("several_targets") / "report.html")
    assert "bent: clearly better than a linear model" in text
    assert "random: not clearly better than ignoring the inputs" in text
    assert "Mostly x " in text
    assert re.search(r"As x goes from \S+ to \S+ bent goes both ways", text)
    new = pl.read_csv(made("several_targets") / "new.csv")
    lower, upper = (
        load(made("several_targets") / "train.credenet").predict_distribution(new).interval()
    )
    is_inside = (lower[:, 1] <= new["random"].to_numpy()) & (
        new["random"].to_numpy() <= upper[:, 1]
    )
    n_measured = new["random"].count()
    assert f"held {is_inside.sum() / n_measured:.0%} of {n_measured} true values" in text
    assert f"day date none {new['day'].min()} to {new['day'].max()}" in text


def test_all_of_200_columns_and_30_classes_are_there(made, text_of):
    text = text_of(made("wide") / "report.html")
    assert len(set(re.findall(r"sensors_share_\d+", text))) == 200
    assert "only 120 rows, with 200 inputs" in text
    text = text_of(made("many_classes") / "report.html")
    for label, n_rows in (
        pl.read_csv(made("many_classes") / "new.csv")["species"].value_counts().rows()
    ):
        assert f"{label} {n_rows} " in text
    assert "fewer than 10 training rows" in text


def test_counts_are_not_blamed_for_their_steps(made, text_of):
    text = text_of(made("counts") / "report.html")
    patterns = r"held (\d+)%", r"90% interval ([\d.]+)", r"counted in part, that is (\d+)%"
    quoted, tabled, held = (float(re.search(pattern, text)[1]) for pattern in patterns)
    assert abs(quoted - tabled) <= 0.5
    assert abs(held - 90) <= 5
    assert held < tabled
    assert "include both ends" in text


def test_a_sampled_model_alone_gives_its_leave_one_out_estimate(made, text_of, tmp_path):
    path = made("counts") / "train.credenet"
    CliRunner().invoke(main, ["report", str(path), "-o", str(tmp_path / "r.html")])
    text, estimate = text_of(tmp_path / "r.html"), load(path).diagnostics_.leave_one_out
    assert np.isfinite(estimate.nll)
    assert f"is {estimate.nll:.2f} ± {estimate.standard_error:.2f}, against" in text
    assert "Leave-one-out estimate. " in text
    assert "Not checked" in text
    assert re.search(r"As hours goes from \S+ to \S+ faults rises from", text)
    assert "RMSE" not in text
    assert str(path.parent) not in text
