"""Round the loop as the manual describes it, with what people really do to a spreadsheet."""

import io
import warnings

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from credenet import BayesianMLPRegressor, CredenetError, CredenetWarning, load, read_table, suggest
from credenet._cli import main
from credenet._data.schema import Schema
from credenet._suggest.relations import find_relations

pytestmark = pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}


def run(line):
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.output
    return result


def kinds(table):
    return {column.name: column.kind for column in Schema.learn(table).columns}


def relations(table):
    schema = Schema.learn(table)
    return [relation.text for relation in find_relations(schema, schema.read(table))]


def has_decimals(values, decimals):
    return np.array_equal(values, np.round(values, decimals))


@pytest.fixture(scope="module")
def recipes():
    rng = np.random.default_rng(0)
    X = pl.DataFrame((100 * rng.dirichlet([3, 2, 2], 20)).round(1), ["a", "b", "c"])
    X = X.with_columns(heat=rng.uniform(20, 80, 20).round(2))
    y = X["a"] + 0.5 * X["b"] + X["heat"] / 10 + pl.Series(rng.normal(size=20))
    return X, BayesianMLPRegressor(**LINEAR).fit(X, y)


def test_three_times_round_the_loop_from_nothing(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    run("suggest -n 16 --range heat=20:80 --range salt=0:2.5:0.5 --range charge=+ve,-ve -o 0.csv")
    assert "'+ve" in (tmp_path / "0.csv").read_text()
    sheet = pl.DataFrame()
    for turn in range(3):
        new = pl.read_csv(f"{turn}.csv")  # As a spreadsheet shows it, apostrophes and all.
        made = new["heat"] / 2 + 20 * new["charge"].str.contains(r"\+").cast(int)
        new = new.with_columns(made=made + pl.Series(rng.normal(size=len(new))))
        sheet = pl.concat([sheet, new], how="diagonal_relaxed")
        sheet = sheet.with_columns(run=1 + np.arange(len(sheet)))
        sheet.write_csv("runs.csv")
        said = run("fit runs.csv --target made --method evidence --hidden 0").stderr
        assert "Left out 'run': an identifier" in said
        assert ("'p_better', 'novelty': what an earlier model predicted" in said) == (turn > 0)
        used = {name for name, share in load("runs.credenet").relevance_.items() if share}
        assert used == {"heat", "salt", "charge"}
        run(f"suggest runs.credenet runs.csv -n 3 -o {turn + 1}.csv")
    last = read_table("3.csv")
    assert last.columns[4:] == ["made_mean", "made_lower", "made_upper", "p_better", "novelty"]
    assert (last["charge"][0], last["run"].count()) == ("+ve", 0)


def test_a_label_is_the_same_with_and_without_the_apostrophe_that_defused_it():
    [column] = Schema.learn({"charge": ["+ve", "'+ve", "-ve", "'-ve", "'t", "'t"]}).columns
    assert column.levels == ("'t", "+ve", "-ve")


@pytest.mark.parametrize("name", ["run", "Run #", "RunOrder", "Std Order", "exp_no", "Trial"])
def test_a_run_number_is_no_factor_in_any_order(name, rng):
    assert kinds({name: 100 + rng.permutation(12)}) == {name: "identifier"}


@pytest.mark.parametrize(
    "ours",
    [
        "y_mean y_lower y_upper y_q0.1 y_above_30 y_below_-2 y_below_2.5 y_beyond_follow_up",
        "y_lower y_upper y_survival_30 y_survival_30_lower y_survival_30_upper y_base y_from_x",
        "y_predicted p_a p_b decision expected_loss agreement",
    ],
)
def test_no_column_that_predict_adds_becomes_an_input(ours, rng):
    names = [*ours.split(), "novelty"]
    pasted = kinds({name: rng.random(12) for name in ("x", *names)})
    assert pasted == {"x": "numeric"} | dict.fromkeys(names, "result")


def test_a_users_own_columns_may_be_named_like_ours(rng):
    own = {name: rng.random(12) for name in ("t_mean", "t_lower", "t_upper", "exp")}
    own |= {"trial": np.arange(12) % 4, "test": [3, 9, 14, 20, 21, 25, 30, 31, 33, 38, 40, 47]}
    assert set(kinds(own).values()) == set(kinds({"novelty": own["exp"]}).values()) == {"numeric"}
    ours = ["p_good", "p_good_lower", "p_good_upper", "y_mean", "y_lower", "y_upper", "novelty_2"]
    pasted = kinds(own | {name: np.r_[[np.nan] * 9, rng.random(3)] for name in ours})
    assert pasted == dict.fromkeys(own, "numeric") | dict.fromkeys(ours, "result")
    for some in (ours[3:6], ["p_better"], ["y_predicted", "p_a", "p_b", "novelty"]):
        assert {*kinds({n: np.r_[[np.nan] * 9, rng.random(3)] for n in some}).values()} == {
            "result"
        }


def test_a_recipe_keeps_its_sum_and_its_decimals_unless_told_otherwise(recipes):
    X, model = recipes
    with pytest.warns(CredenetWarning, match=r"has a \+ b \+ c = 100, .* relations=False"):
        runs = suggest(model, X, 4)
    assert_allclose(runs["a"] + runs["b"] + runs["c"], 100)
    assert has_decimals(runs[:, :3].to_numpy(), 1)
    assert has_decimals(runs["heat"].to_numpy(), 2)
    with warnings.catch_warnings(action="error"):
        assert suggest(model, X, 1, relations=False)[:, :3].to_numpy().sum() > 110
        other = suggest(model, X, 2, constraints="2*a + 2*b + 2*c = 180")
    assert_allclose(other["a"] + other["b"] + other["c"], 90)


def test_the_decimals_give_way_only_where_a_constraint_needs_more(recipes):
    X, model = recipes
    runs = suggest(model, X, 3, constraints="a + b + c = 99.95", ranges={"heat": (30.001, 30.009)})
    assert_allclose(runs["a"] + runs["b"] + runs["c"], 99.95)
    assert has_decimals(runs[:, :3].to_numpy(), 2)
    assert has_decimals(runs["heat"].to_numpy(), 3)


@given(st.integers(0, 2**32), st.integers(12, 60), st.sampled_from([1, 2, 15]))
def test_relations_are_found_through_rounding_and_never_invented(seed, n_runs, decimals):
    rng = np.random.default_rng(seed)
    a, b, c = (100 * rng.dirichlet([2, 2, 2], n_runs)).round(decimals).T
    free = {"a": a, "heat": rng.normal(1e3, 50, n_runs).round(), "b": b}
    assert relations(free | {"near": a + rng.normal(0, 2, n_runs).round(decimals)}) == []
    assert relations(free | {"c": c}) == ["a + b + c = 100"]
    assert relations(free | {"water": 0.45 * a}) == ["- 0.45*a + water = 0"]


def test_relations_are_found_in_any_unit(rng):
    a, b = 1e-200 * rng.normal(size=(2, 20))
    assert relations({"a": a, "b": b, "c": 2 * a}) == ["- 2*a + c = 0"]


def test_a_computed_column_follows_its_sources_to_its_own_decimals(rng):
    a, b = rng.uniform(0, 50, (2, 30)).round(1)
    X = pl.DataFrame({"a": a, "b": b, "cost": (1.37 * a + 2.11 * b).round(1)})
    runs = suggest(BayesianMLPRegressor(**LINEAR).fit(X, a - b + rng.normal(size=30)), X, 4)
    assert_allclose(runs["cost"], 1.37 * runs["a"] + 2.11 * runs["b"], atol=0.1)
    assert has_decimals(runs[:, :3].to_numpy(), 1)


def test_runs_keep_away_from_those_that_failed(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    # Each failure has a success at the same b and c, so that only the heat can be to blame.
    settings = rng.uniform(0, 100, (27, 3)).round(1)
    X = pl.DataFrame(np.vstack([settings, settings[[26, 25, 24]]]), ["heat", "b", "c"])
    X = X.with_columns(heat=np.r_[np.linspace(0, 70, 27).round(1), 85, 92, 100])
    made = X["heat"] + pl.Series(rng.normal(size=30))
    for mark, said in (None, "3 runs without a result"), ("Failed", "from 3 runs that failed"):
        X.with_columns(made=made.cast(str).scatter([27, 28, 29], mark)).write_csv("runs.csv")
        run("fit runs.csv --target made --method evidence --hidden 0")
        result = run("suggest runs.credenet runs.csv -n 4")
        heat = pl.read_csv(io.StringIO(result.stdout))["heat"]
        assert said in result.stderr
        assert heat.is_between(65, 80).all() if mark else heat.min() > 95
    with pytest.warns(CredenetWarning, match="3 runs failed"):
        failed = read_table("runs.csv")["made"].is_null()
    assert suggest(load("runs.credenet"), X, 4, failed=failed)["heat"].equals(heat)
    with pytest.raises(CredenetError, match="True or False for each of the 30"):
        suggest(load("runs.credenet"), X, failed=[27, 28, 29])


def test_failed_is_a_class_beside_passed(tmp_path):
    (tmp_path / "t.csv").write_text("n,outcome\n1,failed\n2,passed\n3,failed\n")
    assert read_table(tmp_path / "t.csv")["outcome"].to_list() == ["failed", "passed", "failed"]


def test_a_first_batch_fills_every_column_and_the_space(rng):
    ranges = {"a": (0, 1), "b": (0, 1), "c": (0, 1), "d": (0, 1), "mixer": ["old", "new", "big"]}
    runs = suggest(n=12, ranges=ranges)
    assert runs.columns == list(ranges)
    assert set(runs["mixer"].value_counts()["count"]) <= {3, 4, 5}
    points = runs[:, :4].to_numpy()
    assert has_decimals(points, 2)
    assert np.diff(np.sort(points, axis=0), axis=0, prepend=0, append=1).max() < 0.3
    by_chance = [pdist(rng.random((12, 4))).min() for _ in range(200)]
    assert pdist(points).min() > np.quantile(by_chance, 0.95)


def test_a_first_batch_keeps_its_constraints_and_says_what_it_cannot_do():
    ranges = {"a": (10, 80), "b": (0, 60, 5), "c": (0, 60), "room": 21}
    runs = suggest(n=10, ranges=ranges, constraints=["a + b + c = 100", "b <= a"])
    assert_allclose(runs["a"] + runs["b"] + runs["c"], 100)
    assert ((runs["b"] <= runs["a"]).all(), runs.n_unique(), *set(runs["room"])) == (True, 10, 21)
    with pytest.warns(CredenetWarning, match="Only 4 runs"):
        assert suggest(ranges={"a": {1, 2}, "b": ("x", "y")}).n_unique() == 4
    assert suggest(n=2, ranges={7: (0, 1)}).columns == ["7"]
    with pytest.raises(CredenetError, match="needs the range of each column"):
        suggest()
    with pytest.raises(CredenetError, match="Give a model and its runs"):
        suggest(None, runs, ranges=ranges)
