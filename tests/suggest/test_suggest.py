import datetime
import io

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    CredenetError,
    CredenetWarning,
    suggest,
)
from credenet._cli import main
from credenet._suggest import acquisition
from credenet._suggest.acquisition import Improvement, Limits
from credenet._suggest.constraints import parse_constraint

pytestmark = pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}


@pytest.fixture(scope="module")
def blend():
    """Linear truths, so that the best runs are known."""
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "run": [f"R-{number:03}" for number in range(40)],
            "fly ash (kg)": rng.uniform(0, 60, 40),
            "b": rng.uniform(0, 60, 40),
            "turns": rng.integers(1, 9, 40),
            "mixer": rng.choice(["old", "new"], 40),
            "day": np.datetime64("2024-01-01") + rng.integers(5, size=40),
            "room": [21] * 40,
        }
    )
    a, b, turns = X[:, 1:4].to_numpy().T
    strength = 2 * a + b + 3 * turns + 20 * (X["mixer"] == "new").to_numpy()
    y = pl.DataFrame(
        {"strength": strength + rng.normal(size=40), "cost": a + rng.normal(0, 0.3, 40)}
    )
    return X, y, BayesianMLPRegressor(**LINEAR).fit(X, y)


def test_the_best_corner_comes_first_as_a_table_for_the_bench(blend):
    X, _, model = blend
    runs = suggest(model, X, 3, goal={"strength": "max"})
    assert runs.columns[:10] == [*X.columns, "strength_mean", "strength_lower", "strength_upper"]
    last_day = datetime.date(2024, 1, 5)
    assert runs.row(0)[:7] == (None, X[:, 1].max(), X["b"].max(), 8, "new", last_day, 21)
    assert runs["p_better"][0] > 0.99
    assert_allclose(runs["strength_mean"], model.predict(runs)[:, 0])
    assert runs.equals(suggest(model, X, 3, goal={"strength": "max"}))
    assert suggest(model, X, 1, goal={"strength": "min"})["turns"][0] == 1


@pytest.mark.parametrize("step", [0, 0.1, 5])
def test_a_mixture_keeps_its_sum_its_steps_and_its_fixed_values(blend, step):
    X, _, model = blend
    ranges = {"fly ash (kg)": (0, 80, step), "b": (10, 90, step), "turns": {2, 5}, "mixer": "old"}
    constraints = ["fly ash (kg) + b = 100", "`fly ash (kg)` <= 3*b"]
    runs = suggest(model, X, goal={"strength": "max"}, ranges=ranges, constraints=constraints)
    a, b, turns = runs[:, 1:4].to_numpy().T
    assert_allclose(a + b, 100)
    assert np.all(a <= 75 + 1e-7)
    assert (a[0], turns[0]) == (pytest.approx(75, abs=0.2), 5)
    assert (set(turns) <= {2, 5}, set(runs["mixer"])) == (True, {"old"})
    assert not step or np.array_equal(a, np.round(np.round(a / step) * step, 1))
    assert runs[:, 1:4].n_unique() == 8


def test_a_wanted_value_a_limit_and_a_pareto_front(blend):
    X, _, model = blend
    assert_allclose(suggest(model, X, 2, goal={"strength": 111})["strength_mean"], 111, atol=1.5)
    limited = suggest(model, X, 1, constraints="cost <= 30")
    assert 28 < limited["cost_mean"][0] < 30.2
    front = suggest(model, X, 6, goal={"strength": "max", "cost": "min"})
    assert front["cost_mean"].max() - front["cost_mean"].min() > 30
    assert (front["b"].min() > 55, front["p_better"].min() > 0.9) == (True, True)


