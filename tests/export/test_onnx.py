import functools
import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_files.make_samples import SAMPLES
from numpy.testing import assert_allclose

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    CredenetError,
    CredenetWarning,
    export,
    load,
)
from credenet._model.likelihoods import Measured

QUICK = {"hidden_layer_sizes": (3,), "effort": 0.1}


@functools.lru_cache(maxsize=1)
def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Its idle threads spin, which slows the other tests.
    return onnxruntime.InferenceSession(path, options)


def run(path, columns):
    session = open_session(path)
    feed = {
        one.name: np.array([cell or "" for cell in columns[one.name]], dtype=object)
        if "string" in one.type
        else np.array(columns[one.name], dtype=float)
        for one in session.get_inputs()
    }
    return dict(
        zip((one.name for one in session.get_outputs()), session.run(None, feed), strict=True)
    )


def test_every_sample_model_gives_its_own_answers(model, rows, check_answers, tmp_path):
    table, days = rows
    export(model, path := tmp_path / "model.onnx")
    onnx.checker.check_model(graph := onnx.load(path), full_check=True)
    assert [one.domain for one in graph.opset_import] == [""]
    columns = table.to_dict(as_series=False) | {"day": days}
    check_answers(model, table, run(path, columns))
    check_answers(model, table[:1], run(path, {name: cells[:1] for name, cells in columns.items()}))
    for name, answer in run(path, dict.fromkeys(columns, ())).items():
        assert answer.shape == (0, *model.predict_distribution(table).interval()[0].shape[1:]), name


@pytest.mark.parametrize(
    ("noise", "bounds"),
    [
        ("count", None),
        ("count", (0, 4)),
        ("positive", (-np.inf, 1.2)),
        ("skewed", (0.8, 1.2)),
        ("mixture", (1, np.inf)),
    ],
)
def test_large_counts_and_bounds_at_another_level(rows, check_answers, tmp_path, noise, bounds):
    fitted = (model := load(SAMPLES / "format-2" / f"{noise}.credenet"))._fitted
    if bounds is None:
        likelihood = replace(fitted.likelihood, typical=np.full((1, 1), 5000.0))
    else:
        standard = fitted.scaling.standardize(np.array(bounds)[:, None]).T[..., None]
        likelihood = Measured(fitted.likelihood, bounds, standard)
    model._fitted = replace(fitted, likelihood=likelihood)
    export(model, path := tmp_path / "m.onnx", level=0.5)
    table, days = rows
    check_answers(model, table, run(path, table.to_dict(as_series=False) | {"day": days}), 0.5)


def test_many_levels_groups_and_a_column_named_like_an_output(rng, check_answers, tmp_path):
    X = pl.DataFrame({"lower": rng.normal(size=900), "_0": [f"k{i % 150}" for i in range(900)]})
    X = X.with_columns(pl.col("_0").cast(pl.Categorical))
    model = BayesianMLPClassifier(**QUICK).fit(
        X, rng.integers(3, size=900), groups=np.arange(900) // 9
    )
    with pytest.warns(CredenetWarning, match="input is called 'lower_2'"):
        export(model, tmp_path / "m.onnx")
    answers = run(tmp_path / "m.onnx", {"lower_2": X["lower"][:5], "_0": X["_0"][:5]})
    check_answers(model, X[:5], answers)
    about = {
        one.key: json.loads(one.value) for one in onnx.load(tmp_path / "m.onnx").metadata_props
    }
    number, category = about["columns"]
    assert (about["classes"], about["level"], len(category["levels"])) == ([0, 1, 2], 0.9, 150)
    assert number["range"][0] < X["lower"].min() < X["lower"].max() < number["range"][1]


def fit_to_texts(texts, path):
    """A straight line, so that any slip in reading a date shows in the mean."""
    y = np.arange(len(texts)) + np.resize([0.1, -0.1], len(texts))
    model = BayesianMLPRegressor(hidden_layer_sizes=(), method="evidence").fit({"at": texts}, y)
    export(model, path)
    return model


def check_texts(model, path, texts):
    # Python reads a column as a whole, so each spelling is given to it alone.
    expected = [model.predict({"at": [text]})[0] for text in texts]
    assert_allclose(run(path, {"at": texts})["mean"], expected, rtol=1e-9, atol=1e-7)


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    path = tmp_path_factory.mktemp("dated") / "m.onnx"
    return fit_to_texts([f"2024-03-{day:02d} {day:02d}:00" for day in range(1, 21)], path), path


@given(
    st.datetimes(datetime(1950, 1, 1), datetime(2100, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"]),
    st.sampled_from(["T%H:%M:%S", " %H:%M", "T%H:%M:%S.%f", " %I:%M %p", " %I:%M:%S%p"]),
    st.sampled_from(["", "Z", "+05:30", "-08:00", "-0330", "+0045", " +02", "-11"]),
)
def test_dates_are_read_as_in_python(dated, moment, day, clock, zone):
    check_texts(*dated, [moment.strftime(day + clock + zone), moment.strftime(day), "", "NaT"])


def test_times_of_day_are_read_as_in_python(tmp_path):
    model = fit_to_texts([f"{hour}:30:00" for hour in range(2, 22)], path := tmp_path / "m.onnx")
    texts = ["02:30:00", "7:05", "23:59:59.5", "6:00 pm", "12:15 AM", "24:00", "01:00+02:00", ""]
    check_texts(model, path, texts)


@pytest.mark.parametrize("form", ["{day}/3/2024", "03/{day}/2024"])
def test_the_order_of_day_and_month_is_that_of_training(tmp_path, form):
    model = fit_to_texts(
        [form.format(day=day) for day in range(1, 21)], path := tmp_path / "m.onnx"
    )
    check_texts(model, path, ["04/03/2024", "3-5-2024 10:00", "25/03/2024", "3/25/2024"])


@pytest.mark.parametrize(
    "text", ["04/03/2024", "2023-02-29", "2024-13-01", "1 March 2024", "2024-03-01 25:00", "45352"]
)
def test_text_that_is_no_clear_date_stops_the_runtime(dated, text):
    with pytest.raises(Exception, match="Column 'at' holds text that is no date"):
        run(dated[1], {"at": ["2024-03-01", text]})


@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
@pytest.mark.parametrize(
    ("name", "column", "words"),
    [
        ("m.pmml", range(9), ".xlsx, .c, .onnx, .html or .txt"),
        ("m.onnx", [1] * 9, "uses no column"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, name, column, words):
    model = BayesianMLPRegressor(method="evidence", **QUICK).fit(np.c_[column], np.arange(9.0))
    with pytest.raises(CredenetError, match=words):
        export(model, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_class", [False, True])
def test_an_updated_model_with_levels_and_slopes(is_class, rng, check_answers, tmp_path):
    X, batch = pl.DataFrame({"x": rng.normal(size=200)}), np.arange(200) // 10
    y = 3 * rng.normal(size=20)[batch] * X["x"].to_numpy() + rng.normal(size=200)
    arguments = {"method": "evidence", "hidden_layer_sizes": (2,), "effort": 0.1, "n_jobs": 1}
    model = BayesianMLPRegressor(**arguments)
    if is_class:
        model, y = BayesianMLPClassifier(order=[0, 1, 2], **arguments), np.digitize(y, [-1, 1])
    model.fit(X, y, groups={"batch": batch, "plant": batch // 4})
    for name, one in ("old.onnx", model), ("new.onnx", model.update(X[:40], y[40:80]).thin(8)):
        export(one, tmp_path / name)
        check_answers(one, X[:5], run(tmp_path / name, {"x": X["x"][:5]}))
