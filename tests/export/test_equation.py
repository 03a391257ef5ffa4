import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from credenet import BayesianMLPRegressor, export
from credenet._export.export import _one_network
from credenet._export.fields import fields_of, made_up_rows

FUNCTIONS = vars(math) | {"missing": math.isnan, "choose": lambda test, a, b: a if test else b}


def evaluate(text, row=None):
    """The text is read as Python, with the worked row's inputs replaced if others are given."""
    if row is not None:
        text = re.sub(
            r"(?m)^c(\d+) = .*", lambda line: f"c{line[1]} = {row[int(line[1]) - 1]}", text
        )
    exec(text, values := dict(FUNCTIONS))
    return values


def results(values):
    return [values[name] for name in values if re.fullmatch(r"[yp]\d+", name)]


def test_the_text_alone_gives_the_networks_answers(model, tmp_path):
    export(model, tmp_path / "m.txt")
    text = (tmp_path / "m.txt").read_text(encoding="utf-8")
    worked = evaluate(text)
    stated = re.findall(r"(?ms)^(\w+) = [^#]*?  # (\S+)$", text[text.index("# x:") :])
    assert len(stated) > 5
    for name, value in stated:
        assert worked[name] == pytest.approx(float(value), rel=1e-4, abs=1e-5), name

    table = made_up_rows(fitted := model._fitted)
    one = _one_network(fitted, table)
    table[0, 0] = np.nan if fields_of(fitted)[0].had_gaps else table[0, 0]
    expected = one.in_units(
        one.likelihood.expectations(one.predictor.central_outputs(table[:4]))[0]
    )
    assert_allclose(
        [results(evaluate(text, row)) for row in table[:4]], expected.T, rtol=1e-4, atol=1e-6
    )
    assert "no error bars" in text


def test_a_linear_model_is_its_coefficients_and_names_stay_comments(rng, tmp_path):
    X = {"a\ny1 = 0": rng.normal(1e6, 50, 60), "b": rng.normal(size=60)}
    y = 0.02 * X["a\ny1 = 0"] - X["b"] + rng.normal(0, 0.1, 60)
    model = BayesianMLPRegressor(hidden_layer_sizes=(), noise="constant", effort=0.2).fit(X, y)
    export(model, tmp_path / "m.txt")
    text = (tmp_path / "m.txt").read_text(encoding="utf-8")
    row = [1e6 + 30, -2.0]
    assert results(evaluate(text, row)) == pytest.approx(
        [model.intercept_ + model.coef_ @ row], abs=1e-4
    )
    assert "\ny1 = 0" not in text
    assert "90% intervals" in text