def test_the_yield_of_two_outputs_is_highest_between_their_limits(blend, tmp_path, monkeypatch):
    X, _, model = blend
    fixed, scatter = {"b": 30, "turns": 4, "mixer": "old"}, {"fly ash (kg)": 3}
    within = {"strength": (92, None), "cost": (None, 35)}  # Fly ash from 25 to 35, without noise.
    runs = suggest(model, X, 2, within=within, x_std=scatter, ranges=fixed)
    assert runs["fly ash (kg)"][0] == pytest.approx(30, abs=0.7)
    assert runs["p_within"][0] == pytest.approx(2 * stats.norm.cdf(5 / 3.03) - 1, abs=0.03)
    belief = model.predict_distribution(runs, x_std=scatter)
    assert_allclose(runs["p_within"], belief.probability([92, None], [None, 35]))
    assert_allclose(runs["cost_upper"], belief.interval(0.9)[1][:, 1])

    monkeypatch.chdir(tmp_path)
    model.save("m.credenet")
    X.write_csv("runs.csv")
    line = "suggest m.credenet runs.csv -n 1 --within strength=92: --within cost=:35 --range b=30"
    line += " --range turns=4 --range mixer=old --x-std 'fly ash (kg)=3'"
    printed = pl.read_csv(io.StringIO(CliRunner().invoke(main, line).stdout))
    assert printed["p_within"][0] == pytest.approx(runs["p_within"][0], abs=0.005)


def test_scatter_moves_the_best_settings_from_a_sharp_peak_to_a_plateau(rng):
    x = np.linspace(0, 10, 120)[:, None]
    y = 10 * np.exp(-((x[:, 0] - 2) ** 2) / 0.8) + 6 * np.exp(-((x[:, 0] - 7) ** 4) / 20)
    model = BayesianMLPRegressor(effort=0.1, noise="constant", hidden_layer_sizes=(8,))
    model.fit(x, y + rng.normal(0, 0.7, 120))
    assert suggest(model, x[::9], 1, within=(5, None))["x0"][0] == pytest.approx(2, abs=0.5)
    robust = suggest(model, x[::9], 1, within=(5, None), x_std={"x0": 1.0})
    assert robust["x0"][0] == pytest.approx(7, abs=0.7)


def test_candidates_keep_their_own_cells_and_none_is_repeated(blend):
    X, _, model = blend
    pool = pl.concat([X, X[30:]]).with_columns(shelf=pl.lit("007"))
    with pytest.warns(CredenetWarning, match="Only 10 runs"):
        runs = suggest(model, X[:30], 20, goal={"cost": "max"}, candidates=pool)
    assert sorted(runs["run"]) == X["run"][30:].to_list()
    assert set(runs["shelf"]) == {"007"}


def test_learning_fills_the_gap_and_a_batch_finds_a_peak(rng):
    # Evenly spaced, since a hole left by chance could rightly be tried before the peak.
    x = np.r_[np.linspace(0, 3, 12), np.linspace(10, 13, 12)][:, None]
    model = BayesianMLPRegressor(effort=0.2).fit(x, np.sin(2 * x[:, 0]) + rng.normal(0, 0.02, 24))
    runs = suggest(model, x, 3, goal="learn")
    assert "p_better" not in runs.columns
    assert runs["x0"].is_between(3, 10).all()
    assert pdist(runs[:, :1].to_numpy()).min() > 0.3
    runs = suggest(model, x, 1, ranges={"x0": (0, 3)})
    assert runs["x0"][0] == pytest.approx(np.pi / 4, abs=0.15)


def test_a_classifier_is_led_towards_a_class(blend):
    X, y, _ = blend
    # Every run meets the same five errors, so the classes overlap as much as they are meant to.
    costs = y["cost"].to_numpy() + stats.norm(0, 12).ppf([[0.1], [0.3], [0.5], [0.7], [0.9]])
    model = BayesianMLPClassifier(**LINEAR).fit(
        pl.concat([X[:, 1:3]] * 5), np.where(costs.ravel() > 30, "dear", "cheap")
    )
    assert suggest(model, X, 1, goal={"cheap": "max"})["p_cheap"][0] > 0.9
    doubt = [
        model.predict_distribution(rows).model_uncertainty
        for rows in (suggest(model, X, 1, goal="learn"), X)
    ]
    assert doubt[0][0] > np.quantile(doubt[1], 0.8)


def test_expected_improvement_has_its_closed_form(rng, monkeypatch):
    monkeypatch.setattr(acquisition, "_LEAP", 1e6)
    values = rng.normal([0.0, 0.5], [0.3, 1.0], (40_000, 1, 2))
    table = np.zeros((1, 1))
    improvement = Improvement(rng, {0: "max"}, Limits([], np.ones(1)), table, values[..., :1])
    improvement.best = improvement._utility(values[..., :1])
    z = 0.5 / (spread := np.hypot(0.3, 1.0))
    expected = spread * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
    assert improvement.worth(table, values[..., 1:]) == pytest.approx(expected, rel=0.02)
    assert improvement.chance(table, values[..., 1:]) == pytest.approx(stats.norm.cdf(z), abs=0.01)


