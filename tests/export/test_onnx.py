import functools
import json

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    CredenetError,
    CredenetWarning,
    export,
)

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


@pytest.mark.parametrize(
    ("noise", "bounds", "scale"),
    [
        ("count", None, 5000),
        ("count", (0, 12), 5),
        ("positive", (None, 12), 5),
        ("skewed", (1, 12), 5),
        ("mixture", (1, None), 5),
    ],
)
def test_large_counts_and_bounds_at_another_level(
    rng, check_answers, tmp_path, noise, bounds, scale
):
    X = rng.normal(size=(80, 2))
    y = np.clip(1 + rng.poisson(scale * np.exp(X / 2)), *bounds or (None, None))
    model = BayesianMLPRegressor(noise=noise, bounds=bounds, **QUICK).fit(X, y)
    export(model, tmp_path / "m.onnx", level=0.5)
    check_answers(model, X[:9], run(tmp_path / "m.onnx", {"x0": X[:9, 0], "x1": X[:9, 1]}), 0.5)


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


@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
@pytest.mark.parametrize(
    ("name", "column", "words"),
    [("m.pmml", range(9), ".onnx, .html or .txt"), ("m.onnx", [1] * 9, "uses no column")],
)
def test_a_refusal_writes_nothing(tmp_path, name, column, words):
    model = BayesianMLPRegressor(method="evidence", **QUICK).fit(np.c_[column], np.arange(9.0))
    with pytest.raises(CredenetError, match=words):
        export(model, tmp_path / name)
    assert not list(tmp_path.iterdir())