def test_one_wild_function_does_not_outweigh_a_likely_gain(rng):
    values, table = np.zeros((100, 1, 3)), np.zeros((1, 1))
    values[0, 0, 1], values[:50, 0, 2] = 1000, 0.2
    improvement = Improvement(rng, {0: "max"}, Limits([], np.ones(1)), table, values[..., :1])
    assert improvement.worth(table, values).argmax() == 2


@given(st.lists(st.integers(-9, 9).filter(bool), min_size=4, max_size=4))
def test_a_constraint_is_read_as_algebra(numbers):
    a, b, c, d = numbers
    [found] = parse_constraint(
        f"{a}*(x - y z/{b}) >= {c} - 'x'*{d}*0 - -x-ray", ["x", "y z", "x-ray"]
    )
    assert_allclose([*found.weights, found.bound], [-a, a / b, 1, -c])


def test_a_name_that_an_input_and_an_output_share_means_the_input():
    [found] = parse_constraint("a + b = 100", ["a", "b", "a"])
    assert found.weights.tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"ranges": {"turn": (1, 2)}}, "Did you mean 'turns'"),
        ({"ranges": {"b": (5, 2)}}, "range of 'b' is empty"),
        ({"ranges": {"mixer": ["big"]}}, "never met 'big'"),
        ({"ranges": {"room": (1, 2)}}, "leaves out 'room'"),
        ({"constraints": ["b + turns >= 500"]}, "meets 'b . turns >= 500'"),
        ({"constraints": ["turns = 2.5"]}, "meets 'turns = 2.5'"),
        ({"constraints": ["b + sand <= 5"]}, "names 'sand'"),
        ({"constraints": ["b * turns <= 5"]}, "not linear"),
        ({"constraints": ["open('made', 'w') <= b"]}, "not linear"),
        ({"constraints": ["mixer <= 1"]}, "does not use as a number"),
        ({"constraints": ["cost = 1"]}, "promised exactly"),
        ({"within": {"cost": 5}}, "two limits"),
        ({"within": {"price": (0, 5)}}, "price"),
        ({"within": {"cost": (0, 5)}, "goal": "min"}, "within is the goal"),
        ({"within": {"cost": (0, 5)}, "constraints": "strength >= 1"}, "within is the goal"),
        ({"x_std": {"b": 1}}, "x_std is for the yield"),
        ({"goal": "best"}, "goal 'best' is unknown"),
        ({"goal": {"price": "min"}}, "price"),
    ],
)
def test_a_mistake_is_named(blend, arguments, words):
    with pytest.raises(CredenetError, match=words):
        suggest(blend[2], blend[0], **arguments)


def test_the_command_gives_the_librarys_runs(blend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, model = blend
    model.save("m.credenet")
    X.hstack(y).write_csv("runs.csv")
    line = "suggest m.credenet runs.csv -n 3 --goal strength=max --range b=0:50:2.5"
    result = CliRunner().invoke(main, f"{line} --range mixer=old --constraint 'cost<=20'")
    assert result.exit_code == 0, result.output
    ranges = {"b": (0, 50, 2.5), "mixer": "old"}
    expected = suggest(model, X, 3, goal={"strength": "max"}, ranges=ranges, constraints="cost<=20")
    printed = pl.read_csv(io.StringIO(result.stdout))
    assert printed.columns == expected.columns
    assert_allclose(printed["b", "room", "cost_mean"], expected["b", "room", "cost_mean"])

    X[:30].write_csv("some.csv")
    result = CliRunner().invoke(main, "suggest m.credenet some.csv --candidates runs.csv -n 2")
    assert set(pl.read_csv(io.StringIO(result.stdout))["run"]) < set(X["run"][30:])
    assert CliRunner().invoke(main, "export m.credenet -o m.txt").exit_code == 0
    assert "# strength: mean" in (tmp_path / "m.txt").read_text()
